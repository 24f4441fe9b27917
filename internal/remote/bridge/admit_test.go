package bridge

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// listed returns the names of the tools that the agent is shown.
func (a *agent) listed() string {
	var all []string
	for _, tool := range elements(at(a.ask(methodListTools, "{}"), "result.tools")) {
		all = append(all, jsonval.String(at(tool, "name")))
	}
	return strings.Join(all, " ")
}

func expectUnsent(t *testing.T, f *fake, method string) {
	t.Helper()
	for _, r := range f.got(method) {
		t.Errorf("the server got %s", r.body)
	}
}

func TestListsFollowConsent(t *testing.T) {
	f := newFake(t, allTools, nil)
	for write, want := range map[bool]string{false: "get sites", true: "get put sites unmarked quoted"} {
		if got := connect(t, f, Options{Write: write}).listed(); got != want {
			t.Errorf("with Write %v the tools are %q, want %q", write, got, want)
		}
	}
}

func TestWritesAreRefusedUnsent(t *testing.T) {
	f := newFake(t, allTools, nil)
	a := connect(t, f, Options{})
	for _, params := range []string{
		`{"name":"put"}`, `{"name":"unmarked"}`, `{"name":"quoted"}`, `{"name":"absent"}`,
		`{"name":"\u0070ut"}`, `{"name":"GET"}`, `{"name":["get"]}`, `["put"]`, `null`,
		`{"name":"get","name":"put"}`, `{"name":"get","Name":"put"}`, `{"name":"get","n\u0061me":"put"}`,
	} {
		expectRefused(t, a.ask(methodCallTool, params))
	}
	a.send(`{"jsonrpc":"2.0","id":1,"method":"tools\/c\u0061ll","params":{"name":"put"}}`)
	expectRefused(t, a.next())
	a.send(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"put"}}`)
	a.finish()
	expectUnsent(t, f, methodCallTool)
	if !strings.Contains(a.stderr.String(), "--write") {
		t.Errorf("a dropped notification left the diagnostics %q", &a.stderr)
	}
}

func TestCallsThatArriveTogetherShareOneLookup(t *testing.T) {
	f := newFake(t, allTools, nil)
	a := connect(t, f, Options{})
	for id := range 40 {
		a.send(request(id, methodCallTool, `{"name":"get"}`))
	}
	answers, lists, calls := len(a.finish()), len(f.got(methodListTools)), len(f.got(methodCallTool))
	if answers != 40 || lists != 1 || calls != 40 {
		t.Errorf("%d answers, %d lists, %d calls", answers, lists, calls)
	}
}

func TestWhenToolsCannotBeListed(t *testing.T) {
	failing := func(status int, body string) *fake {
		return newFake(t, "", func(w http.ResponseWriter, r received) bool {
			if r.method() == methodListTools {
				http.Error(w, body, status)
			}
			return r.method() == methodListTools
		})
	}
	f := failing(http.StatusOK, `{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"broken"}}`)
	expectRefused(t, connect(t, f, Options{}).call("get", "{}"))
	expectRefused(t, connect(t, f, Options{Write: true, Bound: "north"}).call("get", "{}"))
	expectUnsent(t, f, methodCallTool)
	expect(t, connect(t, f, Options{Write: true}).call("get", "{}"), "result.structuredContent", "{}")

	f = failing(http.StatusBadRequest,
		`{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"version","data":{"supported":["2025-11-25"]}}}`)
	answer := connect(t, f, Options{}).call("get", "{}")
	expect(t, answer, "error.code", "-32022", "error.data.supported", `["2025-11-25"]`)
	f = failing(http.StatusBadGateway, "down")
	expect(t, connect(t, f, Options{}).call("get", "{}"), "error.code", "-32000", "error.data.status", "502")
	expectUnsent(t, f, methodCallTool)
}

func TestAToolListedTwiceIsAReadOnlyIfBothSaySo(t *testing.T) {
	f := newFake(t, `{"tools":[{"name":"get","annotations":{"readOnlyHint":true}},{"name":"get"}]}`, nil)
	expectRefused(t, connect(t, f, Options{}).call("get", "{}"))
}

func TestToolsThatChange(t *testing.T) {
	f := newFake(t, allTools, nil)
	a := connect(t, f, Options{})
	expect(t, a.call("get", "{}"), "error", "")
	f.setTools(`{"tools":[{"name":"get"},{"name":"new","annotations":{"readOnlyHint":true}}]}`)
	expect(t, a.call("new", "{}"), "error", "")
	expectRefused(t, a.call("get", "{}"))
}

func TestPagedList(t *testing.T) {
	const first = `{"tools":[{"name":"put"}],"nextCursor":"2","_meta":{` + scopeMeta + `}}`
	const second = `{"tools":[{"name":"get","annotations":{"readOnlyHint":true},"inputSchema":{"required":["site"]}}]}`
	f := newFake(t, first, secondPage(second))
	a := connect(t, f, Options{Bound: "north"})
	expect(t, a.ask(methodListTools, "{}"), "result.tools", "[]", "result.nextCursor", `"2"`)
	expect(t, elements(at(a.ask(methodListTools, `{"cursor":"2"}`), "result.tools"))[0], "inputSchema", "{}")
	expect(t, a.call("get", "{}"), "result.structuredContent", `{"site":"north"}`)
	expectRefused(t, a.call("put", "{}"))
}

// modes calls a tool directly, and through each of the search mode's two.
var modes = []struct {
	tools string
	call  func(a *agent, tool, arguments string) jsontext.Value
	sent  string
}{
	{allTools, (*agent).call, "result.structuredContent"},
	{searchTools, through(wire.ToolCallRead), "result.structuredContent.arguments"},
	{searchTools, through(wire.ToolCallWrite), "result.structuredContent.arguments"},
}

func through(outer string) func(*agent, string, string) jsontext.Value {
	return func(a *agent, tool, arguments string) jsontext.Value {
		return a.call(outer, fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	}
}

func TestBindingOfCalls(t *testing.T) {
	for _, mode := range modes {
		f := newFake(t, mode.tools, nil)
		a := connect(t, f, Options{Bound: "7", Write: true})
		for _, arguments := range []string{
			`{"site":"8"}`, `{"site":8}`, `{"site":""}`, `{"site":"7 "}`, `{"site":"%37"}`,
			`{"site":["7"]}`, `{"site":7.5}`, `{"site":false}`, `{"Site":"8"}`, `{"s\u0069te":"8"}`,
			`{"site":"7","site":"8"}`, `{"site":null,"site":"8"}`, `{"site":"7","ſite":"8"}`,
			`"{\"site\":\"8\"}"`, `["8"]`, `{},"arguments":{"site":"8"}`, `{},"Arguments":{"site":"8"}`,
		} {
			expectRefused(t, mode.call(a, "get", arguments))
		}
		expectRefused(t, mode.call(a, "unmarked", `{"site":"8"}`))
		expectUnsent(t, f, methodCallTool)
		for arguments, want := range map[string]string{
			`{"key":1.10}`:      `{"key":1.10,"site":"7"}`,
			`null`:              `{"site":"7"}`,
			`{"site":null}`:     `{"site":"7"}`,
			`{"site":7}`:        `{"site":7}`,
			`{"site":"\u0037"}`: `{"site":"\u0037"}`,
		} {
			expect(t, mode.call(a, "put", arguments), mode.sent, want)
		}
		expect(t, mode.call(a, "unmarked", "{}"), mode.sent, "{}")
	}
}

func TestBoundArgumentIsNoLongerRequired(t *testing.T) {
	a := connect(t, newFake(t, allTools, nil), Options{Bound: "north", Write: true})
	tools := elements(at(a.ask(methodListTools, "{}"), "result.tools"))
	expect(t, tools[0], "inputSchema.required", `["key"]`)
	expect(t, tools[1], "inputSchema", `{"type":"object"}`)
	expect(t, a.ask(methodCallTool, `{"name":"put"}`), "result.structuredContent", `{"site":"north"}`)
}

func TestBindingNeedsAPublishedScope(t *testing.T) {
	f := newFake(t, `{"tools":[{"name":"get","annotations":{"readOnlyHint":true}}]}`, nil)
	a := connect(t, f, Options{Bound: "north"})
	expectRefused(t, a.ask(methodListTools, "{}"))
	expectRefused(t, a.call("get", "{}"))
	expectRefused(t, a.ask(methodReadResource, `{"uri":"demo://sites"}`))
	expectUnsent(t, f, methodCallTool)
}

const (
	listing  = `{"sites":[{"id":"south","size":1},{"id":"north","size":2},{"size":3}],"at":4}`
	narrowed = `{"sites":[{"id":"north","size":2}],"at":4}`
)

func TestListingShowsOnlyTheBoundValue(t *testing.T) {
	bound := func(tools, result string) *agent {
		return connect(t, newFake(t, tools, answering(methodCallTool, result)), Options{Bound: "north", Write: true})
	}
	for _, mode := range modes {
		expect(t, mode.call(bound(mode.tools, toolResult(listing)), "sites", "{}"), "result", toolResult(narrowed))
	}
	const denied = `{"content":[{"type":"text","text":"forbidden"}],"isError":true}`
	expect(t, bound(allTools, denied).call("sites", "{}"), "result", denied)
	const textOnly = `{"content":[{"type":"text","text":"south, north"}]}`
	expectRefused(t, bound(allTools, textOnly).call("sites", "{}"))
	expectRefused(t, bound(allTools, toolResult(`{"unchecked_result":`+listing+"}")).call("sites", "{}"))
}

func TestFieldsOfAListingIncludeItsKey(t *testing.T) {
	for _, tt := range []struct{ list, fields, sent, shown string }{
		{"sites", `["sites.size"]`, `["sites.size","sites.id"]`, `[{"size":2}]`},
		{"sites", `["at", "sites.id"]`, `["at", "sites.id"]`, `[{"id":"north","size":2}]`},
		{"result", `["size"]`, `["size","result.id"]`, `[{"size":2}]`},
		{"result", `["id","size"]`, `["id","size"]`, `[{"id":"north","size":2}]`},
	} {
		f := newFake(t, strings.Replace(searchTools, `"list":"sites"`, `"list":"`+tt.list+`"`, 1),
			answering(methodCallTool, toolResult(strings.Replace(listing, "sites", tt.list, 1))))
		a := connect(t, f, Options{Bound: "north"})
		answer := a.call(wire.ToolCallRead, `{"name":"sites","fields":`+tt.fields+"}")
		expect(t, answer, "result.structuredContent."+tt.list, tt.shown)
		expect(t, f.got(methodCallTool)[0].body, "params.arguments.fields", tt.sent)
	}
}

func TestBindingOfResources(t *testing.T) {
	contents := func(s string) string { return `{"contents":[{"uri":"demo://sites","text":` + string(quote(s)) + `}]}` }
	f := newFake(t, allTools, answering(methodReadResource, contents(listing)))
	a := connect(t, f, Options{Bound: "north"})
	read := func(uri string) jsontext.Value { return a.ask(methodReadResource, `{"uri":"`+uri+`"}`) }
	for _, uri := range []string{
		"demo://sites/south/notes/1",
		"demo://sites/%73outh/notes/1",
		"demo://sites/north%2F..%2Fsouth/notes/1",
		"demo://sites/%zz/notes/1",
		"demo://sites/north/../south/notes/1",
		"DEMO://sites/south/notes/1",
		"demo://%73ites/south/notes/1",
		"demo://sites//notes/1",
		"demo://sites/south/notes/1/",
		" demo://sites/south/notes/1",
		"demo://pairs/north-west-1",
		`demo://guide","uri":"demo://sites/south/notes/1`, `demo://guide","URI":"demo://sites/south/notes/1`,
	} {
		expectRefused(t, read(uri))
	}
	expectUnsent(t, f, methodReadResource)
	for _, uri := range []string{
		"demo://sites/north/notes/south", "demo://sites/%6Eorth/notes/1", "demo://pairs/north-1", "demo://guide",
	} {
		expect(t, read(uri), "result", contents(listing))
	}
	expect(t, read("demo://sites"), "result", contents(narrowed))
}

func TestSearchModeFollowsConsent(t *testing.T) {
	// The fake answers a call with its arguments, which here stand for the result.
	f := newFake(t, searchTools, nil)
	a := connect(t, f, Options{Bound: "north"})
	expectRefused(t, through(wire.ToolCallWrite)(a, "put", "{}"))
	expectRefused(t, a.call(wire.ToolCallRead, `{"name":"unmarked","name":"sites"}`))
	expectUnsent(t, f, methodCallTool)
	if got := a.listed(); got != "search_tools describe_tool call_read_tool" {
		t.Errorf("the tools are %q", got)
	}
	expect(t, a.call(wire.ToolSearch, `{"tools":[{"name":"put","read_only":false},{"name":"get","read_only":true}]}`),
		"result", toolResult(`{"tools":[{"name":"get","read_only":true}]}`))
	expectRefused(t, a.call(wire.ToolDescribe, `{"name":"put","annotations":{"readOnlyHint":false}}`))
	const get = `{"name":"get","annotations":{"readOnlyHint":true},"inputSchema":{"required":["key","site"]}}`
	expect(t, a.call(wire.ToolDescribe, get),
		"result.structuredContent.inputSchema.required", `["key"]`)
}
