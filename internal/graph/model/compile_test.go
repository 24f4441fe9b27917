package model

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

const sample = `
edge Trail: Hut -> Hut @card(1..*) @description("a path") {
  km: F64 @index @unique(src, dst) @range(km, -0.5..)
}
node Hut @description("x", weight=2, draft=true) implements Named, Dated {
  limit: [I32]? @embed(name) // no word is reserved
  node: enum(2-star, in-use, A_b, -1, x--y)? @unique
  name: String @index
  pos: Vector(3) @index(node, name) @check(name, "^\\w\u00e9")
}
/* Declarations may come in any order. */
interface Named { name: String @key }
interface Dated { day: Date @key }
node Area { a: U64 b: Bool @key(b, a) @range(a, ..9) }
edge In: Hut -> Area @card(0..1)
`

func describe(s *Schema) string {
	var b strings.Builder
	for _, t := range s.Types {
		fmt.Fprint(&b, t.Index, " ", t.Kind, " ", t.Name)
		if t.Kind == Edge {
			fmt.Fprint(&b, " ", t.From.Name, ">", t.To.Name, " card", *t.Card)
		}
		for _, p := range t.Properties {
			fmt.Fprintf(&b, " %s:%s", p.Name, p.Type)
		}
		fmt.Fprint(&b, " key", Names(t.Key))
		for _, tuple := range t.Unique {
			fmt.Fprint(&b, " unique", Names(tuple))
		}
		for _, tuple := range t.Indexes {
			fmt.Fprint(&b, " index", Names(tuple))
		}
		for _, r := range t.Ranges {
			fmt.Fprintf(&b, " %s=%s..%s", r.Property.Name, r.Min, r.Max)
		}
		for _, c := range t.Checks {
			fmt.Fprintf(&b, " %s~%s", c.Property.Name, c.Pattern)
		}
		b.WriteString("\n")
	}
	return b.String()
}

func TestParse(t *testing.T) {
	const want = `0 node Area a:U64 b:Bool key[b a] a=..9
1 node Hut name:String day:Date limit:[I32]? node:enum(2-star, in-use, A_b, -1, x--y)? pos:Vector(3) ` +
		`key[name day] unique[node] index[name] index[node name] name~^\wé
2 edge In Hut>Area card{0 1} key[]
3 edge Trail Hut>Hut card{1 -1} km:F64 key[] unique[src dst] index[km] km=-0.5..
`
	for _, source := range []string{sample, "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n")} {
		s, err := Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(s); got != want || s.Source != source {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestDiagnostics(t *testing.T) {
	for _, tt := range [][2]string{
		{"node A {}\nnode A {}", "2:6: A is already declared on line 1"},
		{"interface A {} node A {}", "1:21: A is already declared on line 1"},
		{"node A {} edge Ab: A->A edge AB: A->A", "1:30: edge AB differs only in case from Ab on line 1"},
		{"node Hut {} edge E: Hut -> Hat", `1:28: unknown node type Hat; the nearest is "Hut"`},
		{"node A implements B {}", "1:19: unknown interface B"},
		{"node A { a: I32 a: I32 }", "1:17: property a is declared twice"},
		{"interface I {a: I32} node A implements I {a: I64}", "1:43: property a is already declared as I32"},
		{"node A { a: Strng }", `1:13: expected a type, found "Strng"; the nearest is "String"`},
		{"node A { a: [Blob] }", "1:14: a list cannot hold Blobs"},
		{"node A { a: Vector(0) }", `1:20: expected a vector length from 1 to 65536, found "0"`},
		{"node A { a: enum(x, x) }", `1:21: the enum lists "x" twice`},
		{"node A { a: enum(x y) }", `1:20: expected "," or ")", found "y"`},
		{"node A { a: I32? @key }", "1:10: a key must be a non-null scalar or enum, but a is I32?"},
		{"node A { a: I32 @key b: I32 @key(b) }", "1:29: A already has the key (a)"},
		{
			"node A {} edge E: A->A { a: I32 @key }",
			"1:33: the key of an edge holds both endpoints, as in @key(@src, @dst)",
		},
		{"node A { a: Blob @index }", "1:10: a is a Blob, which cannot be constrained"},
		{"node A { name: I32 @unique(nam, src) }", `1:28: A has no property nam; the nearest is "name"`},
		{"node A { a: String @range(a, 0..1) }", "1:27: @range needs a number, but a is String"},
		{"node A { a: I32 @range(a, 2..1) }", "1:27: @range takes numbers, the lower first, as in 0..100 or 0.."},
		{"node A {} edge E: A->A @card(2..1)", "1:30: @card takes whole numbers, the lower first, as in 0..1 or 1..*"},
		{`node A { a: String @check(a, "(") }`, "1:27: @check on a: error parsing regexp: missing closing ): `(`"},
		{
			`node A { a: String @check(a, "\d") }`,
			`1:30: a string takes JSON escapes only: write a backslash as \\ and a line break as \n`,
		},
		{"node A { @key(a) @index(b) }", "1:15: A has no property a\n1:25: A has no property b"},
		{"node A { a I32 }", `1:12: expected ":", found "I32"`},
		{"node A { a: I32, b: I32 }", `1:16: expected an @annotation, a lower-case name, "?" or "}", found ","`},
		{
			"node A { a: I32",
			`1:16: expected an @annotation, a lower-case name, "?" or "}", found the end of the source`,
		},
		{"node a {}", `1:6: expected a capitalised type name, found "a"`},
		{"node A {} type B {}", `1:11: expected "node", "edge" or "interface", found "type"`},
		{"node A {} /* open", `1:11: the comment is not closed`},
	} {
		if _, err := Parse(tt[0]); err == nil || err.Error() != tt[1] {
			t.Errorf("%s\n got %v\nwant %s", tt[0], err, tt[1])
		}
	}
}

// FuzzParse checks that a refusal has a place, and that layout never counts as a
// change of schema.
func FuzzParse(f *testing.F) {
	seeds := []string{sample, "", "node A { a: enum(", `node A @x("\ud800") {}`, "edge E: A -> A @card(..)"}
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		s, err := Parse(source)
		if err != nil {
			d, ok := errors.AsType[*Diagnostic](err)
			if !ok || d.Line < 1 || d.Line > 1+strings.Count(source, "\n") || d.Column < 1 {
				t.Fatalf("error without a place in the text: %v", err)
			}
			return
		}
		again, err := Parse("/* a comment */ " + source + "\n\t")
		if err != nil || again.Canonical != s.Canonical {
			t.Fatalf("a comment and white space changed the schema: %v", err)
		}
	})
}

func TestAConstraintMayStandBeforeTheBody(t *testing.T) {
	s, err := Parse(`node A @description("x") @key(a) { a: I32 } edge E: A -> A @card(0..1) @unique(dst) @note`)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := describe(s), "0 node A a:I32 key[a]\n1 edge E A>A card{0 1} key[] unique[dst]\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
