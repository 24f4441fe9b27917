package store

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/model"
)

const (
	// The number of changes on a page.
	defaultChanges = 1000
	maxChanges     = 8192
	// defaultPageBytes is about the most JSON in a page.
	defaultPageBytes = 4 << 20
	// The bytes that JSON adds around the texts of a change, and of a commit.
	deltaOverhead  = 160
	commitOverhead = 320
)

// A Page is a request's limits and page token. A token works only with the
// arguments that made it, so whoever may read what the request names may read
// the page.
type Page struct {
	// Limit is nil for the default.
	Limit *int
	Token string
	// Bytes is about the most JSON that the page may take, or zero for the default.
	Bytes int
}

// room is what is left of a page. The first item always fits, so that pages move on.
type room struct {
	items, bytes int
	// whole is the bytes of an empty page.
	whole int
}

// room takes the default number of items, and the most.
func (p Page) room(items, most int) *room {
	if p.Limit != nil {
		items = *p.Limit
		if items < 1 || items > most {
			refuse("limit must be from 1 to %d, not %d", most, items)
		}
	}
	bytes := cmp.Or(p.Bytes, defaultPageBytes)
	return &room{items, bytes, bytes}
}

// take reports whether one more item fits, and counts it if so.
func (r *room) take(bytes int) bool {
	if r.items == 0 || bytes > r.bytes && r.bytes < r.whole {
		return false
	}
	r.items--
	r.bytes -= bytes
	return true
}

func commitBytes(m Commit) int { return commitOverhead + len(m.Branch) + len(m.Actor) }

// A listing is a request for changes, as it is being answered.
type listing struct {
	history *schemaHistory
	filter  checkedFilter
	room    *room
}

func (g *Graph) newListing(c *conn, f Filter, page Page) listing {
	h := g.latestSchemas(c)
	return listing{h, h.checkFilter(f), page.room(defaultChanges, maxChanges)}
}

// A position is a place in diff order: a type's index, the [idStart] of the entity to come,
// and how many differences with that start come before it.
type position struct {
	Type int    `json:"t,omitzero"`
	ID   string `json:"i,omitzero"`
	Skip int    `json:"s,omitzero"`
}

// idStart returns as much of an id as a token or a query may hold, as either must fit in a
// tool call.
func idStart(id string) string { return fmt.Sprintf("%.1024s", id) }

// fill returns as many of m's changes from a position on as there is room for, and
// the position of the next one, if there is one.
func (l listing) fill(c *conn, m comparison, schema *model.Schema, from position) (deltas []gen.Delta, next *position) {
	for _, t := range l.filter.typesIn(schema) {
		if t.Index < from.Type {
			continue
		}
		if t.Index > from.Type {
			from = position{Type: t.Index}
		}
		at := position{t.Index, from.ID, -1}
		for batch := range m.differences(c, t, from.ID, l.room.items+1) {
			for _, d := range batch {
				at.Skip++
				if start := idStart(d.id); start != at.ID {
					at.ID, at.Skip = start, 0
				}
				if at.ID == from.ID && at.Skip < from.Skip || !selects(l.filter.Ops, d.op()) {
					continue
				}
				delta, bytes := d.delta(t, l.room.whole)
				if !l.room.take(bytes) {
					return deltas, &at
				}
				deltas = append(deltas, delta)
			}
		}
	}
	return deltas, nil
}
