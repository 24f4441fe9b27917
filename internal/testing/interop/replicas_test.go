//go:build interop

package interop

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A callKind is a route's method or a tool's name.
type callKind string

var callKinds = []callKind{"GET", "POST", "PUT", "DELETE", "get_note", "create_note"}

func (k callKind) writes() bool { return k != "GET" && k != "get_note" }

// send makes one call, with no retry, and reports whether it succeeded.
func (k callKind) send(url, id string) bool {
	req, _ := http.NewRequest(string(k), url+"/notes/"+id, nil) // the parts are well formed
	if strings.HasSuffix(string(k), "_note") {
		req, _ = http.NewRequest(http.MethodPost, url+"/mcp", strings.NewReader(fmt.Sprintf(
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{"id":%q}}}`, k, id)))
	}
	req.Header = http.Header{"Authorization": {"Bearer secret"}, "Accept": {"application/json, text/event-stream"}}
	if req.Body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return err == nil && resp.StatusCode == http.StatusOK && strings.Contains(string(body), `{"id":"`+id+`"}`)
}

// A ledger is an upstream that counts what reaches it, and keeps what callers
// were told. It can hold one replica's calls after applying them, so that a
// signal finds a call of every kind in flight.
type ledger struct {
	mu        sync.Mutex
	applied   map[string]int
	byReplica map[string]int
	succeeded map[string]bool
	holding   string
	held      []string
	release   chan struct{}
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, replica := path.Base(r.URL.Path), r.Header.Get("X-Replica")
	l.mu.Lock()
	l.applied[id]++
	l.byReplica[replica]++
	hold, release := replica == l.holding, l.release
	if hold {
		l.held = append(l.held, id)
	}
	l.mu.Unlock()
	if hold {
		<-release
	}
	answerNote(w, r)
}

func (l *ledger) locked(condition func() bool) func() bool {
	return func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return condition()
	}
}

// during runs f while the replica holds a call of every kind, and returns their ids.
func (l *ledger) during(t *testing.T, nginx *process, replica string, f func()) []string {
	l.mu.Lock()
	l.holding, l.held, l.release = replica, nil, make(chan struct{})
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.holding = ""
		close(l.release)
	}()
	nginx.await(t, "a call of each kind", l.locked(func() bool { return len(l.held) == len(callKinds) }))
	f()
	return l.held
}

// awaitCalls waits until the replica has forwarded another hundred calls.
func (l *ledger) awaitCalls(t *testing.T, nginx *process, replica string) {
	l.mu.Lock()
	goal := l.byReplica[replica] + 100
	l.mu.Unlock()
	nginx.await(t, "calls through replica "+replica, l.locked(func() bool { return l.byReplica[replica] >= goal }))
}

func startNginx(t *testing.T, conf string) *process {
	args := []string{"-p", t.TempDir(), "-e", "stderr", "-c", conf}
	if os.Geteuid() == 0 {
		// Root's workers become nobody, whose group has different names on different systems.
		args = append(args, "-g", "user nobody "+strings.TrimSpace(run(t, exec.Command("id", "-gn", "nobody")))+";")
	}
	return start(t, exec.Command("nginx", args...))
}

func TestReplicasBehindNginx(t *testing.T) {
	l := &ledger{applied: map[string]int{}, byReplica: map[string]int{}, succeeded: map[string]bool{}}
	upstream := httptest.NewServer(l)
	defer upstream.Close()
	startReplica := func(name, address string) *process {
		return startServe(t, []string{"LOCKSTEP_BEARER_TOKEN=secret"},
			"--listen", address, "--spec", "testdata/notes.yaml", "--upstream", upstream.URL,
			"--policy", "testdata/anything.cedar", "--upstream-header", "X-Replica=text:"+name)
	}
	a, b, c := startReplica("a", "127.0.0.1:0"), startReplica("b", freeAddress(t)), startReplica("c", "127.0.0.1:0")
	address := func(p *process) string { return strings.TrimPrefix(p.url(t), "http://") }
	shipped, err := os.ReadFile(filepath.Join(checkout, "examples", "nginx", "nginx.conf"))
	check(t, err)
	front := freeAddress(t)
	conf := save(t, "nginx.conf", strings.NewReplacer(
		"127.0.0.1:8080", front,
		"127.0.0.1:8081", address(a), "127.0.0.1:8082", address(b), "127.0.0.1:8083", address(c),
	).Replace(string(shipped)))
	nginx := startNginx(t, conf)
	nginx.await(t, "answering", answers("http://"+front+"/healthz"))

	// One caller of each kind, each making at most 200 calls a second.
	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	for _, kind := range callKinds {
		callers.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				id := fmt.Sprintf("%s-%d", kind, n)
				ok := kind.send("http://"+front, id)
				l.mu.Lock()
				l.succeeded[id] = ok
				l.mu.Unlock()
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	l.awaitCalls(t, nginx, "a")
	killed := l.during(t, nginx, "a", func() { a.stop(syscall.SIGKILL) })
	l.awaitCalls(t, nginx, "b")
	drained := l.during(t, nginx, "b", func() {
		check(t, b.cmd.Process.Signal(syscall.SIGTERM))
		up := answers(b.url(t) + "/healthz")
		nginx.await(t, "the replica to stop admitting", func() bool { return !up() })
	})
	<-b.done
	if !b.cmd.ProcessState.Success() {
		t.Errorf("after SIGTERM the replica ended with %v", b.cmd.ProcessState)
	}
	l.awaitCalls(t, nginx, "c")
	startReplica("b", address(b))
	l.awaitCalls(t, nginx, "b")
	stop()
	callers.Wait()
	upstream.Close()

	kindOf := func(id string) callKind { kind, _, _ := strings.Cut(id, "-"); return callKind(kind) }
	for _, id := range killed {
		if want := kindOf(id) == "GET"; l.succeeded[id] != want {
			t.Errorf("%s was in flight on the killed replica; succeeded: %t, want %t", id, l.succeeded[id], want)
		}
	}
	for _, id := range drained {
		if !l.succeeded[id] {
			t.Errorf("%s was in flight on the restarted replica, and did not finish", id)
		}
	}
	failed := map[callKind]int{}
	for id, ok := range l.succeeded {
		if kind, n := kindOf(id), l.applied[id]; kind.writes() && n > 1 || ok && n == 0 {
			t.Errorf("%s was applied %d times; succeeded: %t", id, n, ok)
		} else if !ok {
			failed[kind]++
		}
	}
	t.Logf("%d calls, by replica %v; failures by kind %v", len(l.succeeded), l.byReplica, failed)
	// A tool call is a POST, which is lost with the replica that has it.
	if failed["GET"] != 0 || failed["get_note"] != 1 {
		t.Errorf("failed reads = %v, want no GET, and only the tool call that was in flight", failed)
	}
}
