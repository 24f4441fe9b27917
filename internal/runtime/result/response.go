package result

import (
	"bytes"
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// A Call says how to read a response.
type Call struct {
	Tool    *surface.Tool
	Request *call.Request
	// Forwarded is true for an upstream's response, which says nothing
	// dependable about the effects of a write that failed.
	Forwarded bool
	// Remote is true for a response that a client received, which a gateway may
	// have made in the server's place.
	Remote bool
	// Whole keeps the fields that the document omits from the tool.
	Whole bool
	// Shape, if set, is the part that the caller wants.
	Shape *Shape
	// Limit is the operator's limit on the encoded result, or zero for none.
	Limit int
	// Output, if set, is a published schema that the response may not fit.
	Output *schema.Shape
}

// NewRecorder returns the recorder for the call's response, and lets progress,
// unless it is nil, read it.
func (c *Call) NewRecorder(progress *Progress) *Recorder {
	rec := NewRecorder(math.MaxInt)
	if c.Limit > 0 {
		rec.limit = max(c.Limit, MaxAnswerBytes)
	}
	if c.Shape == nil {
		rec.streamLimit = c.Limit
	}
	rec.progress = progress
	progress.show(*c, rec)
	return rec
}

// Result returns the result for the response in rec, and takes rec over.
func (c *Call) Result(rec *Recorder) *Result {
	rec.WriteHeader(http.StatusOK)
	rec.mu.Lock()
	rec.ended = true // the body is about to be rewritten in place
	rec.mu.Unlock()
	r := c.read(rec)
	r.tool, r.recorder = c.Tool, rec
	return r
}

func (c *Call) read(rec *Recorder) *Result {
	declared := cmp.Or(c.Request.Operation.Response(rec.status), &undeclared)
	switch named := declared != &undeclared && declared.Status != "default"; {
	case rec.Overflowed():
		return cmp.Or(c.readEvents(rec, stoppedBySize), c.overflow(rec))
	case rec.status < http.StatusMultipleChoices, named && declared.Result != nil:
	case named && wire.IsAnswer(rec.status, c.Tool.ReadOnly):
		return redirect(rec, declared)
	default:
		return Written(rec, !c.Tool.ReadOnly && c.mayHaveRun(rec))
	}
	var b body
	if !wire.IsStream(rec.contentType) {
		b = readBody(rec)
	}
	if b.kind == brokenJSON || b.kind == isEmpty {
		if r := c.readEvents(rec, stoppedAtEnd); r != nil {
			return r
		}
		b = readBody(rec)
	}
	return c.success(rec, declared, b)
}

var undeclared surface.Response

// redirect returns the result for a declared status whose headers are the answer.
func redirect(rec *Recorder, declared *surface.Response) *Result {
	object := jsonval.AddMember(nil, wire.MemberStatus, number(rec.status))
	if b := readBody(rec); b.kind == isJSON && declared.Schema != nil {
		object = jsonval.AddMember(object, "_body", b.bytes)
	}
	if headers := resultHeaders(rec, declared); headers != nil {
		object = jsonval.AddMember(object, wire.MemberHeaders, headers)
	}
	return &Result{Status: rec.status, Structured: object}
}

func (c *Call) success(rec *Recorder, declared *surface.Response, b body) *Result {
	var template *surface.Template
	if declared.Result != nil {
		template = declared.Result.Build
	}
	switch {
	case template != nil && !readsBody(template):
	case template != nil && b.kind != isJSON && b.kind != isEmpty:
		// The document says that it is JSON, whatever its label.
		value := compact(bytes.Clone(b.bytes))
		if value == nil {
			return c.unreadable(rec, b, "is not valid JSON")
		}
		b.kind, b.bytes = isJSON, value
	case (b.kind == isBinary || b.kind == brokenJSON) && isCompressed(rec.header):
		return c.unreadable(rec, b, "is compressed in a way that was not asked for")
	case b.kind == brokenJSON:
		return c.unreadable(rec, b, "is not valid JSON")
	}
	r := &Result{Status: rec.status}
	headers := resultHeaders(rec, declared)
	switch {
	case template != nil:
		r.Structured, headers = asObject(c.build(template, rec, b), false), nil
	case b.kind == isJSON:
		if declared.Result != nil {
			headers = nil
		}
		if declared.Result != nil && !c.Whole {
			if b.bytes = trim(b.bytes, declared.Result); b.bytes == nil {
				return c.unreadable(rec, body{}, "is nested too deeply")
			}
		}
		// A result that promises a shape keeps it, unless headers must be added.
		mayWrap := headers != nil || c.Forwarded || c.Tool.Output == nil
		r.Structured = asObject(b.bytes, declared.Wrap || mayWrap && hasHeadersMember(b.bytes))
	case b.kind == isEmpty:
		r.Structured = []byte("{}")
	case c.Tool.Output != nil:
		// Clients fail a success that has no structured content.
		r.Structured = unchecked(b.asJSON())
	case b.kind == isText:
		r.Text = b.bytes
	default:
		r.Blob, r.MediaType = b.bytes, cmp.Or(b.essence, wire.Essence(http.DetectContentType(b.bytes)))
	}
	r = c.finish(r, headers)
	r.nameWithheld(rec.header)
	return r
}

// nameWithheld tells a model that a property exists, and that it may not see it.
func (r *Result) nameWithheld(header http.Header) {
	listed := header[wire.HeaderWithheld]
	if listed == nil || r.Structured == nil || jsonval.Get(r.Structured, wire.MemberWithheld) != nil {
		return
	}
	var names []any
	for name := range strings.SplitSeq(listed[0], ", ") {
		names = append(names, wire.Unescape(name))
	}
	r.Structured = jsonval.AddMember(r.Structured, wire.MemberWithheld, jsonval.Append(nil, names))
}

// finish gives a success the caller's shape and the headers, and holds it to the output schema.
func (c *Call) finish(r *Result, headers []byte) *Result {
	switch {
	case headers == nil:
	case r.Structured == nil:
		r.Headers = jsonval.AddMember(nil, wire.MemberHeaders, headers)
	default:
		r.Structured = jsonval.AddMember(r.Structured, wire.MemberHeaders, headers)
	}
	if c.Shape != nil {
		shaped, err := c.Shape.apply(r.Structured, c.Limit)
		if err != nil {
			return Refusal(err)
		}
		r.shape, r.unshaped, r.Structured = c.Shape, r.Structured, shaped
	} else if c.Output != nil {
		if v, err := jsonval.Decode(r.Structured); err != nil || c.Output.Validate(v) != nil {
			r.Structured = unchecked(r.Structured)
		}
	}
	return r
}

// mayHaveRun reports whether a write that was refused can have taken effect.
func (c *Call) mayHaveRun(rec *Recorder) bool {
	return c.Forwarded && fault.MayHaveRun(rec.status, nil) || c.Remote && fault.MayHaveRun(rec.status, rec.body)
}

func (c *Call) unreadable(rec *Recorder, b body, why string) *Result {
	if !c.Tool.ReadOnly {
		return Lost(rec.status, "its body "+why)
	}
	refusal := fault.New(fault.BadGateway, "the answer, of status %d, %s", rec.status, why)
	return Refusal(refusal.With("body", jsontext.Value(b.asJSON())))
}

func isCompressed(header http.Header) bool {
	return header["Content-Encoding"] != nil && !strings.EqualFold(header.Get("Content-Encoding"), "identity")
}

func hasHeadersMember(value []byte) bool {
	return bytes.Contains(value, []byte(wire.MemberHeaders)) && jsonval.Get(value, wire.MemberHeaders) != nil
}

// Written returns the refusal whose response is in rec, and keeps nothing of rec.
func Written(rec *Recorder, unknownEffects bool) *Result {
	return refusal(rec.status, readBody(rec).asJSON(), rec.header, unknownEffects)
}

func unchecked(value []byte) []byte { return jsonval.AddMember(nil, wire.MemberUnchecked, value) }

// asObject returns a JSON object as it stands, and puts other JSON under "result" in place.
func asObject(value []byte, wrap bool) []byte {
	if value[0] == '{' && !wrap {
		return value
	}
	return append(slices.Insert(value, 0, []byte(`{"result":`)...), '}')
}

// followUpHeaders say where what was made, begun or moved is to be found.
var followUpHeaders = append([]string{"Location", "Retry-After", "ETag"}, wire.PagingHeaders...)

// resultHeaders returns the object of the headers that a result carries, or nil.
func resultHeaders(rec *Recorder, declared *surface.Response) []byte {
	always, names := wire.PagingHeaders, slices.Clip(declared.Headers)
	if rec.status == http.StatusCreated || rec.status == http.StatusAccepted ||
		rec.status >= http.StatusMultipleChoices {
		always = followUpHeaders
	}
	for _, name := range always {
		same := func(other string) bool { return strings.EqualFold(other, name) }
		if rec.header.Get(name) != "" && !slices.ContainsFunc(names, same) {
			names = append(names, name)
		}
	}
	return headersOf(rec.header, names...)
}
