package model

import (
	"cmp"
	"slices"
)

// family returns references to the subtypes, at any remove, of a schema that has
// a discriminator and lists no alternatives.
func (m *Model) family(parent *node) (references []*node) {
	family, seen := []*node{parent}, map[*node]bool{parent: true}
	add := func(subtype *node) {
		if !seen[subtype] {
			seen[subtype], family = true, append(family, subtype)
			references = append(references, subtype.NewReference())
		}
	}
	for _, entry := range parent.Get("discriminator").Get("mapping").Members() {
		add(entry.Value.Resolved())
	}
	for i := 0; i < len(family); i++ {
		for _, subtype := range m.subtypes[family[i]] {
			add(subtype)
		}
	}
	return references
}

// discriminate gives each branch its tags, and makes it demand one of them.
func (u *Union) discriminate(discriminator *node) {
	if discriminator == nil {
		return
	}
	property := discriminator.Get("propertyName")
	u.Discriminator = property.Text()
	mapped := map[*node][]string{}
	for _, entry := range discriminator.Get("mapping").Members() {
		mapped[entry.Value.Resolved()] = append(mapped[entry.Value.Resolved()], entry.Key)
	}
	fallback := discriminator.Get("defaultMapping").Target().Resolved()
	switch {
	case fallback != nil && fallback != u.owner && !u.targets[fallback]:
		u.add(fallback.NewReference())
	case !u.listed && !u.targets[fallback]:
		// A value that names no subtype is held to the parent alone.
		fallback = u.owner.NewObject()
		u.add(fallback)
	}
	var taken []*node
	for i := range u.Branches {
		b := &u.Branches[i]
		demanded := u.tag(b, mapped[b.Written.Resolved()])
		b.Default = b.Written.Resolved() == fallback
		if demanded && !b.Default {
			var tags []*node
			for _, tag := range b.Tags {
				tags = append(tags, property.NewString(tag))
			}
			b.checked, taken = u.model.join(b.Written, tagIn(property, tags)), append(taken, tags...)
		}
	}
	if i := slices.IndexFunc(u.Branches, func(b Branch) bool { return b.Default }); i >= 0 && taken != nil {
		others := property.NewObject(keyword("not", tagIn(property, taken)))
		u.Branches[i].checked = u.model.join(u.Branches[i].Written, others)
	}
}

// tag sets the tags of a branch: those of the mapping, else its component's name,
// unless its own property rules them out. It reports whether the discriminator
// is to demand them; if not, the branch is left to say so itself.
func (u *Union) tag(b *Branch, mapped []string) (demanded bool) {
	b.Tags = mapped
	if name := cmp.Or(u.model.names[b.Written.Target()], u.model.names[b.Written]); mapped == nil && name != "" {
		b.Tags = []string{name}
	}
	own := u.model.merge(u.model.merge(b.Written).members[u.Discriminator].schema)
	allowed := own.Values == nil || slices.ContainsFunc(own.Values, func(v *node) bool {
		return slices.Contains(b.Tags, v.Text())
	})
	if !allowed && len(own.Values) == 1 {
		b.Tags = []string{own.Values[0].Text()}
	}
	textual := own.Types&String != 0 && (own.Values == nil || own.impliedTypes()&String != 0)
	return allowed && textual && b.Tags != nil
}

// tagIn returns the schema of an object whose property has one of the tags.
func tagIn(property *node, tags []*node) *node {
	listed := property.NewObject(keyword("enum", property.NewArray(tags...)))
	return property.NewObject(
		keyword("properties", property.NewObject(keyword(property.Text(), listed))),
		keyword("required", property.NewArray(property)))
}
