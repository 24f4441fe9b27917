package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// latestSchema selects the version of the commit that applied the current schema.
const latestSchema = "(SELECT max(version) FROM schemas)"

// A schemaHistory is every schema that a graph has had, oldest first. A type or
// a property keeps its Number through them all, and no Number is used twice.
type schemaHistory struct {
	// versions are those of the commits that applied the schemas.
	versions []int64
	schemas  []*model.Schema
	// renamed remembers what at has made, by the places of the two schemas.
	renamed sync.Map
}

func (h *schemaHistory) latest() int64          { return h.versions[len(h.versions)-1] }
func (h *schemaHistory) current() *model.Schema { return h.schemas[len(h.schemas)-1] }

// place returns the index of the schema that a commit was written under.
func (h *schemaHistory) place(version int64) int {
	after, _ := slices.BinarySearch(h.versions, version+1)
	return max(after-1, 0)
}

// at returns the schema of one commit, under the names in use at a later one.
func (h *schemaHistory) at(version, namesAt int64) *model.Schema {
	own, later := h.place(version), h.place(namesAt)
	if own >= later {
		return h.schemas[own]
	}
	schema, known := h.renamed.Load([2]int{own, later})
	if !known {
		schema, _ = h.renamed.LoadOrStore([2]int{own, later}, renamed(h.schemas[own], h.schemas[own+1:later+1]))
	}
	return schema.(*model.Schema)
}

// renamed returns a copy of old that follows the renames of later schemas. What
// was dropped keeps its last name, and is left out once another takes that.
func renamed(old *model.Schema, later []*model.Schema) *model.Schema {
	schema, _ := model.Parse(old.Source) // it has been parsed before
	setNumbers(schema, numbersOf(old))
	for _, next := range later {
		schema.Types = slices.DeleteFunc(schema.Types, func(t *model.EntityType) bool {
			if now := typeNumbered(next, t.Number); now != nil {
				t.Name = now.Name
				renameProperties(t, now)
				return false
			}
			return next.Lookup(t.Kind, t.Name) != nil || t.Kind == model.Edge && next.EdgeFold(t.Name) != nil
		})
	}
	kept := slices.Clone(schema.Types)
	schema.Types = slices.DeleteFunc(schema.Types, func(t *model.EntityType) bool {
		return t.Kind == model.Edge && (!slices.Contains(kept, t.From) || !slices.Contains(kept, t.To))
	})
	slices.SortFunc(schema.Types, func(a, b *model.EntityType) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name))
	})
	for i, t := range schema.Types {
		t.Index = i
	}
	return schema
}

func renameProperties(t, now *model.EntityType) {
	t.Properties = slices.DeleteFunc(t.Properties, func(p *model.Property) bool {
		if same := propertyNumbered(now, p.Number); same != nil {
			p.Name = same.Name
			return false
		}
		return now.Property(p.Name) != nil
	})
	for i, p := range t.Properties {
		p.Index = i
	}
}

func typeNumbered(schema *model.Schema, number int) *model.EntityType {
	for _, t := range schema.Types {
		if t.Number == number {
			return t
		}
	}
	return nil
}

func propertyNumbered(t *model.EntityType, number int) *model.Property {
	for _, p := range t.Properties {
		if p.Number == number {
			return p
		}
	}
	return nil
}

// numbersOf lists, for each type in order, its Number and those of its properties.
func numbersOf(schema *model.Schema) [][]int {
	numbers := make([][]int, len(schema.Types))
	for i, t := range schema.Types {
		numbers[i] = []int{t.Number}
		for _, p := range t.Properties {
			numbers[i] = append(numbers[i], p.Number)
		}
	}
	return numbers
}

func setNumbers(schema *model.Schema, numbers [][]int) {
	for i, t := range schema.Types {
		t.Number = numbers[i][0]
		for j, p := range t.Properties {
			p.Number = numbers[i][1+j]
		}
	}
}

func saveSchema(c *conn, version int64, schema *model.Schema) {
	numbers, err := json.Marshal(numbersOf(schema))
	fail(err)
	c.exec("INSERT INTO schemas VALUES (?, ?, ?)", version, schema.Source, string(numbers))
}

// with returns h and the schemas applied after a version.
func (h *schemaHistory) with(c *conn, after int64) *schemaHistory {
	h = &schemaHistory{versions: slices.Clone(h.versions), schemas: slices.Clone(h.schemas)}
	for row := range c.rows("SELECT version, source, numbers FROM schemas WHERE version > ? ORDER BY version", after) {
		var numbers [][]int
		schema, err := model.Parse(text(row[1]))
		err = cmp.Or(err, json.Unmarshal([]byte(text(row[2])), &numbers))
		sameLength := func(a, b []int) bool { return len(a) == len(b) }
		if err != nil || !slices.EqualFunc(numbers, numbersOf(schema), sameLength) {
			fail(fmt.Errorf("%w: the schema of commit %d cannot be read", errDamaged, integer(row[0])))
		}
		setNumbers(schema, numbers)
		h.versions, h.schemas = append(h.versions, integer(row[0])), append(h.schemas, schema)
	}
	return h
}

// loadSchemas reads the history when the graph is opened. A configured schema that
// differs from the current one only in comments and layout takes its place.
func (g *Graph) loadSchemas(c *conn, configured *model.Schema) {
	h := new(schemaHistory).with(c, 0)
	if len(h.schemas) == 0 {
		fail(fmt.Errorf("%w: it has no schema", errDamaged))
	}
	if configured != nil && configured.Canonical == h.current().Canonical {
		if len(h.schemas) > 1 {
			setNumbers(configured, numbersOf(h.current()))
		}
		h.schemas[len(h.schemas)-1] = configured
	}
	g.schemas.Store(h)
}

// schemasUpTo returns a history that has the schema applied at a version. Any
// process may have applied it.
func (g *Graph) schemasUpTo(c *conn, version int64) *schemaHistory {
	known := g.schemas.Load()
	for ; known.latest() < version; known = g.schemas.Load() {
		g.schemas.CompareAndSwap(known, known.with(c, known.latest()))
	}
	return known
}

func (g *Graph) latestSchemas(c *conn) *schemaHistory {
	return g.schemasUpTo(c, one(c, firstInteger, "SELECT "+latestSchema))
}

// Schema returns the schema that the graph had when it was last read.
func (g *Graph) Schema() *model.Schema { return g.schemas.Load().current() }

// CurrentSchema returns the schema that the graph has now.
func (g *Graph) CurrentSchema(ctx context.Context) (*model.Schema, error) {
	return borrow(ctx, g.withReader, func(c *conn) *model.Schema { return g.latestSchemas(c).current() })
}
