package compat_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/generator/compat"
)

const orders = `openapi: 3.1.0
paths:
  /orders/{id}:
    post:
      operationId: pay
      security: [{oauth: [pay]}]
      parameters:
        - {name: id, in: path, schema: {type: string}}
        - {name: dry, in: query, schema: {type: boolean, default: false}}
        - {name: tags, in: query, schema: {type: array}}
        - {name: X-Trace, in: header, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {properties: {sum: {type: integer}}}}}}
      responses:
        201: {headers: {Location: {}}, content: {"application/json": {schema: {properties: {id: {}}}}}}
        404: {content: {application/json: {schema: {properties: {code: {}, hint: {}}}}}}
components:
  securitySchemes: {oauth: {type: oauth2}, key: {type: apiKey, in: header, name: Key}}
`

// clientBreaks returns what breaks the clients of a route, a change to a line.
func clientBreaks(before, after compat.Version, route string) string {
	var messages []string
	for _, change := range compat.Compare(before, after) {
		if change.Affects == compat.HTTPClients && change.Breaking && strings.HasPrefix(change.Subject, route) {
			messages = append(messages, change.Message)
		}
	}
	return strings.Join(messages, "\n")
}

func TestWhatBreaksHTTPClients(t *testing.T) {
	before := version(t, orders)
	for _, c := range []struct{ from, to, want string }{
		{"operationId: pay", "operationId: settle", ""},
		{"X-Trace", "x-trace", ""},
		{"[{oauth: [pay]}]", "[{oauth: []}, {key: []}]", ""},
		{"requestBody: {content: {", "requestBody: {content: {text/plain: {}, ", ""},
		{"hint: {}", "hint: {}, more: {}", ""},
		{"404:", "4XX:", ""},
		{"/orders/", "/bills/", "path changed to /bills/{id}"},
		{"post:", "put:", "method changed to PUT"},
		{"dry, in: query", "dry, in: header", `query parameter "dry" became header parameter "dry"`},
		{"name: dry", "name: trial", `query parameter "dry" removed`},
		{"dry, in: query", "dry, in: query, required: true", `query parameter "dry" is newly required`},
		{"type: boolean, default: false", "type: integer", `query parameter "dry" retyped from boolean to integer`},
		{"tags, in: query", "tags, in: query, explode: false",
			`query parameter "tags" has style form and explode false, was form and true`},
		{"requestBody: {", "requestBody: {required: true, ", "a request body is newly required"},
		{"requestBody: {content: {application/json", "requestBody: {content: {application/vnd.v2+json",
			"the request body may no longer be application/json"},
		{"sum: {type: integer}}", "sum: {type: integer, default: 1}}, required: [sum]",
			`field "sum" of the request body is newly required`},
		{"201:", "200:", "response 201 became 200"},
		{"Location: {}", "", "header Location of response 201 removed"},
		{`"application/json"`, `text/csv: {}, "application/json"`, "response 201 may now be text/csv"},
		{`"application/json"`, `application/hal+json`,
			"response 201 is no longer application/json\nresponse 201 may now be application/hal+json"},
		{", hint: {}", "", `field "hint" of response 404 removed`},
		{"[pay]}]", "[pay, admin]}]", "security tightened: needs oauth [pay admin], was oauth [pay]"},
		{"[pay]}]", "[pay], key: []}]", "security tightened: needs key and oauth [pay], was oauth [pay]"},
	} {
		got := clientBreaks(before, version(t, edit(t, orders, c.from, c.to)), "POST /orders/{id}")
		if got != c.want {
			t.Errorf("%q to %q: got %q, want %q", c.from, c.to, got, c.want)
		}
	}
}

func TestAFurtherSuccessIsShown(t *testing.T) {
	want := compat.Change{Affects: compat.HTTPClients, Subject: "POST /orders/{id}", Message: "response 202 added"}
	got := compat.Compare(version(t, orders), version(t, strings.Replace(orders, "404:", "202: {}\n        404:", 1)))
	if !slices.Contains(got, want) {
		t.Errorf("got %v", got)
	}
}

const books = `openapi: 3.1.0
servers: [{url: "https://a.example/v1"}]
security: [{key: []}]
paths:
  /shelves/{shelf}/books/{book}:
    put:
      parameters: [{name: shelf, in: path}, {name: book, in: path}]
      requestBody:
        content:
          application/xml: {schema: {$ref: "#/components/schemas/Book"}}
          application/x-www-form-urlencoded:
            {schema: {properties: {ids: {type: array}}}, encoding: {ids: {explode: true}}}
      responses:
        2XX: {$ref: "#/components/responses/Done"}
        404: {description: Gone.}
        default: {content: {application/json: {schema: {properties: {why: {}}}}}}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: Key}}
  responses:
    Done:
      headers: {Total: {required: true, schema: {type: integer}}}
      content: {application/json: {schema: {allOf: [{properties: {n: {type: integer, format: int32}}}]}}}
  schemas:
    Book:
      xml: {name: book}
      properties: {id: {xml: {attribute: true}}, next: {type: array, items: {$ref: "#/components/schemas/Book"}}}
`

func TestChangesOnTheWireAndTheirReverses(t *testing.T) {
	const other = "{content: {application/json: {schema: {properties: {other: {}}}}}}"
	checkEdits(t, books, []routeEdit{
		{"a.example", "b.example", "", false},
		{"/v1", "/v2", `base path changed from "/v1" to "/v2"`, true},
		{"{shelf}/books/{book}", "{book}/books/{shelf}", "path changed to /shelves/{book}/books/{shelf}", true},
		{"name: Key", "name: KEY", "", false},
		{"in: header", "in: query",
			"security tightened: needs key as the query Key, was key as the header key", true},
		{"2XX:", "200:", "", false},
		{"404:", "410:", "response 404 became 410", true},
		{"404:", "429: {description: Later.}\n        404:", "", false},
		{"404:", "422: " + other + "\n        404:", `field "why" of response 422 removed`, true},
		{"default: {content: {application/json: {schema: {properties: {why: {}}}}}}", "500: " + other,
			`field "why" of response 500 removed`, true},
		{"required: true, ", "", "header Total of response 2XX is no longer required", false},
		{"{type: integer}", "{type: string}", "header Total of response 2XX retyped from integer to string", false},
		{"int32", "int64", `field "n" of response 2XX widened: format int64, was int32`, false},
		{"explode: true", "explode: false",
			`field "ids" of the request body has style form and explode false, was form and true`, true},
		{"attribute: true", "name: ID", "the request body has <ID> in XML, was the attribute id", true},
		{"next: {", "next: {xml: {wrapped: true}, ", "the request body has <next><book> in XML, was <book>", true},
	})
}

type routeEdit struct {
	from, to, want string
	reverseBreaks  bool
}

func checkEdits(t *testing.T, text string, edits []routeEdit) {
	t.Helper()
	before := version(t, text)
	for _, c := range edits {
		after := version(t, edit(t, text, c.from, c.to))
		if got := clientBreaks(before, after, "PUT"); got != c.want {
			t.Errorf("%q to %q: got %q, want %q", c.from, c.to, got, c.want)
		}
		if got := clientBreaks(after, before, "PUT"); (got != "") != c.reverseBreaks {
			t.Errorf("%q back to %q: got %q", c.to, c.from, got)
		}
	}
}

const uploads = `openapi: 3.2.0
paths:
  /files/{+path}:
    put:
      parameters:
        - {name: path, in: path}
        - {name: all, in: query, allowEmptyValue: true}
        - {name: note, in: query, schema: {type: string}}
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {photo: {format: binary}, scan: {format: binary}, meta: {type: object}}}
            encoding: {photo: {contentType: "image/png, image/gif"}}
          multipart/mixed:
            schema: {type: array, items: {format: binary}}
            itemEncoding: {contentType: audio/*}
          application/json; version=1: {}
      responses:
        200:
          headers: {Size: {schema: {type: object}}}
          content:
            application/jsonl: {itemSchema: {properties: {id: {}}}}
            multipart/mixed: {itemEncoding: {contentType: text/csv}}
`

func TestChangesToHowValuesAreWritten(t *testing.T) {
	field := func(name, change string) string { return `field "` + name + `" of the request body ` + change }
	checkEdits(t, uploads, []routeEdit{
		{"image/png, image/gif", "image/gif,image/png", "", false},
		{"image/png, image/gif", "image/*", "", true},
		{"image/png, image/gif", "image/png", field("photo", "must be image/png, was image/png, image/gif"), false},
		{"{photo: {c", "{scan: {contentType: image/*}, photo: {c", field("scan", "must be image/*, was */*"), false},
		{"{photo: {c", "{meta: {contentType: application/json}, photo: {c", "", false},
		{"{photo: {c", "{meta: {contentType: application/xml}, photo: {c",
			field("meta", "must be application/xml, was application/json"), true},
		{"audio/*", "audio/ogg", field("0", "must be audio/ogg, was audio/*"), false},
		{"audio/*}", "audio/*}\n            prefixEncoding: [{contentType: audio/*}, {contentType: image/*}]",
			field("0", "must be image/*, was audio/*"), true},
		{"version=1", "version=2", "the request body may no longer be application/json; version=1", true},
		{"version=1", "version=1; charset=utf-8", "", false},
		{"{+path}", "{path}", `path parameter "path" no longer takes reserved characters as they are`, false},
		{", allowEmptyValue: true", "", `query parameter "all" may no longer be empty`, false},
		{"schema: {type: string}", "content: {application/json: {schema: {type: string}}}",
			`query parameter "note" has style json and explode false, was form and true`, true},
		{"Size: {", "Size: {explode: true, ", "header Size of response 200 is written in another way", true},
		{"{id: {}}", "{}", `field "id" of an item of response 200 removed`, false},
		{"text/csv", "text/plain", "response 200 has another itemEncoding", true},
	})
}

func TestVariantsAreMatchedByWhatTellsThemApart(t *testing.T) {
	variants := strings.NewReplacer(
		"CAT", `{required: [kind], properties: {kind: {const: cat}, name: {type: string}, lives: {type: integer}}}`,
		"DOG", `{required: [kind], properties: {kind: {const: dog}, name: {type: string}, bark: {}}}`,
		"MUTE", `{required: [kind], properties: {kind: {const: dog}, name: {type: string}}}`,
		"EEL", `{required: [kind], properties: {kind: {const: eel}, name: {type: string}}}`,
		"CARD", `{required: [card], properties: {card: {type: string}, sum: {}}}`,
		"BANK", `{required: [iban], properties: {iban: {type: string}, sum: {}}}`,
		"CASH", `{required: [till], properties: {till: {type: string}, sum: {}}}`)
	document := func(list string) compat.Version {
		body := "{content: {application/json: {schema: {properties: {v: {oneOf: [" + variants.Replace(list) + "]}}}}}}"
		return version(t, "openapi: 3.1.0\npaths: {/a: {put: {requestBody: "+body+", responses: {200: "+body+"}}}}")
	}
	for _, c := range []struct{ from, to, want string }{
		{"CAT, DOG", "DOG, CAT", ""},
		{"CARD, BANK", "BANK, CARD", ""},
		{"CAT, DOG", "EEL, DOG, CAT", `put_a: argument "v" widened: the form {kind, name} is new
put_a: output field "v" widened: the form {kind, name} is new`},
		{"CARD, BANK", "CASH, CARD, BANK", `put_a: argument "v" widened: the form {sum, till} is new
put_a: output field "v" widened: the form {sum, till} is new`},
		{"CARD", "BANK, CARD", `! put_a: output field "v" widened: the form {iban, sum} is new
put_a: argument "v" widened: the form {iban, sum} is new`},
		{"CAT, DOG", "MUTE, CAT", `! put_a: argument "v.bark" removed
! put_a: output field "v.bark" removed`},
		{"CAT, DOG", "CAT, EEL", `! put_a: argument "v" narrowed: the form {bark, kind, name} is gone
put_a: argument "v" widened: the form {kind, name} is new
put_a: output field "v" narrowed: the form {bark, kind, name} is gone
put_a: output field "v" widened: the form {kind, name} is new`},
	} {
		if got := describe(compat.Compare(document(c.from), document(c.to))); got != c.want {
			t.Errorf("%s to %s:\n%s\nwant\n%s", c.from, c.to, got, c.want)
		}
	}
}
