package bridge

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/remote/target"
)

const planted = "planted-token-5f2c"

// patience only keeps a broken test from hanging.
const patience = 30 * time.Second

const scopeMeta = `"lockstep/scope":{"argument":"site","tools":["get","put"],
	"listedBy":"sites","list":"sites","key":"id","listingUris":["demo://sites"],
	"templates":["demo://sites/{site}/notes/{note}","demo://pairs/{site}-{other}"]}`

const allTools = `{"_meta":{` + scopeMeta + `},"tools":[
	{"name":"get","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["site","key"]}},
	{"name":"put","annotations":{"readOnlyHint":false},"inputSchema":{"type":"object","required":["site"]}},
	{"name":"sites","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}},
	{"name":"unmarked","inputSchema":{"type":"object"}},
	{"name":"quoted","annotations":{"readOnlyHint":"true"},"inputSchema":{"type":"object"}}]}`

const searchTools = `{"_meta":{"lockstep/toolMode":"search",` + scopeMeta + `},"tools":[
	{"name":"search_tools","annotations":{"readOnlyHint":true}},
	{"name":"describe_tool","annotations":{"readOnlyHint":true}},
	{"name":"call_read_tool","annotations":{"readOnlyHint":true}},
	{"name":"call_write_tool","annotations":{"readOnlyHint":false}}]}`

// at returns the value under a dotted path of member names.
func at(v jsontext.Value, path string) jsontext.Value {
	return jsonval.Get(v, strings.Split(path, ".")...)
}

func elements(v jsontext.Value) [][]byte { return slices.Collect(jsonval.Elements(v)) }

// A received is one request as a fake server saw it.
type received struct {
	*http.Request
	body jsontext.Value
}

func (r received) method() string { return jsonval.String(at(r.body, "method")) }

func (r received) answer(w http.ResponseWriter, result string) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", at(r.body, "id"), result)
}

func toolResult(data string) string {
	return fmt.Sprintf(`{"content":[{"type":"text","text":%s}],"structuredContent":%s}`, quote(data), data)
}

// A fake is a server that lists tools and answers each call with its arguments,
// unless a handler says that it has answered.
type fake struct {
	*httptest.Server
	mu    sync.Mutex
	tools string
	seen  []received
}

type handler func(w http.ResponseWriter, r received) (answered bool)

func newFake(t testing.TB, tools string, handle handler) *fake {
	f := &fake{tools: tools}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Lockstep-Http-Api", "1")
		if req.Method == http.MethodHead {
			return
		}
		body, _ := io.ReadAll(req.Body)
		r := received{req, body}
		f.mu.Lock()
		f.seen = append(f.seen, r)
		tools := f.tools
		f.mu.Unlock()
		switch {
		case handle != nil && handle(w, r):
		case at(body, "id") == nil || r.method() == "":
			w.WriteHeader(http.StatusAccepted)
		case r.method() == methodListTools:
			r.answer(w, tools)
		case r.method() == methodCallTool && at(body, "params.arguments") != nil:
			r.answer(w, toolResult(string(at(body, "params.arguments"))))
		default:
			r.answer(w, `{"protocolVersion":"2025-06-18"}`)
		}
	}))
	t.Cleanup(f.Close)
	return f
}

// answering gives every request for a method one result.
func answering(method, result string) handler {
	return func(w http.ResponseWriter, r received) bool {
		if r.method() == method {
			r.answer(w, result)
		}
		return r.method() == method
	}
}

// secondPage answers a request that has a cursor.
func secondPage(result string) handler {
	return func(w http.ResponseWriter, r received) bool {
		return at(r.body, "params.cursor") != nil && answering(methodListTools, result)(w, r)
	}
}

func (f *fake) setTools(tools string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tools = tools
}

// got returns the requests for a method so far.
func (f *fake) got(method string) []received {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.seen), func(r received) bool { return r.method() != method })
}

// resolve returns a target at endpoint. With no settings, its token is planted.
func resolve(t testing.TB, endpoint, settings string) *target.Target {
	t.Helper()
	home := t.TempDir()
	t.Setenv("LOCKSTEP_HOME", home)
	t.Setenv("TOKEN", planted)
	if !strings.Contains(settings, "auth:") {
		settings = "auth: {provider: token, source: {env: TOKEN}}, " + settings
	}
	config := fmt.Sprintf("{version: 1, targets: {t: {kind: server, endpoint: %q, %s}}}", endpoint, settings)
	writeFile(t, filepath.Join(home, "config.yaml"), config)
	resolved, err := target.Resolve(target.Selection{Name: "t"})
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// An agent drives a bridge. Every test that uses one also checks that the
// output is all JSON-RPC, that no line is left over, and that no token is in it.
type agent struct {
	t      testing.TB
	in     io.WriteCloser
	lines  chan jsontext.Value
	stderr bytes.Buffer
}

func start(t testing.TB, opts Options) *agent {
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	a := &agent{t: t, in: in, lines: make(chan jsontext.Value, 4096)}
	opts.Diagnostics = &a.stderr
	go func() { stdout.CloseWithError(Run(t.Context(), stdin, stdout, opts)) }()
	go func() {
		defer close(a.lines)
		for lines := bufio.NewReader(out); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				if len(line) > 0 || err != io.EOF {
					t.Errorf("the output ends with %q, %v", line, err)
				}
				return
			}
			isMessage := jsonval.Valid(line) && jsonval.String(line, "jsonrpc") == "2.0"
			if !isMessage || bytes.Contains(line, []byte("planted")) {
				t.Errorf("the output has the line %s", line)
			}
			a.lines <- bytes.TrimSuffix(line, []byte("\n"))
		}
	}()
	t.Cleanup(func() {
		if rest := a.finish(); len(rest) > 0 || strings.Contains(a.stderr.String(), "planted") {
			t.Errorf("unread answers %s, diagnostics %q", rest, &a.stderr)
		}
	})
	return a
}

// connect starts a bridge to a fake.
func connect(t testing.TB, f *fake, opts Options) *agent {
	opts.Target = resolve(t, f.URL, "")
	return start(t, opts)
}

func (a *agent) send(line string) {
	if _, err := io.WriteString(a.in, line+"\n"); err != nil {
		a.t.Fatal(err)
	}
}

func (a *agent) next() jsontext.Value {
	a.t.Helper()
	select {
	case line, open := <-a.lines:
		if open {
			return line
		}
	case <-time.After(patience):
	}
	a.t.Fatal("no answer")
	return nil
}

// finish closes the input and returns the answers that were still to come.
func (a *agent) finish() (rest []jsontext.Value) {
	a.in.Close()
	for line := range a.lines {
		rest = append(rest, line)
	}
	return rest
}

func request(id any, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":%s}`, id, method, params)
}

func (a *agent) ask(method, params string) jsontext.Value {
	a.t.Helper()
	a.send(request(1, method, params))
	return a.next()
}

func (a *agent) call(tool, arguments string) jsontext.Value {
	a.t.Helper()
	return a.ask(methodCallTool, fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// expect checks pairs of a path and the JSON text under it; "" means absent.
func expect(t testing.TB, v jsontext.Value, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := string(at(v, pair[0])); got != pair[1] {
			t.Errorf("%s = %s, want %s, in %.600s", pair[0], got, pair[1], v)
		}
	}
}

func expectRefused(t testing.TB, v jsontext.Value) {
	t.Helper()
	expect(t, v,
		"error.code", "-32602",
		"error.data.error.code", `"bad_request"`,
		"error.data.error.disposition.effects", `"none"`)
}
