package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A Selection asks for some fields of some entities of one type. It is all that a
// query needs of a database. Its keys have their properties' own types, and none is null.
type Selection struct {
	Type *model.EntityType
	// Fields are what each row holds. A nil one gives null.
	Fields []*model.Property
	// By, unless it is empty, keeps the entities in which these properties equal
	// one of Keys. The keys are distinct, and an index starts with the properties.
	By   []*model.Property
	Keys [][]value.Value
	// Dense says that the keys are of one property, rise, and have few others between them,
	// whose entities may come too.
	Dense bool
	// Any says that one entity of each key is enough.
	Any bool
	// Where holds further conditions.
	Where []Where
	// Order, unless it is nil, sorts by these and then by rising id. No row then comes before
	// one of an earlier batch, though a batch may be in any order. It goes with at most one key.
	Order []Sort
	// First is how many rows of an ordered selection are likely to be enough.
	First int
	// Leaf promises that whoever takes the batches neither selects nor waits meanwhile.
	// One statement can then give them, in the order of the table.
	Leaf bool
	// Totals, unless it is nil, asks for one row that holds these in place of Fields.
	// It goes without keys.
	Totals []Total
}

// A Sort is one key of an order, in which null is lowest.
type Sort struct {
	Property   *model.Property
	Descending bool
}

// A Batch is some rows of a selection. It is not empty, and may be kept. A row that
// is kept keeps its neighbours in memory too.
type Batch = [][]value.Value

// Select calls each with the selected rows, a batch at a time, until it returns an
// error. Unless sel is a Leaf, no connection is held meanwhile, so each may select in turn.
func (s *Snapshot) Select(ctx context.Context, sel Selection, each func(Batch) error) error {
	// The writer's dialect never changes, and is that of the readers.
	return try(selector{ctx, sel, s.graph.writer.dialect, s.view, s, each}.run)
}

// Select is [Snapshot.Select] on the state so far. each must not write.
func (tx *Tx) Select(ctx context.Context, sel Selection, each func(Batch) error) error {
	if err := tx.do(sel.Type, func() {}); err != nil {
		return err
	}
	return try(selector{ctx, sel, tx.c.dialect, tx.next.view, tx, each}.run)
}

// A rowSource is a [Snapshot] or a [Tx].
type rowSource interface {
	withRows(ctx context.Context, use func(*conn)) error
}

func (tx *Tx) withRows(_ context.Context, use func(*conn)) error {
	err := try(func() { use(tx.c) })
	tx.err = cmp.Or(tx.err, err)
	return tx.err
}

// A selector carries out one selection.
type selector struct {
	ctx context.Context
	Selection
	*dialect
	view   view
	source rowSource
	each   func(Batch) error
}

func (s selector) run() {
	if len(s.Fields) == 0 {
		s.Fields = []*model.Property{nil}
	}
	served := slices.DeleteFunc(slices.Clone(s.Where), func(w Where) bool { return !w.Served(s.Type) })
	otherIndex := slices.ContainsFunc(served, func(w Where) bool { return !s.Type.IsID(w.Property) })
	switch {
	case s.Totals != nil:
		s.totals()
	case len(s.By) > 0:
		for keys := range slices.Chunk(s.Keys, 128) {
			s.found(keys)
		}
	case len(served) == 0 && s.streamed(nil):
	case s.inIDOrder() && !otherIndex, s.Order == nil && s.Where == nil:
		s.scan()
	default:
		s.found(nil)
	}
}

// withConn lends a connection, on which a statement that may go through a whole type stops with its context.
func (s selector) withConn(use func(*conn)) {
	fail(s.source.withRows(s.ctx, func(c *conn) {
		if sqlite, ok := c.session.(*sqliteSession); ok && s.By == nil {
			sqlite.interruptible = true
			defer func() { sqlite.interruptible = false }()
		}
		use(c)
	}))
}

func (s selector) inIDOrder() bool {
	return s.Order != nil && s.Type.IsID(s.Order[0].Property) && !s.Order[0].Descending
}

// list returns the columns that a SELECT gives.
func (s selector) list() string {
	names := make([]string, len(s.Fields))
	for i, p := range s.Fields {
		if names[i] = "NULL"; p != nil {
			names[i] = "r." + column(s.Type, p)
		}
	}
	return strings.Join(names, ", ")
}

// from returns what follows FROM, for some of the keys. The table is r.
func (s selector) from(p *params, keys [][]value.Value) string {
	t, c := s.Type, clause{s.dialect, s.view, p}
	if keys == nil || s.Dense {
		sql := table(t) + " r WHERE " + s.view.visible(t, "r", p)
		if keys != nil {
			lowest := Where{Property: s.By[0], Op: ">=", Value: keys[0][0]}
			highest := Where{Property: s.By[0], Op: "<=", Value: keys[len(keys)-1][0]}
			sql += c.and(t, true, lowest, highest)
		} else if s.Where != nil && s.Order == nil && !slices.ContainsFunc(s.Where, s.needsTable) {
			// This bound has the index of ids decide, in an order that suits the indexes of edges too.
			sql += " AND r.id >= ''"
		}
		return sql + c.and(t, keys == nil, s.Where...)
	}
	for _, key := range keys {
		*p = append(*p, key...)
	}
	// Null keys fill it up, so that a few prepared statements serve any number.
	count := len(keys)
	for ; count > 16 && count%16 > 0; count++ {
		*p = append(*p, make([]value.Value, len(s.By))...)
	}
	matches, placeholders := s.view.visible(t, "r", p), make([]string, len(s.By))
	for i, by := range s.By {
		placeholders[i] = s.placeholder(s.columnType(by.Type))
		matches += " AND " + s.compare(t, by, "r.", "=", func() string { return "k.column" + strconv.Itoa(i+1) })
	}
	join := s.forEachKey
	if s.Any || len(s.By) == 1 && (s.By[0] == model.ID || slices.Equal(s.By, t.Key)) {
		join = s.forEachID
	}
	return "(VALUES " + repeat("("+strings.Join(placeholders, ",")+")", count) + ") k" +
		fmt.Sprintf(join, table(t), matches) + c.and(t, false, s.Where...)
}

// needsTable reports whether a condition is about more than the id, or finds its own way among ids.
func (s selector) needsTable(w Where) bool {
	if w.Property == nil {
		return slices.ContainsFunc(w.Parts, s.needsTable)
	}
	return !s.Type.IsID(w.Property) || w.Served(s.Type) || w.Of == nil && w.Other != nil
}

func (s selector) deliver(rows Batch) {
	if len(rows) > 0 {
		fail(s.each(rows))
	}
}

func (s selector) firstSize() int { return min(cmp.Or(s.First, batchSize), batchSize) }

// scan goes through the type in the order of its ids.
func (s selector) scan() {
	// The id comes first, whether or not it was asked for.
	list, where, extra := s.list(), s.Where, 0
	if !s.Type.IsID(s.Fields[0]) {
		list, extra = "r.id, "+list, 1
	}
	isLowerBound := func(w Where) bool { return w.Op[0] == '>' && w.Served(s.Type) }
	for size, more := s.firstSize(), true; more; size = min(4*size, batchSize) {
		var rows Batch
		if s.withConn(func(c *conn) { rows, more = s.view.scan(c, s.Type, list, where, size) }); more {
			// The new lower bound replaces the others, as a database seeks by only one.
			where = slices.DeleteFunc(slices.Clone(where), isLowerBound)
			where = append(where, Where{Property: model.ID, Op: ">", Value: rows[len(rows)-1][0]})
		}
		for i := range rows {
			rows[i] = rows[i][extra:]
		}
		s.deliver(rows)
	}
}

// found delivers the rows of some keys. Mostly one statement gives them all.
// Otherwise it lists their numbers, and reads them a batch at a time.
func (s selector) found(keys [][]value.Value) {
	if (s.Order == nil || s.inIDOrder() && keys != nil) && (s.atOnce(keys) || s.streamed(keys)) {
		return
	}
	size := math.MaxInt32
	if s.Order != nil {
		size = s.firstSize()
	}
	read := func(numbers []int64) (rows Batch, fits bool) {
		s.withConn(func(c *conn) { rows, fits = numbered(c, s.Type, s.list(), numbers) })
		return rows, fits
	}
	for done := 0; ; done, size = done+size, 32*size {
		var p params
		var numbers []int64
		sql := s.numbers(&p, keys, done+size) + limitClause + " OFFSET ?"
		s.withConn(func(c *conn) { numbers = collect(c, firstInteger, sql, append(p, int64(size), int64(done))...) })
		for _, rows := range inFittingBatches(numbers, read) {
			s.deliver(rows)
		}
		if len(numbers) < size {
			return
		}
	}
}

// atOnce delivers the rows of some keys if they fit one batch, and reports whether they do.
func (s selector) atOnce(keys [][]value.Value) bool {
	var p params
	var rows Batch
	var more bool
	from := s.from(&p, keys)
	if snapshot, ok := s.source.(*Snapshot); ok && (snapshot.unconfirmed() || len(s.view) > 1) {
		var err error
		rows, more, err = snapshot.firstRows(s.ctx, s.list(), from, p)
		fail(err)
	} else {
		s.withConn(func(c *conn) { rows, more = firstRows(c, "SELECT "+s.list()+" FROM "+from, p, firstBatchSize) })
	}
	if !more {
		s.deliver(rows)
	}
	return !more
}

// streams bounds those of the process, as each keeps a connection and fills its cache.
var streams = semaphore.NewWeighted(4)

// streamed delivers the rows of some keys while one statement gives them, and reports whether it could.
func (s selector) streamed(keys [][]value.Value) bool {
	if !s.Leaf || s.Order != nil || !streams.TryAcquire(1) {
		return false
	}
	defer streams.Release(1)
	var p params
	sql := "SELECT " + s.list() + " FROM " + s.from(&p, keys)
	var refusal error // is no fault of the connection's
	s.withConn(func(c *conn) {
		for rows := range batches(c, sql, p, batchSize) {
			if refusal = s.each(rows); refusal != nil {
				break
			}
		}
	})
	fail(refusal)
	return true
}

// numbers returns the SELECT of the rows' numbers, of which the first most are needed.
func (s selector) numbers(p *params, keys [][]value.Value, most int) string {
	if s.Order == nil {
		return "SELECT r.row FROM " + s.from(p, keys)
	}
	list, order := "r.row, r.id", " ORDER BY "
	for i, key := range append(slices.Clip(s.Order), Sort{Property: model.ID}) {
		by, direction, nulls := "r."+column(s.Type, key.Property), " ASC", " NULLS FIRST"
		if key.Descending {
			direction, nulls = " DESC", " NULLS LAST"
		}
		if key.Property.Type.Nullable { // or else this would keep PostgreSQL from its index
			direction += nulls
		}
		if order += by + direction; s.Type.IsID(key.Property) {
			break
		}
		if order += ", "; !slices.ContainsFunc(s.Order[:i], func(k Sort) bool { return k.Property == key.Property }) {
			list += ", " + by
		}
	}
	if len(keys) > 0 || len(s.view) == 1 {
		return "SELECT r.row FROM " + s.from(p, keys) + order
	}
	// An index gives the order within one layer.
	layers := make([]string, len(s.view))
	for i := range layers {
		layers[i] = "SELECT * FROM (SELECT " + list + " FROM " + table(s.Type) + " r WHERE " +
			s.view.inLayer(i, s.Type, "r", p) + clause{s.dialect, s.view, p}.and(s.Type, true, s.Where...) +
			order + limitClause + ") layer"
		p.bind(int64(most))
	}
	return "SELECT r.row FROM (" + strings.Join(layers, " UNION ALL ") + ") r" + order
}
