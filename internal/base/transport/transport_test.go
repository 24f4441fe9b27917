package transport

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"
)

func start(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func whoAsks(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RemoteAddr) }

func post(ctx context.Context, tr *Transport, kind Kind, address string, body io.Reader) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, body)
	if err != nil {
		return "", err
	}
	resp, err := tr.Send(req, kind)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

func mustPost(t *testing.T, tr *Transport, kind Kind, address string) string {
	t.Helper()
	text, err := post(t.Context(), tr, kind, address, strings.NewReader("body"))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// setIdle makes it seem that every pooled connection has been idle so long.
func setIdle(tr *Transport, idle time.Duration) (last *conn) {
	for _, conns := range tr.idle.conns {
		for _, last = range conns {
			last.answeredAt = time.Now().Add(-idle)
		}
	}
	return last
}

const justNow = -time.Hour

func TestWhichConnectionsAreReused(t *testing.T) {
	for _, tt := range []struct {
		hint   string
		idle   time.Duration
		kind   Kind
		reused bool
	}{
		{"", justNow, Write, true},
		{"", 150 * time.Millisecond, Write, false},
		{"", 20 * time.Second, Read, true},
		{"", 20 * time.Second, ReadOnce, true},
		{"timeout=60, max=5", 2 * time.Second, Write, true},
		{"Timeout=2", 1100 * time.Millisecond, Write, false},
		{"timeout=2", 1100 * time.Millisecond, ReadOnce, false},
		{"timeout=0", 0, Write, false},
		{"timeout=60, max=0", 0, Write, false},
		{"timeout=soon", time.Second, Write, false},
	} {
		server := start(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Keep-Alive", tt.hint)
			whoAsks(w, r)
		})
		tr := New(nil)
		first := mustPost(t, tr, Write, server.URL)
		setIdle(tr, tt.idle)
		if reused := mustPost(t, tr, tt.kind, server.URL) == first; reused != tt.reused {
			t.Errorf("%+v: reused = %v", tt, reused)
		}
	}
}

func trusting(server *httptest.Server) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return &tls.Config{RootCAs: roots}
}

func TestClosedConnectionIsNotWrittenOn(t *testing.T) {
	secure := httptest.NewTLSServer(http.HandlerFunc(whoAsks))
	defer secure.Close()
	for _, server := range []*httptest.Server{start(t, whoAsks), secure} {
		tr := New(trusting(secure))
		first := mustPost(t, tr, Write, server.URL)
		setIdle(tr, justNow)
		if mustPost(t, tr, Write, server.URL) != first {
			t.Errorf("%s: an open connection was not reused", server.URL)
		}
		server.CloseClientConnections()
		for c := setIdle(tr, justNow); c.quiet(); {
			time.Sleep(time.Millisecond)
		}
		mustPost(t, tr, Write, server.URL)
	}
}

func TestOnlyReadsAreSentAgain(t *testing.T) {
	var requests atomic.Int32
	server := start(t, func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) == "hang up" {
			requests.Add(1)
			panic(http.ErrAbortHandler)
		}
	})
	for kind, want := range map[Kind]int32{Write: 1, ReadOnce: 1, Read: 2} {
		tr := New(nil)
		mustPost(t, tr, kind, server.URL)
		setIdle(tr, justNow)
		_, err := post(t.Context(), tr, kind, server.URL, strings.NewReader("hang up"))
		if got := requests.Swap(0); err == nil || Unsent(err) || got != want {
			t.Errorf("kind %d: %d requests, want %d; error %v", kind, got, want, err)
		}
	}
}

// script answers the first request of each connection with text, and reads no body.
func script(t *testing.T, text string) string {
	return start(t, func(w http.ResponseWriter, _ *http.Request) {
		socket, _, _ := http.NewResponseController(w).Hijack()
		context.AfterFunc(t.Context(), func() { socket.Close() })
		_, _ = io.WriteString(socket, text)
	}).URL
}

func TestOddAnswers(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	large := bytes.NewReader(make([]byte, 32<<20))
	for name, tt := range map[string]struct {
		answer string
		body   io.Reader
		want   string
	}{
		"interim":          {"HTTP/1.1 103 Early Hints\r\n\r\n" + ok, nil, "ok <nil>"},
		"before an upload": {ok, large, "ok <nil>"},
		"endless header":   {"HTTP/1.1 200 OK\r\n" + strings.Repeat("A: b\r\n", 1<<18), nil, " "},
		"failing body":     {"", iotest.ErrReader(errors.New("disk")), " disk"},
	} {
		text, err := post(t.Context(), New(nil), Write, script(t, tt.answer), tt.body)
		if got := fmt.Sprint(text, " ", err); !strings.HasPrefix(got, tt.want) || text == "" && err == nil {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
	tr, address := New(nil), script(t, ok+"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstray")
	for range 2 {
		if got := mustPost(t, tr, Read, address); got != "ok" {
			t.Errorf("got %q, which answers no request", got)
		}
	}
}

func TestCancellation(t *testing.T) {
	cause := errors.New("enough")
	for _, head := range []bool{false, true} {
		ctx, cancel := context.WithCancelCause(t.Context())
		dropped := make(chan struct{})
		server := start(t, func(w http.ResponseWriter, r *http.Request) {
			if head {
				_ = http.NewResponseController(w).Flush()
			}
			cancel(cause)
			<-r.Context().Done()
			close(dropped)
		})
		if _, err := post(ctx, New(nil), Read, server.URL, nil); !errors.Is(err, cause) || Unsent(err) {
			t.Errorf("error = %v", err)
		}
		<-dropped
		if _, err := post(ctx, New(nil), Write, server.URL, nil); !errors.Is(err, cause) || !Unsent(err) {
			t.Errorf("cancelled beforehand: error = %v", err)
		}
	}
}

func TestCodings(t *testing.T) {
	pack := func(text string, open func(io.Writer) io.WriteCloser) string {
		var packed strings.Builder
		w := open(&packed)
		_, _ = io.WriteString(w, text)
		w.Close()
		return packed.String()
	}
	gzipped := func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }
	wrapped := func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }
	bare := func(w io.Writer) io.WriteCloser { f, _ := flate.NewWriter(w, 1); return f }
	for _, tt := range [][2]string{
		{"GZIP", pack("text", gzipped)},
		{"deflate", pack("text", wrapped)},
		{"deflate", pack("text", bare)},
		{"deflate, gzip", pack(pack("text", wrapped), gzipped)},
		{"identity", "text"},
		{"br, gzip", "text"}, // left alone
	} {
		server := start(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", tt[0])
			fmt.Fprint(w, tt[1])
		})
		if got := mustPost(t, New(nil), Write, server.URL); got != "text" {
			t.Errorf("%s: got %q", tt[0], got)
		}
	}
}

func splice(a, b net.Conn) {
	defer a.Close()
	defer b.Close()
	go func() { _, _ = io.Copy(a, b) }()
	_, _ = io.Copy(b, a)
}

func TestHTTPProxy(t *testing.T) {
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "direct", r.Header["Proxy-Authorization"])
	}))
	defer secure.Close()
	proxy := start(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dTpw":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			fmt.Fprint(w, r.RequestURI)
		default:
			server, _ := net.Dial("tcp", r.Host)
			client, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			splice(client, server)
		}
	})
	through := func(user *url.Userinfo) *Transport {
		tr := New(trusting(secure))
		tr.proxy = http.ProxyURL(&url.URL{Scheme: "http", User: user, Host: proxy.Listener.Addr().String()})
		t.Cleanup(tr.CloseIdleConnections)
		return tr
	}
	tr, plain := through(url.UserPassword("u", "p")), start(t, whoAsks).URL+"/a"
	for address, want := range map[string]string{plain: plain, secure.URL: "direct[]"} {
		if got := mustPost(t, tr, Write, address); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	_, err := post(t.Context(), through(nil), Write, secure.URL, nil)
	if !Unsent(err) || !strings.Contains(err.Error(), "407") {
		t.Errorf("without a password: %v", err)
	}
}

func TestSOCKSProxy(t *testing.T) {
	server := start(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		client, _ := listener.Accept()
		in := bufio.NewReader(client)
		_, _ = in.Discard(3) // the greeting
		_, _ = client.Write([]byte{5, 0})
		_, _ = in.Discard(10) // the request, for an IPv4 address
		_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		upstream, _ := net.Dial("tcp", server.Listener.Addr().String())
		splice(client, upstream)
	}()
	tr := New(nil)
	defer tr.CloseIdleConnections()
	tr.proxy = http.ProxyURL(&url.URL{Scheme: "socks5", Host: listener.Addr().String()})
	if got := mustPost(t, tr, Write, server.URL); got != "ok" {
		t.Errorf("got %q", got)
	}
}

func TestTLS(t *testing.T) {
	serve := func(config *tls.Config) *httptest.Server {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Proto)
		}))
		server.TLS, server.Config.ErrorLog = config, log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	both := serve(&tls.Config{NextProtos: []string{"h2", "http/1.1"}})
	if got := mustPost(t, New(trusting(both)), Write, both.URL); got != "HTTP/1.1" {
		t.Errorf("spoke %s", got)
	}
	for name, tt := range map[string]struct {
		config        *tls.Config
		address       string
		refusedClient bool
	}{
		"unknown CA": {nil, both.URL, false},
		"not TLS":    {nil, strings.Replace(start(t, whoAsks).URL, "http", "https", 1), false},
		"TLS 1.3":    {trusting(both), serve(&tls.Config{ClientAuth: tls.RequireAnyClientCert}).URL, true},
		"TLS 1.2": {
			trusting(both),
			serve(&tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}).URL,
			true,
		},
	} {
		_, err := post(t.Context(), New(tt.config), Write, tt.address, strings.NewReader("body"))
		failure, ok := errors.AsType[*TLSError](err)
		if !ok || !Unsent(err) || failure.RefusedClient() != tt.refusedClient {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}

func TestAHostIsDialledByItsASCIIName(t *testing.T) {
	for host, want := range map[string]string{"Bücher.example": "xn--bcher-kva.example", "::1": "::1"} {
		if got, err := asciiHost(host); got != want {
			t.Errorf("%s is %q (%v), want %s", host, got, err, want)
		}
	}
}
