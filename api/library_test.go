package api_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// A library is a server of testdata/library.yaml, for the tests of access.
type library struct {
	t      *testing.T
	server *api.Server
	// runs counts the calls that a handler carried out.
	runs atomic.Int64

	mu  sync.Mutex
	log bytes.Buffer
}

// service has handlers that answer with what they saw.
func (l *library) service() api.Service {
	doc, err := document.Load("testdata/library.yaml", document.Options{})
	l.check(err)
	compiled, err := compile.Surface(doc, compile.Options{})
	l.check(err)
	surface, err := json.Marshal(compiled.Surface)
	l.check(err)
	handlers := map[string]api.Handler{}
	for _, op := range compiled.Surface.Operations {
		handlers[op.ID] = func(ctx context.Context, w http.ResponseWriter, req *call.Request) error {
			switch {
			case op.ID == "auditShelf":
				if err := api.Authorize(ctx, api.Question{Action: "audit"}); err != nil {
					return err
				}
			case op.ID == "getBook" && req.Params[1] == "lost":
				return api.Unknown(ctx)
			case op.ID == "getHours" && req.Params[0] == "panic-day":
				panic(req.Params[0])
			}
			l.runs.Add(1)
			w.Header().Set("Content-Type", "application/json")
			_, err := fmt.Fprintf(w, `{"actor":%q,"params":"%v"}`, api.CallerOf(ctx).Actor, req.Params)
			return err
		}
	}
	return api.NewService(surface, doc.JSON(), handlers)
}

func openLibrary(t *testing.T, opts api.Options) *library {
	t.Helper()
	l, err := tryLibrary(t, opts)
	l.check(err)
	return l
}

func tryLibrary(t *testing.T, opts api.Options) (l *library, err error) {
	l = &library{t: t}
	opts.Logger = slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
	if l.server, err = api.NewServer(l.service(), opts); err == nil {
		t.Cleanup(func() { l.check(l.server.Shutdown(context.Background())) })
	}
	return l, err
}

func (l *library) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *library) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.log.Write(p)
}

func (l *library) logged() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.log.String()
}

// An errand is one request, in the terms of each transport.
type errand struct {
	route, tool, arguments string
	// resource is empty for a write.
	resource string
}

// An answer is what every transport must agree on.
type answer struct {
	status int
	body   string
	// challenge and retry are the WWW-Authenticate and Retry-After headers.
	challenge, retry string
}

// says tells whether the answer has the status, and the text in its body.
func (a answer) says(status int, text string) bool {
	return a.status == status && strings.Contains(a.body, text)
}

// send serves one request. Headers are "Name: value" lines; an empty token is none.
func (l *library) send(r *http.Request, token string, headers ...string) *httptest.ResponseRecorder {
	r.Host = "localhost:8080"
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for _, line := range headers {
		if name, value, _ := strings.Cut(line, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Add(name, value)
		}
	}
	w := httptest.NewRecorder()
	l.server.ServeHTTP(w, r)
	return w
}

func (l *library) listTools(token string, headers ...string) *httptest.ResponseRecorder {
	return l.send(mcpRequest("tools/list", "{}"), token, headers...)
}

func routeRequest(route string) *http.Request {
	method, target, _ := strings.Cut(route, " ")
	return httptest.NewRequest(method, target, nil)
}

func mcpRequest(method, params string) *http.Request {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	r := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body))
	r.Header = http.Header{
		"Content-Type":         {"application/json"},
		"Accept":               {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2025-11-25"},
	}
	return r
}

func (l *library) answerOf(status int, body []byte, header http.Header) answer {
	l.t.Helper()
	canonical := jsontext.Value(bytes.Clone(body))
	l.check(canonical.Canonicalize())
	return answer{status, string(canonical), header.Get("WWW-Authenticate"), header.Get("Retry-After")}
}

func (l *library) byRoute(e errand, token string, headers ...string) answer {
	l.t.Helper()
	w := l.send(routeRequest(e.route), token, append(headers, "Lockstep-Http-Api: 1")...)
	return l.answerOf(w.Code, w.Body.Bytes(), w.Header())
}

func (l *library) byTool(e errand, token string, headers ...string) answer {
	l.t.Helper()
	params := fmt.Sprintf(`{"name":%q,"arguments":%s}`, e.tool, cmp.Or(e.arguments, "{}"))
	return l.fromMCP(l.send(mcpRequest("tools/call", params), token, headers...))
}

func (l *library) byResource(e errand, token string, headers ...string) answer {
	l.t.Helper()
	params := fmt.Sprintf(`{"uri":"library://%s"}`, e.resource)
	return l.fromMCP(l.send(mcpRequest("resources/read", params), token, headers...))
}

// fromMCP takes the route's answer out of a reply.
func (l *library) fromMCP(w *httptest.ResponseRecorder) answer {
	l.t.Helper()
	if w.Code != http.StatusOK {
		return l.answerOf(w.Code, w.Body.Bytes(), w.Header())
	}
	var reply struct {
		Result struct {
			IsError  bool
			Content  []struct{ Text string }
			Contents []struct{ Text string }
		}
		Error struct{ Data jsontext.Value }
	}
	l.check(json.Unmarshal(w.Body.Bytes(), &reply, json.MatchCaseInsensitiveNames(true)))
	text := []byte(reply.Error.Data)
	if blocks := append(reply.Result.Content, reply.Result.Contents...); len(blocks) > 0 {
		if text = []byte(blocks[0].Text); !reply.Result.IsError {
			return l.answerOf(http.StatusOK, text, nil)
		}
	}
	var refusal struct {
		Status int            `json:"status"`
		Error  jsontext.Value `json:"error"`
	}
	if json.Unmarshal(text, &refusal) != nil || refusal.Status == 0 {
		l.t.Fatalf("the reply is neither a result nor a refusal: %s", w.Body)
	}
	return l.answerOf(refusal.Status, refusal.Error, nil)
}

// everyWay sends an errand by each transport, wants one answer, and returns it.
// It also wants a handler to have run exactly when the answer is a success.
func (l *library) everyWay(e errand, token string, headers ...string) answer {
	l.t.Helper()
	before := l.runs.Load()
	want := l.byRoute(e, token, headers...)
	others := map[string]answer{"tool": l.byTool(e, token, headers...)}
	if e.resource != "" {
		others["resource"] = l.byResource(e, token, headers...)
	}
	for transport, got := range others {
		// Once a request is inside /mcp, its refusal has no headers to challenge with.
		if want.status == http.StatusForbidden {
			got.challenge = want.challenge
		}
		if got != want {
			l.t.Errorf("%s: the %s gets %+v, the route %+v", e.route, transport, got, want)
		}
	}
	runs := int64(0)
	if want.status == http.StatusOK {
		runs = int64(1 + len(others))
	}
	if got := l.runs.Load() - before; got != runs {
		l.t.Errorf("%s: status %d, and handlers ran %d times", e.route, want.status, got)
	}
	return want
}

// saveSetting writes a file of settings and returns its path. Content that is
// no string is written as JSON.
func saveSetting(t *testing.T, name string, content any) string {
	t.Helper()
	text, err := json.Marshal(content)
	if s, ok := content.(string); ok {
		text = []byte(s)
	}
	path := filepath.Join(t.TempDir(), name)
	if err = cmp.Or(err, os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}
