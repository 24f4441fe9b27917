package mcp

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// overStdio returns what is written for the given lines, once they have ended.
func overStdio(t *testing.T, h *Handler, lines ...string) string {
	t.Helper()
	var out strings.Builder
	serveLines(t, h, &out, lines...)
	return out.String()
}

func serveLines(t *testing.T, h *Handler, out io.Writer, lines ...string) {
	t.Helper()
	in, caller := strings.NewReader(strings.Join(lines, "\n")), call.Caller{Actor: call.LocalActor}
	if err := ServeStdio(t.Context(), func() *Handler { return h }, caller, in, out); err != nil {
		t.Fatal(err)
	}
}

func rpc(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + params + `}}`
}

func TestEachLineGetsOneAnswer(t *testing.T) {
	for _, tt := range []struct{ line, want string }{
		{
			rpc("initialize",
				`"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"c","version":"1"}`),
			`"instructions":"Call echo.","protocolVersion":"2025-03-26"`,
		},
		{rpc("server/discover", modernMeta), `"instructions":"Call echo."`},
		{rpc("ping", ""), `"result":{}`},
		{"\ufeff" + rpc("tools/list", "") + "\r\n\r\n", `"inputSchema":{"type":"object"}`},
		{
			rpc("tools/call", `"name":"echo","arguments":{"n":9007199254740993}`),
			`"structuredContent":{"actor":"local","arguments":{"n":9007199254740993}}`,
		},
		{rpc("tools/call", `"name":"echo",`+modernMeta), `"resultType":"complete"`},
		{
			rpc("tools/call", `"name":"eco",`+modernMeta),
			`"code":-32602,"message":"unknown tool \"eco\"; the nearest is \"echo\""`,
		},
		{rpc("tools/call", `"name":"large"`), `result_too_large`},
		{
			`{"jsonrpc":"2.0","method":"tools/call","params":{"x":"` + strings.Repeat("x", 100_000) + `"},"id":"last"}`,
			`"id":"last","error":{"code":-32000`,
		},
		{
			rpc("resources/list", ""),
			`"uri":"test://guide"},{"name":"gone","uri":"test://gone"}],"ttlMs":0,"cacheScope":"private"`,
		},
		{rpc("resources/templates/list", ""), `"uriTemplate":"test://graphs/{graph}/name"`},
		{rpc("resources/read", `"uri":"test://guide"`), `"text":"# Guide"`},
		{rpc("resources/read", `"uri":"test://graphs/a%2Fb/name",`+modernMeta), `"text":"a/b"`},
		{
			rpc("resources/read", `"uri":"test://gone"`),
			`"code":-32002,"message":"resource not found","data":{"status":404,"error":{"error":"gone"`,
		},
		{rpc("resources/read", `"uri":"test://off\u0001"`), `"code":-32002`},
		{rpc("resources/read", `"uri":"test://off",`+modernMeta), `"code":-32602`},
		{rpc("nothing/known", ""), `"id":1,"error":{"code":-32601`},
		{`{"id":1}`, `"id":1,"error":{"code":-32600`},
		{`{"jsonrpc":`, `"id":null,"error":{"code":-32700`},
	} {
		got := overStdio(t, newHandler(false), tt.line)
		if !strings.Contains(got, tt.want) || strings.Count(got, "\n") != 1 {
			t.Errorf("%.200s\n got %s\nwant %s", tt.line, got, tt.want)
		}
	}
}

func TestCancelledCallsAndNotificationsGetNoAnswer(t *testing.T) {
	got := overStdio(t, newHandler(false),
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		`{"jsonrpc":"2.0","method":"notifications/unheard_of"}`,
		rpc("tools/call", `"name":"stall"`),
		`{"jsonrpc":"2.0","id":2,"method":"ping"}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1,"reason":"enough"}}`,
	)
	if want := `{"jsonrpc":"2.0","id":2,"result":{}}` + "\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestACallThatOutlastsTheWaitIsAnsweredOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, release := newHandler(false), make(chan struct{})
		h.Execute = func(_ context.Context, c *Call) *result.Result {
			c.AnswerAfter(time.Minute)
			defer c.Ended()
			<-release // heedless of its context
			return &result.Result{Text: []byte("late")}
		}
		var out strings.Builder
		serveLines(t, h, &out, rpc("tools/call", `"name":"echo"`))
		close(release)
		synctest.Wait()
		if got := out.String(); !strings.Contains(got, "outcome_unknown") || strings.Count(got, "\n") != 1 {
			t.Errorf("got %s", got)
		}
	})
}
