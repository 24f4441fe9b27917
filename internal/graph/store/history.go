package store

import (
	"cmp"
	"context"
	"math"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// The number of commits on a page of history.
const (
	defaultCommits = 100
	maxCommits     = 1000
)

// Commits lists, newest first, a branch's first parents (its history, the default), its
// proposals, or its live unattached snapshots. Only history takes a limit. Without one,
// the first page is as long as its bytes allow.
func (g *Graph) Commits(ctx context.Context, branch string, listing gen.Listing, page Page) (gen.Commits, error) {
	listing, branch = cmp.Or(listing, gen.ListingHistory), cmp.Or(branch, Main)
	return borrow(ctx, g.reading, func(c *conn) (list gen.Commits) {
		p, at, items := purpose{string(listing), branch}, bookmark{Left: math.MaxInt64}, math.MaxInt32
		if page.Token != "" {
			at = g.unseal(p, "page_token", page.Token)
		}
		if listing != gen.ListingHistory && page.Limit != nil {
			refuse("the %s listing takes no limit", listing)
		} else if listing == gen.ListingHistory && page.Token != "" {
			items = defaultCommits
		}
		r := page.room(items, maxCommits)
		// add lists the commits that a condition selects, and reports whether all had room.
		add := func(condition string, args ...value.Value) bool {
			sql := "SELECT " + commitColumns + " FROM commits c WHERE " + condition + " ORDER BY version DESC"
			most := min(r.items, r.whole/commitOverhead+1) + 1
			for row := range c.rows(sql+limitClause, append(args, int64(most))...) {
				commit := readCommit(row)
				if !r.take(commitBytes(commit)) {
					at.From, at.Left = commit.ID, commit.Version
					list.NextPageToken = g.seal(p, at)
					return false
				}
				list.Commits = append(list.Commits, commit)
			}
			return true
		}
		if listing != gen.ListingHistory {
			b, oldestAnchor := knownBranch(c, branch), int64(1) // a proposal stays listed when it is stale
			if listing == gen.ListingUnattached {
				oldestAnchor = b.Head.Version
			}
			list.HeadCommitId = b.Head.ID
			add("target = ? AND anchor >= ? AND anchor > 0 AND kind || '' = ? AND version + 0 <= ?",
				b.key, oldestAnchor, string(listing), at.Left)
			return list
		}
		if page.Token == "" {
			at.To = knownBranch(c, branch).Head.ID
		}
		list.HeadCommitId = at.To // the head that the first page saw
		for _, run := range lineageOf(c, liveCommit(c, cmp.Or(at.From, at.To))) {
			if !add("segment = ? AND version <= ?", run.segment, run.upto) {
				break
			}
		}
		return list
	})
}
