package bridge

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/core/wire"
)

// sdkServer is the official SDK's, which checks sessions and mirrored arguments.
func sdkServer(t *testing.T, stateless bool) (*mcp.Server, *agent) {
	s := mcp.NewServer(&mcp.Implementation{Name: "other"}, nil)
	schema := json.RawMessage(`{"type":"object","properties":{
		"region":{"type":"string","x-mcp-header":"Region"},
		"page":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}}`)
	s.AddTool(&mcp.Tool{Name: "echo", InputSchema: schema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{StructuredContent: req.Params.Arguments}, nil
		})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s },
		&mcp.StreamableHTTPOptions{Stateless: stateless}))
	t.Cleanup(web.Close)
	return s, start(t, Options{Target: resolve(t, web.URL, "")})
}

func TestServerWithSessions(t *testing.T) {
	s, a := sdkServer(t, false)
	const clientInfo = `{"name":"a","version":"1"}`
	a.ask(methodInitialize, `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":`+clientInfo+`}`)
	a.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	expect(t, a.call("echo", `{"region":"a"}`), "result.structuredContent.region", `"a"`)

	for session := range s.Sessions() {
		session.Close()
	}
	expect(t, a.call("echo", "{}"), "error.data.error.disposition", `{"action":"retry","effects":"none"}`)
	expect(t, a.call("echo", `{"region":"b"}`), "result.structuredContent.region", `"b"`)

	a.finish()
	if left := slices.Collect(s.Sessions()); len(left) > 0 {
		t.Errorf("%d sessions were left open", len(left))
	}
}

func TestArgumentsAreMirrored(t *testing.T) {
	_, a := sdkServer(t, true)
	const meta = `"_meta":{"` + versionMeta + `":"2026-07-28","` + protocolMeta + `clientCapabilities":{}}`
	for _, arguments := range []string{`{"region":"Zürich","page":{"n":1e2}}`, `{"region":null}`} {
		answer := a.ask(methodCallTool, `{"name":"echo","arguments":`+arguments+`,`+meta+`}`)
		expect(t, answer, "result.structuredContent", arguments)
	}
}

func TestEmptyCursor(t *testing.T) {
	const first = `{"tools":[{"name":"a","annotations":{"readOnlyHint":true}}],"nextCursor":""}`
	for second, tool := range map[string]string{allTools: "get", first: "a"} {
		f := newFake(t, first, secondPage(second))
		expect(t, connect(t, f, Options{}).call(tool, `{"n":1}`), "result.structuredContent.n", "1")
		if pages := len(f.got(methodListTools)); pages != 2 {
			t.Errorf("%d pages were asked for", pages)
		}
	}
}

func TestQuestionsAndTasksOfABoundBridge(t *testing.T) {
	const question = `{"resultType":"input_required","requestState":"s","inputRequests":{}}`
	const task = `{"resultType":"task","taskId":"t1","status":"working"}`
	f := newFake(t, allTools, func(w http.ResponseWriter, r received) bool {
		switch {
		case r.method() == methodGetTask && r.Header.Get(wire.HeaderName) == "t1":
			r.answer(w, `{"status":"completed","result":`+toolResult(`{"sites":[{"id":"north"},{"id":"south"}]}`)+`}`)
		case r.method() != methodCallTool:
			return false
		case at(r.body, "params.requestState") == nil:
			r.answer(w, question)
		default:
			r.answer(w, task)
		}
		return true
	})
	a := connect(t, f, Options{Bound: "north"})
	expect(t, a.call("sites", "{}"), "result", question)
	expectRefused(t, a.ask(methodGetTask, `{"taskId":"t1"}`))
	expect(t, a.ask(methodCallTool, `{"name":"sites","requestState":"s","inputResponses":{}}`), "result", task)
	expect(t, a.ask(methodGetTask, `{"taskId":"t1"}`), "result.result.structuredContent", `{"sites":[{"id":"north"}]}`)
	expectRefused(t, a.ask(methodCancelTask, `{"taskId":"another"}`))
}
