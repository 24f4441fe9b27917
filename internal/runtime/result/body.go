package result

import (
	"bytes"
	"encoding/base64"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
)

type bodyKind int

const (
	isEmpty bodyKind = iota
	isJSON
	brokenJSON
	isText
	isBinary
)

// A body is a response body, compact if it is JSON and in UTF-8 if it is text.
type body struct {
	kind    bodyKind
	essence string
	bytes   []byte
}

func readBody(rec *Recorder) body {
	contentType := rec.contentType
	b := body{essence: wire.Essence(contentType), bytes: rec.body}
	labelledJSON := wire.IsJSON(b.essence)
	switch {
	case len(b.bytes) == 0 || !wire.HasBody(rec.status):
		return body{essence: b.essence}
	case labelledJSON && rec.trusted:
		b.kind = isJSON
		return b
	case !labelledJSON && b.essence != "" && !wire.IsText(b.essence):
		b.kind = isBinary
		return b
	}
	text := wire.ToUTF8(b.bytes, contentType)
	if labelledJSON || b.essence == "" {
		if value := compact(text); value != nil {
			return body{isJSON, b.essence, value}
		}
	}
	switch {
	case labelledJSON && len(bytes.TrimSpace(text)) == 0:
	case labelledJSON:
		b.kind = brokenJSON
	case utf8.Valid(text):
		b.kind, b.bytes = isText, text
	default:
		b.kind = isBinary
	}
	return b
}

// strict refuses invalid UTF-8 and half a surrogate pair, as clients and models do.
var strict = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(false)}

// compact rewrites JSON text in place, or returns nil if it is not one value.
// Numbers keep their spelling, and a broken character becomes U+FFFD.
func compact(text jsontext.Value) []byte {
	if len(text) <= maxPooled && text.Compact(strict...) == nil {
		return text
	}
	if text.IsValid(strict...) {
		return jsonval.Squeeze(text) // a second pass, where Compact would make a copy of up to 32 MiB
	}
	if text.Compact(jsontext.PreserveRawStrings(false)) != nil {
		return nil
	}
	return text
}

// asJSON returns any body as a JSON value.
func (b body) asJSON() []byte {
	switch {
	case b.kind == isEmpty:
		return []byte("null")
	case b.kind == isJSON:
		return b.bytes
	case utf8.Valid(b.bytes):
		return jsonval.AppendString(nil, b.bytes)
	}
	encoded := base64.StdEncoding.EncodeToString(b.bytes)
	return jsonval.Append(nil, map[string]any{"media_type": b.essence, "base64": encoded})
}
