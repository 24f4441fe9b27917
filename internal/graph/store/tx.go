package store

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A Tx is a write in progress; each call sees the earlier ones, and an error in any
// undoes them all. Values must have their property's type already, as package value
// gives them.
type Tx struct {
	c            *conn
	graph        *Graph
	schema       *model.Schema
	branch       *branch
	parent, next *Snapshot
	// tables has an entry, by type index, once that type is touched.
	tables   []*pending
	affected map[model.Kind]int
	// charged is the bytes that statements have written.
	charged int64
	// err is the first failure of a call.
	err error
}

// Schema returns the graph's schema, whose types are the only ones that tx takes.
func (tx *Tx) Schema() *model.Schema { return tx.schema }

// Count returns the number of entities of a type in the state so far.
func (tx *Tx) Count(t *model.EntityType) int64 { return tx.next.Count(t) }

// do runs one call about a type. It refuses a type that the caller took from a schema that
// has since been replaced, and anything once the write has failed.
func (tx *Tx) do(t *model.EntityType, work func()) error {
	if t.Index >= len(tx.schema.Types) || tx.schema.Types[t.Index] != t {
		tx.err = cmp.Or[error](tx.err, ErrSchemaChanged)
	}
	if tx.err == nil {
		tx.err = try(work)
	}
	return tx.err
}

// pending is what the final checks need to know of the writes to one type.
type pending struct {
	t *model.EntityType
	// Rows above lastRow are this write's own.
	lastRow int64
	// edits counts the changes so far, and batches the calls of apply that made them.
	edits, batches int
	// counted holds the ids in affected.
	counted map[string]bool
	// broken holds the entities that break a value rule, by id.
	broken map[string]*Violation
	// sources holds the nodes whose edges changed, where a type has @card.
	sources map[string]bool
	// uprooted holds the nodes removed without their edges.
	uprooted []string
}

func (tx *Tx) table(t *model.EntityType) *pending {
	if tx.tables[t.Index] == nil {
		tx.tables[t.Index] = &pending{
			t: t, counted: map[string]bool{}, broken: map[string]*Violation{}, sources: map[string]bool{},
		}
	}
	return tx.tables[t.Index]
}

// An edit takes one entity from its current row to a new state. Nil is absence.
type edit struct {
	old *row
	new *Entity
}

// apply makes edits to distinct entities. Every write comes down to this.
func (tx *Tx) apply(t *model.EntityType, edits []edit) {
	p := tx.table(t)
	var ids []string
	var retired, shadowed []int64
	var added []*Entity
	top := tx.next.view.top()
	for _, e := range edits {
		if same(e.old.entity(), e.new) {
			continue
		}
		if e.old != nil {
			if e.old.segment == top.segment {
				retired = append(retired, e.old.number)
			} else {
				shadowed = append(shadowed, e.old.number)
			}
			tx.next.counts[t.Number]--
			p.leave(&e.old.Entity)
		}
		if e.new != nil {
			added = append(added, e.new)
			tx.next.counts[t.Number]++
			tx.next.size += int64(e.new.size())
			tx.enter(p, e.new)
			ids = append(ids, e.new.ID)
		} else {
			tx.next.size += int64(len(e.old.ID)) + 32
			ids = append(ids, e.old.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	c := tx.c
	p.count(c, len(ids))
	// The rows of the write's own segment retire, and those of lower ones are shadowed.
	execEach(c, "UPDATE"+c.orFail+" "+table(t)+" SET died = ? WHERE row IN (%s)", "?", retired, top.stamp)
	execEach(c, "INSERT"+c.orFail+" INTO shadows (segment, type, stamp, row) VALUES %s", "(?1, ?2, ?3, ?)",
		shadowed, top.segment, int64(t.Number), top.stamp)
	execEach(c, "INSERT"+c.orFail+" INTO changes VALUES %s ON CONFLICT DO NOTHING", "(?1, ?2, ?)",
		ids, tx.next.Commit.Version, int64(t.Number))
	tx.insert(t, added)
}

// count notes edits that are about to be made.
func (p *pending) count(c *conn, edits int) {
	before := p.edits
	p.edits += edits
	p.batches++
	if before == 0 {
		p.lastRow = one(c, firstInteger, "SELECT max(row) FROM "+table(p.t))
	}
	// This is so at one batch, and each time that the number has grown eightfold.
	if (bits.Len(uint(before/batchSize))+2)/3 < (bits.Len(uint(p.edits/batchSize))+2)/3 {
		c.grew(c, table(p.t))
	}
}

// execEach runs a statement for each run of the items. Its %s stands for their
// placeholders, each written as form, and follows the shared parameters.
func execEach[T any](c *conn, sql, form string, items []T, shared ...value.Value) {
	for batch := range inBatches(items, 1) {
		p := params(slices.Clone(shared))
		statement := fmt.Sprintf(sql, bindAll(&p, form, batch))
		c.exec(statement, p...)
	}
}

// insert adds rows. It leaves their numbers to the database: given one, SQLite
// would keep a journal for the statement after all.
func (tx *Tx) insert(t *model.EntityType, entities []*Entity) {
	fields, top := stored(t), tx.next.view.top()
	into := "INSERT" + tx.c.orFail + " INTO " + table(t) +
		" (segment, born, died, " + columns(t, "", fields) + ") VALUES "
	form := "(?1, ?2, " + tx.c.alive + ", " + repeat("?", len(fields)) + ")"
	var p params
	for batch := range inBatches(entities, len(fields)) {
		p = append(p[:0], top.segment, top.stamp)
		for _, e := range batch {
			for _, f := range fields {
				p = append(p, e.field(f))
			}
		}
		tx.c.exec(into+repeat(form, len(batch)), p...)
	}
}

// applyWithoutCascade is apply where a removed node may leave edges behind.
func (tx *Tx) applyWithoutCascade(t *model.EntityType, edits []edit) {
	p := tx.table(t)
	for _, e := range edits {
		if t.Kind == model.Node && e.new == nil && e.old != nil {
			p.uprooted = append(p.uprooted, e.old.ID)
		}
	}
	tx.apply(t, edits)
}
