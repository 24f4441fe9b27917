package server_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/api"
	_ "github.com/lockstep/lockstep/api/otel"
	"github.com/lockstep/lockstep/internal/core/call"
)

// A stall is a handler that ignores its context until it is let go.
type stall struct {
	release           chan struct{}
	started, finished atomic.Int32
	// interrupted counts the calls whose context had ended by then.
	interrupted atomic.Int32
}

func newStall() *stall { return &stall{release: make(chan struct{})} }

func (s *stall) handle(ctx context.Context, w http.ResponseWriter, _ *call.Request) error {
	s.started.Add(1)
	<-s.release
	s.finished.Add(1)
	if ctx.Err() != nil {
		s.interrupted.Add(1)
	}
	return writeJSON(w, "{}")
}

func (s *stall) letGo() {
	close(s.release)
	synctest.Wait()
}

func TestWaitEndsAfterThirtySeconds(t *testing.T) {
	for tool, want := range map[string]struct {
		verdict     string
		interrupted int32
	}{
		"list_notes": {"0 deadline_exceeded retry none", 1},
		"add_note":   {"0 outcome_unknown reconcile unknown", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStall()
			began := time.Now()
			a := serve(t, notes, api.Options{}, s.handle).call(tool, "{}")
			expect(t, tool, a.verdict(), want.verdict)
			expect(t, "wait on the fake clock", time.Since(began), 30*time.Second)
			expect(t, "has a status", strings.Contains(a.text, `"status"`), false)
			s.letGo()
			expect(t, "runs", s.finished.Load(), 1)
			expect(t, "interrupted", s.interrupted.Load(), want.interrupted)
		})
	}
}

func TestCancellationEndsReadsAndNotWrites(t *testing.T) {
	for name, tt := range map[string]struct {
		request     *http.Request
		answer      string
		interrupted int32
	}{
		"read tool":   {message(t.Context(), callMessage("list_notes", "{}")), "cancelled", 1},
		"write tool":  {message(t.Context(), callMessage("add_note", "{}")), "outcome_unknown", 0},
		"by the SDK":  {message(t.Context(), "["+callMessage("list_notes", "{}")+"]"), "", 1},
		"read route":  {request(t.Context(), "GET", "/notes", ""), "", 1},
		"write route": {request(t.Context(), "POST", "/notes", "{}"), "", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStall()
			f := serve(t, notes, api.Options{}, s.handle)
			ctx, cancel := context.WithCancel(t.Context())
			var wg sync.WaitGroup
			wg.Go(func() { expectIn(t, name, f.send(tt.request.WithContext(ctx)).Body.String(), tt.answer) })
			synctest.Wait()
			cancel()
			synctest.Wait()
			s.letGo()
			wg.Wait()
			expect(t, name+" runs", s.finished.Load(), 1)
			expect(t, name+" interrupted", s.interrupted.Load(), tt.interrupted)
		})
	}
}

func TestSixteenRunAtOnceAndKeepTheirSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStall()
		f := serve(t, notes, api.Options{}, s.handle)
		var wg sync.WaitGroup
		for i := range 16 {
			wg.Go(func() { f.call([]string{"list_notes", "add_note"}[i%2], "{}") })
		}
		synctest.Wait()
		expect(t, "seventeenth", f.call("add_note", "{}").verdict(), tooMany)
		wg.Wait() // every wait has passed, and every execution goes on
		expect(t, "after the waits", f.call("list_notes", "{}").verdict(), tooMany)
		expect(t, "started", s.started.Load(), 16)
		s.letGo()
		expect(t, "after the ends", f.call("list_notes", "{}").verdict(), "ok")
	})
}

func TestRequestLimit(t *testing.T) {
	f := serve(t, notes, api.Options{}, answerEmpty)
	padded := func(size int) string {
		padding := strings.Repeat("x", size-len(callMessage("add_note", `{"text":""}`)))
		return callMessage("add_note", `{"text":"`+padding+`"}`)
	}
	expect(t, "at the limit", f.callWith(message(t.Context(), padded(64<<10))).verdict(), "ok")
	for _, announced := range []bool{true, false} {
		r := message(t.Context(), padded(64<<10+1))
		if !announced {
			r.ContentLength = -1
		}
		w := f.send(r)
		expect(t, "past the limit", routeVerdict(w), tooLarge)
		expectIn(t, "details", w.Body.String(),
			`"resource_limit":{"resource":"request_body_bytes","limit":65536,"actual":65537}`)
	}
	batch := "[" + strings.Repeat(callMessage("list_notes", "{}")+",", 16) + callMessage("list_notes", "{}") + "]"
	expect(t, "long batch", routeVerdict(f.send(message(t.Context(), batch))), tooLarge)
}

func TestBodyLimitOfRoutes(t *testing.T) {
	f := serve(t, notes+`
    put:
      operationId: putNotes
      x-max-body-bytes: 2000000
      requestBody: {content: {text/plain: {schema: {type: string}}}}
      responses: {"200": {description: Done.}}
`, api.Options{}, answerEmpty)
	large := strings.Repeat(" ", 1<<20) + "{}"
	expect(t, "default", routeVerdict(f.route("POST", "/notes", large)), tooLarge)
	expect(t, "raised", routeVerdict(f.route("PUT", "/notes", large, "Content-Type", "text/plain")), "ok")
	expect(t, "twice that", routeVerdict(f.route("PUT", "/notes", large+large, "Content-Type", "text/plain")), tooLarge)
}

func TestRouteTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, notes, api.Options{}, func(ctx context.Context, _ http.ResponseWriter, _ *call.Request) error {
			<-ctx.Done()
			return ctx.Err()
		})
		began := time.Now()
		expect(t, "verdict", routeVerdict(f.route("GET", "/notes", "")), "504 deadline_exceeded retry none")
		expect(t, "wait on the fake clock", time.Since(began), 5*time.Minute)
	})
}

func TestResultLimitCountsTheEncodedResult(t *testing.T) {
	var body string
	f := serve(t, notes, api.Options{}, answerFrom(&body))
	for _, tt := range []struct{ name, text, read, write string }{
		{"fits twice", strings.Repeat("x", 520_000), "ok", "ok"},
		{"markup is not inflated", strings.Repeat("<", 520_000), "ok", "ok"},
		{"fits once", strings.Repeat("x", 525_000), "0 result_too_large fix none", unknownAfter200},
		{"escapes count", strings.Repeat(`\"`, 200_000), "0 result_too_large fix none", unknownAfter200},
		{"never fits", strings.Repeat("x", 2<<20), "0 result_too_large fix none", unknownAfter200},
	} {
		body = `{"a":"` + tt.text + `"}`
		read := f.call("list_notes", "{}")
		expect(t, tt.name+", read", read.verdict(), tt.read)
		expect(t, tt.name+", write", f.call("add_note", "{}").verdict(), tt.write)
		if read.IsError {
			expectIn(t, "paging arguments", read.message(), "ask for less with limit")
		}
		expect(t, tt.name+", route", f.route("GET", "/notes", "").Body.Len(), len(body))
	}
}

func TestBoundsComeBeforeValidation(t *testing.T) {
	f := serve(t, notes, api.Options{}, answerEmpty)
	for body, want := range map[string]string{
		`{"n":1e9999999}`:                         "exponent",
		`{"n":` + strings.Repeat("9", 5000) + `}`: "longer than",
		`{"extra":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`: "deeper than",
	} {
		a, w := f.call("add_note", body), f.route("POST", "/notes", body)
		expect(t, "tool", a.verdict(), badRequest)
		expect(t, "route", routeVerdict(w), badRequest)
		expectIn(t, "tool", a.message(), want)
		expectIn(t, "route", w.Body.String(), want)
	}
	expect(t, "parameter", routeVerdict(f.route("GET", "/notes?limit=1e9999999", "")), badRequest)
}

func TestFailuresOfHandlers(t *testing.T) {
	const secret = "private-detail"
	for name, tt := range map[string]struct {
		handler                     call.Handler
		read, writeRoute, writeTool string
	}{
		"panic": {
			func(context.Context, http.ResponseWriter, *call.Request) error { panic(secret) },
			"500 internal retry none", "500 internal reconcile unknown", "500 outcome_unknown reconcile unknown",
		},
		"error": {
			func(context.Context, http.ResponseWriter, *call.Request) error { return errors.New(secret) },
			"500 internal retry none", "500 internal reconcile unknown", "500 internal reconcile unknown",
		},
		"refusal": {
			func(context.Context, http.ResponseWriter, *call.Request) error {
				return api.Errorf(api.Conflict, "taken")
			},
			"409 conflict fix none", "409 conflict fix none", "409 conflict fix none",
		},
	} {
		f := serve(t, notes, api.Options{}, tt.handler)
		read, write := f.route("GET", "/notes", ""), f.call("add_note", "{}")
		expect(t, name+", read route", routeVerdict(read), tt.read)
		expect(t, name+", read tool", f.call("list_notes", "{}").verdict(), tt.read)
		expect(t, name+", write route", routeVerdict(f.route("POST", "/notes", "{}")), tt.writeRoute)
		expect(t, name+", write tool", write.verdict(), tt.writeTool)
		expect(t, name+" reaches the caller", strings.Contains(read.Body.String()+write.text, secret), false)
	}
}

func TestHalfAnAnswerIsNoAnswer(t *testing.T) {
	f := serve(t, notes, api.Options{}, func(_ context.Context, w http.ResponseWriter, _ *call.Request) error {
		_, _ = io.WriteString(w, "the first half")
		return errors.New("the disk failed")
	})
	expect(t, "read", f.call("list_notes", "{}").verdict(), "500 internal retry none")
	expect(t, "write", f.call("add_note", "{}").verdict(), unknownAfter200)
	defer func() { expect(t, "route", recover(), any(http.ErrAbortHandler)) }()
	f.route("GET", "/notes", "")
}

func TestShutdownWaitsForWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStall()
		f := serve(t, notes, api.Options{}, s.handle)
		f.call("add_note", "{}") // outlives its request

		bounded, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := f.Shutdown(bounded); err == nil || !strings.Contains(err.Error(), "running writes (1)") {
			t.Errorf("within the bound: %v", err)
		}
		for _, target := range []string{"/notes", "/healthz", "/mcp"} {
			expect(t, target, routeVerdict(f.route("GET", target, "")), unavailable)
		}
		time.AfterFunc(time.Minute, func() { close(s.release) })
		if err := f.Shutdown(t.Context()); err != nil {
			t.Error(err)
		}
		expect(t, "finished", s.finished.Load(), 1)
	})
}

func TestLargestLimitsMeanNoLimit(t *testing.T) {
	opts := api.Options{
		MaxBodyBytes: math.MaxInt, MaxRequestBytes: math.MaxInt, MaxResultBytes: math.MaxInt, ToolMode: "search",
	}
	f := serve(t, notes, opts, func(_ context.Context, w http.ResponseWriter, req *call.Request) error {
		if req.Body == nil {
			return writeJSON(w, `{"a":1,"b":2}`)
		}
		return writeJSON(w, string(req.Body.Bytes))
	})
	expect(t, "route", f.route("POST", "/notes", `{"text":"a"}`).Body.String(), `{"text":"a"}`)
	expect(t, "tool", f.call("call_read_tool", `{"name":"list_notes","fields":["a"]}`).text, `{"a":1}`)
}

func TestNoMessageIsDroppedInSilence(t *testing.T) {
	var runs atomic.Int32
	f := serve(t, notes, api.Options{}, func(_ context.Context, w http.ResponseWriter, _ *call.Request) error {
		runs.Add(1)
		return writeJSON(w, "{}")
	})
	write := callMessage("add_note", "{}")
	for _, body := range []string{write + "\n" + write, "[" + write + "," + write + "]"} {
		expect(t, body, routeVerdict(f.send(message(t.Context(), body))), badRequest)
	}
	expect(t, "runs", runs.Load(), 0)
}

func TestAbandonedReadIsNoFailureToStop(t *testing.T) {
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer collector.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	opts := api.Options{Listen: "127.0.0.1:0", ShutdownWait: time.Millisecond, OTLPEndpoint: collector.URL}
	opts.OnListen = func(addr net.Addr) {
		r := request(t.Context(), "GET", "/notes", "")
		r.RequestURI, r.URL.Host = "", addr.String()
		go func() {
			if resp, err := http.DefaultClient.Do(r); err == nil {
				resp.Body.Close()
			}
		}()
	}
	f := serve(t, notes, opts, func(ctx context.Context, _ http.ResponseWriter, _ *call.Request) error {
		stop()
		<-ctx.Done()
		return ctx.Err()
	})
	expect(t, "error", f.Run(ctx), nil)
}
