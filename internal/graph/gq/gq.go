// Package gq compiles and runs GQ, the graph query language.
//
// A [Compiler] parses a [Source]. That is either one statement, which the caller
// carries out from its parsed form, or declarations, of which [Source.Query]
// picks and checks one. [Query.Bind] gives it a request's parameters, and the
// [Call] reads a snapshot or writes in a transaction.
//
// A refusal is a [*model.Diagnostic], a [*model.LimitError] or a [*model.Refusal].
// Compilers, sources and queries are safe for concurrent use.
package gq

import (
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/gq/engine"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
)

// The cache holds at most cacheBytes of text, in sources of at most
// cachedSourceBytes. A tree takes about a hundred times the space of its text.
const (
	cacheBytes        = 256 << 10
	cachedSourceBytes = 32 << 10
)

// A Compiler compiles sources for one schema, and remembers recent ones.
type Compiler struct {
	schema *model.Schema
	engine *engine.Engine

	mu     sync.Mutex
	cache  map[string]*Source
	cached int // the bytes of cache's keys
}

// NewCompiler returns a compiler for a graph's schema.
func NewCompiler(schema *model.Schema) *Compiler {
	return &Compiler{schema: schema, engine: engine.New(schema), cache: map[string]*Source{}}
}

// A Source is parsed text.
type Source struct {
	// Statement is nil when the source holds declarations. It must not be changed.
	Statement *syntax.Statement

	names   []string
	queries map[string]func() *Query
}

// Parse parses a source. Nothing is checked against the schema yet.
func (c *Compiler) Parse(text string) (*Source, error) {
	c.mu.Lock()
	s := c.cache[text]
	c.mu.Unlock()
	if s != nil {
		return s, nil
	}
	tree, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	s = &Source{Statement: tree.Statement, queries: map[string]func() *Query{}}
	for _, d := range tree.Declarations {
		if s.queries[d.Name.Text] != nil {
			return nil, d.Name.Errorf("query %s is declared twice", d.Name)
		}
		s.names = append(s.names, d.Name.Text)
		s.queries[d.Name.Text] = sync.OnceValue(func() *Query { return c.check(d) })
	}
	if len(text) <= cachedSourceBytes {
		c.remember(text, s)
	}
	return s, nil
}

// remember caches a source. A full cache starts afresh.
func (c *Compiler) remember(text string, s *Source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cached += len(text); c.cached > cacheBytes {
		c.cache, c.cached = map[string]*Source{}, len(text)
	}
	c.cache[text] = s
}

// Query checks and returns the declaration of that name. The name may be empty
// when there is just one.
func (s *Source) Query(name string) (*Query, error) {
	return model.Try(func() *Query {
		switch {
		case len(s.names) == 0:
			model.Position{Line: 1, Column: 1}.Fail("the source declares no query")
		case name == "" && len(s.names) == 1:
			name = s.names[0]
		case name == "":
			model.Refuse("the source declares %d queries, so name must pick one of %.400s",
				len(s.names), strings.Join(s.names, ", "))
		case s.queries[name] == nil:
			model.Refuse("the source declares no query %.80q%s", name, suggest.Hint(name, s.names))
		}
		return s.queries[name]()
	})
}
