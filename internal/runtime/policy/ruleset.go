package policy

import (
	"fmt"
	"iter"
	"slices"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"

	"github.com/lockstep/lockstep/internal/base/logging"
	"github.com/lockstep/lockstep/internal/core/call"
)

// A ruleSet is one policy file with its data. The zero value denies everything.
type ruleSet struct {
	vocabulary *vocabulary
	all        rules
	index      index
	entities   types.EntityMap
	// groups maps each actor to the groups that the policy data puts it in.
	groups    map[string][]types.EntityUID
	protected map[string]bool
	// fields lists the members of the context that some policy can read.
	fields []field
	// named holds the entities that policies name.
	named map[types.EntityUID]bool
}

// A rule is one Cedar policy.
type rule struct {
	id     cedar.PolicyID
	policy *cedar.Policy
	// verdict is what a permit gives.
	verdict Verdict
	*mentions
	test test
}

// mayFail is true for a permit that reads claims. Callers differ in the claims
// that they have, so its failure only means that it is not for this one.
func (r *rule) mayFail() bool { return r.policy.Effect() == cedar.Permit && r.readsClaims() }

// rules are the policies that can apply to one request.
type rules []*rule

// All implements [cedar.PolicyIterator].
func (rs rules) All() iter.Seq2[cedar.PolicyID, *cedar.Policy] {
	return func(yield func(cedar.PolicyID, *cedar.Policy) bool) {
		for _, r := range rs {
			if !yield(r.id, r.policy) {
				return
			}
		}
	}
}

func (rs rules) byID(id cedar.PolicyID) *rule {
	return rs[slices.IndexFunc(rs, func(r *rule) bool { return r.id == id })]
}

func (rs rules) readContext() bool { return slices.ContainsFunc(rs, (*rule).readsContext) }

func (rs rules) readResourceID() bool {
	return slices.ContainsFunc(rs, func(r *rule) bool { return r.resourceID })
}

// A request is Cedar's, without its context, and what is needed to decide it.
type request struct {
	cedar.Request
	set *ruleSet
	// rules is nil when no permit can apply.
	rules    rules
	entities types.EntityGetter
}

func (s *ruleSet) prepare(caller *call.Caller, action string, resource Resource) request {
	r := request{set: s}
	if len(s.index) == 0 {
		return r
	}
	r.Principal = types.NewEntityUID(actorType, types.String(caller.Actor))
	r.Action = types.NewEntityUID(actionType, types.String(action))
	r.Resource = types.NewEntityUID(s.vocabulary.types[resource.Type].entity, types.String(resource.ID))
	groups := s.groupsOf(caller)
	found := s.index.find(&r.Request, groups)
	if slices.ContainsFunc(found, func(r *rule) bool { return r.policy.Effect() == cedar.Permit }) {
		r.rules, r.entities = found, s.entitiesFor(caller, groups, &r.Request, found)
	}
	return r
}

// decide returns an error only with a denial, which the error may explain.
func (r request) decide(operation string, attributes map[string]string) (Verdict, error) {
	if r.rules == nil {
		return Deny, nil
	}
	if r.rules.readContext() {
		r.Context = r.set.context(operation, attributes)
	}
	decision, diagnostic := cedar.Authorize(r.rules, r.entities, r.Request)
	// Cedar skips a policy that fails, so a failing forbid would allow.
	for _, failure := range diagnostic.Errors {
		if decision == cedar.Deny || !r.rules.byID(failure.PolicyID).mayFail() {
			return Deny, fmt.Errorf("%s: %s", where(failure.Position), logging.Clip(failure.Message))
		}
	}
	verdict := Deny
	if decision == cedar.Allow {
		for _, permit := range diagnostic.Reasons {
			verdict = max(verdict, r.rules.byID(permit.PolicyID).verdict)
		}
	}
	return verdict, nil
}

// context builds only the members that a policy can read, as a record costs
// more to make than a small policy does to evaluate.
func (s *ruleSet) context(operation string, attributes map[string]string) types.Record {
	members := make(types.RecordMap, len(s.fields))
	for _, f := range s.fields {
		value, present := attributes[f.attribute]
		switch f.kind {
		case fieldOperation:
			members[f.key] = types.String(operation)
		case fieldValue:
			members[f.key] = types.String(value)
		case fieldPresent:
			members[f.key] = types.Boolean(present)
		case fieldProtected:
			members[f.key] = types.Boolean(present && s.protected[value])
		}
	}
	return types.NewRecord(members)
}

func where(p cedar.Position) string { return fmt.Sprintf("%s:%d:%d", p.Filename, p.Line, p.Column) }
