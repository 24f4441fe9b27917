package store

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// Main is the branch that every graph has.
const Main = "main"

const maxBranchName = 200

// A branch is a named head.
type branch struct {
	gen.BranchDetail
	// key tells a branch from an earlier one of the same name.
	key  int64
	head *Snapshot
}

const selectBranches = "SELECT " + snapshotColumns + `, b.key, b.name, b.origin, b.origin_commit, b.created_at
	FROM branches b JOIN commits c ON c.version = b.head `

func readBranch(row []value.Value) *branch {
	head, r := readSnapshot(row), row[snapshotWidth:]
	return &branch{key: integer(r[0]), head: head, BranchDetail: gen.BranchDetail{
		Name: text(r[1]), Head: head.Commit, From: text(r[2]), FromCommitId: text(r[3]), CreatedAt: integer(r[4]),
	}}
}

// findBranch returns a branch, or nil.
func findBranch(c *conn, name string) *branch {
	return one(c, readBranch, selectBranches+"WHERE b.name = ?", cmp.Or(name, Main))
}

func knownBranch(c *conn, name string) *branch {
	b := findBranch(c, name)
	if b == nil {
		fail(errorf(NotFound, "there is no branch %q", name))
	}
	return b
}

// Branches returns the branches by name.
func (g *Graph) Branches(ctx context.Context) ([]gen.BranchDetail, error) {
	return borrow(ctx, g.withReader, func(c *conn) []gen.BranchDetail {
		detail := func(row []value.Value) gen.BranchDetail { return readBranch(row).BranchDetail }
		return collect(c, detail, selectBranches+"ORDER BY b.name")
	})
}

// CreateBranch starts a branch at fromCommit, whose own branch then counts as its
// origin, or else at the head of from. It copies nothing and writes no commit.
func (g *Graph) CreateBranch(ctx context.Context, name, from, fromCommit string) (gen.BranchDetail, error) {
	return borrow(ctx, g.writing, func(c *conn) gen.BranchDetail {
		return g.fork(c, name, from, fromCommit).BranchDetail
	})
}

func (g *Graph) fork(c *conn, name, from, fromCommit string) *branch {
	checkBranchName(name)
	if fromCommit == "" {
		origin := knownBranch(c, from)
		return insertBranch(c, name, origin.head, origin.Name, origin.Head.ID)
	}
	start := liveCommit(c, fromCommit)
	if kind := start.Commit.Kind; kind != Published {
		fail(errorf(BranchStartRefusal, "commit %s is %s; a branch starts at a published commit", fromCommit, kind))
	}
	h := g.schemasUpTo(c, start.latestSchema)
	if broken := start.brokenRule(c, h.schemas[h.place(start.Commit.Version)], h.current()); broken != "" {
		fail(errorf(BranchStartRefusal, "commit %s is older than the schema, and there %s", fromCommit, broken))
	}
	return insertBranch(c, name, start, start.Commit.Branch, fromCommit)
}

func checkBranchName(name string) {
	switch {
	case name == Main:
		refuse("main cannot be created: every graph has it")
	case name == "" || len(name) > maxBranchName:
		refuse("a branch name has 1 to %d bytes, not %d", maxBranchName, len(name))
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		refuse("branch name %q has a control character or is not UTF-8", name)
	case name != strings.TrimSpace(name):
		refuse("branch name %q begins or ends with white space", name)
	}
}

func insertBranch(c *conn, name string, head *Snapshot, from, fromCommit string) *branch {
	checkNameFree(c, name)
	b := &branch{key: newKey(c), head: head, BranchDetail: gen.BranchDetail{
		Name: name, Head: head.Commit, From: from, FromCommitId: fromCommit, CreatedAt: time.Now().UnixMicro(),
	}}
	c.exec("INSERT INTO branches VALUES (?, ?, ?, ?, ?, ?)",
		b.key, name, head.Commit.Version, from, fromCommit, b.CreatedAt)
	return b
}

// checkNameFree refuses a name that a branch has, or lies above or below as a path.
func checkNameFree(c *conn, name string) {
	// "0" is the character after "/".
	const sql = "SELECT name FROM branches WHERE name = ? OR name >= ? AND name < ? LIMIT 1"
	for i, char := range name + "/" {
		if char != '/' {
			continue
		}
		switch taken := one(c, firstText, sql, name[:i], name+"/", name+"0"); {
		case taken == name:
			fail(errorf(Conflict, "branch %q exists already", name))
		case taken != "":
			fail(errorf(Conflict, "branch %q cannot exist beside %q: one is a path prefix of the other", name, taken))
		}
	}
}

// DeleteBranch removes a name. The commits that nothing else reaches go to the trash.
func (g *Graph) DeleteBranch(ctx context.Context, name string) error {
	return g.writing(ctx, func(c *conn) {
		b := knownBranch(c, name)
		if b.Name == Main {
			refuse("main cannot be deleted")
		}
		c.exec("DELETE FROM branches WHERE key = ?", b.key)
		putInTrash(c, b)
	})
}
