package emit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oapi-codegen/oapi-codegen/v2/pkg/codegen"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// maxTypes stops schemas whose combinations multiply. GitHub's need about 7,000.
const maxTypes = 200_000

// A namedType is one Go type, and a component of the private document. There
// every schema is flat: it has no allOf, and refers to all that needs a name.
type namedType struct {
	name   string
	schema *openapi3.Schema
	Doc    string
	Enum   []constant
	// InXML is true for a struct that travels as XML, and Element describes it as a root.
	InXML   bool
	Element *surface.XMLPlace
	// Elsewhere is true when another file of the package declares the type.
	Elsewhere bool

	Discriminator string
	Tags          []variantTag
	// DefaultVariant is the one for any other tag, if there is one.
	DefaultVariant string
	// textTags is true when the discriminator is a string, which From can fill in.
	textTags bool
}

// A use is the Go type of one place: a named one, or one that needs no name.
type use struct {
	named  *namedType
	inline *openapi3.Schema
	// nullable is true where null is a value.
	nullable bool
}

func (u use) isAny() bool {
	return u.named == nil && u.inline.Type == nil && u.inline.Extensions[extGoType] == nil
}

// isMethodless reports whether the type is a pointer or an interface.
func (u use) isMethodless() bool {
	schema := u.inline
	if u.named != nil {
		schema = u.named.schema
	}
	goType, _ := schema.Extensions[extGoType].(string)
	return u.isAny() || goType == "any" || goType == "interface{}" || strings.HasPrefix(goType, "*")
}

// ref returns a schema for the private document that the caller may annotate.
func (u use) ref() *openapi3.SchemaRef {
	if u.named == nil {
		schema := *u.inline
		schema.Nullable = u.nullable
		return &openapi3.SchemaRef{Value: &schema, Extensions: map[string]any{}}
	}
	// oapi-codegen takes the name from the component and all else from Value. A
	// stub keeps it from walking the same models again at every reference.
	stub := &openapi3.Schema{Type: &openapi3.Types{"string"}, Nullable: u.nullable, Extensions: map[string]any{}}
	for _, key := range []string{extGoType, extSkipPointer} {
		if value, ok := u.named.schema.Extensions[key]; ok {
			stub.Extensions[key] = value
		}
	}
	return &openapi3.SchemaRef{Ref: "#/components/schemas/" + u.named.name, Value: stub, Extensions: map[string]any{}}
}

// element is ref for the elements of a slice or map, where any holds null itself.
func (u use) element() *openapi3.SchemaRef {
	u.nullable = u.nullable && !u.isAny()
	return u.ref()
}

// nameComponents gives the document's own schemas first pick of the type names.
func (g *generator) nameComponents() {
	packages := g.mappedFiles()
	for _, m := range g.doc.Root.Get("components").Get("schemas").Members() {
		if g.components[m.Value] == nil {
			name := componentName(m.Value, m.Key)
			name = g.names.claim(name, name+"Model")
			g.components[m.Value] = &component{name: name, mapped: g.mappedType(m.Value, packages)}
		}
	}
	for _, section := range []string{"parameters", "requestBodies", "responses", "headers"} {
		for _, m := range g.doc.Root.Get("components").Get(section).Members() {
			g.shared[m.Value] = exported(m.Key)
		}
	}
}

func componentName(n *document.Node, key string) string {
	return cmp.Or(explicitName(n, extTypeName), explicitName(n, extGoName), exported(key))
}

type component struct {
	name string
	// mapped is the type that another file declares for it, if any does.
	mapped string
	// named is nil until the component is needed.
	named *namedType
}

// declareComponents declares the schemas that no operation refers to as well:
// those of events, of details and of a discriminator's variants.
func (g *generator) declareComponents() {
	for _, m := range g.doc.Root.Get("components").Get("schemas").Members() {
		if c := g.components[m.Value]; c.mapped == "" {
			if u := g.use("", g.model.Of(m.Value)); c.named == nil {
				g.alias(c.name, m.Value, u)
			}
		}
	}
}

// alias declares another name for a type.
func (g *generator) alias(name string, source *document.Node, u use) {
	g.newType(name, source).schema.Extensions[extGoType] = g.spelling(u)
}

// spelling returns a type as Go code writes it, leaving null aside.
func (g *generator) spelling(u use) string { return g.goSchema(u).TypeDecl() }

func (g *generator) goSchema(u use) codegen.Schema {
	u.nullable = false
	schema, err := codegen.GenerateGoSchema(u.ref(), nil)
	g.failure = cmp.Or(g.failure, err)
	return schema
}

// use returns the type of a value. Hint names it, if it needs a name and has none.
func (g *generator) use(hint string, s *model.Schema) use {
	u := g.typeOf(hint, s)
	u.nullable = s.HoldsNull()
	return u
}

func (g *generator) typeOf(hint string, s *model.Schema) use {
	held := (*model.Schema).Held
	if g.customType(s) != "" {
		held = func(s *model.Schema) *model.Schema { return s }
	}
	s = held(s)
	if g.customType(s) == "" && s.IsUntyped() || len(g.types) > maxTypes {
		return use{inline: &openapi3.Schema{}}
	}
	key := s.Key()
	// The innermost component with this key defines the type; the others are aliases.
	for _, part := range slices.Backward(s.Parts) {
		if c := g.components[part]; c != nil && held(g.model.Of(part)).Key() == key {
			if c.named == nil {
				c.named = g.newType(c.name, part)
				if c.mapped == "" {
					g.define(c.named, held(g.model.Of(part)))
				} else {
					c.named.schema.Extensions[extGoType], c.named.Elsewhere = c.mapped, c.mapped == c.name
				}
			}
			return use{named: c.named}
		}
	}
	if !g.needsName(s) {
		t := &namedType{name: hint, schema: &openapi3.Schema{Extensions: map[string]any{}}}
		g.define(t, s)
		return use{inline: t.schema}
	}
	if g.hoisted[key] == nil {
		g.hoisted[key] = g.newType(g.names.claim(cmp.Or(g.inlineName(s), hint)), nil)
		g.define(g.hoisted[key], s)
	}
	return use{named: g.hoisted[key]}
}

// inlineName returns the x-go-type-name of a schema that is no component.
func (g *generator) inlineName(s *model.Schema) string {
	for _, part := range s.Parts {
		if name := explicitName(part, extTypeName); name != "" && g.components[part] == nil {
			return name
		}
	}
	return ""
}

// needsName is true for all that has methods, constants or fields, and for the
// slices and maps that build on a component, through which they could recur.
func (g *generator) needsName(s *model.Schema) bool {
	switch {
	case g.customType(s) != "":
		return false
	case s.IsUnion():
		return true
	case s.Types.IsScalar():
		return len(g.enumValues(s)) > 0
	}
	return s.Types == model.Object && len(s.Members()) > 0 || s.Name() != ""
}

// newType declares a type. Source, which may be nil, is the schema that documents it.
func (g *generator) newType(name string, source *document.Node) *namedType {
	t := &namedType{name: name, schema: &openapi3.Schema{Extensions: map[string]any{extGoName: name}}}
	description := cmp.Or(prose(source.Get("description").Text()), "is a model of the API.")
	t.Doc = comment(name+" "+description, deprecation(source.Get("deprecated").True()))
	g.types[name], g.spec.Components.Schemas[name] = t, t.schema.NewRef()
	return t
}

func deprecation(deprecated bool) string {
	if deprecated {
		return "Deprecated: the document marks it so."
	}
	return ""
}

// define fills in the type's schema, declaring the types that it refers to.
func (g *generator) define(t *namedType, s *model.Schema) {
	if skip := s.Get(extSkipPointer); skip != nil {
		t.schema.Extensions[extSkipPointer] = skip.True()
	}
	if custom := g.customType(s); custom != "" {
		t.schema.Extensions[extGoType] = custom
		return
	}
	if s.IsUnion() {
		g.defineUnion(t, s)
		return
	}
	t.schema.Type = new(openapi3.Types(s.Types.Names()))
	switch s.Types {
	case model.Object:
		g.defineObject(t, s)
	case model.Array:
		hint := t.name + "Item"
		if g.config.moved && g.types[t.name] != t && s.Items().Types.IsScalar() {
			hint = t.name // as oapi-codegen names the enum of an inline array
		}
		t.schema.Items = g.use(hint, s.Items()).element()
	default:
		if formats := g.formats(s); formats.Resolve(s.GoFormat()) != formats.Default {
			t.schema.Format = s.GoFormat()
		}
		if len(g.enumValues(s)) > 0 {
			g.enums = append(g.enums, func() { g.defineEnum(t, s) })
		}
	}
}

// formats returns the Go types that a scalar has under each format.
func (g *generator) formats(s *model.Schema) codegen.FormatMapping {
	mapping := g.options.OutputOptions.TypeMapping
	switch s.Types {
	case model.Integer:
		return mapping.Integer
	case model.Number:
		return mapping.Number
	case model.Boolean:
		return mapping.Boolean
	}
	return mapping.String
}

// A constant is one value of an enum. Short is a further name for it, if it has one.
type constant struct{ Name, Literal, Short string }

// enumValues returns the listed values that can be Go constants of a scalar's type.
func (g *generator) enumValues(s *model.Schema) []*document.Node {
	goType := g.formats(s).Resolve(s.GoFormat()).Type
	bits, integer := map[string]int{"int": 32, "int32": 32, "int64": 64}[goType]
	return slices.DeleteFunc(slices.Clone(s.Values), func(v *document.Node) bool {
		if s.Types == model.String {
			return v.Kind() != document.String || goType != "string"
		}
		_, err := strconv.ParseInt(v.Text(), 10, bits)
		return s.Types != model.Integer || !integer || v.Kind() != document.Number || err != nil || v.Text() == "-0"
	})
}

// defineEnum names the constants, which yield to the names of types.
func (g *generator) defineEnum(t *namedType, s *model.Schema) {
	names := map[string]string{}
	for _, part := range slices.Backward(s.Parts) {
		values := cmp.Or(part.Get("enum"), s.Get("enum")).Items()
		written := cmp.Or(part.Get("x-enum-varnames"), part.Get("x-enumNames")).Items()
		for i := range min(len(values), len(written)) {
			names[values[i].Text()] = written[i].Text()
		}
	}
	for _, v := range g.enumValues(s) {
		literal := v.Text()
		if s.Types == model.String {
			literal = strconv.Quote(literal)
		}
		short := g.valueName(cmp.Or(names[v.Text()], v.Text()))
		t.Enum = append(t.Enum, constant{g.names.claim(t.name+short, t.name+short+"Value"), literal, short})
	}
}

// keepShortNames leaves a moved project the constants that oapi-codegen names by
// their values alone, which it does for an enum whose names nothing else wants.
func (g *generator) keepShortNames() {
	wanted := map[string]int{}
	for _, t := range g.types {
		for _, c := range t.Enum {
			wanted[c.Short]++
		}
	}
	contested := func(c constant) bool { return wanted[c.Short] > 1 || g.names.has(c.Short) }
	short := g.config.moved && !g.config.codegen.Compatibility.AlwaysPrefixEnumValues
	for _, t := range g.types {
		keep := short && !slices.ContainsFunc(t.Enum, contested)
		for i, c := range t.Enum {
			t.Enum[i].Short = ""
			if keep {
				t.Enum[i].Short = g.names.claim(c.Short)
			}
		}
	}
}
