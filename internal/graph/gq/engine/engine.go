// Package engine runs planned queries. It asks the store only for entities by id,
// by index or by type, and does the rest itself, a batch of rows at a time: joins,
// walks, expressions, search, groups and order. So every database gives the same
// answers, and a write's where means what a read's filter does.
package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// An Engine runs the queries of one schema. It is safe for concurrent use.
type Engine struct {
	// Limits must not change once queries run.
	Limits  Limits
	schema  *model.Schema
	indexes *indexCache
}

// New returns an engine with the default limits.
func New(schema *model.Schema) *Engine {
	return &Engine{defaultLimits, schema, &indexCache{searched: map[*model.Property]*searched{}}}
}

// A state is a snapshot, or a write in progress.
type state interface {
	Select(context.Context, store.Selection, func(store.Batch) error) error
	Count(*model.EntityType) int64
}

// A run is one read or mutation in progress. It stops at its first error, with [model.Abort].
type run struct {
	*Engine
	meter
	ctx   context.Context
	state state
	// snapshot is the state of a read, and nil for a mutation.
	snapshot *store.Snapshot
	in       check.Inputs

	// lists holds the sorted items of the request's lists, once they are needed.
	lists    map[*check.Expr][]value.Value
	searches map[*check.Expr]*search
	// totals holds the aggregates of the group that is being returned.
	totals []value.Value
	sweep  sweep
	// tabled counts what the run has taken of tableBytes.
	tabled int64
}

// within returns what work makes with a run that is held to the engine's limits.
func within[T any](ctx context.Context, e *Engine, s state, in check.Inputs, work func(*run) T) (T, error) {
	limited, cancel := context.WithTimeout(ctx, e.Limits.Time)
	defer cancel()
	r := &run{Engine: e, meter: meter{allowed: e.Limits.Examined}, ctx: limited, state: s, in: in}
	r.lists, r.searches = map[*check.Expr][]value.Value{}, map[*check.Expr]*search{}
	r.snapshot, _ = s.(*store.Snapshot)
	for _, t := range e.schema.Types {
		r.allowed += e.Limits.ExaminedPerEntity * s.Count(t)
	}
	defer func() { tableBytes.Release(r.tabled) }()
	result, err := model.Try(func() T { return work(r) })
	if err != nil && limited.Err() != nil {
		err = cmp.Or(ctx.Err(), r.tooSlow())
	}
	return result, err
}

var errEnough = errors.New("enough rows")

// batches yields the rows of a selection.
func (r *run) batches(sel store.Selection) iter.Seq[store.Batch] {
	return func(yield func(store.Batch) bool) {
		err := r.state.Select(r.ctx, sel, func(batch store.Batch) error {
			if !yield(batch) {
				return errEnough
			}
			return nil
		})
		if !errors.Is(err, errEnough) {
			model.Abort(err)
		}
	}
}

// Read returns a JSON object for each row of a read. It returns the context's
// error when that ends, and a [*model.LimitError] past a limit.
func (e *Engine) Read(
	ctx context.Context, s *store.Snapshot, read *plan.Read, in check.Inputs,
) ([]jsontext.Value, error) {
	return within(ctx, e, s, in, func(r *run) []jsontext.Value {
		for _, call := range read.Calls {
			r.prepare(call, read)
		}
		rows := r.read(read)
		objects, size := make([]jsontext.Value, len(rows)), 0
		for i, row := range rows {
			objects[i], size = row.object, size+len(row.object)
		}
		r.returned(len(rows), size)
		return objects
	})
}

// read returns the rows of a result, in order.
func (r *run) read(read *plan.Read) []record {
	if read.Limit == 0 {
		return nil
	}
	res := &result{run: r, read: read, keys: make([]value.Value, len(read.Keys)), seen: map[string]bool{}}
	m, start := &match{run: r, result: res, unbroken: true}, []row{make(row, read.Slots)}
	r.sweep = sweep{} // which an arm of rrf may have left
	if read.Aggregates == nil {
		m.pipeline(read.Steps, res.add)(start)
	} else if r.totals = m.storedTotals(read); r.totals != nil {
		res.add(start)
	} else {
		g := &groups{result: res, byKey: map[string]int{}}
		m.pipeline(read.Steps, g.add)(start)
		g.finish()
	}
	res.trim()
	return res.rows
}
