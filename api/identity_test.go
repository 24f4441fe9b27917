package api_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
)

func TestAMissingScopeLeadsToSignIn(t *testing.T) {
	issuer, _ := publishingIssuer(t)
	l := openLibrary(t, issuer.opts)
	metadata := l.byRoute(errand{route: "GET /.well-known/oauth-protected-resource"}, "")
	if !strings.Contains(metadata.body, `"scopes_supported":["fines"]`) {
		t.Errorf("metadata = %s", metadata.body)
	}
	want := regexp.MustCompile(`^Bearer error="insufficient_scope", scope="fines", resource_metadata="http[^"]+/mcp"$`)
	for _, token := range []string{issuer.scoped("other"), issuer.token(nil)} {
		for _, by := range []func(errand, string, ...string) answer{l.byRoute, l.byTool, l.byResource} {
			if got := by(readFines, token); got.status != http.StatusForbidden || !want.MatchString(got.challenge) {
				t.Errorf("got %+v, want 403 with a challenge", got)
			}
		}
	}
	if n := strings.Count(l.logged(), "operation=getFines reason=insufficient_scope scope=fines"); n != 6 {
		t.Errorf("%d of 6 denials are logged:\n%s", n, l.logged())
	}
	if got := l.everyWay(readFines, issuer.scoped("fines")); got.status != http.StatusOK {
		t.Errorf("with the scope: %+v", got)
	}
}

func TestAuthenticatorBesideOIDC(t *testing.T) {
	issuer, _ := publishingIssuer(t)
	const northOnly = `permit (principal, action, resource) when { principal.claims.tenant == "north" };`
	opts := governed(t, issuer.opts, northOnly)
	opts.Authenticator = func(r *http.Request) (api.Caller, error) {
		tenant := r.Header.Get("X-Key")
		if tenant == "" {
			return api.Caller{}, errors.New("no key")
		}
		return api.Caller{Actor: "keyed", Claims: map[string]any{"tenant": tenant}}, nil
	}
	l := openLibrary(t, opts)
	for tenant, want := range map[string]int{"north": http.StatusOK, "south": http.StatusForbidden} {
		byKey := l.everyWay(readHours, "", "X-Key: "+tenant)
		byToken := l.everyWay(readHours, issuer.token(fields{"tenant": tenant}))
		if byKey.status != want || byToken.status != want {
			t.Errorf("%s gets %+v by key and %+v by token, want %d", tenant, byKey, byToken, want)
		}
	}
	if got := l.everyWay(readHours, ""); !strings.Contains(got.challenge, "resource_metadata=") {
		t.Errorf("without a credential: %+v", got)
	}
}

func TestListsFollowPolicy(t *testing.T) {
	const policy = `
permit (principal == Lockstep::Actor::"admin", action, resource);
permit (principal, action, resource) when { context.operation == "getHours" };`
	tokens := map[string]string{"admin": "admin", "guest": "guest"}
	for _, ask := range [][3]string{
		{"all", "tools/list", `{}`},
		{"all", "resources/list", `{}`},
		{"search", "tools/call", `{"name":"search_tools","arguments":{"query":"fines"}}`},
		{"search", "tools/call", `{"name":"describe_tool","arguments":{"name":"get_fine"}}`},
	} {
		for _, list := range []string{"", "permitted"} {
			l := openLibrary(t, governed(t, api.Options{Tokens: tokens, ToolMode: ask[0], ToolList: list}, policy))
			for actor, want := range map[string]bool{"admin": true, "guest": list == ""} {
				body := l.send(mcpRequest(ask[1], ask[2]), actor).Body.String()
				if got := regexp.MustCompile(`get_fines|//fines`).MatchString(body); got != want {
					t.Errorf("with the list %q, %s asks %s and gets %s", list, actor, ask, body)
				}
			}
		}
	}
	l := openLibrary(t, governed(t, api.Options{Tokens: tokens, ToolList: "permitted"}, policy))
	list := l.listTools("guest").Body.String()
	const want = `["name":"get_address" "name":"get_hours"]` // the first is public
	if got := fmt.Sprint(regexp.MustCompile(`"name":"\w+"`).FindAllString(list, -1)); got != want {
		t.Errorf("the guest is shown %s", got)
	}
	if got := l.everyWay(readFines, "guest"); got.status != http.StatusForbidden {
		t.Errorf("an unlisted tool gives %+v, want its route's 403", got)
	}
}

func TestInProcessCallsAskTheAuthenticator(t *testing.T) {
	type actorKey struct{}
	c, err := api.ConnectInProcess((&library{t: t}).service(), api.Options{
		Authenticator: func(r *http.Request) (api.Caller, error) {
			actor, _ := r.Context().Value(actorKey{}).(string)
			return api.Caller{Actor: actor}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	result, err := c.Call(context.WithValue(t.Context(), actorKey{}, "agent"), "get_hours", nil)
	if err != nil || !strings.Contains(string(result.Structured), `"actor":"agent"`) {
		t.Errorf("got %+v, %v, want the actor agent", result, err)
	}
	_, err = c.Call(t.Context(), "get_hours", nil)
	if refusal, ok := errors.AsType[*api.RefusalError](err); !ok || refusal.Status != http.StatusUnauthorized {
		t.Errorf("with no actor: %v, want 401", err)
	}
}

func TestAnActorThatNoTokenHasIsReported(t *testing.T) {
	opts := signedIssuer(t).opts
	opts.Tokens = agentToken
	opts.Policy.Data = saveSetting(t, "data.yaml", `groups: {staff: [agent, "principal:u1", local, u2]}`)
	opts.Policy.Policy = saveSetting(t, "policy.cedar", `
forbid (principal == Lockstep::Actor::"agnet", action, resource);
permit (principal == Lockstep::Actor::"principal:u3", action, resource);`)
	log := openLibrary(t, opts).logged()
	got := regexp.MustCompile(`no token has the actor \S+`).FindAllString(log, -1)
	if len(got) != 2 || !strings.Contains(got[0], "u2") || !strings.Contains(got[1], "agnet") {
		t.Errorf("log = %s", log)
	}
}

func TestAReloadLetsNobodyOutOfAForbiddenGroup(t *testing.T) {
	issuer := signedIssuer(t)
	const forbidBanned = `forbid (principal in Lockstep::Group::"banned", action, resource);`
	opts := issuer.opts
	opts.Policy.Policy = saveSetting(t, "policy.cedar", permitAll+forbidBanned)
	plain, err := os.ReadFile(opts.DataTokenTrust)
	if err != nil {
		t.Fatal(err)
	}
	opts.DataTokenTrust = saveSetting(t, "trust.json", `{"groups_claim": "roles",`+string(plain[1:]))
	l := openLibrary(t, opts)

	l.check(os.WriteFile(opts.DataTokenTrust, plain, 0o600))
	l.server.Reload()
	banned := issuer.token(fields{"roles": []string{"banned"}})
	if got := l.everyWay(readHours, banned); got.status != http.StatusForbidden {
		t.Errorf("a banned caller gets %+v", got)
	}
	l.check(os.WriteFile(opts.Policy.Policy, []byte(permitAll), 0o600))
	l.server.Reload()
	// The old trust file would refuse such a claim.
	if got := l.everyWay(readHours, issuer.token(fields{"roles": 7})); got.status != http.StatusOK {
		t.Errorf("once the policy is mended: %+v", got)
	}
}
