// Package redact keeps secrets out of what a server reflects.
//
// It finds a secret as it stands, in base64, in UTF-16 and UTF-32, and under any
// mix of the escapes of URLs, JSON and HTML, nested up to four deep.
package redact

import (
	"bytes"
	"slices"

	"golang.org/x/text/encoding"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

const (
	mark = "[redacted]"
	// ShortestInData is the length below which a value is likely to stand in
	// ordinary data by chance.
	ShortestInData = 6
	// distinctiveLength is the length below which a secret is replaced only as
	// a whole word.
	distinctiveLength = 8
	maxNesting        = 4
)

// A Set holds some secrets. The zero value has none, and changes nothing.
type Set struct {
	indexes []*index
	// shortest is the length below which a secret is left alone.
	shortest int
}

// New returns the set of secrets. It is dear to make, and cheap to use.
func New(secrets []string) Set {
	var all []string
	for _, secret := range secrets {
		all = append(all, spellings(secret)...)
	}
	if len(all) == 0 {
		return Set{}
	}
	return Set{indexes: []*index{newIndex(all)}}
}

// Empty reports whether s holds no secret.
func (s Set) Empty() bool { return len(s.indexes) == 0 }

// With returns the union of two sets.
func (s Set) With(other Set) Set {
	if s.Empty() {
		s.indexes = other.indexes
	} else {
		s.indexes = append(slices.Clip(s.indexes), other.indexes...)
	}
	return s
}

// InData returns the part of s that can be taken out of ordinary data, as
// opposed to an error, without damaging it.
func (s Set) InData() Set {
	s.shortest = ShortestInData
	return s
}

// InCharset returns s with its secrets as a charset spells them too.
func (s Set) InCharset(charset encoding.Encoding) Set {
	var encoded []string
	for _, x := range s.indexes {
		for _, spelling := range x.spellings {
			other, err := charset.NewEncoder().Bytes(spelling)
			if err == nil && !bytes.Equal(other, spelling) {
				encoded = append(encoded, string(other))
			}
		}
	}
	if len(encoded) == 0 {
		return s
	}
	return s.With(Set{indexes: []*index{newIndex(encoded)}})
}

// Text returns text with each secret replaced by "[redacted]".
func (s Set) Text(text string) string {
	if s.Empty() || len(text) < s.shortest {
		return text
	}
	data := []byte(text)
	found, _ := s.find(data, false, maxNesting)
	if found == nil {
		return text
	}
	return string(replace(data, found, false))
}

// InName reports whether a name whose case may have been changed holds a secret.
func (s Set) InName(name string) bool {
	return slices.ContainsFunc(s.indexes, func(x *index) bool { return x.inName(name) })
}

// Body is [Set.JSON] for a body that is JSON, and [Set.Text] for any other.
func (s Set) Body(body []byte) []byte {
	if jsonval.Valid(body) {
		return s.JSON(body)
	}
	return []byte(s.Text(string(body)))
}

// JSON is [Set.Text] for each string of a valid JSON text, which stays valid.
func (s Set) JSON(data []byte) []byte {
	if found, _ := s.find(data, false, maxNesting); found == nil {
		return data
	}
	out := make([]byte, 0, len(data))
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		end := start + 1
		for ; data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		quoted := data[start : end+1]
		out, data = append(out, data[:start]...), data[end+1:]
		text := string(jsonval.Unquote(quoted))
		if clean := s.Text(text); clean != text {
			quoted = jsonval.AppendString(nil, clean)
		}
		out = append(out, quoted...)
	}
}

// A Stream redacts a body that comes in pieces.
type Stream struct {
	Secrets Set
	// KeepLength pads or cuts the mark to the length of what it replaces.
	KeepLength bool
	held       []byte
}

// Next returns what can be passed on now that piece has come, which may be
// piece itself. It holds back only an end that could be the start of a secret.
func (s *Stream) Next(piece []byte, last bool) []byte {
	if s.Secrets.Empty() {
		return piece
	}
	if len(s.held) > 0 {
		piece = append(s.held, piece...)
	}
	found, open := s.Secrets.find(piece, !last, maxNesting)
	found = merge(found)
	for len(found) > 0 && found[len(found)-1].to > open {
		open, found = min(open, found[len(found)-1].from), found[:len(found)-1]
	}
	s.held = bytes.Clone(piece[open:])
	return replace(piece[:open], found, s.KeepLength)
}

// A span is the place of a secret.
type span struct{ from, to int }

// find returns where data spells secrets. If more is to come, open is where one
// may have begun; it is otherwise the length of data.
func (s Set) find(data []byte, more bool, nesting int) (found []span, open int) {
	open = len(data)
	for _, x := range s.indexes {
		found = x.appendSpans(found, data, s.shortest)
		if more {
			open = min(open, x.unfinished(data))
		}
	}
	if nesting == 0 || s.Empty() {
		return found, open
	}
	plain, changed := unescape(data, more, s.uses)
	if !changed {
		return found, open
	}
	inner, innerOpen := s.find(plain.text, more, nesting-1)
	for _, at := range inner {
		from, to := plain.source(at.from), plain.source(at.to)
		found = append(found, span{from, from + len(bytes.TrimRight(data[from:to], "\x00"))})
	}
	return found, min(open, plain.source(innerOpen))
}

// uses reports whether an escape of the byte c can be part of a secret. Beside a
// short one, any escape may be what ends a word.
func (s Set) uses(c byte) bool {
	return slices.ContainsFunc(s.indexes, func(x *index) bool { return x.uses[c] || x.short != nil })
}

// merge sorts spans, and joins those that overlap.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	merged := spans[:0]
	for _, at := range spans {
		if last := len(merged) - 1; last >= 0 && at.from < merged[last].to {
			merged[last].to = max(merged[last].to, at.to)
		} else {
			merged = append(merged, at)
		}
	}
	return merged
}

func replace(data []byte, found []span, keepLength bool) []byte {
	if len(found) == 0 {
		return data
	}
	out, done := make([]byte, 0, len(data)), 0
	for _, at := range merge(found) {
		out, done = append(out, data[done:at.from]...), at.to
		if secret := data[at.from:at.to]; keepLength || bytes.IndexByte(secret, 0) >= 0 {
			out = appendMask(out, secret)
		} else {
			out = append(out, mark...)
		}
	}
	return append(out, data[done:]...)
}

// appendMask writes the mark over a secret, but for the zero bytes that keep
// UTF-16 and UTF-32 in step.
func appendMask(out, secret []byte) []byte {
	rest := mark
	for _, c := range secret {
		switch {
		case c == 0:
		case rest == "":
			c = '*'
		default:
			c, rest = rest[0], rest[1:]
		}
		out = append(out, c)
	}
	return out
}
