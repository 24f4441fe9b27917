package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/api"
)

var (
	readHours   = errand{"GET /hours", "get_hours", "", "hours"}
	writeHours  = errand{"PUT /hours", "set_hours", "", ""}
	readNotice  = errand{"GET /notice", "get_notice", "", "notice"}
	readCard    = errand{"GET /card", "get_card", "", "card"}
	readFines   = errand{"GET /fines", "get_fines", "", "fines"}
	listShelves = errand{"GET /shelves", "list_shelves", "", "shelves"}
	auditShelf  = errand{"GET /shelves/east/audit", "audit_shelf", `{"shelf":"east"}`, "shelves/east/audit"}

	agentToken = map[string]string{"agent": "agent-secret"}
)

func readShelf(id string) errand {
	return errand{"GET /shelves/" + id, "get_shelf", `{"shelf":"` + id + `"}`, "shelves/" + id}
}

func readBook(id string) errand {
	arguments := `{"shelf":"east","book":"` + id + `"}`
	return errand{"GET /shelves/east/books/" + id, "get_book", arguments, "shelves/east/books/" + id}
}

func restock(shelf, section string) errand {
	if section == "" {
		return errand{"POST /shelves/" + shelf, "restock", `{"shelf":"` + shelf + `"}`, ""}
	}
	arguments := `{"shelf":"` + shelf + `","section":"` + section + `"}`
	return errand{"POST /shelves/" + shelf + "?section=" + section, "restock", arguments, ""}
}

// governed gives the API and the shelf "east" one policy. The shelf "locked"
// permits nothing.
func governed(t *testing.T, opts api.Options, policy string) api.Options {
	if policy != "" {
		opts.Policy = api.PolicyFiles{
			Policy: saveSetting(t, "policy.cedar", policy),
			Data:   saveSetting(t, "data.yaml", `{groups: {agents: [agent, "principal:agent"]}, protected: [rare]}`),
		}
	}
	locked := api.PolicyFiles{Policy: saveSetting(t, "locked.cedar", "")}
	opts.Resources = map[string]map[string]api.PolicyFiles{"Shelf": {"east": opts.Policy, "locked": locked}}
	return opts
}

const (
	permitAll    = `permit (principal, action, resource);`
	permitNarrow = `permit (principal in Lockstep::Group::"agents", action == Lockstep::Action::"read", resource);
permit (principal in Lockstep::Group::"agents", action == Lockstep::Action::"change", resource)
  when { !context.section_is_protected };
forbid (principal, action, resource) when { context.operation == "getNotice" };`
)

func TestMCPCanDoExactlyWhatHTTPCan(t *testing.T) {
	policies := [...]struct{ name, text string }{
		{"none", ""},
		{"all", permitAll},
		{"narrow", permitNarrow},
		{"others only", `permit (principal == Lockstep::Actor::"admin", action, resource);`},
		{"failing", permitAll + `forbid (principal, action, resource) when { principal.suspended };`},
	}
	// The statuses of an identity credential with no scopes, by policy.
	table := []struct {
		errand errand
		want   [len(policies)]int
	}{
		{readHours, [...]int{200, 200, 200, 403, 403}},
		{writeHours, [...]int{403, 200, 403, 403, 403}},
		{readNotice, [...]int{200, 200, 403, 403, 403}},
		{readCard, [...]int{200, 200, 200, 200, 200}},
		{readFines, [...]int{200, 200, 200, 403, 403}},
		{listShelves, [...]int{403, 200, 403, 403, 403}},
		{readShelf("east"), [...]int{200, 200, 200, 404, 404}},
		{readShelf("locked"), [...]int{404, 403, 404, 404, 404}},
		{readShelf("unknown"), [...]int{404, 404, 404, 404, 404}},
		{restock("east", "novels"), [...]int{403, 200, 200, 404, 404}},
		{restock("east", "rare"), [...]int{403, 200, 403, 404, 404}},
		{restock("east", ""), [...]int{403, 200, 403, 404, 404}}, // the default is "rare"
		{auditShelf, [...]int{403, 200, 403, 404, 404}},
		{readBook("b1"), [...]int{404, 200, 404, 404, 404}},
	}

	static := api.Options{Tokens: agentToken}
	signed, admitting := signedIssuer(t), admittingIssuer(t, libraryResource, time.Now())
	lapsed := admittingIssuer(t, libraryResource, time.Now().Add(-time.Hour))
	publishing, _ := publishingIssuer(t)
	for _, credential := range []struct {
		name  string
		opts  api.Options
		token string
		// except is refused whatever the policy; always is the status of everything.
		except errand
		always int
	}{
		{name: "static", opts: static, token: "agent-secret", except: readCard},
		{name: "signed", opts: signed.opts, token: signed.token(nil)},
		{name: "admission file", opts: admitting.opts, token: admitting.scoped("fines")},
		{name: "no scope claim", opts: admitting.opts, token: admitting.token(nil), except: readFines},
		{name: "issuer's keys", opts: publishing.opts, token: publishing.scoped("openid fines")},
		{name: "short of a scope", opts: publishing.opts, token: publishing.scoped("openid"), except: readFines},
		{name: "absent", opts: static, always: 401},
		{name: "wrong", opts: static, token: "other-secret", always: 401},
		{name: "expired", opts: signed.opts, token: signed.token(fields{"iat": 1000, "exp": 2000}), always: 401},
		{name: "not admitted", opts: admitting.opts, token: admitting.token(fields{"sub": "user_2"}), always: 403},
		{name: "admissions lapsed", opts: lapsed.opts, token: lapsed.token(nil), always: 503},
	} {
		actor := `"actor":"principal:agent"`
		if credential.name == "static" {
			actor = `"actor":"agent"`
		}
		for p, policy := range policies {
			t.Run(credential.name+"/"+policy.name, func(t *testing.T) {
				l := openLibrary(t, governed(t, credential.opts, policy.text))
				for _, row := range table {
					want := row.want[p]
					if credential.always != 0 {
						want = credential.always
					} else if row.errand == credential.except {
						want = http.StatusForbidden
					}
					got := l.everyWay(row.errand, credential.token)
					if got.status != want || want == http.StatusOK && !strings.Contains(got.body, actor) {
						t.Errorf("%s = %+v, want %d with %s", row.errand.route, got, want, actor)
					}
				}
			})
		}
	}
}

func TestHiddenAndMaskedLookUnknown(t *testing.T) {
	opts := api.Options{Tokens: agentToken}
	narrow, all := openLibrary(t, governed(t, opts, permitNarrow)), openLibrary(t, governed(t, opts, permitAll))
	opts.Resources = map[string]map[string]api.PolicyFiles{"Shelf": {}}
	empty := openLibrary(t, opts)
	// The lookup comes before validation, so bad input gives nothing away either.
	tooLong := strings.Repeat("x", 21)
	for _, e := range []errand{readShelf("locked"), restock("locked", "novels"), restock("locked", tooLong)} {
		hidden, unknown := narrow.everyWay(e, "agent-secret"), empty.everyWay(e, "agent-secret")
		if hidden != unknown || hidden.status != 404 {
			t.Errorf("%s: hidden %+v, unknown %+v", e.route, hidden, unknown)
		}
	}
	masked, unknown := narrow.everyWay(readBook("lost"), "agent-secret"), all.everyWay(readBook("lost"), "agent-secret")
	if masked != unknown || masked.status != 404 {
		t.Errorf("masked %+v, unknown %+v", masked, unknown)
	}
}

func TestOrderOfChecks(t *testing.T) {
	l := openLibrary(t, governed(t, api.Options{Tokens: agentToken}, ""))
	const contract, wrongActor = "Lockstep-Http-Api: 1", "Lockstep-If-Actor: admin"
	tooLong := strings.Repeat("x", 21)
	unknown := restock("unknown", tooLong)
	// Each request mends the first fault of the one before.
	for _, step := range []struct {
		errand  errand
		token   string
		headers []string
		want    string
	}{
		{unknown, "", []string{wrongActor}, "unauthorized"},
		{unknown, "agent-secret", []string{wrongActor}, "api_contract_mismatch"},
		{unknown, "agent-secret", []string{contract, contract, wrongActor}, "api_contract_mismatch"},
		{unknown, "agent-secret", []string{contract, wrongActor}, "actor_mismatch"},
		{unknown, "agent-secret", []string{contract}, "not_found"},
		{restock("east", tooLong), "agent-secret", []string{contract}, "bad_request"},
		{restock("east", "novels"), "agent-secret", []string{contract}, "forbidden"},
	} {
		w := l.send(routeRequest(step.errand.route), step.token, step.headers...)
		if !strings.Contains(w.Body.String(), `"code":"`+step.want+`"`) || w.Header().Get("Lockstep-Http-Api") != "1" {
			t.Errorf("%+v gets %s with %v", step, w.Body, w.Header())
		}
	}
}

func TestActorAssertion(t *testing.T) {
	l := openLibrary(t, api.Options{Tokens: agentToken})
	for _, tt := range []struct {
		actors []string
		want   int
	}{
		{[]string{"agent"}, 200},
		{[]string{"admin"}, 412},
		{[]string{"Agent"}, 412},
		{[]string{""}, 400},
		{[]string{"agent", "agent"}, 400},
	} {
		var headers []string
		for _, actor := range tt.actors {
			headers = append(headers, "Lockstep-If-Actor: "+actor)
		}
		if got := l.everyWay(readHours, "agent-secret", headers...); got.status != tt.want {
			t.Errorf("%q gets %+v, want %d", tt.actors, got, tt.want)
		}
	}
	open := openLibrary(t, api.Options{Unauthenticated: true})
	if got := open.byRoute(readHours, "", "Lockstep-If-Actor: agent"); got.status != 412 {
		t.Errorf("with no actor: %+v, want 412", got)
	}
}

func TestWhatNeedsNoToken(t *testing.T) {
	l := openLibrary(t, api.Options{Tokens: agentToken})
	for route, want := range map[string]int{
		"GET /healthz": 200, "HEAD /healthz": 200, "GET /openapi.json": 200, "GET /address": 200,
		"GET /notice": 401, "GET /nowhere": 401,
	} {
		if w := l.send(routeRequest(route), ""); w.Code != want || w.Header().Get("Lockstep-Http-Api") != "1" {
			t.Errorf("%s = %d with %v, want %d and the contract", route, w.Code, w.Header(), want)
		}
	}
}

func TestMCPIgnoresTheContractHeader(t *testing.T) {
	l := openLibrary(t, api.Options{Tokens: agentToken})
	w := l.listTools("agent-secret", "Lockstep-Http-Api: 0")
	if w.Code != 200 || w.Header()["Lockstep-Http-Api"] != nil {
		t.Errorf("status %d with %v", w.Code, w.Header())
	}
}

func TestListingIsNoPermission(t *testing.T) {
	l := openLibrary(t, api.Options{Tokens: agentToken})
	if list := l.listTools("agent-secret").Body.String(); !strings.Contains(list, `"set_hours"`) {
		t.Errorf("the tool that writes is not in %s", list)
	}
	if got := l.byTool(writeHours, "agent-secret"); got.status != 403 {
		t.Errorf("the write gets %+v, want 403", got)
	}
}

func TestSearchModeAsksThePolicyToo(t *testing.T) {
	l := openLibrary(t, governed(t, api.Options{Tokens: agentToken, ToolMode: "search"}, permitNarrow))
	for via, errands := range map[string][]errand{
		"call_read_tool":  {readShelf("east"), readShelf("locked"), auditShelf},
		"call_write_tool": {restock("east", "novels"), restock("east", "rare")},
	} {
		for _, e := range errands {
			wrapped := errand{tool: via, arguments: `{"name":"` + e.tool + `","arguments":` + e.arguments + `}`}
			if got, want := l.byTool(wrapped, "agent-secret"), l.byRoute(e, "agent-secret"); got != want {
				t.Errorf("%s: %s gets %+v, the route %+v", e.route, via, got, want)
			}
		}
	}
}
