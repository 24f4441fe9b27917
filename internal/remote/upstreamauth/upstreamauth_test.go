package upstreamauth

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/remote/credential"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

const upstream = "http://127.0.0.1:1/api"

var described = &surface.Surface{Security: map[string]surface.SecurityScheme{
	"bearer": {Type: "http", Scheme: "bearer"},
	"oauth":  {Type: "oauth2"},
	"basic":  {Type: "http", Scheme: "basic"},
	"auth":   {Type: "apiKey", In: surface.InHeader, Name: "Authorization"},
	"key":    {Type: "apiKey", In: surface.InHeader, Name: "X-Key"},
	"sudo":   {Type: "apiKey", In: surface.InHeader, Name: "Sudo"},
	"query":  {Type: "apiKey", In: surface.InQuery, Name: "api key"},
	"cookie": {Type: "apiKey", In: surface.InCookie, Name: "session"},
	"tls":    {Type: "mutualTLS"},
}}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, s *surface.Surface, text string) (*Credentials, error) {
	path := write(t, filepath.Join(t.TempDir(), "auth.yaml"), "version: 1\n"+text)
	return Load(path, Upstream{URL: upstream, Surface: s})
}

func request(actor string, accepted ...string) *call.Request {
	op := &surface.Operation{}
	for _, name := range accepted {
		op.Security = append(op.Security, map[string][]string{name: nil})
	}
	return &call.Request{Operation: op, Caller: call.Caller{Actor: actor}}
}

// apply returns the query and headers that go upstream.
func apply(t *testing.T, c *Credentials, req *call.Request) (string, forward.Presented) {
	t.Helper()
	out := httptest.NewRequest(http.MethodGet, upstream+"/x?page=2", nil)
	secrets, err := c.Apply(t.Context(), req, out)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(out.URL.RawQuery, " ", out.Header), secrets
}

func TestPlacement(t *testing.T) {
	t.Setenv("KEY", "s3/cr+t")
	t.Setenv("PAIR", "svc:pw")
	const key = "provider: token, source: {env: KEY}"
	const pair = "provider: token, source: {env: PAIR}"
	const plain = "actors: {a: {" + key + "}}"
	const asBearer, asHeader = "page=2 map[Authorization:[Bearer s3/cr+t]]", "page=2 map[X-Key:[s3/cr+t]]"
	// Accepted names the operation's alternatives. Redacted is a secret other than the key.
	tests := []struct{ name, file, accepted, want, redacted string }{
		{name: "bearer", file: plain, accepted: "bearer", want: asBearer},
		{name: "oauth", file: plain, accepted: "oauth", want: asBearer},
		{name: "header", file: plain, accepted: "key", want: asHeader},
		{name: "query", file: plain, accepted: "query", want: "page=2&api+key=s3%2Fcr%2Bt map[]"},
		{name: "cookie", file: plain, accepted: "cookie", want: "page=2 map[Cookie:[session=s3/cr+t]]"},
		{name: "operation names none", file: plain, want: asBearer},
		{name: "named scheme", file: "scheme: key\n" + plain, accepted: "bearer", want: asHeader},
		{
			name: "own scheme",
			file: "scheme: auth\nprefix: 'token '\nactors: {a: {" + key + ", scheme: key}}",
			want: asHeader,
		},
		{
			name:     "username",
			file:     "actors: {a: {" + key + ", username: svc}}",
			accepted: "key basic",
			want:     "page=2 map[Authorization:[Basic c3ZjOnMzL2NyK3Q=]]",
			redacted: "c3ZjOnMzL2NyK3Q=",
		},
		{
			name:     "user and password",
			file:     "actors: {a: {" + pair + "}}",
			accepted: "basic",
			want:     "page=2 map[Authorization:[Basic c3ZjOnB3]]",
			redacted: "pw",
		},
		{
			name:     "best of many",
			file:     "prefix: 'token '\n" + plain,
			accepted: "basic query sudo auth",
			want:     "page=2 map[Authorization:[token s3/cr+t]]",
		},
		{
			name:     "two at once",
			file:     "actors: {a: {" + key + ", scheme: key, also: [{" + pair + ", scheme: sudo}]}}",
			want:     "page=2 map[Sudo:[svc:pw] X-Key:[s3/cr+t]]",
			redacted: "svc:pw",
		},
		{name: "anonymous", file: "actors: {a: {provider: anonymous}}", accepted: "key", want: "page=2 map[]"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c, err := load(t, described, tt.file)
			if err != nil {
				t.Fatal(err)
			}
			got, secrets := apply(t, c, request("a", strings.Fields(tt.accepted)...))
			secret := cmp.Or(tt.redacted, "s3/cr+t")
			if got != tt.want || tt.name != "anonymous" && secrets.Secrets().Text(secret) != "[redacted]" {
				t.Errorf("sent %s, want %s with the secret %q", got, tt.want, secret)
			}
		})
	}
}

func TestEachActorHasItsOwnAndOthersAreForbidden(t *testing.T) {
	t.Setenv("A", "of-a")
	t.Setenv("B", "of-b")
	c, err := load(t, &surface.Surface{}, `actors:
  a: {provider: token, source: {env: A}}
  'principal:b': {provider: token, source: {env: B}}`)
	if err != nil {
		t.Fatal(err)
	}
	for actor, want := range map[string]string{"a": "Bearer of-a", "principal:b": "Bearer of-b"} {
		if got, _ := apply(t, c, request(actor)); !strings.Contains(got, want) {
			t.Errorf("%s sent %s", actor, got)
		}
	}
	for _, actor := range []string{"b", "A", ""} {
		_, err := c.Apply(t.Context(), request(actor), httptest.NewRequest(http.MethodGet, upstream, nil))
		if fault.From(err).Status != http.StatusForbidden {
			t.Errorf("actor %q: %v, want 403", actor, err)
		}
	}
}

func TestTokenFileIsReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		const file = "version: 1\nactors: {a: {provider: token, source: {file: a.token}}}"
		warnings := 0
		to := Upstream{URL: upstream, Surface: described, Warn: func(error) { warnings++ }}
		c, err := Load(write(t, filepath.Join(dir, "auth.yaml"), file), to)
		if err != nil {
			t.Fatal(err)
		}
		req := request("a", "key")
		_, err = c.Apply(t.Context(), req, httptest.NewRequest(http.MethodGet, upstream, nil))
		e := fault.From(err)
		if e.Code != fault.ServiceUnavailable || strings.Contains(e.Message, dir) || e.Cause == nil {
			t.Errorf("with no file: %+v", e)
		}
		rewrite := func(content string, wait time.Duration, want string) forward.Presented {
			t.Helper()
			write(t, filepath.Join(dir, "a.token"), content)
			time.Sleep(wait)
			got, presented := apply(t, c, req)
			if !strings.Contains(got, want) {
				t.Errorf("sent %s, want %s", got, want)
			}
			return presented
		}
		rewrite("first\n", 0, "first")
		rewrite("second\n", 0, "first").Answered(&http.Response{StatusCode: http.StatusUnauthorized})
		rewrite("second\n", 0, "second")
		rewrite("", time.Second, "second")
		rewrite("", time.Second, "second")
		if warnings != 1 {
			t.Errorf("%d warnings of the empty file", warnings)
		}
		secrets := rewrite("third", time.Second, "third").Secrets()
		if got := secrets.Text("second third"); got != "[redacted] [redacted]" {
			t.Errorf("the old and new token show as %s", got)
		}
	})
}

func TestClientCredentials(t *testing.T) {
	var issued atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		if id != "job" || secret != "hush" || r.FormValue("grant_type") != "client_credentials" ||
			r.FormValue("scope") != "read write" || r.FormValue("audience") != "notes" {
			t.Errorf("token request %q:%q %v", id, secret, r.Form)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"access-%d","expires_in":3600}`, issued.Add(1))
	}))
	defer issuer.Close()
	t.Setenv("SECRET", "hush")
	c, err := load(t, described, `actors: {a: {provider: client_credentials, token_endpoint: "`+issuer.URL+
		`", client_id: job, audience: notes, scopes: [read, write], secret: {provider: token, source: {env: SECRET}}}}`)
	if err != nil || issued.Load() != 0 {
		t.Fatalf("Load: %v, after %d requests", err, issued.Load())
	}
	req := request("a", "auth")
	apply(t, c, req)
	got, secrets := apply(t, c, req)
	if !strings.Contains(got, "[Bearer access-1]") {
		t.Errorf("second call: %s", got)
	}
	secrets.Answered(&http.Response{StatusCode: http.StatusUnauthorized})
	if got, _ := apply(t, c, req); !strings.Contains(got, "[Bearer access-2]") {
		t.Errorf("after a refusal: %s", got)
	}
}

func TestStoredTokenOfATarget(t *testing.T) {
	home := t.TempDir()
	t.Setenv("LOCKSTEP_HOME", home)
	slot := credential.Slot{Home: home, Owner: credential.OwnerTarget, Name: "api"}
	if err := slot.Write("kept", upstream, false); err != nil {
		t.Fatal(err)
	}
	c, err := load(t, described, "actors: {a: {provider: token, source: {store: {}}, target: api}}")
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := apply(t, c, request("a", "key")); !strings.Contains(got, "X-Key:[kept]") {
		t.Errorf("sent %s", got)
	}
}

func TestLoadRefuses(t *testing.T) {
	if _, err := load(t, described, "actors: {}"); err == nil || !strings.Contains(err.Error(), "no actors") {
		t.Errorf("with no actors: %v", err)
	}
	t.Setenv("S", "s")
	const secret = "secret: {provider: token, source: {env: S}}"
	const anonymous = "provider: anonymous, "
	for entry, want := range map[string]string{
		anonymous + "token: x":                                            "field token not found",
		"provider: anonymous}, a: {provider: anonymous":                   "already defined",
		anonymous + "scheme: berer":                                       `the nearest is "bearer"`,
		anonymous + "scheme: tls":                                         "not one that a token can satisfy",
		anonymous + "scheme: key, username: u":                            "basic authentication",
		anonymous + `prefix: "a\nb"`:                                      "control character",
		anonymous + "also: [{provider: anonymous}]":                       "must name its scheme",
		anonymous + "client_id: c":                                        "only for the provider client_credentials",
		"provider: client_credentials, client_id: c":                      "secret: {provider",
		"provider: token, source: {store: {}}":                            "go together",
		"provider: token, source: {env: LOCKSTEP_TEST_UNSET_VARIABLE}":    "missing or empty",
		"provider: token, source: {env: S}, audience: a":                  "audience is only for",
		"provider: assertion":                                             "needs `key: FILE`",
		"provider: assertion, key: auth.yaml":                             "PEM private key",
		"provider: assertion, key: k, claims: [sub]":                      `sets "sub" itself`,
		"provider: asertion":                                              "it must be anonymous, token, exec,",
		"provider: token_exchange, token_endpoint: 'http://a.example'":    "must use https",
		"provider: token_exchange, " + secret:                             "needs its client_id",
		"provider: session, secret: {provider: anonymous}":                "comes from env, file or exec",
		"provider: session, login: {url: /in, form: {a: b}}, " + secret:   "$secret",
		"provider: session, login: {url: 'https://a.example'}, " + secret: "on the upstream's host",
	} {
		file := "actors: {a: {" + entry + "}}"
		if _, err := load(t, described, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", file, err, want)
		}
	}
}
