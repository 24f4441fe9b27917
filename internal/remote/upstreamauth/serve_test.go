package upstreamauth

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/runtime/forward"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

// swagger offers the choice of schemes that Gitea's document does.
const swagger = `{swagger: "2.0", info: {title: t, version: "1"},
  securityDefinitions: {Basic: {type: basic}, Query: {type: apiKey, in: query, name: token},
    Sudo: {type: apiKey, in: header, name: Sudo}, Header: {type: apiKey, in: header, name: Authorization}},
  security: [{Basic: []}, {Query: []}, {Sudo: []}, {Header: []}],
  paths: {/user: {get: {operationId: user, responses: {"200": {description: the caller}}}}}}`

func TestThroughAForwardingServer(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var requests int
	users := map[string]string{"token planted-1": "one", "token planted-2": "two"}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests++
		presented := r.Header.Get("Authorization")
		if users[presented] == "" {
			http.Error(w, "unknown "+presented, http.StatusUnauthorized)
		}
		fmt.Fprint(w, users[presented])
	}))
	defer service.Close()

	dir := t.TempDir()
	doc, err := document.Load(write(t, filepath.Join(dir, "api.yaml"), swagger), document.Options{})
	check(err)
	compiled, err := compile.Surface(doc, compile.Options{Forwarding: true})
	check(err)
	t.Setenv("READER", "planted-1")
	write(t, filepath.Join(dir, "agent"), "planted-stale")
	credentials, err := Load(write(t, filepath.Join(dir, "auth.yaml"), `{version: 1, prefix: "token ", actors: {
  reader: {provider: token, source: {env: READER}},
  agent: {provider: token, source: {file: agent}}}}`), Upstream{URL: service.URL, Surface: compiled.Surface})
	check(err)
	forwarder, err := forward.New(forward.Config{URL: service.URL, Credentials: credentials})
	check(err)
	front, err := api.NewServer(api.Service(server.Forwarded(compiled.Surface, doc.JSON(), forwarder)), api.Options{
		Tokens: map[string]string{"reader": "of-reader", "agent": "of-agent", "admin": "of-admin"},
		Logger: slog.New(slog.DiscardHandler),
	})
	check(err)

	// ask calls the route if there is no body, and otherwise /mcp.
	ask := func(actor, body, want string, sent int) {
		t.Helper()
		req := httptest.NewRequest(http.MethodGet, "http://localhost/user", nil)
		if body != "" {
			req = httptest.NewRequest(http.MethodPost, "http://localhost/mcp", strings.NewReader(body))
			req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"*/*"}}
		}
		req.Header.Set("Authorization", "Bearer of-"+actor)
		w := httptest.NewRecorder()
		front.ServeHTTP(w, req)
		if got := fmt.Sprint(w.Code, " ", w.Body); !strings.Contains(got, want) || requests != sent {
			t.Errorf("%s got %s after %d requests, want %s after %d", actor, got, requests, want, sent)
		}
	}
	const tool = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"user"}}`
	ask("admin", "", "403 ", 0)
	ask("admin", tool, `\"status\":403`, 0)
	ask("reader", "", "200 one", 1)
	ask("agent", "", "401 unknown token [redacted]", 2)
	ask("agent", tool, "unknown token [redacted]", 3)
	write(t, filepath.Join(dir, "agent"), "planted-2")
	ask("agent", tool, `"text":"two"`, 4)
	ask("reader", tool, `"text":"one"`, 5)
}
