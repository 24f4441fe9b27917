package store

import (
	"cmp"
	"context"
	"math"
)

// The number of commits on a page of history.
const (
	defaultCommits = 100
	maxCommits     = 1000
)

// Commits is a listing, newest first.
type Commits struct {
	Commits       []Commit `json:"commits"`
	Head          string   `json:"head_commit_id"`
	NextPageToken string   `json:"next_page_token,omitempty"`
}

// Commits lists a branch's first parents ("history", the default) or its live
// "unpublished" or "unattached" commits. Only history is paged, and it is whole
// unless the page has a limit or a token.
func (g *Graph) Commits(ctx context.Context, branch, listing string, page Page) (Commits, error) {
	kind := CommitKind(listing)
	switch {
	case listing == "" || listing == "history":
		return g.history(ctx, cmp.Or(branch, Main), page)
	case kind != Unpublished && kind != Unattached:
		return Commits{}, refuse("listing must be history, unpublished or unattached, not %q", listing)
	case page != Page{}:
		return Commits{}, refuse("the %s listing takes no limit or page_token", listing)
	}
	return read(ctx, g, func(c *conn) (Commits, error) {
		b, err := g.branch(c, branch)
		if err != nil {
			return Commits{}, err
		}
		held, err := collect(c, readCommit, "SELECT "+commitColumns+` FROM commits c
			WHERE target = ? AND anchor = ? AND anchor > 0 AND +kind = ? ORDER BY version DESC`, b.key, b.Head.Version, listing)
		return Commits{Commits: held, Head: b.Head.ID}, err
	})
}

func (g *Graph) history(ctx context.Context, branch string, page Page) (Commits, error) {
	limit, err := page.limit(defaultCommits, maxCommits)
	if err != nil {
		return Commits{}, err
	}
	if page == (Page{}) {
		limit = math.MaxInt
	}
	p := purpose{"history", branch}
	return read(ctx, g, func(c *conn) (list Commits, err error) {
		var newest *Snapshot
		if list.Head, newest, err = g.historyStart(c, p, branch, page.Token); err != nil {
			return list, err
		}
		l, err := lineageOf(c, newest)
		if err != nil {
			return list, err
		}
		for _, r := range l {
			more, err := collect(c, readCommit, "SELECT "+commitColumns+" FROM commits c WHERE segment = ? AND version <= ? ORDER BY version DESC LIMIT ? + 0",
				r.segment, r.upto, int64(limit-len(list.Commits)))
			if err != nil {
				return list, err
			}
			list.Commits = append(list.Commits, more...)
		}
		if n := len(list.Commits); n == limit && list.Commits[n-1].Parent != "" {
			list.NextPageToken, err = g.seal(p, bookmark{From: list.Commits[n-1].Parent, To: list.Head})
		}
		return list, err
	})
}

// historyStart returns the head that the first page saw, and this page's first commit.
func (g *Graph) historyStart(c *conn, p purpose, branch, token string) (string, *Snapshot, error) {
	if token == "" {
		b, err := g.branch(c, branch)
		if err != nil {
			return "", nil, err
		}
		return b.Head.ID, b.head, nil
	}
	b, err := g.unseal(p, "page_token", token)
	if err != nil {
		return "", nil, err
	}
	newest, err := g.at(c, b.From)
	return b.To, newest, err
}
