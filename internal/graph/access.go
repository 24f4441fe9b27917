package graph

import (
	"context"
	"errors"
	"slices"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// The actions, by the branches that they are judged on.
var (
	onBranchActions = []gen.Action{gen.ActionRead, gen.ActionExport, gen.ActionChange}
	betweenActions  = []gen.Action{gen.ActionBranchCreate, gen.ActionBranchMerge}
	onTargetActions = []gen.Action{gen.ActionBranchDelete, gen.ActionCommitPublish, gen.ActionCommitDrop}
	allActions      = slices.Concat(onBranchActions, betweenActions, onTargetActions,
		[]gen.Action{gen.ActionInvokeQuery})
)

func graphWide(action gen.Action) api.Question { return api.Question{Action: string(action)} }

func onBranch(action gen.Action, branch string) api.Question {
	return api.Question{Action: string(action), Context: map[string]string{"branch": branch}}
}

func between(action gen.Action, source, target string) api.Question {
	branches := map[string]string{"branch": source, "target_branch": target}
	return api.Question{Action: string(action), Context: branches}
}

func onTarget(action gen.Action, target string) api.Question {
	return api.Question{Action: string(action), Context: map[string]string{"target_branch": target}}
}

// masked makes a denial look like an unknown name. Pair it with [mask].
func masked(q api.Question) api.Question {
	q.Masked = true
	return q
}

// mask turns the store's 404, which says what is missing, into the one that a
// masked denial gives, so that a caller cannot tell the two apart.
func mask(ctx context.Context, err error) error {
	if refusal, ok := errors.AsType[*store.Error](err); ok && refusal.Code == store.NotFound {
		return api.Unknown(ctx)
	}
	return err
}

// authorizeTaking asks for an action that carries a branch's content to another, and
// for leave to read that content.
func authorizeTaking(ctx context.Context, q api.Question) error {
	if err := api.Authorize(ctx, q); err != nil {
		return err
	}
	read := onBranch(gen.ActionRead, q.Context["branch"])
	read.Masked = q.Masked
	return api.Authorize(ctx, read)
}

func authorizeReadingBoth(ctx context.Context, source, target string) error {
	if err := api.Authorize(ctx, onBranch(gen.ActionRead, source)); err != nil {
		return err
	}
	return api.Authorize(ctx, onBranch(gen.ActionRead, target))
}

// withState calls read with the state that a request names, if the caller may read it:
// the commit snapshot, else the head of branch. It is as for [store.Graph.ReadHead].
func (g *served) withState(ctx context.Context, branch, snapshot *string, read func(*store.Snapshot) error) error {
	if snapshot == nil {
		if err := api.Authorize(ctx, onBranch(gen.ActionRead, orMain(branch))); err != nil {
			return err
		}
		return g.ReadHead(ctx, orMain(branch), read)
	}
	if branch != nil {
		return api.Errorf(api.BadRequest, "give branch or snapshot, not both")
	}
	state, err := g.At(ctx, *snapshot)
	if err != nil {
		return err
	}
	if err := api.Authorize(ctx, onBranch(gen.ActionRead, state.Commit.Branch)); err != nil {
		return err
	}
	return read(state)
}

// GetAccess reports what the policy would allow, without doing any of it.
func (s *Service) GetAccess(ctx context.Context, req gen.GetAccessRequestObject) (gen.GetAccessResponseObject, error) {
	branch, target := req.Params.Branch, req.Params.TargetBranch
	if branch == nil && target != nil {
		return nil, api.Errorf(api.BadRequest, "target_branch needs branch")
	}
	if err := s.graphs[req.GraphId].Err(); err != nil {
		return nil, err
	}
	allowed := func(ask func(gen.Action) api.Question, actions []gen.Action) []gen.Action {
		return slices.DeleteFunc(slices.Clone(actions), func(a gen.Action) bool { return !api.Allowed(ctx, ask(a)) })
	}
	report := gen.GetAccess200JSONResponse{
		ActorId:      orNull(actorOf(ctx)),
		ClientId:     optional(api.CallerOf(ctx).ClientID),
		GraphId:      req.GraphId,
		GraphWide:    allowed(graphWide, allActions),
		Branch:       branch,
		TargetBranch: target,
	}
	if branch == nil {
		return report, nil
	}
	report.Actions = allowed(func(a gen.Action) api.Question { return onBranch(a, *branch) }, onBranchActions)
	if target != nil && slices.Contains(report.Actions, gen.ActionRead) {
		toTarget := func(a gen.Action) api.Question { return between(a, *branch, *target) }
		report.Actions = append(report.Actions, allowed(toTarget, betweenActions)...)
	}
	asTarget := func(a gen.Action) api.Question { return onTarget(a, *branch) }
	report.Actions = append(report.Actions, allowed(asTarget, onTargetActions)...)
	return report, nil
}
