package emit

import (
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// This file has the models of multipart and XML bodies, which a request object has
// beside its reader.

// defineForm returns the model of a multipart body: its properties, with those of
// its alternatives, and an api.File for each file.
func (g *generator) defineForm(name string, s *model.Schema, declared surface.Media) string {
	t := g.newType(name, nil)
	t.schema.Type = &openapi3.Types{"object"}
	fields := newNamespace()
	for _, f := range declared.Fields {
		value := s.Find(f.Name)
		if value == nil || !model.FitsTag(f.Name) {
			continue
		}
		field := fields.claim(g.fieldName(f.Name, s.Declarations(f.Name)...))
		var ref *openapi3.SchemaRef
		if f.File {
			ref = fileUse(value).ref()
		} else {
			ref = g.use(name+field, value).ref()
		}
		annotate(ref, s, f.Name)
		if f.File {
			ref.Extensions[extExtraTags] = map[string]any{"json": "-", "file": f.Name}
		}
		addField(t.schema, f.Name, field, ref, s.Requires(f.Name))
	}
	return name
}

func fileUse(s *model.Schema) use {
	file := map[string]any{extGoType: "api.File"}
	isArray := func(s *model.Schema) bool { return s.Types == model.Array }
	if isArray(s) || slices.ContainsFunc(s.Branches(), isArray) {
		file = map[string]any{extGoType: "[]api.File", extSkipPointer: true}
	}
	return use{inline: &openapi3.Schema{Extensions: file}}
}

// findXML notes the objects that a value in XML can hold, which get xml tags. It
// runs first, since JSON may use their types too.
func (g *generator) findXML(ops []*operation) {
	var contents []compile.Content
	for _, op := range ops {
		contents = append(contents, op.source.Bodies...)
		for _, o := range op.source.Outcomes {
			contents = append(contents, o.Content...)
		}
	}
	for _, c := range contents {
		if c.Schema.IsXML(c.Type) {
			g.markXML(c.Schema)
		}
	}
	// Another package's operations may send any component that speaks of XML.
	for _, component := range g.doc.Root.Get("components").Get("schemas").Members() {
		s := g.model.Of(component.Value)
		placed := func(name string) bool { return s.Property(name).Has("xml") }
		if s.Has("xml") || slices.ContainsFunc(s.Properties, placed) {
			g.markXML(s)
		}
	}
}

func (g *generator) markXML(s *model.Schema) {
	if key := s.Held().Key(); !s.IsAny() && !g.inXML[key] {
		g.inXML[key] = true
		g.markXML(s.Items())
		for _, name := range s.Properties {
			g.markXML(s.Property(name))
		}
	}
}

// xmlTag returns the tag by which encoding/xml finds a member.
func xmlTag(object *model.Schema, member string) string {
	place := object.Field(member).XML(member)
	switch {
	case place.Text:
		return ",chardata"
	case !surface.IsXMLName(place.Name) || place.Wrapper != "" && !surface.IsXMLName(place.Wrapper):
		return "-"
	}
	text := strings.TrimPrefix(place.Wrapper+">"+place.Name, ">")
	if place.Attribute {
		text += ",attr"
	}
	if !object.AlwaysHas(member) {
		text += ",omitempty"
	}
	return text
}
