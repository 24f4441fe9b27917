// Package withhold keeps the properties that a document marks out of answers:
// writeOnly ones always, and those with x-policy's reveal from callers who lack
// its action. An answer that they cannot be taken out of is not sent.
package withhold

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// maxBytes bounds an answer that has to be held until it is whole.
const maxBytes = 32 << 20

var errTooLarge = fmt.Errorf("it is over %d bytes", maxBytes)

// A Chain answers for the call that a handler's context belongs to.
type Chain interface {
	// Holds reports whether the caller holds an action.
	Holds(ctx context.Context, action string) bool
	// Reserve counts bytes against the server's memory, or refuses the call.
	Reserve(ctx context.Context, bytes int) *fault.Error
}

// Handler returns next with its answers stripped. Those of an operation that
// marks nothing are not touched.
func Handler(schemas *schema.Set, op *surface.Operation, chain Chain, next call.Handler) call.Handler {
	// Compiling waits for the first call, so that a large API starts at once.
	writeOnly := compileResponses(schemas, op, false)
	// Beside secrets, every schema matters: it says which members are expected.
	all := compileResponses(schemas, op, true)
	return func(ctx context.Context, w http.ResponseWriter, req *call.Request) error {
		secrets, marked := secretsFrom(ctx, op, chain), writeOnly
		if secrets != nil {
			marked = all
		}
		responses, err := marked()
		if err != nil {
			return err
		}
		if len(responses) == 0 && secrets == nil {
			return next(ctx, w, req)
		}
		a := &answer{ResponseWriter: w, op: op, marked: responses, secrets: secrets, chain: chain}
		a.ctx, a.stop = context.WithCancel(ctx)
		defer a.stop()
		if secrets != nil {
			req.Accept = "" // an upstream is then asked for plain JSON
		}
		switch err := next(a.ctx, a, req); {
		case err == nil || a.problem != nil:
			return a.finish()
		case secrets != nil:
			return secrets.stripDetails(err)
		default:
			return err
		}
	}
}

// A described body is one that a response may have.
type described struct {
	*schema.Shape
	// json is true for one JSON value, and xml is set for XML.
	json bool
	xml  *surface.XML
}

type responseSchemas map[*surface.Response][]described

func compileResponses(schemas *schema.Set, op *surface.Operation, all bool) func() (responseSchemas, error) {
	return sync.OnceValues(func() (responseSchemas, error) {
		compiled := responseSchemas{}
		for i := range op.Responses {
			r := &op.Responses[i]
			for j, body := range append([]surface.OtherBody{{Schema: r.Schema}}, r.Others...) {
				if len(body.Schema) == 0 || j == 0 && !r.WriteOnly && !all {
					continue
				}
				s, err := schemas.Compile(body.Schema)
				if err != nil {
					return nil, fmt.Errorf("schema of %s response %s: %w", op.ID, r.Status, err)
				}
				compiled[r] = append(compiled[r], described{Shape: s, json: j == 0, xml: body.XML})
			}
		}
		return compiled, nil
	})
}

// An answer is held back if it may have something to strip, and otherwise passes.
type answer struct {
	http.ResponseWriter
	op     *surface.Operation
	marked responseSchemas
	// secrets is nil unless the caller may not see some.
	secrets *secrets
	chain   Chain
	// ctx is the handler's, which stop ends.
	ctx  context.Context
	stop context.CancelFunc

	status int
	format format
	// bodies describe the body, which is held until it is released.
	bodies   []described
	released bool
	body     []byte
	problem  error
	// events is set for a stream, which is released and then held an event at a time.
	events *events
}

// WriteHeader implements http.ResponseWriter.
func (a *answer) WriteHeader(status int) {
	if a.status != 0 || status < http.StatusOK {
		return
	}
	a.status = status
	declared := a.op.Response(status)
	// Servers often answer 200 for 201, and the reverse.
	stray := status/100 == 2 && (declared == nil || declared.Status == "default" || len(declared.Schema) == 0)
	for r, s := range a.marked {
		if r == declared || stray && r.Status[0] == '2' {
			a.bodies = append(a.bodies, s...)
		}
	}
	a.format = formatOf(a.Header().Get("Content-Type"), a.bodies)
	switch stream := a.format == eventStream || a.format == jsonSequence; {
	case a.secrets == nil && a.bodies == nil:
		a.release()
	case stream && a.secrets != nil:
		a.problem = errStream
		a.stop()
	case stream && a.Header().Get("Content-Encoding") == "" && status != http.StatusPartialContent:
		a.events = a.newEvents()
		a.forgetBody()
		a.release()
	}
}

func (a *answer) release() {
	a.released = true
	a.ResponseWriter.WriteHeader(a.status)
}

// Write implements http.ResponseWriter.
func (a *answer) Write(p []byte) (int, error) {
	a.WriteHeader(http.StatusOK)
	if !a.released && a.secrets == nil && len(a.body) == 0 && a.format == plain && !a.mayBeMislabelled(p) {
		a.release()
	}
	switch {
	case a.problem != nil:
		return 0, a.problem
	case a.events != nil:
		return a.writeEvents(p)
	case a.released:
		return a.ResponseWriter.Write(p)
	case len(a.body)+len(p) > maxBytes:
		a.problem = errTooLarge
		return 0, a.problem
	}
	if refusal := a.chain.Reserve(a.ctx, 2*len(p)); refusal != nil { // stripping makes a copy
		a.problem = refusal
		return 0, refusal
	}
	a.body = append(a.body, p...)
	return len(p), nil
}

func (a *answer) writeEvents(p []byte) (int, error) {
	room := cap(a.events.Pending)
	whole, err := a.events.add(p)
	if refusal := a.chain.Reserve(a.ctx, 2*(cap(a.events.Pending)-room)); refusal != nil {
		err = refusal
	}
	a.problem = err
	if _, gone := a.ResponseWriter.Write(whole); err != nil || gone != nil {
		return 0, cmp.Or(err, gone)
	}
	return len(p), nil
}

// Flush implements http.Flusher.
func (a *answer) Flush() {
	a.WriteHeader(http.StatusOK)
	if a.released {
		_ = http.NewResponseController(a.ResponseWriter).Flush() // not every writer can
	}
}

// Unwrap is for http.ResponseController.
func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

const withheldBody = `{"error":"the body of this answer is withheld: it may hold properties that you may not see"}`

// finish sends what has been held. What cannot be stripped is not sent.
func (a *answer) finish() error {
	if a.events != nil && a.problem != nil {
		return a.refusal()
	} else if a.events != nil {
		_, _ = a.ResponseWriter.Write(a.events.last()) // a caller that has gone cannot be told
	}
	if a.released || a.status == 0 {
		return nil
	}
	if a.problem != nil || len(a.body) > 0 {
		if a.problem == nil {
			a.body, a.problem = a.strip()
		}
		a.forgetBody()
		if a.problem != nil && a.status < http.StatusMultipleChoices {
			return a.refusal()
		} else if a.problem != nil { // a refusal keeps its status and its other headers
			a.body = []byte(withheldBody)
			a.Header().Set("Content-Type", "application/json")
		}
		a.Header().Set("Content-Length", strconv.Itoa(len(a.body)))
	}
	a.release()
	_, _ = a.ResponseWriter.Write(a.body) // a caller that has gone cannot be told
	return nil
}

func (a *answer) strip() ([]byte, error) {
	text, err := a.decoded()
	switch {
	case err != nil:
		return nil, err
	case a.status == http.StatusPartialContent && strings.HasPrefix(a.Header().Get("Content-Range"), "bytes"):
		return nil, errors.New("it is a range of bytes")
	case a.secrets != nil:
		return a.stripSecrets(text)
	}
	return a.stripWriteOnly(text)
}

// forgetBody removes the headers that describe the bytes as they came.
func (a *answer) forgetBody() {
	for _, name := range []string{
		"Content-Length", "Content-Encoding", "Content-Digest", "Repr-Digest", "Digest", "Content-Md5",
	} {
		a.Header().Del(name)
	}
}

// decoded returns the body without the coding that a handler's middleware may add.
func (a *answer) decoded() ([]byte, error) {
	text := a.body
	switch coding := a.Header().Get("Content-Encoding"); coding {
	case "", "identity":
	case "gzip":
		reader, err := gzip.NewReader(bytes.NewReader(text))
		if err == nil {
			text, err = io.ReadAll(io.LimitReader(reader, maxBytes+1))
		}
		if err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("it has the coding %.40q", coding)
	}
	if len(text) > maxBytes {
		return nil, errTooLarge
	}
	return bytes.TrimPrefix(text, []byte(byteOrderMark)), nil
}

func (a *answer) refusal() *fault.Error {
	if busy, ok := errors.AsType[*fault.Error](a.problem); ok {
		return busy
	}
	const message = "the answer, of status %d, may hold properties that are to be withheld, and %v"
	if a.op.ReadOnly {
		return fault.New(fault.BadGateway, message, a.status, a.problem)
	}
	return fault.New(fault.OutcomeUnknown, message+"; read the target before writing again", a.status, a.problem)
}
