package policy

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/lockstep/lockstep/internal/base/logging"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/surface"
)

const decisionMessage = "policy decision"

// A plainQuestion has no context, and is asked by a caller with no groups, and no
// claims that a policy reads. An engine never changes, so these names are all
// that its answer and its log line depend on. Making them again would be a
// tenth of a small call.
type plainQuestion struct {
	actor, clientID, action, operation string
	resource                           Resource
}

// maxPlainIDs bounds what is remembered of a question, as callers choose ids.
const maxPlainIDs = 512

// decided is the answer to a plain question.
type decided struct {
	verdict Verdict
	log     func(context.Context)
}

// Decide answers q and logs the decision. Whatever goes wrong denies.
func (e *Engine) Decide(ctx context.Context, caller call.Caller, q Question) Verdict {
	key := plainQuestion{caller.Actor, caller.ClientID, q.Action, q.Operation, q.Resource}
	plain := len(q.Context) == 0 && len(caller.Groups) == 0 && (caller.Claims == nil || !e.readsClaims) &&
		len(q.Resource.ID)+len(caller.ClientID)+len(caller.Actor) <= maxPlainIDs
	if plain {
		if d, ok := e.decided.Get(key); ok {
			d.log(ctx)
			return d.verdict
		}
	}
	verdict, err := e.decide(&caller, &q)
	switch attrs := e.describe(&caller, &q, verdict); {
	case err != nil:
		attrs = append(attrs, slog.String("error", err.Error()))
		logging.Write(ctx, e.cfg.Logger.Handler(), slog.LevelWarn, decisionMessage, attrs...)
	case plain:
		e.decided.Add(key, decided{verdict, logging.Line(e.cfg.Logger, decisionMessage, attrs...)}).log(ctx)
	default:
		logging.Write(ctx, e.cfg.Logger.Handler(), slog.LevelInfo, decisionMessage, attrs...)
	}
	return verdict
}

// Allows reports whether q is allowed outright. It logs nothing.
func (e *Engine) Allows(caller call.Caller, q Question) bool {
	verdict, _ := e.decide(&caller, &q)
	return verdict == Allow
}

func (e *Engine) decide(caller *call.Caller, q *Question) (Verdict, error) {
	// A handler's misspelt attribute would slip past the forbid that was written for it.
	if !e.cfg.Undeclared && !slices.Contains(e.vocabulary.actions, q.Action) {
		return Deny, fmt.Errorf("action %q is not declared", logging.Clip(q.Action))
	}
	for name := range q.Context {
		if !e.cfg.Undeclared && !slices.Contains(e.vocabulary.attributes, name) {
			return Deny, fmt.Errorf("attribute %q is not declared", logging.Clip(name))
		}
	}
	s, verdict := e.withoutRules(caller, q.Action, q.Resource)
	if s == nil {
		return verdict, nil
	}
	return s.prepare(caller, q.Action, q.Resource).decide(q.Operation, q.Context)
}

// withoutRules decides where no policy does, and otherwise returns the policy.
func (e *Engine) withoutRules(caller *call.Caller, action string, r Resource) (*ruleSet, Verdict) {
	s, exists := e.ruleSetOf(r)
	allowed := false
	switch {
	case !exists:
	case e.cfg.Unauthenticated:
		allowed = s == nil && r != server && !e.vocabulary.revealing[action]
	case caller.Actor == "":
	case s != nil:
		return s, Deny
	default:
		writer := e.cfg.LocalWrite && caller.Actor == call.LocalActor
		allowed = writer && !e.vocabulary.revealing[action] || action == surface.ActionRead && r != server
	}
	if allowed {
		return nil, Allow
	}
	return nil, Deny
}

// ruleSetOf returns the policy of a resource, and whether the resource exists.
func (e *Engine) ruleSetOf(r Resource) (*ruleSet, bool) {
	if byID, listed := e.resources[r.Type]; listed {
		s, exists := byID[r.ID]
		return s, exists
	}
	return e.root, e.vocabulary.types[r.Type] != nil && (r.Type != surface.ResourceServer || r == server)
}

// describe returns the attributes of a decision's log line.
func (e *Engine) describe(caller *call.Caller, q *Question, verdict Verdict) []slog.Attr {
	values := append(make([]slog.Attr, 0, 1+len(q.Context)), slog.String(operationKey, q.Operation))
	for _, name := range e.vocabulary.attributes {
		if value, ok := q.Context[name]; ok {
			values = append(values, slog.String(name, logging.Clip(value)))
		}
	}
	attrs := append(make([]slog.Attr, 0, 7), slog.String("actor", logging.Clip(caller.Actor)))
	if caller.ClientID != "" {
		attrs = append(attrs, slog.String("client_id", logging.Clip(caller.ClientID)))
	}
	return append(attrs, slog.String("action", logging.Clip(q.Action)),
		slog.String("resource", logging.Clip(q.Resource.String())),
		slog.GroupAttrs("context", values...), slog.String("result", verdict.String()))
}
