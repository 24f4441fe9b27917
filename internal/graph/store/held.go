package store

import (
	"context"

	"github.com/lockstep/lockstep/api"
)

// Publish moves the target's head to a proposal, which keeps its id, author and
// time. A published commit is returned as it is.
func (g *Graph) Publish(ctx context.Context, commitID string) (Commit, error) {
	return write(ctx, g, func(c *conn) (Commit, error) {
		held, err := g.liveOrExpired(c, commitID)
		switch {
		case err != nil:
			return Commit{}, err
		case held.Commit.Kind == Published:
			return held.Commit, nil
		case held.Commit.Kind == Unattached:
			return Commit{}, conflict(unattachedCannotPublish, "commit %s is an unattached snapshot and cannot be published; propose the change with as commit", commitID)
		}
		b, err := g.findBranch(c, held.Commit.Branch)
		switch {
		case err != nil:
			return Commit{}, err
		case b == nil:
			return Commit{}, moved(held.Commit.Branch, held.Commit.Parent, "")
		case held.expired:
			return Commit{}, moved(b.Name, held.Commit.Parent, b.Head.ID)
		}
		return g.publish(c, b, held)
	})
}

// publish writes the proposal's rows again in the branch's own segment. Moving
// the head to the proposal's segment would cost every later read a layer.
func (g *Graph) publish(c *conn, b *branch, held *Snapshot) (Commit, error) {
	next := *held
	next.Commit.Kind, next.target, next.anchor = Published, 0, 0
	tx, err := g.beginAs(c, b, b.head, &next)
	if err != nil {
		return Commit{}, err
	}
	// The head is the proposal's parent, so nothing clashes and the checks are done.
	if _, err := tx.replay(held.ownChanges(b.head)); err != nil {
		return Commit{}, err
	}
	return next.Commit, tx.finish()
}

// Drop discards a held commit, live or expired, with the snapshots built on it.
func (g *Graph) Drop(ctx context.Context, commitID string) error {
	_, err := write(ctx, g, func(c *conn) (*Snapshot, error) {
		held, err := g.liveOrExpired(c, commitID)
		if err != nil {
			return nil, err
		}
		if held.Commit.Kind == Published {
			return nil, api.Errorf(api.Conflict, "commit %s is published and cannot be dropped", commitID)
		}
		return held, c.exec(`WITH RECURSIVE doomed (version) AS (
			SELECT ? UNION SELECT c.version FROM doomed d JOIN commits c ON c.parent = d.version AND c.kind = 'unattached')
			UPDATE commits SET kind = ?, anchor = 0 WHERE version IN doomed`, held.Commit.Version, string(dropped))
	})
	return err
}
