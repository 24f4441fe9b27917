package engine

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// entryBytes is roughly what a row, a total or a map's entry takes beside its values.
const entryBytes = 48

// A record is a row of a result, with the keys that give it its place.
type record struct {
	keys   []value.Value
	object jsontext.Value
}

func (r record) size() int { return entryBytes + value.Size(r.keys...) + len(r.object) }

// A result gathers the rows that a read returns. With a limit it holds little more than that many.
type result struct {
	*run
	read *plan.Read
	rows []record
	// keys and buffer are room for one row.
	keys   []value.Value
	buffer []byte
	// worst, once the limit is reached, holds the keys that others must come before.
	worst []value.Value
	// seen holds the rows of a distinct read, whose keys are its columns.
	seen map[string]bool
	// These back and count the rows of a read that returns them all.
	allKeys       []value.Value
	allObjects    []byte
	returnedBytes int
}

func compareKeys(keys []check.Key, a, b []value.Value) int {
	for i, k := range keys {
		if order := value.Compare(a[i], b[i]); order != 0 && k.Descending {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

func (res *result) add(rows []row) {
	for _, in := range rows {
		for i, k := range res.read.Keys {
			res.keys[i] = res.eval(k.Expr, in)
		}
		if res.worst != nil && compareKeys(res.read.Keys, res.keys, res.worst) >= 0 {
			continue
		}
		if !res.read.Distinct || res.isNew(res.seen, res.keys...) {
			res.keep(res.keys, res.encode(in))
		}
	}
}

// isNew adds a tuple to a set, and reports whether it was missing.
func (r *run) isNew(set map[string]bool, tuple ...value.Value) bool {
	key := value.AppendKey(make([]byte, 0, 64), tuple...)
	if set[string(key)] {
		return false
	}
	set[string(key)] = true
	r.hold(entryBytes + len(key))
	return true
}

func (res *result) encode(in row) jsontext.Value {
	object := res.buffer[:0]
	for _, piece := range res.read.Template {
		object = append(object, piece.Text...)
		// A row past the limit on bytes is never returned, so it need not be whole.
		if e := piece.Value; e != nil && len(object) <= res.Limits.Bytes {
			object = value.AppendJSON(object, e.Type, res.eval(e, in))
		}
	}
	res.buffer = object
	return object
}

func (res *result) keep(keys []value.Value, object jsontext.Value) {
	res.held += record{keys, object}.size()
	if res.read.Limit > int64(res.Limits.Rows) {
		// Every row will be returned, so a result that is too large is refused before it is whole.
		res.rows = append(res.rows, record{cloneInto(&res.allKeys, keys), cloneInto(&res.allObjects, object)})
		res.returnedBytes += len(object)
		res.returned(len(res.rows), res.returnedBytes)
	} else {
		res.rows = append(res.rows, record{slices.Clone(keys), slices.Clone(object)})
		if int64(len(res.rows))/2 > res.read.Limit || res.held > res.Limits.SortBytes {
			res.trim()
		}
	}
	res.hold(0)
}

// cloneInto is [slices.Clone] with one allocation for many short slices, which are then freed together.
func cloneInto[T any](block *[]T, items []T) []T {
	if cap(*block)-len(*block) < len(items) {
		*block = make([]T, 0, max(len(items), min(2*cap(*block), 4096)/max(len(items), 1)*len(items)))
	}
	*block = append(*block, items...)
	return (*block)[len(*block)-len(items):]
}

// trim sorts the rows, and drops those beyond the limit.
func (res *result) trim() {
	limit := res.read.Limit
	slices.SortFunc(res.rows, func(a, b record) int { return compareKeys(res.read.Keys, a.keys, b.keys) })
	if int64(len(res.rows)) < limit {
		return
	}
	for _, dropped := range res.rows[limit:] {
		res.held -= dropped.size()
	}
	clear(res.rows[limit:])
	res.rows, res.worst = res.rows[:limit], res.rows[limit-1].keys
}

// fitsBatch reports whether one batch of solutions is sure to reach the limit.
func (res *result) fitsBatch() bool {
	return !res.read.Distinct && res.read.Limit < int64(res.Limits.BatchRows)
}

// wanted returns how many entities in the read's order are likely to settle it.
func (res *result) wanted() int { return int(min(res.read.Limit, int64(res.Limits.BatchRows))) + 1 }

// settledBy is told that no row to come has leading keys before these. It reports
// whether none of them can then be in the result.
func (res *result) settledBy(keys ...value.Value) bool {
	if res.worst == nil && int64(len(res.rows)) >= res.read.Limit {
		res.trim()
	}
	return res.worst != nil && compareKeys(res.read.Keys[:len(keys)], res.worst, keys) < 0
}
