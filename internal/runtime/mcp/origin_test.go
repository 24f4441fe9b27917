package mcp

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

func wantIn(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, w := range want {
		if absent, ok := strings.CutPrefix(w, "not "); ok == strings.Contains(got, absent) {
			t.Errorf("want %s in\n%s", w, got)
		}
	}
}

func metaWith(capabilities string) string {
	return strings.Replace(modernMeta, `{"roots":{}}`, capabilities, 1)
}

func TestACallCarriesWhatTheMessageSays(t *testing.T) {
	h := newHandler(false)
	h.Execute = func(_ context.Context, c *Call) *result.Result {
		return &result.Result{Text: fmt.Appendf(nil, "%s|%s|%s|%s|%t|%t|%s|%s",
			c.ID, c.Version, c.TraceParent, c.TraceState, c.Elicitation, c.Tasks, c.RequestState, c.Answer)}
	}
	answered := `"requestState":"s\u0031","inputResponses":{"question":{"action":"decline"}},`
	tasks := `"extensions":{"io.modelcontextprotocol/tasks":{}}`
	for params, want := range map[string]string{
		metaWith(`{"elicitation":{},` + tasks + `}`):                "1|2026-07-28|||true|true||",
		metaWith(`{"elicitation":{"url":{}}}`):                      "1|2026-07-28|||false|false||",
		answered + metaWith(`{"elicitation":{"url":{},"form":{}}}`): "1|2026-07-28|||true|false|s1|decline",
	} {
		body := rpc(methodCall, `"name":"text",`+params)
		wantIn(t, send(h, post(modernVersion, methodCall, "text", body)), want)
		wantIn(t, overStdio(t, h, body), want)
	}
	traced := rpc(methodCall, `"name":"text","_meta":{"traceparent":"00-a-b-01","tracestate":"k=v"}`)
	wantIn(t, send(h, post("2025-06-18", "", "", traced)), "1|2025-06-18|00-a-b-01|k=v|false|false||")
	wantIn(t, send(h, post("", "", "", "["+traced+"]")), "1||00-a-b-01|k=v|")
	wantIn(t, overStdio(t, h, rpc(methodInitialize, `"protocolVersion":"2025-06-18"`), traced), "1|2025-06-18|00-a")
}

func TestTheSDKsClientAnswersAQuestion(t *testing.T) {
	h := newHandler(false)
	h.Execute = func(_ context.Context, c *Call) *result.Result {
		if action := c.Answer; action != "" {
			return &result.Result{Text: []byte(c.RequestState + " " + action)}
		}
		return result.Ask(`Delete "a"?`, "state")
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "c", Version: "1"}, &sdk.ClientOptions{
		ElicitationHandler: func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			wantIn(t, r.Params.Message, `Delete "a"?`)
			return &sdk.ElicitResult{Action: "accept"}, nil
		},
	})
	session, err := client.Connect(t.Context(), listen(t, h), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	r, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "text"})
	if err != nil {
		t.Fatal(err)
	}
	wantIn(t, r.Content[0].(*sdk.TextContent).Text, "state accept")
}

func TestAChallengeIsAStatusWhereThereIsOne(t *testing.T) {
	h := newHandler(false)
	const challenge = `Bearer error="insufficient_scope"`
	h.Execute = func(context.Context, *Call) *result.Result {
		return result.Refusal(fault.New(fault.Forbidden, "no").WithHeader("WWW-Authenticate", challenge))
	}
	callText := rpc(methodCall, `"name":"text"`)
	for _, body := range []string{callText, rpc(methodRead, `"uri":"test://gone"`)} {
		refusal := h.ServeHTTP(httptest.NewRecorder(), post("", "", "", body), call.Caller{})
		if refusal == nil || refusal.Status != 403 || refusal.Header.Get("WWW-Authenticate") != challenge {
			t.Errorf("%s: got %+v", body, refusal)
		}
	}
	wantIn(t, overStdio(t, h, callText), `"isError":true`, "403")
	wantIn(t, send(h, post("", "", "", "["+callText+"]")), "200 [", `"isError":true`)
}

// permit makes a handler show the named tools only.
func permit(h *Handler, names string) *Handler {
	h.Permitted = func(call.Caller) func(*surface.Tool) bool {
		return func(t *surface.Tool) bool { return strings.Contains(names, t.Name) }
	}
	return h
}

func TestListsShowWhatIsPermitted(t *testing.T) {
	ask := func(h *Handler, method, params string) string { return send(h, post("", "", "", rpc(method, params))) }
	every := ask(newHandler(false), methodList, "")
	wantIn(t, ask(permit(newHandler(false), "bytes echo image large refuse stall text"), methodList, ""), every)
	wantIn(t, ask(permit(newHandler(false), ""), methodList, ""), `"tools":[],"ttlMs":0,"cacheScope":"private"`)

	h := permit(newHandler(false), "image text")
	wantIn(t, ask(h, methodList, ""), `[{"name":"image"`, `}},{"name":"text"`, `not "name":"echo"`)
	wantIn(t, ask(h, methodListResources, ""), "test://guide", "not test://gone")
	wantIn(t, ask(h, methodListTemplates, ""), `"resourceTemplates":[]`)
	wantIn(t, ask(h, methodCall, `"name":"eco"`), "unknown tool", "not echo")
	wantIn(t, ask(h, methodCall, `"name":"refuse"`), `\"status\":404`)

	h = permit(newHandler(true), "image text")
	wantIn(t, ask(h, methodList, ""), `"name":"call_read_tool"`, `not "name":"call_write_tool"`)
	wantIn(t, ask(h, methodCall, `"name":"search_tools","arguments":{"query":"gives echo"}`), "image", "not echo")
	wantIn(t, ask(h, methodCall, `"name":"describe_tool","arguments":{"name":"echo"}`), "unknown tool", "not Gives")
	wantIn(t, ask(h, methodCall, `"name":"call_read_tool","arguments":{"name":"refuse"}`), "gone")
}
