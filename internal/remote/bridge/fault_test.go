package bridge

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// An injection is what a proxy does with a request that it has read, in place
// of passing on the answer. Forward sends the request to the server.
type injection func(conn net.Conn, forward func() []byte)

// A proxy sits on loopback between a bridge and a server, and counts requests.
type proxy struct {
	t               *testing.T
	address, server string
	listener        net.Listener
	conns           chan net.Conn
	inject          atomic.Pointer[injection]
	resetAtAccept   atomic.Bool
	requests        atomic.Int32
}

func newProxy(t *testing.T, f *fake) *proxy {
	p := &proxy{t: t, address: "127.0.0.1:0", server: f.Listener.Addr().String(), conns: make(chan net.Conn, 100)}
	p.up()
	t.Cleanup(p.down)
	return p
}

func (p *proxy) up() {
	listener, err := net.Listen("tcp", p.address)
	if err != nil {
		p.t.Fatal(err)
	}
	p.listener, p.address = listener, listener.Addr().String()
	go func() {
		for {
			conn, err := listener.Accept()
			switch {
			case err != nil:
				return
			case p.resetAtAccept.Load():
				reset(conn)
			default:
				p.conns <- conn
				go p.serve(conn)
			}
		}
	}()
}

func (p *proxy) down() {
	p.listener.Close()
	for len(p.conns) > 0 {
		(<-p.conns).Close()
	}
}

func (p *proxy) serve(conn net.Conn) {
	defer conn.Close()
	for requests := bufio.NewReader(conn); ; {
		req, err := http.ReadRequest(requests)
		if err != nil {
			return
		}
		forward := func() []byte {
			req.RequestURI, req.URL.Scheme, req.URL.Host = "", "http", p.server
			resp, err := http.DefaultTransport.RoundTrip(req)
			if err != nil {
				return nil
			}
			var answer strings.Builder
			_ = resp.Write(&answer)
			return []byte(answer.String())
		}
		if req.Method == http.MethodPost {
			p.requests.Add(1)
		}
		if inject := p.inject.Load(); inject != nil {
			(*inject)(conn, forward)
			return
		}
		_, _ = conn.Write(forward())
	}
}

func reset(conn net.Conn) {
	_ = conn.(*net.TCPConn).SetLinger(0)
	conn.Close()
}

// raw answers with text, and holds the connection until the bridge drops it.
func raw(text string) injection {
	return func(conn net.Conn, _ func() []byte) {
		fmt.Fprint(conn, text)
		_, _ = io.Copy(io.Discard, conn)
	}
}

func status(code int, header, body string) injection {
	const format = "HTTP/1.1 %d X\r\nConnection: close\r\n%sContent-Length: %d\r\n\r\n%s"
	return raw(fmt.Sprintf(format, code, header, len(body), body))
}

func failedWith(code, effects string) []string {
	return []string{
		"error.code", "-32000", "error.data.status", "", "error.data.error.code", `"` + code + `"`,
		"error.data.error.disposition.effects", `"` + effects + `"`, "error.data.effects", `"` + effects + `"`,
	}
}

func refusedWith(status, body string, more ...string) []string {
	return append([]string{"error.code", "-32000", "error.data.status", status, "error.data.error", body}, more...)
}

func TestFailureTable(t *testing.T) {
	const limit = 4096
	unavailable, unknown := failedWith("service_unavailable", "none"), failedWith("outcome_unknown", "unknown")
	late, tooLarge := failedWith("deadline_exceeded", "none"), failedWith("result_too_large", "none")
	const certain = `{"code":"service_unavailable","disposition":{"effects":"none"}}`
	const protocolError = `{"code":-32602,"message":"unknown tool"}`
	const mismatch = `{"code":"actor_mismatch"}`
	const challenge = "error.data.www_authenticate"
	resetBefore := func(c net.Conn, _ func() []byte) { reset(c) }
	resetAfter := func(c net.Conn, forward func() []byte) {
		forward()
		reset(c)
	}
	truncate := func(c net.Conn, forward func() []byte) {
		answer := forward()
		_, _ = c.Write(answer[:len(answer)-9])
	}
	oversize := strings.Repeat(" ", limit+1)
	tests := []struct {
		name        string
		inject      injection
		read, write []string // nil means as for a read
	}{
		{"reset before the server has it", resetBefore, unavailable, unknown},
		{"reset after the server has it", resetAfter, unavailable, unknown},
		{"closed with no answer", func(_ net.Conn, forward func() []byte) { forward() }, unavailable, unknown},
		{"truncated", truncate, unavailable, unknown},
		{"truncated with no length", func(c net.Conn, _ func() []byte) {
			fmt.Fprint(c, "HTTP/1.1 200 OK\r\n\r\n{\"jsonrpc\":\"2.0\",\"result\":{}")
		}, unavailable, unknown},
		{"stall", raw(""), late, unknown},
		{"stall in the body", raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"), late, unknown},
		{"oversize", status(200, "", oversize), tooLarge, unknown},
		{"oversize with no length", raw("HTTP/1.1 200 OK\r\n\r\n" + oversize), tooLarge, unknown},
		{"not JSON-RPC", status(200, "", "<html>"), unavailable, unknown},
		{"not HTTP", raw("HTTP/1.1 " + planted + "\r\n\r\n"), unavailable, unknown},
		{"202", status(202, "", ""), unavailable, unknown},
		{"refusal too large", status(403, "", strings.Repeat(planted, 4000)), refusedWith("403", `""`), nil},
		{"redirect", status(307, "Location: /mcp\r\n", ""), refusedWith("307", `""`), nil},
		{
			name:   "401",
			inject: status(401, "WWW-Authenticate: Bearer was="+planted+"\r\n", "{\n\"error\": \"not "+planted+"\"}"),
			read:   refusedWith("401", `{"error":"not [redacted]"}`, challenge, `"Bearer was=[redacted]"`),
		},
		{"412", status(412, "", mismatch), refusedWith("412", mismatch, challenge, ""), nil},
		{
			name:   "429",
			inject: status(429, "", "slow down, "+planted+"\n"),
			read:   refusedWith("429", `"slow down, [redacted]"`, "error.data.effects", ""),
		},
		{
			name:   "gateway timeout",
			inject: status(504, "", "late"),
			read:   refusedWith("504", `"late"`, "error.data.effects", ""),
			write:  refusedWith("504", `"late"`, "error.data.effects", `"unknown"`),
		},
		{
			name:   "503 that states no effects",
			inject: status(503, "", certain),
			read:   refusedWith("503", certain, "error.data.effects", ""),
		},
		{
			name:   "protocol error",
			inject: status(400, "", `{ "jsonrpc": "2.0", "id": null, "error": `+protocolError+`}`),
			read:   []string{"id", "1", "error", protocolError},
		},
	}
	var stalls []func()
	for _, tt := range tests {
		if tt.write == nil {
			tt.write = tt.read
		}
		for tool, want := range map[string][]string{"get": tt.read, "put": tt.write} {
			p := newProxy(t, newFake(t, allTools, nil))
			opts := Options{Target: resolve(t, "http://"+p.address, ""), Write: true, MaxResultBytes: limit}
			test := func(t *testing.T) {
				a := start(t, opts)
				// This also leaves a connection to reuse, which is where net/http replays.
				expect(t, a.ask(methodListTools, "{}"), "error", "")
				p.inject.Store(&tt.inject)
				expect(t, a.call(tool, "{}"), want...)
				p.inject.Store(nil)
				expect(t, a.call(tool, "{}"), "result.structuredContent", "{}")
				if got := p.requests.Load(); got != 3 {
					t.Errorf("%d requests for 3 messages", got)
				}
			}
			if run := func() { t.Run(tt.name+"/"+tool, test) }; strings.HasPrefix(tt.name, "stall") {
				opts.Wait, stalls = time.Second, append(stalls, run)
			} else {
				run()
			}
		}
	}
	var together sync.WaitGroup
	for _, run := range stalls {
		together.Go(run)
	}
	together.Wait()
}

func TestUnreachableThenBack(t *testing.T) {
	for _, settings := range []string{"", `contract: "1"`} {
		f := newFake(t, allTools, nil)
		p := newProxy(t, f)
		p.down()
		opts := Options{Target: resolve(t, "http://"+p.address, settings), Write: true}
		a := start(t, opts)
		unsent := failedWith("service_unavailable", "none")
		expect(t, a.ask(methodInitialize, "{}"), unsent...)
		expect(t, a.call("put", "{}"), unsent...)
		p.up()
		expect(t, a.call("put", "{}"), "error", "")

		p.down()
		transport.Shared.CloseIdleConnections() // as happens once the close has been noticed
		expect(t, a.call("get", "{}"), unsent...)
		expect(t, a.call("put", "{}"), unsent...)

		// The bridge cannot tell how much of a request a reset connection took,
		// but discovery meets the reset first.
		p.resetAtAccept.Store(true)
		p.up()
		expect(t, a.call("get", "{}"), unsent...)
		if answer := a.call("put", "{}"); settings != "" {
			expect(t, answer, unsent...)
		}
		p.resetAtAccept.Store(false)
		expect(t, a.call("put", "{}"), "error", "")
		if got := len(f.got(methodCallTool)); got != 2 {
			t.Errorf("the server got %d calls, want 2", got)
		}
	}
}

func TestAnotherContractIsNotSpokenTo(t *testing.T) {
	f := newFake(t, allTools, nil)
	a := start(t, Options{Target: resolve(t, f.URL, `contract: "2"`), Write: true})
	expect(t, a.call("put", "{}"), failedWith("api_contract_mismatch", "none")...)
	if len(f.seen) > 0 {
		t.Errorf("the server got %s", f.seen[0].body)
	}
}

func TestRotatedTokenIsUsedAfterA401(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "token")
	for _, auth := range []string{
		fmt.Sprintf("auth: {provider: token, source: {file: %q}}", file),
		fmt.Sprintf("auth: {provider: exec, command: [%q, helper, %q]}", self, file),
	} {
		var valid atomic.Value
		f := newFake(t, allTools, func(w http.ResponseWriter, r received) bool {
			presented := r.Header.Get("Authorization")
			if presented != "Bearer "+valid.Load().(string) {
				http.Error(w, "refused "+presented, http.StatusUnauthorized)
				return true
			}
			return false
		})
		valid.Store("planted-first")
		writeFile(t, file, "planted-first")
		a := start(t, Options{Target: resolve(t, f.URL, auth), Write: true})
		expect(t, a.call("put", "{}"), "error", "")
		valid.Store("planted-second")
		expect(t, a.call("put", "{}"), refusedWith("401", `"refused Bearer [redacted]"`)...)
		writeFile(t, file, "planted-second")
		answer := a.call("put", `{"old":"planted-first","new":"\u0070lanted-second"}`)
		expect(t, answer, "result.structuredContent", `{"old":"[redacted]","new":"[redacted]"}`)
		if got := len(f.got(methodCallTool)); got != 3 {
			t.Errorf("%d calls for 3 messages", got)
		}
	}
}

func TestFailedNotificationIsReportedWithoutTheToken(t *testing.T) {
	a := connect(t, newFake(t, allTools, func(w http.ResponseWriter, _ received) bool {
		http.Error(w, `{"error":"`+planted+`\nforged line"}`, http.StatusUnauthorized)
		return true
	}), Options{})
	a.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	rest := a.finish()
	got := a.stderr.String()
	explained := strings.Contains(got, "[redacted]") && strings.Contains(got, "restart")
	if len(rest) > 0 || !explained || strings.Count(got, "\n") != 1 {
		t.Errorf("answers %s, diagnostics %q", rest, got)
	}
}

func TestShortTokenLeavesResultsIntact(t *testing.T) {
	t.Setenv("SHORT", "admin")
	f := newFake(t, allTools, answering("ping", `{"content":[{"text":"admin is no administrator"}],"isError":true}`))
	a := start(t, Options{Target: resolve(t, f.URL, "auth: {provider: token, source: {env: SHORT}}")})
	expect(t, a.call("get", `{"role":"admin"}`), "result.structuredContent.role", `"admin"`)
	expect(t, a.ask("ping", "{}"), "result.content", `[{"text":"[redacted] is no administrator"}]`)
}

func TestATokenReflectedInUTF16IsRedacted(t *testing.T) {
	a := connect(t, newFake(t, allTools, func(w http.ResponseWriter, _ received) bool {
		http.Error(w, "\xff\xfe"+strings.Join(strings.Split("not "+planted+".", ""), "\x00"), http.StatusUnauthorized)
		return true
	}), Options{})
	got := strings.ReplaceAll(jsonval.String(a.ask("ping", "{}"), "error", "data", "error"), "\x00", "")
	if !strings.Contains(got, "not [redacted]") {
		t.Errorf("the agent reads %q", got)
	}
}

func TestAWrongEndpointIsNamed(t *testing.T) {
	f := newFake(t, allTools, func(w http.ResponseWriter, r received) bool {
		http.NotFound(w, r.Request)
		return true
	})
	a := start(t, Options{Target: resolve(t, f.URL+"/mcp", "")})
	if got := jsonval.String(a.ask("ping", "{}"), "error", "message"); !strings.HasSuffix(got, f.URL+"/mcp/mcp") {
		t.Errorf("the message is %q", got)
	}
}
