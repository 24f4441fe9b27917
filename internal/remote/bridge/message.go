package bridge

import (
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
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
	body, params []byte
	// id is nil if no answer is due: for a notification, or the agent's answer to the server.
	id     []byte
	method string

	// The rest is settled as the message is admitted.
	plan
	// schema is that of a call's arguments.
	schema   []byte
	download *download
}

// parseMessage reads a line. With an error, the message holds the id to answer it under.
func parseMessage(line []byte) (*message, error) {
	id, method := jsonval.Get(line, "id"), jsonval.Get(line, "method")
	m := &message{body: line, params: jsonval.Get(line, "params"), id: []byte("null"), method: jsonval.String(method)}
	validID := kind(id) == '"' || kind(id) == '0'
	if validID && jsonval.Valid(id) {
		m.id = id
	}
	switch ambiguity := unambiguous(line, "id", "method", "params"); {
	case len(line) > maxLineBytes:
		return m, own(codeInvalidRequest, fault.TooLarge("a message", maxLineBytes, int64(len(line))))
	case !jsonval.Valid(line):
		return &message{id: []byte("null")}, malformed(codeParse, "the line is not JSON")
	case kind(line) != '{':
		return m, malformed(codeInvalidRequest, "a message must be one JSON object; batches are not relayed")
	case ambiguity != nil:
		return m, malformed(codeInvalidRequest, ambiguity.Error())
	case method == nil && (jsonval.Get(line, "result") != nil || jsonval.Get(line, "error") != nil):
		id = nil
	case m.method == "":
		return m, malformed(codeInvalidRequest, "a request needs a method")
	case id != nil && !validID:
		return m, malformed(codeInvalidRequest, "an id must be a string or a number")
	}
	m.id = id
	return m, nil
}

func (m *message) setParams(params []byte) {
	m.params, m.body = params, jsonval.With(m.body, "params", params)
}
