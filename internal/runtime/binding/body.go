package binding

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// mediaFor returns the declared media type that fits a Content-Type best.
func (p *plan) mediaFor(contentType string) *media {
	essence := wire.Essence(contentType)
	var best *media
	for i := range p.media {
		m := &p.media[i]
		if m.essence == essence {
			return m
		}
		before, after, wild := strings.Cut(strings.Replace(m.essence, "*/*", "*", 1), "*")
		if wild && strings.HasPrefix(essence, before) && strings.HasSuffix(essence, after) &&
			// What was checked as JSON must not be parsed as something else.
			(m.Kind != surface.MediaJSON || wire.IsJSON(essence)) &&
			(best == nil || len(m.essence) > len(best.essence)) {
			best = m
		}
	}
	if best == nil && essence == "application/json" {
		// This is what a tool call sends for a wildcard such as application/*+json.
		i := slices.IndexFunc(p.media, func(m media) bool { return m.Kind == surface.MediaJSON && m.wildcard() })
		if i >= 0 {
			return &p.media[i]
		}
	}
	return best
}

// IsEventStream reports whether the head of a response begins an event stream.
func IsEventStream(status int, header http.Header) bool {
	return status < http.StatusMultipleChoices && wire.IsEventStream(header.Get("Content-Type"))
}

func (m *media) wildcard() bool { return strings.Contains(m.essence, "*") }

func (p *plan) unsupported(contentType string) error {
	var types []string
	for _, m := range p.media {
		types = append(types, m.Type)
	}
	expected := strings.Join(types, " or ")
	return fault.New(fault.UnsupportedMediaType, "the body must be %s, not %.80q", expected, contentType)
}

// decodeBody reads the bytes of an HTTP request's body.
func (in *Input) decodeBody(m *media, contentType string, data []byte) error {
	in.setBody(m, nil)
	var err error
	switch m.Kind {
	case surface.MediaJSON:
		in.body.Bytes = bytes.TrimPrefix(data, []byte("\ufeff"))
		if in.body.Value, err = jsonval.Decode(in.body.Bytes); err != nil {
			err = fmt.Errorf("is not valid JSON: %w", err)
		}
	case surface.MediaForm:
		in.body.Value, err = m.decodeForm(strings.Trim(string(data), "\ufeff\r\n")) // as a file has it
	case surface.MediaMultipart:
		err = in.decodeMultipart(contentType, bytes.NewReader(data))
	case surface.MediaText:
		text := data
		if m.XML == nil { // which is passed on from its text
			text = wire.ToUTF8(data, contentType)
		}
		in.body.Value, in.body.Bytes = string(text), data
		if len(m.Schema) > 0 && !utf8.Valid(text) && !in.Route.leavesUnread(in.plan, m) {
			err = errNotUTF8
		}
	case surface.MediaBinary:
		in.body.Bytes = data
	}
	if m.Kind == surface.MediaText || m.Kind == surface.MediaBinary || m.Kind == surface.MediaMultipart {
		in.body.ContentType = tidyMediaType(contentType)
	} else if m.wildcard() {
		in.body.ContentType = wire.Essence(contentType)
	}
	return worded(err)
}

// worded makes a refusal of any error in reading a route's query or body.
func worded(err error) error {
	if member, ok := errors.AsType[memberError](err); ok {
		return refuse(member.name, member.Error())
	}
	if _, isFault := errors.AsType[*fault.Error](err); isFault || err == nil {
		return err
	}
	return refuse("body", err.Error())
}

// tidyMediaType keeps the parameters, since a charset or a boundary is part of
// what bytes mean.
func tidyMediaType(contentType string) string {
	essence, params, err := mime.ParseMediaType(contentType)
	if err != nil {
		return ""
	}
	return mime.FormatMediaType(essence, params)
}

// isMethodOverride is true for the key by which many frameworks let a form change its method.
func isMethodOverride(key string) bool { return key == "_method" }

func (m *media) decodeForm(encoded string) (map[string]any, error) {
	pairs, err := parsePairs(encoded)
	if err != nil {
		return nil, err
	}
	values, err := m.form.read(pairs)
	if err != nil {
		return nil, err
	}
	object := map[string]any{}
	for i, v := range values {
		if f := &m.form.fields[i]; v != nil {
			object[f.name] = emptyAsNull(f.shape, v)
		}
	}
	for key, texts := range pairs {
		if object[key], err = fromTexts(m.schema.Member(key), texts); err != nil {
			return nil, memberError{key, err}
		}
	}
	return object, nil
}

// emptyAsNull reads the only spelling that a form has for null.
func emptyAsNull(shape *schema.Shape, v any) any {
	if v == "" && shape.Declares(schema.Null) && !shape.Allows(schema.String) {
		return nil
	}
	return v
}

// encodeBody gives the validated body its bytes, unless it has them already,
// and its content type.
func (in *Input) encodeBody() (err error) {
	body, m := &in.body, in.media
	switch _, isText := body.Value.(string); {
	case body.Bytes != nil || body.Stream != nil:
	case m.Kind == surface.MediaJSON:
		body.Bytes = jsonval.Append(make([]byte, 0, 256), body.Value)
	case m.XML != nil && !isText:
		body.Bytes, err = EncodeXML(m.XML, body.Value)
	case m.Kind == surface.MediaText:
		body.Bytes = []byte(jsonval.Text(body.Value))
	case m.Kind == surface.MediaMultipart:
		return in.encodeMultipart()
	case m.Kind == surface.MediaForm:
		object, ok := body.Value.(map[string]any)
		if !ok {
			return errors.New("must be an object")
		}
		body.Bytes, err = m.encodeForm(object)
	}
	switch {
	case body.ContentType != "":
	case strings.HasPrefix(m.essence, "multipart/"):
		body.ContentType, err = boundaryType(m.Type, body.Bytes)
	case m.Kind != surface.MediaBinary && wire.Charset(m.Type) != "" && !m.wildcard():
		_, parameters, _ := mime.ParseMediaType(m.Type)
		parameters["charset"] = "utf-8" // which is what was written
		body.ContentType = mime.FormatMediaType(m.essence, parameters)
	case !m.wildcard():
		body.ContentType = m.Type
	case m.Kind == surface.MediaJSON:
		body.ContentType = "application/json"
	case m.Kind == surface.MediaText:
		body.ContentType = "text/plain; charset=utf-8"
	case m.essence == "*/*":
		body.ContentType = "application/octet-stream"
	default:
		body.ContentType = http.DetectContentType(body.Bytes)
	}
	return err
}

// fieldFor returns how a member is written, and refuses an undeclared one that
// a server could take for something else.
func (m *media) fieldFor(name string, v any) (*field, error) {
	if i := m.form.index(name); i >= 0 {
		return &m.form.fields[i], nil
	}
	if isMethodOverride(name) || m.form.shadows(name) {
		return nil, memberError{name, errors.New("is not a declared field, and could be taken for one")}
	}
	f := &field{name: name, style: surface.StyleForm, explode: true, shape: m.schema.Member(name)}
	if _, ok := v.(map[string]any); ok {
		f.style = surface.StyleJSON
	}
	return f, nil
}

func (m *media) encodeForm(object map[string]any) ([]byte, error) {
	encoded := []byte{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		f, err := m.fieldFor(name, object[name])
		if err != nil {
			return nil, err
		}
		if encoded, err = m.form.appendField(encoded, f, object[name]); err != nil {
			return nil, memberError{name, err}
		}
	}
	return encoded, nil
}
