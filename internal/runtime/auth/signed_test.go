package auth

import (
	"crypto/sha256"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
)

const invalid = "401 unauthorized: "

var signedTrustDoc = object{"version": 1, "issuer": "ops", "audience": "notes", "keys": public(ecKey)}

func signedClaims() object {
	return object{"iss": "ops", "aud": "notes", "sub": "agent", "iat": in(0), "exp": in(600)}
}

func openSigned(t *testing.T) *Authenticator {
	a, _ := open(t, Config{DataTokenTrust: writeJSON(t, t.TempDir(), "trust.json", signedTrustDoc)})
	return a
}

func TestSignedTokenClaims(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := openSigned(t)
		for _, tt := range []struct {
			change object
			want   string
		}{
			{nil, "principal:agent"},
			{object{"aud": []string{"other", "notes"}}, "principal:agent"},
			{object{"exp": in(60)}, "principal:agent"},
			{object{"exp": in(86400)}, "principal:agent"},
			{object{"iat": in(30), "nbf": in(30)}, "principal:agent"},
			{object{"exp": in(59)}, invalid + "the token's lifetime"},
			{object{"exp": in(86401)}, invalid + "the token's lifetime"},
			{object{"exp": 1e300}, invalid + "the token's lifetime"},
			{object{"iat": in(31)}, invalid + "the token is not valid yet"},
			{object{"nbf": in(1)}, invalid + "the token is not valid yet"},
			{object{"iat": in(-600), "exp": in(0)}, invalid + "the token has expired"},
			{object{"iss": "other"}, invalid + "the token's issuer"},
			{object{"aud": "other notes"}, invalid + "the token is for another audience"},
			{object{"aud": nil}, invalid + "the token is for another audience"},
			{object{"sub": nil}, invalid + "the token has no sub"},
			{object{"iat": nil}, invalid + "the token needs"},
			{object{"exp": nil}, invalid + "the token needs"},
			{object{"exp": "never"}, invalid + "the token's claims are malformed"},
			{object{"pad": strings.Repeat("x", maxTokenBytes)}, invalid + "the bearer token is not valid"},
		} {
			expect(t, a, sign(ecKey, signedClaims().with(tt.change)), tt.want)
		}
	})
}

func TestBadSignatures(t *testing.T) {
	a := openSigned(t)
	payload := must(json.Marshal(signedClaims()))
	good := sign(ecKey, signedClaims())
	expect(t, a, good, "principal:agent")
	parts, encode := strings.Split(good, "."), base64.RawURLEncoding.EncodeToString
	for _, token := range []string{
		sign(otherEC, signedClaims()),
		sign(renamed(otherEC, "e1"), signedClaims()),
		sign(renamed(otherEC, ""), signedClaims()),
		sign(renamed(rsaKey, "e1"), signedClaims()),
		signPayload(jose.HS256, jose.JSONWebKey{KeyID: "e1", Key: make([]byte, 32)}, payload),
		signPayload(jose.ES256, ecKey, append([]byte(`{"sub":"admin",`), payload[1:]...)),
		encode([]byte(`{"alg":"none","kid":"e1"}`)) + "." + parts[1] + ".",
		parts[0] + "." + encode(must(json.Marshal(signedClaims().with(object{"sub": "admin"})))) + "." + parts[2],
	} {
		expect(t, a, token, invalid)
		expect(t, a, token, invalid)
		if _, remembered := a.verified.Get(sha256.Sum256([]byte(token))); remembered {
			t.Errorf("%s is remembered", token)
		}
	}
}

func TestRememberedTokenExpiresOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, token := openSigned(t), sign(ecKey, signedClaims())
		expect(t, a, token, "principal:agent")
		time.Sleep(600*time.Second - time.Millisecond)
		expect(t, a, token, "principal:agent")
		time.Sleep(time.Millisecond)
		expect(t, a, token, invalid+"the token has expired")
	})
}

func TestScopesCarriedByTokens(t *testing.T) {
	a := openSigned(t)
	for _, tt := range []struct {
		claims object
		want   []string
	}{
		{nil, nil},
		{object{"scope": ""}, []string{}},
		{object{"scp": []string{}}, []string{}},
		{object{"scope": "a:read  b"}, []string{"a:read", "b"}},
		{object{"scope": []string{"a", "b"}}, []string{"a", "b"}},
		{object{"scp": "a b"}, []string{"a", "b"}},
	} {
		claims := signedClaims().with(tt.claims).with(object{"client_id": "desk"})
		caller, refusal := present(a, "Bearer "+sign(ecKey, claims))
		if refusal != nil || !caller.Identity || caller.ClientID != "" || !reflect.DeepEqual(caller.Scopes, tt.want) {
			t.Errorf("%v gives %#v, %v, want scopes %#v", tt.claims, caller, refusal, tt.want)
		}
	}
}

func TestBadSignedTrust(t *testing.T) {
	for want, change := range map[string]object{
		"version must be 1":             {"version": 2},
		"version has the wrong type":    {"version": "1"},
		"issuer is required":            {"issuer": nil},
		"audience is required":          {"audience": nil},
		`unknown field "audiences"`:     {"audiences": "x"},
		"keys is empty":                 {"keys": nil},
		"keys[0]: it is not a public":   {"keys": []jose.JSONWebKey{ecKey}},
		"keys[0]: kid is required":      {"keys": public(renamed(ecKey, ""), otherEC)},
		`keys[1]: kid "e1" is repeated`: {"keys": public(ecKey, renamed(otherEC, "e1"))},
		"the file is over the limit":    {"issuer": strings.Repeat("x", maxFileBytes)},
	} {
		_, err := New(Config{DataTokenTrust: writeJSON(t, t.TempDir(), "trust.json", signedTrustDoc.with(change))})
		wantError(t, err, "trust.json: "+want)
	}
}

func TestGeneratedKeysSignAndRotate(t *testing.T) {
	dir := t.TempDir()
	first, second, trust := filepath.Join(dir, "1.json"), filepath.Join(dir, "2.json"), filepath.Join(dir, "trust.json")
	must(GenerateKey(first, trust, "ops", "notes"))
	_, err := GenerateKey(first, trust, "", "")
	wantError(t, err, "1.json")
	_, err = GenerateKey(second, trust, "other", "")
	wantError(t, err, `is for issuer "ops"`)
	must(GenerateKey(second, trust, "", ""))

	a, _ := open(t, Config{DataTokenTrust: trust})
	for _, path := range []string{first, second} {
		token := must(must(ReadSigner(path)).Sign("agent", time.Minute, object{"scope": "a b"}))
		caller, refusal := present(a, "Bearer "+token)
		if refusal != nil || caller.Actor != "principal:agent" || len(caller.Scopes) != 2 {
			t.Errorf("%s gives %+v, %v", path, caller, refusal)
		}
		if mode := must(os.Stat(path)).Mode(); runtime.GOOS != "windows" && mode != fs.FileMode(0o600) {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
	if entries := must(os.ReadDir(dir)); len(entries) != 3 {
		t.Errorf("files = %v, want the two keys and the trust file", entries)
	}
}
