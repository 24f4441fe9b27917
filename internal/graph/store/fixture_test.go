package store

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

var writeFixture = flag.Bool("write-fixture", false,
	"write the current format's directory under testdata, which must not exist")

// fixtureSchema has every type of value, so that a fixture pins their forms.
const fixtureSchema = hutSchema + `
node Sample {
  day: Date  big: U64  small: F32  at: DateTime  on: Bool
  grade: enum(a, b) @index  tags: [String]  pos: Vector(2)  scan: Blob
  @key(day, big)
}
`

// TestEveryFormatOpens reads and then changes a copy of the data directory that
// each format's release wrote. Those directories never change.
func TestEveryFormatOpens(t *testing.T) {
	fixture := func(n int) string { return filepath.Join("testdata", fmt.Sprint("format", n)) }
	if *writeFixture {
		makeFixture(t, fixture(format))
	}
	for n := 1; n <= format; n++ {
		dir, ctx := t.TempDir(), t.Context()
		wantEqual(t, "error", os.CopyFS(dir, os.DirFS(fixture(n))), nil)
		file := func(name string) string {
			return strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(dir, name)))), "\r\n", "\n")
		}
		g := openAt(t, File(filepath.Join(dir, "huts.db")), file("huts.pg"))
		wantEqual(t, "contents", g.contents(strings.TrimSpace(file("cursor.txt"))), file("contents.txt"))

		must(0, g.Reclaim(ctx))
		must(g.Publish(ctx, must(g.Commits(ctx, Main, "unpublished", Page{})).Commits[0].ID))
		g.mergeInto("plan/b", Main)
		g.put(Main, hut("fen", 1))
		wantEqual(t, "huts after more writes", g.head(Main).Count(g.hut), 5)
	}
}

// contents describes all that can be read of a graph.
func (g testGraph) contents(cursor string) string {
	ctx := g.tb.Context()
	var out strings.Builder
	for _, b := range must(g.Branches(ctx)) {
		base := must(g.MergeBase(ctx, b.Name, Main)).MergeBase
		fmt.Fprintf(&out, "%s\n%s%s\n", jsonOf(b), g.exported(b.Name), jsonOf(base))
		for _, listing := range listings {
			for _, c := range must(g.Commits(ctx, b.Name, listing, Page{})).Commits {
				fmt.Fprintln(&out, jsonOf(c))
			}
		}
	}
	for _, block := range must(g.Poll(ctx, Poll{Cursor: cursor})).Blocks {
		fmt.Fprintln(&out, jsonOf(block))
	}
	return out.String()
}

func makeFixture(t *testing.T, dir string) {
	wantEqual(t, "error", os.Mkdir(dir, 0o750), nil)
	g, ctx := openAt(t, File(filepath.Join(dir, "huts.db")), fixtureSchema), t.Context()
	cursor := must(g.Poll(ctx, Poll{})).Cursor
	sample := g.Schema().Lookup(model.Node, "Sample")
	var e Entity
	const values = `"2031-05-09" 18446744073709551615 0.1 "2031-05-09T08:00:00.5Z" true
		"b" ["x","é"] [1,2.5] "base64:aGk="`
	for i, raw := range strings.Fields(values) {
		e.Values = append(e.Values, must(value.FromJSON(sample.Properties[i].Type, jsontext.Value(raw))))
	}
	must(g.Write(ctx, WriteOptions{Actor: "admin"}, func(tx *Tx) error { return tx.Put(sample, e) }))
	g.put(Main, hut("alp", 40), hut("bog", 8), trail("t1", "alp", "bog"))
	g.branchOff("plan/a", Main)
	g.put("plan/a", hut("alp", 50), hut("col", 0))
	g.branchOff("plan/b", "plan/a")
	must(g.Write(ctx, WriteOptions{Branch: "plan/b"}, func(tx *Tx) error { return tx.Delete(g.hut, "bog") }))
	g.put(Main, hut("dam", 24))
	g.mergeInto("plan/a", Main)
	must(g.tryPut(WriteOptions{Hold: Unpublished}, hut("elm", 2)))
	must(g.tryPut(WriteOptions{Hold: Unattached}, hut("elm", 3)))
	for name, content := range map[string]string{
		"huts.pg": fixtureSchema, "cursor.txt": cursor + "\n", "contents.txt": g.contents(cursor),
	} {
		wantEqual(t, "error", os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600), nil)
	}
	wantEqual(t, "error", g.Close(), nil)
	must(0, os.RemoveAll(filepath.Dir(g.db.(File).marker())))
}
