package store

import (
	"math/big"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A Total is an aggregate of a property's values. Without any, all but a count are null.
type Total struct {
	Func     Aggregate
	Property *model.Property
}

// An Aggregate is one that every database works out alike. Its value is its SQL.
type Aggregate string

// The aggregates. Sum is of integers, and only Count takes a U64.
const (
	Count Aggregate = "count(#)"
	Min   Aggregate = "min(#)"
	Max   Aggregate = "max(#)"
	// The sums of the two halves cannot overflow.
	Sum Aggregate = "CAST(sum(# >> 32) AS BIGINT), CAST(sum(# & 4294967295) AS BIGINT)"
)

func (s selector) totals() {
	list := make([]string, len(s.Totals))
	for i, t := range s.Totals {
		of := "r." + column(s.Type, t.Property)
		if t.Func == Count && !t.Property.Type.Nullable {
			of = "*" // which an index can count
		}
		list[i] = strings.ReplaceAll(string(t.Func), "#", of)
	}
	var p params
	sql := "SELECT " + strings.Join(list, ", ") + " FROM " + s.from(&p, nil)
	var totals []value.Value
	s.withConn(func(c *conn) { totals = one(c, s.readTotals, sql, p...) })
	s.deliver(Batch{totals})
}

func (s selector) readTotals(cells []value.Value) (totals []value.Value) {
	for _, t := range s.Totals {
		total := cells[0]
		if cells = cells[1:]; t.Func == Sum {
			if high, ok := total.(int64); ok {
				sum := new(big.Int).Lsh(big.NewInt(high), 32)
				total = value.Whole(sum.Add(sum, big.NewInt(integer(cells[0]))))
			}
			cells = cells[1:]
		}
		totals = append(totals, total)
	}
	return totals
}
