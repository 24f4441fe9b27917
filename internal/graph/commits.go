package graph

import (
	"context"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// ListCommits lists a branch's history, or the commits held for it.
func (s *Service) ListCommits(
	ctx context.Context, req gen.ListCommitsRequestObject,
) (gen.ListCommitsResponseObject, error) {
	p := req.Params
	page := pageOf(ctx, p.Limit, p.PageToken)
	listed, err := s.graphs[req.GraphId].Commits(ctx, orMain(p.Branch), orZero(p.Listing), page)
	return gen.ListCommits200JSONResponse(listed), err
}

// GetCommit describes one commit.
func (s *Service) GetCommit(ctx context.Context, req gen.GetCommitRequestObject) (gen.GetCommitResponseObject, error) {
	state, err := s.graphs[req.GraphId].readableCommit(ctx, req.CommitId)
	if err != nil {
		return nil, err
	}
	return gen.GetCommit200JSONResponse(state.Commit), nil
}

// GetCommitChanges compares a commit with its first parent.
func (s *Service) GetCommitChanges(
	ctx context.Context, req gen.GetCommitChangesRequestObject,
) (gen.GetCommitChangesResponseObject, error) {
	state, err := s.graphs[req.GraphId].readableCommit(ctx, req.CommitId)
	if err != nil {
		return nil, err
	}
	p := req.Params
	changes, err := state.Changes(ctx, filterOf(p.Kind, p.Type, p.Op), pageOf(ctx, p.Limit, p.PageToken))
	return gen.GetCommitChanges200JSONResponse(changes), err
}

func (g *served) readableCommit(ctx context.Context, commitID string) (*store.Snapshot, error) {
	state, err := g.At(ctx, commitID)
	if err != nil {
		return nil, mask(ctx, err)
	}
	return state, api.Authorize(ctx, masked(onBranch(gen.ActionRead, state.Commit.Branch)))
}

// PublishCommit moves a branch to a proposal.
func (s *Service) PublishCommit(
	ctx context.Context, req gen.PublishCommitRequestObject,
) (gen.PublishCommitResponseObject, error) {
	if req.Params.LockstepIfGraphCommit != nil {
		return nil, errIgnoredHead
	}
	commit, err := s.graphs[req.GraphId].publish(ctx, req.CommitId)
	return gen.PublishCommit200JSONResponse(commit), err
}

func (g *served) publish(ctx context.Context, commitID string) (store.Commit, error) {
	if _, err := g.controlled(ctx, gen.ActionCommitPublish, commitID); err != nil {
		return store.Commit{}, err
	}
	return g.Publish(ctx, commitID)
}

// DropCommit discards a held commit.
func (s *Service) DropCommit(
	ctx context.Context, req gen.DropCommitRequestObject,
) (gen.DropCommitResponseObject, error) {
	if req.Params.LockstepIfGraphCommit != nil {
		return nil, errIgnoredHead
	}
	_, err := s.graphs[req.GraphId].drop(ctx, req.CommitId)
	return gen.DropCommit204Response{}, err
}

// drop returns the branch that the commit was held for.
func (g *served) drop(ctx context.Context, commitID string) (string, error) {
	target, err := g.controlled(ctx, gen.ActionCommitDrop, commitID)
	if err != nil {
		return "", err
	}
	return target, g.Drop(ctx, commitID)
}

// controlled returns the target of a commit, even an expired one, if the caller
// may take the action there.
func (g *served) controlled(ctx context.Context, action gen.Action, commitID string) (string, error) {
	target, err := g.BranchOf(ctx, commitID)
	if err != nil {
		return "", mask(ctx, err)
	}
	return target, api.Authorize(ctx, masked(onTarget(action, target)))
}

// Diff compares two branches or commits.
func (s *Service) Diff(ctx context.Context, req gen.DiffRequestObject) (gen.DiffResponseObject, error) {
	p := req.Params
	filter, page := filterOf(p.Kind, p.Type, p.Op), pageOf(ctx, p.Limit, p.PageToken)
	diff, err := s.graphs[req.GraphId].Diff(ctx, p.From, p.To, filter, page, func(branch string) error {
		return api.Authorize(ctx, masked(onBranch(gen.ActionRead, branch)))
	})
	return gen.Diff200JSONResponse(diff), mask(ctx, err)
}

// PollChanges gives one page of a branch's change feed.
func (s *Service) PollChanges(
	ctx context.Context, req gen.PollChangesRequestObject,
) (gen.PollChangesResponseObject, error) {
	p := req.Params
	feed, err := s.graphs[req.GraphId].Poll(ctx, store.Poll{
		Branch: orMain(p.Branch), Cursor: orZero(p.Cursor), Start: orZero(p.Start),
		Filter: filterOf(p.Kind, p.Type, p.Op), Page: pageOf(ctx, p.Limit, p.PageToken),
	})
	return gen.PollChanges200JSONResponse(feed), err
}
