package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// A Checker validates the values of one request, under one budget. The zero
// value is ready to use.
type Checker struct {
	// Mend gives a value that fails a second chance, under the allowances made
	// for tool arguments: a string of digits for an integer, null for an optional
	// member, and a required member's default. A valid value is never reinterpreted.
	Mend bool
	// DropBlanks takes "" for an optional member that cannot be one as not given.
	DropBlanks bool
	// SkipFormats leaves the format of a string to whoever gets the value next.
	SkipFormats bool
	// RefuseBlankTimes refuses "" for a date or a time even under SkipFormats.
	RefuseBlankTimes bool
	// Typed says that the value is bound for generated Go types, and so refuses a
	// number that they would change.
	Typed bool
	// Lossless refuses the members that a handler would not see: readOnly ones,
	// which are otherwise dropped, and if Typed those that have no field.
	Lossless bool
	// Tolerates, if set, says at which paths a problem does not count.
	Tolerates func(path []any) bool

	budget
	pass
	path []any
	// changed is true once the value has been altered, and sawReadOnly once it
	// has shown a member that may be readOnly.
	changed, sawReadOnly bool
	// verdicts remembers whether a costly value fits a shape.
	verdicts     map[trial]bool
	scratch      []byte
	firstScratch [32]byte
}

// A pass is one walk over a value, or over a part of it.
type pass struct {
	// The walk ends when it has had limit failures.
	failures, limit int
	// report keeps the failures as problems, in a stable order. With shallow, a
	// union that fails is not explained.
	report, shallow bool
	problems        []Problem
	// accepting adds what is asked of a request beyond its schema, and typed
	// what is asked for the sake of generated types.
	accepting, typed bool
}

func (c *Checker) done() bool { return c.failures >= c.limit || c.exhausted != nil }

func (c *Checker) outcome() []Problem {
	if c.exhausted != nil && len(c.problems) == 0 {
		return []Problem{*c.exhausted}
	}
	return c.problems
}

// Accept validates a caller's value and returns the one that a handler gets,
// with integers spelt plainly and no readOnly member. It may change v in place.
func (c *Checker) Accept(s *Shape, v any) (accepted any, changed bool, problems []Problem) {
	c.root, c.changed, c.sawReadOnly, c.verdicts = v, false, false, nil
	if c.DropBlanks {
		c.dropBlanks(s, v)
	}
	// Most values are valid, so the first walk does not prepare to explain.
	c.pass = pass{limit: 1, accepting: true, typed: c.Typed}
	v = c.visit(s, v)
	if c.done() {
		if c.Mend {
			v, c.verdicts = c.mend(s, v), nil
		}
		c.pass = pass{limit: maxProblems, report: true, accepting: true, typed: c.Typed}
		v = c.visit(s, v)
	}
	if c.sawReadOnly && c.outcome() == nil {
		c.dropReadOnly(s, v)
	}
	return v, c.changed, c.outcome()
}

// visit checks v against s, and returns v as it is to be handed on.
func (c *Checker) visit(s *Shape, v any) any {
	c.spend(1)
	if s == nil || len(s.must) == 0 && !c.accepting {
		return v
	}
	s = s.expanded()
	kind, typed := typeOf(v), c.typed
	if kind == Object && c.accepting {
		c.sawReadOnly = c.sawReadOnly || countGiven(v.(map[string]any), s.readOnly) > 0
	}
	if s.declared&kind != 0 && len(s.forks) > 0 {
		s = c.narrow(s, v)
	}
	if s.declared&kind == 0 {
		c.failType(s.declared, kind)
		return v
	}
	c.typed = typed && !s.ownType
	switch {
	case kind == String:
		c.spend(len(v.(string)) / textBytesPerStep)
	case kind&number != 0 && c.accepting:
		v = c.acceptNumber(s, v, kind)
	}
	c.apply(s.plain, v, kind)
	switch {
	case c.done():
	case kind == Object:
		c.visitMembers(s, v.(map[string]any))
	case kind == Array:
		c.visitItems(s, v.([]any))
	}
	for i := 0; i < len(s.forks) && !c.done(); i++ {
		c.decide(s.forks[i].union, v)
	}
	c.apply(s.compound, v, kind)
	c.typed = typed
	return v
}

func (c *Checker) apply(keywords []keyword, v any, kind Types) {
	for _, k := range keywords {
		if k.on&kind != 0 && !c.done() {
			k.check(c, v)
		}
	}
}

// countGiven counts the names that an object has.
func countGiven(object map[string]any, names []string) (n int) {
	for _, name := range names {
		if _, has := object[name]; has {
			n++
		}
	}
	return n
}

func (c *Checker) acceptNumber(s *Shape, v any, kind Types) any {
	n := v.(jsonval.Number)
	switch {
	case c.typed && s.float && !fitsFloat(n):
		// It is rounded here, so that validation and policy judge what the handler gets.
		if f, err := n.Float64(); err == nil && s.rounds {
			c.changed = true
			return jsonval.Number(strconv.FormatFloat(f, 'e', -1, 64))
		}
		c.fail("type", "must be a number that a 64-bit float can hold without rounding")
	case kind == Integer && s.types&number == Integer && !jsonval.IsInteger(string(n)):
		n = plainInteger(n)
		if len(n) > jsonval.MaxNumberLength {
			c.fail("type", fmt.Sprintf("must have at most %d digits", jsonval.MaxNumberLength))
			return v
		}
		c.changed = true
		return n
	}
	return v
}

func (c *Checker) visitItems(s *Shape, array []any) {
	for i, item := range array {
		shape := s.items
		if i < len(s.prefix) {
			shape = s.prefix[i]
		}
		enter(c, i)
		item = c.visit(shape, item)
		if c.changed {
			array[i] = item
		}
		c.leave()
		if c.done() {
			return
		}
	}
}

func (c *Checker) visitMembers(s *Shape, object map[string]any) {
	if c.report {
		c.spend(len(object)) // for sorting
		for _, name := range slices.Sorted(maps.Keys(object)) {
			c.visitMember(s, object, name, object[name])
			if c.done() {
				return
			}
		}
		return
	}
	for name, member := range object {
		c.visitMember(s, object, name, member)
		if c.done() {
			return
		}
	}
}

func (c *Checker) visitMember(s *Shape, object map[string]any, name string, v any) {
	enter(c, name)
	shape, declared := s.member(name, &c.budget)
	if declared || c.admitUndeclared(s, name, shape) {
		v = c.visit(shape, v)
		if c.changed {
			object[name] = v
		}
	}
	c.leave()
}

// admitUndeclared judges the name of a member that s does not declare.
func (c *Checker) admitUndeclared(s *Shape, name string, member *Shape) bool {
	if c.accepting && len(s.folded) > 0 {
		// A case-insensitive decoder behind us would take such a key for the
		// declared one, whose schema has not checked it.
		if declared, ok := s.folded[fold(name)]; ok {
			c.fail("properties", fmt.Sprintf("differs from %q only by case", declared))
			return false
		}
	}
	refused := member != nil && member.expanded().declared == 0
	if refused || c.typed && c.Lossless && !s.Open() && !slices.Contains(s.demanded, name) && !s.mayBeFreeForm() {
		c.failUnknown(s, name)
		return false
	}
	return true
}

// mayBeFreeForm reports whether all the members of s come from alternatives, and
// one of these is an object that names none.
func (s *Shape) mayBeFreeForm() bool {
	if slices.ContainsFunc(s.certain, func(r *rule) bool { return len(r.properties) > 0 }) {
		return false
	}
	alternatives := slices.Clone(s.may)
	for _, r := range slices.Concat(s.certain, s.possible) {
		for _, u := range r.unions {
			if !slices.Contains(s.settled, u) {
				alternatives = append(alternatives, u.alternatives...)
			}
		}
	}
	return slices.ContainsFunc(alternatives, func(r *rule) bool { return r.types&Object != 0 && r.shape.Open() })
}
