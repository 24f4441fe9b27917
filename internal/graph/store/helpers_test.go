package store

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

const hutSchema = `
node Hut { slug: String @key  beds: I64?  code: I64? @unique  map: Blob?  @range(beds, 0..200) }
edge Trail: Hut -> Hut @card(0..3) { km: I64 }`

// must returns a value whose making is not what the test is about.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func jsonOf(v any) string { return string(must(json.Marshal(v, json.Deterministic(true)))) }

// A testGraph is a graph of huts and trails.
type testGraph struct {
	*Graph
	tb         testing.TB
	hut, trail *model.EntityType
}

// newDatabase is storetest.Database, which this package cannot import.
func newDatabase(tb testing.TB) Database {
	if url := os.Getenv("GRAPH_TEST_POSTGRES"); url != "" {
		return must(NewPostgres(url, rand.Text()))
	}
	return newFile(tb)
}

func newFile(tb testing.TB) File { return File(filepath.Join(tb.TempDir(), "g.db")) }

func openAt(tb testing.TB, db Database, source string) testGraph {
	tb.Helper()
	opts := Options{Name: "huts", Sources: Sources{"s3://maps/public"}}
	g, err := Open(tb.Context(), db, must(model.Parse(source)), opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = g.Close() })
	return testGraph{g, tb, g.Schema().Lookup(model.Node, "Hut"), g.Schema().Lookup(model.Edge, "Trail")}
}

func openHuts(tb testing.TB) testGraph {
	tb.Helper()
	return openAt(tb, newDatabase(tb), hutSchema)
}

// pragma sets an option of the connection that writes, if that is SQLite's.
func (g testGraph) pragma(setting string) {
	if _, ok := g.db.(File); ok {
		must(0, g.withWriter(g.tb.Context(), func(c *conn) { c.exec("PRAGMA " + setting) }))
	}
}

func hut(slug string, beds int64) Entity { return Entity{Values: []value.Value{slug, beds, nil, nil}} }

func trail(id, from, to string) Entity {
	return Entity{ID: id, From: from, To: to, Values: []value.Value{int64(1)}}
}

func (g testGraph) tryPut(opts WriteOptions, entities ...Entity) (Written, error) {
	return g.Write(g.tb.Context(), opts, func(tx *Tx) error {
		for _, e := range entities {
			t := g.hut
			if e.From != "" {
				t = g.trail
			}
			if err := tx.Put(t, e); err != nil {
				return err
			}
		}
		return nil
	})
}

func (g testGraph) put(branch string, entities ...Entity) *Commit {
	return must(g.tryPut(WriteOptions{Branch: branch}, entities...)).Commit
}

func (g testGraph) head(branch string) *Snapshot { return must(g.Head(g.tb.Context(), branch)) }

func (g testGraph) branchOff(name, from string) { must(g.CreateBranch(g.tb.Context(), name, from, "")) }

func (g testGraph) mergeInto(source, target string) {
	if _, _, err := g.Merge(g.tb.Context(), MergeOptions{Source: source, Target: target}); err != nil {
		g.tb.Fatal(err)
	}
}

func (g testGraph) exported(branch string) string {
	var out strings.Builder
	if err := must(g.Export(g.tb.Context(), branch, nil))(&out); err != nil {
		g.tb.Fatal(err)
	}
	return out.String()
}

// statusOf returns 200 for no error, and 500 for one that is not a refusal.
func statusOf(err error) int {
	if err == nil {
		return 200
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return map[Code]int{
			Invalid: 400, NotFound: 404, Conflict: 409, BranchStartRefusal: 409, UnattachedCannotPublish: 409,
			PreconditionFailed: 412, Busy: 429, Unavailable: 503,
		}[e.Code]
	}
	return 500
}

func failure[T any](_ T, err error) error { return err }

// wantRefusal checks the status, and that the body holds each of the parts.
func wantRefusal(tb testing.TB, err error, status int, parts ...string) {
	tb.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok || statusOf(err) != status {
		tb.Errorf("got status %d (%v), want %d", statusOf(err), err, status)
		return
	}
	body := string(e.Code) + e.Message + jsonOf(e.Details)
	for _, part := range parts {
		if !strings.Contains(body, part) {
			tb.Errorf("body %s lacks %s", body, part)
		}
	}
}

func wantEqual[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}
