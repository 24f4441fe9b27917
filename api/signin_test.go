package api_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/forward"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

const metadataPath = "/.well-known/oauth-protected-resource"

func TestEachSourceMountsMCP(t *testing.T) {
	signed, oidc := signedIssuer(t), admittingIssuer(t, libraryResource, time.Now())
	all := api.Options{Tokens: agentToken, DataTokenTrust: signed.opts.DataTokenTrust, OIDCTrust: oidc.opts.OIDCTrust}
	const invalid = libraryChallenge + `, error="invalid_token"`
	for _, tt := range []struct {
		name      string
		opts      api.Options
		tokens    []string
		discovery int
		// absent and refused are the challenges to no token and to a bad one.
		absent, refused string
	}{
		{"static", api.Options{Tokens: agentToken}, []string{"agent-secret"}, 404, "Bearer", "Bearer"},
		{"signed", signed.opts, []string{signed.token(nil)}, 404, "Bearer", "Bearer"},
		{"OIDC", oidc.opts, []string{oidc.token(nil)}, 200, libraryChallenge, invalid},
		{"all", all, []string{"agent-secret", signed.token(nil), oidc.token(nil)}, 200, libraryChallenge, invalid},
	} {
		t.Run(tt.name, func(t *testing.T) {
			l := openLibrary(t, tt.opts)
			for _, token := range tt.tokens {
				if got := l.everyWay(readHours, token); got.status != 200 {
					t.Errorf("a good token gets %+v", got)
				}
			}
			good := oidc.token(nil)
			for token, want := range map[string]string{
				"": tt.absent, good[:len(good)-8] + "AAAAAAAA": tt.refused,
				oidc.token(fields{"iat": 1000, "exp": 1100}):           tt.refused,
				oidc.token(fields{"aud": "https://other.example.com"}): tt.refused,
				oidc.token(fields{"org_id": "other"}):                  tt.refused,
			} {
				got := l.everyWay(readHours, token)
				if !got.says(401, `"code":"unauthorized"`) || got.challenge != want {
					t.Errorf("got %+v, want 401 with %s", got, want)
				}
			}
			if w := l.send(routeRequest("GET "+metadataPath), ""); w.Code != tt.discovery {
				t.Errorf("the metadata answers %d, want %d", w.Code, tt.discovery)
			}
		})
	}
}

func TestWithoutCredentials(t *testing.T) {
	policy := api.PolicyFiles{Policy: saveSetting(t, "policy.cedar", permitAll)}
	for _, tt := range []struct {
		opts api.Options
		want string
	}{
		{api.Options{}, "no credentials"},
		{api.Options{Policy: policy}, "a policy needs credentials"},
		{api.Options{Policy: policy, Unauthenticated: true}, "a policy needs credentials"},
	} {
		if _, err := tryLibrary(t, tt.opts); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%+v: error = %v, want %q", tt.opts, err, tt.want)
		}
	}
	l := openLibrary(t, api.Options{Unauthenticated: true})
	for e, want := range map[errand]int{
		readHours: 200, writeHours: 200, restock("east", "rare"): 200, auditShelf: 200, listShelves: 403,
	} {
		if got := l.byRoute(e, ""); got.status != want {
			t.Errorf("%s = %+v, want %d", e.route, got, want)
		}
	}
	if got := l.byTool(readHours, "any"); got.status != 404 {
		t.Errorf("/mcp answers %+v, want 404", got)
	}
}

func TestUpstreamCredentialKeepsAnOpenServerOnLoopback(t *testing.T) {
	t.Setenv("PIN", "1234")
	for _, tt := range []struct {
		header, listen string
		refused        bool
	}{
		{"Authorization=text:Bearer upstream-secret", ":8080", true},
		{"X-Pin=env:PIN", "0.0.0.0:8080", true},
		{"X-Pin=env:PIN", "127.0.0.1:8080", false},
		{"X-Pin=env:PIN", "[::1]:8080", false},
		{"X-Version=text:2", ":8080", false},
	} {
		l := &library{t: t}
		header, err := forward.ParseHeader(tt.header)
		l.check(err)
		upstream, err := forward.New(forward.Config{URL: "http://upstream.invalid", Headers: []forward.Header{header}})
		l.check(err)
		// NewServer neither listens nor connects.
		service := api.Service(server.Forwarded(&surface.Surface{}, nil, upstream))
		_, err = api.NewServer(service, api.Options{Unauthenticated: true, Listen: tt.listen})
		if (err != nil) != tt.refused || err != nil && !strings.Contains(err.Error(), "loopback") {
			t.Errorf("%+v: error = %v", tt, err)
		}
	}
}

func TestMCPHasNoSession(t *testing.T) {
	l := openLibrary(t, api.Options{Tokens: agentToken})
	const params = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}`
	w := l.send(mcpRequest("initialize", params), "agent-secret")
	session := w.Header()["Mcp-Session-Id"] != nil || w.Header()["Set-Cookie"] != nil
	if w.Code != 200 || w.Header().Get("Content-Type") != "application/json" || session {
		t.Errorf("initialize = %d with %v", w.Code, w.Header())
	}
	if got := l.byTool(readHours, ""); got.status != 401 {
		t.Errorf("after initialize, a call with no token gets %+v", got)
	}
	for _, route := range []string{"GET /mcp", "DELETE /mcp"} {
		with, without := l.send(routeRequest(route), "agent-secret").Code, l.send(routeRequest(route), "").Code
		if with != 405 || without != 401 {
			t.Errorf("%s = %d with a token and %d without, want 405 and 401", route, with, without)
		}
	}
}

type forbiddenBody struct{ t *testing.T }

func (b forbiddenBody) Read([]byte) (int, error) {
	b.t.Error("the body was read")
	return 0, io.EOF
}

func TestRefusalComesBeforeTheBodyIsRead(t *testing.T) {
	l := openLibrary(t, api.Options{Tokens: agentToken})
	for _, r := range []*http.Request{mcpRequest("tools/list", "{}"), routeRequest("PUT /hours")} {
		r.Body, r.ContentLength = io.NopCloser(forbiddenBody{t}), 1<<30
		// Without Connection: close, net/http would drain the body first.
		if w := l.send(r, "other-secret"); w.Code != 401 || w.Header().Get("Connection") != "close" {
			t.Errorf("%s = %d with %v", r.URL, w.Code, w.Header())
		}
	}
}

func TestRefusalsThatSigningInCannotHelp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		oidc := admittingIssuer(t, libraryResource, time.Now())
		l := openLibrary(t, oidc.opts)
		got := l.everyWay(readHours, oidc.token(fields{"sub": "user_2"}))
		if !got.says(403, `"not_admitted"`) || got.challenge != "" {
			t.Errorf("an unlisted subject gets %+v", got)
		}
		time.Sleep(5 * time.Minute)
		got = l.everyWay(readHours, oidc.token(nil))
		if !got.says(503, `"service_unavailable"`) || got.challenge != "" || got.retry != "5" {
			t.Errorf("after the admissions expire: %+v", got)
		}
	})
}

func TestMetadataPaths(t *testing.T) {
	for resource, want := range map[string]map[string]int{
		libraryResource:               {"": 200, "/mcp": 200, "/": 404, "/mcp/": 404, "/hours": 404, "/mcp/x": 404},
		"https://library.example.com": {"": 200, "/mcp": 404},
	} {
		oidc := admittingIssuer(t, resource, time.Now())
		l := openLibrary(t, oidc.opts)
		document := `{"resource":"` + resource + `","authorization_servers":["https://login.example.com"],` +
			`"scopes_supported":["fines"],"bearer_methods_supported":["header"]}`
		for suffix, status := range want {
			w := l.send(routeRequest("GET "+metadataPath+suffix), "")
			wrongBody := status == 200 && w.Body.String() != document
			if w.Code != status || wrongBody || w.Header()["Lockstep-Http-Api"] != nil {
				t.Errorf("%s: %q = %d %s with %v", resource, suffix, w.Code, w.Body, w.Header())
			}
		}
		// Whatever the identifier's path, its tokens are good for every route.
		if got := l.everyWay(readHours, oidc.token(nil)); got.status != 200 {
			t.Errorf("%s: %+v", resource, got)
		}
	}
}

func TestHostAndOrigin(t *testing.T) {
	withOIDC := func(resource string) api.Options {
		return api.Options{Tokens: agentToken, OIDCTrust: admittingIssuer(t, resource, time.Now()).opts.OIDCTrust}
	}
	for _, tt := range []struct {
		name             string
		opts             api.Options
		allowed, refused []string
	}{
		{
			"default", api.Options{Tokens: agentToken},
			[]string{"Host: localhost", "Host: LOCALHOST:1", "Host: 127.0.0.1:8080", "Host: [::1]", "Host: [::1]:8080"},
			[]string{
				"Host: library.example.com", "Host: localhost.example.com", "Host: 127.0.0.1.example.com", "Host: ",
				"Origin: http://localhost:8080", "Origin: https://library.example.com", "Origin: null", "Origin: ",
			},
		},
		{
			"OIDC", withOIDC(libraryResource),
			[]string{
				"Host: localhost", "Host: library.example.com", "Host: library.example.com:443",
				"Origin: https://library.example.com",
			},
			[]string{
				"Host: other.example.com", "Origin: http://library.example.com",
				"Origin: https://library.example.com:8443", "Origin: http://localhost:8080",
			},
		},
		{
			"OIDC on a port", withOIDC("https://library.example.com:8443"),
			[]string{"Host: library.example.com:8443", "Origin: https://library.example.com:8443"},
			[]string{"Host: library.example.com:9", "Origin: https://library.example.com"},
		},
		{
			"OIDC with its default port spelt out", withOIDC("https://library.example.com:443/mcp"),
			[]string{
				"Host: library.example.com", "Host: library.example.com:443", "Origin: https://library.example.com",
			},
			[]string{"Origin: http://library.example.com"},
		},
		{
			"listed",
			api.Options{
				Tokens:         agentToken,
				AllowedHosts:   []string{"lb.example.com", "b.example.com:81"},
				AllowedOrigins: []string{"https://app.example.com"},
			},
			[]string{
				"Host: localhost", "Host: lb.example.com", "Host: lb.example.com:81", "Host: b.example.com:81",
				"Origin: https://app.example.com",
			},
			[]string{
				"Host: b.example.com", "Host: b.example.com:82", "Host: app.example.com",
				"Origin: https://lb.example.com",
			},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			l := openLibrary(t, tt.opts)
			for want, headers := range map[int][]string{200: tt.allowed, 403: tt.refused} {
				for _, header := range headers {
					if got := l.byTool(readHours, "agent-secret", header); got.status != want {
						t.Errorf("%s gets %+v, want %d", header, got, want)
					}
				}
			}
		})
	}

	// Routes are checked only when no token stands in a web page's way.
	guarded, open := openLibrary(t, api.Options{Tokens: agentToken}), openLibrary(t, api.Options{Unauthenticated: true})
	for _, header := range []string{"Host: library.example.com", "Origin: https://app.example.com"} {
		with := guarded.byRoute(readHours, "agent-secret", header).status
		without := open.byRoute(readHours, "", header).status
		if with != 200 || without != 403 {
			t.Errorf("%s: a route answers %d with credentials and %d without, want 200 and 403", header, with, without)
		}
	}
}
