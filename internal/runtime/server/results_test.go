package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

func TestALargeAnswerIsSelectedFromInEveryMode(t *testing.T) {
	body := "[" + strings.Repeat(`{"id":1,"text":"`+strings.Repeat("x", 1000)+`"},`, 1200) + `{"id":9007199254740993}]`
	upstream := func(w http.ResponseWriter, _ *http.Request) { _ = writeJSON(w, body) }
	handler := answerFrom(&body)
	opts := api.Options{MaxResultBytes: 50_000}
	for _, f := range []*fixture{
		forwardTo(t, notes, opts, forward.Config{}, upstream),
		serve(t, "x-mcp: {callReadTool: true}\n"+notes, opts, handler),
	} {
		refused := f.call("list_notes", "{}")
		expectIn(t, "refusal", refused.message(), "over the limit of 50000")
		expectIn(t, "refusal", refused.message(), fmt.Sprint(len(body)+len(`{"result":}`)))
		retry := jsonval.Get(refused.refusal.Error, "retry", "arguments")
		expectIn(t, "retry", f.call("call_read_tool", string(retry)).text, `{"matches":1201,`)
		expect(t, "selected", f.call("call_read_tool", `{"name":"list_notes","select":"$.result[?@.id>1]"}`).text,
			`{"matches":1,"items":[{"id":9007199254740993}]}`)
	}
	unasked := serve(t, notes, opts, handler).call("list_notes", "{}")
	expect(t, "retry of a tool that is not listed", string(jsonval.Get(unasked.refusal.Error, "retry")), "")
}

func TestAStreamGivesItsEventsAtTheWait(t *testing.T) {
	const streams = `
paths:
  /feed:
    get: {operationId: watch, responses: {200: {description: d, content: {text/event-stream: {}}}}}
    post: {operationId: ask, responses: {200: {description: d, content: {text/event-stream: {}}}}}
`
	synctest.Test(t, func(t *testing.T) {
		over := make(chan struct{})
		defer close(over)
		f := serve(t, streams, api.Options{}, func(ctx context.Context, w http.ResponseWriter, _ *call.Request) error {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: one\n\ndata: tw")
			select {
			case <-ctx.Done():
			case <-over:
			}
			return ctx.Err()
		})
		for _, tool := range []string{"watch", "ask"} {
			expect(t, tool, f.call(tool, "{}").text, `{"events":[{"data":"one"}],"stopped":"wait"}`)
		}
	})
}

func TestAnOutputSchemaAdmitsADeclaredRedirect(t *testing.T) {
	const cached = `
paths:
  /a:
    get:
      operationId: a
      responses:
        200: {description: d, content: {application/json: {schema: {required: [id], properties: {id: {type: string}}}}}}
`
	const notModified = "        304: {description: d}\n"
	for document, required := range map[string]string{cached: `["id"]`, cached + notModified: ""} {
		output := compiled(t, document, compile.Options{}).Surface.Tools[0].Output
		expect(t, "required", string(jsonval.Get(output, "required")), required)
	}
}

func TestARefusalSaysHowToFixTheCall(t *testing.T) {
	const union = `
paths:
  /pets:
    post:
      operationId: add
      responses: {204: {description: d}}
      requestBody:
        content:
          application/json:
            schema: {oneOf: [{properties: {bark: {type: string}}}, {properties: {purr: {type: string}}}]}
`
	f := serve(t, union, api.Options{}, answerEmpty)
	expectIn(t, "a union's member", f.call("add", `{"bark":"a"}`).message(), `belongs under "body"`)
	upload := callMessage("add", `{"body":"`+strings.Repeat("x", 100_000)+`"}`)
	expectIn(t, "an upload", f.send(message(t.Context(), upload)).Body.String(), "may have about 48768 bytes")
}
