package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// A Plan is what it takes to go from a graph's schema to another.
type Plan struct {
	// Steps is empty when the schemas differ only in comments and layout.
	Steps []string
	// Refusals say why the change cannot be made.
	Refusals  []string
	LosesData bool
}

type planner struct {
	Plan
	history *schemaHistory
}

func (p *planner) step(format string, args ...any) {
	p.Steps = append(p.Steps, fmt.Sprintf(format, args...))
}

func (p *planner) drop(what string) {
	p.step("drop %s (loses data)", what)
	p.LosesData = true
}

func (p *planner) refuse(format string, args ...any) {
	p.Refusals = append(p.Refusals, fmt.Sprintf(format, args...))
}

// plan compares the current schema with next, without looking at any row. It gives
// next the Numbers that it would be stored under.
func (h *schemaHistory) plan(next *model.Schema) Plan {
	p, old := &planner{history: h}, h.current()
	for _, w := range next.Warnings {
		if !slices.ContainsFunc(old.Warnings, func(had model.Diagnostic) bool { return had.Message == w.Message }) {
			p.refuse("line %d: %s", w.Line, w.Message)
		}
	}
	describe := func(t *model.EntityType) (string, string) {
		if t.RenamedFrom == "" {
			return typeName(t), ""
		}
		return typeName(t), string(t.Kind) + " " + t.RenamedFrom
	}
	before := pair(p, old.Types, next.Types, describe)
	unused := h.typeCount()
	for _, t := range next.Types {
		if was := before[t]; was != nil {
			t.Number = was.Number
		} else {
			t.Number = unused
			unused++
		}
	}
	for _, t := range next.Types {
		if before[t] == nil {
			p.addType(t, before[t.From] != nil)
		} else {
			p.changeType(before[t], t)
		}
	}
	for _, t := range old.Types {
		if typeNumbered(next, t.Number) == nil {
			p.drop(typeName(t))
		}
	}
	switch {
	case next.Canonical == old.Canonical:
		return Plan{}
	case len(p.Steps)+len(p.Refusals) == 0:
		p.step("change descriptions, other notes or the order of declarations")
	}
	return p.Plan
}

func typeName(t *model.EntityType) string { return string(t.Kind) + " " + t.Name }

// pair returns what each new declaration was before, if anything. describe gives a
// name, and that of a @rename_from. A note that has been applied may stay in the file.
func pair[T comparable](p *planner, old, next []T, describe func(T) (name, renamedFrom string)) map[T]T {
	var none T
	byName, notes := map[string]T{}, map[string]string{}
	for _, d := range old {
		name, note := describe(d)
		byName[name], notes[name] = d, note
	}
	before := map[T]T{}
	for _, d := range next {
		if name, from := describe(d); from != "" && notes[name] != from && byName[from] != none {
			before[d] = byName[from]
			delete(byName, from)
		}
	}
	for _, d := range next {
		switch name, from := describe(d); {
		case before[d] != none:
		case byName[name] != none:
			before[d] = byName[name]
		case from != "":
			p.refuse("%s is renamed from %s, which the graph does not have or is renamed twice", name, from)
		}
	}
	return before
}

// typeCount returns the first Number that no type has had.
func (h *schemaHistory) typeCount() (n int) {
	for _, schema := range h.schemas {
		for _, t := range schema.Types {
			n = max(n, t.Number+1)
		}
	}
	return n
}

// propertyCount returns the first Number that no property of a type has had.
func (h *schemaHistory) propertyCount(typeNumber int) (n int) {
	for _, schema := range h.schemas {
		if t := typeNumbered(schema, typeNumber); t != nil {
			for _, p := range t.Properties {
				n = max(n, p.Number+1)
			}
		}
	}
	return n
}

func (p *planner) addType(t *model.EntityType, fromExisting bool) {
	for i, property := range t.Properties {
		property.Number = i
	}
	if fromExisting && cardOf(t).Min > 0 {
		p.refuse("new %s has a @card minimum, which no existing %s could meet", typeName(t), t.From.Name)
	}
	p.step("add %s", typeName(t))
}

func cardOf(t *model.EntityType) model.Card { return *cmp.Or(t.Card, &model.Card{Max: -1}) }

func (p *planner) changeType(old, t *model.EntityType) {
	if old.Name != t.Name {
		p.step("rename %s to %s", typeName(old), t.Name)
	}
	p.changeProperties(old, t)
	if !slices.Equal(old.Interfaces, t.Interfaces) {
		p.refuse("%s changes its interfaces", typeName(t))
	}
	if tupleKey(old.Key) != tupleKey(t.Key) {
		p.refuse("%s changes its key", typeName(t))
	}
	if t.Kind == model.Edge && (old.From.Number != t.From.Number || old.To.Number != t.To.Number) {
		p.refuse("%s changes its endpoints", typeName(t))
	}
	switch was, is := cardOf(old), cardOf(t); {
	case is.Min > was.Min || is.Max >= 0 && (was.Max < 0 || is.Max < was.Max):
		p.refuse("%s narrows its @card", typeName(t))
	case is != was:
		p.step("widen the @card of %s", typeName(t))
	}
	p.changeConstraints(old, t)
}

func (p *planner) changeProperties(old, t *model.EntityType) {
	before := pair(p, old.Properties, t.Properties, func(d *model.Property) (string, string) {
		if d.RenamedFrom == "" {
			return t.Name + "." + d.Name, ""
		}
		return t.Name + "." + d.Name, t.Name + "." + d.RenamedFrom
	})
	unused := p.history.propertyCount(t.Number)
	for _, d := range t.Properties {
		if was := before[d]; was != nil {
			d.Number = was.Number
			p.changeProperty(t.Name, was, d)
			continue
		}
		d.Number = unused
		unused++
		if d.Type.Nullable {
			p.step("add property %s.%s: %s", t.Name, d.Name, d.Type)
		} else {
			p.refuse("new property %s.%s is required; add it as nullable, fill it, then require it", t.Name, d.Name)
		}
	}
	for _, was := range old.Properties {
		if propertyNumbered(t, was.Number) == nil {
			p.drop("property " + t.Name + "." + was.Name)
		}
	}
}

func (p *planner) changeProperty(owner string, old, d *model.Property) {
	name, was, is := owner+"."+d.Name, old.Type, d.Type
	if old.Name != d.Name {
		p.step("rename property %s.%s to %s", owner, old.Name, d.Name)
	}
	sameKind := was.Scalar == is.Scalar && was.List == is.List && was.Dim == is.Dim &&
		(was.Enum == nil) == (is.Enum == nil)
	if !sameKind || is.Nullable && !was.Nullable || len(without(was.Enum, is.Enum)) > 0 {
		p.refuse("%s changes its type from %s to %s; add a new property and copy the values", name, was, is)
		return
	}
	if added := without(is.Enum, was.Enum); len(added) > 0 {
		p.step("add %s to the enum of %s", strings.Join(added, ", "), name)
	}
	if was.Nullable && !is.Nullable {
		p.step("require %s", name)
	}
	if old.Analyzer != d.Analyzer {
		p.step("change the analyzer of %s", name)
	}
}

func without(words, others []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(others, word) })
}

// A constraint is a @unique, an @index, a @range or a @check.
type constraint struct {
	kind  string
	tuple []*model.Property
	// terms is what follows the tuple.
	terms string
}

func (c constraint) String() string {
	return c.kind + "(" + strings.Join(model.Names(c.tuple), ", ") + c.terms + ")"
}

func constraintsOf(t *model.EntityType) (all []constraint) {
	for _, tuple := range t.Unique {
		all = append(all, constraint{"@unique", tuple, ""})
	}
	for _, tuple := range t.Indexes {
		all = append(all, constraint{"@index", tuple, ""})
	}
	for _, r := range t.Ranges {
		all = append(all, constraint{"@range", []*model.Property{r.Property}, ", " + r.Min + ".." + r.Max})
	}
	for _, c := range t.Checks {
		all = append(all, constraint{"@check", []*model.Property{c.Property}, fmt.Sprintf(", %q", c.Pattern)})
	}
	return all
}

// tupleKey is the same for the same fields, whatever their names.
func tupleKey(tuple []*model.Property) (key string) {
	for _, p := range tuple {
		if p.Index < 0 {
			key += p.Name + " "
		} else {
			key += fmt.Sprint(p.Number, " ")
		}
	}
	return key
}

// extraConstraints returns those that t has and other lacks. It leaves out any on a
// property that other lacks too: those come and go with their property.
func extraConstraints(t, other *model.EntityType) []constraint {
	others := constraintsOf(other)
	return slices.DeleteFunc(constraintsOf(t), func(c constraint) bool {
		absent := func(p *model.Property) bool { return p.Index >= 0 && propertyNumbered(other, p.Number) == nil }
		equal := func(o constraint) bool {
			return o.kind == c.kind && o.terms == c.terms && tupleKey(o.tuple) == tupleKey(c.tuple)
		}
		return slices.ContainsFunc(c.tuple, absent) || slices.ContainsFunc(others, equal)
	})
}

func (p *planner) changeConstraints(old, t *model.EntityType) {
	for _, c := range extraConstraints(t, old) {
		if c.kind == "@index" || c.kind == "@unique" && t.Kind == model.Node {
			p.step("add %s to %s", c, typeName(t))
		} else {
			p.refuse("%s cannot be added to %s", c, typeName(t))
		}
	}
	for _, c := range extraConstraints(old, t) {
		if c.kind == "@index" {
			p.step("remove %s from %s", c, typeName(t))
		} else {
			p.refuse("%s cannot be removed from %s", c, typeName(t))
		}
	}
}
