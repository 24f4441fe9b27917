package client_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/remote/client"
)

const big = "9007199254740993"

func TestMain(m *testing.M) { testscript.Main(m, programs) }

// serveAs is a stdio server of the given kind.
func serveAs(kind string) {
	switch kind {
	case "sdk":
		_ = foreignServer().Run(context.Background(), &mcp.StdioTransport{})
	case "stalled":
		for i := range 500 {
			fmt.Fprintln(os.Stderr, "retry", i)
		}
		time.Sleep(time.Hour)
	case "broken":
		fmt.Fprintln(os.Stderr, "no database")
		os.Exit(3)
	default:
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			fmt.Print(scripted(kind, in.Bytes()))
		}
	}
}

// scripted answers one message as a small hand-made server would.
func scripted(kind string, message []byte) string {
	var req struct {
		ID     json.RawMessage
		Method string
	}
	_ = json.Unmarshal(message, &req)
	answer := `"error":{"code":-32601,"message":"no such method"}`
	switch {
	case req.ID == nil:
		return ""
	case req.Method == "server/discover" && kind == "modern":
		answer = `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
	case req.Method == "server/discover":
		os.Exit(1)
	case req.Method == "initialize" && kind != "modern":
		answer = `"result":{"protocolVersion":"2024-11-05","capabilities":{},"serverInfo":{"name":"old","version":"0"}}`
	case req.Method == "tools/list" && kind == "circular":
		answer = `"result":{"tools":[],"nextCursor":"again"}`
	case req.Method == "tools/list" && kind != "toolless":
		answer = `"result":{"tools":[{"name":"one","inputSchema":{"type":"object"},"vendor":1.50}]}`
	case req.Method == "tools/call" && kind == "fragile":
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(2)
	case req.Method == "tools/call":
		answer = `"result":{"content":[{"type":"text","text":"done"},{"type":"hologram"}]}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", req.ID, answer)
}

// foreignServer is not lockstep's, and lists its five tools two to a page.
func foreignServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "foreign", Version: "2"}, &mcp.ServerOptions{PageSize: 2})
	schema := json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer","maximum":` + big + `}}}`)
	for _, name := range []string{"echo", "fail", "picture", "wait", "zero"} {
		s.AddTool(&mcp.Tool{Name: name, InputSchema: schema}, foreignTool)
	}
	return s
}

func foreignTool(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	switch req.Params.Name {
	case "fail":
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: "not today"}}}, nil
	case "picture":
		picture := &mcp.ImageContent{MIMEType: "image/png", Data: []byte{0, 255}}
		return &mcp.CallToolResult{Content: []mcp.Content{picture}}, nil
	case "wait":
		<-ctx.Done()
	}
	return &mcp.CallToolResult{StructuredContent: req.Params.Arguments}, nil
}

func startChild(t *testing.T, kind string) (*client.Client, error) {
	t.Helper()
	c, err := client.Stdio(t.Context(), []string{"foreign", kind}, client.Options{
		Env: []string{"GORACE=atexit_sleep_ms=0"}, HandshakeTimeout: time.Minute,
	})
	if err == nil {
		t.Cleanup(func() { c.Close() })
	}
	return c, err
}

func dial(t *testing.T, h http.Handler, opts client.Options) (*client.Client, error) {
	t.Helper()
	web := httptest.NewServer(h)
	t.Cleanup(web.Close)
	c, err := client.MCP(t.Context(), web.URL, opts)
	if err == nil {
		t.Cleanup(func() { c.Close() })
	}
	return c, err
}

func foreignHandler() http.Handler {
	s := foreignServer()
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, nil)
}

func TestForeignServer(t *testing.T) {
	for name, connect := range map[string]func(*testing.T) (*client.Client, error){
		"stdio": func(t *testing.T) (*client.Client, error) { return startChild(t, "sdk") },
		"sessions and event streams": func(t *testing.T) (*client.Client, error) {
			return dial(t, foreignHandler(), client.Options{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := connect(t)
			if err != nil {
				t.Fatal(err)
			}
			if name, version := c.Server(); name != "foreign" || version != "2" {
				t.Errorf("server = %s %s", name, version)
			}
			_, err = c.Call(t.Context(), "absent", nil)
			const want = `foreign does not offer "absent"; it offers: echo, fail, picture, wait, zero`
			if err == nil || err.Error() != want {
				t.Errorf("error = %v, want %s", err, want)
			}
			if schema := c.Tools()[0].InputSchema; !strings.Contains(string(schema), big) {
				t.Errorf("the schema lost digits: %s", schema)
			}
			list := c.List().JSON()
			if strings.Contains(string(list), "nextCursor") || strings.Count(string(list), big) != 5 {
				t.Errorf("joined list = %s", list)
			}

			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			defer cancel()
			if _, err := c.Call(ctx, "wait", nil); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("wait: %v", err)
			}
			r, err := c.Call(t.Context(), "echo", map[string]any{"n": json.Number(big)})
			var echoed map[string]any
			if err != nil || r.Decode(&echoed) != nil || echoed["n"] != json.Number(big) {
				t.Errorf("echo = %v, %v", echoed, err)
			}
			r, err = c.Call(t.Context(), "picture", nil)
			if err != nil || string(r.Content[0].Data) != "\x00\xff" || r.Decode(&echoed) == nil {
				t.Errorf("picture = %+v, %v", r, err)
			}
			_, err = c.Call(t.Context(), "fail", nil)
			if refusal, ok := errors.AsType[*client.RefusalError](err); !ok || refusal.Result.Text() != "not today" {
				t.Errorf("fail: %v", err)
			}
			_, err = c.Call(t.Context(), "echo", []int{1})
			wantError(t, err, "not a JSON object")
		})
	}
}

func TestServersOfEitherEra(t *testing.T) {
	for _, kind := range []string{"old", "modern"} {
		c, err := startChild(t, kind)
		if err != nil {
			t.Fatalf("%s: %v", kind, err)
		}
		if list := c.List().JSON(); !strings.Contains(string(list), `"vendor":1.50`) {
			t.Errorf("%s: list = %s", kind, list)
		}
		if r, err := c.Call(t.Context(), "one", nil); err != nil || r.Text() != "done" {
			t.Errorf("%s: call = %+v, %v", kind, r, err)
		}
	}
}

func TestServerWithoutTools(t *testing.T) {
	c, err := startChild(t, "toolless")
	if err != nil {
		t.Fatal(err)
	}
	if list := c.List().JSON(); string(list) != `{"tools":[]}` {
		t.Errorf("list = %s", list)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want it to say %q", err, part)
		}
	}
}

func TestFailingChildren(t *testing.T) {
	t.Parallel()
	// The time runs out when the child has said all that it will.
	ctx, timeOut := context.WithCancelCause(t.Context())
	stderr, childStderr := io.Pipe()
	defer childStderr.Close()
	go func() {
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if lines.Text() == "retry 499" {
				timeOut(client.ErrHandshakeTimeout)
			}
		}
	}()
	opts := client.Options{Stderr: childStderr, HandshakeTimeout: time.Minute}
	_, err := client.Stdio(ctx, []string{"foreign", "stalled"}, opts)
	wantError(t, err, "did not finish its handshake", "its stderr ends:\n\tretry ", "retry 499")
	if !errors.Is(err, client.ErrHandshakeTimeout) || strings.Contains(err.Error(), "retry 0") {
		t.Errorf("stalled: %.200v", err)
	}

	_, err = startChild(t, "broken")
	wantError(t, err, "the handshake failed", "exit status 3", "no database")

	_, err = startChild(t, "circular")
	wantError(t, err, "circle")

	c, err := startChild(t, "fragile")
	if err != nil {
		t.Fatal(err)
	}
	_, err = c.Call(t.Context(), "one", nil)
	wantError(t, err, "may or may not have taken effect", "exit status 2", "out of memory")
}

func TestHTTPFailures(t *testing.T) {
	_, err := dial(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}), client.Options{HandshakeTimeout: 50 * time.Millisecond})
	if !errors.Is(err, client.ErrHandshakeTimeout) {
		t.Errorf("silent server: %v", err)
	}

	_, err = dial(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization")+"\n\x1bhas expired", http.StatusUnauthorized)
	}), client.Options{Token: "planted"})
	wantError(t, err, "HTTP 401: Bearer [redacted] has expired")

	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a redirect was followed")
	}))
	defer elsewhere.Close()
	_, err = dial(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect), client.Options{Token: "t"})
	wantError(t, err, "HTTP 307")

	nowhere := inProcess{http.NotFoundHandler()}
	_, err = client.MCP(t.Context(), "http://example.invalid", client.Options{Token: "t", Transport: nowhere})
	wantError(t, err, "the server's address")
}

func TestEndpointsOfOtherNames(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/v1/agent", foreignHandler())
	mux.Handle("/slash/mcp/", foreignHandler())
	web := httptest.NewServer(mux)
	defer web.Close()
	for _, path := range []string{"/v1/agent", "/slash/mcp/"} {
		c, err := client.MCP(t.Context(), web.URL+path, client.Options{})
		if err != nil || len(c.Tools()) != 5 {
			t.Fatalf("%s: %v", path, err)
		}
		c.Close()
	}
}

type inProcess struct{ http.Handler }

func (h inProcess) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, req)
	return w.Result(), nil
}

func TestAHostMayBeNamedMCP(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("mcp/mcp", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	for _, address := range []string{"http://mcp", "http://mcp/", "http://mcp/mcp"} {
		_, err := client.MCP(t.Context(), address, client.Options{Transport: inProcess{mux}})
		wantError(t, err, "http://mcp/mcp: ", "HTTP 418")
	}
}

func TestRefusalByHTTPIsARefusal(t *testing.T) {
	next := foreignHandler()
	c, err := dial(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Session-Id") != "" && r.Header.Get("Mcp-Protocol-Version") != "2025-11-25" {
			t.Errorf("%s states version %q", r.Method, r.Header.Get("Mcp-Protocol-Version"))
		}
		if r.ContentLength > 1000 {
			fault.TooLarge("request", 1000, r.ContentLength).Write(w)
			return
		}
		next.ServeHTTP(w, r)
	}), client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	_, err = c.Call(t.Context(), "echo", map[string]string{"text": strings.Repeat("x", 1000)})
	refusal, ok := errors.AsType[*client.RefusalError](err)
	if !ok || refusal.Status != 413 || refusal.Code != "payload_too_large" {
		t.Errorf("error = %v", err)
	}
	if _, err := c.Call(t.Context(), "echo", nil); err != nil {
		t.Errorf("the next call: %v", err)
	}
}
