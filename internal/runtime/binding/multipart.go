package binding

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/url"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// A part is what the caller said about one part of a multipart body, besides its value.
type part struct {
	// Open is nil unless the bytes are elsewhere than in the value: on disk, or in a client's reader.
	call.File
	isFile bool
	id     string
}

// declared returns what the document says about a member of a multipart body.
func (m *media) declared(name string) surface.Field {
	if i := m.form.index(name); i >= 0 {
		return m.Fields[i]
	}
	return surface.Field{}
}

// isList reports whether a multipart body stands for an array, with a part for each item.
func (m *media) isList() bool { return !m.schema.Allows(schema.Object) }

// at returns the field of a part that has only its position. The last takes the rest.
func (m *media) at(position int) surface.Field { return m.Fields[min(position, len(m.Fields)-1)] }

func (in *Input) decodeMultipart(contentType string, body io.Reader) error {
	_, params, _ := mime.ParseMediaType(contentType)
	if params["boundary"] == "" {
		return errors.New("has no boundary in its Content-Type")
	}
	in.parts = map[string][]part{}
	reader, texts, items := multipart.NewReader(body, params["boundary"]), url.Values{}, []any{}
	for position := 0; ; position++ {
		next, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body that was cut short
			break
		}
		var name, text string
		if err == nil {
			name, text, err = in.readPart(next, position)
		}
		switch m := in.media; {
		case err != nil:
			return fmt.Errorf("is malformed: %w", err)
		case position == maxParts:
			return fmt.Errorf("has more than %d parts", maxParts)
		case !m.isList():
			texts.Add(name, text)
		case m.at(position).File:
			items = append(items, text)
		default:
			f := field{style: m.at(position).Style, shape: m.schema.Item(position)}
			item, err := f.split(text)
			if err != nil {
				return fmt.Errorf("has a part that %w", err)
			}
			items = append(items, item)
		}
	}
	if in.media.isList() {
		in.body.Value = items
		return nil
	}
	object, err := in.members(texts)
	in.body.Value = object
	return err
}

func (in *Input) readPart(p *multipart.Part, position int) (name, text string, err error) {
	m := in.media
	name = p.FormName()
	if len(m.Fields) > 0 && (m.isList() || name == "" && m.essence != formData) {
		name = m.at(position).Name
	}
	about := part{id: p.Header.Get("Content-Id")}
	about.Name, about.MediaType = p.FileName(), p.Header.Get("Content-Type")
	about.isFile = m.declared(name).File || about.Name != "" && m.declared(name).Name == ""
	if about.isFile && in.spool != nil {
		text, err = in.spool.keep(p, &about.File)
	} else {
		var content []byte
		content, err = io.ReadAll(io.TeeReader(p, holder(in.Hold)))
		text = string(content)
	}
	if err == nil && !about.isFile && !utf8.ValidString(text) {
		err = memberError{name, errNotUTF8}
	}
	in.parts[name] = append(in.parts[name], about)
	return name, text, err
}

type holder func([]byte) error

func (hold holder) Write(p []byte) (int, error) {
	if hold == nil {
		return len(p), nil
	}
	return len(p), hold(p)
}

// maxParts bounds the memory that the headers of parts take.
const maxParts = 10000

const formData = "multipart/form-data"

// members makes an object of the texts of named parts.
func (in *Input) members(texts url.Values) (map[string]any, error) {
	m, object := in.media, make(map[string]any, len(texts))
	// A styled object is spread over parts of other names, as it is in a form.
	others := url.Values{}
	for name := range texts {
		if m.declared(name).Name == "" && !in.parts[name][0].isFile {
			others[name] = texts[name]
			delete(texts, name)
		}
	}
	spread, err := m.form.read(others)
	if err != nil {
		return nil, err
	}
	for i, v := range spread {
		if name := m.Fields[i].Name; v != nil && texts.Has(name) {
			return nil, memberError{name, errRepeated}
		} else if v != nil {
			object[name] = v
		}
	}
	maps.Copy(texts, others)
	for name, given := range texts {
		f, err := m.fieldFor(name, nil)
		if err != nil {
			return nil, err
		}
		v, err := f.fromParts(given, in.parts[name][0].isFile)
		if err != nil {
			return nil, memberError{name, err}
		}
		object[name] = emptyAsNull(f.shape, v)
	}
	return object, nil
}

func (f *field) fromParts(texts []string, isFile bool) (any, error) {
	if isFile {
		if len(texts) == 1 && (f.shape.Declares(schema.String) || !f.shape.Declares(schema.Array)) {
			return texts[0], nil
		}
		items := make([]any, len(texts))
		for i, text := range texts {
			items[i] = text
		}
		return items, nil
	}
	if len(texts) == 1 && f.joinsPart() {
		return f.split(texts[0])
	}
	// Many clients send an array of objects as one part.
	if len(texts) == 1 && !f.shape.Item(0).Allows(schema.String|schema.Array) {
		if whole, ok := f.shape.FromText(texts[0]).([]any); ok {
			return whole, nil
		}
	}
	return fromTexts(f.shape, texts)
}

// joinsPart reports whether an array or an object is one part, in the field's style.
func (f *field) joinsPart() bool { return f.whole() || !f.explode && f.style != surface.StyleDeep }
