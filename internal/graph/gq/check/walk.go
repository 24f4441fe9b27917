package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
)

// A Walk joins two nodes by edges.
type Walk struct {
	// From is at the source of the first edge type, whichever way round they were written.
	From, To *Var
	// Edges holds the types to follow. One whose source is not From's type is
	// followed backwards. A wildcard may have none.
	Edges []*model.EntityType
	// Var stands for the edge, or is nil.
	Var        *Var
	Undirected bool
	// Min and Max bound the shortest distance.
	Min, Max int64

	written *syntax.Walk
}

func (c *checker) walk(s *scope, written *syntax.Walk) *Walk {
	w := &Walk{
		Edges: c.edgeTypes(written.Edges), From: c.endpoint(s, written.From), To: c.endpoint(s, written.To),
		Undirected: written.Undirected, Min: written.Min, Max: written.Max, written: written,
	}
	if written.Edges == nil {
		if !w.From.declared || !w.To.declared {
			written.Fail("* needs the types of both ends, as in %s: Type", w.To.Name)
		}
		w.Edges = slices.DeleteFunc(slices.Clone(c.schema.Types), func(t *model.EntityType) bool {
			return !joins(t, w.From.Type, w.To.Type)
		})
	}
	switch {
	case w.Min < 1 || w.Min > w.Max:
		written.Fail("bounds need 1 <= min <= max, but they are {%d,%d}", w.Min, w.Max)
	case w.Undirected && len(w.Edges) > 0 && w.Edges[0].From != w.Edges[0].To:
		first := w.Edges[0]
		written.Fail("<%s> needs both ends of one type, but %s", lowerFirst(first.Name), ends(first))
	case w.Max > 1 && !w.oneWay():
		written.Fail("a path needs both ends of one type, but %s; write each hop as a clause", ends(w.Edges[0]))
	case written.EdgeVar != nil && w.Max > 1:
		written.Fail("%s stands for one edge, so the traversal takes no bounds", written.EdgeVar.Text)
	case written.EdgeVar != nil:
		w.Var = c.edgeVar(s, *written.EdgeVar, w.Edges)
	}
	return w
}

func (c *checker) edgeTypes(names []model.Token) (types []*model.EntityType) {
	for _, name := range names {
		t := c.schema.EdgeFold(name.Text)
		if t == nil {
			known := c.schema.Names(model.Edge)
			for i := range known {
				known[i] = lowerFirst(known[i])
			}
			name.Fail("unknown edge type %s%s", name, suggest.Hint(name.Text, known))
		}
		if !slices.Contains(types, t) {
			types = append(types, t)
		}
		if first := types[0]; !joins(t, first.From, first.To) {
			name.Fail("alternatives must join the same node types, but %s and %s", ends(first), ends(t))
		}
	}
	return types
}

// joins reports whether an edge type leads from either node type to the other.
func joins(edge, a, b *model.EntityType) bool {
	return edge.From == a && edge.To == b || edge.From == b && edge.To == a
}

func (c *checker) edgeVar(s *scope, name model.Token, types []*model.EntityType) *Var {
	if s.find(name.Text) != nil {
		name.Fail("%s is already bound; an edge variable needs a name of its own", name.Text)
	}
	v := c.bind(s, name)
	v.IsEdge, v.Edges = true, types
	if len(types) == 1 {
		v.Type = types[0]
	}
	return v
}

// endpoint binds one end of a walk. A parameter's name is taken for a mistake
// unless a binding gives it to a node.
func (c *checker) endpoint(s *scope, name model.Token) *Var {
	if _, isParam := c.places[name.Text]; isParam && s.find(name.Text) == nil {
		name.Fail("%s is a parameter, but a traversal joins nodes; bind one first, as in $n: Type { key: %[1]s }",
			name.Text)
	}
	v := c.bind(s, name)
	v.ID.read()
	return v
}

// orient infers the types of the walks' ends, and turns round a walk whose
// typed operands come against the edge's direction. Walks that leave no choice
// go first; when none is left, the next is taken as written.
func orient(walks []*Walk) {
	for pending := slices.Clone(walks); len(pending) > 0; {
		i := slices.IndexFunc(pending, (*Walk).settled)
		if i < 0 {
			i = slices.IndexFunc(pending, (*Walk).oneWay)
		}
		if i < 0 {
			from := pending[0].written.From
			from.Fail("the alternatives lead both ways, so write %s: Type", from.Text)
		}
		pending[i].orient()
		pending = slices.Delete(pending, i, i+1)
	}
}

func (w *Walk) settled() bool {
	return w.From.Type != nil || w.To.Type != nil || w.Edges[0].From == w.Edges[0].To
}

func (w *Walk) oneWay() bool {
	return !slices.ContainsFunc(w.Edges, func(t *model.EntityType) bool { return t.From != w.Edges[0].From })
}

func (w *Walk) orient() {
	if len(w.Edges) == 0 {
		return
	}
	first := w.Edges[0]
	switch from, to := first.From, first.To; {
	case w.From == w.To && from != to:
		w.written.To.Fail("%s cannot be at both ends, as %s", w.To.Name, ends(first))
	case w.From.fits(from) && w.To.fits(to):
	case w.From.fits(to) && w.To.fits(from):
		w.From, w.To = w.To, w.From
	default:
		v, at := w.To, w.written.To
		if !w.From.fits(from) && (!w.From.fits(to) || w.To.fits(to)) {
			v, at = w.From, w.written.From
		}
		at.Fail("%s is %s, but %s", v.Name, v.describe(), ends(first))
	}
	w.From.Type, w.To.Type = first.From, first.To
}

func ends(edge *model.EntityType) string {
	return edge.Name + " leads from " + edge.From.Name + " to " + edge.To.Name
}

// lowerFirst spells a type's name as a traversal does. It starts with A to Z.
func lowerFirst(name string) string { return string(name[0]-'A'+'a') + name[1:] }
