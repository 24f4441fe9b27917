package server_test

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

const hooks = `
paths:
  /hooks:
    get:
      operationId: listHooks
      responses:
        "200":
          description: Hooks.
          content: {application/json: {schema: {additionalProperties: {items: {$ref: "#/components/schemas/Hook"}}}}}
    post:
      operationId: addHook
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Hook"}}}}
      responses:
        "201": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Hook"}}}}
components:
  schemas:
    Owner: {type: string, readOnly: true}
    Hook:
      type: object
      properties:
        owner: {$ref: "#/components/schemas/Owner"}
        secret: {type: string, writeOnly: true}
        weight: {type: number}
        at: {type: string, format: date-time}
        next: {oneOf: [{type: "null"}, {$ref: "#/components/schemas/Hook"}]}
`

// inBothModes serves a document from a handler of its own, and from an upstream.
func inBothModes(t *testing.T, yaml string, opts api.Options, h func(http.ResponseWriter, []byte)) map[string]*fixture {
	return map[string]*fixture{
		"generated": serve(t, yaml, opts, func(_ context.Context, w http.ResponseWriter, req *call.Request) error {
			var body []byte
			if req.Body != nil {
				body = req.Body.Bytes
			}
			h(w, body)
			return nil
		}),
		"forwarded": forwardTo(t, yaml, opts, forward.Config{}, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			h(w, body)
		}),
	}
}

func TestHandlersGetWhatWasSentOrNothing(t *testing.T) {
	var got string
	modes := inBothModes(t, hooks, api.Options{}, func(_ http.ResponseWriter, body []byte) { got = string(body) })
	for mode, f := range modes {
		const owned = `{"next":{"owner":"me","secret":"s"}}`
		expect(t, mode, routeVerdict(f.route("POST", "/hooks", owned)), "ok")
		expect(t, mode, got, `{"next":{"secret":"s"}}`)
		expect(t, mode, f.call("add_hook", owned).message(), `"next.owner" is read-only: leave it out`)

		const cut = `{"secret":"cut \ud83d"}`
		expect(t, mode, f.call("add_hook", cut).verdict(), "ok")
		expect(t, mode, got, cut)

		want := map[string]string{"generated": badRequest, "forwarded": "ok"}[mode]
		for _, body := range []string{`{"next":{"weight":9007199254740993.0}}`, `{"at":"2026-01-02T03:04:05"}`} {
			expect(t, mode+body, routeVerdict(f.route("POST", "/hooks", body)), want)
			expect(t, mode+body, f.call("add_hook", body).verdict(), want)
		}
		expect(t, mode, f.call("add_hook", `{"next":{"wieght":1}}`).verdict(), want)
		expect(t, mode, routeVerdict(f.route("POST", "/hooks", `{"next":{"wieght":1}}`)), "ok")
	}
}

func TestWriteOnlyPropertiesStayBehind(t *testing.T) {
	var status int
	var mediaType, body string
	modes := inBothModes(t, hooks, api.Options{}, func(w http.ResponseWriter, _ []byte) {
		w.Header().Set("Content-Type", mediaType)
		if mediaType == "application/zipped+json" {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = io.WriteString(zipped, body)
			_ = zipped.Close()
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
	for mode, f := range modes {
		status, body = 200, "\ufeff"+`{"a":[{"weight":1.50,"secret":"s","next":{"secret":"s","owner":"o"}}]}`
		for _, mediaType = range []string{"application/json", "text/plain", "application/zipped+json"} {
			const want = `{"a":[{"weight":1.50,"next":{"owner":"o"}}]}`
			w := f.route("GET", "/hooks", "")
			expect(t, mode+" "+mediaType, w.Body.String(), want)
			expect(t, mode+" length", w.Header().Get("Content-Length"), strconv.Itoa(len(want)))
			expectIn(t, mode+" "+mediaType, strings.ReplaceAll(f.call("list_hooks", "{}").text, `\`, ""), want)
		}
		mediaType, body = "application/json", `{"secret":"s"}`
		for _, status = range []int{201, 200} {
			expect(t, mode, f.route("POST", "/hooks", "{}").Body.String(), "{}")
			expect(t, mode, f.call("add_hook", "{}").text, "{}")
		}
		body = `{"secret":"s","cut`
		expect(t, mode, routeVerdict(f.route("GET", "/hooks", "")), badGateway)
		expect(t, mode, routeVerdict(f.route("POST", "/hooks", "{}")), "502 outcome_unknown reconcile unknown")
		mediaType, body = "text/plain", "[a],b"
		expect(t, mode, f.route("GET", "/hooks", "").Body.String(), body)
	}
}

func TestUnknownQueryParametersCanBeIgnored(t *testing.T) {
	var got string
	opts := api.Options{IgnoreUnknownQuery: true}
	f := forwardTo(t, notes, opts, forward.Config{}, func(_ http.ResponseWriter, r *http.Request) {
		got = r.URL.RawQuery
	})
	expect(t, "undeclared", routeVerdict(f.route("GET", "/notes?utm_source=x&limit=3&_=1", "")), "ok")
	expect(t, "sent", got, "limit=3")
	expect(t, "nearly declared", routeVerdict(f.route("GET", "/notes?LIMIT=3", "")), badRequest)
	expect(t, "by tool", f.call("list_notes", `{"utm_source":"x"}`).verdict(), badRequest)
}
