package policy

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/surface"
)

var (
	declared = surface.Policy{
		Actions:    []string{"change", "list", "merge", "read", "write"},
		Attributes: []string{"branch", "target"},
		Resources:  []surface.ResourceType{{Name: "Graph", ListedBy: "list"}, {Name: "Note"}},
	}
	apis = map[string]*surface.Surface{surface.RootID: {Policy: declared}}
	root = Resource{surface.ResourceAPI, surface.RootID}
	huts = Resource{"Graph", "huts"}
)

type attrs = map[string]string

// files saves a scope. In policy, L:: is short for the namespace.
func files(t testing.TB, policy, data string) Files {
	t.Helper()
	dir := t.TempDir()
	save := func(name, text string) string {
		if text == "" {
			return ""
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	return Files{save("p.cedar", strings.ReplaceAll(policy, "L::", namespace)), save("d.yaml", data)}
}

func open(t testing.TB, cfg Config) (*Engine, *bytes.Buffer) {
	t.Helper()
	log := &bytes.Buffer{}
	if cfg.APIs == nil {
		cfg.APIs = apis
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.NewTextHandler(log, nil))
	}
	e, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return e, log
}

func graphs(byID map[string]Files) map[string]map[string]Files {
	return map[string]map[string]Files{"Graph": byID}
}

type decision struct {
	actor, action string
	resource      Resource
	context       attrs
	want          bool
}

func check(t *testing.T, e *Engine, decisions ...decision) {
	t.Helper()
	for _, d := range decisions {
		got := e.Decide(t.Context(), call.Caller{Actor: d.actor}, Question{d.action, d.resource, "op", d.context})
		if (got == Allow) != d.want {
			t.Errorf("%+v: got %s", d, got)
		}
	}
}

func TestWithoutPolicy(t *testing.T) {
	e, _ := open(t, Config{Resources: graphs(map[string]Files{"huts": {}})})
	check(t, e,
		decision{"reader", "read", root, nil, true},
		decision{"reader", "read", huts, nil, true},
		decision{"reader", "read", Resource{"Note", "any"}, nil, true},
		decision{"reader", "write", root, nil, false},
		decision{"local", "write", root, nil, false},
		decision{"reader", "read", server, nil, false},
		decision{"reader", "read", Resource{"Graph", "other"}, nil, false},
		decision{"reader", "read", Resource{"Other", "x"}, nil, false},
		decision{"", "read", root, nil, false})
}

func TestUnauthenticated(t *testing.T) {
	e, _ := open(t, Config{Unauthenticated: true, Resources: graphs(map[string]Files{"huts": {}})})
	check(t, e,
		decision{"", "write", root, nil, true},
		decision{"", "change", huts, nil, true},
		decision{"", "list", server, nil, false})
	if !e.Visible(call.Caller{}, huts) || e.Visible(call.Caller{}, Resource{"Graph", "other"}) {
		t.Error("exactly the resources that exist should be visible")
	}
	f := files(t, "permit (principal, action, resource);", "")
	for _, cfg := range []Config{{Root: f}, {Resources: graphs(map[string]Files{"huts": f})}} {
		cfg.APIs, cfg.Unauthenticated = apis, true
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), "needs a credential source") {
			t.Errorf("error = %v", err)
		}
	}
}

func TestLocalWriteYieldsToAPolicy(t *testing.T) {
	e, _ := open(t, Config{LocalWrite: true, Resources: graphs(map[string]Files{
		"huts": files(t, `permit (principal, action == L::Action::"read", resource);`, ""),
	})})
	check(t, e,
		decision{"local", "write", root, nil, true},
		decision{"local", "list", server, nil, true},
		decision{"other", "write", root, nil, false},
		decision{"local", "change", huts, nil, false})
}

func TestGroupsAndProtectedNames(t *testing.T) {
	const policy = `permit (principal in L::Group::"agents", action == L::Action::"read", resource);
permit (principal in L::Group::"agents", action == L::Action::"change", resource)
  when { context.has_branch && !context.branch_is_protected };
permit (principal == L::Actor::"admin", action, resource);
forbid (principal, action == L::Action::"merge", resource) when { context.target == "frozen" };`
	const data = "groups:\n  agents: [agent, \"principal:7\", 007]\nprotected:\n  - main\n  - 1.10"
	windows := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
	for _, f := range []Files{files(t, policy, data), files(t, windows(policy), windows(data))} {
		e, log := open(t, Config{Resources: graphs(map[string]Files{"huts": f})})
		if log.Len() > 0 {
			t.Errorf("log = %s", log)
		}
		check(t, e,
			decision{"agent", "read", huts, nil, true},
			decision{"principal:7", "read", huts, nil, true},
			decision{"007", "read", huts, nil, true},
			decision{"stranger", "read", huts, nil, false},
			decision{"agents", "read", huts, nil, false},
			decision{"agent", "change", huts, attrs{"branch": "plan"}, true},
			decision{"agent", "change", huts, attrs{"branch": "main"}, false},
			decision{"agent", "change", huts, attrs{"branch": "1.10"}, false},
			decision{"agent", "change", huts, nil, false},
			decision{"admin", "merge", huts, attrs{"target": "main"}, true},
			decision{"admin", "merge", huts, attrs{"target": "frozen"}, false},
			decision{"admin", "merge", huts, attrs{"tagret": "frozen"}, false},
			decision{"admin", "undeclared", huts, nil, false},
			decision{"admin", "write", root, nil, false})
	}
}

func TestContextHasEveryMember(t *testing.T) {
	e, _ := open(t, Config{Root: files(t, `permit (principal, action, resource) when { context == {
  operation: "op", branch: "main", has_branch: true, branch_is_protected: true,
  target: "", has_target: false, target_is_protected: false } };`, `protected: [main, ""]`)})
	check(t, e,
		decision{"agent", "read", root, attrs{"branch": "main"}, true},
		decision{"agent", "read", root, nil, false})
}

func TestACommentEndsWithItsLine(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		policy := `permit (principal, action, resource); // all but` + end +
			`forbid (principal, action == L::Action::"write", resource);`
		e, _ := open(t, Config{Root: files(t, policy, "")})
		check(t, e, decision{"agent", "read", root, nil, true}, decision{"agent", "write", root, nil, false})
	}
}

func TestEvaluationErrorDenies(t *testing.T) {
	e, log := open(t, Config{Root: files(t, `permit (principal, action, resource);
forbid (principal, action == L::Action::"write", resource) when { context.brnach == "main" };`, "")})
	const want = `p.cedar:2:82: the context has no \"brnach\"; the nearest is \"branch\"`
	if !strings.Contains(log.String(), want) {
		t.Errorf("log = %s, want %s", log, want)
	}
	check(t, e, decision{"agent", "read", root, nil, true}, decision{"agent", "write", root, nil, false})
	_, line, _ := strings.Cut(log.String(), `WARN msg="policy decision"`)
	if !strings.Contains(line, "p.cedar:2:1: ") {
		t.Errorf("log = %s, want the failing policy's position", log)
	}
}

func TestProblemsAreReportedWithPositions(t *testing.T) {
	const all = "permit (principal, action, resource);\n"
	for _, tt := range []struct{ policy, data, want string }{
		{
			policy: all + `permit (principal, action == L::Action::"raed", resource);`,
			want:   `p.cedar:2:48: unknown action "raed"; the nearest is "read"`,
		},
		{
			policy: "// é\n" + all + `permit (principal,
  action in [L::Action::"read",
    L::Action::"x"], resource);`,
			want: `p.cedar:5:23: unknown action "x"`,
		},
		{
			policy: all + `forbid (principal, action, resource)
unless { [L::Action::"x"].contains(action) };`,
			want: `p.cedar:3:29: unknown action "x"`,
		},
		{
			policy: `forbid (principal, action == Action::"write", resource);`,
			want:   `p.cedar:1:38: unknown action Action::"write"`,
		},
		{all + "permit (principal action, resource);", "", "p.cedar:2:"},
		{all + `permit (principal == L::Actor::"a, action, resource);`, "", "p.cedar:2:"},
		{all, "groups: {}\nprotectd: [main]", "d.yaml:2:1: field protectd not found"},
		{all, "groups:\n  a: [x]\n  a: [y]", "d.yaml:3:3: "},
		{all, "groups: {}\n---\nprotected: [main]", "d.yaml: want one YAML document"},
	} {
		f := files(t, tt.policy, tt.data)
		if _, err := New(Config{APIs: apis, Root: f}); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("error = %v, want %s", err, tt.want)
		}
		// The same files close one resource, and leave the others serving.
		e, log := open(t, Config{LocalWrite: true, Resources: graphs(map[string]Files{"huts": f, "open": {}})})
		check(t, e, decision{"agent", "read", huts, nil, false}, decision{"local", "read", huts, nil, false},
			decision{"agent", "read", Resource{"Graph", "open"}, nil, true})
		if position, _, _ := strings.Cut(tt.want, " "); !strings.Contains(log.String(), position) {
			t.Errorf("log = %s, want %s", log, position)
		}
	}
}

func TestNamesThatMatchNothingDrawWarnings(t *testing.T) {
	const policy = `permit (principal in L::Group::"agnets", action, resource is L::Grpah);`
	_, log := open(t, Config{Root: files(t, policy, "groups: {agents: []}")})
	for _, want := range []string{`the nearest is \"agents\"`, "unknown entity type Lockstep::Grpah"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("log = %s, want %s", log, want)
		}
	}
}

func TestHiddenResources(t *testing.T) {
	e, log := open(t, Config{
		Root: files(t, `
permit (principal == L::Actor::"lister", action == L::Action::"list", resource == L::Server::"root");`, ""),
		Resources: graphs(map[string]Files{"open": {}, "broken": files(t, "permit", ""), "huts": files(t, `
permit (principal == L::Actor::"reader", action == L::Action::"read", resource);
permit (principal == L::Actor::"drafter", action, resource) when { context.has_branch && !context.branch_is_protected };
permit (principal == L::Actor::"releaser", action, resource)
  when { context.branch == "v1" && context.target == "main" };
permit (principal == L::Actor::"merger", action, resource) when { context.target_is_protected && !context.has_branch };
permit (principal == L::Actor::"narrow", action, resource) when { ["getSchema"].contains(context.operation) };
permit (principal == L::Actor::"particular", action, resource) when { context.branch == "plan" };
permit (principal == L::Actor::"patterned", action, resource) when { context.branch like "agent/*" };
permit (principal == L::Actor::"misplaced", action == L::Action::"list", resource);
permit (principal == L::Actor::"never", action, resource) when { context.branch_is_protected && !context.has_branch };
permit (principal == L::Actor::"banned", action, resource);
forbid (principal == L::Actor::"banned", action, resource);`, "protected: [main, v1, unprotected]")}),
	})
	log.Reset()
	for actor, want := range map[string]string{
		"lister": "huts open broken",
		"reader": "huts open", "drafter": "huts open", "releaser": "huts open", "merger": "huts open",
		"narrow": "huts open", "particular": "huts open", "patterned": "huts open",
		"misplaced": "open", "never": "open", "banned": "open", "stranger": "open",
		"": "",
	} {
		var seen []string
		for _, id := range []string{"huts", "open", "broken", "unknown"} {
			if e.Visible(call.Caller{Actor: actor}, Resource{"Graph", id}) {
				seen = append(seen, id)
			}
		}
		if got := strings.Join(seen, " "); got != want {
			t.Errorf("%q sees %q, want %q", actor, got, want)
		}
	}
	if !e.Visible(call.Caller{Actor: "stranger"}, Resource{"Note", "n1"}) {
		t.Error("a type with no listing action should hide nothing")
	}
	if log.Len() > 0 {
		t.Errorf("probes are logged: %s", log)
	}
}

func TestDecisionLine(t *testing.T) {
	e, log := open(t, Config{})
	forger := call.Caller{Actor: "principal:7", ClientID: "desk\nresult=allow"}
	e.Decide(t.Context(), forger, Question{"change", huts, "mutate", attrs{"branch": "main"}})
	e.Decide(t.Context(), call.Caller{Actor: "reader"}, Question{Action: "read", Resource: root, Operation: "getNote"})
	var got []string
	for line := range strings.Lines(log.String()) {
		_, rest, _ := strings.Cut(line, " ")
		got = append(got, rest)
	}
	const want = `level=INFO msg="policy decision" actor=principal:7 client_id="desk\nresult=allow" ` +
		`action=change resource=Graph/huts context.operation=mutate context.branch=main result=deny
level=INFO msg="policy decision" actor=reader action=read resource=Api/root context.operation=getNote result=allow
`
	if strings.Join(got, "") != want {
		t.Errorf("log =\n%swant\n%s", strings.Join(got, ""), want)
	}
}

func BenchmarkDecide(b *testing.B) {
	for _, n := range []int{2, 1000} {
		var policy strings.Builder
		for i := range n / 2 {
			fmt.Fprintf(&policy, `permit (principal in L::Group::"g%d", action == L::Action::"read", resource);
permit (principal in L::Group::"g%[1]d", action == L::Action::"change", resource)
  when { context.has_branch && !context.branch_is_protected };`, i)
		}
		f := files(b, policy.String(), "{groups: {g0: [agent]}, protected: [main]}")
		e, _ := open(b, Config{Root: f, Logger: slog.New(slog.DiscardHandler)})
		for _, action := range []string{"read", "change"} {
			b.Run(fmt.Sprintf("policies=%d/%s", n, action), func(b *testing.B) {
				q := Question{action, huts, "op", attrs{"branch": "plan"}}
				b.ReportAllocs()
				for b.Loop() {
					if e.Decide(b.Context(), call.Caller{Actor: "agent"}, q) != Allow {
						b.Fatal("denied")
					}
				}
			})
		}
	}
}
