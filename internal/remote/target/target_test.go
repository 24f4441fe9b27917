package target

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
)

func configure(t *testing.T, text string) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("LOCKSTEP_HOME", home)
	t.Setenv("TOKEN", "planted")
	if err := os.WriteFile(filepath.Join(home, "config.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

const sample = `version: 1
profiles:
  work:
    token_endpoint: https://login.example.com/token
    grant: token_exchange
    organization_id: org_7
    auth: {provider: token, source: {env: TOKEN}}
targets:
  staging: {kind: server, endpoint: "https://staging.example.com/", contract: 1, default_graph: huts,
    auth: {provider: anonymous}}
  live: {kind: managed, profile: work, endpoint: "https://live.example.com",
    resource: "https://live.example.com/mcp", unscoped: true}
  files: {kind: direct, root: /data}
  all: {kind: catalogue}
  plain: {kind: server, endpoint: "http://staging.example.com", auth: {provider: anonymous}}
  bare: {kind: server, endpoint: "https://staging.example.com"}
`

func TestResolveName(t *testing.T) {
	for _, text := range []string{sample, "\uFEFF" + strings.ReplaceAll(strings.TrimSpace(sample), "\n", "\r\n")} {
		configure(t, text)
		got, err := Resolve(Selection{Name: "staging"})
		const mcp = "https://staging.example.com/mcp"
		if err != nil || got.MCP != mcp || got.DefaultGraph != "huts" || got.contract != "1" || got.Unscoped {
			t.Errorf("staging = %+v, %v", got, err)
		}
	}
	if got, err := Resolve(Selection{Name: "live"}); err != nil || !got.Unscoped {
		t.Errorf("live = %+v, %v", got, err)
	}
	for s, want := range map[Selection]string{
		{Name: "stagin"}:                    `the nearest is "staging"`,
		{Name: "files"}:                     "target_kind_unsupported",
		{Name: "all"}:                       "target_kind_unsupported",
		{Name: "plain"}:                     "must use https",
		{Name: "bare"}:                      "auth is missing",
		{Name: "live", Actor: "agent"}:      "--as is refused",
		{Name: "staging", Actor: "a\r\nb:"}: "control character",
	} {
		if _, err := Resolve(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", s, err, want)
		}
	}
}

func TestFaultElsewhereRefusesTheWholeFile(t *testing.T) {
	for text, want := range map[string]string{
		sample + "  x: {kind: server, token: planted}":                        `line 17: unknown field "token"`,
		sample + "  x: {kind: server, auth: {token: planted}}":                "field token not found",
		sample + "  x: {kind: server, auth: {source: {store: {name: a}}}}":    "field name not found",
		sample + "  x: {kind: managed, profile: home}":                        `no profile "home"`,
		sample + "  x: {kind: managed, profile: work, auth: {provider: env}}": "has no auth",
		sample + "  x: {kind: sever}":                                         `kind is "sever"`,
		sample + "  all: {kind: direct}":                                      "already defined",
		sample + "  x: {kind: server, endpoint: a, endpoint: b}":              "already defined",
		sample + "default: staging":                                           "field default not found",
		sample + "---\nversion: 1":                                            "document",
		strings.Replace(sample, "version: 1", "version: 2\nnew: 1", 1):        "has version 2",
		strings.TrimPrefix(sample, "version: 1"):                              "version: 1",
	} {
		configure(t, text)
		_, err := Resolve(Selection{Name: "staging"})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "planted") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestResolveURL(t *testing.T) {
	t.Setenv("LOCKSTEP_HOME", filepath.Join(t.TempDir(), "absent"))
	for text, root := range map[string]string{
		"http://127.0.0.1:8080":            "http://127.0.0.1:8080",
		"http://127.0.0.1:8080/mcp":        "http://127.0.0.1:8080",
		"https://example.com/a%2Fb/mcp/":   "https://example.com/a%2Fb",
		"https://mcp":                      "https://mcp",
		"https://example.com/services/api": "https://example.com/services/api",
	} {
		got, err := Resolve(Selection{URL: text})
		if err != nil || got.Root != root || got.MCP != root+"/mcp" || !got.Unscoped {
			t.Errorf("%s = %+v, %v", text, got, err)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	var seen []string
	contract := []string{"1"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, actor := r.Header["Authorization"], r.Header[surface.HeaderIfActor]
		seen = append(seen, fmt.Sprint(r.Method, " ", r.URL.Path, token, actor))
		w.Header()[surface.HeaderContract] = contract
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	configure(t, `{version: 1, targets: {a: {
  kind: server, endpoint: "`+server.URL+`/v1", contract: "1", auth: {provider: token, source: {env: TOKEN}}}}}`)
	target, err := Resolve(Selection{Name: "a", Actor: "agent"})
	if err != nil {
		t.Fatal(err)
	}
	resp, err := target.Client().Post(target.MCP, "text/plain", nil)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if want := []string{"HEAD /v1/healthz[] []", "POST /v1/mcp[Bearer planted] [agent]"}; !slices.Equal(seen, want) {
		t.Errorf("the server saw %q, want %q", seen, want)
	}

	for _, contract = range [][]string{nil, {"2"}, {"1", "1"}} {
		seen = nil
		_, err := target.Client().Get(target.Root)
		if fault.From(err).Code != fault.ContractMismatch || len(seen) != 1 {
			t.Errorf("contract %q: %v, after %q", contract, err, seen)
		}
	}
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("another server was reached")
	}))
	defer other.Close()
	if _, err := target.Client().Get(other.URL); err == nil || !strings.Contains(err.Error(), "does not go to") {
		t.Errorf("another server: %v", err)
	}
	server.Close()
	if _, err := target.Prepare(t.Context()); fault.From(err).Code != fault.ServiceUnavailable {
		t.Errorf("with the server gone: %v", err)
	}
}

func TestManagedTokenThatExpiresDuringDiscoveryIsRenewed(t *testing.T) {
	var seen, issued []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, r.URL.Path+" "+r.FormValue("subject_token")+r.Header.Get("Authorization"))
		switch r.URL.Path {
		case "/token":
			encode := base64.RawURLEncoding.EncodeToString
			claims := fmt.Appendf(nil, `{"sub":"agent","org_id":"org_7","aud":["urn:live"],"jti":"%d"}`, len(issued))
			issued = append(issued, encode([]byte(`{"alg":"ES256"}`))+"."+encode(claims)+".c2ln")
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token":%q,"expires_in":%d}`, issued[len(issued)-1], []int{1, 3600}[len(issued)-1])
		case "/healthz":
			time.Sleep(1100 * time.Millisecond)
			w.Header().Set(surface.HeaderContract, "1")
		}
	}))
	defer server.Close()
	configure(t, strings.ReplaceAll(`{version: 1,
  profiles: {work: {token_endpoint: "URL/token", grant: token_exchange, organization_id: org_7,
    auth: {provider: token, source: {env: TOKEN}}}},
  targets: {live: {kind: managed, profile: work, endpoint: "URL", resource: "urn:live", contract: "1"}}}`,
		"URL", server.URL))
	target, err := Resolve(Selection{Name: "live"})
	if err != nil || len(seen) > 0 {
		t.Fatalf("Resolve: %v, after %q", err, seen)
	}
	resp, err := target.Client().Post(target.MCP, "text/plain", nil)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	want := []string{"/token planted", "/healthz ", "/token planted", "/mcp Bearer " + issued[len(issued)-1]}
	if !slices.Equal(seen, want) {
		t.Errorf("the server saw %q", seen)
	}
}
