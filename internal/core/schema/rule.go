package schema

import (
	"cmp"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// A rule is one compiled schema object, ready for the walk.
type rule struct {
	annotations
	source *jsonschema.Schema
	// shape is that of a value to which only this rule applies.
	shape Shape

	// declared is what the type keyword allows.
	declared Types
	// plain holds the keywords that look at one value, and compound those that
	// apply further rules to it or to its parts.
	plain, compound []keyword

	// These apply to the same value: parts ($ref and allOf) always, the rest
	// depending on the value.
	parts                  []*rule
	unions                 []*union
	not                    *rule
	when, then, orElse     *rule
	dependent              map[string]*rule
	properties             map[string]*rule
	byPattern              []patternRule
	additional, names      *rule
	prefix                 []*rule
	items, contains        *rule
	restMembers, restItems *rule // unevaluatedProperties and unevaluatedItems

	// The rest takes the rule's parts and unions into account.
	started, finished bool
	types             Types
}

type patternRule struct {
	pattern *pattern
	rule    *rule
}

// A builder makes the rules of a compiled schema. Schemas recurse, so it first
// links all the rules and then finishes each.
type builder struct {
	set   *Set
	built []*rule
	err   error
}

// falseSchema stands for additionalProperties: false, which is not compiled.
var falseSchema = &jsonschema.Schema{Always: new(false)}

func (b *builder) rule(s *jsonschema.Schema) *rule {
	if s == nil || b.set.rules[s] != nil {
		return b.set.rules[s]
	}
	r := &rule{source: s, declared: declaredTypes(s)}
	b.set.rules[s], b.built = r, append(b.built, r)
	if s.Always != nil {
		return r
	}
	r.annotations, _ = s.Extensions[extensionName].(annotations)
	if s.Ref != nil {
		r.parts = append(r.parts, b.rule(s.Ref))
	}
	r.parts = append(r.parts, b.list(s.AllOf)...)
	if len(s.AnyOf) > 0 {
		r.unions = append(r.unions, &union{keyword: "anyOf", alternatives: b.list(s.AnyOf)})
	}
	if len(s.OneOf) > 0 {
		r.unions = append(r.unions, &union{keyword: "oneOf", alternatives: b.list(s.OneOf)})
	}
	r.not, r.when, r.then, r.orElse = b.rule(s.Not), b.rule(s.If), b.rule(s.Then), b.rule(s.Else)
	r.dependent, r.properties = b.named(s.DependentSchemas), b.named(s.Properties)
	for hidden, sub := range s.PatternProperties {
		r.byPattern = append(r.byPattern, patternRule{b.pattern(hidden), b.rule(sub)})
	}
	slices.SortFunc(r.byPattern, func(a, b patternRule) int { return cmp.Compare(a.pattern.text, b.pattern.text) })
	if sub, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
		r.additional = b.rule(sub)
	} else if s.AdditionalProperties == false {
		r.additional = b.rule(falseSchema)
	}
	r.names, r.contains = b.rule(s.PropertyNames), b.rule(s.Contains)
	r.prefix, r.items = b.list(s.PrefixItems), b.rule(s.Items2020)
	r.restMembers, r.restItems = b.rule(s.UnevaluatedProperties), b.rule(s.UnevaluatedItems)
	r.plain, r.compound = b.plainKeywords(s), r.compoundKeywords()
	return r
}

func (b *builder) list(schemas []*jsonschema.Schema) (rules []*rule) {
	for _, s := range schemas {
		rules = append(rules, b.rule(s))
	}
	return rules
}

func (b *builder) named(schemas map[string]*jsonschema.Schema) map[string]*rule {
	if len(schemas) == 0 {
		return nil
	}
	rules := make(map[string]*rule, len(schemas))
	for name, s := range schemas {
		rules[name] = b.rule(s)
	}
	return rules
}

// finish works out what depends on the rules that apply to the same value.
func (b *builder) finish(r *rule) {
	if r.started && !r.finished {
		r.declared = 0 // it applies itself without end, so no value can be shown to fit
	}
	if r.started {
		return
	}
	r.started = true
	for _, sub := range slices.Concat(r.inPlace(), present(r.not, r.when)) {
		b.finish(sub)
	}
	r.types = r.declared
	for _, values := range r.listings() {
		r.types &= typesOf(values)
	}
	for _, part := range r.parts {
		r.types &= part.types
	}
	for _, u := range r.unions {
		r.types &= typesOfAny(u.alternatives)
	}
	r.shape.set, r.shape.must, r.shape.types = b.set, []*rule{r}, r.types
	r.finished = true
}

// listings returns the values of const and enum, if the rule has them.
func (r *rule) listings() [][]any {
	both := [][]any{r.source.Constant, r.source.Enum}
	return slices.DeleteFunc(both, func(values []any) bool { return values == nil })
}

// conditional returns the rules, other than alternatives, that apply to some of
// the values that r admits.
func (r *rule) conditional() []*rule {
	rules := present(r.then, r.orElse)
	for _, name := range slices.Sorted(maps.Keys(r.dependent)) {
		rules = append(rules, r.dependent[name])
	}
	return rules
}

// inPlace returns the rules that can apply to the same value as r.
func (r *rule) inPlace() []*rule {
	rules := r.conditional()
	for _, u := range r.unions {
		rules = append(rules, u.alternatives...)
	}
	return append(rules, r.parts...)
}

// forMember appends the rules that r gives a member.
func (r *rule) forMember(rules []*rule, name string, b *budget) []*rule {
	before := len(rules)
	if sub := r.properties[name]; sub != nil {
		rules = append(rules, sub)
	}
	for _, p := range r.byPattern {
		if b.matches(p.pattern, name) {
			rules = append(rules, p.rule)
		}
	}
	if len(rules) == before && r.additional != nil {
		rules = append(rules, r.additional)
	}
	return rules
}

// forItem returns the rule that r gives the item at an index, or nil.
func (r *rule) forItem(index int) *rule {
	if index < len(r.prefix) {
		return r.prefix[index]
	}
	return r.items
}

func present(rules ...*rule) []*rule {
	return slices.DeleteFunc(rules, func(r *rule) bool { return r == nil })
}

// withParts appends r and the rules that hold whenever it does, each once.
func withParts(all []*rule, r *rule) []*rule {
	if slices.Contains(all, r) {
		return all
	}
	all = append(all, r)
	for _, part := range r.parts {
		all = withParts(all, part)
	}
	return all
}
