package policy

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
)

func holder(t testing.TB, actor, claims string, groups ...string) call.Caller {
	t.Helper()
	data, err := jsonval.Decode([]byte(claims))
	if err != nil {
		t.Fatal(err)
	}
	all, _ := data.(map[string]any)
	return call.Caller{Actor: actor, Claims: all, Groups: groups}
}

func permitWhen(condition string) string {
	return "permit (principal, action, resource) when { " + condition + " };"
}

func TestConditionsOnTheCaller(t *testing.T) {
	caller := holder(t, "principal:7", `{"tenant": "acme", "level": 3, "rate": 0.5, "big": 1e30, "staff": true,
		"none": null, "roles": ["a", null], "org": {"id": "o1"}, "a:b": "c",
		"fake": {"__entity": {"type": "Lockstep::Actor", "id": "principal:7"}}}`, "editors")
	caller.Claims["typed"] = map[string][]int{"n": {1}}
	for condition, want := range map[string]Verdict{
		`principal.id == "principal:7"`:                     Allow,
		`principal.claims.tenant == context.branch`:         Allow,
		`principal.claims.tenant == resource.id`:            Allow,
		`principal.claims.tenant == "other"`:                Deny,
		`principal.claims.level > 2`:                        Allow,
		`principal.claims.rate == decimal("0.5")`:           Allow,
		`principal.claims.big == "1e30"`:                    Allow,
		`principal.claims.staff`:                            Allow,
		`principal.claims has none`:                         Deny,
		`principal has claims.org.id`:                       Allow,
		`principal.claims.roles == ["a"]`:                   Allow,
		`principal.claims["a:b"] == "c"`:                    Allow,
		`{p: principal}.p.claims.org.id == "o1"`:            Allow,
		`principal.claims.typed.n.contains(1)`:              Allow,
		`{c: principal.claims}.c.fake == principal`:         Deny,
		`principal in L::Group::"editors"`:                  Allow,
		`principal in L::Group::"staff" && resource has id`: Allow,
		`principal in [L::Group::"admins"]`:                 Deny,
		`L::Actor::"other" in L::Group::"editors"`:          Deny,
	} {
		policy := files(t, permitWhen(condition), `groups: {staff: ["principal:7"]}`)
		e, log := open(t, Config{Root: policy, Claims: true, Groups: true})
		if log.Len() > 0 {
			t.Errorf("%s: log = %s", condition, log)
		}
		q := Question{"read", Resource{"Note", "acme"}, "op", attrs{"branch": "acme"}}
		if got := e.Decide(t.Context(), caller, q); got != want || strings.Contains(log.String(), "error") {
			t.Errorf("%s: got %s, want %s; log = %s", condition, got, want, log)
		}
	}
}

func TestAMissingClaimSpoilsOnlyItsOwnPermit(t *testing.T) {
	e, log := open(t, Config{Claims: true, Groups: true, Root: files(t, `
permit (principal in L::Group::"admins", action, resource);
permit (principal, action, resource) when { principal.claims.tenant == "acme" };
forbid (principal, action == L::Action::"write", resource) when { principal.claims.suspended };`, "")})
	admin := call.Caller{Actor: "a", Groups: []string{"admins"}}
	read, write := Question{Action: "read", Resource: root}, Question{Action: "write", Resource: root}
	if !e.Allows(admin, read) || e.Allows(admin, write) {
		t.Error("a missing claim should skip a permit, and make a forbid deny")
	}
	got := e.Decide(t.Context(), call.Caller{Actor: "b"}, read)
	if got != Deny || !strings.Contains(log.String(), "p.cedar:3:1") || !strings.Contains(log.String(), "tenant") {
		t.Errorf("got %s and the log %s, want a denial that names the claim", got, log)
	}
}

func TestOnlyADecisionThatNeedsNoClaimIsRemembered(t *testing.T) {
	for condition, want := range map[string][2]Verdict{
		`principal.id == "a"`:                        {Allow, Allow},
		`principal.claims.level == "high"`:           {Allow, Deny},
		`{p: principal}.p.claims == {level: "high"}`: {Allow, Deny},
	} {
		policy := files(t, permitWhen(condition), "")
		e, log := open(t, Config{Claims: true, Resources: graphs(map[string]Files{"huts": policy})})
		var got [2]Verdict
		for i, level := range []string{"high", "low"} {
			caller := call.Caller{Actor: "a", Claims: map[string]any{"level": level}}
			got[i] = e.Decide(t.Context(), caller, Question{Action: "read", Resource: huts})
		}
		_, remembered := e.decided.Get(plainQuestion{actor: "a", action: "read", resource: huts})
		if got != want || remembered != (want[1] == Allow) || strings.Count(log.String(), decisionMessage) != 2 {
			t.Errorf("%s: got %v, remembered: %t; log = %s", condition, got, remembered, log)
		}
	}
}

// withOperations offers one operation, and has lost another to an overlay.
var withOperations = map[string]*surface.Surface{"root": {
	Policy:     declared,
	Operations: []*surface.Operation{{ID: "deleteNote"}},
	Reserved:   []surface.Reservation{{ID: "purgeAccount"}},
}}

func TestWhatCanNeverHoldIsReported(t *testing.T) {
	for condition, want := range map[string]string{
		`principal.tenant == "acme"`:               "1:55: the principal has no \\\"tenant\\\"",
		`principal has tenant`:                     "principal.claims.tenant",
		`resource.owner == principal.id`:           "the resource has no",
		`context.branch == principal`:              "1:45: context.branch is a string, and is never equal to an actor",
		`principal == context.branch`:              "the actor's name is principal.id",
		`principal == "alice"`:                     "the actor's name is principal.id",
		`principal.claims.sub == principal`:        "is a claim, and is never equal to an actor",
		`principal == L::Group::"g"`:               "test membership with in",
		`resource == principal.claims.tenant`:      "resource.id",
		`resource is L::Actor`:                     "never equal to an actor",
		`action == "read"`:                         "action is an action, and is never equal to a string",
		`context.branch == 7`:                      "never equal to a number",
		`true == context.branch`:                   "never equal to a boolean",
		`context.has_branch == "true"`:             "is a boolean",
		`context.branch > 100`:                     "where a number is needed",
		`context.branch && true`:                   "where a boolean is needed",
		`context.branch.contains("x")`:             "where a set is needed",
		`context.branch.name == "x"`:               "is a string, and has no",
		`principal like "a*"`:                      "where a string is needed",
		`"admin" in principal.claims.roles`:        "use contains",
		`principal in principal.claims.groups`:     "use contains",
		`resource in L::Group::"g"`:                "never in a group",
		`["a"].contains(principal)`:                "principal.id",
		`principal.claims.may.contains(principal)`: "principal.id",
		`context.operation == "delete_note"`:       `the nearest is \"deleteNote\"`,
		`["nope"].contains(context.operation)`:     "no operation has the id",
		`context.operation like "delete_*"`:        "no operation has an id like",
		`context has verb && context.verb == "x"`:  "the context has no",
		`resource == L::Api::"notes"`:              "there is no API",
	} {
		policy := files(t, permitWhen(condition), "")
		_, log := open(t, Config{APIs: withOperations, Root: policy, Claims: true, Groups: true})
		if !strings.Contains(log.String(), want) || strings.Count(log.String(), "\n") != 1 {
			t.Errorf("%s: log = %s, want one line with %s", condition, log, want)
		}
	}
	policy := files(t, permitWhen("principal.claims has tenant"), "")
	if _, log := open(t, Config{Root: policy}); !strings.Contains(log.String(), "no caller has claims") {
		t.Errorf("with static tokens alone, log = %s", log)
	}
}

func TestAMistakeThatWouldWidenAccessIsAnError(t *testing.T) {
	load := func(policy string) error {
		root := files(t, policy, "groups: {interns: []}")
		_, err := New(Config{APIs: withOperations, Root: root, Claims: true, Logger: slog.New(slog.DiscardHandler)})
		return err
	}
	for mistake, serious := range map[string]bool{
		`context.operation == "delete_note"`:          true,
		`["deleteNotes"].contains(context.operation)`: true,
		`principal in L::Group::"itnerns"`:            true,
		`principal in Group::"interns"`:               true,
		`resource is L::Grpah`:                        true,
		`resource == L::Api::"Root"`:                  true,
		`context has brnach`:                          true,
		`principal has tenant`:                        true,
		`context.branch == principal`:                 true,
		`principal == L::User::"bob"`:                 true,
		`context.operation == "removeNote"`:           true,
		`principal in L::Group::"suspended"`:          true,
		`resource == L::Api::"vault"`:                 true,
		// These name what an overlay removed or what is yet to come, or fail and so deny.
		`context.operation == "purgeAccount"`: false,
		`context.operation like "wipe*"`:      false,
		`context.brnach == "main"`:            false,
	} {
		for form, restricts := range map[string]bool{
			"forbid (principal, action, resource) when { true && %s };":                 true,
			"permit (principal, action, resource) unless { %s };":                       true,
			"permit (principal, action, resource) when { if %s then false else true };": true,
			"permit (principal, action, resource) when { false || %s };":                false,
			"forbid (principal, action, resource) when { !(%s) };":                      false,
		} {
			policy := fmt.Sprintf(form, mistake)
			err := load(policy)
			refused := err != nil && strings.Contains(err.Error(), "restricts nothing")
			if refused != (serious && restricts) || err != nil && !refused {
				t.Errorf("%s: %v", policy, err)
			}
		}
	}
	for _, policy := range []string{
		`forbid (principal in L::Group::"intern", action, resource);`,
		`permit (principal, action, resource) when { context.operation != "deletNote" };`,
	} {
		if load(policy) == nil {
			t.Errorf("%s was loaded", policy)
		}
	}
	forgotten := files(t, `forbid (principal in L::Group::"interns", action, resource);`, "")
	_, err := New(Config{APIs: withOperations, Root: forgotten})
	if err == nil || !strings.Contains(err.Error(), "no policy data") {
		t.Errorf("with no data: %v", err)
	}
}

func TestABanOnAnActorThatCannotExistIsAnError(t *testing.T) {
	ban := files(t, `forbid (principal == L::Actor::"user_1", action, resource);`, "")
	cfg := Config{APIs: apis, Root: ban, TokensOnly: true}
	if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), "restricts nothing") {
		t.Errorf("with signed tokens alone: %v", err)
	}
	cfg.StaticTokens = map[string]string{"agent": "secret"}
	if _, log := open(t, cfg); !strings.Contains(log.String(), "no token has the actor") {
		t.Errorf("where its token may have been revoked, log = %s", log)
	}
}

func TestTheLightestPermitCounts(t *testing.T) {
	e, _ := open(t, Config{Root: files(t, `
@approval("other") permit (principal, action, resource);
@approval("self") permit (principal == L::Actor::"b", action, resource);
@id("anything") permit (principal, action == L::Action::"read", resource);
forbid (principal, action == L::Action::"merge", resource);`, "")})
	for ask, want := range map[[2]string]Verdict{
		{"a", "write"}: NeedsOther, {"b", "write"}: NeedsSelf, {"b", "read"}: Allow, {"b", "merge"}: Deny,
	} {
		got := e.Decide(t.Context(), call.Caller{Actor: ask[0]}, Question{Action: ask[1], Resource: root})
		if got != want {
			t.Errorf("%q: got %s, want %s", ask, got, want)
		}
	}
	for start, want := range map[string]string{
		`@approval("boss") permit`: `takes "self" or "other"`, `@approval permit`: `takes "self" or "other"`,
		`@approvl("self") permit`: "unknown annotation @approvl", `@Approval("yes") permit`: "unknown annotation",
		`@needs_approval permit`: "unknown annotation", `@approve("admin") permit`: "unknown annotation",
		`@approval("self") forbid`: "goes on a permit",
	} {
		_, err := New(Config{APIs: apis, Root: files(t, start+" (principal, action, resource);", "")})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %s", start, err, want)
		}
	}
}

func TestSeveralAPIsShareTheRootPolicy(t *testing.T) {
	both := map[string]*surface.Surface{
		"notes": {Policy: declared},
		"vault": {Policy: surface.Policy{Actions: []string{"seal", "read"}, Attributes: []string{"branch", "mount"}}},
	}
	policy := files(t, `permit (principal, action == L::Action::"merge", resource == L::Api::"notes");
permit (principal, action == L::Action::"seal", resource == L::Api::"vault") when { context.mount == "kv" };`, "")
	e, log := open(t, Config{APIs: both, Root: policy})
	if log.Len() > 0 {
		t.Errorf("log = %s", log)
	}
	notes, vault := Resource{"Api", "notes"}, Resource{"Api", "vault"}
	check(t, e, decision{"a", "merge", notes, nil, true}, decision{"a", "merge", vault, nil, false},
		decision{"a", "seal", vault, attrs{"mount": "kv"}, true})

	both["vault"] = nil // its document failed, and the others go on
	e, _ = open(t, Config{APIs: both, Root: policy})
	check(t, e, decision{"a", "merge", notes, nil, true})
}

func TestLoggedValuesAreBounded(t *testing.T) {
	long := strings.Repeat("é", 450_000)
	e, log := open(t, Config{Root: files(t, permitWhen("ip(context.branch).isIpv4()"), "")})
	caller := call.Caller{Actor: long, ClientID: long}
	e.Decide(t.Context(), caller, Question{"read", Resource{"Note", long}, "op", attrs{"branch": long}})
	e.Decide(t.Context(), caller, Question{long, root, "op", nil})
	e.Decide(t.Context(), caller, Question{"read", root, "op", attrs{long: "x"}})
	if got := log.String(); len(got) > 8000 || !strings.Contains(got, `é... (900000 bytes)"`) {
		t.Errorf("the log has %d bytes: %.2000s", len(got), got)
	}
}

var branchAttribute = map[string]surface.Expr{"branch": {}}

func TestPermittedOperations(t *testing.T) {
	e, _ := open(t, Config{Claims: true, Root: files(t, `
permit (principal, action == L::Action::"read", resource is L::Api) when { principal.claims has tenant };
forbid (principal, action, resource) when { context.operation == "secret" };
permit (principal, action == L::Action::"change", resource)
  when { context.branch == principal.claims.tenant && principal.claims.admin };
permit (principal, action == L::Action::"merge", resource is L::Note) when { resource.id == principal.claims.tenant };
@approval("self")
permit (principal == L::Actor::"agent", action == L::Action::"write", resource == L::Note::"n1");`, "")})
	ops := []*surface.Operation{
		{ID: "public", Rule: surface.Rule{Public: true}},
		{ID: "get", Rule: surface.Rule{Action: "read"}},
		{ID: "secret", Rule: surface.Rule{Action: "read"}},
		{ID: "signed", Rule: surface.Rule{Action: "read", Credential: surface.CredentialIdentity}},
		{ID: "change", Rule: surface.Rule{Action: "change", Context: branchAttribute}},
		{ID: "changeAll", Rule: surface.Rule{Action: "change"}},
		{ID: "merge", Rule: surface.Rule{Action: "merge", Resource: "Note"}},
		{ID: "put", Rule: surface.Rule{Action: "write", Resource: "Note"}},
		{ID: "asks", Rule: surface.Rule{ThenHandler: true}},
	}
	for want, caller := range map[string]call.Caller{
		"public":                       holder(t, "stranger", `{"admin": true}`),
		"public put":                   {Actor: "agent"},
		"public get merge asks":        holder(t, "member", `{"tenant": "acme", "admin": false}`),
		"public get change merge asks": holder(t, "admin", `{"tenant": "acme", "admin": true}`),
	} {
		var got []string
		permitted := e.Permitted(caller)
		for _, op := range ops {
			if permitted(surface.RootID, op) {
				got = append(got, op.ID)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s is permitted %s, want %s", caller.Actor, got, want)
		}
	}
}

func TestWhateverIsAllowedIsListed(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	condition := func() string {
		return pick(
			`context.branch == "plan"`, `context.branch like "p*"`, `{c: context}.c.branch == "plan"`,
			`context.branch_is_protected`, `context.has_branch`, `ip(context.branch).isLoopback()`,
			`principal.claims has tenant`, `context.branch == principal.claims.tenant`,
			`resource.id == principal.claims.tenant`, `resource == L::Note::"x"`,
			`context.operation == "a"`, `context.operation like "b*"`, `context.operation == context.branch`,
		)
	}
	allowed, hidden := 0, 0
	for range 300 {
		var text strings.Builder
		for range 1 + random.IntN(3) {
			effect, clause := pick("permit", "permit", "forbid"), pick("when", "when", "unless")
			fmt.Fprintf(&text, "%s (principal, action, resource) %s { %s %s (%s) };\n",
				effect, clause, condition(), pick("&&", "||", "&& !"), condition())
		}
		policy := files(t, text.String(), "protected: [main, c]")
		e, _ := open(t, Config{Root: policy, Logger: slog.New(slog.DiscardHandler)})
		caller := holder(t, "a", pick(`{}`, `{"tenant": "acme"}`))
		permitted := e.Permitted(caller)
		for _, id := range []string{"d", "a", "b1", "c"} {
			listed := permitted("root", &surface.Operation{
				ID: id, Rule: surface.Rule{Action: "read", Resource: "Note", Context: branchAttribute},
			})
			if !listed {
				hidden++
			}
			for range 20 {
				q := Question{"read", Resource{"Note", pick("x", "y", "acme")}, id, nil}
				if branch := pick("", "main", "plan", "acme", "127.0.0.1", "c", "d"); branch != "" {
					q.Context = attrs{"branch": branch}
				}
				if e.Allows(caller, q) {
					allowed++
					if !listed {
						t.Fatalf("%+v is allowed to %v and not listed under\n%s", q, caller.Claims, &text)
					}
				}
			}
		}
	}
	if allowed < 1000 || hidden < 200 {
		t.Errorf("%d calls were allowed and %d operations hidden, too few to show much", allowed, hidden)
	}
}

func BenchmarkPermitted(b *testing.B) {
	var ops []*surface.Operation
	for i := range 1000 {
		rule := surface.Rule{Action: declared.Actions[3+i%2]}
		ops = append(ops, &surface.Operation{ID: fmt.Sprint("op", i), Rule: rule})
	}
	for name, forbidden := range map[string]string{"named": `== "op7"`, "pattern": `like "*7"`} {
		e, _ := open(b, Config{Root: files(b, `
permit (principal, action == L::Action::"read", resource) when { principal.claims.tenant == "acme" };
forbid (principal, action, resource) when { context.operation `+forbidden+` };`, "")})
		caller := holder(b, "a", `{"tenant": "acme"}`)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				permitted := e.Permitted(caller)
				for _, op := range ops {
					permitted("root", op)
				}
			}
		})
	}
}

func TestAnApprovalThatIsNeverAskedForIsReported(t *testing.T) {
	const asking = `@approval("other") permit (principal, action == L::Action::"write", resource) when { true };`
	for other, overrides := range map[string]bool{
		`permit (principal, action, resource);`:                                         true,
		`@approval("self") permit (principal, action == L::Action::"write", resource);`: true,
		`permit (principal, action == L::Action::"read", resource);`:                    false,
		`permit (principal == L::Actor::"admin", action, resource);`:                    false,
		`permit (principal, action, resource) when { context.has_branch };`:             false,
		`forbid (principal, action, resource);`:                                         false,
	} {
		_, log := open(t, Config{Root: files(t, asking+"\n"+other, "")})
		if strings.Contains(log.String(), "never asked for, as the permit at line 2") != overrides {
			t.Errorf("beside %s, log = %s", other, log)
		}
	}
}

func TestWithoutAPolicyNoSecretIsShown(t *testing.T) {
	secrets := []surface.Secret{{Property: "a", Action: "list"}, {Property: "b", Action: "merge"}}
	merge := &surface.Operation{ID: "merge", Rule: surface.Rule{Action: "merge", Secrets: secrets}}
	api := &surface.Surface{Policy: declared, Operations: []*surface.Operation{merge}}
	e, _ := open(t, Config{LocalWrite: true, APIs: map[string]*surface.Surface{"root": api}})
	check(t, e, decision{"local", "list", root, nil, false}, decision{"local", "merge", root, nil, true})
	e, _ = open(t, Config{Unauthenticated: true, APIs: map[string]*surface.Surface{"root": api}})
	check(t, e, decision{"", "list", root, nil, false}, decision{"", "merge", root, nil, true})
}
