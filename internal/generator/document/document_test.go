package document_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/internal/generator/document"
)

// write puts files, given as pairs of name and text, into a new directory and
// returns their paths.
func write(t *testing.T, files ...string) []string {
	t.Helper()
	dir := t.TempDir()
	var paths []string
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

func load(t *testing.T, path string, overlays ...string) *document.Document {
	t.Helper()
	doc, err := document.Load(path, document.Options{Overlays: overlays})
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func loadYAML(t *testing.T, text string) *document.Document {
	t.Helper()
	return load(t, write(t, "a.yaml", text)[0])
}

// refusal returns the error of loading a file, as text.
func refusal(path string) string {
	if _, err := document.Load(path, document.Options{}); err != nil {
		return err.Error()
	}
	return ""
}

// want compares the value at a JSON pointer with YAML text.
func want(t *testing.T, doc *document.Document, pointer, text string) {
	t.Helper()
	n := doc.Root
	for token := range jsontext.Pointer(pointer).Tokens() {
		n = n.Get(token)
	}
	expected, err := document.ReadData(write(t, "want.yaml", text)[0])
	if err != nil {
		t.Fatal(err)
	}
	got, wanted := n.JSON(), expected.JSON()
	for _, v := range []*jsontext.Value{&got, &wanted} {
		_ = v.Format(jsontext.ReorderRawObjects(true)) // an absent value stays empty
	}
	if string(got) != string(wanted) {
		t.Errorf("%s is\n%s, want\n%s", pointer, got, wanted)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const cleanJSON = `{"openapi":"3.0.3","info":{"title":"Café","version":"1.0","description":"a\nb\n"},` +
		`"paths":{"/é":{"get":{"responses":{` +
		`"200":{"description":"ok","x-day":"2024-01-02"},"404":{"description":"no","x-day":"2024-01-02"}}}}}}`
	const cleanYAML = `openapi: 3.0.3
info:
  title: Café
  version: 1.0
  description: |
    a
    b
paths:
  /é:
    get:
      responses:
        200: &ok {description: ok, x-day: 2024-01-02}
        404: {description: no, <<: *ok}
`
	for name, text := range map[string]string{
		"a.json":    strings.ReplaceAll(cleanJSON, ",", ",\n\t"),
		"a.yaml":    cleanYAML,
		"json.yaml": cleanJSON,
		"yaml.json": cleanYAML,
	} {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		variants := map[string]string{
			"clean": text, "bom": "\ufeff" + text, "crlf": strings.ReplaceAll(text, "\n", "\r\n"), "utf-16": utf16,
			"no last newline": strings.TrimSpace(text), "blank lines": "\n\n" + text + "\n\n",
		}
		if text == cleanYAML {
			variants["markers"] = "# Notes\n---\n" + text + "...\n---\n"
		}
		for variant, text := range variants {
			if got := load(t, write(t, name, text)[0]).JSON(); string(got) != cleanJSON {
				t.Errorf("%s, %s: got %s", name, variant, got)
			}
		}
	}
}

func TestSchemasAreRepaired(t *testing.T) {
	for _, c := range []struct{ written, repaired string }{
		{
			`{type: integer, enum: [9007199254740993], default: 9007199254740993}`,
			`{type: integer, enum: [9007199254740993], default: 9007199254740993}`,
		},
		{
			`{type: string, enum: [1, 1.10, true, 007, no], default: 1}`,
			`{type: string, enum: ["1", "1.10", "true", "007", "no"], default: "1"}`,
		},
		{
			`{type: int, default: "5", maximum: "9", minimum: 0x01}`,
			`{type: integer, default: 5, maximum: 9, minimum: 1}`,
		},
		{
			`{type: string, enum: [+1, TRUE, 0x1F, 1_000, .5], required: [False]}`,
			`{type: string, enum: ["+1", "TRUE", "0x1F", "1_000", ".5"], required: ["False"]}`,
		},
		{`{type: file}`, `{type: string, format: binary}`},
		{`{type: array, items: [{type: string}]}`, `{type: array, items: {type: string}}`},
		{`{type: array, enum: [a], items: {type: string}}`, `{type: array, items: {type: string, enum: [a]}}`},
		{`{type: [string, null, string]}`, `{type: [string, "null"]}`},
		{
			`{required: [a, a], properties: {a: , b: true, c: false}, allOf: [], description: }`,
			`{required: [a], properties: {a: {}, b: {}, c: {not: {}}}}`,
		},
		{
			`{multipleOf: 0, maxLength: 2.0, minItems: 1.5, readOnly: "yes", const: 1e9999999}`,
			`{maxLength: 2, readOnly: true, const: "1e9999999"}`,
		},
		{
			`{properties: {$ref: {type: string}}, example: {$ref: data}}`,
			`{properties: {$ref: {type: string}}, example: {$ref: data}}`,
		},
	} {
		doc := loadYAML(t, "openapi: 3.1.0\ncomponents: {schemas: {S: "+c.written+"}}")
		want(t, doc, "/components/schemas/S", c.repaired)
	}
}

func TestKeywordsBesideAReference(t *testing.T) {
	const ref = `$ref: "#/components/schemas/T", description: D, nullable: true`
	for version, kept := range map[string]string{"3.0.3": ref, "3.1.0": ref + ", type: object"} {
		const components = "components: {schemas: {T: {type: string}, S: {" + ref + ", type: object}}}"
		doc := loadYAML(t, "openapi: "+version+"\n"+components)
		want(t, doc, "/components/schemas/S", "{"+kept+"}")
	}
}

func TestReferencesWithinASchema(t *testing.T) {
	doc := loadYAML(t, `openapi: 3.1.0
components:
  schemas:
    A: {items: {$ref: "#/$defs/X"}, $defs: {X: {type: string}}}
    B: {items: {$ref: "#/$defs/X"}, $defs: {X: {type: integer}}}
    C: {items: {$ref: "#/definitions/Y"}, definitions: {Y: {type: boolean}}}
    D: {items: {$ref: "#"}, $id: "urn:d", type: array}
`)
	for name, want := range map[string]string{"A": "string", "B": "integer", "C": "boolean", "D": "array"} {
		items := doc.Root.Get("components").Get("schemas").Get(name).Get("items")
		if got := items.Resolved().Get("type").Text(); got != want {
			t.Errorf("the items of %s have type %q, want %s", name, got, want)
		}
	}
}

func TestSeveralFilesBecomeOne(t *testing.T) {
	doc := load(t, write(t,
		"api.yaml", `
openapi: 3.1.0
info: {$ref: info.yaml}
paths:
  /pets: {$ref: paths/pets.yaml}
components:
  schemas:
    Animal: {$ref: schemas/pet.yaml}
    Tag: {$anchor: tag, type: string}`,
		"info.yaml", `{title: Pets, version: "1"}`,
		"paths/pets.yaml", `
post:
  parameters: [{$ref: "../my%20parts.json#/Limit"}]
  requestBody: {content: {application/json: {schema: {$ref: ../schemas/pet.yaml}}}}`,
		"my parts.json", `{"Limit": {"name": "limit", "in": "query", "schema": {"$ref": "api.yaml#tag"}}}`,
		"schemas/pet.yaml", `
properties: {mother: {$ref: "#"}, tag: {$ref: "#/$defs/Tag"}}
discriminator: {propertyName: tag, mapping: {c: cat.yaml}}
$defs: {Tag: {type: integer}}`,
		"schemas/cat.yaml", `allOf: [{$ref: pet.yaml}]`)[0])
	want(t, doc, "/info/title", `Pets`)
	want(t, doc, "/paths/~1pets/post", `
parameters: [{$ref: "#/components/parameters/Limit"}]
requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Animal"}}}}`)
	want(t, doc, "/components", `
parameters: {Limit: {name: limit, in: query, schema: {$ref: "#/components/schemas/Tag"}}}
schemas:
  Animal:
    properties: {mother: {$ref: "#/components/schemas/Animal"}, tag: {$ref: "#/components/schemas/Tag2"}}
    discriminator: {propertyName: tag, mapping: {c: "#/components/schemas/cat"}}
    $defs: {Tag: {type: integer}}
  Tag: {$anchor: tag, type: string}
  Tag2: {type: integer}
  cat: {allOf: [{$ref: "#/components/schemas/Animal"}]}`)
}

func referring(ref string) string {
	return `{openapi: 3.0.3, paths: {/a: {get: {parameters: [{name: a, in: query, schema: {$ref: "` + ref + `"}}]}}}}`
}

func TestReferencesStayUnderTheDocument(t *testing.T) {
	paths := write(t, "api/a.yaml", "", "other.yaml", "type: string", "api/own.yaml", "type: string")
	dir := filepath.Dir(paths[0])
	links := map[string]string{"link.yaml": paths[1], "up": filepath.Dir(dir), "alias.yaml": paths[2]}
	for link, target := range links {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	for ref, problem := range map[string]string{
		"alias.yaml":                           "",
		"../api/own.yaml":                      "",
		"../other.yaml":                        "outside the document's directory",
		"%2e%2e/other.yaml":                    "outside the document's directory",
		"link.yaml":                            "outside the document's directory",
		"up/other.yaml":                        "outside the document's directory",
		"/other.yaml":                          "must be a relative path",
		"file://" + filepath.ToSlash(paths[1]): "never reaches a URL",
		"https://example.invalid/s.json":       "never reaches a URL",
		".":                                    "not a regular file",
	} {
		if err := os.WriteFile(paths[0], []byte(referring(ref)), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := refusal(paths[0]); (got == "") != (problem == "") || !strings.Contains(got, problem) {
			t.Errorf("%s: got %q, want %q", ref, got, problem)
		}
	}
}

func TestRefusals(t *testing.T) {
	aliases, chain := "openapi: 3.0.3\na0: &a0 [x, x]\n", ""
	for i := 1; i < 100; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		chain += fmt.Sprintf("s%d: {$ref: '#/x-s/s%d'},", i-1, i)
	}
	with := func(ref, extra string) string {
		return strings.TrimSuffix(referring(ref), "}") + ", x-s: {" + extra + "}}"
	}
	const inlinedLoop = "s: {properties: {a: {properties: {$ref: '#/x-s/s/properties'}}}}"
	const tooDeep = "the document is nested deeper than the limit of 256"
	for _, c := range []struct{ file, text, problem string }{
		{"aliases.yaml", aliases, "expanded, the document has more than the limit of 5000000 values"},
		{"loop.yaml", "openapi: 3.0.3\na: &a [*a]", "loop.yaml:2:8: alias *a is inside its own anchor"},
		{"deep.json", `{"a":` + strings.Repeat("[", 100_000), "deep.json:1:262: " + tooDeep},
		{"deep.yaml", "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), tooDeep},
		{"chain.yaml", with("#/x-s/s0", chain+"s99: {}"), "more than the limit of 64 others"},
		{"inlined.yaml", with("#/x-s/s", inlinedLoop), "leads back to itself"},
		{"path.yaml", `{openapi: 3.0.3, paths: {/a: {$ref: "#/paths/~1a"}}}`, "leads back to itself"},
		{"latin.yaml", "openapi: 3.0.3\ninfo: {title: Caf\xe9}", "latin.yaml:2:18: the text is not valid UTF-8"},
		{"empty.yaml", "# nothing\n", "empty.yaml: the file is empty"},
		{"two.yaml", "a: 1\n---\nb: 2", "two.yaml:3:1: a second YAML document"},
		{"trailing.json", `{"openapi":"3.0.3"} {}`, "text follows the end"},
		{"cut.json", `{"openapi":"3.0.3","paths":{`, "cut.json:1:29: invalid JSON: unexpected EOF"},
		{"version.yaml", "openapi: 4.0.0", `version.yaml:1:10: openapi version "4.0.0" is not supported`},
	} {
		if got := refusal(write(t, c.file, c.text)[0]); !strings.Contains(got, c.problem) {
			t.Errorf("%s: got %.300s, want %q", c.file, got, c.problem)
		}
	}
	large := write(t, "a.json", "")[0]
	if err := os.Truncate(large, 129<<20); err != nil {
		t.Fatal(err)
	}
	if got := refusal(large); !strings.Contains(got, "larger than the limit of 128 MiB") {
		t.Errorf("got %q for a large file", got)
	}
}

func TestReferenceToTheWholeDocument(t *testing.T) {
	doc := loadYAML(t, referring("#"))
	if !jsontext.Value(doc.JSON()).IsValid() || !strings.Contains(doc.Warnings.Error(), "another kind of thing") {
		t.Errorf("got %s with %v", doc.JSON(), doc.Warnings)
	}
}

func TestSwagger(t *testing.T) {
	doc := loadYAML(t, `
swagger: "2.0"
host: example.invalid
basePath: /v1
produces: [application/json]
securityDefinitions:
  basic: {type: basic}
  oauth: {type: oauth2, flow: application, tokenUrl: /token}
parameters:
  ids: {name: ids, in: query, type: array, items: {type: integer}}
definitions:
  Pet: {type: object, x-nullable: true}
paths:
  /pets:
    parameters: [{$ref: "#/parameters/ids"}]
    post:
      x-mcp: {tool: add}
      parameters:
        - {name: tags, in: query, type: array, collectionFormat: tsv, items: {type: string}}
        - {name: photo, in: formData, type: file, required: true}
        - {name: names, in: formData, type: array, collectionFormat: multi, items: {type: string}}
      responses:
        200: {description: ok, schema: {$ref: "#/definitions/Pet"}, headers: {x-left: {type: integer}}}
    put:
      consumes: [application/xml]
      parameters:
        - {name: ids, in: query, type: string}
        - {name: pet, in: body, required: true, schema: {$ref: "#/definitions/Pet"}}
`)
	want(t, doc, "/servers", `[{url: "https://example.invalid/v1"}]`)
	want(t, doc, "/components", `
schemas: {Pet: {type: object, x-nullable: true, nullable: true}}
securitySchemes:
  basic: {type: http, scheme: basic}
  oauth: {type: oauth2, flows: {clientCredentials: {tokenUrl: /token, scopes: {}}}}`)
	want(t, doc, "/paths/~1pets", `
post:
  x-mcp: {tool: add}
  parameters:
    - {name: ids, in: query, style: form, explode: false, schema: {type: array, items: {type: integer}}}
    - {name: tags, in: query, style: tabDelimited, explode: false, schema: {type: array, items: {type: string}}}
  requestBody:
    required: true
    content:
      multipart/form-data:
        schema:
          type: object
          required: [photo]
          properties: {photo: {type: string, format: binary}, names: {type: array, items: {type: string}}}
        encoding: {names: {style: form, explode: true}}
  responses:
    200:
      description: ok
      headers: {x-left: {schema: {type: integer}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}
put:
  parameters: [{name: ids, in: query, schema: {type: string}}]
  requestBody: {required: true, content: {application/xml: {schema: {$ref: "#/components/schemas/Pet"}}}}`)
}

func TestOverlays(t *testing.T) {
	paths := write(t, "a.yaml", `
openapi: 3.1.0
x-size: 9007199254740993
paths:
  /a: {$ref: item.yaml}
  /b: {$ref: item.yaml}
  /c:
    get: {x-internal: true}
    put: {parameters: [{name: p, in: query, schema: {}}, {name: q, in: query, schema: {}}]}`,
		"hints/1.yaml", `
overlay: 1.0.0
actions:
  - {target: "$.paths['/a'].get", update: {x-mcp: {tool: a}, tags: [two], summary: New}}
  - {target: "$.paths.*[?@['x-internal'] == true]", remove: true}
  - {target: "$..parameters[?@.name == 'p']", remove: true}
  - {target: "$.paths['/c'].put.parameters", update: {name: r, in: query, schema: {$ref: string.yaml}}}`,
		"hints/2.json", `{"overlay": "1.1.0", "actions": [
  {"target": "$.paths['/c'].put.parameters[-2]", "copy": "$.paths['/a'].get['x-mcp']"}]}`,
		"item.yaml", `get: {summary: Old, tags: [one]}`, "string.yaml", `type: string`)
	doc := load(t, paths[0], paths[1:3]...)
	want(t, doc, "/x-size", `9007199254740993`)
	want(t, doc, "/paths", `
/a: {get: {summary: New, tags: [one, two], x-mcp: {tool: a}}}
/b: {get: {summary: Old, tags: [one]}}
/c:
  put:
    parameters:
      - {name: q, in: query, schema: {}, tool: a}
      - {name: r, in: query, schema: {$ref: "#/components/schemas/string"}}`)
}

func TestOperations(t *testing.T) {
	doc := loadYAML(t, `
openapi: 3.2.0
paths:
  x-note: {get: {}}
  /a/{id}/{+rest}:
    parameters: [{name: rest, in: path}, {name: X-Tag, in: header}, {name: stray, in: path}]
    query: {parameters: [{name: x-tag, in: header}]}
    additionalOperations: {COPY: {}}
  /b?op=list&q={text}#first:
    get: {parameters: [{name: text, in: path}]}
  /c{?page}:
    get:
      parameters:
        - {name: all, in: querystring, content: {application/x-www-form-urlencoded: {schema: {type: object}}}}
`)
	var got []string
	for _, op := range doc.Operations {
		line := op.Method + " " + op.Path
		for _, p := range op.Params {
			line += " " + p.In + "." + p.Name
			if p.Fixed {
				line += "=" + p.Node.Get("schema").Get("default").Text()
			}
		}
		got = append(got, line)
	}
	const expected = `QUERY /a/{id}/{rest} path.rest header.x-tag path.id
COPY /a/{id}/{rest} path.rest header.X-Tag path.id
GET /b query.op=list query.q
GET /c query.all`
	if strings.Join(got, "\n") != expected {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestFindings(t *testing.T) {
	doc := loadYAML(t, `openapi: 3.0.3
info: {title: A, version: "1"}
paths:
  /a:
    get: {outline: A, responses: {200: {description: ok}}}
`)
	got := doc.Findings()
	if len(got) != 1 || got[0].Pos.Line != 5 || !got[0].Warning || !strings.Contains(got[0].Problem, "outline") {
		t.Errorf("got %v", got)
	}
}
