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
// query needs of a database. Its values have their property's own type, and none is null.
type Selection struct {
	Type *model.EntityType
	// Fields are what each row holds. There is at least one.
	Fields []*model.Property
	// By, unless it is empty, keeps the entities in which these properties equal
	// one of Keys. The keys are distinct, and an index starts with the properties.
	By   []*model.Property
	Keys [][]value.Value
	// Any says that one entity of each key is enough.
	Any bool
	// Where holds further conditions.
	Where []Where
	// Order, unless it is nil, sorts by a property, with null lowest, and then by rising
	// id. No row then comes before one of an earlier batch, though a batch may be in any
	// order. It goes with at most one key.
	Order      *model.Property
	Descending bool
	// First is how many rows of an ordered selection are likely to be enough.
	First int
	// Leaf promises that whoever takes the batches neither selects nor waits meanwhile.
	// One statement can then give them, in the order of the table.
	Leaf bool
	// Totals, unless it is nil, asks for one row that holds these in place of Fields.
	// It goes without keys.
	Totals []Total
}

// A Where compares a property, [model.ID], [model.Src] or [model.Dst] with a value.
type Where struct {
	Property *model.Property
	// Op is one of = != < <= > >=.
	Op    string
	Value value.Value
}

var comparisons = []string{"=", "!=", "<", "<=", ">", ">="}

// A Batch is some rows of a selection. It is not empty, and may be kept. A row that
// is kept keeps its neighbours in memory too.
type Batch = [][]value.Value

// Select calls each with the selected rows, a batch at a time, until it returns an
// error. Unless sel is a Leaf, no connection is held meanwhile, so each may select in turn.
func (s *Snapshot) Select(ctx context.Context, sel Selection, each func(Batch) error) error {
	// The writer's dialect never changes, and is that of the readers.
	return selector{ctx, sel, s.graph.writer.dialect, s.view, s, each}.run()
}

// Select is [Snapshot.Select] on the state so far. each must not write.
func (tx *Tx) Select(ctx context.Context, sel Selection, each func(Batch) error) error {
	if err := tx.do(sel.Type, func() {}); err != nil {
		return err
	}
	return selector{ctx, sel, tx.c.dialect, tx.next.view, tx, each}.run()
}

// A rowSource is a [Snapshot] or a [Tx].
type rowSource interface {
	withRows(ctx context.Context, use func(*conn)) error
	firstRows(ctx context.Context, list, from string, p params) (rows Batch, more bool, err error)
}

func (tx *Tx) withRows(_ context.Context, use func(*conn)) error {
	err := try(func() { use(tx.c) })
	tx.err = cmp.Or(tx.err, err)
	return tx.err
}

func (tx *Tx) firstRows(ctx context.Context, list, from string, p params) (rows Batch, more bool, err error) {
	err = tx.withRows(ctx, func(c *conn) { rows, more = firstRows(c, "SELECT "+list+" FROM "+from, p, batchSize) })
	return rows, more, err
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

func (s selector) run() error {
	for _, w := range s.Where {
		if !slices.Contains(comparisons, w.Op) {
			return fmt.Errorf("unknown comparison %q", w.Op)
		}
	}
	if s.Totals != nil {
		return s.totals()
	}
	if len(s.By) > 0 {
		for keys := range inBatches(s.Keys, len(s.By)) {
			if err := s.found(keys); err != nil {
				return err
			}
		}
		return nil
	}
	onlyIDs := !slices.ContainsFunc(s.Where, func(w Where) bool { return !s.namesID(w.Property) })
	switch {
	case s.Where == nil && s.startStream():
		return s.stream(nil)
	case onlyIDs && (s.Order == nil && !s.Leaf || s.inIDOrder()):
		return s.scan()
	}
	return s.found(nil)
}

func (s selector) namesID(p *model.Property) bool { return p == model.ID || isID(s.Type, p) }

func (s selector) inIDOrder() bool { return s.Order != nil && s.namesID(s.Order) && !s.Descending }

// from returns what follows FROM, for some of the keys. The table is r.
func (s selector) from(p *params, keys [][]value.Value) string {
	t := s.Type
	if len(keys) == 0 {
		return table(t) + " r WHERE " + s.view.visible(t, "r", p) + s.conditions(p)
	}
	for _, key := range keys {
		*p = append(*p, key...)
	}
	matches, placeholders := s.view.visible(t, "r", p), make([]string, len(s.By))
	for i, by := range s.By {
		placeholders[i] = s.placeholder(s.columnType(by.Type))
		matches += " AND " + s.compare(t, by, "r.", "=", func() string { return "k.column" + strconv.Itoa(i+1) })
	}
	join := s.forEachKey
	if s.Any || len(s.By) == 1 && Identifies(t, s.By[0]) {
		join = s.forEachID
	}
	sql := "(VALUES " + repeat("("+strings.Join(placeholders, ",")+")", len(keys)) + ") k" +
		fmt.Sprintf(join, table(t), matches)
	for _, w := range s.Where {
		sql += " AND " + s.unindexed + "r." + column(t, w.Property) + " " + w.Op + " " + p.bind(w.Value)
	}
	return sql
}

// conditions returns Where in a form that an index can serve.
func (s selector) conditions(p *params) (sql string) {
	for _, w := range s.Where {
		sql += " AND " + s.compare(s.Type, w.Property, "r.", w.Op, func() string { return p.bind(w.Value) })
	}
	return sql
}

func (s selector) deliver(rows Batch) error {
	if len(rows) == 0 {
		return nil
	}
	return s.each(rows)
}

func (s selector) firstSize() int {
	if s.First > 0 {
		return min(s.First, batchSize)
	}
	return batchSize
}

// scan goes through the type in the order of its ids.
func (s selector) scan() error {
	// The id comes first, whether or not it was asked for.
	list, bounds, extra := columns(s.Type, "r.", s.Fields), s.Where, 0
	if !s.namesID(s.Fields[0]) {
		list, extra = "r.id, "+list, 1
	}
	for size := s.firstSize(); ; size = min(4*size, batchSize) {
		var more bool
		rows, err := borrow(s.ctx, s.source.withRows, func(c *conn) (rows Batch) {
			rows, more = s.view.scan(c, s.Type, list, bounds, size)
			return rows
		})
		if err != nil || len(rows) == 0 {
			return err
		}
		// The new lower bound replaces the others, as a database seeks by only one.
		bounds = slices.DeleteFunc(slices.Clone(bounds), func(w Where) bool { return strings.HasPrefix(w.Op, ">") })
		bounds = append(bounds, Where{model.ID, ">", rows[len(rows)-1][0]})
		for i := range rows {
			rows[i] = rows[i][extra:]
		}
		if err := s.each(rows); err != nil || !more {
			return err
		}
	}
}

// found delivers the rows of some keys. Mostly one statement gives them all.
// Otherwise it lists their numbers, and reads them a batch at a time.
func (s selector) found(keys [][]value.Value) error {
	if s.Order == nil || s.inIDOrder() {
		var p params
		from := s.from(&p, keys)
		rows, more, err := s.source.firstRows(s.ctx, columns(s.Type, "r.", s.Fields), from, p)
		if err != nil {
			return err
		}
		if !more {
			return s.deliver(rows)
		}
		if s.startStream() {
			return s.stream(keys)
		}
	}
	size := math.MaxInt32
	if s.Order != nil {
		size = s.firstSize()
	}
	for done := 0; ; size *= 32 {
		var p params
		sql := s.numbers(&p, keys, done+size) + limitClause + " OFFSET ?"
		numbers, err := borrow(s.ctx, s.source.withRows, func(c *conn) []int64 {
			return collect(c, firstInteger, sql, append(p, int64(size), int64(done))...)
		})
		if err == nil {
			err = s.numbered(numbers)
		}
		if err != nil || len(numbers) < size {
			return err
		}
		done += size
	}
}

// streams bounds those of the process, as each keeps a connection and fills its cache.
var streams = semaphore.NewWeighted(4)

func (s selector) startStream() bool { return s.Leaf && s.Order == nil && streams.TryAcquire(1) }

// stream follows startStream, and delivers the rows of some keys while one statement gives them.
func (s selector) stream(keys [][]value.Value) error {
	defer streams.Release(1)
	var p params
	sql := "SELECT " + columns(s.Type, "r.", s.Fields) + " FROM " + s.from(&p, keys)
	var refusal error // is no fault of the connection's
	err := s.source.withRows(s.ctx, func(c *conn) {
		for rows := range batches(c, sql, p, batchSize) {
			if refusal = s.each(rows); refusal != nil {
				break
			}
		}
	})
	return cmp.Or(err, refusal)
}

// numbers returns the SELECT of the rows' numbers, of which the first most are needed.
func (s selector) numbers(p *params, keys [][]value.Value, most int) string {
	if s.Order == nil {
		return "SELECT r.row FROM " + s.from(p, keys)
	}
	by, direction, nulls := column(s.Type, s.Order), " ASC", " NULLS FIRST"
	if s.Descending {
		direction, nulls = " DESC", " NULLS LAST"
	}
	if s.Order.Type.Nullable { // or else this would keep PostgreSQL from its index
		direction += nulls
	}
	list, order := "r.row, r.id", " ORDER BY r."+by+direction
	if !s.namesID(s.Order) {
		list, order = list+", r."+by, order+", r.id"
	}
	if len(keys) > 0 || len(s.view) == 1 {
		return "SELECT r.row FROM " + s.from(p, keys) + order
	}
	// An index gives the order within one layer.
	layers := make([]string, len(s.view))
	for i := range layers {
		layers[i] = "SELECT * FROM (SELECT " + list + " FROM " + table(s.Type) + " r WHERE " +
			s.view.inLayer(i, s.Type, "r", p) + s.conditions(p) + order + limitClause + ") layer"
		p.bind(int64(most))
	}
	return "SELECT r.row FROM (" + strings.Join(layers, " UNION ALL ") + ") r" + order
}

// numbered delivers the rows with some numbers.
func (s selector) numbered(numbers []int64) (err error) {
	read := func(numbers []int64) (rows Batch, fits bool) {
		err = s.source.withRows(s.ctx, func(c *conn) {
			rows, fits = numbered(c, s.Type, columns(s.Type, "r.", s.Fields), numbers)
		})
		return rows, fits || err != nil
	}
	for _, rows := range inFittingBatches(numbers, read) {
		if err != nil {
			return err
		}
		if err := s.deliver(rows); err != nil {
			return err
		}
	}
	return nil
}
