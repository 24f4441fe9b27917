package engine

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A database goes through rows in half the time that it takes to hand them over. So
// it is given the filters and the aggregates on which all databases agree.

// A delegation is the filters that the store takes over from a scan.
type delegation struct {
	where []store.Where
	// served says that an index serves some of where.
	served bool
	// uses counts how often they mention each field.
	uses map[int]int
	// rest holds the steps that are left.
	rest []plan.Step
}

// delegate hands over what it can of the filters that follow a scan.
func (m *match) delegate(step *plan.Step, rest []plan.Step) delegation {
	if step.Unique || step.Text != nil {
		return delegation{rest: rest}
	}
	t := translator{run: m.run, v: step.Var}
	// The edges that the store goes through for a block are not counted, so it may do that only a few times.
	if m.result != nil && step == &m.result.read.Steps[0] {
		t.legs = new(4)
	}
	d := t.delegate(rest)
	// A write's budget must count all that the store finds by an index, so it does the other tests itself.
	if t.onlyServed = m.snapshot == nil && (d.served || step.Indexed > 0) || size(d.where) > maxSize; t.onlyServed {
		return t.delegate(rest)
	}
	return d
}

// maxSize keeps a statement within the values that a database takes, though it may
// repeat its conditions for each layer of branches.
const maxSize = 1000

// size counts some conditions, their parts and the items of their lists.
func size(all []store.Where) (n int) {
	for _, w := range all {
		if n += 1 + size(w.Parts); w.Op == "in" {
			n += len(value.Items(w.Value))
		}
	}
	return n
}

// A translator restates the filters that are about one variable.
type translator struct {
	*run
	v          *check.Var
	onlyServed bool
	// legs is how many more the blocks may have, which are among steps.
	legs  *int
	steps []plan.Step
}

func (t translator) delegate(steps []plan.Step) delegation {
	d := delegation{uses: map[int]int{}}
	for t.steps = steps; len(steps) > 0 && (steps[0].Kind == plan.Filter || steps[0].Kind == plan.Subquery); {
		step := steps[0]
		steps, d.rest = steps[1:], append(d.rest, step)
		if step.Kind == plan.Subquery {
			continue
		}
		w, ok := t.condition(step.Expr)
		all := []store.Where{w}
		if w.Op == "and" {
			all = w.Parts
		}
		if !ok || t.onlyServed && !all[0].Served(t.v.Type) {
			continue
		}
		d.where, d.served = append(d.where, all...), d.served || all[0].Served(t.v.Type)
		for _, e := range step.Expr.Parts() {
			d.rest = slices.DeleteFunc(d.rest, func(s plan.Step) bool { return s.Expr == e })
			if e.Var != nil {
				d.uses[e.Slot]++
			}
		}
	}
	d.rest = append(d.rest, steps...)
	return d
}

// exists restates a block that takes one hop from the variable, and filters only the edge and the far end.
func (t translator) exists(block *check.Expr) (store.Where, bool) {
	some := store.Where{Op: "or"}
	if t.legs == nil {
		return some, false
	}
	steps := t.steps[slices.IndexFunc(t.steps, func(s plan.Step) bool { return s.Expr == block })].Inner
	if len(steps) == 0 {
		return some, false
	}
	hop, rest := &steps[0], steps[1:]
	if hop.Kind != plan.Expand || hop.Var != t.v || hop.Closes || hop.Walk.Max > 1 {
		return some, false
	}
	var onEdge []store.Where
	if edge := hop.Walk.Var; edge != nil && edge.Type != nil {
		d := translator{run: t.run, v: edge}.delegate(rest)
		onEdge, rest = d.where, d.rest
	}
	if len(rest) > 0 && rest[0].Kind == plan.Fetch {
		rest = rest[1:]
	}
	far := translator{run: t.run, v: hop.Far()}.delegate(rest)
	for _, leg := range legsOf(hop) {
		w := store.Where{Op: "exists", Property: model.ID, Of: leg.edge, Other: leg.near, Parts: slices.Clip(onEdge)}
		if far.where != nil {
			end := store.Where{Op: "exists", Property: leg.far, Of: hop.Far().Type, Other: model.ID, Parts: far.where}
			w.Parts = append(w.Parts, end)
		}
		some.Parts = append(some.Parts, w)
	}
	*t.legs -= len(some.Parts)
	return some, len(far.rest) == 0 && some.Parts != nil && *t.legs >= 0
}

// mirrored gives the comparison that holds when the sides are swapped.
var mirrored = map[check.Op]check.Op{
	check.Equal: check.Equal, check.Unequal: check.Unequal,
	check.Less: check.Greater, check.AtMost: check.AtLeast, check.Greater: check.Less, check.AtLeast: check.AtMost,
}

// condition restates a filter, if every database decides it as [run.eval] does.
func (t translator) condition(e *check.Expr) (w store.Where, ok bool) {
	stored := func(i int) bool { return e.Args[i].Var == t.v && e.Args[i].Prop != check.TypeName }
	switch w.Op = string(e.Op); e.Op {
	case check.And, check.Or, check.Not:
		for _, arg := range e.Args {
			part, ok := t.condition(arg)
			if w.Parts = append(w.Parts, part); !ok {
				return w, false
			}
		}
		return w, true
	case check.Exists:
		return t.exists(e)
	case check.Absent:
		w, ok = t.exists(e)
		return store.Where{Op: "not", Parts: []store.Where{w}}, ok
	case check.IsNull, check.NotNull:
		w.Property = e.Args[0].Prop
		return w, stored(0)
	case check.Has:
		if e.Args[0].Fixed() && stored(1) {
			return among(e.Args[1].Prop, value.Items(e.Args[0].Eval(t.in)))
		}
	case check.Contains, check.StartsWith:
		if text, given := e.Args[1].Eval(t.in).(string); given && stored(0) {
			return holding(e.Args[0].Prop, e.Op, text)
		}
	}
	switch {
	case mirrored[e.Op] == "":
	case stored(0) && stored(1):
		w.Property, w.Other = e.Args[0].Prop, e.Args[1].Prop
		a, b := w.Property.Type, w.Other.Type
		return w, a.Integer() == b.Integer() && a.Scalar != model.U64 && b.Scalar != model.U64
	case stored(0):
		return compared(e.Args[0].Prop, e.Op, e.Args[1].Eval(t.in))
	case stored(1):
		return compared(e.Args[1].Prop, mirrored[e.Op], e.Args[0].Eval(t.in))
	}
	return w, false
}

func compared(p *model.Property, op check.Op, v value.Value) (store.Where, bool) {
	v, fits := value.Fit(v, p.Type)
	return store.Where{Property: p, Op: string(op), Value: v}, fits && (p.Type.Scalar != model.U64 || op == check.Equal)
}

func among(p *model.Property, items []value.Value) (store.Where, bool) {
	const maxItems = 32 // as each length is another statement
	fit := len(items) > 0 && len(items) <= maxItems
	for i := 0; fit && i < len(items); i++ {
		items[i], fit = value.Fit(items[i], p.Type)
	}
	return store.Where{Property: p, Op: "in", Value: value.List(items)}, fit
}

// holding returns the condition that a property contains a text, or starts with it.
func holding(p *model.Property, op check.Op, text string) (store.Where, bool) {
	if op == check.Contains {
		// PostgreSQL holds these three in another spelling.
		return store.Where{Property: p, Op: "contains", Value: text}, !strings.ContainsAny(text, "\x00\x01\x02")
	}
	last, size := utf8.DecodeLastRuneInString(text)
	beyond := text[:len(text)-size] + string(last+1)
	bounds := []store.Where{{Property: p, Op: ">=", Value: text}, {Property: p, Op: "<", Value: beyond}}
	if text == "" {
		return bounds[0], true
	}
	return store.Where{Op: "and", Parts: bounds}, utf8.ValidRune(last + 1)
}

var storedAggregates = map[check.Op]store.Aggregate{
	check.Count: store.Count, check.Min: store.Min, check.Max: store.Max, check.Sum: store.Sum, check.Avg: store.Sum,
}

var countAll = store.Total{Func: store.Count, Property: model.ID}

// storedTotals returns the aggregates of a read if the store can work them out, or else nil.
func (m *match) storedTotals(read *plan.Read) []value.Value {
	if read.Group != nil {
		return nil
	}
	var asked []store.Total
	for _, e := range read.Aggregates {
		p, f := model.ID, storedAggregates[e.Op]
		if e.Args != nil {
			if p = e.Args[0].Prop; p == nil || p == check.TypeName || e.Args[0].Var != read.Steps[0].Var {
				return nil
			}
		}
		if e.Distinct || p.Type.Scalar == model.U64 || f == store.Sum && !p.Type.Integer() {
			return nil
		}
		if asked = append(asked, store.Total{Func: f, Property: p}); e.Op == check.Avg {
			asked = append(asked, store.Total{Func: store.Count, Property: p})
		}
	}
	totals := m.ask(read.Steps, asked...)
	for i, e := range read.Aggregates {
		if e.Op == check.Avg && totals != nil {
			t := total{count: totals[i+1].(int64)}
			t.sum(totals[i])
			totals = slices.Replace(totals, i, i+2, m.outcome(&t, e))
		}
	}
	return totals
}

// ask returns totals over the solutions of some steps, or nil if the store cannot find those alone.
func (m *match) ask(steps []plan.Step, totals ...store.Total) []value.Value {
	first := &steps[0]
	listed := first.Text != nil || slices.ContainsFunc(first.Equal, plan.Test.Several)
	if first.Kind != plan.Scan || listed || first.Loops() {
		return nil
	}
	d := m.delegate(first, steps[1:])
	if len(d.rest) > 0 {
		return nil
	}
	if d.where != nil && !d.served {
		m.examine(m.state.Count(first.Var.Type))
	}
	return m.total(first.Var.Type, d.where, totals...)
}

// total returns totals over the entities that meet some conditions.
func (r *run) total(t *model.EntityType, where []store.Where, totals ...store.Total) []value.Value {
	if where == nil && slices.Equal(totals, []store.Total{countAll}) {
		return []value.Value{r.state.Count(t)}
	}
	return slices.Collect(r.batches(store.Selection{Type: t, Where: where, Totals: totals}))[0][0]
}
