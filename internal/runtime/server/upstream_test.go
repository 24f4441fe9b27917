package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

const feeds = `
paths:
  /events: {get: {operationId: events, responses: {200: {description: d, content: {text/event-stream: {}}}}}}
  /pods: {get: {operationId: pods, responses: {200: {description: d, content: {"application/json;stream=watch": {}}}}}}
  /stats: {get: {operationId: stats, responses: {200: {description: d, content: {application/json: {}}}}}}
`

func TestAnUpstreamsOpenStreamGivesTheEventsSoFar(t *testing.T) {
	for _, c := range []struct{ tool, mediaType, sent, events string }{
		{"events", "text/event-stream", "", ""},
		{"pods", "application/json", "", ""},
		{"stats", "application/json", "{\"a\":1}\n{\"a\":2}\n", `{"a":1},{"a":2}`},
		{"stats", "text/event-stream", "data: 1\n\n", `{"data":"1"}`},
	} {
		t.Run(c.tool, func(t *testing.T) {
			t.Parallel()
			opts := api.Options{CallWait: 2 * time.Second}
			f := forwardTo(t, feeds, opts, forward.Config{}, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", c.mediaType)
				_, _ = io.WriteString(w, c.sent)
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			})
			expect(t, c.mediaType, f.call(c.tool, "{}").text, `{"events":[`+c.events+`],"stopped":"wait"}`)
		})
	}
}

func TestAPackedStreamIsWithheld(t *testing.T) {
	cfg := sending(t, "Authorization=text:Bearer long-secret")
	f := forwardTo(t, feeds, api.Options{}, cfg, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = http.NewResponseController(w).Flush()
		_, _ = io.WriteString(w, "\x1f\x8b\x08packed")
	})
	refused := f.call("pods", "{}")
	expect(t, "status", refused.refusal.Status, http.StatusBadGateway)
	expectIn(t, "reason", refused.message(), "withheld")
}

func TestBlanksAreNothingToAReadAndRefusedByAWrite(t *testing.T) {
	const logs = `
paths:
  /logs:
    parameters:
      - {name: before, in: query, schema: {type: string, format: date}}
      - {name: ids, in: query, schema: {type: array, items: {type: integer}}}
    get: {operationId: list}
    delete: {operationId: purge}
`
	f := forwardTo(t, logs, api.Options{}, forward.Config{}, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.URL.String())
	})
	expect(t, "a read", f.route("GET", "/logs?before=&ids=", "").Body.String(), "/logs")
	expect(t, "a write's date", f.route("DELETE", "/logs?before=", "").Code, http.StatusBadRequest)
	expect(t, "a write's list", f.route("DELETE", "/logs?ids=", "").Code, http.StatusBadRequest)
	expectIn(t, "by tool", f.call("purge", `{"before":""}`).message(), "is not a valid date")
	expect(t, "another form of date", f.call("purge", `{"before":"today"}`).text, "/logs?before=today")
}

func TestAnErrorThatIsTooLargeKeepsItsStatus(t *testing.T) {
	opts := api.Options{MaxResultBytes: 4000}
	f := forwardTo(t, feeds, opts, forward.Config{}, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, strings.Repeat("trace ", 1000), http.StatusConflict)
	})
	expectIn(t, "refusal", f.call("stats", "{}").message(), "failed with status 409")
}
