package compile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
)

func TestOnlyAnExplicitRuleSkipsTheCheck(t *testing.T) {
	for rule, want := range map[string][2]string{
		"{context: {name: $request.path.name}}":   {"read", "write"},
		"{masked: true}":                          {"read", "write"},
		"{credential: identity}":                  {"read", "write"},
		"{resource: server}":                      {"read", "write"},
		"{resource: {Thing: $request.path.name}}": {"read", "write"},
		"{action: audit, then: handler}":          {"audit", "audit"},
		"{action: none, masked: true}":            {"", ""},
		"{then: handler}":                         {"", ""},
	} {
		s := build(t, "x-policy: {attributes: [name], resources: {Thing: {}}}\n"+
			"paths: {'/a/{name}': {get: {x-policy: "+rule+"}, delete: {x-policy: "+rule+"}}}", compile.Options{})
		if got := [2]string{s.Operations[0].Rule.Action, s.Operations[1].Rule.Action}; got != want {
			t.Errorf("%s checks %q, want %q", rule, got, want)
		}
		if slices.Contains(s.Policy.Actions, "none") {
			t.Errorf("%s makes none an action", rule)
		}
	}
}

func TestAForwardedToolIsOpenWorldUnlessDeclared(t *testing.T) {
	const paths = `paths:
  /a: {get: {}}
  /b: {get: {x-mcp: {openWorld: false}}}
  /c: {get: {x-mcp: {openWorld: true}}}`
	for forwarding, want := range map[bool][3]bool{true: {true, false, true}, false: {false, false, true}} {
		tools := build(t, paths, compile.Options{Forwarding: forwarding}).Tools
		if got := [3]bool{tools[0].OpenWorld, tools[1].OpenWorld, tools[2].OpenWorld}; got != want {
			t.Errorf("forwarding %t: got %v, want %v", forwarding, got, want)
		}
	}
}

func TestPolicyIsNotPublished(t *testing.T) {
	// Each "secret" is a declaration, and each "kept" only has the name of one.
	const text = `
x-policy: {actions: [secret]}
x-other: {nested: [{x-policy: secret}]}
security: [{x-policy: [kept]}]
paths:
  /a:
    post:
      x-policy: {action: secret}
      callbacks: {done: {/b: {post: {x-policy: secret}}}}
      responses:
        default:
          x-policy: secret
          headers: {x-policy: {description: kept}}
          content:
            application/json:
              example: {x-policy: kept}
              examples: {x-policy: {summary: kept, value: {x-policy: kept}}}
webhooks: {hook: {post: {x-policy: secret}}}
components:
  schemas:
    x-policy:
      description: kept
      default: {x-policy: kept}
      examples: [{x-policy: kept}]
      definitions: {x-policy: {description: kept, x-policy: secret}}
      properties:
        x-policy: {description: kept}
        default: {x-policy: {reveal: secret}}
        list: {items: {properties: {example: {x-policy: {reveal: secret}}}}}
`
	doc, err := document.Load(save(t, "openapi.yaml", preamble+text), document.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got := string(doc.JSON())
	if strings.Contains(got, "secret") || strings.Count(got, "kept") != strings.Count(text, "kept") {
		t.Errorf("published %s", got)
	}
}
