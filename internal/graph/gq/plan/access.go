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

// A Test holds a property of the entity to one of some values, or of their items if they
// are lists. These are known before it is found.
type Test struct {
	Property *model.Property
	Values   []*check.Expr
}

// Is returns the test that a property is a node's id.
func Is(p *model.Property, node *check.Var) Test { return Test{p, []*check.Expr{node.ID}} }

// Several reports whether there may be more than one value.
func (t Test) Several() bool { return len(t.Values) > 1 || t.Values[0].Type.List }

// tests returns those of v's properties that follow from a filter.
func (p *planner) tests(v *check.Var, f *check.Expr) (tests []Test) {
	for i, arg := range f.Args {
		switch {
		case f.Op == check.And || f.Op == check.Or && i == 0:
			tests = append(tests, p.tests(v, arg)...)
		case f.Op == check.Or:
			tests = either(tests, p.tests(v, arg))
		case (f.Op == check.Equal || f.Op == check.Has && i == 1) && arg.Var == v && arg.Prop != check.TypeName:
			if other := f.Args[1-i]; other.Fixed() || p.bound[other.Var] {
				tests = append(tests, Test{column(v.Type, arg.Prop), []*check.Expr{other}})
			}
		}
	}
	return tests
}

// either returns the tests that hold wherever those of one set do.
func either(some, others []Test) (tests []Test) {
	for _, t := range some {
		if i := slices.IndexFunc(others, func(other Test) bool { return other.Property == t.Property }); i >= 0 {
			tests = append(tests, Test{t.Property, slices.Concat(t.Values, others[i].Values)})
		}
	}
	return tests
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
		tests = append(tests, p.tests(v, f)...)
		if slices.Contains(f.Vars(), v) && p.ready(f, v) && !hasBlock(f) && f.Op != check.Ranked {
			best.cost = min(best.cost, filtered)
		}
		// A ranking comes last, and is best because it also gives the order.
		if listedByText(v, f) && (best.Text == nil || f.Op == check.Ranked) {
			best.Text, best.cost = f, byText
		}
	}
	if slices.ContainsFunc(tests, func(t Test) bool { return !t.Several() }) {
		best.cost = min(best.cost, byEquality)
	}
	for i, tuple := range v.Type.Indexed() {
		s := byTuple(v, tuple, i < len(v.Type.Identifying()), tests)
		if s.Indexed > 0 && (s.cost < best.cost || s.cost == best.cost && s.Indexed > best.Indexed) {
			best = s
		}
	}
	for _, t := range tests {
		used := slices.ContainsFunc(best.Equal, func(other Test) bool { return other.Values[0] == t.Values[0] })
		if best.Text == nil && !t.Several() && !t.Values[0].Fixed() && !used {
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
		find := func(several bool) int {
			return slices.IndexFunc(tests, func(t Test) bool { return t.Property == p && t.Several() == several })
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

// followOrder sets Follows for a read's first scan, if it can.
func (s *Step) followOrder(keys []check.Key) {
	t, first := s.Var.Type, keys[0].Expr
	if s.Text != nil && s.Text.Op == check.Ranked && first.Op == check.BM25 && keys[0].Descending {
		s.Follows = keys[:1]
		if len(keys) > 1 && keys[1].Expr.Var == s.Var && t.IsID(keys[1].Expr.Prop) && !keys[1].Descending {
			s.Follows = keys[:2]
		}
	}
	if s.Text != nil || s.Unique || slices.ContainsFunc(s.Equal, Test.Several) {
		return
	}
	s.Sorts = !t.IsID(first.Prop) && (s.Indexed > 0 || !t.LeadsIndex(first.Prop))
	for _, k := range keys {
		// Databases disagree on where a large U64 belongs.
		if e := k.Expr; e.Var != s.Var || e.Prop == check.TypeName || e.Type.Scalar == model.U64 {
			return
		}
		if s.Follows = append(s.Follows, k); t.IsID(k.Expr.Prop) {
			return
		}
	}
}
