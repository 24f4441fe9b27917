package engine

import (
	"slices"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// scan returns the sink that joins rows with the entities of a type.
func (m *match) scan(step *plan.Step, rest []plan.Step, last sink) sink {
	t, d := step.Var.Type, m.delegate(step, rest)
	j := m.newJoin(t, step.Var, step.Access, d.uses, nil)
	j.Where, j.Leaf, j.counted = d.where, onlyFilters(d.rest), step.Kind == plan.Scan
	whole := step.Equal == nil && step.Text == nil
	onlyID := !slices.ContainsFunc(j.Fields, func(p *model.Property) bool { return p != model.ID })
	// One sort is enough if the limit fits a batch, and every entity that is found gives a row.
	if step.Follows != nil && step.Text == nil && (!step.Sorts || len(d.rest) == 0 && m.result.fitsBatch()) {
		m.followOrder(j, step.Follows)
	} else if whole && j.Where == nil && t.Kind == model.Node && (!j.Leaf || onlyID) {
		// The index of ids is all that it reads, or else that order helps the steps that follow.
		j.Order = []store.Sort{{Property: model.ID}}
	}
	j.sweeps = whole && j.Where == nil && len(j.Order) == 1 && t.IsID(j.Order[0].Property)
	if m.unbroken = m.unbroken && whole && !step.Loops() && j.enough == nil; m.unbroken {
		if m.product = append(m.product, j.Selection); len(m.product) > 1 {
			m.foreseeProduct(1, m.product...)
		}
	}
	j.out.next = m.pipeline(d.rest, last)
	if step.Walk != nil {
		bindEnds(j, step)
	}
	if step.Text != nil {
		return func(rows []row) { j.takeListed(step, rows) }
	}
	unserved := step.Indexed == 0 && j.Where != nil && !d.served
	return func(rows []row) {
		if whole && m.settled == nil && len(rows) > 1 {
			m.foreseeProduct(int64(len(rows)), j.Selection)
		}
		if j.take(rows); unserved && len(j.keys) > 0 && j.table == nil && !m.done {
			m.examine(m.state.Count(t)) // as the store went through them all
		}
	}
}

// foreseeProduct refuses that of some rows and selections before it is made, if it is too large.
func (r *run) foreseeProduct(rows int64, factors ...store.Selection) {
	most := float64(rows)
	for _, sel := range factors {
		most *= float64(r.state.Count(sel.Type))
	}
	for i := 0; i < len(factors) && most > float64(r.allowed-r.examined); i++ {
		rows *= r.total(factors[i].Type, factors[i].Where, countAll)[0].(int64)
		r.foresee(rows)
	}
}

// followOrder has a join read its entities in the order of the read's leading keys,
// and end the match once the result is settled.
func (m *match) followOrder(j *join, keys []check.Key) {
	for _, k := range keys {
		j.Order = append(j.Order, store.Sort{Property: k.Expr.Prop, Descending: k.Descending})
	}
	keysOf := func(entity []value.Value) []value.Value {
		values := make([]value.Value, len(keys))
		for i, k := range keys {
			values[i] = entity[k.Expr.Slot]
		}
		return values
	}
	order := func(a, b []value.Value) int { return compareKeys(keys, keysOf(a), keysOf(b)) }
	j.First = m.result.wanted()
	j.enough = func(entities store.Batch) bool { return m.result.settledBy(keysOf(slices.MaxFunc(entities, order))...) }
}

// takeListed is take for the entities that a text index lists, the best first.
func (j *join) takeListed(step *plan.Step, rows []row) {
	j.file(rows)
	sel := store.Selection{Type: j.Type, Fields: j.Fields, By: []*model.Property{model.ID}}
	size := j.Limits.BatchRows
	if step.Follows != nil {
		size = j.result.wanted()
	}
	for id, score := range j.listed(step.Text) {
		if sel.Keys = append(sel.Keys, []value.Value{id}); len(sel.Keys) < size {
			continue
		}
		if j.read(sel); step.Follows != nil {
			j.done = j.result.settledBy([]value.Value{score, id}[:len(step.Follows)]...)
		}
		if j.done {
			return
		}
		sel.Keys, size = nil, min(4*size, j.Limits.BatchRows)
	}
	j.read(sel)
}

// bindEnds has a join with a walk's edges bind the walk's ends too.
func bindEnds(j *join, step *plan.Step) {
	w := step.Walk
	if !w.From.Needed() && !w.To.Needed() {
		return
	}
	src, dst := j.column(model.Src), j.column(model.Dst)
	j.complete = func(to row, edge []value.Value) { to[w.From.Slot], to[w.To.Slot] = edge[src:src+1], edge[dst:dst+1] }
	if step.Loops() {
		j.skip = func(edge []value.Value) bool { return edge[src] != edge[dst] }
	}
}
