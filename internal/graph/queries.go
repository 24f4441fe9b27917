package graph

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/gq"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// A request is what the routes that run GQ have in common. Nil means absent.
type request struct {
	// pick returns the declaration to run under a schema. Its errors name types and
	// properties, so they are shown only once the caller is authorised.
	pick             func(*graph) (*gq.Query, error)
	name             *string
	params           *gen.Params
	branch, snapshot *string
	ifHead           *string
}

var (
	errIsWrite     = api.Errorf(api.BadRequest, "this writes, so send it to mutate")
	errIsRead      = api.Errorf(api.BadRequest, "this only reads, so send it to query")
	errIgnoredHead = api.Errorf(api.BadRequest, "this route takes no Lockstep-If-Graph-Commit; "+
		"only a mutation sent to a path that ends in /if-graph-commit does")
)

// Query runs a read, or a statement that writes nothing.
func (s *Service) Query(ctx context.Context, req gen.QueryRequestObject) (gen.QueryResponseObject, error) {
	in := request{name: req.Body.Name, params: req.Body.Params, branch: req.Body.Branch, snapshot: req.Body.Snapshot}
	read, err := withSchema(ctx, s.graphs[req.GraphId], func(g *graph) (gen.Read, error) {
		switch statement, err := g.parse(ctx, req.Body.Query, &in); {
		case err != nil:
			return gen.Read{}, err
		case statement != nil:
			return g.readStatement(ctx, statement, in)
		}
		return g.read(ctx, in)
	})
	if err == nil && isLarge(read.Rows) {
		return streamed{&read}, nil
	}
	return gen.Query200JSONResponse(read), err
}

// Mutate runs a mutation, or a statement that writes.
func (s *Service) Mutate(ctx context.Context, req gen.MutateRequestObject) (gen.MutateResponseObject, error) {
	if req.Params.LockstepIfGraphCommit != nil {
		return nil, errIgnoredHead
	}
	change, err := s.mutate(ctx, req.GraphId, req.Body, nil)
	return gen.Mutate200JSONResponse(change), err
}

// MutateIf runs a mutation if its branch has not moved.
func (s *Service) MutateIf(ctx context.Context, req gen.MutateIfRequestObject) (gen.MutateIfResponseObject, error) {
	change, err := s.mutate(ctx, req.GraphId, req.Body, &req.Params.LockstepIfGraphCommit)
	return gen.MutateIf200JSONResponse(change), err
}

func (s *Service) mutate(ctx context.Context, id string, body *gen.MutateInput, ifHead *string) (gen.Change, error) {
	in := request{name: body.Name, params: body.Params, branch: body.Branch, ifHead: ifHead}
	return withSchema(ctx, s.graphs[id], func(g *graph) (gen.Change, error) {
		switch statement, err := g.parse(ctx, body.Query, &in); {
		case err != nil:
			return gen.Change{}, err
		case statement != nil:
			return g.writeStatement(ctx, statement, in)
		}
		return g.write(ctx, in)
	})
}

// parse returns the statement that a text holds, or has a request pick from its declarations.
func (g *graph) parse(ctx context.Context, text string, in *request) (*syntax.Statement, error) {
	if err := api.Hold(ctx, syntax.Memory(text)); err != nil {
		return nil, err
	}
	source, err := g.compiler.Parse(text)
	if err != nil {
		return nil, err
	}
	name := orZero(in.name)
	in.pick = func(under *graph) (*gq.Query, error) {
		if under.compiler == g.compiler {
			return source.Query(name)
		}
		again, err := under.compiler.Parse(text)
		if err != nil {
			return nil, err
		}
		return again.Query(name)
	}
	return source.Statement, nil
}

func (g *graph) read(ctx context.Context, in request) (read gen.Read, err error) {
	err = g.withState(ctx, in.branch, in.snapshot, func(state *store.Snapshot) error {
		query, call, err := g.under(state.Schema()).bind(in, false)
		if err != nil {
			return g.blameSnapshot(in, err)
		}
		result, err := call.Read(ctx, state)
		if err == nil {
			read = readOf(query.Name, result, in, state)
		}
		return err
	})
	return read, err
}

// blameSnapshot adds to the refusal of a read that only its snapshot's schema stands in the way.
func (g *graph) blameSnapshot(in request, err error) error {
	d, ok := errors.AsType[*model.Diagnostic](err)
	if !ok || in.snapshot == nil {
		return err
	}
	if _, _, today := g.under(g.Schema()).bind(in, false); today != nil {
		return err
	}
	return model.Position{Line: d.Line, Column: d.Column}.Errorf("under the snapshot's older schema, %s", d.Message)
}

func readOf(name string, result *gq.Result, in request, state *store.Snapshot) gen.Read {
	read := gen.Read{
		QueryName: name, GraphCommitId: &state.Commit.ID,
		Columns: result.Columns, Rows: result.Rows, RowCount: len(result.Rows),
	}
	read.Target.Snapshot = in.snapshot
	if in.snapshot == nil {
		read.Target.Branch = new(orMain(in.branch))
	}
	return read
}

func (g *graph) write(ctx context.Context, in request) (gen.Change, error) {
	opts := writeTo(ctx, orMain(in.branch))
	opts.IfHead = orZero(in.ifHead)
	query, call, invalid := g.bind(in, true)
	if invalid == nil {
		opts.Hold = query.Hold
		opts.On, invalid = call.On()
	}
	if opts.On != "" && in.branch == nil {
		var err error
		if opts.Branch, err = g.BranchOf(ctx, opts.On); err != nil {
			return gen.Change{}, err
		}
	}
	if err := cmp.Or(api.Authorize(ctx, onBranch(gen.ActionChange, opts.Branch)), invalid); err != nil {
		return gen.Change{}, err
	}
	written, err := g.Write(ctx, opts, func(tx *store.Tx) error {
		if tx.Schema() != g.schema {
			return store.ErrSchemaChanged
		}
		return call.Write(ctx, tx)
	})
	return changeOf(ctx, query.Name, written), err
}

func changeOf(ctx context.Context, name string, w store.Written) gen.Change {
	return gen.Change{
		Branch: w.Branch, QueryName: name, AffectedNodes: w.AffectedNodes, AffectedEdges: w.AffectedEdges,
		Commit: orNull(w.Commit), ActorId: actorOf(ctx),
	}
}

// bind gives the request's parameters to a declaration of the wanted sort.
func (g *graph) bind(in request, mutation bool) (*gq.Query, *gq.Call, error) {
	query, err := in.pick(g)
	switch {
	case err != nil:
		return nil, nil, err
	case query.Mutation && !mutation:
		return nil, nil, errIsWrite
	case !query.Mutation && mutation:
		return nil, nil, errIsRead
	}
	call, err := query.Bind(orZero(in.params))
	return query, call, err
}

func isLarge(rows []gen.Record) bool {
	size := 0
	for _, row := range rows {
		size += len(row)
	}
	return size > 1<<20
}

// A streamed answer is encoded as it is sent, so that its rows are in memory only once.
type streamed struct{ answer any }

func (s streamed) VisitQueryResponse(w http.ResponseWriter) error {
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, s.answer) // the rows are JSON, and a caller that has gone cannot be told
	return nil
}

func (s streamed) VisitInvokeQueryResponse(w http.ResponseWriter) error {
	return s.VisitQueryResponse(w)
}
