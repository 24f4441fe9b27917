package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/model"
)

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// breaks reports whether letting in fewer values, or more, can fail a caller.
func (p *pair) breaks(fewer, more bool) bool { return pick(p.input, fewer, more) }

// changed reports a change that lets in fewer values, or more, or both.
func (p *pair) changed(fewer, more bool, format string, args ...any) {
	if fewer || more {
		verb := pick(fewer == more, "changed", pick(fewer, "narrowed", "widened"))
		p.report(p.breaks(fewer, more), "", verb+": "+format, args...)
	}
}

func nullable(v value) bool {
	if v.NoNull || !v.Nullable() {
		return false
	}
	return len(v.Unions) == 0 || v.StatesNull() || slices.ContainsFunc(v.Branches(), (*model.Schema).Nullable)
}

func (p *pair) compare() {
	was, is := p.was, p.is
	typed := func(v value) bool { return v.Constrains() || v.Made != nil }
	if !p.branch && nullable(was) != nullable(is) && typed(was) == typed(is) {
		p.changed(nullable(was), nullable(is), "may %s be null", pick(nullable(is), "now", "no longer"))
	}
	if choices(was) != nil || choices(is) != nil {
		p.compareChoices()
		return
	}
	if fewer, more := was.Types&^is.Types != 0, is.Types&^was.Types != 0; fewer || more {
		p.report(p.breaks(fewer, more), "", "retyped from %s to %s", typeName(was), typeName(is))
		if fewer && more || was.Types == model.Any {
			return
		}
	}
	p.compareValues()
	if p.input {
		p.compareLimits()
	} else if p.byRoute {
		p.compareOutputFormat()
	}
	p.compareMembers()
	for _, k := range applicators {
		p.visitUnder(k)
	}
	items := func(v value) value { return value{Schema: v.Items(), Filter: v.Filter} }
	p.visit("[]", items(was), items(is), describing)
	if !was.Closed && !is.Closed {
		p.visit(".*", value{Schema: was.Additional()}, value{Schema: is.Additional()}, describing)
	} else if p.input {
		p.changed(!was.Closed, !is.Closed, "undeclared members are %s", pick(is.Closed, "refused", "taken"))
	}
}

// An applicator is a keyword whose schemas the model does not merge. In its step,
// @ stands for a schema's name or index.
type applicator struct {
	keyword, step string
	duty          duty
}

var applicators = []applicator{
	{"prefixItems", "[@]", describing},
	{"items", "[]", describing},
	{"unevaluatedItems", ".(unevaluatedItems)", describing},
	{"patternProperties", "./@/", describing},
	{"unevaluatedProperties", ".(unevaluatedProperties)", describing},
	{"contentSchema", ".(contentSchema)", describing},
	{"propertyNames", ".(propertyNames)", constraining},
	{"then", "", constraining},
	{"else", "", constraining},
	{"dependentSchemas", "", constraining},
	{"contains", ".(contains)", deciding},
	{"not", ".(not)", deciding},
	{"if", ".(if)", deciding},
}

// visitUnder goes into a keyword, whose text stays the same when a schema that it
// refers to changes.
func (p *pair) visitUnder(k applicator) {
	merged := k.keyword == "items" && !p.was.Has("prefixItems") && !p.is.Has("prefixItems")
	if merged || !p.was.Has(k.keyword) && !p.is.Has(k.keyword) || !p.input && k.duty == deciding {
		return
	}
	visit := func(was, is model.Subschema) bool {
		step := strings.ReplaceAll(k.step, "@", cmp.Or(was.Key, is.Key))
		p.visit(step, value{Schema: was.Schema}, value{Schema: is.Schema}, k.duty)
		return true
	}
	key := func(s model.Subschema) string { return "." + s.Key }
	gone, added := pairUp(p.was.Under(k.keyword), p.is.Under(k.keyword), key, visit)
	if p.input && slices.Contains(opaqueKeywords, k.keyword) {
		return // its text shows what came and went
	}
	for _, was := range gone {
		visit(was, model.Subschema{Schema: p.graph.anything})
	}
	for _, is := range added {
		visit(model.Subschema{Schema: p.graph.anything}, is)
	}
}

func typeName(v value) string {
	switch {
	case v.Types == model.Any:
		return "any"
	case v.Types == 0:
		return "null"
	case v.IsFile():
		return "bytes"
	}
	return v.Types.String()
}

func (p *pair) compareValues() {
	was, is := p.was.Listed(), p.is.Listed()
	gone, added := missing(was, is), missing(is, was)
	switch {
	case !p.input:
		// Output schemas hold no such constraints, so no client enforces them.
		if len(gone)+len(added) > 0 {
			p.report(false, "", "has other values: %s", cmp.Or(strings.Join(is, ", "), "any"))
		}
	case p.was.Values == nil:
		p.changed(p.is.Values != nil, false, "only %s", cmp.Or(strings.Join(added, ", "), "null"))
	case p.is.Values == nil:
		p.changed(false, true, "no longer limited to a list")
	default:
		p.changed(len(gone) > 0, false, "no longer takes %s", strings.Join(gone, ", "))
		p.changed(false, len(added) > 0, "also takes %s", strings.Join(added, ", "))
	}
}

// members returns those of a value that travel in the pair's direction.
func (p *pair) members(v value) []compile.Member {
	members := v.Members(pick(p.input, model.Request, model.Response))
	for i, m := range members {
		switch {
		case v.Made != nil:
		case !p.input:
			members[i].Required = m.Required && !m.Value.Has("x-policy")
		case !p.byRoute && p.under != deciding:
			members[i].Required = v.Needs(m.Name)
		}
	}
	return members
}

func (p *pair) compareMembers() {
	before := p.members(p.was)
	name := func(m compile.Member) string { return "." + m.Name }
	gone, added := pairUp(before, p.members(p.is), name, p.compareMember)
	// An argument has been renamed if another fills its place, or each is the only one of its kind.
	gone, added = pairUp(gone, added, func(m compile.Member) string { return m.Wire }, p.compareMember)
	alike := map[string]int{}
	for _, m := range slices.Concat(gone, added) {
		alike[kindOf(m)]++
	}
	gone, added = pairUp(gone, added, kindOf, func(was, is compile.Member) bool {
		return alike[kindOf(was)] == 2 && p.compareMember(was, is)
	})
	for _, was := range gone {
		p.report(!p.input || p.is.Types != model.Any, "."+was.Name, "removed") // an untyped value takes any
	}
	inBody := func(m compile.Member) bool { return strings.HasPrefix(m.Wire, "body.") }
	for _, is := range added {
		switch step := "." + is.Name; {
		case is.Required && p.input:
			p.report(true, step, "added, and is required")
		case is.WithBody && slices.ContainsFunc(before, inBody):
			p.report(true, step, "added, and is required in a body")
		case p.input && p.was.Made == nil && !p.was.Closed && (before == nil || !p.was.Additional().IsAny()):
			p.report(p.under == constraining, step, "added")
			p.visit(step, value{Schema: p.was.Additional()}, is.Value, describing) // which callers could give it as
		default:
			p.report(p.input && p.under == constraining, step, "added")
		}
	}
}

// kindOf says where an argument goes and what it takes. Other members have none.
func kindOf(m compile.Member) string {
	place, _, isArgument := strings.Cut(m.Wire, ".")
	return pick(isArgument, fmt.Sprint(place, m.Required, m.Value.Types), "")
}

func (p *pair) compareMember(was, is compile.Member) bool {
	step := "." + was.Name
	if was.Name != is.Name {
		p.report(true, step, "renamed to %q", is.Name)
	}
	if was.Required != is.Required {
		p.report(is.Required == p.input, step, "is %s required", pick(is.Required, "newly", "no longer"))
	} else if is.WithBody && !was.WithBody && !is.Required {
		p.report(true, step, "is newly required in a body")
	}
	p.visit(step, was.Value, is.Value, describing)
	return true
}
