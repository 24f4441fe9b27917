// Package sse reads server-sent events. What strips an event and what shows it
// must find the same data in it.
package sse

import (
	"bytes"
	"iter"
)

// A Splitter finds the events of a stream that comes in pieces.
type Splitter struct {
	// Pending is the event that has not ended.
	Pending []byte

	inLine, afterReturn bool
}

// Add yields each event that piece completes, as it was written. The next one overwrites it.
func (s *Splitter) Add(piece []byte) iter.Seq[[]byte] { return s.Cut(piece, s.endsEvent) }

// Cut is Add for a stream of another form, in which ends is true for the last byte of an event.
func (s *Splitter) Cut(piece []byte, ends func(byte) bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, b := range piece {
			s.Pending = append(s.Pending, b)
			if !ends(b) {
				continue
			}
			if !yield(s.Pending) {
				return
			}
			s.Pending = s.Pending[:0]
		}
	}
}

// endsEvent is true at the end of an empty line.
func (s *Splitter) endsEvent(b byte) bool {
	was := *s
	s.inLine, s.afterReturn = b != '\r' && b != '\n', b == '\r'
	if was.afterReturn && b == '\n' {
		return len(s.Pending) == 1 // the rest of the line that ended an event
	}
	return !s.inLine && !was.inLine
}

// An Event is the fields of one event.
type Event struct {
	Name, ID []byte
	// Data is nil if no line has any.
	Data []byte
	// Others is the lines that are not data.
	Others []byte
}

// Parse reads the lines of one event.
func Parse(lines []byte) (e Event) {
	for line := range bytes.FieldsFuncSeq(lines, func(r rune) bool { return r == '\n' || r == '\r' }) {
		field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); string(field) {
		case "data":
			e.Data = append(append(e.Data, value...), '\n')
			continue
		case "event":
			e.Name = value
		case "id":
			e.ID = value
		}
		e.Others = append(append(e.Others, line...), '\n')
	}
	e.Data = bytes.TrimSuffix(e.Data, []byte("\n"))
	return e
}
