//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestGraphTools has each official client call every tool of the demo for a
// success and for a refusal, and read every resource. The clients check each
// result against the tool's output schema, and the server against the document.
func TestGraphTools(t *testing.T) {
	for _, library := range libraries {
		t.Run(string(library), func(t *testing.T) {
			dir := t.TempDir()
			graphd := start(t, server(binary(t, "cmd/graphd"), nil, "--demo", "--demo-dir", dir, "--check-responses"))
			url := graphd.url(t) + "/mcp"
			token, err := os.ReadFile(filepath.Join(dir, "admin.token"))
			check(t, err)
			c := connect(t, connection{Library: library, URL: url, Token: strings.TrimSpace(string(token))})
			callEveryGraphTool(t, c)
			readEveryGraphResource(t, c)
			if log := graphd.String(); strings.Contains(log, "level=WARN") || strings.Contains(log, "level=ERROR") {
				t.Error("graphd logged a complaint")
			}
		})
	}
}

func callEveryGraphTool(t *testing.T, c *client) {
	succeeded, refused := map[string]bool{}, map[string]bool{}
	// call requires a success, and then a refusal of the same call with one
	// argument changed.
	call := func(name string, arguments object, status int, argument string, value any) object {
		t.Helper()
		if name != "health" && name != "graphs" {
			arguments["graph"] = "space"
		}
		result := c.call(name, arguments).Structured
		succeeded[name] = result != nil
		arguments[argument] = value
		if r := c.refused(name, arguments); r.Status != status || at(r.Error, "disposition", "effects") != "none" {
			t.Errorf("%s with %s %v: %+v, want status %d", name, argument, value, r, status)
		}
		refused[name] = true
		return result
	}
	want := func(got, want any) {
		t.Helper()
		if got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	const unknown = "01ARZ3NDEKTSV4RRFFQ69G5FAV"
	const paint = `query paint($image: Blob) { update Body set { image: $image } where name = "Io" }`
	propose := func(name string) any {
		source := `query forget($name: String) as commit { delete Body where name = $name }`
		done := call("mutate", object{"query": source, "params": object{"name": name}}, 404, "branch", "nope")
		return at(done, "commit", "graph_commit_id")
	}
	cell := func() object {
		return object{"entity": "node", "type": "Body", "id": "Io", "property": "image", "branch": "work"}
	}

	want(call("health", object{}, 400, "extra", 1)["status"], "ok")
	want(at(call("graphs", object{}, 400, "extra", 1), "graphs", 0, "graph_id"), "space")
	call("schema", object{}, 404, "graph", "nope")
	want(at(call("queries", object{}, 404, "graph", "nope"), "queries", 0, "mutation"), true)
	want(call("access", object{"branch": "main"}, 400, "branch", "")["actor_id"], "admin")
	visitors := object{"name": "visitors", "params": object{"body": "Titan"}}
	want(at(call("query", visitors, 400, "name", "add_mission"), "rows", 0, "mission"), "Voyager 1")
	want(at(call("query", object{"query": "branch list"}, 400, "query", "branch lost"), "rows", 0, "name"), "main")
	head := call("snapshot", object{}, 404, "branch", "nope")["graph_commit_id"]

	call("branches_create", object{"name": "work"}, 409, "from", "main")
	painting := object{
		"query": paint, "params": object{"image": "base64:aGk="}, "branch": "work", "if_graph_commit": head,
	}
	painted := at(call("mutate", painting, 412, "if_graph_commit", head), "commit", "graph_commit_id")
	want(call("blobs_stat", cell(), 404, "id", "Titan")["size"], 2.0)
	want(call("blobs_clear", cell(), 412, "if_match", "*")["kind"], "null")
	juno := `{"type":"Mission",` +
		`"data":{"name":"Juno","agency":"NASA","launched":"2011-08-05","summary":"Orbits Jupiter."}}`
	loaded := call("load", object{"mode": "append", "data": juno, "branch": "work"}, 409, "mode", "append")
	want(loaded["total_entities"], 1.0)
	visit := object{"mission": "Juno", "body": "Jupiter", "year": 2016, "how": "orbit"}
	recording := object{"name": "record_visit", "params": visit, "branch": "work"}
	want(call("mutate", recording, 400, "if_graph_commit", "")["affected_edges"], 1.0)

	want(at(call("branches_list", object{"detailed": true}, 400, "detailed", "very"), "details", 1, "from"), "main")
	want(at(call("branches_diff", object{"source": "work"}, 404, "target", "nope"), "changes", 0, "id"), "Juno")
	base := call("branches_merge_base", object{"source": "work"}, 404, "source", "nope")
	want(at(base, "merge_base", "graph_commit_id"), head)
	history := call("commits_list", object{"limit": 1}, 400, "listing", "unpublished")
	want(at(history, "commits", 0, "graph_commit_id"), head)
	want(call("commits_get", object{"commit_id": painted}, 404, "commit_id", unknown)["graph_branch"], "work")
	changed := call("commits_changes", object{"commit_id": painted}, 400, "type", []string{"Nope"})
	want(at(changed, "changes", 0, "op"), "update")
	edges := call("diff", object{"from": "work", "to": head, "kind": []string{"edge"}}, 404, "to", unknown)
	want(at(edges, "changes", 0, "op"), "delete")
	want(call("changes_poll", object{"start": "beginning"}, 400, "cursor", "x")["caught_up"], true)

	want(call("branches_merge", object{"source": "work"}, 400, "target", "work")["outcome"], "fast_forward")
	call("branches_delete", object{"name": "work"}, 400, "name", "main")
	won, lost := propose("Eris"), propose("Ceres")
	want(call("commits_publish", object{"commit_id": won}, 412, "commit_id", lost)["kind"], "published")
	want(len(call("commits_drop", object{"commit_id": lost}, 409, "commit_id", won)), 0)

	tools := c.tools()
	want(len(tools), 24)
	for _, tool := range tools {
		if !succeeded[tool.Name] || !refused[tool.Name] || tool.OutputSchema == nil {
			t.Errorf("%s: succeeded %v, refused %v, output schema %v",
				tool.Name, succeeded[tool.Name], refused[tool.Name], tool.OutputSchema)
		}
	}
}

func readEveryGraphResource(t *testing.T, c *client) {
	var listed struct {
		Resources []struct {
			URI string `json:"uri"`
		} `json:"resources"`
		Templates []struct {
			URI string `json:"uriTemplate"`
		} `json:"resourceTemplates"`
	}
	check(t, c.do("listResources", nil, &listed))
	check(t, c.do("listResourceTemplates", nil, &listed))
	var uris []string
	for _, r := range listed.Resources {
		uris = append(uris, r.URI)
	}
	for _, r := range listed.Templates {
		uris = append(uris, strings.ReplaceAll(r.URI, "{graph}", "space"))
	}
	if len(uris) != 9 {
		t.Errorf("resources %v, want nine", uris)
	}
	for _, uri := range uris {
		var read struct {
			Contents []content `json:"contents"`
		}
		check(t, c.do("readResource", object{"uri": uri}, &read))
		if len(read.Contents) != 1 || read.Contents[0].Text == "" || read.Contents[0].MimeType == "" {
			t.Errorf("%s: %+v", uri, read)
		}
	}
	if err := c.do("readResource", object{"uri": "omnigraph://graphs/nope/schema"}, nil); err == nil {
		t.Error("the schema of an unknown graph was read")
	}
}
