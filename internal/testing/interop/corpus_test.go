//go:build interop

package interop

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gosdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/testing/corpus"
	"github.com/lockstep/lockstep/internal/testing/corpus/samples"
)

// listTools wants the strictest client, which compiles every output schema as
// it lists, to accept a server's tools in both dialects. It returns their number.
func listTools(t *testing.T, c *client, program string, args ...string) int {
	t.Helper()
	var counts [2]int
	for i, dialect := range []string{"standard", "portable"} {
		c.t = t
		env := []string{"LOCKSTEP_BEARER_TOKEN=secret"}
		p := start(t, server(program, env, append(args, "--schema-dialect", dialect)...))
		if err := c.do("connect", connection{URL: p.url(t) + "/mcp", Token: "secret"}, &counts[i]); err != nil {
			t.Errorf("%s: %.1000s", p.cmd, err)
		}
		p.stop(os.Kill)
	}
	if counts[0] != counts[1] {
		t.Errorf("the dialects list %v tools", counts)
	}
	return counts[0]
}

func TestCorpusForwarded(t *testing.T) {
	documents := samples.Corpus(t)
	upstream := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("listing tools sent %s upstream", r.URL)
	}))
	defer upstream.Close()
	c, total := newClient(t), 0
	for name, path := range documents {
		t.Run(name, func(t *testing.T) {
			args := []string{"serve", "--spec", path, "--upstream", upstream.URL}
			plain := listTools(t, c, binary(t, "cmd/lockstep"), args...)
			if n := listTools(t, c, binary(t, "cmd/lockstep"), append(args, "--output-schemas")...); n != plain {
				t.Errorf("%d tools with output schemas, %d without", n, plain)
			}
			total += plain
		})
	}
	t.Logf("%d tools in %d documents", total, len(documents))
	if total == 0 {
		t.Error("no document has a tool")
	}
}

func TestCorpusGenerated(t *testing.T) {
	documents := samples.Corpus(t)
	var apis []*corpus.API
	for name, path := range documents {
		api, err := corpus.Generate(name, path)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		apis = append(apis, api)
	}
	program := filepath.Join(t.TempDir(), "server")
	check(t, corpus.Build(t.Context(), program, t.TempDir(), apis))
	c, total := newClient(t), 0
	for _, api := range apis {
		t.Run(api.Name, func(t *testing.T) {
			got := listTools(t, c, program, api.Name)
			if want := len(api.Surface.Tools); got != want {
				t.Errorf("%d tools are listed, want %d", got, want)
			}
			total += got
		})
	}
	t.Logf("%d tools in %d documents", total, len(apis))
}

// The corpus tests prove nothing if the client stops compiling schemas as it lists.
func TestClientRejectsABrokenOutputSchema(t *testing.T) {
	broken := gosdk.NewServer(&gosdk.Implementation{Name: "broken", Version: "1"}, nil)
	broken.AddTool(&gosdk.Tool{
		Name: "get", InputSchema: object{"type": "object"},
		OutputSchema: object{"type": "object", "properties": object{"a": object{"$ref": "#/nowhere"}}},
	}, nil)
	web := httptest.NewServer(gosdk.NewStreamableHTTPHandler(
		func(*http.Request) *gosdk.Server { return broken },
		&gosdk.StreamableHTTPOptions{Stateless: true}))
	defer web.Close()
	err := newClient(t).do("connect", connection{URL: web.URL}, nil)
	if err == nil || !strings.Contains(err.Error(), "#/nowhere") {
		t.Errorf("error = %v, want one about the reference", err)
	}
}
