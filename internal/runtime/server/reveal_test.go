package server_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

const secretsDocument = `
x-policy: {attributes: [name]}
paths:
  /secrets/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get:
      operationId: get
      x-policy: {context: {name: $request.path.name}}
      responses:
        "200": {description: It., content: {application/json: {schema: {$ref: "#/components/schemas/Envelope"}}}}
        "409":
          description: The current one.
          content: {application/json: {schema: {properties: {current: {$ref: "#/components/schemas/Secret"}}}}}
    put:
      operationId: put
      responses:
        "200":
          description: It.
          x-mcp: {build: {copy: "$response.body#/data"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Secret"}}}
components:
  schemas:
    Envelope: {properties: {data: {type: array, items: {$ref: "#/components/schemas/Secret"}}}}
    Secret:
      required: [data]
      properties:
        labels: {additionalProperties: {type: string}}
        data: {type: string, x-policy: {reveal: see}}
`

// inEveryMode runs a test against a handler, a wrapped service and an upstream
// that all answer alike. Only the secret named "own" is revealed.
func inEveryMode(t *testing.T, answer http.HandlerFunc, test func(t *testing.T, f *fixture)) {
	opts := withPolicy(t, `
permit (principal, action in [Lockstep::Action::"read", Lockstep::Action::"write"], resource);
permit (principal, action == Lockstep::Action::"see", resource) when { context.name == "own" };
@approval("self") permit (principal, action == Lockstep::Action::"see", resource);`)
	handler := func(ctx context.Context, w http.ResponseWriter, _ *call.Request) error {
		answer(w, new(http.Request).WithContext(ctx))
		return nil
	}
	t.Run("generated", func(t *testing.T) { test(t, serve(t, secretsDocument, opts, handler)) })
	t.Run("wrapped", func(t *testing.T) { test(t, wrap(t, secretsDocument, opts, answer)) })
	t.Run("forwarded", func(t *testing.T) { test(t, forwardTo(t, secretsDocument, opts, forward.Config{}, answer)) })
}

func answerWith(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestASecretIsLeftOutAndNamed(t *testing.T) {
	const whole = `{"data":[{"labels":{"data":"kept"},"data":"hunter2"}]}`
	inEveryMode(t, answerWith(200, "application/json", whole), func(t *testing.T, f *fixture) {
		w := f.route("GET", "/secrets/other", "")
		expect(t, "route", w.Body.String(), `{"data":[{"labels":{"data":"kept"}}]}`)
		expect(t, "header", w.Header().Get("Lockstep-Withheld"), "data")
		expect(t, "tool", f.call("get", `{"name":"other"}`).text,
			`{"data":[{"labels":{"data":"kept"}}],"_withheld":["data"]}`)
		expect(t, "revealed by route", f.route("GET", "/secrets/own", "").Body.String(), whole)
		expect(t, "revealed by tool", f.call("get", `{"name":"own"}`).text, whole)
	})
}

func TestNothingGetsRoundASecret(t *testing.T) {
	const secret, asJSON = `{"data":"hunter2"}`, "application/json"
	for name, tt := range map[string]struct {
		answer http.HandlerFunc
		status int
		kept   string
	}{
		"envelope":          {answerWith(200, asJSON, `{"type":"ADDED","object":`+secret+`}`), 200, "ADDED"},
		"escaped name":      {answerWith(200, asJSON, `{"data":[{"d\u0061ta":"hunter2"}]}`), 200, "data"},
		"repeated name":     {answerWith(200, asJSON, `{"data":[{"data":"a","data":"hunter2"}]}`), 200, "data"},
		"mislabelled":       {answerWith(200, "text/plain", `{"data":[`+secret+`]}`), 200, "data"},
		"undeclared status": {answerWith(203, asJSON, `{"n":1,"data":"hunter2"}`), 203, `"n":1`},
		"yaml":              {answerWith(200, "application/yaml", "data: hunter2"), 502, "withheld"},
		"flow yaml":         {answerWith(200, "application/yaml", "{data: hunter2}"), 502, "withheld"},
		"bare string":       {answerWith(200, asJSON, `"hunter2"`), 502, "withheld"},
		"cut short":         {answerWith(200, asJSON, `{"data":[{"data":"hunter2"`), 502, "withheld"},
		"several values":    {answerWith(200, asJSON, secret+"\n"+secret), 502, "withheld"},
		"declared error":    {answerWith(409, asJSON, `{"why":"stale","current":`+secret+`}`), 409, "stale"},
		"not found":         {answerWith(404, asJSON, `{"message":"gone","was":`+secret+`}`), 404, "gone"},
		"quoting error":     {answerWith(422, asJSON, `{"message":"bad value hunter2"}`), 422, "withheld"},
		"error page":        {answerWith(409, "text/html", `<p>hunter2`), 409, "withheld"},
		"endless stream": {func(w http.ResponseWriter, r *http.Request) {
			answerWith(200, "text/event-stream", "data: "+secret+"\n\n")(w, r)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}, 502, "it is a stream"},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryMode(t, tt.answer, func(t *testing.T, f *fixture) {
				w := f.route("GET", "/secrets/other", "", "Accept", "application/yaml")
				expect(t, "status", w.Code, tt.status)
				for _, got := range []string{w.Body.String(), f.call("get", `{"name":"other"}`).text} {
					if strings.Contains(got, "hunter2") || !strings.Contains(got, tt.kept) {
						t.Errorf("got %s, want %s and no secret", got, tt.kept)
					}
				}
			})
		})
	}
}

func TestNoProjectionReadsASecret(t *testing.T) {
	answer := answerWith(200, "application/json", `{"data":[{"data":"hunter2"}]}`)
	opts := withPolicy(t, `permit (principal, action, resource) unless { action == Lockstep::Action::"see" };`)
	opts.ToolMode = "search"
	f := forwardTo(t, secretsDocument, opts, forward.Config{}, answer)
	for shape, want := range map[string]string{
		`"select":"$.data[?@.data=='hunter2']"`:  `"matches":0`,
		`"select":"$..data"`:                     `"matches":1`,
		`"select":"$.data[*]","count_by":"data"`: `matches nothing`,
		`"fields":["data"]`:                      `"_withheld":["data"]`,
		`"fields":["data.data"]`:                 `matches nothing`,
	} {
		got := f.call("call_read_tool", `{"name":"get","arguments":{"name":"a"},`+shape+`}`).text
		if strings.Contains(got, "hunter2") || !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s and no secret", shape, got, want)
		}
	}
	built := f.call("call_write_tool", `{"name":"put","arguments":{"name":"a"}}`)
	expect(t, "built", built.text, `{"_withheld":["data"]}`)
}

func TestAHandlersErrorLosesItsSecrets(t *testing.T) {
	opts := withPolicy(t, `permit (principal, action == Lockstep::Action::"read", resource);`)
	f := serve(t, secretsDocument, opts, func(context.Context, http.ResponseWriter, *call.Request) error {
		return api.Errorf(api.Conflict, "stale").With("current", map[string]any{"n": 1, "data": "hunter2"})
	})
	expectIn(t, "route", f.route("GET", "/secrets/a", "").Body.String(), `"current":{"n":1}`)
	expectIn(t, "tool", f.call("get", `{"name":"a"}`).text, `"current":{"n":1}`)
}
