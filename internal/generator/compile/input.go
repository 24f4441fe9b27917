package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// toolArguments returns the union of those of a tool's routes. One is required if every route requires it.
func (c *compiler) toolArguments(t *tool) []Member {
	members := make([]Member, 0, len(t.entries[0].arguments))
	uses := map[string][]*argument{}
	for _, e := range t.entries {
		for _, a := range e.arguments {
			if uses[a.name] = append(uses[a.name], a); len(uses[a.name]) == 1 {
				withBody := a.place == bodyPlace && a.needed && a.schema.Default() == nil
				members = append(members, Member{Name: a.name, Wire: a.place + "." + a.wire, WithBody: withBody})
			}
		}
	}
	for i := range members {
		m := &members[i]
		m.uses, m.Required = uses[m.Name], len(uses[m.Name]) == len(t.entries)
		var forms []Value
		for _, a := range m.uses {
			forms = append(forms, Value{Schema: a.schema, NoNull: a.form.noNull})
			m.Required = m.Required && a.required
		}
		m.Value = c.madeChoice(forms)
	}
	return members
}

func (c *compiler) inputSchema(t *tool) surface.Schema {
	p, members := &c.publisher, c.toolArguments(t)
	return p.fit(maxInputBytes, func() {
		p.Raw(`{"type":"object"`)
		p.members(members, func(m Member) { p.argument(m.uses) })
		p.Raw(`,"additionalProperties":false}`)
	})
}

func (p *publisher) argument(uses []*argument) {
	var description, note string
	p.either(len(uses), func(i int) {
		a := uses[i]
		description = cmp.Or(description, a.description, a.schema.Description())
		note = cmp.Or(note, paragraph(p.input(a.schema, 1, a.form), a.note))
	})
	p.describe(1, description, note)
}

// A form is how an argument travels, as far as its schema is concerned.
type form struct {
	// noNull is true where null is never sent.
	noNull bool
	// files is true where the value, or each of its items, is decoded from base64.
	files bool
	// fields says the same of the properties of a form.
	fields []surface.Field
}

// knownFormats are those that clients and hosts recognise.
var knownFormats = []string{
	"date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uri-reference", "uuid",
	"int32", "int64", "float", "double",
}

// input writes a schema for callers, without its description, and returns what
// the description must add.
func (p *publisher) input(s *model.Schema, level int, f form) (note string) {
	p.Raw("{")
	defer p.Raw("}")
	if f.files && s.Types != model.Array && len(s.Unions) == 0 {
		p.Raw(`"type":"string","contentEncoding":"base64"`)
		return "Base64 of the bytes."
	}
	t, null := s.SharedTypes(), s.Nullable() && !f.noNull
	p.typeOf(t, null)
	if level <= p.listed {
		if values := s.Listed(); len(values) > 0 || len(s.Values) > 0 && null {
			p.Enum(values, null)
		}
		note = p.constraints(s)
	}
	isArray := t != model.Any && t&model.Array != 0
	if !p.enter(s, level) {
		if isArray {
			p.Raw(`,"items":{`)
			if items := s.Items().SharedTypes(); items&model.Array == 0 {
				p.typeOf(items, s.Items().AdmitsNull())
			}
			p.Raw("}")
		}
		return note
	}
	defer p.leave()
	if isArray {
		if prefix := s.Get("prefixItems").Items(); prefix != nil {
			model.WriteList(&p.Writer, "prefixItems", prefix, func(item *node) {
				p.describedInput(p.model.Of(item), level+1, form{})
			})
		}
		p.Key("items")
		p.describedInput(s.Items(), level+1, form{files: f.files})
	}
	p.inputMembers(s, level, f.fields)
	if branches := s.Branches(); len(branches) > 0 {
		// Loosened branches may overlap, so a choice is never exclusive here.
		model.WriteList(&p.Writer, "anyOf", branches, func(b *model.Schema) { p.describedInput(b, level+1, f) })
		if null && !slices.ContainsFunc(branches, (*model.Schema).Nullable) {
			p.Reopen()
			p.Raw(`,{"type":"null"}]`)
		}
	}
	return note
}

func (p *publisher) describedInput(s *model.Schema, level int, f form) {
	if !p.full() {
		note := p.input(s, level, f)
		p.describe(level, s.Description(), note)
	}
}

func (p *publisher) constraints(s *model.Schema) (note string) {
	if s.AdmitsNothing() {
		return "No value is allowed."
	}
	p.Copy("default", s.Default())
	for _, l := range s.Limits() {
		p.Copy(l.Keyword, l.Value)
	}
	if s.Get("deprecated").True() {
		p.Copy("deprecated", s.Get("deprecated"))
	}
	switch format := s.Format(); {
	case format == "byte" || strings.EqualFold(s.Get("contentEncoding").Text(), "base64"):
		p.String("contentEncoding", "base64")
		note = "Base64."
	case slices.Contains(knownFormats, format):
		p.String("format", format)
	case format != "":
		note = surface.SayKeyword("format", format)
	}
	switch pattern := s.Get("pattern").Text(); p.model.Pattern(pattern) {
	case model.CommonPattern:
		p.String("pattern", pattern)
	case model.ServerPattern:
		note = paragraph(note, "Must match "+pattern)
	}
	return note
}

func (p *publisher) inputMembers(s *model.Schema, level int, fields []surface.Field) {
	if len(s.Properties) > 0 {
		p.Key("properties")
		p.Raw("{")
		for _, name := range s.Properties {
			if !p.full() && !s.Hides(name, model.Request) {
				p.Key(name)
				p.describedInput(s.Property(name), level+1, form{files: isFileField(fields, name)})
			}
		}
		p.Raw("}")
	}
	p.Strings("required", slices.DeleteFunc(slices.Clone(s.Required), func(name string) bool { return !s.Needs(name) }))
	switch {
	case s.Has("patternProperties"):
	case s.Closed:
		p.Key("additionalProperties")
		p.Raw("false")
	case !s.Additional().IsAny():
		p.Key("additionalProperties")
		p.describedInput(s.Additional(), level+1, form{})
	}
}
