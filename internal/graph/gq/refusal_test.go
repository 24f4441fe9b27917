package gq

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// expectDiagnostic checks the refusal that try gives for a text, in which ^
// stands before the place that is reported.
func expectDiagnostic(t *testing.T, marked, message string, try func(text string) error) {
	t.Helper()
	before, after, _ := strings.Cut(declare(marked), "^")
	want := model.Diagnostic{Line: 1, Column: len(before) + 1, Message: message}
	if got := refusal[model.Diagnostic](t, try(before+after)); got != want {
		t.Errorf("%.200s\n got %v\nwant %v", marked, got, want)
	}
}

func TestTypeErrors(t *testing.T) {
	compiler := NewCompiler(must(model.Parse(hutSchema)))
	const huts, rest = `match { $h: Hut } `, ` } return { 1 }`
	for _, tt := range [][2]string{
		{`query q($a: I32, ^$a: I32) { delete Hut where beds = $a }`, `parameter $a is declared twice`},
		{`query q(^$_: I32) { delete Hut where beds = 1 }`, `a parameter cannot be called $_`},
		{`query q() ^as commit { ` + huts + `return { 1 } }`, `a read makes no commit, so it cannot be held with "as"`},
		{
			`query q($n: I32) as unattached branch on ^$n { delete Hut where beds = 1 }`,
			`"on" takes a commit id as a String, but $n is I32`,
		},

		{`match { $h: ^Hat` + rest, `unknown node type "Hat"; the nearest is "Hut"`},
		{`match { $t: ^Trail` + rest, `Trail is an edge type; bind an edge with $a $t:trail $b`},
		{`match { $h: Hut $h: ^Warden` + rest, `$h is already a Hut node, so it cannot be a Warden`},
		{`match { $h: Hut { ^slag: "a" }` + rest, `Hut has no property "slag"; the nearest is "slug"`},
		{`match { $a ^trial $b` + rest, `unknown edge type "trial"; the nearest is "trail"`},
		{`match { $a ^trail{0,2} $b` + rest, `bounds need 1 <= min <= max, but they are {0,2}`},
		{`match { $a ^trail{3,2} $b` + rest, `bounds need 1 <= min <= max, but they are {3,2}`},
		{`match { $a <^keeps> $b` + rest, `<keeps> needs both ends of one type, but Keeps leads from Warden to Hut`},
		{`match { $a $t:^trail{1,2} $b` + rest, `$t stands for one edge, so the traversal takes no bounds`},
		{
			`match { $a $t:trail $b $b ^$t:trail $c` + rest,
			`$t is already bound; an edge variable needs a name of its own`,
		},
		{`match { $a $t:trail $b ^$t trail $c` + rest, `$t is a Trail edge, but Trail leads from Hut to Hut`},
		{`match { $w: Warden $h trail ^$w` + rest, `$w is a Warden node, but Trail leads from Hut to Hut`},
		{`match { $a: Hut $b: Hut ^$a keeps $b` + rest, `$a is a Hut node, but Keeps leads from Warden to Hut`},
		{`match { $a keeps ^$a` + rest, `$a cannot be at both ends, as Keeps leads from Warden to Hut`},
		{
			`($s: String) => match { ^$s trail $b` + rest,
			`$s is a parameter, but a traversal joins nodes; bind one first, as in $n: Type { key: $s }`,
		},
		{`match { $h: Hut ^not { $w: Warden }` + rest, `a block must mention a variable that is bound outside it`},
		{
			`match { $h: Hut not { $h trail $next } ^$next.beds > 1` + rest,
			`$next is not bound by a type or a traversal outside an inner block; the nearest is "$h"`,
		},
		{`match { $_: Hut ^$_.beds > 1` + rest, `$_ is not bound by a type or a traversal outside an inner block`},
		{
			`($slug: String) => match { $h: Hut { slug: ^$slag }` + rest,
			`$slag is neither a declared parameter nor a bound variable; the nearest is "$slug"`,
		},
		{`($s: String) => match { $h: Hut ^$s.beds > 1` + rest, `$s is a parameter, which has no properties`},

		{`match { $h: Hut $h.beds = ^"8"` + rest, `cannot compare unlike types: $h.beds is I32 and "8" is String`},
		{
			`match { $w: Warden $w.born < ^"2001-01-01"` + rest,
			`cannot compare unlike types: $w.born is Date and "2001-01-01" is String; write date("2031-05-09")`,
		},
		{
			`match { $w: Warden $w.born < ^now()` + rest,
			`cannot compare unlike types: $w.born is Date and now() is DateTime`,
		},
		{
			`match { $w keeps $h $w = ^$h` + rest,
			`cannot compare unlike types: $w is a Warden node and $h is a Hut node`,
		},
		{`match { $h: Hut $h = ^"alp"` + rest, `cannot compare unlike types: $h is a Hut node and "alp" is String`},
		{`match { $h: Hut { tags: ^1 }` + rest, `cannot compare unlike types: $h.tags is [String] and 1 is I64`},
		{
			`match { $h: Hut ^$h.tags = ["a"]` + rest,
			`lists and vectors cannot be compared, and $h.tags is [String]; to test membership, write value in list`,
		},
		{`match { $h: Hut { ^pos: [0, 0] }` + rest, `lists and vectors cannot be compared, and $h.pos is Vector(2)`},
		{
			`match { $h: Hut ^$h.beds contains 1` + rest,
			`contains takes a list or a String on its left, but $h.beds is I32`,
		},
		{`match { $h: Hut ^$h.tags starts_with "a"` + rest, `starts_with takes a String, but $h.tags is [String]`},
		{`match { $h: Hut [1, ^"a"] contains $h.beds` + rest, `the list starts with I64, but "a" is String`},
		{`match { $h: Hut [^null] contains $h.beds` + rest, `a list cannot hold null or another list`},
		{
			`match { $w: Warden { born: ^date("2031-02-30") }` + rest,
			`expected Date (such as 2031-05-09), found "2031-02-30"`,
		},
		{
			`match { $h: Hut ^count($h) > 1` + rest,
			`count cannot be used in a filter, only in return and order; ` +
				`give it a block to go over, as in count { $a edgeName $b }`,
		},
		{
			`match { $h: Hut ^bm25($h.notes, "a") > 1` + rest,
			`bm25 cannot be used in a filter, only in return and order`,
		},

		{huts + `return { $h.^map }`, `$h.map is Blob, which a query cannot read`},
		{`($b: Blob) => ` + huts + `return { ^$b }`, `$b is Blob, which a query cannot read`},
		{
			`match { $a $t:trail $b } return { ^$t }`,
			`$t is an edge, which can only be counted; use $t.@id, a property, or a node at either end`,
		},
		{huts + `return { $h.slug as a, $h.beds as ^a }`, `column "a" is returned twice; rename one with "as"`},
		{huts + `return { sum(^$h.slug) }`, `sum takes a number, but $h.slug is String`},
		{huts + `return { min(^$h) }`, `min takes a scalar property, but $h is a Hut node`},
		{
			huts + `return { $h.slug, $h.beds } order { ^beds }`,
			`no column has the alias "beds"; the nearest is "$h.beds"`,
		},
		{huts + `return { $h.slug } order { ^$h.tags }`, `lists and vectors have no order, and $h.tags is [String]`},
		{
			huts + `return { $h.grade, count($h) } order { ^$h.beds }`,
			`cannot order groups by $h.beds, which is neither returned nor an aggregate`,
		},

		{`match { $h: Hut search(^$h.tags, "a")` + rest, `search searches a String, but $h.tags is [String]`},
		{`match { $h: Hut search($h.notes, ^1)` + rest, `search takes its query as a String, but 1 is I64`},
		{`match { $h: Hut search($h.notes, "a", ^1)` + rest, `search takes two arguments; only fuzzy takes a distance`},
		{`match { $w $k:keeps $h search(^$k.role, "a")` + rest, `search works on node properties, but $k is an edge`},
		{
			`match { $h: Hut fuzzy($h.notes, "a", ^1.5)` + rest,
			`the distance of fuzzy is a whole number, but 1.5 is F64`,
		},
		{`match { $h: Hut fuzzy($h.notes, "a", ^-1)` + rest, `-1 cannot be negative here`},
		{huts + `return { nearest(^$h.notes, "a") } limit 1`, `nearest searches a Vector, but $h.notes is String`},
		{huts + `return { nearest($h.pos, ^[1]) } limit 1`, `$h.pos: expected a vector of 2 numbers, found 1`},
		{
			`($v: Vector(3)) => ` + huts + `return { nearest($h.pos, ^$v) } limit 1`,
			`nearest takes a vector of equal length, but $h.pos is Vector(2) and $v is Vector(3)`,
		},
		{huts + `return { 1 } order { ^nearest($h.pos, [1, 2]) }`, `nearest requires a limit`},
		{huts + `return { ^rrf(bm25($h.notes, "a"), bm25($h.slug, "a")) }`, `rrf requires a limit`},
		{huts + `return { count($h) } order { ^bm25($h.notes, "a") }`, `bm25 cannot be combined with an aggregate`},

		{`insert ^Hat {}`, `unknown type "Hat"; the nearest is "Hut"`},
		{`insert ^Hut { slug: "a", notes: "" }`, `insert Hut also needs grade, pos`},
		{`insert ^Trail { from: "a" }`, `insert Trail also needs to, km`},
		{`insert Trail { ^form: "a" }`, `Trail has no property "form"; the nearest is "from"`},
		{`insert Warden { name: "a", ^name: "b" }`, `Warden.name is given twice`},
		{`insert Warden { name: ^null }`, `Warden.name takes String, but null was given`},
		{
			`insert Warden { born: ^"2001-01-01" }`,
			`Warden.born takes Date?, but "2001-01-01" is String; write date("2031-05-09")`,
		},
		{`insert Hut { beds: ^1.0 }`, `Hut.beds takes I32?, but 1.0 is F64`},
		{`insert Hut { tags: ^"a" }`, `Hut.tags takes [String]?, but "a" is String`},
		{`insert Hut { grade: ^"grand" }`, `Hut.grade: expected enum(basic, staffed), found "grand"`},
		{`insert Hut { pos: ^[1] }`, `Hut.pos: expected a vector of 2 numbers, found 1`},
		{
			`update Hut set { ^slug: "b" } where slug = "a"`,
			`Hut.slug cannot be updated, as keys and endpoints never change; delete and insert instead`,
		},
		{
			`update Trail set { ^to: "b" } where km = 1`,
			`Trail.to cannot be updated, as keys and endpoints never change; delete and insert instead`,
		},
		{`delete Hut where ^map = "a"`, `map is Blob, which a query cannot read`},
		{`delete Hut where beds = ^"a"`, `cannot compare unlike types: beds is I32 and "a" is String`},
		{
			`insert Warden { name: "a" } ^delete Hut where beds = 1`,
			`one declaration cannot mix delete with insert or update; send two`,
		},

		{`match { ` + strings.Repeat(`$_: Hut `, 30) + `^$_: Hut` + rest, `a query may have at most 30 variables`},
		{
			`match { ` + strings.Repeat(`$h: Hut `, 200) + `^$h: Hut` + rest,
			`a query may have at most 200 clauses and property tests`,
		},
		{huts + `return { 1 } order { ` + strings.Repeat(`2, `, 30) + `^2 }`, `an order may have at most 30 keys`},
	} {
		expectDiagnostic(t, tt[0], tt[1], func(text string) error {
			_, err := must(compiler.Parse(text)).Query("")
			return err
		})
	}
}

func TestRefusalsOfARequestsValues(t *testing.T) {
	g := newGraph(t, hutSchema, hutData)
	const body = `) => match { $h: Hut } return { 1 }`
	const nearest = body + ` order { nearest($h.pos, ^$v) } limit 1`
	for _, tt := range [][3]string{
		{`(^$n: I32` + body, ``, `params lacks "n", which is declared as I32`},
		{`(^$s: String` + body, `{"s":null}`, `parameter "s": expected String, found null`},
		{`(^$s: String` + body, `{"s":1}`, `parameter "s": expected String, found 1`},
		{
			`($v: String` + nearest,
			`{"v":"lake"}`,
			`nearest needs a Vector(2), as the server embeds no text; pass a vector, or rank by bm25`,
		},
		{`($v: [F32]` + nearest, `{"v":[1]}`, `$v: expected a vector of 2 numbers, found 1`},
		{
			`($n: I32) => match { $h: Hut not { fuzzy($h.notes, "a", ^$n) } } return { 1 }`,
			`{"n":-1}`,
			`$n cannot be negative here`,
		},
		{
			`match { $h: Hut fuzzy($h.notes, ^"` + strings.Repeat("a", 1025) + `") } return { 1 }`,
			``,
			`the query of fuzzy may have at most 1024 bytes`,
		},
		{`($x: F64) => match { $h: Hut } return { ^sum($x) }`, `{"x":1e308}`, `sum($x) is beyond the range of F64`},
		{`($s: String?) => insert Warden { name: ^$s }`, ``, `Warden.name: expected String, found null`},
		{
			`($s: String) => update Hut set { grade: ^$s } where beds = 1`,
			`{"s":"grand"}`,
			`Hut.grade: expected enum(basic, staffed), found "grand"`,
		},
	} {
		expectDiagnostic(t, tt[0], tt[2], func(text string) (err error) {
			if strings.Contains(text, "match") {
				_, err = g.read(text, tt[1])
			} else {
				_, err = g.write(text, tt[1])
			}
			return err
		})
	}
	for params, want := range map[string]string{
		`{"slag":"a"}`:  `query q declares no parameter "slag"; the nearest is "slug"`,
		`{"$slug":"a"}`: `query q declares no parameter "$slug"; params is keyed without the "$"`,
	} {
		if _, err := g.bind(`($slug: String`+body, params); refusal[model.Refusal](t, err).Message != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSelection(t *testing.T) {
	compiler := NewCompiler(must(model.Parse(hutSchema)))
	const two = `query good() { delete Hut where beds = 1 } query bad() { delete Hat where beds = 1 }`
	if q, err := must(compiler.Parse(two)).Query("good"); err != nil || !q.Mutation {
		t.Errorf("got %+v, %v: only the selected declaration is to be checked", q, err)
	}
	for _, tt := range [][3]string{
		{two, "", `the source declares 2 queries, so name must pick one of good, bad`},
		{two, "god", `the source declares no query "god"; the nearest is "good"`},
		{`// nothing`, "", `1:1: the source declares no query`},
		{"query a() { insert A {} }\nquery a() { insert A {} }", "a", `2:7: query "a" is declared twice`},
	} {
		source, err := compiler.Parse(tt[0])
		if err == nil {
			_, err = source.Query(tt[1])
		}
		if got := fmt.Sprint(err); got != tt[2] {
			t.Errorf("got %s, want %s", got, tt[2])
		}
	}
}

func TestCatalog(t *testing.T) {
	compiler := NewCompiler(must(model.Parse(hutSchema)))
	good := []File{
		{"a.gq", `query z($a: enum(x), $b: Bool?, $c: U32, $d: U64, $e: F32, $f: Date,
			$g: DateTime, $h: Blob, $i: Vector(3), $j: [I64])
			@description("d") @instruction("i") { delete Hut where beds = 1 }`},
		{"b.gq", `query m($q: String) { match { $h: Hut } return { $h } order { nearest($h.pos, $q) } limit 1 }`},
		{"empty.gq", ``},
	}
	catalog := compiler.Catalog(good).Queries
	z, _ := compiler.Catalog(good).Lookup("z")
	if len(catalog) != 2 || catalog[0].Mutation || catalog[1].Name != "z" ||
		z.Description != "d" || z.Instruction != "i" {
		t.Errorf("got %+v and %+v", catalog[0], z)
	}
}

func TestCacheIsBounded(t *testing.T) {
	compiler := NewCompiler(must(model.Parse(hutSchema)))
	for i := range 40 {
		text := fmt.Sprintf("branch list // %d %s", i, strings.Repeat("x", 10_000))
		if first, second := must(compiler.Parse(text)), must(compiler.Parse(text)); first != second {
			t.Fatal("a source was parsed twice in a row")
		}
	}
	held := 0
	for text := range compiler.cache {
		held += len(text)
	}
	if held > cacheBytes || held < cacheBytes/2 {
		t.Errorf("the cache holds %d bytes of %d", held, cacheBytes)
	}
}

// FuzzRun requires that any text is answered or refused.
func FuzzRun(f *testing.F) {
	g := newGraph(f, hutSchema, hutData+wardenData)
	g.compiler.engine.Limits.Examined = 10_000
	head := g.head()
	f.Add(`match { $a <trail>{1,2} $b $w $k:keeps $a not { $b.tags contains $k.role } }
		return { $a, avg($b.beds) as n } order { n desc }`)
	f.Add(`match { $h: Hut { beds: 8 } fuzzy($h.notes, "x", 1) [1] contains $h.beds }
		return { rrf(bm25($h.notes, "a"), nearest($h.pos, [1, 2]), 3) } limit 2`)
	f.Add(`match { $a: Hut $b: Hut $a $e:<*> $b not $a.beds in [8] or sum($t.km) { $b $t:trail $_ } is null }
		return distinct { $e.@type, count { $_ keeps $a } > 0 as kept } order { kept }`)
	f.Add(`insert Hut { slug: "a", grade: "basic", notes: "", pos: [1, 2], tags: [] }
		update Keeps set { role: null } where to = "a"`)
	f.Fuzz(func(t *testing.T, body string) {
		call, err := g.bind("query q() { "+body+" }", ``)
		if err == nil && !call.query.Mutation {
			_, err = call.Read(t.Context(), head)
		}
		refused := errors.As(err, new(*model.Diagnostic)) || errors.As(err, new(*model.LimitError))
		if err != nil && !refused && !errors.As(err, new(*model.Refusal)) {
			t.Errorf("%s: %v", body, err)
		}
	})
}
