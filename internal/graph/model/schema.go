// Package model compiles the graph schema language. It also holds the tokens and
// the [Parser] that the query language shares.
package model

import (
	"regexp"
	"slices"
	"strings"
)

// A Kind tells nodes from edges.
type Kind string

// The kinds of entity.
const (
	Node Kind = "node"
	Edge Kind = "edge"
)

// A Schema is a compiled schema. It never changes.
type Schema struct {
	// Source is the text, verbatim.
	Source string
	// Canonical is the text without its comments and layout.
	Canonical string
	// Types holds the node types by name, then the edge types by name.
	Types []*EntityType
	// Warnings name the notes that look like mistyped constraints, such as @uniqe.
	Warnings []Diagnostic
}

// Lookup returns the type of that kind and exact name, or nil.
func (s *Schema) Lookup(kind Kind, name string) *EntityType {
	return find(s.Types, func(t *EntityType) bool { return t.Kind == kind && t.Name == name })
}

// EdgeFold returns the edge type of that name in any case, or nil.
func (s *Schema) EdgeFold(name string) *EntityType {
	return find(s.Types, func(t *EntityType) bool { return t.Kind == Edge && strings.EqualFold(t.Name, name) })
}

func find[T any](all []*T, wanted func(*T) bool) *T {
	if i := slices.IndexFunc(all, wanted); i >= 0 {
		return all[i]
	}
	return nil
}

// Names returns the sorted names of the types of one kind.
func (s *Schema) Names(kind Kind) []string {
	var names []string
	for _, t := range s.Types {
		if t.Kind == kind {
			names = append(names, t.Name)
		}
	}
	return names
}

// An EntityType is a node type or an edge type.
type EntityType struct {
	Kind Kind
	Name string
	// RenamedFrom is the argument of @rename_from, or empty.
	RenamedFrom string
	// Interfaces holds the sorted names of those that a node type implements.
	Interfaces []string
	// Index is its place in [Schema.Types].
	Index int
	// Number names its table, and outlasts changes of the schema. It starts as Index.
	Number int
	// Properties are in declaration order, those of interfaces first.
	Properties []*Property
	// From and To are the node types that an edge joins.
	From, To *EntityType
	// Key makes the id, and is empty when ids are generated. That of an edge
	// starts with [Src] and [Dst].
	Key []*Property
	// Unique and Indexes hold tuples, in which [Src] and [Dst] may appear.
	Unique, Indexes [][]*Property
	Ranges          []Range
	Checks          []Check
	// Card is nil when any number of edges may leave a node.
	Card *Card
}

// Property returns the declared property of that name, or nil.
func (t *EntityType) Property(name string) *Property {
	return find(t.Properties, func(p *Property) bool { return p.Name == name })
}

// IsID reports whether p is the id of t's entities, or a key that equals it.
func (t *EntityType) IsID(p *Property) bool {
	return p == ID || len(t.Key) == 1 && t.Key[0] == p && p.Type.Scalar == String
}

// Identifying returns the tuples that no two entities share.
func (t *EntityType) Identifying() [][]*Property {
	tuples := append([][]*Property{{ID}}, t.Unique...)
	if len(t.Key) > 0 {
		tuples = append(tuples, t.Key)
	}
	return tuples
}

// Indexed returns the tuples by which entities are found, the identifying ones first.
func (t *EntityType) Indexed() [][]*Property {
	tuples := t.Identifying()
	for _, tuple := range t.Indexes {
		if !slices.ContainsFunc(tuple, func(p *Property) bool { return !p.Type.Comparable() }) {
			tuples = append(tuples, tuple)
		}
	}
	if t.Kind == Edge {
		tuples = append(tuples, []*Property{Src}, []*Property{Dst})
	}
	return tuples
}

// LeadsIndex reports whether an index starts with a property.
func (t *EntityType) LeadsIndex(p *Property) bool {
	return slices.ContainsFunc(t.Indexed(), func(tuple []*Property) bool { return tuple[0] == p }) || t.IsID(p)
}

// PropertyNames returns the names of the properties in declaration order.
func (t *EntityType) PropertyNames() []string { return Names(t.Properties) }

// A Property is a typed field of an entity.
type Property struct {
	Name string
	Type Type
	// Index is its place in [EntityType.Properties].
	Index int
	// Number names its column, and outlasts changes of the schema. It starts as Index.
	Number int
	// RenamedFrom is the argument of @rename_from, or empty.
	RenamedFrom string
	// Analyzer is set by @index(fulltext).
	Analyzer Analyzer
}

// ID, Src and Dst stand for an entity's id and an edge's endpoints wherever a
// property names a column. No type lists them among its properties.
var (
	ID  = &Property{Name: "id", Type: Type{Scalar: String}, Index: -1}
	Src = &Property{Name: "src", Type: Type{Scalar: String}, Index: -2}
	Dst = &Property{Name: "dst", Type: Type{Scalar: String}, Index: -3}
)

// Names returns the names of properties.
func Names(properties []*Property) []string {
	names := make([]string, len(properties))
	for i, p := range properties {
		names[i] = p.Name
	}
	return names
}

// A Range bounds a number, inclusively. A bound is decimal text, or empty.
type Range struct {
	Property *Property
	Min, Max string
}

// A Check is a pattern that a String must hold a match of.
type Check struct {
	Property *Property
	Pattern  *regexp.Regexp
}

// A Card bounds the edges that leave one node. Max is negative when unbounded.
type Card struct{ Min, Max int64 }
