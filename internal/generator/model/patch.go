package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// OfBody returns the schema of a request body of one of the media types in content.
// Documents describe a merge patch by the schema of what it changes, and may offer
// plain JSON of that schema as another name for it.
func (m *Model) OfBody(content *node, mediaType string) *Schema {
	written := content.Get(mediaType).Resolved().Get("schema")
	isPatch := slices.ContainsFunc(content.Members(), func(other document.Member) bool {
		synonym := wire.Essence(mediaType) == "application/json" && other.Value.Get("schema").Equal(written)
		return strings.HasSuffix(wire.Essence(other.Key), "merge-patch+json") && (other.Key == mediaType || synonym)
	})
	if isPatch {
		return m.Of(m.Of(written).patch())
	}
	return m.Of(written)
}

// IsPatch reports whether s is an object within a merge patch.
func (s *Schema) IsPatch() bool {
	return slices.ContainsFunc(s.Parts, func(part *node) bool { return s.model.patches[part] })
}

// patch returns the schema of a merge patch to a value of s. At any depth but
// within an array, which is replaced whole, each member may be absent or null.
func (s *Schema) patch() *node {
	if !s.hasMembers() || s.isWrittenAsPatch() {
		return s.Reference()
	}
	at := s.Node()
	if s.patched == nil {
		s.patched = at.NewObject() // for the members that lead back here
		s.model.patches[s.patched] = true
		if name := s.Name(); name != "" {
			s.model.names[s.patched] = name + "Patch"
		}
		*s.patched = *at.NewObject(s.patchKeywords()...)
	}
	if s.model.names[s.patched] != "" {
		return s.patched.NewReference()
	}
	return s.patched
}

func (s *Schema) hasMembers() bool {
	return s.Types&Object != 0 && (len(s.members)+len(s.Unions) > 0 || s.additional != nil)
}

// isWrittenAsPatch reports whether the author has already made each member
// optional and nullable, so that the schema can keep its name and its Go type.
func (s *Schema) isWrittenAsPatch() bool {
	differs := func(name string) bool { return !s.Property(name).HoldsNull() || s.Property(name).hasMembers() }
	return len(s.Required)+len(s.Unions) == 0 && s.additional == nil && !slices.ContainsFunc(s.Properties, differs)
}

func (s *Schema) patchKeywords() []document.Member {
	at := s.Node()
	removable := func(value *Schema, declarations ...*node) *node {
		made := []document.Member{keyword("anyOf", at.NewArray(cmp.Or(value.patch(), at.NewObject()), s.model.null))}
		for _, name := range []string{"description", "x-go-name", "x-oapi-codegen-extra-tags"} {
			made = append(made, keyword(name, (&Schema{Parts: declarations}).Get(name)))
		}
		return at.NewObject(made...)
	}
	var keywords, properties []document.Member
	for _, name := range []string{"description", "deprecated", "readOnly", "writeOnly", "x-policy"} {
		keywords = append(keywords, keyword(name, s.Get(name)))
	}
	if s.Types != Any {
		var names []*node
		for _, name := range s.Types.Names() {
			names = append(names, at.NewString(name))
		}
		keywords = append(keywords, keyword("type", at.NewArray(names...)))
	}
	for _, name := range s.Members() {
		properties = append(properties, keyword(name, removable(s.Field(name), s.Declarations(name)...)))
	}
	if properties != nil {
		keywords = append(keywords, keyword("properties", at.NewObject(properties...)))
	}
	if rest := s.Rest(); rest != nil {
		keywords = append(keywords, keyword("additionalProperties", removable(rest)))
	} else if s.Closed {
		keywords = append(keywords, keyword("additionalProperties", s.Get("additionalProperties")))
	}
	// A patch need not say which variant it changes, so any of them will do.
	var choices []*node
	for _, u := range slices.DeleteFunc(slices.Clone(s.Unions), func(u Union) bool { return !u.listed }) {
		var variants []*node
		for _, b := range u.Branches {
			variants = append(variants, s.model.Of(b.Written).patch())
		}
		if variants != nil {
			choices = append(choices, at.NewObject(keyword("anyOf", at.NewArray(variants...))))
		}
	}
	if choices != nil {
		keywords = append(keywords, keyword("allOf", at.NewArray(choices...)))
	}
	return keywords
}
