package graph

import (
	"context"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/gq"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// ListQueries describes the stored queries.
func (s *Service) ListQueries(
	ctx context.Context, req gen.ListQueriesRequestObject,
) (gen.ListQueriesResponseObject, error) {
	schema, err := s.graphs[req.GraphId].CurrentSchema(ctx)
	if err != nil {
		return nil, err
	}
	stored := s.graphs[req.GraphId].under(schema).stored
	list := gen.ListQueries200JSONResponse{Queries: each(stored.Queries, storedQueryOf)}
	for _, p := range stored.Problems {
		if p.Query != "" {
			query := gen.UnavailableQuery{Name: p.Query, Error: p.Message}
			list.Unavailable = new(append(orZero(list.Unavailable), query))
		}
	}
	return list, nil
}

func storedQueryOf(q *gq.Query) gen.StoredQuery {
	return gen.StoredQuery{
		Name: q.Name, Mutation: q.Mutation,
		Description: optional(q.Description), Instruction: optional(q.Instruction),
		Params: each(q.Params, queryParamOf),
	}
}

var paramKinds = map[model.Scalar]gen.ParamKind{
	model.String: "string", model.Bool: "bool",
	model.I32: "int", model.U32: "int", model.I64: "bigint", model.U64: "bigint",
	model.F32: "float", model.F64: "float",
	model.Date: "date", model.DateTime: "datetime", model.Blob: "blob", model.Vector: "vector",
}

func queryParamOf(p syntax.Param) gen.QueryParam {
	kind := paramKinds[p.Type.Scalar]
	param := gen.QueryParam{Name: p.Name, Kind: kind, Nullable: p.Type.Nullable, VectorDim: optional(p.Type.Dim)}
	if p.Type.List {
		param.Kind, param.ItemKind = "list", &kind
	}
	return param
}

// InvokeQuery runs a stored read or mutation.
func (s *Service) InvokeQuery(
	ctx context.Context, req gen.InvokeQueryRequestObject,
) (gen.InvokeQueryResponseObject, error) {
	if req.Params.LockstepIfGraphCommit != nil {
		return nil, errIgnoredHead
	}
	answer, err := withSchema(ctx, s.graphs[req.GraphId], func(g *graph) (gen.Invoked, error) {
		in, mutation, err := g.invocation(ctx, req.QueryName, orZero(req.Body))
		if err != nil {
			return gen.Invoked{}, err
		}
		if mutation {
			c, err := g.write(ctx, in)
			return gen.Invoked{
				QueryName: c.QueryName, Branch: &c.Branch, Commit: c.Commit, ActorId: c.ActorId,
				AffectedNodes: &c.AffectedNodes, AffectedEdges: &c.AffectedEdges,
			}, err
		}
		r, err := g.read(api.Reading(ctx), in)
		return gen.Invoked{
			QueryName: r.QueryName, Target: &r.Target, GraphCommitId: r.GraphCommitId,
			Columns: &r.Columns, Rows: &r.Rows, RowCount: &r.RowCount,
		}, err
	})
	if err == nil && isLarge(orZero(answer.Rows)) {
		return streamed{&answer}, nil
	}
	return gen.InvokeQuery200JSONResponse(answer), err
}

// InvokeQueryIf runs a stored mutation if its branch has not moved.
func (s *Service) InvokeQueryIf(
	ctx context.Context, req gen.InvokeQueryIfRequestObject,
) (gen.InvokeQueryIfResponseObject, error) {
	change, err := withSchema(ctx, s.graphs[req.GraphId], func(g *graph) (gen.Change, error) {
		in, mutation, err := g.invocation(ctx, req.QueryName, orZero(req.Body))
		if err == nil && !mutation {
			err = api.Errorf(api.BadRequest, "%s is a stored read, which takes no commit condition", req.QueryName)
		}
		if err != nil {
			return gen.Change{}, err
		}
		in.ifHead = &req.Params.LockstepIfGraphCommit
		return g.write(ctx, in)
	})
	return gen.InvokeQueryIf200JSONResponse(change), err
}

// invocation returns the request for a stored query, if that suits it, and whether it is a mutation.
func (g *graph) invocation(ctx context.Context, name string, in gen.InvokeInput) (_ request, mutation bool, err error) {
	query, problem := g.stored.Lookup(name)
	switch {
	case problem != nil:
		err = api.Errorf(api.Conflict, "stored query %s does not compile", name)
		// The reason names types and properties, which the list shows to the same callers.
		if api.Authorize(ctx, onBranch(gen.ActionRead, store.Main)) == nil {
			err = api.Errorf(api.Conflict, "stored query %s does not compile: %s", name, problem.Message)
		}
	case query == nil:
		err = api.Unknown(ctx) // as for a caller who may not invoke it
	case query.Mutation && in.ExpectMutation != nil && !*in.ExpectMutation:
		err = api.Errorf(api.BadRequest, "%s is a stored mutation, so run it with mutate", name)
	case !query.Mutation && orZero(in.ExpectMutation):
		err = api.Errorf(api.BadRequest, "%s is a stored read, so run it with query", name)
	case query.Mutation && in.Snapshot != nil:
		err = api.Errorf(api.BadRequest, "%s is a stored mutation, which takes no snapshot", name)
	}
	// A read finds the query again, as its snapshot may have another schema.
	pick := func(under *graph) (*gq.Query, error) {
		query, problem := under.stored.Lookup(name)
		if problem != nil {
			return nil, api.Errorf(api.BadRequest,
				"stored query %s does not compile under the snapshot's schema: %s", name, problem.Message)
		} else if query == nil {
			return nil, api.Unknown(ctx) // its file has just been read again
		}
		return query, nil
	}
	call := request{pick: pick, params: in.Params, branch: in.Branch, snapshot: in.Snapshot}
	return call, query != nil && query.Mutation, err
}
