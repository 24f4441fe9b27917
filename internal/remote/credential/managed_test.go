package credential

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const resource = "https://live.example.com/mcp"

// An issuer is a token endpoint. Tests change its fields between requests.
type issuer struct {
	url                             string
	subject, organization, audience string
	lifetime                        time.Duration
	status                          int
	forms                           []url.Values
	issued                          []string
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{subject: "agent", organization: "org_7", audience: resource, lifetime: time.Hour}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		if id, secret, ok := r.BasicAuth(); ok {
			r.PostForm.Set("basic", id+":"+secret)
		}
		i.forms = append(i.forms, r.PostForm)
		w.Header().Set("Content-Type", "application/json")
		if i.status != 0 {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(i.status)
			fmt.Fprintf(w, `{"error":"bad %s","error_description":%[1]q}`, r.FormValue("subject_token"))
			return
		}
		encode := base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub":%q,"org_id":%q,"aud":%q,"exp":%d,"jti":"%d"}`,
			i.subject, i.organization, i.audience, time.Now().Add(i.lifetime).Unix(), len(i.issued))
		token := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(claims) + ".c2ln"
		i.issued = append(i.issued, token)
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer"}`, token)
	}))
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func (i *issuer) open(t *testing.T, e Exchange, slot Slot) *Source {
	t.Helper()
	e.TokenEndpoint, e.Resource = i.url, resource
	if e.Grant == "" {
		e.Grant = TokenExchange
	}
	if e.Secret.Provider == "" {
		t.Setenv("PROFILE", "planted-profile")
		e.Secret = Auth{Provider: "token", Source: &TokenSource{Env: "PROFILE"}}
	}
	s, err := e.OpenManaged("org_7", slot)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// expectNth checks that s gives the nth token issued, and that no more were.
func (i *issuer) expectNth(t *testing.T, s *Source, n int) string {
	t.Helper()
	got := next(t, s)
	if len(i.issued) != n || got != i.issued[n-1] {
		t.Fatalf("got %q after %d exchanges, want token %d", got, len(i.issued), n)
	}
	return got
}

func TestGrants(t *testing.T) {
	for grant, want := range map[Grant]string{
		TokenExchange: "client_id=desk&grant_type=urn:ietf:params:oauth:grant-type:token-exchange" +
			"&resource=" + resource +
			"&subject_token=planted-profile&subject_token_type=urn:ietf:params:oauth:token-type:access_token",
		ClientCredentials: "basic=desk:planted-profile&grant_type=client_credentials&resource=" + resource,
	} {
		i := newIssuer(t)
		s := i.open(t, Exchange{Grant: grant, ClientID: "desk"}, Slot{})
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() { next(t, s) })
		}
		callers.Wait()
		i.expectNth(t, s, 1)
		if got, _ := url.QueryUnescape(i.forms[0].Encode()); got != want {
			t.Errorf("%s sent %s", grant, got)
		}
	}
}

func TestRenewalMargin(t *testing.T) {
	for lifetime, want := range map[time.Duration]time.Duration{
		time.Hour:        30 * time.Second,
		20 * time.Second: 10 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			token := Token{}.until(time.Now().Add(lifetime))
			if got := token.expires.Sub(token.renew); got != want {
				t.Errorf("a token of %v renews %v early, want %v", lifetime, got, want)
			}
		})
	}
}

func TestRenewalRidesOutAnOutage(t *testing.T) {
	i := newIssuer(t)
	s := i.open(t, Exchange{}, Slot{})
	i.expectNth(t, s, 1)
	s.current.renew, i.status = time.Now(), http.StatusServiceUnavailable
	i.expectNth(t, s, 1)
	i.status = 0
	i.expectNth(t, s, 2)
	s.current.renew, s.current.expires, i.status = time.Now(), time.Now(), http.StatusServiceUnavailable
	expectError(t, s, "answered 503")
}

func TestRefusalEvictsOnlyTheCurrentToken(t *testing.T) {
	i := newIssuer(t)
	s := i.open(t, Exchange{}, Slot{})
	first := i.expectNth(t, s, 1)
	s.Refused(first)
	i.expectNth(t, s, 2)
	s.Refused(first)
	i.expectNth(t, s, 2)
}

func TestTheLastTokensOfEachSourceStaySecret(t *testing.T) {
	known, busy, quiet := Known{Kept: 2}, &Source{}, &Source{}
	forms := func(token Token) []string { return []string{token.Value} }
	known.Note(quiet, Token{Value: "other"}, forms)
	for _, value := range []string{"first", "second", "third", "third", ""} {
		known.Note(busy, Token{Value: value}, forms)
		known.Secrets() // which must not stay as it is now
	}
	if got := known.Secrets().Text("first second third other"); got != "first [redacted] [redacted] [redacted]" {
		t.Errorf("the tokens read %q", got)
	}
}

func TestAnswersThatAreRefused(t *testing.T) {
	for want, change := range map[string]func(*issuer){
		"audience is not":        func(i *issuer) { i.audience = "https://other.example.com/mcp" },
		"organization org_7":     func(i *issuer) { i.organization = "org_8" },
		"not a JWT":              func(i *issuer) { i.subject = "" },
		"so did its replacement": func(i *issuer) { i.lifetime = -time.Minute },
		"status 400":             func(i *issuer) { i.status = http.StatusBadRequest },
		"status 307":             func(i *issuer) { i.status = http.StatusTemporaryRedirect },
	} {
		i := newIssuer(t)
		change(i)
		expectError(t, i.open(t, Exchange{}, Slot{}), want)
	}
}

func TestChangedIdentityFailsUntilRestart(t *testing.T) {
	for _, change := range []func(*issuer){
		func(i *issuer) { i.subject = "admin" },
		func(i *issuer) { i.organization = "org_8" },
	} {
		i := newIssuer(t)
		s := i.open(t, Exchange{}, Slot{})
		s.Refused(i.expectNth(t, s, 1))
		change(i)
		expectError(t, s, "restart")
		i.subject, i.organization = "agent", "org_7"
		expectError(t, s, "restart")
	}
}

func TestExpiryOfTheProfileCredentialRenewsBoth(t *testing.T) {
	i := newIssuer(t)
	expiry := time.Now().Add(10 * time.Minute).Truncate(time.Second)
	auth, _ := helperAuth(t, printed(`,"expires_at":"`+expiry.Format(time.RFC3339)+`"`))
	s := i.open(t, Exchange{Secret: auth}, Slot{})
	i.expectNth(t, s, 1)
	if !s.current.renew.Equal(expiry) {
		t.Errorf("renewal is at %v, want %v", s.current.renew, expiry)
	}
	s.current.renew, i.status = time.Now(), http.StatusUnauthorized
	expectError(t, s, "is run again")
	i.status = 0
	i.expectNth(t, s, 2)
	if got := i.forms[2].Get("subject_token"); got != "run-2" {
		t.Errorf("after a refusal the subject token is %q", got)
	}
}

func TestStoredProfileSharesItsCacheWithinAGeneration(t *testing.T) {
	i := newIssuer(t)
	slot := Slot{t.TempDir(), OwnerProfile, "work"}
	start := func() *Source { return i.open(t, Exchange{Secret: storedAuth}, slot) }
	if err := slot.Write("planted", i.url, false); err != nil {
		t.Fatal(err)
	}
	a, b := start(), start()
	first := i.expectNth(t, a, 1)
	i.expectNth(t, b, 1)
	a.Refused(first)
	i.expectNth(t, a, 2)
	b.Refused(first) // must leave the newer token in the file
	second := i.expectNth(t, b, 2)

	if err := slot.Write("planted-2", i.url, true); err != nil {
		t.Fatal(err)
	}
	i.expectNth(t, start(), 3)
	if err := slot.Remove(); err != nil {
		t.Fatal(err)
	}
	a.Refused(second)
	i.expectNth(t, a, 4)
	left, _ := os.ReadDir(filepath.Join(slot.Home, "credentials"))
	if len(left) > 0 || i.forms[3].Get("subject_token") != "planted" {
		t.Errorf("left %v, having sent %v", left, i.forms[3])
	}
}
