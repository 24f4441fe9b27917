package store

import (
	"context"
	"errors"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A Database is where one graph is kept: a [File] or a [Postgres]. All else in
// this package is written once, in the SQL that the two share.
type Database interface {
	// String names the place for messages, and holds no secret.
	String() string
	// Exists reports whether the graph has been created. It fails for a graph that
	// was created and has gone missing.
	Exists(ctx context.Context) (bool, error)

	// create has fill lay out a graph, which appears whole or not at all.
	create(ctx context.Context, fill func(*conn)) error
	// writer and reader return a new connection.
	writer(ctx context.Context) *conn
	reader(ctx context.Context) *conn
	// open checks the graph's format, and readies its writer.
	open(c *conn, schema *model.Schema)
}

// errExists is the error of creating a graph that is there.
var errExists = errors.New("the graph exists already")

// A session is a driver's connection, which is made when it is first used. Values go in
// and come out in the forms of package value, parameters are ? or ?N, and errors wrap a
// [fault] where one fits.
type session interface {
	// query calls each, unless it is nil, for the rows until it returns false. The slice
	// is reused, and each must not use the session.
	query(ctx context.Context, sql string, args []value.Value, each func([]value.Value) bool) error
	// begin starts a transaction that sees one state. One that writes runs alone,
	// among all processes.
	begin(ctx context.Context, writes bool) error
	commit() error
	// rollBack ends the transaction, and does nothing after its commit.
	rollBack()
	Close() error
}

// A dialect is the SQL that the databases do not share.
type dialect struct {
	// readers bounds the connections that reads use.
	readers int64
	// types rewrites a definition that is spelt for SQLite.
	types *strings.Replacer
	// unsigned is the type of a U64 column.
	unsigned string
	// alive is the died of a row that its segment has not replaced. It sorts after
	// every stamp.
	alive string
	// orFail follows INSERT or UPDATE where an error undoes the whole write anyway.
	orFail string
	// placeholder returns a parameter of an SQL type, for where nothing else tells it.
	placeholder func(sqlType string) string
	// forEachKey joins to the keys k the rows r of a table that meet a condition, with the
	// keys as the outer loop. It takes the table and the condition, and ends in a WHERE
	// clause. forEachID is the same where a key has one row. It stops at that row, so an
	// old snapshot does not pay for the entity's later versions.
	forEachKey, forEachID string
	// unindexed goes before a column in that clause, to keep the planner from preferring
	// its index to that of the keys.
	unindexed string
	// position is the function that finds a text in another, and gives 0 if it is not there.
	position string
	// scanIndex says that only an index can go through a segment in the order of its table.
	scanIndex bool
	// changedIDs selects, in order, the first ?4 ids from ?3 on that commits changed
	// in type ?2. ?1 is a JSON array of their versions.
	changedIDs string
	// indexed returns what an index holds of an expression of that type.
	indexed func(t model.Type, sql string) string

	// bePatient lets the transaction in progress wait for its client as long as that takes.
	bePatient func(*conn)
	// indexCreated tells the planner about a new index.
	indexCreated func(*conn, index)
	// copied follows rows that came with their numbers, and has new rows go after them.
	copied func(c *conn, table string)
	// grew says that the write in progress has added many rows to a table.
	grew func(c *conn, table string)
	// shrank says that many rows have been deleted.
	shrank func(*conn)
}

// indexedColumn returns what an index holds of a column. Ids and endpoints are there whole.
func (d *dialect) indexedColumn(t *model.EntityType, p *model.Property, prefix string) string {
	if p.Index < 0 || isID(t, p) {
		return prefix + column(t, p)
	}
	return d.indexed(p.Type, prefix+column(t, p))
}

// compare returns a condition that an index on the column can serve. right is
// called for each use of the other side.
func (d *dialect) compare(t *model.EntityType, p *model.Property, prefix, op string, right func() string) string {
	left, part := prefix+column(t, p), d.indexedColumn(t, p, prefix)
	condition := left + " " + op + " " + right()
	if part == left || op == "!=" {
		return condition
	}
	// Values that differ may have the same part in the index.
	return condition + " AND " + part + " " + strings.TrimSuffix(op, "=") + "= " + d.indexed(p.Type, right())
}
