package forward_test

import (
	"bufio"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/runtime/forward"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

const secret = "hvs.planted+token/1"

const spec = `{openapi: 3.1.0, info: {title: t, version: "1"}, paths: {/it: {
  get: {operationId: getIt, responses: {"200": {description: It.}}},
  post: {operationId: makeIt, responses: {"200": {description: It.}}}}}}`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func save(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// newGateway returns a server in front of cfg.URL, which holds the secret.
func newGateway(t testing.TB, cfg forward.Config) http.Handler {
	t.Setenv("VERSION", "2022-11-28")
	for _, text := range []string{"X-Vault-Token=text:" + secret, "X-Api-Version=env:VERSION"} {
		cfg.Headers = append(cfg.Headers, must(forward.ParseHeader(text)))
	}
	path := save(t, "api.yaml", []byte(spec))
	compiled := must(compile.File(path, document.Options{}, compile.Options{Forwarding: true}))
	service := server.Forwarded(compiled.Surface, compiled.Document.JSON(), must(forward.New(cfg)))
	return must(api.NewServer(api.Service(service), api.Options{
		Tokens: map[string]string{"agent": "of-agent"}, Logger: slog.New(slog.DiscardHandler),
		Policy: api.PolicyFiles{Policy: save(t, "all.cedar", []byte("permit (principal, action, resource);"))},
	}))
}

func gateway(t testing.TB, cfg forward.Config) string {
	web := httptest.NewServer(newGateway(t, cfg))
	t.Cleanup(web.Close)
	return web.URL
}

func before(t testing.TB, upstream http.HandlerFunc) string {
	web := httptest.NewServer(upstream)
	t.Cleanup(web.Close)
	return gateway(t, forward.Config{URL: web.URL})
}

func send(method, url, body string) *http.Response {
	req := must(http.NewRequest(method, url, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer of-agent")
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "*/*")
	return must(http.DefaultClient.Do(req))
}

// all returns everything that a caller gets.
func all(method, url, body string) string {
	resp := send(method, url, body)
	defer resp.Body.Close()
	return fmt.Sprintf("%d %s %v", resp.StatusCode, must(io.ReadAll(resp.Body)), resp.Header)
}

func callTool(url, name string) string {
	return all("POST", url+"/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`"}}`)
}

func pack[W io.WriteCloser](open func(io.Writer) W, text string) string {
	var packed strings.Builder
	w := open(&packed)
	must(io.WriteString(w, text))
	w.Close()
	return packed.String()
}

func TestCredentialNeverReachesACaller(t *testing.T) {
	const json, text, withheld = "application/json", "text/plain", "is withheld"
	const object = `{"id":"` + secret + `"}`
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(object))
	type answer struct{ contentType, coding, body, want string }
	var current answer
	var status int
	url := before(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", current.contentType)
		w.Header().Set("Link", "</it?key=hvs.planted%2btoken%2F1>")
		w.Header().Set("Content-Length", strconv.Itoa(len(current.body)))
		if current.coding != "" {
			w.Header().Set("Content-Encoding", current.coding)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, current.body)
	})
	for name, tt := range map[string]answer{
		"plain":       {json, "", object, "[redacted]"},
		"mislabelled": {json, "", "<p>" + secret, "[redacted]"},
		"HTML":        {"text/html", "", "hvs.planted&#43;token&#x2F;1", "[redacted]"},
		"base64":      {json, "", `"` + base64.StdEncoding.EncodeToString([]byte(secret)) + `"`, "[redacted]"},
		"UTF-16":      {json + "; charset=utf-16", "", utf16, "[redacted]"},
		"EBCDIC": {
			text + "; charset=IBM037", "", must(charmap.CodePage037.NewEncoder().String(secret)), "[redacted]",
		},
		"deflate":         {json, "deflate", pack(zlib.NewWriter, object), "[redacted]"},
		"gzip":            {json, "gzip", pack(gzip.NewWriter, object), "[redacted]"},
		"unlabelled gzip": {json, "", pack(gzip.NewWriter, object), withheld},
		"UTF-7":           {text + "; charset=UTF-7", "", "hvs.planted+-token/1", withheld},
		"unknown coding":  {json, "br", object, withheld},
		"across two reads": {
			text, "", strings.Repeat(" ", 32<<10-200) + strings.Repeat(secret+" ", 4000), "[redacted]",
		},
	} {
		for _, status = range []int{200, 401, 500} {
			current = tt
			for _, got := range []string{all("GET", url+"/it", ""), callTool(url, "get_it")} {
				got = strings.ReplaceAll(got, "\x00", "")
				body, _, _ := strings.Cut(got, " map[")
				if strings.Contains(got, "planted") || !strings.Contains(body, tt.want) {
					t.Errorf("%s, %d: %.300s", name, status, got)
				}
			}
		}
	}
}

func TestOrdinaryAnswersKeepTheirBytesAndLength(t *testing.T) {
	var body string
	url := before(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		fmt.Fprint(w, body)
	})
	for _, repeats := range []int{0, 1, 1000, 100_000} {
		body = strings.Repeat(`2022-11-28 %41 &amp; \u0068vs.`, repeats)
		resp := send("GET", url+"/it", "")
		if got := must(io.ReadAll(resp.Body)); string(got) != body || resp.ContentLength != int64(len(body)) {
			t.Errorf("%d bytes came as %d, with the length %d", len(body), len(got), resp.ContentLength)
		}
		resp.Body.Close()
	}
}

func TestStreamIsRedactedAsItComes(t *testing.T) {
	seen := make(chan struct{})
	url := before(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: 1\n\ndata: "+secret[:9])
		_ = http.NewResponseController(w).Flush()
		<-seen
		fmt.Fprint(w, secret[9:]+"\n\n")
	})
	resp := send("GET", url+"/it", "")
	defer resp.Body.Close()
	lines := bufio.NewReader(resp.Body)
	first := must(lines.ReadString('\n'))
	close(seen)
	if got := first + string(must(io.ReadAll(lines))); got != "data: 1\n\ndata: [redacted]\n\n" {
		t.Errorf("got %q", got)
	}
}

func TestTLS(t *testing.T) {
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "welcome")
	}))
	upstream.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	upstream.Config.ErrorLog = log.New(io.Discard, "", 0)
	upstream.StartTLS()
	defer upstream.Close()
	cert := save(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw}))
	private := must(x509.MarshalPKCS8PrivateKey(upstream.TLS.Certificates[0].PrivateKey))
	key := save(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	complete := forward.TLSFiles{CA: cert, Cert: cert, Key: key}
	for _, tt := range []struct {
		files     forward.TLSFiles
		url, want string
	}{
		{complete, upstream.URL, "200 welcome"},
		{forward.TLSFiles{}, upstream.URL, "its CA with --upstream-ca"},
		{forward.TLSFiles{CA: cert}, upstream.URL, "with --upstream-cert and --upstream-key"},
		{complete, strings.Replace(upstream.URL, "127.0.0.1", "localhost", 1), "is for another name"},
	} {
		got := all("POST", gateway(t, forward.Config{URL: tt.url, Transport: must(tt.files.Transport())})+"/it", "")
		toFix := strings.Contains(got, `{"action":"fix","effects":"none"}`)
		if !strings.Contains(got, tt.want) || toFix == strings.HasPrefix(got, "200") {
			t.Errorf("got %s, want %s", got, tt.want)
		}
	}
	for files, want := range map[forward.TLSFiles]string{
		{CA: key}: "no PEM certificate", {Key: key}: "no certificate", {Cert: cert}: "with the key in",
	} {
		if _, err := files.Transport(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}
