// Package plan decides the order in which a pattern binds its variables, for reads
// and writes alike. The order depends on the schema alone, so a query costs the
// same way on every snapshot.
package plan

import (
	"slices"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A Kind is what a step does.
type Kind string

// The kinds of step.
const (
	Scan     Kind = "Scan"
	Expand   Kind = "Expand"
	Fetch    Kind = "Fetch" // reads the rest of a node whose id an edge gave
	Filter   Kind = "Filter"
	Subquery Kind = "Subquery"
)

// A Step takes the rows that the steps before it give.
type Step struct {
	Kind Kind
	// Var is what a Scan binds or a Fetch reads, or the bound end from which an Expand starts.
	Var *check.Var
	// Walk is what an Expand follows. A Scan of a walk's edge has it too, and
	// binds both its ends.
	Walk *check.Walk
	// Closes says that both ends of an Expand are already bound.
	Closes bool
	// Any says that it ends a subquery that asks only whether there is a solution.
	Any bool
	// Access is how a Scan or a Fetch finds its entities.
	Access
	// Expr is the condition of a Filter, or what a Subquery works out for each row.
	Expr *check.Expr
	// Inner holds the steps of a Subquery.
	Inner []Step

	cost cost
}

// Far returns the end of an Expand's walk that it does not start from.
func (s *Step) Far() *check.Var {
	if s.Var == s.Walk.From {
		return s.Walk.To
	}
	return s.Walk.From
}

// Loops reports whether a Scan of a walk's edge wants only those that end where they start.
func (s *Step) Loops() bool { return s.Walk != nil && s.Walk.From == s.Walk.To }

// A cost ranks the ways to go on by how many rows each is likely to give.
type cost int

const (
	closesHop cost = iota
	byKey
	closesWalk
	hop
	hopBack // against an edge between two types, whose target is often a hub
	byKeyList
	walk
	byText
	byIndex
	byEquality
	filtered
	wholeEdges // whose ends need not be read
	whole
)

// A Read is a checked read with its steps.
type Read struct {
	*check.Read
	Steps []Step
	// Keys are the keys of the order, then those that break ties.
	Keys []check.Key
	// Arms holds the read that ranks each arm of an rrf.
	Arms map[*check.Expr]*Read
	// Template makes a row's JSON.
	Template []Piece
}

// A Piece is some JSON, and the value that follows it, if any.
type Piece struct {
	Text  string
	Value *check.Expr
}

func template(columns []check.Column) (pieces []Piece) {
	member := func(before, name string) string { return before + string(value.AppendString(nil, name)) + ":" }
	before := "{"
	for _, c := range columns {
		if c.Expr.Op != check.Node {
			pieces = append(pieces, Piece{member(before, c.Name), c.Expr})
		} else {
			pieces = append(pieces, Piece{member(before, c.Name) + member("{", "@id"), c.Expr})
			for _, e := range c.Shown {
				pieces = append(pieces, Piece{member(",", e.Prop.Name), e})
			}
			pieces = append(pieces, Piece{Text: "}"})
		}
		before = ","
	}
	return append(pieces, Piece{Text: "}"})
}

// ForRead plans a read.
func ForRead(checked *check.Read) *Read {
	r := &Read{Read: checked, Keys: slices.Concat(checked.Order, checked.Ties), Arms: map[*check.Expr]*Read{}}
	r.Template = template(r.Columns)
	match := *r.Match
	// Such a read may end early, if its first scan has the order of its first key.
	ends := r.Limit != check.NoLimit && r.Aggregates == nil
	if ranking := r.Ranking(); ranking != nil {
		match.Filters = append(slices.Clip(match.Filters), ranking)
	}
	r.Steps = withSubqueries(Steps(&match, !ends), r.Outputs()...)
	first := slices.IndexFunc(r.Steps, func(s Step) bool { return s.Kind == Scan })
	if first >= 0 && ends {
		r.Steps[first].followOrder(r.Keys)
	}
	for _, call := range r.Calls {
		if call.Op == check.RRF {
			for _, arm := range call.Args[:2] {
				r.Arms[arm] = ForRead(r.Arm(arm))
			}
		}
	}
	return r
}

// withSubqueries adds a step for each block that the expressions hold.
func withSubqueries(steps []Step, exprs ...*check.Expr) []Step {
	for _, whole := range exprs {
		for _, e := range whole.Parts() {
			if e.Block == nil || slices.ContainsFunc(steps, func(s Step) bool { return s.Expr == e }) {
				continue
			}
			inner := withSubqueries(Steps(e.Block, false), e.Args...)
			if len(inner) > 0 {
				inner[len(inner)-1].Any = e.Op == check.Exists || e.Op == check.Absent
			}
			steps = append(steps, Step{Kind: Subquery, Expr: e, Inner: inner})
		}
	}
	return steps
}

type planner struct {
	steps      []Step
	bound      map[*check.Var]bool
	exhaustive bool
	// unread holds the nodes of which only the id is known yet.
	unread []*check.Var
	// What is yet to be placed.
	vars    []*check.Var
	walks   []*check.Walk
	filters []*check.Expr
}

// Steps orders a block greedily: the cheapest step next, and each condition as
// soon as its variables are bound. Of equal steps the first written is taken,
// which tends to give rows in the order that the result needs. With exhaustive,
// every solution is needed, so that it may be best to start from the edges.
func Steps(b *check.Block, exhaustive bool) []Step {
	p := planner{
		bound: map[*check.Var]bool{}, exhaustive: exhaustive,
		vars: b.Vars, walks: slices.Clone(b.Walks), filters: slices.Clone(b.Filters),
	}
	for _, v := range b.Outer {
		p.bound[v] = true
	}
	for {
		p.placeFilters(false)
		if len(p.unread) > 0 {
			v := p.unread[0]
			byID := Access{Equal: []Test{Is(model.ID, v)}, Indexed: 1}
			p.steps, p.unread = append(p.steps, Step{Kind: Fetch, Var: v, Access: byID}), p.unread[1:]
			continue
		}
		p.placeFilters(true)
		options := p.options()
		if len(options) == 0 {
			return p.steps
		}
		p.take(slices.MinFunc(options, func(a, b Step) int { return int(a.cost - b.cost) }))
	}
}

// ready reports whether e has a value once next, which may be nil, is bound too.
func (p *planner) ready(e *check.Expr, next *check.Var) bool {
	missing := func(v *check.Var) bool { return v != next && (!p.bound[v] || slices.Contains(p.unread, v)) }
	return !slices.ContainsFunc(e.Vars(), missing)
}

func hasBlock(e *check.Expr) bool {
	return e.Holds(func(part *check.Expr) bool { return part.Block != nil })
}

// placeFilters adds the filters that are ready and hold a block, or else those that hold none.
func (p *planner) placeFilters(withBlock bool) {
	p.filters = slices.DeleteFunc(p.filters, func(f *check.Expr) bool {
		due := hasBlock(f) == withBlock && p.ready(f, nil)
		if due {
			p.steps = append(withSubqueries(p.steps, f), Step{Kind: Filter, Expr: f})
		}
		return due
	})
}

func (p *planner) take(s Step) {
	p.steps = append(p.steps, s)
	p.bound[s.Var] = true
	if w := s.Walk; w != nil {
		for _, end := range []*check.Var{w.From, w.To} {
			if !p.bound[end] && len(end.Fields) > 1 {
				p.unread = append(p.unread, end)
			}
			p.bound[end] = true
		}
		if w.Var != nil {
			p.bound[w.Var] = true
		}
		p.walks = slices.DeleteFunc(p.walks, func(other *check.Walk) bool { return other == w })
	}
	// The text index gives exactly the entities that pass its filter.
	p.filters = slices.DeleteFunc(p.filters, func(f *check.Expr) bool { return f == s.Text })
}

func (p *planner) options() []Step {
	var options []Step
	for _, v := range p.vars {
		// An edge comes with its walk, unless it is all that a write is about.
		if !p.bound[v] && (!v.IsEdge || len(p.vars) == 1 && len(p.walks) == 0) {
			options = append(options, p.scan(v))
		}
	}
	for _, w := range p.walks {
		if p.bound[w.From] || p.bound[w.To] {
			options = append(options, p.expand(w))
		} else if w.Var != nil && len(w.Edges) == 1 && !w.Undirected {
			s := p.scan(w.Var)
			if s.cost == whole && len(w.From.Fields) == 1 && len(w.To.Fields) == 1 {
				s.cost = wholeEdges
			}
			if s.Walk = w; s.cost <= byIndex || p.exhaustive && len(p.steps) == 0 && s.cost < whole {
				options = append(options, s)
			}
		}
	}
	return options
}

func (p *planner) expand(w *check.Walk) Step {
	s := Step{Kind: Expand, Walk: w, Var: w.From, Closes: p.bound[w.From] && p.bound[w.To]}
	// A hop that leads back to a scan of a whole type takes one pass over the edges from there.
	back := s.Closes && w.Max == 1 && p.exhaustive && p.steps[0].Var == w.To && p.steps[0].cost >= byEquality
	if !p.bound[w.From] || back {
		s.Var = w.To
	}
	switch {
	case s.Closes && w.Max == 1:
		s.cost = closesHop
	case s.Closes:
		s.cost = closesWalk
	case s.Var != w.From && w.From.Type != w.To.Type:
		s.cost = hopBack
	case w.Max == 1:
		s.cost = hop
	default:
		s.cost = walk
	}
	return s
}

// OnePerPair reports whether the schema lets at most one edge of a type lead from
// one node to another.
func OnePerPair(edge *model.EntityType) bool {
	return slices.ContainsFunc(edge.Identifying(), func(tuple []*model.Property) bool {
		return !slices.ContainsFunc(tuple, func(p *model.Property) bool { return p != model.Src && p != model.Dst })
	})
}
