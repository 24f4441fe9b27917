//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const bridgeToken = "token-of-the-agent"

// A bridged is an official client with `lockstep mcp` as its child.
type bridged struct {
	*client
	search bool
}

// An opener starts a bridge that has its configuration in home.
type opener func(home string, args ...string) bridged

// eachBridge starts a server in each tool mode, and runs test for each library.
func eachBridge(t *testing.T, program string, args []string, test func(t *testing.T, url string, open opener)) {
	for _, mode := range []string{"all", "search"} {
		t.Run(mode, func(t *testing.T) {
			env := []string{"LOCKSTEP_BEARER_TOKEN=" + bridgeToken, "LOCKSTEP_TOOL_MODE=" + mode}
			url := start(t, server(binary(t, program), env, args...)).url(t)
			for _, library := range libraries {
				t.Run(string(library), func(t *testing.T) {
					test(t, url, func(home string, args ...string) bridged {
						return bridged{connect(t, connection{
							Library: library, Command: append([]string{binary(t, "cmd/lockstep"), "mcp"}, args...),
							Env: map[string]string{"LOCKSTEP_HOME": home, "LOCKSTEP_TOKEN": bridgeToken},
						}), mode == "search"}
					})
				})
			}
		})
	}
}

// route returns the call that reaches a tool of the kind "read" or "write".
func (b bridged) route(kind, name string, arguments object) (string, object) {
	if b.search {
		return "call_" + kind + "_tool", object{"name": name, "arguments": arguments}
	}
	return name, arguments
}

func (b bridged) run(kind, name string, arguments object) object {
	b.t.Helper()
	return b.call(b.route(kind, name, arguments)).Structured
}

func (b bridged) expectUnsent(kind, name string, arguments object) {
	b.t.Helper()
	name, arguments = b.route(kind, name, arguments)
	b.expectThrown("callTool", object{"name": name, "arguments": arguments})
}

func (b bridged) expectThrown(method string, params object) {
	b.t.Helper()
	err := b.do(method, params, nil)
	if err == nil || !strings.Contains(err.Error(), "bridge") || !strings.Contains(err.Error(), "code -32602") {
		b.t.Errorf("%s(%v): %v, want the bridge's refusal", method, params, err)
	}
}

func TestBridgeToGraphd(t *testing.T) {
	policy := save(t, "all.cedar", "permit (principal, action, resource);")
	schema := save(t, "notes.pg", "node Note { name: String @key }")
	graph := fmt.Sprintf("{schema: %q, policy: %q}", schema, policy)
	config := save(t, "graphd.yaml",
		fmt.Sprintf("{data: data, policy: %q, graphs: {north: %s, south: %[2]s}}", policy, graph))
	eachBridge(t, "cmd/graphd", []string{"--config", config}, func(t *testing.T, url string, open opener) {
		home := filepath.Dir(save(t, "config.yaml", fmt.Sprintf(`{version: 1, targets: {t: {kind: server, `+
			`endpoint: %q, contract: "1", default_graph: north, auth: {provider: token, source: {file: token}}}}}`,
			url)))
		check(t, os.WriteFile(filepath.Join(home, "token"), []byte(bridgeToken+"\n"), 0o600))
		insert := object{
			"query":  "query add($name: String) { insert Note { name: $name } }",
			"params": object{"name": t.Name()},
		}
		list := object{"query": "query all() { match { $n: Note } return { $n.name } }"}

		b := open(home, "--target", "t")
		if slices.ContainsFunc(b.tools(), func(tool tool) bool { return tool.Annotations["readOnlyHint"] != true }) {
			t.Error("a write is listed")
		}
		b.expectUnsent("write", "mutate", insert)
		b.expectUnsent("read", "schema", object{"graph": "south"})
		b.expectThrown("readResource", object{"uri": "omnigraph://graphs/south/schema"})
		var listing struct {
			Contents []content `json:"contents"`
		}
		check(t, b.do("readResource", object{"uri": "omnigraph://graphs"}, &listing))
		for _, graphs := range []string{fmt.Sprint(b.run("read", "graphs", object{})), listing.Contents[0].Text} {
			if !strings.Contains(graphs, "north") || strings.Contains(graphs, "south") {
				t.Errorf("the graphs are %s", graphs)
			}
		}

		writer := open(home, "--target", "t", "--graph", "south", "--write")
		writer.run("write", "mutate", insert)
		south := fmt.Sprint(writer.run("read", "query", list)["rows"])
		north := fmt.Sprint(b.run("read", "query", list)["rows"])
		if !strings.Contains(south, t.Name()) || north != "[]" {
			t.Errorf("south has %s, and north %s", south, north)
		}
	})
}

func TestBridgeToCatalog(t *testing.T) {
	args := []string{"--groups", "+mutation", "--policy", save(t, "all.cedar", "permit (principal, action, resource);")}
	eachBridge(t, "examples/catalog", args, func(t *testing.T, url string, open opener) {
		b := open(t.TempDir(), "--url", url)
		found := b.run("read", "search", object{"query": "workforce_features"})
		if found["total"] != 5.0 {
			t.Errorf("search = %v", found)
		}
		first := at(found, "searchResults", 0, "entity", "urn")
		tag := object{"tag_urns": []string{"urn:li:tag:reviewed"}, "entity_urns": []any{first}}
		b.expectUnsent("write", "add_tags", tag)
		if r := b.refused(b.route("read", "get_lineage", object{"urn": "urn:li:tag:none"})); r.Status != 404 {
			t.Errorf("an unknown urn gives %+v", r)
		}
		if got := open(t.TempDir(), "--url", url, "--write").run("write", "add_tags", tag); got["success"] != true {
			t.Errorf("add_tags = %v", got)
		}
	})
}
