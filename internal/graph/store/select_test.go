package store

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

func is(p *model.Property, op string, v value.Value) Where {
	return Where{Property: p, Op: op, Value: v}
}

func idsWhere(tx *Tx, t *model.EntityType, where Where) (ids []string) {
	sel := Selection{Type: t, Fields: []*model.Property{model.ID}, Where: []Where{where}}
	must(0, tx.Select(context.Background(), sel, func(rows Batch) error {
		for _, row := range rows {
			ids = append(ids, text(row[0]))
		}
		return nil
	}))
	return ids
}

func TestSelectGivesEachRowOnceAndBatchesInOrder(t *testing.T) {
	g := openHuts(t)
	const n = batchSize + 200
	var huts []Entity
	for i := range n {
		huts = append(huts, hut(fmt.Sprintf("%04d", i*7%n), int64(i%4)))
	}
	must(g.Write(t.Context(), WriteOptions{}, func(tx *Tx) error { return tx.Load(g.hut, huts, false) }))
	beds, every := g.hut.Property("beds"), []Where{is(g.hut.Property("beds"), ">=", int64(0))}
	for name, tt := range map[string]struct {
		Selection
		want int
	}{
		"scan":       {Selection{Order: []Sort{{model.ID, false}}, First: 3}, n},
		"id range":   {Selection{Where: []Where{is(model.ID, ">=", "0010"), is(model.ID, "<", "1100")}}, 1090},
		"many":       {Selection{Where: every}, n},
		"leaf":       {Selection{Leaf: true}, n},
		"many, leaf": {Selection{Where: every, Leaf: true}, n},
		"few":        {Selection{Where: []Where{is(beds, "=", int64(1))}}, n / 4},
		"by id":      {Selection{Where: every, Order: []Sort{{model.ID, false}}, First: 2}, n},
		"descending": {Selection{Order: []Sort{{beds, true}}, First: 2}, n},
		"keys":       {Selection{By: g.hut.Key, Keys: Batch{{"0001"}, {"none"}, {"0002"}}, Where: every}, 2},
	} {
		tt.Type, tt.Fields = g.hut, []*model.Property{model.ID, beds}
		rank := func(a, b []value.Value) int { return value.Compare(a[0], b[0]) }
		if tt.Order != nil && tt.Order[0].Descending {
			rank = func(a, b []value.Value) int { return value.Compare(b[1], a[1]) }
		}
		var all Batch
		ids := map[value.Value]bool{}
		must(0, g.head(Main).Select(t.Context(), tt.Selection, func(rows Batch) error {
			slices.SortFunc(rows, rank)
			all = append(all, rows...)
			for _, row := range rows {
				ids[row[0]] = true
			}
			return nil
		}))
		if len(all) != tt.want || len(ids) != tt.want || tt.Order != nil && !slices.IsSortedFunc(all, rank) {
			t.Errorf("%s: got %d rows with %d ids, want %d in order", name, len(all), len(ids), tt.want)
		}
	}
}
