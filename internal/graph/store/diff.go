package store

import (
	"cmp"
	"context"

	"github.com/lockstep/lockstep/api"
)

// A Diff is a page of the net changes between two commits.
type Diff struct {
	From          string  `json:"from_commit_id"`
	To            string  `json:"to_commit_id"`
	Changes       []Delta `json:"changes"`
	NextPageToken string  `json:"next_page_token,omitempty"`
}

// Diff compares two sides, each a branch name or else a commit id; an unknown
// one is 404. On every page authorize is asked about each side's branch, which
// for a commit is the one it was written on. It must not call the store.
func (g *Graph) Diff(ctx context.Context, from, to string, filter Filter, page Page, authorize func(branch string) error) (Diff, error) {
	return g.diff(ctx, purpose{"diff", from, to}, filter, page, authorize, func(c *conn) (b bookmark, err error) {
		b.Branches = make([]string, 2)
		if b.From, b.Branches[0], err = g.side(c, from); err == nil {
			b.To, b.Branches[1], err = g.side(c, to)
		}
		return b, err
	})
}

func (g *Graph) side(c *conn, name string) (commitID, branch string, err error) {
	b, err := g.findBranch(c, name)
	if err != nil {
		return "", "", err
	}
	if b != nil {
		return b.Head.ID, b.Name, nil
	}
	s, err := g.findCommit(c, name)
	if s == nil || s.expired {
		return "", "", cmp.Or(err, error(api.Errorf(api.NotFound, "there is no branch or commit %q", name)))
	}
	return s.Commit.ID, s.Commit.Branch, err
}

// BranchDiff compares the merge base with the head of source: what a merge would bring.
func (g *Graph) BranchDiff(ctx context.Context, source, target string, filter Filter, page Page) (Diff, error) {
	return g.diff(ctx, purpose{"branch diff", cmp.Or(source, Main), cmp.Or(target, Main)}, filter, page, nil, func(c *conn) (bookmark, error) {
		s, err := g.sides(c, source, target)
		if err != nil {
			return bookmark{}, err
		}
		return bookmark{From: s.base.Commit.ID, To: s.source.Head.ID}, nil
	})
}

// A Cause is the commit behind some changes.
type Cause struct {
	Commit       string `json:"graph_commit_id"`
	Parent       string `json:"parent_commit_id"`
	MergedParent string `json:"merged_parent_commit_id,omitempty"`
	Branch       string `json:"authored_branch"`
	AuthoredAt   int64  `json:"authored_at"`
	Actor        string `json:"actor_id,omitempty"`
}

func (m Commit) cause() Cause {
	return Cause{m.ID, m.Parent, m.MergedParent, m.Branch, m.CreatedAt, m.Actor}
}

// A Block is changes of one commit.
type Block struct {
	Cause   Cause   `json:"cause"`
	Changes []Delta `json:"changes"`
}

// Changes compares the commit with its first parent, and also returns the token
// of the next page.
func (s *Snapshot) Changes(ctx context.Context, filter Filter, page Page) (Block, string, error) {
	d, err := s.graph.diff(ctx, purpose{"commit changes", s.Commit.ID}, filter, page, nil, func(*conn) (bookmark, error) {
		if s.parent == 0 {
			return bookmark{}, api.Errorf(api.Conflict, "commit %s has no parent to compare it with", s.Commit.ID).
				With("change_diff_refusal", map[string]string{"reason": "parentless_commit"})
		}
		return bookmark{From: s.Commit.Parent, To: s.Commit.ID}, nil
	})
	return Block{s.Commit.cause(), d.Changes}, d.NextPageToken, err
}

// diff returns a page between the commits that the token pins, or that resolve
// finds for the first page.
func (g *Graph) diff(ctx context.Context, p purpose, filter Filter, page Page, authorize func(string) error, resolve func(*conn) (bookmark, error)) (Diff, error) {
	selected, limit, err := g.changeRequest(filter, page)
	if err != nil {
		return Diff{}, err
	}
	p = append(p, selected.key)
	return read(ctx, g, func(c *conn) (d Diff, err error) {
		var b bookmark
		if page.Token == "" {
			b, err = resolve(c)
		} else {
			b, err = g.unseal(p, "page_token", page.Token)
		}
		for i := 0; i < len(b.Branches) && err == nil; i++ {
			err = authorize(b.Branches[i])
		}
		if err != nil {
			return d, err
		}
		m, err := g.compareIDs(c, b.From, b.To)
		if err != nil {
			return d, err
		}
		changes, next, err := m.page(c, selected, b.Next, limit)
		d = Diff{From: b.From, To: b.To, Changes: changes}
		if next != nil && err == nil {
			b.Next = *next
			d.NextPageToken, err = g.seal(p, b)
		}
		return d, err
	})
}

func (g *Graph) compareIDs(c *conn, from, to string) (comparison, error) {
	before, err := g.at(c, from)
	if err != nil {
		return comparison{}, err
	}
	after, err := g.at(c, to)
	if err != nil {
		return comparison{}, err
	}
	return g.compare(c, before, after)
}
