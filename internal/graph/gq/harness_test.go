package gq

import (
	stdjson "encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/graph/load"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/store/storetest"
)

// A graph is a real store with a compiler for its schema.
type graph struct {
	testing.TB
	store    *store.Graph
	compiler *Compiler
	// branch is where reads and writes go.
	branch string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newGraph(t testing.TB, schemaText, data string) *graph {
	t.Helper()
	schema := must(model.Parse(schemaText))
	g := &graph{TB: t, compiler: NewCompiler(schema)}
	g.store = must(store.Open(t.Context(), storetest.Database(t), schema, store.Options{Name: "test"}))
	t.Cleanup(func() { g.store.Close() })
	if data != "" {
		g.load("append", data)
	}
	return g
}

// load takes NDJSON in which a line may go on after a comma.
func (g *graph) load(mode load.Mode, data string) {
	data = strings.ReplaceAll(data, ",\n", ",")
	must(load.NDJSON(g.Context(), g.store, store.WriteOptions{Branch: g.branch}, mode, strings.NewReader(data), nil))
}

// fork returns the graph on a new branch.
func (g *graph) fork(name string) *graph {
	must(g.store.CreateBranch(g.Context(), name, g.branch, ""))
	return &graph{g.TB, g.store, g.compiler, name}
}

func (g *graph) head() *store.Snapshot { return must(g.store.Head(g.Context(), g.branch)) }

// mayExamine sets the limit on examined rows, whatever the size of the graph.
func (g *graph) mayExamine(rows int64) {
	limits := &g.compiler.engine.Limits
	limits.Examined, limits.ExaminedPerEntity = rows, 0
}

// declare wraps a body in a declaration. The body may start with parameters.
func declare(body string) string {
	if strings.HasPrefix(body, "query ") {
		return body
	}
	if !strings.HasPrefix(body, "(") {
		return "query q() { " + body + " }"
	}
	params, body, _ := strings.Cut(body, ") =>")
	return "query q" + params + ") { " + body + " }"
}

// bind compiles a declaration or a body, and binds params, a JSON object.
func (g *graph) bind(text, params string) (*Call, error) {
	source, err := g.compiler.Parse(declare(text))
	if err != nil {
		return nil, err
	}
	q, err := source.Query("")
	if err != nil {
		return nil, err
	}
	var decoded map[string]any
	if params != "" {
		decoder := stdjson.NewDecoder(strings.NewReader(params))
		decoder.UseNumber()
		must(0, decoder.Decode(&decoded))
	}
	return q.Bind(decoded)
}

func (g *graph) readAt(snapshot *store.Snapshot, text, params string) (*Result, error) {
	call, err := g.bind(text, params)
	if err != nil {
		return nil, err
	}
	return call.Read(g.Context(), snapshot)
}

func (g *graph) read(text, params string) (*Result, error) { return g.readAt(g.head(), text, params) }

func (g *graph) write(text, params string) (store.Written, error) {
	call, err := g.bind(text, params)
	if err != nil {
		return store.Written{}, err
	}
	on, err := call.On()
	if err != nil {
		return store.Written{}, err
	}
	opts := store.WriteOptions{Branch: g.branch, Hold: call.query.Hold, On: on}
	return g.store.Write(g.Context(), opts, func(tx *store.Tx) error { return call.Write(g.Context(), tx) })
}

// brief spells rows as "a,1 b,2": values in column order, strings unquoted.
func brief(result *Result) string {
	var rows []string
	for _, raw := range result.Rows {
		var row map[string]jsontext.Value
		must(0, json.Unmarshal(raw, &row))
		var cells []string
		for _, column := range result.Columns {
			cells = append(cells, strings.Trim(string(row[column]), `"`))
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return strings.Join(rows, " ")
}

// briefAt returns the rows of a read at a commit.
func (g *graph) briefAt(commit, text string) string {
	return brief(must(g.readAt(must(g.store.At(g.Context(), commit)), text, ``)))
}

// expect checks a read's rows, in the form that brief gives.
func (g *graph) expect(text, params, want string) {
	g.Helper()
	if result, err := g.read(text, params); err != nil {
		g.Errorf("%s\n%v", text, err)
	} else if got := brief(result); got != want {
		g.Errorf("%s %s\n got %s\nwant %s", text, params, got, want)
	}
}

// affect checks a mutation's counts.
func (g *graph) affect(text, params string, nodes, edges int) store.Written {
	g.Helper()
	w, err := g.write(text, params)
	if err != nil || w.AffectedNodes != nodes || w.AffectedEdges != edges {
		g.Errorf("%s\naffects %d nodes and %d edges (%v), want %d and %d",
			text, w.AffectedNodes, w.AffectedEdges, err, nodes, edges)
	}
	return w
}

// refusal returns err as a refusal of that type.
func refusal[T any, E interface {
	*T
	error
}](t testing.TB, err error) T {
	t.Helper()
	e, ok := errors.AsType[E](err)
	if !ok {
		t.Errorf("got %v, want a %T", err, e)
		e = new(T)
	}
	return *e
}

const hutSchema = `
node Hut {
  slug: String @key
  beds: I32?
  grade: enum(basic, staffed)
  tags: [String]?
  notes: String @index
  pos: Vector(2)
  map: Blob?
  @range(beds, 0..200)
}
edge Trail: Hut -> Hut { km: F64 @unique(src, dst) }
node Warden { name: String @key  born: Date? }
edge Keeps: Warden -> Hut { role: String? }
edge Contains: Hut -> Hut`

const hutData = `
{"type":"Hut","data":{"slug":"alp","beds":40,"grade":"staffed","tags":["water","stove"],
	"notes":"Lake view","pos":[0,0],"map":"base64:aGk="}}
{"type":"Hut","data":{"slug":"bog","beds":8,"grade":"basic","tags":["water"],
	"notes":"Lake shore, lake fishing","pos":[1,0]}}
{"type":"Hut","data":{"slug":"col","grade":"basic","notes":"Windy ridge","pos":[0,3]}}
{"type":"Hut","data":{"slug":"dam","beds":24,"grade":"staffed","notes":"Old mill by a lake","pos":[4,4]}}
{"edge":"Trail","from":"alp","to":"bog","data":{"km":5}}
{"edge":"Trail","from":"alp","to":"col","data":{"km":11}}
{"edge":"Trail","from":"bog","to":"col","data":{"km":7.5}}
{"edge":"Trail","from":"col","to":"dam","data":{"km":3}}
`

// wardenData adds parallel edges, a cycle, a self-loop, and a warden who has
// the id of a hut.
const wardenData = `
{"type":"Warden","data":{"name":"north","born":"1980-02-29"}}
{"type":"Warden","data":{"name":"alp"}}
{"edge":"Keeps","from":"north","to":"alp","data":{"id":"k2","role":"cook"}}
{"edge":"Keeps","from":"north","to":"alp","data":{"id":"k1","role":"guide"}}
{"edge":"Keeps","from":"alp","to":"dam","data":{"id":"k3"}}
{"edge":"Contains","from":"alp","to":"bog"}
{"edge":"Contains","from":"alp","to":"bog"}
{"edge":"Contains","from":"bog","to":"alp"}
{"edge":"Contains","from":"col","to":"col"}
`
