package schema

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// A Shape is all that a schema says about one value, through references and
// combinators: its types, its keywords, and the shapes of its members and items.
// A nil Shape says nothing.
type Shape struct {
	set *Set
	// must holds the rules that apply to the value; may, those that apply under
	// one alternative. Only the first decide whether it is valid.
	must, may []*rule
	// settled holds the unions whose one possible alternative is among must.
	settled []*union
	types   Types

	once sync.Once
	// details is worked out on first use, because schemas recurse.
	*details

	marksOnce, blankOnce sync.Once
	marks                []Mark
	blank                bool
}

type details struct {
	// certain and possible are must and may, with the rules that they lead to.
	certain, possible []*rule

	declared        Types
	plain, compound []keyword
	forks           []fork

	members map[string]*Shape
	// additional is the shape of other members, unless that depends on patterns.
	additional *Shape
	patterned  bool
	// folded maps the [fold] of each member's name to the name.
	folded map[string]string
	// required holds the members that every valid object has, and demanded
	// those that some alternative requires.
	required, demanded []string
	readOnly           []string
	// open is true when some rule expects members that it does not name.
	open bool

	prefix []*Shape
	items  *Shape

	fallback any
	// ownType is true when a Go type of the user's holds the value. Float is true
	// when a float64 holds a number, and rounds when the schema says that it may.
	ownType, float, rounds bool
}

// A fork is a union that a shape has not settled.
type fork struct {
	*union
	// outcomes caches the shape that each alternative settles it to.
	outcomes []atomic.Pointer[Shape]
}

// shape returns the one Shape for the given rules.
func (s *Set) shape(must, may []*rule, settled []*union) *Shape {
	switch {
	case len(must)+len(may) == 0:
		return nil
	case len(must) == 1 && len(may)+len(settled) == 0:
		return &must[0].shape
	}
	key := string(appendAddresses(appendAddresses(appendAddresses(nil, must), may), settled))
	if known, ok := s.shapes.Load(key); ok {
		return known.(*Shape)
	}
	shape := &Shape{set: s, must: must, may: may, settled: settled, types: anyType}
	for _, r := range must {
		shape.types &= r.types
	}
	if shape.types == anyType && len(may) > 0 {
		shape.types = typesOfAny(may)
	}
	stored, _ := s.shapes.LoadOrStore(key, shape)
	return stored.(*Shape)
}

func appendAddresses[T any](key []byte, list []*T) []byte {
	key = binary.AppendUvarint(key, uint64(len(list)))
	for _, p := range list {
		key = binary.AppendUvarint(key, uint64(reflect.ValueOf(p).Pointer()))
	}
	return key
}

// settle returns the shape of a value that can only be one alternative of a fork.
func (s *Shape) settle(f *fork, alternative int) *Shape {
	outcome := f.outcomes[alternative].Load()
	if outcome == nil {
		must := append(slices.Clip(s.must), f.alternatives[alternative])
		outcome = s.set.shape(must, s.may, append(slices.Clip(s.settled), f.union)).expanded()
		f.outcomes[alternative].Store(outcome)
	}
	return outcome
}

var noShape = &Shape{types: anyType}

func (s *Shape) expanded() *Shape {
	if s == nil {
		s = noShape
	}
	s.once.Do(s.expand)
	return s
}

func (s *Shape) expand() {
	s.details = &details{declared: anyType, members: map[string]*Shape{}, folded: map[string]string{}}
	for _, r := range s.must {
		s.certain = withParts(s.certain, r)
	}
	branches := slices.Clone(s.may)
	for _, r := range s.certain {
		s.declared &= r.declared
		if s.fallback == nil {
			s.fallback = r.source.Default
		}
		s.plain, s.compound = append(s.plain, r.plain...), append(s.compound, r.compound...)
		branches = append(branches, r.conditional()...)
		for _, u := range r.unions {
			if !slices.Contains(s.settled, u) {
				s.forks = append(s.forks, fork{u.indexed(), make([]atomic.Pointer[Shape], len(u.alternatives))})
				branches = append(branches, u.alternatives...)
			}
		}
	}
	s.possible = reachable(branches, (*rule).inPlace, s.certain)
	s.required, s.demanded = requiredBy(s.certain), requiredBy(slices.Concat(s.certain, s.possible))
	s.expandMembers()
	s.expandItems()

	exact := false
	for _, r := range slices.Concat(s.certain, s.possible) {
		s.ownType = s.ownType || r.ownType
		s.float = s.float || r.declared != anyType && r.declared&Fraction != 0
		s.rounds = s.rounds || r.source.Format == "float" || r.source.Format == "double"
		exact = exact || r.source.Format == "decimal"
	}
	s.float = s.float && !exact && s.declared&Fraction != 0
}

// reachable returns the rules that next leads to from the roots, each once, and
// does not go through those that are to be left out.
func reachable(roots []*rule, next func(*rule) []*rule, leaveOut []*rule) (found []*rule) {
	seen := map[*rule]bool{}
	for _, r := range leaveOut {
		seen[r] = true
	}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		if r := queue[0]; !seen[r] {
			seen[r], found, queue = true, append(found, r), append(queue, next(r)...)
		}
	}
	return found
}

func (s *Shape) expandMembers() {
	for _, r := range slices.Concat(s.certain, s.possible) {
		s.patterned = s.patterned || len(r.byPattern) > 0
		s.open = s.open || s.patterned || r.source.AdditionalProperties == true || admitsSome(r.additional) ||
			admitsSome(r.restMembers)
		for name := range r.properties {
			if s.members[name] != nil {
				continue
			}
			member := s.memberShape(name, new(budget))
			s.members[name], s.folded[fold(name)] = member, max(name, s.folded[fold(name)])
			if member.IsReadOnly() {
				s.readOnly = append(s.readOnly, name)
			}
		}
	}
	if !s.patterned {
		s.additional = s.within(func(rules []*rule, r *rule) []*rule { return append(rules, present(r.additional)...) },
			func(r *rule) *rule { return r.restMembers })
	}
}

func admitsSome(r *rule) bool { return r != nil && r.types != 0 }

// memberShape works out the shape of a member.
func (s *Shape) memberShape(name string, b *budget) *Shape {
	return s.within(func(rules []*rule, r *rule) []*rule { return r.forMember(rules, name, b) }, func(r *rule) *rule {
		if slices.ContainsFunc(s.certain, func(other *rule) bool { return other.properties[name] != nil }) {
			return nil
		}
		return r.restMembers
	})
}

func (s *Shape) expandItems() {
	length := 0
	for _, r := range slices.Concat(s.certain, s.possible) {
		length = max(length, len(r.prefix))
	}
	at := func(index int) *Shape {
		return s.within(func(rules []*rule, r *rule) []*rule { return append(rules, present(r.forItem(index))...) },
			func(r *rule) *rule { return r.restItems })
	}
	for index := range length {
		s.prefix = append(s.prefix, at(index))
	}
	s.items = at(length)
}

// within returns the shape of a member or an item. Pick appends the rules that
// one rule gives it, and rest returns the one that applies if no other does.
func (s *Shape) within(pick func([]*rule, *rule) []*rule, rest func(*rule) *rule) *Shape {
	var must, may []*rule
	for _, r := range s.certain {
		must = pick(must, r)
	}
	for _, r := range s.possible {
		may = pick(may, r)
	}
	for _, r := range slices.Concat(s.certain, s.possible) {
		if sub := rest(r); len(must) == 0 && admitsSome(sub) {
			may = append(may, sub)
		}
	}
	none := func(*rule) []*rule { return nil }
	return s.set.shape(reachable(must, none, nil), reachable(may, none, must), nil)
}

// fold maps the names that a case-insensitive decoder confuses to one text.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// Allows reports whether a value may have one of the types.
func (s *Shape) Allows(types Types) bool { return s == nil || s.types&types != 0 }

// Declares reports whether the schema names one of the types, as opposed to
// allowing anything. Members imply an object, and items an array.
func (s *Shape) Declares(types Types) bool {
	if s = s.expanded(); s.types != anyType {
		return s.types&types != 0
	}
	return types&Object != 0 && len(s.members) > 0 || types&Array != 0 && s.items != nil
}

// Item returns the shape of the item at an index of an array.
func (s *Shape) Item(index int) *Shape {
	if s = s.expanded(); index < len(s.prefix) {
		return s.prefix[index]
	}
	return s.items
}

// Member returns the shape of an object's member, declared by name or not.
func (s *Shape) Member(name string) *Shape {
	s = s.expanded()
	if member := s.members[name]; member != nil {
		return member
	}
	if s.additional.Allows(anyType) {
		return s.additional
	}
	return nil
}

// member is [Shape.Member] with patterns matched and refusals kept.
func (s *Shape) member(name string, b *budget) (member *Shape, declared bool) {
	if member = s.members[name]; member != nil {
		return member, true
	}
	if s.patterned {
		b.spend(questionCost + len(s.certain) + len(s.possible))
		return s.memberShape(name, b), false
	}
	return s.additional, false
}

// Has reports whether the member is declared by name.
func (s *Shape) Has(name string) bool { return s.expanded().members[name] != nil }

// IsReadOnly reports whether the value is marked so.
func (s *Shape) IsReadOnly() bool { return s != nil && slices.ContainsFunc(s.ownMarks(), isReadOnly) }

// Open reports whether the schema expects members that it does not name.
func (s *Shape) Open() bool {
	s = s.expanded()
	return len(s.members) == 0 || s.open
}

// FromText reads a value that travelled as text. What fits none of the
// declared types stays a string, for validation to refuse.
func (s *Shape) FromText(text string) any {
	if s.Declares(number) {
		n, ok := jsonval.ParseNumber(text)
		if ok && (jsonval.IsInteger(text) || s.Allows(Fraction) || !s.Allows(String)) {
			return n
		}
	}
	if s.Declares(Boolean) && (text == "true" || text == "false") {
		return text == "true"
	}
	if s.Declares(Object) && strings.HasPrefix(text, "{") || s.Declares(Array) && strings.HasPrefix(text, "[") {
		if v, err := jsonval.Decode([]byte(text)); err == nil {
			return v
		}
	}
	return text
}
