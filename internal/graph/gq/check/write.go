package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// The verbs of a write.
const (
	Insert = "insert"
	Update = "update"
	Delete = "delete"
)

// A Write is one checked statement of a mutation.
type Write struct {
	Verb string
	Type *model.EntityType
	// Where has one variable, which is the entity, and no walks. An insert has none.
	Where *Block

	set []assignment
}

// An assignment gives a property a fixed value. The ends of an edge are model.Src and model.Dst.
type assignment struct {
	property *model.Property
	value    *Expr
	label    string
}

// Values returns what a write assigns, each in its property's type.
func (w Write) Values(in Inputs) map[*model.Property]value.Value {
	values := make(map[*model.Property]value.Value, len(w.set))
	for _, a := range w.set {
		values[a.property] = a.value.As(a.property.Type, in, a.label)
	}
	return values
}

// endpoints are the names by which a write knows the ends of an edge.
var endpoints = map[string]*model.Property{"from": model.Src, "to": model.Dst}

// write tries the node type of the name, then the edge type: one schema may have both.
func (c *checker) write(written syntax.Write) Write {
	name := written.Type
	node, edge := c.schema.Lookup(model.Node, name.Text), c.schema.Lookup(model.Edge, name.Text)
	switch {
	case node == nil && edge == nil:
		known := slices.Concat(c.schema.Names(model.Node), c.schema.Names(model.Edge))
		name.Fail("unknown type %s%s", name, suggest.Hint(name.Text, known))
	case node != nil && edge != nil:
		for _, t := range []*model.EntityType{node, edge} {
			if w, err := model.Try(func() Write { return c.writeTo(t, written) }); err == nil {
				return w
			}
		}
	}
	return c.writeTo(cmp.Or(node, edge), written)
}

func (c *checker) writeTo(t *model.EntityType, written syntax.Write) Write {
	w := Write{Verb: written.Verb.Text, Type: t}
	for _, f := range written.Fields {
		w.set = append(w.set, c.assign(w, f))
	}
	if w.Verb == Insert {
		w.complete(written.Type.Position)
		return w
	}
	v := newVar("")
	v.Type, v.IsEdge, v.Edges = t, t.Kind == model.Edge, []*model.EntityType{t}
	v.ID.read()
	w.Where, c.conditions = &Block{Vars: []*Var{v}}, 0
	c.filter(&scope{block: w.Where, subject: v}, written.Where)
	return w
}

// target returns the property or the endpoint that a write names next.
func (w Write) target(name model.Token) *model.Property {
	end := endpoints[name.Text]
	switch {
	case name.Class == model.Annotation:
		name.Fail("%s cannot be set; endpoints are given as from and to", name.Text)
	case w.Type.Kind == model.Node:
		return property(w.Type, name)
	// An edge may have a property of an endpoint's name, which is meant wherever the endpoint cannot be.
	case end != nil && (w.Type.Property(name.Text) == nil || w.Verb == Insert && !w.sets(end)):
		return end
	}
	return property(w.Type, name, "from", "to")
}

func (c *checker) assign(w Write, f syntax.Field) assignment {
	p := w.target(f.Name)
	a := assignment{p, c.value(nil, f.Value), w.Type.Name + "." + f.Name.Text}
	switch {
	case w.sets(p):
		f.Name.Fail("%s is given twice", a.label)
	case w.Verb == Update && (p == model.Src || p == model.Dst || slices.Contains(w.Type.Key, p)):
		f.Name.Fail("%s cannot be updated, as keys and endpoints never change; delete and insert instead", a.label)
	case !assignable(a.value, p.Type):
		a.value.Fail("%s takes %s, but %s%s", a.label, p.Type, a.value.describe(), momentHint(p.Type, a.value))
	case a.value.Op == Constant:
		a.value.As(p.Type, Inputs{}, a.label)
	}
	return a
}

func (w Write) sets(p *model.Property) bool {
	return slices.ContainsFunc(w.set, func(a assignment) bool { return a.property == p })
}

// assignable reports whether some values of e's type fit a property.
func assignable(e *Expr, to model.Type) bool {
	from := e.Type
	switch {
	case e.null():
		return to.Nullable
	case to.Scalar == model.Vector:
		return from.Dim == to.Dim || from.List && from.Item().Numeric()
	case from.List != to.List:
		return false
	case to.Item().Integer():
		return from.Item().Integer() || from.Scalar == ""
	}
	asText := from.Scalar == model.String && to.Scalar == model.Blob
	return alike(from.Item(), to.Item()) || from.Scalar == "" || asText
}

// complete refuses an insert that leaves out something required.
func (w Write) complete(at model.Position) {
	var missing []string
	for _, name := range []string{"from", "to"} {
		if w.Type.Kind == model.Edge && !w.sets(endpoints[name]) {
			missing = append(missing, name)
		}
	}
	for _, p := range w.Type.Properties {
		if !p.Type.Nullable && !w.sets(p) {
			missing = append(missing, p.Name)
		}
	}
	if missing != nil {
		at.Fail("insert %s also needs %s", w.Type.Name, strings.Join(missing, ", "))
	}
}
