package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/runtime/approval"
	"github.com/lockstep/lockstep/internal/runtime/policy"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// approvalState is what became of a call's need for approval. A handler may ask
// its questions from several goroutines.
type approvalState struct {
	mu sync.Mutex
	// spent says whose approval the call has used, if anyone's.
	spent approval.By
	// waiting is the request that the call has left, and stale is true if it
	// answered another.
	waiting *approval.Request
	stale   bool
}

// stateTimeout bounds the work on one approval, since a write's context has no end.
const stateTimeout = 10 * time.Second

func (s *Server) approvals() *approval.Queue {
	return &approval.Queue{State: s.cfg.State, Lifetime: s.cfg.ApprovalTTL}
}

// requireApproval spends the call's approval, or asks for one. It is the step
// after policy, whether the document or a handler put the question.
func (x *Exchange) requireApproval(ctx context.Context, q Question, verdict policy.Verdict) error {
	by := approval.Other
	if verdict == policy.NeedsSelf {
		by = approval.Self
	}
	state := &x.approval
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.spent == by || state.spent == approval.Other {
		return nil // an approval is for the whole call
	}
	if !x.handled {
		if err := x.Input.Buffer(approval.MaxInputBytes); err != nil {
			return err
		}
	}
	request, err := approval.NewRequest(&x.Input.Request, approval.Call{
		By: by, API: x.Mount.policyID(),
		Action: q.Action, ResourceType: x.resource.Type, ResourceID: x.resource.ID, Context: q.Context,
	})
	if err != nil {
		return err
	}
	var answer approval.Answer
	if x.Message != nil && by == approval.Self {
		answer.ID, answer.Action = x.Message.RequestState, x.Message.Answer
	}
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	approver, err := x.catalog.approvals().Use(ctx, request, answer)
	switch {
	case err != nil:
		state.stale = errors.Is(err, approval.ErrStale)
		return err
	case approver == "":
		state.waiting = request
		return x.approvalRequired(request)
	}
	state.spent, x.Approver = by, approver
	return nil
}

func (x *Exchange) approvalRequired(r *approval.Request) *fault.Error {
	who := "another actor"
	if r.By == approval.Self {
		who = "your user"
	}
	type pending struct {
		ID        string    `json:"id"`
		ExpiresAt time.Time `json:"expires_at"`
	}
	how := " with `lockstep approvals`; then send the same call again"
	if x.Transport == "stdio" && r.By == approval.Self {
		how = ", which on stdio takes a client with elicitation under protocol 2026-07-28"
	}
	return fault.New(fault.ApprovalRequired, "nothing ran: %s must first approve request %s%s", who, r.ID, how).
		With("approval", pending{r.ID, r.ExpiresAt})
}

// approvalResult returns the result of a refused tool call whose client can do
// more about it than show the refusal, or else nil.
func (x *Exchange) approvalResult() *result.Result {
	state := &x.approval
	state.mu.Lock()
	defer state.mu.Unlock()
	switch r := state.waiting; {
	case state.stale:
		return result.Invalid(approval.ErrStale.Message)
	case r != nil && r.By == approval.Self && x.Message.Elicitation:
		return result.Ask("Approve this call? It runs once, exactly as shown.\n\n"+r.Describe(), r.ID)
	}
	return nil
}
