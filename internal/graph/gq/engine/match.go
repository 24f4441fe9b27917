package engine

import (
	"slices"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A row is a solution in the making. A variable's slot holds its [check.Var.Fields],
// and a block's slot its one result.
type row [][]value.Value

func (r row) id(v *check.Var) string { return r[v.Slot][v.ID.Slot].(string) }

// A sink takes a batch of rows. It may change the slice and the rows, which are used again once it returns.
type sink func([]row)

// A match finds the solutions of one block.
type match struct {
	*run
	// result is set for a read's own match, and says when it has enough rows.
	result *result
	// While the pipeline is made, product holds the selections of its scans so far, and
	// unbroken says that every combination of their entities is sure to be made.
	product  []store.Selection
	unbroken bool
	// settled, unless it is nil, tells the rows that need no more solutions.
	settled func(row) bool
	// done says that no more solutions are needed at all.
	done bool
}

// pipeline returns the sink that sends rows through some steps, and their solutions to last.
func (m *match) pipeline(steps []plan.Step, last sink) sink {
	next := last
	if len(steps) > 0 {
		next = m.stage(&steps[0], steps[1:], last)
	}
	return func(rows []row) {
		model.Abort(m.ctx.Err())
		if rows = m.unsettled(rows); !m.done && len(rows) > 0 {
			next(rows)
		}
	}
}

func (m *match) stage(step *plan.Step, rest []plan.Step, last sink) sink {
	if step.Kind == plan.Scan || step.Kind == plan.Fetch {
		return m.scan(step, rest, last)
	}
	if m.unbroken = false; step.Kind == plan.Expand {
		return m.expand(step, rest, last)
	}
	next := m.pipeline(rest, last)
	if step.Kind == plan.Subquery {
		return m.subquery(step, next)
	}
	return func(rows []row) {
		next(slices.DeleteFunc(rows, func(in row) bool { return m.eval(step.Expr, in) != yes }))
	}
}

// onlyFilters reports whether some steps read nothing.
func onlyFilters(steps []plan.Step) bool {
	return !slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Kind != plan.Filter })
}

func (m *match) unsettled(rows []row) []row {
	if m.settled == nil {
		return rows
	}
	return slices.DeleteFunc(rows, m.settled)
}

// subquery returns the sink that works out a block's result for each row. Meanwhile the
// block's slot holds the row's total, which every solution that grows from the row inherits.
func (r *run) subquery(step *plan.Step, next sink) sink {
	e, inner, open := step.Expr, &match{run: r}, 0
	totalOf := func(in row) *total { return in[e.Slot][0].(*total) }
	if e.Op == check.Exists || e.Op == check.Absent {
		inner.settled = func(in row) bool { return totalOf(in).count > 0 }
	}
	solve := inner.pipeline(step.Inner, func(solutions []row) {
		for _, in := range solutions {
			if inner.settled != nil && !inner.settled(in) {
				open--
			}
			r.add(totalOf(in), e, in)
		}
		inner.done = open == 0
	})
	return func(rows []row) {
		totals, slots, held := make([]total, len(rows)), make([]value.Value, len(rows)), r.held
		for i, in := range rows {
			slots[i] = &totals[i]
			in[e.Slot] = slots[i : i+1]
		}
		open, inner.done = len(rows), false
		solve(slices.Clone(rows))
		r.held = held
		for i := range totals {
			slots[i] = r.outcome(&totals[i], e)
		}
		next(rows)
	}
}

// An output gathers the rows that a step gives into batches. It must be flushed
// before the step returns, even if no more are needed.
type output struct {
	next sink
	size int
	rows []row
	// slots backs the rows.
	slots row
}

func (r *run) output(next sink) *output { return &output{next: next, size: r.Limits.BatchRows} }

// expect makes room in an empty output.
func (o *output) expect(rows int) { o.rows = slices.Grow(o.rows, min(rows, o.size)) }

// add gives a copy of a row, which the caller completes at once.
func (o *output) add(from row) row {
	if len(o.rows) == o.size {
		o.flush()
	}
	if len(o.rows) == 0 {
		o.slots = slices.Grow(o.slots, len(from)*cap(o.rows))
	}
	o.slots = append(o.slots, from...)
	to := o.slots[len(o.slots)-len(from):]
	o.rows = append(o.rows, to)
	return to
}

func (o *output) flush() {
	if len(o.rows) > 0 {
		o.next(o.rows)
		clear(o.slots)
		o.rows, o.slots = o.rows[:0], o.slots[:0]
	}
}
