package auth

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const (
	testIssuer   = "https://login.example.com"
	testResource = "https://notes.example.com/mcp"
)

var oidcTrustDoc = object{
	"version": 1, "issuer": testIssuer, "resource": testResource,
	"organization": "org_7", "admission_file": "admission.json",
}

func admissionDoc(revision int) object {
	now := time.Now()
	return object{
		"version": 1, "issuer": testIssuer, "resource": testResource, "revision": revision,
		"captured_at": now, "expires_at": now.Add(5 * time.Minute),
		"keys": public(rsaKey), "principals": []object{{"subject": "user_1", "principal_id": "agent"}},
	}
}

func oidcClaims() object {
	return object{
		"iss": testIssuer, "aud": testResource, "sub": "user_1", "org_id": "org_7", "iat": in(0), "exp": in(300),
	}
}

// oidcConfig has all three sources, and returns the directory of their files.
func oidcConfig(t *testing.T, trust, admission object) (Config, string) {
	dir := t.TempDir()
	writeJSON(t, dir, "admission.json", admissionDoc(5).with(admission))
	return Config{
		Tokens:         map[string]string{"admin": "secret"},
		DataTokenTrust: writeJSON(t, dir, "signed.json", signedTrustDoc),
		OIDCTrust:      writeJSON(t, dir, "oidc.json", oidcTrustDoc.with(trust)),
	}, dir
}

func TestOIDCTokenClaims(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, _ := oidcConfig(t, nil, nil)
		a, _ := open(t, cfg)
		for _, tt := range []struct {
			change object
			want   string
		}{
			{nil, "principal:agent"},
			{object{"aud": []string{testResource}}, "principal:agent"},
			{object{"exp": in(10)}, "principal:agent"},
			{object{"sub": "user_2"}, "403 not_admitted"},
			{object{"aud": []string{testResource, "other"}}, invalid + "the token has more than one audience"},
			{object{"aud": testResource + "/"}, invalid + "the token is for another audience"},
			{object{"iss": testIssuer + "/"}, invalid + "the token's issuer"},
			{object{"org_id": "org_8"}, invalid + "the token is for another organization"},
			{object{"org_id": nil}, invalid + "the token is for another organization"},
			{object{"act": object{"sub": "user_2"}}, invalid + "delegated"},
			{object{"exp": in(301)}, invalid + "the token's lifetime"},
			{object{"nbf": in(10)}, invalid + "the token is not valid yet"},
		} {
			expect(t, a, sign(rsaKey, oidcClaims().with(tt.change)), tt.want)
		}
		// The issuer picks one verifier, and the other's keys are not tried.
		expect(t, a, sign(ecKey, oidcClaims()), invalid+"the token is signed by an unknown key")
		expect(t, a, sign(rsaKey, signedClaims()), invalid+"the token is signed by an unknown key")

		for want, change := range map[string]object{
			"":     nil,
			"desk": {"client_id": "desk", "azp": "web"},
			"web":  {"azp": "web"},
		} {
			caller, _ := present(a, "Bearer "+sign(rsaKey, oidcClaims().with(change)))
			if caller.ClientID != want || caller.Actor != "principal:agent" {
				t.Errorf("%v gives %+v, want client %q", change, caller, want)
			}
		}
	})
}

func TestOrganizationClaimCanBeNamed(t *testing.T) {
	cfg, _ := oidcConfig(t, object{"organization_claim": "tid"}, nil)
	a, _ := open(t, cfg)
	expect(t, a, sign(rsaKey, oidcClaims()), invalid)
	expect(t, a, sign(rsaKey, oidcClaims().with(object{"tid": "org_7"})), "principal:agent")
}

func TestChallengeAndMetadata(t *testing.T) {
	for _, tt := range []struct {
		path, advertised string
		paths            []string
	}{
		{"/mcp", "/mcp", []string{MetadataPrefix, MetadataPrefix + "/mcp"}},
		{"", "", []string{MetadataPrefix}},
		{"/", "", []string{MetadataPrefix}},
		{"/a%20b/mcp", "/a%20b/mcp", []string{MetadataPrefix, MetadataPrefix + "/a b/mcp"}},
	} {
		id := "https://notes.example.com" + tt.path
		cfg, _ := oidcConfig(t, object{"resource": id}, object{"resource": id})
		a, _ := open(t, cfg)
		paths, body := a.Metadata()
		want := `{"resource":"` + id + `","authorization_servers":["https://login.example.com"],` +
			`"bearer_methods_supported":["header"]}`
		if !slices.Equal(paths, tt.paths) || string(body) != want || a.Resource().String() != id {
			t.Errorf("%s: metadata = %q, %s", id, paths, body)
		}
		const metadata = "https://notes.example.com/.well-known/oauth-protected-resource"
		challenge := `Bearer resource_metadata="` + metadata + tt.advertised + `"`
		for header, want := range map[string]string{
			"":           challenge,
			"Basic eA==": challenge,
			"Bearer x":   challenge + `, error="invalid_token"`,
		} {
			if _, refusal := present(a, header); challengeOf(refusal) != want {
				t.Errorf("%q is challenged with %q, want %q", header, challengeOf(refusal), want)
			}
		}
	}
}

func TestAdmissionFileIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, dir := oidcConfig(t, object{"max_token_seconds": 3600}, nil)
		a, log := open(t, cfg)
		wait := func(d time.Duration) {
			time.Sleep(d)
			a.RereadAdmissions()
			a.RereadAdmissions() // a second look logs nothing more
		}
		publish := func(revision int, change object) {
			writeJSON(t, dir, "admission.json", admissionDoc(revision).with(change))
			wait(time.Second)
		}
		token := sign(rsaKey, oidcClaims().with(object{"exp": in(3600)}))
		expect(t, a, token, "principal:agent")

		// One token throughout: that it verified once must decide nothing later.
		publish(6, object{"principals": []object{}})
		expect(t, a, token, "403 not_admitted")
		publish(7, object{"keys": public(otherRSA)})
		expect(t, a, token, invalid+"the token is signed by an unknown key")
		publish(8, object{"keys": public(renamed(otherRSA, "r1"))})
		expect(t, a, token, invalid+"the token's signature")
		deadline := time.Now().Add(5 * time.Minute)
		publish(9, object{"principals": []object{{"subject": "user_1", "principal_id": "renamed"}}})
		wait(time.Minute)
		expect(t, a, token, "principal:renamed")
		if strings.Contains(log.String(), "admission file") {
			t.Errorf("log = %s, want no problem with the file", log)
		}

		publish(9, nil)
		publish(8, nil)
		publish(10, object{"issuer": "https://other.example.com"})
		publish(10, object{"extra": true})
		if err := os.Remove(filepath.Join(dir, "admission.json")); err != nil {
			t.Fatal(err)
		}
		wait(time.Until(deadline) - time.Millisecond)
		expect(t, a, token, "principal:renamed")
		if n := strings.Count(log.String(), "admission file ignored"); n != 5 {
			t.Errorf("%d problems are logged, want each of 5 once:\n%s", n, log)
		}

		wait(time.Millisecond)
		expect(t, a, token, "503 service_unavailable")
		expect(t, a, sign(rsaKey, oidcClaims().with(object{"sub": "user_2"})), "503 service_unavailable")
		expect(t, a, sign(renamed(otherRSA, "r1"), oidcClaims()), invalid)
		expect(t, a, "secret", "admin")
		expect(t, a, sign(ecKey, signedClaims()), "principal:agent")
		publish(10, nil)
		expect(t, a, token, "principal:agent")
	})
}

func TestExpiredAdmissionFileStillStarts(t *testing.T) {
	expired := object{"captured_at": "2020-01-01T00:00:00Z", "expires_at": "2020-01-01T01:05:00+01:00"}
	cfg, _ := oidcConfig(t, nil, expired)
	a, _ := open(t, cfg)
	expect(t, a, sign(rsaKey, oidcClaims()), "503 service_unavailable")
}

func TestBadOIDCFiles(t *testing.T) {
	now := time.Now()
	later := now.Add(time.Hour)
	one := object{"subject": "s", "principal_id": "p"}
	for _, tt := range []struct {
		trust, admission object
		want             string
	}{
		{object{"version": nil}, nil, "oidc.json: version must be 1"},
		{object{"issuer": "http://login.example.com"}, nil, "issuer must be an https URL"},
		{object{"issuer": "http://127.0.0.1.example.com"}, nil, "issuer must be an https URL"},
		{object{"resource": "https://u:p@notes.example.com"}, nil, "resource must be an https URL"},
		{object{"resource": testResource + "#x"}, nil, "resource must have no query"},
		{object{"organization": nil}, nil, "organization is required"},
		{object{"admit": "all"}, nil, "exactly one of"},
		{object{"admission_file": nil}, nil, "exactly one of"},
		{object{"admission_file": nil, "admit": "any"}, nil, "admit must be"},
		{object{"admission_file": nil, "admit": "all", "max_admission_seconds": 5}, nil, "needs admission_file"},
		{object{"admission_file": "gone.json"}, nil, "gone.json"},
		{object{"max_token_seconds": 0}, nil, "max_token_seconds must be between"},
		{object{"audiences": "x"}, nil, `unknown field "audiences"`},
		{object{"scope_check": "no"}, nil, "scope_check must be"},
		{nil, object{"resource": "https://other.example.com"}, "admission.json: resource is not"},
		{nil, object{"revision": nil}, "revision is required"},
		{nil, object{"expires_at": nil}, "expires_at are required"},
		{nil, object{"expires_at": "tomorrow"}, "expires_at: "},
		{nil, object{"captured_at": now, "expires_at": now.Add(301 * time.Second)}, "at most 300 seconds"},
		{nil, object{"captured_at": later, "expires_at": later.Add(time.Minute)}, "in the future"},
		{nil, object{"keys": slices.Repeat(public(rsaKey), 5)}, "keys is over the limit of 4"},
		{nil, object{"principals": slices.Repeat([]object{one}, 1001)}, "principals is over the limit of 1000"},
		{nil, object{"principals": []object{one, one}}, `subject "s" is repeated`},
		{nil, object{"principals": []object{{"subject": "s"}}}, "principal_id are required"},
	} {
		cfg, _ := oidcConfig(t, tt.trust, tt.admission)
		_, err := New(cfg)
		wantError(t, err, tt.want)
	}

	cfg, dir := oidcConfig(t, nil, nil)
	writeJSON(t, dir, "signed.json", signedTrustDoc.with(object{"issuer": testIssuer}))
	_, err := New(cfg)
	wantError(t, err, "each source needs its own")
}
