package bridge

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// maxLineBytes bounds a message on stdin. The server's own limit is usually far lower.
const maxLineBytes = 16 << 20

// The methods that the bridge tells apart.
const (
	methodInitialize   = "initialize"
	methodInitialized  = "notifications/initialized"
	methodCancelled    = "notifications/cancelled"
	methodListen       = "subscriptions/listen"
	methodListTools    = "tools/list"
	methodCallTool     = "tools/call"
	methodToolsChanged = "notifications/tools/list_changed"
	methodReadResource = "resources/read"
)

const (
	protocolMeta = "io.modelcontextprotocol/"
	versionMeta  = protocolMeta + "protocolVersion"
)

// A message is one JSON-RPC message from the agent.
type message struct {
	// body is what is sent: the agent's own bytes, until setParams.
	body             []byte
	envelope, params object
	// id is nil if no answer is due: for a notification, or the agent's answer to the server.
	id     jsontext.Value
	method string
	// schema, that of the arguments, and download are set for some calls.
	schema   []byte
	download *download
}

var nullID = jsontext.Value("null")

// parseMessage reads a line. With a failure, the message holds only the id to
// answer it under.
func parseMessage(line jsontext.Value) (*message, error) {
	envelope := asObject(line)
	id, method := envelope.get("id"), envelope.get("method")
	validID := id.Kind() == '"' || id.Kind() == '0'
	refused := &message{id: nullID}
	if validID {
		refused.id = id
	}
	switch {
	case len(line) > maxLineBytes:
		return refused, own(codeInvalidRequest, fault.TooLarge("a message", maxLineBytes, int64(len(line))))
	case !jsonval.Valid(line):
		return &message{id: nullID}, malformed(codeParse, "the line is not JSON")
	case line.Kind() != '{':
		return refused, malformed(codeInvalidRequest, "a message must be one JSON object; batches are not relayed")
	}
	if err := envelope.unambiguous("id", "method", "params"); err != nil {
		return refused, malformed(codeInvalidRequest, err.Error())
	}
	m := &message{body: line, envelope: envelope, id: id, method: text(method)}
	m.params = asObject(envelope.get("params"))
	switch {
	case method == nil && (envelope.get("result") != nil || envelope.get("error") != nil):
		m.id = nil
	case m.method == "":
		return refused, malformed(codeInvalidRequest, "a request needs a method")
	case id != nil && !validID:
		return refused, malformed(codeInvalidRequest, "an id must be a string or a number")
	}
	return m, nil
}

func (m *message) setParams(params object) {
	m.params = params
	m.body = m.envelope.with("params", params.encode()).encode()
}

// header returns the HTTP header that goes with m.
func (m *message) header(s *session) http.Header {
	h := make(http.Header, 8)
	h["Content-Type"] = []string{"application/json"}
	h["Accept"] = []string{"application/json, text/event-stream"}
	version := text(jsonval.Get(m.params.get("_meta"), versionMeta))
	if m.method != methodInitialize {
		version = cmp.Or(version, s.version)
		if s.id != "" {
			h[wire.HeaderSession] = []string{s.id}
		}
	}
	if version != "" {
		h[wire.HeaderVersion] = headerValue(version)
	}
	if m.method != "" {
		h[wire.HeaderMethod] = headerValue(m.method)
	}
	switch m.method {
	case methodCallTool, "prompts/get":
		h[wire.HeaderName] = headerValue(text(m.params.get("name")))
	case methodReadResource:
		h[wire.HeaderName] = headerValue(text(m.params.get("uri")))
	case methodGetTask, methodUpdateTask, methodCancelTask:
		h[wire.HeaderName] = headerValue(text(m.params.get("taskId")))
	}
	mirror(h, m.schema, m.params.get("arguments"))
	return h
}

// headerValue wraps text that a header cannot carry as it is, in the way that MCP sets out.
func headerValue(s string) []string {
	const prefix, suffix = "=?base64?", "?="
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	if strings.ContainsFunc(s, unprintable) || strings.TrimSpace(s) != s || strings.HasPrefix(s, prefix) {
		s = prefix + base64.StdEncoding.EncodeToString([]byte(s)) + suffix
	}
	return []string{s}
}
