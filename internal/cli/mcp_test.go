package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spf13/cobra"
)

func TestBridgeAndCredentialsCommands(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Error(w, r.Header.Get("Authorization")+" as "+r.Header.Get("Lockstep-If-Actor"), http.StatusUnauthorized)
	}))
	defer server.Close()
	home := t.TempDir()
	t.Setenv("LOCKSTEP_HOME", home)
	t.Setenv("LOCKSTEP_TOKEN", "planted-in-env")
	config := strings.ReplaceAll(`version: 1
profiles:
  work: {token_endpoint: URL/token, grant: token_exchange, organization_id: org,
    auth: {provider: token, source: {store: {}}}}
targets:
  kept: {kind: server, endpoint: URL, default_graph: huts, auth: {provider: token, source: {store: {}}}}
  open: {kind: server, endpoint: URL, auth: {provider: anonymous}}
  live: {kind: managed, profile: work, endpoint: URL, resource: URL/mcp, unscoped: true}
  disk: {kind: direct}
`, "URL", server.URL)
	if err := os.WriteFile(filepath.Join(home, "config.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}

	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for _, step := range []struct {
		args, stdin      string
		status, requests int
		want             string
	}{
		{"mcp", ping, 2, 0, "--target NAME or --url URL"},
		{"mcp --target open --url " + server.URL, ping, 2, 0, "exactly one of"},
		{"mcp --target open --wait 0s", ping, 2, 0, "must be more than zero"},
		{"mcp --url ftp://localhost", ping, 2, 0, "--url must be a URL"},
		{"mcp --target kept --graph=", ping, 2, 0, "--graph is empty"},
		{"mcp --target open", ping, 1, 0, "needs --graph or a default_graph"},
		{"mcp --target disk --graph huts", ping, 1, 0, "target_kind_unsupported"},
		{"mcp --target live --as agent", ping, 1, 0, "--as is refused"},
		{"mcp --target kept", ping, 1, 0, "lockstep credentials set --target kept --stdin"},
		{"mcp --target open --graph huts", "", 0, 0, ""},
		{"mcp --target open --graph huts --as agent", ping, 0, 1, `"error":"as agent"`},
		{"mcp --url " + server.URL + "/mcp", ping, 0, 1, `"error":"Bearer [redacted] as"`},

		{"credentials", "", 2, 0, "set, status, remove"},
		{"credentials set --target kept", "planted-1", 2, 0, "give --stdin"},
		{"credentials set --target kept planted-1", "", 2, 0, "standard input"},
		{"credentials set --stdin", "planted-1", 2, 0, "--target NAME or --profile NAME"},
		{"credentials set --target kept --stdin", "\n", 1, 0, "missing or empty"},
		{"credentials set --target open --stdin", "planted-1", 1, 0, "does not use a stored token"},
		{"credentials set --target live --stdin", "planted-1", 1, 0, "use --profile work"},
		{"credentials set --target kept --stdin", "planted-1\n", 0, 0, "stored for " + server.URL},
		{"credentials set --target kept --stdin", "planted-2", 1, 0, "--replace"},
		{"credentials set --target kept --stdin --replace", "planted-2", 0, 0, "stored"},
		{"credentials status --target kept", "", 0, 0, "generation"},
		{"credentials status", "", 0, 0, `profile "work": no token`},
		{"mcp --target kept", ping, 0, 1, "`lockstep credentials set --target kept --stdin --replace`, then restart"},
		{"credentials set --profile work --stdin", "planted-3", 0, 0, "/token"},
		{"mcp --target live", ping, 0, 1, "`lockstep credentials set --profile work --stdin --replace`, then restart"},
		{"credentials remove --target kept", "", 0, 0, "removed"},
		{"credentials remove --target kept", "", 1, 0, "no stored token"},
	} {
		root := &cobra.Command{Use: "lockstep"}
		root.AddCommand(mcpCommand(), credentialsCommand())
		out := expectRun(t, root, step.args, step.stdin, step.status, step.want)
		if sent := int(requests.Swap(0)); sent != step.requests || strings.Contains(out, "planted") {
			t.Errorf("%s: %q after %d requests; want no token, after %d", step.args, out, sent, step.requests)
		}
	}
}
