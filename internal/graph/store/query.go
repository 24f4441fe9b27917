package store

import (
	"context"
	"database/sql/driver"
	"slices"
	"sync"
	"sync/atomic"

	"modernc.org/sqlite"

	"github.com/lockstep/lockstep/internal/graph/value"
)

func init() {
	sqlite.MustRegisterDeterministicScalarFunction("list_has", 2, listHas)
	sqlite.MustRegisterScalarFunction("run_task", 1, runTask)
}

func listHas(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	return slices.ContainsFunc(value.Items(args[0]), func(item value.Value) bool {
		return value.Compare(item, args[1]) == 0
	}), nil
}

// Query runs a SELECT on a read-only connection, which keeps the prepared
// statement, and calls each for every row. The slice is reused, but the values
// in it may be kept. each must not call the store. An error from each ends the
// query and is returned, as is that of ctx, which interrupts SQLite.
//
// The SQL may call list_has(list, item), and any function that an init function
// registers with modernc.org/sqlite.
func (s *Snapshot) Query(ctx context.Context, sql string, args []value.Value, each func(row []value.Value) error) error {
	return s.graph.withReader(ctx, func(c *conn) error {
		return c.interruptibly(func() error { return c.query(sql, args, each) })
	})
}

var (
	tasks    sync.Map // of func(), by number
	lastTask atomic.Int64
)

func runTask(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	if task, ok := tasks.LoadAndDelete(integer(args[0])); ok {
		task.(func())()
	}
	return nil, nil
}

// interruptibly runs work so that its statements stop when the context ends.
// The driver watches a context only until a query's first row, which leaves the
// search for a second one unbounded, but for the whole of an Exec. So work runs
// inside an Exec, as an SQL function.
func (c *conn) interruptibly(work func() error) error {
	if c.ctx.Done() == nil {
		return work()
	}
	var failure error
	var panicked any
	task := lastTask.Add(1)
	tasks.Store(task, func() {
		defer func() { panicked = recover() }() // it must not unwind through SQLite
		failure = work()
	})
	defer tasks.Delete(task)
	s, args, err := c.prepare("SELECT run_task(?)", []driver.Value{task})
	if err == nil {
		_, err = s.ExecContext(c.ctx, args)
	}
	if panicked != nil {
		panic(panicked)
	}
	if err != nil {
		return err
	}
	return failure
}
