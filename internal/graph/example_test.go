package graph_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// route makes the request that a tool call stands for. It is written apart from
// the document, so that it checks the document.
func (c client) route(tool string, arguments args) reply {
	in := maps.Clone(arguments)
	take := func(name string) string {
		text, _ := in[name].(string)
		delete(in, name)
		return text
	}
	get := func(path string) reply {
		query := url.Values{}
		for name, value := range in {
			query.Set(name, fmt.Sprint(value))
		}
		return c.get(path + "?" + query.Encode())
	}
	switch tool {
	case "query", "mutate":
		path := "/" + tool
		if in["query"] == nil {
			path = "/queries/" + take("name")
		}
		if head := take("if_graph_commit"); head != "" {
			return c.with("Lockstep-If-Graph-Commit", head).post(path+"/if-graph-commit", in)
		}
		return c.post(path, in)
	case "load":
		return c.post("/load", in)
	case "branches_create":
		return c.post("/branches", in)
	case "branches_merge":
		return c.post("/branches/merge", in)
	case "commits_publish":
		return c.post("/commits/"+take("commit_id")+"/publish", nil)
	case "snapshot":
		return get("/snapshot")
	case "changes_poll":
		return get("/changes")
	}
	panic("no route for " + tool)
}

func column(name string, values ...string) string {
	rows := make([]args, len(values))
	for i, value := range values {
		rows[i] = args{name: value}
	}
	return encode(args{"columns": []string{name}, "rows": rows, "row_count": len(rows)})
}

func TestWorkedExample(t *testing.T) {
	transports := map[string]func(client, string, args) reply{"routes": client.route, "tools": client.tool}
	for transport, send := range transports {
		for _, form := range []string{"stored", "source"} {
			t.Run(transport+"/"+form, func(t *testing.T) {
				t.Parallel()
				c := start(t).as("admin")
				workedExample(t, c, func(tool string, in args) reply {
					if form == "source" && (tool == "query" || tool == "mutate") {
						in["query"] = readFile(t, "testdata/huts.gq")
					}
					return send(c, tool, in)
				})
			})
		}
	}
}

func workedExample(t *testing.T, c client, call func(tool string, in args) reply) {
	read := func(name string, params args) reply { return call("query", args{"name": name, "params": params}) }
	resize := func(branch, slug string, beds int) {
		call("mutate", args{"name": "resize", "branch": branch, "params": args{"s": slug, "n": beds}}).
			is(200, `{"affected_nodes":1}`)
	}
	first := call("load", args{"mode": "append", "data": readFile(t, "testdata/huts.ndjson")}).is(200, `{
		"branch":"main","branch_created":false,"base_branch":"<absent>",
		"mode":"append","total_entities":8,"actor_id":"admin",
		"nodes":[{"name":"Hut","entities_loaded":4}],"edges":[{"name":"Trail","entities_loaded":4}],
		"commit":{"graph_manifest_version":2,"graph_branch":"main","actor_id":"admin","kind":"published"}}`).commit()

	read("wet", args{"n": 8}).is(200, `{
		"query_name":"wet","target":{"branch":"main","snapshot":"<absent>"},"graph_commit_id":%q,
		"columns":["h.slug","h.beds"],"row_count":2,
		"rows":[{"h.slug":"bog","h.beds":8},{"h.slug":"alp","h.beds":40}]}`, first)
	read("far", args{"s": "alp"}).is(200, column("b.slug", "dam"))
	read("ends", args{}).is(200, column("h.slug", "dam"))
	read("legs", args{}).is(200, `{"rows":[
		{"a.slug":"alp","n":2,"km":16},{"a.slug":"bog","n":1,"km":7.5},{"a.slug":"col","n":1,"km":3}]}`)
	read("find", args{"q": "lake"}).is(200, column("h.slug", "bog", "alp", "dam"))
	read("both", args{"v": []int{0, 2}, "q": "lake"}).is(200, column("h.slug", "bog", "alp", "col"))

	call("mutate", args{"name": "extend", "params": args{"to": "nowhere"}}).invalid("nowhere")
	call("snapshot", args{}).is(200, `{"graph_branch":"main","graph_commit_id":%q,"graph_manifest_version":2,
		"datasets":[
			{"entity_kind":"node","type_name":"Hut","entity_count":4},
			{"entity_kind":"edge","type_name":"Trail","entity_count":4}]}`, first)
	extended := call("mutate", args{"name": "extend", "params": args{"to": "dam"}}).is(200, `{
		"branch":"main","query_name":"extend","affected_nodes":1,"affected_edges":1,
		"outcome":"<absent>","commit":{"parent_commit_id":%q}}`, first).commit()

	conditional := func() reply {
		return call("mutate", args{"name": "resize", "params": args{"s": "bog", "n": 10}, "if_graph_commit": extended})
	}
	resized := conditional().is(200, `{"affected_nodes":1}`).commit()
	conditional().is(412, `{"code":"precondition_failed","disposition":{"action":"refresh","effects":"none"},
		"precondition_failure":{"expected":%q,"actual":%q}}`, extended, resized)

	call("branches_create", args{"name": "plan"}).
		is(200, `{"name":"plan","from":"main","from_commit_id":%q,"actor_id":"admin"}`, resized)
	resize("plan", "alp", 50)
	resize("main", "alp", 60)
	call("branches_merge", args{"source": "plan"}).is(409, `{"code":"conflict",
		"merge_conflicts":[{"kind":"divergent_update","entity_kind":"node","type_name":"Hut","entity_id":"alp"}]}`)
	resize("main", "alp", 50)
	call("branches_merge", args{"source": "plan"}).is(200, `{"source":"plan","target":"main","outcome":"merged",
		"commit":{"merged_parent_commit_id":%q}}`, c.head("plan"))

	proposal := call("mutate", args{"name": "raze", "params": args{"s": "col"}}).
		is(200, `{"affected_nodes":1,"affected_edges":3,"commit":{"kind":"unpublished"}}`).commit()
	read("ends", args{}).is(200, column("h.slug", "dam"))
	call("query", args{"name": "ends", "snapshot": proposal}).is(200, column("h.slug", "bog", "dam")).
		is(200, `{"target":{"branch":"<absent>","snapshot":%q},"graph_commit_id":%[1]q}`, proposal)
	call("commits_publish", args{"commit_id": proposal}).is(200, `{"graph_commit_id":%q,"kind":"published"}`, proposal)
	read("ends", args{}).is(200, column("h.slug", "bog", "dam"))

	c.do(http.MethodHead, alpMap, nil).has(200, "", "Content-Length", "2")
	c.tool("blobs_stat", alpCell(nil)).is(200, `{"kind":"managed","size":2}`)
	var blocks []string
	for _, changes := range []int{8, 2, 1, 1, 1, 0, 4} {
		blocks = append(blocks, `{"changes":[`+strings.TrimSuffix(strings.Repeat("{},", changes), ",")+`]}`)
	}
	call("changes_poll", args{"start": "beginning"}).
		is(200, `{"blocks":[%s],"caught_up":true}`, strings.Join(blocks, ","))
}
