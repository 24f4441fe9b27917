package load

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A rowReader loads the rows of a CSV file.
type rowReader struct {
	CSV
	loader *loader
	reader *csv.Reader
	zone   *time.Location
	// columns is nil before the first row.
	columns []*model.Property

	// Package csv does not say whether a field was quoted, and turns CRLF into LF.
	// So the text that it has taken waits in unread, and written holds the lines
	// of the current row, of which the first has the number firstLine.
	unread    bytes.Buffer
	written   [][]byte
	firstLine int
}

func (c CSV) read(l *loader, text io.Reader) {
	r := &rowReader{CSV: c, loader: l, zone: c.zone(), firstLine: 1}
	r.reader = csv.NewReader(io.TeeReader(text, &r.unread))
	r.reader.Comma, r.reader.FieldsPerRecord, r.reader.ReuseRecord = c.delimiter(), -1, true
	for fields := r.next(); fields != nil; fields = r.next() {
		switch {
		case r.isFiller(fields):
		case r.columns == nil:
			r.firstRow(fields)
		default:
			r.row(fields)
		}
	}
}

// next returns the fields of a row, or nil at the end.
func (r *rowReader) next() []string {
	start := r.reader.InputOffset()
	fields, err := r.reader.Read()
	r.firstLine += len(r.written)
	r.written = slices.AppendSeq(r.written[:0], bytes.Lines(r.unread.Next(int(r.reader.InputOffset()-start))))
	for i, line := range r.written {
		checkUTF8(r.firstLine+i, line)
		if r.firstLine+i == 1 && bytes.ContainsRune(bytes.TrimRight(line, "\r\n"), '\r') {
			lineStart(1).Fail("the lines end in CR alone; save the file with LF or CRLF")
		}
	}
	if e, ok := errors.AsType[*csv.ParseError](err); ok {
		lineStart(e.StartLine).Fail("%v%s", e.Err, r.delimiterHint(string(r.written[e.StartLine-r.firstLine])))
	} else if !errors.Is(err, io.EOF) {
		model.Abort(err)
	}
	return fields
}

// quoted reports whether a field of the current row stands in quotes.
func (r *rowReader) quoted(field int) bool {
	line, column := r.reader.FieldPos(field)
	return bytes.HasPrefix(r.written[line-r.firstLine][column-1:], []byte(`"`))
}

var lineBreak = regexp.MustCompile("\n")

// withLineEnds returns a field's text with the line ends that the file has.
func (r *rowReader) withLineEnds(field int, text string) string {
	if !strings.Contains(text, "\n") {
		return text
	}
	line, _ := r.reader.FieldPos(field)
	lines := r.written[line-r.firstLine:]
	return lineBreak.ReplaceAllStringFunc(text, func(string) string {
		crlf := bytes.HasSuffix(lines[0], []byte("\r\n"))
		lines = lines[1:]
		if crlf {
			return "\r\n"
		}
		return "\n"
	})
}

// isFiller reports whether a row is one of the empty ones that spreadsheets save,
// which it is unless it can be a node whose properties are all null, or a lone "".
func (r *rowReader) isFiller(fields []string) bool {
	if slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" }) {
		return false
	}
	required := slices.ContainsFunc(r.Type.Properties, func(p *model.Property) bool { return !p.Type.Nullable })
	if r.Header && r.columns == nil || len(fields) != max(len(r.columns), len(r.names())) {
		return true
	}
	return (required || r.Type.Kind == model.Edge) && (len(fields) > 1 || !r.quoted(0))
}

// firstRow settles the columns, and loads the row unless it is the header.
func (r *rowReader) firstRow(fields []string) {
	line, _ := r.reader.FieldPos(0)
	found := make([]string, len(fields))
	for i, field := range fields {
		found[i] = strings.TrimSpace(field)
	}
	names := r.names()
	if len(names) == 0 && r.Header {
		names = found
	} else if !r.Header && len(names) > 1 && slices.Equal(found, names) {
		lineStart(line).Fail("this row holds the names of the columns; add header to the statement")
	}
	var err error
	if r.columns, err = r.CSV.columns(names); err != nil {
		lineStart(line).Fail("%v", err)
	}
	if !r.Header {
		r.row(fields)
		return
	}
	// A header written "a, b" shows that such spaces are not part of the text.
	r.reader.TrimLeadingSpace = r.reader.Comma != '\t' && len(fields) > 1 && strings.HasPrefix(fields[1], " ")
}

func (r *rowReader) row(fields []string) {
	line, _ := r.reader.FieldPos(0)
	if len(fields) != len(r.columns) {
		lineStart(line).Fail("expected %d fields, found %d%s", len(r.columns), len(fields), r.delimiterHint(fields[0]))
	}
	e := blankEntity(r.Type, r.keepsAbsent())
	var id *string
	for i, p := range r.columns {
		if p == model.ID && fields[i] != "" {
			id = new(r.withLineEnds(i, fields[i]))
		} else if err := r.field(&e, i, fields[i]); err != nil {
			line, column := r.reader.FieldPos(i)
			model.Position{Line: line, Column: column}.Fail("%v", err)
		}
	}
	r.loader.add(line, r.Type, e, id)
}

// field puts the text of one column into e.
func (r *rowReader) field(e *store.Entity, i int, text string) (err error) {
	p := r.columns[i]
	// Only in free text can spaces, or quotes around nothing, mean something.
	free := p != nil && p.Type.Scalar == model.String && !p.Type.List && p.Type.Enum == nil
	if free {
		text = r.withLineEnds(i, text)
	} else {
		text = strings.TrimSpace(text)
	}
	switch null := text == "" && (!free || !r.quoted(i)); {
	case p == nil && !null:
		return fmt.Errorf(`column %d has a value but no name; to leave such columns out, add skip ("")`, i+1)
	case p == nil || p == skipped || p == model.ID:
	case null && (p == model.Src || p == model.Dst):
		return errors.New("an edge needs from and to")
	case null:
		e.Values[p.Index] = nil
	case p == model.Src:
		e.From = text
	case p == model.Dst:
		e.To = text
	default:
		if e.Values[p.Index], err = r.value(p.Type, text); err != nil {
			return fmt.Errorf("%s.%s: %w", r.Type.Name, p.Name, err)
		}
	}
	return nil
}

func (r *rowReader) value(t model.Type, text string) (v value.Value, err error) {
	if t.Scalar != model.DateTime || t.List {
		return value.FromText(t, text)
	}
	if r.zone != nil {
		if text, err = value.InZone(text, r.zone); err != nil {
			return nil, err
		}
	}
	if v, err = value.FromText(t, text); errors.Is(err, value.ErrNoZone) {
		err = fmt.Errorf(`%w, or add timezone "UTC" or another zone to the statement`, err)
	}
	return v, err
}
