package gq

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAnalyzers(t *testing.T) {
	const schema = `node D {
		k: I32 @key
		plain: String
		standard: String @index(fulltext, analyzer = "standard_v1")
		folded: String @index(fulltext, analyzer = "standard_folded_v1")
		english: String @index(fulltext)
	}`
	var data strings.Builder
	texts := []string{
		"The runners were RUNNING", "Cafe\u0301 in der Straße",
		"東京都庁のiPhone", "京都 only once more ΟΔΟΣ",
	}
	const line = `{"type":"D","data":{"k":%d,"plain":"%s","standard":"%[2]s","folded":"%[2]s","english":"%[2]s"}}`
	for k, text := range texts {
		fmt.Fprintf(&data, line+"\n", k, text)
	}
	g := newGraph(t, schema, data.String())
	for query, want := range map[string][4]string{
		"run":     {"", "", "", "0"},
		"the":     {"0", "0", "0", ""},
		"only":    {"3", "3", "3", ""},
		"café":    {"1", "1", "1", "1"},
		"cafe":    {"", "", "1", "1"},
		"東京":      {"2", "2", "2", "2"},
		"東京都":     {"2", "2", "2", "2"},
		"都":       {"2 3", "2 3", "2 3", "2 3"},
		"iphone":  {"2", "2", "2", "2"},
		"οδος":    {"3", "3", "3", "3"},
		"phone":   {"", "", "", ""},
		"strasse": {"", "", "1", ""}, // folding follows stemming
	} {
		for i, p := range []string{"plain", "standard", "folded", "english"} {
			call := fmt.Sprintf("($d.%s, %q)", p, query)
			g.expect(`match { $d: D search`+call+` } return { $d.k }`, ``, want[i])
			g.expect(`match { $d: D search`+call+` or false } return { $d.k }`, ``, want[i])
			g.expect(`match { $d: D } return { $d.k } order { bm25`+call+` }`, ``, want[i])
		}
	}
}

// TestTheIndexFollowsWritesAndBranches compares a compiler that keeps its index
// with one that has none yet, and with one that has no room for any.
func TestTheIndexFollowsWritesAndBranches(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	sentence := func() string {
		words := []string{"lake", "lakes", "the", "ridge", "東京都", "京都"}
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		return strings.Join(words[:random.IntN(4)], " ")
	}
	var data strings.Builder
	for k := range 200 {
		fmt.Fprintf(&data, `{"type":"D","data":{"k":%d,"s":%q}}`+"\n", k, sentence())
	}
	branches := []*graph{newGraph(t, `node D { k: I32 @key  s: String? @index(fulltext) }`, data.String())}
	for step := range 60 {
		g := branches[random.IntN(len(branches))]
		if step%20 == 10 {
			branches = append(branches, g.fork(fmt.Sprint("b", step)))
		}
		some := fmt.Sprintf("where k = %d or k < %d", random.IntN(200), random.IntN(3)*random.IntN(9))
		must(g.write([]string{
			fmt.Sprintf("update D set { s: %q } %s", sentence(), some),
			fmt.Sprintf("insert D { k: %d, s: %q }", random.IntN(300), sentence()),
			"update D set { s: null } " + some,
			"delete D " + some,
		}[random.IntN(4)], ``))
		for _, read := range []string{
			`match { $d: D } return { $d.k, bm25($d.s, "lake 京都") }`,
			`match { $d: D $d.k > 20 } return { $d.k } order { bm25($d.s, "ridge") } limit 5`,
			`match { $d: D fuzzy($d.s, "ridg", 1) } return { count($d) }`,
		} {
			fresh := &graph{t, g.store, NewCompiler(g.compiler.schema), g.branch}
			fresh.compiler.engine.Limits.IndexBytes = step % 2 << 20
			g.expect(read, ``, brief(must(fresh.read(read, ``))))
		}
	}
}

func TestSearchReadsOnlyItsMatches(t *testing.T) {
	t.Parallel()
	g := people(t, 1010)
	g.compiler.engine.Limits.Examined, g.compiler.engine.Limits.ExaminedPerEntity = 20, 0
	g.expect(`match { $a: P } return { $a.name } order { bm25($a.bio, "valley 7") } limit 3`, ``,
		`p0000007 p0001007 p0000000`)
	g.expect(`match { $a: P search($a.bio, "7") $a knows $b } return { count($b) }`, ``, `6`)
}

func TestTheIndexOutlivesTheCommitItWasBuiltOn(t *testing.T) {
	g := people(t, 20)
	const count = `match { $a: P search($a.bio, "valley") } return { count($a) }`
	proposal := g.affect(`query q() as commit { update P set { bio: "" } where age < 5 }`, ``, 5, 0).Commit.ID
	if got := g.briefAt(proposal, count); got != "15" {
		t.Errorf("the proposal has %s matches, want 15", got)
	}
	must(0, g.store.Drop(t.Context(), proposal))
	must(0, g.store.Reclaim(t.Context()))
	g.expect(count, ``, `20`)
}
