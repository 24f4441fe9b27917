package graph_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	ifCommit  = "Lockstep-If-Graph-Commit"
	readSlugs = `query slugs() { match { $h: Hut } return { $h.slug } }`
	setBeds   = `query set($n: I32) { update Hut set { beds: $n } where slug = "alp" }`
)

func (c client) ask(format string, values ...any) reply {
	return c.post("/query", args{"query": fmt.Sprintf(format, values...)})
}

func (c client) tell(format string, values ...any) reply {
	return c.post("/mutate", args{"query": fmt.Sprintf(format, values...)})
}

func TestQueryRules(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	head := c.head("main")
	both := readSlugs + setBeds
	c.post("/query", args{"query": both, "name": "slugs"}).is(200, column("h.slug", "alp", "bog", "col", "dam"))
	c.post("/query", args{"query": both}).invalid("name")
	c.post("/query", args{"query": both, "name": "slug"}).invalid("slugs")
	c.post("/query", args{"query": ""}).invalid("")
	c.post("/query", args{"query": readSlugs, "branch": "nope"}).refused(404, "not_found", "nope")
	c.post("/query", args{"query": readSlugs, "snapshot": unknownID}).refused(404, "not_found", "")
	c.post("/query", args{"query": readSlugs, "branch": "main", "snapshot": head}).invalid("not both")
	c.post("/query", args{"query": readSlugs, "params": args{"n": 1}}).invalid("n")
	c.post("/query", args{"query": setBeds, "params": args{"n": 1}}).invalid("mutate")
	c.post("/mutate", args{"query": readSlugs}).invalid("query")
	c.post("/mutate", args{"query": setBeds}).invalid("n")
	c.post("/mutate", args{"query": setBeds, "params": args{"n": "many"}}).invalid("n")
	c.post("/mutate", args{"query": setBeds, "params": args{"n": 201}}).invalid("beds")
	c.post("/mutate", args{"query": setBeds, "params": args{"n": 1}, "branch": "nope"}).
		refused(404, "not_found", "nope")
	c.post("/mutate", args{"query": setBeds, "params": args{"n": 40}}).is(200, `{"affected_nodes":1,"commit":null}`)
	c.ask("query q() {\n match { $h: Hutt } return { $h.slug } }").
		invalid("Hut").is(400, `{"diagnostic":{"line":2,"column":14}}`)
	c.ask("query q() { match }").is(400, `{"diagnostic":{"line":1,"column":19}}`)

	const exact = "18446744073709551615"
	const echo = `query q($n: U64) { match { $h: Hut } return { $n as z, $h.slug as a } limit 1 }`
	r := c.post("/query", args{"query": echo, "params": args{"n": jsontext.Value(exact)}})
	if got, want := string(r.at("rows")), `[{"z":`+exact+`,"a":"alp"}]`; got != want {
		t.Errorf("rows = %s, want %s, with every digit and in column order: %s", got, want, r.body)
	}
}

func TestStoredQueries(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	c.get("/queries").is(200, `{"queries":[
		{"name":"beds","mutation":false,"description":"One hut's beds.","instruction":"Give the slug."},
		{"name":"both"},{"name":"ends","params":[],"description":"<absent>"},
		{"name":"extend","mutation":true},{"name":"far"},{"name":"find"},
		{"name":"kinds","params":[
			{"name":"b","kind":"bool","nullable":false,"item_kind":"<absent>","vector_dim":"<absent>"},
			{"kind":"int"},{"kind":"bigint"},{"kind":"float"},
			{"kind":"date"},{"kind":"datetime","nullable":true},{"kind":"blob"},
			{"kind":"vector","vector_dim":2},{"kind":"list","item_kind":"string"}]},
		{"name":"legs"},{"name":"raze"},{"name":"resize"},{"name":"sketch"},{"name":"wet"}]}`)
	resize := args{"s": "alp", "n": 1}
	c.post("/queries/ends", nil).is(200, `{"row_count":1}`)
	c.post("/queries/beds", args{"params": args{"s": "nope"}}).is(200, `{"rows":[],"row_count":0,"commit":"<absent>"}`)
	c.post("/queries/nope", nil).refused(404, "not_found", "")
	c.post("/queries/ends", args{"expect_mutation": true}).invalid("read")
	c.post("/queries/resize", args{"params": resize, "expect_mutation": false}).invalid("mutation")
	c.post("/queries/resize", args{"params": resize, "snapshot": c.head("main")}).invalid("snapshot")
	c.post("/queries/resize", args{"params": resize, "expect_mutation": true}).
		is(200, `{"query_name":"resize","affected_nodes":1}`)
}

func TestCommitCondition(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	for path, body := range map[string]args{
		"/mutate":         {"query": setBeds, "params": args{"n": 40}},
		"/queries/resize": {"params": args{"s": "alp", "n": 40}},
	} {
		head, conditional := c.head("main"), path+"/if-graph-commit"
		c.with(ifCommit, head).post(path, body).invalid("if-graph-commit")
		c.with(ifCommit, "").post(path, body).invalid("")
		c.post(conditional, body).invalid(ifCommit)
		c.with(ifCommit, "").post(conditional, body).invalid(ifCommit)
		c.with(ifCommit, "main").post(conditional, body).invalid(ifCommit)
		c.with(ifCommit, head).with(ifCommit, head).post(conditional, body).invalid(ifCommit)
		// The mutation changes nothing, and the condition counts all the same.
		c.with(ifCommit, unknownID).post(conditional, body).
			is(412, `{"precondition_failure":{"expected":%q,"actual":%q}}`, unknownID, head)
		c.with(ifCommit, head).post(conditional, body).is(200, `{"commit":null}`)
		c.with(ifCommit, strings.ToLower(head)).post(conditional, body).is(200, `{"commit":null}`)
	}
	conditional := c.with(ifCommit, c.head("main"))
	conditional.post("/queries/ends/if-graph-commit", nil).invalid("read")
	conditional.post("/mutate/if-graph-commit", args{"query": readSlugs}).invalid("")
	conditional.post("/mutate/if-graph-commit", args{"query": "branch create x"}).invalid("condition")
}

func TestRacingWritersMakeOneCommit(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	head := c.head("main")
	replies := make([]reply, 16)
	var racers sync.WaitGroup
	gun := make(chan struct{})
	for i := range replies {
		racers.Go(func() {
			<-gun
			write := args{"query": setBeds, "params": args{"n": i}}
			replies[i] = c.with(ifCommit, head).post("/mutate/if-graph-commit", write)
		})
	}
	close(gun)
	racers.Wait()
	after := c.head("main")
	winners := 0
	for i, r := range replies {
		if r.status != 200 {
			r.is(412, `{"precondition_failure":{"expected":%q,"actual":%q}}`, head, after)
			continue
		}
		winners++
		r.is(200, `{"commit":{"graph_commit_id":%q,"parent_commit_id":%q}}`, after, head)
		c.post("/queries/beds", args{"params": args{"s": "alp"}}).is(200, `{"rows":[{"beds":%d}]}`, i)
	}
	if winners != 1 {
		t.Errorf("%d writers won, want 1", winners)
	}
	c.get("/commits").is(200, `{"commits":[{},{},{}]}`)
}

func TestBranchStatements(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	base := c.head("main")
	const nothing = `"affected_nodes":0,"affected_edges":0,"actor_id":"admin"`
	c.tell(`branch create "a/b";`).
		is(200, `{"branch":"a/b","commit":null,"outcome":{"kind":"created","merge":"<absent>"},`+nothing+`}`)
	c.tell(`branch create a`).refused(409, "conflict", "")
	c.resize("a/b", "alp", 1)
	tip := c.resize("a/b", "bog", 2)
	c.tell(`branch create c from "a/b"`).is(200, `{}`)
	c.tell(`branch create d from commit %q`, tip).is(200, `{}`)
	if c.head("c") != tip || c.head("d") != tip {
		t.Error("a branch does not start where it was told to")
	}
	c.ask(`branch list`).is(200, column("name", "a/b", "c", "d", "main")).is(200, `{"graph_commit_id":"<absent>"}`)
	c.ask(`branch merge-base c`).is(200, `{
		"columns":["merge_base","source_commit_id","target_commit_id","source","target","merge_base_commit_id"],
		"rows":[{"merge_base":%q,"source_commit_id":%q,"target_commit_id":%[1]q}]}`, base, tip)

	token := c.ask(`branch diff c limit 1`).is(200, `{
		"columns":["kind","type","id","op","before","after"],"graph_commit_id":"<absent>",
		"rows":[{"kind":"node","type":"Hut","id":"alp","op":"update",
			"before":{"properties":{"beds":40}},"after":{"properties":{"beds":1}}}]}`).text("page", "next_page_token")
	c.ask(`branch diff c into main after page %q`, token).
		is(200, `{"rows":[{"id":"bog"}],"page":{"next_page_token":"<absent>"}}`)
	c.ask(`branch diff d after page %q`, token).invalid("")
	c.ask(`branch diff c after page ""`).invalid("")
	c.ask(`branch diff c limit 0`).invalid("limit")
	c.ask(`branch diff c limit 8193`).invalid("limit")

	c.ask(`branch merge c dry run`).is(200, `{"rows":[{"outcome":"fast_forward","source":"c","target":"main"}]}`)
	held := c.tell(`branch merge c as commit`).
		is(200, `{"outcome":{"kind":"merged","merge":"fast_forward"},"commit":{"kind":"unpublished"}}`).commit()
	c.tell(`commit drop %q`, held).is(200, `{"branch":"main","commit":null,"outcome":{"kind":"dropped"},`+nothing+`}`)
	held = c.tell(`branch merge c as commit`).commit()
	c.tell(`commit publish %q`, held).is(200, `{"branch":"main","outcome":{"kind":"published"},
		"commit":{"graph_commit_id":%q,"kind":"published"}}`, held)
	c.tell(`branch merge c`).
		is(200, `{"branch":"main","commit":null,"outcome":{"kind":"merged","merge":"already_up_to_date"}}`)
	c.resize("c", "alp", 2)
	c.resize("d", "alp", 3)
	c.ask(`branch merge c into d dry run`).is(409, `{"merge_conflicts":[{"entity_id":"alp"}]}`)
	c.tell(`branch delete c`).is(200, `{"branch":"c","outcome":{"kind":"deleted"}}`)
	c.tell(`branch delete c`).refused(404, "not_found", "c")

	// An empty name must never stand for main.
	for _, write := range []string{
		`branch create ""`, `branch create e from ""`, `branch create e from commit ""`,
		`branch delete ""`, `branch merge d into ""`, `branch merge "" into d`,
	} {
		if r := c.tell("%s", write); r.status != 400 && r.status != 404 {
			t.Errorf("%s: %d %s", write, r.status, r.body)
		}
	}
	c.ask(`branch diff "" into d`).invalid("")
}

func TestStatementsStandAlone(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	c.branch("b")
	csv := fmt.Sprintf(`load csv %q into edge:Trail mode append`, c.source("t.csv", "dam,alp,9\n"))
	extras := args{"name": "x", "params": args{"x": 1}, "branch": "main", "snapshot": c.head("main")}
	for _, tt := range []struct{ path, statement, takes string }{
		{"/query", "branch list", ""},
		{"/query", "branch diff b", ""},
		{"/query", "branch merge-base b", ""},
		{"/query", "branch merge b dry run", ""},
		{"/query", "explain " + readSlugs, "branch snapshot"},
		{"/query", "explain " + csv, "branch"},
		{"/mutate", "branch create c", ""},
		{"/mutate", "branch delete b", ""},
		{"/mutate", "branch merge b", ""},
		{"/mutate", `commit publish "x"`, ""},
		{"/mutate", `commit drop "x"`, ""},
		{"/mutate", csv, "branch"},
	} {
		other := map[string]string{"/query": "/mutate", "/mutate": "/query"}[tt.path]
		c.post(other, args{"query": tt.statement}).invalid(tt.path[1:])
		for name, value := range extras {
			r := c.post(tt.path, args{"query": tt.statement, name: value})
			if strings.Contains(tt.takes, name) {
				r.is(200, `{}`)
			} else {
				r.invalid(name)
			}
		}
	}
}

func TestExplain(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	c.ask(`explain query q($s: String) { match { $h: Hut { slug: $s } } return { $h.beds } }`).
		is(200, `{"query_name":"q","graph_commit_id":%q,"columns":["step","node","detail"]}`, c.head("main"))
	c.ask("explain %s", setBeds).invalid("")
}

func TestLoadCSV(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	head := c.head("main")
	uri := c.source("trails.csv", "km;to;from\n9;alp;dam\n1;bog;dam\n")
	const statement = `load csv %q into edge:Trail mode append delimiter ";" header`
	c.ask("explain "+statement, uri).is(200, `{"columns":["step","node","detail"],"rows":[
		{"node":"CsvSource","detail":{"source":%q,"source_bytes":31,"delimiter":";","header":true}},
		{"node":"Validate"},{"node":"Write","detail":{"type":"Trail","mode":"append"}}]}`, uri)
	if c.head("main") != head {
		t.Error("explain wrote")
	}
	c.tell(statement, uri).is(200, `{"branch":"main","affected_nodes":0,"affected_edges":2,
		"outcome":"<absent>","commit":{"actor_id":"admin"}}`)

	outside := fileURI(tempFile(t, "trails.csv", ""))
	for _, run := range []func(client, string, ...any) reply{
		client.tell,
		func(c client, format string, values ...any) reply { return c.ask("explain "+format, values...) },
	} {
		run(c, statement, outside).invalid("")
		run(c, statement, uri+".missing").refused(424, "external_blob_source", "")
		run(c, `load csv %q into node:Trail mode append`, uri).invalid("Trail")
		run(c, `load csv %q into edge:Trail mode insert`, uri).invalid("insert")
		// Permission comes first, so that a denied caller learns nothing of the files.
		run(c.as("agent"), statement, outside).refused(403, "forbidden", "")
		run(c.as("agent"), statement, uri+".missing").refused(403, "forbidden", "")
	}
	c.post("/query", args{"query": fmt.Sprintf("explain "+statement, uri), "branch": "nope"}).
		refused(404, "not_found", "nope")
}

func TestNoWriteIgnoresACommitCondition(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	c.branch("plan")
	c.resize("plan", "alp", 1)
	proposal, head := c.propose("main", "col"), c.head("main")
	const (
		hut  = `{"type":"Hut","data":{"slug":"elm","grade":"basic","notes":"","pos":[0,0]}}`
		cell = "/blob?entity=node&type=Hut&id=alp&property=map"
	)
	stale := c.with(ifCommit, unknownID)
	for _, r := range []reply{
		stale.post("/load", args{"mode": "merge", "data": hut}),
		stale.send("POST", "/graphs/huts/load/ndjson?mode=merge", "application/x-ndjson", hut),
		stale.post("/branches", args{"name": "other"}),
		stale.post("/branches/merge", args{"source": "plan"}),
		stale.delete("/branches/plan"),
		stale.post("/commits/"+proposal+"/publish", nil),
		stale.delete("/commits/" + proposal),
		stale.send("PUT", "/graphs/huts"+cell, "application/octet-stream", "x"),
		stale.delete(cell),
	} {
		r.invalid(ifCommit)
	}
	c.get("/branches").is(200, `{"branches":["main","plan"]}`)
	c.get("/commits?listing=unpublished").is(200, `{"head_commit_id":%q}`, head).lists(proposal)
}
