package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
)

// anonymous is a fresh variable at each use.
const anonymous = "$_"

// A Var stands for a node or an edge.
type Var struct {
	// Name has its "$". It is empty for the entity that a write's where is about.
	Name string
	// Type is nil for an edge that may have several types.
	Type   *model.EntityType
	IsEdge bool
	// Edges holds the types that an edge may have.
	Edges []*model.EntityType
	// Slot is its place in a row.
	Slot int
	// Fields holds what the query reads of it. The id is first for a node that a walk binds.
	// For an edge of several types, a property stands for those of its name.
	Fields []*model.Property
	// Uses counts, for each field, the places that need its value.
	Uses []int
	// ID gives its id.
	ID *Expr

	// first is the offset of its first mention.
	first int
	// declared says that a binding gives it its type.
	declared bool
}

// Needed reports whether the query needs more of a node than that one walk ends at it.
func (v *Var) Needed() bool { return v.Uses[0] > 1 || len(v.Fields) > 1 }

func (v *Var) describe() string {
	if v.Type == nil {
		return "an edge"
	}
	return "a " + v.Type.Name + " " + string(v.Type.Kind)
}

func newVar(name string) *Var {
	v := &Var{Name: name}
	v.ID = &Expr{Op: Node, Text: name, Var: v, Prop: model.ID}
	return v
}

// identity returns what tells v's entities apart. Edges of two types may share an id.
func (v *Var) identity() []*Expr {
	if len(v.Edges) > 1 {
		return []*Expr{v.ID.read(), (&Expr{Op: Property, Var: v, Prop: TypeName}).read()}
	}
	return []*Expr{v.ID.read()}
}

// A Block is a pattern. A solution satisfies all that it holds.
type Block struct {
	// Vars are those that it introduces, in order of first mention.
	Vars []*Var
	// Outer are the variables of enclosing blocks that it mentions.
	Outer   []*Var
	Walks   []*Walk
	Filters []*Expr
}

// A scope holds the names of one block. The nil scope has none.
type scope struct {
	block  *Block
	parent *scope
	// subject is what a bare property belongs to. Only a write's where has one.
	subject *Var
}

func (s *scope) find(name string) *Var {
	for ; s != nil && name != anonymous; s = s.parent {
		if i := slices.IndexFunc(s.block.Vars, func(v *Var) bool { return v.Name == name }); i >= 0 {
			return s.block.Vars[i]
		}
	}
	return nil
}

// mention returns the variable of that name, or nil, and records its use.
func (s *scope) mention(name model.Token) *Var {
	v := s.find(name.Text)
	if v == nil {
		return nil
	}
	v.first = min(v.first, name.Offset)
	for ; !slices.Contains(s.block.Vars, v); s = s.parent {
		if !slices.Contains(s.block.Outer, v) {
			s.block.Outer = append(s.block.Outer, v)
		}
	}
	return v
}

func (s *scope) names() []string {
	var names []string
	for ; s != nil; s = s.parent {
		for _, v := range s.block.Vars {
			if v.Name != anonymous {
				names = append(names, v.Name)
			}
		}
	}
	return names
}

// bind returns the variable of that name, which it introduces if need be.
func (c *checker) bind(s *scope, name model.Token) *Var {
	if v := s.mention(name); v != nil {
		return v
	}
	if c.variables == maxVariables {
		name.Fail("a query may have at most %d variables", maxVariables)
	}
	v := newVar(name.Text)
	v.Slot, v.first = c.slots, name.Offset
	c.variables++
	c.slots++
	s.block.Vars = append(s.block.Vars, v)
	return v
}

// block checks the clauses in passes, so that their order does not matter:
// the bindings, then the walks, then whatever uses their variables.
func (c *checker) block(parent *scope, clauses []syntax.Clause) *scope {
	s := &scope{block: &Block{}, parent: parent}
	bound := make([]*Var, len(clauses))
	for i, clause := range clauses {
		if c.count(1, clause.Position); clause.Binding != nil {
			bound[i] = c.binding(s, clause.Binding)
		}
	}
	for _, clause := range clauses {
		if clause.Walk != nil {
			s.block.Walks = append(s.block.Walks, c.walk(s, clause.Walk))
		}
	}
	orient(s.block.Walks)
	for i, clause := range clauses {
		if clause.Filter != nil {
			c.filter(s, clause.Filter)
		} else if clause.Binding != nil {
			c.count(len(clause.Binding.Fields), clause.Position)
			for _, f := range clause.Binding.Fields {
				s.block.add(c.field(s, bound[i], f))
			}
		}
	}
	slices.SortFunc(s.block.Vars, func(a, b *Var) int { return a.first - b.first })
	return s
}

func (c *checker) binding(s *scope, b *syntax.Binding) *Var {
	name, at := b.Type.Text, b.Type.Position
	t := c.schema.Lookup(model.Node, name)
	switch {
	case t == nil && c.schema.Lookup(model.Edge, name) != nil:
		at.Fail("%s is an edge type; bind an edge with $a %s:%s $b", name, b.Var.Text, lowerFirst(name))
	case t == nil:
		at.Fail("unknown node type %s%s", b.Type, suggest.Hint(name, c.schema.Names(model.Node)))
	}
	v := c.bind(s, b.Var)
	if !v.fits(t) {
		at.Fail("%s is already %s, so it cannot be a %s", v.Name, v.describe(), name)
	}
	v.Type, v.declared = t, true
	return v
}

// fits reports whether v may be a node of that type.
func (v *Var) fits(t *model.EntityType) bool { return !v.IsEdge && (v.Type == nil || v.Type == t) }
