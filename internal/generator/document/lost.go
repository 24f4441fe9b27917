package document

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A LostRoute is one that the document had, and that an overlay removed or a
// broken reference made unusable.
type LostRoute struct {
	// ID is its operationId, if it had one.
	ID string
	// Method is upper case, and empty when the whole path is lost.
	Method   string
	Path     string
	Spanning []string
	// Query holds the values that the path's key fixes.
	Query map[string]string
	// Fixed holds the required members of the body that have only one value, and
	// Members names all its members.
	Fixed   map[string]string
	Members []string
	Tags    []string
	// Broken is true if no overlay removed it.
	Broken bool
}

// A writtenRoute is a method of a path as a file has it. The method is empty for
// the path as a whole.
type writtenRoute struct {
	key, method      string
	root, item, node *Node
	// final is true once every overlay has been applied.
	final bool
}

// noteRoutes remembers the routes that the document has so far.
func (l *loader) noteRoutes(final bool) {
	for _, item := range l.pathItems() {
		note := func(method string, n *Node) {
			l.written = append(l.written, writtenRoute{item.Key, strings.ToUpper(method), l.root, item.Value, n, final})
		}
		note("", nil)
		for _, m := range item.Value.members {
			if grammar[asPathItem][m.Key] == one(asOperation) {
				note(m.Key, m.Value)
			}
		}
		for _, m := range item.Value.Get("additionalOperations").Members() {
			note(m.Key, m.Value)
		}
	}
}

// lostRoutes returns the routes that were noted, and that no operation has.
func (l *loader) lostRoutes(ops []*Operation) []LostRoute {
	done, hadMethods := map[[2]string]bool{}, map[string]bool{}
	for _, op := range ops {
		done[[2]string{op.Key, op.Method}], done[[2]string{op.Key, ""}] = true, true
	}
	for _, w := range l.written {
		hadMethods[w.key] = hadMethods[w.key] || w.method != "" || w.item.broken
	}
	var lost []LostRoute
	for _, w := range slices.Backward(l.written) {
		if id := [2]string{w.key, w.method}; !done[id] && hadMethods[w.key] {
			done[id] = true
			lost = append(lost, w.lost())
		}
	}
	slices.Reverse(lost)
	return lost
}

func (w writtenRoute) lost() LostRoute {
	path, query := splitKey(w.key)
	route := LostRoute{Method: w.method, Query: map[string]string{}, Tags: texts(w.node.Get("tags")), Broken: w.final}
	route.ID = w.node.Get("operationId").Text()
	parameters := slices.Concat(w.node.Get("parameters").Items(), w.item.Get("parameters").Items())
	route.Path = keyVariable.ReplaceAllStringFunc("/"+strings.TrimPrefix(path, "/"), func(variable string) string {
		variable = variable[1 : len(variable)-1]
		name := bareName(variable)
		var parameter *Node
		if i := slices.IndexFunc(parameters, func(p *Node) bool { return p.Get("name").Text() == name }); i >= 0 {
			parameter = parameters[i]
		}
		if spans(variable, parameter) {
			route.Spanning = append(route.Spanning, name)
		}
		return "{" + name + "}"
	})
	for pair := range strings.SplitSeq(query, "&") {
		if name, value := splitPair(pair); name != "" && !strings.Contains(pair, "{") {
			route.Query[name] = value
		}
	}
	route.Fixed, route.Members = w.bodyMembers(parameters)
	return route
}

// bodyMembers reads the body of an operation that may never have been linked.
func (w writtenRoute) bodyMembers(parameters []*Node) (fixed map[string]string, names []string) {
	var parts []*Node
	for _, media := range w.follow(w.node.Get("requestBody")).Get("content").Members() {
		parts = append(parts, media.Value.Get("schema"))
	}
	for _, p := range parameters {
		if p = w.follow(p); p.Get("in").Text() == "body" { // as Swagger has it
			parts = append(parts, p.Get("schema"))
		}
	}
	var required []string
	values, seen := map[string]*Node{}, map[*Node]bool{}
	for ; len(parts) > 0; parts = parts[1:] {
		part := w.follow(parts[0])
		if seen[part] {
			continue
		}
		seen[part], parts = true, append(parts, part.Get("allOf").Items()...)
		required = append(required, texts(part.Get("required"))...)
		for _, m := range part.Get("properties").Members() {
			property := w.follow(m.Value)
			if enum := property.Get("enum").Items(); len(enum) == 1 {
				values[m.Key] = enum[0]
			}
			values[m.Key] = cmp.Or(property.Get("const"), values[m.Key])
		}
	}
	fixed = map[string]string{}
	for _, name := range required {
		if values[name] != nil && values[name].Kind() < Array {
			fixed[name] = values[name].Text()
		}
	}
	return fixed, slices.Sorted(maps.Keys(values))
}

// follow returns what n refers to within the main file, or else n.
func (w writtenRoute) follow(n *Node) *Node {
	for range maxChain {
		n = n.Resolved()
		pointer, local := strings.CutPrefix(n.Get("$ref").Text(), "#")
		if !local {
			break
		}
		n = w.root
		for token := range jsontext.Pointer(pointer).Tokens() {
			n = n.Get(token)
		}
	}
	return n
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
		methods := l.methods(item.Value)
		kept := len(methods)
		for _, m := range methods {
			security := cmp.Or(m.Value.Get("security"), l.root.Get("security"))
			if l.root.broken || item.Value.broken || spoilt[item.Value.Get("parameters")] || spoilt[m.Value] ||
				slices.ContainsFunc(security.Items(), hasSpoiltScheme) {
				item.Value.remove(m.Key)
				item.Value.Get("additionalOperations").remove(m.Key)
				dropped, kept = append(dropped, strings.ToUpper(m.Key)+" "+item.Key), kept-1
			}
		}
		if kept == 0 && len(methods) > 0 {
			l.root.Get("paths").remove(item.Key)
		}
	}
	if len(dropped) > 0 {
		const named = 20
		list := strings.Join(dropped[:min(len(dropped), named)], ", ")
		if len(dropped) > named {
			list += fmt.Sprintf(", and %d more", len(dropped)-named)
		}
		l.problems.Warnf(l.root.Get("paths").Pos(), "correct the references; until then these paths stay reserved",
			"a broken reference leaves no route and no tool for %s", list)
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
