package store

import (
	"fmt"
	"iter"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// The statements of one write may write baseBudget bytes, and budgetPerEntity more for
// each entity in the graph. A load is bounded by its data, and a merge or a delete by
// what is there.
const (
	baseBudget      = 256 << 20
	budgetPerEntity = 1 << 10
)

// charge counts an entity that a statement writes against the write's budget.
func (tx *Tx) charge(e *Entity) {
	tx.charged += int64(e.size())
	limit := int64(baseBudget)
	for _, t := range tx.schema.Types {
		limit += budgetPerEntity * tx.parent.Count(t)
	}
	if tx.charged > limit {
		const advice = "split the write, or have each statement match fewer entities"
		fail(&model.LimitError{Resource: "written_bytes", Limit: limit, Actual: tx.charged, Advice: advice})
	}
}

// Put inserts entities or replaces them whole. An id comes from the key; without
// a key, an empty ID is generated.
func (tx *Tx) Put(t *model.EntityType, entities ...Entity) error {
	return tx.do(t, func() {
		for _, e := range entities {
			tx.charge(&e)
			alone := []Entity{e}
			tx.store(t, alone, true, tx.next.Count(t) == 0)
			tx.count(t, alone[0].ID)
		}
	})
}

// Kept stands in a loaded entity for the value that the stored one has, or for
// null if the entity is new.
type Kept struct{}

// Load is Put in bulk. Without replace, an id that exists is a conflict. The ids of
// all that a write loads must be distinct. It leaves the entities with their ids.
func (tx *Tx) Load(t *model.EntityType, entities []Entity, replace bool) error {
	tx.affected[t.Kind] += len(entities)
	return tx.do(t, func() { tx.store(t, entities, replace, tx.parent.Count(t) == 0) })
}

func (tx *Tx) store(t *model.EntityType, entities []Entity, replace, allNew bool) {
	lookup := func(batch []Entity) (map[string]*row, bool) {
		var mayExist []string
		for i := range batch {
			if generated := identify(t, &batch[i]); !generated && !allNew {
				mayExist = append(mayExist, batch[i].ID)
			}
		}
		return tx.next.view.lookup(tx.c, t, mayExist)
	}
	for batch, existing := range inFittingBatches(entities, lookup) {
		edits := make([]edit, len(batch))
		for i := range batch {
			e := &batch[i]
			old := existing[e.ID]
			tx.admitAll(t, e, old.entity())
			if old != nil && !replace {
				fail(keyConflict(t, e.ID))
			}
			edits[i] = edit{old, e}
		}
		tx.apply(t, edits)
	}
}

// identify sets e's id and reports whether it is a new one.
func identify(t *model.EntityType, e *Entity) bool {
	switch {
	case len(t.Key) > 0 && t.Kind == model.Node && e.Values[t.Key[0].Index] == Kept{}:
		// The given id says whose key is kept.
	case len(t.Key) > 0:
		e.ID = value.Key(t, e.From, e.To, e.Values)
	case e.ID == "":
		e.ID = ulid.Make().String()
		return true
	}
	return false
}

func keyConflict(t *model.EntityType, id string) error {
	return errorf(Conflict, "%s %q exists already; load with mode merge to replace it", t.Name, id).
		with("key_conflict", map[string]string{"entity_kind": string(t.Kind), "type_name": t.Name, "entity_id": id})
}

// admitAll gives e the values to be stored. old is the entity that it replaces, or nil.
func (tx *Tx) admitAll(t *model.EntityType, e, old *Entity) {
	for i, p := range t.Properties {
		switch _, kept := e.Values[i].(Kept); {
		case kept && old != nil:
			e.Values[i] = old.Values[i]
		case kept:
			if e.Values[i] = nil; !p.Type.Nullable {
				refuseValue(t, e.ID, "it is new, so it needs a value for %s", p.Name)
			}
		default:
			if p.Type.Scalar == model.Blob {
				e.Values = slices.Clone(e.Values) // the caller's still hold the content
			}
			e.Values[i] = tx.admit(t, e.ID, p, e.Values[i])
		}
	}
}

// admit returns the form in which a value from outside is stored.
func (tx *Tx) admit(t *model.EntityType, id string, p *model.Property, v value.Value) value.Value {
	switch content, isBytes := v.([]byte); {
	case v == nil && !p.Type.Nullable:
		refuseValue(t, id, "%s cannot be null", p.Name)
	case v == nil || p.Type.Scalar != model.Blob:
	case isBytes:
		return tx.keep(content)
	case !tx.graph.opts.Sources.Allow(value.BlobOf(v).URI):
		refuseValue(t, id, "%s is neither base64:... nor a URI under one of the graph's sources", p.Name)
	}
	return v
}

func refuseValue(t *model.EntityType, id, format string, args ...any) {
	fail(violation(valueViolation, t, id, format, args...).refusal())
}

func (tx *Tx) count(t *model.EntityType, id string) {
	if p := tx.table(t); !p.counted[id] {
		p.counted[id] = true
		tx.affected[t.Kind]++
	}
}

// Retain removes the entities of a type whose ids keep refuses. It leaves a node's
// edges, so the write is refused unless they go too.
func (tx *Tx) Retain(t *model.EntityType, keep func(id string) bool) error {
	return tx.do(t, func() {
		for from, more := "", tx.parent.Count(t) > 0; more; {
			rows := tx.next.view.page(tx.c, t, from)
			var edits []edit
			for _, r := range rows {
				from = successor(r.ID)
				if !keep(r.ID) {
					edits = append(edits, edit{old: r})
				}
			}
			tx.applyWithoutCascade(t, edits)
			more = len(rows) > 0
		}
	})
}

// rowsOf yields the rows that have those distinct ids, a batch at a time.
func (tx *Tx) rowsOf(t *model.EntityType, ids []string) iter.Seq2[[]string, []*row] {
	return inFittingBatches(ids, func(ids []string) (rows []*row, fits bool) {
		found, fits := tx.next.view.lookup(tx.c, t, ids)
		for _, id := range ids {
			if r := found[id]; r != nil {
				rows = append(rows, r)
			}
		}
		return rows, fits
	})
}

// eachEdgeAt calls each for the edges that have one of the nodes at an end, a batch at a time.
func (tx *Tx) eachEdgeAt(t *model.EntityType, end *model.Property, nodes []string, each func([]*row)) {
	read := func(numbers []int64) (Batch, bool) { return numbered(tx.c, t, rowColumns(t), numbers) }
	for nodes := range inBatches(nodes, 1) {
		var p params
		sql := "SELECT r.row FROM (VALUES " + bindAll(&p, "(?)", nodes) + ") k" +
			fmt.Sprintf(tx.c.forEachKey, table(t), "r."+end.Name+" = k.column1 AND "+tx.next.view.visible(t, "r", &p))
		for _, batch := range inFittingBatches(collect(tx.c, firstInteger, sql, p...), read) {
			each(readRows(t, batch))
		}
	}
}

// Update sets properties of the entities that have those distinct ids.
func (tx *Tx) Update(t *model.EntityType, set map[*model.Property]value.Value, ids ...string) error {
	return tx.do(t, func() {
		for p := range set {
			if p.Index < 0 || slices.Contains(t.Key, p) {
				refuse("%s.%s identifies the entity and cannot be updated", t.Name, p.Name)
			}
		}
		admitted := map[*model.Property]value.Value{}
		for _, rows := range tx.rowsOf(t, ids) {
			for _, p := range t.Properties {
				if v, ok := set[p]; ok && len(rows) > 0 && len(admitted) < len(set) {
					admitted[p] = tx.admit(t, rows[0].ID, p, v)
				}
			}
			edits := make([]edit, len(rows))
			for i, r := range rows {
				e := r.Entity
				e.Values = slices.Clone(e.Values)
				for p, v := range admitted {
					e.Values[p.Index] = v
				}
				tx.charge(&e)
				edits[i] = edit{r, &e}
				tx.count(t, r.ID)
			}
			tx.apply(t, edits)
		}
	})
}

// Delete removes the entities that have those distinct ids, and a node's edges with it.
func (tx *Tx) Delete(t *model.EntityType, ids ...string) error {
	return tx.do(t, func() {
		for _, rows := range tx.rowsOf(t, ids) {
			tx.remove(t, rows)
		}
	})
}

func (tx *Tx) remove(t *model.EntityType, rows []*row) {
	counted := tx.table(t).counted
	edits, ids := make([]edit, len(rows)), make([]string, len(rows))
	for i, r := range rows {
		edits[i], ids[i] = edit{old: r}, r.ID
		// What is gone cannot match again, so a large delete need not remember it.
		if !counted[r.ID] {
			tx.affected[t.Kind]++
		}
	}
	tx.apply(t, edits)
	for edge, end := range edgesAt(tx.schema, t) {
		tx.eachEdgeAt(edge, end, ids, func(rows []*row) { tx.remove(edge, rows) })
	}
}
