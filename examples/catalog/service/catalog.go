// Package service implements the catalog's generated interface over a fixture.
// It knows nothing of MCP, tokens or policy.
package service

import (
	"context"
	"sync"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
)

// The types of entity.
const (
	dataset     = "dataset"
	schemaField = "schemaField"
	mlModel     = "mlModel"
	dashboard   = "dashboard"
)

// A Catalog is safe for concurrent use.
type Catalog struct {
	byURN      map[string]*node
	searchable []*node
	queries    []gen.Query
	// tagging guards the tags of every node. Nothing else changes.
	tagging sync.RWMutex
}

var _ gen.StrictServerInterface = (*Catalog)(nil)

// A node is an entity or a column. Edges join two entities or two columns.
type node struct {
	urn, kind, platform, name, description string
	tags                                   []string
	assertions                             []gen.Assertion
	columns                                []*node
	// dataset is nil unless the node is a column.
	dataset      *node
	fedBy, feeds []*node
}

func (n *node) column(name string) *node {
	for _, column := range n.columns {
		if column.name == name {
			return column
		}
	}
	return nil
}

func (n *node) entity() gen.Entity {
	e := gen.Entity{Urn: n.urn, Type: n.kind, Name: n.name, Platform: n.platform}
	if n.description != "" {
		e.Description = new(n.description)
	}
	return e
}

// find returns an entity, or the named column of it.
func (c *Catalog) find(urn string, column *string) (*node, error) {
	n := c.byURN[urn]
	if n == nil {
		return nil, api.Errorf(api.NotFound, "no entity has the urn %q", urn)
	}
	if column == nil {
		return n, nil
	}
	if n = n.column(*column); n == nil {
		return nil, api.Errorf(api.NotFound, "%s has no column %q", urn, *column)
	}
	return n, nil
}

// GetMe names the caller.
func (*Catalog) GetMe(ctx context.Context, _ gen.GetMeRequestObject) (gen.GetMeResponseObject, error) {
	return gen.GetMe200JSONResponse{ActorId: api.CallerOf(ctx).Actor}, nil
}

// page returns up to limit items from offset on, and how many follow them.
func page[T any](items []T, offset, limit int) (some []T, remaining int) {
	items = items[min(offset, len(items)):]
	some = items[:min(limit, len(items))]
	return some, len(items) - len(some)
}

// or returns an optional parameter's value, or its default.
func or[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
