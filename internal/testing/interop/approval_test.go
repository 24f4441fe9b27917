//go:build interop

package interop

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestTheClientAsksItsUserInPlace(t *testing.T) {
	var deletes atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		deletes.Add(1)
		answerNote(w, r)
	}))
	defer upstream.Close()
	args := []string{"--spec", "testdata/notes.yaml", "--upstream", upstream.URL,
		"--policy", save(t, "policy.cedar", `@approval("self") permit (principal, action, resource);`)}
	url, lockstep := serve(t, []string{"LOCKSTEP_BEARER_TOKEN=secret"}, args...), binary(t, "cmd/lockstep")

	for name, to := range map[string]connection{
		"http":   {URL: url + "/mcp", Token: "secret"},
		"stdio":  {Command: append([]string{lockstep, "serve", "--stdio", "--write"}, args...)},
		"bridge": {Command: []string{lockstep, "mcp", "--url", url, "--write"}},
	} {
		t.Run(name, func(t *testing.T) {
			to.Library, to.Elicitation = clientModern, true
			to.Env = map[string]string{"LOCKSTEP_TOKEN": "secret", "LOCKSTEP_HOME": t.TempDir()}
			c, note := connect(t, to), object{"id": "n1"}
			deletes.Store(0)
			check(t, c.do("answer", "decline", nil))
			if got := c.refused("delete_note", note); got.Status != http.StatusForbidden || deletes.Load() != 0 {
				t.Errorf("a decline gives %+v, and %d deletes", got, deletes.Load())
			}
			check(t, c.do("answer", "accept", nil))
			c.call("delete_note", note)
			var asked []string
			check(t, c.do("asked", nil, &asked))
			if len(asked) != 2 || !strings.Contains(asked[1], `"id": "n1"`) || deletes.Load() != 1 {
				t.Errorf("the user was asked %q, and there were %d deletes", asked, deletes.Load())
			}
		})
	}
}

// A client that cannot ask anyone, behind the bridge, and the commands that the demo prints.
func TestTheDemosMergeWaitsForTheAdmin(t *testing.T) {
	dir, lockstep := t.TempDir(), binary(t, "cmd/lockstep")
	audit := filepath.Join(t.TempDir(), "audit.log")
	graphd := start(t, server(binary(t, "cmd/graphd"), nil, "--demo", "--demo-dir", dir, "--audit-log", audit))
	url := graphd.url(t)
	token := func(actor string) string {
		text, err := os.ReadFile(filepath.Join(dir, actor+".token"))
		check(t, err)
		return strings.TrimSpace(string(text))
	}
	approvals := func(args ...string) string {
		cmd := exec.Command(lockstep, append(append([]string{"approvals"}, args...), "--url", url)...)
		cmd.Env = append(cmd.Environ(), "LOCKSTEP_TOKEN="+token("admin"))
		return run(t, cmd)
	}
	agent := connect(t, connection{
		Command: []string{lockstep, "mcp", "--url", url, "--graph", "space", "--write"},
		Env:     map[string]string{"LOCKSTEP_TOKEN": token("agent"), "LOCKSTEP_HOME": t.TempDir()},
	})
	agent.call("branches_create", object{"name": "juno"})
	merge := object{"source": "juno"}
	id, _ := at(agent.refused("branches_merge", merge).Error, "approval", "id").(string)
	list := approvals("list")
	if id == "" || !strings.Contains(list, id) || !strings.Contains(list, `"source": "juno"`) {
		t.Fatalf("the request %q is not in the list:\n%s", id, list)
	}
	approvals("approve", id)
	agent.call("branches_merge", merge)
	if code := agent.refused("branches_merge", merge).Error["code"]; code != "approval_required" {
		t.Errorf("a second merge gives %v", code)
	}
	graphd.await(t, "the approver in the audit log", func() bool {
		text, _ := os.ReadFile(audit)
		return strings.Contains(string(text), `"approver":"admin"`)
	})
}
