package load

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// maxLineBytes bounds one entity, with its Blobs in base64.
const maxLineBytes = 128 << 20

// NDJSON loads one entity a line. Blank lines and those that start with // are skipped.
// progress may be nil.
func NDJSON(
	ctx context.Context, g *store.Graph, opts store.WriteOptions, mode Mode, data io.Reader, progress Progress,
) (Loaded, error) {
	return model.Try(func() Loaded {
		mode.check()
		received := model.Must(receive(data))
		defer received.Close()
		received.progress = progress
		return write(ctx, g, opts, mode, received, readLines)
	})
}

// readLines does without a bufio.Scanner, which searches a long line from its start
// after each small read, and so takes minutes over a large Blob.
func readLines(l *loader, text io.Reader) {
	r, limited := lineReader{loader: l}, &io.LimitedReader{R: text}
	for lines, ended := bufio.NewReader(limited), false; !ended; {
		limited.N = maxLineBytes + 1
		line, err := lines.ReadBytes('\n')
		if ended = errors.Is(err, io.EOF); !ended {
			model.Abort(err)
		}
		if len(line) > maxLineBytes {
			model.Abort(&model.LimitError{Resource: "line_bytes", Limit: maxLineBytes, Actual: maxLineBytes + 1})
		}
		// Files joined end to end have byte-order marks inside.
		r.number, r.line = r.number+1, bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\uFEFF"))
		checkUTF8(r.number, r.line)
		if content := bytes.TrimSpace(r.line); len(content) > 0 && !bytes.HasPrefix(content, []byte("//")) {
			r.read()
		}
	}
}

type lineReader struct {
	loader  *loader
	decoder jsontext.Decoder
	line    []byte
	number  int
	// id is the one that the line gives, if any.
	id *string
	// These are reused from line to line.
	input              bytes.Buffer
	fields, properties []member
}

// A member is a name and a value of a JSON object, with the value's offset in the line.
type member struct {
	name   string
	value  jsontext.Value
	offset int
}

func (r *lineReader) refuse(offset int, format string, args ...any) {
	model.Position{Line: r.number, Column: utf8.RuneCount(r.line[:min(offset, len(r.line))]) + 1}.Fail(format, args...)
}

// members appends those of the object that fills the line from start to end.
func (r *lineReader) members(dst []member, start, end int) []member {
	d := &r.decoder
	r.input = *bytes.NewBuffer(r.line[start:end:end])
	if d.Reset(&r.input); d.PeekKind() != '{' {
		r.refuse(start, `expected a JSON object; each line holds one, such as {"type":"T","data":{...}}`)
	}
	offset := func() int { return start + int(d.InputOffset()) }
	check := func(err error) {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			r.refuse(offset(), "the JSON object does not end on this line")
		} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			r.refuse(start+int(syntax.ByteOffset), "invalid JSON: %v", syntax.Err)
		}
		model.Abort(err)
	}
	token := func() jsontext.Token {
		t, err := d.ReadToken()
		check(err)
		return t
	}
	for token(); d.PeekKind() != '}'; {
		name := token().String()
		raw, err := d.ReadValue()
		check(err)
		dst = append(dst, member{name, r.line[offset()-len(raw) : offset()], offset() - len(raw)})
	}
	if token(); len(bytes.TrimSpace(r.line[offset():end])) > 0 {
		r.refuse(offset(), "text follows the JSON object; each line holds one, and ends in LF or CRLF")
	}
	return dst
}

func (r *lineReader) text(m member) string {
	text, err := jsontext.AppendUnquote(nil, m.value)
	if err != nil {
		r.refuse(m.offset, "%s must be a string", m.name)
	}
	return string(text)
}

func (r *lineReader) read() {
	if r.fields = r.members(r.fields[:0], 0, len(r.line)); len(r.fields) == 1 && r.fields[0].name == "baseline" {
		return // the line that ends a baseline, which is otherwise an export
	}
	t, ends := r.entityType(), 0
	e := blankEntity(t, r.loader.mode == Upsert)
	r.id = nil
	for _, m := range r.fields {
		switch edge := t.Kind == model.Edge; {
		case m.name == "type" && !edge, m.name == "edge" && edge:
		case m.name == "from" && edge:
			e.From, ends = r.text(m), ends+1
		case m.name == "to" && edge:
			e.To, ends = r.text(m), ends+1
		case m.name == "data":
			r.data(t, m, e.Values)
		case m.name == "id":
			r.readID(m)
		case edge:
			r.refuse(m.offset, "unknown field %.100q; an edge has edge, id, from, to and data", m.name)
		default:
			r.refuse(m.offset, "unknown field %.100q; a node has type, id and data", m.name)
		}
	}
	if t.Kind == model.Edge && ends < 2 {
		r.refuse(0, "an edge needs from and to")
	}
	r.loader.add(r.number, t, e, r.id)
}

func (r *lineReader) entityType() *model.EntityType {
	i := slices.IndexFunc(r.fields, func(m member) bool { return m.name == "type" || m.name == "edge" })
	if i < 0 {
		r.refuse(0, "a line needs type, for a node, or edge")
	}
	name, schema := r.text(r.fields[i]), r.loader.tx.Schema()
	kind, t := model.Node, schema.Lookup(model.Node, name)
	if r.fields[i].name == "edge" {
		kind, t = model.Edge, schema.EdgeFold(name)
	}
	if t == nil {
		r.refuse(r.fields[i].offset, "unknown %s type %.100q%s", kind, name, suggest.Hint(name, schema.Names(kind)))
	}
	return t
}

// readID reads the entity's id, which may stand beside data or inside it.
func (r *lineReader) readID(m member) {
	if m.value.Kind() == 'n' {
		return
	}
	if r.id != nil {
		r.refuse(m.offset, "the id is given both beside data and inside it; give it once")
	}
	r.id = new(r.text(m))
}

func (r *lineReader) data(t *model.EntityType, data member, values []value.Value) {
	if kind := data.value.Kind(); kind == 'n' {
		return
	} else if kind != '{' {
		r.refuse(data.offset, "data must be an object")
	}
	r.properties = r.members(r.properties[:0], data.offset, data.offset+len(data.value))
	for _, m := range r.properties {
		switch p := t.Property(m.name); {
		case p != nil:
			var err error
			if values[p.Index], err = value.FromJSON(p.Type, m.value); err != nil {
				r.refuse(m.offset, "%s.%s: %v", t.Name, p.Name, err)
			}
		case m.name == "id":
			r.readID(m)
		default:
			r.refuse(m.offset, "%s has no property %.100q%s", t.Name, m.name, suggest.Hint(m.name, t.PropertyNames()))
		}
	}
}
