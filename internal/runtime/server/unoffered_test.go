package server_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
)

func TestAuditLogHasCallsOfWhatIsNotOffered(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	f := serve(t, namespaces, api.Options{AuditLog: path, ToolMode: "search", RateLimit: "1/1h"}, answerEmpty)
	f.route("GET", "/admin?key=secret", "")
	f.route("PUT", "/namespaces/a", "")
	f.send(by("secret", request(t.Context(), "GET", "/admin", "")))
	f.send(message(t.Context(), callMessage("drop_all", `{"name":"secret"}`)))
	f.call("call_write_tool", `{"name":"drop_all"}`)
	f.call("describe_tool", `{"name":"drop_all"}`)
	f.route("GET", "/namespaces/a", "")

	_, summaries := auditLines(t, path)
	expect(t, "lines", strings.Join(summaries, "\n"), `end agent http GET /admin 404 not_found
end agent http PUT /namespaces/a 405 method_not_allowed
end http GET /admin 401 unauthorized
end agent mcp drop_all 404 not_found
end agent mcp drop_all 404 not_found
end agent http getNamespace GET /namespaces/a 200`)
}
