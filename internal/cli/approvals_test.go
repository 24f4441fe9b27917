package cli

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/api/apitest"
	items "github.com/lockstep/lockstep/examples/items/gen"
)

func TestApprovalsCommands(t *testing.T) {
	policy := filepath.Join(t.TempDir(), "policy.cedar")
	err := os.WriteFile(policy, []byte(`@approval("other") permit (principal, action, resource);
		permit (principal == Lockstep::Actor::"admin", action == Lockstep::Action::"approve", resource);`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	ran := api.Errorf(api.NotImplemented, "the call ran")
	answer := func(context.Context, *api.Call, func(context.Context) error) error { return ran }
	srv := apitest.NewServer(t, items.NewService(struct{ items.StrictServerInterface }{}), api.Options{
		Policy: api.PolicyFiles{Policy: policy}, BasePath: "/v1",
		Interceptors: []api.Interceptor{answer},
	})
	run := func(actor, args string, status int, want string) string {
		t.Helper()
		t.Setenv("LOCKSTEP_TOKEN", srv.Token(api.Caller{Actor: actor}))
		return expectRun(t, approvalsCommand(), args+" --url "+srv.URL+"/mcp", "", status, want)
	}
	agent := srv.As(api.Caller{Actor: "agent"})
	item := map[string]any{"name": "a\x1b[2J\u202eb", "price": 1, "status": "draft"}
	ask := func() (id string) {
		apitest.Refused(t, api.ApprovalRequired, agent, "create_item", item)
		return regexp.MustCompile(`^\w+`).FindString(run("admin", "list", 0, `"name": "a\u001b[2J\u202eb"`))
	}

	run("admin", "list", 0, "nothing is waiting")
	run("admin", "approve", 2, "the ID of one request")
	run("admin", "approve nothing", 1, "404: no such approval")
	id := ask()
	run("admin", "list --json", 0, `"id": "`+id+`"`)
	run("agent", "approve "+id, 1, "another actor must approve")
	run("admin", "approve "+id, 0, `"operation": "createItem"`)
	apitest.Refused(t, ran.Code, agent, "create_item", item)
	run("admin", "deny "+ask(), 0, "denied")
	apitest.Refused(t, api.Forbidden, agent, "create_item", item)
}
