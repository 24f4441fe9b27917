package cli

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

func TestAnUpstreamKeyIsReplacedWhileTheDocumentIsBroken(t *testing.T) {
	var sent string
	upstream := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		sent = r.Header.Get("X-Api-Key")
	}))
	defer upstream.Close()
	dir := t.TempDir()
	save := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	forwarded := forwardedAPI{url: upstream.URL, headers: []string{"X-Api-Key=file:" + save("key", "first-key")}}
	forwarded.spec.path = save("openapi.yaml", `{openapi: 3.1.0, info: {title: T, version: "1"},
  paths: {/a: {get: {operationId: a, responses: {200: {description: d}}}}}}`)
	cmd := new(cobra.Command)
	cmd.SetContext(t.Context())
	var log strings.Builder
	srv, err := api.NewServer(api.Service(server.NewService(forwarded.source(cmd, ""))), api.Options{
		Unauthenticated: true, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	save("openapi.yaml", "")
	save("key", "second-key")
	srv.Reload()
	srv.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost/a", nil))
	if sent != "second-key" || !strings.Contains(log.String(), "not reloaded") {
		t.Errorf("the upstream got %q, and the log has:\n%s", sent, &log)
	}
}
