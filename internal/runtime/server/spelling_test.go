package server_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

const ledger = `
paths:
  /rows:
    parameters:
      - {name: ids, in: query, schema: {type: array, items: {type: integer}}}
      - {name: where, in: query, style: deepObject, schema: {type: object}}
      - {name: dry_run, in: query, schema: {type: boolean}}
    get: {operationId: read, responses: {200: {description: d}}}
    delete: {operationId: drop, responses: {200: {description: d}}}
  /form:
    post:
      operationId: form
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: &fields {type: object, properties: {a: {type: integer}, tags: {type: array, items: {type: string}}}}
      responses: {200: {description: d}}
  /parts:
    post:
      operationId: parts
      requestBody: {content: {multipart/form-data: {schema: *fields}}}
      responses: {200: {description: d}}
  /text:
    put:
      operationId: text
      requestBody: {content: {"text/csv; charset=iso-8859-1": {schema: {type: string}}}}
      responses: {200: {description: d}}
    post:
      operationId: short
      requestBody: {content: {text/plain: {schema: {type: string, pattern: "^é$"}}}}
      responses: {200: {description: d}}
`

// quoteRequest answers with the query, the content type and the body that it got.
func quoteRequest(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s|%s|%+q", r.URL.RawQuery, r.Header.Get("Content-Type"), body)
}

func TestAWriteDoesNotLoseAnEmptyList(t *testing.T) {
	f := forwardTo(t, ledger, api.Options{}, forward.Config{}, quoteRequest)
	for _, c := range [][2]string{
		{"drop", `{"ids":[]}`},
		{"drop", `{"where":{}}`},
		{"drop", `{"where":{"kind":"a","id":[]}}`},
		{"drop", `{"where":{"kind":"a","owner":{}}}`},
		{"form", `{"a":1,"tags":[]}`},
		{"parts", `{"a":1,"tags":[]}`},
	} {
		expectIn(t, c[1], f.call(c[0], c[1]).message(), "an empty list or object")
	}
	expect(t, "a read", f.call("read", `{"ids":[],"where":{}}`).text, `||""`)
	expect(t, "a full list", f.call("drop", `{"ids":[1]}`).text, `ids=1||""`)
}

func TestTextKeepsItsMeaningInAnyCharset(t *testing.T) {
	f := forwardTo(t, ledger, api.Options{}, forward.Config{}, quoteRequest)
	expect(t, "by tool", f.call("text", `{"body":"é"}`).text, `|text/csv; charset=utf-8|"\u00e9"`)
	for _, c := range []struct{ method, path, mediaType, sent, want string }{
		{"PUT", "/text", "text/csv; charset=windows-1252", "\xe9", `"\xe9"`},
		{"PUT", "/text", "text/csv", "\xe9", `"\xe9"`},
		{"POST", "/text", "text/plain; charset=utf-16le", "\xe9\x00", `"\xe9\x00"`},
		{"POST", "/text", "text/plain", "\ufeffé", `"\ufeff\u00e9"`},
		{"POST", "/form", "application/x-www-form-urlencoded", "\ufeffa=1&tags=x\r\n", `"a=1&tags=x"`},
	} {
		got := f.route(c.method, c.path, c.sent, "Content-Type", c.mediaType).Body.String()
		expect(t, c.mediaType, got, "|"+c.mediaType+"|"+c.want)
	}
	unlabelled := f.route("POST", "/text", "\xe9", "Content-Type", "text/plain")
	expect(t, "checked text that is not UTF-8", routeVerdict(unlabelled), badRequest)
}

func TestAnIgnoredQueryKeyIsNoMisspeltOne(t *testing.T) {
	f := forwardTo(t, ledger, api.Options{IgnoreUnknownQuery: true}, forward.Config{}, quoteRequest)
	for _, key := range []string{"dryRun", "dry-run", "DRY.RUN"} {
		expect(t, key, routeVerdict(f.route("DELETE", "/rows?"+key+"=true", "")), badRequest)
	}
	expect(t, "unrelated", f.route("DELETE", "/rows?utm_source=x", "").Body.String(), `||""`)
}

func TestAToolReadsAWrappedHandlerAsItsRouteDoes(t *testing.T) {
	var status int
	var body string
	var header http.Header
	f := wrap(t, ledger, api.Options{}, func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
	status, body, header = 200, "half", http.Header{"Content-Length": {"100"}}
	expect(t, "a cut read", f.call("read", "{}").verdict(), "500 internal retry none")
	expect(t, "a cut write", f.call("drop", "{}").verdict(), "200 outcome_unknown reconcile unknown")
	status = 204
	expect(t, "no content", f.call("read", "{}").text, "{}")

	status, header = 200, http.Header{"Content-Type": {"text/csv"}}
	for _, body = range []string{"\ufeffé", "\xff\xfe\xe9\x00"} {
		expect(t, "text with a mark", f.call("read", "{}").text, "é")
	}
	body, header = "\x89PNG\r\n\x1a\n", nil
	reply := f.send(message(t.Context(), callMessage("read", "{}"))).Body.String()
	expectIn(t, "an image with no label", reply, `"type":"image","mimeType":"image/png"`)
}

func TestASubtypeIsToldWhatItLacks(t *testing.T) {
	const pets = `
paths:
  /pets:
    post:
      operationId: add
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
components:
  schemas:
    Pet: {type: object, required: [kind], discriminator: {propertyName: kind}, properties: {kind: {type: string}}}
    Cat:
      allOf: [{$ref: "#/components/schemas/Pet"}, {required: [lives, name], properties: {lives: {type: integer}}}]
`
	f := serve(t, pets, api.Options{}, answerEmpty)
	for _, body := range []string{`{"kind":"Cat"}`, `{"kind":"Cat","name":"Tom"}`} {
		refusal := f.route("POST", "/pets", body, "Content-Type", "application/json").Body.String()
		expectIn(t, body, refusal, `\"lives\" is required`)
	}
}
