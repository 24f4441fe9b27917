package store

import (
	"context"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

type (
	// A Commit is an immutable state of the whole graph. Absent strings are empty.
	Commit = gen.Commit
	// A CommitKind says whether a commit is on a branch or held beside it.
	CommitKind = gen.CommitKind
)

// The kinds of commit. The record of one that waits to be reclaimed has the kind "dropped".
const (
	Published   = gen.CommitKindPublished
	Unpublished = gen.CommitKindUnpublished
	Unattached  = gen.CommitKindUnattached
)

func newCommit(version int64, branch, actor string) Commit {
	return Commit{
		ID: ulid.Make().String(), Version: version, Branch: branch, Actor: actor,
		CreatedAt: time.Now().UnixMicro(), Kind: Published,
	}
}

// nextVersion returns a version above all that have been used.
func nextVersion(c *conn) int64 {
	return one(c, func(r []value.Value) int64 { return max(integer(r[0]), integer(r[1])) + 1 },
		"SELECT (SELECT max(version) FROM commits), reclaimed FROM graph")
}

// A Snapshot reads one commit. It holds no resource and needs no closing.
type Snapshot struct {
	Commit Commit

	// graph and schema are set once the snapshot leaves the package.
	graph  *Graph
	schema *model.Schema
	// guess is set by [Graph.ReadHead].
	guess *guess
	view  view
	// counts goes by [model.EntityType.Number], and may end before the newer types.
	counts []int64
	// The versions of the parents, and of the base of a merge that had just one. They
	// are zero where there is none.
	parent, merged, base int64
	// A held commit lives while the branch with key target has its head at anchor.
	target, anchor int64
	// size estimates the bytes that the commit wrote.
	size int64
	// latestSchema is the version of the graph's schema when the commit was looked up.
	latestSchema int64
}

// Schema returns the schema to read the snapshot by. A head and a live held commit
// have the graph's. Another commit has the types and properties that it was written
// with, under today's names.
func (s *Snapshot) Schema() *model.Schema { return s.schema }

// Count returns the number of entities of a type, without a scan.
func (s *Snapshot) Count(t *model.EntityType) int64 {
	if t.Number >= len(s.counts) {
		return 0
	}
	return s.counts[t.Number]
}

// Hold is [Graph.Hold].
func (s *Snapshot) Hold(ctx context.Context, bytes int) error { return s.graph.Hold(ctx, bytes) }

const (
	isStale       = "c.anchor > 0 AND NOT EXISTS (SELECT 1 FROM branches WHERE key = c.target AND head = c.anchor)"
	commitColumns = "c.id, c.version, c.branch, c.parent_id, c.merged_id, c.actor, c.created_at, c.kind, c.root_id, " +
		isStale
	snapshotColumns = commitColumns + `, c.parent, c.merged, c.base, c.target, c.anchor, c.counts, c.segment,
		(SELECT below FROM segments WHERE id = c.segment), ` + latestSchema
	commitWidth   = 10
	snapshotWidth = commitWidth + 9
)

func readCommit(r []value.Value) Commit {
	return Commit{
		ID: text(r[0]), Version: integer(r[1]), Branch: text(r[2]), Parent: text(r[3]), MergedParent: text(r[4]),
		Actor: text(r[5]), CreatedAt: integer(r[6]), Kind: CommitKind(text(r[7])), Root: text(r[8]),
		Stale: integer(r[9]) != 0,
	}
}

func readSnapshot(row []value.Value) *Snapshot {
	commit, r := readCommit(row), row[commitWidth:]
	return &Snapshot{
		Commit: commit,
		parent: integer(r[0]), merged: integer(r[1]), base: integer(r[2]), target: integer(r[3]), anchor: integer(r[4]),
		counts: decodeIntegers(r[5]), view: viewAt(r[7], integer(r[6]), commit.Version), latestSchema: integer(r[8]),
	}
}

// attach makes a snapshot fit to leave the package.
func (g *Graph) attach(c *conn, s *Snapshot, isHead bool) *Snapshot {
	h := g.schemasUpTo(c, s.latestSchema)
	s.graph, s.schema = g, h.current()
	if !isHead && (s.Commit.Kind == Published || s.Commit.Stale) {
		s.schema = h.at(s.Commit.Version, h.latest())
	}
	return s
}

func (s *Snapshot) save(c *conn) {
	m := s.Commit
	c.exec("INSERT INTO commits VALUES ("+repeat("?", 17)+")",
		m.Version, m.ID, string(m.Kind), s.view.top().segment, s.parent, m.Parent, s.merged, m.MergedParent,
		s.base, m.Root, m.Branch, s.target, s.anchor, m.Actor, m.CreatedAt, encodeIntegers(s.counts), s.size)
}

// commitAt returns a commit that another record refers to.
func commitAt(c *conn, version int64) *Snapshot {
	s := one(c, readSnapshot, "SELECT "+snapshotColumns+" FROM commits c WHERE version = ?", version)
	if s == nil {
		fail(fmt.Errorf("%w: commit %d is missing", errDamaged, version))
	}
	return s
}

// findCommit returns a commit even when it has expired, or nil.
func findCommit(c *conn, id string) *Snapshot {
	return one(c, readSnapshot, "SELECT "+snapshotColumns+" FROM commits c WHERE id = ? AND kind != 'dropped'", id)
}

func knownCommit(c *conn, id string) *Snapshot {
	s := findCommit(c, id)
	if s == nil {
		fail(unknownCommit(id))
	}
	return s
}

// liveCommit also refuses an unattached snapshot that has expired.
func liveCommit(c *conn, id string) *Snapshot {
	s := knownCommit(c, id)
	if s.Commit.Stale && s.Commit.Kind == Unattached {
		fail(unknownCommit(id))
	}
	return s
}

func unknownCommit(id string) error { return errorf(NotFound, "there is no commit %q", id) }

// At returns a commit. An unknown, expired or dropped one is [NotFound].
func (g *Graph) At(ctx context.Context, commitID string) (*Snapshot, error) {
	return borrow(ctx, g.withReader, func(c *conn) *Snapshot { return g.attach(c, liveCommit(c, commitID), false) })
}

// BranchOf returns the branch that a commit was written on, even when the
// commit has expired: publishing and dropping are judged on it.
func (g *Graph) BranchOf(ctx context.Context, commitID string) (string, error) {
	return borrow(ctx, g.withReader, func(c *conn) string {
		branch := one(c, firstText, "SELECT branch FROM commits WHERE id = ? AND kind != 'dropped'", commitID)
		if branch == "" {
			fail(unknownCommit(commitID))
		}
		return branch
	})
}
