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
	return borrow(ctx, g.reading, func(c *conn) gen.Commits {
		p, at, items := purpose{string(listing), branch}, bookmark{Left: math.MaxInt64}, math.MaxInt32
		if page.Token != "" {
			at = g.unseal(p, "page_token", page.Token)
		}
		if listing != gen.ListingHistory && page.Limit != nil {
			refuse("the %s listing takes no limit", listing)
		} else if listing == gen.ListingHistory && page.Token != "" {
			items = defaultCommits
		}
		list := commitList{room: page.room(items, maxCommits)}
		if listing == gen.ListingHistory {
			list.addHistory(c, branch, at)
		} else {
			list.addHeld(c, knownBranch(c, branch), CommitKind(listing), at.Left)
		}
		if list.next != nil {
			list.page.NextPageToken = g.seal(p, *list.next)
		}
		return list.page
	})
}

// A commitList is a page being filled. next is set once a commit has had no room.
type commitList struct {
	page gen.Commits
	room *room
	next *bookmark
}

// add lists the commits that a condition selects.
func (l *commitList) add(c *conn, condition string, args ...value.Value) {
	sql := "SELECT " + commitColumns + " FROM commits c WHERE " + condition + " ORDER BY version DESC" + limitClause
	most := min(l.room.items, l.room.whole/commitOverhead+1) + 1
	for row := range c.rows(sql, append(args, int64(most))...) {
		commit := readCommit(row)
		if !l.room.take(commitBytes(commit)) {
			l.next = &bookmark{From: commit.ID, To: l.page.HeadCommitId, Left: commit.Version}
			return
		}
		l.page.Commits = append(l.page.Commits, commit)
	}
}

func (l *commitList) addHeld(c *conn, b *branch, kind CommitKind, newest int64) {
	oldestAnchor := int64(1) // a proposal stays listed when it is stale
	if kind == Unattached {
		oldestAnchor = b.Head.Version
	}
	l.page.HeadCommitId = b.Head.ID
	const held = "target = ? AND anchor >= ? AND anchor > 0 AND kind || '' = ? AND version + 0 <= ?"
	l.add(c, held, b.key, oldestAnchor, string(kind), newest)
}

// addHistory goes on from a page's first commit, and reports the head that the first page saw.
func (l *commitList) addHistory(c *conn, branch string, at bookmark) {
	var newest *Snapshot
	if at.From == "" {
		newest = knownBranch(c, branch).head
	} else {
		newest = liveCommit(c, at.From)
	}
	l.page.HeadCommitId = cmp.Or(at.To, newest.Commit.ID)
	for _, run := range lineageOf(c, newest) {
		if l.next == nil {
			l.add(c, "segment = ? AND version <= ?", run.segment, run.upto)
		}
	}
}
