package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/runtime/forward"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

const token = "agent-token"

// The verdicts that many tests expect.
const (
	badRequest  = "400 bad_request fix none"
	tooLarge    = "413 payload_too_large fix none"
	tooMany     = "429 too_many_requests retry none"
	badGateway  = "502 bad_gateway retry none"
	unavailable = "503 service_unavailable retry none"
	// unknownAfter200 is for a write that succeeded, and whose answer is lost.
	unknownAfter200 = "200 outcome_unknown reconcile unknown"
)

// A fixture is a server for one document, called without a network.
type fixture struct {
	*api.Server
	t   testing.TB
	log *lockedBuffer
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func writeFile(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// compiled takes a document without its first two keys.
func compiled(t testing.TB, yaml string, opts compile.Options) *compile.Result {
	t.Helper()
	path := writeFile(t, "openapi.yaml", "openapi: 3.1.0\ninfo: {title: Test, version: '1'}\n"+yaml)
	result, err := compile.File(path, document.Options{}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// generated returns what the generator writes of a document.
func generated(t testing.TB, yaml string) (result *compile.Result, surfaceJSON []byte) {
	t.Helper()
	result = compiled(t, yaml, compile.Options{})
	surfaceJSON, err := jsonv2.Marshal(result.Surface)
	if err != nil {
		t.Fatal(err)
	}
	return result, surfaceJSON
}

// serve answers every operation with one handler.
func serve(t testing.TB, yaml string, opts api.Options, handler call.Handler) *fixture {
	t.Helper()
	result, surfaceJSON := generated(t, yaml)
	handlers := map[string]api.Handler{}
	for _, op := range result.Surface.Operations {
		handlers[op.ID] = api.Handler(handler)
	}
	return start(t, api.NewService(surfaceJSON, result.Document.JSON(), handlers), opts)
}

// wrap puts the server around a handler of net/http.
func wrap(t testing.TB, yaml string, opts api.Options, handler http.HandlerFunc) *fixture {
	t.Helper()
	result, surfaceJSON := generated(t, yaml)
	return start(t, api.Wrap(surfaceJSON, result.Document.JSON(), handler), opts)
}

// forwardTo puts the server in front of an upstream on loopback.
func forwardTo(t testing.TB, yaml string, opts api.Options, cfg forward.Config, upstream http.HandlerFunc) *fixture {
	t.Helper()
	return forwardWith(t, compiled(t, yaml, compile.Options{Forwarding: true}), opts, startUpstream(t, cfg, upstream))
}

func forwardWith(t testing.TB, result *compile.Result, opts api.Options, upstream server.Upstream) *fixture {
	t.Helper()
	return start(t, api.Service(server.Forwarded(result.Surface, result.Document.JSON(), upstream)), opts)
}

// startUpstream takes cfg.URL for the base path. With no handler, nothing listens.
func startUpstream(t testing.TB, cfg forward.Config, handler http.HandlerFunc) server.Upstream {
	t.Helper()
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	cfg.URL = web.URL + cfg.URL
	if handler == nil {
		web.Close()
	}
	upstream, err := forward.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return upstream
}

// sending configures an upstream to be sent headers, given as --upstream-header takes them.
func sending(t testing.TB, headers ...string) (cfg forward.Config) {
	t.Helper()
	for _, text := range headers {
		header, err := forward.ParseHeader(text)
		if err != nil {
			t.Fatal(err)
		}
		cfg.Headers = append(cfg.Headers, header)
	}
	return cfg
}

func withPolicy(t testing.TB, cedar string) api.Options {
	return api.Options{Policy: api.PolicyFiles{Policy: writeFile(t, "policy.cedar", cedar)}}
}

// start gives the actor "agent" a token and, unless opts has a policy, leave to do anything.
func start(t testing.TB, svc api.Service, opts api.Options) *fixture {
	t.Helper()
	f := &fixture{t: t, log: &lockedBuffer{}}
	if opts.Authenticator == nil {
		opts.Tokens = map[string]string{"agent": token}
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.NewTextHandler(f.log, nil))
	}
	if opts.Policy.Policy == "" {
		opts.Policy.Policy = writeFile(t, "all.cedar", "permit (principal, action, resource);")
	}
	var err error
	if f.Server, err = api.NewServer(svc, opts); err != nil {
		t.Fatal(err)
	}
	return f
}

// request returns an authenticated request. Headers come as name, value pairs.
func request(ctx context.Context, method, target, body string, headers ...string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, method, "http://localhost"+target, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	if body != "" && r.Header["Content-Type"] == nil {
		r.Header.Set("Content-Type", "application/json")
	}
	return r
}

func (f *fixture) send(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	return w
}

func (f *fixture) route(method, target, body string, headers ...string) *httptest.ResponseRecorder {
	return f.send(request(context.Background(), method, target, body, headers...))
}

func message(ctx context.Context, body string, headers ...string) *http.Request {
	headers = append(headers, "Accept", "application/json, text/event-stream")
	return request(ctx, http.MethodPost, "/mcp", body, headers...)
}

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

func callMessage(tool, arguments string) string {
	return rpc("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// An answer is the result of a tool call.
type answer struct {
	IsError           bool
	StructuredContent json.RawMessage
	Content           []json.RawMessage
	// text is that of the first content, and refusal what it says if IsError.
	text    string
	refusal struct {
		Status  int
		Effects string
		Error   json.RawMessage
	}
}

func (f *fixture) call(tool, arguments string) answer {
	return f.callWith(message(context.Background(), callMessage(tool, arguments)))
}

func (f *fixture) callWith(r *http.Request) answer {
	return parseAnswer(f.t, f.send(r).Body.Bytes())
}

func parseAnswer(t testing.TB, reply []byte) answer {
	var message struct{ Result answer }
	var first struct{ Text string }
	if json.Unmarshal(reply, &message) != nil || len(message.Result.Content) == 0 ||
		json.Unmarshal(message.Result.Content[0], &first) != nil {
		t.Errorf("no result in %.300s", reply)
	}
	a := message.Result
	if a.text = first.Text; a.IsError {
		if err := json.Unmarshal([]byte(a.text), &a.refusal); err != nil || a.StructuredContent != nil {
			t.Errorf("malformed refusal %.300s", reply)
		}
	}
	return a
}

type errorBody struct {
	Error, Code string
	Disposition struct{ Action, Effects string }
}

// verdict sums an error up: "404 not_found fix none".
func verdict(status int, body []byte) string {
	var e errorBody
	_ = json.Unmarshal(body, &e) // a body of another form leaves it empty
	return fmt.Sprint(status, " ", e.Code, " ", e.Disposition.Action, " ", e.Disposition.Effects)
}

func (a answer) verdict() string {
	if !a.IsError {
		return "ok"
	}
	return verdict(a.refusal.Status, a.refusal.Error)
}

func (a answer) message() string {
	var e errorBody
	_ = json.Unmarshal(a.refusal.Error, &e) // as in verdict
	return e.Error
}

func routeVerdict(w *httptest.ResponseRecorder) string {
	if w.Code < http.StatusMultipleChoices {
		return "ok"
	}
	return verdict(w.Code, w.Body.Bytes())
}

func writeJSON(w http.ResponseWriter, body string) error {
	w.Header().Set("Content-Type", "application/json")
	_, err := w.Write([]byte(body))
	return err
}

func answerEmpty(_ context.Context, w http.ResponseWriter, _ *call.Request) error {
	return writeJSON(w, "{}")
}

// answerFrom answers with what body holds at the time of the call.
func answerFrom(body *string) call.Handler {
	return func(_ context.Context, w http.ResponseWriter, _ *call.Request) error { return writeJSON(w, *body) }
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectIn(t testing.TB, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: %q is not in %.500s", what, want, got)
	}
}

// notes has one read and one write.
const notes = `
paths:
  /notes:
    get:
      operationId: listNotes
      parameters: [{name: limit, in: query, schema: {type: integer}}]
      responses: {"200": {description: Notes., content: {application/json: {schema: {type: object}}}}}
    post:
      operationId: addNote
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {text: {type: string}, n: {type: integer}, extra: {}}}
      responses: {"200": {description: Done., content: {application/json: {schema: {type: object}}}}}
`
