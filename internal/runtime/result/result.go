// Package result turns the response of a route into the result of its tool.
//
// A result is whole or refused: the only fields left out are those that the
// document, or the caller, names.
package result

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// A Result is the answer to a tool call. It has Structured, Text or Blob.
type Result struct {
	// IsError marks a refusal, whose Text is {"status":N,"error":body}. It has
	// no structured content, which clients would hold to the output schema.
	IsError bool
	// Status is the route's status, or zero when there was none.
	Status int
	// Structured is a JSON object, compact and in valid UTF-8.
	Structured []byte
	// Text is valid UTF-8.
	Text []byte
	// Blob is bytes of MediaType.
	Blob      []byte
	MediaType string
	// Headers is {"_headers":{...}} beside Text or Blob, when there are any.
	Headers []byte

	// Question is set in a result of [Ask], which has nothing else.
	Question *Question
	// Invalid is set in a result of [Invalid], which has nothing else.
	Invalid string
	// Challenge is set in a refusal that a client answers by getting a wider
	// token. Over HTTP it is sent in place of the result, with its own status.
	Challenge *fault.Error

	// Later is set in the refusal of a call that is still running, and Job in a
	// 202. A client that takes tasks gets one in place of such a result.
	Later *Later
	Job   *Job

	tool *surface.Tool
	// unshaped is what Structured was before it was given the shape, if any.
	shape    *Shape
	unshaped []byte
	// recorder owns the memory of the fields above.
	recorder *Recorder
}

// Release ends the use of r and its bytes. Calling it is optional.
func (r *Result) Release() {
	r.recorder.Release()
	*r = Result{}
}

// A Later is the result to come of a call that has outlasted the wait.
type Later struct {
	Done <-chan *Result
	// Cancel ends the call if it is a read.
	Cancel func()
	// Stored must be called once, when the result is safe or is no longer wanted.
	Stored func()
}

// A Job is work that an API has accepted, as the call that reads its state.
type Job struct {
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
}

// A Question is put to the client's user, after which the client repeats the call.
type Question struct {
	Message string
	// State comes back with the answer, unless the client changes it.
	State string
}

// Ask returns the result that asks the user to accept or decline. It is only
// for a client that has declared elicitation.
func Ask(message, state string) *Result { return &Result{Question: &Question{message, state}} }

// Invalid returns what stands for the protocol's own error, for a request whose
// state is not one that was given to it.
func Invalid(message string) *Result { return &Result{Invalid: message} }

// Refusal returns the result for a refusal by lockstep or a handler. A 403 with
// WWW-Authenticate is a challenge.
func Refusal(e *fault.Error) *Result {
	r := refusal(e.Status, e.Body(), e.Header, false)
	if e.Status == http.StatusForbidden && e.Header.Get("WWW-Authenticate") != "" {
		r.Challenge = e
	}
	return r
}

func refusal(status int, body []byte, header http.Header, unknownEffects bool) *Result {
	var text []byte
	if status != 0 {
		text = jsonval.AddMember(text, "status", number(status))
	}
	text = jsonval.AddMember(text, "error", body)
	if headers := headersOf(header, "Location", "Retry-After"); headers != nil {
		text = jsonval.AddMember(text, "headers", headers)
	}
	if unknownEffects {
		text = jsonval.AddMember(text, "effects", []byte(`"unknown"`))
	}
	return &Result{IsError: true, Status: status, Text: text}
}

func number(n int) []byte { return strconv.AppendInt(nil, int64(n), 10) }

// Lost returns the result for a write that was answered with a status, but
// whose answer cannot be delivered.
func Lost(status int, why string) *Result {
	e := fault.New(fault.OutcomeUnknown,
		"the write was answered with status %d, but %s; read the target before sending it again", status, why)
	e.Status = status
	return Refusal(e)
}

// headersOf returns the object of the named headers, or nil if none is present.
func headersOf(header http.Header, names ...string) (object []byte) {
	for _, name := range names {
		if values := header.Values(name); len(values) > 0 {
			object = jsonval.AddMember(object, name, jsonval.AppendString(nil, strings.Join(values, ", ")))
		}
	}
	return object
}
