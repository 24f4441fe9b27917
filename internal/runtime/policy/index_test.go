package policy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"

	"github.com/lockstep/lockstep/internal/core/call"
)

// The parts of random policies.
var (
	principals = []string{
		"", `== L::Actor::"a"`, `in L::Actor::"c"`, `in L::Group::"g"`, `is L::Actor`, `is L::Actor in L::Group::"h"`,
	}
	actions = []string{
		"", `== L::Action::"read"`, `in L::Action::"change"`, `in [L::Action::"read", L::Action::"write"]`, `in []`,
	}
	resources = []string{
		"", "", `== L::Graph::"x"`, `in L::Graph::"y"`, `is L::Graph`,
		`is L::Note in L::Note::"x"`, `in L::Server::"root"`,
	}
	clauses = []string{
		"", "",
		`when { context.has_branch }`,
		`unless { context["branch_is_protected"] }`,
		`when { context has target }`,
		`when { {c: context}.c.branch == "plan" }`,
		`when { context.branch == "main" && context.missing }`,
		`when { if principal in L::Group::"g" then context.operation like "o*" else resource is L::Note }`,
	}
)

// The index and the trimmed context are shortcuts. This holds them to Cedar's
// answer over every policy and the whole context.
func TestShortcutsChangeNoDecision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	uid := func(kind, id string) types.EntityUID {
		return types.NewEntityUID(types.EntityType(namespace+kind), types.String(id))
	}
	a, b, g, h := uid("Actor", "a"), uid("Actor", "b"), uid("Group", "g"), uid("Group", "h")
	entities := types.EntityMap{
		a: {UID: a, Parents: types.NewEntityUIDSet(g, h)},
		b: {UID: b, Parents: types.NewEntityUIDSet(h)},
	}
	outcomes := map[bool]int{}
	for range 200 {
		var text strings.Builder
		for range 1 + random.IntN(10) {
			effect := pick("permit", "permit", "permit", "forbid")
			// A forbid that can never hold is refused.
			never := map[string][]string{"permit": {`== L::Group::"g"`, `is L::Group`}}[effect]
			fmt.Fprintf(&text, "%s (principal %s, action %s, resource %s) %s;\n",
				effect, pick(append(never, principals...)...), pick(actions...), pick(resources...), pick(clauses...))
		}
		e, _ := open(t, Config{Root: files(t, text.String(), "{groups: {g: [a], h: [a, b]}, protected: [main]}")})
		all, err := cedar.NewPolicySetFromBytes("", []byte(strings.ReplaceAll(text.String(), "L::", namespace)))
		if err != nil {
			t.Fatal(err)
		}
		for range 30 {
			actor, branch := pick("a", "b", "c"), pick("", "main", "plan")
			q := Question{pick("read", "write", "change"), Resource{pick("Graph", "Note"), pick("x", "y")}, "op", nil}
			if branch != "" {
				q.Context = attrs{"branch": branch}
			}
			decision, diagnostic := cedar.Authorize(all, entities, cedar.Request{
				Principal: uid("Actor", actor),
				Action:    uid("Action", q.Action),
				Resource:  uid(q.Resource.Type, q.Resource.ID),
				Context: types.NewRecord(types.RecordMap{
					"operation": types.String("op"), "branch": types.String(branch),
					"has_branch": types.Boolean(branch != ""), "branch_is_protected": types.Boolean(branch == "main"),
					"target": types.String(""), "has_target": types.False, "target_is_protected": types.False,
				}),
			})
			want := decision == cedar.Allow && len(diagnostic.Errors) == 0
			if got := e.Decide(t.Context(), call.Caller{Actor: actor}, q); (got == Allow) != want {
				t.Fatalf("%s asks %+v: got %s under\n%s", actor, q, got, &text)
			}
			outcomes[want]++
		}
	}
	if min(outcomes[true], outcomes[false]) < 500 {
		t.Errorf("outcomes = %v, too one-sided to show much", outcomes)
	}
}

func TestOnlyPoliciesInScopeAreEvaluated(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		const permit = `permit (principal == L::Actor::"a%d", action == L::Action::%q, resource == L::Note::"n%d");`
		fmt.Fprintf(&text, permit+"\n", i%10, declared.Actions[i/10%5], i/50)
	}
	e, _ := open(t, Config{Root: files(t, text.String(), "")})
	found := e.root.prepare(&call.Caller{Actor: "a3"}, "list", Resource{"Note", "n2"}).rules
	var lines []int
	for _, r := range found {
		lines = append(lines, r.policy.Position().Line)
	}
	if !slices.Equal(lines, []int{114}) {
		t.Errorf("policies to evaluate are on lines %v, want 114", lines)
	}
}
