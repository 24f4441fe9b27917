package compile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// routeTable holds the operations that have each method and path, but for
// duplicates. Documents get several onto one path by adding a query or a
// fragment to its key.
type routeTable map[string][]*Operation

func routeKey(method, path string) string { return method + " " + wire.BlankTemplate(path, "{}") }

// add returns the earlier operation that op duplicates, if there is one.
func (t routeTable) add(op *Operation) (duplicated *Operation) {
	// The router keeps a spanning value apart from one that does not span.
	key := op.Method + " " + wire.FillTemplate(op.Path, func(name string) string {
		return "{" + strconv.FormatBool(slices.Contains(op.Spanning, name)) + "}"
	})
	for _, earlier := range t[key] {
		if earlier.Source.KeyPattern() == op.Source.KeyPattern() &&
			slices.Equal(selectors(earlier), selectors(op)) && earlier.BodyNode().Equal(op.BodyNode()) {
			return earlier
		}
	}
	t[key] = append(t[key], op)
	return nil
}

// link records in the surface which operations share a route, once they have ids.
func (t routeTable) link() {
	for _, group := range t {
		for _, op := range group[1:] {
			op.SharedWith, op.Selectors, group[0].Selectors = group[0].ID, selectors(op), selectors(group[0])
		}
	}
}

// selectors returns the required parameters, and then the required members of
// the body, that have only one value.
func selectors(op *Operation) []surface.Selector {
	if op.Body == nil || !op.Body.Required {
		return fixedParameters(op.Parameters)
	}
	return append(fixedParameters(op.Parameters), fixedMembers(op.body)...)
}

func fixedParameters(params []Parameter) (fixed []surface.Selector) {
	for _, p := range params {
		switch in := surface.Location(p.In); {
		case p.Required && in == surface.InQuery:
			fixed = appendFixed(fixed, in, p.Name, p.Schema)
		case p.Required && in == surface.InHeader:
			fixed = appendFixed(fixed, in, strings.ToLower(p.Name), p.Schema)
		}
	}
	return fixed
}

func fixedMembers(body *model.Schema) (fixed []surface.Selector) {
	for _, name := range body.Required {
		fixed = appendFixed(fixed, surface.InBody, name, body.Property(name))
	}
	return fixed
}

// appendFixed adds to a sorted list the selector of a schema that has only one value.
func appendFixed(fixed []surface.Selector, in surface.Location, name string, s *model.Schema) []surface.Selector {
	if len(s.Values) == 1 && s.Values[0].Kind() < document.Array {
		fixed = append(fixed, surface.Selector{In: in, Name: name, Value: s.Values[0].Text()})
		slices.SortFunc(fixed, func(a, b surface.Selector) int {
			return cmp.Or(cmp.Compare(a.In, b.In), cmp.Compare(a.Name, b.Name))
		})
	}
	return fixed
}

// reserve keeps the routes that the document has lost from its other operations.
func (c *compiler) reserve(ops []*Operation) {
	if len(c.doc.Lost) == 0 {
		return
	}
	live := map[string][]*Operation{}
	for _, op := range ops {
		for _, key := range []string{routeKey(op.Method, op.Path), routeKey("", op.Path)} {
			live[key] = append(live[key], op)
		}
	}
	apart := model.New(c.doc) // whose problems are no longer the document's
	for _, lost := range c.doc.Lost {
		r := surface.Reservation{ID: lost.OperationID, Method: lost.Method, Path: lost.Path, Spanning: lost.Spanning}
		sharing := live[routeKey(lost.Method, lost.Path)]
		if sharing == nil {
			c.surface.Reserved = append(c.surface.Reserved, r)
		} else if lost.Method != "" {
			for _, r.Selectors = range tellApart(apart, lost, sharing) {
				r.SharedWith, sharing[0].Selectors = sharing[0].ID, selectors(sharing[0])
				c.surface.Reserved = append(c.surface.Reserved, r)
			}
		}
	}
}

// tellApart returns each set of selectors that shows a request to be for a lost
// route, and not for the operations that share it. There is none if one of them
// has taken its place.
func tellApart(m *model.Model, lost document.LostRoute, sharing []*Operation) (sets [][]surface.Selector) {
	var query, body []surface.Selector
	var params []Parameter
	var members []string
	for _, pair := range lost.Query {
		query = append(query, surface.Selector{In: surface.InQuery, Name: pair[0], Value: pair[1]})
	}
	for _, p := range lost.Params {
		params = append(params, Parameter{Parameter: p, Schema: m.OfValue(p.Node)})
	}
	for _, media := range lost.Node.Get("requestBody").Resolved().Get("content").Members() {
		s := m.Of(media.Value.Get("schema"))
		body, members = appendNew(body, fixedMembers(s)...), appendNew(members, s.AllProperties()...)
	}
	for _, more := range [][]surface.Selector{nil, body, fixedParameters(params)} {
		set := appendNew(slices.Clone(query), more...)
		if !slices.ContainsFunc(sharing, func(op *Operation) bool { return containsAll(selectors(op), set) }) {
			return append(sets, set)
		}
	}
	for _, name := range members {
		declares := func(op *Operation) bool {
			return op.body != nil && slices.ContainsFunc(op.body.AllProperties(), func(own string) bool {
				return strings.EqualFold(own, name)
			})
		}
		if !slices.ContainsFunc(sharing, declares) {
			member := surface.Selector{In: surface.InBody, Name: name, AnyValue: true}
			sets = append(sets, append(slices.Clip(query), member))
		}
	}
	return sets
}

func containsAll(set, wanted []surface.Selector) bool {
	return !slices.ContainsFunc(wanted, func(s surface.Selector) bool { return !slices.Contains(set, s) })
}
