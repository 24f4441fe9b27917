package store

import "context"

// Publish moves the target's head to a proposal, which keeps its id, author and
// time. A published commit is returned as it is.
func (g *Graph) Publish(ctx context.Context, commitID string) (Commit, error) {
	return borrow(ctx, g.writing, func(c *conn) Commit {
		held := knownCommit(c, commitID)
		b := findBranch(c, held.Commit.Branch)
		switch {
		case held.Commit.Kind == Published:
			return held.Commit
		case held.Commit.Kind == Unattached:
			fail(errorf(UnattachedCannotPublish,
				"commit %s is an unattached snapshot and cannot be published; propose the change with as commit",
				commitID))
		case b == nil:
			fail(moved(held.Commit.Branch, held.Commit.Parent, ""))
		case held.Commit.Stale:
			fail(moved(b.Name, held.Commit.Parent, b.Head.ID))
		}
		return g.publish(c, b, held)
	})
}

// publish writes the proposal's rows again in the branch's own segment. Moving
// the head to the proposal's segment would cost every later read a layer.
func (g *Graph) publish(c *conn, b *branch, held *Snapshot) Commit {
	next, old := *held, held.Commit.Version
	next.Commit.Kind, next.target, next.anchor, next.size = Published, 0, 0, 0
	next.Commit.Parent, next.parent = b.Head.ID, b.Head.Version
	queueSweeps(c, "version = ?", old)
	if old > held.latestSchema {
		c.exec("DELETE FROM commits WHERE version = ?", old)
	} else {
		// A commit's version says which schema it has, so this one needs a new version.
		// The old record gives up its id.
		next.Commit.Version = nextVersion(c)
		c.exec("UPDATE commits SET kind = 'dropped', anchor = 0, id = id || '-' WHERE version = ?", old)
		c.exec("UPDATE uploads SET version = ? WHERE version = ?", next.Commit.Version, old)
	}
	// The head has the entities of the proposal's parent, so nothing clashes and the
	// checks are done.
	tx := g.beginAs(c, b, b.head, &next)
	tx.replay(held.ownChanges(b.head))
	return *tx.finish()
}

// Drop discards a held commit, live or not, with the snapshots built on it.
func (g *Graph) Drop(ctx context.Context, commitID string) error {
	return g.writing(ctx, func(c *conn) {
		switch held := knownCommit(c, commitID).Commit; held.Kind {
		case Published:
			fail(errorf(Conflict, "commit %s is published and cannot be dropped", commitID))
		case Unpublished:
			dropAll(c, "version = ?", held.Version)
		case Unattached:
			dropUnattached(c, held.Version)
		}
	})
}

func dropUnattached(c *conn, version int64) {
	dropAll(c, `version IN (WITH RECURSIVE family (version) AS (
		SELECT CAST(? AS BIGINT) UNION
		SELECT c.version FROM family f JOIN commits c ON c.parent = f.version AND c.kind = 'unattached'
	) SELECT version FROM family)`, version)
}
