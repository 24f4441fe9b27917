package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// tailBytes is how much of a child's standard error an error quotes.
	tailBytes = 2 << 10
	// exitWait is how long a child has to exit once its input is closed, and
	// again once it is told to terminate.
	exitWait = 2 * time.Second
	// pipeWait is how long a child's own children may keep its stderr open.
	pipeWait = 200 * time.Millisecond
)

// Stdio starts an MCP server and connects to its standard input and output. The
// process lives until the client is closed, whatever becomes of ctx.
func Stdio(ctx context.Context, command []string, opts Options) (*Client, error) {
	if len(command) == 0 {
		return nil, errors.New("the command is empty")
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	var child *exec.Cmd
	var stderr tail
	// explain adds to err what the child, which has been waited for, last said.
	explain := func(err error) error {
		if state := child.ProcessState; state != nil && state.ExitCode() > 0 && !errors.Is(err, ErrHandshakeTimeout) {
			err = fmt.Errorf("%w (%v)", err, state)
		}
		if text := stderr.String(); text != "" {
			return fmt.Errorf("%w; its stderr ends:\n\t%s", err, strings.ReplaceAll(text, "\n", "\n\t"))
		}
		return fmt.Errorf("%w; it wrote nothing to stderr", err)
	}
	start := func(*tap) mcp.Transport {
		child = exec.CommandContext(life, command[0], command[1:]...)
		child.Env = append(os.Environ(), opts.Env...)
		child.Stderr, child.WaitDelay = io.MultiWriter(&stderr, cmp.Or(opts.Stderr, io.Discard)), pipeWait
		return &mcp.CommandTransport{Command: child, TerminateDuration: exitWait, MaxLineLength: maxMessageBytes}
	}
	c, err := opts.handshake(ctx, func(ctx context.Context) (*Client, error) {
		// A server that is stuck would not notice its input closing either.
		defer context.AfterFunc(ctx, kill)()
		return connectMCP(ctx, start)
	})
	if err != nil {
		kill()
		return nil, fmt.Errorf("%s: %w", command[0], explain(err))
	}
	session := *c
	c.close = func() error {
		defer kill()
		if err := session.close(); !errors.Is(err, exec.ErrWaitDelay) {
			return err
		}
		return nil
	}
	c.call = func(ctx context.Context, tool string, arguments jsontext.Value) (*Result, error) {
		r, err := session.call(ctx, tool, arguments)
		if err == nil || answered(err) || ctx.Err() != nil {
			return r, err
		}
		_ = c.close() // waits for the last of its stderr
		return nil, explain(err)
	}
	return c, nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if extra := len(t.text) - tailBytes; extra > 0 {
		t.text, t.cut = t.text[extra:], true
	}
	return len(p), nil
}

// String starts at a whole line, if there is one.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := bytes.TrimSpace(t.text)
	if _, whole, ok := bytes.Cut(text, []byte("\n")); ok && t.cut {
		text = whole
	}
	return strings.ToValidUTF8(string(text), "")
}
