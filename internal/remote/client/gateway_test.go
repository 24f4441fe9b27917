package client_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/remote/agree"
	"github.com/lockstep/lockstep/internal/remote/client"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

// failing connects, by the routes and by MCP, to a server whose upstream answers
// 500. Gateway sees each call first, and reports whether it has answered.
func failing(t *testing.T, gateway func(http.ResponseWriter) bool) (routes, tools *client.Client) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	spec, policy := filepath.Join(t.TempDir(), "openapi.yaml"), filepath.Join(t.TempDir(), "policy.cedar")
	const allButPeek = `permit (principal, action, resource) unless { context.operation == "peek" };`
	must(os.WriteFile(policy, []byte(allButPeek), 0o600))
	must(os.WriteFile(spec, []byte(`openapi: 3.1.0
info: {title: Notes, version: "1"}
paths:
  /notes:
    get: {operationId: read, responses: &ok {"200": {description: Done.}}}
    head: {operationId: peek, responses: *ok}
    post: {operationId: write, responses: *ok}
`), 0o600))
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "broken", http.StatusInternalServerError)
	}))
	t.Cleanup(upstream.Close)
	svc, err := forwarded(spec, upstream.URL)
	must(err)
	behind, err := listen(svc, api.Options{Policy: api.PolicyFiles{Policy: policy}})
	must(err)
	t.Cleanup(behind.Close)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if isCall := r.URL.Path == "/notes" || bytes.Contains(body, []byte("tools/call")); !isCall || !gateway(w) {
			behind.Config.Handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(web.Close)
	described, err := server.Load(server.Service(svc))
	must(err)
	routes, err = client.Routes(t.Context(), web.URL, described, false, client.Options{Token: token})
	must(err)
	tools, err = client.MCP(t.Context(), web.URL, client.Options{Token: token})
	must(err)
	t.Cleanup(func() { tools.Close() })
	return routes, tools
}

func TestGatewayFailureLeavesAWriteUnknown(t *testing.T) {
	for _, tt := range []struct {
		tool    string
		status  int
		body    string
		unknown bool
	}{
		{"write", 504, "<h1>Gateway Timeout</h1>", true},
		{"write", 303, "", true},
		{"write", 503, `{"disposition":{"effects":"none"}}`, false},
		{"write", 429, "", false},
		{"read", 504, "", false},
	} {
		routes, tools := failing(t, func(w http.ResponseWriter) bool {
			w.WriteHeader(tt.status)
			fmt.Fprint(w, tt.body)
			return true
		})
		for name, c := range map[string]*client.Client{"routes": routes, "mcp": tools} {
			_, err := c.Call(t.Context(), tt.tool, nil)
			refusal, ok := errors.AsType[*client.RefusalError](err)
			unknown := ok && strings.Contains(refusal.Result.Text(), `"effects":"unknown"`)
			if !ok || refusal.Status != tt.status || unknown != tt.unknown {
				t.Errorf("%s %+v: %v", name, tt, err)
			}
		}
	}
}

func TestRefusalsAgreeWhateverTheirPathCarries(t *testing.T) {
	routes, tools := failing(t, func(http.ResponseWriter) bool { return false })
	sides := [2]agree.Side{{Name: "http", Client: routes}, {Name: "mcp", Client: tools}}
	check := agree.Check{Sides: sides, Write: true}
	for tool, status := range map[string]int{"write": 500, "peek": 403} {
		out := check.Run(t.Context(), agree.Call{Tool: tool, Arguments: []byte("{}"), Status: status})
		if out.Verdict != agree.Agree {
			t.Errorf("%s: %s %q", tool, out.Verdict, out.Reasons)
		}
	}
}
