package bridge

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/fault"
)

// The JSON-RPC error codes of the bridge's own answers.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeRefused        = -32602 // by the binding or write consent
	codeFailed         = -32000
)

// A failure is a JSON-RPC error that the bridge answers in place of the server.
// It holds no token.
type failure struct {
	code    int
	message string
	// status is that of an HTTP refusal, and otherwise zero.
	status int
	data   object
}

func (f *failure) Error() string { return f.message }

func effects(unknown bool) member {
	if unknown {
		return member{"effects", quote("unknown")}
	}
	return member{"effects", quote("none")}
}

func own(code int, e *fault.Error) *failure {
	data := object{{"error", e.Body()}, effects(e.Action == fault.Reconcile)}
	return &failure{code: code, message: e.Message, data: data}
}

// failureOf returns err as the agent is told it.
func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	return own(codeFailed, fault.From(err))
}

func malformed(code int, problem string) error {
	return own(code, fault.New(fault.BadRequest, "%s", problem))
}

func refuse(format string, args ...any) error {
	return malformed(codeRefused, fmt.Sprintf(format, args...))
}

// lost is the failure of a request that may have reached the server. Code says
// what became of the answer, which matters only if nothing can have changed.
func lost(mayWrite bool, code fault.Code, format string, args ...any) error {
	if mayWrite {
		code = fault.OutcomeUnknown
		format += "; the write may have happened, so read its target before sending it again"
	}
	return own(codeFailed, fault.New(code, format, args...))
}

// refusal is the failure of a request that got a status other than 2xx. Body is
// nil if it could not be read whole.
func (b *bridge) refusal(resp *http.Response, body []byte, mayWrite bool) *failure {
	secrets := b.Target.Known.Secrets()
	status := resp.StatusCode
	f := &failure{
		code: codeFailed, status: status,
		message: strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))),
		data:    object{{"status", jsontext.Value(strconv.Itoa(status))}},
	}
	detail := jsontext.Value(body).Clone() // Compact works in place
	if detail.Compact() == nil {
		detail = secrets.JSON(detail)
	} else {
		detail = quote(secrets.Text(strings.TrimSpace(string(body))))
	}
	f.data = append(f.data, member{"error", detail})
	if reason := text(asObject(detail).get("error")); reason != "" {
		f.message += ": " + reason
	}
	if status == http.StatusUnauthorized {
		f.message += "; " + b.Target.Credential.Advice
	}
	if challenge := strings.Join(resp.Header.Values("WWW-Authenticate"), ", "); challenge != "" {
		f.data = append(f.data, member{"www_authenticate", quote(secrets.Text(challenge))})
	}
	if mayWrite && fault.MayHaveRun(status, detail) {
		f.message += "; the write may have happened"
		f.data = append(f.data, effects(true))
	}
	return f
}

// answer returns f as a JSON-RPC response.
func (f *failure) answer(id jsontext.Value) object {
	code := jsontext.Value(strconv.Itoa(f.code))
	e := object{{"code", code}, {"message", quote(f.message)}, {"data", f.data.encode()}}
	return object{{"jsonrpc", quote("2.0")}, {"id", id}, {"error", e.encode()}}
}
