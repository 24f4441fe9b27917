package syntax

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
)

var accepted = []string{
	``,
	"\uFEFF// nothing\r\n/* at all */",
	`query a() { match { $a: A } return { $a } } query b() { insert A {} }`,
	`query a($a: I32?, $b: [String], $c: Vector(3), $d: enum(x-1, 2y))
		@description("d") @instruction("i") { delete A where a != $a }`,
	`query a() as commit { update A set { a: 1, b: [1, -2.5] c: now(), } where d <= date("2031-05-09") }`,
	`query a() as unattached branch { insert A { a: null } }`,
	`query a($x: String) as unattached branch on $x { insert A { a: true } }`,
	`query a() as unattached branch on "01" { insert A { a: [] } }`,
	`query a(){match{$a:A{x:1}$a<t>{1,2}$b$a$t:t$b$a.x<-1}return{$a$b}}`,
	`query a() { match { $a contains $b.x  $a contains $b  $a contains "x"
		$a contains{1,2} $b  $a < 3  1 < $a.x } return { 1 } }`,
	`query a() { match { not { not { search($a.x, "x") } } match_text($a.x, $q) fuzzy($a.x, $q, 1) } return { $a } }`,
	`query a() { match { $a: A } return { count($a) as n, rrf(bm25($a.x, $q), nearest($a.y, [1]), 3) }
		order { n desc, $a.x, min($a.x) asc } limit 0 }`,
	// No word is reserved.
	`query query($limit: I32) { match { $not: A { limit: $limit not: true } $not not $match $a return{1,1} $b }
		return { $not.as as as, $a.order as desc } order { as asc, desc desc, count } }`,
	`query match() { update A set { set: 1 where: 2 } where where = 3 delete A where delete = null }`,
}

func TestGrammarAccepts(t *testing.T) {
	for _, text := range accepted {
		if _, err := Parse(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
}

func TestStatements(t *testing.T) {
	tests := []struct {
		text   string
		want   Statement
		writes bool
	}{
		{`branch list;`, Statement{Verb: BranchList}, false},
		{`branch delete "a/\u00e9"`, Statement{Verb: BranchDelete, Branch: "a/é"}, true},
		{`branch create from`, Statement{Verb: BranchCreate, Branch: "from"}, true},
		{`branch create a from commit`, Statement{Verb: BranchCreate, Branch: "a", From: new("commit")}, true},
		{`branch create a from commit "01"`, Statement{Verb: BranchCreate, Branch: "a", Commit: new("01")}, true},
		{`branch merge-base a into b`, Statement{Verb: MergeBase, Branch: "a", Into: "b"}, false},
		{`branch merge base`, Statement{Verb: BranchMerge, Branch: "base", Into: "main"}, true},
		{
			`branch merge into into dry dry run`,
			Statement{Verb: BranchMerge, Branch: "into", Into: "dry", DryRun: true},
			false,
		},
		{`branch merge a as commit`, Statement{Verb: BranchMerge, Branch: "a", Into: "main", AsCommit: true}, true},
		{
			`branch diff a after page "t" limit 007`,
			Statement{Verb: BranchDiff, Branch: "a", Into: "main", PageToken: new("t"), Limit: new(7)},
			false,
		},
		{`commit publish "01"`, Statement{Verb: CommitPublish, Commit: new("01")}, true},
		{`commit drop ""`, Statement{Verb: CommitDrop, Commit: new("")}, true},
	}
	for _, tt := range tests {
		source, err := Parse(tt.text)
		if err != nil {
			t.Errorf("%s: %v", tt.text, err)
		} else if !reflect.DeepEqual(*source.Statement, tt.want) || source.Statement.Writes() != tt.writes {
			t.Errorf("%s gives %+v, which writes: %t", tt.text, *source.Statement, source.Statement.Writes())
		}
	}
}

func TestCSVStatements(t *testing.T) {
	const text = `load csv "file:///a.csv" into edge:Trail mode append delimiter "\t" header columns(from, to)`
	load, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	c := load.Statement.CSV
	got := fmt.Sprintf("%s %s %s %s %q %t %s", c.URI, c.Kind, c.Type.Text, c.Mode, c.Delimiter, c.Header, c.Columns)
	if want := `file:///a.csv edge Trail append "\t" true [from to]`; got != want || !load.Statement.Writes() {
		t.Errorf("got %s, want %s and a write", got, want)
	}
	explain, err := Parse("explain " + text)
	if err != nil || explain.Statement.Verb != ExplainCSV || explain.Statement.Writes() {
		t.Errorf("explain gives %+v, %v", explain, err)
	}
}

// In each text, ^ stands before the token that is reported.
var refused = [][2]string{
	{
		`^match { $a: A }`,
		`expected "query", "branch", "commit", "explain" or "load", found "match"; ` +
			`a read is written query name() { match { ... } return { ... } }`,
	},
	{
		`query a() { match { $a: A } ^where $a.x > 1 return { $a } }`,
		`expected "return", found "where"; a read's filters go inside match, as clauses`,
	},
	{
		`query a() { match { $a: A^, $b: B } return { $a } }`,
		`expected an expression, "{" or "}", found ","; clauses are not separated by commas`,
	},
	{`query a() { match { $a.x =^= 1 } return { $a } }`, `expected an expression, found "="; equality is a single "="`},
	{`query a() { match { 1 < $a.x ^< 3 } }`,
		`expected an expression or "}", found "<"; comparisons do not chain, so join two with "and"`},
	{
		`query a() { match { $a.x ^+ 1 } }`,
		`expected an operator, an expression or "}", found "+"; there is no arithmetic`,
	},
	{
		`query a() { match { $a ^Knows $b } return { $a } }`,
		`expected an operator, an expression or "}", found "Knows"; an edge's name starts in lower case here`,
	},
	{`query a() { match { $a knows{1,^} $b } return { $a } }`, `expected a whole number, found "}"`},
	{`query a() { match { $a: ^hut } return { $a } }`, `expected a capitalised type name, found "hut"`},
	{`query a() { match { ^} return { $a } }`, `expected an expression, found "}"`},
	{`query a() { match { $a: A } ^retrun { $a } }`, `expected "return", found "retrun"; the nearest is "return"`},
	{
		`query a() { ^MATCH { $a: A } }`,
		`expected "match", "insert", "update" or "delete", found "MATCH"; keywords are lower-case`,
	},
	{`query a() { match { $a: A } return { ^} }`, `expected an expression, found "}"`},
	{`query a() { match { $a: A } return { $a } order ^by $a.x }`, `expected "{", found "by"; write order { key }`},
	{`query a() { match { $a: A } return { $a } limit ^$n }`, `expected a whole number, found "$n"`},
	{`query a() { match { $a: A } return { $a } limit ^-1 }`, `expected a whole number, found "-1"`},
	{`query a() { match { $a: A } return { $a }^`, `expected "order", "limit" or "}", found the end of the source`},
	{`query a($x: ^Int) {}`, `expected a type, found "Int"; the nearest is "I32"`},
	{
		`query a() { insert A { x: ^open } }`,
		`expected a value, found "open"; a value is a parameter or a literal, ` +
			`with a string in double quotes, and there is no arithmetic`,
	},
	{`query a() { insert A { x: [^$y] } }`, `expected a literal or "]", found "$y"`},
	{`query a() { delete A ^}`, `expected "where", found "}"`},
	{"query a() { insert A {} }\r\n// é\r\nquery b^{}", `expected "(", found "{"`},
	{`query a() { insert A {} } ^branch list`, `expected "query", found "branch"`},
	{`branch list; ^branch list`, `expected the end of the source, found "branch"`},
	{`branch merge a into ^""`, `a branch name cannot be empty`},
	{
		`branch ^lsit`,
		`expected "list", "create", "delete", "merge", "merge-base" or "diff", found "lsit"; the nearest is "list"`,
	},
	{`query a() { insert A { x: "é", y: ^'a' } }`, `expected a value, found "'"; strings take double quotes`},
	{`query a() { insert A { x: ^"a } }`, `the string is not closed`},
	{`query a() ^/* {`, `the comment is not closed`},
	{`query a(^$Name: String) {}`, `a variable is $ and a name that starts in lower case`},
	{
		`query a() { insert A { x: ` + strings.Repeat("[", 14) + "^" + strings.Repeat("[", 10000),
		`brackets may nest at most 16 deep`,
	},
}

func TestDiagnostics(t *testing.T) {
	for _, tt := range refused {
		before, after, _ := strings.Cut(tt[0], "^")
		want := model.Diagnostic{
			Line:    1 + strings.Count(before, "\n"),
			Column:  1 + len([]rune(before[strings.LastIndex(before, "\n")+1:])),
			Message: tt[1],
		}
		_, err := Parse(before + after)
		if got := diagnostic(t, err); got != want {
			t.Errorf("%.100s\n got %v\nwant %v", tt[0], got, want)
		}
	}
}

func diagnostic(t *testing.T, err error) model.Diagnostic {
	t.Helper()
	d, ok := errors.AsType[*model.Diagnostic](err)
	if !ok {
		t.Fatalf("got %v, want a bad request", err)
	}
	return *d
}

func TestTooManyTokens(t *testing.T) {
	_, err := Parse("x" + strings.Repeat(",", maxTokens))
	if _, ok := errors.AsType[*model.LimitError](err); !ok {
		t.Errorf("got %v, want a 413", err)
	}
}

func TestMemoryGoesByTokens(t *testing.T) {
	for text, tokens := range map[string]int{
		strings.Repeat("1 ", 999):             1000,
		`"` + strings.Repeat("1 ", 999) + `"`: 2,
		strings.Repeat("/* ", 999):            1,
	} {
		if got := Memory(text); got != tokens*tokenBytes {
			t.Errorf("%.20s... takes %d bytes, want those of %d tokens", text, got, tokens)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range accepted {
		f.Add(text)
	}
	for _, tt := range refused {
		f.Add(strings.Replace(tt[0], "^", "", 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse(text); err != nil {
			d, lines := diagnostic(t, err), 1+strings.Count(text, "\n")
			if d.Line < 1 || d.Line > lines || d.Column < 1 || d.Message == "" {
				t.Errorf("%q gives %+v", text, d)
			}
		}
	})
}
