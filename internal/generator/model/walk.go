package model

import (
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/generator/document"
)

// A Subschema is one that a keyword holds. Key is its name or its index there, if
// the keyword holds several.
type Subschema struct {
	*Schema
	Key string
}

// Under returns the schemas that the parts of s have under the keywords.
func (s *Schema) Under(keywords ...string) (found []Subschema) {
	for _, keyword := range keywords {
		for _, n := range s.All(keyword) {
			switch keyword {
			case "prefixItems":
				for i, item := range n.Items() {
					found = append(found, Subschema{s.model.Of(item), strconv.Itoa(i)})
				}
			case "properties", "patternProperties", "dependentSchemas":
				for _, m := range n.Members() {
					found = append(found, Subschema{s.model.Of(m.Value), m.Key})
				}
			default:
				found = append(found, Subschema{s.model.Of(n), ""})
			}
		}
	}
	return found
}

// walk calls enter with s and, if that agrees, goes on to the schemas that describe
// its value or a part of it. Property names the one that s describes, if any.
func (s *Schema) walk(property string, enter func(s *Schema, property string) bool) {
	if !enter(s, property) {
		return
	}
	for _, u := range s.Unions {
		for _, b := range u.Branches {
			s.model.Of(b.Written).walk(property, enter)
		}
	}
	for _, conditional := range s.Conditionals() {
		conditional.walk(property, enter)
	}
	for _, p := range s.Under("properties") {
		p.walk(p.Key, enter)
	}
	for _, unnamed := range s.Under("items", "prefixItems", "unevaluatedItems",
		"additionalProperties", "patternProperties", "unevaluatedProperties") {
		unnamed.walk("", enter)
	}
}

// WalkAnswers calls visit with each schema that describes a response of the
// operations, or a part of one. With it goes the name of the property that it
// describes, or "" for anything else.
func (m *Model) WalkAnswers(visit func(s *Schema, property string), ops ...*document.Operation) {
	seen := map[Subschema]bool{}
	enter := func(s *Schema, property string) bool {
		first := !seen[Subschema{s, property}]
		if first {
			seen[Subschema{s, property}] = true
			visit(s, property)
		}
		return first
	}
	for _, op := range ops {
		for _, response := range op.Node.Get("responses").Members() {
			written := response.Value.Resolved()
			for _, holder := range slices.Concat(written.Get("content").Members(), written.Get("headers").Members()) {
				m.Of(holder.Value.Resolved().Get("schema")).walk("", enter)
				m.Of(holder.Value.Get("itemSchema")).walk("", enter)
			}
		}
	}
}

// HoldsWriteOnly reports whether a value of s can have such a member, at any depth.
func (s *Schema) HoldsWriteOnly() bool {
	known, met, found := s.model.writeOnly, map[*Schema]bool{}, false
	s.walk("", func(inner *Schema, _ string) bool {
		holds, settled := known[inner]
		if found = found || holds; found || settled || met[inner] {
			return false
		}
		met[inner] = true
		members := inner.Under("properties", "additionalProperties", "patternProperties", "unevaluatedProperties")
		found = slices.ContainsFunc(members, func(m Subschema) bool { return m.staysOut(Response) })
		return !found
	})
	if known[s] = found; !found {
		for inner := range met {
			known[inner] = false
		}
	}
	return found
}
