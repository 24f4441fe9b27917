//go:build interop

package interop

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// A cluster is three replicas behind nginx that share a Valkey, in front of a ledger.
type cluster struct {
	url      string
	ledger   *ledger
	valkey   *process
	replicas []*process
	tokens   string
}

// actors is how many actors a cluster has beside "boss". Each one's token is its name.
const actors = 1000

func clusterTokens(more string) string {
	text := `{"boss": "boss"` + more
	for i := range actors {
		text += fmt.Sprintf(`, "actor-%d": "actor-%[1]d"`, i)
	}
	return text + "}"
}

func startCluster(t *testing.T, args ...string) *cluster {
	c := &cluster{
		ledger: &ledger{applied: map[string]int{}, byReplica: map[string]int{}, holding: "none"},
		tokens: save(t, "tokens.json", clusterTokens("")),
	}
	upstream := httptest.NewServer(c.ledger)
	t.Cleanup(upstream.Close)
	store := freeAddress(t)
	host, port, _ := net.SplitHostPort(store)
	c.valkey = start(t, exec.Command("valkey-server",
		"--bind", host, "--port", port, "--save", "", "--requirepass", "hush"))
	c.valkey.await(t, "starting", func() bool { return strings.Contains(c.valkey.String(), "Ready to accept") })

	shipped, err := os.ReadFile(filepath.Join(checkout, "examples", "nginx", "nginx.conf"))
	check(t, err)
	front := freeAddress(t)
	conf := strings.ReplaceAll(string(shipped), "127.0.0.1:8080", front)
	args = append([]string{
		"--spec", "testdata/notes.yaml", "--upstream", upstream.URL, "--state", "redis://:hush@" + store,
	}, args...)
	for i := range 3 {
		replica := startServe(t, []string{"LOCKSTEP_BEARER_TOKENS_FILE=" + c.tokens}, args...)
		conf = strings.ReplaceAll(conf, fmt.Sprint("127.0.0.1:", 8081+i), strings.TrimPrefix(replica.url(t), "http://"))
		c.replicas = append(c.replicas, replica)
	}
	c.url = "http://" + front
	startNginx(t, save(t, "nginx.conf", conf)).await(t, "answering", answers(c.url+"/healthz"))
	return c
}

// create writes a note as the actor, by the tool or by the route.
func (c *cluster) create(t *testing.T, actor, id string, byTool bool) reply {
	if byTool {
		return ask(toolRequest(t.Context(), actor, c.url, "create_note", `{"id":"`+id+`"}`))
	}
	return ask(newRequest(t.Context(), actor, http.MethodPost, c.url+"/notes/"+id, ""))
}

// insist repeats a request that has no effect of its own, for as long as a dying replica takes it.
func insist(send func() reply) reply {
	r := send()
	for tries := 0; r.status == http.StatusBadGateway && tries < 10; tries++ {
		r = send()
	}
	return r
}

const approvalPolicy = `
@approval("other") permit (principal, action == Lockstep::Action::"write", resource);
permit (principal == Lockstep::Actor::"boss", action == Lockstep::Action::"approve", resource);`

func TestAnApprovalIsUsedOnceAcrossReplicas(t *testing.T) {
	c := startCluster(t, "--policy", save(t, "policy.cedar", approvalPolicy), "--log-level", "warn")
	approvalID := regexp.MustCompile(`"id\\?":\\?"(\w+)`)
	const workers, racers = 4, 4
	var next atomic.Int64
	together(workers, func(int) reply {
		for n := next.Add(1) - 1; n < actors && !t.Failed(); n = next.Add(1) - 1 {
			actor, note := fmt.Sprint("actor-", n), fmt.Sprint("approved-", n)
			asked := insist(func() reply { return c.create(t, actor, note, n%2 == 0) })
			id := approvalID.FindStringSubmatch(asked.body)
			if id == nil {
				t.Errorf("%s was not held for approval: %v", note, asked)
				break
			}
			insist(func() reply {
				approve := c.url + "/_lockstep/approvals/" + id[1] + "/approve"
				return ask(newRequest(t.Context(), "boss", http.MethodPost, approve, ""))
			})
			together(racers+1, func(i int) reply {
				if i < racers {
					return c.create(t, actor, note, i%2 == 0)
				}
				if n == actors/2 {
					c.replicas[0].stop(syscall.SIGKILL)
				}
				return c.create(t, actor, fmt.Sprint("unapproved-", n), n%2 == 0)
			})
		}
		return reply{}
	})
	for note, times := range c.ledger.applied {
		if times != 1 || !strings.HasPrefix(note, "approved-") {
			t.Errorf("%s ran %d times", note, times)
		}
	}
	// The killed replica may have spent an approval for each worker without sending its write.
	ran := len(c.ledger.applied)
	t.Logf("%d of %d approved writes ran", ran, actors)
	if ran < actors-workers {
		t.Errorf("only %d ran", ran)
	}

	c.valkey.stop(syscall.SIGKILL)
	for _, byTool := range []bool{false, true} {
		if r := c.create(t, "actor-0", "without-state", byTool); !strings.Contains(r.body, "service_unavailable") {
			t.Errorf("with the store down, a write that needs approval gets %v", r)
		}
	}
	for _, replica := range c.replicas {
		if strings.Contains(replica.String(), "hush") {
			t.Errorf("the store's password is in the log:\n%s", replica)
		}
	}
}

func TestOneRateLimitAcrossReplicas(t *testing.T) {
	c := startCluster(t, "--policy", "testdata/anything.cedar", "--rate-limit", "20/24h")
	allowed := func(actor string) (n int) {
		for i := range 100 {
			r := c.create(t, actor, "note", i%2 == 0)
			if r.succeeded() {
				n++
			} else if !strings.Contains(r.body, "too_many_requests") {
				t.Fatalf("got %v", r)
			}
		}
		return n
	}
	if first, second := allowed("actor-1"), allowed("actor-2"); first != 20 || second != 20 {
		t.Errorf("two actors were allowed %d and %d calls, want 20 each", first, second)
	}
	c.valkey.stop(syscall.SIGKILL)
	if alone := allowed("actor-3"); alone != 3*20 {
		t.Errorf("with the store down an actor was allowed %d calls, want 20 by each replica", alone)
	}
}

func TestReloadsUnderLoadFailNoCall(t *testing.T) {
	policy := save(t, "policy.cedar", "permit (principal, action, resource);")
	c := startCluster(t, "--policy", policy)
	replace := func(path, text string) {
		check(t, errors.Join(os.WriteFile(path+".new", []byte(text), 0o600), os.Rename(path+".new", path)))
	}
	var done atomic.Bool
	var calls atomic.Int64
	var callers sync.WaitGroup
	defer callers.Wait()
	defer done.Store(true)
	for i := range 4 {
		callers.Go(func() {
			for ; !done.Load() && !t.Failed(); time.Sleep(2 * time.Millisecond) {
				if r := c.create(t, "boss", fmt.Sprint(calls.Add(1)), i%2 == 0); !r.succeeded() {
					t.Errorf("a call failed: %v", r)
				}
			}
		})
	}
	for n := range 100 {
		// Only the new policy lets the new token write.
		guest := fmt.Sprint("guest-", n)
		replace(c.tokens, clusterTokens(fmt.Sprintf(`, %q: %[1]q`, guest)))
		const permit = `permit (principal, action, resource) when { ["boss", %q].contains(principal.id) };`
		replace(policy, fmt.Sprintf(permit, guest))
		for _, replica := range c.replicas {
			check(t, replica.cmd.Process.Signal(syscall.SIGHUP))
			replica.await(t, "reloading", func() bool {
				return ask(newRequest(t.Context(), guest, http.MethodPost, replica.url(t)+"/notes/a", "")).succeeded()
			})
		}
	}
	t.Logf("%d calls", calls.Load())

	replace(c.tokens, clusterTokens("")) // and no signal
	for _, replica := range c.replicas {
		replica.await(t, "revoking", func() bool {
			r := newRequest(t.Context(), "guest-99", http.MethodGet, replica.url(t)+"/notes/a", "")
			return ask(r).status == http.StatusUnauthorized
		})
	}
}

func TestAnyReplicaAnswersForATaskInValkey(t *testing.T) {
	c := startCluster(t, "--policy", "testdata/anything.cedar", "--call-wait", "50ms")
	release := make(chan struct{})
	finish := sync.OnceFunc(func() { close(release) })
	defer finish()
	c.ledger.locked(func() bool { c.ledger.holding, c.ledger.release = "", release; return true })()
	send := func(replica *process, actor, method, name, params string) string {
		const message = `{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s,"_meta":{
			"io.modelcontextprotocol/protocolVersion":"2026-07-28",
			"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"},
			"io.modelcontextprotocol/clientCapabilities":{"extensions":{"io.modelcontextprotocol/tasks":{}}}}}}`
		body := fmt.Sprintf(message, method, params)
		r := newRequest(t.Context(), actor, http.MethodPost, replica.url(t)+"/mcp", body)
		r.Header.Set("Mcp-Protocol-Version", "2026-07-28")
		r.Header.Set("Mcp-Method", method)
		r.Header.Set("Mcp-Name", name)
		return ask(r).body
	}
	started := send(c.replicas[0], "boss", "tools/call", "create_note",
		`"name":"create_note","arguments":{"id":"slow"}`)
	id := regexp.MustCompile(`"taskId":"(\w+)"`).FindStringSubmatch(started)
	if id == nil {
		t.Fatalf("a slow write gives %s", started)
	}
	get := func(actor string) string { return send(c.replicas[1], actor, "tasks/get", id[1], id[0]) }
	own, other := get("boss"), get("actor-1")
	if !strings.Contains(own, "working") || !strings.Contains(other, "-32602") {
		t.Errorf("its actor gets %s, and another %s", own, other)
	}
	finish()
	c.replicas[1].await(t, "the result", func() bool { return strings.Contains(get("boss"), `{"id":"slow"}`) })
}
