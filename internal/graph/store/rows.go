package store

import (
	"cmp"
	"iter"
	"slices"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// At most batchSize entities are in memory at once, and not much over batchBytes of them.
// Every read in progress has a batch, which no budget of memory counts.
const (
	batchSize  = 1024
	batchBytes = 1 << 20
	// A statement that gives more than firstBatchSize small rows is made again in another way.
	firstBatchSize = 8 * batchSize
)

// An Entity is a node or an edge.
type Entity struct {
	ID string
	// From and To are the ids of an edge's endpoints.
	From, To string
	// Values has one value for each property, by [model.Property.Index].
	Values []value.Value
}

// A row is one stored version of an entity.
type row struct {
	Entity
	number, segment int64
}

// entity returns nil for no row.
func (r *row) entity() *Entity {
	if r == nil {
		return nil
	}
	return &r.Entity
}

// same reports whether two states of an entity are equal; nil is its absence.
func same(a, b *Entity) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.From == b.From && a.To == b.To && slices.EqualFunc(a.Values, b.Values, value.Equal)
}

func (e *Entity) field(p *model.Property) value.Value {
	switch p {
	case model.ID:
		return e.ID
	case model.Src:
		return e.From
	case model.Dst:
		return e.To
	}
	return e.Values[p.Index]
}

// size estimates the bytes that a version of e takes, with its index entries.
func (e *Entity) size() int {
	return 128 + 3*(len(e.ID)+len(e.From)+len(e.To)) + value.Size(e.Values...)
}

// rowColumns lists what [readRow] reads from the alias r. The id comes first.
func rowColumns(t *model.EntityType) string {
	return columns(t, "r.", stored(t)) + ", r.row, r.segment"
}

func readRow(t *model.EntityType, cells []value.Value) *row {
	r := &row{Entity: Entity{ID: text(cells[0]), Values: make([]value.Value, len(t.Properties))}}
	rest := cells[1:]
	if t.Kind == model.Edge {
		r.From, r.To, rest = text(rest[0]), text(rest[1]), rest[2:]
	}
	for i, p := range t.Properties {
		if isID(t, p) {
			r.Values[i] = cells[0]
		} else {
			r.Values[i], rest = rest[0], rest[1:]
		}
	}
	r.number, r.segment = integer(rest[0]), integer(rest[1])
	return r
}

// inFittingBatches yields longer and longer runs of the items, each with what read gives
// for it. When read finds that a run holds too many bytes to fit, it gets a shorter one.
func inFittingBatches[T, R any](items []T, read func([]T) (result R, fits bool)) iter.Seq2[[]T, R] {
	return func(yield func([]T, R) bool) {
		for size, most := 16, batchSize; len(items) > 0; size = min(8*size, most) {
			batch := items[:min(size, len(items))]
			switch result, fits := read(batch); {
			case !fits:
				most = max(len(batch)/4, 1)
			case !yield(batch, result):
				return
			default:
				items = items[len(batch):]
			}
		}
	}
}

// fetch runs a statement, made by sql, for each run of the keys, and calls each for
// the rows. It gives up, with false, when several keys give over batchBytes.
func fetch[T any](c *conn, keys []T, sql func(*params, []T) string, each func([]value.Value)) (fits bool) {
	size := 0
	for some := range inBatches(keys, 1) {
		var p params
		statement := sql(&p, some)
		for cells := range c.rows(statement, p...) {
			size += value.Size(cells...)
			if size > batchBytes && len(keys) > 1 {
				return false
			}
			each(cells)
		}
	}
	return true
}

// lookup returns those of the ids that v has, if they fit in a batch.
func (v view) lookup(c *conn, t *model.EntityType, ids []string) (found map[string]*row, fits bool) {
	found = map[string]*row{}
	return found, fetch(c, ids, func(p *params, ids []string) string {
		return "SELECT " + rowColumns(t) + " FROM (VALUES " + bindAll(p, "(?)", ids) + ") k" + v.joinByID(c, t, p)
	}, func(cells []value.Value) { found[text(cells[0])] = readRow(t, cells) })
}

// numbered returns some columns of the rows with those numbers, if they fit in a batch.
func numbered(c *conn, t *model.EntityType, list string, numbers []int64) (rows Batch, fits bool) {
	fits = fetch(c, numbers, func(p *params, numbers []int64) string {
		return "SELECT " + list + " FROM " + table(t) + " r WHERE r.row IN (" + bindAll(p, "?", numbers) + ")"
	}, func(cells []value.Value) { rows = append(rows, slices.Clone(cells)) })
	return rows, fits
}

// batches yields the rows of a SELECT, up to most at a time, or fewer if they are large.
// With each comes whether it is full, so that there may be more.
func batches(c *conn, sql string, p params, most int) iter.Seq2[Batch, bool] {
	return func(yield func(Batch, bool) bool) {
		var rows Batch
		var block []value.Value // holds the cells of several rows
		size := 0
		for cells := range c.rows(sql, p...) {
			if len(block) == cap(block) {
				block = make([]value.Value, 0, len(cells)*min(2*len(rows)+1, most-len(rows), 128))
				rows = slices.Grow(rows, cap(block)/len(cells))
			}
			block = append(block, cells...)
			rows = append(rows, slices.Clip(block[len(block)-len(cells):]))
			if size += value.Size(cells...); size > batchBytes || len(rows) == most {
				if !yield(rows, true) {
					return
				}
				rows, size = make(Batch, 0, len(rows)), 0
			}
		}
		if len(rows) > 0 {
			yield(rows, false)
		}
	}
}

// firstRows returns the first of the [batches] of a SELECT.
func firstRows(c *conn, sql string, p params, limit int) (rows Batch, more bool) {
	for rows, more = range batches(c, sql+limitClause, append(p, int64(limit)), limit) {
		break
	}
	return rows, more
}

// scan is [firstRows] for the entities that meet some conditions, in the order of
// the ids. list starts with the id. An index gives that order for one segment, so
// each layer is read by itself.
func (v view) scan(c *conn, t *model.EntityType, list string, bounds []Where, limit int) (rows Batch, more bool) {
	var last value.Value // the id up to which every layer so far has been read, or nil for all
	for i := range v {
		var p params
		sql := "SELECT " + list + " FROM " + table(t) + " r WHERE " + v.inLayer(i, t, "r", &p)
		if last != nil {
			sql += " AND r.id <= " + p.bind(last)
		}
		sql += clause{c.dialect, v, &p}.and(t, true, bounds...)
		part, more := firstRows(c, sql+" ORDER BY r.id", p, limit)
		if more {
			last = part[len(part)-1][0]
			rows = slices.DeleteFunc(rows, func(cells []value.Value) bool { return text(cells[0]) > text(last) })
		}
		rows = append(rows, part...)
	}
	if len(v) > 1 {
		slices.SortFunc(rows, func(a, b []value.Value) int { return cmp.Compare(text(a[0]), text(b[0])) })
	}
	return rows, last != nil
}

// page returns the first rows of v from an id on.
func (v view) page(c *conn, t *model.EntityType, from string) []*row {
	batch, _ := v.scan(c, t, rowColumns(t), []Where{{Property: model.ID, Op: ">=", Value: from}}, 256)
	return readRows(t, batch)
}

func readRows(t *model.EntityType, batch Batch) []*row {
	rows := make([]*row, len(batch))
	for i, cells := range batch {
		rows[i] = readRow(t, cells)
	}
	return rows
}

// successor returns the least id above id.
func successor(id string) string { return id + "\x00" }
