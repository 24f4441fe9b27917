package compat

import (
	"cmp"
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
		if fewer && more || was.Types == model.Any || p.input && is.Types == model.Any {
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

func byName(members []compile.Member) map[string]compile.Member {
	named := make(map[string]compile.Member, len(members))
	for _, m := range members {
		named[m.Name] = m
	}
	return named
}

// without returns the members whose names are not among the others.
func without(members []compile.Member, others map[string]compile.Member) []compile.Member {
	return slices.DeleteFunc(slices.Clone(members), func(m compile.Member) bool {
		_, found := others[m.Name]
		return found
	})
}

func (p *pair) compareMembers() {
	before, after := p.members(p.was), p.members(p.is)
	current := byName(after)
	gone, added := without(before, current), without(after, byName(before))
	for _, was := range before {
		step := "." + was.Name
		is, kept := current[was.Name]
		if !kept {
			i := renamedTo(was, gone, added)
			if i < 0 {
				p.report(true, step, "removed")
				continue
			}
			is = added[i]
			added = slices.Delete(added, i, i+1)
			p.report(true, step, "renamed to %q", is.Name)
		}
		if was.Required != is.Required {
			p.report(is.Required == p.input, step, "is %s required", pick(is.Required, "newly", "no longer"))
		} else if is.WithBody && !was.WithBody && !is.Required {
			p.report(true, step, "is newly required in a body")
		}
		p.visit(step, was.Value, is.Value, describing)
	}
	inBody := func(m compile.Member) bool { return strings.HasPrefix(m.Wire, "body.") }
	for _, is := range added {
		switch step := "." + is.Name; {
		case is.Required && p.input:
			p.report(true, step, "added, and is required")
		case is.WithBody && slices.ContainsFunc(before, inBody):
			p.report(true, step, "added, and is required in a body")
		case p.input && p.was.Made == nil && !p.was.Closed && p.was.Additional().Constrains():
			p.report(false, step, "added")
			p.visit(step, value{Schema: p.was.Additional()}, is.Value, describing) // which it was one of
		default:
			p.report(p.input && p.under == constraining, step, "added")
		}
	}
}

// renamedTo returns the index of the added argument that stands for one that has
// gone, or -1: it fills the same place, or each is the only one of its kind.
func renamedTo(was compile.Member, gone, added []compile.Member) int {
	place, _, isArgument := strings.Cut(was.Wire, ".")
	if !isArgument {
		return -1
	}
	if i := slices.IndexFunc(added, func(m compile.Member) bool { return m.Wire == was.Wire }); i >= 0 {
		return i
	}
	alike := func(members []compile.Member) (found []int) {
		for i, m := range members {
			if strings.HasPrefix(m.Wire, place+".") && m.Required == was.Required && m.Value.Types == was.Value.Types {
				found = append(found, i)
			}
		}
		return found
	}
	if found := alike(added); len(found) == 1 && len(alike(gone)) == 1 {
		return found[0]
	}
	return -1
}
