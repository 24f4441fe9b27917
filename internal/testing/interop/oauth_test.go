//go:build interop

package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

// answerNote is the upstream of testdata/notes.yaml.
func answerNote(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"id":%q}`, path.Base(r.URL.Path))
}

// The client is given the /mcp URL and nothing else.
func TestOAuthSignInFromABare401(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the caller's token went upstream")
		}
		answerNote(w, r)
	}))
	defer upstream.Close()
	address := freeAddress(t)
	resource := "http://" + address + "/mcp"
	issuer := start(t, node("issuer.mjs", resource))
	trust := save(t, "trust.json",
		fmt.Sprintf(`{"version": 1, "issuer": %q, "resource": %q, "admit": ["agent"]}`, issuer.url(t), resource))
	lockstep := startServe(t, nil, "--spec", "testdata/notes.yaml", "--upstream", upstream.URL,
		"--listen", address, "--oidc-identity-trust", trust, "--policy", "testdata/anything.cedar")
	lockstep.url(t)
	if strings.Contains(issuer.String(), "GET /") {
		t.Error("the server called the issuer before any token needed it")
	}

	for _, library := range libraries {
		t.Run(string(library), func(t *testing.T) {
			before := len(issuer.String())
			c := connect(t, connection{Library: library, URL: resource, Account: "agent", FirstScope: "notes:read"})
			if got := c.call("get_note", object{"id": "n1"}).Structured["id"]; got != "n1" {
				t.Errorf("id = %v, want n1", got)
			}
			// The write's 403 has the client sign in again, for the scope that it lacks.
			reading := len(issuer.String())
			c.call("create_note", object{"id": "n2"})
			if seen := issuer.String()[reading:]; !regexp.MustCompile(`GET /auth\?\S*notes%3Awrite`).MatchString(seen) {
				t.Errorf("for the write, the issuer saw\n%s\nwant a request for notes:write", seen)
			}
			steps := regexp.MustCompile(
				`(?s)GET /.well-known/.*POST /reg.*GET /auth\?\S*code_challenge_method=S256.*POST /token`)
			if seen := issuer.String()[before:]; !steps.MatchString(seen) {
				t.Errorf("the issuer saw\n%s\nwant discovery, registration, PKCE and a token request", seen)
			}

			err := c.do("connect", connection{Library: library, URL: resource, Account: "stranger"}, nil)
			if err == nil || !strings.Contains(err.Error(), "not_admitted") && !strings.Contains(err.Error(), "403") {
				t.Errorf("an account that is not admitted gets %v, want 403", err)
			}
		})
	}
	if n := strings.Count(lockstep.String(), "insufficient_scope"); n != len(libraries) {
		t.Errorf("%d missing scopes are logged, want one for each client", n)
	}
	if n := strings.Count(issuer.String(), "GET /jwks"); n != 1 {
		t.Errorf("the keys were fetched %d times, want once", n)
	}
	decision := regexp.MustCompile(`policy decision.*principal:agent.*client_id`)
	if log := lockstep.String(); !decision.MatchString(log) || strings.Contains(log, "eyJ") {
		t.Error("the log should name the actor and the client, and hold no token")
	}
}
