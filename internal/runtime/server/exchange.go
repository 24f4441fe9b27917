package server

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/binding"
	"github.com/lockstep/lockstep/internal/runtime/mcp"
	"github.com/lockstep/lockstep/internal/runtime/policy"
)

// An Exchange is one call on its way through the chain. It is the handler's
// http.ResponseWriter, and a value of the handler's context.
type Exchange struct {
	// Operation is nil, and Mount may be, for a call that is refused before it has one.
	Mount     *Mount
	Operation *surface.Operation
	// Tool is nil for a request by the route.
	Tool *surface.Tool
	// Transport is "http" for a route, else "mcp", "stdio" or "process".
	Transport string
	Caller    call.Caller
	// Request is the HTTP request that came by the route, or that carried the
	// tool call; nil for neither.
	Request *http.Request
	// Message is what MCP asked for, or nil for a request by the route.
	Message *mcp.Call
	// ID is empty unless the server records its calls.
	ID string
	// Refused is set for a call that is refused before it enters the chain. It
	// passes the observers all the same.
	Refused *fault.Error
	// Input is what the caller sent. Interceptors get it validated, and an
	// observer may find it nil.
	Input *binding.Input
	// Writer is where the handler writes. An interceptor may wrap it.
	Writer http.ResponseWriter
	// Approver is the actor whose approval the call has used, if any.
	Approver string
	// Onward holds headers that an observer wants an upstream to get.
	Onward http.Header

	catalog *catalog
	route   *binding.Operation
	// pathValues is what the router found in a route's path.
	pathValues []string

	resource policy.Resource
	approval approvalState
	// asked is true once the handler has put a question to policy.
	asked atomic.Bool
	// handled is true once the handler may have begun.
	handled bool
	// reading is the context that [Reading] gave the handler, if it asked.
	reading atomic.Pointer[context.Context]
	// inMiddleware is nil unless the handler runs inside middleware.
	inMiddleware *handlerRun
	// endStream cancels the handler of a route that may answer with an event stream.
	endStream context.CancelFunc

	// holding is the memory that the call holds, and counted its part in the budget.
	// A handler may count from another goroutine, so memory guards them.
	memory           sync.Mutex
	holding, counted int

	// out takes the response. Status is the handler's, or zero, and goes to out
	// with the first of the body, after which begun is true.
	out    http.ResponseWriter
	status int
	begun  bool
	// written counts the bytes of the body.
	written int64
	// withheld is the refusal that stands in for an answer that was kept back.
	withheld *fault.Error
	// seen is a copy of the body, when responses are checked.
	seen []byte
	// refusalWritten is true once the chain's error has gone to out.
	refusalWritten bool
}

// Next is the rest of the chain.
type Next func(context.Context, *Exchange) error

// An Interceptor is one step of the chain. It refuses the call, or calls next
// once, on its own goroutine. An observer's next returns a [*fault.Error] or nil.
type Interceptor func(ctx context.Context, x *Exchange, next Next) error

// compose returns steps around last, the first outermost.
func compose(steps []Interceptor, last Next) Next {
	for _, step := range slices.Backward(steps) {
		next := last
		last = func(ctx context.Context, x *Exchange) error { return step(ctx, x, next) }
	}
	return last
}

// Outcome returns the status of a call that has ended with err, and the code of
// its refusal if the server made one.
func (x *Exchange) Outcome(err error) (int, fault.Code) {
	if err == nil {
		return x.status, ""
	}
	refusal := fault.From(err)
	return refusal.HTTPStatus(), refusal.Code
}

// RequestHeader returns the headers of Request, or nil.
func (x *Exchange) RequestHeader() http.Header {
	if x.Request == nil {
		return nil
	}
	return x.Request.Header
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *Exchange {
	x, _ := ctx.Value(exchangeKey{}).(*Exchange)
	return x
}

// Reading treats the rest of a request as a read, whatever its operation is.
func Reading(ctx context.Context) context.Context {
	x := exchangeOf(ctx)
	if x == nil {
		return ctx
	}
	if x.Tool == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		context.AfterFunc(x.Request.Context(), cancel) // which ends with the request, at the latest
	}
	x.reading.Store(&ctx)
	return ctx
}

// ResultLimit returns the most bytes that a call's result may have, or zero for no limit.
func ResultLimit(ctx context.Context) int {
	if x := exchangeOf(ctx); x != nil && x.Tool != nil && x.Transport != inProcess {
		return x.catalog.cfg.MaxResultBytes
	}
	return 0
}
