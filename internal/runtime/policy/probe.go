package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// A probe asks whether a request that is only partly known can be allowed. It
// may say yes wrongly, where conditions contradict each other, but never no.
type probe struct {
	action   string
	resource Resource
	// operation is empty when it may be any.
	operation string
	// attributes names those that may have a value.
	attributes []string
}

// unnamed stands for every id, or attribute's value, that no policy or data names.
// It is not UTF-8, so none can.
const unnamed = "\xff"

// Visible reports whether a resource exists and is not hidden from the caller.
// It is hidden if its type has a listing action, and the caller holds neither
// that nor any action on the resource. It logs nothing.
func (e *Engine) Visible(caller call.Caller, r Resource) bool {
	if _, exists := e.ruleSetOf(r); !exists {
		return false
	}
	holds := func(action string, r Resource) bool {
		return e.mayAllow(&caller, probe{action: action, resource: r, attributes: e.vocabulary.attributes})
	}
	listedBy := e.vocabulary.types[r.Type].listedBy
	return listedBy == "" ||
		slices.ContainsFunc(e.vocabulary.resourceActions, func(action string) bool { return holds(action, r) }) ||
		holds(listedBy, server)
}

// Permitted returns a test of whether any input to an operation of the named API
// can be allowed to the caller. It logs nothing, and is for one goroutine.
func (e *Engine) Permitted(caller call.Caller) func(api string, op *surface.Operation) bool {
	// Operations that no policy can tell apart share one answer.
	type class struct {
		api, action, resource, operation, attributes string
		thenHandler                                  bool
	}
	answers := map[class]bool{}
	return func(api string, op *surface.Operation) bool {
		rule := &op.Rule
		if rule.Public || !rule.Credential.Admits(caller.Identity) {
			return rule.Public
		}
		c := class{api: api, action: rule.Action, resource: rule.Resource, thenHandler: rule.ThenHandler}
		if e.anyOperationDiffers || e.namedOperations[op.ID] {
			c.operation = op.ID
		}
		if len(rule.Context) > 0 {
			c.attributes = strings.Join(slices.Sorted(maps.Keys(rule.Context)), " ")
		}
		answer, known := answers[c]
		if !known {
			answer = e.permits(&caller, api, op)
			answers[c] = answer
		}
		return answer
	}
}

func (e *Engine) permits(caller *call.Caller, api string, op *surface.Operation) bool {
	rule := &op.Rule
	actions, attributes := []string{rule.Action}, slices.Collect(maps.Keys(rule.Context))
	if rule.Action == "" {
		if !rule.ThenHandler {
			return true
		}
		// The handler chooses its question.
		actions, attributes = e.vocabulary.actions, e.vocabulary.attributes
	}
	for _, p := range e.probesFor(api, rule.Resource) {
		p.operation, p.attributes = op.ID, attributes
		for _, p.action = range actions {
			if e.mayAllow(caller, p) {
				return true
			}
		}
	}
	return false
}

// probesFor returns one probe for each resource of a type that can be told from the others.
func (e *Engine) probesFor(api, kind string) (probes []probe) {
	switch kind {
	case "", surface.ResourceAPI:
		return []probe{{resource: Resource{surface.ResourceAPI, api}}}
	case surface.ResourceServer:
		return []probe{{resource: server}}
	}
	if byID, listed := e.resources[kind]; listed {
		for id := range byID {
			probes = append(probes, probe{resource: Resource{kind, id}})
		}
		return probes
	}
	for uid := range cmp.Or(e.root, &ruleSet{}).named {
		if string(uid.Type) == namespace+kind {
			probes = append(probes, probe{resource: Resource{kind, string(uid.ID)}})
		}
	}
	return append(probes, probe{resource: Resource{kind, unnamed}})
}

func (e *Engine) mayAllow(caller *call.Caller, p probe) bool {
	s, verdict := e.withoutRules(caller, p.action, p.resource)
	if s == nil {
		return verdict == Allow
	}
	r := s.prepare(caller, p.action, p.resource)
	if r.rules == nil {
		return false
	}
	// Most callers are settled by an ordinary request with no attribute.
	verdict, _ = r.decide(p.operation, nil)
	unknownID := p.resource.ID == unnamed && r.rules.readResourceID()
	if verdict != Deny || !r.rules.readContext() && !unknownID {
		return verdict != Deny
	}

	attributes := map[string]string{}
	return s.vary(p.attributes, attributes, func() bool {
		w := world{unknownID: unknownID}
		w.Entities, w.Principal, w.Action, w.Resource = r.entities, r.Principal, r.Action, r.Resource
		w.Context = s.context(p.operation, attributes)
		if p.operation == "" {
			w.unknown = append(w.unknown, operationKey)
		}
		for name, value := range attributes {
			if !s.protected[value] {
				w.unknown = append(w.unknown, types.String(name))
			}
		}
		return r.rules.mayAllow(&w)
	})
}

// vary makes each named attribute absent, unprotected and each protected name,
// until try succeeds. It leaves out values that no policy can tell apart.
func (s *ruleSet) vary(names []string, attributes map[string]string, try func() bool) bool {
	if len(names) == 0 {
		return try()
	}
	name, rest := names[0], names[1:]
	delete(attributes, name)
	if s.vary(rest, attributes, try) {
		return true
	}
	if !slices.ContainsFunc(s.fields, func(f field) bool { return f.attribute == name }) {
		return false
	}
	attributes[name] = unnamed
	if s.vary(rest, attributes, try) {
		return true
	}
	readsValue := slices.Contains(s.fields, field{types.String(name), fieldValue, name})
	for protected := range s.protected {
		attributes[name] = protected
		if ok := s.vary(rest, attributes, try); ok || !readsValue {
			return ok
		}
	}
	return false
}

func (rs rules) mayAllow(w *world) (permitted bool) {
	for _, r := range rs {
		can := r.test(w)
		switch {
		case r.policy.Effect() == cedar.Forbid:
			if can&canBeFalse == 0 {
				return false
			}
		case can == 0 && !r.mayFail():
			return false
		case can&canBeTrue != 0:
			permitted = true
		}
	}
	return permitted
}
