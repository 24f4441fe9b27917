package bridge

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// The JSON-RPC error codes that the bridge answers, or looks for.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeRefused        = -32602 // by the binding or write consent
	codeFailed         = -32000
	// codeUnsupportedVersion tells a client which protocol versions to try instead.
	codeUnsupportedVersion = -32022
)

// A failure is a JSON-RPC error. Tokens are taken out of it only as it is printed.
type failure struct {
	text []byte
	// relayed is true for the server's own, and status is that of an HTTP refusal.
	relayed bool
	status  int
}

func newFailure(code int, message string, data []byte) *failure {
	return &failure{text: fmt.Appendf(nil, `{"code":%d,"message":%s,"data":%s}`, code, quote(message), data)}
}

func (f *failure) Error() string { return jsonval.String(f.text, "message") }

func (f *failure) hasCode(code int) bool {
	return string(jsonval.Get(f.text, "code")) == strconv.Itoa(code)
}

func own(code int, e *fault.Error) *failure {
	body := e.Body()
	effects := jsonval.Get(body, "disposition", "effects")
	return newFailure(code, e.Message, fmt.Appendf(nil, `{"error":%s,"effects":%s}`, body, effects))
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
func (m *message) lost(code fault.Code, format string, args ...any) error {
	if m.mayWrite {
		code = fault.OutcomeUnknown
		format += "; the write may have happened, so read its target before sending it again"
	}
	return own(codeFailed, fault.New(code, format, args...))
}

// refusal is the failure of a request that got a status other than 2xx. It wraps the body,
// unless that is a JSON-RPC error, which from protocol 2026-07-28 comes under 400 or 404.
func (b *bridge) refusal(resp *http.Response, m *message) error {
	body, _ := readBody(resp.Body, resp.ContentLength, maxRefusalBytes) // the status stands without it
	if body = bytes.TrimSpace(body); !jsonval.Valid(body) {
		body = quote(string(body))
	}
	status := resp.StatusCode
	message := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)))
	if reason := jsonval.String(body, "error"); reason != "" {
		message += ": " + reason
	}
	data := fmt.Appendf(nil, `{"status":%d,"error":%s}`, status, body)
	if challenge := strings.Join(resp.Header.Values("WWW-Authenticate"), ", "); challenge != "" {
		data = jsonval.AddMember(data, "www_authenticate", quote(challenge))
	}
	switch _, err := parseAnswer(body); {
	case status == http.StatusUnauthorized:
		message += "; " + b.Target.Credential.Advice
	case status == http.StatusNotFound && !isFailure(err):
		message += "; the URL is " + b.Target.MCP
	case m.mayWrite && fault.MayHaveRun(status, body):
		message += "; the write may have happened"
		data = jsonval.AddMember(data, "effects", quote("unknown"))
	case isFailure(err):
		return err
	}
	f := newFailure(codeFailed, message, data)
	f.status = status
	return f
}

func isFailure(err error) bool {
	_, ok := errors.AsType[*failure](err)
	return ok
}
