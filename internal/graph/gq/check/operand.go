package check

import (
	"cmp"
	"strings"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
)

// TypeName stands for the name of an edge's type, which is not stored.
var TypeName = &model.Property{Name: "type", Type: model.Type{Scalar: model.String}, Index: -4}

var systemFields = map[string]*model.Property{"@id": model.ID, "@src": model.Src, "@dst": model.Dst, "@type": TypeName}

// expr checks an expression of any kind.
func (c *checker) expr(s *scope, w *syntax.Expr) *Expr {
	switch op := Op(w.Op); {
	case op.operator():
		return c.condition(s, w)
	case op == syntax.Bare || s.namesProperty(w):
		return bare(s.subject, w.Tokens[0])
	case op == syntax.Variable || op == syntax.Literal || op == syntax.List || op == Now:
		return c.value(s, w).readable()
	case s.subject != nil:
		w.Pos().Fail("a write's where takes only bare property names and values")
	case op == syntax.Property:
		return c.property(s, w).read()
	case op == Exists || op == Absent || op.aggregate():
		return c.aggregate(s, w)
	}
	return c.search(s, w)
}

// namesProperty reports whether a literal is also a property's name, as true may be.
func (s *scope) namesProperty(w *syntax.Expr) bool {
	return s.subject != nil && len(w.Tokens) == 1 && s.subject.Type.Property(w.Tokens[0].Text) != nil
}

// output checks an expression of return or order, or an aggregate's argument.
// There a variable that stands alone comes before a parameter of the same name.
func (c *checker) output(s *scope, w *syntax.Expr) *Expr {
	if s.binds(w) {
		return s.node(w.Tokens[0])
	}
	return c.expr(s, w)
}

// binds reports whether w is a bound variable that stands alone.
func (s *scope) binds(w *syntax.Expr) bool {
	return w.Op == syntax.Variable && s.find(w.Tokens[0].Text) != nil
}

// readable refuses a Blob, and returns e.
func (e *Expr) readable() *Expr {
	if e.Type.Scalar == model.Blob {
		e.Fail("%s, which a query cannot read", e.describe())
	}
	return e
}

func (s *scope) node(name model.Token) *Expr {
	v := s.mention(name)
	if v.IsEdge {
		name.Fail("%s is an edge, which can only be counted; use %[1]s.@id, a property, or a node at either end",
			v.Name)
	}
	e := *v.ID.read()
	e.Position = name.Position
	return &e
}

// property checks "$variable.name". [Expr.read] must follow if its value is needed.
func (c *checker) property(s *scope, w *syntax.Expr) *Expr {
	owner := w.Tokens[0]
	v := s.mention(owner)
	if v == nil {
		if _, isParam := c.places[owner.Text]; isParam {
			owner.Fail("%s is a parameter, which has no properties", owner.Text)
		}
		owner.Fail("%s is not bound by a type or a traversal outside an inner block%s",
			owner.Text, suggest.Hint(owner.Text, s.names()))
	}
	e := v.property(w.Tokens[2])
	e.Position = owner.Position
	return e
}

// bare checks a name that stands without a variable. subject is nil in a read.
func bare(subject *Var, name model.Token) *Expr {
	if subject == nil {
		hint := cmp.Or(syntax.Habit(name.Text), "; a property needs its variable, and a string its quotes")
		name.Fail("did not expect %s%s", name, hint)
	}
	if end := endpoints[name.Text]; end != nil && subject.IsEdge {
		name.Text = "@" + end.Name
	}
	return subject.property(name).read()
}

// property returns the expression for a property or a system field.
func (v *Var) property(name model.Token) *Expr {
	p, text := v.field(name), strings.TrimPrefix(v.Name+"."+name.Text, ".")
	return (&Expr{Op: Property, Type: p.Type, Position: name.Position, Text: text, Var: v, Prop: p}).readable()
}

func (v *Var) field(name model.Token) *model.Property {
	switch p := systemFields[name.Text]; {
	case p == model.ID || p != nil && v.IsEdge:
		return p
	case name.Class == model.Annotation:
		name.Fail("there is no %s here; a node has @id, and an edge also @src, @dst and @type", name.Text)
	case !v.IsEdge:
		return property(v.Type, name)
	case len(v.Edges) == 0:
		name.Fail("no edge type joins the ends of %s, so it has no properties", v.Name)
	}
	first := property(v.Edges[0], name)
	for _, t := range v.Edges[1:] {
		if a, b := first.Type, property(t, name).Type; a.Scalar != b.Scalar || a.List != b.List || a.Dim != b.Dim {
			name.Fail("%s is %s on %s, but %s on %s", name.Text, a, v.Edges[0].Name, b, t.Name)
		}
	}
	return first
}

// aggregate checks what is about the solutions of a block, or without one about the rows of a group.
func (c *checker) aggregate(s *scope, w *syntax.Expr) *Expr {
	e := typed(w, Op(w.Op), model.I64)
	if w.Block != nil {
		s = c.block(s, w.Block)
	}
	if w.Args != nil {
		c.argument(s, e, w)
	} else if e.Op != Count {
		e.Type.Scalar = model.Bool
	}
	if w.Block != nil {
		if len(s.block.Outer) == 0 {
			e.Fail("a block must mention a variable that is bound outside it")
		}
		e.Block, e.Slot = s.block, c.slots
		c.slots++
	}
	return e
}

// argument gives the aggregate e its argument, and the type that follows from that.
func (c *checker) argument(s *scope, e *Expr, w *syntax.Expr) {
	if e.Distinct = w.Distinct; e.Op == Count && s.binds(w.Args[0]) {
		if v := s.mention(w.Args[0].Tokens[0]); e.Distinct {
			e.Args = v.identity()
		}
		return
	}
	arg := c.output(s, w.Args[0]).plain("an aggregate")
	switch e.Args = []*Expr{arg}; {
	case e.Op == Count:
	case e.Distinct:
		e.Fail("%s takes no distinct; only count does", e.Op)
	case e.Op == Min || e.Op == Max:
		arg.need(arg.Op != Node && arg.Type.Comparable(), w.Op+" takes a scalar property")
		e.Type.Scalar = arg.Type.Scalar
	case e.Op == Avg || !arg.Type.Integer():
		arg.need(arg.Type.Numeric(), w.Op+" takes a number")
		e.Type.Scalar = model.F64
	}
}
