package gq

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/graph/gq/engine"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// people returns a graph of n nodes, each with edges to three others.
func people(t testing.TB, n int) *graph {
	g := newGraph(t, `node P { name: String @key  age: I32  bio: String } edge Knows: P -> P`, "")
	person, knows := g.compiler.schema.Lookup(model.Node, "P"), g.compiler.schema.Lookup(model.Edge, "Knows")
	must(g.store.Write(t.Context(), store.WriteOptions{}, func(tx *store.Tx) error {
		const batch = 10_000
		for start := 0; start < n; start += batch {
			var nodes, edges []store.Entity
			for i := start; i < min(n, start+batch); i++ {
				bio := fmt.Sprintf("likes walking in valley %d", i%1000)
				nodes = append(nodes, store.Entity{Values: []value.Value{personName(i), int64(i % 90), bio}})
				for k := range 3 {
					edges = append(edges, store.Entity{From: personName(i), To: personName((3*i + k + 1) % n)})
				}
			}
			if err := errors.Join(tx.Put(person, nodes...), tx.Put(knows, edges...)); err != nil {
				return err
			}
		}
		return nil
	}))
	return g
}

func personName(i int) string { return fmt.Sprintf("p%07d", i) }

func TestRunawayReadsAreRefused(t *testing.T) {
	t.Parallel()
	g := people(t, 200)
	g.compiler.engine.Limits = engine.Limits{
		Examined: 1000, ExaminedPerEntity: 5, SortBytes: 100_000, Rows: 300, Bytes: 20_000,
		IndexBytes: 1 << 20, BatchRows: 1024, Time: time.Minute,
	}
	wide := `"` + strings.Repeat("x", 1000) + `" as x`
	var scores strings.Builder
	for i := range 40 {
		fmt.Fprintf(&scores, `bm25($a.bio, "valley %d") `, i)
	}
	for _, tt := range [][2]string{
		{`match { $a: P $b: P $c: P } return { count($a) }`, `examined_rows is over the limit of 5000`},
		{
			`match { $a: P $b: P $a.age > $b.age $a.age < $b.age } return { $a }`,
			`examined_rows is over the limit of 5000`,
		},
		{
			`match { $a: P $b: P } return { $a } order { $b.age desc } limit 1`,
			`examined_rows is over the limit of 5000`,
		},
		{
			`match { $a: P not { $b: P $b.bio contains $a.name } } return { count($a) }`,
			`examined_rows is over the limit of 5000`,
		},
		{`match { $a knows{99,99} $b } return { $a }`, `examined_rows is over the limit of 5000`},
		{
			`match { $a: P $b: P } return { $a.name } order { rrf(bm25($a.bio, "in"), bm25($b.bio, "in")) } limit 1`,
			`examined_rows is over the limit of 5000`,
		},
		{`match { $a knows $b } return { $a.age } order { $b.age }`, `result_rows is over the limit of 300`},
		{`match { $a knows $b } return { $a.age } order { $b.age } limit 301`, `result_rows is over the limit of 300`},
		{`match { $a knows $b } return { $a.name, $b.name, count($a) }`, `result_rows is over the limit of 300`},
		{`match { $a: P } return { ` + wide + ` } limit 50`, `result_bytes is over the limit of 20000`},
		{
			`match { $a: P } return { 1 } order { $a.age, ` + strings.TrimSuffix(wide, " as x") + ` }`,
			`sort_bytes is over the limit of 100000`,
		},
		{
			`match { $a knows $b } return { ` + wide + `, $a.name, count($a) } limit 1`,
			`sort_bytes is over the limit of 100000`,
		},
		{
			`match { $a: P } return { $a.name, sum(9223372036854775808), sum(9223372036854775809) } limit 1`,
			`sort_bytes is over the limit of 100000`,
		},
		{
			`match { $a: P } return { $a.name, count(distinct $a.age) } limit 1`,
			`sort_bytes is over the limit of 100000`,
		},
		{
			`match { $a: P } return { $a.name, max(` + strings.TrimSuffix(wide, " as x") + `) as x } limit 1`,
			`sort_bytes is over the limit of 100000`,
		},
		{`match { $a: P } return { ` + scores.String() + ` } limit 1`, `sort_bytes is over the limit of 100000`},
	} {
		_, err := g.read(tt[0], ``)
		if e := refusal[model.LimitError](t, err); !strings.HasPrefix(e.Error(), tt[1]+"; ") {
			t.Errorf("%.100s\n got %v\nwant %s", tt[0], err, tt[1])
		}
	}

	// Going over the whole graph is within the same limits.
	g.expect(`match { $a knows $b $b knows $c } return { count($c) }`, ``, `1800`)
	g.expect(`match { $a knows $b } return { $b.age, count($a) as n } order { n desc } limit 1`, ``, `0,9`)
	g.expect(`match { $a: P { name: "p0000000" } $a knows{1,1000000} $b } return { count($b) }`, ``, `199`)
	g.expect(`match { $a: P $b: P $a.age = $b.age } return { count($a) }`, ``, `460`)
	for read, rows := range map[string]int{
		`match { $a knows $b $a.name < "p0000100" } return { 1 } order { $b.age }`:        300,
		`match { $a: P } return { ` + wide + ` } order { $a.name desc, $a.age } limit 10`: 10,
	} {
		if result, err := g.read(read, ``); err != nil || len(result.Rows) != rows {
			t.Errorf("%.100s: got %v, want %d rows", read, err, rows)
		}
	}
}

// A read that ran up to the limit would have examined just over it.
func TestAProductIsRefusedBeforeItIsMade(t *testing.T) {
	t.Parallel()
	g := people(t, 200)
	g.mayExamine(1000)
	for match, least := range map[string]int64{
		`$a: P $b: P`:                         200 * 200,
		`$a: P $b: P $a.age < 10 $b.age < 20`: 30 * 60,
		`$a: P $b: P $a.age < 9.5`:            30 * 200,
	} {
		_, err := g.read(`match { `+match+` } return { $a.name, $b.name, count($a) } limit 1`, ``)
		if e := refusal[model.LimitError](t, err); e.Resource != "examined_rows" || e.Actual < least {
			t.Errorf("%s: got %+v, want at least %d rows foreseen", match, e, least)
		}
	}
	g.expect(`match { $a: P $b: P $a.age = 0 $b.age < 20 } return { count($a) }`, ``, `180`)
}

func TestNarrowReadsExamineFewRows(t *testing.T) {
	t.Parallel()
	g := people(t, 500)
	g.mayExamine(20)
	g.expect(`match { $a: P } return { $a.age } limit 3`, ``, `0 1 2`)
	g.expect(`match { $a: P $a.name > "p0000400" } return { $a.age } order { $a.name } limit 2`, ``, `41 42`)
	g.expect(`match { $a: P $a.name starts_with "p000040" } return { count($a) }`, ``, `10`)
	g.expect(`match { $a: P } return { count($a) }`, ``, `500`)
	g.expect(`match { $a: P $a.name = "p0000007" or $a.age > 0 and $a.name in ["p0000007", "p0000009"] }
		return { $a.age }`, ``, `7 9`)
	g.affect(`delete Knows where @src = "p0000499" and @dst = "x" or @src = "x" and @dst = "p0000499"`, ``, 0, 0)
	g.expect(`match { $a knows $b } return { $b.age } limit 2`, ``, `1 2`)
	g.expect(`match { $b knows $c $a knows $b $a.name = "p0000001" } return { count($c) }`, ``, `9`)
	g.expect(`match { $a knows{1,2} $b $b.name = "p0000100" } return { count($a) }`, ``, `12`)
	g.expect(`match { $a: P { name: "p0000001" } $b: P { name: "p0000004" } $a knows{1,50} $b }
		return { $b.age }`, ``, `4`)
}

func TestReadStopsWithItsContext(t *testing.T) {
	g := people(t, 200)
	g.compiler.engine.Limits.Examined = 1 << 62
	// This would take days.
	call := must(g.bind(`match { $a: P $b: P $c: P $d: P $e: P $f: P } return { count($a) }`, ``))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := call.Read(ctx, g.head()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}

	g.compiler.engine.Limits.Time = 20 * time.Millisecond
	_, err := call.Read(t.Context(), g.head())
	if got, want := fmt.Sprint(err), "read_milliseconds is over the limit of 20; match fewer rows"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	g.compiler.engine.Limits = engine.New(nil).Limits
	g.expect(`match { $a: P } return { count($a) }`, ``, `200`)
}
