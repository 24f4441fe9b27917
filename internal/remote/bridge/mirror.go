package bridge

import (
	"bytes"
	"net/http"
	"strconv"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
)

const mirrorKeyword = "x-mcp-header"

// mirror repeats in headers each string, boolean or number of a value whose schema asks for that.
func mirror(header http.Header, schema, value []byte) {
	if value == nil || !bytes.Contains(schema, []byte(mirrorKeyword)) {
		return
	}
	for name, property := range jsonval.Members(jsonval.Get(schema, "properties")) {
		mirror(header, property, jsonval.Get(value, string(name)))
	}
	name, spelt := text(jsonval.Get(schema, mirrorKeyword)), string(value)
	if name == "" || bytes.ContainsAny(value[:1], "n[{") {
		return
	}
	if value[0] == '"' {
		spelt = text(value)
	} else if n, err := strconv.ParseFloat(spelt, 64); err == nil && bytes.ContainsAny(value, ".eE") {
		spelt = strconv.FormatFloat(n, 'f', -1, 64) // 1e2 is the integer 100
	}
	header[http.CanonicalHeaderKey(wire.HeaderParamPrefix+name)] = headerValue(spelt)
}
