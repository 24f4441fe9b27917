//go:build interop || stress

package interop

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience is how long a program may take to start or to stop on a busy machine.
const patience = 2 * time.Minute

// A process is a program that runs until its test ends.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// start runs cmd and keeps its output, which a test that fails shows.
func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = p
	}
	cmd.Stderr, cmd.WaitDelay = p, time.Second
	check(t, cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // tests that care read ProcessState
	}()
	t.Cleanup(func() {
		p.stop(syscall.SIGTERM)
		if text := p.String(); t.Failed() && text != "" {
			t.Logf("the output of %s ends:\n%s", cmd, text[max(0, len(text)-3000):])
		}
	})
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

// String returns the output so far.
func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// stop signals the process and waits for its end.
func (p *process) stop(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	select {
	case <-p.done:
	case <-time.After(patience):
		_ = p.cmd.Process.Kill()
		<-p.done
	}
}

// await waits for a condition, and fails the test if the process ends first.
func (p *process) await(t *testing.T, what string, ready func() bool) {
	t.Helper()
	for deadline := time.After(patience); !ready(); {
		select {
		case <-p.done:
			t.Fatalf("%s ended before %s: %v", p.cmd.Path, what, p.cmd.ProcessState)
		case <-deadline:
			t.Fatalf("%s: gave up waiting for %s", p.cmd.Path, what)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

var listening = regexp.MustCompile(`listening on (http://[\d.:]+)\s`)

// url waits for the process to say where it listens.
func (p *process) url(t *testing.T) string {
	t.Helper()
	p.await(t, "listening", func() bool { return listening.MatchString(p.String()) })
	return listening.FindStringSubmatch(p.String())[1]
}

// server returns the command that serves a program of this module on a free
// port, with the given environment variables. A later --listen wins.
func server(program string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(append(cmd.Environ(), "LOCKSTEP_LISTEN=127.0.0.1:0"), env...)
	return cmd
}

// startServe starts `lockstep serve`.
func startServe(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	return start(t, server(binary(t, "cmd/lockstep"), env, append([]string{"serve"}, args...)...))
}

// serve starts `lockstep serve` and returns its root URL.
func serve(t *testing.T, env []string, args ...string) string {
	t.Helper()
	return startServe(t, env, args...).url(t)
}

// freeAddress is for programs that must be told their port beforehand.
func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// run runs cmd to a successful end and returns its stdout.
func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// answers returns the condition that url gives a 200.
func answers(url string) func() bool {
	return func() bool {
		resp, err := http.Get(url)
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	}
}
