package bridge

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// namedBy has the member of each method's params that a header repeats.
var namedBy = map[string]string{
	methodCallTool: "name", "prompts/get": "name", methodReadResource: "uri",
	methodGetTask: "taskId", methodUpdateTask: "taskId", methodCancelTask: "taskId",
}

// header returns the HTTP header that goes with m.
func (m *message) header(s *session) http.Header {
	h := make(http.Header, 8)
	h["Content-Type"] = []string{"application/json"}
	h["Accept"] = []string{"application/json, text/event-stream"}
	version := jsonval.String(m.params, "_meta", versionMeta)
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
	if member := namedBy[m.method]; member != "" {
		h[wire.HeaderName] = headerValue(jsonval.String(m.params, member))
	}
	mirror(h, m.schema, jsonval.Get(m.params, "arguments"))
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

const mirrorKeyword = "x-mcp-header"

// mirror repeats in headers each string, boolean or number of a value whose schema asks for that.
func mirror(header http.Header, schema, value []byte) {
	if value == nil || !bytes.Contains(schema, []byte(mirrorKeyword)) {
		return
	}
	for name, property := range jsonval.Members(jsonval.Get(schema, "properties")) {
		mirror(header, property, jsonval.Get(value, string(name)))
	}
	name, spelt := jsonval.String(schema, mirrorKeyword), string(value)
	if name == "" || bytes.ContainsAny(value[:1], "n[{") {
		return
	}
	if value[0] == '"' {
		spelt = jsonval.String(value)
	} else if n, err := strconv.ParseFloat(spelt, 64); err == nil && bytes.ContainsAny(value, ".eE") {
		spelt = strconv.FormatFloat(n, 'f', -1, 64) // 1e2 is the integer 100
	}
	header[http.CanonicalHeaderKey(wire.HeaderParamPrefix+name)] = headerValue(spelt)
}
