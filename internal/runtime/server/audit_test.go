package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

const namespaces = `
paths:
  /namespaces/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string, maxLength: 9}}]
    get:
      operationId: getNamespace
      parameters: [{name: key, in: query, schema: {type: string}}]
      responses: {"200": {description: Done.}}
    delete:
      operationId: deleteNamespace
      responses: {"204": {description: Done.}}
`

// auditLines returns the lines of an audit log, and one summary of each.
func auditLines(t *testing.T, path string) (lines []map[string]any, summaries []string) {
	text, err := os.ReadFile(path)
	expect(t, "reading", err, nil)
	for row := range strings.Lines(string(text)) {
		var l map[string]any
		expect(t, "decoding", json.Unmarshal([]byte(row), &l), nil)
		var summary []string
		for _, key := range strings.Fields("event actor transport tool operation method path status code") {
			if l[key] != nil && l[key] != "" {
				summary = append(summary, fmt.Sprint(l[key]))
			}
		}
		lines, summaries = append(lines, l), append(summaries, strings.Join(summary, " "))
	}
	for _, secret := range []string{"secret", token} {
		expect(t, secret+" is logged", strings.Contains(string(text), secret), false)
	}
	return lines, summaries
}

func TestAuditLogNamesTargetOutcomeAndTransport(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	var upstreamIDs []string
	opts := api.Options{AuditLog: path}
	f := forwardTo(t, namespaces, opts, forward.Config{}, func(w http.ResponseWriter, r *http.Request) {
		upstreamIDs = append(upstreamIDs, r.Header.Get("X-Request-Id"))
		w.WriteHeader(http.StatusNoContent)
	})
	byRoute := f.route("DELETE", "/namespaces/a", "", "X-Request-Id", "secret")
	byTool := f.send(message(t.Context(), callMessage("delete_namespace", `{"name":"b\n"}`)))
	f.route("GET", "/namespaces/a?key=secret", "")
	f.call("delete_namespace", `{"name":"much too long"}`)
	f.call("delete_namespace", `{"nam":"secret"}`)
	f.send(by("secret", request(t.Context(), "DELETE", "/namespaces/c", "")))
	f.send(by("secret", message(t.Context(), callMessage("delete_namespace", `{"name":"d"}`))))

	lines, summaries := auditLines(t, path)
	expect(t, "lines", strings.Join(summaries, "\n"), `start agent http deleteNamespace DELETE /namespaces/a
end agent http deleteNamespace DELETE /namespaces/a 204
start agent mcp delete_namespace deleteNamespace DELETE /namespaces/b%0A
end agent mcp delete_namespace deleteNamespace DELETE /namespaces/b%0A 204
end agent http getNamespace GET /namespaces/a 204
end agent mcp delete_namespace deleteNamespace DELETE /namespaces/much%20too%20long 400 bad_request
end agent mcp delete_namespace deleteNamespace DELETE /namespaces/{name} 400 bad_request
end http deleteNamespace DELETE /namespaces/c 401 unauthorized
end mcp /mcp 401 unauthorized`)
	for i, w := range []*httptest.ResponseRecorder{byRoute, byTool} {
		id := w.Header().Get("X-Request-Id")
		expect(t, "the ids of the log and the upstream",
			fmt.Sprint(lines[2*i]["request_id"], lines[2*i+1]["request_id"], upstreamIDs[i]), id+id+id)
	}
	expect(t, "two calls share an id", upstreamIDs[0] == upstreamIDs[1], false)
	expectIn(t, "the result", byTool.Body.String(), `"_meta":{"lockstep/requestId":"`+upstreamIDs[1]+`"}`)

	expect(t, "rotating", os.Rename(path, path+".1"), nil)
	f.Reload()
	f.route("GET", "/namespaces/e", "")
	_, summaries = auditLines(t, path)
	expect(t, "after a rotation", strings.Join(summaries, "\n"), "end agent http getNamespace GET /namespaces/e 204")
}

func TestAWriteThatCannotBeRecordedIsNotRun(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no device that is always full")
	}
	ran := 0
	opts := api.Options{AuditLog: "/dev/full"}
	f := serve(t, notes, opts, func(context.Context, http.ResponseWriter, *call.Request) error {
		ran++
		return nil
	})
	expect(t, "tool", f.call("add_note", "{}").verdict(), unavailable)
	expect(t, "route", routeVerdict(f.route("POST", "/notes", "{}")), unavailable)
	expect(t, "writes run", ran, 0)
	expect(t, "read", routeVerdict(f.route("GET", "/notes", "")), "ok")
	expectIn(t, "log", f.log.String(), "audit line lost")
}

func TestAValueThatSpansIsAuditedAlikeByToolAndRoute(t *testing.T) {
	const yaml = `paths:
  /kv/{key}:
    get:
      operationId: read
      parameters: [{name: key, in: path, required: true, x-multi-segment: true, schema: {type: string}}]
`
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	f := serve(t, yaml, api.Options{AuditLog: path}, nameOperation)
	f.route("GET", "/kv/a/b%20c", "")
	f.call("read", `{"key":"a/b c"}`)
	lines, _ := auditLines(t, path)
	expect(t, "the paths", fmt.Sprint(lines[0]["path"], " ", lines[1]["path"]), "/kv/a/b%20c /kv/a/b%20c")
}
