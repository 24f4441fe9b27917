package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// WriteOptions say where a write goes.
type WriteOptions struct {
	Branch, Actor string
	// IfHead, when set, must be the branch's head, or the write is [PreconditionFailed].
	IfHead string
	// Hold, when [Unpublished] or [Unattached], leaves the head alone.
	Hold CommitKind
	// On is an unattached snapshot to build on. The write inherits its target,
	// which [Graph.BranchOf] tells; Branch must be that or empty.
	On string
	// From is the branch to fork when Branch is missing. OnFork, if set, is asked
	// first, and its error refuses the write.
	From   string
	OnFork func() error
}

// Written is the result of a write.
type Written struct {
	Branch string
	// Commit is nil when nothing changed.
	Commit *Commit
	// These count the distinct entities inserted, matched or cascaded.
	AffectedNodes, AffectedEdges int
	BranchCreated                bool
}

// Write runs change alone, checks the constraints on the state that it leaves,
// and commits durably. On any error it does nothing.
func (g *Graph) Write(ctx context.Context, opts WriteOptions, change func(*Tx) error) (Written, error) {
	return borrow(ctx, g.writing, func(c *conn) Written {
		b, parent, forked := g.destination(c, opts)
		tx := g.begin(c, b, parent, opts.Actor, opts.Hold)
		err := change(tx)
		fail(cmp.Or(tx.err, err))
		tx.check(func(v *Violation) { fail(v.refusal()) })
		w := Written{
			Branch: b.Name, BranchCreated: forked,
			AffectedNodes: tx.affected[model.Node], AffectedEdges: tx.affected[model.Edge],
		}
		switch {
		case tx.changed():
			w.Commit = tx.finish()
		case forked:
			c.exec("ROLLBACK TO SAVEPOINT forked")
		default:
			c.undo = true
		}
		return w
	})
}

// destination returns the branch that a write is for and the commit that it follows.
func (g *Graph) destination(c *conn, opts WriteOptions) (b *branch, parent *Snapshot, forked bool) {
	if opts.On != "" {
		parent = liveCommit(c, opts.On)
		switch base := parent.Commit; {
		case base.Kind != Unattached || opts.Hold != Unattached:
			refuse("commit %s is %s; only an unattached snapshot can be built on", opts.On, base.Kind)
		case opts.Branch != "" && opts.Branch != base.Branch:
			// The caller was authorised on opts.Branch, and may not know of the other.
			refuse("snapshot %s is not for branch %q; leave branch out to write for its own", opts.On, opts.Branch)
		}
		opts.Branch = parent.Commit.Branch
	}
	if forked = opts.From != "" && findBranch(c, opts.Branch) == nil; forked {
		if opts.OnFork != nil {
			fail(opts.OnFork())
		}
		g.fork(c, opts.Branch, opts.From, "")
		c.exec("SAVEPOINT forked") // the branch stays even if nothing changes
	}
	b = knownBranch(c, opts.Branch)
	if opts.IfHead != "" && !strings.EqualFold(opts.IfHead, b.Head.ID) {
		fail(moved(b.Name, opts.IfHead, b.Head.ID))
	}
	return b, cmp.Or(parent, b.head), forked
}

// begin starts a new commit after parent.
func (g *Graph) begin(c *conn, b *branch, parent *Snapshot, actor string, hold CommitKind) *Tx {
	next := &Snapshot{Commit: newCommit(nextVersion(c), b.Name, actor), parent: parent.Commit.Version}
	next.Commit.Parent = parent.Commit.ID
	next.Commit.Kind = cmp.Or(hold, Published)
	if next.Commit.Kind != Published {
		next.target, next.anchor = b.key, b.Head.Version
	}
	if hold == Unattached {
		next.Commit.Root = cmp.Or(parent.Commit.Root, next.Commit.ID)
	}
	return g.beginAs(c, b, parent, next)
}

// beginAs starts writing the rows of the commit next.
func (g *Graph) beginAs(c *conn, b *branch, parent, next *Snapshot) *Tx {
	h := g.schemasUpTo(c, parent.latestSchema)
	var owner int64
	if next.Commit.Kind == Published {
		owner = b.key
	}
	next.counts = make([]int64, h.typeCount())
	copy(next.counts, parent.counts)
	next.view = place(c, h.current(), parent, next.Commit.Version, owner)
	return &Tx{
		c: c, graph: g, schema: h.current(), branch: b, parent: parent, next: next,
		tables: make([]*pending, len(h.current().Types)), affected: map[model.Kind]int{},
	}
}

// changed reports whether the state differs from the parent's. One batch of edits
// may have undone another.
func (tx *Tx) changed() bool {
	return slices.ContainsFunc(tx.tables, func(p *pending) bool {
		if p == nil || p.edits == 0 {
			return false
		}
		if p.batches == 1 || tx.next.Count(p.t) != tx.parent.Count(p.t) {
			return true
		}
		for range tx.next.ownChanges(tx.parent).differences(tx.c, p.t, "", 1) {
			return true
		}
		return false
	})
}

// finish records the commit, and moves the head unless it is held.
func (tx *Tx) finish() *Commit {
	tx.next.save(tx.c)
	if tx.next.Commit.Kind == Published {
		if tx.next.merged != 0 {
			recordReach(tx.c, tx.next, tx.parent)
		}
		tx.c.exec("UPDATE branches SET head = ? WHERE key = ?", tx.next.Commit.Version, tx.branch.key)
		tx.graph.forgetHead(tx.branch.Name)
	}
	return &tx.next.Commit
}
