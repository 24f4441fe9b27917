package mcp

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// The methods that this package answers. The SDK answers the others.
const (
	methodCall          = "tools/call"
	methodList          = "tools/list"
	methodRead          = "resources/read"
	methodListResources = "resources/list"
	methodListTemplates = "resources/templates/list"
)

var ownMethods = []string{methodCall, methodList, methodRead, methodListResources, methodListTemplates}

// An exchange is one message, or one batch, and the reply to it.
type exchange struct {
	Origin
	envelope
	// notify takes what the SDK sends ahead of its response. It may be nil.
	notify func(line []byte)

	// The reply is reply, shared and tail, one after another, so that a long
	// list of tools is never copied. It is empty for a notification.
	reply, shared, tail []byte
	// status is the reply's HTTP status.
	status int
	// challenge is the refusal that HTTP sends in place of the reply, if any.
	challenge *fault.Error

	handler *Handler
	// writer is the HTTP response, or nil.
	writer http.ResponseWriter
	// sendEarly, if set, tries to send the reply while the call is running.
	sendEarly func(*exchange) bool
	running   *Call
	// alarm ends the wait for the call, and then signals on rung.
	alarm *time.Timer
	rung  chan struct{}
	// replied is true if the alarm has made the reply, and sent if it has gone.
	replied, sent bool
}

// maxPooled keeps one large reply from pinning its memory.
const maxPooled = 4 << 20

func (h *Handler) newExchange(origin Origin, message []byte) *exchange {
	x := h.exchanges.Get().(*exchange)
	x.Origin, x.status = origin, http.StatusOK
	x.parse(message)
	x.describe(&x.envelope)
	return x
}

func (x *exchange) release() {
	if cap(x.reply) <= maxPooled {
		*x = exchange{reply: x.reply[:0], handler: x.handler, alarm: x.alarm, rung: x.rung}
		x.handler.exchanges.Put(x)
	}
}

// begin starts the reply anew, up to the value of its result or error.
func (x *exchange) begin(member string) {
	x.reply = append(x.reply[:0], `{"jsonrpc":"2.0","id":`...)
	if x.hasValidID() {
		x.reply = append(x.reply, x.id...)
	} else {
		x.reply = append(x.reply, "null"...)
	}
	x.reply = jsonval.AppendName(x.reply, member)
}

// fail replies with a JSON-RPC error. Data may be nil.
func (x *exchange) fail(code int64, message string, data []byte) {
	x.begin("error")
	x.reply = jsonval.AppendString(fmt.Appendf(x.reply, `{"code":%d,"message":`, code), message)
	if data != nil {
		x.reply = append(jsonval.AppendName(x.reply, "data"), data...)
	}
	x.reply = append(x.reply, "}}"...)
	malformed := code == jsonrpc.CodeInvalidParams || code == sdk.CodeMissingRequiredClientCapabilities
	if code == jsonrpc.CodeInvalidRequest || malformed && x.isModern() {
		x.status = http.StatusBadRequest
	}
}

func (x *exchange) isOwn() bool {
	method := string(jsonval.Unquote(x.method))
	return slices.Contains(ownMethods, method) || x.isModern() && slices.Contains(taskMethods, method)
}

// answer makes the reply to one message, whichever transport it came by.
func (h *Handler) answer(ctx context.Context, x *exchange) {
	defer func() {
		if recover() != nil {
			h.Logger.Error("panic", "stack", string(debug.Stack()))
			x.fail(jsonrpc.CodeInternalError, "internal error", nil)
		}
	}()
	switch problem := x.problem(); {
	case problem != "":
		x.fail(jsonrpc.CodeInvalidRequest, problem, nil)
	case x.id == nil && x.isOwn():
		x.status = http.StatusBadRequest
	case x.id == nil:
		x.status = http.StatusAccepted // a server without sessions has nothing to note
	case !x.isOwn() || !x.hasValidMeta():
		h.askSDK(ctx, x)
	case !is(x.cursor, ""):
		x.fail(jsonrpc.CodeInvalidParams, "invalid cursor: every list has one page", nil)
	default:
		if h.NewRequestID != nil {
			x.RequestID = h.NewRequestID(x.Request)
		}
		x.begin("result")
		x.reply = append(x.reply, '{')
		switch string(jsonval.Unquote(x.method)) {
		case methodCall:
			h.callTool(ctx, x)
		case methodList:
			h.listTools(x)
		case methodRead:
			h.readResource(ctx, x)
		case methodListResources, methodListTemplates:
			h.listResources(x)
		default:
			h.answerTask(ctx, x)
		}
	}
}

// cacheMembers keep one caller's lists and reads out of every cache.
const (
	cacheScope   = "private"
	cacheMembers = `,"ttlMs":0,"cacheScope":"` + cacheScope + `"`
)

// metaRequestID, in the _meta of a result, holds the id under which the server recorded the call.
const metaRequestID = "lockstep/requestId"

// complete ends a reply whose result has its own members.
func (h *Handler) complete(x *exchange) {
	if x.isModern() {
		x.reply = append(append(x.reply, `,"resultType":"complete"`...), h.modernMeta...)
	} else if x.RequestID != "" {
		x.reply = append(x.reply, `,"_meta":{}`...)
	}
	if x.RequestID != "" {
		x.reply = jsonval.AddMember(x.reply, metaRequestID, jsonval.AppendString(nil, x.RequestID))
	}
	x.reply = append(x.reply, "}}"...)
}

func isBatch(text []byte) bool {
	for range jsonval.Elements(text) {
		return true
	}
	return false
}

// answerBatch runs the messages of a batch at once. Their number is bounded, as
// every reply is held until the last is in.
func (h *Handler) answerBatch(ctx context.Context, x *exchange) *fault.Error {
	messages := slices.Collect(jsonval.Elements(x.text))
	if len(messages) > h.MaxBatch {
		return fault.TooLarge("batch_messages", int64(h.MaxBatch), int64(len(messages)))
	}
	ids := map[string]bool{}
	for _, message := range messages {
		id := string(jsonval.Get(message, "id"))
		if id != "" && ids[id] {
			return fault.New(fault.BadRequest, "the batch has the id %.80s twice", id)
		}
		ids[id] = true
	}
	var parts []*exchange
	var running sync.WaitGroup
	for _, message := range messages {
		part := h.newExchange(x.Origin, message)
		parts = append(parts, part)
		running.Go(func() { h.answer(ctx, part) })
	}
	running.Wait()
	for _, part := range parts {
		if len(part.reply) > 0 {
			x.reply = append(x.reply, ',')
			x.reply = append(append(append(x.reply, part.reply...), part.shared...), part.tail...)
		}
		part.release()
	}
	if len(x.reply) == 0 {
		x.status = http.StatusAccepted
		return nil
	}
	x.reply[0] = '['
	x.reply = append(x.reply, ']')
	return nil
}
