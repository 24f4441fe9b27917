package store

import (
	"cmp"
	"context"
	"strings"

	"github.com/lockstep/lockstep/gen"
)

// commitsPerPoll is the most that one poll covers, over all its pages.
const commitsPerPoll = 128

// A Poll asks the change feed. At most one of Cursor, Start and Page.Token is set.
type Poll struct {
	Branch, Cursor string
	// Start is "now" (the default), "beginning", or "after:" and a commit id.
	Start  string
	Filter Filter
	Page   Page
}

// Poll returns a block for each first-parent commit, oldest first.
func (g *Graph) Poll(ctx context.Context, poll Poll) (gen.Feed, error) {
	return borrow(ctx, g.reading, func(c *conn) (feed gen.Feed) {
		l := g.newListing(c, poll.Filter, poll.Page)
		// at.From is the last commit delivered whole, and at.To the head that the first page found.
		b, at := g.pollFrom(c, poll, l.filter)
		head := b.head
		if at.To == "" {
			at.To, at.Branch, at.Left, at.Names = head.Commit.ID, b.key, commitsPerPoll, l.history.latest()
		} else {
			head = inHistory(c, b, lineageOf(c, head), at.To)
		}
		chain := lineageOf(c, head)
		seen := inHistory(c, b, chain, at.From)
		for _, version := range chain.after(c, seen.Commit.Version, at.Left) {
			commit, next := commitAt(c, version), &at.Next
			if l.room.bytes > 0 {
				block := gen.Block{Cause: causeOf(commit.Commit)}
				block.Changes, next = l.fill(c, commit.ownChanges(seen), l.history.at(version, at.Names), at.Next)
				if len(block.Changes) > 0 || next == nil {
					feed.Blocks = append(feed.Blocks, block)
					l.room.bytes -= commitBytes(commit.Commit)
				}
			}
			if next != nil {
				at.Next = *next
				feed.NextPageToken = g.seal(feedPurpose("page_token", b.Name, l.filter), at)
				return feed
			}
			seen, at.From, at.Next = commit, commit.Commit.ID, position{}
			at.Left--
		}
		feed.Cursor, feed.CaughtUp = g.cursor(b, l.filter, at.From), new(at.From == at.To)
		return feed
	})
}

func feedPurpose(argument, branch string, f checkedFilter) purpose {
	return purpose{"feed", argument, cmp.Or(branch, Main), f.key}
}

// cursor resumes a branch's feed after a commit.
func (g *Graph) cursor(b *branch, f checkedFilter, commitID string) string {
	return g.seal(feedPurpose("cursor", b.Name, f), bookmark{From: commitID, Branch: b.key})
}

// pollFrom returns the branch of a poll, and where its cursor, its token or its start puts it.
func (g *Graph) pollFrom(c *conn, poll Poll, f checkedFilter) (*branch, bookmark) {
	argument, token := "cursor", poll.Cursor+poll.Page.Token
	switch {
	case poll.Cursor != "" && poll.Page.Token != "" || poll.Start != "" && token != "":
		refuse("give at most one of cursor, page_token and start")
	case token == "":
		b := knownBranch(c, poll.Branch)
		return b, bookmark{From: startOf(c, b, poll.Start)}
	case poll.Cursor == "":
		argument = "page_token"
	}
	b, at := findBranch(c, poll.Branch), g.unseal(feedPurpose(argument, poll.Branch, f), argument, token)
	if b == nil || b.key != at.Branch {
		refuse("the %s is of a branch that has been deleted; take a new baseline", argument)
	}
	return b, at
}

// startOf returns the id of the commit that a feed starts after.
func startOf(c *conn, b *branch, start string) string {
	id, after := strings.CutPrefix(start, "after:")
	switch {
	case start == "" || start == "now":
		return b.Head.ID
	case start == "beginning":
		return commitAt(c, 1).Commit.ID
	case !after:
		refuse("start must be now, beginning or after:<commit_id>, not %q", start)
	}
	return id
}

func inHistory(c *conn, b *branch, chain lineage, id string) *Snapshot {
	s := findCommit(c, id)
	if s == nil || !chain.has(s.run()) {
		refuse("commit %q is not in the history of branch %q", id, b.Name)
	}
	return s
}
