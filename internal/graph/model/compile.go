package model

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/suggest"
)

// maxProperties keeps a type within the columns that one table may have.
const maxProperties = 1000

// Parse compiles a schema. The error joins a [*Diagnostic] for each problem, in
// the order of the text; a syntax error comes alone.
func Parse(source string) (*Schema, error) {
	tokens := slices.Collect(Tokens(source))
	words := make([]string, len(tokens)-1)
	for i := range words {
		words[i] = layout.Replace(tokens[i].Text)
	}
	c := &compiler{
		Parser:     Parser{Rest: tokens},
		schema:     &Schema{Source: source, Canonical: strings.Join(words, " ")},
		interfaces: map[string][]propertyDecl{},
		declared:   map[string]Token{},
	}
	if _, err := Try(c.compile); err != nil {
		return nil, err
	}
	if len(c.problems) == 0 {
		c.schema.Warnings = inOrder(c.warnings)
		return c.schema, nil
	}
	var errs []error
	for _, d := range inOrder(c.problems) {
		errs = append(errs, &d)
	}
	return nil, errors.Join(errs...)
}

// inOrder sorts diagnostics, and drops the repeats that an interface gives.
func inOrder(all []Diagnostic) []Diagnostic {
	slices.SortStableFunc(all, func(a, b Diagnostic) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return slices.Compact(all)
}

type compiler struct {
	Parser
	schema     *Schema
	interfaces map[string][]propertyDecl
	declared   map[string]Token
	problems   []Diagnostic
	warnings   []Diagnostic
}

func (c *compiler) errorf(at Position, format string, args ...any) {
	c.problems = append(c.problems, *at.Errorf(format, args...))
}

func (c *compiler) compile() *Schema {
	var declarations []declaration
	for c.Peek(0).Class != End {
		d := c.declaration()
		declarations = append(declarations, d)
		c.declare(d)
		if d.keyword == "interface" {
			c.interfaces[d.name.Text] = d.properties
			c.properties(&EntityType{}, nil, d.properties)
		}
	}
	for _, kind := range []Kind{Node, Edge} {
		for _, d := range declarations {
			if Kind(d.keyword) == kind {
				c.schema.Types = append(c.schema.Types, c.entityType(d))
			}
		}
	}
	slices.SortFunc(c.schema.Types, func(a, b *EntityType) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name))
	})
	for i, t := range c.schema.Types {
		t.Index, t.Number = i, i
	}
	return c.schema
}

func (c *compiler) declare(d declaration) {
	key, name := d.name.Text, d.name
	if d.keyword == "edge" {
		key = "edge " + strings.ToLower(key)
	}
	switch first, taken := c.declared[key]; {
	case !taken:
		c.declared[key] = name
	case first.Text == name.Text:
		c.errorf(name.Position, "%s is already declared on line %d", name.Text, first.Line)
	default:
		c.errorf(name.Position, "edge %s differs only in case from %s on line %d", name.Text, first.Text, first.Line)
	}
}

func (c *compiler) entityType(d declaration) *EntityType {
	t := &EntityType{Kind: Kind(d.keyword), Name: d.name.Text}
	if t.Kind == Edge {
		t.From, t.To = c.endpoint(d.from), c.endpoint(d.to)
	}
	var inherited []propertyDecl
	for _, name := range d.implements {
		properties, known := c.interfaces[name.Text]
		if !known {
			hint := suggest.Hint(name.Text, slices.Sorted(maps.Keys(c.interfaces)))
			c.errorf(name.Position, "unknown interface %s%s", name.Text, hint)
		}
		t.Interfaces, inherited = append(t.Interfaces, name.Text), append(inherited, properties...)
	}
	slices.Sort(t.Interfaces)
	c.properties(t, inherited, d.properties)
	for _, apply := range d.notes {
		apply(t)
	}
	return t
}

func (c *compiler) endpoint(name Token) *EntityType {
	t := c.schema.Lookup(Node, name.Text)
	if t == nil {
		c.errorf(name.Position, "unknown node type %s%s", name.Text, suggest.Hint(name.Text, c.schema.Names(Node)))
	}
	return t
}

// properties declares t's properties and applies their notes. An inherited one
// may be stated again with the same type.
func (c *compiler) properties(t *EntityType, inherited, own []propertyDecl) {
	all := slices.Concat(inherited, own)
	stated := map[string]bool{}
	for i, d := range all {
		switch p := t.Property(d.name.Text); {
		case stated[d.name.Text]:
			c.errorf(d.name.Position, "property %s is declared twice", d.name.Text)
		case p != nil && p.Type.String() != d.typ.String():
			c.errorf(d.name.Position, "property %s is already declared as %s", p.Name, p.Type)
		case len(t.Properties) == maxProperties:
			c.errorf(d.name.Position, "a type may have at most %d properties", maxProperties)
			return
		case p == nil:
			place := len(t.Properties)
			t.Properties = append(t.Properties, &Property{Name: d.name.Text, Type: d.typ, Index: place, Number: place})
		}
		stated[d.name.Text] = i >= len(inherited)
	}
	var key Token
	var keyNames []Token
	for _, d := range all {
		for _, apply := range d.notes {
			apply(t, t.Property(d.name.Text))
		}
		if d.key != nil && !slices.ContainsFunc(keyNames, func(k Token) bool { return k.Text == d.name.Text }) {
			key, keyNames = *d.key, append(keyNames, d.name)
		}
	}
	if keyNames != nil {
		c.tuple(t, key, c.declaredProperty, keyNames...)
	}
}
