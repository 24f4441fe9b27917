package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// choices returns the alternatives of a value, or nil.
func choices(v value) (forms []*form) {
	if v.Made != nil {
		for _, choice := range v.Made.Choices {
			forms = append(forms, &form{value: choice})
		}
	} else if len(v.Unions) > 0 {
		u := v.Unions[0]
		for i, own := range u.Schemas() {
			f := &form{value: value{Schema: v.Taking(u.Branches[i]), Filter: v.Filter, NoNull: true}}
			if u.IsExclusive() {
				f.sole = own
			}
			forms = append(forms, f)
		}
	}
	return forms
}

// A form is one alternative that has none of its own.
type form struct {
	value
	members []compile.Member
	// names holds those of the members, and required those that it must have, sorted.
	names, required []string
	// tags holds what may tell it from others: the listed values of each member,
	// and under "" its own.
	tags map[string][]string
	// sole is its branch of a oneOf, which no value may fit along with another.
	sole *model.Schema
	// match is the form in the other version that it is compared with.
	match *form
}

func (p *pair) forms(v value) (forms []*form) {
	seen := map[value]bool{}
	for queue := []*form{{value: v}}; len(queue) > 0; queue = queue[1:] {
		f := queue[0]
		if seen[f.value] {
			continue
		}
		seen[f.value] = true
		if alternatives := choices(f.value); alternatives != nil {
			for _, inner := range alternatives {
				inner.sole, queue = cmp.Or(inner.sole, f.sole), append(queue, inner)
			}
			continue
		}
		f.members, f.tags = slices.Clone(p.members(f.value)), map[string][]string{"": f.Listed()}
		slices.SortFunc(f.members, func(a, b compile.Member) int { return strings.Compare(a.Name, b.Name) })
		for _, m := range f.members {
			f.names, f.tags[m.Name] = append(f.names, m.Name), m.Value.Listed()
			if m.Required {
				f.required = append(f.required, m.Name)
			}
		}
		forms = append(forms, f)
	}
	return forms
}

// identities are what tells forms apart, the surest first. Empty says nothing.
var identities = []func(*form) string{
	func(f *form) string { return fmt.Sprintln(f.constants(), f.Name(), f.structure()) },
	(*form).constants,
	(*form).structure,
	func(f *form) string { return f.Name() },
	func(f *form) string { return strings.Join(f.required, ", ") },
	func(f *form) string { return strings.Join(f.names, ", ") },
}

// constants spells the members that have one value.
func (f *form) constants() string {
	var constants []string
	for name, values := range f.tags {
		if len(values) == 1 {
			constants = append(constants, name+"="+values[0])
		}
	}
	slices.Sort(constants)
	return strings.Join(constants, ",")
}

// structure spells what the form says of itself and one level down.
func (f *form) structure() string {
	spell := func(v value) string {
		items := v.Items()
		text := fmt.Sprintln(v.Types, v.Listed(), v.Format(), v.Get("pattern").Text(), items.Types, items.Name())
		for _, l := range v.Limits() {
			text += l.Keyword + l.Value.Text()
		}
		return text
	}
	lines := []string{spell(f.value)}
	for _, m := range f.members {
		lines = append(lines, fmt.Sprintln(m.Name, m.Required, m.Value.Name(), spell(m.Value)))
	}
	return strings.Join(lines, "")
}

// excludes reports whether no value can have both forms, by their types or tags.
func (f *form) excludes(other *form) bool {
	for name, values := range f.tags {
		if others := other.tags[name]; values != nil && others != nil && len(missing(values, others)) == len(values) {
			return true
		}
	}
	return f.Types&other.Types == 0
}

// shared counts the members that both forms have.
func (f *form) shared(other *form) int { return len(f.names) - len(missing(f.names, other.names)) }

// maxGuesses bounds the pairs of forms that are tried when nothing identifies them.
const maxGuesses = 10_000

// match finds each of these its counterpart among those, if it has one.
func match(these, those []*form) {
	for _, identity := range identities {
		these, those = pairUp(these, those, identity, func(this, that *form) bool {
			if !this.excludes(that) {
				this.match, that.match = that, this
			}
			return this.match != nil
		})
	}
	for _, f := range these[:min(len(these), maxGuesses/(len(those)+1))] {
		most := -1
		for _, other := range those {
			shared := f.shared(other)
			related := shared > 0 || len(f.members) == 0 || len(other.members) == 0
			if other.match == nil && related && shared > most && !f.excludes(other) {
				f.match, most = other, shared
			}
		}
		if f.match != nil {
			f.match.match = f
		}
	}
}

// compareChoices holds each form that must still be handled, an old argument or
// a new result, against its counterpart.
func (p *pair) compareChoices() {
	before, after := p.forms(p.was), p.forms(p.is)
	these, those := pick(p.input, before, after), pick(p.input, after, before)
	match(these, those)
	if p.input {
		p.compareOverlaps(after)
	}
	var types model.Types
	for _, f := range those {
		types |= f.Types
		if f.match == nil {
			p.changed(!p.input, p.input, "the form %s is %s", f, pick(p.input, "new", "gone"))
		}
	}
	for _, f := range these {
		// One form may do the work of several.
		if f.match == nil && len(those) == 1 && p.absorbs(those[0], f) {
			f.match = those[0]
		}
		switch {
		case f.match != nil:
			p.visit("", pick(p.input, f, f.match).value, pick(p.input, f.match, f).value, describing)
		case p.input:
			p.changed(true, false, "the form %s is gone", f)
		default:
			// Whoever reads a union must already tell its forms apart, as with an enum.
			expected := len(p.was.Unions) > 0 && f.Types&^types == 0
			p.report(!expected, "", "widened: the form %s is new", f)
		}
	}
}

// compareOverlaps looks for values that fitted one branch of a oneOf, and may now fit two.
func (p *pair) compareOverlaps(forms []*form) {
	uses, having := map[string]int{"": 1}, map[string][]*form{}
	for _, f := range forms {
		uses[f.constants()]++
		for _, name := range f.names {
			having[name] = append(having[name], f)
		}
	}
	hasOwn := func(f *form) bool { return uses[f.constants()] == 1 }
	untagged := slices.DeleteFunc(slices.Clone(forms), hasOwn)
	for _, f := range forms {
		// To try every pair would take too long. Constants of its own, or a member that
		// it requires, keep a form apart from most.
		rivals := pick(hasOwn(f), untagged, forms)
		for _, name := range f.required {
			rivals = pick(f.Types == model.Object && len(having[name]) < len(rivals), having[name], rivals)
		}
		switch {
		case f.sole == nil || !slices.ContainsFunc(rivals, f.takesFrom):
		case f.match == nil || f.match.sole == nil:
			p.changed(true, false, "oneOf refuses what fits both the form %s and another", f)
		default:
			p.visit("", value{Schema: f.match.sole}, value{Schema: f.sole}, deciding)
		}
	}
}

// takesFrom reports whether a value that is meant for another branch may fit f.
func (f *form) takesFrom(other *form) bool {
	shared := f.Types & other.Types
	if shared == model.Object && len(missing(f.required, other.names)) > 0 {
		return false
	}
	return f.sole != other.sole && !f.excludes(other)
}

// absorbs reports whether the only form of one version can stand for f of the
// other, with no member lost on the way from old to new.
func (p *pair) absorbs(only, f *form) bool {
	old := pick(p.input, f, only)
	return !f.excludes(only) && (f.shared(only) == len(old.members) || p.input && len(only.members) == 0)
}

func (f *form) String() string {
	if f.Name() != "" || f.members == nil {
		return cmp.Or(f.Name(), strings.Join(f.Listed(), ", "), typeName(f.value))
	}
	return "{" + strings.Join(f.names, ", ") + "}"
}
