package document

import (
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/generator/diag"
)

// A Kind is the JSON type of a [Node].
type Kind uint8

// The kinds of node. Absent is the kind of a nil node.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"nothing", "null", "a boolean", "a number", "a string", "a list", "a mapping"}[k]
}

// A Node is a value of a document that remembers where it was written. Numbers
// keep their digits and objects their order. The methods that only read take a
// nil node as an absent value, so that look-ups can be chained.
type Node struct {
	kind Kind
	// role is what the linker has checked the node as.
	role role
	// broken is true when a reference here led nowhere, and was let pass.
	broken    bool
	at, keyAt spot
	src       *source
	// text is a string's value, or the JSON of another scalar.
	text    string
	members []Member
	links   *links
}

// links holds what few nodes have, so that the others are smaller.
type links struct {
	items  []*Node
	target *Node
}

// linked returns the node's links, to be changed.
func (n *Node) linked() *links {
	if n.links == nil {
		n.links = new(links)
	}
	return n.links
}

// A Member is one entry of an object.
type Member struct {
	Key   string
	Value *Node
}

// Kind returns the node's JSON type.
func (n *Node) Kind() Kind {
	if n == nil {
		return Absent
	}
	return n.kind
}

// Text returns a string's value, the JSON of another scalar, or else "".
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// True reports whether the node is the boolean true.
func (n *Node) True() bool { return n.Kind() == Bool && n.text == "true" }

// False reports whether the node is the boolean false.
func (n *Node) False() bool { return n.Kind() == Bool && n.text == "false" }

// Members returns an object's entries.
func (n *Node) Members() []Member {
	if n == nil {
		return nil
	}
	return n.members
}

// Items returns an array's elements.
func (n *Node) Items() []*Node {
	if n == nil || n.links == nil {
		return nil
	}
	return n.links.items
}

// Get returns the member named key, or nil.
func (n *Node) Get(key string) *Node {
	for _, m := range n.Members() {
		if m.Key == key {
			return m.Value
		}
	}
	return nil
}

// Target returns what the node refers to, or nil: an object's "$ref", or the
// schema that a value of a discriminator's mapping names.
func (n *Node) Target() *Node {
	if n == nil || n.links == nil {
		return nil
	}
	return n.links.target
}

// Resolved follows references to their end.
func (n *Node) Resolved() *Node {
	for n.Target() != nil {
		n = n.Target()
	}
	return n
}

// Pos returns the position of a scalar, or of the key of anything larger.
func (n *Node) Pos() diag.Position {
	if n.kind >= Array {
		return n.KeyPos()
	}
	return n.src.position(n.at)
}

// KeyPos returns the position of the node's key, or its own if it has none.
func (n *Node) KeyPos() diag.Position {
	if n.keyAt == (spot{}) {
		return n.src.position(n.at)
	}
	return n.src.position(n.keyAt)
}

// NewObject returns an object that takes its position from n. Members whose
// value is nil are left out.
func (n *Node) NewObject(members ...Member) *Node {
	made := n.derive(Object, "")
	made.members = slices.DeleteFunc(members, func(m Member) bool { return m.Value == nil })
	return made
}

// NewArray returns an array that takes its position from n.
func (n *Node) NewArray(items ...*Node) *Node {
	made := n.derive(Array, "")
	made.linked().items = items
	return made
}

// NewString returns a string that takes its position from n.
func (n *Node) NewString(text string) *Node { return n.derive(String, text) }

// NewReference returns an object whose target is n.
func (n *Node) NewReference() *Node {
	made := n.NewObject(Member{"$ref", n.NewString("")})
	made.linked().target = n
	return made
}

func (n *Node) newBool(b bool) *Node { return n.derive(Bool, strconv.FormatBool(b)) }

func (n *Node) derive(kind Kind, text string) *Node {
	return &Node{kind: kind, text: text, src: n.src, at: n.at, keyAt: n.keyAt}
}

// add appends to an array.
func (n *Node) add(items ...*Node) { n.linked().items = append(n.Items(), items...) }

// removeItems deletes elements of an array, in place.
func (n *Node) removeItems(unwanted func(*Node) bool) {
	if n.links != nil {
		n.links.items = slices.DeleteFunc(n.links.items, unwanted)
	}
}

func (n *Node) set(key string, value *Node) {
	for i, m := range n.members {
		if m.Key == key {
			n.members[i].Value = value
			return
		}
	}
	n.members = append(n.members, Member{key, value})
}

// remove leaves the old members intact for any loop that is reading them.
func (n *Node) remove(key string) {
	if n.Get(key) != nil {
		n.members = slices.DeleteFunc(slices.Clone(n.members), func(m Member) bool { return m.Key == key })
	}
}

// ensure returns the object named key, which it adds if there is none.
func (n *Node) ensure(key string) *Node {
	if n.Get(key).Kind() != Object {
		n.set(key, n.NewObject())
	}
	return n.Get(key)
}

// clone returns a deep copy that is neither checked nor linked.
func (n *Node) clone() *Node {
	c := *n
	c.role, c.members, c.links = asUnchecked, slices.Clone(n.members), nil
	for i, m := range c.members {
		c.members[i].Value = m.Value.clone()
	}
	for _, item := range n.Items() {
		c.add(item.clone())
	}
	return &c
}

// Equal reports whether two nodes are written alike.
func (n *Node) Equal(other *Node) bool {
	sameMember := func(a, b Member) bool { return a.Key == b.Key && a.Value.Equal(b.Value) }
	return n.Kind() == other.Kind() && n.Text() == other.Text() &&
		slices.EqualFunc(n.Items(), other.Items(), (*Node).Equal) &&
		slices.EqualFunc(n.Members(), other.Members(), sameMember)
}

// has reports whether n, or a value at any depth within it, is wanted.
func (n *Node) has(wanted func(*Node) bool) bool {
	return wanted(n) || slices.ContainsFunc(n.Items(), func(item *Node) bool { return item.has(wanted) }) ||
		slices.ContainsFunc(n.members, func(m Member) bool { return m.Value.has(wanted) })
}

func (n *Node) size() budget {
	size := budget{bytes: len(n.text), values: 1}
	for _, m := range n.members {
		inner := m.Value.size()
		size = budget{size.bytes + len(m.Key) + inner.bytes, size.values + inner.values}
	}
	for _, item := range n.Items() {
		inner := item.size()
		size = budget{size.bytes + inner.bytes, size.values + inner.values}
	}
	return size
}
