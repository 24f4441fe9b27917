package auth

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
)

// documentedTrust returns the trust file under a heading of the manual.
func documentedTrust(t *testing.T, provider string) object {
	t.Helper()
	page := must(os.ReadFile("../../../docs/providers.md"))
	block := regexp.MustCompile("(?s)\n## " + provider + "\n.*?```json\n(.*?)```").FindSubmatch(page)
	var trust object
	if block == nil || json.Unmarshal(block[1], &trust) != nil {
		t.Fatalf("the manual has no trust file for %s", provider)
	}
	return trust
}

// openProvider trusts an issuer that is faked under its own URL.
func openProvider(t *testing.T, trust object) (*Authenticator, *logBuffer) {
	_, fake, _ := openAdmitting(t, "all")
	issuer := trust["issuer"].(string)
	discovery := strings.TrimSuffix(issuer, "/") + "/.well-known/openid-configuration"
	fake.set(discovery, object{"issuer": issuer, "jwks_uri": keysURL})
	return open(t, Config{OIDCTrust: writeJSON(t, t.TempDir(), "trust.json", trust), Scopes: []string{"notes.read"}})
}

// Each token has the claims that its provider documents for an access token.
func TestTheManualsTrustFilesTakeTheirProvidersTokens(t *testing.T) {
	const app, cognitoClient = "22222222-2222-2222-2222-222222222222", "1example23456789"
	for provider, tt := range map[string]struct {
		claims, refused object
		// asked is the scope that a client is told to ask for.
		client, asked string
	}{
		"Keycloak": {
			object{"aud": []string{testResource, "account"}, "azp": "desk", "typ": "Bearer",
				"scope": "profile notes.read", "realm_access": object{"roles": []string{"editors"}}},
			object{"aud": "account"}, "desk", "notes.read",
		},
		"Entra": {
			object{"aud": app, "azp": "desk", "ver": "2.0", "scp": "notes.read", "roles": []string{"editors"}},
			object{"aud": "00000003-0000-0000-c000-000000000000"}, "desk", "api://" + app + "/notes.read",
		},
		"Auth0": {
			object{"aud": []string{testResource, "https://example.auth0.com/userinfo"}, "azp": "desk",
				"scope": "openid notes.read", "https://notes.example.com/roles": []string{"editors"}},
			object{"aud": "desk"}, "desk", "notes.read",
		},
		"Okta": {
			object{"aud": "api://default", "ver": 1, "cid": "desk", "uid": "00u1",
				"scp": []string{"openid", "notes.read"}, "groups": []string{"editors"}},
			object{"aud": "desk"}, "desk", "notes.read",
		},
		"Cognito": {
			object{"client_id": cognitoClient, "token_use": "access", "version": 2,
				"scope": "openid notes/notes.read", "cognito:groups": []string{"editors"}},
			object{"client_id": "another"}, cognitoClient, "notes/notes.read",
		},
	} {
		t.Run(provider, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				trust := documentedTrust(t, provider)
				a, _ := openProvider(t, trust)
				claims := tt.claims.with(object{"iss": trust["issuer"], "sub": "u1", "iat": in(0), "exp": in(3600)})
				token := sign(rsaKey, claims)
				caller, refusal := present(a, "Bearer "+token)
				if refusal != nil {
					t.Fatal(refusal)
				}
				if caller.Actor != "principal:u1" || caller.ClientID != tt.client || caller.Token != token ||
					caller.Claims["sub"] != "u1" || !slices.Equal(caller.Groups, []string{"editors"}) ||
					!slices.Contains(caller.Scopes, "notes.read") {
					t.Errorf("caller = %+v", caller)
				}
				expect(t, a, sign(rsaKey, claims.with(tt.refused)), invalid+"the token is for another audience")

				_, metadata := a.Metadata()
				if !strings.Contains(string(metadata), `"scopes_supported":["`+tt.asked+`"]`) {
					t.Errorf("metadata = %s, want the scope %s", metadata, tt.asked)
				}
				want := `Bearer error="insufficient_scope", scope="` + tt.asked +
					`", resource_metadata="https://notes.example.com/.well-known/oauth-protected-resource/mcp"`
				if got := a.InsufficientScope([]string{"notes.read"}).Header.Get("WWW-Authenticate"); got != want {
					t.Errorf("challenge = %s, want %s", got, want)
				}
			})
		})
	}
}

var plainTrust = object{"version": 1, "issuer": testIssuer, "resource": testResource, "admit": "all"}

func TestAClientStandsOnlyForAStatedAudienceThatIsMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const other = invalid + "the token is for another audience"
		a, _ := openProvider(t, plainTrust)
		expect(t, a, sign(rsaKey, oidcClaims().with(object{"aud": nil, "client_id": testResource})), other)
		a, _ = openProvider(t, plainTrust.with(object{"audience": "desk"}))
		expect(t, a, sign(rsaKey, oidcClaims().with(object{"client_id": "desk"})), other)
		expect(t, a, sign(rsaKey, oidcClaims().with(object{"aud": nil})), other)
		idToken := sign(rsaKey, oidcClaims().with(object{"aud": "desk", "token_use": "id"}))
		expect(t, a, idToken, invalid+"the token is an ID")
	})
}

func TestEveryAlgorithm(t *testing.T) {
	private := map[jose.SignatureAlgorithm]any{
		"ES256": ecKey.Key,
		"ES384": must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		"ES512": must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader)),
		"EdDSA": ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)),
	}
	for _, name := range strings.Fields("RS256 RS384 RS512 PS256 PS384 PS512") {
		private[jose.SignatureAlgorithm(name)] = rsaKey.Key
	}
	synctest.Test(t, func(t *testing.T) {
		payload := must(json.Marshal(dayClaims()))
		for algorithm, key := range private {
			a, issuer, _ := openAdmitting(t, "all")
			jwk := jose.JSONWebKey{Key: key, KeyID: "k"}
			issuer.set(keysURL, object{"keys": public(otherEC, jwk)})
			expect(t, a, signPayload(algorithm, jwk, payload), "principal:user_1")
		}

		a, issuer, _ := openAdmitting(t, "all")
		stated := jose.JSONWebKey{Key: rsaKey.Key, KeyID: "k", Algorithm: "PS256"}
		issuer.set(keysURL, object{"keys": public(stated)})
		expect(t, a, signPayload(jose.PS256, stated, payload), "principal:user_1")
		expect(t, a, signPayload(jose.RS256, stated, payload), invalid+"the token's signature")
	})
}

func TestALoneKeyNeedsNoID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, issuer, _ := openAdmitting(t, "all")
		first, second := renamed(ecKey, ""), renamed(otherEC, "")
		expect(t, a, sign(first, dayClaims()), invalid+"the token is signed by an unknown key") // one of several

		for _, published := range []jose.JSONWebKey{first, second, ecKey} {
			issuer.set(keysURL, object{"keys": public(published)})
			time.Sleep(fetchPause)
			expect(t, a, sign(renamed(published, ""), dayClaims()), "principal:user_1")
			expect(t, a, sign(renamed(published, "e1"), dayClaims()), "principal:user_1")
		}
		expect(t, a, sign(second, dayClaims()), invalid)
	})
}

func TestGroupsClaim(t *testing.T) {
	trust := writeJSON(t, t.TempDir(), "trust.json", signedTrustDoc.with(object{"groups_claim": "a.b.c"}))
	must(GenerateKey(filepath.Join(t.TempDir(), "key.json"), trust, "", "")) // which rewrites the file
	a, _ := open(t, Config{DataTokenTrust: trust})
	for _, tt := range []struct {
		claims object
		want   string
	}{
		{nil, "[]"},
		{object{"a": object{"b": object{"c": []string{"x", "y z"}}}}, `["x" "y z"]`},
		{object{"a": object{"b.c": "x y"}}, `["x y"]`},
		{object{"a": object{"b": 1}, "a.b": object{"c": []string{"x"}}}, `["x"]`},
		{object{"a.b.c": []any{"x", 1}}, "the token's a.b.c claim is not a list of names"},
		{object{"_claim_names": object{"a.b.c": "src1"}}, "the token refers elsewhere"},
	} {
		caller, refusal := present(a, "Bearer "+sign(ecKey, signedClaims().with(tt.claims)))
		got := fmt.Sprintf("%q", caller.Groups)
		if refusal != nil {
			got = refusal.Message
		}
		if !strings.HasPrefix(got, tt.want) {
			t.Errorf("%v gives %s, want %s", tt.claims, got, tt.want)
		}
	}
}

func TestAnOIDCTokenWithoutScopesHoldsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for check, want := range map[any][2]bool{
			nil:          {true, true},
			"if_present": {false, true},
			"never":      {false, false},
		} {
			a, _ := openProvider(t, plainTrust.with(object{"scope_check": check}))
			without, _ := present(a, "Bearer "+sign(rsaKey, oidcClaims()))
			with, _ := present(a, "Bearer "+sign(rsaKey, oidcClaims().with(object{"scope": "a"})))
			if held := [2]bool{without.Scopes != nil, with.Scopes != nil}; held != want || without.Actor == "" {
				t.Errorf("scope_check %v: held to scopes: %v, want %v", check, held, want)
			}
		}
	})
}

func TestTheLogSaysWhyATokenWasRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _, log := openAdmitting(t, []string{"user_1"})
		shared := jose.JSONWebKey{Key: make([]byte, 32)}
		with := func(change object) string { return sign(rsaKey, dayClaims().with(change)) }
		for want, token := range map[string]string{
			"neither a static token nor a signed JWT": "an-opaque-token",
			`alg \"HS256\" is not one of`:             signPayload(jose.HS256, shared, nil),
			`got [\"elsewhere\"]`:                     with(object{"aud": "elsewhere"}),
			`iss \"https://other.example.com\"`:       with(object{"iss": "https://other.example.com"}),
			"the token has expired":                   with(object{"iat": in(-9), "exp": in(-1)}),
			`kid \"r2\"`:                              sign(otherRSA, dayClaims()),
			"signature is not valid":                  sign(renamed(otherRSA, "r1"), dayClaims()),
			`sub \"user_2\"`:                          with(object{"sub": "user_2"}),
			"bytes)":                                  with(object{"iss": strings.Repeat("x", 10_000)}),
		} {
			before := len(log.String())
			_, _ = present(a, "Bearer "+token)
			line := log.String()[before:]
			if !strings.Contains(line, want) || strings.Contains(line, token[len(token)-12:]) || len(line) > 500 {
				t.Errorf("log = %s, want a short line with %s and no token", line, want)
			}
		}
	})
}

func TestCustomSourceBesideOIDC(t *testing.T) {
	cfg, _ := oidcConfig(t, nil, nil)
	cfg.Custom = func(r *http.Request) (call.Caller, error) {
		switch header := r.Header.Get("Authorization"); header {
		case "Key locked":
			return call.Caller{}, fault.New(fault.Forbidden, "locked")
		case "", "Bearer wrong":
			return call.Caller{}, errors.New("no such key as " + header)
		}
		return call.Caller{Actor: "custom"}, nil
	}
	a, log := open(t, cfg)
	expect(t, a, "secret", "admin")
	expect(t, a, sign(rsaKey, oidcClaims()), "principal:agent")
	expect(t, a, "a-key", "custom")
	expect(t, a, sign(rsaKey, oidcClaims().with(object{"iss": "ours"})), "custom")
	expect(t, a, sign(rsaKey, oidcClaims().with(object{"aud": "other"})), invalid) // no second opinion
	expect(t, a, "wrong", invalid+"a valid credential is needed")
	if _, refusal := present(a, "Key locked"); refusal.Code != fault.Forbidden {
		t.Errorf("refusal = %+v, want the program's own", refusal)
	}
	if _, refusal := present(a); !strings.HasSuffix(refusal.Header.Get("WWW-Authenticate"), `resource/mcp"`) {
		t.Errorf("refusal = %+v, want a challenge that leads to the metadata", refusal)
	}
	if strings.Contains(log.String(), "wrong") {
		t.Errorf("the log shows a credential: %s", log)
	}
}

func TestAReplacementKeepsWhatWasLearnt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, issuer, _ := openAdmitting(t, "all")
		expect(t, first, sign(rsaKey, dayClaims()), "principal:user_1")
		issuer.set(keysURL, nil)
		trust := writeJSON(t, t.TempDir(), "trust.json", plainTrust.with(object{"admit": []string{"user_2"}}))
		second, _ := open(t, Config{OIDCTrust: trust, Previous: first})
		expect(t, second, sign(rsaKey, dayClaims().with(object{"sub": "user_2"})), "principal:user_2")
		expect(t, second, sign(rsaKey, dayClaims()), "403 not_admitted")

		cfg, dir := oidcConfig(t, nil, object{"principals": []object{}})
		cfg.Previous, _ = open(t, cfg)
		writeJSON(t, dir, "admission.json", admissionDoc(4))
		second, _ = open(t, cfg)
		expect(t, second, sign(rsaKey, oidcClaims()), "403 not_admitted")
	})
}
