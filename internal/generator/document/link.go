package document

import (
	"cmp"
	"slices"
	"strings"
)

// A reference is a node with a target, and the role that both have.
type reference struct {
	from *Node
	role role
	// written is the reference as the author gave it.
	written *Node
	// vital is true when an operation depends on it.
	vital bool
}

// link checks the document against the grammar, repairs what has one plain
// meaning, and resolves references. What operations depend on goes first: a
// fault there is an error, and anywhere else a warning.
func (l *loader) link(root *Node) {
	l.vital, l.holder = true, nil
	l.homes = map[*Node]role{root: asRoot, l.main.root: asRoot}
	if components := root.Get("components"); components.Kind() == Object {
		l.inline(components)
		l.homes[components] = asComponents
		for _, section := range components.members {
			f := grammar[asComponents][section.Key]
			l.homes[section.Value] = asComponents
			if f.role != asUnchecked && section.Value.Get("$ref").Kind() == String {
				l.inline(section.Value)
			}
			for _, m := range section.Value.members {
				l.homes[m.Value] = f.role
			}
		}
		l.holder = components.Get("securitySchemes")
		l.member(components, "securitySchemes", mapOf(asScheme))
		l.holder = nil
	}
	l.member(root, "paths", one(asPaths))
	l.holder = root
	l.member(root, "security", listOf(asRequirement))
	l.holder = nil
	l.followReferences()
	l.vital = false
	for _, check := range l.postponed {
		check()
	}
	l.check(root, asRoot, "the document")
	l.followReferences()
	l.breakChains()
}

// followReferences checks targets from a queue, so that the depth of recursion
// is that of the text and not of the references.
func (l *loader) followReferences() {
	for ; l.followed < len(l.references); l.followed++ {
		ref := l.references[l.followed]
		ref.from.linked().target = l.cast(ref)
		if !l.check(ref.from.Target(), ref.role, `the target of "`+ref.written.text+`"`) {
			if ref.from.Target().broken {
				l.markBroken(ref.from)
			}
			ref.from.unlink()
		}
	}
}

// cast returns the target of ref, or a copy of it if the target is something
// else where it stands: a schema named where a response belongs, say.
func (l *loader) cast(ref reference) *Node {
	target := ref.from.Target()
	if own := cmp.Or(target.role, l.homes[target]); own == asUnchecked || own == ref.role {
		return target
	}
	l.problems.Warnf(ref.written.Pos(), "refer to one of components/"+sections[ref.role],
		"reference %q leads to another kind of thing", ref.written.text)
	key := placed{target, ref.role}
	if l.casts[key] == nil {
		l.casts[key] = target.NewObject()
		if l.mayExpand(ref.written, target) {
			l.casts[key] = target.clone()
		}
	}
	return l.casts[key]
}

// mayExpand charges a copy of ref's target to the limits, and reports the first
// one that passes them.
func (l *loader) mayExpand(ref, target *Node) bool {
	if l.left.isSpent() {
		return false
	}
	err := l.left.spend(target.size())
	if err != nil {
		l.problems.Errorf(ref.Pos(), "share large parts through components",
			"with reference %q expanded, %v", ref.text, err)
	}
	return err == nil
}

func (n *Node) unlink() {
	n.linked().target = nil
	n.remove("$ref")
}

func (l *loader) breakChains() {
	for _, ref := range l.references {
		n, length := ref.from.Target(), 1
		for ; n != nil && n != ref.from && length <= maxChain; length++ {
			n = n.Target()
		}
		if n == nil {
			continue
		}
		l.vital = ref.vital
		if n == ref.from {
			l.brokenReference(ref.written, "define one of them in place",
				"reference %q leads only back to itself", ref.written.text)
		} else {
			l.brokenReference(ref.written, "refer to the definition itself",
				"reference %q passes through more than the limit of %d others, or ends in a loop", ref.written.text,
				maxChain)
		}
		l.markBroken(ref.from)
		ref.from.unlink()
	}
}

// fault reports an error where an operation depends on n, else a warning.
func (l *loader) fault(n *Node, fix, format string, args ...any) {
	if l.vital {
		l.problems.Errorf(n.Pos(), fix, format, args...)
	} else {
		l.problems.Warnf(n.Pos(), fix, format, args...)
	}
}

// member checks one member of an object, and removes it if it is unusable.
func (l *loader) member(parent *Node, key string, f field) {
	if n := parent.Get(key); n != nil && !l.field(n, key, f) {
		parent.remove(key)
	}
}

func (l *loader) field(n *Node, key string, f field) bool {
	if f.in == Absent {
		return l.check(n, f.role, key)
	}
	if n.Get("$ref").Kind() == String && f.role != asUnchecked {
		l.inline(n)
		if n.broken && l.holder != nil {
			l.markBroken(l.holder) // which is about to lose n
			return false
		}
	}
	if f == listOf(asText) && n.kind == String {
		*n = *n.NewArray(n.clone())
	}
	if n.kind != f.in {
		return l.misfit(n, key, f.role, f.in.String())
	}
	n.removeItems(func(item *Node) bool { return !l.check(item, f.role, key) })
	for _, m := range n.members {
		if m.Value.kind == Null && (f.role == asSchema || f.role == asMedia) {
			m.Value.kind, m.Value.text = Object, ""
		}
		if !l.check(m.Value, f.role, m.Key) {
			n.remove(m.Key)
		}
	}
	return true
}

// misfit reports a value of the wrong type, and returns false. Null is how YAML
// reads a key with nothing after it, and is dropped in silence.
func (l *loader) misfit(n *Node, key string, r role, want string) bool {
	switch {
	case n.kind == Null:
	case r == asPaths || r == asPathItem || r == asOperation || r == asParameter || r == asBody || r == asRequirement:
		l.fault(n, "write "+want+" here", "%s must be %s, not %s", key, want, n.kind)
	default:
		l.problems.Warnf(n.Pos(), "write "+want+" here", "%s is ignored: it must be %s, not %s", key, want, n.kind)
	}
	return false
}

// check reports whether n can play role r, once repaired.
func (l *loader) check(n *Node, r role, key string) bool {
	switch {
	case r == asUnchecked || n.role == r || r == asSchemaOrFlag && n.kind == Bool:
		return true
	case r <= asCount:
		return l.scalar(n, r, key)
	case r == asSchemaOrFlag:
		return l.check(n, asSchema, key)
	case r == asSchema && n.kind == Bool:
		// Not every reader of a document knows boolean schemas.
		if n.False() {
			n.set("not", n.NewObject())
		}
		n.kind, n.text = Object, ""
	case r == asResponse && n.kind == Null:
		n.kind, n.text = Object, ""
	case r == asDiscriminator && n.kind == String:
		*n = *n.NewObject(Member{"propertyName", n.clone()})
	}
	if n.kind != Object {
		return l.misfit(n, key, r, Object.String())
	}
	if ref := n.Get("$ref"); ref != nil && !l.refer(n, ref, r) {
		l.markBroken(l.holder) // which is about to lose n
		return false
	}
	n.role = r
	outer := l.holder
	l.holder = n
	defer func() { l.holder = outer }()
	if r == asSchema {
		l.reshapeSchema(n)
	}
	fields := grammar[r]
	for _, m := range n.members {
		f, known := fields[m.Key]
		if !known && m.Key != "$ref" && (r == asRequirement || !strings.HasPrefix(m.Key, "x-")) {
			f, known = fields[anyKey]
		}
		switch {
		case !known:
		case l.vital && isIllustration(f.role):
			l.postponed = append(l.postponed, func() { l.member(n, m.Key, f) })
		case !l.field(m.Value, m.Key, f):
			n.remove(m.Key)
		}
	}
	switch r {
	case asSchema:
		l.repairSchema(n)
	case asDiscriminator:
		l.linkMapping(n.Get("mapping"), n.Get("mapping").Members())
		l.linkMapping(n, only(n, "defaultMapping").members)
	}
	return true
}

// refer resolves the "$ref" of n, and reports whether n is still usable.
func (l *loader) refer(n, ref *Node, r role) bool {
	if sections[r] == "" {
		return l.inline(n)
	}
	n.linked().target = l.resolve(ref)
	if n.Target() == nil {
		l.markBroken(n)
		n.remove("$ref")
		return r == asSchema
	}
	l.references = append(l.references, reference{n, r, ref, l.vital})
	return true
}

// inline replaces a reference by the members of its target, under n's own.
func (l *loader) inline(n *Node) bool {
	for length := 0; n.Get("$ref") != nil; length++ {
		ref := n.Get("$ref")
		target := l.resolve(ref)
		n.remove("$ref")
		if target == nil {
			l.markBroken(n)
			return false
		}
		if l.left.isSpent() {
			return false
		}
		if length == maxChain || target.has(func(inner *Node) bool { return inner == n }) {
			l.brokenReference(ref, "define it in place",
				"reference %q leads back to itself, where that is not possible", ref.text)
			l.markBroken(n)
			return false
		}
		if !l.mayExpand(ref, target) {
			return false
		}
		if target.kind != Object {
			*n = *target.clone()
			return true
		}
		n.broken = n.broken || target.broken
		own := &Node{members: slices.Clone(n.members)}
		for _, m := range target.members {
			if own.Get(m.Key) == nil {
				n.members = append(n.members, m)
			}
		}
	}
	return true
}

// linkMapping resolves the members of a discriminator that name a schema or refer
// to one, and removes those that lead nowhere.
func (l *loader) linkMapping(holder *Node, members []Member) {
	vital := l.vital
	l.vital = false
	for _, m := range members {
		ref := m.Value
		if ref.linked().target = l.child(l.root.Get("components").Get("schemas"), ref.text); ref.Target() == nil {
			ref.linked().target = l.resolve(ref)
		}
		if ref.Target() == nil {
			holder.remove(m.Key)
		} else {
			l.references = append(l.references, reference{ref, asSchema, ref, vital})
		}
	}
	l.vital = vital
}
