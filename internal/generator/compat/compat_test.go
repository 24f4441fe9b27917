package compat_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/compat"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
)

const notes = `openapi: 3.1.0
info: {title: Notes, version: "1"}
x-mcp:
  groups: {admin: {enabled: true}}
  resources: [{uri: "notes://all", tool: list_notes}]
paths:
  /notes:
    get:
      operationId: listNotes
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100}}
        - {name: order, in: query, schema: {type: string, enum: [old, new]}}
        - {name: v, in: query, required: true, schema: {type: boolean, default: true}}
      responses:
        200: {content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Note"}}}}}
  /notes/{id}:
    put:
      operationId: putNote
      tags: [admin]
      parameters: [{name: id, in: path, schema: {type: string}}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              properties:
                body: {type: [string, "null"]}
                place: {type: object, properties: {x: {type: number}}}
                link: {oneOf: [{properties: {url: {type: string}}}, {properties: {note: {type: integer}}}]}
      responses:
        204: {description: Done.}
components:
  schemas:
    Note:
      type: object
      required: [size]
      properties:
        size: {type: integer}
        state: {type: string, enum: [open]}
        replies: {type: array, items: {$ref: "#/components/schemas/Note"}}
`

func version(t *testing.T, text string) compat.Version {
	t.Helper()
	path := filepath.Join(t.TempDir(), "openapi.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	result, err := compile.File(path, document.Options{}, compile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	enabled, err := surface.EnabledGroups(result.Surface.Groups, nil)
	if err != nil {
		t.Fatal(err)
	}
	return compat.Version{Result: result, Enabled: enabled}
}

func describe(changes []compat.Change) string {
	var lines []string
	for _, c := range changes {
		if c.Affects == compat.Agents {
			lines = append(lines, map[bool]string{true: "! "}[c.Breaking]+c.Subject+": "+c.Message)
		}
	}
	return strings.Join(lines, "\n")
}

// edit replaces a text that the document must have.
func edit(t *testing.T, text, from, to string) string {
	t.Helper()
	if !strings.Contains(text, from) {
		t.Fatalf("the document has no %q", from)
	}
	return strings.Replace(text, from, to, 1)
}

func TestCompare(t *testing.T) {
	const url, note = `{properties: {url: {type: string}}}`, `{properties: {note: {type: integer}}}`
	const admin, done = "tags: [admin]", "204: {description: Done.}"
	const beside = admin + "\n      " // starts a further key of the operation
	const otherRule = "put_note: access rule changed; check the deployed policies"
	const limit, size = `! list_notes: argument "limit" `, `! list_notes: output field "result[].size" `
	const order, state = `! list_notes: argument "order" `, `list_notes: output field "result[].state" `
	before := version(t, notes)
	// Forward is the effect of the edit, and back whether undoing it breaks.
	for _, c := range []struct {
		from, to, forward string
		back              bool
	}{
		{"title: Notes", "title: Other", "", false},
		{url + ", " + note, note + ", " + url, "", false},
		{"minimum: 1", "exclusiveMinimum: 0", "", false},
		{"size: {type: integer}", "size: {allOf: [{type: integer}]}", "", false},
		{done, "204: {headers: {ETag: {}}}", "", true},

		{"putNote", "setNote", "! put_note: tool renamed to set_note", true},
		{admin, beside + "x-mcp: false", "! put_note: tool removed", false},
		{"enabled: true", "enabled: false", "! put_note: tool removed: its group is now off", false},
		{admin, beside + "x-mcp: {readOnly: true}", "put_note: a write became a read", true},
		{admin, beside + "x-policy: {action: edit}", otherRule, false},
		{admin, beside + "security: [{oauth: [edit]}]", otherRule, false},
		{"/notes/{id}", "/v2/{id}",
			"put_note: description changed\nput_note: route changed from PUT /notes/{id} to PUT /v2/{id}", false},
		{"notes://all", "notes://every", "! notes://all: resource removed\nnotes://every: resource added", true},

		{admin, beside + "x-mcp: {arguments: {id: note}}", `! put_note: argument "id" renamed to "note"`, true},
		{admin, beside + "x-mcp: {hide: [place]}", `! put_note: argument "place" removed`, false},
		{"name: limit", "name: count", limit + `renamed to "count"`, true},
		{"in: path, schema: {type: string}}", "in: path}, {name: n, in: query, required: true}",
			`! put_note: argument "n" added, and is required`, true},
		{"maximum: 100", "maximum: 50", limit + "narrowed: maximum 50, was maximum 100", false},
		{"100", "100, allOf: [{maximum: 50}]", limit + "narrowed: maximum 50, was maximum 100", false},
		{"100", "100, not: {const: 7}", limit + `narrowed: not {"const":7}, was none`, false},
		{"[old, new]", "[old]", order + `narrowed: no longer takes "new"`, false},
		{"[old, new]", "[old, new], pattern: ^o", order + "narrowed: pattern ^o, was none", false},
		{"default: true", "default: false", `list_notes: argument "v" has the default false, was true`, false},
		{`[string, "null"]`, "string", `! put_note: argument "body" narrowed: may no longer be null`, false},
		{"{type: number}", "{type: integer}", `! put_note: argument "place.x" retyped from number to integer`, false},
		{"place: {", "place: {required: [x], ", `! put_note: argument "place.x" is newly required`, false},
		{"place: {", "place: {additionalProperties: false, ",
			`! put_note: argument "place" narrowed: undeclared members are refused`, false},
		{"note: {type: integer}", "note: {type: integer, minimum: 0}",
			`! put_note: argument "link.note" narrowed: minimum 0, was no minimum`, false},
		{note, note + ", {type: string}", `put_note: argument "link" widened: the form string is new`, true},

		{"size: {type: integer}", "size: {type: string}", size + "retyped from integer to string", true},
		{"size: {type: integer}", `size: {type: [integer, "null"]}`, size + "widened: may now be null", false},
		{"required: [size]", "required: []", size + "is no longer required", false},
		{"size: {", "size: {x-policy: {reveal: sizes}, ",
			size + "is no longer required\nlist_notes: access rule changed; check the deployed policies", false},
		{"[open]", "[open, shut]", state + `has other values: "open", "shut"`, false},
		{"        state: {type: string, enum: [open]}\n", "", "! " + state + "removed", false},
		{"200: {", "200: {x-mcp: {omit: [state]}, ", "! " + state + "removed\nlist_notes: description changed", false},
		{done, "200: {content: {application/json: {schema: {properties: {a: {}}}}}}",
			`put_note: output field "a" added`, true},
	} {
		after := version(t, edit(t, notes, c.from, c.to))
		if got := describe(compat.Compare(before, after)); got != c.forward {
			t.Errorf("%q to %q:\n got %s\nwant %s", c.from, c.to, got, c.forward)
		}
		if got := describe(compat.Compare(after, before)); strings.HasPrefix(got, "!") != c.back {
			t.Errorf("%q back to %q: got %s, want breaking %t", c.to, c.from, got, c.back)
		}
	}
}

func TestChangeBeyondWhatIsPublished(t *testing.T) {
	deep := func(leaf string) compat.Version {
		nested := strings.Repeat("{properties: {y: ", 40) + leaf + strings.Repeat("}}", 40)
		return version(t, edit(t, notes, "{type: number}", nested))
	}
	got := describe(compat.Compare(deep("{type: string}"), deep("{type: boolean}")))
	if got != `! put_note: argument "place.x`+strings.Repeat(".y", 40)+`" retyped from string to boolean` {
		t.Errorf("got %s", got)
	}
}

func TestOptionalBodyThatRequiresMore(t *testing.T) {
	optional := edit(t, notes, "        required: true\n", "")
	stricter := edit(t, optional, "schema:\n", "schema:\n              required: [body, due]\n")
	const want = `! put_note: argument "body" is newly required in a body
! put_note: argument "due" added, and is required in a body`
	if got := describe(compat.Compare(version(t, optional), version(t, stricter))); got != want {
		t.Errorf("got %s", got)
	}
}

// placed returns the notes with another schema for the argument place. In it, @
// refers to the shared one.
func placed(t *testing.T, schema, shared string) compat.Version {
	schema = strings.ReplaceAll(schema, "@", `{$ref: "#/components/schemas/Shared"}`)
	return version(t, edit(t, notes, `{type: object, properties: {x: {type: number}}}`, schema)+"    Shared: "+shared)
}

func TestChangesBehindReferencesAreFound(t *testing.T) {
	// Either says that letting in more values breaks callers too.
	for _, c := range []struct {
		schema, path string
		either       bool
	}{
		{`{type: array, prefixItems: [{type: string}, @]}`, "place[1]", false},
		{`{type: array, prefixItems: [{type: string}], items: @}`, "place[]", false},
		{`{type: object, patternProperties: {"^x": @}}`, "place./^x/", false},
		{`{allOf: [{patternProperties: {a: {}}}, {patternProperties: {b: @}}]}`, "place./b/", false},
		{`{type: string, contentSchema: @}`, "place.(contentSchema)", false},
		{`{if: {required: [a]}, then: {properties: {x: @}}}`, "place.x", false},
		{`{dependentSchemas: {a: {properties: {x: @}}}}`, "place.x", false},
		{`{type: array, contains: @, maxContains: 1}`, "place.(contains)", true},
		{`{not: @}`, "place.(not)", true},
		{`{allOf: [{not: {const: 0}}, {not: {items: @}}]}`, "place.(not)[]", true},
		{`{if: {properties: {x: @}}, then: {required: [y]}}`, "place.(if).x", true},
	} {
		wide, narrow := placed(t, c.schema, "{maximum: 9}"), placed(t, c.schema, "{maximum: 5}")
		argument := `put_note: argument "` + c.path + `" `
		narrowed := "! " + argument + "narrowed: maximum 5, was maximum 9"
		widened := map[bool]string{true: "! "}[c.either] + argument + "widened: maximum 9, was maximum 5"
		if got := describe(compat.Compare(wide, narrow)); got != narrowed {
			t.Errorf("%s:\n got %s\nwant %s", c.schema, got, narrowed)
		}
		if got := describe(compat.Compare(narrow, wide)); got != widened {
			t.Errorf("%s:\n got %s\nwant %s", c.schema, got, widened)
		}
	}
}

func TestWhatLooksLikeMoreCanRefuseAValue(t *testing.T) {
	const low, high = "{type: integer, maximum: 5}", "{type: integer, minimum: 3}"
	for _, c := range []struct{ schema, from, to, refused string }{
		{"@", "{anyOf: [" + low + ", " + high + "]}", "{oneOf: [" + low + ", " + high + "]}", "4"},
		{"@", "{oneOf: [" + low + ", {type: string}]}", "{oneOf: [" + low + ", {type: string}, " + high + "]}", "4"},
		{"{oneOf: [" + low + ", @]}", "{type: integer, minimum: 6}", high, "4"},
		{"{properties: {a: {}}, if: true, then: @}", "{}", "{properties: {a: {maximum: 5}}}", "{a: 6}"},
		{"{allOf: [@], additionalProperties: {type: string}}", "{}", "{properties: {a: {type: integer}}}", "{a: b}"},
		{"{prefixItems: [{}], allOf: [@]}", "{}", "{prefixItems: [{}], items: {type: string}}", "[1, 2]"},
	} {
		got := describe(compat.Compare(placed(t, c.schema, c.from), placed(t, c.schema, c.to)))
		if !strings.HasPrefix(got, "!") {
			t.Errorf("in %s, %s refuses %s and %s did not, but got %q", c.schema, c.to, c.refused, c.from, got)
		}
	}
}
