package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/runtime/forward"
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

func TestUndeclaredStreamGivesItsEventsWhenTheWaitEnds(t *testing.T) {
	ended := make(chan struct{})
	defer close(ended)
	upstream := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		if strings.HasSuffix(r.URL.Path, "busy") {
			fmt.Fprintln(w, `{"step":1}`)
		}
		w.(http.Flusher).Flush()
		<-ended
	}
	front := httptest.NewServer(forwardTo(t, namespaces, api.Options{CallWait: time.Second}, forward.Config{}, upstream))
	t.Cleanup(front.Close)
	var calls sync.WaitGroup
	for name, events := range map[string]string{"busy": `{"step":1}`, "quiet": ""} {
		for _, tool := range []string{"get_namespace", "delete_namespace"} {
			calls.Go(func() {
				r := message(t.Context(), callMessage(tool, `{"name":"`+name+`"}`))
				r.URL.Scheme, r.URL.Host, r.RequestURI = "http", front.Listener.Addr().String(), ""
				resp, err := front.Client().Do(r)
				if err != nil {
					t.Error(err)
					return
				}
				defer resp.Body.Close()
				reply, _ := io.ReadAll(resp.Body)
				expectIn(t, tool, string(reply), `"structuredContent":{"events":[`+events+`],"stopped":"wait"}`)
			})
		}
	}
	calls.Wait()
}
