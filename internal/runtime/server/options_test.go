package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
)

func TestMiddlewareSeesAToolCallAsItsRoute(t *testing.T) {
	type key struct{}
	f := serve(t, notes, api.Options{Middleware: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("limit") == "13" {
				http.Error(w, "unlucky", http.StatusTeapot)
				return
			}
			seen := fmt.Sprint(r.Pattern, " ", r.URL.RequestURI(), " ", api.CallerOf(r.Context()).Actor)
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), key{}, seen)))
		})
	}}, func(ctx context.Context, w http.ResponseWriter, req *call.Request) error {
		if req.Body != nil {
			return api.Errorf(api.Conflict, "taken")
		}
		return writeJSON(w, fmt.Sprintf(`{"seen":%q}`, ctx.Value(key{})))
	})
	const want = `{"seen":"GET /notes /notes?limit=2 agent"}`
	expect(t, "tool", f.call("list_notes", `{"limit":2}`).text, want)
	expect(t, "route", f.route("GET", "/notes?limit=2", "").Body.String(), want)
	expect(t, "stopped", f.call("list_notes", `{"limit":13}`).text, `{"status":418,"error":"unlucky\n"}`)
	expect(t, "refused tool", f.call("add_note", `{"n":1}`).verdict(), "409 conflict fix none")
	expect(t, "refused route", routeVerdict(f.route("POST", "/notes", `{"n":1}`)), "409 conflict fix none")
}

func TestErrorEncoderServesBothTransports(t *testing.T) {
	f := serve(t, notes, api.Options{ErrorEncoder: func(w http.ResponseWriter, e *api.Error) {
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(e.Status)
		fmt.Fprintf(w, `{"title":%q,"cause":%t}`, e.Code, e.Cause != nil)
	}}, func(context.Context, http.ResponseWriter, *call.Request) error { return errors.New("private") })
	const body = `{"title":"internal","cause":false}`
	expect(t, "route", f.route("GET", "/notes", "").Body.String(), body)
	expect(t, "read", f.call("list_notes", "{}").text, `{"status":500,"error":`+body+`}`)
	expect(t, "write", f.call("add_note", "{}").text, `{"status":500,"error":`+body+`,"effects":"unknown"}`)
}

func TestBasePathAndAuthenticator(t *testing.T) {
	f := serve(t, notes, api.Options{BasePath: "/v1/", Authenticator: func(r *http.Request) (api.Caller, error) {
		return api.Caller{Actor: r.Header.Get("X-User")}, nil
	}}, answerEmpty)
	for target, want := range map[string]int{
		"/v1/notes": 200, "/v1/healthz": 200, "/v1/openapi.json": 200, "/v1/mcp": 405, "/notes": 404, "/v1notes": 404,
	} {
		expect(t, target, f.route("GET", target, "", "X-User", "reader").Code, want)
	}
	for _, actor := range []string{"", "local"} {
		expect(t, "actor "+actor, f.route("GET", "/v1/notes", "", "X-User", actor).Code, 401)
	}
}

func TestSuccessWithoutAQuestionIsWithheld(t *testing.T) {
	f := serve(t, `
paths:
  /report:
    get:
      operationId: report
      x-policy: {then: handler}
      parameters: [{name: ask, in: query, schema: {type: boolean}}]
      responses: {"200": {description: Done.}}
`, api.Options{}, func(ctx context.Context, w http.ResponseWriter, req *call.Request) error {
		api.Allowed(ctx, api.Question{Action: "read"}) // which does not count as asking
		if req.Params[0] != nil {
			if err := api.Authorize(ctx, api.Question{Action: "read"}); err != nil {
				return err
			}
		}
		w.Header().Set("Etag", "confidential")
		return writeJSON(w, `{"confidential":true}`)
	})
	w, a := f.route("GET", "/report", ""), f.call("report", "{}")
	expect(t, "route", routeVerdict(w), "500 internal reconcile unknown")
	expect(t, "tool", a.verdict(), "500 internal reconcile unknown")
	expect(t, "leak", strings.Contains(fmt.Sprint(w.Header(), w.Body, a.text), "confidential"), false)
	expect(t, "asked", f.call("report", `{"ask":true}`).verdict(), "ok")
}

func TestCheckResponsesLogsPlacesAndNoValues(t *testing.T) {
	status, body := 200, `{"state":"open"}`
	f := serve(t, `
paths:
  /door:
    get:
      operationId: door
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {properties: {state: {enum: [open, shut]}}}}}
`, api.Options{CheckResponses: true}, func(_ context.Context, w http.ResponseWriter, _ *call.Request) error {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, err := io.WriteString(w, body)
		return err
	})
	f.call("door", "{}")
	expect(t, "a good response is logged", strings.Contains(f.log.String(), "does not match"), false)
	body = `{"state":"ajar"}`
	expect(t, "delivered", f.call("door", "{}").text, body)
	expectIn(t, "log", f.log.String(), "operation=door status=200 at=body.state keyword=enum")
	expect(t, "the value is logged", strings.Contains(f.log.String(), "ajar"), false)
	status = 202
	f.route("GET", "/door", "")
	expectIn(t, "log", f.log.String(), `status=202 problem="the status is not declared"`)
}

func TestSearchMode(t *testing.T) {
	const page = `{"items":[{"id":1,"user":{"login":"a","bio":"x"},"a.b":2},{"id":2,"user":null}],"none":[],"total":2}`
	body := page
	f := serve(t, notes, api.Options{ToolMode: "search"}, answerFrom(&body))
	expect(t, "search", f.call("search_tools", `{"query":"add a note","limit":"1"}`).text,
		`{"tools":[{"name":"add_note","summary":"POST /notes","read_only":false}]}`)
	expectIn(t, "describe", f.call("describe_tool", `{"name":"list_notes"}`).text,
		`"inputSchema":{"type":"object","properties":{"limit"`)
	expect(t, "misspelt", f.call("describe_tool", `{"name":"list_note"}`).message(),
		`unknown tool "list_note"; the nearest is "list_notes"`)
	expect(t, "write as a read", f.call("call_read_tool", `{"name":"add_note"}`).message(),
		"add_note is a write, which only call_write_tool runs")
	expect(t, "write", f.call("call_write_tool", `{"name":"add_note","arguments":{"n":1}}`).text, page)
	expectIn(t, "directly", f.send(message(t.Context(), callMessage("add_note", "{}"))).Body.String(), `"code":-32602`)

	fields := func(paths string) answer { return f.call("call_read_tool", `{"name":"list_notes","fields":`+paths+`}`) }
	expect(t, "fields", fields(`["items.user.login","total","items.a.b","none.x"]`).text,
		`{"items":[{"user":{"login":"a"},"a.b":2},{"user":null}],"none":[],"total":2}`)
	expect(t, "typo", fields(`["items.idd"]`).message(),
		`the field "items.idd" matches nothing in the result; the nearest is "items.id"`)
	body = `{"items":[{"user":{"login":"a"}},{"user":null}]}`
	expect(t, "typo beside a null", fields(`["items.user.logn"]`).verdict(), badRequest)
	body = `[{"id":1,"x":"` + strings.Repeat("x", 2<<20) + `"}]`
	expect(t, "too large whole", fields(`[]`).verdict(), "0 result_too_large fix none")
	expect(t, "wrapped", fields(`["id"]`).text, `{"result":[{"id":1}]}`)
	body = `[]`
	expect(t, "empty", fields(`["id"]`).text, `{"result":[]}`)
}

func TestPortableArgumentsReachTheirPlaces(t *testing.T) {
	f := serve(t, `
x-mcp:
  scope: {argument: site-id}
  resources: [{uri: "test://sites/{site-id}", tool: get}]
paths:
  /sites/{site-id}:
    get:
      operationId: get
      parameters:
        - {name: site-id, in: path, required: true, schema: {type: string}}
        - {name: page.size, in: query, schema: {type: integer, maximum: 9}}
        - {name: page_size, in: query, schema: {type: string}}
      responses: {"200": {description: Done., content: {application/json: {schema: {type: object}}}}}
`, api.Options{SchemaDialect: "portable"}, echo)
	ask := func(method, params string) string {
		return f.send(message(t.Context(), rpc(method, params))).Body.String()
	}
	list := ask("tools/list", "{}")
	for _, want := range []string{
		`"page_size_2":{"type":"integer"`,
		`"required":["site_id"]`,
		`"argument":"site_id","tools":["get"],"templates":["test://sites/{site_id}"]`,
	} {
		expectIn(t, "list", list, want)
	}
	expectIn(t, "call", f.call("get", `{"site_id":"a","page_size_2":3,"page_size":"b"}`).text, `"params":["a",3,"b"]`)
	expect(t, "refusal", f.call("get", `{"site_id":"a","page_size_2":10}`).message(),
		`"page_size_2" must be <= 9 but found 10`)
	expectIn(t, "resource", ask("resources/read", `{"uri":"test://sites/a"}`), `\"params\":[\"a\",null,null]`)
}
