//go:build unix

package daemon_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/graph/daemon"
)

// The test binary is graphd when this variable is set.
const beGraphd = "GRAPHD_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(beGraphd) != "" {
		os.Exit(daemon.Main())
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Fatalf("missing %q in:\n%s", want, text)
		}
	}
}

func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	check(t, err)
	cmd := exec.Command(self, args...)
	cmd.Dir = dir
	cmd.Env = []string{beGraphd + "=1", "GORACE=atexit_sleep_ms=0", "LOCKSTEP_LISTEN=127.0.0.1:0"}
	return cmd
}

// run requires an exit status, and words in the output.
func run(t *testing.T, cmd *exec.Cmd, status int, wanted ...string) {
	t.Helper()
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Fatalf("%v: exit status %d, want %d:\n%s", cmd.Args[1:], got, status, out)
	}
	contains(t, string(out), wanted...)
}

// A process is a graphd that serves.
type process struct {
	t    *testing.T
	cmd  *exec.Cmd
	url  string
	done chan struct{}

	mu  sync.Mutex
	out bytes.Buffer
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	check(t, cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // stop reads ProcessState
	}()
	t.Cleanup(func() { p.stop(syscall.SIGKILL) })
	p.url = p.await(`listening on (\S+)\n`)[1]
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(text)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

func (p *process) await(pattern string) []string {
	p.t.Helper()
	for re := regexp.MustCompile(pattern); ; {
		if match := re.FindStringSubmatch(p.output()); match != nil {
			return match
		}
		select {
		case <-p.done:
			p.t.Fatalf("graphd ended before printing %q:\n%s", pattern, p.output())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (p *process) stop(signal syscall.Signal) int {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// send returns the status and body of a GET, or of a POST if there is a body.
func (p *process) send(token, path, body string) string {
	p.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequest(method, p.url+path, strings.NewReader(body))
	check(p.t, err)
	req.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Lockstep-Http-Api": {"1"}, "Content-Type": {"application/json"},
	}
	res, err := http.DefaultClient.Do(req)
	check(p.t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	check(p.t, err)
	return fmt.Sprintf("%d %s", res.StatusCode, text)
}

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestUsage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, command(t, dir), 2, "one of --config FILE and --demo")
	run(t, command(t, dir, "--demo", "--config", "x"), 2, "one of --config FILE and --demo")
	run(t, command(t, dir, "--demo", "--mcp-allow-writes"), 2, "unknown flag")
	run(t, command(t, dir, "backup", "to"), 2, "--config is required")
	run(t, command(t, dir, "--version"), 0, "graphd version")
	run(t, command(t, dir, "completion", "bash"), 0, "bash completion")
}

func TestConfigIsRefused(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"": "names no graph",
		"graphs:\n  a: {schema: a.pg, query: [a.gq]}":            "c.yaml:2:",
		"graphs:\n  a: {schema: a.pg}\n  a: {schema: b.pg}":      "c.yaml:3:",
		"graphs:\n  a: {schema: a.pg}\n  A: {schema: b.pg}":      "differ only in case",
		"graphs:\n  ../a: {schema: a.pg}":                        `graph id "../a"`,
		"graphs:\n  a:":                                          "has no schema",
		"graphs:\n  a: {schema: a.pg}":                           "no credentials",
		"graphs:\n  a: {schema: a.pg, policy: a.cedar}":          "a policy needs credentials",
		"graphs:\n  a: {schema: a.pg, sources: [/srv/csv]}\n":    "not a URI prefix",
		"graphs:\n  a: {schema: a.pg}\n---\ngraphs: {b: {}}\n\n": "one YAML document",
	} {
		dir := write(t, t.TempDir(), map[string]string{"c.yaml": config})
		run(t, command(t, dir, "--config", "c.yaml"), 1, want)
		if left, _ := os.ReadDir(dir); len(left) != 1 {
			t.Errorf("%q left files behind: %v", config, left)
		}
	}
}

func TestServeBackUpAndRestore(t *testing.T) {
	t.Parallel()
	home := write(t, t.TempDir(), map[string]string{
		"c.yaml": "\ufeffdata: db\r\npolicy: all.cedar\r\ngraphs:\r\n" +
			"  notes: {schema: n.pg, policy: all.cedar}\r\n  2031: {schema: missing.pg}",
		"n.pg": "node Note { text: String @key }", "all.cedar": "permit (principal, action, resource);",
	})
	elsewhere := t.TempDir()
	graphd := func(args ...string) *exec.Cmd {
		cmd := command(t, elsewhere, append(args, "--config", filepath.Join(home, "c.yaml"))...)
		cmd.Env = append(cmd.Env, "LOCKSTEP_BEARER_TOKEN=secret")
		return cmd
	}
	add := func(p *process, text string) {
		contains(t, p.gq("mutate", `{ insert Note { text: "`+text+`" } }`, ""), "200 ")
	}
	notes := func(p *process) string {
		return p.gq("query", `{ match { $n: Note } return { $n.text as t } }`, "")
	}

	p := start(t, graphd())
	p.await(`graph unavailable.*2031.*missing.pg`)
	contains(t, p.send("secret", "/graphs", ""), `"graph_id":"2031"`, `"state":"blocked"`, `"state":"ready"`)
	run(t, graphd(), 1, filepath.Join(home, "db"))
	add(p, "kept")
	run(t, graphd("backup", "copy"), 1, "wrote copy/notes.db", "graph 2031:")
	run(t, graphd("backup", "copy", "--graph", "notes"), 1, "exists already")
	run(t, graphd("restore", "copy", "--graph", "notes"), 1, filepath.Join(home, "db"))
	add(p, "later")

	// Neither the lock nor an acknowledged write depends on a clean exit.
	p.stop(syscall.SIGKILL)
	p = start(t, graphd())
	contains(t, notes(p), `"rows":[{"t":"kept"},{"t":"later"}]`)
	if status := p.stop(syscall.SIGTERM); status != 0 {
		t.Fatalf("exit status %d after SIGTERM:\n%s", status, p.output())
	}

	run(t, graphd("restore", "copy", "--graph", "notes"), 0, "notes.db")
	contains(t, notes(start(t, graphd())), `"rows":[{"t":"kept"}]`)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	cwd := t.TempDir()
	const dir = "the demo's $HOME"
	token := func(actor string) string {
		path := filepath.Join(cwd, dir, actor+".token")
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
			t.Fatalf("%s: %v, %v, want mode 0600", path, info, err)
		}
		text, err := os.ReadFile(path)
		check(t, err)
		return strings.TrimSpace(string(text))
	}
	p := start(t, command(t, cwd, "--demo", "--demo-dir", dir))
	agent := token("agent")
	const juno = `{"branch":%q,
		"params":{"name":"Juno","agency":"NASA","launched":"2011-08-05","summary":"Orbits Jupiter."}}`
	contains(t, p.send(agent, "/graphs/space/queries/add_mission", fmt.Sprintf(juno, "main")), "403 ")
	contains(t, p.send(token("reader"), "/graphs/space/branches", `{"name":"juno"}`), "403 ")
	contains(t, p.send(agent, "/graphs/space/branches", `{"name":"juno"}`), "200 ")
	contains(t, p.send(agent, "/graphs/space/queries/add_mission", fmt.Sprintf(juno, "juno")), `"affected_nodes":1`)
	const visit = `{"branch":"juno","params":{"mission":"Juno","body":"Jupiter","year":2016,"how":"orbit"}}`
	contains(t, p.send(agent, "/graphs/space/queries/record_visit", visit), `"affected_edges":1`)
	contains(t, p.send(agent, "/graphs/space/branches/merge", `{"source":"juno"}`), "403 ", "approval_required")
	for query, want := range map[string][2]string{
		"itinerary":    {`{"mission":"Dawn"}`, `"body":"Ceres"`},
		"satellites":   {`{"body":"Pluto"}`, `"name":"Charon"`},
		"unvisited":    {`{}`, `"name":"Eris"`},
		"most_visited": {`{}`, `"rows":[{"body":"Jupiter","missions":5}`},
		"find_bodies":  {`{"words":"lakes of methane"}`, `"rows":[{"name":"Titan"`},
	} {
		contains(t, p.send(agent, "/graphs/space/queries/"+query, `{"params":`+want[0]+`}`), want[1])
	}

	t.Run("the printed commands work", func(t *testing.T) {
		if _, err := exec.LookPath("curl"); err != nil {
			t.Skip(err)
		}
		printed := p.await(`(?s)claude mcp add.*mcpServers` + strings.Repeat(`.*\n  (curl [^\n]*)\n`, 3))[1:]
		for i, want := range []string{"Cassini-Huygens", `"structuredContent"`, `"outcome":"fast_forward"`} {
			sh := exec.Command("sh", "-c", printed[i])
			sh.Env = []string{"PATH=" + os.Getenv("PATH")}
			run(t, sh, 0, want)
		}
	})
	head := p.send(agent, "/graphs/space/snapshot", "")
	p.stop(syscall.SIGTERM)
	if strings.Contains(p.output(), agent) {
		t.Error("a token was printed")
	}

	p = start(t, command(t, cwd, "--demo", "--demo-dir", dir))
	contains(t, p.send(agent, "/graphs/space/snapshot", ""), "200 ", head)
	contains(t, p.send(agent, "/graphs/space/branches", ""), `["juno","main"]`)
}

func TestAGraphWhosePolicyDoesNotLoadIsBlocked(t *testing.T) {
	t.Parallel()
	dir := write(t, t.TempDir(), map[string]string{
		"c.yaml": `
policy: admin.cedar
graphs:
  action: {schema: n.pg, policy: action.cedar}
  data: {schema: n.pg, policy: admin.cedar, policy_data: missing.yaml}
  sound: {schema: n.pg, policy: admin.cedar}
  syntax: {schema: n.pg, policy: syntax.cedar}`,
		"n.pg":         "node Note { text: String @key }",
		"admin.cedar":  `permit (principal == Lockstep::Actor::"admin", action, resource);`,
		"action.cedar": `permit (principal, action in [Lockstep::Action::"read", Lockstep::Action::"raed"], resource);`,
		"syntax.cedar": "permit (principal, action, resource)",
	})
	cmd := command(t, dir, "--config", "c.yaml")
	cmd.Env = append(cmd.Env, `LOCKSTEP_BEARER_TOKENS_JSON={"admin":"first","reader":"second"}`)
	p := start(t, cmd)
	listed := p.send("first", "/graphs", "")
	contains(t, listed, `"sound","state":"ready"`)
	for _, id := range []string{"action", "data", "syntax"} {
		contains(t, listed, `"`+id+`","state":"blocked"`)
		contains(t, p.send("first", "/graphs/"+id+"/schema", ""), "403 ")
		contains(t, p.send("first", "/graphs/"+id+"/access", ""), "503 ", "graph_unavailable")
		unknown := p.send("second", "/graphs/unknown/access", "")
		if got := p.send("second", "/graphs/"+id+"/access", ""); got != unknown {
			t.Errorf("%s answers a stranger %s, want %s", id, got, unknown)
		}
	}
}
