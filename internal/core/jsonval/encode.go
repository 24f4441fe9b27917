package jsonval

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Append appends the JSON text of a decoded value, with keys sorted.
func Append(dst []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return AppendString(dst, v)
	case Number:
		return append(dst, v...)
	case bool:
		return strconv.AppendBool(dst, v)
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = Append(dst, item)
		}
		return append(dst, ']')
	case map[string]any:
		dst = append(dst, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			dst = Append(AppendName(dst, name), v[name])
		}
		return append(dst, '}')
	}
	return append(dst, "null"...)
}

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString[Text ~string | ~[]byte](dst []byte, s Text) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the only error is the replacement
	return dst
}

// AppendName starts a member of the object that dst ends in, with a comma
// unless it is the first.
func AppendName(dst []byte, name string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(AppendString(dst, name), ':')
}

// AddMember extends a compact object in place. Nil stands for an empty one.
func AddMember(object []byte, name string, value []byte) []byte {
	if object == nil {
		object = []byte("{}")
	}
	return append(append(AppendName(object[:len(object)-1], name), value...), '}')
}

// Text returns a string as it stands, null as "", and other values as JSON.
func Text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case Number:
		return string(v)
	}
	return string(Append(nil, v))
}

// At returns the value that a JSON pointer names within v.
func At(v any, pointer string) (any, bool) {
	for token := range jsontext.Pointer(pointer).Tokens() {
		switch parent := v.(type) {
		case map[string]any:
			var ok bool
			if v, ok = parent[token]; !ok {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(token)
			if err != nil || strings.HasPrefix(token, "-") || i >= len(parent) {
				return nil, false
			}
			v = parent[i]
		default:
			return nil, false
		}
	}
	return v, true
}
