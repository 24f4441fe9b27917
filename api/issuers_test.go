package api_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/api"
)

type fields = map[string]any

const (
	libraryResource  = "https://library.example.com/mcp"
	libraryChallenge = `Bearer resource_metadata="https://library.example.com/.well-known/oauth-protected-resource/mcp"`
)

// issuerKeys cannot fail: the sizes are valid, and crypto/rand never errs.
var issuerKeys = sync.OnceValue(func() map[jose.SignatureAlgorithm]jose.JSONWebKey {
	r, _ := rsa.GenerateKey(rand.Reader, 2048)
	e, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	return map[jose.SignatureAlgorithm]jose.JSONWebKey{
		jose.RS256: {KeyID: "r", Key: r},
		jose.ES256: {KeyID: "e", Key: e},
	}
})

// A tokenIssuer is a source of identity credentials, and the options that trust it.
type tokenIssuer struct {
	t         *testing.T
	opts      api.Options
	algorithm jose.SignatureAlgorithm
	claims    fields
}

// token is for the actor principal:agent, unless changes say otherwise.
func (i tokenIssuer) token(changes fields) string {
	i.t.Helper()
	claims := fields{"sub": "agent", "iat": time.Now().Unix(), "exp": time.Now().Unix() + 240}
	maps.Copy(claims, i.claims)
	maps.Copy(claims, changes)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: i.algorithm, Key: issuerKeys()[i.algorithm]}, nil)
	if err != nil {
		i.t.Fatal(err)
	}
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	if err != nil {
		i.t.Fatal(err)
	}
	return token
}

func (i tokenIssuer) scoped(scope string) string { return i.token(fields{"scope": scope}) }

func publicKeys(algorithm jose.SignatureAlgorithm) []jose.JSONWebKey {
	key := issuerKeys()[algorithm]
	return []jose.JSONWebKey{key.Public()}
}

func signedIssuer(t *testing.T) tokenIssuer {
	trust := saveSetting(t, "trust.json", fields{
		"version": 1, "issuer": "ops", "audience": "library", "keys": publicKeys(jose.ES256),
	})
	return tokenIssuer{t, api.Options{DataTokenTrust: trust}, jose.ES256, fields{"iss": "ops", "aud": "library"}}
}

// admittingIssuer has an admission file that was captured at the given time.
func admittingIssuer(t *testing.T, resource string, captured time.Time) tokenIssuer {
	const issuer = "https://login.example.com"
	admission := saveSetting(t, "admission.json", fields{
		"version": 1, "issuer": issuer, "resource": resource, "revision": 1,
		"captured_at": captured, "expires_at": captured.Add(5 * time.Minute),
		"keys": publicKeys(jose.RS256), "principals": []fields{{"subject": "user_1", "principal_id": "agent"}},
	})
	trust := saveSetting(t, "trust.json", fields{
		"version": 1, "issuer": issuer, "resource": resource, "organization": "org", "admission_file": admission,
	})
	claims := fields{"iss": issuer, "aud": resource, "org_id": "org", "sub": "user_1"}
	return tokenIssuer{t, api.Options{OIDCTrust: trust}, jose.RS256, claims}
}

// publishingIssuer serves its keys on loopback, and counts its connections.
func publishingIssuer(t *testing.T) (tokenIssuer, *atomic.Int64) {
	url, connections := countingServer(t, func(w http.ResponseWriter, r *http.Request) {
		self := "http://" + r.Host
		_ = json.MarshalWrite(w, fields{"issuer": self, "jwks_uri": self + "/keys", "keys": publicKeys(jose.ES256)})
	})
	trust := saveSetting(t, "trust.json", fields{
		"version": 1, "issuer": url, "resource": libraryResource, "admit": []string{"agent"},
	})
	claims := fields{"iss": url, "aud": libraryResource}
	return tokenIssuer{t, api.Options{OIDCTrust: trust}, jose.ES256, claims}, connections
}

func countingServer(t *testing.T, handler http.HandlerFunc) (url string, connections *atomic.Int64) {
	connections = new(atomic.Int64)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, connections
}
