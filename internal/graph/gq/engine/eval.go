package engine

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/value"
)

var yes, no = value.Bool(true), value.Bool(false)

// eval returns the value of an expression for a row. A condition is true, false or null.
func (r *run) eval(e *check.Expr, in row) value.Value {
	switch {
	case e.Var != nil:
		return in[e.Var.Slot][e.Slot]
	case e.Block != nil:
		return in[e.Slot][0]
	}
	switch e.Op {
	case check.Constant, check.Parameter, check.Now:
		return e.Eval(r.in)
	case check.And:
		return r.connect(e.Args, no, yes, in)
	case check.Or:
		return r.connect(e.Args, yes, no, in)
	case check.Union:
		return r.union(e.Args, in)
	case check.IsNull, check.NotNull:
		return value.Bool((r.eval(e.Args[0], in) == nil) == (e.Op == check.IsNull))
	case check.Count, check.Sum, check.Avg, check.Min, check.Max:
		return r.totals[e.Slot]
	case check.Search, check.Fuzzy, check.Nearest, check.BM25, check.RRF, check.Ranked, check.Place:
		return r.evalSearch(e, in)
	}
	left := r.eval(e.Args[0], in)
	if left == nil {
		return nil
	}
	if e.Op == check.Not {
		return value.Bool(left == no)
	}
	right := r.eval(e.Args[1], in)
	if right == nil {
		return nil
	}
	return value.Bool(r.holds(e, left, right))
}

// connect evaluates "and" or "or": one operand that is decisive settles it, and
// otherwise one that is null.
func (r *run) connect(operands []*check.Expr, decisive, otherwise value.Value, in row) value.Value {
	for _, e := range operands {
		switch r.eval(e, in) {
		case decisive:
			return decisive
		case nil:
			otherwise = nil
		}
	}
	return otherwise
}

func (r *run) union(operands []*check.Expr, in row) value.Value {
	var items []value.Value
	for _, e := range operands {
		if v := r.eval(e, in); e.Type.List {
			items = append(items, value.Items(v)...)
		} else if v != nil {
			items = append(items, v)
		}
	}
	return value.List(items)
}

// holds decides a comparison of two values that are not null.
func (r *run) holds(e *check.Expr, left, right value.Value) bool {
	switch e.Op {
	case check.Contains:
		return strings.Contains(left.(string), right.(string))
	case check.StartsWith:
		return strings.HasPrefix(left.(string), right.(string))
	case check.Has:
		if !e.Args[0].Fixed() {
			return value.Has(left, right)
		}
		_, found := slices.BinarySearchFunc(r.items(e.Args[0], left), right, value.Compare)
		return found
	}
	switch order := value.Compare(left, right); {
	case order < 0:
		return e.Op == check.Less || e.Op == check.AtMost || e.Op == check.Unequal
	case order > 0:
		return e.Op == check.Greater || e.Op == check.AtLeast || e.Op == check.Unequal
	}
	return e.Op == check.Equal || e.Op == check.AtMost || e.Op == check.AtLeast
}

// items returns the distinct items of the list that e gave, in order.
func (r *run) items(e *check.Expr, list value.Value) []value.Value {
	items, known := r.lists[e]
	if known {
		return items
	}
	items = value.Items(list)
	slices.SortFunc(items, value.Compare)
	items = slices.CompactFunc(items, func(a, b value.Value) bool { return value.Compare(a, b) == 0 })
	if e.Fixed() {
		if r.lists == nil {
			r.lists = map[*check.Expr][]value.Value{}
		}
		r.lists[e] = items
	}
	return items
}
