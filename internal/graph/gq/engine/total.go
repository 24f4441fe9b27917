package engine

import (
	"math"
	"math/big"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// exactBits holds any sum of floats without rounding, so its order cannot matter.
const exactBits = 2200

// About what a total, its large sum and its empty set take.
const totalBytes, largeBytes, setBytes = 64, 144, 256

// A total is an aggregate over the rows so far.
type total struct {
	count int64
	// A sum is that of four parts. Integers go to small, and floats to high, with what
	// that rounds off in low. Whatever they cannot hold exactly goes to large.
	small     int64
	high, low float64
	large     *big.Float
	// best is the minimum or the maximum.
	best value.Value
	// seen holds the values of a distinct count.
	seen map[string]bool
}

// add takes one row into the total of the aggregate e.
func (r *run) add(t *total, e *check.Expr, in row) {
	var v value.Value
	if e.Args != nil {
		if v = r.eval(e.Args[0], in); v == nil {
			return
		}
	}
	switch {
	case e.Distinct:
		if t.seen == nil {
			t.seen = map[string]bool{}
			r.hold(setBytes)
		}
		var edgeType value.Value
		if len(e.Args) > 1 {
			edgeType = r.eval(e.Args[1], in)
		}
		if !r.isNew(t.seen, v, edgeType) {
			return
		}
	case e.Op == check.Sum || e.Op == check.Avg:
		had := t.large
		if t.sum(v); t.large != had {
			r.hold(largeBytes)
		}
	case e.Op == check.Min || e.Op == check.Max:
		if t.count == 0 || (value.Compare(v, t.best) < 0) == (e.Op == check.Min) {
			r.hold(value.Size(v) - value.Size(t.best))
			t.best = v
		}
	}
	t.count++
}

func (t *total) sum(v value.Value) {
	if n, ok := v.(int64); ok && (t.small+n > t.small) == (n > 0) {
		t.small += n
		return
	}
	if f, ok := v.(float64); ok {
		high, rest := twoSum(t.high, f)
		// After an overflow, lost is not a number.
		if low, lost := twoSum(t.low, rest); lost == 0 {
			t.high, t.low = high, low
			return
		}
	}
	if t.large == nil {
		t.large = new(big.Float).SetPrec(exactBits)
	}
	t.large.Add(t.large, value.Exact(v))
}

// twoSum returns a + b, and exactly what rounding took from that.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

// outcome returns the result of the aggregate or block e.
func (r *run) outcome(t *total, e *check.Expr) value.Value {
	switch {
	case e.Op == check.Exists || e.Op == check.Absent:
		return value.Bool((t.count > 0) == (e.Op == check.Exists))
	case e.Op == check.Count:
		return t.count
	case e.Op == check.Min || e.Op == check.Max || t.count == 0:
		return t.best
	case e.Type.Scalar == model.I64 && t.large == nil:
		return t.small
	}
	sum := new(big.Float).SetPrec(exactBits).SetInt64(t.small)
	if sum.Add(sum, big.NewFloat(t.high)).Add(sum, big.NewFloat(t.low)); t.large != nil {
		sum.Add(sum, t.large)
	}
	if e.Type.Scalar == model.I64 {
		whole, _ := sum.Int(nil)
		return value.Whole(whole)
	}
	if e.Op == check.Avg {
		const float64Bits = 53
		sum = new(big.Float).SetPrec(float64Bits).Quo(sum, new(big.Float).SetInt64(t.count))
	}
	f, _ := sum.Float64()
	if math.IsInf(f, 0) {
		e.Fail("%s is beyond the range of F64", e.Text)
	}
	return f
}

// groups gathers the totals of a read that has aggregates.
type groups struct {
	*result
	all   []group
	byKey map[string]int
	// These back the groups.
	allSlots  [][]value.Value
	allValues []value.Value
}

type group struct {
	// first is a row that gives the group's key.
	first  row
	totals []total
}

func (g *groups) add(rows []row) {
	key := make([]byte, 0, 64)
	for _, in := range rows {
		key = key[:0]
		for _, e := range g.read.Group {
			key = value.AppendKey(key, g.eval(e, in))
		}
		place, known := 0, g.all != nil
		if g.read.Group != nil {
			place, known = g.byKey[string(key)]
		}
		if !known {
			place = g.open(string(key), in)
		}
		for i, e := range g.read.Aggregates {
			g.run.add(&g.all[place].totals[i], e, in)
		}
	}
}

// open adds a group, and returns its place.
func (g *groups) open(key string, first row) int {
	opened := group{cloneInto(&g.allSlots, first), make([]total, len(g.read.Aggregates))}
	g.byKey[key], g.all = len(g.all), append(g.all, opened)
	size := len(key) + 2*entryBytes + totalBytes*len(opened.totals)
	for i, slot := range first {
		opened.first[i] = cloneInto(&g.allValues, slot) // or it would keep its batch in memory
		size += entryBytes/2 + value.Size(slot...)
	}
	g.returned(int(min(int64(len(g.all)), g.read.Limit)), 0)
	g.hold(size)
	return len(g.all) - 1
}

// finish gives each group to the result. Without a group key there is always one.
func (g *groups) finish() {
	if g.read.Group == nil && g.all == nil {
		g.open("", nil)
	}
	g.totals = make([]value.Value, len(g.read.Aggregates))
	for _, group := range g.all {
		for i, e := range g.read.Aggregates {
			g.totals[i] = g.outcome(&group.totals[i], e)
		}
		g.result.add([]row{group.first})
	}
}
