// Package load reads NDJSON and CSV into a graph, as one commit or not at all.
// It holds a batch of entities at a time, and some 30 bytes for each id.
package load

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"maps"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A Mode says what a load does about the entities that exist.
type Mode string

// The modes of a load.
const (
	Append    Mode = "append"    // an existing id is a conflict
	Merge     Mode = "merge"     // an existing entity is replaced
	Upsert    Mode = "upsert"    // an existing entity keeps the values that are not given
	Overwrite Mode = "overwrite" // as Merge, and the type's other entities go
)

func (m Mode) check() {
	if m != Append && m != Merge && m != Upsert && m != Overwrite {
		model.Refuse("mode must be append, merge, upsert or overwrite, not %.80q", m)
	}
}

// A batch is written when it has this many entities or bytes.
const (
	batchEntities = 4096
	batchBytes    = 4 << 20
)

// Loaded is the result of a load, whose affected counts are the rows loaded.
type Loaded struct {
	store.Written
	// Nodes and Edges are sorted by name.
	Nodes, Edges []gen.LoadedType
}

// lineStart is the place of a fault in a whole line of the data.
func lineStart(line int) model.Position { return model.Position{Line: line, Column: 1} }

// A loader writes the entities that it is given, a batch at a time.
type loader struct {
	tx   *store.Tx
	mode Mode
	// groups has an entry for each type in the data.
	groups map[*model.EntityType]*group
	// These measure the batch, over all groups.
	entities, bytes int
}

// A group is what a loader knows of one type.
type group struct {
	t     *model.EntityType
	count int
	// batch holds the entities that are yet to be written, and batchLines their lines.
	batch      []store.Entity
	batchLines []int
	// lines gives the line of each id, and sources that of the first edge from
	// each node where the type has @card.
	lines, sources map[digest]int
}

// A digest stands for an id, in less space.
type digest [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf(id string) digest {
	return digest{maphash.String(seeds[0], id), maphash.String(seeds[1], id)}
}

// write loads what read adds from a text, which it gets in UTF-8 and without a byte-order mark.
func write(
	ctx context.Context, g *store.Graph, opts store.WriteOptions, mode Mode,
	text *received, read func(*loader, io.Reader),
) (loaded Loaded) {
	l := &loader{mode: mode, groups: map[*model.EntityType]*group{}}
	written, err := g.Write(ctx, opts, func(tx *store.Tx) (err error) {
		l.tx = tx
		loaded, err = model.Try(func() Loaded {
			// This is for the ids and the database's caches, and leaves others a part of the server's budget.
			model.Abort(g.Hold(ctx, int(min(text.size*3/2, 96<<20))))
			read(l, transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
			return l.finish()
		})
		return err
	})
	loaded.Written = model.Must(written, l.locate(err))
	return loaded
}

func (l *loader) inOrder() []*group {
	return slices.SortedFunc(maps.Values(l.groups), func(a, b *group) int { return a.t.Index - b.t.Index })
}

// blankEntity returns an entity whose values are all null, or with keep, all those
// of the stored entity.
func blankEntity(t *model.EntityType, keep bool) store.Entity {
	e := store.Entity{Values: make([]value.Value, len(t.Properties))}
	for i := range e.Values {
		if keep {
			e.Values[i] = store.Kept{}
		}
	}
	return e
}

// add takes an entity whose values are typed. id is nil when the data gives none.
func (l *loader) add(line int, t *model.EntityType, e store.Entity, id *string) {
	given := func(p *model.Property) bool { return p.Index < 0 || e.Values[p.Index] != store.Kept{} }
	// A key says which entity is meant, so only an id can stand in for it.
	byKey := len(t.Key) > 0 && (id == nil || slices.ContainsFunc(t.Key, given))
	identified := byKey || id != nil
	for _, p := range t.Properties {
		mayKeep := identified && (!byKey || !slices.Contains(t.Key, p))
		if !p.Type.Nullable && (e.Values[p.Index] == nil || !given(p) && !mayKeep) {
			lineStart(line).Fail("%s needs a value for %s", t.Name, p.Name)
		}
	}
	switch {
	case byKey:
		e.ID = value.Key(t, e.From, e.To, e.Values)
		if id != nil && *id != e.ID {
			lineStart(line).Fail("id %.200q disagrees with the key, which gives %.200q", *id, e.ID)
		}
	case id != nil && *id == "":
		lineStart(line).Fail("the id is empty; leave it out to have one generated")
	case id != nil:
		e.ID = *id
	}
	g := l.groups[t]
	if g == nil {
		g = &group{t: t, lines: map[digest]int{}, sources: map[digest]int{}}
		l.groups[t] = g
	}
	if identified {
		key := digestOf(e.ID)
		if first, twice := g.lines[key]; twice {
			lineStart(line).Fail("%s %.200q is already on line %d", t.Name, e.ID, first)
		}
		g.lines[key] = line
	}
	if t.Card != nil && g.sources[digestOf(e.From)] == 0 {
		g.sources[digestOf(e.From)] = line
	}
	g.count++
	g.batch, g.batchLines = append(g.batch, e), append(g.batchLines, line)
	l.entities++
	l.bytes += value.Size(e.Values...) + len(e.ID) + len(e.From) + len(e.To)
	if l.entities == batchEntities || l.bytes >= batchBytes {
		l.flush()
	}
}

func (l *loader) flush() {
	l.entities, l.bytes = 0, 0
	for _, g := range l.inOrder() {
		err := l.tx.Load(g.t, g.batch, l.mode != Append)
		for i, e := range g.batch {
			g.lines[digestOf(e.ID)] = g.batchLines[i] // a generated id is known only now
		}
		model.Abort(err)
		clear(g.batch)
		g.batch, g.batchLines = g.batch[:0], g.batchLines[:0]
	}
}

func (l *loader) finish() Loaded {
	l.flush()
	loaded := Loaded{Nodes: []gen.LoadedType{}, Edges: []gen.LoadedType{}}
	for _, g := range l.inOrder() {
		if l.mode == Overwrite {
			model.Abort(l.tx.Retain(g.t, func(id string) bool { return g.lines[digestOf(id)] > 0 }))
		}
		if count := (gen.LoadedType{Name: g.t.Name, EntitiesLoaded: g.count}); g.t.Kind == model.Node {
			loaded.Nodes = append(loaded.Nodes, count)
		} else {
			loaded.Edges = append(loaded.Edges, count)
		}
	}
	return loaded
}

// locate gives a broken constraint the line of its entity, if that is in the data.
func (l *loader) locate(err error) error {
	v, ok := errors.AsType[*store.Violation](err)
	if !ok {
		return err
	}
	for t, g := range l.groups {
		if t.Kind != v.EntityKind || t.Name != v.Type {
			continue
		}
		lines := g.lines
		if !v.Concerns(store.Entity{ID: v.ID}) {
			lines = g.sources
		}
		if line := lines[digestOf(v.ID)]; line > 0 {
			return lineStart(line).Errorf("%s", v.Message)
		}
	}
	return err
}
