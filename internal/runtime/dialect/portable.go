// Package dialect narrows published schemas for hosts that take only a part of
// JSON Schema. The server still enforces the full schema.
//
// It resolves and merges nothing: a published schema is flat already. It belongs
// to the runtime because the dialect is a server's option, and holds for the tools
// and arguments that the server adds.
package dialect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// A schema is the part of a published schema that has a portable form.
type schema struct {
	types, required []string
	description     string
	// values holds the JSON of those of an enum.
	values []string
	// names holds the properties in the order of the document.
	names      []string
	properties map[string]*schema
	items      *schema
	anyOf      []*schema
	// notes says what has no portable form.
	notes []string
}

var constraintKeywords = strings.Fields(`default format pattern minimum exclusiveMinimum maximum exclusiveMaximum
	multipleOf minLength maxLength minItems maxItems uniqueItems minProperties maxProperties`)

func read(text []byte) *schema {
	s := &schema{properties: map[string]*schema{}}
	for key, value := range jsonval.Members(text) {
		switch keyword := string(key); keyword {
		case "type":
			s.types = texts(value)
		case "required":
			s.required = texts(value)
		case "description":
			s.description = string(jsonval.Unquote(value))
		case "enum":
			for v := range jsonval.Elements(value) {
				s.values = append(s.values, string(v))
			}
		case "properties":
			for name, property := range jsonval.Members(value) {
				s.names, s.properties[string(name)] = append(s.names, string(name)), read(property)
			}
		case "items":
			s.items = read(value)
		case "anyOf":
			for branch := range jsonval.Elements(value) {
				s.anyOf = append(s.anyOf, read(branch))
			}
		case "additionalProperties":
			if others := read(value); others.types != nil {
				s.notes = append(s.notes, "Each further member is "+others.sketch()+".")
			}
		case "format", "pattern":
			s.notes = append(s.notes, surface.SayKeyword(keyword, string(jsonval.Unquote(value))))
		default:
			if slices.Contains(constraintKeywords, keyword) {
				s.notes = append(s.notes, surface.SayKeyword(keyword, string(value)))
			}
		}
	}
	return s
}

// texts reads a string, or a list of them.
func texts(value []byte) (list []string) {
	if value[0] == '"' {
		return []string{string(jsonval.Unquote(value))}
	}
	for text := range jsonval.Elements(value) {
		list = append(list, string(jsonval.Unquote(text)))
	}
	return list
}

// Portable returns a published schema with one type to a node, items on every
// array, enums of strings only, and no combinators or null. What is taken out
// is said in descriptions. An input may come out narrower than the server
// accepts; an output, which clients enforce, only ever comes out looser.
func Portable(text surface.Schema, input bool) surface.Schema {
	if len(text) == 0 {
		return text
	}
	return read(text).appendPortable(nil, input, true)
}

func (s *schema) appendPortable(dst []byte, input, root bool) []byte {
	s.settle(input)
	dst = append(dst, '{')
	typeName, others := "", without(s.types, "null")
	if len(others) > 0 && (input || len(s.types) == 1) {
		typeName = others[0]
		dst = jsonval.AppendString(jsonval.AppendName(dst, "type"), typeName)
	}
	if len(without(s.types, typeName)) > 0 {
		s.notes = append(s.notes, "Type: "+strings.Join(s.types, " or ")+".")
	}
	values := without(s.values, "null")
	unportable := func(v string) bool { return v[0] != '"' || v == `""` }
	if len(values) > 0 && (!input || typeName != "string" || slices.ContainsFunc(values, unportable)) {
		s.notes, values = append(s.notes, surface.SayValues(values)), nil
	}
	if description := strings.TrimSpace(s.description + "\n" + strings.Join(s.notes, " ")); description != "" {
		dst = jsonval.AppendString(jsonval.AppendName(dst, "description"), description)
	}
	if len(values) > 0 {
		dst = append(jsonval.AppendName(dst, "enum"), "["+strings.Join(values, ",")+"]"...)
	}
	if (typeName == "object" || typeName == "") && (s.names != nil || root) {
		dst = append(jsonval.AppendName(dst, "properties"), '{')
		for _, name := range s.names {
			dst = s.properties[name].appendPortable(jsonval.AppendName(dst, name), input, false)
		}
		dst = append(dst, '}')
		// Some hosts refuse a required name that has no property.
		if required := common(s.required, s.names); len(required) > 0 {
			dst = appendTexts(jsonval.AppendName(dst, "required"), required)
		}
	}
	if typeName == "array" || typeName == "" && s.items != nil {
		dst = cmp.Or(s.items, new(schema)).appendPortable(jsonval.AppendName(dst, "items"), input, false)
	}
	return append(dst, '}')
}

func appendTexts(dst []byte, texts []string) []byte {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return jsonval.Append(dst, list)
}

func without(list []string, unwanted string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(text string) bool { return text == unwanted })
}

func common(these, those []string) []string {
	return slices.DeleteFunc(slices.Clone(these), func(text string) bool { return !slices.Contains(those, text) })
}

func appendNew(list []string, texts ...string) []string {
	for _, text := range texts {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

// sketch names a schema's type, and an object's members.
func (s *schema) sketch() string {
	if s.names == nil {
		if s.types == nil && s.required != nil {
			return "with " + strings.Join(s.required, ", ")
		}
		return strings.Join(s.types, " or ")
	}
	names := slices.Clone(s.names)
	for i, name := range names {
		if values := s.properties[name].values; len(values) == 1 {
			names[i] += ": " + values[0]
		} else if !slices.Contains(s.required, name) {
			names[i] += "?"
		}
	}
	return "{" + strings.Join(names, ", ") + "}"
}

// settle puts a choice into words. An output keeps only what is outside the choice,
// and an input gains what the branches of the first type say.
func (s *schema) settle(input bool) {
	var sketches, types []string
	var kept []*schema
	for _, branch := range s.anyOf {
		sketches = appendNew(sketches, branch.sketch())
		branch.settle(input)
		if types == nil && !slices.Equal(branch.types, []string{"null"}) {
			types = branch.types
		}
		if branch.types == nil || types != nil && branch.types[0] == types[0] {
			kept = append(kept, branch)
		}
	}
	if sketches = without(sketches, ""); len(sketches) > 1 {
		s.notes = append(s.notes, surface.SayChoice(sketches))
	}
	if s.anyOf = nil; !input || kept == nil {
		return
	}
	if s.types == nil {
		s.types = types
	}
	if len(sketches) <= 1 {
		s.description = cmp.Or(s.description, kept[0].description)
	}
	s.absorb(kept)
}

// absorb has s take the values of any of the branches.
func (s *schema) absorb(branches []*schema) {
	listed := s.values == nil && !slices.ContainsFunc(branches, func(b *schema) bool { return b.values == nil })
	required, own := branches[0].required, slices.Clone(s.names)
	var items *schema
	for _, b := range branches {
		if listed {
			s.values = appendNew(s.values, b.values...)
		}
		required, items = common(required, b.required), either(items, b.items)
		for _, name := range b.names {
			if !slices.Contains(own, name) {
				s.names, s.properties[name] = appendNew(s.names, name), either(s.properties[name], b.properties[name])
			}
		}
	}
	s.required, s.items = appendNew(s.required, required...), cmp.Or(items, s.items)
}

// either returns a choice of two schemas, or the one that is not nil.
func either(a, b *schema) *schema {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &schema{properties: map[string]*schema{}, anyOf: []*schema{a, b}}
}
