package store

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// format changes with anything that this file lays out.
const format = 2

func checkFormat(found int64) {
	switch {
	case found < 1:
		fail(errors.New("it is not a graph's database"))
	case found > format:
		fail(fmt.Errorf("the database has format version %d, and this graphd reads up to version %d; "+
			"use a newer graphd", found, format))
	}
}

// historyTables define all but the entities. docs/graph-storage.md says what each holds.
var historyTables = []struct{ name, definition string }{
	{"graph", "(format INTEGER NOT NULL, secret TEXT NOT NULL, last_key INTEGER NOT NULL, reclaimed INTEGER NOT NULL)"},
	{"schemas", "(version INTEGER PRIMARY KEY, source TEXT NOT NULL, numbers TEXT NOT NULL)"},
	{"branches", `(key INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, head INTEGER NOT NULL,
		origin TEXT NOT NULL, origin_commit TEXT NOT NULL, created_at INTEGER NOT NULL)`},
	{"commits", `(version INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, segment INTEGER NOT NULL,
		parent INTEGER NOT NULL, parent_id TEXT NOT NULL, merged INTEGER NOT NULL, merged_id TEXT NOT NULL,
		base INTEGER NOT NULL, root_id TEXT NOT NULL, branch TEXT NOT NULL, target INTEGER NOT NULL,
		anchor INTEGER NOT NULL, actor TEXT NOT NULL, created_at INTEGER NOT NULL, counts BLOB NOT NULL,
		size INTEGER NOT NULL)`},
	{"segments", `(id INTEGER PRIMARY KEY, parent INTEGER NOT NULL, fork INTEGER NOT NULL, owner INTEGER NOT NULL,
		below BLOB NOT NULL)`},
	{"reach", `(segment INTEGER, other INTEGER, version INTEGER, upto INTEGER NOT NULL,
		PRIMARY KEY (segment, other, version)) WITHOUT ROWID`},
	{"shadows", `(segment INTEGER, type INTEGER, row INTEGER, stamp INTEGER NOT NULL,
		PRIMARY KEY (segment, type, row)) WITHOUT ROWID`},
	{"changes", "(version INTEGER, type INTEGER, id TEXT, PRIMARY KEY (version, type, id)) WITHOUT ROWID"},
	{"blobs", "(digest TEXT PRIMARY KEY, content BLOB NOT NULL)"},
	{"uploads", "(version INTEGER, digest TEXT, PRIMARY KEY (version, digest)) WITHOUT ROWID"},
	{"trash", `(through INTEGER PRIMARY KEY, size INTEGER NOT NULL, branch INTEGER NOT NULL, head INTEGER NOT NULL,
		deleted_at INTEGER NOT NULL)`},
	{"sweeps", "(segment INTEGER PRIMARY KEY)"},
}

var historyIndexes = []string{
	"commits_by_segment ON commits (segment, version)",
	"merges ON commits (merged) WHERE merged > 0",
	"held ON commits (target, anchor) WHERE anchor > 0",
	"unattached ON commits (parent) WHERE kind = 'unattached'",
	"reach_by_version ON reach (segment, version, upto)",
	"segments_by_fork ON segments (fork)",
	"uploads_by_digest ON uploads (digest)",
	"trash_by_head ON trash (head)",
	"branches_by_head ON branches (head)",
}

// layOutHistory creates those of the history's tables that are not there.
func layOutHistory(c *conn) {
	for _, t := range historyTables {
		c.exec("CREATE TABLE IF NOT EXISTS " + t.name + " " + c.types.Replace(t.definition))
	}
	for _, definition := range historyIndexes {
		c.exec("CREATE INDEX IF NOT EXISTS " + definition)
	}
}

// initialize lays out a graph with one empty commit on main.
func initialize(c *conn, schema *model.Schema) {
	layOutHistory(c)
	c.exec("INSERT INTO graph VALUES (?, ?, ?, 0)", int64(format), rand.Text(), rootSegment)
	alter(c, &model.Schema{}, schema)
	saveSchema(c, 1, schema)
	first := &Snapshot{Commit: newCommit(1, Main, ""), view: view{}.with(rootSegment, 1)}
	first.save(c)
	main := insertBranch(c, Main, first, "", "")
	c.exec("INSERT INTO segments VALUES (?, 0, 0, ?, ?)", rootSegment, main.key, view{}.encode())
}

// newKey returns a number that no branch or segment has had.
func newKey(c *conn) int64 {
	return one(c, firstInteger, "UPDATE graph SET last_key = last_key + 1 RETURNING last_key")
}

// table returns the name of the table that holds every version of every entity
// of a type. Names are numbered because a schema's can change, and differ in case.
func table(t *model.EntityType) string { return "t" + strconv.Itoa(t.Number) }

// column returns the name of a property's column, or that of [model.ID],
// [model.Src] or [model.Dst]. A lone String key shares the id's column.
func column(t *model.EntityType, p *model.Property) string {
	switch {
	case p.Index < 0:
		return p.Name
	case isID(t, p):
		return model.ID.Name
	}
	return "p" + strconv.Itoa(p.Number)
}

func isID(t *model.EntityType, p *model.Property) bool {
	return len(t.Key) == 1 && t.Key[0] == p && p.Type.Scalar == model.String
}

// stored returns what has a column of its own in t's table.
func stored(t *model.EntityType) []*model.Property {
	fields := []*model.Property{model.ID}
	if t.Kind == model.Edge {
		fields = append(fields, model.Src, model.Dst)
	}
	for _, p := range t.Properties {
		if !isID(t, p) {
			fields = append(fields, p)
		}
	}
	return fields
}

// columns lists the columns of fields, each after prefix.
func columns(t *model.EntityType, prefix string, fields []*model.Property) string {
	names := make([]string, len(fields))
	for i, p := range fields {
		names[i] = prefix + column(t, p)
	}
	return strings.Join(names, ", ")
}

func (d *dialect) columnType(t model.Type) string {
	sql := "INTEGER"
	switch {
	case t.List || t.Scalar == model.Vector:
		sql = "BLOB"
	case t.Scalar == model.String || t.Scalar == model.Blob:
		sql = "TEXT"
	case t.Scalar == model.U64:
		sql = d.unsigned
	case t.Numeric() && !t.Integer():
		sql = "REAL"
	}
	return d.types.Replace(sql)
}

// An index finds a segment's rows by a tuple. The segment comes first, so that
// a read never steps over the rows of a branch that it cannot see.
type index struct {
	t              *model.EntityType
	tuple, covered []*model.Property
	// matches is about how many entities share a tuple.
	matches int
}

func (ix index) name() string {
	return fmt.Sprintf("%s_%.8x", table(ix.t), sha256.Sum256([]byte(columns(ix.t, "", ix.tuple))))
}

// indexes returns those of a type, by their names.
func (d *dialect) indexes(t *model.EntityType) map[string]index {
	all := map[string]index{}
	add := func(tuple []*model.Property, matches int, covered ...*model.Property) {
		if ix := (index{t, tuple, covered, matches}); all[ix.name()].t == nil {
			all[ix.name()] = ix
		}
	}
	if d.scanIndex {
		add(nil, 0)
	}
	add([]*model.Property{model.ID}, 1)
	if t.Kind == model.Edge {
		// With the far end in the index, a hop does not read the table.
		add([]*model.Property{model.Src}, 5, model.Dst)
		add([]*model.Property{model.Dst}, 5, model.Src)
	} else if len(t.Key) > 0 {
		add(t.Key, 1)
	}
	for _, tuple := range t.Unique {
		add(tuple, 1)
	}
	for _, tuple := range t.Indexes {
		// No query compares a list or a vector.
		if !slices.ContainsFunc(tuple, func(p *model.Property) bool { return !p.Type.Comparable() }) {
			add(tuple, 50)
		}
	}
	return all
}

func createIndex(c *conn, ix index) {
	parts := []string{"segment"}
	for _, p := range ix.tuple {
		parts = append(parts, c.indexedColumn(ix.t, p, ""))
	}
	parts = append(parts, "died", "born")
	for _, p := range ix.covered {
		parts = append(parts, column(ix.t, p))
	}
	c.exec("CREATE INDEX IF NOT EXISTS " + ix.name() + " ON " + table(ix.t) + " (" + strings.Join(parts, ", ") + ")")
	c.indexCreated(c, ix)
}

// alter takes the tables from one schema to the next. What was dropped stays, for the
// commits that have it.
func alter(c *conn, from, to *model.Schema) {
	for _, t := range to.Types {
		old := typeNumbered(from, t.Number)
		alterTable(c, old, t)
		alterIndexes(c, old, t)
	}
}

// alterTable and alterIndexes take the type as it was before, or nil.
func alterTable(c *conn, old, t *model.EntityType) {
	var definitions []string
	for _, p := range stored(t) {
		definition := column(t, p) + " " + c.columnType(p.Type)
		if old != nil && p.Index >= 0 && propertyNumbered(old, p.Number) == nil {
			c.exec("ALTER TABLE " + table(t) + " ADD COLUMN " + definition)
		}
		definitions = append(definitions, definition)
	}
	if old == nil {
		versioning := c.types.Replace("row INTEGER PRIMARY KEY, segment INTEGER, born INTEGER, died INTEGER, ")
		c.exec("CREATE TABLE " + table(t) + " (" + versioning + strings.Join(definitions, ", ") + ")")
	}
}

func alterIndexes(c *conn, old, t *model.EntityType) {
	had, has := map[string]index{}, c.indexes(t)
	if old != nil {
		had = c.indexes(old)
	}
	for _, name := range slices.Sorted(maps.Keys(has)) {
		if had[name].t == nil {
			createIndex(c, has[name])
		}
		delete(had, name)
	}
	for name := range had {
		c.exec("DROP INDEX IF EXISTS " + name)
	}
}
