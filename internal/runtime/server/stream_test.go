package server_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

// chats has a write that answers JSON or events, and a read that answers lines.
const chats = `
paths:
  /chat:
    post:
      operationId: chat
      responses:
        "200": {description: Done., content: {application/json: {schema: {type: object}}, text/event-stream: {}}}
  /tail:
    get:
      operationId: tail
      responses: {"200": {description: Lines., content: {application/x-ndjson: {}}}}
`

// open sends a request to a route over a real connection.
func open(t *testing.T, web *httptest.Server, method, path string) *http.Response {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, web.URL+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.Header.Set("Authorization", "Bearer "+token)
	resp, err := web.Client().Do(r)
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

func TestWriteIsCancelledOnlyOnceItStreams(t *testing.T) {
	for _, contentType := range []string{"application/json", "text/event-stream"} {
		for _, ending := range []string{"caller leaves", "server stops"} {
			synctest.Test(t, func(t *testing.T) {
				var before, after bool
				handler := func(ctx context.Context, w http.ResponseWriter, _ *call.Request) error {
					time.Sleep(2 * time.Second)
					before = ctx.Err() != nil
					w.Header().Set("Content-Type", contentType)
					w.WriteHeader(http.StatusOK)
					time.Sleep(time.Second)
					after = ctx.Err() != nil
					return nil
				}
				f := serve(t, chats, api.Options{}, handler)
				ctx, leave := context.WithCancel(t.Context())
				defer leave()
				time.AfterFunc(time.Second, func() {
					if ending == "caller leaves" {
						leave()
					} else if err := f.Shutdown(t.Context()); err != nil {
						t.Error(err)
					}
				})
				f.send(request(ctx, "POST", "/chat", ""))
				synctest.Wait()
				what := contentType + ", " + ending
				expect(t, what+": cancelled before the answer", before, false)
				expect(t, what+": cancelled after its head", after, contentType == "text/event-stream")
			})
		}
	}
}

func TestUpstreamTimeoutHoldsUntilAStreamBegins(t *testing.T) {
	f := forwardTo(t, chats, api.Options{MaxConcurrent: 1}, forward.Config{Timeout: 50 * time.Millisecond}, neverAnswer)
	for range 2 {
		expectIn(t, "tool", f.call("chat", "{}").message(), "the upstream's answer did not arrive")
	}
	expect(t, "route", routeVerdict(f.route("POST", "/chat", "")), "502 outcome_unknown reconcile unknown")
}

func TestAnswersOfUnknownLengthArriveAsTheyCome(t *testing.T) {
	const timeout = 500 * time.Millisecond
	next := make(chan struct{})
	cfg := forward.Config{Timeout: timeout}
	f := forwardTo(t, chats, api.Options{}, cfg, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/chat" {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		_, _ = io.WriteString(w, "first\n")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-next:
			_, _ = io.WriteString(w, "last\n")
		case <-r.Context().Done():
		}
	})
	web := httptest.NewServer(f)
	defer web.Close()
	for _, tt := range []struct {
		method, path string
		pause        time.Duration
	}{{"GET", "/tail", 0}, {"POST", "/chat", timeout + 100*time.Millisecond}} {
		resp := open(t, web, tt.method, tt.path)
		defer resp.Body.Close()
		lines := bufio.NewReader(resp.Body)
		first, _ := lines.ReadString('\n')
		time.Sleep(tt.pause)
		select {
		case next <- struct{}{}:
		case <-time.After(10 * time.Second):
		}
		rest, _ := io.ReadAll(lines)
		expect(t, tt.path, first+string(rest), "first\nlast\n")
	}
}

func TestSlowWriteIsStillAnswered(t *testing.T) {
	f := serve(t, notes, api.Options{}, func(_ context.Context, w http.ResponseWriter, _ *call.Request) error {
		time.Sleep(50 * time.Millisecond) // a socket's deadline follows the real clock
		return writeJSON(w, "{}")
	})
	web := httptest.NewUnstartedServer(f)
	web.Config.WriteTimeout = 10 * time.Millisecond
	web.Start()
	defer web.Close()
	resp := open(t, web, "POST", "/notes")
	defer resp.Body.Close()
	expect(t, "status", resp.StatusCode, http.StatusOK)
}
