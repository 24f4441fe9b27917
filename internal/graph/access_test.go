package graph_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/runtime/auth"
)

// sendAs sends a request that is written as its method and path, filling in its placeholders.
func (s *server) sendAs(actor, request string, in args, fill *strings.Replacer) reply {
	c, contentType, body := s.as(actor), "application/json", ""
	method, path, _ := strings.Cut(request, " ")
	switch {
	case in != nil:
		body = encode(in)
	case method == http.MethodPut:
		contentType, body = "application/octet-stream", "x"
	case strings.Contains(path, "ndjson"):
		contentType, body = "application/x-ndjson", newHut
	}
	if strings.Contains(path, "if-graph-commit") {
		c = c.with(ifCommit, unknownID)
	}
	return c.send(method, "/graphs/huts"+fill.Replace(path), contentType, fill.Replace(body))
}

// TestPolicyActions sends each request as an actor who holds exactly the grants
// listed, and as one who holds everything else, for each grant in turn. A grant
// is "action branch>target_branch", after a * if its denial is masked. COMMIT is on the branch b.
func TestPolicyActions(t *testing.T) {
	t.Parallel()
	const loadCSV = `load csv "CSV" into edge:Trail mode append`
	noop, proposeBIntoC := args{"n": 40}, args{"source": "b", "target": "c", "as_commit": true}
	loadFromB := func(branch string) args {
		return args{"mode": "merge", "data": newHut, "branch": branch, "from": "b"}
	}
	tests := []struct {
		request string
		body    args
		grants  string
		allowed int
	}{
		{"GET /schema", nil, "read >", 200},
		{"GET /snapshot", nil, "read main>", 200},
		{"GET /snapshot?branch=b", nil, "read b>", 200},
		{"GET /queries", nil, "read main>", 200},
		{"POST /query", args{"query": readSlugs}, "read main>", 200},
		{"POST /query", args{"query": readSlugs, "snapshot": "COMMIT"}, "read b>", 200},
		{"POST /query", args{"query": "query q() { match { $p: Peak } return { $p } }"}, "read main>", 400},
		{"POST /query", args{"query": "explain " + readSlugs, "branch": "b"}, "read b>", 200},
		{"POST /query", args{"query": "explain " + loadCSV, "branch": "b"}, "read b>, change b>", 200},
		{"POST /mutate", args{"query": setBeds, "params": noop}, "change main>", 200},
		{"POST /mutate", args{"query": "query q() { delete Peak where name = 1 }"}, "change main>", 400},
		{"POST /mutate", args{"query": loadCSV, "branch": "c"}, "change c>", 200},
		{"POST /mutate/if-graph-commit", args{"query": setBeds, "params": noop, "branch": "b"}, "change b>", 412},
		{"POST /queries/ends", args{"branch": "b"}, "*invoke_query >, read b>", 200},
		{"POST /queries/sketch", args{"params": args{"n": 1, "on": "COMMIT"}}, "*invoke_query >, change b>", 400},
		{"POST /queries/raze/if-graph-commit", args{"params": args{"s": "x"}}, "*invoke_query >, change main>", 412},
		{"POST /load", args{"mode": "merge", "data": newHut}, "change main>", 200},
		{"POST /load", loadFromB("c"), "change c>", 200},
		{"POST /load", loadFromB("d"), "change d>, branch_create b>d, read b>", 200},
		{"POST /load/ndjson?mode=merge&branch=e&from=b", nil, "change e>, branch_create b>e, read b>", 200},
		{"GET /branches", nil, "read >", 200},
		{"POST /query", args{"query": "branch list"}, "read >", 200},
		{"POST /branches", args{"name": "f"}, "branch_create main>f, read main>", 200},
		{"POST /branches", args{"name": "g", "from_commit": "COMMIT"}, "*branch_create b>g, *read b>", 200},
		{"POST /mutate", args{"query": "branch create h from b"}, "branch_create b>h, read b>", 200},
		{"POST /mutate", args{"query": `branch create i from commit "COMMIT"`}, "*branch_create b>i, *read b>", 200},
		{"DELETE /branches/f", nil, "branch_delete >f", 200},
		{"POST /mutate", args{"query": "branch delete g"}, "branch_delete >g", 200},
		{"POST /branches/merge", args{"source": "b", "target": "c", "dry_run": true}, "read b>, read c>", 200},
		{"POST /query", args{"query": "branch merge b into c dry run"}, "read b>, read c>", 200},
		{"POST /branches/merge", proposeBIntoC, "branch_merge b>c, read b>", 200},
		{"POST /branches/merge", args{"source": "b"}, "branch_merge b>main, read b>", 200},
		{"POST /mutate", args{"query": "branch merge b into c"}, "branch_merge b>c, read b>", 200},
		{"GET /branches/diff?source=b&target=c", nil, "read b>, read c>", 200},
		{"POST /query", args{"query": "branch diff b into c"}, "read b>, read c>", 200},
		{"GET /branches/merge-base?source=b&target=c", nil, "read b>, read c>", 200},
		{"POST /query", args{"query": "branch merge-base b into c"}, "read b>, read c>", 200},
		{"GET /commits?branch=b", nil, "read b>", 200},
		{"GET /commits/COMMIT", nil, "*read b>", 200},
		{"GET /commits/COMMIT/changes", nil, "*read b>", 200},
		{"POST /commits/COMMIT/publish", nil, "*commit_publish >b", 200},
		{"POST /mutate", args{"query": `commit publish "COMMIT"`}, "*commit_publish >b", 200},
		{"DELETE /commits/COMMIT", nil, "*commit_drop >b", 409},
		{"POST /mutate", args{"query": `commit drop "COMMIT"`}, "*commit_drop >b", 409},
		{"GET /diff?from=c&to=COMMIT", nil, "*read c>, *read b>", 200},
		{"GET /changes?branch=b", nil, "read b>", 200},
		{"POST /export", nil, "export main>", 200},
		{"POST /changes/baseline", args{"branch": "b"}, "export b>", 200},
		{"GET " + alpMap, nil, "read main>", 200},
		{"HEAD " + alpMap + "&snapshot=COMMIT", nil, "read b>", 200},
		{"PUT " + alpMap + "&branch=c", nil, "change c>", 200},
		{"DELETE " + alpMap, nil, "change main>", 200},
	}

	policy := `permit (principal == Lockstep::Actor::"admin", action, resource);`
	tokens := map[string]string{"admin": "admin-token"}
	rule := func(effect, actor, grant string) {
		action, branches, _ := strings.Cut(strings.TrimPrefix(grant, "*"), " ")
		branch, target, _ := strings.Cut(branches, ">")
		tokens[actor] = actor + "-token"
		policy += fmt.Sprintf(`
			%s (principal == Lockstep::Actor::%q, action == Lockstep::Action::%q, resource)
			when { context.branch == %q && context.target_branch == %q };`, effect, actor, action, branch, target)
	}
	asName := strings.NewReplacer(" ", "-", ">", "-", "*", "")
	without := func(grant string) string { return "without-" + asName.Replace(grant) }
	for i, tt := range tests {
		for grant := range strings.SplitSeq(tt.grants, ", ") {
			rule("permit", fmt.Sprint("only-", i), grant)
			rule("forbid", without(grant), grant)
			policy += fmt.Sprintf("permit (principal == Lockstep::Actor::%q, action, resource);", without(grant))
		}
	}
	s := loaded(t, func(cfg *setup) {
		cfg.options.Tokens = tokens
		cfg.options.Policy = api.PolicyFiles{Policy: tempFile(t, "all.cedar", "permit (principal, action, resource);")}
		cfg.options.Resources[graph.ResourceType]["huts"] = api.PolicyFiles{Policy: tempFile(t, "huts.cedar", policy)}
	})
	admin := s.as("admin")
	admin.branch("b")
	admin.branch("c")
	fill := strings.NewReplacer("COMMIT", admin.resize("b", "bog", 1), "CSV", s.source("t.csv", "dam,alp,9\n"))

	for i, tt := range tests {
		for grant := range strings.SplitSeq(tt.grants, ", ") {
			want := http.StatusForbidden
			if strings.HasPrefix(grant, "*") {
				want = http.StatusNotFound
			}
			if r := s.sendAs(without(grant), tt.request, tt.body, fill); r.status != want {
				t.Errorf("%d: %s without %q: %d %s, want %d", i, r.request, grant, r.status, r.body, want)
			}
		}
		if r := s.sendAs(fmt.Sprint("only-", i), tt.request, tt.body, fill); r.status != tt.allowed {
			t.Errorf("%d: %s with only %s: %d %s, want %d", i, r.request, tt.grants, r.status, r.body, tt.allowed)
		}
	}
}

// indistinguishable requires two 404s with the same bytes and headers.
func indistinguishable(t *testing.T, denied, unknown reply) {
	t.Helper()
	denied.header.Del("Date")
	unknown.header.Del("Date")
	seen := func(r reply) string { return fmt.Sprint(r.status, r.header, r.body) }
	if denied.status != 404 || seen(denied) != seen(unknown) {
		t.Errorf("%s\n denied: %s\nunknown: %s", denied.request, seen(denied), seen(unknown))
	}
}

func TestMaskedDenialsLookLikeUnknownNames(t *testing.T) {
	t.Parallel()
	s := loaded(t)
	admin, c := s.as("admin"), s.as("agent")
	admin.branch("secret")
	expired := admin.propose("secret", "alp")
	published := admin.resize("secret", "alp", 1)
	held := admin.propose("secret", "alp")
	token := admin.get("/diff?from=main&to=" + held + "&limit=1").text("next_page_token")
	for _, send := range []func(id string) reply{
		func(id string) reply { return c.get("/commits/" + id) },
		func(id string) reply { return c.get("/commits/" + id + "/changes?type=Nope") },
		func(id string) reply { return c.post("/commits/"+id+"/publish", nil) },
		func(id string) reply { return c.delete("/commits/" + id) },
		func(id string) reply { return c.tell("commit publish %q", id) },
		func(id string) reply { return c.tell("commit drop %q", id) },
		func(id string) reply { return c.post("/branches", args{"name": "b", "from_commit": id}) },
		func(id string) reply { return c.post("/branches", args{"name": " bad", "from_commit": id}) },
		func(id string) reply { return c.tell("branch create b from commit %q", id) },
		func(id string) reply { return c.get("/diff?from=main&to=" + id) },
		func(id string) reply { return c.get("/diff?to=main&from=" + id) },
		func(id string) reply { return c.tool("commits_get", args{"commit_id": id}) },
	} {
		for _, id := range []string{published, held, expired} {
			indistinguishable(t, send(id), send(unknownID))
		}
	}
	indistinguishable(t, c.get("/diff?from=main&to=secret"), c.get("/diff?from=main&to=sacred"))
	indistinguishable(t, s.as("reader").post("/queries/ends", nil), c.post("/queries/nope", nil))
	denied, unknown := c.get("/diff?from=main&to=secret&type=Nope"), c.get("/diff?from=main&to=sacred&type=Nope")
	if denied.body != unknown.body {
		t.Errorf("a bad filter tells a denied side from an unknown one:\n%s\n%s", denied.body, unknown.body)
	}
	// A token is no permission.
	indistinguishable(t, c.get("/diff?from=main&to="+held+"&page_token="+token), c.get("/diff?from=main&to="+unknownID))
}

func TestPagesAreAuthorisedAfresh(t *testing.T) {
	t.Parallel()
	s := loaded(t)
	admin, agent := s.as("admin"), s.as("agent")
	admin.branch("secret")
	admin.resize("secret", "alp", 1)
	admin.resize("secret", "bog", 1)
	for _, path := range []string{"/commits?branch=", "/branches/diff?source=", "/changes?branch="} {
		first := path + "secret&limit=1"
		if strings.HasPrefix(path, "/changes") {
			first += "&start=beginning"
		}
		token := admin.get(first).text("next_page_token")
		agent.get(path+"secret&page_token="+token).refused(403, "forbidden", "")
		agent.get(path + "main&page_token=" + token).invalid("")
	}
	agent.get("/branches?detailed=true").is(200, `{"branches":["main","secret"],"details":[{"name":"main"}]}`)
}

func TestHiddenGraph(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("stranger")
	for _, send := range []func(client) reply{
		func(c client) reply { return c.get("/schema") },
		func(c client) reply { return c.get("/access") },
		func(c client) reply { return c.get("/snapshot?nope=1") },
		func(c client) reply { return c.ask("not a query") },
		func(c client) reply { return c.post("/queries/ends", nil) },
		func(c client) reply { return c.post("/load", args{}) },
		func(c client) reply { return c.do(http.MethodHead, alpMap, nil) },
		func(c client) reply { return c.tool("branches_list", nil) },
	} {
		hidden, unknown := send(c), send(c.on("nuts"))
		unknown.body = strings.ReplaceAll(unknown.body, "nuts", "huts")
		indistinguishable(t, hidden, unknown)
	}
}

func TestGraphWithoutPolicyOnlyReads(t *testing.T) {
	t.Parallel()
	c := start(t).as("admin").on("open")
	c.tool("query", args{"query": readSlugs}).is(200, `{"row_count":0}`)
	c.tool("mutate", args{"query": setBeds, "params": args{"n": 1}}).refused(403, "forbidden", "")
	c.tool("branches_create", args{"name": "b"}).refused(403, "forbidden", "")
	c.post("/export", nil).refused(403, "forbidden", "")
	c.get("/access?branch=main").is(200, `{"graph_wide":["read"],"actions":["read"]}`)
}

func TestAccessReport(t *testing.T) {
	t.Parallel()
	s := start(t)
	agent := s.as("agent")
	agent.get("/access").is(200, `{"actor_id":"agent","client_id":"<absent>","graph_id":"huts",
		"graph_wide":["read","invoke_query"],"branch":"<absent>","target_branch":"<absent>","actions":[]}`)
	agent.get("/access?branch=main").is(200, `{"branch":"main","actions":["read"]}`)
	agent.get("/access?branch=plan&target_branch=main").is(200, `{"branch":"plan","target_branch":"main",
		"actions":["read","change","branch_delete","commit_publish","commit_drop"]}`)
	agent.get("/access?branch=main&target_branch=plan").is(200, `{"actions":["read","branch_create","branch_merge"]}`)
	agent.get("/access?target_branch=main").invalid("branch")
	const onBranches = `"read","export","change",
		"branch_create","branch_merge","branch_delete","commit_publish","commit_drop"`
	s.as("admin").get("/access?branch=a&target_branch=b").
		is(200, `{"graph_wide":[%s,"invoke_query"],"actions":[%[1]s]}`, onBranches)
}

func TestListingGraphs(t *testing.T) {
	t.Parallel()
	key, trust := filepath.Join(t.TempDir(), "key.json"), filepath.Join(t.TempDir(), "trust.json")
	if _, err := auth.GenerateKey(key, trust, "", ""); err != nil {
		t.Fatal(err)
	}
	signer, err := auth.ReadSigner(key)
	if err != nil {
		t.Fatal(err)
	}
	s := start(t, func(cfg *setup) { cfg.options.DataTokenTrust = trust })
	signed := func(subject string) client {
		token, err := signer.Sign(subject, time.Hour, nil)
		if err != nil {
			t.Fatal(err)
		}
		return client{server: s, token: token}
	}
	get := func(c client, path string) reply { return c.send(http.MethodGet, path, "", "") }

	get(s.as("admin"), "/graphs").
		is(200, `{"graphs":[{"graph_id":"huts","display_name":"huts","state":"ready"},{"graph_id":"open"}]}`)
	get(s.as("agent"), "/graphs").refused(403, "forbidden", "")
	s.as("agent").tool("graphs", nil).refused(403, "forbidden", "")
	get(s.as("admin"), "/graphs/discovery").refused(403, "forbidden", "")
	get(signed("admin"), "/graphs/discovery").
		is(200, `{"graphs":[{"graph_id":"huts","display_name":"huts","state":"<absent>"},{"graph_id":"open"}]}`)
	get(signed("stranger"), "/graphs").refused(403, "forbidden", "")
	signed("stranger").tool("graphs", nil).is(200, `{"graphs":[{"graph_id":"open","display_name":"open"}]}`)
}

func TestUnauthenticated(t *testing.T) {
	t.Parallel()
	s := start(t, func(cfg *setup) {
		cfg.options.Tokens, cfg.options.Policy, cfg.options.Unauthenticated = nil, api.PolicyFiles{}, true
		cfg.options.Resources[graph.ResourceType]["huts"] = api.PolicyFiles{}
	})
	s.log.take() // the warning that anyone may write
	c := client{server: s, graph: "huts"}
	c.post("/load", args{"mode": "append", "data": newHut}).
		is(200, `{"actor_id":"<absent>","commit":{"actor_id":"<absent>"}}`)
	c.get("/access").is(200, `{"actor_id":null}`)
	c.send(http.MethodGet, "/graphs", "", "").refused(403, "forbidden", "")
	c.rpc("tools/list", args{}).is(404, `{}`)
}

func TestTheOAuthClientIsReportedAndNotRecorded(t *testing.T) {
	t.Parallel()
	c := loaded(t, func(cfg *setup) {
		cfg.options.Tokens = nil
		cfg.options.Authenticator = func(*http.Request) (api.Caller, error) {
			return api.Caller{Actor: "principal:admin", ClientID: "desk", Identity: true}, nil
		}
	}).as("anyone")
	c.get("/access").is(200, `{"actor_id":"principal:admin","client_id":"desk"}`)
	history := c.get("/commits").is(200, `{"commits":[{"actor_id":"principal:admin"},{}]}`)
	if strings.Contains(history.body, "desk") {
		t.Errorf("a commit names the client: %s", history.body)
	}
}

func TestARefusedBaseDoesNotNameItsBranch(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	c.branch("secret")
	base := c.post("/queries/sketch", args{"branch": "secret", "params": args{"n": 1}}).commit()
	refusal := c.post("/queries/sketch", args{"branch": "main", "params": args{"n": 2, "on": base}}).invalid(base)
	if text := refusal.text("error"); strings.Contains(text, "secret") {
		t.Errorf("only main was authorised, but the refusal is %q", text)
	}
}
