package graph_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

const newHut = `{"type":"Hut","data":{"slug":"elm","grade":"basic","notes":"New","pos":[5,5]}}`

func TestSharedRouteRules(t *testing.T) {
	t.Parallel()
	c := start(t).as("admin")
	nobody := client{server: c.server, graph: "huts"}
	nobody.send(http.MethodGet, "/healthz", "", "").
		has(200, `{"status":"ok","version":"test"}`, "Lockstep-Http-Api", "1")
	nobody.send(http.MethodHead, "/healthz", "", "").has(200, "", "Lockstep-Http-Api", "1")
	nobody.get("/schema").refused(401, "unauthorized", "")
	c.with("Lockstep-Http-Api", "2").get("/schema").refused(400, "api_contract_mismatch", "")
	c.with("Lockstep-If-Actor", "agent").get("/schema").refused(412, "actor_mismatch", "")
	c.get("/schema").is(200, encode(args{"schema_source": readFile(t, "testdata/huts.pg")}))
	c.get("/schema?branch=main").invalid("branch")
	c.delete(alpMap + "&branch=").invalid("branch")
	c.post("/schema", nil).refused(405, "method_not_allowed", "")
	c.on("nope").get("/schema").refused(404, "not_found", "")
	c.send(http.MethodPost, "/graphs/huts/query", "text/plain", readSlugs).refused(415, "unsupported_media_type", "")
	c.post("/query", args{"query": readSlugs + strings.Repeat(" ", 1<<20)}).
		is(413, `{"code":"payload_too_large","resource_limit":{"limit":1048576}}`)
	for path, body := range map[string]args{
		"/query": {"query": readSlugs}, "/mutate": {"query": setBeds}, "/queries/ends": {},
		"/load":     {"mode": "merge", "data": ""},
		"/branches": {"name": "b"}, "/branches/merge": {"source": "b"}, "/export": {}, "/changes/baseline": {},
	} {
		body["extra"] = 1
		c.post(path, body).invalid("extra")
	}
}

func TestLoadRoutes(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	ndjson := func(query, data string) reply {
		return c.send(http.MethodPost, "/graphs/huts/load/ndjson?"+query, "application/x-ndjson", data)
	}
	ndjson("", newHut).invalid("mode")
	ndjson("mode=append&branch=b", newHut).refused(404, "not_found", "b")
	ndjson("mode=append&branch=b&from=main", newHut+"\n{").is(400, `{"diagnostic":{"line":2}}`)
	c.get("/branches").is(200, `{"branches":["main"]}`)
	ndjson("mode=append&branch=b&from=main", newHut).
		is(200, `{"branch":"b","base_branch":"main","branch_created":true,"edges":[],"total_entities":1}`)
	ndjson("mode=append&branch=b", newHut).
		is(409, `{"code":"conflict","key_conflict":{"entity_kind":"node","type_name":"Hut","entity_id":"elm"}}`)
	ndjson("mode=merge&branch=b&from=nope", newHut).
		is(200, `{"base_branch":"<absent>","branch_created":false,"total_entities":1,"commit":null}`)
	ndjson("mode=overwrite", newHut).invalid("")

	// Loads may be larger than other bodies.
	padding := "//" + strings.Repeat(" ", 1<<20) + "\n"
	ndjson("mode=merge", padding+newHut).is(200, `{"total_entities":1}`)
	c.post("/load", args{"mode": "merge", "data": padding + newHut}).is(200, `{"total_entities":1}`)
}

func TestExportLoadsAgain(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	export := c.post("/export", nil)
	export.has(200, export.body, "Content-Type", "application/x-ndjson")
	fresh := start(t).as("admin")
	fresh.post("/load", args{"mode": "append", "data": export.body}).is(200, `{"total_entities":8}`)
	fresh.post("/export", args{"branch": "main"}).has(200, export.body)
	fresh.get(alpMap).has(200, "hi")

	trails := c.post("/export", args{"type_names": []string{"Trail"}}).body
	if strings.Count(trails, "\n") != 4 || !strings.HasSuffix(export.body, trails) {
		t.Errorf("the trails are not the last four lines of the export:\n%s", trails)
	}
	c.post("/export", args{"type_names": []string{"Nope"}}).invalid("Nope")
	c.post("/export", args{"branch": "nope"}).refused(404, "not_found", "nope")
}

func TestBranchRoutes(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	head := c.head("main")
	create := func(in args) reply { return c.post("/branches", in) }
	for _, name := range []string{"main", "", " a", "a\n", strings.Repeat("é", 101)} {
		create(args{"name": name}).invalid("")
	}
	create(args{"name": "a/b"}).is(200, `{}`)
	for _, name := range []string{"a/b", "a", "a/b/c", "main/x"} {
		create(args{"name": name}).refused(409, "conflict", "")
	}
	create(args{"name": "c", "from": "nope"}).refused(404, "not_found", "nope")
	create(args{"name": "c", "from": "main", "from_commit": head}).invalid("not both")
	create(args{"name": "c", "from_commit": c.propose("main", "alp")}).refused(409, "branch_start_refusal", "")
	create(args{"name": "c", "from_commit": head}).is(200, `{"name":"c","from":"main","from_commit_id":%q}`, head)
	c.get("/branches").is(200, `{"branches":["a/b","c","main"],"details":"<absent>"}`)
	c.get("/branches?detailed=true").is(200, `{"details":[
		{"name":"a/b","head":{"graph_commit_id":%q},"from":"main","from_commit_id":%[1]q},{"name":"c"},
		{"name":"main","from":"<absent>","from_commit_id":"<absent>"}]}`, head)

	c.delete("/branches/main").invalid("main")
	c.delete("/branches/a%2Fb").is(200, `{"name":"a/b"}`)
	c.delete("/branches/a%2Fb").refused(404, "not_found", "a/b")
	for _, name := range []string{"merge", "diff", "merge-base", "ü ?#%2F"} {
		c.branch(name)
		c.delete("/branches/"+url.PathEscape(name)).is(200, `{"name":%q}`, name)
	}
}

func TestMergeRoutes(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	base := c.head("main")
	c.branch("b")
	merge := func(in args) reply { return c.post("/branches/merge", in) }
	merge(args{"source": "b"}).is(200, `{"outcome":"already_up_to_date","commit":null}`)
	merge(args{"source": "main"}).invalid("")
	merge(args{"source": "nope"}).refused(404, "not_found", "nope")
	merge(args{"source": "b", "dry_run": true, "as_commit": true}).invalid("not both")

	tip, head := c.resize("b", "alp", 1), c.resize("main", "bog", 2)
	c.get("/branches/merge-base?source=b").is(200, `{"source":"b","target":"main",
		"source_commit_id":%q,"target_commit_id":%q,"merge_base":{"graph_commit_id":%q}}`, tip, head, base)
	c.get("/branches/diff?source=b").is(200, `{"from_commit_id":%q,"to_commit_id":%q,"next_page_token":"<absent>",
		"changes":[{"kind":"node","type":{"id":"node:Hut","name":"Hut"},"id":"alp","op":"update",
			"after":{"endpoints":"<absent>"}}]}`, base, tip)
	c.get("/diff?from=main&to=b").is(200, `{"from_commit_id":%q,"changes":[{"id":"alp"},{"id":"bog"}]}`, head)
	merge(args{"source": "b", "dry_run": true}).is(200, `{"outcome":"merged","commit":null}`)
	merge(args{"source": "b", "as_commit": true}).is(200, `{"outcome":"merged","commit":{"kind":"unpublished"}}`)
	merge(args{"source": "b"}).is(200, `{"actor_id":"admin",
		"commit":{"parent_commit_id":%q,"merged_parent_commit_id":%q,"actor_id":"admin"}}`, head, tip)
}

func TestHistory(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	second := c.head("main")
	third := c.resize("main", "alp", 1)
	root := c.get("/commits").is(200, `{"head_commit_id":%q,"next_page_token":"<absent>","commits":[
		{"graph_commit_id":%[1]q},
		{"graph_commit_id":%q},
		{"graph_manifest_version":1,"parent_commit_id":"<absent>","actor_id":"<absent>"}
	]}`, third, second).text("commits", 2, "graph_commit_id")
	token := c.get("/commits?limit=2").text("next_page_token")
	c.resize("main", "alp", 2)
	c.get("/commits?page_token="+token).is(200, `{"commits":[{"graph_commit_id":%q}],"head_commit_id":%q}`, root, third)
	for _, query := range []string{
		"limit=0", "limit=1001", "listing=all", "listing=unpublished&limit=1",
		"listing=unattached&page_token=" + token, "page_token=x",
	} {
		c.get("/commits?" + query).invalid("")
	}
	c.get("/commits/"+root+"/changes").
		is(409, `{"code":"conflict","change_diff_refusal":{"reason":"parentless_commit"}}`)
	c.get("/commits/"+second+"/changes?kind=edge&op=insert&op=delete&limit=1").is(200, `{
		"cause":{"graph_commit_id":%q,"parent_commit_id":%q,"authored_branch":"main","actor_id":"admin"},
		"changes":[{"type":{"id":"edge:Trail"},"op":"insert",
			"before":"<absent>","after":{"properties":{},"endpoints":{}}}]}`, second, root)
	for _, query := range []string{"kind=thing", "type=Nope", "op=upsert", "limit=0", "limit=8193"} {
		c.get("/commits/" + second + "/changes?" + query).invalid("")
	}

	pair := "/diff?from=" + root + "&to=main"
	token = c.get(pair + "&limit=7").text("next_page_token")
	c.get(pair+"&page_token="+token).is(200, `{"changes":[{"kind":"edge"}],"next_page_token":"<absent>"}`)
	c.get(pair + "&kind=edge&page_token=" + token).invalid("")
	c.get("/changes?page_token=" + token).invalid("")
}

func TestHeldCommits(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	publish := func(id string) reply { return c.post("/commits/"+id+"/publish", nil) }
	sketch := func(in args, n int, on any) reply {
		in["params"] = args{"n": n, "on": on}
		return c.post("/queries/sketch", in)
	}
	c.branch("b")
	first := sketch(args{"branch": "b"}, 1, nil).is(200, `{"commit":{"kind":"unattached","graph_branch":"b"}}`).commit()
	second := sketch(args{}, 2, first).is(200, `{"branch":"b",
		"commit":{"graph_branch":"b","parent_commit_id":%q,"root_commit_id":%[1]q}}`, first).commit()
	sketch(args{"branch": "main"}, 3, first).invalid("")
	sketch(args{}, 3, c.head("main")).invalid("")
	c.get("/commits?branch=b&listing=unattached").lists(second, first)
	publish(second).refused(409, "unattached_cannot_publish", "")
	c.delete("/commits/"+first).has(204, "")
	c.get("/commits/"+second).refused(404, "not_found", "")
	c.delete("/commits/"+first).refused(404, "not_found", "")

	won, lost := c.propose("main", "alp"), c.propose("main", "bog")
	c.get("/commits?listing=unpublished").lists(lost, won)
	publish(won).has(200, publish(won).body)
	c.delete("/commits/"+won).refused(409, "conflict", "")
	c.get("/commits?listing=unpublished").lists(lost)
	c.get("/commits/"+lost).is(200, `{"stale":true}`)
	publish(lost).refused(412, "precondition_failed", "")
	c.delete("/commits/"+lost).has(204, "")
}

func TestChangeFeed(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	head := c.head("main")
	cursor := c.get("/changes").is(200, `{"blocks":[],"caught_up":true}`).text("cursor")
	baseline := c.post("/changes/baseline", args{"kind": []string{"node"}, "op": []string{"update"}})
	lines := strings.Split(strings.TrimSpace(baseline.body), "\n")
	if len(lines) != 5 {
		t.Fatalf("the baseline is not four huts and a cursor: %q", lines)
	}
	last := reply{tb: t, body: lines[4]}
	resume := last.is(0, `{"baseline":{"snapshot_commit_id":%q}}`, head).text("baseline", "resume_cursor")

	id := c.resize("main", "alp", 1)
	for _, query := range []string{
		"cursor=" + cursor, "cursor=" + cursor, "start=after:" + head, "kind=node&op=update&cursor=" + resume,
	} {
		c.get("/changes?"+query).is(200, `{"blocks":[{"cause":{"graph_commit_id":%q},"changes":[{"id":"alp"}]}]}`, id)
	}
	token := c.get("/changes?start=beginning&limit=5").
		is(200, `{"cursor":"<absent>","caught_up":"<absent>"}`).text("next_page_token")
	c.get("/changes?page_token="+token).is(200, `{"caught_up":true,
		"blocks":[{"cause":{"graph_commit_id":%q},"changes":[{},{},{}]},{"changes":[{}]}]}`, head)
	for _, query := range []string{
		"start=soon", "start=now&cursor=" + cursor, "start=now&page_token=" + token, "cursor=" + resume, "cursor=x",
	} {
		c.get("/changes?" + query).invalid("")
	}

	c.branch("b")
	cursor = c.get("/changes?branch=b").text("cursor")
	c.delete("/branches/b").is(200, `{}`)
	c.get("/changes?branch=b&cursor=" + cursor).invalid("")
	c.branch("b")
	c.get("/changes?branch=b&cursor=" + cursor).invalid("")
}
