package result

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/sse"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// The result of a stream is {"events":[...],"stopped":why}.
const (
	eventsStart   = `{"events":[`
	memberStopped = "stopped"

	// frameBytes is left free of events, for the rest of the result.
	frameBytes = 350

	stoppedAtEnd  = "end"
	stoppedByWait = "wait"
	stoppedBySize = "size"
	stoppedBroken = "broken"
)

func isEvents(object []byte) bool { return bytes.HasPrefix(object, []byte(eventsStart)) }

// A Progress shows a call's response to another goroutine while it arrives.
type Progress struct {
	mu   sync.Mutex
	call Call
	// rec is nil until the call begins, and once it has been released.
	rec *Recorder
}

// SoFar returns the result for a stream whose wait has passed, or nil if p is nil or has none.
func (p *Progress) SoFar() *Result {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rec == nil {
		return nil
	}
	return p.call.Partial(p.rec, context.DeadlineExceeded)
}

func (p *Progress) show(c Call, rec *Recorder) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.call, p.rec = c, rec
	}
}

// Partial returns the events so far of a response that did not reach its end,
// or nil if it is not a stream. Cause is the error of the call's context. The
// handler may still be writing to rec, which stays its caller's.
func (c *Call) Partial(rec *Recorder, cause error) *Result {
	why := stoppedBroken
	if errors.Is(cause, context.DeadlineExceeded) {
		why = stoppedByWait
	} else if cause != nil || !c.Tool.ReadOnly {
		return nil // nobody is listening, or the write's outcome is unknown
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.ended {
		return nil
	}
	r := c.readEvents(rec, why)
	if r != nil {
		r.tool = c.Tool
	}
	return r
}

// readEvents returns the result of the whole events in a body, or nil if it is not a stream.
func (c *Call) readEvents(rec *Recorder, why string) *Result {
	labelled := wire.IsStream(rec.contentType)
	if rec.status/100 != 2 || !labelled && !wire.IsJSON(rec.contentType) {
		return nil
	}
	declared := cmp.Or(c.Request.Operation.Response(rec.status), &undeclared)
	if declared.Result != nil && declared.Result.Build != nil {
		return nil
	}
	body := wire.ToUTF8(rec.body, rec.contentType)
	if why != stoppedAtEnd {
		body = bytes.TrimRight(body, "0123456789") // a number may have been cut
	}
	events := jsonValues(body, why == stoppedAtEnd)
	if wire.IsEventStream(rec.contentType) {
		events = serverSentEvents(body, why == stoppedAtEnd)
	}
	room := math.MaxInt
	if c.Limit > 0 && c.Shape == nil {
		room = c.Limit - frameBytes
	}
	object, count := []byte(eventsStart), 0
	for event := range events {
		if event != nil && declared.Result != nil && !c.Whole {
			event = trim(event, declared.Result)
		}
		if event == nil {
			return nil
		}
		count++
		room -= len(event) + quotedSize(event) + len(",,")
		if room < 0 && count > 1 {
			why = stoppedBySize
			break
		}
		object = append(append(object, event...), ',')
	}
	switch {
	case why == stoppedBySize && count == 0:
		return nil
	case labelled || count > 1:
	case why != stoppedByWait || !c.Request.Operation.Stream || count == 0 && len(body) > 0:
		// One value labelled as JSON, or the start of one, is an ordinary answer.
		return nil
	}
	object = jsonval.AppendString(jsonval.AppendName(closeArray(object), memberStopped), why)
	var headers []byte
	if rec.ended { // until then they are the handler's
		headers = resultHeaders(rec, declared)
	}
	return c.finish(&Result{Status: rec.status, Structured: append(object, '}')}, headers)
}

// jsonValues yields the values that follow one another in text. If the text is
// whole, anything else that is left yields nil.
func jsonValues(text []byte, whole bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		// RFC 7464 starts each value with a record separator.
		text := bytes.ReplaceAll(text, []byte("\x1e"), []byte("\n"))
		d := jsontext.NewDecoder(bytes.NewBuffer(text),
			jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		value, err := d.ReadValue()
		for err == nil && yield(compact(value.Clone())) {
			value, err = d.ReadValue()
		}
		if whole && err != nil && !errors.Is(err, io.EOF) {
			yield(nil)
		}
	}
}

// serverSentEvents yields {"event","id","data"} for each event that has ended.
// The data is a string, unless it is a JSON object or array.
func serverSentEvents(text []byte, whole bool) iter.Seq[[]byte] {
	if whole {
		text = append(slices.Clip(text), "\n\n"...) // many servers leave the last event open
	}
	return func(yield func([]byte) bool) {
		for lines := range new(sse.Splitter).Add(text) {
			if event := sse.Parse(lines); event.Data != nil && !yield(encodeEvent(event)) {
				return
			}
		}
	}
}

func encodeEvent(e sse.Event) (object []byte) {
	if len(e.Name) > 0 {
		object = jsonval.AddMember(object, "event", jsonval.AppendString(nil, e.Name))
	}
	if len(e.ID) > 0 {
		object = jsonval.AddMember(object, "id", jsonval.AppendString(nil, e.ID))
	}
	value := compact(slices.Clone(e.Data))
	if value == nil || value[0] != '{' && value[0] != '[' {
		value = jsonval.AppendString(nil, e.Data)
	}
	return jsonval.AddMember(object, "data", value)
}
