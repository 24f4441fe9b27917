package engine

import (
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A join pairs rows with the entities of one type that they look for. It reads these in
// the cheapest of three ways: key by key, as one range of an index, or once and for all.
type join struct {
	*match
	store.Selection
	// v is what stands for the entity in a row, or nil.
	v *check.Var
	// typeName is the place of [check.TypeName] among v's fields, or -1.
	typeName int
	// compared holds the places of the fields that the tests are about.
	tests    []plan.Test
	compared []int
	out      *output
	// counted says that the pairs count as examined, and sweeps that each batch is a [sweep].
	counted, sweeps bool

	// These may be nil. skip leaves out an entity, complete adds to a row that has its
	// entity, and enough is asked after each batch.
	skip     func(entity []value.Value) bool
	complete func(to row, entity []value.Value)
	enough   func(store.Batch) bool

	// places numbers the keys that the batch of rows looks for. For each, seekers holds
	// the rows, and keys the part that is indexed.
	places  map[string]int
	seekers [][]row
	keys    [][]value.Value
	// These are room for keys.
	allKeys []value.Value
	encoded []byte

	// spent is what the reads so far have cost, as a number of entities in a scan.
	spent int64
	// table, once it is made, holds every entity by its key.
	table    map[string]store.Batch
	tooLarge bool
}

// newJoin returns a join that reads the fields of v that have more uses than those that the store takes over.
func (m *match) newJoin(t *model.EntityType, v *check.Var, by plan.Access, taken map[int]int, next sink) *join {
	j := &join{match: m, v: v, tests: by.Equal, out: m.output(next), counted: true}
	if j.Type = t; v != nil {
		j.Fields = slices.Clone(v.Fields)
	}
	j.typeName = slices.Index(j.Fields, check.TypeName)
	for i, p := range j.Fields {
		if p == check.TypeName || v.Uses[i] == taken[i] {
			j.Fields[i] = nil
		} else if p.Index >= 0 {
			j.Fields[i] = t.Property(p.Name)
		}
	}
	for i, test := range by.Equal {
		if j.compared = append(j.compared, j.column(test.Property)); i < by.Indexed {
			j.By = append(j.By, test.Property)
		}
	}
	return j
}

// column returns the place of a property among the fields, to which it adds it if need be.
func (j *join) column(p *model.Property) int {
	if !slices.Contains(j.Fields, p) {
		j.Fields = append(j.Fields, p)
	}
	return slices.Index(j.Fields, p)
}

// take sends on a row for each of some rows and each entity that it looks for.
func (j *join) take(rows []row) {
	if j.file(rows); len(j.keys) == 0 {
		return
	}
	if j.table == nil && !j.tooLarge && j.spent > 0 && j.spent >= j.state.Count(j.Type) {
		j.tabulate()
	}
	if j.table == nil {
		j.read(j.selection())
		return
	}
	if j.sweeps {
		j.sweep = sweep{}
	}
	for key := range j.places {
		j.pairAll(j.table[key])
	}
	j.out.flush()
}

func (j *join) file(rows []row) {
	if clear(j.places); j.places == nil {
		j.places = make(map[string]int, len(rows))
	}
	j.seekers, j.keys = slices.Grow(j.seekers[:0], len(rows)), slices.Grow(j.keys[:0], len(rows))
	j.allKeys = slices.Grow(j.allKeys[:0], len(rows))
	key := make([]value.Value, 0, len(j.tests))
	for i := range rows {
		j.seek(rows[i:i+1:i+1], key)
	}
}

// seek files one row under each key that passes the tests and goes on from a start.
// It leaves out a value that no entity can have.
func (j *join) seek(one []row, start []value.Value) {
	if len(start) == len(j.tests) {
		j.encoded = value.AppendKey(j.encoded[:0], start...)
		if place, known := j.places[string(j.encoded)]; !known {
			j.places[string(j.encoded)] = len(j.keys)
			j.seekers, j.keys = append(j.seekers, one), append(j.keys, cloneInto(&j.allKeys, start[:len(j.By)]))
		} else if others := j.seekers[place]; &others[len(others)-1][0] != &one[0][0] { // a value may come twice
			j.seekers[place] = append(others, one...)
		}
		return
	}
	test := j.tests[len(start)]
	for i, e := range test.Values {
		choices := []value.Value{j.eval(e, one[0])}
		if e.Type.List {
			choices = j.items(e, choices[0])
		}
		j.examine(int64(max(0, len(choices)-1) + min(i, 1)))
		for _, choice := range choices {
			if v, fits := value.Fit(choice, test.Property.Type); fits {
				j.seek(one, append(start, v))
			}
		}
	}
}

// A sweep is the latest batch of a scan that gives every node, in the order of their ids.
type sweep struct {
	id    *check.Expr
	nodes int
}

// selection returns one that holds the entities that are sought.
func (j *join) selection() store.Selection {
	sel := j.Selection
	if sel.By == nil {
		j.spent += j.state.Count(j.Type)
		return sel
	}
	// Finding a key costs as much as going through a few entities.
	const keyCost = 4
	swept := slices.Equal(j.tests[0].Values, []*check.Expr{j.sweep.id}) && len(sel.By) == 1 && !sel.Any
	sel.Keys, sel.Dense = j.keys, swept && keyCost*len(j.keys) >= j.sweep.nodes
	if sel.Dense || len(sel.By) < len(j.tests) {
		order := func(a, b []value.Value) int { return slices.CompareFunc(a, b, value.Compare) }
		slices.SortFunc(sel.Keys, order)
		sel.Keys = slices.CompactFunc(sel.Keys, func(a, b []value.Value) bool { return order(a, b) == 0 })
	}
	if !sel.Dense {
		j.spent += keyCost * int64(len(sel.Keys))
	}
	return sel
}

func (j *join) read(sel store.Selection) {
	for entities := range j.batches(sel) {
		j.out.expect(len(entities))
		if j.sweeps {
			j.sweep = sweep{j.v.ID, len(entities)}
		}
		j.pairAll(entities)
		j.out.flush()
		if j.done = j.done || j.enough != nil && j.enough(entities); j.done {
			return
		}
	}
}

func (j *join) keyOf(entity []value.Value) []byte {
	j.encoded = j.encoded[:0]
	for _, column := range j.compared {
		j.encoded = value.AppendKey(j.encoded, entity[column])
	}
	return j.encoded
}

// seeking returns the rows that look for an entity and still need solutions.
func (j *join) seeking(entity []value.Value) []row {
	place := 0
	if len(j.tests) > 0 {
		var sought bool
		if place, sought = j.places[string(j.keyOf(entity))]; !sought {
			return nil
		}
	}
	if j.settled != nil && slices.ContainsFunc(j.seekers[place], j.settled) {
		j.seekers[place] = j.unsettled(slices.Clone(j.seekers[place]))
	}
	return j.seekers[place]
}

// pairAll gives a row for each entity and each row that looks for it.
func (j *join) pairAll(entities store.Batch) {
	for i := 0; i < len(entities) && !j.done; i++ {
		entity, partners := entities[i], j.seeking(entities[i])
		if len(partners) > 0 && j.skip != nil && j.skip(entity) {
			partners = nil
		}
		if j.counted {
			j.examine(int64(max(1, len(partners))))
		}
		if j.typeName >= 0 {
			entity[j.typeName] = j.Type.Name
		}
		for _, in := range partners {
			to := j.out.add(in)
			if j.v != nil {
				to[j.v.Slot] = entity
			}
			if j.complete != nil {
				j.complete(to, entity)
			}
		}
	}
}

// tableBytes bounds the tables of the process. A join that finds no room does without.
var tableBytes = semaphore.NewWeighted(64 << 20)

func (j *join) tabulate() {
	table, before := map[string]store.Batch{}, j.tabled
	all := store.Selection{Type: j.Type, Fields: j.Fields, Where: j.Where, Leaf: true}
	for entities := range j.batches(all) {
		size := 0
		for _, entity := range entities {
			size += 2*entryBytes + value.Size(entity...)
			key := string(j.keyOf(entity))
			table[key] = append(table[key], entity)
		}
		if j.tooLarge = !tableBytes.TryAcquire(int64(size)); j.tooLarge {
			tableBytes.Release(j.tabled - before)
			j.tabled = before
			return
		}
		j.tabled += int64(size)
	}
	j.table = table
}
