package jsonval

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// This file walks JSON text without decoding it, so that values keep their
// order and their digits. Nothing here but Valid checks the text. On other text
// a walk ends early or yields pieces of no meaning, and never panics.

// Valid reports whether text is one JSON value. It leaves duplicate names and
// invalid UTF-8 to whoever decodes the parts.
func Valid(text []byte) bool { return jsontext.Value(text).IsValid(lenient...) }

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// Members yields the unescaped name and the text of each member of an object,
// and nothing for other JSON. Both may be slices of the object.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := inside(object, '{'); ; {
			var name, value []byte
			name, rest = cutValue(rest)
			value, rest = cutValue(rest)
			if value == nil || !yield(Unquote(name), value) {
				return
			}
		}
	}
}

// Elements yields the text of each element of an array, and nothing for other JSON.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		value, rest := cutValue(inside(array, '['))
		for value != nil && yield(value) {
			value, rest = cutValue(rest)
		}
	}
}

// Get returns the text of the value that the names lead to through nested
// objects, or nil. Of a repeated name it takes the first.
func Get(text []byte, names ...string) []byte {
	for _, name := range names {
		object := text
		text = nil
		for key, value := range Members(object) {
			if string(key) == name {
				text = value
				break
			}
		}
	}
	return text
}

// String is [Get] for a string. It returns "" for any other value.
func String(text []byte, names ...string) string { return string(Unquote(Get(text, names...))) }

// Find returns the text of the value that a JSON pointer names, or nil.
func Find(text []byte, pointer string) []byte {
	for token := range jsontext.Pointer(pointer).Tokens() {
		parent, index := text, 0
		text = Get(parent, token)
		for element := range Elements(parent) {
			if strconv.Itoa(index) == token {
				text = element
				break
			}
			index++
		}
	}
	return text
}

// EditMembers copies an object with each value replaced, in order. A nil value
// drops its member. Other JSON comes back as it is.
func EditMembers(object []byte, edit func(name string, value []byte) []byte) []byte {
	if inside(object, '{') == nil {
		return object
	}
	edited := append(make([]byte, 0, len(object)), '{')
	for key, value := range Members(object) {
		name := string(key)
		if value = edit(name, value); value != nil {
			edited = append(AppendName(edited, name), value...)
		}
	}
	return append(edited, '}')
}

// With copies an object with a member set, or removed if value is nil. Other JSON,
// and nil, stand for an empty object.
func With(object []byte, name string, value []byte) []byte {
	edited := append(make([]byte, 0, len(object)+len(name)+len(value)+len(`{,"":}`)), '{')
	for key, member := range Members(object) {
		if string(key) == name {
			member, value = value, nil
		}
		if member != nil {
			edited = append(AppendName(edited, string(key)), member...)
		}
	}
	if value != nil {
		edited = append(AppendName(edited, name), value...)
	}
	return append(edited, '}')
}

// Unquote returns the characters of a JSON string, and nil for other JSON. A
// string without escapes is not copied.
func Unquote(text []byte) []byte {
	if len(text) < 2 || text[0] != '"' {
		return nil
	}
	if bytes.IndexByte(text, '\\') < 0 {
		return text[1 : len(text)-1 : len(text)-1]
	}
	unquoted, _ := jsontext.AppendUnquote(nil, text) // half a surrogate pair becomes U+FFFD
	return unquoted
}

// Squeeze removes the white space between the tokens of valid JSON, in place.
func Squeeze(text []byte) []byte {
	// The part from start on has not been moved yet.
	kept, start := 0, 0
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			i = closingQuote(text, i)
		} else if text[i] <= ' ' {
			kept += copy(text[kept:], text[start:i])
			start = i + 1
		}
	}
	if start == 0 {
		return text
	}
	return text[:kept+copy(text[kept:], text[start:])]
}

// closingQuote returns the index of the quote that ends the string which opens
// at i, or one past the text.
func closingQuote(text []byte, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// inside returns what follows a value's opening bracket, or nil if it has no such bracket.
func inside(text []byte, bracket byte) []byte {
	if text = skipSeparators(text); len(text) == 0 || text[0] != bracket {
		return nil
	}
	return text[1:]
}

var separator = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, ':': true}

func skipSeparators(text []byte) []byte {
	for len(text) > 0 && separator[text[0]] {
		text = text[1:]
	}
	return text
}

// cutValue splits text after its next value. The value is nil at a closing
// bracket, and where the text is cut short.
func cutValue(text []byte) (value, rest []byte) {
	text = skipSeparators(text)
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = closingQuote(text, i)
			if depth == 0 && i < len(text) {
				return text[: i+1 : i+1], text[i+1:]
			}
		case c == '{' || c == '[':
			depth++
		case depth > 0:
			if c == '}' || c == ']' {
				depth--
				if depth == 0 {
					return text[: i+1 : i+1], text[i+1:]
				}
			}
		case c == '}' || c == ']' || separator[c]:
			if i == 0 {
				return nil, nil
			}
			return text[:i:i], text[i:]
		}
	}
	return nil, nil
}
