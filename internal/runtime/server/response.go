package server

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/binding"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// maxChecked bounds the copy of a body that is kept for checking.
const maxChecked = 16 << 20

// Header implements http.ResponseWriter.
func (x *Exchange) Header() http.Header { return x.out.Header() }

// WriteHeader holds back a success that the handler had no permission for.
func (x *Exchange) WriteHeader(status int) {
	switch {
	case x.status != 0 || x.withheld != nil || status < http.StatusOK:
	case status < http.StatusBadRequest && x.Operation.Rule.ThenHandler && !x.asked.Load():
		x.catalog.cfg.Logger.Error("a handler declared with `then: handler` succeeded without asking a policy question",
			"operation", x.Operation.ID)
		x.withheld = uncertain(errInternal)
	default:
		x.status = status
		x.beginAnswer(status)
	}
}

// begin sends the head of the response, unless that is done or withheld.
func (x *Exchange) begin() {
	x.WriteHeader(http.StatusOK)
	if !x.begun && x.withheld == nil {
		x.begun = true
		x.out.WriteHeader(x.status)
	}
}

// beginAnswer starts the clock for the answer to a write by its route, which
// may have run for any time.
func (x *Exchange) beginAnswer(status int) {
	if x.Tool == nil {
		addSecondNames(x.Header(), x.Mount.Surface.HeaderPrefix)
	}
	switch {
	case x.Tool != nil || x.Operation.ReadOnly:
	case x.endStream != nil && binding.IsEventStream(status, x.Header()):
		x.openStream()
	default:
		x.setWriteDeadline(time.Now().Add(x.catalog.cfg.RouteTimeout))
	}
}

// openStream lets a response go on until its caller leaves or the server stops.
func (x *Exchange) openStream() {
	x.setWriteDeadline(time.Time{})
	release := context.AfterFunc(x.catalog.stopping, x.endStream)
	context.AfterFunc(x.Request.Context(), func() { // which ends with the request, at the latest
		release()
		x.endStream()
	})
}

func (x *Exchange) setWriteDeadline(deadline time.Time) {
	_ = http.NewResponseController(x.out).SetWriteDeadline(deadline) // not every writer has one
}

// Write counts p as held: for a tool until the call ends, and for a route while
// its reader takes to read it.
func (x *Exchange) Write(p []byte) (int, error) {
	held := len(p)
	if rec, ok := x.out.(*result.Recorder); ok {
		held += rec.Growth(len(p)) // so an answer of a stated length is refused before it is read
	} else {
		defer func() { _ = x.Hold(-held) }() // giving back is never refused
	}
	if refusal := x.Hold(held); refusal != nil {
		x.withheld, held = refusal, 0
	}
	x.begin()
	if x.withheld != nil {
		return 0, x.withheld
	}
	if x.catalog.cfg.CheckResponses && len(x.seen) <= maxChecked {
		x.seen = append(x.seen, p...)
	}
	x.written += int64(len(p))
	return x.out.Write(p)
}

var errShortBody = errors.New("the handler wrote less than its Content-Length")

// isShort reports whether a tool's answer was cut. The client of a route sees that for itself.
func (x *Exchange) isShort() bool {
	if x.Tool == nil || x.Operation.Method == http.MethodHead || !wire.HasBody(x.status) {
		return false
	}
	stated := x.Header()["Content-Length"]
	if len(stated) == 0 {
		return false
	}
	length, _ := strconv.ParseInt(stated[0], 10, 64)
	return x.written < length
}

// Flush implements http.Flusher.
func (x *Exchange) Flush() {
	x.begin()
	if x.withheld == nil {
		_ = http.NewResponseController(x.out).Flush() // not every writer can
	}
}

// TrustJSON implements [call.JSONWriter].
func (x *Exchange) TrustJSON() {
	if rec, ok := x.out.(*result.Recorder); ok {
		rec.TrustJSON()
	}
}

// checkResponse logs where a response departs from the document. The log names
// places and rules, never values.
func (x *Exchange) checkResponse() {
	op := x.Operation
	mismatch := func(args ...any) {
		log := x.catalog.cfg.Logger.With("operation", op.ID, "status", x.status)
		log.Warn("response does not match the document", args...)
	}
	declared := op.Response(x.status)
	if declared == nil {
		mismatch("problem", "the status is not declared")
		return
	}
	if len(declared.Schema) == 0 || op.Method == http.MethodHead || len(x.seen) > maxChecked ||
		!wire.IsJSON(x.Header().Get("Content-Type")) {
		return
	}
	full, err := x.Mount.binder.Schemas.Compile(declared.Schema)
	if err != nil {
		mismatch("problem", "the schema does not compile", "error", err)
		return
	}
	body, err := jsonval.Decode(x.seen)
	if err != nil {
		mismatch("problem", "the body is not JSON within the bounds")
		return
	}
	for _, p := range full.Validate(body) {
		mismatch("at", p.Name("body"), "keyword", p.Keyword)
	}
}
