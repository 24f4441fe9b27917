// Package model resolves and merges a document's schemas, once. The validator's
// input, the published schemas, the Go types and diff are all read from it.
package model

import (
	"slices"

	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/generator/diag"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// The limits on what applies to a single value through references.
const (
	maxParts        = 500     // schemas joined by allOf and $ref
	maxAlternatives = 100_000 // in all, with nested ones multiplied out
	maxUnionDepth   = 64      // alternatives within alternatives
)

type node = document.Node

// A Model holds the schemas of one document, and merges each when it is first
// asked for. It is not safe for concurrent use.
type Model struct {
	// Problems grows as schemas are read.
	Problems diag.List

	schemas  map[*node]*Schema
	unions   map[*node][]Union
	joins    map[[2]*node]*node
	nulls    map[*node]bool
	patches  map[*node]bool
	patterns map[string]PatternKind
	// writeOnly holds what [Schema.HoldsWriteOnly] has found.
	writeOnly map[*Schema]bool
	// names and subtypes index components/schemas: the key of each, and those
	// that extend each through allOf.
	names    map[*node]string
	subtypes map[*node][]*node
	// checked and validator hold the schemas that written values are checked by.
	checked   *Validation
	validator *schema.Set
	verdicts  map[trial]bool
	// null is the schema of only that.
	null  *node
	depth int
	// exhausted is set at the first limit passed, after which nothing is merged.
	exhausted bool
}

// New returns the model of a document.
func New(doc *document.Document) *Model {
	m := &Model{
		schemas: map[*node]*Schema{}, unions: map[*node][]Union{}, joins: map[[2]*node]*node{},
		nulls: map[*node]bool{}, patches: map[*node]bool{}, patterns: map[string]PatternKind{},
		names: map[*node]string{}, subtypes: map[*node][]*node{}, writeOnly: map[*Schema]bool{},
		verdicts: map[trial]bool{},
	}
	m.null = doc.Root.NewObject(keyword("type", doc.Root.NewString("null")))
	m.checked = m.NewValidation()
	m.validator = schema.NewSet(m.checked.written)
	for _, component := range doc.Root.Get("components").Get("schemas").Members() {
		m.names[component.Value] = component.Key
		for _, parent := range component.Value.Get("allOf").Items() {
			if parent.Target() != nil {
				m.subtypes[parent.Resolved()] = append(m.subtypes[parent.Resolved()], component.Value)
			}
		}
	}
	return m
}

// Of returns the merged form of a schema; nil stands for any value.
func (m *Model) Of(n *node) *Schema {
	for isReference(n) {
		n = n.Target()
	}
	if s := m.schemas[n]; s != nil {
		return s
	}
	s := m.merge(n)
	m.schemas[n], s.building = s, true
	m.depth++
	if m.depth > maxUnionDepth {
		m.exhaust(n, "alternatives are nested deeper than the limit of %d", maxUnionDepth)
	}
	if !m.exhausted {
		s.addUnions()
	}
	m.depth--
	s.building = false
	if s.Types == Any {
		s.Types = s.impliedTypes()
		s.implied = s.Types != Any
	}
	return s
}

// OfValue returns the schema of a parameter or a header.
func (m *Model) OfValue(n *node) *Schema {
	if content := n.Get("content").Members(); n.Get("schema") == nil && len(content) > 0 {
		n = content[0].Value.Resolved()
	}
	return m.Of(n.Get("schema"))
}

// Make returns a schema that the document does not spell out. Problems with it
// are reported at the node at.
func (m *Model) Make(at *node, typeName string, keywords ...document.Member) *Schema {
	return m.Of(at.NewObject(append(keywords, keyword("type", at.NewString(typeName)))...))
}

// Either returns the schema of the values that fit a or b.
func (m *Model) Either(a, b *Schema) *Schema {
	if a.IsAny() || b.IsAny() {
		return m.Of(nil)
	}
	at := a.Node()
	return m.Of(at.NewObject(keyword("anyOf", at.NewArray(a.Reference(), b.Reference()))))
}

func keyword(name string, value *node) document.Member {
	return document.Member{Key: name, Value: value}
}

// isReference reports whether n is a $ref and nothing else.
func isReference(n *node) bool { return n.Target() != nil && len(n.Members()) == 1 }

func (m *Model) exhaust(n *node, format string, limit int) {
	if !m.exhausted {
		m.Problems.Errorf(n.Pos(), "define the schema in fewer steps", format, limit)
	}
	m.exhausted = true
}

// join returns a schema for the values that fit a and b, the same one each time,
// so that joining recursive schemas comes to an end.
func (m *Model) join(a, b *node) *node {
	if b == nil || a == b {
		return a
	}
	pair := [2]*node{a, b}
	if m.joins[pair] == nil {
		m.joins[pair] = a.NewObject(keyword("allOf", a.NewArray(a, b)))
	}
	return m.joins[pair]
}

// merge returns n with its $ref and allOf merged, but without its unions.
func (m *Model) merge(n *node) *Schema {
	s := &Schema{model: m, Types: Any}
	s.gather(n)
	for _, part := range s.Parts {
		s.add(part)
	}
	return s
}

func (s *Schema) gather(n *node) {
	switch {
	case n.Kind() != document.Object || s.model.exhausted && s.Parts != nil:
	case slices.Contains(s.Parts, n):
		s.interdependent = true
	case len(s.Parts) == maxParts:
		s.model.exhaust(s.Node(), "the schema joins more than the limit of %d others through allOf and $ref", maxParts)
	default:
		s.Parts = append(s.Parts, n)
		s.gather(n.Target())
		for _, m := range n.Members() {
			switch m.Key {
			case "allOf":
				for _, sub := range m.Value.Items() {
					s.gather(sub)
				}
			case "anyOf", "oneOf":
				s.gather(soleBranch(n, m.Value))
			}
		}
	}
}

func (s *Schema) add(part *node) {
	for _, m := range part.Members() {
		switch v := m.Value; m.Key {
		case "type":
			s.Types &= declaredTypes(v)
		case "properties":
			for _, declared := range v.Members() {
				p := s.members[declared.Key]
				if p.declarations == nil {
					s.Properties = append(s.Properties, declared.Key)
				}
				// A subtype is written after what it extends, and says more.
				p.schema = s.model.join(declared.Value, p.schema)
				p.declarations = append(p.declarations, declared.Value)
				s.setMember(declared.Key, p)
			}
		case "required":
			for _, name := range v.Items() {
				if p := s.members[name.Text()]; !p.required {
					p.required, s.Required = true, append(s.Required, name.Text())
					s.setMember(name.Text(), p)
				}
			}
		case "items":
			// Beside prefixItems it describes only the items after those.
			if part.Get("prefixItems") == nil {
				s.items = s.model.join(v, s.items)
			}
		case "additionalProperties":
			s.Closed = s.Closed || v.False()
			if len(v.Members()) > 0 {
				s.additional = s.model.join(v, s.additional)
			}
		case "enum":
			s.narrow(v.Items())
		case "const":
			s.narrow([]*node{v})
		}
	}
}

func (s *Schema) setMember(name string, p member) {
	if s.members == nil {
		s.members = map[string]member{}
	}
	s.members[name] = p
}

// narrow keeps the values that are also in listed, each once.
func (s *Schema) narrow(listed []*node) {
	allowed := make(map[string]bool, len(listed))
	for _, v := range listed {
		allowed[identity(v)] = true
	}
	if s.Values == nil {
		s.Values = append([]*node{}, listed...)
	}
	s.Values = slices.DeleteFunc(s.Values, func(v *node) bool {
		id := identity(v)
		keep := allowed[id]
		delete(allowed, id)
		return !keep
	})
}

// impliedTypes reads the types off the other keywords of a schema that states none.
func (s *Schema) impliedTypes() Types {
	switch {
	case len(s.Properties) > 0 || s.additional != nil:
		return Object
	case s.items != nil:
		return Array
	case s.Values != nil:
		var types Types
		for _, v := range s.Values {
			types |= typeOf(v)
		}
		return types
	case s.Format() == "binary":
		return String
	case len(s.Unions) > 0:
	case s.Has("properties", "additionalProperties"):
		return Object
	case s.Has("items", "prefixItems"):
		return Array
	}
	return Any
}
