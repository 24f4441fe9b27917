package cli

import (
	"net/http"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/runtime/auth"
)

func TestTokenCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	run := func(args string, status int, want string) string {
		t.Helper()
		return expectRun(t, tokenCommand(), args, "", status, want)
	}
	run("", 2, "keygen, sign")
	run("sign --subject agent", 1, "token-key.json")
	run("keygen --audience notes", 0, "--data-token-trust token-trust.json")
	run("keygen", 1, "token-key.json")
	run("sign", 2, "--subject is required")
	run("sign --subject agent --ttl 25h", 2, "between 1m and 24h")
	run("sign --subject agent --claim sub=admin", 2, "the claim sub comes from")
	run("sign --subject agent --claim tenant", 2, "want NAME=VALUE")
	token := run(`sign --subject agent --ttl 24h --scope a,b --claim tenant=a=b,c --claim level=3 --claim code=007
		--claim zip="12345" --claim org={"id":true} --claim roles=x --claim roles=y`, 0, "\n")

	a, err := auth.New(auth.Config{DataTokenTrust: "token-trust.json"})
	if err != nil {
		t.Fatal(err)
	}
	holder := func(token string) call.Caller {
		header := http.Header{"Authorization": {"Bearer " + strings.TrimSpace(token)}}
		caller, refusal := a.Authenticate(&http.Request{Header: header})
		if caller.Actor != "principal:agent" {
			t.Errorf("the token gives %+v, %v", caller, refusal)
		}
		return caller
	}
	caller := holder(token)
	if held := holder(run("sign --subject agent --scope=", 0, "\n")); held.Scopes == nil {
		t.Errorf("an empty --scope gives %+v, which is held to no scopes", held)
	}
	for name, want := range map[string]string{
		"scope": `"a b"`, "tenant": `"a=b,c"`, "level": `3`, "code": `"007"`, "zip": `"12345"`,
		"org": `{"id":true}`, "roles": `["x","y"]`,
	} {
		if got := string(jsonval.Append(nil, caller.Claims[name])); got != want {
			t.Errorf("claim %s = %s, want %s", name, got, want)
		}
	}
}
