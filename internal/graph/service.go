// Package graph implements the graph API, the interface that openapi.yaml
// generates. It joins the store, the loaders and the query language, and asks
// the policy questions whose terms depend on a request's content.
package graph

import (
	"context"
	"errors"
	"log/slog"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// ResourceType is the name that openapi.yaml gives graphs in policies.
const ResourceType = "Graph"

// A Service serves a fixed set of graphs. Its server needs [MapError].
type Service struct {
	version string
	// graphs has every id that reaches a method: the runtime answers for those that are unknown or hidden.
	graphs map[string]*served
}

var _ gen.StrictServerInterface = (*Service)(nil)

// New returns a service with no graphs, whose health route reports version.
func New(version string) *Service {
	return &Service{version: version, graphs: map[string]*served{}}
}

// AddBlocked adds a graph that is listed as blocked, and answers 503. It must not
// be called once the service is serving.
func (s *Service) AddBlocked(id string) {
	s.graphs[id] = &served{Graph: store.Blocked(id), close: func() error { return nil }}
}

// Add opens a graph, which after an error is as [Service.AddBlocked] leaves it.
func (s *Service) Add(ctx context.Context, def Definition, log *slog.Logger) error {
	s.AddBlocked(def.ID)
	g, err := serve(ctx, def, log.With("graph", def.ID))
	if err == nil {
		s.graphs[def.ID] = g
	}
	return err
}

// Close closes the databases.
func (s *Service) Close() error {
	var errs []error
	for _, g := range s.graphs {
		errs = append(errs, g.close())
	}
	return errors.Join(errs...)
}
