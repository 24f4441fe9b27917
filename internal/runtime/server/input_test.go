package server_test

import (
	"encoding/json"
	"testing"

	"github.com/lockstep/lockstep/api"
)

const guarded = `
components: {securitySchemes: {key: {type: apiKey, in: query, name: api_key}}}
paths:
  /docs/starred:
    get: {operationId: starred, responses: &ok {"200": {description: Done.}}}
    delete: {operationId: unstar, responses: *ok}
  /docs/{name}.{ext}:
    get:
      operationId: typed
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: ext, in: path, required: true, schema: {type: string}}
      responses: *ok
  /docs/{doc}:
    parameters: [{name: doc, in: path, required: true, schema: {type: string}}]
    get:
      operationId: get
      parameters:
        - {name: "page[size]", in: query, schema: {type: integer, maximum: 9}}
        - {name: zones, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: extra, in: query, schema: {type: object, additionalProperties: {type: string}}}
        - {name: span, in: query, schema: {type: object, properties: {low: {type: integer}}}}
        - {name: loose, in: query, schema: {}}
        - {name: X-Note, in: header, schema: {type: string}}
      responses: *ok
    put:
      operationId: put
      parameters:
        - {name: If-Match, in: header, schema: {type: string}}
        - {name: dry, in: query, schema: {type: boolean}}
      requestBody:
        content:
          application/json:
            schema: &doc
              type: object
              required: [title]
              properties: {title: {type: string}, admin: {type: boolean, const: false}}
          application/x-www-form-urlencoded: {schema: *doc}
      responses: *ok
    post:
      operationId: upload
      requestBody:
        content: {multipart/form-data: {schema: {type: object, properties: {file: {type: string, format: binary}}}}}
      responses: *ok
  /choose/a:
    get:
      operationId: chooseA
      x-mcp: {tool: choose, when: {present: [a]}}
      parameters: [{name: a, in: query, required: true, schema: {type: string}}]
      responses: *ok
  /choose/b:
    get:
      operationId: chooseB
      x-mcp: {tool: choose, when: {absent: [a]}}
      parameters: [{name: b, in: query, required: true, schema: {type: string}}]
      responses: *ok
`

func TestRefusedArguments(t *testing.T) {
	f := serve(t, guarded, api.Options{}, answerEmpty)
	const taken = ", which is the name of another parameter"
	for _, tt := range []struct{ tool, arguments, want string }{
		{"get", `{"doc":"a","page_sise":1}`, `"page_sise" is unknown; the nearest is "page_size"`},
		{"get", `{"doc":"a","page_size":10}`, `"page_size" must be <= 9 but found 10`},
		{"get", `{"doc":"a","doc":"b"}`, `invalid arguments: duplicate key "doc"`},
		{"get", `[]`, `invalid arguments: not a JSON object`},
		{"get", `{"doc":null}`, `"doc" is required`},
		{"get", `{"doc":""}`, `"doc" must not be empty`},
		{"get", `{"doc":"a\\..\\b"}`, `"doc" must not have the path step ".."`},
		{"get", `{"doc":"..;x"}`, `"doc" must not have the path step ".."`},
		{"get", `{"doc":"starred"}`, `the value of "doc" makes a path that belongs to another operation`},
		{"get", `{"doc":"a.pdf"}`, `the value of "doc" makes a path that belongs to another operation`},
		{
			"typed", `{"name":"a","ext":"tar.gz"}`,
			`the values of "name", "ext" cannot be told apart in the path /docs/{name}.{ext}`,
		},
		{"get", `{"doc":"a","zones":["x,y"]}`, `"zones" has an element that holds ",", which separates its elements`},
		{"get", `{"doc":"a","extra":{"page[size]":"99"}}`, `"extra" has the key "page[size]"` + taken},
		{"get", `{"doc":"a","extra":{"ZONES":"x"}}`, `"extra" has the key "ZONES"` + taken},
		{"get", `{"doc":"a","extra":{"api_key":"x"}}`, `"extra" has the key "api_key"` + taken},
		{"get", `{"doc":"a","extra":{"_method":"DELETE"}}`, `"extra" has the key "_method"` + taken},
		{"get", `{"doc":"a","span":{"sudo":"admin"}}`, `"span.sudo" is unknown; the nearest is "low"`},
		{"get", `{"doc":"a","loose":{"sudo":"admin"}}`, `"loose" has the key "sudo", which is not declared`},
		{"get", `{"doc":"a","X-Note":"a\r\nHost: b"}`, `"X-Note" has a character that a header cannot hold`},
		{"get", `{"doc":"a","X-Note":" a"}`, `"X-Note" starts or ends with a space, which a header cannot keep`},
		{"put", `{"doc":"a","If-Match":null}`, `"If-Match" must not be null: give a value, or leave it out`},
		{"put", `{"doc":"a","If-Match":" "}`, `"If-Match" must not be empty`},
		{"put", `{"doc":"a","admin":false}`, `"title" is required`},
		{"upload", `{"doc":"a","file":"not base64!"}`, `"file" must be a string of base64`},
		{
			"upload", `{"doc":"a","file":"AA","file_filename":"a\r\nb"}`,
			`"file" has a control character in its name, file name or media type`,
		},
		{"choose", `{"a":null}`, `"a" must not be null: give a value, or leave it out`},
		{"choose", `{"a":"1","b":"2"}`, `"b" does not apply in a call with "a"`},
		{"choose", `{}`, `"b" is required in a call without "a"`},
		{"starred", `{"x":1}`, `"x" is unknown; the tool takes no arguments`},
	} {
		a := f.call(tt.tool, tt.arguments)
		expect(t, tt.arguments, a.verdict(), badRequest)
		expect(t, tt.arguments, a.message(), tt.want)
	}
	for _, tt := range [][2]string{
		{"put", `{"doc":"starred","dry":null,"admin":null}`}, // no PUT competes, and the optional body is not begun
		{"starred", `null`},
		{"choose", `{"a":"1","b":null}`},
	} {
		expect(t, tt[1], f.call(tt[0], tt[1]).verdict(), "ok")
	}
}

func TestRefusedRequests(t *testing.T) {
	f := serve(t, guarded, api.Options{}, answerEmpty)
	const formType = "application/x-www-form-urlencoded"
	form := []string{"Content-Type", formType}
	for _, tt := range []struct {
		method, target, body string
		headers              []string
		status               int
		want                 string
	}{
		{"GET", "/docs/a?page[size]=10", "", nil, 400, `"page[size]" must be <= 9 but found 10`},
		{"GET", "/docs/a?page[size]=1&page[size]=2", "", nil, 400, `"page[size]" is given more than once`},
		{"GET", "/docs/a?Page[size]=10", "", nil, 400, `"Page[size]" is unknown; the nearest is "page[size]"`},
		{"GET", "/docs/a?zones=%ff", "", nil, 400, `the query is not valid UTF-8`},
		{"GET", "/docs/a", "", []string{"X-Note", "a", "X-Note", "b"}, 400, `"X-Note" is given more than once`},
		{"GET", "/docs/", "", nil, 400, `"doc" must not be empty`},
		{"GET", "/docs/%2e%2e", "", nil, 400, `"doc" must not have the path step ".."`},
		{"PUT", "/docs/a?drie=true", "", nil, 400, `"drie" is unknown; the nearest is "dry"`},
		{"PUT", "/docs/a", "", []string{"If-Match", ""}, 400, `"If-Match" must not be empty`},
		{"PUT", "/docs/a", `{"title":"a","title":"b"}`, nil, 400, `"body" is not valid JSON: duplicate key "title"`},
		{"PUT", "/docs/a", `{"title":"a","Admin":true}`, nil, 400, `"Admin" differs from "admin" only by case`},
		{"PUT", "/docs/a", `title=a&ADMIN=true`, form, 400, `"ADMIN" differs from "admin" only by case`},
		{
			"PUT", "/docs/a", `title=a&admin[]=true`, form,
			400, `"admin[]" is not a declared field, and could be taken for one`,
		},
		{"PUT", "/docs/a", `title=a&title=b`, form, 400, `"title" is given more than once`},
		{"PUT", "/docs/a?title=a", `admin=false`, form, 400, `"title" is unknown; the nearest is "dry"`},
		{
			"PUT", "/docs/a", `{}`, []string{"Content-Type", "text/plain"},
			415, `the body must be application/json or ` + formType + `, not "text/plain"`,
		},
		{
			"PUT", "/docs/a", `{}`, []string{"Content-Encoding", "gzip"},
			415, `the body must not be compressed; its Content-Encoding is "gzip"`,
		},
		{
			"POST", "/docs/a", "--b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\ncut",
			[]string{"Content-Type", "multipart/form-data; boundary=b"},
			400, `"body" is malformed: unexpected EOF`,
		},
		{
			"POST", "/docs/a", "", []string{"If-Match", `"1"`},
			400, `"If-Match" is not a condition that this operation takes`,
		},
		{"DELETE", "/docs/starred", `{"only":[1]}`, nil, 400, `this operation takes no body`},
		{"DELETE", "/docs/a", "", nil, 405, `this path takes GET, POST, PUT, not DELETE`},
		{"GET", "/nowhere", "", nil, 404, `no such route`},
	} {
		w := f.route(tt.method, tt.target, tt.body, tt.headers...)
		var e errorBody
		if err := json.Unmarshal(w.Body.Bytes(), &e); err != nil || w.Code != tt.status || e.Error != tt.want {
			t.Errorf("%s %s %s: got %d %s, want %d %s",
				tt.method, tt.target, tt.body, w.Code, w.Body, tt.status, tt.want)
		}
	}
	expect(t, "empty object for no body", routeVerdict(f.route("DELETE", "/docs/starred", "{ }")), "ok")
	expect(t, "byte-order mark", routeVerdict(f.route("PUT", "/docs/a", "\ufeff{\"title\":\"a\"}\r\n")), "ok")
}
