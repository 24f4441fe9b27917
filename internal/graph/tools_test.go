package graph_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Agents depend on these names. An optional argument ends in "?".
var (
	readTools = map[string]string{
		"health":              "",
		"graphs":              "",
		"schema":              "graph",
		"queries":             "graph",
		"query":               "graph query? name? params? branch? snapshot?",
		"snapshot":            "graph branch?",
		"access":              "graph branch? target_branch?",
		"branches_list":       "graph detailed?",
		"branches_diff":       "graph source target? kind? type? op? page_token? limit?",
		"branches_merge_base": "graph source target?",
		"commits_list":        "graph branch? listing? limit? page_token?",
		"commits_get":         "graph commit_id",
		"commits_changes":     "graph commit_id kind? type? op? page_token? limit?",
		"diff":                "graph from to kind? type? op? page_token? limit?",
		"changes_poll":        "graph branch? cursor? start? kind? type? op? page_token? limit?",
		"blobs_stat":          "graph entity type id property branch? snapshot?",
	}
	writeTools = map[string]string{
		"mutate":          "graph query? name? params? branch? if_graph_commit?",
		"load":            "graph mode data branch? from?",
		"blobs_clear":     "graph entity type id property branch? if_match?",
		"branches_create": "graph name from? from_commit?",
		"branches_delete": "graph name",
		"branches_merge":  "graph source target?",
		"commits_publish": "graph commit_id",
		"commits_drop":    "graph commit_id",
	}
)

func TestToolList(t *testing.T) {
	t.Parallel()
	type schema struct {
		Type       string                    `json:"type"`
		Properties map[string]jsontext.Value `json:"properties"`
		Required   []string                  `json:"required"`
	}
	var tools []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Input       schema `json:"inputSchema"`
		Output      schema `json:"outputSchema"`
		Annotations struct {
			ReadOnly  bool `json:"readOnlyHint"`
			OpenWorld bool `json:"openWorldHint"`
		} `json:"annotations"`
	}
	// The list is the same for a caller who may do nothing.
	listed := start(t).as("stranger").rpc("tools/list", args{})
	if err := json.Unmarshal(listed.at("result", "tools"), &tools); err != nil {
		t.Fatal(err)
	}
	if len(tools) != 24 {
		t.Errorf("%d tools, want 24", len(tools))
	}
	for _, tool := range tools {
		want, known := writeTools[tool.Name]
		if tool.Annotations.ReadOnly {
			want, known = readTools[tool.Name]
		}
		var got []string
		for name := range maps.Keys(tool.Input.Properties) {
			if !slices.Contains(tool.Input.Required, name) {
				name += "?"
			}
			got = append(got, name)
		}
		slices.Sort(got)
		if !known || !slices.Equal(got, slices.Sorted(strings.FieldsSeq(want))) {
			t.Errorf("%s (read-only %v) takes %v, want %q", tool.Name, tool.Annotations.ReadOnly, got, want)
		}
		if tool.Output.Type != "object" || tool.Description == "" || tool.Annotations.OpenWorld {
			t.Errorf("%s: output type %q, description %q, open world %v",
				tool.Name, tool.Output.Type, tool.Description, tool.Annotations.OpenWorld)
		}
	}
}

func TestReadToolsAnswerAsTheirRoutes(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	c.branch("a/b c")
	id := c.resize("a/b c", "alp", 1)
	for _, tt := range []struct {
		tool string
		in   args
		path string
	}{
		{"schema", nil, "/schema"},
		{"queries", nil, "/queries"},
		{"snapshot", args{"branch": "a/b c"}, "/snapshot?branch=a/b+c"},
		{"snapshot", args{"branch": "nope"}, "/snapshot?branch=nope"},
		{"access", args{"branch": "x", "target_branch": "y"}, "/access?branch=x&target_branch=y"},
		{"branches_list", args{"detailed": true}, "/branches?detailed=true"},
		{
			"branches_diff", args{"source": "a/b c", "op": []string{"update", "delete"}},
			"/branches/diff?source=a/b+c&op=update&op=delete",
		},
		{"branches_merge_base", args{"source": "a/b c"}, "/branches/merge-base?source=a/b+c"},
		{"commits_list", args{"limit": 1}, "/commits?limit=1"},
		{"commits_get", args{"commit_id": id}, "/commits/" + id},
		{"commits_get", args{"commit_id": unknownID}, "/commits/" + unknownID},
		{"commits_changes", args{"commit_id": id, "kind": []string{"node"}}, "/commits/" + id + "/changes?kind=node"},
		{"diff", args{"from": "main", "to": id, "type": []string{"Hut"}}, "/diff?from=main&type=Hut&to=" + id},
		{"changes_poll", args{"start": "beginning", "limit": 3}, "/changes?start=beginning&limit=3"},
		{"blobs_stat", alpCell(args{"id": "bog"}), strings.Replace(alpMap, "alp", "bog", 1)},
	} {
		tool, route := c.tool(tt.tool, tt.in), c.get(tt.path)
		tool.is(route.status, route.body)
		route.is(tool.status, tool.body)
	}
	c.tool("health", nil).is(200, `{"status":"ok","version":"test"}`)
	c.tool("graphs", nil).
		is(200, `{"graphs":[{"graph_id":"huts","display_name":"huts","state":"<absent>"},{"graph_id":"open"}]}`)
}

func TestToolsPickTheirRoute(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	head := c.head("main")
	resize := args{"s": "alp", "n": 1}
	const source = `query q($s: String, $n: I32) { update Hut set { beds: $n } where slug = $s }`

	c.tool("query", nil).invalid("name")
	c.tool("mutate", nil).invalid("name")
	c.tool("query", args{"name": "resize", "params": resize}).invalid("mutation")
	c.tool("query", args{"query": source, "params": resize}).invalid("mutate")
	c.tool("query", args{"query": "branch create x"}).invalid("mutate")
	c.tool("mutate", args{"name": "ends"}).invalid("read")
	c.tool("query", args{"name": "resize", "params": resize, "expect_mutation": true}).invalid("expect_mutation")
	c.tool("mutate", args{"name": "resize", "params": resize, "snapshot": head}).invalid("snapshot")
	c.tool("branches_merge", args{"source": "x", "dry_run": true}).invalid("dry_run")
	for _, condition := range []any{"", " ", "head", head + "0", head + "," + head, nil} {
		for _, in := range []args{{"name": "resize"}, {"query": source}} {
			in["params"], in["if_graph_commit"] = resize, condition
			c.tool("mutate", in).invalid("if_graph_commit")
		}
	}
	if c.head("main") != head {
		t.Error("a refused call wrote")
	}

	c.tool("commits_drop", args{"commit_id": c.propose("main", "alp")}).has(200, "{}")
	for _, name := range []string{"a/b c", "merge", "diff", "50%"} {
		c.tool("branches_create", args{"name": name}).is(200, `{"name":%q}`, name)
		c.tool("branches_delete", args{"name": name}).is(200, `{"name":%q,"actor_id":"admin"}`, name)
	}
}

func TestResources(t *testing.T) {
	t.Parallel()
	s := start(t)
	c := s.as("admin")
	read := func(c client, uri string) reply { return c.rpc("resources/read", args{"uri": uri}) }
	content := func(uri, mediaType, text string) {
		t.Helper()
		contents := []args{{"uri": uri, "mimeType": mediaType, "text": text}}
		read(c, uri).is(200, encode(args{"result": args{"contents": contents}}))
	}

	listed := c.rpc("resources/list", args{})
	for _, topic := range []string{"index", "queries", "data", "schema", "search", "changes"} {
		uri := "omnigraph://best-practices/" + topic
		content(uri, "text/markdown", readFile(t, "../../docs/agent/"+topic+".md"))
		if !strings.Contains(listed.body, encode(uri)) {
			t.Errorf("%s is not listed", uri)
		}
	}
	listed.is(200, `{"result":{"resources":[{},{},{},{},{},{},{}]}}`)
	c.rpc("resources/templates/list", args{}).is(200, `{"result":{"resourceTemplates":[
		{"uriTemplate":"omnigraph://graphs/{graph}/schema"},
		{"uriTemplate":"omnigraph://graphs/{graph}/branches"}]}}`)
	content("omnigraph://graphs", "application/json", c.tool("graphs", nil).body)
	content("omnigraph://graphs/huts/branches", "application/json", `{"branches":["main"]}`)
	content("omnigraph://graphs/huts/schema", "text/plain", readFile(t, "testdata/huts.pg"))

	read(c, "omnigraph://best-practices/nope").is(200, `{"error":{"code":-32002}}`)
	read(c, "omnigraph://graphs/nope/schema").
		is(200, `{"error":{"code":-32002,"data":{"status":404,"error":{"code":"not_found"}}}}`)
	read(s.as("stranger"), "omnigraph://graphs/huts/schema").is(200, `{"error":{"code":-32002}}`)
	read(s.as("agent"), "omnigraph://graphs").is(200, `{"error":{"data":{"status":403,"error":{"code":"forbidden"}}}}`)

	instructions := c.rpc("initialize", args{
		"protocolVersion": "2025-11-25", "capabilities": args{}, "clientInfo": args{"name": "test", "version": "1"},
	}).text("result", "instructions")
	place := func(tool string) int { return strings.Index(instructions, "`"+tool+"`") }
	graphs, schema, query := place("graphs"), place("schema"), place("query")
	if graphs < 0 || schema < graphs || query < schema {
		t.Errorf("the instructions do not lead from graphs to schema to query: %s", instructions)
	}
}
