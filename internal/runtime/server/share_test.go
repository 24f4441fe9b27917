package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
)

// asActor takes the bearer token for the actor.
func asActor(r *http.Request) (api.Caller, error) {
	return api.Caller{Actor: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}, nil
}

func by(actor string, r *http.Request) *http.Request {
	r.Header.Set("Authorization", "Bearer "+actor)
	return r
}

func TestOneActorCannotLockOutAnother(t *testing.T) {
	for transport, send := range map[string]func(f *fixture, actor string) string{
		"tool": func(f *fixture, actor string) string {
			r := by(actor, message(context.Background(), callMessage("list_notes", "{}")))
			return f.callWith(r).verdict()
		},
		"route": func(f *fixture, actor string) string {
			return routeVerdict(f.send(by(actor, request(context.Background(), "GET", "/notes", ""))))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			release := make(chan struct{})
			opts := api.Options{Authenticator: asActor, MaxConcurrent: 8, MaxRouteConcurrent: 8}
			f := serve(t, notes, opts, func(_ context.Context, w http.ResponseWriter, _ *call.Request) error {
				<-release
				return writeJSON(w, "{}")
			})
			occupy := func(actor string) {
				go func() { expect(t, transport+" of "+actor, send(f, actor), "ok") }()
				synctest.Wait()
			}
			for range 8 {
				occupy("greedy")
			}
			expect(t, transport+" past the limit", send(f, "greedy"), tooMany)
			occupy("second")
			expect(t, transport+" of an actor that holds one", send(f, "second"), tooMany)
			occupy("third")
			expect(t, transport+" past the reserve", send(f, "fourth"), tooMany)
			close(release)
			synctest.Wait()
			expect(t, transport+" afterwards", send(f, "greedy"), "ok")
		})
	}
}

// A slowReader is a client that reads nothing until it is released.
type slowReader struct {
	*httptest.ResponseRecorder
	release chan struct{}
}

func (w slowReader) Write(p []byte) (int, error) {
	<-w.release
	return len(p), nil
}

func TestBufferedBytesAreBoundedAndShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := api.Options{Authenticator: asActor, MaxBufferedBytes: 10 << 20}
		f := serve(t, notes, opts, func(_ context.Context, w http.ResponseWriter, req *call.Request) error {
			size := 0
			if req.Operation.ReadOnly {
				size, _ = strconv.Atoi(fmt.Sprint(req.Params[0]))
			}
			w.Header().Set("Etag", "large")
			return writeJSON(w, `{"text":"`+strings.Repeat("x", size)+`"}`)
		})
		read := func(actor string, size int) *http.Request {
			return by(actor, request(t.Context(), "GET", fmt.Sprint("/notes?limit=", size), ""))
		}
		release := make(chan struct{})
		for range 2 {
			go f.ServeHTTP(slowReader{httptest.NewRecorder(), release}, read("greedy", 4<<20))
		}
		synctest.Wait()
		w := f.send(read("greedy", 4<<20))
		expect(t, "a third answer", routeVerdict(w), tooMany)
		expect(t, "its headers", w.Header().Get("Retry-After")+w.Header().Get("Etag"), "1")
		large := by("greedy", message(t.Context(), callMessage("list_notes", `{"limit":4000000}`)))
		expect(t, "a tool's answer", f.callWith(large).verdict(), tooMany)
		body := `{"extra":[` + strings.Repeat("{},", 100_000) + `{}]}`
		write := func() string {
			return routeVerdict(f.send(by("greedy", request(t.Context(), "POST", "/notes", body))))
		}
		expect(t, "a body of many values", write(), tooMany)
		expect(t, "a small answer", routeVerdict(f.send(read("greedy", 100))), "ok")
		expect(t, "another actor", routeVerdict(f.send(read("polite", 700<<10))), "ok")
		close(release)
		synctest.Wait()
		expect(t, "the body, alone", write(), "ok")
		expect(t, "an answer past the budget, alone", routeVerdict(f.send(read("greedy", 12<<20))), "ok")
	})
}

func TestTheWaitEndsOnARealConnection(t *testing.T) {
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2"} {
		release := make(chan struct{})
		f := serve(t, notes, api.Options{CallWait: time.Millisecond},
			func(_ context.Context, w http.ResponseWriter, _ *call.Request) error {
				<-release // heedless of its context
				return writeJSON(w, "{}")
			})
		web := httptest.NewUnstartedServer(f)
		web.EnableHTTP2 = protocol == "HTTP/2"
		web.StartTLS()
		for tool, want := range map[string]string{
			"list_notes": "0 deadline_exceeded retry none", "add_note": "0 outcome_unknown reconcile unknown",
		} {
			r, _ := http.NewRequest(http.MethodPost, web.URL+"/mcp", strings.NewReader(callMessage(tool, "{}")))
			r.Header.Set("Content-Type", "application/json")
			resp, err := web.Client().Do(by(token, r))
			if err != nil {
				t.Fatal(err)
			}
			reply, err := io.ReadAll(resp.Body)
			expect(t, protocol+" reading", errors.Join(err, resp.Body.Close()), nil)
			expect(t, protocol+" "+tool, parseAnswer(t, reply).verdict(), want)
		}
		close(release)
		expect(t, "shutdown", f.Shutdown(t.Context()), nil)
		web.Close()
	}
}

func TestRateLimitCountsEachActorOverBothTransports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, notes, api.Options{Authenticator: asActor, RateLimit: "2/m"}, answerEmpty)
		expect(t, "first", f.call("list_notes", "{}").verdict(), "ok")
		expect(t, "second", routeVerdict(f.route("GET", "/notes", "")), "ok")
		w := f.route("GET", "/notes", "")
		expect(t, "route", routeVerdict(w)+" "+w.Header().Get("Retry-After"), "429 too_many_requests retry none 30")
		expectIn(t, "tool", f.call("list_notes", "{}").text, `"Retry-After":"30"`)
		expect(t, "another actor", routeVerdict(f.send(by("other", request(t.Context(), "GET", "/notes", "")))), "ok")
		time.Sleep(31 * time.Second)
		expect(t, "later", f.call("list_notes", "{}").verdict(), "ok")
		expect(t, "only one came back", f.call("list_notes", "{}").verdict(), tooMany)
	})
}
