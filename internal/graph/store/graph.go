// Package store keeps a versioned graph in SQLite or PostgreSQL.
//
// A [Graph] has branches, a branch has a head, and every commit can be read as
// a [Snapshot]. Methods are safe for concurrent use. An empty branch name means
// main, and a refusal is an [*Error] or a [*model.LimitError]. Commits, changes
// and pages have the API's own types. docs/graph-storage.md describes the layout.
package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// Options configure a graph.
type Options struct {
	// Name is the graph's id. Messages use it, and tokens are bound to it.
	Name    string
	Sources Sources
	// Caller, if set, tells whose a context is, so that callers take turns to write.
	Caller func(context.Context) Caller
	// Hold, if set, is asked for the memory of large reads and loads, and may refuse it.
	Hold func(ctx context.Context, bytes int) error
}

// A Graph is an open database.
type Graph struct {
	db   Database
	opts Options
	// secret signs tokens.
	secret  string
	schemas atomic.Pointer[schemaHistory]
	// outage is set for good, once the graph is blocked or found damaged.
	outage atomic.Pointer[Error]

	// writer is for whoever has the turn in writers.
	writer  *conn
	writers queue
	// dryRun is held by the dry run that has the writer or waits for it.
	dryRun, readers *semaphore.Weighted

	mu   sync.Mutex
	idle []*conn
	// heads has the head that each branch was last seen to have.
	heads map[string]*Snapshot

	// inUse is shared by the reads and writes in progress, until Close takes it for good.
	inUse   sync.RWMutex
	closing sync.Once
}

func newGraph(opts Options) *Graph {
	return &Graph{opts: opts, dryRun: semaphore.NewWeighted(1), heads: map[string]*Snapshot{}}
}

// Open opens a graph under the schema that it has, or creates it with the one
// given. That may be nil for a graph that exists. Whoever creates a [File] or
// opens an outdated one holds the directory's [Lock].
func Open(ctx context.Context, db Database, schema *model.Schema, opts Options) (*Graph, error) {
	c := db.writer(ctx)
	g := newGraph(opts)
	g.db, g.writer, g.readers = db, c, semaphore.NewWeighted(c.readers)
	err := try(func() {
		exists, err := db.Exists(ctx)
		if !exists && err == nil && schema != nil {
			err = db.create(ctx, func(c *conn) { initialize(c, schema) })
		}
		// Another process may have been the first to create it.
		if !errors.Is(err, errExists) {
			fail(err)
		}
		db.open(c, schema)
		g.secret = one(c, firstText, "SELECT secret FROM graph")
		g.loadSchemas(c, schema)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", db, errors.Join(err, c.Close()))
	}
	return g, nil
}

// Blocked stands for a graph that could not be opened. It has no schema, refuses
// every call, and needs no closing.
func Blocked(name string) *Graph {
	g := newGraph(Options{Name: name})
	g.outage.Store(g.unavailable(errBlocked))
	return g
}

// Close waits for the reads and writes in progress. Later calls are refused.
func (g *Graph) Close() (err error) {
	g.closing.Do(func() {
		g.inUse.Lock()
		g.closeIdle(0)
		err = g.writer.Close()
	})
	return err
}

// Sources returns the URI prefixes that the graph may refer to.
func (g *Graph) Sources() Sources { return g.opts.Sources }

// Hold asks for memory, which the request then has until it ends.
func (g *Graph) Hold(ctx context.Context, bytes int) error {
	if g.opts.Hold == nil {
		return nil
	}
	return g.opts.Hold(ctx, bytes)
}

// Err returns the refusal of a graph that is blocked or has been found damaged, or nil.
func (g *Graph) Err() error {
	if e := g.outage.Load(); e != nil {
		return e
	}
	return nil
}

// serve does work unless the graph is closed or out of service, and returns its refusal.
func (g *Graph) serve(work func()) error {
	if !g.inUse.TryRLock() {
		return g.unavailable(errClosed)
	}
	defer g.inUse.RUnlock()
	if err := g.Err(); err != nil {
		return err
	}
	return g.translate(try(work))
}

// A lender calls use with a connection, and returns the failure of either.
type lender func(ctx context.Context, use func(*conn)) error

// borrow returns what use makes with a connection. After an error that is not to be trusted.
func borrow[T any](ctx context.Context, lend lender, use func(*conn) T) (result T, err error) {
	err = lend(ctx, func(c *conn) { result = use(c) })
	return result, err
}

// withReader lends a connection on which each statement sees the latest state.
func (g *Graph) withReader(ctx context.Context, use func(*conn)) error {
	return g.serve(func() {
		fail(g.readers.Acquire(ctx, 1))
		defer g.readers.Release(1)
		c := g.takeReader(ctx)
		defer g.returnReader(c)
		use(c)
	})
}

// takeReader prefers the connection used last, whose caches are warm.
func (g *Graph) takeReader(ctx context.Context) *conn {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.idle) == 0 {
		return g.db.reader(ctx)
	}
	c := g.idle[len(g.idle)-1]
	g.idle, c.ctx = g.idle[:len(g.idle)-1], ctx
	return c
}

func (g *Graph) returnReader(c *conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.idleSince = time.Now()
	g.idle = append(g.idle, c)
}

func (g *Graph) closeIdle(age time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.idle) > 0 && time.Since(g.idle[0].idleSince) >= age {
		_ = g.idle[0].Close() // it has written nothing
		g.idle = slices.Delete(g.idle, 0, 1)
	}
}

func (g *Graph) withWriter(ctx context.Context, use func(*conn)) error {
	return g.serve(func() {
		var caller Caller
		if g.opts.Caller != nil {
			caller = g.opts.Caller(ctx)
		}
		fail(g.writers.enter(ctx, caller))
		defer g.writers.leave()
		fail(g.Err()) // the write before may have found damage
		g.writer.ctx = ctx
		use(g.writer)
	})
}

// reading lends a connection that sees one state of the database.
func (g *Graph) reading(ctx context.Context, use func(*conn)) error {
	return g.withReader(ctx, func(c *conn) { c.transact(false, use) })
}

// writing lends the writer, in a transaction that is durable when writing returns.
func (g *Graph) writing(ctx context.Context, use func(*conn)) error {
	return g.withWriter(ctx, func(c *conn) { c.transact(true, use) })
}
