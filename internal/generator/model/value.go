package model

import (
	"math/big"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// Admits reports whether a request may hold a value written in the document. The
// server's own validator decides. Compiling is dear, so where it can it is asked
// about one level and one alternative at a time, and only the members that the value has.
func (s *Schema) Admits(v *node) bool { return typeOf(v)&^s.Types == 0 && s.validates(v) }

// validates goes by the letter, which does not ask for a type that is only implied.
func (s *Schema) validates(v *node) bool {
	verdict, known := s.model.verdicts[trial{s, v}]
	if !known {
		verdict = s.try(v)
		s.model.verdicts[trial{s, v}] = verdict
	}
	return verdict
}

type trial struct {
	schema *Schema
	value  *node
}

func (s *Schema) try(v *node) bool {
	value, err := jsonval.Decode(v.JSON())
	if err != nil {
		return false
	}
	isValue := func(listed *node) bool { return listed.Text() == v.Text() }
	if v.Kind() == document.String && s.Values != nil && !slices.ContainsFunc(s.Values, isValue) {
		return false
	}
	byLevel := !IsNull(v) && !s.Has(wholeValueKeywords...) && !s.interdependent
	text := s.model.checked.text(s.Node(), view{Request, byLevel})
	s.model.checked.Definitions()
	compiled, err := s.model.validator.Compile(text)
	if err != nil || compiled.Validate(value) != nil {
		return false
	}
	badItem := func(item *node) bool { return !s.Items().validates(item) }
	badMember := func(m document.Member) bool { return !s.validatesMember(m) }
	badChoice := func(u Union) bool {
		fitting := slices.DeleteFunc(u.Schemas(), func(branch *Schema) bool { return !branch.validates(v) })
		return len(fitting) == 0 || len(fitting) > 1 && u.IsExclusive()
	}
	return !byLevel || !slices.ContainsFunc(v.Items(), badItem) && !slices.ContainsFunc(v.Members(), badMember) &&
		!slices.ContainsFunc(s.Unions, badChoice)
}

func (s *Schema) validatesMember(m document.Member) bool {
	if s.Declares(m.Key) {
		return s.Property(m.Key).validates(m.Value)
	}
	return !s.Closed && s.Additional().validates(m.Value)
}

// wholeValueKeywords are those that need to see the members and items.
var wholeValueKeywords = strings.Fields(`not if dependentSchemas contains prefixItems patternProperties propertyNames
	unevaluatedItems unevaluatedProperties`)

// Default returns the schema's default, if it has one that it admits.
func (s *Schema) Default() *node {
	if v := s.Get("default"); v != nil && !IsNull(v) && s.Admits(v) {
		return v
	}
	return nil
}

// Listed returns the JSON of each of Values but null.
func (s *Schema) Listed() (texts []string) {
	for _, v := range s.Values {
		if !IsNull(v) {
			texts = append(texts, string(v.JSON()))
		}
	}
	return texts
}

// AdmitsNothing reports whether the schema plainly refuses every value but null.
func (s *Schema) AdmitsNothing() bool {
	isEmpty := func(n *node) bool { return len(n.Members()) == 0 }
	return s.Values != nil && len(s.Values) == 0 || slices.ContainsFunc(s.All("not"), isEmpty)
}

func rational(number *node) *big.Rat {
	r, _ := new(big.Rat).SetString(number.Text())
	return r
}

// identity is equal for equal values, such as 1 and 1.0.
func identity(v *node) string {
	if v.Kind() == document.Number && rational(v) != nil {
		return rational(v).RatString()
	}
	return string(v.JSON())
}

func typeOf(v *node) Types {
	switch v.Kind() {
	case document.Bool:
		return Boolean
	case document.Number:
		if r := rational(v); r != nil && r.IsInt() {
			return Integer
		}
		return Number
	case document.String:
		return String
	case document.Array:
		return Array
	case document.Object:
		return Object
	}
	return 0
}

// A Limit bounds a number or a size, as JSON Schema 2020-12 writes it.
type Limit struct {
	Keyword string
	Value   *node
}

// bounds returns one part's limits on numbers, whichever draft it follows.
func bounds(n *node) []Limit {
	var found []Limit
	for _, pair := range [...][2]string{{"minimum", "exclusiveMinimum"}, {"maximum", "exclusiveMaximum"}} {
		limit, exclusive := n.Get(pair[0]), n.Get(pair[1])
		if exclusive.True() {
			limit, exclusive = nil, limit
		}
		if limit != nil {
			found = append(found, Limit{pair[0], limit})
		}
		if exclusive.Kind() == document.Number {
			found = append(found, Limit{pair[1], exclusive})
		}
	}
	return found
}

var limitKeywords = []string{
	"multipleOf", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
}

// Limits returns those of all the parts: the tightest, where several give one.
func (s *Schema) Limits() []Limit {
	var tightest []Limit
	for _, part := range s.Parts {
		own := bounds(part)
		for _, m := range part.Members() {
			if slices.Contains(limitKeywords, m.Key) && !m.Value.False() {
				own = append(own, Limit{m.Key, m.Value})
			}
		}
		for _, l := range own {
			i := slices.IndexFunc(tightest, func(other Limit) bool { return other.Keyword == l.Keyword })
			if i < 0 {
				tightest = append(tightest, l)
			} else if l.isTighterThan(tightest[i]) {
				tightest[i] = l
			}
		}
	}
	return tightest
}

func (l Limit) isTighterThan(other Limit) bool {
	upper := strings.HasPrefix(l.Keyword, "max") || l.Keyword == "exclusiveMaximum"
	return l.Value.Kind() == document.Number && upper == (rational(l.Value).Cmp(rational(other.Value)) < 0)
}
