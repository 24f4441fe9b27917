package plan

import (
	"slices"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/model"
)

// An Access is a way to find entities. Apart from Text, it may find too many: the
// filters that it comes from still follow it.
type Access struct {
	// Equal holds the properties that must equal a value of the row, or be in a list.
	// An index starts with the first Indexed of them.
	Equal   []Test
	Indexed int
	// Unique says that each value leads to at most one entity.
	Unique bool
	// Text, unless it is nil, is a filter whose entities a text index lists.
	Text *check.Expr
	// Follows holds the leading keys of the read's order in which the entities can come,
	// so that the read can end once it has reached its limit. Sorts says that no index has that order.
	Follows []check.Key
	Sorts   bool
}

// A Test holds a property of the entity to what is known before it is found.
type Test struct {
	Property *model.Property
	Value    *check.Expr
	// Among says that Value is a list of choices.
	Among bool
}

// asTest restates a filter as a test of one of v's properties, if it is one.
func (p *planner) asTest(v *check.Var, f *check.Expr) (Test, bool) {
	if f.Op == check.Or {
		return p.asUnion(v, f.Args)
	}
	for i, side := range f.Args {
		if f.Op != check.Equal && (f.Op != check.Has || i == 0) || side.Var != v || side.Prop == check.TypeName {
			continue
		}
		if other := f.Args[1-i]; other.Fixed() || p.bound[other.Var] {
			return Test{column(v.Type, side.Prop), other, f.Op == check.Has}, true
		}
	}
	return Test{}, false
}

// asUnion finds an indexed property that every alternative sets to known values.
func (p *planner) asUnion(v *check.Var, alternatives []*check.Expr) (Test, bool) {
	for _, tuple := range v.Type.Indexed() {
		property, union := column(v.Type, tuple[0]), &check.Expr{Op: check.Union}
		for _, alternative := range alternatives {
			if values := p.valuesOf(v, property, alternative); values != nil {
				union.Args = append(union.Args, values)
			}
		}
		if len(union.Args) == len(alternatives) {
			return Test{property, union, true}, true
		}
	}
	return Test{}, false
}

// valuesOf returns the value or list to which a condition holds a property, or nil.
func (p *planner) valuesOf(v *check.Var, property *model.Property, condition *check.Expr) *check.Expr {
	parts := []*check.Expr{condition}
	if condition.Op == check.And {
		parts = condition.Args
	}
	for _, part := range parts {
		if part.Op == check.Or {
			continue
		}
		if t, ok := p.asTest(v, part); ok && t.Property == property {
			return t.Value
		}
	}
	return nil
}

// column returns the one name for a key that is the id, and any other property as it is.
func column(t *model.EntityType, p *model.Property) *model.Property {
	if t.IsID(p) {
		return model.ID
	}
	return p
}

// scan returns the best way to find v from what is bound.
func (p *planner) scan(v *check.Var) Step {
	best := Step{Kind: Scan, Var: v, cost: whole}
	var tests []Test
	for _, f := range p.filters {
		if t, ok := p.asTest(v, f); ok {
			tests = append(tests, t)
		}
		if slices.Contains(f.Vars(), v) && p.ready(f, v) && !hasBlock(f) && f.Op != check.Ranked {
			best.cost = min(best.cost, filtered)
		}
		// A ranking comes last, and is best because it also gives the order.
		if listedByText(v, f) && (best.Text == nil || f.Op == check.Ranked) {
			best.Text, best.cost = f, byText
		}
	}
	if slices.ContainsFunc(tests, func(t Test) bool { return !t.Among }) {
		best.cost = min(best.cost, byEquality)
	}
	for i, tuple := range v.Type.Indexed() {
		s := byTuple(v, tuple, i < len(v.Type.Identifying()), tests)
		if s.Indexed > 0 && (s.cost < best.cost || s.cost == best.cost && s.Indexed > best.Indexed) {
			best = s
		}
	}
	for _, t := range tests {
		if best.Text == nil && !t.Among && !t.Value.Fixed() && !slices.Contains(best.Equal, t) {
			best.Equal = append(best.Equal, t)
		}
	}
	return best
}

// listedByText reports whether the ids that pass a filter on v are known without reading v.
func listedByText(v *check.Var, f *check.Expr) bool {
	listed := f.Op == check.Search || f.Op == check.Fuzzy || f.Op == check.Ranked && f.Args[0].Op != check.Nearest
	return listed && !slices.ContainsFunc(f.Vars(), func(other *check.Var) bool { return other != v })
}

// byTuple returns the scan that uses as much of an index as the tests allow. It
// takes at most one list, as two would multiply.
func byTuple(v *check.Var, tuple []*model.Property, identifies bool, tests []Test) Step {
	s := Step{Kind: Scan, Var: v, cost: byKey}
	for _, p := range tuple {
		p = column(v.Type, p)
		find := func(among bool) int {
			return slices.IndexFunc(tests, func(t Test) bool { return t.Property == p && t.Among == among })
		}
		i := find(false)
		if i < 0 && s.cost == byKey {
			i, s.cost = find(true), byKeyList
		}
		if i < 0 {
			break
		}
		s.Equal = append(s.Equal, tests[i])
	}
	s.Indexed = len(s.Equal)
	s.Unique = identifies && s.Indexed == len(tuple)
	if !s.Unique {
		s.cost = byIndex
	}
	return s
}

// HasList reports whether a scan seeks each item of a list.
func (a *Access) HasList() bool {
	return slices.ContainsFunc(a.Equal, func(t Test) bool { return t.Among })
}

// followOrder sets Follows for a read's first scan, if it can.
func (s *Step) followOrder(keys []check.Key) {
	t := s.Var.Type
	if s.Text != nil {
		if s.Text.Op == check.Ranked && keys[0].Expr.Op == check.BM25 && keys[0].Descending {
			s.Follows = keys[:1]
			if len(keys) > 1 && keys[1].Expr.Var == s.Var && t.IsID(keys[1].Expr.Prop) && !keys[1].Descending {
				s.Follows = keys[:2]
			}
		}
		return
	}
	for _, k := range keys {
		// Databases disagree on where a large U64 belongs.
		e := k.Expr
		if s.Unique || s.HasList() || e.Var != s.Var || e.Prop == check.TypeName || e.Type.Scalar == model.U64 {
			break
		}
		if s.Follows = append(s.Follows, k); t.IsID(e.Prop) {
			break
		}
	}
	first := keys[0].Expr.Prop
	s.Sorts = s.Follows != nil && !t.IsID(first) && (s.Indexed > 0 || !t.LeadsIndex(first))
}
