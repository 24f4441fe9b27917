package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/core/wire"
)

type resolution struct {
	base *source
	ref  string
}

// resolve returns the target of a reference, or reports why it has none.
func (l *loader) resolve(ref *Node) *Node {
	if ref.kind != String {
		l.brokenReference(ref, `quote it: in YAML a bare # starts a comment`, "$ref must be a string, not %s", ref.kind)
		return nil
	}
	key := resolution{ref.src.base, ref.text}
	if target := cmp.Or(l.withinSchema(ref), l.resolved[key]); target != nil {
		return target
	}
	src := ref.src.base
	file, fragment, _ := strings.Cut(ref.text, "#")
	root := src.root
	if file != "" {
		root = src.indexed().ids[file]
	}
	if root == nil {
		src = l.open(ref, file)
		if src == nil || src.root == nil {
			return nil
		}
		root = src.root
	}
	target, hint := l.locate(src, root, wire.Unescape(fragment))
	if target == nil {
		l.brokenReference(ref, "define it, or correct the reference"+hint, "reference %q leads to nothing", ref.text)
	}
	l.resolved[key] = target
	return target
}

// withinSchema resolves a reference that is relative to an enclosing schema, or
// returns nil. JSON Schema reads one so below an "$id", and programs that paste
// a whole schema into a document leave its "#/$defs/..." as they were.
func (l *loader) withinSchema(ref *Node) *Node {
	fragment, local := strings.CutPrefix(ref.text, "#")
	first, _, _ := strings.Cut(strings.TrimPrefix(fragment, "/"), "/")
	if !local || ref.src.root.Get(first) != nil {
		return nil
	}
	for _, n := range slices.Backward(ref.src.indexed().enclosing[ref.at]) {
		if n.Get("$id") == nil && first != "$defs" && first != "definitions" {
			continue
		}
		for token := range jsontext.Pointer(wire.Unescape(fragment)).Tokens() {
			n = l.child(n, token)
		}
		if n != nil && jsontext.Pointer(fragment).IsValid() {
			return n
		}
	}
	return nil
}

// maxHints bounds the searches for a near name, each of which reads every name.
const maxHints = 50

func (l *loader) locate(src *source, n *Node, fragment string) (target *Node, hint string) {
	if fragment != "" && fragment[0] != '/' {
		return src.indexed().ids["#"+fragment], ""
	}
	for token := range jsontext.Pointer(fragment).Tokens() {
		if n.Get("$ref").Kind() == String && n.Get(token) == nil && l.detours < maxChain {
			// The pointer passes through a part that is kept in another file.
			l.detours++
			n = l.resolve(n.Get("$ref"))
			l.detours--
		}
		next := l.child(n, token)
		if next == nil {
			l.hints++
			if l.hints > maxHints {
				return nil, ""
			}
			return nil, suggest.Hint(token, n.Keys())
		}
		n = next
	}
	return n, ""
}

// Keys returns the names of an object's members.
func (n *Node) Keys() []string {
	keys := make([]string, len(n.Members()))
	for i, m := range n.Members() {
		keys[i] = m.Key
	}
	return keys
}

// child takes one step of a JSON pointer, in constant time.
func (l *loader) child(n *Node, token string) *Node {
	const wide = 32
	if i, err := strconv.Atoi(token); n.Kind() == Array && err == nil && i >= 0 && i < len(n.Items()) {
		return n.Items()[i]
	}
	if len(n.Members()) < wide {
		return n.Get(token)
	}
	index := l.indexes[n]
	if len(index) != len(n.members) {
		index = make(map[string]*Node, len(n.members))
		for _, m := range n.members {
			index[m.Key] = m.Value
		}
		l.indexes[n] = index
	}
	return index[token]
}

// indexed returns the file, with its ids and enclosing schemas found.
func (s *source) indexed() *source {
	if s.ids == nil {
		s.ids, s.enclosing = map[string]*Node{}, map[spot][]*Node{}
		s.indexWithin(s.root, nil)
	}
	return s
}

func (s *source) indexWithin(n *Node, enclosing []*Node) {
	if n.Get("$id").Kind() == String || n.Get("$defs") != nil || n.Get("definitions") != nil {
		enclosing = append(slices.Clip(enclosing), n)
	}
	for _, m := range n.members {
		switch {
		case m.Value.kind != String:
			s.indexWithin(m.Value, enclosing)
		case m.Key == "$id":
			s.ids[m.Value.text] = n
		case m.Key == "$anchor" || m.Key == "$dynamicAnchor":
			s.ids["#"+m.Value.text] = n
		case m.Key == "$ref" && enclosing != nil && m.Value.src == s:
			s.enclosing[m.Value.at] = enclosing
		}
	}
	for _, item := range n.Items() {
		s.indexWithin(item, enclosing)
	}
}
