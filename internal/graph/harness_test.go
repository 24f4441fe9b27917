package graph_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/store/storetest"
)

// unknownID is a well-formed commit id that no graph has.
const unknownID = "01ARZ3NDEKTSV4RRFFQ69G5FAV"

// args are a tool's arguments, or a JSON body.
type args = map[string]any

// A server is graphd with the graph huts, which has a policy, and the graph
// open, which has the same files and none. Every response is checked against
// the document, and a warning in the log fails the test.
type server struct {
	tb      testing.TB
	handler http.Handler
	url     string
	// sources is a directory that the graphs may load CSV files from.
	sources string
	log     *logBuffer
	stop    func()
}

// setup is what a test may change before the server starts.
type setup struct {
	options api.Options
	graphs  []graph.Definition
}

func start(tb testing.TB, changes ...func(*setup)) *server {
	tb.Helper()
	s := &server{tb: tb, sources: tb.TempDir(), log: new(logBuffer)}
	cfg := setup{options: api.Options{
		Tokens:         map[string]string{},
		CheckResponses: true,
		MapError:       graph.MapError,
		Logger:         slog.New(slog.NewTextHandler(s.log, nil)),
		Policy:         api.PolicyFiles{Policy: "testdata/server.cedar", Data: "testdata/groups.yaml"},
		Resources: map[string]map[string]api.PolicyFiles{graph.ResourceType: {
			"huts": {Policy: "testdata/huts.cedar", Data: "testdata/groups.yaml"},
			"open": {},
		}},
	}}
	for _, actor := range []string{"admin", "agent", "reader", "stranger"} {
		cfg.options.Tokens[actor] = actor + "-token"
	}
	for _, id := range []string{"huts", "open"} {
		cfg.graphs = append(cfg.graphs, graph.Definition{
			ID:       id,
			Database: storetest.Database(tb),
			Schema:   hutsSchema,
			Queries:  []string{"testdata/huts.gq", "testdata/more.gq"},
			Sources:  []string{fileURI(s.sources) + "/", "https://maps.example/"},
		})
	}
	fresh := map[store.Database]bool{cfg.graphs[0].Database: true, cfg.graphs[1].Database: true}
	for _, change := range changes {
		change(&cfg)
	}
	service := graph.New("test")
	for _, def := range cfg.graphs {
		if file, ok := def.Database.(store.File); ok && def.Schema == hutsSchema && fresh[file] {
			writeFile(tb, string(file), emptyGraph(tb))
		}
		if err := service.Add(tb.Context(), def, cfg.options.Logger); err != nil {
			fmt.Fprintf(s.log, "graph %s is blocked: %v\n", def.ID, err)
		}
	}
	handler, err := api.NewServer(gen.NewService(service), cfg.options)
	if err != nil {
		tb.Fatal(err)
	}
	web := httptest.NewServer(handler)
	s.handler, s.url = handler, web.URL
	s.stop = sync.OnceFunc(func() {
		web.Close()
		if err := service.Close(); err != nil {
			tb.Error(err)
		}
	})
	tb.Cleanup(func() {
		s.stop()
		for line := range strings.Lines(s.log.take()) {
			if !strings.Contains(line, "level=INFO") {
				tb.Errorf("unexpected log line: %s", line)
			}
		}
	})
	return s
}

const hutsSchema = "testdata/huts.pg"

var empty struct {
	sync.Once
	file string
}

// emptyGraph returns the bytes of a new database, as copying one is quicker than making it.
func emptyGraph(tb testing.TB) string {
	empty.Do(func() {
		path := filepath.Join(tb.TempDir(), "empty.db")
		def := graph.Definition{Database: store.File(path), Schema: hutsSchema}
		if g, err := def.Open(tb.Context(), slog.New(slog.DiscardHandler)); err != nil || g.Close() != nil {
			tb.Fatal("making an empty graph: ", err)
		}
		empty.file = readFile(tb, path)
	})
	return empty.file
}

// loaded starts a server whose graph huts has four huts and four trails.
func loaded(tb testing.TB, changes ...func(*setup)) *server {
	tb.Helper()
	s := start(tb, changes...)
	data := readFile(tb, "testdata/huts.ndjson")
	s.as("admin").post("/load", args{"mode": "append", "data": data}).is(200, `{"total_entities":8}`)
	return s
}

func fileURI(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func readFile(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func writeFile(tb testing.TB, path, text string) string {
	tb.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func tempFile(tb testing.TB, name, text string) string {
	tb.Helper()
	return writeFile(tb, filepath.Join(tb.TempDir(), name), text)
}

// source writes a file that the graphs may load, and returns its URI.
func (s *server) source(name, text string) string {
	s.tb.Helper()
	return fileURI(writeFile(s.tb, filepath.Join(s.sources, name), text))
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// take returns what has been logged since the last call.
func (b *logBuffer) take() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.text.Reset()
	return b.text.String()
}

// A client calls one graph as one actor.
type client struct {
	*server
	token, graph string
	headers      []string
}

func (s *server) as(actor string) client {
	return client{server: s, token: actor + "-token", graph: "huts"}
}

func (c client) on(graph string) client {
	c.graph = graph
	return c
}

func (c client) with(header, value string) client {
	c.headers = append(slices.Clip(c.headers), header, value)
	return c
}

func (c client) get(path string) reply             { return c.do(http.MethodGet, path, nil) }
func (c client) post(path string, body args) reply { return c.do(http.MethodPost, path, body) }
func (c client) delete(path string) reply          { return c.do(http.MethodDelete, path, nil) }

func (c client) do(method, path string, body args) reply {
	if body == nil {
		return c.send(method, "/graphs/"+c.graph+path, "", "")
	}
	return c.send(method, "/graphs/"+c.graph+path, "application/json", encode(body))
}

func (c client) send(method, path, contentType, body string) reply {
	req, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	req.Header.Set("Lockstep-Http-Api", "1")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	for pair := range slices.Chunk(c.headers, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	r := reply{tb: c.tb, request: method + " " + path}
	res, err := http.DefaultTransport.RoundTrip(req) // a redirect is an answer
	if err != nil {
		r.body = err.Error()
		return r
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		c.tb.Errorf("%s: %v", r.request, err)
	}
	r.status, r.header, r.body = res.StatusCode, res.Header, string(text)
	return r
}

// rpc sends one JSON-RPC request to /mcp.
func (c client) rpc(method string, params args) reply {
	return c.with("Accept", "application/json, text/event-stream").with("MCP-Protocol-Version", "2025-11-25").
		send(http.MethodPost, "/mcp", "application/json", rpcMessage(method, params))
}

func rpcMessage(method string, params args) string {
	return encode(args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

// tool calls a tool on the client's graph, and gives the status and body that
// the result stands for.
func (c client) tool(name string, arguments args) reply {
	c.tb.Helper()
	r := c.rpc("tools/call", c.toolCall(name, arguments)).is(200, `{"error":"<absent>"}`)
	r.request = "tool " + name + " " + encode(arguments)
	text := r.text("result", "content", 0, "text")
	if string(r.at("result", "isError")) != "true" {
		r.body = string(r.at("result", "structuredContent"))
		return r.is(200, text)
	}
	var refusal struct {
		Status int            `json:"status"`
		Error  jsontext.Value `json:"error"`
	}
	if err := json.Unmarshal([]byte(text), &refusal); err != nil {
		c.tb.Fatalf("%s: %v in %s", r.request, err, text)
	}
	r.status, r.body = refusal.Status, string(refusal.Error)
	return r
}

// toolCall returns the parameters of tools/call.
func (c client) toolCall(tool string, given args) args {
	all := args{}
	if tool != "health" && tool != "graphs" {
		all["graph"] = c.graph
	}
	maps.Copy(all, given)
	return args{"name": tool, "arguments": all}
}

func (c client) head(branch string) string {
	c.tb.Helper()
	return c.get("/snapshot?branch="+url.QueryEscape(branch)).is(200, `{}`).text("graph_commit_id")
}

func (c client) branch(name string) {
	c.tb.Helper()
	c.post("/branches", args{"name": name}).is(200, `{}`)
}

// resize sets a hut's beds, and returns the id of the commit.
func (c client) resize(branch, slug string, beds int) string {
	c.tb.Helper()
	return c.post("/queries/resize", args{"branch": branch, "params": args{"s": slug, "n": beds}}).commit()
}

// propose holds the deletion of a hut, and returns the id of the proposal.
func (c client) propose(branch, slug string) string {
	c.tb.Helper()
	return c.post("/queries/raze", args{"branch": branch, "params": args{"s": slug}}).commit()
}

func encode(v any) string {
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(text)
}

// A reply is an answer by either transport.
type reply struct {
	tb      testing.TB
	request string
	status  int
	header  http.Header
	body    string
}

// is requires a status and a body that fits a pattern, formatted with values:
// an object has at least the pattern's members, but none given as "<absent>",
// and everything else is equal.
func (r reply) is(status int, pattern string, values ...any) reply {
	r.tb.Helper()
	if len(values) > 0 {
		pattern = fmt.Sprintf(pattern, values...)
	}
	var got, want any
	if err := json.Unmarshal([]byte(pattern), &want); err != nil {
		r.tb.Fatalf("pattern %s: %v", pattern, err)
	}
	if r.status != status || json.Unmarshal([]byte(r.body), &got) != nil || !fits(got, want) {
		r.tb.Fatalf("%s\n got %d %.2000s\nwant %d %.2000s", r.request, r.status, r.body, status, pattern)
	}
	return r
}

func fits(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for name, member := range want {
			value, present := object[name]
			if present == (member == "<absent>") || present && !fits(value, member) {
				return false
			}
		}
		return ok
	case []any:
		array, ok := got.([]any)
		return ok && slices.EqualFunc(array, want, fits)
	}
	return got == want
}

// refused requires a refusal that wrote nothing, whose message has the words.
func (r reply) refused(status int, code, words string) reply {
	r.tb.Helper()
	r.is(status, `{"code":%q,"disposition":{"effects":"none"}}`, code)
	if !strings.Contains(r.text("error"), words) {
		r.tb.Fatalf("%s: the message lacks %q: %s", r.request, words, r.body)
	}
	return r
}

// invalid requires the refusal of a bad request.
func (r reply) invalid(words string) reply {
	r.tb.Helper()
	return r.refused(400, "bad_request", words)
}

// lists requires a listing of exactly those commits.
func (r reply) lists(ids ...string) {
	r.tb.Helper()
	commits := []args{}
	for _, id := range ids {
		commits = append(commits, args{"graph_commit_id": id})
	}
	r.is(200, encode(args{"commits": commits}))
}

// has requires a status, an exact body and pairs of headers and values.
func (r reply) has(status int, body string, headers ...string) reply {
	r.tb.Helper()
	if r.status != status || r.body != body {
		r.tb.Fatalf("%s\n got %d %q\nwant %d %q", r.request, r.status, r.body, status, body)
	}
	for pair := range slices.Chunk(headers, 2) {
		if got := r.header.Get(pair[0]); got != pair[1] {
			r.tb.Fatalf("%s: %s is %q, want %q", r.request, pair[0], got, pair[1])
		}
	}
	return r
}

// at returns the value under a path of member names and indexes, or nil.
func (r reply) at(path ...any) jsontext.Value {
	value := jsontext.Value(r.body)
	for _, step := range path {
		var object map[string]jsontext.Value
		var array []jsontext.Value
		if name, ok := step.(string); ok && json.Unmarshal(value, &object) == nil {
			value = object[name]
		} else if i, ok := step.(int); ok && json.Unmarshal(value, &array) == nil && i < len(array) {
			value = array[i]
		} else {
			return nil
		}
	}
	return value
}

func (r reply) text(path ...any) (s string) {
	r.tb.Helper()
	if err := json.Unmarshal(r.at(path...), &s); err != nil || s == "" {
		r.tb.Fatalf("%s: no text at %v in %d %.2000s", r.request, path, r.status, r.body)
	}
	return s
}

func (r reply) commit() string {
	r.tb.Helper()
	return r.text("commit", "graph_commit_id")
}
