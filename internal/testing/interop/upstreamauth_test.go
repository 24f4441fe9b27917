//go:build interop && unix

package interop

import (
	"fmt"
	"testing"
)

// TestGiteaByActor has Gitea judge where its own document puts a credential.
func TestGiteaByActor(t *testing.T) {
	gitea, token := startGitea(t)
	spec := save(t, "gitea.json", string(download(t, gitea+"/swagger.v1.json")))
	auth := save(t, "auth.yaml", fmt.Sprintf(`version: 1
prefix: "token "
actors:
  agent: {provider: token, source: {file: %q}}
  basic: {provider: token, source: {file: %[1]q}, username: agent}
  stale: {provider: token, source: {env: STALE}}
`, save(t, "token", token+"\n")))
	const tokens = `{"agent":"of-agent","basic":"of-basic","stale":"of-stale","other":"of-other"}`
	url := serve(t, []string{"STALE=no-longer-valid", "LOCKSTEP_BEARER_TOKENS_JSON=" + tokens},
		"--spec", spec, "--upstream", gitea+"/api/v1", "--upstream-auth", auth, "--groups", "user")
	as := func(actor string) *client { return connect(t, connection{URL: url + "/mcp", Token: "of-" + actor}) }
	for _, actor := range []string{"agent", "basic"} {
		if got := as(actor).call("user_get_current", object{}).Structured["login"]; got != "agent" {
			t.Errorf("Gitea takes %s for %v", actor, got)
		}
	}
	for actor, want := range map[string]int{"stale": 401, "other": 403} {
		if got := as(actor).refused("user_get_current", object{}); got.Status != want {
			t.Errorf("%s gets %+v, want %d", actor, got, want)
		}
	}
}
