// Package graph implements the graph API, the interface that openapi.yaml
// generates. It joins the store, the loaders and the query language, and asks
// the policy questions whose terms depend on a request's content.
package graph

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/gq"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// ResourceType is the name that openapi.yaml gives graphs in policies.
const ResourceType = "Graph"

// A Service serves a fixed set of graphs.
type Service struct {
	version string
	ids     []string          // sorted
	graphs  map[string]*graph // without those that could not be opened
}

var _ gen.StrictServerInterface = (*Service)(nil)

type graph struct {
	*store.Graph
	compiler *gq.Compiler
	stored   gq.Catalog
}

// New returns a service with no graphs, whose health route reports version.
func New(version string) *Service {
	return &Service{version: version, graphs: map[string]*graph{}}
}

// AddBlocked adds a graph that is listed as blocked, and answers 503. It must not
// be called once the service is serving.
func (s *Service) AddBlocked(id string) {
	at, _ := slices.BinarySearch(s.ids, id)
	s.ids = slices.Insert(s.ids, at, id)
}

// Add opens a graph, which after an error is as [Service.AddBlocked] leaves it.
func (s *Service) Add(ctx context.Context, def Definition) error {
	s.AddBlocked(def.ID)
	g, err := open(ctx, def)
	if err == nil {
		s.graphs[def.ID] = g
	}
	return err
}

// Close closes the databases.
func (s *Service) Close() error {
	var errs []error
	for _, g := range s.graphs {
		errs = append(errs, g.Close())
	}
	return errors.Join(errs...)
}

// graph returns a graph that can serve. The runtime has already answered for
// ids that are unknown or hidden.
func (s *Service) graph(id string) (*graph, error) {
	g := s.graphs[id]
	if g == nil {
		return nil, &api.Error{
			Status:  http.StatusServiceUnavailable,
			Code:    "graph_unavailable",
			Action:  api.Retry,
			Message: fmt.Sprintf("graph %q could not be opened; the server's log says why", id),
		}
	}
	return g, g.Err()
}
