package store_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/internal/graph/gq"
	"github.com/lockstep/lockstep/internal/graph/load"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/store/storetest"
)

const (
	benchSchema = `
node Hut { slug: String @key  name: String  beds: I64 }
edge Trail: Hut -> Hut { km: F64 }`
	benchQueries = `
query one($s: String) { match { $h: Hut { slug: $s } } return { $h.name, $h.beds } }
query hops($s: String) { match { $a: Hut { slug: $s } $a trail $b $b trail $c } return { $c.name } }
query scan($s: String) { match { $h: Hut $h.beds < 0 or $h.name = $s } return { count($h) } }
query resize($s: String, $n: I64) { update Hut set { beds: $n } where slug = $s }`
	// linesPerLoad keeps a load just under the 32 MiB that a request may carry.
	linesPerLoad = 400_000
)

// BenchmarkGraph builds a graph of each size in GRAPH_BENCH_NODES, with three
// edges a node, and measures them fresh and after GRAPH_BENCH_COMMITS commits.
// Reads and writes go through GQ, and writes are durable.
func BenchmarkGraph(b *testing.B) {
	var graphs []*workload
	for nodes := range strings.SplitSeq(cmp.Or(os.Getenv("GRAPH_BENCH_NODES"), "10000"), ",") {
		w := newWorkload(b, need(strconv.Atoi(nodes)))
		entities, spent := w.fill()
		b.Run("load/nodes="+nodes, func(b *testing.B) {
			b.ReportMetric(float64(entities)/spent.Seconds(), "entities/s")
			if file, ok := w.db.(store.File); ok {
				b.ReportMetric(float64(need(os.Stat(string(file))).Size())/float64(entities), "file-B/entity")
			}
			b.ReportMetric(0, "ns/op")
		})
		w.fillPlain()
		w.resize(w.branch("old"), 1)
		graphs = append(graphs, w)
	}
	measure(b, "commits=0", graphs)
	commits := need(strconv.Atoi(cmp.Or(os.Getenv("GRAPH_BENCH_COMMITS"), "1000")))
	for _, w := range graphs {
		w.age(commits)
	}
	measure(b, fmt.Sprint("commits=", commits), graphs)
}

// Writes are few, so that measuring does not age the graph.
const reads, writes = 5000, 100

var operations = []struct {
	name    string
	samples int
	// prepare, if set, is not timed.
	prepare, run func(*workload)
}{
	{"lookup", reads, nil, func(w *workload) { w.read("one", store.Main, w.anyNode()) }},
	{"plain-sql-lookup", reads, nil, (*workload).plainLookup},
	{"scan", writes / 10, nil, func(w *workload) { w.read("scan", store.Main, 0) }},
	{"lookup-hot-row", reads, nil, func(w *workload) { w.read("one", store.Main, 0) }},
	{"lookup-hot-row-on-old-branch", reads, nil, func(w *workload) { w.read("one", "old", 0) }},
	{"two-hops", reads, nil, func(w *workload) { w.read("hops", store.Main, w.anyNode()) }},
	{"merge-base", reads, nil, func(w *workload) { need(w.graph.MergeBase(w.b.Context(), "old", store.Main)) }},
	{"write", writes, nil, func(w *workload) { w.resize(store.Main, w.anyNode()) }},
	{"create-branch", writes, nil, func(w *workload) { w.branch("") }},
	{"merge-ten-rows", writes, (*workload).diverge, func(w *workload) { w.merge(w.latest) }},
}

// measure reports median times. The graphs take turns, so that whatever else
// the machine is doing weighs on them alike.
func measure(b *testing.B, phase string, graphs []*workload) {
	for _, w := range graphs {
		w.warm()
	}
	for _, op := range operations {
		if op.name == "plain-sql-lookup" && graphs[0].plain == nil {
			continue
		}
		times := make([][]time.Duration, len(graphs))
		for range op.samples {
			for i, w := range graphs {
				if op.prepare != nil {
					op.prepare(w)
				}
				start := time.Now()
				op.run(w)
				times[i] = append(times[i], time.Since(start))
			}
		}
		for i, w := range graphs {
			slices.Sort(times[i])
			b.Run(fmt.Sprintf("%s/%s/nodes=%d", op.name, phase, w.nodes), func(b *testing.B) {
				b.ReportMetric(float64(times[i][op.samples/2]), "ns/op")
			})
		}
	}
}

func need[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type workload struct {
	b       *testing.B
	db      store.Database
	graph   *store.Graph
	queries *gq.Source
	random  *rand.Rand
	nodes   int
	// plain is a connection to PostgreSQL, with a table of the same nodes and no versions.
	plain  *pgx.Conn
	serial int
	// latest is the branch created last.
	latest string
}

func newWorkload(b *testing.B, nodes int) *workload {
	schema, db := need(model.Parse(benchSchema)), storetest.Database(b)
	g := need(store.Open(b.Context(), db, schema, store.Options{Name: "bench"}))
	b.Cleanup(func() { _ = g.Close() })
	queries := need(gq.NewCompiler(schema).Parse(benchQueries))
	return &workload{b: b, db: db, graph: g, queries: queries, random: rand.New(rand.NewPCG(1, 1)), nodes: nodes}
}

func slug(n int) string { return "hut-" + strconv.Itoa(n) }

// fill loads the nodes, then edges to random nodes, and returns the time spent loading.
func (w *workload) fill() (entities int, spent time.Duration) {
	var data bytes.Buffer
	data.Grow(32 << 20)
	for entities < 4*w.nodes {
		if n := entities - w.nodes; n < 0 {
			const hut = `{"type":"Hut","data":{"slug":%q,"name":"Hut %d","beds":0}}` + "\n"
			fmt.Fprintf(&data, hut, slug(entities), entities)
		} else {
			const trail = `{"edge":"Trail","from":%q,"to":%q,"data":{"km":2.5}}` + "\n"
			fmt.Fprintf(&data, trail, slug(n/3), slug(w.anyNode()))
		}
		if entities++; entities%linesPerLoad == 0 || entities == 4*w.nodes {
			start := time.Now()
			need(load.NDJSON(w.b.Context(), w.graph, store.WriteOptions{}, load.Append, &data, nil))
			spent += time.Since(start)
			data.Reset()
		}
	}
	return entities, spent
}

func (w *workload) anyNode() int { return w.random.IntN(w.nodes) }

func (w *workload) call(query string, params map[string]any) *gq.Call {
	return need(need(w.queries.Query(query)).Bind(params))
}

func (w *workload) read(query, branch string, node int) {
	ctx, call := w.b.Context(), w.call(query, map[string]any{"s": slug(node)})
	var result *gq.Result
	need(0, w.graph.ReadHead(ctx, branch, func(head *store.Snapshot) (err error) {
		result, err = call.Read(ctx, head)
		return err
	}))
	if len(result.Rows) == 0 {
		panic("no rows")
	}
}

// resize gives nodes a value that they have never had, in one commit.
func (w *workload) resize(branch string, nodes ...int) {
	w.serial++
	need(w.graph.Write(w.b.Context(), store.WriteOptions{Branch: branch}, func(tx *store.Tx) error {
		for _, node := range nodes {
			call := w.call("resize", map[string]any{"s": slug(node), "n": w.serial})
			if err := call.Write(w.b.Context(), tx); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (w *workload) branch(name string) string {
	if w.serial++; name == "" {
		name = "b" + strconv.Itoa(w.serial)
	}
	need(w.graph.CreateBranch(w.b.Context(), name, "", ""))
	w.latest = name
	return name
}

func (w *workload) merge(branch string) {
	if _, _, err := w.graph.Merge(w.b.Context(), store.MergeOptions{Source: branch}); err != nil {
		panic(err)
	}
}

// age makes commits that all rewrite node 0: half on main, the rest in pairs of
// a new branch and its merge.
func (w *workload) age(commits int) {
	for range commits / 4 {
		w.resize(store.Main, 0)
		w.resize(store.Main, 0)
		branch := w.branch("")
		w.resize(branch, 0)
		w.merge(branch)
	}
}

// warm brings the file into the system's cache, so that the figures are not the disk's.
// On PostgreSQL it uses both connections, so that the figures are not those of new ones.
func (w *workload) warm() {
	file, ok := w.db.(store.File)
	if !ok {
		for range 6 * reads {
			w.read("one", store.Main, w.anyNode())
			w.plainLookup()
		}
		return
	}
	f := need(os.Open(string(file)))
	defer f.Close()
	need(io.Copy(io.Discard, f))
}

// diverge changes ten nodes on a new branch and another on main.
func (w *workload) diverge() {
	nodes := make([]int, 10)
	for i := range nodes {
		nodes[i] = 1 + w.random.IntN(w.nodes-1)
	}
	w.resize(w.branch(""), nodes...)
	w.resize(store.Main, 0)
}

func (w *workload) fillPlain() {
	url, ctx := os.Getenv("GRAPH_TEST_POSTGRES"), w.b.Context()
	if url == "" {
		return
	}
	w.plain = need(pgx.Connect(ctx, url))
	w.b.Cleanup(func() { _ = w.plain.Close(context.Background()) })
	need(w.plain.Exec(ctx, fmt.Sprintf(`CREATE TEMP TABLE huts (slug TEXT PRIMARY KEY, name TEXT, beds BIGINT);
		INSERT INTO huts SELECT 'hut-' || n, 'Hut ' || n, 0 FROM generate_series(0, %d) n; ANALYZE huts`, w.nodes)))
}

func (w *workload) plainLookup() {
	var name string
	var beds int64
	row := w.plain.QueryRow(w.b.Context(), "SELECT name, beds FROM huts WHERE slug = $1", slug(w.anyNode()))
	need(0, row.Scan(&name, &beds))
}
