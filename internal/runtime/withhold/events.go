package withhold

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/sse"
)

// events strips a stream of server-sent events, or of JSON values, as each one ends.
type events struct {
	shapes     []*schema.Shape
	serverSent bool
	sse.Splitter

	depth             int
	inString, escaped bool
}

func (a *answer) newEvents() *events {
	e := &events{serverSent: a.format == eventStream}
	for _, body := range a.bodies {
		// Documents describe one event, a list of them, or the fields around its data.
		e.shapes = append(e.shapes, body.Shape, body.Item(0))
		if e.serverSent {
			e.shapes = append(e.shapes, body.Member("data"), body.Item(0).Member("data"))
		}
	}
	return e
}

// add returns the events that p completes.
func (e *events) add(p []byte) (whole []byte, err error) {
	pieces, strip := e.Add(p), e.stripEvent
	if !e.serverSent {
		pieces, strip = e.Cut(p, e.endsValue), e.stripValue
	}
	for piece := range pieces {
		if piece, err = strip(piece); err != nil {
			return whole, err
		}
		whole = append(whole, piece...)
	}
	if len(e.Pending) > maxBytes {
		return whole, errTooLarge
	}
	return whole, nil
}

// last returns a server-sent event that was left open, unless it cannot be stripped.
func (e *events) last() []byte {
	if !e.serverSent {
		return nil
	}
	event, _ := e.stripEvent(e.Pending)
	return event
}

// endsValue is true at the end of an object or an array, and for each byte between them.
func (e *events) endsValue(b byte) bool {
	switch {
	case e.escaped:
		e.escaped = false
	case e.inString:
		e.escaped, e.inString = b == '\\', b != '"'
	case b == '"':
		e.inString = true
	case b == '{' || b == '[':
		e.depth++
	case e.depth > 0 && (b == '}' || b == ']'):
		e.depth--
	}
	return e.depth == 0
}

func (e *events) stripValue(text []byte) ([]byte, error) {
	if len(text) == 1 {
		return text, nil
	}
	return stripJSON(e.shapes, text)
}

// startsObject tells JSON that is broken, or cut short, from data such as [DONE].
var startsObject = regexp.MustCompile(`\{\s*"`)

func (e *events) stripEvent(lines []byte) ([]byte, error) {
	event := sse.Parse(lines)
	if !startsObject.Match(event.Data) {
		return lines, nil
	}
	kept, err := stripJSON(e.shapes, event.Data)
	if err != nil {
		return nil, err
	}
	if len(kept) == len(event.Data) {
		return lines, nil
	}
	kept = bytes.ReplaceAll(kept, []byte("\n"), nil) // JSON has line ends only between its tokens
	return slices.Concat(event.Others, []byte("data: "), kept, []byte("\n\n")), nil
}
