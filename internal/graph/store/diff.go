package store

import (
	"cmp"
	"context"
	"math"

	"github.com/lockstep/lockstep/gen"
)

// currentSchema is a [bookmark.Schema] that stands for the latest.
const currentSchema = math.MaxInt64

// Diff compares two sides, each a branch name or else a commit id; an unknown
// one is [NotFound]. On every page authorize is asked about each side's branch, which
// for a commit is the one it was written on. It must not call the store.
func (g *Graph) Diff(
	ctx context.Context, from, to string, filter Filter, page Page, authorize func(branch string) error,
) (gen.Diff, error) {
	return g.diff(ctx, purpose{"diff", from, to}, filter, page, authorize, func(c *conn) (b bookmark) {
		side := func(name string) (commitID string) {
			if branch := findBranch(c, name); branch != nil {
				b.Branches, b.Schema = append(b.Branches, branch.Name), currentSchema
				return branch.Head.ID
			}
			commit := liveCommit(c, name).Commit
			b.Branches, b.Schema = append(b.Branches, commit.Branch), max(b.Schema, commit.Version)
			return commit.ID
		}
		b.From, b.To = side(from), side(to)
		return b
	})
}

// BranchDiff compares the merge base with the head of source: what a merge would bring.
func (g *Graph) BranchDiff(ctx context.Context, source, target string, filter Filter, page Page) (gen.Diff, error) {
	p := purpose{"branch diff", cmp.Or(source, Main), cmp.Or(target, Main)}
	return g.diff(ctx, p, filter, page, nil, func(c *conn) bookmark {
		s := findSides(c, source, target)
		b := bookmark{From: s.base.newest().Commit.ID, To: s.source.Head.ID, Schema: currentSchema}
		for _, older := range s.base.commits[:len(s.base.commits)-1] {
			b.OlderBases = append(b.OlderBases, older.Commit.ID)
		}
		return b
	})
}

// Changes compares the commit with its first parent.
func (s *Snapshot) Changes(ctx context.Context, filter Filter, page Page) (gen.CommitChanges, error) {
	d, err := s.graph.diff(ctx, purpose{"commit changes", s.Commit.ID}, filter, page, nil, func(*conn) bookmark {
		if s.parent == 0 {
			fail(errorf(Conflict, "commit %s has no parent to compare it with", s.Commit.ID).
				with("change_diff_refusal", map[string]string{"reason": "parentless_commit"}))
		}
		return bookmark{From: s.Commit.Parent, To: s.Commit.ID, Schema: s.Commit.Version}
	})
	return gen.CommitChanges{Cause: causeOf(s.Commit), Changes: d.Changes, NextPageToken: d.NextPageToken}, err
}

func causeOf(m Commit) gen.Cause {
	return gen.Cause{
		GraphCommitId: m.ID, ParentCommitId: m.Parent, MergedParentCommitId: m.MergedParent,
		AuthoredBranch: m.Branch, AuthoredAt: m.CreatedAt, ActorId: m.Actor,
	}
}

// diff returns a page between the commits that the token pins, or that resolve
// finds for the first page.
func (g *Graph) diff(
	ctx context.Context, p purpose, filter Filter, page Page,
	authorize func(string) error, resolve func(*conn) bookmark,
) (gen.Diff, error) {
	return borrow(ctx, g.reading, func(c *conn) gen.Diff {
		l := g.newListing(c, filter, page)
		p := append(p, l.filter.key)
		var b bookmark
		if page.Token == "" {
			b = resolve(c)
			b.Names = l.history.latest()
			b.Schema = min(b.Schema, b.Names)
		} else {
			b = g.unseal(p, "page_token", page.Token)
		}
		for _, branch := range b.Branches {
			fail(authorize(branch))
		}
		var bases []*Snapshot
		for _, id := range append(b.OlderBases, b.From) {
			bases = append(bases, liveCommit(c, id))
		}
		m := compare(c, originOf(bases...), liveCommit(c, b.To))
		changes, next := l.fill(c, m, l.history.at(b.Schema, b.Names), b.Next)
		d := gen.Diff{FromCommitId: b.From, ToCommitId: b.To, Changes: changes}
		if next != nil {
			b.Next = *next
			d.NextPageToken = g.seal(p, b)
		}
		return d
	})
}
