package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
)

// GetHealth answers while the process serves, whatever the state of its graphs.
func (s *Service) GetHealth(context.Context, gen.GetHealthRequestObject) (gen.GetHealthResponseObject, error) {
	return gen.GetHealth200JSONResponse{Status: "ok", Version: s.version}, nil
}

// ProbeHealth is GetHealth without a body.
func (s *Service) ProbeHealth(context.Context, gen.ProbeHealthRequestObject) (gen.ProbeHealthResponseObject, error) {
	return gen.ProbeHealth200Response{}, nil
}

// ListGraphs lists every graph with its state.
func (s *Service) ListGraphs(context.Context, gen.ListGraphsRequestObject) (gen.ListGraphsResponseObject, error) {
	var listed gen.ListGraphs200JSONResponse
	for _, id := range slices.Sorted(maps.Keys(s.graphs)) {
		state := gen.ReadinessReady
		if s.graphs[id].Err() != nil {
			state = gen.ReadinessBlocked
		}
		listed.Graphs = append(listed.Graphs, gen.GraphState{GraphId: id, DisplayName: id, State: state})
	}
	return listed, nil
}

// DiscoverGraphs lists the graphs that are not hidden from the caller.
func (s *Service) DiscoverGraphs(
	ctx context.Context, _ gen.DiscoverGraphsRequestObject,
) (gen.DiscoverGraphsResponseObject, error) {
	var listed gen.DiscoverGraphs200JSONResponse
	for _, id := range slices.Sorted(maps.Keys(s.graphs)) {
		if api.Visible(ctx, ResourceType, id) {
			listed.Graphs = append(listed.Graphs, gen.GraphName{GraphId: id, DisplayName: id})
		}
	}
	return listed, nil
}

// GetSchema gives the text of the schema that the graph has.
func (s *Service) GetSchema(ctx context.Context, req gen.GetSchemaRequestObject) (gen.GetSchemaResponseObject, error) {
	schema, err := s.graphs[req.GraphId].CurrentSchema(ctx)
	if err != nil {
		return nil, err
	}
	return gen.GetSchema200JSONResponse{SchemaSource: schema.Source}, nil
}

// GetSnapshot counts the entities of every type at a branch's head.
func (s *Service) GetSnapshot(
	ctx context.Context, req gen.GetSnapshotRequestObject,
) (gen.GetSnapshotResponseObject, error) {
	branch := orMain(req.Params.Branch)
	head, err := s.graphs[req.GraphId].Head(ctx, branch)
	if err != nil {
		return nil, err
	}
	snapshot := gen.GetSnapshot200JSONResponse{
		GraphBranch: branch, GraphCommitId: head.Commit.ID, GraphManifestVersion: head.Commit.Version,
	}
	for _, t := range head.Schema().Types {
		snapshot.Datasets = append(snapshot.Datasets, gen.Dataset{
			EntityKind: gen.EntityKind(t.Kind), TypeName: t.Name, EntityCount: head.Count(t),
		})
	}
	return snapshot, nil
}
