package auth

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
)

// object is a JSON object. In the changes given to with, nil removes a member.
type object map[string]any

func (o object) with(changes object) object {
	out := maps.Clone(o)
	for name, value := range changes {
		if out[name] = value; value == nil {
			delete(out, name)
		}
	}
	return out
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	rsaKey   = jose.JSONWebKey{KeyID: "r1", Key: must(rsa.GenerateKey(rand.Reader, 2048))}
	otherRSA = jose.JSONWebKey{KeyID: "r2", Key: must(rsa.GenerateKey(rand.Reader, 2048))}
	ecKey    = jose.JSONWebKey{KeyID: "e1", Key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	otherEC  = jose.JSONWebKey{KeyID: "e2", Key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
)

func renamed(key jose.JSONWebKey, kid string) jose.JSONWebKey {
	key.KeyID = kid
	return key
}

func public(keys ...jose.JSONWebKey) []jose.JSONWebKey {
	var out []jose.JSONWebKey
	for _, k := range keys {
		out = append(out, k.Public())
	}
	return out
}

func sign(key jose.JSONWebKey, claims object) string {
	algorithm := jose.ES256
	if _, ok := key.Key.(*rsa.PrivateKey); ok {
		algorithm = jose.RS256
	}
	return signPayload(algorithm, key, must(json.Marshal(claims)))
}

func signPayload(algorithm jose.SignatureAlgorithm, key jose.JSONWebKey, payload []byte) string {
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil))
	return must(must(signer.Sign(payload)).CompactSerialize())
}

// in returns the Unix time some seconds from now.
func in(seconds int64) int64 { return time.Now().Unix() + seconds }

func writeFile(t testing.TB, path string, text []byte) string {
	t.Helper()
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func writeJSON(t testing.TB, dir, name string, doc object) string {
	t.Helper()
	return writeFile(t, filepath.Join(dir, name), must(json.Marshal(doc, json.Deterministic(true))))
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func open(t testing.TB, cfg Config) (*Authenticator, *logBuffer) {
	t.Helper()
	log := &logBuffer{}
	cfg.Logger = slog.New(slog.NewTextHandler(log, nil))
	a, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return a, log
}

func present(a *Authenticator, headers ...string) (call.Caller, *fault.Error) {
	return a.Authenticate(&http.Request{Header: http.Header{"Authorization": headers}})
}

func challengeOf(refusal *fault.Error) string { return refusal.Header.Get("WWW-Authenticate") }

// expect wants the token to give the actor want, or a refusal whose status,
// code and message start with it.
func expect(t *testing.T, a *Authenticator, token, want string) {
	t.Helper()
	caller, refusal := present(a, "Bearer "+token)
	if refusal == nil {
		if caller.Actor != want {
			t.Errorf("actor = %q, want %q", caller.Actor, want)
		}
		return
	}
	if got := fmt.Sprintf("%d %s: %s", refusal.Status, refusal.Code, refusal.Message); !strings.HasPrefix(got, want) {
		t.Errorf("refusal = %q, want %q", got, want)
	}
	if challenged := challengeOf(refusal) != ""; challenged != (refusal.Status == http.StatusUnauthorized) {
		t.Errorf("status %d, challenged: %t", refusal.Status, challenged)
	}
	if retry := refusal.Header.Get("Retry-After"); (retry == "5") != (refusal.Status == http.StatusServiceUnavailable) {
		t.Errorf("status %d, Retry-After: %q", refusal.Status, retry)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want one with %q", err, want)
	}
}

func TestNoSourceGivesNoAuthenticator(t *testing.T) {
	if a, err := New(Config{}); a != nil || err != nil {
		t.Errorf("New = %v, %v, want nil, nil", a, err)
	}
}

func TestAuthorizationHeader(t *testing.T) {
	a, _ := open(t, Config{Tokens: map[string]string{"reader": "r-secret", "admin": "a-secret\r\n"}})
	for want, headers := range map[string][][]string{
		"reader": {{"Bearer r-secret"}, {"bearer r-secret"}, {"BEARER   r-secret"}},
		"admin":  {{"Bearer a-secret"}},
		"": {nil, {""}, {"Bearer"}, {"Bearer "}, {"r-secret"}, {"Basic r-secret"}, {"Bearer r-secre"},
			{"Bearer R-SECRET"}, {"Bearer r-secret x"}, {"Bearer r-secret", "Bearer r-secret"}},
	} {
		for _, values := range headers {
			caller, refusal := present(a, values...)
			if caller.Actor != want || caller.Identity || (refusal == nil) != (want != "") {
				t.Errorf("%q gives %+v, %v, want actor %q", values, caller, refusal, want)
			}
			if refusal != nil && (challengeOf(refusal) != "Bearer" || strings.Contains(refusal.Message, "secre")) {
				t.Errorf("%q is refused with %+v", values, refusal)
			}
		}
	}
}

func TestBadStaticTokensStopTheStart(t *testing.T) {
	for want, tokens := range map[string]map[string]string{
		`the token of actor "a" is empty`:        {"a": " "},
		`actors "a" and "b" have the same token`: {"a": "t", "b": "t"},
		"reserved for signed and OIDC tokens":    {"principal:a": "t"},
		"reserved for a server on stdio":         {"local": "t"},
		"empty actor":                            {"": "t"},
		"control character":                      {"a": "t\nu"},
	} {
		_, err := New(Config{Tokens: tokens})
		wantError(t, err, want)
	}
}

func TestStaticTokensFromTheEnvironment(t *testing.T) {
	saved := writeFile(t, filepath.Join(t.TempDir(), "tokens.json"), []byte("\ufeff{\r\n\"agent\": \"secret\"\r\n}"))
	for _, tt := range []struct {
		env, want map[string]string
		problem   string
	}{
		{},
		{env: map[string]string{envToken: "secret"}, want: map[string]string{"default": "secret"}},
		{env: map[string]string{envTokensJSON: `{"agent":"secret"}`}, want: map[string]string{"agent": "secret"}},
		{env: map[string]string{envTokensFile: saved}, want: map[string]string{"agent": "secret"}},
		{env: map[string]string{envToken: "secret", envTokensFile: saved}, problem: "both set"},
		{env: map[string]string{envToken: ""}, problem: "LOCKSTEP_BEARER_TOKEN is empty"},
		{env: map[string]string{envTokensJSON: `{}`}, problem: "no tokens"},
		{env: map[string]string{envTokensJSON: `{"a":"secret","a":"secret2"}`}, problem: "named twice"},
		{env: map[string]string{envTokensJSON: `{"secret":secret}`}, problem: "want a JSON object"},
		{env: map[string]string{envTokensFile: saved + ".gone"}, problem: "tokens.json.gone"},
	} {
		got, file, err := StaticTokens(func(name string) (string, bool) { v, ok := tt.env[name]; return v, ok })
		if file != "" {
			got, err = ReadTokens(file)
		}
		if tt.problem != "" {
			wantError(t, err, tt.problem)
		} else if err != nil || !maps.Equal(got, tt.want) {
			t.Errorf("%v gives %v, %v", tt.env, got, err)
		}
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the error shows a token: %v", err)
		}
	}
}

func BenchmarkAuthenticate(b *testing.B) {
	tokens := map[string]string{}
	for i := range 1000 {
		tokens[fmt.Sprint("actor", i)] = rand.Text() + rand.Text()
	}
	dir := b.TempDir()
	writeJSON(b, dir, "admission.json", admissionDoc(1))
	a, _ := open(b, Config{
		Tokens:         tokens,
		DataTokenTrust: writeJSON(b, dir, "signed.json", signedTrustDoc),
		OIDCTrust:      writeJSON(b, dir, "oidc.json", oidcTrustDoc),
	})
	for _, kind := range [][2]string{
		{"static", tokens["actor7"]},
		{"signed", sign(ecKey, signedClaims())},
		{"oidc", sign(rsaKey, oidcClaims())},
	} {
		b.Run(kind[0], func(b *testing.B) {
			r := &http.Request{Header: http.Header{"Authorization": {"Bearer " + kind[1]}}}
			b.ReportAllocs()
			for b.Loop() {
				if _, refusal := a.Authenticate(r); refusal != nil {
					b.Fatal(refusal)
				}
			}
		})
	}
}
