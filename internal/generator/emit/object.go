package emit

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oapi-codegen/oapi-codegen/v2/pkg/codegen"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// defineObject makes a struct, or a map if no member has a name.
func (g *generator) defineObject(t *namedType, s *model.Schema) {
	fields := newNamespace("AdditionalProperties", "MarshalJSON", "UnmarshalJSON", "MarshalXML", "UnmarshalXML")
	inXML := g.inXML[s.Key()]
	t.InXML = inXML && len(s.Fields()) > 0
	if t.InXML && s.Has("xml") && surface.IsXMLName(s.XMLRoot().Name) {
		t.Element = new(s.XMLRoot())
	}
	for _, member := range s.Fields() {
		name := g.fieldName(member, s.Declarations(member)...)
		if g.isVisitor(name) {
			name += "Field"
		}
		name = fields.claim(name)
		ref := g.memberUse(t.name+name, s, s.Field(member)).ref()
		annotate(ref, s, member)
		if inXML {
			tags := map[string]any{"xml": xmlTag(s, member)}
			written, _ := ref.Extensions[extExtraTags].(map[string]any)
			maps.Copy(tags, written)
			ref.Extensions[extExtraTags] = tags
		}
		addField(t.schema, member, name, ref, s.Requires(member))
	}
	if rest := s.Rest(); rest != nil {
		t.schema.AdditionalProperties.Schema = g.memberUse(t.name+"Value", s, rest).element()
	}
}

// addField adds a member to a struct, after those that it has.
func addField(object *openapi3.Schema, member, name string, ref *openapi3.SchemaRef, required bool) {
	ref.Extensions[extGoName], ref.Extensions[extOrder] = name, float64(len(object.Properties))
	object.WithPropertyRef(member, ref)
	if required {
		object.Required = append(object.Required, member)
	}
}

// memberUse is use for a member of an object. A merge patch must tell null from
// absent, so its members are never mere pointers.
func (g *generator) memberUse(hint string, object, member *model.Schema) use {
	u := g.use(hint, member)
	if !g.config.pointers || !object.IsPatch() {
		return u
	}
	exact := map[string]any{extGoType: "nullable.Nullable[" + g.spelling(u) + "]", extSkipPointer: true}
	return use{inline: &openapi3.Schema{Extensions: exact}}
}

// isVisitor reports whether a name is that of a method of response objects,
// which any struct may become.
func (g *generator) isVisitor(name string) bool {
	rest, starts := strings.CutPrefix(name, "Visit")
	operation, ends := strings.CutSuffix(rest, "Response")
	return starts && ends && g.operations.has(operation)
}

func (g *generator) fieldName(wire string, declarations ...*document.Node) string {
	for _, n := range declarations {
		// On a component, x-go-name names the type.
		if name := explicitName(n, extGoName); name != "" && g.components[n] == nil {
			return name
		}
	}
	if g.options.OutputOptions.Naming.Properties.LeadingUnderscore == codegen.LeadingUnderscoreDrop {
		wire = cmp.Or(strings.TrimLeft(wire, "_"), wire)
	}
	return exported(wire)
}

// annotate gives a property's schema what oapi-codegen makes its field from.
func annotate(ref *openapi3.SchemaRef, object *model.Schema, member string) {
	ref.Value.ReadOnly = object.Field(member).OneWay()
	for _, n := range object.Declarations(member) {
		ref.Value.Description = cmp.Or(ref.Value.Description, prose(n.Get("description").Text()))
		ref.Value.Deprecated = ref.Value.Deprecated || n.Get("deprecated").True()
		if skip := n.Get(extSkipPointer); skip != nil {
			ref.Extensions[extSkipPointer] = skip.True()
		}
		if tags := extraTags(n); len(tags) > 0 {
			ref.Extensions[extExtraTags] = tags
		}
	}
	if ref.Value.Deprecated {
		ref.Extensions["x-deprecated-reason"] = "the document marks it so."
	}
}

// byValue reports whether oapi-codegen gives the member a field with no pointer.
func (g *generator) byValue(s *openapi3.Schema, name string) bool {
	p := s.Properties[name]
	skip, stated := cmp.Or(p.Extensions[extSkipPointer], p.Value.Extensions[extSkipPointer]).(bool)
	if !stated {
		skip = g.options.OutputOptions.PreferSkipOptionalPointer
	}
	return !p.Value.Nullable && (skip || slices.Contains(s.Required, name) && !p.Value.ReadOnly)
}

// breakCycles makes a pointer of one field in each ring of structs that hold one
// another by value. No finite value has all of those members.
func (g *generator) breakCycles() {
	const entered, left = 1, 2
	state := map[*namedType]int{}
	var visit func(*namedType)
	visit = func(m *namedType) {
		state[m] = entered
		for _, name := range slices.Sorted(maps.Keys(m.schema.Properties)) {
			p := m.schema.Properties[name]
			next := g.types[path.Base(p.Ref)]
			if next == nil || next.schema.Properties == nil || !g.byValue(m.schema, name) {
				continue
			}
			switch state[next] {
			case entered:
				m.schema.Required = slices.DeleteFunc(m.schema.Required, func(r string) bool { return r == name })
				p.Extensions[extSkipPointer] = false
			case 0:
				visit(next)
			}
		}
		state[m] = left
	}
	for _, name := range slices.Sorted(maps.Keys(g.types)) {
		if state[g.types[name]] == 0 {
			visit(g.types[name])
		}
	}
}
