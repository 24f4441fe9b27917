package schema

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// A union is a oneOf or an anyOf. Most are told apart at a glance: by a value's
// type, by the value itself, by one member (its tag) or by the members that it
// has. Where that leaves one alternative, the value fits the union exactly when
// it fits that one. Lists of ints here are indexes of alternatives.
type union struct {
	keyword      string
	alternatives []*rule

	once sync.Once
	// byType holds the alternatives that admit each type, and unlisted those of
	// them that list no values or, for an object, no values of the tag.
	byType, unlisted [typeCount][]int
	// scalars holds the alternatives that list each value, and tags those that
	// list it for the member named tag.
	scalars, tags listing
	tag           string
	// required holds the members that each alternative must have.
	required [][]string
}

type listing struct {
	values []any
	byKey  map[string][]int
}

func (l *listing) add(alternative int, values []any) {
	if l.byKey == nil {
		l.byKey = map[string][]int{}
	}
	for _, v := range values {
		if key := string(appendKey(nil, v)); !slices.Contains(l.byKey[key], alternative) {
			l.values, l.byKey[key] = append(l.values, v), append(l.byKey[key], alternative)
		}
	}
}

// distinct counts the alternatives that list a value that no other does.
func (l *listing) distinct() int {
	owners := map[int]bool{}
	for _, alternatives := range l.byKey {
		if len(alternatives) == 1 {
			owners[alternatives[0]] = true
		}
	}
	return len(owners)
}

func (u *union) indexed() *union {
	u.once.Do(u.index)
	return u
}

func (u *union) index() {
	tags := map[string]*listing{}
	tagsOf := make([]map[string][]any, len(u.alternatives))
	for i, r := range u.alternatives {
		if r.types&Object != 0 {
			tagsOf[i] = listedMembers(r)
		}
		for name, values := range tagsOf[i] {
			if tags[name] == nil {
				tags[name] = new(listing)
			}
			tags[name].add(i, values)
		}
	}
	best := 0
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		if distinct := tags[name].distinct(); distinct > best {
			best, u.tag, u.tags = distinct, name, *tags[name]
		}
	}
	for i, r := range u.alternatives {
		values := listedValues(r)
		u.scalars.add(i, values)
		u.required = append(u.required, requiredBy(withParts(nil, r)))
		for index := range typeCount {
			kind := Types(1) << index
			if r.types&kind == 0 {
				continue
			}
			u.byType[index] = append(u.byType[index], i)
			if kind == Object && tagsOf[i][u.tag] == nil || kind != Object && values == nil {
				u.unlisted[index] = append(u.unlisted[index], i)
			}
		}
	}
}

func requiredBy(rules []*rule) (names []string) {
	for _, r := range rules {
		names = append(names, r.source.Required...)
	}
	return names
}

// listedValues returns a list that holds every value that r admits, or nil.
func listedValues(r *rule) (shortest []any) {
	for _, part := range withParts(nil, r) {
		for _, values := range part.listings() {
			if shortest == nil || len(values) < len(shortest) {
				shortest = values
			}
		}
	}
	return shortest
}

// listedMembers returns [listedValues] for each member of r that has some.
func listedMembers(r *rule) map[string][]any {
	members := map[string][]any{}
	for _, part := range withParts(nil, r) {
		for name, member := range part.properties {
			values := listedValues(member)
			if values != nil && (members[name] == nil || len(values) < len(members[name])) {
				members[name] = values
			}
		}
	}
	return members
}

// likely returns, in two lists, the alternatives that v's type and tag leave.
func (c *Checker) likely(u *union, v any) [2][]int {
	kind := typeOf(v)
	switch object, _ := v.(map[string]any); {
	case len(u.byType[kind.index()]) <= 1 || kind == Array:
	case kind != Object:
		return [2][]int{u.scalars.byKey[string(c.key(v))], u.unlisted[kind.index()]}
	case u.tags.byKey != nil:
		if tag, tagged := object[u.tag]; tagged {
			return [2][]int{u.tags.byKey[string(c.key(tag))], u.unlisted[kind.index()]}
		}
	}
	return [2][]int{u.byType[kind.index()]}
}

// candidates appends the alternatives that v could fit.
func (c *Checker) candidates(dst []int, u *union, v any) []int {
	likely := c.likely(u, v)
	object, isObject := v.(map[string]any)
	total := len(likely[0]) + len(likely[1])
	c.spend(total / 4)
	for _, list := range likely {
		for _, i := range list {
			required := u.required[i]
			if total == 1 || !isObject || countGiven(object, required) == len(required) {
				dst = append(dst, i)
			}
		}
	}
	return dst
}

// narrow settles each fork of s that leaves v one candidate.
func (c *Checker) narrow(s *Shape, v any) *Shape {
	return s.settleBy(func(u *union) (int, bool) {
		var buffer [8]int
		i, settled := only(c.candidates(buffer[:0], u, v))
		if settled && c.report {
			// The caller may have meant what its tag names, and left out what that requires.
			named := c.likely(u, v)[0]
			settled = len(named) == 0 || slices.Contains(named, i) || c.fits(&u.alternatives[i].shape, v)
		}
		return i, settled
	})
}

func only(alternatives []int) (int, bool) {
	if len(alternatives) != 1 {
		return 0, false
	}
	return alternatives[0], true
}

// settleBy settles each fork for which choose has an alternative, and then the
// forks that those bring.
func (s *Shape) settleBy(choose func(*union) (int, bool)) *Shape {
	for i := 0; i < len(s.forks); i++ {
		if chosen, ok := choose(s.forks[i].union); ok {
			s, i = s.settle(&s.forks[i], chosen), -1
		}
	}
	return s
}

// explain reports why v fits no alternative, by way of the one that the caller
// most likely meant.
func (c *Checker) explain(u *union, v any) {
	kind, lists := typeOf(v), c.likely(u, v)
	likely := slices.Sorted(slices.Values(slices.Concat(lists[:]...)))
	switch {
	case len(likely) > 0 && !c.shallow:
		distances := make([]int, len(likely))
		for i, alternative := range likely {
			distances[i] = c.distance(u.alternatives[alternative], v)
		}
		c.include(u.alternatives[likely[slices.Index(distances, slices.Min(distances))]], v)
	case len(likely) > 0:
		c.fail(u.keyword, "fits none of its alternatives")
	case len(u.byType[kind.index()]) == 0:
		c.failType(typesOfAny(u.alternatives), kind)
	case kind == Object:
		c.fail("enum", fmt.Sprintf("must have as %q one of %s", u.tag, listValues(u.tags.values)))
	default:
		c.fail("enum", mustBeOneOf(u.scalars.values))
	}
}

// distance says how far v is from fitting a rule. Having another of the listed
// values somewhere, or being ruled out, is farther than any other problem.
func (c *Checker) distance(r *rule, v any) (far int) {
	outer := c.pass
	c.pass = pass{limit: maxProblems, report: true, shallow: true}
	c.spend(questionCost)
	c.visit(&r.shape, v)
	for _, p := range c.problems {
		if far++; p.Keyword == "const" || p.Keyword == "enum" || p.Keyword == "not" {
			far += maxProblems
		}
	}
	c.pass = outer
	return far
}
