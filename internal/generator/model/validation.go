package model

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// A Validation writes the schemas that the server enforces: JSON Schema 2020-12
// with assertions, and the annotations that [surface.Surface] names.
type Validation struct {
	// MapsNumber, if set, names the formats of number that have the user's own Go type.
	MapsNumber func(format string) bool

	model *Model
	w     Writer
	view  view
	keys  map[definition]string
	// pending holds the schemas that have a key and are not yet written.
	pending []definition
	written map[string]surface.Schema
	// taken counts the schemas that asked for each key.
	taken map[string]int
}

// A view is the form in which a schema is written.
type view struct {
	direction Direction
	// shallow leaves out what is said of items and members, and the unions.
	shallow bool
}

type definition struct {
	schema *node
	view   view
}

// NewValidation returns a writer with no definitions yet.
func (m *Model) NewValidation() *Validation {
	return &Validation{
		model: m, keys: map[definition]string{}, written: map[string]surface.Schema{}, taken: map[string]int{},
	}
}

// Text returns the validation schema of s, or nil for any value.
func (v *Validation) Text(s *Schema, d Direction) surface.Schema {
	return v.text(s.Reference(), view{direction: d})
}

func (v *Validation) text(n *node, form view) surface.Schema {
	if n == nil {
		return nil
	}
	v.w.Buf, v.view = v.w.Buf[:0], form
	v.subschema(n)
	return bytes.Clone(v.w.Buf)
}

// Definitions returns every schema that those written so far refer to.
func (v *Validation) Definitions() map[string]surface.Schema {
	for ; len(v.pending) > 0; v.pending = v.pending[1:] {
		next := v.pending[0]
		v.w.Buf, v.view = v.w.Buf[:0], next.view
		v.schema(next.schema)
		v.written[v.keys[next]] = bytes.Clone(v.w.Buf)
	}
	return v.written
}

var notInKey = regexp.MustCompile(`[^\w.-]+`)

func (v *Validation) ref(n *node) {
	target := definition{n, v.view}
	key, ok := v.keys[target]
	if !ok {
		base := cmp.Or(notInKey.ReplaceAllString(v.model.names[n], "_"), "inline")
		if v.view.direction == Response {
			base += ".response"
		}
		for key = base; v.taken[key] > 0; key = base + "." + strconv.Itoa(v.taken[base]) {
			v.taken[base]++
		}
		v.taken[key]++
		v.keys[target], v.pending = key, append(v.pending, target)
	}
	v.w.String("$ref", surface.RefPrefix+key)
}

// subschema writes n in place, unless n is written out of its parts: that could
// repeat them without bound.
func (v *Validation) subschema(n *node) {
	switch {
	case n.Kind() == document.Bool:
		v.w.Raw(n.Text())
	case isReference(n):
		v.w.Raw("{")
		v.ref(n.Target())
		v.w.Raw("}")
	case combines(n) && v.mustMerge(v.model.Of(n)):
		v.subschema(n.NewReference())
	default:
		v.schema(n)
	}
}

var combinators = []string{
	"$ref", "allOf", "anyOf", "oneOf", "discriminator", "not", "if", "then", "else", "dependentSchemas", "const",
}

// combines reports whether other schemas apply to the same value as n.
func combines(n *node) bool {
	return slices.ContainsFunc(n.Members(), func(m document.Member) bool { return slices.Contains(combinators, m.Key) })
}

// mustMerge reports whether one part of s changes what another means, as when
// one marks readOnly what another requires.
func (v *Validation) mustMerge(s *Schema) bool {
	if s.interdependent || slices.ContainsFunc(s.Parts, func(part *node) bool { return siblings(s, part) != nil }) {
		return true
	}
	return slices.ContainsFunc(s.Parts[1:], func(part *node) bool {
		if part.Get("properties") == nil && part.Get("required") == nil {
			return false
		}
		own, d := v.model.Of(part), v.view.direction
		differs := func(name string) bool {
			return s.Hides(name, d) != own.Hides(name, d) ||
				own.Declares(name) && v.defaultOf(s.Property(name)) != v.defaultOf(own.Property(name))
		}
		return slices.ContainsFunc(own.Members(), differs)
	})
}

// siblings returns the properties that the other parts of s declare and that
// this one's additionalProperties would take for undeclared. Authors mean allOf
// to merge, and to the letter such a schema refuses its own properties.
func siblings(s *Schema, part *node) (names []string) {
	additional := part.Get("additionalProperties")
	if len(s.Parts) == 1 || !additional.False() && len(additional.Members()) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Properties), func(name string) bool {
		return part.Get("properties").Get(name) != nil
	})
}

func (v *Validation) schema(n *node) {
	if isReference(n) {
		v.subschema(n)
		return
	}
	s, merged, orNull := v.model.Of(n), false, false
	v.defaultOf(s) // for its warning
	if combines(n) {
		merged = v.mustMerge(s)
		exclusive := slices.ContainsFunc(s.Unions, Union.IsExclusive)
		orNull = declaresNull(n) || (merged || exclusive) && s.AdmitsNull()
	}
	if orNull {
		v.w.Raw(`{"anyOf":[{"type":"null"},`)
	}
	v.w.Raw("{")
	v.keywords(n, s, merged, !orNull && declaresNull(n))
	if merged && len(s.Parts) > 1 {
		WriteList(&v.w, "allOf", s.Parts[1:], func(part *node) {
			v.w.Raw("{")
			v.keywords(part, s, true, false)
			v.w.Raw("}")
		})
	}
	v.w.Raw("}")
	if orNull {
		v.w.Raw("]}")
	}
}

// keywords writes what n itself says, as a part of s. When merged, the caller
// writes the other parts.
func (v *Validation) keywords(n *node, s *Schema, merged, nullable bool) {
	// The runtime validates a file's bytes, which no text keyword describes.
	file := n.Get("format").Text() == "binary"
	for _, m := range n.Members() {
		switch value := m.Value; m.Key {
		case "$ref":
			if !merged {
				v.ref(n.Target())
			}
		case "allOf":
			if !merged {
				WriteList(&v.w, m.Key, value.Items(), v.subschema)
			}
		case "anyOf", "oneOf":
			if sole := soleBranch(n, value); sole != nil && !merged {
				name := m.Key
				if n.Get("anyOf") == nil {
					name = "anyOf" // both may admit null
				}
				v.choice(name, []*node{sole}, len(value.Items()) > 1)
			}
		case "type":
			v.w.Type(declaredTypes(value), nullable)
		case "enum":
			own := &Schema{Values: value.Items()}
			v.w.Enum(own.Listed(), nullable || slices.ContainsFunc(own.Values, IsNull))
		case "const", "multipleOf", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
			"minContains", "maxContains", "dependentRequired":
			v.w.Copy(m.Key, value)
		case "format", "minLength", "maxLength":
			if !file {
				v.w.Copy(m.Key, value)
			}
		case "pattern":
			if !file && v.runs(value.Text(), value) {
				v.w.Copy(m.Key, value)
			}
		case "required":
			hidden := func(name *node) bool { return s.Hides(name.Text(), v.view.direction) }
			if names := slices.DeleteFunc(slices.Clone(value.Items()), hidden); len(names) > 0 {
				v.w.Copy(m.Key, n.NewArray(names...))
			}
		case "not", "if", "then", "else", "contains":
			if !slices.Contains(s.loops, value) {
				v.w.Key(m.Key)
				v.subschema(value)
			}
		case "dependentSchemas":
			loops := func(m document.Member) bool { return slices.Contains(s.loops, m.Value) }
			dependents := slices.DeleteFunc(slices.Clone(value.Members()), loops)
			v.named(m.Key, dependents, func(m document.Member) { v.subschema(m.Value) })
		case "x-policy":
			if action := value.Get("reveal"); action != nil && v.view.direction == Response {
				v.w.Copy("x-reveal", action)
			}
		}
	}
	if n.Get("x-go-type") != nil || s.Types == Number && v.MapsNumber != nil && v.MapsNumber(s.Format()) {
		v.w.Key("x-go-type")
		v.w.Raw("true")
	}
	for _, l := range bounds(n) {
		v.w.Copy(l.Keyword, l.Value)
	}
	if v.view.shallow {
		return
	}
	v.contents(n, s, merged)
	for _, u := range s.Unions {
		if u.owner == n {
			var branches []*node
			for _, b := range u.Branches {
				branches = append(branches, b.checked)
			}
			v.choice(u.keyword, branches, u.orNull)
		}
	}
}

// contents writes what n says of an array's items and an object's members.
func (v *Validation) contents(n *node, s *Schema, merged bool) {
	v.properties(n, s)
	var patterns []document.Member
	for _, m := range n.Get("patternProperties").Members() {
		if v.runs(m.Key, m.Value) {
			patterns = append(patterns, m)
		}
	}
	unnamed := func(m document.Member) { v.member(m.Value, v.model.Of(m.Value)) }
	v.named("patternProperties", patterns, unnamed)
	// A dropped pattern would leave its members to be refused as additional.
	allRun := len(patterns) == len(n.Get("patternProperties").Members())
	// Apart from its own parts, an inner schema would take their members for unevaluated.
	isWhole := !merged || n == s.Node()
	for _, m := range n.Members() {
		switch key := m.Key; {
		case key == "prefixItems":
			WriteList(&v.w, key, m.Value.Items(), v.subschema)
		case key == "items", key == "propertyNames", key == "unevaluatedItems" && isWhole:
			v.w.Key(key)
			v.subschema(m.Value)
		case key == "additionalProperties" && allRun, key == "unevaluatedProperties" && isWhole:
			v.w.Key(key)
			unnamed(m)
		}
	}
}

func (v *Validation) properties(n *node, s *Schema) {
	properties := slices.Clone(n.Get("properties").Members())
	for _, name := range siblings(s, n) {
		properties = append(properties, keyword(name, n.NewObject()))
	}
	v.named("properties", properties, func(m document.Member) { v.member(m.Value, s.Property(m.Key)) })
}

// member writes one declaration of a member, with the default and the mark of all
// its declarations together, so that the runtime has nothing to merge.
func (v *Validation) member(n *node, whole *Schema) {
	v.subschema(n)
	if n.Kind() != document.Object {
		return
	}
	v.w.Reopen()
	v.w.Copy("default", v.defaultOf(whole))
	if whole.staysOut(v.view.direction) {
		v.w.Key(string(v.view.direction))
		v.w.Raw("true")
	}
	v.w.Raw("}")
}

// named writes a keyword that maps names to schemas, unless there are none.
func (v *Validation) named(keyword string, schemas []document.Member, write func(document.Member)) {
	if len(schemas) == 0 {
		return
	}
	v.w.Key(keyword)
	v.w.Raw("{")
	for _, m := range schemas {
		v.w.Key(m.Key)
		write(m)
	}
	v.w.Raw("}")
}

// choice writes a list of alternatives.
func (v *Validation) choice(keyword string, branches []*node, orNull bool) {
	if orNull {
		branches = append(branches, v.model.null)
	}
	WriteList(&v.w, keyword, branches, v.subschema)
}

// defaultOf returns the default that a request is filled in with, and warns of one
// that cannot be used. The schemas that defaults are checked by have none.
func (v *Validation) defaultOf(s *Schema) *node {
	written := s.Get("default")
	if written == nil || IsNull(written) || v.view.direction == Response || v == v.model.checked {
		return nil
	}
	if s.Default() == nil {
		v.model.Problems.Warnf(written.Pos(), "correct it or remove it",
			"default %.40s is ignored: its own schema refuses it", written.JSON())
	}
	return s.Default()
}

// runs reports whether the server can run a pattern, and warns if not.
func (v *Validation) runs(pattern string, at *node) bool {
	if v.model.Pattern(pattern) == BrokenPattern {
		v.model.Problems.Warnf(at.Pos(), "write an ECMA-262 regular expression",
			"pattern %.80q is ignored: it does not compile", pattern)
		return false
	}
	return true
}
