package graph

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/graph/gq"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// tidyEvery is how often a graph looks for something to reclaim.
const tidyEvery = 2 * time.Second

// A served is an open graph.
type served struct {
	*store.Graph
	def   Definition
	log   *slog.Logger
	close func() error

	mu sync.Mutex
	// files are the stored queries, as they were read when the schema became latest.
	files    []gq.File
	latest   *model.Schema
	bySchema map[*model.Schema]*graph
}

// A graph is a served graph under one of its schemas.
type graph struct {
	*served
	schema   *model.Schema
	compiler *gq.Compiler
	stored   gq.Catalog
}

func serve(ctx context.Context, def Definition, log *slog.Logger) (*served, error) {
	files, err := gq.ReadFiles(def.Queries)
	if err != nil {
		return nil, err
	}
	opened, err := def.Open(ctx, log)
	if err != nil {
		return nil, err
	}
	s := &served{Graph: opened, def: def, log: log, files: files}
	s.adopt(opened.Schema())

	ctx, stop := context.WithCancel(context.Background())
	var tidying sync.WaitGroup
	tidying.Go(func() { s.tidy(ctx) })
	s.close = func() error {
		stop()
		tidying.Wait()
		return opened.Close()
	}
	return s, nil
}

// withSchema runs a request under the schema that the graph was last seen to have, which
// saves a round trip. Any process may have applied another, so a request that fails runs
// again if the schema turns out to have changed.
func withSchema[T any](ctx context.Context, s *served, run func(*graph) (T, error)) (result T, err error) {
	if err := s.Err(); err != nil {
		return result, err
	}
	schema := s.Schema()
	result, err = run(s.under(schema))
	// The store's other refusals do not depend on the schema, and some leave it open whether a write landed.
	_, ofStore := errors.AsType[*store.Error](err)
	if err == nil || ofStore && !errors.Is(err, store.ErrSchemaChanged) {
		return result, err
	}
	if now, unknown := s.CurrentSchema(ctx); unknown != nil || now == schema {
		return result, err
	}
	return withSchema(ctx, s, run)
}

// under returns the graph with the queries compiled for a schema.
func (s *served) under(schema *model.Schema) *graph {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := s.Schema(); now != s.latest {
		// A change of the schema often comes with one of the queries.
		if files, err := gq.ReadFiles(s.def.Queries); err != nil {
			s.log.Warn("the stored queries stay as they were last read", "error", err)
		} else {
			s.files = files
		}
		s.log.Info("the schema has changed")
		s.adopt(now)
	}
	return s.compiled(schema)
}

func (s *served) adopt(schema *model.Schema) {
	s.latest, s.bySchema = schema, map[*model.Schema]*graph{}
	for _, problem := range s.compiled(schema).stored.Problems {
		s.log.Warn("a stored query does not compile", "error", problem.Message)
	}
}

func (s *served) compiled(schema *model.Schema) *graph {
	if s.bySchema[schema] == nil {
		compiler := gq.NewCompiler(schema)
		s.bySchema[schema] = &graph{s, schema, compiler, compiler.Catalog(s.files)}
	}
	return s.bySchema[schema]
}

// tidy reclaims space and idle connections until ctx ends.
func (s *served) tidy(ctx context.Context) {
	for tick, failing := time.Tick(tidyEvery), false; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		err := s.Reclaim(ctx)
		if e, ok := errors.AsType[*store.Error](err); ctx.Err() != nil || ok && e.Code == store.Busy {
			continue
		}
		if err != nil && !failing {
			s.log.Warn("space cannot be reclaimed for now", "error", err)
		}
		failing = err != nil
	}
}
