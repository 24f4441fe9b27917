// Package audit writes one JSON line as each call ends, and one before each
// write starts. No line holds a token, a query or a body.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/base/logging"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

// A Log appends to one file. It is safe for concurrent use.
type Log struct {
	path   string
	logger *slog.Logger

	mu   sync.Mutex
	file *os.File
	// broken is true after a failed write, which may have left half a line.
	broken bool
}

// Open opens or creates the file. The logger hears of lines that are lost.
func Open(path string, logger *slog.Logger) (*Log, error) {
	l := &Log{path: path, logger: logger}
	return l, l.Reopen()
}

// Reopen moves on to a new file if the path no longer names the open one, as
// after a rotation. After an error the old one stays in use.
func (l *Log) Reopen() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	open, _ := l.file.Stat()
	if named, err := os.Stat(l.path); err == nil && os.SameFile(open, named) {
		return nil
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("the audit log: %w", err)
	}
	_ = l.file.Close() // nothing is buffered
	l.file = file
	return nil
}

// Close closes the file. A write is refused from then on.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.file.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

type line struct {
	Time time.Time `json:"time"`
	// Event is "start" or "end".
	Event     string `json:"event"`
	RequestID string `json:"request_id"`
	Actor     string `json:"actor"`
	ClientID  string `json:"client_id"`
	Approver  string `json:"approver,omitempty"`
	Transport string `json:"transport"`
	API       string `json:"api,omitempty"`
	Tool      string `json:"tool"`
	Operation string `json:"operation"`
	Method    string `json:"method"`
	Path      string `json:"path"`
	// Outcome is nil at the start.
	*Outcome
}

// An Outcome is how a call ended.
type Outcome struct {
	Status   int        `json:"status"`
	Code     fault.Code `json:"code"`
	Duration float64    `json:"duration_ms"`
}

// Observe is the observer that writes a call's last line.
func (l *Log) Observe(ctx context.Context, x *server.Exchange, next server.Next) error {
	began := time.Now()
	err := next(ctx, x)
	outcome := &Outcome{Duration: float64(time.Since(began).Microseconds()) / 1000}
	outcome.Status, outcome.Code = x.Outcome(err)
	if err := l.write(x, "end", outcome); err != nil {
		l.logger.Error("audit line lost", "request_id", x.ID, "error", err.Error())
	}
	return err
}

// Intercept is the interceptor that lets no write start unrecorded.
func (l *Log) Intercept(ctx context.Context, x *server.Exchange, next server.Next) error {
	if x.Operation.ReadOnly {
		return next(ctx, x)
	}
	if err := l.write(x, "start", nil); err != nil {
		refusal := fault.New(fault.ServiceUnavailable, "the audit log cannot be written, so the write was not run")
		refusal.Cause = err
		return refusal
	}
	return next(ctx, x)
}

// maxPath is more than other logged text may have, since the path names the target.
const maxPath = 2048

func (l *Log) write(x *server.Exchange, event string, outcome *Outcome) error {
	path := x.Path()
	if len(path) > maxPath {
		path = path[:maxPath] + "..."
	}
	entry := line{
		Time: time.Now().UTC(), Event: event, RequestID: x.ID, Transport: x.Transport, Path: path, Outcome: outcome,
		Actor: x.Caller.Actor, ClientID: logging.Clip(x.Caller.ClientID), Approver: x.Approver,
	}
	if x.Operation != nil {
		entry.API, entry.Operation, entry.Method = x.Mount.Name, x.Operation.ID, x.Operation.Method
	} else if x.Transport == "http" {
		entry.Method = logging.Clip(x.Request.Method)
	}
	if x.Tool != nil {
		entry.Tool = x.Tool.Name
	}
	text, err := json.Marshal(&entry, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken {
		text = append([]byte("\n"), text...)
	}
	n, err := l.file.Write(append(text, '\n'))
	l.broken = err != nil && (l.broken || n > 0)
	return err
}
