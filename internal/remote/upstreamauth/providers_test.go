package upstreamauth

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestOneWholeAlternative(t *testing.T) {
	t.Setenv("A", "u:p")
	t.Setenv("B", "b")
	const sudo = ", also: [{provider: token, source: {env: B}, scheme: sudo}]"
	const refused = "GET /x needs key and sudo"
	for _, tt := range []struct{ security, more, fixed, want string }{
		{"key+sudo basic", "", "", "map[Authorization:[Basic dTpw]]"},
		{"key+sudo basic", sudo, "", "map[Sudo:[b] X-Key:[u:p]]"},
		{"key+sudo basic", "", "sudo", "map[X-Key:[u:p]]"},
		{"key+sudo", "", "", refused},
		{"key+sudo", ", scheme: key", "", refused},
		{"key+sudo+query", sudo, "", "needs key and query and sudo"},
		{"key+sudo +", "", "", "map[]"},
		{"key+tls", "", "", "map[X-Key:[u:p]]"},
		{"bearer+oauth", "", "", "map[Authorization:[Bearer u:p]]"},
		{"bearer", "", "Authorization", "map[Authorization:[Bearer u:p]]"},
		{"sudo", sudo, "", "map[Sudo:[b]]"},
	} {
		op := &surface.Operation{Method: "GET", Path: "/x"}
		for names := range strings.FieldsSeq(tt.security) {
			alternative := map[string][]string{}
			for name := range strings.FieldsSeq(strings.ReplaceAll(names, "+", " ")) {
				alternative[name] = nil
			}
			op.Security = append(op.Security, alternative)
		}
		file := "version: 1\nactors: {a: {provider: token, source: {env: A}" + tt.more + "}}"
		s := &surface.Surface{Security: described.Security, Operations: []*surface.Operation{op}}
		c, err := Load(write(t, filepath.Join(t.TempDir(), "a.yaml"), file),
			Upstream{URL: upstream, Surface: s, FixedHeaders: []string{tt.fixed}})
		got := fmt.Sprint(err)
		if err == nil {
			got, _ = apply(t, c, &call.Request{Operation: op, Caller: call.Caller{Actor: "a"}})
		}
		if !strings.Contains(got, tt.want) {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}

func TestAnyActorAndOthersSecrets(t *testing.T) {
	t.Setenv("A", "of-the-admin")
	t.Setenv("B", "of-the-rest")
	c := must(load(t, described, `actors:
  admin: {provider: token, source: {env: A}}
  "*": {provider: token, source: {env: B}}`))
	got, presented := apply(t, c, request("anyone"))
	if !strings.Contains(got, "of-the-rest") || presented.Secrets().Text("of-the-admin") != "[redacted]" {
		t.Errorf("sent %s, and shows %s", got, presented.Secrets().Text("of-the-admin"))
	}
	if got, _ := apply(t, c, request("admin")); !strings.Contains(got, "of-the-admin") {
		t.Errorf("the listed actor sent %s", got)
	}
	if _, err := c.Apply(t.Context(), request(""), nil); fault.From(err).Code != fault.Forbidden {
		t.Errorf("nobody: %v", err)
	}
}

func TestTokenExchange(t *testing.T) {
	var asked []string
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		subject := r.FormValue("subject_token")
		switch {
		case r.FormValue("client_secret") != "hush":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client"}`)
		case subject == "revoked":
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error":"invalid_grant"}`)
		case subject == "outage":
			w.WriteHeader(http.StatusBadGateway)
		default:
			asked = append(asked, r.Form.Encode())
			fmt.Fprintf(w, `{"access_token":"traded-%s","expires_in":3600}`, subject)
		}
	}))
	defer issuer.Close()
	t.Setenv("SECRET", "hush")
	c := must(load(t, described, `actors: {"*": {provider: token_exchange, token_endpoint: "`+issuer.URL+
		`", client_id: gate, audience: notes, secret: {provider: token, source: {env: SECRET}}}}`))
	with := func(token string) *call.Request {
		req := request("principal:same")
		req.Caller.Token = token
		return req
	}
	for _, token := range []string{"one", "two", "one"} {
		got, presented := apply(t, c, with(token))
		traded := "traded-" + token
		if !strings.Contains(got, "[Bearer "+traded+"]") || presented.Secrets().Text(traded) != "[redacted]" {
			t.Errorf("%s sent %s", token, got)
		}
	}
	const want = "audience=notes&client_id=gate&client_secret=hush&" +
		"grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Atoken-exchange&subject_token=one&" +
		"subject_token_type=urn%3Aietf%3Aparams%3Aoauth%3Atoken-type%3Aaccess_token"
	if len(asked) != 2 || asked[0] != want {
		t.Errorf("the issuer was asked %q", asked)
	}
	for token, want := range map[string]int{"": 403, "revoked": 403, "outage": 503} {
		if _, err := c.Apply(t.Context(), with(token), nil); fault.From(err).Status != want {
			t.Errorf("the token %q gets %v, want %d", token, err, want)
		}
	}
}

func TestAssertion(t *testing.T) {
	save := func(key any) string {
		block := &pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}
		return write(t, filepath.Join(t.TempDir(), "key.pem"), "\ufeff"+string(pem.EncodeToMemory(block)))
	}
	current := save(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
	next := save(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	c := must(load(t, described,
		fmt.Sprintf(`actors: {"*": {provider: assertion, key: %q, other_keys: [%q], claims: [tenant]}}`,
			current, next)))
	var keys jose.JSONWebKeySet
	if err := json.Unmarshal(c.PublicKeys(), &keys); err != nil || len(keys.Keys) != 2 || !keys.Keys[0].IsPublic() {
		t.Fatalf("the keys are %s: %v", c.PublicKeys(), err)
	}
	synctest.Test(t, func(t *testing.T) {
		for _, tenant := range []json.Number{"9007199254740993", "7", "7"} {
			req := request("principal:a")
			req.Caller.Claims = map[string]any{"tenant": tenant, "email": "not asked for"}
			out := httptest.NewRequest(http.MethodGet, upstream, nil)
			must(c.Apply(t.Context(), req, out))
			token := strings.TrimPrefix(out.Header.Get("Authorization"), "Bearer ")
			var claims struct {
				jwt.Claims
				Tenant int64  `json:"tenant"`
				Email  string `json:"email"`
			}
			signed := must(jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.ES256}))
			if err := signed.Claims(keys, &claims); err != nil {
				t.Fatal(err)
			}
			expected := jwt.Expected{Issuer: "lockstep", Subject: "principal:a", AnyAudience: []string{upstream}}
			err := claims.ValidateWithLeeway(expected, 0)
			if err != nil || fmt.Sprint(claims.Tenant) != string(tenant) || claims.Email != "" {
				t.Errorf("claims %+v: %v", claims, err)
			}
			time.Sleep(61 * time.Second)
		}
	})
}

func TestSession(t *testing.T) {
	logins := 0
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		if r.URL.Path != "/api/login" || body != `{"user":{"password":"p\"w"}}` && body != "name=me&password=p%22w" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		logins++
		w.Header()["Set-Cookie"] = []string{fmt.Sprintf("sid=session-number-%d; HttpOnly", logins), "xsrf=a%3Db"}
		http.Redirect(w, r, "/", http.StatusFound)
	}))
	defer service.Close()
	t.Setenv("PASSWORD", `p"w`)
	for _, fields := range []string{"form: {name: me, password: $secret}", "json: {user: {password: $secret}}"} {
		logins = 0
		file := `{version: 1, actors: {a: {provider: session, login: {url: /login, ` + fields + `},
  secret: {provider: token, source: {env: PASSWORD}}, csrf: {X-Xsrf: xsrf}, renew_on: [403]}}}`
		c := must(Load(write(t, filepath.Join(t.TempDir(), "a.yaml"), file),
			Upstream{URL: service.URL + "/api/", Surface: described}))
		for _, step := range []struct {
			sent      string
			status    int
			setCookie string
		}{
			{"sid=session-number-1; xsrf=a%3Db", 200, "other=1"},
			{"sid=session-number-1; xsrf=a%3Db", 200, "sid=session-rotated"},
			{"xsrf=a%3Db; sid=session-rotated", 403, "other=session-rotated"},
			{"sid=session-number-2; xsrf=a%3Db", 200, "other=1"},
		} {
			got, presented := apply(t, c, request("a", "cookie"))
			if want := "page=2 map[Cookie:[" + step.sent + "] X-Xsrf:[a=b]]"; got != want {
				t.Errorf("sent %s, want %s", got, want)
			}
			header := http.Header{"Set-Cookie": {step.setCookie}}
			presented.Answered(&http.Response{StatusCode: step.status, Header: header})
			shown := presented.Secrets().Text(step.sent + " " + step.setCookie)
			if strings.Contains(shown, "session-") {
				t.Errorf("the caller would see %s", shown)
			}
		}
	}
}
