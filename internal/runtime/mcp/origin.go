package mcp

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

const (
	extensionTasks = "io.modelcontextprotocol/tasks"
	// questionKey names the one input that a result asks for.
	questionKey = "question"
)

// An Origin is where a message came from, and what it says of itself. Its text
// is the client's, and nothing has checked it.
type Origin struct {
	Caller call.Caller
	// Transport is "mcp" or "stdio".
	Transport string
	// Request is the HTTP request that carried the message, or nil.
	Request *http.Request

	// RequestID is the server's own id for the message, or empty.
	RequestID string

	// ID is the JSON text of the request's id.
	ID []byte
	// Version is the version of the protocol, or empty if the client named none.
	Version string
	// TraceParent and TraceState are the W3C trace context in the request's _meta.
	TraceParent, TraceState string
	// Elicitation is true if the client can be asked with [result.Ask], and Tasks
	// if it takes a task for an answer.
	Elicitation, Tasks bool
	// RequestState is the state of the [result.Question] that this request answers,
	// and Answer what the user did with it: "accept", "decline" or "cancel".
	RequestState, Answer string
}

// describe fills in what the envelope says.
func (o *Origin) describe(e *envelope) {
	o.ID, o.RequestState = e.id, string(jsonval.Unquote(e.requestState))
	o.Answer = jsonval.String(e.inputResponses, questionKey, "action")
	o.TraceParent = string(jsonval.Unquote(e.traceParent))
	o.TraceState = string(jsonval.Unquote(e.traceState))
	if !e.isModern() {
		return // a legacy client declares its capabilities once, and no session keeps them
	}
	o.Version = modernVersion
	o.Tasks = jsonval.Get(e.capabilities, "extensions", extensionTasks) != nil
	// A client that names no mode takes forms.
	if modes := jsonval.Get(e.capabilities, "elicitation"); len(modes) > 0 && modes[0] == '{' {
		o.Elicitation = jsonval.Get(modes, "form") != nil || jsonval.Get(modes, "url") == nil
	}
}

// interrupt replies for a result that the client must act on before it repeats
// the request, and reports whether r is one.
func (h *Handler) interrupt(x *exchange, r *result.Result) bool {
	if r.Invalid != "" {
		x.fail(jsonrpc.CodeInvalidParams, r.Invalid, nil)
		return true
	}
	if r.Question == nil {
		x.challenge = r.Challenge // where there is no status to carry it, r is an ordinary refusal
		return false
	}
	x.reply = append(x.reply, `"resultType":"input_required","requestState":`...)
	x.reply = jsonval.AppendString(x.reply, r.Question.State)
	x.reply = append(x.reply, `,"inputRequests":{"`+questionKey+`":{"method":"elicitation/create",`...)
	x.reply = jsonval.AppendString(append(x.reply, `"params":{"mode":"form","message":`...), r.Question.Message)
	x.reply = append(x.reply, `,"requestedSchema":{"type":"object","properties":{}}}}}`...)
	x.reply = append(append(x.reply, h.modernMeta...), "}}"...)
	return true
}
