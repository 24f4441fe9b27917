package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// search checks a search or ranking call, and notes it for a run to prepare.
func (c *checker) search(s *scope, w *syntax.Expr) *Expr {
	e := typed(w, Op(w.Op), model.F64)
	switch e.Op {
	case RRF:
		e.Args = []*Expr{c.search(s, w.Args[0]), c.search(s, w.Args[1])}
		e.Args = append(e.Args, c.setting(s, w, 60, "k of rrf is a number", model.Type.Numeric))
	case Nearest, BM25:
		e.Args = c.searched(s, w)
	case Fuzzy:
		e.Type.Scalar, e.Args = model.Bool, c.searched(s, w)
		e.Args = append(e.Args, c.setting(s, w, 2, "the distance of fuzzy is a whole number", model.Type.Integer))
	default:
		e.Op, e.Type.Scalar, e.Args = Search, model.Bool, c.searched(s, w)
		if len(w.Args) > 2 {
			w.Args[2].Pos().Fail("%s takes two arguments; only fuzzy takes a distance", w.Op)
		}
	}
	// A ranking that is written twice is one call.
	if i := slices.IndexFunc(c.calls, e.same); i >= 0 && e.Ranks() {
		return c.calls[i]
	}
	c.calls = append(c.calls, e)
	return e
}

// searched checks the property and the query that a call begins with.
func (c *checker) searched(s *scope, w *syntax.Expr) []*Expr {
	prop, query := c.property(s, w.Args[0]), c.expr(s, w.Args[1])
	if Op(w.Op) == BM25 {
		prop.Var.ID.read() // by which the text index knows it
	} else {
		prop.read()
	}
	switch {
	case prop.Var.IsEdge:
		prop.Fail("%s works on node properties, but %s is an edge", w.Op, prop.Var.Name)
	case Op(w.Op) == Nearest:
		vectors(prop, query)
	default:
		prop.need(prop.is(model.String), w.Op+" searches a String")
		query.need(query.is(model.String), w.Op+" takes its query as a String")
	}
	return []*Expr{prop, query}
}

// vectors checks the arguments of nearest. The length of a list parameter is
// known only when it runs, and a String is refused then.
func vectors(prop, query *Expr) {
	prop.need(prop.is(model.Vector), "nearest searches a Vector")
	switch numbers := query.Type.List && query.Type.Item().Numeric(); {
	case numbers && query.Op == Constant:
		query.As(prop.Type, Inputs{}, prop.Text)
	case !numbers && !query.is(model.String) && query.Type.Dim != prop.Type.Dim:
		query.Fail("nearest takes a vector of equal length, but %s and %s", prop.describe(), query.describe())
	}
}

// setting checks the optional third argument of a call. The result's Value is the
// default, unless it is a constant with a value of its own.
func (c *checker) setting(s *scope, call *syntax.Expr, fallback int64, rule string, fits func(model.Type) bool) *Expr {
	e := &Expr{Op: Constant}
	if len(call.Args) > 2 {
		e = c.expr(s, call.Args[2])
		e.need(e.null() || fits(e.Type), rule)
	}
	if e.Value == nil {
		e.Value = fallback
	} else if value.Float(e.Value) < 0 {
		e.Fail("%s cannot be negative here", e.Text)
	}
	return e
}
