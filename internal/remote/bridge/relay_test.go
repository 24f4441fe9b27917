package bridge

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestBytesPassUntouched(t *testing.T) {
	const arguments = `{"n":12345678901234567890.10,"e":1E400,"s":"<\u00e9>"}`
	f := newFake(t, allTools, func(w http.ResponseWriter, r received) bool {
		if r.method() == methodCallTool { // rounds the id, and indents
			fmt.Fprintf(w, "{\r\n \"jsonrpc\": \"2.0\",\n \"id\": 9007199254740992,\n \"result\": %s\n}", arguments)
		}
		return r.method() == methodCallTool
	})
	a := connect(t, f, Options{})
	const line = `{"id": 9007199254740993, "jsonrpc":"2.0","method":"tools/call",` +
		`"params":{"name":"get","arguments":` + arguments + `}}`
	a.send("\uFEFF" + line + "\r\n \r")
	expect(t, a.next(), "id", "9007199254740993", "result", arguments)
	if calls := f.got(methodCallTool); len(calls) != 1 || string(calls[0].body) != line {
		t.Errorf("the server got %v", calls)
	}
}

func TestHeadersInBothEras(t *testing.T) {
	f := newFake(t, allTools, nil)
	a := connect(t, f, Options{})
	// Written at once, as by a script that does not wait for initialize.
	a.send(request(0, methodInitialize, `{"protocolVersion":"2025-11-25"}`) + "\n" +
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + request(1, "ping", "{}"))
	expect(t, a.next(), "id", "0")
	expect(t, a.next(), "id", "1")
	const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"`
	a.ask(methodCallTool, `{"name":"get",`+modern+`,"progressToken":1}}`)
	a.ask(methodReadResource, `{"uri":"demo://é\r\nX: y",`+modern+`}}`)
	a.finish()
	for method, want := range map[string]string{
		methodInitialize:            "[] []",
		"notifications/initialized": "[2025-06-18] []",
		"ping":                      "[2025-06-18] []",
		methodListTools:             "[2026-07-28] []",
		methodCallTool:              "[2026-07-28] [get]",
		methodReadResource:          "[2026-07-28] [=?base64?ZGVtbzovL8OpDQpYOiB5?=]",
	} {
		h := f.got(method)[0].Header
		got := fmt.Sprint(h["Mcp-Protocol-Version"], h["Mcp-Name"])
		if got != want || h.Get("Mcp-Method") != method || h.Get("Authorization") != "Bearer "+planted {
			t.Errorf("%s went with %v, want %s", method, h, want)
		}
	}
	expect(t, f.got(methodListTools)[0].body, "params", "{"+modern+"}}")
}

func TestMalformedLinesAreAnsweredAndNotSent(t *testing.T) {
	f := newFake(t, allTools, nil)
	a := connect(t, f, Options{})
	put := request(1, methodCallTool, `{"name":"put"}`)
	for _, tt := range []struct{ line, id, code string }{
		{`hello`, "null", "-32700"},
		{`{"id":1,"method":"ping"`, "null", "-32700"},
		{request(2, "ping", "{}") + put, "null", "-32700"},
		{"[" + put + "]", "null", "-32600"},
		{`7`, "null", "-32600"},
		{`{"id":3}`, "3", "-32600"},
		{`{"id":null,"method":"ping"}`, "null", "-32600"},
		{`{"id":4,"method":"ping","method":"tools/call","params":{"name":"put"}}`, "4", "-32600"},
		{`{"id":5,"result":{},"Method":"tools/call","params":{"name":"put"}}`, "5", "-32600"},
		{`{"id":6,"method":"tools/call","params":{"name":"get"},"paramſ":{"name":"put"}}`, "6", "-32600"},
		{request(7, "ping", `"`+strings.Repeat("x", maxLineBytes+1<<17)+`"`), "7", "-32600"},
	} {
		a.send(tt.line)
		expect(t, a.next(), "id", tt.id, "error.code", tt.code)
	}
	expect(t, a.ask("ping", "{}"), "error", "")
	if len(f.seen) != 1 {
		t.Errorf("the server got %d requests, want only the ping", len(f.seen))
	}
}

// holding answers each ping once it is released, and reports its arrival.
func holding(t *testing.T) (f *fake, arrived chan received, release chan struct{}) {
	arrived, release = make(chan received, 100), make(chan struct{})
	return newFake(t, allTools, func(_ http.ResponseWriter, r received) bool {
		if r.method() == "ping" {
			arrived <- r
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		return false
	}), arrived, release
}

func cancellation(id string) string {
	return `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`
}

func TestAnswersComeAsTheyComplete(t *testing.T) {
	f, arrived, release := holding(t)
	a := connect(t, f, Options{})
	a.send(request(`"slow"`, "ping", "{}"))
	<-arrived
	expect(t, a.ask(methodListTools, "{}"), "id", "1")
	a.in.Close() // the answer is still due
	close(release)
	expect(t, a.next(), "id", `"slow"`)
}

func TestSixteenAtOnceAndCancellation(t *testing.T) {
	f, arrived, release := holding(t)
	a := connect(t, f, Options{})
	a.send(request(`"a"`, "ping", "{}"))
	first := <-arrived
	for id := range maxExchanges - 1 {
		a.send(request(id, "ping", "{}"))
		<-arrived
	}
	a.send(request(100, "ping", "{}"))
	a.send(request(101, "ping", "{}"))
	a.send(cancellation("100")) // while it waits for its turn
	a.send(cancellation(`"0"`)) // not the number 0
	a.send("sync")
	a.next()
	if len(arrived) > 0 {
		t.Fatal("a seventeenth request was sent")
	}
	a.send(cancellation(`"\u0061"`))
	<-first.Context().Done()
	expect(t, (<-arrived).body, "id", "101")
	close(release)
	answers := a.finish()
	for _, answer := range answers {
		if id := string(at(answer, "id")); id == `"a"` || id == "100" {
			t.Errorf("the cancelled request got %s", answer)
		}
	}
	if len(answers) != maxExchanges || len(arrived) > 0 || len(f.got(methodCancelled)) > 0 {
		t.Errorf("%d answers, %d more requests, %d relayed cancellations",
			len(answers), len(arrived), len(f.got(methodCancelled)))
	}
}

func TestMoreMessagesThanTheBacklogAreAllAnswered(t *testing.T) {
	const count = backlogBytes/leastWeight + 100
	var out bytes.Buffer
	in := strings.Repeat("\n"+request(1, "ping", "{}"), count) // with no last newline
	opts := Options{Target: resolve(t, newFake(t, allTools, nil).URL, "")}
	if err := Run(t.Context(), strings.NewReader(in), &out, opts); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), `"result"`); got != count {
		t.Errorf("%d results, want %d", got, count)
	}
}

func TestEventStreams(t *testing.T) {
	f := newFake(t, allTools, func(w http.ResponseWriter, r received) bool {
		w.Header().Set("Content-Type", "text/event-stream")
		const note = `: hello

event: message
data: {"jsonrpc":"2.0",
data: "method":"notifications/note","params":["` + planted + `"]}

`
		fmt.Fprint(w, strings.ReplaceAll(note, "\n", "\r\n"))
		switch r.method() {
		case methodListen:
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case "ping":
			fmt.Fprint(w, "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n\n")
		}
		return true
	})
	a := connect(t, f, Options{})
	expect(t, a.ask("ping", "{}"), "params", `["[redacted]"]`)
	expect(t, a.next(), "result", "{}")
	expect(t, a.ask("resources/list", "{}"), "method", `"notifications/note"`)
	expect(t, a.next(), "error.data.error.code", `"service_unavailable"`)
	// The subscription must not keep the bridge alive once the input ends.
	expect(t, a.ask(methodListen, "{}"), "method", `"notifications/note"`)
	if rest := a.finish(); len(rest) > 0 {
		t.Errorf("the subscription ended with %s", rest)
	}
}

func TestNoConnectionBeforeTheFirstMessageAndOneAfter(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(newFake(t, allTools, nil).Config.Handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	a := start(t, Options{Target: resolve(t, server.URL, `contract: "1"`), Bound: "north"})
	a.send("a line that is answered locally")
	a.next()
	if connections.Load() != 0 {
		t.Fatal("the bridge connected before it had a message to send")
	}
	for range 5 {
		expect(t, a.call("get", "{}"), "error", "")
	}
	if got := connections.Load(); got != 1 {
		t.Errorf("%d connections for calls made in turn, want 1", got)
	}
}

func TestClosedOutputEndsTheBridge(t *testing.T) {
	stdin, in := io.Pipe()
	defer in.Close()
	out, stdout := io.Pipe()
	out.Close()
	go fmt.Fprintln(in, "x")
	err := Run(t.Context(), stdin, stdout, Options{Target: resolve(t, newFake(t, allTools, nil).URL, "")})
	if err == nil || !strings.Contains(err.Error(), "standard output") {
		t.Errorf("Run = %v", err)
	}
}

// BenchmarkCall compares a call through the bridge with the same POST made
// directly, to a server that does next to nothing.
func BenchmarkCall(b *testing.B) {
	result := toolResult(`{"text":"` + strings.Repeat("lorem ipsum ", 40) + `"}`)
	answer := []byte(`{"jsonrpc":"2.0","id":1,"result":` + result + "}")
	list := jsontext.Value(`{"jsonrpc":"2.0","id":1,"result":` + allTools + "}")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == methodListTools {
			_, _ = w.Write(list)
		} else {
			_, _ = w.Write(answer)
		}
	}))
	defer server.Close()
	line := []byte(request(1, methodCallTool, `{"name":"get","arguments":{"key":"k1","limit":20}}`) + "\n")

	b.Run("direct", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			resp, err := server.Client().Post(server.URL, "application/json", bytes.NewReader(line))
			if err != nil {
				b.Fatal(err)
			}
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		}
	})
	for _, mode := range []struct{ name, bound string }{{"bridge", ""}, {"bound", "north"}} {
		b.Run(mode.name, func(b *testing.B) {
			stdin, in := io.Pipe()
			defer in.Close()
			out, stdout := io.Pipe()
			opts := Options{Target: resolve(b, server.URL, ""), Bound: mode.bound}
			go func() { stdout.CloseWithError(Run(b.Context(), stdin, stdout, opts)) }()
			got := make([]byte, 4096)
			b.ReportAllocs()
			for b.Loop() {
				_, _ = in.Write(line)
				if n, err := out.Read(got); err != nil || n != len(answer)+1 {
					b.Fatalf("answer %s, %v", got[:n], err)
				}
			}
		})
	}
}
