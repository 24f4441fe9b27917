package model

import (
	"slices"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// A Union is a choice among schemas: a oneOf, an anyOf, or the subtypes of a
// schema with a discriminator.
type Union struct {
	// Discriminator names the property that picks the branch, if any does.
	Discriminator string
	// Branches leaves out those that are only null.
	Branches []Branch

	model *Model
	owner *node
	// keyword is how it is validated: "oneOf" or "anyOf".
	keyword string
	// orNull is true when a branch is only null.
	orNull bool
	// listed is false for subtypes, which the owner does not name.
	listed bool
	// targets holds the schemas that the branches stand for.
	targets map[*node]bool
}

// A Branch is one alternative of a union.
type Branch struct {
	Written *node
	// Tags holds the values of the discriminator that pick it.
	Tags []string
	// Default is true when it is picked by every other value, and by none.
	Default bool
	// checked is Written, with the discriminator's demand if there is one.
	checked *node
}

// IsExclusive reports whether a value that fits several branches is refused.
func (u Union) IsExclusive() bool { return u.keyword == "oneOf" }

// Schemas returns what each branch says by itself.
func (u Union) Schemas() []*Schema {
	schemas := make([]*Schema, len(u.Branches))
	for i, b := range u.Branches {
		schemas[i] = u.model.Of(b.checked)
	}
	return schemas
}

// Branches returns the schemas of the first union, or nil.
func (s *Schema) Branches() []*Schema {
	if len(s.Unions) == 0 {
		return nil
	}
	return s.Unions[0].Schemas()
}

// Taking returns the schema of the values of s that take a branch.
func (s *Schema) Taking(b Branch) *Schema { return s.model.Of(s.model.join(b.checked, s.Node())) }

// SharedTypes is Types, or the one type that all the alternatives have: some
// hosts send an argument with no type as a string.
func (s *Schema) SharedTypes() Types {
	if s.Types != Any {
		return s.Types
	}
	var all Types
	for _, branch := range s.Branches() {
		all |= branch.Types
	}
	if len(all.Names()) == 1 {
		return all
	}
	return Any
}

// soleBranch returns X from the list [X] or [X, null], which is no real choice,
// else nil. A discriminator still has the tag of [X] to check.
func soleBranch(owner, list *node) (sole *node) {
	for _, branch := range list.Items() {
		switch {
		case onlyNull(branch):
		case sole != nil:
			return nil
		default:
			sole = branch
		}
	}
	if len(list.Items()) == 1 && owner.Get("discriminator") != nil {
		return nil
	}
	return sole
}

// addUnions gives s the choices of its parts that are still open, and cuts
// whatever would send a validator round in circles.
func (s *Schema) addUnions() {
	for _, part := range s.Parts {
		for _, u := range s.model.unionsOf(part) {
			// A subtype that extends the schema that lists it has made the choice.
			if slices.ContainsFunc(s.Parts, func(p *node) bool { return u.targets[p] }) {
				s.interdependent = true
				continue
			}
			u.Branches = slices.DeleteFunc(slices.Clone(u.Branches), func(b Branch) bool { return s.cuts(b.checked) })
			if len(u.Branches) > 0 || u.orNull {
				s.Unions = append(s.Unions, u)
			}
		}
		for _, m := range part.Members() {
			switch m.Key {
			case "not", "if", "then", "else":
				s.cuts(m.Value)
			case "dependentSchemas":
				for _, dependent := range m.Value.Members() {
					s.cuts(dependent.Value)
				}
			}
		}
	}
}

// cuts counts a subschema that applies to the same value as s, and reports
// whether it must be ignored because it leads back.
func (s *Schema) cuts(n *node) bool {
	inner := s.model.Of(n)
	if inner.building {
		s.model.Problems.Warnf(n.Pos(), "remove the reference",
			"a subschema is ignored: it applies its own parent to the same value, without end")
		s.interdependent, s.loops = true, append(s.loops, n)
		return true
	}
	s.alternatives += 1 + inner.alternatives
	if s.alternatives > maxAlternatives {
		s.model.exhaust(s.Node(), "the schema expands to more than the limit of %d alternatives", maxAlternatives)
	}
	return false
}

// unionsOf returns the choices that one part offers.
func (m *Model) unionsOf(part *node) []Union {
	oneOf, anyOf, discriminator := part.Get("oneOf"), part.Get("anyOf"), part.Get("discriminator")
	if oneOf == nil && anyOf == nil && discriminator == nil {
		return nil
	}
	unions, known := m.unions[part]
	if known {
		return unions
	}
	for _, keyword := range []string{"oneOf", "anyOf"} {
		list := part.Get(keyword)
		if list == nil || soleBranch(part, list) != nil {
			continue
		}
		u := m.newUnion(part, keyword, list.Items())
		u.listed = true
		switch {
		case anyOf != nil:
		case discriminator != nil:
			u.keyword = "anyOf" // it decides, so the branches need not exclude each other
		case m.indistinct(u.Branches):
			m.Problems.Warnf(list.KeyPos(), "give each alternative a required property of its own, or write anyOf",
				"oneOf is taken as anyOf: nothing tells two of its alternatives apart")
			u.keyword = "anyOf"
		}
		unions = append(unions, u)
	}
	if oneOf == nil && anyOf == nil {
		if subtypes := m.family(part); subtypes != nil {
			unions = []Union{m.newUnion(part, "anyOf", subtypes)}
		}
	}
	for i := range unions {
		unions[i].discriminate(discriminator)
	}
	m.unions[part] = unions
	return unions
}

func (m *Model) newUnion(owner *node, keyword string, branches []*node) Union {
	u := Union{model: m, owner: owner, keyword: keyword, targets: map[*node]bool{}}
	for _, branch := range branches {
		if onlyNull(branch) {
			u.orNull = true
		} else {
			u.add(branch)
		}
	}
	return u
}

func (u *Union) add(branch *node) {
	u.Branches = append(u.Branches, Branch{Written: branch, checked: branch})
	u.targets[branch.Resolved()] = true
}

// indistinct reports whether two branches are open objects that require the same.
// An ordinary value of one then fits both, and oneOf would refuse it.
func (m *Model) indistinct(branches []Branch) bool {
	seen := map[string]bool{}
	for _, b := range branches {
		s := m.merge(b.Written)
		open := !s.Closed && s.additional == nil && !s.Has("oneOf", "anyOf", "not", "unevaluatedProperties")
		if len(s.Properties) == 0 || !open {
			continue
		}
		var demands []byte
		for _, name := range slices.Sorted(slices.Values(s.Required)) {
			demands = append(jsonval.AppendString(demands, name), s.members[name].schema.JSON()...)
		}
		// A constant tells them apart even when it is optional.
		for _, name := range s.Properties {
			if values := m.merge(s.members[name].schema).Values; len(values) == 1 {
				demands = values[0].AppendJSON(jsonval.AppendString(demands, name))
			}
		}
		if seen[string(demands)] {
			return true
		}
		seen[string(demands)] = true
	}
	return false
}
