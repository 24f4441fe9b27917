package check

import (
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// filter adds a condition to a block.
func (c *checker) filter(s *scope, w *syntax.Expr) {
	e := c.expr(s, w).plain("a filter")
	e.need(e.is(model.Bool), "a filter must be Bool")
	s.block.add(e)
}

// add takes each side of an "and" on its own.
func (b *Block) add(filter *Expr) {
	if filter.Op != And {
		b.Filters = append(b.Filters, filter)
		return
	}
	for _, arg := range filter.Args {
		b.add(arg)
	}
}

// plain refuses what has a value only once the rows are known, and returns e.
func (e *Expr) plain(place string) *Expr {
	const refusal = "%s cannot be used in %s, only in return and order"
	for _, part := range e.Parts() {
		if part.Ranks() {
			part.Fail(refusal, part.Op, place)
		} else if part.Aggregates() {
			part.Fail(refusal+"; give it a block to go over, as in count { $a edgeName $b }", part.Op, place)
		}
	}
	return e
}

// condition checks an operator and its operands.
func (c *checker) condition(s *scope, w *syntax.Expr) *Expr {
	e := typed(w, Op(w.Op), model.Bool)
	switch e.Op {
	case And, Or, Not:
		c.count(len(w.Args)-1, e.Position)
		rule := `an operand of "` + w.Op + `" must be Bool`
		for _, written := range w.Args {
			arg := c.expr(s, written)
			arg.need(arg.is(model.Bool), rule)
			e.Args = append(e.Args, arg)
		}
	case IsNull, NotNull:
		e.Args = []*Expr{c.expr(s, w.Args[0])}
	case In:
		item, list := c.expr(s, w.Args[0]), c.expr(s, w.Args[1])
		list.need(list.Type.List, `"in" takes a list on its right`)
		e.Op = Contains
		e.compare(list, item)
	default:
		e.compare(c.expr(s, w.Args[0]), c.right(s, w.Args[1]))
	}
	return e
}

// right checks the right side of a comparison, where true, false and null are never properties.
func (c *checker) right(s *scope, w *syntax.Expr) *Expr {
	if w.Op == syntax.Literal {
		return literal(w)
	}
	return c.expr(s, w)
}

// field checks one "name: value" of a binding.
func (c *checker) field(s *scope, v *Var, f syntax.Field) *Expr {
	left, right := v.property(f.Name).read(), c.expr(s, f.Value)
	e := &Expr{Op: Equal, Type: model.Type{Scalar: model.Bool}, Position: left.Position}
	if left.Type.List {
		e.Op = Contains
	}
	e.Text = left.Text + " " + string(e.Op) + " " + right.Text
	e.compare(left, right)
	return e
}

// compare gives a comparison its two sides, if their types allow it.
func (e *Expr) compare(left, right *Expr) {
	leftType := left.Type
	if e.Op == Contains && leftType.List {
		e.Op, leftType = Has, leftType.Item()
	}
	const withNull = "a comparison with null is never true; write %.80s is null, or %.80[1]s is not null"
	switch {
	case right.null():
		right.Fail(withNull, left.Text)
	case left.null():
		left.Fail(withNull, right.Text)
	case e.Op == Contains:
		left.need(left.is(model.String), "contains takes a list or a String on its left")
	case e.Op == StartsWith:
		left.need(left.is(model.String), "starts_with takes a String")
	case !leftType.Comparable():
		left.incomparable()
	}
	if !right.Type.Comparable() {
		right.incomparable()
	}
	like := leftType.Scalar == "" || alike(leftType, right.Type)
	if left.Op == Node || right.Op == Node {
		like = left.Op == right.Op && left.Var.Type == right.Var.Type
	}
	if !like {
		right.Fail("cannot compare unlike types: %s and %s%s",
			left.describe(), right.describe(), momentHint(leftType, right))
	}
	left.narrow(right.Type)
	right.narrow(leftType)
	e.Args = []*Expr{left, right}
}

func (e *Expr) incomparable() {
	hint := ""
	if e.Type.List {
		hint = "; to test membership, write value in list"
	}
	e.Fail("lists and vectors cannot be compared, and %s%s", e.describe(), hint)
}

// momentHint says how to write a date where a String was given for one.
func momentHint(want model.Type, given *Expr) string {
	switch {
	case given.Op != Constant || !given.is(model.String):
	case want.Scalar == model.Date:
		return `; write date("2031-05-09")`
	case want.Scalar == model.DateTime:
		return `; write datetime("2031-05-09T08:00:00Z")`
	}
	return ""
}

// narrow rounds a float literal that meets an F32, as storing it would have. One
// that is beyond every F32 compares as such.
func (e *Expr) narrow(other model.Type) {
	if e.Op != Constant || e.Type.Scalar != model.F64 || other.Scalar != model.F32 {
		return
	}
	if rounded, err := value.Convert(e.Value, e.Type, model.Type{Scalar: model.F32, List: e.Type.List}); err == nil {
		e.Value = rounded
	}
}
