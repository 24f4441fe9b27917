package graph

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// ListBranches names every branch, and details those that the caller may read.
func (s *Service) ListBranches(
	ctx context.Context, req gen.ListBranchesRequestObject,
) (gen.ListBranchesResponseObject, error) {
	branches, err := s.graphs[req.GraphId].Branches(ctx)
	names := each(branches, func(b gen.BranchDetail) string { return b.Name })
	listed := gen.ListBranches200JSONResponse{Branches: names}
	if orZero(req.Params.Detailed) {
		hidden := func(b gen.BranchDetail) bool { return !api.Allowed(ctx, onBranch(gen.ActionRead, b.Name)) }
		listed.Details = new(slices.DeleteFunc(branches, hidden))
	}
	return listed, err
}

// CreateBranch starts a branch at a head or at a published commit.
func (s *Service) CreateBranch(
	ctx context.Context, req gen.CreateBranchRequestObject,
) (gen.CreateBranchResponseObject, error) {
	if req.Params.LockstepIfGraphCommit != nil {
		return nil, errIgnoredHead
	}
	b, err := s.graphs[req.GraphId].createBranch(ctx, *req.Body)
	return gen.CreateBranch200JSONResponse{
		Name: b.Name, From: b.From, FromCommitId: b.FromCommitId, ActorId: actorOf(ctx),
	}, err
}

func (g *served) createBranch(ctx context.Context, in gen.BranchInput) (none gen.BranchDetail, _ error) {
	question := between(gen.ActionBranchCreate, orMain(in.From), in.Name)
	if in.FromCommit != nil {
		if in.From != nil {
			return none, api.Errorf(api.BadRequest, "give from or from_commit, not both")
		}
		start, err := g.At(ctx, *in.FromCommit)
		if err != nil {
			return none, mask(ctx, err)
		}
		question = masked(between(gen.ActionBranchCreate, start.Commit.Branch, in.Name))
	}
	if err := authorizeTaking(ctx, question); err != nil {
		return none, err
	}
	return g.CreateBranch(ctx, in.Name, orMain(in.From), orZero(in.FromCommit))
}

// DeleteBranch removes a branch and in time what only it reaches.
func (s *Service) DeleteBranch(
	ctx context.Context, req gen.DeleteBranchRequestObject,
) (gen.DeleteBranchResponseObject, error) {
	if req.Params.LockstepIfGraphCommit != nil {
		return nil, errIgnoredHead
	}
	err := s.graphs[req.GraphId].DeleteBranch(ctx, req.BranchName)
	return gen.DeleteBranch200JSONResponse{Name: req.BranchName, ActorId: actorOf(ctx)}, err
}

// MergeBranch merges, proposes a merge, or tries one.
func (s *Service) MergeBranch(
	ctx context.Context, req gen.MergeBranchRequestObject,
) (gen.MergeBranchResponseObject, error) {
	if req.Params.LockstepIfGraphCommit != nil {
		return nil, errIgnoredHead
	}
	in := req.Body
	merged, err := s.graphs[req.GraphId].merge(ctx, store.MergeOptions{
		Source: in.Source, Target: orMain(in.Target), DryRun: orZero(in.DryRun), AsCommit: orZero(in.AsCommit),
	})
	return gen.MergeBranch200JSONResponse(merged), err
}

func (g *served) merge(ctx context.Context, opts store.MergeOptions) (gen.Merged, error) {
	var err error
	switch {
	case opts.DryRun && opts.AsCommit:
		err = api.Errorf(api.BadRequest, "give dry_run or as_commit, not both")
	case opts.DryRun:
		ctx = api.Reading(ctx)
		err = authorizeReadingBoth(ctx, opts.Source, opts.Target)
	default:
		err = authorizeTaking(ctx, between(gen.ActionBranchMerge, opts.Source, opts.Target))
	}
	if err != nil {
		return gen.Merged{}, err
	}
	opts.Actor = api.CallerOf(ctx).Actor
	opts.ConflictBytes = pageBytes(ctx) / 8 // an agent settles a few at a time
	outcome, commit, err := g.Merge(ctx, opts)
	return gen.Merged{
		Source: opts.Source, Target: opts.Target, Outcome: outcome,
		Commit: orNull(commit), ActorId: actorOf(ctx),
	}, err
}

// DiffBranch lists what a merge of the source would bring.
func (s *Service) DiffBranch(
	ctx context.Context, req gen.DiffBranchRequestObject,
) (gen.DiffBranchResponseObject, error) {
	p := req.Params
	filter, page := filterOf(p.Kind, p.Type, p.Op), pageOf(ctx, p.Limit, p.PageToken)
	diff, err := s.graphs[req.GraphId].diffBranch(ctx, p.Source, orMain(p.Target), filter, page)
	return gen.DiffBranch200JSONResponse(diff), err
}

func (g *served) diffBranch(
	ctx context.Context, source, target string, filter store.Filter, page store.Page,
) (gen.Diff, error) {
	if err := authorizeReadingBoth(ctx, source, target); err != nil {
		return gen.Diff{}, err
	}
	return g.BranchDiff(ctx, source, target, filter, page)
}

// GetMergeBase gives two heads and the commit that a merge compares them with.
func (s *Service) GetMergeBase(
	ctx context.Context, req gen.GetMergeBaseRequestObject,
) (gen.GetMergeBaseResponseObject, error) {
	base, err := s.graphs[req.GraphId].mergeBase(ctx, req.Params.Source, orMain(req.Params.Target))
	return gen.GetMergeBase200JSONResponse(base), err
}

func (g *served) mergeBase(ctx context.Context, source, target string) (gen.MergeBase, error) {
	if err := authorizeReadingBoth(ctx, source, target); err != nil {
		return gen.MergeBase{}, err
	}
	return g.MergeBase(ctx, source, target)
}
