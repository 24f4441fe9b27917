package engine

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A mutation is some writes that share one budget.
type mutation struct {
	*match
	writes []check.Write
	// steps holds those of each write's where.
	steps             [][]plan.Step
	matched, mayMatch int64
}

// Write runs writes in order. A mutation that is bound to pass its budget is refused before the first.
func (e *Engine) Write(ctx context.Context, tx *store.Tx, in check.Inputs, writes []check.Write) error {
	_, err := within(ctx, e, tx, in, func(r *run) (m mutation) {
		m = newMutation(r, writes)
		m.checkScans()
		m.checkMatches()
		for i, w := range writes {
			ids := m.find(i)
			slices.Sort(ids) // so that every database reports the same fault first
			model.Abort(apply(tx, w, w.Values(in), ids))
		}
		return m
	})
	return err
}

// apply carries out a write on the entities that its where matched.
func apply(tx *store.Tx, w check.Write, set map[*model.Property]value.Value, ids []string) error {
	switch w.Verb {
	case check.Update:
		return tx.Update(w.Type, set, ids...)
	case check.Delete:
		return tx.Delete(w.Type, ids...)
	}
	e := store.Entity{Values: make([]value.Value, len(w.Type.Properties))}
	e.From, _ = set[model.Src].(string)
	e.To, _ = set[model.Dst].(string)
	for i, p := range w.Type.Properties {
		e.Values[i] = set[p]
	}
	return tx.Put(w.Type, e)
}

func newMutation(r *run, writes []check.Write) mutation {
	m := mutation{&match{run: r}, writes, make([][]plan.Step, len(writes)), 0, r.Limits.Matched}
	counted := map[*model.EntityType]bool{}
	for i, w := range writes {
		if w.Verb == check.Insert {
			m.mayMatch += r.Limits.MatchedPerEntity
			continue
		}
		// A condition that always holds would come first, and hide the scan from the checks.
		m.steps[i] = slices.DeleteFunc(plan.Steps(w.Where, true), func(s plan.Step) bool {
			return s.Kind == plan.Filter && s.Expr.Vars() == nil && r.eval(s.Expr, nil) == yes
		})
		if !counted[w.Type] {
			counted[w.Type] = true
			m.mayMatch += r.Limits.MatchedPerEntity * r.state.Count(w.Type)
		}
	}
	return m
}

// find returns the ids that a write's where matches. An insert has none.
func (m *mutation) find(i int) (ids []string) {
	if where := m.writes[i].Where; where != nil {
		m.pipeline(m.steps[i], func(rows []row) {
			for _, row := range rows {
				ids = append(ids, row.id(where.Vars[0]))
			}
			m.charge(int64(len(rows)))
		})([]row{make(row, 1)})
	}
	return ids
}

// count charges what a write's where matches.
func (m *mutation) count(i int) {
	if totals := m.ask(m.steps[i], countAll); totals != nil {
		m.charge(totals[0].(int64))
	} else {
		m.find(i)
	}
}

func (m *mutation) charge(matches int64) {
	m.matched += matches
	limit("matched_rows", m.matched, m.mayMatch, "update each entity in fewer statements")
}

// checkScans adds up the types that the writes must go through whole, without reading any.
func (m *mutation) checkScans() {
	var rows int64
	for i, w := range m.writes {
		if w.Verb == check.Insert {
			continue
		}
		first := &m.steps[i][0]
		switch {
		case first.Kind != plan.Scan || first.Indexed > 0 || m.delegate(first, m.steps[i][1:]).served:
		case w.Verb == check.Delete:
			// Deletes that empty a type between them meet half of it on average.
			rows += m.state.Count(w.Type) / 2
		default:
			rows += m.state.Count(w.Type)
		}
	}
	limit("examined_rows", rows, m.allowed,
		"a where without a key or an index examines its whole type; join statements with a list, or send fewer")
}

// checkMatches counts what the updates are sure to match, if that could be too much.
// Finding a row costs a small part of what writing it does.
func (m *mutation) checkMatches() {
	broad := func(i int) bool { return m.writes[i].Verb == check.Update && !m.steps[i][0].Unique }
	var most int64
	for i, w := range m.writes {
		if broad(i) {
			most += m.state.Count(w.Type)
		}
	}
	// This is only a trial, so its use of the budget is given back.
	defer func(before meter) { m.meter, m.matched = before, 0 }(m.meter)
	assigned := map[*model.Property][]value.Value{}
	for i := 0; i < len(m.writes) && m.matched+most > m.mayMatch; i++ {
		w := m.writes[i]
		if broad(i) {
			most -= m.state.Count(w.Type)
			if m.keepsMatches(w.Where, assigned) {
				m.count(i)
			}
		}
		for p, v := range w.Values(m.in) {
			assigned[p] = append(assigned[p], v)
		}
	}
}

// keepsMatches reports whether an entity that a where matches is sure to match it
// still, after it has been given any of the assigned values.
func (r *run) keepsMatches(where *check.Block, assigned map[*model.Property][]value.Value) bool {
	const maxValues = 1000 // or else the work would grow with the square of the statements
	entity := make([]value.Value, len(where.Vars[0].Fields))
	in := row{entity}
	for _, filter := range where.Filters {
		parts := slices.DeleteFunc(filter.Parts(), func(e *check.Expr) bool { return e.Prop == nil })
		if !slices.ContainsFunc(parts, func(e *check.Expr) bool { return assigned[e.Prop] != nil }) {
			continue
		}
		changed := parts[0]
		other := slices.ContainsFunc(parts, func(e *check.Expr) bool { return e.Prop != changed.Prop })
		if other || len(assigned[changed.Prop]) > maxValues {
			return false
		}
		for _, v := range assigned[changed.Prop] {
			if entity[changed.Slot] = v; r.eval(filter, in) != yes {
				return false
			}
		}
	}
	return true
}
