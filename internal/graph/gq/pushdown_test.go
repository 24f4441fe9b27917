package gq

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// awkward returns a graph of values on which databases may disagree, and a branch of it.
func awkward(t *testing.T) []*graph {
	const schema = `
		node V {
			k: String @key  i: I64?  small: I32 @index  f: F32?  g: F64?  s: String?  d: Date?  u: U64?  l: [I32]?
		}
		edge E: V -> V { n: I32? }
		edge F: V -> V`
	g := newGraph(t, schema, `
		{"type":"V","data":{"k":"a","i":9223372036854775807,"small":1,"f":0.1,"g":0.1,"s":"a\u0000"}}
		{"type":"V","data":{"k":"b","i":9223372036854775806,"small":1,"f":-2,"s":"Z","d":"1960-01-01","u":1,"l":[]}}
		{"type":"V","data":{"k":"c","i":-4294967297,"small":-7,"s":"a\udbff\udfff!","d":"2031-05-09"}}
		{"type":"V","data":{"k":"d","small":3,"s":"é\u0001","u":18446744073709551615}}
		{"type":"V","data":{"k":"e","i":9007199254740993,"small":0,"g":9007199254740992}}
		{"edge":"E","from":"a","to":"b","data":{"n":1}}
		{"edge":"E","from":"a","to":"c"}
		{"edge":"E","from":"d","to":"d","data":{"n":2}}
		{"edge":"F","from":"c","to":"a"}`)
	branch := g.fork("other")
	branch.affect(`update V set { i: -9223372036854775808 } where small = 1`, ``, 2, 0)
	branch.affect(`delete E where n = 1`, ``, 0, 1)
	return []*graph{g, branch}
}

// kept returns a filter that means the same, but that the store is not given. So the engine is its oracle.
func kept(filter string) string { return "(" + filter + ") or false" }

func TestTheStoreFiltersAsTheEngineDoes(t *testing.T) {
	t.Parallel()
	for _, g := range awkward(t) {
		for _, filter := range []string{
			`$v.small < 1.5`, `2 > $v.small`, `$v.f = 0.1`, `$v.u > 0`, `$v.u = 18446744073709551615`,
			`$v.i > $v.small`, `$v.i = $v.g`, `$v.f = $v.g`, `$v.u > $v.small`, `$v.s < $v.k`, `$v.d != $v.d`,
			`$v.s starts_with "a"`, `$v.s starts_with ""`, `$v.s starts_with "a\udbff\udfff"`,
			`$v.s contains "!"`, `$v.s contains ""`, `$v.s contains "\u0000"`, `$v.s contains "\u0002"`,
			`$v.i in [1, 9007199254740993]`, `$v.f in [0.1]`, `$v.u in [18446744073709551615]`, `$v.i in []`,
			`$v.l is null`, `$v.g is not null or $v.u = 1`, `$v.f < 0 and $v.k > "a" or $v.small = 3`,
			`exists { $v e $_ }`, `exists { $_ (e | f) $v }`, `exists { $v <e> $w $w.small != 1 }`,
			`exists { $v $x:e $w $x.n > 0 $w.k != "d" }`, `exists { $v e $w $w.small = $v.small }`,
			`not { $v e $v } and $v.i > 0`, `exists { $v f $_ } or exists { $v e{2,2} $_ }`,
		} {
			for _, filter := range []string{filter, "not (" + filter + ")"} {
				for _, read := range []string{`return { $v.k }`, `return { count($v) }`, `return { $v.f } limit 2`} {
					want := must(g.read(`match { $v: V `+kept(filter)+` } `+read, ``))
					g.expect(`match { $v: V `+filter+` } `+read, ``, brief(want))
				}
			}
		}
	}
}

func TestTheStoreTotalsAsTheEngineDoes(t *testing.T) {
	t.Parallel()
	graphs := awkward(t)
	graphs[0].expect(`match { $v: V } return { sum($v.i), max($v.k), count($v.l) }`, ``, `18455751268669325309,e,1`)
	for _, g := range graphs {
		for _, filter := range []string{``, `$v.small = 1`, `$v.small > 9`, `$v.k = "d"`, `$v.k in ["a", "c"]`} {
			for _, totals := range []string{
				`count($v)`,
				`count($v.k), count($v.i), count($v.l)`,
				`avg($v.i), sum($v.i), avg($v.small), sum($v.small)`,
				`min($v.i), max($v.f), min($v.s), max($v.s), min($v.d), max($v.k)`,
				`max($v.u), sum($v.u), sum($v.f)`,
			} {
				const read = `match { $v: V %s %s } return { %s }`
				want := must(g.read(fmt.Sprintf(read, filter, kept(`$v.k >= ""`), totals), ``))
				g.expect(fmt.Sprintf(read, filter, ``, totals), ``, brief(want))
			}
		}
	}
	g := graphs[0]
	g.expect(`match { $a $x:e $b } return { count($x), sum($x.n), max($x.@dst) }`, ``, `3,3,d`)
	g.expect(`match { $a $x:e $b } return { min($b.k), count($a.k) }`, ``, `b,3`)
	g.expect(`match { $a $x:e $b } return { max($x.@type) }`, ``, `E`)
	g.expect(`match { $a $x:e $a } return { count($x) }`, ``, `1`)
}

func TestASumOfFloatsIsRoundedOnce(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	var data strings.Builder
	var want []string
	for group, spread := range []int{1, 40, 120, 1000} {
		var numbers []float64
		if spread > 100 { // these overflow on the way
			numbers = []float64{math.MaxFloat64, math.MaxFloat64, -math.MaxFloat64, -math.MaxFloat64}
		}
		sum := new(big.Float).SetPrec(4000)
		for range 50 {
			numbers = append(numbers, math.Ldexp(random.NormFloat64(), random.IntN(spread)-spread/2))
		}
		for _, f := range numbers {
			sum.Add(sum, big.NewFloat(f))
			fmt.Fprintf(&data, `{"type":"N","data":{"group":%d,"f":%v}}`+"\n", group, f)
		}
		rounded, _ := sum.Float64()
		want = append(want, fmt.Sprint(rounded))
	}
	g := newGraph(t, `node N { group: I32  f: F64 }`, data.String())
	for i, row := range strings.Fields(brief(must(g.read(`match { $n: N } return { $n.group, sum($n.f) }`, ``)))) {
		if got := fmt.Sprint(must(strconv.ParseFloat(row[2:], 64))); got != want[i] {
			t.Errorf("group %d: got %s, want %s", i, got, want[i])
		}
	}
}

// The graph is large enough for a join to read ranges, and to make a table.
func TestJoinsOfManyBatches(t *testing.T) {
	t.Parallel()
	const n = 1300
	g := people(t, n)
	knows := func(a, b int) bool { return (b-3*a-1+3*n)%n < 3 }
	var sameAge, mutual, older int
	for a := range n {
		for b := range n {
			sameAge += count(a%90 == b%90)
			mutual += count(knows(a, b) && knows(b, a))
			older += count(knows(a, b) && a%90 < b%90 && b%90 < 80)
		}
	}
	for match, want := range map[string]int{
		`$a: P $b: P $a.age = $b.age`:                  sameAge,
		`$a knows $b $b knows $a`:                      mutual,
		`$a knows $b $a.age < $b.age $b.age < 80`:      older,
		`$a knows $b $b knows $c`:                      9 * n,
		`$a: P $a.age != 90 count { $_ knows $a } = 3`: n,
		`$a: P $b: P $b.name < "p0000003"`:             3 * n,
	} {
		g.expect(`match { `+match+` } return { count($a) }`, ``, fmt.Sprint(want))
	}
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func TestAScanOfManyBatchesGivesEachRowOnce(t *testing.T) {
	t.Parallel()
	var data strings.Builder
	for k := range 1100 {
		fmt.Fprintf(&data, `{"type":"N","data":{"k":%d,"kind":"a"}}`+"\n", k)
	}
	g := newGraph(t, `node N { k: I32 @key  kind: String @index }`, data.String())
	for _, filter := range []string{``, `$n.kind = "a"`, `$n.kind != "b"`} {
		g.expect(`match { $n: N `+filter+` } return { $n.kind, count($n), count(distinct $n) }`, ``, `a,1100,1100`)
	}
}

func TestOneEdgeSettlesWhetherThereIsAny(t *testing.T) {
	t.Parallel()
	g := people(t, 50)
	g.mayExamine(100)
	g.expect(`match { $a: P `+kept(`not { $a knows $_ }`)+` } return { count($a) }`, ``, `0`)
}

func TestTheStoreSortsAsTheEngineDoes(t *testing.T) {
	t.Parallel()
	var data strings.Builder
	for k := range 60 {
		value := []string{"null", "-1", "2", "10"}[k*7%4]
		fmt.Fprintf(&data, `{"type":"N","data":{"k":%d,"plain":%s,"indexed":%[2]s,"s":"%[2]s"}}`+"\n", k*37%60, value)
	}
	g := newGraph(t, `node N { k: I32 @key  plain: I32?  indexed: I32? @index  s: String }`, data.String())
	branch := g.fork("other")
	branch.affect(`update N set { plain: null, indexed: 10 } where k < 9`, ``, 9, 0)
	for _, g := range []*graph{g, branch} {
		for _, filter := range []string{``, `$n.k > 30`, `$n.indexed = 10`, `$n.s contains "1"`} {
			for _, order := range []string{
				`$n.plain`, `$n.plain desc`, `$n.indexed`, `$n.indexed desc`, `$n.s, $n.k`, `$n`, `$n desc`,
				`$n.indexed, $n.plain desc, $n desc`, `$n.s desc, $n.s`,
			} {
				read := `match { $n: N ` + filter + ` } return { $n.k } order { ` + order + ` }`
				all := strings.Fields(brief(must(g.read(read, ``))))
				for _, limit := range []int{3, 20} {
					g.expect(fmt.Sprint(read, " limit ", limit), ``, strings.Join(all[:min(limit, len(all))], " "))
				}
			}
		}
	}
	g.mayExamine(4)
	g.expect(`match { $n: N } return { $n.plain } order { $n.plain desc } limit 2`, ``, `10 10`)
}

func TestRowsThatSeekNothingExamineNothing(t *testing.T) {
	t.Parallel()
	g := newGraph(t, `node N { n: I32  other: I32? }`, strings.Repeat(`{"type":"N","data":{"n":1}}`+"\n", 50))
	g.compiler.engine.Limits.BatchRows = 5
	g.mayExamine(100)
	g.expect(`match { $a: N $a.n = 1 $b: N $b.n = $a.other $b.n > 0 } return { count($a) }`, ``, `0`)
}

// A sorted statement repeats its conditions for each layer of branches, and SQLite takes 32,766 values.
func TestManyListsOnANestedBranch(t *testing.T) {
	t.Parallel()
	g := people(t, 3)
	for i := range 5 {
		g = g.fork(fmt.Sprint("b", i))
		g.affect(fmt.Sprintf(`update P set { bio: "%d" } where age = 0`, i), ``, 1, 0)
	}
	list := "[1" + strings.Repeat(", 2", 31) + "]"
	for _, filter := range []string{
		strings.Repeat(` $a.age in `+list, 190),
		`exists { $a <knows> $b` + strings.Repeat(` $b.age in `+list, 95) + ` } $a.age > 0`,
	} {
		g.expect(`match { $a: P `+filter+` } return { $a.age } order { $a.age desc } limit 3`, ``, `2 1`)
	}
}
