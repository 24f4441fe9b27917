package store

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"modernc.org/sqlite"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// pagesTouched counts the pages that op asks SQLite for: a cost without a clock.
func (g testGraph) pagesTouched(op func()) int {
	drain := func() (pages int) {
		for _, c := range append([]*conn{g.writer}, g.idle...) {
			for _, counter := range []sqlite.DBStatusOp{sqlite.DBStatusCacheHit, sqlite.DBStatusCacheMiss} {
				n, _, err := c.session.(*sqliteSession).driver.(sqlite.DBStatus).Status(counter, true)
				pages += must(n, err)
			}
		}
		return pages
	}
	drain()
	op()
	return drain()
}

func (g testGraph) grow(from, to int) {
	var huts, trails []Entity
	for i := from; i < to; i++ {
		huts = append(huts, Entity{Values: []value.Value{fmt.Sprint(i), int64(0), int64(i), nil}})
		trails = append(trails, trail("", fmt.Sprint(i), fmt.Sprint(i/2)))
	}
	must(g.Write(g.tb.Context(), WriteOptions{}, func(tx *Tx) error {
		if err := tx.Load(g.hut, huts, false); err != nil {
			return err
		}
		return tx.Load(g.trail, trails, false)
	}))
}

// rewrite changes one hut, to a value that it has never had.
func (g testGraph) rewrite(branch, slug string, hold CommitKind) *Commit {
	e := hut(slug, 0)
	e.Values[2] = -g.head(branch).Commit.CreatedAt
	return must(g.tryPut(WriteOptions{Branch: branch, Hold: hold}, e)).Commit
}

// costs measures each operation once; round keeps their names and rows apart.
func (g testGraph) costs(round int) map[string]int {
	ctx, costs := g.tb.Context(), map[string]int{}
	measure := func(name string, op func()) { costs[name] = g.pagesTouched(op) }
	hop := func(branch string) {
		s, keys := g.head(branch), Batch{{"0"}}
		g.selected(s, Selection{Type: g.hut, By: g.hut.Key, Keys: keys})
		g.selected(s, Selection{Type: g.trail, By: []*model.Property{model.Src}, Keys: keys})
	}
	fresh := fmt.Sprint("fresh", round)
	measure("hop from a hot row", func() { hop(Main) })
	measure("hop from a hot row of a branch", func() { hop("busy") })
	measure("write on an old branch", func() {
		must(g.Write(ctx, WriteOptions{Branch: "old", Hold: Unpublished}, func(tx *Tx) error {
			return tx.Update(g.hut, map[*model.Property]value.Value{g.hut.Property("beds"): int64(7)}, "0")
		}))
	})
	measure("write", func() { g.rewrite(Main, "0", "") })
	measure("write on a busy branch", func() { g.rewrite("busy", "0", "") })
	measure("cascade", func() {
		must(g.Write(ctx, WriteOptions{}, func(tx *Tx) error { return tx.Delete(g.hut, fmt.Sprint(30+round)) }))
	})
	measure("branch", func() { g.branchOff(fresh, Main) })
	g.put(fresh, hut(fresh, 1), trail("", fresh, "0"))
	g.rewrite(Main, "0", "")
	measure("diff", func() { must(g.BranchDiff(ctx, fresh, Main, Filter{}, Page{})) })
	measure("merge", func() { g.mergeInto(fresh, Main) })
	measure("merge base of an old branch", func() { must(g.MergeBase(ctx, "old", Main)) })
	measure("merge base into an old branch", func() { must(g.MergeBase(ctx, Main, "old")) })
	g.mergeInto(Main, "synced")
	g.rewrite("synced", "1", "")
	measure("merge of a branch synced both ways", func() { g.mergeInto("synced", Main) })
	measure("publish", func() { must(g.Publish(ctx, g.rewrite(Main, "0", Unpublished).ID)) })
	measure("history page", func() { must(g.Commits(ctx, Main, "", Page{Limit: new(3)})) })
	measure("poll", func() { must(g.Poll(ctx, Poll{Start: "after:" + g.head(Main).Commit.Parent})) })
	return costs
}

func TestCostsDoNotGrowWithTheGraphOrItsHistory(t *testing.T) {
	t.Parallel()
	g := openAt(t, newFile(t), hutSchema)
	g.pragma("synchronous = OFF")
	age := func(from, to int) {
		for i := from; i < to; i++ {
			branch := fmt.Sprint("b", i)
			g.branchOff(branch, Main)
			g.rewrite(branch, "0", "")
			g.mergeInto(branch, Main)
			must(g.Publish(t.Context(), g.rewrite(Main, "0", Unpublished).ID))
			g.rewrite("busy", "0", "")
			g.mergeInto(Main, "synced")
			g.rewrite("synced", "1", "")
			g.mergeInto("synced", Main)
		}
	}
	g.grow(0, 400)
	for _, branch := range []string{"old", "busy", "synced"} {
		g.branchOff(branch, Main)
		g.put(branch, hut(branch, 1))
	}
	age(0, 15)
	small := g.costs(0)
	g.grow(400, 4000)
	age(15, 150)
	large := g.costs(1)
	for _, name := range slices.Sorted(maps.Keys(small)) {
		t.Logf("%s: %d pages, then %d", name, small[name], large[name])
		if large[name] > 2*small[name] {
			t.Errorf("%s touches over twice the pages with ten times the entities and commits", name)
		}
	}
}

// selected returns the ids that a selection gives.
func (g testGraph) selected(s *Snapshot, sel Selection) (ids []string) {
	sel.Fields = append([]*model.Property{model.ID}, sel.Fields...)
	must(0, s.Select(g.tb.Context(), sel, func(rows Batch) error {
		for _, row := range rows {
			ids = append(ids, text(row[0]))
		}
		return nil
	}))
	return ids
}

func TestReadsCostTheSameBesideOtherBranches(t *testing.T) {
	t.Parallel()
	g := openAt(t, newFile(t), hutSchema)
	g.pragma("synchronous = OFF")
	g.grow(0, 1500)
	g.branchOff("quiet", Main)
	g.put("quiet", hut("7", 1))
	beds, code := g.hut.Property("beds"), g.hut.Property("code")
	costs := func() map[string]int {
		costs := map[string]int{}
		for _, branch := range []string{Main, "quiet"} {
			for name, sel := range map[string]Selection{
				"scan":      {Fields: []*model.Property{beds}},
				"filter":    {Where: []Where{is(beds, ">", int64(100))}},
				"range":     {Where: []Where{is(code, "<", int64(500))}},
				"by a rank": {Order: []Sort{{code, true}}, First: 3},
			} {
				sel.Type = g.hut
				costs[name+" on "+branch] = g.pagesTouched(func() { g.selected(g.head(branch), sel) })
			}
			costs["export of "+branch] = g.pagesTouched(func() { g.exported(branch) })
		}
		return costs
	}
	alone := costs()
	all := g.selected(g.head(Main), Selection{Type: g.hut})
	for i := range 8 {
		opts := WriteOptions{Branch: fmt.Sprint("scratch", i), From: Main}
		must(g.Write(t.Context(), opts, func(tx *Tx) error {
			return tx.Update(g.hut, map[*model.Property]value.Value{beds: int64(i + 1)}, all...)
		}))
	}
	for name, pages := range costs() {
		// The index of shadows has grown a level, which each seek pays for.
		if pages > alone[name]*2+10 {
			t.Errorf("%s touched %d pages, and touches %d beside eight rewritten copies", name, alone[name], pages)
		}
	}
}
