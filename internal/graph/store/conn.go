package store

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/graph/value"
)

// A conn is a session in use. A statement that fails is an [abort].
type conn struct {
	session
	*dialect
	// ctx belongs to the current user, and is checked before each statement.
	ctx context.Context
	// undo, set during a write, has it leave nothing behind without failing.
	undo      bool
	idleSince time.Time
}

// useAndClose is for a connection that has one job.
func (c *conn) useAndClose(use func(*conn)) error {
	return errors.Join(try(func() { use(c) }), c.Close())
}

// transact runs use in a transaction, and commits if that writes and nothing has failed.
func (c *conn) transact(writes bool, use func(*conn)) {
	fail(c.begin(c.ctx, writes))
	defer c.rollBack()
	c.undo = !writes
	use(c)
	if !c.undo {
		fail(c.commit())
	}
}

func (c *conn) run(sql string, args []value.Value, each func([]value.Value) bool) {
	fail(c.ctx.Err())
	fail(c.query(c.ctx, sql, args, each))
}

func (c *conn) exec(sql string, args ...value.Value) { c.run(sql, args, nil) }

// rows yields those of a statement, in a slice that is reused. The loop must not use c.
func (c *conn) rows(sql string, args ...value.Value) iter.Seq[[]value.Value] {
	return func(yield func([]value.Value) bool) { c.run(sql, args, yield) }
}

// collect returns what read makes of each row.
func collect[T any](c *conn, read func([]value.Value) T, sql string, args ...value.Value) (all []T) {
	for row := range c.rows(sql, args...) {
		all = append(all, read(row))
	}
	return all
}

// one returns what read makes of the only row, or zero when there is none.
func one[T any](c *conn, read func([]value.Value) T, sql string, args ...value.Value) (only T) {
	for row := range c.rows(sql, args...) {
		only = read(row)
	}
	return only
}

// integer and text read a cell; null is zero.
func integer(v value.Value) int64 { n, _ := v.(int64); return n }
func text(v value.Value) string   { s, _ := v.(string); return s }

func firstInteger(row []value.Value) int64 { return integer(row[0]) }
func firstText(row []value.Value) string   { return text(row[0]) }

// limitClause takes its number as a parameter. SQLite would compile a statement
// again whenever a bare parameter there is bound.
const limitClause = " LIMIT CAST(? AS BIGINT)"

// params gathers a statement's arguments. Go evaluates calls from left to
// right, so those in one concatenation are bound in the order of the text.
type params []value.Value

func (p *params) bind(v value.Value) string {
	*p = append(*p, v)
	return "?"
}

// bindAll binds each item and returns the placeholders, each written as form.
func bindAll[T any](p *params, form string, items []T) string {
	for _, item := range items {
		*p = append(*p, item)
	}
	return repeat(form, len(items))
}

func repeat(item string, n int) string { return strings.Repeat(item+",", n-1) + item }

// inBatches splits items, which bind width parameters each, into runs of a few fixed
// lengths, so that a handful of prepared statements serve any number of them.
func inBatches[T any](items []T, width int) iter.Seq[[]T] {
	const long, short = 128, 16
	const maxParameters = 32000 // and a few more, in SQLite
	return func(yield func([]T) bool) {
		for rest := items; len(rest) > 0; {
			size := min(len(rest), maxParameters/width, long)
			if size < long {
				size = min(size, short)
			}
			if !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}
