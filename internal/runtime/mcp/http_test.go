package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// newHandler has a tool for each kind of result.
func newHandler(searchMode bool) *Handler {
	results := map[string]func(context.Context, *Call) *result.Result{
		"echo": func(_ context.Context, c *Call) *result.Result {
			arguments, err := jsonval.Decode(c.Arguments)
			if err != nil {
				arguments = nil
			}
			seen := map[string]any{"actor": c.Caller.Actor, "arguments": arguments}
			return &result.Result{Structured: jsonval.Append(nil, seen)}
		},
		"text": func(context.Context, *Call) *result.Result {
			return &result.Result{Text: []byte("<a>\n\u2028"), Headers: []byte(`{"_headers":{}}`)}
		},
		"image": func(context.Context, *Call) *result.Result {
			return &result.Result{Blob: []byte{1}, MediaType: "image/png"}
		},
		"bytes": func(context.Context, *Call) *result.Result {
			return &result.Result{Blob: []byte{1}, MediaType: "application/zip"}
		},
		"refuse": func(context.Context, *Call) *result.Result {
			return result.Refusal(fault.New(fault.NotFound, "gone"))
		},
		"large": func(context.Context, *Call) *result.Result { return &result.Result{Text: make([]byte, 5000)} },
		"stall": func(ctx context.Context, _ *Call) *result.Result {
			<-ctx.Done()
			return &result.Result{Text: []byte("late")}
		},
	}
	listing := Listing{Scope: &surface.Scope{Argument: "graph", Tools: []string{"echo"}}, Search: searchMode}
	for _, name := range []string{"bytes", "echo", "image", "large", "refuse", "stall", "text"} {
		listing.Tools = append(listing.Tools, &surface.Tool{
			Name: name, Description: "Gives <" + name + ">.", ReadOnly: name != "echo",
			Input: []byte("{\n\"type\": \"object\"}"),
		})
	}
	listing.Tools[1].Title, listing.Tools[1].Output = "Echo", []byte(`{"type":"object","maximum":9007199254740993}`)
	resources := []*surface.Resource{
		{URI: "test://guide", Name: "guide", MediaType: "text/markdown", Text: "# Guide"},
		{
			URI: "test://graphs/{graph}/name", Name: "name", MediaType: "text/plain",
			Tool: "echo", Pointer: "/arguments/graph",
		},
		{URI: "test://gone", Name: "gone", Tool: "refuse"},
		{URI: "test://off", Name: "off", Tool: "disabled"},
	}
	return NewHandler(Config{
		Surface: &surface.Surface{Name: "test", Version: "1", Instructions: "Call echo.", Resources: resources},
		Listing: listing, MaxRequestBytes: 4096, MaxResultBytes: 4096, MaxBatch: 4,
		Logger:  slog.New(slog.DiscardHandler),
		Execute: func(ctx context.Context, c *Call) *result.Result { return results[c.Tool.Name](ctx, c) },
	})
}

const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
	`"io.modelcontextprotocol/clientCapabilities":{"roots":{}},` +
	`"io.modelcontextprotocol/clientInfo":{"name":"c","version":"1"}}`

func post(version, method, name, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	headers := map[string]string{wire.HeaderVersion: version, wire.HeaderMethod: method, wire.HeaderName: name}
	for header, value := range headers {
		if value != "" {
			r.Header.Set(header, value)
		}
	}
	return r
}

// send returns the status and the body of the answer to a request.
func send(h *Handler, r *http.Request) string {
	w := httptest.NewRecorder()
	if refusal := h.ServeHTTP(w, r, call.Caller{Actor: "agent"}); refusal != nil {
		refusal.Write(w)
	}
	return fmt.Sprint(w.Code, " ", w.Body)
}

// listen serves a handler on loopback, and returns the SDK's way to it.
func listen(t *testing.T, h *Handler) sdk.Transport {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusal := h.ServeHTTP(w, r, call.Caller{Actor: "agent"}); refusal != nil {
			refusal.Write(w)
		}
	}))
	t.Cleanup(server.Close)
	return &sdk.StreamableClientTransport{Endpoint: server.URL}
}

func TestTheSDKsClientReadsEveryKindOfResult(t *testing.T) {
	for _, version := range []string{"2025-11-25", modernVersion} {
		client := sdk.NewClient(&sdk.Implementation{Name: "c", Version: "1"}, nil)
		transport := listen(t, newHandler(false))
		session, err := client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		if err != nil {
			t.Fatal(err)
		}
		check := func(want string) func(any, error) {
			return func(got any, err error) {
				if text, _ := json.Marshal(got); err != nil || !strings.Contains(string(text), want) {
					t.Errorf("under %s: got %s, %v; want %s", version, text, err, want)
				}
			}
		}
		for name, want := range map[string]string{
			"echo":   `"structuredContent":{"actor":"agent"`,
			"text":   `{"type":"text","text":"\u003ca\u003e\n\u2028"},{"type":"text","text":"{\"_headers\":{}}"}`,
			"image":  `{"type":"image","mimeType":"image/png","data":"AQ=="}`,
			"bytes":  `"mimeType":"application/zip","blob":"AQ=="`,
			"refuse": `"isError":true`,
		} {
			check(want)(session.CallTool(t.Context(), &sdk.CallToolParams{Name: name}))
		}
		check(`"name":"echo","outputSchema":{`)(session.ListTools(t.Context(), nil))
		check(`"name":"guide","uri":"test://guide"`)(session.ListResources(t.Context(), nil))
		check(`"uriTemplate":"test://graphs/{graph}/name"`)(session.ListResourceTemplates(t.Context(), nil))
		check(`"text":"é"`)(session.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "test://graphs/é/name"}))
		if got := session.InitializeResult().ProtocolVersion; got != version {
			t.Errorf("the client speaks %s, not %s", got, version)
		}
		_ = session.Close()
	}
}

var unusual = []struct{ version, method, name, body, status, want string }{
	{"", "", "", rpc(methodCall, `"name":"missing"`), "200", `"code":-32602`},
	{"", "", "", rpc(methodCall, `"name":"text","name":"echo"`), "400", `"code":-32600`},
	{"", "", "", rpc(methodCall, `"name":"image","Name":"echo"`), "200", `image/png`},
	{"", "", "", rpc(methodCall, `"n\u0061me":"\u0065cho"`), "200", `"actor":"agent"`},
	{"", "", "", rpc(methodCall, `"name":"echo",`+modernMeta), "400", `"code":-32020`},
	{"", "", "", `{"jsonrpc":"2.0","id":1,"method":"tools/call"}`, "200", `"code":-32602`},
	{"", "", "", `{"jsonrpc":"2.0","method":"tools/call","params":{"name":"echo"}}`, "400", ""},
	{"", "", "", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, "202", ""},
	{"", "", "", `{"jsonrpc":"2.0","id":null,"method":"tools/list"}`, "400", `"code":-32600`},
	{"", "", "", `{"jsonrpc":"1.0","id":1,"method":"tools/list"}`, "400", `"code":-32600`},
	{"", "", "", `{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`, "200", `"id":9007199254740993,"result":{}`},
	{"", "", "", rpc(methodList, `"cursor":"x"`), "200", `"code":-32602`},
	{"", "", "", rpc(methodList, "") + " {}", "400", `"code":"bad_request"`},
	{"", "", "", `[]`, "400", `"code":-32600`},
	{
		"", "", "", `[` + rpc("ping", "") + `,7]`,
		"200", `[{"jsonrpc":"2.0","id":1,"result":{}},{"jsonrpc":"2.0","id":null`,
	},
	{"2025-06-18", "", "", `[` + rpc("ping", "") + `]`, "400", "batches"},
	{"1999-01-01", "", "", rpc(methodList, ""), "400", "Unsupported protocol version"},
	{"", "", "", rpc("nothing/known", ""), "200", `"id":1,"error":{"code":-32601`},
	{"2025-11-25", "", "", rpc("nothing/known", ""), "200", `"id":1,"error":{"code":-32601`},
	{modernVersion, "nothing/known", "", rpc("nothing/known", modernMeta), "404", `"code":-32601`},
	{modernVersion, methodList, "", rpc(methodList, ""), "400", `"code":-32602`},
	{modernVersion, "", "", rpc(methodList, modernMeta), "400", `"code":-32020`},
	{modernVersion, methodCall, "text", rpc(methodCall, `"name":"echo",`+modernMeta), "400", `"code":-32020`},
	{modernVersion, methodCall, "=?base64?ZWNobw==?=", rpc(methodCall, `"name":"echo",`+modernMeta), "200", `"actor"`},
	{modernVersion, methodCall, "missing", rpc(methodCall, `"name":"missing",`+modernMeta), "400", `"code":-32602`},
	{
		modernVersion, methodList, "", rpc(methodList, strings.Replace(modernMeta, `{"roots":{}}`, "null", 1)),
		"400", `"code":-32602`,
	},
}

func TestUnusualRequests(t *testing.T) {
	h := newHandler(false)
	for _, u := range unusual {
		got := send(h, post(u.version, u.method, u.name, u.body))
		if !strings.HasPrefix(got, u.status) || !strings.Contains(got, u.want) {
			t.Errorf("%s\n got %s\nwant %s %s", u.body, got, u.status, u.want)
		}
	}
}

func TestAnyAcceptHeaderGetsJSON(t *testing.T) {
	h := newHandler(false)
	for _, accept := range [][]string{nil, {"application/json"}, {"application/*;q=0.9"}} {
		for _, r := range []*http.Request{
			post("", "", "", rpc(methodList, "")),
			post("", "", "", rpc(methodInitialize, `"protocolVersion":"2025-11-25"`)),
			post(modernVersion, "server/discover", "", rpc("server/discover", modernMeta)),
		} {
			r.Header["Accept"] = accept
			if got := send(h, r); !strings.HasPrefix(got, `200 {"jsonrpc":"2.0","id":1,"result":{`) {
				t.Errorf("Accept %q: %s", accept, got)
			}
		}
	}
}

// FuzzEnvelope wants JSON of every success, and that the SDK, which has no
// tools, is never the one to list them.
func FuzzEnvelope(f *testing.F) {
	for _, u := range unusual {
		f.Add(u.version, u.method, u.body)
	}
	h := newHandler(false)
	delete(h.listed, "stall")
	f.Fuzz(func(t *testing.T, version, method, body string) {
		reply, ok := strings.CutPrefix(send(h, post(version, method, "echo", body)), "200 ")
		if ok && (!jsonval.Valid([]byte(reply)) || strings.Contains(reply, `"tools":[]`)) {
			t.Errorf("%s\ngot %s", body, reply)
		}
	})
}

func BenchmarkCall(b *testing.B) {
	h, w := newHandler(false), httptest.NewRecorder()
	h.Execute = func(context.Context, *Call) *result.Result { return &result.Result{Structured: []byte(`{"id":1}`)} }
	body := rpc(methodCall, `"name":"echo","arguments":{"id":"abc","tags":["a","b"],"size":{"w":1,"h":2}},`+modernMeta)
	r, text := post(modernVersion, methodCall, "echo", body), strings.NewReader(body)
	r.Body, w.Body = io.NopCloser(text), nil
	for b.Loop() {
		text.Reset(body)
		_ = h.ServeHTTP(w, r, call.Caller{})
	}
}
