package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

const (
	takesTasks = `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`
	exports    = `
paths:
  /exports:
    post: {operationId: export, responses: {202: {description: d}}}
  /jobs/{id}:
    get:
      operationId: job
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
        - {name: api-version, in: query, schema: {type: string}}
      responses: {200: {description: d}}
`
)

// modern sends a request of the modern protocol, and returns a function that reads the reply at a JSON pointer.
func (f *fixture) modern(method, member, name, capabilities string, headers ...string) func(pointer string) string {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%q:%q,"_meta":{`+
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":%s}}}`,
		method, member, name, capabilities)
	r := message(context.Background(), body,
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", method, "Mcp-Name", name)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	reply := f.send(r).Body.Bytes()
	return func(pointer string) string { return strings.Trim(string(jsonval.Find(reply, pointer)), `"`) }
}

func (f *fixture) startTask(tool string) string {
	reply := f.modern("tools/call", "name", tool, takesTasks)
	expect(f.t, "the reply to "+tool, reply("/result/resultType")+" "+reply("/result/status"), "task working")
	return reply("/result/taskId")
}

func (f *fixture) task(method, id string, headers ...string) func(string) string {
	return f.modern("tasks/"+method, "taskId", id, takesTasks, headers...)
}

func TestASlowCallBecomesATask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ended atomic.Int32
		opts := api.Options{Authenticator: func(r *http.Request) (api.Caller, error) {
			return api.Caller{Actor: r.Header.Get("Authorization")}, nil
		}}
		f := serve(t, notes, opts, func(ctx context.Context, w http.ResponseWriter, _ *call.Request) error {
			defer ended.Add(1)
			select {
			case <-time.After(2 * time.Minute):
				return writeJSON(w, `{"id":9007199254740993}`)
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		write := f.startTask("add_note")
		expect(t, "at once", f.task("get", write)("/result/status"), "working")
		expect(t, "to another actor", f.task("get", write, "Authorization", "other")("/error/code"), "-32602")
		expect(t, "undeclared", f.modern("tasks/get", "taskId", write, "{}")("/error/code"), "-32021")
		expect(t, "misnamed", f.task("get", write, "Mcp-Name", "x")("/error/code"), "-32020")
		expect(t, "cancelling a write", f.task("cancel", write)("/result/resultType"), "complete")

		read, unwanted := f.startTask("list_notes"), f.startTask("list_notes")
		f.task("cancel", unwanted, "Authorization", "other")
		expect(t, "cancelled by another", f.task("get", unwanted)("/result/status"), "working")
		f.task("cancel", unwanted)
		time.Sleep(5 * time.Second)
		expect(t, "calls that have ended", ended.Load(), 1)

		time.Sleep(3 * time.Minute)
		expect(t, "the cancelled read", f.task("get", unwanted)("/result/status"), "cancelled")
		for _, id := range []string{write, read} {
			reply := f.task("get", id)
			expect(t, "status", reply("/result/status"), "completed")
			expect(t, "result", reply("/result/result/structuredContent"), `{"id":9007199254740993}`)
		}
		expectIn(t, "another client", f.modern("tools/call", "name", "add_note", "{}")("/result"), "outcome_unknown")
		time.Sleep(time.Hour)
		expect(t, "after an hour", f.task("get", write)("/error/code"), "-32602")
	})
}

func TestAJobsStatusMayBeNested(t *testing.T) {
	for job, want := range map[string]string{
		`{"status":{"phase":"Running"}}`:                "working",
		`{"data":{"attributes":{"state":"queued"}}}`:    "working",
		`{"operation":{"done":false}}`:                  "working",
		`{"job":{"status":"failed"}}`:                   "completed",
		`{"machine":{"state":"running"},"status":"ok"}`: "completed",
		`{"done":true,"response":{"state":"RUNNING"}}`:  "completed",
	} {
		f := forwardTo(t, exports, api.Options{}, forward.Config{}, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				_ = writeJSON(w, job)
				return
			}
			w.Header().Set("Location", "/jobs/1")
			w.WriteHeader(http.StatusAccepted)
		})
		expect(t, job, f.task("get", f.startTask("export"))("/result/status"), want)
	}
}

func TestAnAcceptedJobBecomesATask(t *testing.T) {
	var location, job atomic.Value
	f := forwardTo(t, exports, api.Options{}, forward.Config{URL: "/v1"}, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			w.Header().Set("Location", strings.Replace(location.Load().(string), "HOST", r.Host, 1))
			w.WriteHeader(http.StatusAccepted)
		case job.Load() == "down":
			w.WriteHeader(http.StatusBadGateway)
		case job.Load() == "gone":
			w.WriteHeader(http.StatusNotFound)
		default:
			_ = writeJSON(w, fmt.Sprintf(`{"status":%q,"at":%q}`, job.Load(), r.URL))
		}
	})
	for _, at := range []string{"/v1/jobs/41", "jobs/41", "http://HOST/v1/jobs/41"} {
		location.Store(at + "?api-version=2")
		id := f.startTask("export")
		for _, busy := range []string{"queued", "IN_PROGRESS", "down"} {
			job.Store(busy)
			expect(t, busy, f.task("get", id)("/result/status"), "working")
		}
		for _, state := range []string{"done", "gone"} {
			job.Store(state)
			expect(t, at, f.task("get", id)("/result/result/structuredContent"),
				`{"status":"done","at":"/v1/jobs/41?api-version=2"}`)
		}
	}
	lost := f.task("get", f.startTask("export"))
	expect(t, "a job that cannot be read", lost("/result/result/structuredContent/_job/status"), "404")
	expect(t, "passes for a refused write", lost("/result/result/isError"), "")
	expect(t, "another client", f.modern("tools/call", "name", "export", "{}")("/result/resultType"), "complete")

	for _, at := range []string{"http://other.example/v1/jobs/41", "/jobs/41", "/v1/jobs/x", "/v1/exports", "%"} {
		location.Store(at)
		reply := f.modern("tools/call", "name", "export", takesTasks)
		expect(t, at, reply("/result/structuredContent/_headers/Location"), at)
	}
}
