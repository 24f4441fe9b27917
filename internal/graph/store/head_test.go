package store

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
)

func TestReadHeadIsOneStatementAndSeesWhatAnotherProcessWrote(t *testing.T) {
	db, ctx := newDatabase(t), t.Context()
	g, other := openAt(t, db, hutSchema), openAt(t, db, hutSchema)
	other.put(Main, hut("alp", 1))
	other.branchOff("b", Main)
	other.put("b", hut("alp", 2))
	statements := 0
	g.watch(func() error { statements++; return nil })

	// read describes the head, and the beds of the huts with some slugs, or of all.
	read := func(branch string, slugs ...string) (answer string, err error) {
		statements = 0
		err = g.ReadHead(ctx, branch, func(s *Snapshot) error {
			hut := s.Schema().Lookup(model.Node, "Hut")
			answer = fmt.Sprint("v", s.Commit.Version, " of ", len(s.Schema().Types), " types")
			sel := Selection{Type: hut, Fields: []*model.Property{hut.Property("beds")}}
			for _, slug := range slugs {
				sel.By, sel.Keys = hut.Key, append(sel.Keys, params{slug})
			}
			return s.Select(ctx, sel, func(rows Batch) error {
				answer += fmt.Sprint(rows)
				return nil
			})
		})
		return answer, err
	}
	for branch, want := range map[string]string{Main: "v2 of 2 types[[1]]", "b": "v3 of 2 types[[2]]"} {
		must(read(branch, "alp"))
		wantEqual(t, "a lookup", must(read(branch, "alp")), want)
		wantEqual(t, "its statements", statements, 1)
		must(read(branch, "nowhere"))
		wantEqual(t, "the statements of a lookup that finds nothing", statements, 1)
	}

	other.put(Main, hut("alp", 3))
	wantEqual(t, "after an update", must(read(Main, "alp")), "v4 of 2 types[[3]]")
	other.put(Main, hut("bog", 4))
	wantEqual(t, "after an insert", must(read(Main, "bog")), "v5 of 2 types[[4]]")
	other.put(Main, hut("bog", 5))
	wantEqual(t, "a scan", must(read(Main)), "v6 of 2 types[[3] [5]]")

	other.put(Main, hut("col", 6))
	var count int64
	must(0, g.ReadHead(ctx, Main, func(s *Snapshot) error { count = s.Count(g.hut); return nil }))
	wantEqual(t, "a read without a statement", count, 3)

	_, _, err := other.ApplySchema(ctx, hutSchema+" node Peak { name: String }", false)
	wantEqual(t, "after a new schema", must(read("b", must("alp", err))), "v3 of 3 types[[2]]")
	must(0, other.DeleteBranch(ctx, "b"))
	wantRefusal(t, failure(read("b", "alp")), 404)
	other.branchOff("b", Main)
	wantEqual(t, "a new branch of the same name", must(read("b", "alp")), "v8 of 3 types[[3]]")
}
