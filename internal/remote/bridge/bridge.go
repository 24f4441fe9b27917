// Package bridge relays an agent's JSON-RPC messages between standard streams
// and a server's /mcp. It adds the credential, asks consent for writes and can
// bind the agent to one value of the server's scope; tools, their logic and
// their refusals stay the server's.
package bridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/lockstep/lockstep/internal/base/recent"
	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/files"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/stdio"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/remote/target"
)

// The defaults of [Options].
const (
	DefaultWait           = 45 * time.Second
	DefaultMaxResultBytes = 4 << 20
)

const (
	// maxExchanges is a server's default limit of concurrent calls.
	maxExchanges = 16
	// Reading pauses while the unanswered messages weigh backlogBytes, which
	// for small ones is 1,024 of them.
	backlogBytes = 64 << 20
	leastWeight  = 64 << 10
)

// Options configure a bridge. Only Target is required.
type Options struct {
	Target *target.Target
	// Bound is the one value of the server's scope argument that the agent may
	// use. Empty means no binding.
	Bound string
	// Write admits the tools that are not marked read-only.
	Write bool
	// Wait bounds the time from sending a message to the end of its answer.
	Wait time.Duration
	// MaxResultBytes bounds an answer, other than a list of tools.
	MaxResultBytes int64
	// Files, if set, is the directory of the agent's uploads and downloads.
	Files *files.Dir
	// Diagnostics gets the failures that no answer can carry.
	Diagnostics io.Writer
}

type bridge struct {
	Options
	log *log.Logger
	// life ends when the bridge does.
	life context.Context
	stop context.CancelCauseFunc

	exchanges, backlog *semaphore.Weighted
	session            atomic.Pointer[session]
	renewing           sync.Mutex
	// tasks maps the id of each task that was begun here to the plan of its call.
	tasks  recent.Map[string, plan]
	known  atomic.Pointer[catalog]
	lookup singleflight.Group

	out      *stdio.Writer
	requests stdio.Requests
	// handshake is closed when the last message of a handshake has been answered.
	handshake chan struct{}
}

// Run relays the messages of in, one to a line, and writes each answer as a
// line of out. It opens no connection before the first message. When in ends it
// delivers the answers that are still due, and returns. When ctx ends it
// returns at once, leaving behind a read of in that it cannot interrupt.
func Run(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	opts.Wait = cmp.Or(opts.Wait, DefaultWait)
	opts.MaxResultBytes = cmp.Or(opts.MaxResultBytes, DefaultMaxResultBytes)
	b := &bridge{
		Options: opts, out: stdio.NewWriter(out),
		log:       log.New(cmp.Or(opts.Diagnostics, io.Discard), "lockstep: ", 0),
		exchanges: semaphore.NewWeighted(maxExchanges), backlog: semaphore.NewWeighted(backlogBytes),
	}
	b.session.Store(&session{})
	b.life, b.stop = context.WithCancelCause(ctx)
	defer transport.Shared.CloseIdleConnections()
	defer b.endSession()
	go func() { b.stop(b.read(in)) }()
	<-b.life.Done()
	if err := context.Cause(b.life); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// read starts on each message of in, and returns what ended it once all are done.
func (b *bridge) read(in io.Reader) error {
	listening, endListens := context.WithCancel(b.life)
	err := stdio.Read(in, maxLineBytes, func(line []byte) {
		switch m, err := parseMessage(line); {
		case err != nil:
			b.answer(b.life, m.id, nil, err)
		case m.method == methodCancelled && m.id == nil:
			b.requests.Cancel(jsonval.Get(m.params, "requestId"))
			if b.session.Load().id != "" {
				b.begin(b.life, m) // within a session, a dropped connection cancels nothing
			}
		case m.method == methodListen:
			b.begin(listening, m)
		default:
			b.begin(b.life, m)
		}
	})
	endListens() // a subscription has no end of its own to wait for
	// The backlog has all its room once every message is answered.
	_ = b.backlog.Acquire(b.life, backlogBytes)
	if err != nil {
		return fmt.Errorf("reading standard input: %w", err)
	}
	return io.EOF
}

// begin starts to serve m, once the backlog has room.
func (b *bridge) begin(ctx context.Context, m *message) {
	weight := int64(max(len(m.body), leastWeight))
	if b.backlog.Acquire(b.life, weight) != nil {
		return
	}
	// What follows the handshake needs the session that it settles.
	after, done := b.handshake, func() {}
	if m.method == methodInitialize || m.method == methodInitialized {
		settled := make(chan struct{})
		b.handshake, done = settled, func() { close(settled) }
	}
	b.requests.Go(ctx, m.id, func(ctx context.Context) {
		defer b.backlog.Release(weight)
		defer done()
		if after != nil {
			<-after
		}
		b.serve(ctx, m)
	})
}

// serve relays m in its turn, and writes its answer.
func (b *bridge) serve(ctx context.Context, m *message) {
	// A running call may be waiting for the agent's answer to the server.
	if m.method != methodListen && m.method != "" && m.method != methodCancelled {
		if b.exchanges.Acquire(ctx, 1) != nil {
			return
		}
		defer b.exchanges.Release(1)
	}
	if result, err := b.relay(ctx, m); m.id != nil {
		b.answer(ctx, m.id, result, err)
	} else if err != nil && ctx.Err() == nil {
		b.log.Printf("%.64q was not delivered: %q", m.method, b.Target.Known.Secrets().Text(err.Error()))
	}
}

// relay sends m if the bridge admits it, and returns the result as the agent may see it.
func (b *bridge) relay(ctx context.Context, m *message) ([]byte, error) {
	if err := b.admit(ctx, m); err != nil {
		return nil, err
	}
	exchange := b.exchange
	if b.Files != nil {
		exchange = b.exchangeSaving
	}
	result, err := exchange(ctx, m)
	if bytes.Contains(result, []byte(surface.HeaderIfReadOnly)) && isTrue(result, "isError") {
		b.known.Store(nil) // the server says that the list is out of date
	}
	if result == nil || b.unfinished(result, m.plan) || m.rewrite == nil {
		return result, err
	}
	return m.rewrite(result)
}

// answer writes a result or an error, with no token in it. The id is spelt as the
// agent had it, since a server may round a large one or send null.
func (b *bridge) answer(ctx context.Context, id, result []byte, err error) {
	member, secrets := `,"result":`, b.Target.Known.Secrets()
	if err != nil {
		member, result = `,"error":`, failureOf(err).text
	} else if !isTrue(result, "isError") {
		secrets = secrets.InData()
	}
	b.write(ctx, slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(member), secrets.JSON(result), []byte("}")))
}

// write puts a message, which it may change, on one line of the output, unless ctx has ended.
func (b *bridge) write(ctx context.Context, line []byte) {
	if bytes.IndexByte(line, '\n') >= 0 || bytes.IndexByte(line, '\r') >= 0 {
		line = jsonval.Squeeze(line)
	}
	if !utf8.Valid(line) {
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	if err := b.out.WriteLine(ctx, line); err != nil {
		b.stop(fmt.Errorf("writing standard output: %w", err))
	}
}
