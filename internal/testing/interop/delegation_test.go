//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// verifying returns an upstream that trusts the keys at a URL. A note's id is the
// subject and the token that the upstream was shown.
func verifying(t *testing.T, keysURL, audience string) string {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		var keys jose.JSONWebKeySet
		var claims jwt.Claims
		parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256, jose.ES256})
		if err != nil || json.Unmarshal(download(t, keysURL), &keys) != nil || parsed.Claims(keys, &claims) != nil ||
			claims.Validate(jwt.Expected{AnyAudience: []string{audience}}) != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"%s %s"}`, claims.Subject, token)
	}))
	t.Cleanup(upstream.Close)
	return upstream.URL
}

func TestUpstreamKnowsTheUser(t *testing.T) {
	for _, provider := range []string{"token_exchange", "assertion"} {
		t.Run(provider, func(t *testing.T) {
			address := freeAddress(t)
			resource := "http://" + address + "/mcp"
			issuer := start(t, node("issuer.mjs", resource))
			keys, prefix, exchanges := issuer.url(t)+"/jwks", "", 2
			settings := fmt.Sprintf(`token_endpoint: "%s/token", client_id: gateway,
  secret: {provider: token, source: {env: SECRET}}`, issuer.url(t))
			if provider == "assertion" {
				key := run(t, exec.Command("openssl", "genpkey",
					"-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256"))
				keys, prefix, exchanges = "http://"+address+"/.well-known/jwks.json", "principal:", 0
				settings = fmt.Sprintf("key: %q", save(t, "key.pem", key))
			}
			auth := fmt.Sprintf(`{version: 1, actors: {"*": {provider: %s, audience: notes, %s}}}`, provider, settings)
			trust := fmt.Sprintf(`{"version": 1, "issuer": %q, "resource": %q, "admit": ["u1", "u2"]}`,
				issuer.url(t), resource)
			serve(t, []string{"SECRET=a b+c"}, "--spec", "testdata/notes.yaml", "--listen", address,
				"--upstream", verifying(t, keys, "notes"), "--upstream-auth", save(t, "auth.yaml", auth),
				"--oidc-identity-trust", save(t, "trust.json", trust), "--policy", "testdata/anything.cedar")
			for _, account := range []string{"u1", "u2"} {
				c := connect(t, connection{URL: resource, Account: account})
				for range 3 {
					want := prefix + account + " [redacted]"
					if got := c.call("get_note", object{"id": "n1"}).Structured["id"]; got != want {
						t.Errorf("the upstream saw %v, want %s", got, want)
					}
				}
			}
			if n := strings.Count(issuer.String(), "exchanged for"); n != exchanges {
				t.Errorf("%d exchanges, want %d", n, exchanges)
			}
		})
	}
}
