package compile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// An answer is one form that a tool's structured result can take.
type answer struct {
	members []Member
	// open is true when it may have other members, of any type.
	open bool
	// note describes what the members do not.
	note string
}

// outputSchema publishes what a tool's successes are sure to be, or nil when
// one is not JSON.
func (c *compiler) outputSchema(t *tool) surface.Schema {
	if c.opts.Forwarding && !c.opts.OutputSchemas {
		return nil
	}
	var successes []*Outcome
	var key []byte
	redirects := false
	for _, e := range t.entries {
		redirects = redirects || slices.ContainsFunc(e.op.Outcomes, func(o *Outcome) bool {
			status, _ := strconv.Atoi(o.Status)
			return o.declared == nil && (o.Status == "3XX" || wire.IsAnswer(status, t.ReadOnly))
		})
		for _, o := range e.op.successes() {
			if o.opaque && o.built == nil {
				return nil
			}
			successes = append(successes, o)
			key = fmt.Appendf(key, "%p %p %t %t %q;", o.body, o.declared, o.empty, o.mayBeEmpty(), o.Headers)
		}
	}
	key = strconv.AppendBool(key, redirects)
	if text, ok := c.outputs[string(key)]; ok {
		return text
	}
	var answers []answer
	if redirects {
		answers = append(answers, answer{}) // such a result has none of the body's members
	}
	for _, o := range successes {
		answers = append(answers, c.answers(o)...)
		if o.mayBeEmpty() {
			answers = append(answers, answer{})
		}
	}
	headers, omitted := c.reportedHeaders(successes), omissions(successes)
	text := c.publisher.fit(maxOutputBytes, func() { c.writeAnswers(answers, headers, omitted) })
	c.outputs[string(key)] = text
	return text
}

// reportedHeaders names the headers that may arrive in a result.
func (c *compiler) reportedHeaders(successes []*Outcome) (names []string) {
	for _, o := range successes {
		if o.Result != nil {
			continue
		}
		names = appendNew(names, o.Headers...)
		if c.opts.Forwarding { // a generated handler can send only what is declared
			names = appendNew(names, wire.PagingHeaders...)
		}
	}
	return names
}

func (c *compiler) answers(o *Outcome) []answer {
	if o.built != nil || o.empty {
		return []answer{{members: c.outputMembers(c.result(o))}}
	}
	body := Value{Schema: o.body, Filter: o.filter}
	wrapped := func(v Value) answer { return answer{members: c.outputMembers(c.wrapped(v))} }
	s, t := c.guaranteed(body)
	switch {
	case o.Wrap || t&model.Object == 0:
		return []answer{wrapped(body)}
	case t != model.Object || len(s.Properties) == 0:
		return []answer{{open: true, note: paragraph(o.body.Description(), alternatives(o.body))}}
	}
	object := answer{members: c.outputMembers(body), open: s.Rest() != nil}
	if !o.body.Nullable() {
		return []answer{object}
	}
	return []answer{object, wrapped(Value{Schema: c.model.Make(o.Node, "null"), Made: &Made{}})}
}

func (c *compiler) writeAnswers(answers []answer, headers []string, omitted string) {
	p := &c.publisher
	var names, notes []string
	uses, demands := map[string][]Value{}, map[string]int{}
	for _, a := range answers {
		notes = appendNew(notes, a.note)
		for _, m := range a.members {
			if uses[m.Name] == nil {
				names = append(names, m.Name)
			}
			uses[m.Name] = append(uses[m.Name], m.Value)
			if m.Required {
				demands[m.Name]++
			}
		}
	}
	if headers != nil {
		names = appendNew(names, wire.MemberHeaders)
	}
	if c.opts.Forwarding {
		names = appendNew(names, wire.MemberUnchecked)
	}
	var members []Member
	for _, name := range names {
		members = append(members, Member{Name: name, Required: uses[name] != nil && demands[name] == len(answers)})
	}
	p.Raw(`{"type":"object"`)
	p.members(members, func(m Member) {
		leavesOpen := func(a answer) bool {
			return a.open && !slices.ContainsFunc(a.members, func(own Member) bool { return own.Name == m.Name })
		}
		switch forms := uses[m.Name]; {
		case forms == nil && m.Name == wire.MemberHeaders:
			p.Raw(`{"type":"object","properties":{`)
			for _, name := range headers {
				p.Key(name)
				p.Raw(`{"type":"string"}`)
			}
			p.Raw("}}")
		case forms == nil:
			p.Raw(`{"description":"The whole answer, when it does not fit this schema."}`)
		case slices.ContainsFunc(answers, leavesOpen):
			p.Raw("{}")
		default:
			p.either(len(forms), func(i int) { c.output(forms[i], 1) })
		}
	})
	p.Raw("}")
	if p.described == 0 {
		notes = nil
	}
	p.describe(0, append(notes, omitted)...)
}

// guaranteed returns what a value is sure to be. A generated type holds a
// union as raw JSON, and a replaced type may write anything.
func (c *compiler) guaranteed(v Value) (*model.Schema, model.Types) {
	if c.opts.Forwarding || v.Made != nil {
		return v.Schema, v.SharedTypes()
	}
	held := v.Held()
	if v.Has("x-go-type") || held.Has("x-go-type") || held.IsUnion() || held.IsUntyped() {
		return held, model.Any
	}
	return held, held.Types
}

// outputMembers returns the members of an object that an output schema can describe.
func (c *compiler) outputMembers(v Value) (members []Member) {
	v.Schema, _ = c.guaranteed(v)
	for _, m := range v.Members(model.Response) {
		if v.Made != nil || v.Declares(m.Name) && (c.opts.Forwarding || model.FitsTag(m.Name)) {
			m.Required = !c.opts.Forwarding && m.Required && (v.Made != nil || v.AlwaysHas(m.Name))
			members = append(members, m)
		}
	}
	return members
}

// output writes the schema of a value within a result. Clients enforce it after
// the call has run, so all that is not certain goes into the description.
func (c *compiler) output(v Value, level int) {
	p := &c.publisher
	s, t := c.guaranteed(v)
	p.Raw("{")
	p.typeOf(t, c.opts.Forwarding || v.Nullable())
	if t != model.Any && t&(model.Array|model.Object) != 0 && p.enter(s, level) {
		if t&model.Array != 0 {
			p.Key("items")
			c.output(Value{Schema: s.Items(), Filter: v.Filter}, level+1)
		}
		if members := c.outputMembers(v); members != nil {
			p.members(members, func(m Member) { c.output(m.Value, level+1) })
		}
		if rest := s.Rest(); rest != nil && !rest.IsAny() && len(s.Properties) == 0 && v.Filter == nil {
			p.Key("additionalProperties")
			c.output(Value{Schema: rest}, level+1)
		}
		p.leave()
	} else if t != model.Any && t&model.Array != 0 {
		p.Raw(`,"items":{}`)
	}
	p.Raw("}")
	if level <= p.described && !p.full() {
		p.describe(level, v.Description(), alternatives(v.Schema), expectations(v.Schema))
	}
}

// alternatives sketches the branches of a union in words.
func alternatives(s *model.Schema) string {
	const mostBranches, mostNames = 8, 12
	var sketches []string
	for _, branch := range s.Branches() {
		sketch := branch.Types.String()
		if len(branch.Properties) > 0 {
			sketch = "{" + strings.Join(abridge(branch.Properties, mostNames), ", ") + "}"
		} else if branch.Types == model.Any {
			continue
		}
		if sketch != "" && len(sketches) <= mostBranches {
			sketches = appendNew(sketches, sketch)
		}
	}
	if sketches == nil {
		return ""
	}
	return surface.SayChoice(abridge(sketches, mostBranches))
}

func abridge(list []string, most int) []string {
	if len(list) > most {
		return append(list[:most:most], "…")
	}
	return list
}

// expectations puts into words the constraints that no Go type enforces.
func expectations(s *model.Schema) string {
	const mostValues = 40
	var notes []string
	if values := s.Listed(); values != nil {
		notes = append(notes, surface.SayValues(abridge(values, mostValues)))
	}
	if s.Format() != "" && s.Types&model.String != 0 {
		notes = append(notes, surface.SayKeyword("format", s.Format()))
	}
	for _, l := range s.Limits() {
		notes = append(notes, surface.SayKeyword(l.Keyword, l.Value.Text()))
	}
	if pattern := s.Get("pattern").Text(); pattern != "" {
		notes = append(notes, surface.SayKeyword("pattern", pattern))
	}
	return strings.Join(notes, " ")
}
