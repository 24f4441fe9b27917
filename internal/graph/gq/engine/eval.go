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

// items returns the items of the list that e gave, in order if it is the request's.
func (r *run) items(e *check.Expr, list value.Value) []value.Value {
	if !e.Fixed() {
		return value.Items(list)
	}
	if r.lists[e] == nil {
		r.lists[e] = value.Items(list)
		slices.SortFunc(r.lists[e], value.Compare)
	}
	return r.lists[e]
}
