//go:build unix

package daemon_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestBytesGoInAndOutByCommand(t *testing.T) {
	t.Parallel()
	const admin, writer = "token-of-the-administrator", "token-of-a-mere-writer"
	// The comments make it too large for the plain route, and the edge at its end
	// must arrive in one commit with the node at its start.
	large := `{"type":"Doc","data":{"k":"a b"}}` + "\n" + strings.Repeat("//"+strings.Repeat(" ", 1<<20)+"\n", 33) +
		`{"edge":"Cites","from":"a b","to":"a b"}`
	dir := write(t, t.TempDir(), map[string]string{
		"g.pg": `node Doc { k: String @key  scan: Blob? } edge Cites: Doc -> Doc @card(1..)`,
		"g.cedar": `permit (principal == Lockstep::Actor::"admin", action, resource);
			permit (principal, action == Lockstep::Action::"change", resource);`,
		"graphd.yaml": "graphs: {one: &g {schema: g.pg, policy: g.cedar}, two: *g}",
		"admin.token": admin + "\r\n", "writer.token": writer, "large.ndjson": large, "scan.bin": "\x00\xff\n",
	})
	serve := command(t, dir, "--config", "graphd.yaml")
	serve.Env = append(serve.Env, fmt.Sprintf(`LOCKSTEP_BEARER_TOKENS_JSON={"admin":%q,"writer":%q}`, admin, writer))
	server := start(t, serve)
	as := func(actor, graph string, args ...string) *exec.Cmd {
		return command(t, dir, append(args, "--url", server.url, "--graph", graph, "--token-file", actor+".token")...)
	}
	output := func(cmd *exec.Cmd) string {
		out, err := cmd.Output()
		check(t, err)
		return string(out)
	}

	run(t, as("writer", "one", "load", "large.ndjson"), 1, "403", "bulk_load")
	run(t, as("admin", "one", "load", "large.ndjson"), 0, `"total_entities":2`)
	run(t, as("admin", "one", "blob", "put", "Doc", "a b", "scan", "scan.bin"), 0, `"size":3`)
	run(t, as("admin", "one", "blob", "put", "Doc", "a b", "scan", "g.pg", "--if-match", `"other"`), 1, "412")
	run(t, as("admin", "one", "baseline", "-o", "baseline.ndjson"), 0)
	baseline, err := os.ReadFile(filepath.Join(dir, "baseline.ndjson"))
	check(t, err)
	contains(t, string(baseline), `"resume_cursor"`)

	piped := as("writer", "two", "load", "-")
	piped.Stdin = strings.NewReader(string(baseline))
	run(t, piped, 0, `"total_entities":2`)
	if one, two := output(as("admin", "one", "export")), output(as("admin", "two", "export")); one != two || one == "" {
		t.Errorf("the copy differs:\n%s\n%s", one, two)
	}
	if got := output(as("admin", "two", "blob", "get", "Doc", "a b", "scan", "-o", "-")); got != "\x00\xff\n" {
		t.Errorf("the Blob came back as %q", got)
	}
}

func TestAnAnswerThatBreaksOffIsAFailure(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "event: progress\ndata: {\"read_bytes\":1048576,\"total_bytes\":4194304}\n\n")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	dir := write(t, t.TempDir(), map[string]string{"out": "earlier", "large": ""})
	check(t, os.Truncate(filepath.Join(dir, "large"), 33<<20))
	run(t, command(t, dir, "load", "large", "--graph", "g", "--url", server.URL), 1, "1 of 4 MiB (25%)", "broke off")
	run(t, command(t, dir, "export", "-o", "out", "--graph", "g", "--url", server.URL), 1, "stopped after")
	if kept, _ := os.ReadFile(filepath.Join(dir, "out")); string(kept) != "earlier" {
		t.Errorf("a broken export left %q", kept)
	}
}
