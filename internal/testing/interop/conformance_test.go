//go:build interop

package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/testing/proxy"
)

// serveFixtures serves testdata/conformance.yaml and returns its /mcp URL.
func serveFixtures(t *testing.T, args ...string) string {
	answer := func(status int, mediaType, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", mediaType)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/notes/", answerNote)
	mux.Handle("/text", answer(http.StatusOK, "application/json", `{"text":"Fixed text."}`))
	mux.Handle("/simple-text", answer(http.StatusOK, "text/plain", "Simple text."))
	mux.Handle("/image", answer(http.StatusOK, "image/png", "\x89PNG\r\n\x1a\n"))
	mux.Handle("/bytes", answer(http.StatusOK, "application/octet-stream", "\x00\xff"))
	mux.Handle("/error", answer(http.StatusConflict, "application/json", `{"message":"on purpose"}`))
	upstream := httptest.NewServer(mux)
	t.Cleanup(upstream.Close)
	return serve(t, []string{"LOCKSTEP_BEARER_TOKEN=secret"},
		append(args, "--spec", "testdata/conformance.yaml", "--upstream", upstream.URL, "--output-schemas")...) + "/mcp"
}

// serveFixturesWithoutToken is for the suite, which cannot send one: a proxy
// adds it, and leaves Host and Origin as they are.
func serveFixturesWithoutToken(t *testing.T) string {
	front := httptest.NewUnstartedServer(nil)
	origin := "http://" + front.Listener.Addr().String()
	target, err := url.Parse(serveFixtures(t, "--mcp-allowed-origin", origin,
		"--groups", "+asking", "--policy", "testdata/conformance.cedar"))
	check(t, err)
	front.Config.Handler = proxy.New(func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
		r.Out.Header.Set("Authorization", "Bearer secret")
	})
	front.Start()
	t.Cleanup(front.Close)
	return origin + "/mcp"
}

// manualSection returns the names in code spans in the first column of the
// table under a heading of docs/conformance.md. A name may end in *.
func manualSection(t *testing.T, heading string) (names []string) {
	page, err := os.ReadFile(filepath.Join(checkout, "docs", "conformance.md"))
	check(t, err)
	_, section, _ := strings.Cut(string(page), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
		for _, span := range regexp.MustCompile("`[^`]+`").FindAllString(cell, -1) {
			names = append(names, strings.Trim(span, "`"))
		}
	}
	return names
}

func listed(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // a bad pattern matches nothing
		return matched
	})
}

// Every scenario runs unless the manual says why it does not apply, so that a
// new one cannot be overlooked.
func TestConformance(t *testing.T) {
	endpoint := serveFixturesWithoutToken(t)
	skipped, excused := manualSection(t, "Scenarios that do not apply"), manualSection(t, "Checks that do not apply")
	for _, suite := range []struct {
		pkg, version string
	}{
		{"@modelcontextprotocol/conformance", "2025-11-25"},
		{"conformance-modern", "2026-07-28"},
	} {
		script := filepath.Join("node_modules", suite.pkg, "dist", "index.js")
		list := run(t, node(script, "list", "--server"))
		scenarios := regexp.MustCompile(`- (\S+) \[[^\]]*`+suite.version).FindAllStringSubmatch(list, -1)
		if len(scenarios) == 0 {
			t.Errorf("%s lists no scenario", suite.pkg)
		}
		for _, match := range scenarios {
			if listed(skipped, match[1]) || listed(skipped, suite.version+"/"+match[1]) {
				continue
			}
			t.Run(suite.version+"/"+match[1], func(t *testing.T) {
				dir := t.TempDir()
				// The status does not tell an excused check from another.
				out, _ := node(script, "server", "--url", endpoint, "--scenario", match[1],
					"--spec-version", suite.version, "--output-dir", dir).CombinedOutput()
				reports, _ := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
				if len(reports) != 1 {
					t.Fatalf("no report:\n%s", out)
				}
				judge(t, reports[0], excused)
			})
		}
	}
}

func judge(t *testing.T, report string, excused []string) {
	text, err := os.ReadFile(report)
	check(t, err)
	var checks []struct{ ID, Status, ErrorMessage string }
	check(t, json.Unmarshal(text, &checks, json.MatchCaseInsensitiveNames(true)))
	counts := map[string]int{}
	for _, c := range checks {
		counts[c.Status]++
		if (c.Status == "FAILURE" || c.Status == "WARNING") && !listed(excused, c.ID) {
			t.Errorf("%s: %s: %s", c.ID, c.Status, c.ErrorMessage)
		}
	}
	t.Log(counts)
	if counts["SUCCESS"] == 0 {
		t.Error("no check succeeded")
	}
}

// inspect runs Inspector, which fails on an error result or a strict finding.
func inspect(t *testing.T, endpoint, token string, args ...string) string {
	t.Helper()
	cmd := exec.Command(filepath.Join(scratch, "node_modules", ".bin", "mcp-inspector"),
		"--cli", endpoint, "--transport", "http", "--header", "Authorization: Bearer "+token)
	cmd.Args = append(cmd.Args, args...)
	cmd.Env = append(cmd.Environ(), "MCP_INSPECTOR_SECRET_STORE=memory", "HOME="+t.TempDir())
	return run(t, cmd)
}

func TestInspector(t *testing.T) {
	endpoint := serveFixtures(t)
	for _, era := range []string{"legacy", "modern"} {
		out := inspect(t, endpoint, "secret", "--protocol-era", era,
			"--method", "tools/call", "--tool-name", "get_data", "--tool-args-json", `{"id":"n1"}`)
		if !strings.Contains(out, `"id": "n1"`) {
			t.Errorf("%s: the call gives %s", era, out)
		}
	}
	// The graph API has the richest schemas of those in this repository.
	for _, dialect := range []string{"standard", "portable"} {
		dir := t.TempDir()
		args := []string{"--demo", "--demo-dir", dir, "--schema-dialect", dialect}
		graphd := start(t, server(binary(t, "cmd/graphd"), nil, args...)).url(t)
		token, err := os.ReadFile(filepath.Join(dir, "reader.token"))
		check(t, err)
		for endpoint, token := range map[string]string{
			graphd + "/mcp": strings.TrimSpace(string(token)),
			serveFixtures(t, "--schema-dialect", dialect): "secret",
		} {
			out := inspect(t, endpoint, token, "--method", "tools/list", "--strict")
			if !strings.Contains(out, `"outputSchema"`) {
				t.Errorf("%s: the list is %s", dialect, out)
			}
		}
	}
}

func TestPythonClient(t *testing.T) {
	const want = `{"tools":7,"with_output_schema":["get_data"],"data":{"id":"n1"},` +
		`"image":"image/png","refusal":[true,400],"resource":"Fixed text."}`
	got := strings.TrimSpace(run(t, exec.Command("python", "testdata/client.py", serveFixtures(t), "secret")))
	if got != want {
		t.Errorf("the client saw\n%s\nwant\n%s", got, want)
	}
}
