package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
)

func TestInterceptorsSeeTheValidatedCallAfterPolicy(t *testing.T) {
	type key struct{}
	var seen []string
	record := func(ctx context.Context, c *api.Call, next func(context.Context) error) error {
		seen = append(seen, fmt.Sprint(c.Operation, " ", c.Tool, " ", c.Transport, " ", c.Caller.Actor, " ", c.Params))
		return next(context.WithValue(ctx, key{}, "outer"))
	}
	refuse := func(ctx context.Context, c *api.Call, next func(context.Context) error) error {
		if c.Params["limit"] == json.Number("13") {
			return api.Errorf(api.Conflict, "unlucky")
		}
		return next(ctx)
	}
	opts := withPolicy(t, `permit (principal, action == Lockstep::Action::"read", resource);`)
	opts.Interceptors = []api.Interceptor{record, refuse}
	f := serve(t, notes, opts, func(ctx context.Context, w http.ResponseWriter, _ *call.Request) error {
		return writeJSON(w, fmt.Sprintf(`{"from":%q}`, ctx.Value(key{})))
	})
	expect(t, "tool", f.call("list_notes", `{"limit":"2"}`).text, `{"from":"outer"}`)
	expect(t, "route", routeVerdict(f.route("GET", "/notes?limit=13", "")), "409 conflict fix none")
	expect(t, "invalid", f.call("list_notes", `{"limit":"x"}`).verdict(), badRequest)
	expect(t, "denied", f.call("add_note", `{}`).verdict(), "403 forbidden fix none")
	expect(t, "seen", strings.Join(seen, "; "),
		"listNotes list_notes mcp agent map[limit:2]; listNotes  http agent map[limit:13]")
}

func TestCarelessInterceptors(t *testing.T) {
	type next = func(context.Context) error
	const notRun, mayHaveRun = "500 internal retry none", "500 internal reconcile unknown"
	for name, tt := range map[string]struct {
		intercept func(context.Context, next) error
		runs      int
		want      string
	}{
		"skips":    {func(context.Context, next) error { return nil }, 0, notRun},
		"swallows": {func(ctx context.Context, n next) error { _ = n(ctx); return nil }, 1, mayHaveRun},
		"retries":  {func(ctx context.Context, n next) error { _ = n(ctx); return n(ctx) }, 1, mayHaveRun},
		"panics":   {func(context.Context, next) error { panic("no") }, 0, notRun},
	} {
		runs := 0
		intercept := func(ctx context.Context, _ *api.Call, n next) error { return tt.intercept(ctx, n) }
		f := serve(t, notes, api.Options{Interceptors: []api.Interceptor{intercept}},
			func(context.Context, http.ResponseWriter, *call.Request) error {
				runs++
				return errors.New("failed")
			})
		expect(t, name, f.call("add_note", "{}").verdict(), tt.want)
		expect(t, name+" runs", runs, tt.runs)
	}
}

func TestMapError(t *testing.T) {
	opts := api.Options{MapError: func(err error) error {
		if errors.Is(err, os.ErrNotExist) {
			return api.Errorf(api.NotFound, "no such note")
		}
		return nil
	}}
	f := serve(t, notes, opts, func(_ context.Context, _ http.ResponseWriter, req *call.Request) error {
		if req.Params[0] != nil {
			return errors.New("private")
		}
		return fmt.Errorf("reading: %w", os.ErrNotExist)
	})
	expect(t, "tool", f.call("list_notes", "{}").verdict(), "404 not_found fix none")
	expect(t, "route", routeVerdict(f.route("GET", "/notes", "")), "404 not_found fix none")
	expect(t, "unmapped", f.call("list_notes", `{"limit":1}`).verdict(), "500 internal retry none")
}

func TestMiddlewareGetsTheSameRequestEitherWay(t *testing.T) {
	f := serve(t, `
paths:
  /notes:
    post:
      operationId: addNote
      parameters:
        - {name: X-Branch, in: header, schema: {type: string}}
        - {name: theme, in: cookie, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {type: object, properties: {n: {type: integer}}}}}}
      responses: {"200": {description: Done., content: {text/plain: {}}}}
`, api.Options{Middleware: func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("Content-Type", "text/plain")
			fmt.Fprint(w, r.Method, " ", r.RequestURI, " ", string(body), " ", r.Header)
		})
	}}, answerEmpty)
	const want = `POST /notes {"n":1} map[Authorization:[Bearer agent-token] Content-Type:[application/json] ` +
		`Cookie:[session=s] X-Tenant:[acme]]`
	own := []string{"X-Tenant", "acme", "Cookie", "session=s", "X-HTTP-Method-Override", "DELETE"}
	expect(t, "route", f.route("POST", "/notes", `{"n":1}`, own...).Body.String(), want)
	// Policy has not seen a parameter that is sent beside the arguments.
	smuggled := append(own, "X-Branch", "main", "Cookie", "theme=dark", "If-Match", `"1"`)
	expect(t, "tool", f.callWith(message(t.Context(), callMessage("add_note", `{"n":1}`), smuggled...)).text, want)
}

func TestTimeoutHandlerLeavesAWriteRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished atomic.Int32
		opts := api.Options{Middleware: func(next http.Handler) http.Handler {
			return http.TimeoutHandler(next, time.Second, "slow")
		}}
		f := serve(t, notes, opts, func(context.Context, http.ResponseWriter, *call.Request) error {
			time.Sleep(10 * time.Second)
			finished.Add(1)
			return api.Errorf(api.Conflict, "late")
		})
		expect(t, "route", f.route("POST", "/notes", "{}").Code, http.StatusServiceUnavailable)
		expect(t, "tool", f.call("add_note", "{}").verdict(), "503 outcome_unknown reconcile unknown")
		expect(t, "finished at the answer", finished.Load(), 0)
		expect(t, "shutdown", f.Shutdown(t.Context()), nil)
		expect(t, "finished at shutdown", finished.Load(), 2)
	})
}

func TestARememberedDecisionIsOnlyForTheSameQuestion(t *testing.T) {
	policy := writeFile(t, "policy.cedar", `
permit (principal in Lockstep::Group::"staff", action, resource);
permit (principal, action, resource) when { principal.claims.role == "admin" };`)
	var caller api.Caller
	f := serve(t, notes, api.Options{
		Policy:        api.PolicyFiles{Policy: policy},
		Authenticator: func(*http.Request) (api.Caller, error) { return caller, nil },
	}, answerEmpty)
	for range 2 {
		for _, tt := range []struct {
			api.Caller
			want int
		}{
			{api.Caller{Actor: "a", Groups: []string{"staff"}}, 200},
			{api.Caller{Actor: "a", Groups: []string{"guests"}}, 403},
			{api.Caller{Actor: "a", Claims: map[string]any{"role": "admin"}}, 200},
			{api.Caller{Actor: "a"}, 403},
		} {
			caller = tt.Caller
			expect(t, fmt.Sprint(caller), f.route("GET", "/notes", "").Code, tt.want)
		}
	}
	expect(t, "lines", strings.Count(f.log.String(), `msg="policy decision" actor=a action=read`), 8)
}

func TestAnEmptyCursorIsNotTakenForNone(t *testing.T) {
	f := serve(t, `
paths:
  /changes:
    get:
      operationId: poll
      parameters:
        - {name: cursor, in: query, schema: {type: string, minLength: 1}}
        - {name: since, in: query, schema: {type: string, format: date}}
        - {name: kind, in: query, schema: {type: string, enum: [a]}}
        - {name: limit, in: query, schema: {type: integer}}
      responses: {"200": {description: Done.}}
`, api.Options{}, answerEmpty)
	expect(t, "route", routeVerdict(f.route("GET", "/changes?cursor=", "")), badRequest)
	expect(t, "tool", f.call("poll", `{"cursor":""}`).verdict(), badRequest)
	expect(t, "the others", f.call("poll", `{"since":"","kind":"","limit":""}`).verdict(), "ok")
}
