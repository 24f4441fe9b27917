//go:build interop && unix

package interop

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// exchangeJSON sends a JSON body, or none, with a bearer token.
func exchangeJSON(t *testing.T, token, method, url string, body object) (status int, answer object) {
	t.Helper()
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body)
	}
	req, err := http.NewRequest(method, url, bytes.NewReader(text))
	check(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	text, err = io.ReadAll(resp.Body)
	check(t, err)
	if len(text) > 0 {
		check(t, json.Unmarshal(text, &answer))
	}
	return resp.StatusCode, answer
}

// A vaultIssuer is a Vault that gives its users identity tokens.
type vaultIssuer struct {
	t *testing.T
	// url ends in the API's version.
	url string
}

const vaultIssuerToken = "root-of-the-issuer"

func startVaultIssuer(t *testing.T) vaultIssuer {
	address := freeAddress(t)
	cmd := exec.Command(installed("bin/vault"), "server", "-dev", "-dev-no-store-token",
		"-dev-root-token-id="+vaultIssuerToken, "-dev-listen-address="+address)
	cmd.Env = append(cmd.Environ(), "HOME="+t.TempDir(), "CHECKPOINT_DISABLE=1")
	vault := start(t, cmd)
	vault.await(t, "its start", func() bool { return strings.Contains(vault.String(), "Root Token:") })

	v := vaultIssuer{t, "http://" + address + "/v1"}
	v.write("/sys/auth/userpass", object{"type": "userpass"})
	v.write("/sys/policies/acl/identity", object{"policy": `path "identity/oidc/token/*" { capabilities = ["read"] }`})
	v.write("/identity/oidc/key/main", object{"algorithm": "ES384", "allowed_client_ids": []string{"*"}})
	for _, audience := range []string{"tenants", "another-service"} {
		v.write("/identity/oidc/role/"+audience, object{
			"key": "main", "client_id": audience, "ttl": "1h",
			"template": `{"tenant": {{identity.entity.metadata.tenant}}, "groups": {{identity.entity.groups.names}}}`,
		})
	}
	return v
}

func (v vaultIssuer) do(token, method, path string, body object) object {
	v.t.Helper()
	status, answer := exchangeJSON(v.t, token, method, v.url+path, body)
	if status >= http.StatusMultipleChoices {
		v.t.Fatalf("Vault answers %s with %d: %v", path, status, answer)
	}
	return answer
}

func (v vaultIssuer) write(path string, body object) object {
	v.t.Helper()
	return v.do(vaultIssuerToken, http.MethodPost, path, body)
}

// user adds a user to a tenant, and returns its entity's id and a source of its tokens.
func (v vaultIssuer) user(name, tenant string) (id string, token func(audience string) string) {
	v.t.Helper()
	v.write("/auth/userpass/users/"+name, object{"password": "password", "token_policies": "identity"})
	login := v.write("/auth/userpass/login/"+name, object{"password": "password"})
	id = at(login, "auth", "entity_id").(string)
	v.write("/identity/entity/id/"+id, object{"metadata": object{"tenant": tenant}})
	return id, func(audience string) string {
		session := at(login, "auth", "client_token").(string)
		issued := v.do(session, http.MethodGet, "/identity/oidc/token/"+audience, nil)
		return at(issued, "data", "token").(string)
	}
}

func TestTenantsWithTokensFromVault(t *testing.T) {
	vault := startVaultIssuer(t)
	memberID, memberToken := vault.user("member", "north")
	adminID, adminToken := vault.user("admin", "north")
	outsiderID, outsiderToken := vault.user("outsider", "south")
	vault.write("/identity/group", object{"name": "admins", "member_entity_ids": []string{adminID, outsiderID}})
	member, admin, outsider := memberToken("tenants"), adminToken("tenants"), outsiderToken("tenants")

	address := freeAddress(t)
	trust := save(t, "trust.json", fmt.Sprintf(`{"version": 1, "issuer": %q, "resource": %q,
		"audience": "tenants", "groups_claim": "groups", "admit": "all"}`,
		vault.url+"/identity/oidc", "http://"+address))
	service := start(t, server(binary(t, "examples/tenants"), nil, "--listen", address, "--oidc-identity-trust", trust,
		"--policy", filepath.Join(checkout, "examples", "tenants", "policy.cedar"), "--tool-list", "permitted"))
	url := service.url(t)
	as := func(token string) *client { return connect(t, connection{URL: url + "/mcp", Token: token}) }

	asMember, asAdmin, asOutsider := as(member), as(admin), as(outsider)
	note := asMember.call("create_note", object{"tenant": "north", "text": "ours"}).Structured
	if note["owner"] != "principal:"+memberID || note["share_key"] != nil {
		t.Errorf("the member's note is %v", note)
	}
	if m, a := len(asMember.tools()), len(asAdmin.tools()); m != 4 || a != 5 {
		t.Errorf("the member sees %d tools and the admin %d, want 4 and 5", m, a)
	}

	for _, try := range []struct {
		tool, method, path string
		arguments, body    object
	}{
		{"list_notes", http.MethodGet, "", object{"tenant": "north"}, nil},
		{"create_note", http.MethodPost, "", object{"tenant": "north", "text": "x"}, object{"text": "x"}},
		{"get_note", http.MethodGet, "/1", object{"tenant": "north", "id": 1}, nil},
		{"edit_note", http.MethodPut, "/1", object{"tenant": "north", "id": 1, "text": "x"}, object{"text": "x"}},
		{"delete_note", http.MethodDelete, "/1", object{"tenant": "north", "id": 1}, nil},
	} {
		byRoute, _ := exchangeJSON(t, outsider, try.method, url+"/tenants/north/notes"+try.path, try.body)
		if byTool := asOutsider.refused(try.tool, try.arguments).Status; byRoute != 403 || byTool != 403 {
			t.Errorf("%s in another tenant gives %d by route and %d by tool, want 403", try.tool, byRoute, byTool)
		}
	}
	_, list := exchangeJSON(t, admin, http.MethodGet, url+"/tenants/north/notes", nil)
	first := at(list, "notes", 0)
	if at(first, "text") != "ours" || at(first, "share_key") == nil || at(list, "notes", 1) != nil {
		t.Errorf("the admin lists %v", list)
	}

	status, _ := exchangeJSON(t, memberToken("another-service"), http.MethodGet, url+"/tenants/north/notes", nil)
	if status != http.StatusUnauthorized {
		t.Errorf("a token for another service gets %d, want 401", status)
	}
	service.await(t, "the reason in the log", func() bool {
		return strings.Contains(service.String(), "another-service")
	})
}
