package model

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// This file decides how Go holds a value. The emitter declares the types that it
// describes, and output schemas promise no more than it says.

// Lists of variants that apply to one value multiply its types. Past these bounds
// it is a plain map, or any.
const (
	maxLists        = 4
	maxCombinations = 64
)

// Held returns s as its Go type holds it: with only the unions that need a type
// for each variant, or as something plainer that holds them all.
func (s *Schema) Held() *Schema {
	if s.held == nil {
		s.held = s.model.Of(nil) // for a variant that leads back here
		s.held = s.simplified()
	}
	return s.held
}

func (s *Schema) simplified() *Schema {
	if len(s.Unions) == 0 {
		return s
	}
	held := *s
	held.held = &held
	// A list that only says which members are required is a matter for validation.
	held.Unions = slices.DeleteFunc(slices.Clone(s.Unions), func(u Union) bool {
		return !u.listed || !slices.ContainsFunc(u.Branches, s.isReshapedBy)
	})
	if len(held.Unions) == 0 {
		return &held
	}
	combinations := 1
	for _, u := range held.Unions {
		combinations = min(combinations*len(u.Branches), maxCombinations+1)
	}
	lists := slices.DeleteFunc(append(s.All("oneOf"), s.All("anyOf")...), func(list *node) bool {
		return len(list.Items()) < 2
	})
	switch {
	case len(lists) > maxLists || len(held.Unions) > 1 && combinations > maxCombinations:
		return &Schema{model: s.model, Types: s.Types}
	case combinations == 1:
		return held.Variant(held.Unions[0].Branches[0]).Held()
	}
	// Variants that are all one kind of scalar need no more than its type.
	types := s.model.Of(held.Unions[0].Branches[0].Written).Types
	alike := len(held.Unions) == 1 && types.IsScalar()
	for _, b := range held.Unions[0].Branches {
		variant := s.model.Of(b.Written)
		if !variant.Constrains() && s.Types == Any {
			return s.model.Of(nil)
		}
		alike = alike && variant.Types == types && !variant.Held().IsUnion() &&
			(types != Number || variant.Format() != "decimal")
	}
	if alike {
		return &Schema{model: s.model, Types: types, Parts: s.Parts, Values: s.Values}
	}
	return &held
}

// isReshapedBy reports whether a branch asks for another Go type than s alone.
func (s *Schema) isReshapedBy(b Branch) bool {
	variant := s.model.Of(b.Written)
	if variant.Held().IsUnion() || !variant.implied && variant.Types != Any && variant.Types != s.Types {
		return true
	}
	additional := variant.Get("additionalProperties")
	return !s.Types.IsScalar() &&
		(variant.Has("properties", "items", "prefixItems", "enum", "const") || additional != nil && !additional.False())
}

// IsUnion reports whether a held schema has a Go type for each of several forms.
func (s *Schema) IsUnion() bool {
	return len(s.Unions) > 0 || s.Types != Any && len(s.Types.Names()) > 1
}

// IsUntyped reports whether a held schema has the Go type any.
func (s *Schema) IsUntyped() bool { return len(s.Unions) == 0 && (s.Types == Any || s.Types == 0) }

// HoldsNull reports whether the Go type of s tells null from other values. A
// schema that says nothing of its type must ask for that outright.
func (s *Schema) HoldsNull() bool { return s.Nullable() && (s.Constrains() || s.StatesNull()) }

// Variant returns the schema of one variant of a held union. What the schema says
// beside its list goes into each, so that any variant is a whole value.
func (s *Schema) Variant(b Branch) *Schema {
	own := s.model.Of(b.Written)
	complete := len(s.Unions) == 1 && own.Constrains() && !s.Has("items") &&
		(len(s.Types.Names()) != 1 || own.Types == s.Types) &&
		!slices.ContainsFunc(s.Members(), func(name string) bool {
			return !own.names(name) || s.Requires(name) && !own.Requires(name)
		})
	if complete {
		return own
	}
	return s.model.Of(s.model.join(b.Written, s.Node()))
}

// Only returns a held schema of several types with just the named one.
func (s *Schema) Only(typeName string) *Schema {
	one := *s
	one.Types, one.held = schema.TypeNamed(typeName), &one
	return &one
}

// Shaping returns the parts that make the Go type differ from the plainest of its
// kind. What only narrows the values, such as a pattern, does not.
func (s *Schema) Shaping() []*node {
	return slices.DeleteFunc(slices.Clone(s.Parts), func(part *node) bool {
		return !slices.ContainsFunc(s.Unions, func(u Union) bool { return u.listed && u.owner == part }) &&
			!slices.ContainsFunc(part.Members(), isShaping)
	})
}

func isShaping(m document.Member) bool {
	switch m.Key {
	case "properties", "required", "additionalProperties", "patternProperties", "unevaluatedProperties",
		"dependentSchemas", "then", "else", "items", "prefixItems", "enum", "const", "x-go-type":
		return !m.Value.False()
	}
	return false
}

// GoFormat returns the format that picks the Go type of a held scalar.
func (s *Schema) GoFormat() string {
	switch {
	case !s.Types.IsScalar():
		return ""
	case s.Format() == "" && s.Get("contentEncoding").Text() == "base64":
		return "byte"
	}
	return s.Format()
}

// Key is equal for two held schemas that can share a Go type.
func (s *Schema) Key() string {
	key := fmt.Appendf(nil, "%d %s %d", s.Types, s.GoFormat(), len(s.Unions))
	for _, part := range s.Shaping() {
		key = fmt.Appendf(key, "%p", part)
	}
	return string(key)
}

// Fields names the members of a held object that have a struct field.
func (s *Schema) Fields() []string {
	return slices.DeleteFunc(s.Members(), func(name string) bool { return !FitsTag(name) })
}

// Field returns the schema of a struct field.
func (s *Schema) Field(name string) *Schema {
	if !s.Declares(name) {
		if rest := s.Rest(); rest != nil {
			return rest
		}
	}
	return s.Property(name)
}

// Rest returns the schema of the members of a held object that have no field, or
// nil if the schema expects none.
func (s *Schema) Rest() *Schema {
	if s.Has("patternProperties") || len(s.Fields()) < len(s.members) {
		return s.model.Of(nil)
	}
	others := append(s.All("additionalProperties"), s.All("unevaluatedProperties")...)
	others = slices.DeleteFunc(others, (*node).False)
	if len(others) == 0 && !s.isExtended() {
		return nil
	}
	var joined *node
	for _, n := range slices.Backward(others) {
		if len(n.Members()) > 0 {
			joined = s.model.join(n, joined)
		}
	}
	return s.model.Of(joined)
}

// isExtended reports whether conditions, branches or subtypes declare further members.
func (s *Schema) isExtended() bool {
	shaping := s.Shaping()
	if len(shaping) > 0 && shaping[0].Get("discriminator") != nil {
		return true
	}
	subschemas := s.Conditionals()
	for _, list := range append(s.All("oneOf"), s.All("anyOf")...) {
		for _, branch := range list.Items() {
			if own := s.model.Of(branch); len(own.Properties) == 0 && !own.Has("oneOf", "anyOf") {
				subschemas = append(subschemas, own)
			}
		}
	}
	unknown := func(name string) bool { return !s.names(name) }
	return slices.ContainsFunc(subschemas, func(sub *Schema) bool {
		nested := len(sub.Unions) > 0 || sub.Has("then", "else", "dependentSchemas", "patternProperties")
		return nested || sub.additional != nil || slices.ContainsFunc(sub.Members(), unknown)
	})
}

// FitsTag reports whether a struct tag can name a property. Any other is kept
// among the additional properties, where nothing is sure of it.
func FitsTag(name string) bool {
	return name != "" && name != "-" && !strings.ContainsFunc(name, func(r rune) bool {
		return strings.ContainsRune(",\\'\"`", r) || !unicode.IsGraphic(r)
	})
}

// OneWay reports whether any part is marked readOnly or writeOnly, which makes
// the value's field a pointer.
func (s *Schema) OneWay() bool {
	return slices.ContainsFunc(append(s.All(string(Request)), s.All(string(Response))...), (*node).True)
}

// MayBeLeftOut reports whether a property can be missing though it is required:
// it travels one way, or only some callers may see it.
func (s *Schema) MayBeLeftOut() bool {
	secret := func(s *Schema) bool { return s.Has("x-policy") }
	return s.OneWay() || secret(s) || slices.ContainsFunc(s.Branches(), secret)
}

// AlwaysHas reports whether every answer made from a held object has a member.
func (s *Schema) AlwaysHas(name string) bool {
	return s.Requires(name) && !s.Field(name).MayBeLeftOut() && !s.Field(name).isEndless()
}

// isEndless reports whether required objects lead from s round in a ring. No
// finite value has them all, and Go code makes one of them a pointer.
func (s *Schema) isEndless() bool {
	held := s.Held()
	if held.Types != Object || s.Nullable() {
		return false
	}
	if s.endless == nil {
		s.endless = new(true) // for whatever leads back here meanwhile
		*s.endless = slices.ContainsFunc(held.Required, func(name string) bool { return held.Field(name).isEndless() })
	}
	return *s.endless
}
