package graph

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/load"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// Load loads the NDJSON in a JSON body.
func (s *Service) Load(ctx context.Context, req gen.LoadRequestObject) (gen.LoadResponseObject, error) {
	in := req.Body
	params := gen.LoadNdjsonParams{
		Mode: in.Mode, Branch: in.Branch, From: in.From, LockstepIfGraphCommit: req.Params.LockstepIfGraphCommit,
	}
	loaded, err := s.load(ctx, req.GraphId, params, strings.NewReader(in.Data), nil)
	return gen.Load200JSONResponse(loaded), err
}

// LoadNdjson loads a body of NDJSON.
func (s *Service) LoadNdjson(
	ctx context.Context, req gen.LoadNdjsonRequestObject,
) (gen.LoadNdjsonResponseObject, error) {
	loaded, err := s.load(ctx, req.GraphId, req.Params, req.Body, nil)
	return gen.LoadNdjson200JSONResponse(loaded), err
}

func (s *Service) load(
	ctx context.Context, graphID string, p gen.LoadNdjsonParams, data io.Reader, progress load.Progress,
) (gen.Loaded, error) {
	g := s.graphs[graphID]
	if p.LockstepIfGraphCommit != nil {
		return gen.Loaded{}, errIgnoredHead
	} else if err := g.Err(); err != nil { // before the data is read
		return gen.Loaded{}, err
	}
	opts := writeTo(ctx, orMain(p.Branch))
	opts.From = orZero(p.From)
	opts.OnFork = func() error { return authorizeTaking(ctx, between(gen.ActionBranchCreate, opts.From, opts.Branch)) }
	result, err := load.NDJSON(ctx, g.Graph, opts, load.Mode(p.Mode), data, progress)
	loaded := gen.Loaded{
		Branch:        result.Branch,
		BranchCreated: result.BranchCreated,
		Mode:          p.Mode,
		Nodes:         result.Nodes,
		Edges:         result.Edges,
		TotalEntities: result.AffectedNodes + result.AffectedEdges,
		Commit:        orNull(result.Commit),
		ActorId:       actorOf(ctx),
	}
	if result.BranchCreated {
		loaded.BaseBranch = p.From
	}
	return loaded, err
}

// Export streams the head of a branch.
func (s *Service) Export(ctx context.Context, req gen.ExportRequestObject) (gen.ExportResponseObject, error) {
	in := orZero(req.Body)
	export, err := s.graphs[req.GraphId].Export(api.Reading(ctx), orMain(in.Branch), orZero(in.TypeNames))
	return ndjsonStream(export), err
}

// GetBaseline streams the head of a branch, then a cursor that resumes after it.
func (s *Service) GetBaseline(
	ctx context.Context, req gen.GetBaselineRequestObject,
) (gen.GetBaselineResponseObject, error) {
	in := orZero(req.Body)
	filter := filterOf(in.Kind, in.Type, in.Op)
	export, err := s.graphs[req.GraphId].Baseline(api.Reading(ctx), orMain(in.Branch), filter)
	return ndjsonStream(export), err
}

// An ndjsonStream is a response that is written as it is read from the store.
// An error part of the way breaks the connection, so that a cut export never
// looks whole.
type ndjsonStream store.Export

func (stream ndjsonStream) VisitExportResponse(w http.ResponseWriter) error {
	w.Header().Set("Content-Type", "application/x-ndjson")
	return stream(w)
}

func (stream ndjsonStream) VisitGetBaselineResponse(w http.ResponseWriter) error {
	return stream.VisitExportResponse(w)
}
