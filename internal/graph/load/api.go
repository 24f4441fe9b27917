// Package load reads NDJSON and CSV into a graph, as one commit or not at all.
package load

import (
	"context"

	"github.com/lockstep/lockstep/internal/graph/pg"
	"github.com/lockstep/lockstep/internal/graph/store"
)

const pending = "load: not implemented yet"

// A Mode is "append", "merge" or "overwrite"; any other is refused.
type Mode string

// A Count is the number of entities of one type in the data.
type Count struct {
	Name     string `json:"name"`
	Entities int    `json:"entities_loaded"`
}

// Loaded is the result of a load. AffectedNodes and AffectedEdges count the rows loaded.
type Loaded struct {
	store.Written
	Nodes, Edges []Count
}

// NDJSON loads one entity a line.
func NDJSON(ctx context.Context, g *store.Graph, opts store.WriteOptions, mode Mode, data []byte) (Loaded, error) {
	panic(pending)
}

// A CSV is a load csv statement.
type CSV struct {
	Source    string // a file:// URI
	Type      *pg.EntityType
	Mode      Mode
	Delimiter string // empty means a comma
	Header    bool
	Columns   []string
}

// A Plan is what explain load csv shows.
type Plan struct {
	SourceBytes int64
	Delimiter   string
	Columns     []string // empty when the header names them
	Checks      []string
}

// Explain checks the statement, the prefix (400) and the file's metadata (424, 413) without opening it.
func (c CSV) Explain(g *store.Graph) (Plan, error) { panic(pending) }

// Load makes the same checks and loads the rows.
func (c CSV) Load(ctx context.Context, g *store.Graph, opts store.WriteOptions) (Loaded, error) {
	panic(pending)
}
