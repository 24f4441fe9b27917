package compile_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
)

func toolNames(s *surface.Surface) string {
	var names []string
	for _, tool := range s.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func TestABrokenReferenceCostsItsOperationsWhenServing(t *testing.T) {
	answers := "responses: {200: " + answer("{$ref: '#/components/schemas/%s'}") + "}"
	for name, text := range map[string]string{
		"openapi": preamble + `x-mcp: {groups: {lost: {enabled: false}}}
paths:
  /good: {get: {operationId: good, callbacks: {c: {$ref: gone.yaml}}, ` + fmt.Sprintf(answers, "Good") + `}}
  /a: {get: {tags: [lost], ` + fmt.Sprintf(answers, "Loop") + `}}
  /b: {get: {parameters: [{$ref: 'gone.yaml#/b'}]}}
  /c: {parameters: [{$ref: '#/components/parameters/C'}], get: {}}
  /d: {$ref: gone.yaml}
  /e: {get: {$ref: 'gone.yaml#/e'}}
  /f: {get: {security: [{key: []}]}}
  /g: {get: {parameters: {$ref: 'gone.yaml#/g'}}}
components:
  parameters: {C: {$ref: '#/nothing'}}
  securitySchemes: {key: {$ref: 'gone.yaml#/key'}}
  schemas:
    Good: {type: object}
    Loop: {properties: {self: {$ref: '#/components/schemas/Loop'}, bad: {items: {$ref: 'gone.yaml#/x'}}}}
`,
		"swagger": `swagger: "2.0"
paths:
  /good: {get: {operationId: good}}
  /a: {get: {responses: {200: {$ref: 'gone.yaml#/a'}}}}
  /b: {get: {parameters: [{$ref: 'gone.yaml#/b'}]}}
  /c: {parameters: [{$ref: '#/parameters/C'}], get: {}}
  /d: {$ref: gone.yaml}
  /e: {get: {$ref: 'gone.yaml#/e'}}
  /f: {get: {responses: {200: {schema: {$ref: '#/definitions/F'}}}}}
  /g: {post: {parameters: [{in: body, name: b, schema: {$ref: 'gone.yaml#/g'}}]}}
`,
	} {
		path := save(t, "openapi.yaml", text)
		if _, err := compile.File(path, document.Options{}, compile.Options{}); err == nil ||
			strings.Count(err.Error(), "gone.yaml") != 1 {
			t.Errorf("%s, generating: %v", name, err)
		}
		result, err := compile.File(path, document.Options{}, compile.Options{Forwarding: true})
		if err != nil {
			t.Fatal(err)
		}
		var reserved []string
		for _, r := range result.Surface.Reserved {
			reserved = append(reserved, r.Path)
		}
		got := fmt.Sprint(toolNames(result.Surface), slices.Compact(reserved))
		warnings := result.Warnings.Summary()
		if got != "good[/a /b /c /d /e /f /g]" || strings.Count(warnings, "gone.yaml") != 1 ||
			!strings.Contains(warnings, "GET /a, GET /b") {
			t.Errorf("%s: got %s with\n%s", name, got, warnings)
		}
	}
}

func TestReferencesBeyondTheDirectory(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"api/wide.yaml":    preamble + post("{"+jsonBody("{$ref: ../common/a.yaml}")+"}"),
		"api/url.yaml":     preamble + post("{"+jsonBody("{$ref: 'https://x.example/s/a.yaml'}")+"}"),
		"api/climb.yaml":   preamble + post("{"+jsonBody("{$ref: 'https://x.example/s/../c.yaml'}")+"}"),
		"api/outside.yaml": preamble + post("{"+jsonBody("{$ref: ../c.yaml}")+"}"),
		"common/a.yaml":    "{type: object, properties: {b: {$ref: b.yaml}}}",
		"common/b.yaml":    "type: integer",
		"c.yaml":           "type: object",
	} {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	common := filepath.Join(dir, "common")
	rooted := document.Options{RefRoot: common}
	mapped := document.Options{RefMap: map[string]string{"https://x.example/s": common}}
	for _, c := range []struct {
		file string
		load document.Options
		want string
	}{
		{"wide", rooted, `"b":{"type":"integer"}`},
		{"url", mapped, `"b":{"type":"integer"}`},
		{"wide", document.Options{}, "--ref-root"},
		{"url", rooted, "--ref-map"},
		{"outside", rooted, "it is outside"},
		{"climb", mapped, "it is outside"},
	} {
		result, err := compile.File(filepath.Join(dir, "api", c.file+".yaml"), c.load, compile.Options{})
		got := fmt.Sprint(err)
		if err == nil {
			got = string(result.Surface.Tools[0].Input)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %+v: got %s, want %s", c.file, c.load, got, c.want)
		}
	}
}

func TestAnotherProductsExtension(t *testing.T) {
	onOperation := func(mcp string) string { return "paths: {/a: {get: {operationId: a, x-mcp: " + mcp + "}}}" }
	for text, want := range map[string]string{
		onOperation("{enabled: true}"):                     "a",
		onOperation("{name: other, category: x}"):          "a",
		onOperation("{enabled: true, tool: b}"):            "b",
		onOperation("{enabled: false, description: Text}"): "",
		onOperation("{enabled: 'false'}"):                  "",
		onOperation("{expose: false}"):                     "",
		onOperation("{disabled: true}"):                    "",
		onOperation("{hidden: true}"):                      "",
		onOperation("off"):                                 "",
		onOperation("{readonly: true}"):                    "error",
		onOperation("{enabled: true, read_only: true}"):    "error",
		onOperation("{readOnlyHint: false}"):               "error",
		onOperation("{hid: [x]}"):                          "error",
		onOperation("{enabeld: false}"):                    "error",
		onOperation("{enabled: maybe}"):                    "error",

		"paths: {/a: {x-mcp: {enabled: false}, get: {}}, /b: {get: {operationId: b}}}":                    "b",
		"x-mcp: {enabled: false}\npaths: {/a: {get: {}}, /b: {get: {operationId: b, x-mcp: true}}}":       "b",
		"x-mcp: {protocolVersion: '1', resources: [{name: r, mimeType: x}]}\npaths: {/a: {get: {}}}":      "get_a",
		"tags: [{name: t, x-mcp: {enabled: false}}]\npaths: {/a: {get: {tags: [u, t]}}, /b: {get: {}}}":   "get_b",
		"x-mcp: {instruction: Text}\npaths: {/a: {get: {}}}":                                              "error",
		"paths: {/a: {get: {parameters: [{name: q, in: query, required: true, x-mcp: {hidden: true}}]}}}": "error",
	} {
		got := "error"
		result, err := try(t, text)
		if err == nil {
			got = toolNames(result.Surface)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q (%v)", text, got, want, err)
		}
		foreign := err == nil && strings.Contains(text, "enabled")
		if foreign && !strings.Contains(result.Warnings.Error(), "another product") {
			t.Errorf("%s: warned %v", text, result.Warnings)
		}
	}
}

func TestAnotherHostNeedsTheOperator(t *testing.T) {
	const text = "servers: [{url: 'https://api.example/v1'}]\n" +
		"paths: {/a: {get: {servers: [{url: 'https://up.example/v2'}], x-mcp: {tool: a}}}}"
	s := build(t, text, compile.Options{Forwarding: true, Servers: map[string]string{"https://up": "http://wrong"}})
	if op := s.Operations[0]; len(s.Tools) != 0 || op.NoTool != "it is on another host, https://up.example" {
		t.Errorf("unmapped: %+v", op)
	}
	servers := map[string]string{"https://up.example": "http://127.0.0.1:1/up"}
	s = build(t, text, compile.Options{Forwarding: true, Servers: servers})
	if op := s.Operations[0]; len(s.Tools) != 1 || op.Server != "http://127.0.0.1:1/up/v2/" {
		t.Errorf("mapped: %+v", op)
	}
	if s = build(t, text, compile.Options{}); len(s.Tools) != 1 {
		t.Error("a generated server, which is every host itself, has no tool")
	}
}

func TestMaxToolName(t *testing.T) {
	s := build(t, `x-mcp: {resources: [{uri: "app://a", tool: list_every_namespaced_pod}]}
paths:
  /a: {get: {operationId: listEveryNamespacedPod}}
  /b: {get: {x-mcp: {tool: list_every_namespaced_job}}}
  /c: {get: {operationId: exactlyTwentyLong1}}
`, compile.Options{MaxToolName: 20})
	names := strings.Fields(toolNames(s))
	if len(names) != 3 || names[0] != "exactly_twenty_long1" || names[1] == names[2] ||
		len(names[1]) > 20 || len(names[2]) > 20 || !slices.Contains(names, s.Resources[0].Tool) {
		t.Errorf("got %v, and a resource of %s", names, s.Resources[0].Tool)
	}
}

func TestAToolSaysWhichPatchItSends(t *testing.T) {
	const object = "{schema: {type: object, properties: {a: {type: string}}}}"
	const merge, choice = "application/merge-patch+json: O", `"required":["content_type"]`
	for _, c := range []struct{ content, want string }{
		{merge, "sent as application/merge-patch+json: objects are merged"},
		{merge + ", application/json: O", "sent as application/json."},
		{merge + ", application/strategic-merge-patch+json: O", choice},
		{"application/json: O, application/json-patch+json: {schema: {type: array}}", choice},
	} {
		content := strings.ReplaceAll(c.content, "O", object)
		text := "paths: {/a: {patch: {requestBody: {content: {" + content + "}}}}}"
		tool := build(t, text, compile.Options{}).Tools[0]
		if got := tool.Description + string(tool.Input); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", content, got)
		}
	}
}

func TestARemovedOperationIsReadAsAnyOther(t *testing.T) {
	const purge = "{required: [op], properties: {op: {enum: [purge]}}}"
	parts := save(t, "parts.yaml", "Purge: {allOf: ["+purge+"]}")
	const elsewhere = "{$ref: 'parts.yaml#/Purge'}"
	const inBody = `[{in: body, name: op, value: purge}]`
	overlay := save(t, "overlay.yaml", `{overlay: 1.0.0, actions: [{target: "$.paths['/a#purge']", remove: true}]}`)
	for _, c := range []struct{ version, operation, want string }{
		{"openapi: 3.1.0", jsonBody(elsewhere), inBody},
		{"openapi: 3.1.0", jsonBody("{allOf: [" + purge + ", {$ref: gone.yaml}]}"), inBody},
		{"swagger: '2.0'", "parameters: [{in: body, name: b, schema: " + elsewhere + "}]", inBody},
		{"swagger: '2.0'", "parameters: [{in: formData, name: op, required: true, enum: [purge]}]", inBody},
		{
			"openapi: 3.1.0",
			"parameters: [{in: header, name: Op, required: true, schema: {const: purge}}]",
			`[{in: header, name: op, value: purge}]`,
		},
	} {
		path := filepath.Join(filepath.Dir(parts), "openapi.yaml")
		text := c.version + "\npaths: {/a: {post: {}}, /a#purge: {post: {" + c.operation + "}}}"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		result, err := compile.File(path, document.Options{Overlays: []string{overlay}}, compile.Options{})
		if err != nil || len(result.Warnings) > 0 || len(result.Surface.Reserved) != 1 {
			t.Fatalf("%s: got %+v, %v", c.operation, result, err)
		}
		same(t, c.operation, result.Surface.Reserved[0].Selectors, c.want)
		if published := result.Document.JSON(); strings.Contains(string(published), "purge") {
			t.Errorf("%s is still in %s", c.operation, published)
		}
	}
}

func TestAServedSurfaceDoesNotKeepItsDocument(t *testing.T) {
	long := strings.Repeat("Pets. ", 10_000) // for the text to be shelved in pieces
	path := save(t, "a.json", `{"openapi": "3.1.0", "info": {"title": "Pets", "description": "`+long+`"},
		"components": {"securitySchemes": {"key": {"type": "http", "scheme": "basic"}}},
		"paths": {"/a": {"get": {"description": "Gets.", "responses": {"200": {"headers": {"ETag": {}}}}}}}}`)
	result, err := compile.File(path, document.Options{}, compile.Options{Forwarding: true})
	if err != nil {
		t.Fatal(err)
	}
	s, want, shelved := result.Surface, string(result.Document.JSON()), result.Document.Shelve()
	if got := string(shelved()); got != want {
		t.Errorf("the shelved document is %.200s", got)
	}
	text := weak.Make(unsafe.StringData(result.Document.Root.Get("info").Get("title").Text()))
	runtime.GC()
	if text.Value() != nil {
		t.Error("the file's text is still in memory")
	}
	runtime.KeepAlive(s)
	runtime.KeepAlive(shelved)
}
