package compile

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/generator/diag"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// The functions here read lockstep's own keys. Unlike the rest of a document
// they are read strictly, since a misspelt one could expose what it was meant to
// hide. Each reports what is wrong and returns the zero value.

// mapping returns n if it is a mapping. With keys given, it may have no others.
func (c *compiler) mapping(n *node, what string, keys ...string) *node {
	if n == nil {
		return nil
	}
	if n.Kind() != document.Object {
		c.problems.Errorf(n.Pos(), "", "%s must be a mapping, not %s", what, n.Kind())
		return nil
	}
	var known []document.Member
	for _, m := range n.Members() {
		if keys == nil || slices.Contains(keys, m.Key) {
			known = append(known, m)
		} else {
			c.problems.Errorf(m.Value.KeyPos(), "the keys are "+strings.Join(keys, ", ")+suggest.Hint(m.Key, keys),
				"unknown key %q in %s", m.Key, what)
		}
	}
	return n.NewObject(known...)
}

func (c *compiler) isText(n *node, what string) bool {
	if kind := n.Kind(); kind != document.String && kind != document.Number {
		c.problems.Errorf(n.Pos(), "", "%s must be a string, not %s", what, kind)
		return false
	}
	if n.Text() == "" {
		c.problems.Errorf(n.Pos(), "", "%s must not be empty", what)
	}
	return n.Text() != ""
}

func (c *compiler) text(parent *node, key string) string {
	if n := parent.Get(key); n != nil && c.isText(n, key) {
		return n.Text()
	}
	return ""
}

// oneOf returns a member that must be one of the given words.
func (c *compiler) oneOf(parent *node, key string, words ...string) string {
	text := c.text(parent, key)
	if text != "" && !slices.Contains(words, text) {
		c.problems.Errorf(parent.Get(key).Pos(), "", "%s must be %s, not %q", key, strings.Join(words, " or "), text)
		return ""
	}
	return text
}

func (c *compiler) flag(parent *node, key string, fallback bool) bool {
	n := parent.Get(key)
	if n == nil {
		return fallback
	}
	if n.Kind() != document.Bool {
		c.problems.Errorf(n.Pos(), "", "%s must be true or false, not %s", key, n.JSON())
	}
	return n.True()
}

// items returns the elements of a member that must be a list.
func (c *compiler) items(n *node, what string) []*node {
	if n != nil && n.Kind() != document.Array {
		c.problems.Errorf(n.Pos(), "put it in brackets", "%s must be a list, not %s", what, n.Kind())
	}
	return n.Items()
}

// list returns the elements of a member that must be a list of strings.
func (c *compiler) list(parent *node, key string) []*node {
	notText := func(item *node) bool { return !c.isText(item, "each of "+key) }
	return slices.DeleteFunc(slices.Clone(c.items(parent.Get(key), key)), notText)
}

// names returns a mapping from wire names to argument names.
func (c *compiler) names(n *node, what string) *node {
	if c.mapping(n, what) == nil {
		return nil
	}
	return n.NewObject(slices.DeleteFunc(slices.Clone(n.Members()), func(m document.Member) bool {
		valid := m.Value.Kind() == document.String && argumentName.MatchString(m.Value.Text())
		if !valid {
			c.problems.Errorf(m.Value.Pos(), "use 1 to 64 of A-Z, a-z, 0-9, _, . and -",
				"%s cannot be the name of an argument", m.Value.JSON())
		}
		return !valid
	})...)
}

// misplaced reports keys that would otherwise be ignored where they stand.
func (c *compiler) misplaced(n *node, where, fix string, keys ...string) {
	for _, key := range keys {
		if v := n.Get(key); v != nil {
			c.problems.Errorf(v.KeyPos(), fix, "%s has no meaning on %s", key, where)
		}
	}
}

var ownKeys = []string{"x-mcp", "x-policy", "x-contract", "x-header-prefix", "x-max-body-bytes"}

// misspelt warns of extensions that are one slip away from lockstep's.
func (c *compiler) misspelt(n *node) {
	for _, m := range n.Members() {
		key := headerKey(m.Key)
		if !strings.HasPrefix(key, "x") || slices.Contains(ownKeys, m.Key) {
			continue
		}
		for _, own := range ownKeys {
			if isSlip(key, own, 1) {
				c.problems.Warnf(m.Value.KeyPos(), "did you mean "+own+"?", "%q is ignored", m.Key)
			}
		}
	}
}

func (c *compiler) contract() {
	c.surface.Contract = c.text(c.doc.Root, "x-contract")
	if !httpguts.ValidHeaderFieldValue(c.surface.Contract) {
		c.problems.Errorf(c.doc.Root.Get("x-contract").Pos(), "",
			"x-contract is sent as a header, and cannot hold control characters")
	}
}

var headerWord = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*(-[A-Za-z0-9]+)*$`)

func (c *compiler) headerPrefix() {
	const key = "x-header-prefix"
	prefix := c.text(c.doc.Root, key)
	// These would make Content-Type, say, another name for Lockstep-Type.
	taken := strings.Fields("lockstep mcp x content accept if sec")
	if prefix != "" && (!headerWord.MatchString(prefix) || slices.Contains(taken, strings.ToLower(prefix))) {
		c.problems.Errorf(c.doc.Root.Get(key).Pos(), "use a word of your own, such as Acme",
			"%q cannot be a prefix of headers", prefix)
	}
	c.surface.HeaderPrefix = http.CanonicalHeaderKey(prefix)
}

// among reports a name that is not known, with the nearest that is.
func (c *compiler) among(known []string, name string, at diag.Position, fix, problem string) {
	if !slices.Contains(known, name) {
		c.problems.Errorf(at, fix+suggest.Hint(name, known), "%s %q", problem, name)
	}
}
