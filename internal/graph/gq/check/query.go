// Package check resolves a declaration against a schema and checks its types.
// What it returns never changes, and may be shared.
package check

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
)

// These limits bound the work that one row can cause.
const (
	maxVariables  = 30
	maxConditions = 200
	maxColumns    = 1500
	maxKeys       = 30
)

// A Query is a checked declaration. It has Read or Writes.
type Query struct {
	Read   *Read
	Writes []Write
	// On is the base of an unattached snapshot, or nil.
	On *Expr
}

// A checker stops at the first problem, with [model.Position.Fail].
type checker struct {
	schema *model.Schema
	params []syntax.Param
	// places finds a parameter by its name with the "$".
	places map[string]int
	// These count over all blocks of a read, or over one write's where.
	variables, conditions, slots int
	// calls holds the search and ranking calls so far.
	calls []*Expr
}

// Declaration checks d, within [model.Try].
func Declaration(schema *model.Schema, d *syntax.Declaration) (q Query) {
	c := &checker{schema: schema, params: d.Params, places: map[string]int{}}
	for i, p := range d.Params {
		name := "$" + p.Name
		if _, taken := c.places[name]; taken {
			p.Fail("parameter %s is declared twice", name)
		}
		if name == anonymous {
			p.Fail("a parameter cannot be called $_")
		}
		c.places[name] = i
	}
	switch {
	case d.Read != nil && d.Hold != nil:
		d.Hold.Fail(`a read makes no commit, so it cannot be held with "as"`)
	case d.Read != nil:
		q.Read = c.read(d.Read)
	case d.Hold != nil && d.Hold.On != nil:
		q.On = c.value(nil, d.Hold.On)
		q.On.need(q.On.is(model.String), `"on" takes a commit id as a String`)
	}
	for _, w := range d.Writes {
		if (w.Verb.Text == Delete) != (d.Writes[0].Verb.Text == Delete) {
			w.Verb.Fail("one declaration cannot mix delete with insert or update; send two")
		}
		q.Writes = append(q.Writes, c.write(w))
	}
	return q
}

// count adds to the conditions, and refuses too many.
func (c *checker) count(conditions int, at model.Position) {
	if c.conditions += conditions; c.conditions > maxConditions {
		at.Fail("a query may have at most %d clauses and property tests", maxConditions)
	}
}

// property returns the property of t that a token names. The extra names are
// offered beside t's own when there is none.
func property(t *model.EntityType, name model.Token, extra ...string) *model.Property {
	p := t.Property(name.Text)
	if p == nil {
		hint := suggest.Hint(name.Text, slices.Concat(t.PropertyNames(), extra))
		if meant := systemFields["@"+name.Text]; meant == model.ID || meant != nil && t.Kind == model.Edge {
			hint = "; the system field is @" + name.Text
		}
		name.Fail("%s has no property %s%s", t.Name, name, hint)
	}
	return p
}
