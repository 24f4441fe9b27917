package model

import (
	"slices"

	"github.com/lockstep/lockstep/internal/core/schema"
)

// Types is a set of JSON types. Here it never holds null.
type Types = schema.Types

// The JSON types.
const (
	Boolean = schema.Boolean
	Integer = schema.Integer
	Number  = schema.Integer | schema.Fraction
	String  = schema.String
	Array   = schema.Array
	Object  = schema.Object
	Any     = Boolean | Number | String | Array | Object
)

// declaredTypes reads the value of a type keyword, null included.
func declaredTypes(written *node) Types {
	types := schema.TypeNamed(written.Text())
	for _, name := range written.Items() {
		types |= schema.TypeNamed(name.Text())
	}
	return types
}

// A Schema is all that a document says about one value, with $ref and allOf merged.
type Schema struct {
	// Parts holds every schema that applies to the value, outermost first.
	Parts []*node
	// Types is those declared, or else those that the other keywords imply.
	Types Types
	// Values holds what enum and const leave, or is nil for no such list.
	Values []*node
	// Properties and Required name members, in the order of the document.
	Properties, Required []string
	// Closed is true when a part refuses undeclared members.
	Closed bool
	// Unions holds the choices that are still open.
	Unions []Union

	model             *Model
	implied           bool
	members           map[string]member
	items, additional *node
	// alternatives counts the subschemas that a validator may try on one value.
	alternatives int
	// loops holds the subschemas that would apply this one to the same value again.
	loops []*node
	// interdependent is true when the parts cannot be validated one by one.
	interdependent bool
	building       bool

	// These are worked out on first use.
	held    *Schema
	patched *node
	endless *bool
}

type member struct {
	declarations []*node
	// schema joins the declarations.
	schema   *node
	required bool
}

// IsAny reports whether there is no schema at all.
func (s *Schema) IsAny() bool { return s.Parts == nil }

// Constrains reports whether the schema has a type or a choice of them.
func (s *Schema) Constrains() bool { return s.Types != Any || len(s.Unions) > 0 }

// Node returns the schema as written, or nil if there is none.
func (s *Schema) Node() *node {
	if s.IsAny() {
		return nil
	}
	return s.Parts[0]
}

// Reference is Node, for use within another schema: a component is referred to.
func (s *Schema) Reference() *node {
	if s.model.names[s.Node()] != "" {
		return s.Node().NewReference()
	}
	return s.Node()
}

// Name returns the key of the outermost component among the parts, or "".
func (s *Schema) Name() string {
	for _, part := range s.Parts {
		if name := s.model.names[part]; name != "" {
			return name
		}
	}
	return ""
}

// Get returns the outermost value of a keyword.
func (s *Schema) Get(keyword string) *node {
	for _, part := range s.Parts {
		if v := part.Get(keyword); v != nil {
			return v
		}
	}
	return nil
}

// All returns a keyword's value in each part that has it.
func (s *Schema) All(keyword string) (values []*node) {
	for _, part := range s.Parts {
		if v := part.Get(keyword); v != nil {
			values = append(values, v)
		}
	}
	return values
}

// Has reports whether any part has one of the keywords.
func (s *Schema) Has(keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return s.Get(keyword) != nil })
}

// Description returns the outermost description.
func (s *Schema) Description() string { return s.Get("description").Text() }

// Format returns the outermost format.
func (s *Schema) Format() string { return s.Get("format").Text() }

// IsFile reports whether the value is raw bytes where a media type allows them.
func (s *Schema) IsFile() bool { return s.Types&String != 0 && s.Format() == "binary" }

// Items returns the schema that every item of an array fits.
func (s *Schema) Items() *Schema { return s.model.Of(s.items) }

// Inner returns the outermost schema under a keyword that holds one.
func (s *Schema) Inner(keyword string) *Schema { return s.model.Of(s.Get(keyword)) }

// Additional returns the schema of an object's undeclared members.
func (s *Schema) Additional() *Schema { return s.model.Of(s.additional) }

// Property returns the schema of a declared member; of any other, any value.
func (s *Schema) Property(name string) *Schema { return s.model.Of(s.members[name].schema) }

// Declarations returns what each part writes under properties for a member.
func (s *Schema) Declarations(name string) []*node { return s.members[name].declarations }

// Declares reports whether a member is among the properties.
func (s *Schema) Declares(name string) bool { return s.Declarations(name) != nil }

// Requires reports whether a member is required.
func (s *Schema) Requires(name string) bool { return s.members[name].required }

func (s *Schema) names(member string) bool { return s.Declares(member) || s.Requires(member) }

// Members names the properties, and then the members that are only required.
func (s *Schema) Members() []string {
	return slices.Concat(s.Properties, slices.DeleteFunc(slices.Clone(s.Required), s.Declares))
}

// AllProperties names the properties, with those of the alternatives. [Schema.Find] has each.
func (s *Schema) AllProperties() []string {
	names := slices.Clone(s.Properties)
	for _, u := range s.Unions {
		for _, branch := range u.Schemas() {
			names = append(names, branch.Properties...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated || s.Find(name) == nil
	})
}

// Conditionals returns the schemas that apply to the value under a condition.
func (s *Schema) Conditionals() (schemas []*Schema) {
	for _, sub := range s.Under("then", "else", "dependentSchemas") {
		schemas = append(schemas, sub.Schema)
	}
	return schemas
}

// Find returns the schema of a member, declared by the object or by one of its
// alternatives, or nil if there can be none. An object that declares no
// properties may have any.
func (s *Schema) Find(name string) *Schema {
	seen := map[*Schema]bool{}
	for queue := []*Schema{s}; len(queue) > 0; queue = queue[1:] {
		switch s := queue[0]; {
		case seen[s] || s.Types&Object == 0:
		case s.Declares(name):
			return s.Property(name)
		case s.additional != nil || len(s.Properties)+len(s.Unions) == 0:
			return s.Additional()
		default:
			seen[s] = true
			for _, u := range s.Unions {
				queue = append(queue, u.Schemas()...)
			}
		}
	}
	return nil
}

// A Direction is the way that a value travels. Its value is the keyword that
// marks the properties that do not travel that way.
type Direction string

// The directions.
const (
	Request  Direction = "readOnly"
	Response Direction = "writeOnly"
)

// Hides reports whether a property stays out of values that travel in d.
func (s *Schema) Hides(name string, d Direction) bool { return s.Property(name).staysOut(d) }

// staysOut reports whether a member with this schema is marked. Only a whole member can be
// left out of an answer, so it is also when its items or one of its alternatives are.
func (s *Schema) staysOut(d Direction) bool {
	if mark := s.Get(string(d)); mark != nil || d == Request {
		return mark.True()
	}
	marked := func(inner *Schema) bool { return inner.Get(string(d)).True() }
	return marked(s.Items()) || slices.ContainsFunc(s.Unions, func(u Union) bool {
		return u.listed && slices.ContainsFunc(u.Schemas(), marked)
	})
}

// Needs reports whether a caller must give a member.
func (s *Schema) Needs(name string) bool {
	return s.Requires(name) && !s.Hides(name, Request) && s.Property(name).Default() == nil
}
