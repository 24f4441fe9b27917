package model

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/suggest"
)

// constraint takes one, and returns what applies it once its type has its properties.
func (c *compiler) constraint() (apply func(*EntityType)) {
	kind := c.Next()
	switch c.Expect("("); kind.Text {
	case "@card":
		apply = c.card()
	case "@range":
		apply = c.bound()
	case "@check":
		apply = c.check()
	default:
		var names []Token
		c.List(func() { names = append(names, c.member()) })
		apply = func(t *EntityType) { c.tuple(t, kind, c.propertyOrEnd, names...) }
	}
	c.Expect(")")
	return apply
}

func (p *Parser) member() Token {
	if p.At("@src", "@dst") {
		return p.Next()
	}
	return p.Take(Word)
}

func (p *Parser) bounds() (at Position, lower, upper string) {
	if at = p.Peek(0).Position; p.AtA(Number) {
		lower = p.Next().Text
	}
	if p.Expect(".."); p.AtA(Number) || p.At("*") {
		upper = p.Next().Text
	}
	return at, lower, upper
}

func (c *compiler) card() func(*EntityType) {
	at, lower, upper := c.bounds()
	low, lowErr := strconv.ParseUint(lower, 10, 63)
	high, highErr := strconv.ParseUint(upper, 10, 63)
	card := &Card{int64(low), int64(high)}
	if upper == "" || upper == "*" {
		card.Max, high, highErr = -1, low, nil
	}
	if lowErr != nil || highErr != nil || low > high {
		c.errorf(at, "@card takes whole numbers, the lower first, as in 0..1 or 1..*")
	}
	return func(t *EntityType) {
		if t.Kind != Edge || t.Card != nil {
			c.errorf(at, "@card stands once, after the endpoints of an edge type")
		}
		t.Card = card
	}
}

func (c *compiler) bound() func(*EntityType) {
	name := c.member()
	c.Expect(",")
	at, lower, upper := c.bounds()
	low, hasLow := new(big.Rat).SetString(lower)
	high, hasHigh := new(big.Rat).SetString(upper)
	if upper == "*" || hasLow && hasHigh && low.Cmp(high) > 0 {
		c.errorf(at, "@range takes numbers, the lower first, as in 0..100 or 0..")
	}
	return func(t *EntityType) {
		p := c.declaredProperty(t, name)
		if t.Ranges = append(t.Ranges, Range{p, lower, upper}); p != nil && !p.Type.Numeric() {
			c.errorf(name.Position, "@range needs a number, but %s is %s", p.Name, p.Type)
		}
	}
}

func (c *compiler) check() func(*EntityType) {
	name := c.member()
	c.Expect(",")
	pattern, err := regexp.Compile(c.Unquoted().Text)
	if err != nil {
		c.errorf(name.Position, "@check on %s: %v", name.Text, err)
	}
	return func(t *EntityType) {
		p := c.declaredProperty(t, name)
		if t.Checks = append(t.Checks, Check{p, pattern}); p != nil && (p.Type.Scalar != String || p.Type.List) {
			c.errorf(name.Position, "@check needs a String, but %s is %s", p.Name, p.Type)
		}
	}
}

// tuple applies a @key, a @unique or an @index.
func (c *compiler) tuple(t *EntityType, kind Token, resolve func(*EntityType, Token) *Property, names ...Token) {
	var tuple []*Property
	for _, name := range names {
		p := resolve(t, name)
		switch {
		case p == nil:
			return
		case slices.Contains(tuple, p):
			c.errorf(name.Position, "%s names %s twice", kind.Text, p.Name)
		case kind.Text == "@key" && (p.Type.Nullable || !p.Type.Comparable()):
			c.errorf(name.Position, "a key must be a non-null scalar or enum, but %s is %s", p.Name, p.Type)
		}
		tuple = append(tuple, p)
	}
	switch kind.Text {
	case "@unique":
		t.Unique = addTuple(t.Unique, tuple)
	case "@index":
		t.Indexes = addTuple(t.Indexes, tuple)
	default:
		c.key(t, kind.Position, tuple)
	}
}

func (c *compiler) key(t *EntityType, at Position, tuple []*Property) {
	if t.Kind == Edge {
		if !slices.Contains(tuple, Src) || !slices.Contains(tuple, Dst) {
			c.errorf(at, "the key of an edge holds both endpoints, as in @key(@src, @dst)")
		}
		others := slices.DeleteFunc(tuple, func(p *Property) bool { return p == Src || p == Dst })
		tuple = append([]*Property{Src, Dst}, others...)
	}
	if t.Key != nil && !slices.Equal(t.Key, tuple) {
		c.errorf(at, "%s already has the key (%s)", t.Name, strings.Join(Names(t.Key), ", "))
	}
	t.Key = tuple
}

func addTuple(tuples [][]*Property, tuple []*Property) [][]*Property {
	if slices.ContainsFunc(tuples, func(other []*Property) bool { return slices.Equal(other, tuple) }) {
		return tuples
	}
	return append(tuples, tuple)
}

// propertyOrEnd is declaredProperty for a tuple, in which src and dst are an
// edge's endpoints even beside properties of those names.
func (c *compiler) propertyOrEnd(t *EntityType, name Token) *Property {
	switch p := t.Property(name.Text); {
	case t.Kind == Edge && (name.Text == "@src" || name.Text == "src" || p == nil && name.Text == "__src"):
		return Src
	case t.Kind == Edge && (name.Text == "@dst" || name.Text == "dst" || p == nil && name.Text == "__dst"):
		return Dst
	}
	return c.declaredProperty(t, name)
}

// declaredProperty returns the property that a constraint names, or reports why not.
func (c *compiler) declaredProperty(t *EntityType, name Token) *Property {
	switch p := t.Property(name.Text); {
	case p == nil:
		hint := suggest.Hint(name.Text, t.PropertyNames())
		c.errorf(name.Position, "%s has no property %s%s", t.Name, name.Text, hint)
	case p.Type.Scalar == Blob:
		c.errorf(name.Position, "%s is a Blob, which cannot be constrained", p.Name)
	default:
		return p
	}
	return nil
}
