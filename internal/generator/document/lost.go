package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A LostRoute is an operation that the document had, and that an overlay removed or
// a broken reference made unusable. Its Method is empty when the whole path is lost.
type LostRoute struct {
	*Operation
	// Broken is true if no overlay removed it.
	Broken bool
}

// A writtenRoute is a method of a path as a file has it. The method is empty for
// the path as a whole.
type writtenRoute struct {
	key, method string
	item, node  *Node
	// final is true once every overlay has been applied.
	final bool
}

// noteRoutes remembers the routes that the document has so far.
func (l *loader) noteRoutes(final bool) {
	for _, item := range l.pathItems() {
		methods := methodsOf(item.Value)
		if len(methods) > 0 || item.Value.broken {
			methods = slices.Insert(methods, 0, Member{})
		}
		for _, m := range methods {
			l.written = append(l.written, writtenRoute{item.Key, strings.ToUpper(m.Key), item.Value, m.Value, final})
		}
	}
}

// lostRoutes returns the routes that were noted, and that no operation has.
func (l *loader) lostRoutes(ops []*Operation) (lost []LostRoute) {
	done := map[[2]string]bool{}
	for _, op := range ops {
		done[[2]string{op.Key, op.Method}], done[[2]string{op.Key, ""}] = true, true
	}
	for _, w := range slices.Backward(l.written) {
		if id := [2]string{w.key, w.method}; !done[id] {
			done[id] = true
			if op := l.readLost(w); op != nil {
				lost = append(lost, LostRoute{op, w.final})
			}
		}
	}
	slices.Reverse(lost)
	return lost
}

// readLost reads a lost operation as any other, but keeps its faults and its
// references out of the document.
func (l *loader) readLost(w writtenRoute) *Operation {
	apart := *l
	apart.doc, apart.problems, apart.vital = new(Document), nil, false
	apart.references, apart.followed = nil, 0
	item := w.item.NewObject(Member{"parameters", w.item.Get("parameters")}, Member{"get", w.node})
	if l.root != l.main.root && !w.final {
		item = apart.newConverter().pathItem(item)
	}
	apart.check(item, asPathItem, w.key)
	apart.followReferences()
	apart.breakChains()
	return apart.operation(Member{w.key, item}, Member{w.method, item.ensure("get")})
}

// brokenReference reports a reference that leads nowhere. Where an operation
// depends on it that is an error, unless the operation can be left out.
func (l *loader) brokenReference(ref *Node, fix, format string, args ...any) {
	if l.opts.SkipBroken {
		l.problems.Warnf(ref.Pos(), fix, format, args...)
	} else {
		l.fault(ref, fix, format, args...)
	}
}

// markBroken records that n lacks a part, because a reference led nowhere.
func (l *loader) markBroken(n *Node) {
	if n != nil && l.vital && l.opts.SkipBroken {
		n.broken, l.anyBroken = true, true
	}
}

// dropBroken removes the operations that depend on a broken reference.
func (l *loader) dropBroken() {
	l.noteRoutes(true)
	spoilt := dependents(l.root)
	hasSpoiltScheme := func(requirement *Node) bool {
		schemes := l.root.Get("components").Get("securitySchemes")
		return slices.ContainsFunc(requirement.Members(), func(m Member) bool {
			return spoilt[schemes.Get(m.Key)] || schemes.Get(m.Key) == nil && spoilt[schemes]
		})
	}
	var dropped []string
	for _, item := range l.pathItems() {
		before := len(dropped)
		for _, m := range methodsOf(item.Value) {
			security := cmp.Or(m.Value.Get("security"), l.root.Get("security"))
			if l.root.broken || item.Value.broken || spoilt[item.Value.Get("parameters")] || spoilt[m.Value] ||
				slices.ContainsFunc(security.Items(), hasSpoiltScheme) {
				item.Value.remove(m.Key)
				item.Value.Get("additionalOperations").remove(m.Key)
				dropped = append(dropped, strings.ToUpper(m.Key)+" "+item.Key)
			}
		}
		if len(dropped) > before && methodsOf(item.Value) == nil {
			l.root.Get("paths").remove(item.Key)
		}
	}
	const named = 20
	if len(dropped) > named {
		dropped = append(dropped[:named], fmt.Sprintf("and %d more", len(dropped)-named))
	}
	if dropped != nil {
		l.problems.Warnf(l.root.Get("paths").Pos(), "correct the references; until then these paths stay reserved",
			"a broken reference leaves no route and no tool for %s", strings.Join(dropped, ", "))
	}
}

// dependents returns the nodes that are broken, or hold or refer to one that is.
func dependents(root *Node) map[*Node]bool {
	users := map[*Node][]*Node{}
	var broken []*Node
	for queue := []*Node{root}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if n.broken {
			broken = append(broken, n)
		}
		parts := append(slices.Clone(n.Items()), n.Target())
		for _, m := range n.members {
			parts = append(parts, m.Value)
		}
		for _, part := range parts {
			if part == nil || part.kind < Array || isIllustration(part.role) {
				continue
			}
			if users[part] == nil {
				queue = append(queue, part)
			}
			users[part] = append(users[part], n)
		}
	}
	found := map[*Node]bool{}
	for ; len(broken) > 0; broken = broken[1:] {
		if n := broken[0]; !found[n] {
			found[n] = true
			broken = append(broken, users[n]...)
		}
	}
	return found
}

// isIllustration reports whether operations work without what has the role.
func isIllustration(r role) bool { return r == asExample || r == asLink || r == asCallback }
