package auth

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	discoveryURL = testIssuer + "/.well-known/openid-configuration"
	keysURL      = testIssuer + "/keys"
)

// A fakeIssuer stands in for the network, and takes 100 ms over each answer.
type fakeIssuer struct {
	mu       sync.Mutex
	pages    map[string]object
	requests int
}

func (f *fakeIssuer) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(100 * time.Millisecond)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests++
	page := f.pages[r.URL.String()]
	if page == nil {
		return nil, errors.New("connection refused")
	}
	w := httptest.NewRecorder()
	err := json.MarshalWrite(w, page)
	return w.Result(), err
}

func (f *fakeIssuer) set(url string, page object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pages[url] = page
}

func (f *fakeIssuer) wantRequests(t *testing.T, want int) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.requests != want {
		t.Errorf("the issuer got %d requests, want %d", f.requests, want)
	}
}

func openAdmitting(t *testing.T, admit any) (*Authenticator, *fakeIssuer, *logBuffer) {
	unusable := object{"kty": "OKP", "crv": "X448", "kid": "x"}
	f := &fakeIssuer{pages: map[string]object{
		discoveryURL: {"issuer": testIssuer, "jwks_uri": keysURL},
		keysURL:      {"keys": []any{unusable, rsaKey.Public(), ecKey.Public()}},
	}}
	shared := network
	network = f
	t.Cleanup(func() { network = shared })
	cfg, _ := oidcConfig(t, object{"admission_file": nil, "organization": nil, "admit": admit}, nil)
	a, log := open(t, cfg)
	return a, f, log
}

func dayClaims() object {
	return oidcClaims().with(object{"exp": in(86400), "org_id": nil, "aud": []string{"other", testResource}})
}

func TestIssuerKeysAreFetchedOnceAndOnlyWhenNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, issuer, _ := openAdmitting(t, []string{"user_1"})
		time.Sleep(time.Hour)
		expect(t, a, "secret", "admin")
		expect(t, a, sign(rsaKey, dayClaims().with(object{"aud": "other"})), invalid)
		expect(t, a, sign(rsaKey, dayClaims().with(object{"iat": in(-9), "exp": in(-1)})), invalid)
		expect(t, a, sign(rsaKey, dayClaims().with(object{"exp": in(86401)})), invalid)
		issuer.wantRequests(t, 0)

		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() { expect(t, a, sign(rsaKey, dayClaims()), "principal:user_1") })
			callers.Go(func() { expect(t, a, sign(ecKey, dayClaims()), "principal:user_1") })
		}
		callers.Wait()
		expect(t, a, sign(ecKey, dayClaims().with(object{"sub": "user_2"})), "403 not_admitted")
		for range 10 {
			expect(t, a, sign(otherEC, dayClaims()), invalid+"the token is signed by an unknown key")
		}
		issuer.wantRequests(t, 2)
	})
}

func TestEmptyAdmitListAdmitsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _, _ := openAdmitting(t, []string{})
		expect(t, a, sign(ecKey, dayClaims()), "403 not_admitted")
	})
}

func TestIssuerKeysRotate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, issuer, _ := openAdmitting(t, "all")
		old, next := sign(ecKey, dayClaims()), sign(otherEC, dayClaims())
		expect(t, a, old, "principal:user_1")
		issuer.set(keysURL, object{"keys": public(ecKey, otherEC)})
		time.Sleep(fetchPause)
		expect(t, a, next, "principal:user_1")

		issuer.set(keysURL, object{"keys": public(otherEC)})
		time.Sleep(keysFresh)
		expect(t, a, next, "principal:user_1") // starts a fetch, and does not wait for it
		issuer.wantRequests(t, 4)
		time.Sleep(time.Second)
		expect(t, a, old, invalid+"the token is signed by an unknown key")
	})
}

func TestIssuerOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, issuer, log := openAdmitting(t, "all")
		token := sign(ecKey, dayClaims())
		expect(t, a, token, "principal:user_1")
		issuer.set(keysURL, nil)
		time.Sleep(keysUsable - time.Second)
		expect(t, a, token, "principal:user_1")
		time.Sleep(time.Second)
		expect(t, a, token, "503 service_unavailable")
		expect(t, a, "secret", "admin")
		issuer.wantRequests(t, 4)
		if !strings.Contains(log.String(), "connection refused") {
			t.Errorf("log = %q, want the cause", log)
		}

		issuer.set(keysURL, object{"keys": public(ecKey)})
		time.Sleep(fetchPause)
		expect(t, a, token, "principal:user_1")
	})
}

func TestIssuerDiscovery(t *testing.T) {
	const oauthURL = testIssuer + "/.well-known/oauth-authorization-server"
	for _, tt := range []struct{ name, url, issuer, keys, want string }{
		{"plain OAuth", oauthURL, testIssuer, keysURL, "principal:user_1"},
		{"another issuer", discoveryURL, "https://other.example.com", keysURL, "503"},
		{"keys in the clear", discoveryURL, testIssuer, "http://login.example.com/keys", "503"},
		{"no key set", discoveryURL, testIssuer, discoveryURL, "503"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a, issuer, _ := openAdmitting(t, "all")
				issuer.set("http://login.example.com/keys", object{"keys": public(ecKey)})
				issuer.set(discoveryURL, nil)
				issuer.set(tt.url, object{"issuer": tt.issuer, "jwks_uri": tt.keys})
				expect(t, a, sign(ecKey, dayClaims()), tt.want)
			})
		})
	}
}

func TestFlawedCertificateDoesNotSpoilAKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, issuer, _ := openAdmitting(t, "all")
		var published object
		if text, err := json.Marshal(rsaKey.Public()); err != nil || json.Unmarshal(text, &published) != nil {
			t.Fatal("the key is not JSON")
		}
		issuer.set(keysURL, object{"keys": []any{published.with(object{"x5c": []string{"AAAA"}, "x5t": "+/+/"})}})
		expect(t, a, sign(rsaKey, dayClaims()), "principal:user_1")
	})
}

func TestIssuerWithoutAUsableKeyIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, issuer, log := openAdmitting(t, "all")
		issuer.set(keysURL, object{"keys": []any{object{"kty": "oct", "k": "AAAA"}}})
		expect(t, a, sign(rsaKey, dayClaims()), invalid+"the token is signed by an unknown key")
		got := log.String()
		if !strings.Contains(got, "issuer has no usable key") || !strings.Contains(got, "keys[0]") {
			t.Errorf("log = %s", got)
		}
	})
}
