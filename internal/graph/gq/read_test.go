package gq

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

type readCase struct{ name, text, params, want string }

func expectAll(t *testing.T, g *graph, cases []readCase) {
	for _, tt := range cases {
		t.Run(tt.name, func(t *testing.T) {
			(&graph{t, g.store, g.compiler, g.branch}).expect(tt.text, tt.params, tt.want)
		})
	}
}

func TestMatch(t *testing.T) {
	expectAll(t, newGraph(t, hutSchema, hutData+wardenData), []readCase{
		{"equality", `match { $h: Hut { grade: "basic" } } return { $h.slug }`, ``, `bog col`},
		{"a word outside the enum", `match { $h: Hut { grade: "grand" } } return { $h.slug }`, ``, ``},
		{"membership", `match { $h: Hut { tags: "water" tags: "stove" } } return { $h.slug }`, ``, `alp`},
		{
			"clauses in any order",
			`match { $b.beds < 30 not { $b trail $_ } $a trail $b } return { $a.slug, $b.slug }`,
			``, `col,dam`,
		},
		{
			"cross product",
			`match { $w: Warden $h: Hut { grade: "basic" } } return { $w.name, $h.slug }`,
			``, `alp,bog alp,col north,bog north,col`,
		},
		{"join on a property", `match { $h: Hut $w: Warden $w.name = $h.slug } return { $h.beds }`, ``, `40`},
		{"each $_ is fresh", `match { $_ trail $h $h trail $_ } return { $h.slug }`, ``, `bog col col`},
		{"edge names in any case", `match { $a tRAIL $b $b.slug = "dam" } return { $a.slug }`, ``, `col`},
		{
			"typed operands in either order",
			`match { $h keeps $w $h: Hut } return { $h.slug, $w.name }`,
			``, `alp,north dam,alp`,
		},
		{
			"typed by a later walk",
			`match { $h keeps $w $h trail $b } return { $w.name, $b.slug }`,
			``, `north,bog north,col`,
		},
		{"a pair appears once", `match { $w keeps $h } return { $w.name, $h.slug }`, ``, `alp,dam north,alp`},
		{
			"a bound pair appears once",
			`match { $w: Warden { name: "north" } $h: Hut { slug: "alp" } $w keeps $h } return { 1 }`,
			``, `1`,
		},
		{
			"an edge called contains",
			`match { $a contains $b } return { $a.slug, $b.slug }`,
			``, `alp,bog bog,alp col,col`,
		},
		{"shortest distance", `match { $a trail{2,2} $b } return { $a.slug, $b.slug }`, ``, `alp,dam bog,dam`},
		{
			"bounds from the far end",
			`match { $a trail{1,99999999999999999999} $b $b: Hut { slug: "dam" } } return { $a.slug }`,
			``, `alp bog col`,
		},
		{"itself only by a self-loop", `match { $a contains{1,5} $a } return { $a.slug }`, ``, `col`},
		{"a self-loop is distance 1", `match { $a contains{2,5} $b } return { $a.slug }`, ``, ``},
		{
			"no path through another type",
			`match { $w: Warden { name: "north" } $w keeps{1,2} $h } return { $h.slug }`,
			``, `alp`,
		},
		{"no far path to another type", `match { $w keeps{2,2} $h } return { $h.beds }`, ``, ``},
		{"undirected", `match { $a: Hut { slug: "col" } $a <trail> $b } return { $b.slug }`, ``, `alp bog dam`},
		{
			"undirected pairs appear once",
			`match { $a <contains> $b } return { $a.slug, $b.slug }`,
			``, `alp,bog bog,alp col,col`,
		},
		{"undirected bounds", `match { $a: Hut { slug: "dam" } $a <trail>{2,2} $b } return { $b.slug }`, ``, `alp bog`},
		{
			"a row per edge, by its id",
			`match { $w $k:keeps $h } return { $w.name, $k.role }`,
			``, `alp,null north,guide north,cook`,
		},
		{
			"a row per undirected edge",
			`match { $a $e:<contains> $b } return { $a.slug, count($b) }`,
			``, `alp,3 bog,3 col,1`,
		},
		{"edge filter", `match { $a $t:trail $b $t.km > 5 } return { $t.km }`, ``, `11 7.5`},
		{"null is not unequal", `match { $h: Hut $h.beds != 8 } return { $h.slug }`, ``, `alp dam`},
		{"an omitted parameter is null", `($n: I32?) => match { $h: Hut $h.beds != $n } return { $h.slug }`, ``, ``},
		{"not keeps null", `match { $h: Hut not { $h.beds = 8 } } return { $h.slug }`, ``, `alp col dam`},
		{
			"not tests an outer binding",
			`match { $h: Hut not { $h: Hut { tags: "water" } } } return { $h.slug }`,
			``, `col dam`,
		},
		{
			"nested not",
			`match { $h: Hut not { $h trail $n not { $n.grade = "basic" } } } return { $h.slug }`,
			``, `alp bog dam`,
		},
		{
			"sibling blocks share no variable",
			`match { $h: Hut not { $x keeps $h } not { $h contains $x $x.beds > 0 } } return { $h.slug }`,
			``, `col`,
		},
		{"substring is case-sensitive", `match { $h: Hut $h.notes contains "lake" } return { $h.slug }`, ``, `bog dam`},
		{
			"no wildcards",
			`match { $h: Hut not { $h.notes contains "%" } not { $h.notes starts_with "L_" } } return { count($h) }`,
			``, `4`,
		},
		{"prefix", `match { $h: Hut $h.notes starts_with "Lake " } return { $h.slug }`, ``, `alp bog`},
		{"empty needles", `match { $h: Hut $h.slug starts_with "" $h.slug contains "" } return { count($h) }`, ``, `4`},
		{
			"list parameter",
			`($s: [String]) => match { $h: Hut $s contains $h.slug } return { $h.beds }`,
			`{"s":["dam","x","alp","dam"]}`, `40 24`,
		},
		{"null list", `($s: [String]?) => match { $h: Hut not { $s contains $h.slug } } return { count($h) }`, ``, `4`},
		{
			"list literal",
			`match { $h: Hut [8, 24.0] contains $h.beds not { [] contains $h.slug } } return { $h.slug }`,
			``, `bog dam`,
		},
		{
			"list of floats",
			`match { $a $t:trail $b [11, 7.5, 0.1] contains $t.km not { [8.5, 40] contains $b.beds } }
			return { $t.km }`,
			``, `11 7.5`,
		},
		{
			"parameters on both sides",
			`($a: String, $b: String) => match { $w: Warden $a contains $b $a starts_with $b } return { $w.name }`,
			`{"a":"xy","b":"x"}`, `alp north`,
		},
		{
			"numbers mix",
			`($x: F64) => match { $h: Hut $h.beds > 8.5 $h.beds < $x } return { $h.slug }`,
			`{"x":40}`, `dam`,
		},
		{
			"nodes compare by id",
			`match { $a trail $c $b trail $c $a != $b } return { $a.slug, $b.slug }`,
			``, `alp,bog bog,alp`,
		},
		{
			"a variable named like a parameter",
			`($h: String) => match { $h: Hut { slug: $h } } return { $h.beds }`,
			`{"h":"bog"}`, `8`,
		},
		{"a string may span lines", "match { $w: Warden } return { \"a\r\n\tb\n\" as s } limit 1", ``, `a\n\tb\n`},
		{
			"SQL stays text",
			`($s: String) => match { $h: Hut $h.slug != $s $h.notes = "' OR 1=1 --" } return { $s }`,
			`{"s":"?1'); --"}`, ``,
		},
	})
}

func TestReturnAndOrder(t *testing.T) {
	expectAll(t, newGraph(t, hutSchema, hutData+wardenData), []readCase{
		{"duplicate rows stay", `match { $h: Hut } return { $h.grade }`, ``, `staffed basic basic staffed`},
		{
			"bare node",
			`match { $h: Hut { slug: "col" } } return { $h }`,
			``, `{"@id":"col","slug":"col","beds":null,"grade":"basic","tags":null,"notes":"Windy ridge"}`,
		},
		{"lists and vectors", `match { $h: Hut { slug: "bog" } } return { $h.tags, $h.pos }`, ``, `["water"],[1,0]`},
		{
			"constants",
			`($n: U64) => match { $h: Hut }
			return { $n, -1.5, true, null, "a b", [1, 2], date("2031-05-09") } limit 1`,
			`{"n":"18446744073709551615"}`, `18446744073709551615,-1.5,true,null,a b,[1,2],2031-05-09`,
		},
		{
			"aggregates skip nulls",
			`match { $h: Hut }
			return { count($h), count($h.beds), sum($h.beds), avg($h.beds), min($h.beds), max($h.slug) }`,
			``, `4,3,72,24,8,dam`,
		},
		{"count counts rows", `match { $a trail $b } return { count($a) }`, ``, `4`},
		{
			"no input",
			`match { $h: Hut { slug: "x" } }
			return { count($h), sum($h.beds), avg($h.beds), min($h.beds), max($h.beds) }`,
			``, `0,null,null,null,null`,
		},
		{"no input and a group key", `match { $h: Hut { slug: "x" } } return { 1, count($h) }`, ``, ``},
		{
			"groups come by key, null first",
			`match { $h: Hut } return { $h.beds, sum($h.beds) }`,
			``, `null,null 8,8 24,24 40,40`,
		},
		{
			"grouped by a node",
			`match { $w $k:keeps $h } return { $w, count($k.role) } order { $w.born desc }`,
			``, `{"@id":"north","name":"north","born":"1980-02-29"},2 {"@id":"alp","name":"alp","born":null},0`,
		},
		{
			"ordered by an aggregate alone",
			`match { $a trail $b } return { $b.slug } order { count($a) desc }`,
			``, `col bog dam`,
		},
		{"null is smallest", `match { $h: Hut } return { $h.slug } order { $h.beds }`, ``, `col bog dam alp`},
		{
			"descending",
			`match { $h: Hut } return { $h.slug, $h.beds as true } order { true desc }`,
			``, `alp,40 dam,24 bog,8 col,null`,
		},
		{"ties ascend by id", `match { $h: Hut } return { $h.slug } order { $h.grade desc }`, ``, `alp dam bog col`},
		{
			"ties follow first mention",
			`match { $b.slug != "" $a trail $b } return { $a.slug, $b.slug } order { 1 }`,
			``, `alp,bog alp,col bog,col col,dam`,
		},
		{"first mention decides", `match { $h.slug != "" $w keeps $h } return { $w.name }`, ``, `north alp`},
		{
			"limit is last",
			`match { $h: Hut } return { $h.grade, sum($h.beds) as n } order { n desc } limit 1`,
			``, `staffed,64`,
		},
		{"limit 0", `match { $h: Hut } return { count($h) } limit 0`, ``, ``},
	})
}

func TestColumns(t *testing.T) {
	g := newGraph(t, hutSchema, hutData)
	result := must(g.read(`($n: I32?) => match { $h: Hut } return {
		$h.slug, $h.beds as b, $h, $n, max( $h . beds ), count(distinct $h), count { $h trail $o }
	} limit 0`, ``))
	want := []string{"h.slug", "b", "h", "n", "max(h.beds)", "count(distinct h)", "count{h trail o}"}
	if !slices.Equal(result.Columns, want) || result.Rows == nil {
		t.Errorf("got %q and rows %v, want %q and an empty slice", result.Columns, result.Rows, want)
	}
}

func TestSearch(t *testing.T) {
	g := newGraph(t, hutSchema+` node Doc { k: String @key  body: String?  v: Vector(2)? }`, hutData+`
{"type":"Doc","data":{"k":"a","body":"ÉCOLE_42 naïve-東京","v":[3,4]}}
{"type":"Doc","data":{"k":"b","body":""}}
{"type":"Doc","data":{"k":"c","v":[0,1]}}`)
	const hybrid = `rrf(nearest($h.pos, [0, 2]), bm25($h.notes, "lake")`
	expectAll(t, g, []readCase{
		{"any token", `match { $h: Hut search($h.notes, "RIDGE, mill") } return { $h.slug }`, ``, `col dam`},
		{"no stemming", `match { $h: Hut match_text($h.notes, "fish lakes") } return { $h.slug }`, ``, ``},
		{"no stop list", `match { $h: Hut match_text($h.notes, "a") } return { $h.slug }`, ``, `dam`},
		{
			"no tokens",
			`($q: String?) => match { $h: Hut not { search($h.notes, "?!") } not { search($h.notes, $q) } }
			return { count($h) }`,
			``, `4`,
		},
		{
			"Unicode",
			`match { $d: Doc search($d.body, "école") search($d.body, "42") search($d.body, "東京") }
			return { $d.k }`,
			``, `a`,
		},
		{
			"fuzzy defaults to 2",
			`match { $h: Hut fuzzy($h.notes, "wondi") not { fuzzy($h.notes, "fosheny") } } return { $h.slug }`,
			``, `col`,
		},
		{
			"fuzzy counts characters",
			`($n: I32) => match { $d: Doc fuzzy($d.body, "naive", $n) not { fuzzy($d.body, "naive", 0) } }
			return { $d.k }`,
			`{"n":1}`, `a`,
		},
		{
			"bm25 ascending still drops",
			`match { $h: Hut } return { $h.slug } order { bm25($h.notes, "lake") asc }`,
			``, `dam alp bog`,
		},
		{
			"a later key ascends and drops nothing",
			`match { $h: Hut } return { $h.slug } order { $h.grade, bm25($h.notes, "lake") }`,
			``, `col bog dam alp`,
		},
		{
			"scores in return drop nothing",
			`match { $d: Doc } return { bm25($d.body, "x"), nearest($d.v, [0, 0]) } limit 9`,
			``, `0,5 0,null null,1`,
		},
		{
			"nearest by alias drops null",
			`match { $d: Doc } return { $d.k, nearest($d.v, [0, 0]) as far } order { far } limit 9`,
			``, `c,1 a,5`,
		},
		{
			"nearest to null",
			`($v: Vector(2)?) => match { $d: Doc } return { $d.k } order { nearest($d.v, $v) } limit 9`,
			``, ``,
		},
		{
			"nearest to a list",
			`($v: [F64]) => match { $d: Doc } return { $d.k } order { nearest($d.v, $v) } limit 1`,
			`{"v":[3,3]}`, `a`,
		},
		{
			"ranking follows filtering",
			`match { $h: Hut $h.beds > 10 } return { $h.slug } order { nearest($h.pos, [1, 0]) } limit 1`,
			``, `alp`,
		},
		{
			"rrf scores",
			`match { $h: Hut } return { $h.slug, ` + hybrid + `, 0) as s } order { s } limit 2`,
			``, `col,1 alp,1`,
		},
		{
			"rrf ties follow the first arm",
			`match { $h: Hut } return { $h.slug } order { ` + hybrid + `) } limit 1`,
			``, `col`,
		},
		{
			"rrf ranks distinct nodes",
			`match { $_ trail $h } return { $h.slug, ` + hybrid + `, 0) as s } order { s } limit 2`,
			``, `bog,1.5 col,1`,
		},
		{
			"rrf drops what neither arm kept",
			`match { $h: Hut } return { $h.slug } order { rrf(bm25($h.notes, "mill"), bm25($h.slug, "col")) } limit 9`,
			``, `dam col`,
		},
	})

	// The statistics take in the huts that the filter leaves out: 4 documents
	// of 13 tokens, of which 3 hold "lake" and 1 "shore".
	norm := 1.2 * (0.25 + 0.75*4/(13.0/4))
	want := math.Log(1+1.5/3.5)*2*2.2/(2+norm) + math.Log(1+3.5/1.5)*2.2/(1+norm)
	var row struct {
		S float64 `json:"s"`
	}
	result := must(g.read(`match { $h: Hut { slug: "bog" } } return { bm25($h.notes, "lake shore LAKE") as s }`, ``))
	if must(0, json.Unmarshal(result.Rows[0], &row)); math.Abs(row.S-want) > 1e-12 {
		t.Errorf("bm25 is %v, want %v", row.S, want)
	}
}

func TestValues(t *testing.T) {
	g := newGraph(t, `
node V {
	k: I32 @key  u: U64?  i: I64?  f: F32?  b: Bool?  d: Date?  t: DateTime?  s: String?
	us: [U64]?  fs: [F32]?  ds: [Date]?
}
node N { k: String @key }
edge E: N -> N`, `
{"type":"V","data":{"k":2,"u":18446744073709551615,"i":9223372036854775807,"f":0.1,"b":true,"d":"1969-12-31",
	"t":"2031-05-09T10:00:00+02:00","s":"Z","us":[18446744073709551615],"fs":[0.123456789],"ds":["2031-05-09"]}}
{"type":"V","data":{"k":10,"u":9223372036854775808,"i":9223372036854775806,"f":0.123456789,"b":false,
	"d":"2031-05-09","t":"1999-01-01T00:00:00.5Z","s":"é"}}
{"type":"V","data":{"k":3,"u":7,"s":"a\u0000b"}}
{"type":"N","data":{"k":"1"}}
{"type":"N","data":{"k":"a\u0000\"\\😀"}}
{"type":"N","data":{"k":"a"}}
{"type":"N","data":{"k":"[01]"}}
{"edge":"E","from":"1","to":"a\u0000\"\\😀"}
{"edge":"E","from":"a\u0000\"\\😀","to":"[01]"}
{"edge":"E","from":"[01]","to":"1"}`)
	expectAll(t, g, []readCase{
		{"ids order as text", `match { $v: V } return { $v.k }`, ``, `10 2 3`},
		{"keys order as numbers", `match { $v: V $v.k >= 2.5 } return { $v.k } order { $v.k }`, ``, `3 10`},
		{
			"U64 orders",
			`match { $v: V } return { $v.u } order { $v.u }`,
			``, `7 9223372036854775808 18446744073709551615`,
		},
		{"U64 compares exactly", `match { $v: V $v.u > 18446744073709551614 $v.u > -1 } return { $v.k }`, ``, `2`},
		{
			"U64 against floats",
			`match { $v: V $v.u < 10000000000000000000.5 $v.u < 99999999999999999999 } return { $v.k }`,
			``, `10 3`,
		},
		{
			"U64 aggregates",
			`match { $v: V } return { max($v.u), min($v.u), sum($v.u) }`,
			``, `18446744073709551615,7,27670116110564327430`,
		},
		{
			"U64 in lists",
			`match { $v: V $v.us contains $v.u [1, 18446744073709551615] contains $v.u } return { $v.k }`,
			``, `2`,
		},
		{"I64 is exact", `($n: I64) => match { $v: V { i: $n } } return { $v.k }`, `{"n":9223372036854775806}`, `10`},
		{"a sum does not overflow", `match { $v: V } return { sum($v.i) }`, ``, `18446744073709551613`},
		{
			"F32 equals its literal",
			`match { $v: V { f: 0.1 } $w: V { f: 0.123456789 } $v.fs contains 0.123456789 } return { $v.f, $w.f }`,
			``, `0.1,0.12345679`,
		},
		{"Bool", `match { $v: V $v.b != true } return { $v.k, max($v.b) }`, ``, `10,false`},
		{"Date", `($d: Date) => match { $v: V $v.d < $d } return { min($v.d) }`, `{"d":0}`, `1969-12-31`},
		{
			"Date in a list",
			`match { $v: V $w: V $v.ds contains $w.d [date("2031-05-09")] contains $w.d } return { $w.k }`,
			``, `10`,
		},
		{
			"DateTime",
			`match { $v: V { t: datetime("2031-05-09T08:00:00Z") } } return { $v.t }`,
			``, `2031-05-09T08:00:00.000Z`,
		},
		{
			"now is one instant",
			`match { $v: V $v.t < now() now() = now() $v.k > 2 } return { $v.t }`,
			``, `1999-01-01T00:00:00.500Z`,
		},
		{"strings compare bytewise", `match { $v: V } return { $v.k } order { $v.s }`, ``, `2 3 10`},
		{
			"NUL is a character",
			`match { $v: V $v.s contains "b" $v.s starts_with "a\u0000" ["a\u0000b"] contains $v.s search($v.s, "b") }
			return { $v.k }`,
			``, `3`,
		},
		{
			"any id can be reached",
			`match { $a: N { k: "1" } $a e $b $b e{1,9} $c } return { $b.k, $c.k }`,
			``, `a\u0000\"\\😀,1 a\u0000\"\\😀,[01]`,
		},
	})

	before := time.Now().Truncate(time.Millisecond)
	got := must(time.Parse(time.RFC3339, brief(must(g.read(`match { $v: V } return { now() } limit 1`, ``)))))
	if got.Before(before) || got.After(time.Now()) {
		t.Errorf("now() is %v in a request that began at %v", got, before)
	}
}

func TestLargestQueriesRun(t *testing.T) {
	g := newGraph(t, hutSchema, hutData+wardenData)
	var walks, columns strings.Builder
	for i := range 29 {
		fmt.Fprintf(&walks, `$h%d contains{1,2} $h%d $h%[2]d.notes starts_with "W" `, i, i+1)
	}
	for i := range 1499 {
		fmt.Fprintf(&columns, "$h0.notes as c%d ", i)
	}
	filters := strings.Repeat(`$h0.notes starts_with "W" `, 200-58)
	const read = `match { %s %s } return { $h29.slug %s } order { %s 1 }`
	result, err := g.read(fmt.Sprintf(read, &walks, filters, &columns, strings.Repeat("$h0.notes, ", 29)), ``)
	if err != nil || len(result.Rows) != 1 {
		t.Fatalf("got %v, want one row", err)
	}
	g.expect(huts(strings.Repeat(`not { $h <contains>{1,2} $_ `, 13)+strings.Repeat("} ", 13)), ``, `dam`)
}

func TestExplain(t *testing.T) {
	g := newGraph(t, hutSchema, "")
	explain := func(text string) (steps string, err error) {
		lines, err := g.compiler.Explain(must(g.compiler.Parse("explain " + declare(text))).Statement.Query)
		for _, line := range lines {
			steps += fmt.Sprintf("\n%s %s", line.Kind, line.Detail)
		}
		return steps, err
	}
	for _, tt := range [][2]string{
		{`($s: String, $q: String) => match { $a trail{1,2} $b $a.beds > 1 $b: Hut { slug: $s } not { $_ keeps $a } }
		return { $a.slug } order { nearest($a.pos, $q) } limit 5`, `
			Scan $b: Hut by key
			Filter $b.slug = $s
			Expand $a Trail{1,2} $b from $b
			Filter $a.beds > 1
			AntiJoin not { Expand $_ Keeps $a from $a }
			Rank nearest($a.pos, $q)
			Sort nearest($a.pos, $q) asc
			Limit 5
			Project a.slug`},
		{`match { $h: Hut { beds: 1 } $w keeps $h $h trail $b } return { 1 }`, `
			Scan $h: Hut
			Filter $h.beds = 1
			Expand $h Trail $b from $h
			Expand $w Keeps $h from $h
			Project 1`},
		{`match { $a $t:<trail> $b } return { $a.grade, sum($t.km) as km } order { km desc }`, `
			Scan $a: Hut
			Expand $a $t:<Trail> $b from $a
			Aggregate sum($t.km) by $a.grade
			Sort sum($t.km) desc
			Project a.grade, km`},
		{`match { $a $t:trail $b $t.km > 5 } return { $b.beds }`, `
			Scan $t: Trail
			Filter $t.km > 5
			Project b.beds`},
	} {
		if got, want := must(explain(tt[0])), strings.ReplaceAll(tt[1], "\t", ""); got != want {
			t.Errorf("%s\n got %s\nwant %s", tt[0], got, want)
		}
	}
	_, err := explain(`delete Hut where slug = "a"`)
	if want := "1:21: only a read can be explained"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAVariableMayShareAParametersNameInAnyClauseOrder(t *testing.T) {
	g := newGraph(t, hutSchema, hutData)
	for _, clauses := range []string{`$to: Hut { slug: $to } $a trail $to`, `$a trail $to $to: Hut { slug: $to }`} {
		g.expect(`($to: String) => match { `+clauses+` } return { $a.slug }`, `{"to":"col"}`, `alp bog`)
	}
}
