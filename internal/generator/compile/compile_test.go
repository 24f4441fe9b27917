package compile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
)

const preamble = "openapi: 3.0.3\ninfo: {title: Test, version: '1'}\n"

func save(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// try compiles a document for generated handlers, given without its preamble.
func try(t *testing.T, text string) (*compile.Result, error) {
	t.Helper()
	return compile.File(save(t, "openapi.yaml", preamble+text), document.Options{}, compile.Options{})
}

// build compiles a document, given without its preamble, and checks the outcome.
func build(t *testing.T, text string, opts compile.Options) *surface.Surface {
	t.Helper()
	return buildFile(t, save(t, "openapi.yaml", preamble+text), document.Options{}, opts)
}

func buildFile(t *testing.T, path string, load document.Options, opts compile.Options) *surface.Surface {
	t.Helper()
	result, err := compile.File(path, load, opts)
	if err != nil {
		t.Fatal(err)
	}
	checkSurface(t, result.Surface)
	return result.Surface
}

// word returns text if it holds.
func word(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// post returns a document whose one operation is given in flow style.
func post(operation string) string { return "paths: {/a: {post: " + operation + "}}\n" }

func body(mediaType, schema string) string {
	return "requestBody: {required: true, content: {'" + mediaType + "': {schema: " + schema + "}}}"
}

func jsonBody(schema string) string { return body("application/json", schema) }

func answer(schema string) string { return "{content: {application/json: {schema: " + schema + "}}}" }

func fromYAML(t testing.TB, text string) jsontext.Value {
	t.Helper()
	n, err := document.ReadData(save(t, "value.yaml", "v: "+text))
	if err != nil {
		t.Fatal(err)
	}
	return n.Get("v").JSON()
}

// same compares a value's JSON with flow-style YAML, whatever the order of keys.
func same(t *testing.T, what string, value any, text string) {
	t.Helper()
	got, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	pair := []jsontext.Value{got, fromYAML(t, text)}
	for i := range pair {
		if err := pair[i].Format(jsontext.ReorderRawObjects(true)); err != nil {
			t.Fatal(err)
		}
	}
	if string(pair[0]) != string(pair[1]) {
		t.Errorf("%s:\n got %s\nwant %s", what, pair[0], pair[1])
	}
}

func toolsByOperation(s *surface.Surface) map[string]string {
	names, paths := map[string]string{}, map[string]string{}
	for _, op := range s.Operations {
		paths[op.ID] = op.Path
	}
	for _, tool := range s.Tools {
		names[paths[tool.Routes[0].Operation]] = tool.Name
	}
	return names
}

func TestToolNames(t *testing.T) {
	long := strings.Repeat("veryLong", 10)
	for id, want := range map[string]string{
		"printBadge":        "print_badge",
		"repos/get-content": "repos_get_content",
		"getHTTPStatus":     "get_http_status",
		"listIDs":           "list_ids",
		"getV2Thing":        "get_v2_thing",
		"Pets.List__all":    "pets_list_all",
		"créerÉtat":         "creer_etat",
		"2faEnable":         "get_2fa_enable",
		"":                  "get_pets_pet_id",
		"列表":                "get_pets_pet_id",
		long:                "very_longvery_longvery_longvery_longvery_longvery_longv_",
	} {
		got := build(t, "paths: {'/pets/{petId}': {get: {operationId: '"+id+"'}}}", compile.Options{}).Tools[0].Name
		if got != want && (id != long || !strings.HasPrefix(got, want) || len(got) != 64) {
			t.Errorf("%q is named %q, want %q", id, got, want)
		}
	}
}

func TestAddingAnOperationRenamesNoOther(t *testing.T) {
	const existing = `
  /a: {get: {operationId: list}}
  /b: {get: {operationId: list}}
  /c: {get: {operationId: get_note}}
  /d: {get: {operationId: getE}}
  /用户: {get: {}}
  /h: {get: {operationId: 查询API}}`
	const added = `
  /f: {get: {operationId: list}}
  /g: {get: {operationId: getNote}}
  /e: {get: {}}
  /订单: {get: {}}
  /i: {get: {operationId: 删除API}}`
	before := toolsByOperation(build(t, "paths:\n"+existing, compile.Options{}))
	for _, paths := range []string{added + existing, existing + added} {
		after := toolsByOperation(build(t, "paths:\n"+paths, compile.Options{}))
		for path, name := range before {
			if after[path] != name || len(after) != 11 {
				t.Errorf("%s was %s; now the tools are %v", path, name, after)
			}
		}
	}
}

func TestDescriptionLeadsWithSummary(t *testing.T) {
	for operation, want := range map[string]string{
		`{summary: Close an issue, description: Needs push access.}`:           "Close an issue\n\nNeeds push access.",
		`{summary: Close an issue., description: "close an\nissue, for good"}`: "close an\nissue, for good",
		`{summary: Get pet, description: Get petrol.}`:                         "Get pet\n\nGet petrol.",
		`{summary: Close}`:                                          "Close",
		`{description: Closes.}`:                                    "Closes.",
		`{summary: A, description: B, x-mcp: {title: C}}`:           "C\n\nB",
		`{summary: A, description: B, x-mcp: {description: Mine.}}`: "Mine.",
		`{}`: "POST /a",
	} {
		if got := build(t, post(operation), compile.Options{}).Tools[0].Description; got != want {
			t.Errorf("%s: got %q, want %q", operation, got, want)
		}
	}
}

func TestAnnotations(t *testing.T) {
	for item, want := range map[string]string{
		"/a: {get: {}}":                          "read idempotent",
		"/a: {query: {}}":                        "read idempotent",
		"/a: {post: {}}":                         "write destructive",
		"/a: {delete: {}}":                       "write destructive idempotent",
		"/deletePad: {get: {}}":                  "write destructive",
		"'/a/remove/{id}': {get: {}}":            "write destructive",
		"'/a/{id}:cancel': {get: {}}":            "write destructive",
		"/a: {get: {operationId: setText}}":      "write destructive",
		"/settings: {get: {}}":                   "read idempotent",
		"/set: {get: {x-mcp: {readOnly: true}}}": "read idempotent",
		"/a: {post: {x-mcp: {readOnly: true}}}":  "read idempotent",
		"/a: {post: {x-mcp: {destructive: false, idempotent: true, openWorld: true}}}": "write idempotent open",
	} {
		s := build(t, "paths: {"+item+"}", compile.Options{})
		tool, op := s.Tools[0], s.Operations[0]
		got := op.Rule.Action + word(tool.Destructive, " destructive") + word(tool.Idempotent, " idempotent") +
			word(tool.OpenWorld, " open")
		if got != want || tool.ReadOnly != op.ReadOnly || op.ReadOnly != (op.Rule.Action == "read") {
			t.Errorf("%s: got %q, readOnly %t and %t; want %q", item, got, tool.ReadOnly, op.ReadOnly, want)
		}
	}
}

// arguments lists a route's arguments as name=place.wire.
func arguments(op *surface.Operation, route surface.Route) string {
	var list []string
	for _, a := range route.Arguments {
		place := strings.TrimSuffix(string(a.Target.Slot)+"."+a.Target.Member, ".")
		if a.Target.Slot == surface.SlotParam {
			place = string(op.Params[a.Target.Param].In) + "." + op.Params[a.Target.Param].Name
		}
		list = append(list, a.Name+"="+place)
	}
	return strings.Join(list, " ")
}

func TestArguments(t *testing.T) {
	const whole, one, two = "id=path.id body=body", "id=path.id a=member.a", "id=path.id a=member.a b=member.b"
	for _, c := range []struct{ operation, want string }{
		{
			`parameters: [{name: id, in: query}, {name: id, in: header}]`,
			"id_query=query.id id_header=header.id id=path.id",
		},
		{
			`parameters: [{name: id_path, in: query}], ` + jsonBody(`{properties: {id: {}}}`),
			"id_path=query.id_path id_path_2=path.id id=member.id",
		},
		{
			`parameters: [{name: "a[b]", in: query}, {name: a_b, in: query}, {name: "$", in: query}]`,
			"a_b_query=query.a[b] a_b=query.a_b argument=query.$ id=path.id",
		},
		{
			jsonBody(`{properties: {"@id": {}, _rev: {}, "a  b_": {}}}`),
			"id=path.id id_body=member.@id _rev=member._rev a_b=member.a  b_",
		},
		{
			jsonBody(`{allOf: [{properties: {a: {readOnly: true}}}, {properties: {b: {}}, required: [c]}]}`),
			"id=path.id b=member.b c=member.c",
		},
		{jsonBody(`{properties: {"cre\u0301e": {}}}`), "id=path.id cr_e=member.cre\u0301e"},
		{jsonBody(`{anyOf: [{properties: {a: {}}}, {type: "null"}]}`), one},
		{jsonBody(`{properties: {a: {}, b: {}}, oneOf: [{required: [a]}, {required: [b]}]}`), two},
		{jsonBody(`{properties: {a: {}, b: {}}, dependentSchemas: {a: {required: [b]}}}`), two},
		{jsonBody(`{properties: {a: {}}, oneOf: [{properties: {b: {}}}, {properties: {c: {}}}]}`), whole},
		{jsonBody(`{properties: {a: {}}, additionalProperties: {type: string}}`), whole},
		{jsonBody(`{properties: {a: {}}, discriminator: {propertyName: a}}`), whole},
		{jsonBody(`{properties: {a: {}}, if: {required: [a]}, then: {required: [b]}}`), whole},
		{jsonBody(`{properties: {a: {}}, unevaluatedProperties: {type: string}}`), whole},
		{jsonBody(`{type: object}`), whole},
		{body("application/xml", `{properties: {a: {}}}`), whole},
		{
			body("multipart/form-data", `{properties: {f: {type: string, format: binary}, f_filename: {}}}`),
			"id=path.id f=member.f f_filename_2=filename.f f_media_type=media_type.f f_filename=member.f_filename",
		},
		{
			`parameters: [{name: Host, in: header}, {name: X_Forwarded_For, in: header},
			  {name: x-http-method-override, in: header}, {name: Authorization, in: header}, {name: x-key, in: header},
			  {name: X-Key, in: query}, {name: key, in: query}, {name: x-tenant, in: header}]`,
			"X-Key=query.X-Key id=path.id",
		},
		{
			`parameters: [{name: id, in: query}, {name: a, in: query}],
			  x-mcp: {arguments: {query.id: other}, hide: [a]}`,
			"other=query.id id=path.id",
		},
	} {
		s := build(t, `
paths: {'/a/{id}': {post: {`+c.operation+`}}}
components:
  securitySchemes: {h: {type: apiKey, in: header, name: X-Key}, q: {type: apiKey, in: query, name: key}}
`, compile.Options{FixedHeaders: []string{"X-Tenant"}})
		if got := arguments(s.Operations[0], s.Tools[0].Routes[0]); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.operation, got, c.want)
		}
	}
}

func TestBodyMedia(t *testing.T) {
	s := build(t, `paths:
  /a:
    post:
      requestBody:
        content:
          image/png: {}
          application/x-amz-json-1.1: {}
          application/xml: {schema: {type: object}}
          application/merge-patch+json: {}
          application/json; charset=utf-8: {}
          multipart/form-data:
            schema:
              properties:
                f: {type: array, items: {type: string, format: binary, maxLength: 9}}
                o: {type: object}
                l: {type: array}
            encoding: {f: {contentType: image/png}, l: {style: pipeDelimited}}
`, compile.Options{})
	same(t, "media", s.Operations[0].Body.Media, `
  - {type: "application/json; charset=utf-8", kind: json}
  - {type: application/merge-patch+json, kind: json}
  - type: multipart/form-data
    kind: multipart
    schema: {properties: {f: {type: array, items: {type: string}}, o: {type: object}, l: {type: array}}}
    fields:
      - {name: f, style: form, explode: true, file: true, contentType: image/png}
      - {name: o, style: json}
      - {name: l, style: pipeDelimited}
  - {type: application/x-amz-json-1.1, kind: text}
  - {type: application/xml, kind: text}
  - {type: image/png, kind: binary}`)
}

func TestMultipartFiles(t *testing.T) {
	const file = `{type: string, format: binary}`
	form := func(media string) string {
		return post("{requestBody: {content: {multipart/form-data: {" + media + "}}}}")
	}
	for _, c := range []struct {
		version, schema, contentType string
		file                         bool
	}{
		{"3.0.3", `{oneOf: [` + file + `, {type: array, items: ` + file + `}]}`, "", true},
		{"3.0.3", `{type: string}`, "image/png, image/jpeg", true},
		{"3.0.3", `{type: string, format: byte}`, "image/png", false},
		{"3.0.3", `{type: string}`, "text/csv", false},
		{"3.0.3", `{}`, "", false},
		{"3.1.0", `{}`, "", true},
		{"3.1.0", `{type: array, items: {}}`, "", true},
		{"3.1.0", `{}`, "application/json", false},
	} {
		media := fmt.Sprintf("schema: {properties: {f: %s}}, encoding: {f: {contentType: %q}}", c.schema, c.contentType)
		path := save(t, "a.yaml", "openapi: "+c.version+"\n"+form(media))
		s := buildFile(t, path, document.Options{}, compile.Options{})
		input, field := string(s.Tools[0].Input), s.Operations[0].Body.Media[0].Fields[0]
		if field.File != c.file || strings.Contains(input, "Base64 of the bytes") != c.file {
			t.Errorf("%v: the input schema is %s", c, input)
		}
	}
	same(t, "a form with no schema", build(t, form(""), compile.Options{}).Tools[0].Input,
		`{type: object, additionalProperties: false, properties: {body: {type: object}}}`)
}

func TestOperationsWithoutTools(t *testing.T) {
	s := build(t, `paths:
  /a/{x}: {get: {}, put: {x-mcp: false}}
  /a/{y}: {get: {}}
  /b:
    get: {responses: {200: {content: {text/event-stream: {}}}}}
    post: {responses: {200: {content: {text/event-stream: {}, application/json: {}}}}}
  /c?op=one: {get: {}}
  /c?op=two: {get: {}}
  /c?op=two#again: {get: {}}
`, compile.Options{})
	var got []string
	for _, op := range s.Operations {
		got = append(got, op.NoTool+word(op.Stream, " (stream)")+op.SharedWith)
	}
	same(t, "reasons", got, `["", "it is marked x-mcp: false", "it duplicates the route GET /a/{x}",
  " (stream)", " (stream)", "", get_c_op_one, get_c_op_one]`)
}

func TestOneToolOverSeveralRoutes(t *testing.T) {
	s := build(t, `
x-mcp: {arguments: {book_id: book}}
x-policy: {attributes: [shelf, kind], resources: {Book: {}}}
paths:
  /books/{book_id}/search:
    post:
      summary: Search
      parameters: [{name: limit, in: query, schema: {type: integer}}]
      x-mcp: {tool: find, when: {present: [text]}, readOnly: true, set: {dry: true}}
      x-policy:
        action: search
        resource: {Book: $request.path.book_id}
        context: {shelf: "$request.body#/shelf", kind: text}
        masked: true
      requestBody:
        content:
          application/json:
            schema: {properties: {text: {type: string}, dry: {type: boolean}, shelf: {type: string, default: top}}}
  /books/{book_id}/saved/{key}:
    get:
      parameters: [{name: text, in: query}, {name: limit, in: query, schema: {type: string}}]
      x-mcp: {tool: find, when: {absent: [text]}, arguments: {key: name}, description: Finds.}
`, compile.Options{Forwarding: true})
	same(t, "tool", s.Tools, `
  - name: find
    title: Search
    description: Finds.
    readOnly: true
    idempotent: true
    openWorld: true
    paging: [limit]
    input:
      type: object
      additionalProperties: false
      required: [book]
      properties:
        limit: {anyOf: [{type: integer}, {type: string}]}
        book: {type: string}
        text: {type: string}
        shelf: {type: string, default: top}
        name: {type: string}
    routes:
      - operation: post_books_book_id_search
        when: {present: [text]}
        fixed: [{target: {slot: member, member: dry}, value: true}]
        arguments:
          - {name: limit, target: {slot: param}}
          - {name: book, target: {slot: param, param: 1}}
          - {name: text, target: {slot: member, member: text}}
          - {name: shelf, target: {slot: member, member: shelf}}
      - operation: get_books_book_id_saved_key
        when: {absent: [text]}
        arguments:
          - {name: limit, target: {slot: param, param: 1}}
          - {name: book, target: {slot: param, param: 2}}
          - {name: name, target: {slot: param, param: 3}}`)
	same(t, "rule", s.Operations[0].Rule, `{action: search, resource: Book, resourceParam: 1, masked: true,
  context: {shelf: {source: request.body, name: /shelf, default: top}, kind: {source: literal, name: text}}}`)
	same(t, "policy", s.Policy,
		`{actions: [read, write, search], attributes: [shelf, kind], resources: [{name: Book}]}`)
}

func TestResourcesScopeAndGroups(t *testing.T) {
	path := save(t, "openapi.yaml", preamble+`
x-contract: 2
x-mcp:
  arguments: {book_id: book}
  scope: {argument: book, listedBy: books}
  groups: {texts: {enabled: false}}
  resources:
    - {uri: "lib://books", tool: books}
    - {uri: "lib://books/{book}", tool: text, text: "$response.body#/text", name: book}
    - {uri: "lib://help/{topic}", files: "help-{topic}.md", description: "About {topic}."}
paths:
  /books:
    get:
      operationId: books
      responses: {200: `+answer(`{properties: {all: {items: {properties: {book_id: {}}}}}}`)+`}
  /books/{book_id}:
    get:
      operationId: text
      tags: [texts, other]
      responses: {200: `+answer(`{properties: {text: {type: string}}}`)+`}
`)
	help := filepath.Join(filepath.Dir(path), "help-a b.md")
	if err := os.WriteFile(help, []byte("\ufeff# First\r\nText"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := buildFile(t, path, document.Options{}, compile.Options{})
	same(t, "contract", s.Contract, `"2"`)
	same(t, "groups", s.Groups, `[{name: default, enabled: true}, {name: texts}]`)
	same(t, "scope", s.Scope, `{argument: book, tools: [text], templates: ["lib://books/{book}"],
  listedBy: books, list: all, key: book_id, listingUris: ["lib://books"]}`)
	same(t, "resources", s.Resources, `
  - {uri: "lib://books", name: books, description: GET /books, mediaType: application/json, tool: books}
  - {uri: "lib://books/{book}", name: book, description: "GET /books/{book_id}", mediaType: text/plain,
     tool: text, pointer: /text}
  - {uri: "lib://help/a%20b", name: help-a b, title: First, description: About a b., mediaType: text/markdown,
     text: "# First\nText"}`)
}
