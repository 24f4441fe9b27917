package mcp

import (
	"context"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/stdio"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

const (
	// maxLine is how much of an oversize message is kept, to find its id.
	maxLine = 32 << 20
	// codeRefused carries a refusal that HTTP would send as a status.
	codeRefused = -32000
)

// A session is one agent on a pair of streams. Each line is answered as the
// same message would be over HTTP.
type session struct {
	// current returns the handler of the next message.
	current  func() *Handler
	origin   Origin
	out      *stdio.Writer
	requests stdio.Requests
	// due counts the messages that have not been answered.
	due sync.WaitGroup
}

// ServeStdio answers the messages on in until it ends or ctx does, and then
// waits for the answers that are still due.
func ServeStdio(ctx context.Context, current func() *Handler, caller call.Caller, in io.Reader, out io.Writer) error {
	s := &session{current: current, origin: Origin{Caller: caller, Transport: "stdio"}, out: stdio.NewWriter(out)}
	s.requests.Workers = stdio.NewWorkers()
	defer s.requests.Workers.Close()
	// A read of in cannot be interrupted, so it is left behind when ctx ends.
	var receiving sync.Mutex
	ended := make(chan error, 1)
	go func() {
		ended <- stdio.Read(in, max(maxLine, current().MaxRequestBytes), func(line []byte) {
			receiving.Lock()
			defer receiving.Unlock()
			if ctx.Err() == nil {
				s.receive(context.WithoutCancel(ctx), line)
			}
		})
	}()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	receiving.Lock()
	defer receiving.Unlock()
	s.due.Wait()
	return err
}

func (s *session) receive(ctx context.Context, line []byte) {
	x := s.current().newExchange(s.origin, line)
	s.due.Add(1)
	switch {
	case len(line) > x.handler.MaxRequestBytes:
		refusal := fault.TooLarge("request_body_bytes", int64(x.handler.MaxRequestBytes), int64(len(line)))
		x.refuse(x.handler.explainSize(refusal))
		s.finish(ctx, x)
	case !jsonval.Valid(line):
		x.id = nil
		x.fail(jsonrpc.CodeParseError, "the line is not valid JSON", nil)
		s.finish(ctx, x)
	case is(x.method, "notifications/cancelled"):
		s.requests.Cancel(x.requestID)
		s.finish(ctx, x)
	case x.isOwn() && !is(x.method, methodList) || isBatch(line):
		s.requests.Go(ctx, x.id, func(ctx context.Context) { s.serve(ctx, x) })
	case is(x.method, methodInitialize):
		x.handler.answer(ctx, x)
		s.origin.Version = jsonval.String(x.reply, "result", "protocolVersion")
		s.finish(ctx, x)
	default:
		s.serve(ctx, x)
	}
}

func (s *session) serve(ctx context.Context, x *exchange) {
	if !isBatch(x.text) {
		x.notify = func(line []byte) { _ = s.out.WriteLine(ctx, line) }
		x.sendEarly = func(x *exchange) bool {
			s.send(ctx, x)
			return true
		}
		x.handler.answer(ctx, x)
	} else if err := x.handler.answerBatch(ctx, x); err != nil {
		x.refuse(err)
	}
	s.finish(ctx, x)
}

// finish sends the reply, unless it went early, and ends the use of x.
func (s *session) finish(ctx context.Context, x *exchange) {
	if !x.sent {
		s.send(ctx, x)
	}
	x.release()
}

// send writes the reply, unless the agent has cancelled the request.
func (s *session) send(ctx context.Context, x *exchange) {
	if len(x.reply) > 0 {
		_ = s.out.WriteLine(ctx, x.reply, x.shared, x.tail) // an agent that has closed its end cannot be told
	}
	s.due.Done()
}

func (x *exchange) refuse(err *fault.Error) {
	x.fail(codeRefused, err.Message, result.Refusal(err).Text)
}
