package bridge_test

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/testing/proxy"
)

const token = "planted-agent-token"

var eras = []string{"2025-11-25", "2026-07-28"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// directory returns a new directory that holds files, and a policy that permits everything.
func directory(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "all.cedar"), []byte("permit (principal, action, resource);"), 0o600))
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func program(t *testing.T, dir string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(),
		"LOCKSTEP_HOME="+dir, "LOCKSTEP_TOKEN="+token, "LOCKSTEP_BEARER_TOKEN="+token, "LOCKSTEP_LISTEN=127.0.0.1:0")
	return cmd
}

// serve starts a server and returns its URL.
func serve(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := program(t, dir, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // killed as the test ends
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	address, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !ok {
		t.Fatalf("%s ended with %v: %s", args[0], cmd.Wait(), &stderr)
	}
	return address
}

// A session is the official client with a bridge as its child.
type session struct {
	*mcp.ClientSession
	t      *testing.T
	search bool
}

func open(t *testing.T, dir, era, mode string, args ...string) session {
	t.Helper()
	transport := &mcp.CommandTransport{Command: program(t, dir, append([]string{"lockstep", "mcp"}, args...)...)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	s, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: era})
	check(t, err)
	if got := s.InitializeResult().ProtocolVersion; got != era {
		t.Fatalf("negotiated %s, want %s", got, era)
	}
	return session{s, t, mode == "search"}
}

// close also checks that the bridge exits with status 0.
func (s session) close() { check(s.t, s.Close()) }

func (s session) tools() (names []string) {
	list, err := s.ListTools(s.t.Context(), nil)
	check(s.t, err)
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// refused is the outcome of what the bridge does not admit.
const refused = "error -32602"

func outcome(t *testing.T, err error) string {
	e, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		t.Fatal(err)
	}
	return fmt.Sprint("error ", e.Code)
}

// direct returns the text of a tool's result, or the code of the error.
func (s session) direct(tool, arguments string) string {
	var values map[string]any
	check(s.t, json.Unmarshal([]byte(arguments), &values))
	result, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: values})
	if err != nil {
		return outcome(s.t, err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

// call is direct, or in search mode goes through the tool for the kind "read" or "write".
func (s session) call(kind, tool, arguments string) string {
	if s.search {
		return s.direct("call_"+kind+"_tool", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	}
	return s.direct(tool, arguments)
}

func (s session) read(uri string) string {
	result, err := s.ReadResource(s.t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return outcome(s.t, err)
	}
	return result.Contents[0].Text
}

func has(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %.400s, want %s in it", got, want)
	}
}

// This test and the next have each mode in each era between them.
func TestOfficialClientWithGraphd(t *testing.T) {
	for mode, era := range map[string]string{"all": eras[0], "search": eras[1]} {
		dir := directory(t, map[string]string{
			"notes.pg": "node Note { name: String @key }",
			"graphd.yaml": `data: data
policy: all.cedar
graphs:
  north: {schema: notes.pg, policy: all.cedar}
  south: {schema: notes.pg, policy: all.cedar}`,
		})
		config := fmt.Sprintf(`{version: 1, targets: {t: {
  kind: server, endpoint: %q, contract: "1", default_graph: north,
  auth: {provider: token, source: {env: LOCKSTEP_TOKEN}}}}}`,
			serve(t, dir, "graphd", "--config", "graphd.yaml", "--tool-mode", mode))
		home := directory(t, map[string]string{"config.yaml": config})
		t.Run(mode+"/"+era, func(t *testing.T) {
			insert := fmt.Sprintf(`{"query":"query add() { insert Note { name: \"%s\" } }"}`, era)
			const list = `{"query":"query all() { match { $n: Note } return { $n.name } }"}`
			const north = `{"graphs":[{"graph_id":"north","display_name":"north"}]}`

			s := open(t, home, era, mode, "--target", "t", "--as", "default")
			defer s.close()
			has(t, s.call("write", "mutate", insert), refused)
			has(t, s.call("read", "schema", `{}`), "node Note")
			has(t, s.call("read", "schema", `{"graph":"south"}`), refused)
			has(t, s.call("read", "graphs", `{}`), north)
			has(t, s.read("omnigraph://graphs"), north)
			has(t, s.read("omnigraph://graphs/north/schema"), "node Note")
			has(t, s.read("omnigraph://graphs/south/schema"), refused)
			has(t, s.read("omnigraph://best-practices/index"), "#")
			tools := s.tools()
			if len(tools) == 0 || slices.Contains(tools, "mutate") || slices.Contains(tools, "call_write_tool") {
				t.Errorf("the tools are %q", tools)
			}
			if s.search {
				has(t, s.call("read", "mutate", insert), "is a write")
				names := s.direct("call_read_tool", `{"name":"graphs","fields":["graphs.display_name"]}`)
				has(t, names, `{"graphs":[{"display_name":"north"}]}`)
				has(t, s.direct("call_read_tool", `{"name":"graphs","fields":["graphs"]}`), north)
				has(t, s.direct("describe_tool", `{"name":"commits_get"}`), `"required":["commit_id"]`)
				has(t, s.direct("describe_tool", `{"name":"mutate"}`), refused)
				found := s.direct("search_tools", `{"query":"delete a branch"}`)
				if !strings.Contains(found, "branches_list") || strings.Contains(found, "branches_delete") {
					t.Errorf("found %s", found)
				}
			}

			writer := open(t, home, era, mode, "--target", "t", "--graph", "south", "--write")
			defer writer.close()
			has(t, writer.call("write", "mutate", insert), `"affected_nodes":1`)
			has(t, writer.call("read", "query", list), era)
			has(t, s.call("read", "query", list), `"rows":[]`)
		})
	}
}

func TestOfficialClientWithCatalog(t *testing.T) {
	const urn = "urn:li:dataset:(urn:li:dataPlatform:postgres,warehouse.raw.person,PROD)"
	const tag = `{"tag_urns":["urn:li:tag:reviewed"],"entity_urns":["` + urn + `"]}`
	dir := directory(t, nil)
	for mode, era := range map[string]string{"all": eras[1], "search": eras[0]} {
		address := serve(t, dir, "catalog", "--groups", "+mutation", "--policy", "all.cedar", "--tool-mode", mode)
		t.Run(mode+"/"+era, func(t *testing.T) {
			s := open(t, dir, era, mode, "--url", address)
			defer s.close()
			if got, want := len(s.tools()), map[string]int{"all": 6, "search": 3}[mode]; got != want {
				t.Errorf("%d tools, want %d", got, want)
			}
			has(t, s.call("read", "search", `{"query":"workforce_features"}`), `"total":5`)
			has(t, s.call("read", "get_lineage", `{"urn":"urn:li:tag:none"}`), `"status":404`)
			has(t, s.call("write", "add_tags", tag), refused)

			writer := open(t, dir, era, mode, "--url", address+"/mcp", "--write")
			defer writer.close()
			has(t, writer.call("write", "add_tags", tag), `"success":true`)
		})
	}
}

func TestReadThatBecomesAWriteDoesNotRun(t *testing.T) {
	var ran atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"run":%d}`, ran.Add(1))
	}))
	defer upstream.Close()
	const document = `openapi: 3.1.0
info: {title: t, version: "1"}
paths: {/tidy: {%s: {operationId: tidy, responses: {"200": {description: done}}}}}`
	dir := directory(t, map[string]string{
		"get.yaml":  fmt.Sprintf(document, "get"),
		"post.yaml": fmt.Sprintf(document, "post"),
	})
	var deployed atomic.Pointer[url.URL]
	deploy := func(spec string) {
		address := serve(t, dir, "lockstep", "serve", "--spec", spec, "--upstream", upstream.URL, "--policy=all.cedar")
		u, err := url.Parse(address)
		check(t, err)
		deployed.Store(u)
	}
	front := httptest.NewServer(proxy.New(func(r *httputil.ProxyRequest) { r.SetURL(deployed.Load()) }))
	defer front.Close()

	deploy("get.yaml")
	reader := open(t, dir, eras[0], "all", "--url", front.URL)
	writer := open(t, dir, eras[1], "all", "--url", front.URL, "--write")
	defer reader.close()
	defer writer.close()
	has(t, reader.direct("tidy", "{}"), `"run":1`)
	has(t, writer.direct("tidy", "{}"), `"run":2`)
	deploy("post.yaml")
	has(t, reader.direct("tidy", "{}"), "precondition_failed")
	has(t, reader.direct("tidy", "{}"), refused)
	has(t, writer.direct("tidy", "{}"), "precondition_failed")
	has(t, writer.direct("tidy", "{}"), `"run":3`)
}
