package binding

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// A partWriter encodes a multipart body from its value, so that the bytes say no
// more than was validated.
type partWriter struct {
	*Input
	writer *multipart.Writer
	// out has what was written since the last file that is not in memory, and earlier all up to there.
	out     bytes.Buffer
	earlier []io.Reader
	// written counts the parts of each member.
	written map[string]int
	// firstType is the media type of the first part.
	firstType string
}

func (in *Input) encodeMultipart() (err error) {
	w := &partWriter{Input: in, written: map[string]int{}}
	w.writer, in.body.Files = multipart.NewWriter(&w.out), map[string][]call.File{}
	in.body.Length = 0
	items, isArray := in.body.Value.([]any)
	if object, ok := in.body.Value.(map[string]any); ok && !in.media.isList() {
		err = w.object(object)
	} else if isArray && in.media.isList() {
		err = w.list(items)
	} else {
		err = errors.New("has a type that cannot be sent as parts")
	}
	err = cmp.Or(err, w.writer.Close())
	if w.earlier == nil {
		in.body.Bytes = w.out.Bytes()
	} else {
		in.body.Stream = io.MultiReader(append(w.earlier, &w.out)...)
		in.body.Length += int64(w.out.Len())
	}
	in.body.ContentType = w.contentType()
	return err
}

func (w *partWriter) contentType() string {
	params := map[string]string{}
	if _, declared, err := mime.ParseMediaType(w.media.Type); err == nil {
		params = declared
	}
	params["boundary"] = w.writer.Boundary()
	if w.media.essence == "multipart/related" && params["type"] == "" {
		params["type"] = cmp.Or(wire.Essence(w.firstType), "text/plain") // RFC 2387 asks for the root's
	}
	return mime.FormatMediaType(w.media.essence, params)
}

func (w *partWriter) list(items []any) error {
	for i, item := range items {
		declared := w.media.at(i)
		if declared.Style == surface.StyleJSON {
			item = string(jsonval.Append(nil, item))
		}
		if err := w.part(declared, "", item); err != nil {
			return err
		}
	}
	return nil
}

// object writes the members in the document's order, which some servers rely on.
func (w *partWriter) object(object map[string]any) error {
	declared := w.media.form.names()
	position := func(name string) uint { return uint(slices.Index(declared, name)) } //nolint:gosec // -1 comes last
	for _, name := range slices.SortedFunc(maps.Keys(object), func(a, b string) int {
		return cmp.Or(cmp.Compare(position(a), position(b)), cmp.Compare(a, b))
	}) {
		f, err := w.media.fieldFor(name, object[name])
		if err != nil {
			return err
		}
		if err := w.member(f, object[name]); err != nil {
			return memberError{name, err}
		}
	}
	return nil
}

func (w *partWriter) member(f *field, v any) (err error) {
	declared := w.media.declared(f.name)
	declared.Name, declared.Style = f.name, f.style
	declared.File = declared.File || slices.ContainsFunc(w.parts[f.name], func(p part) bool { return p.isFile })
	_, isArray := v.([]any)
	_, isObject := v.(map[string]any)
	switch {
	case declared.File:
	case f.whole() || f.joinsPart() && (isArray || isObject):
		text, err := f.join(v, verbatim)
		return cmp.Or(err, w.part(declared, f.name, text))
	case isObject && (f.style == surface.StyleDeep || !f.shape.Allows(^(schema.Object | schema.Null))):
		pairs, err := w.media.form.pairs(f, v, verbatim)
		for _, p := range pairs {
			err = cmp.Or(err, w.part(surface.Field{}, p.key, p.text))
		}
		return err
	}
	if len(itemsOf(v)) == 0 && w.media.form.ofWrite {
		return errNoTrace
	}
	for _, item := range itemsOf(v) {
		err = cmp.Or(err, w.part(declared, f.name, item))
	}
	return err
}

// part writes one part, which may have no name.
func (w *partWriter) part(declared surface.Field, name string, v any) error {
	var about part
	if given := w.parts[declared.Name]; len(given) > 0 {
		about = given[min(w.written[declared.Name], len(given)-1)]
	}
	w.written[declared.Name]++
	text, elsewhere := jsonval.Text(v), about.Open != nil
	if elsewhere {
		v = nil // it does not show the type
	} else {
		about.Size, about.Open = int64(len(text)), func() io.Reader { return strings.NewReader(text) }
	}
	about.MediaType, about.isFile = partType(declared, about.MediaType, v), declared.File
	if about.isFile {
		about.Name = cmp.Or(about.Name, name)
		w.body.Files[declared.Name] = append(w.body.Files[declared.Name], about.File)
	}
	header, err := about.header(name)
	if err != nil {
		return err
	}
	if w.out.Len()+len(w.earlier) == 0 {
		w.firstType = about.MediaType
	}
	content, err := w.writer.CreatePart(header)
	if err == nil && elsewhere {
		w.earlier = append(w.earlier, strings.NewReader(w.out.String()), about.Open())
		w.body.Length += int64(w.out.Len()) + about.Size
		w.out.Reset()
	} else if err == nil {
		_, err = io.WriteString(content, text)
	}
	return err
}

// partType returns the media type of a part. The declared one may be a list or a
// range. The given one is the caller's, which for a file is taken as it is.
func partType(declared surface.Field, given string, v any) string {
	choices := strings.Split(declared.ContentType, ",")
	admits := func(mediaType string) bool {
		return slices.ContainsFunc(choices, func(choice string) bool {
			matched, _ := path.Match(wire.Essence(choice), wire.Essence(mediaType)) // a malformed one matches nothing
			return matched
		})
	}
	stated := ""
	if !strings.Contains(choices[0], "*") {
		stated = strings.TrimSpace(choices[0])
	}
	switch v := v.(type) {
	case map[string]any, []any:
		stated = cmp.Or(stated, "application/json")
	case string:
		if declared.File && given == "" && (len(choices) > 1 || stated == "") {
			if seen := wire.Essence(http.DetectContentType([]byte(v[:min(len(v), 512)]))); admits(seen) {
				return seen
			}
		}
	}
	switch {
	case declared.File:
		return cmp.Or(given, stated, "application/octet-stream")
	case declared.Style == surface.StyleJSON:
		return cmp.Or(stated, "application/json")
	case given != "" && (stated == "" || len(choices) > 1) && admits(given):
		return wire.Essence(given) // without a charset, since the text was checked as UTF-8
	}
	return stated
}

func (p part) header(name string) (textproto.MIMEHeader, error) {
	if strings.ContainsFunc(name+p.Name+p.MediaType, unicode.IsControl) {
		return nil, errors.New("has a control character in its name, file name or media type")
	}
	header := textproto.MIMEHeader{}
	disposition := "attachment"
	if name != "" {
		disposition = fmt.Sprintf(`form-data; name="%s"`, quoteEscaper.Replace(name))
	}
	if p.isFile && p.Name != "" {
		disposition += fmt.Sprintf(`; filename="%s"`, quoteEscaper.Replace(p.Name))
	}
	if disposition != "attachment" {
		header.Set("Content-Disposition", disposition)
	}
	if p.MediaType != "" {
		if _, _, err := mime.ParseMediaType(p.MediaType); err != nil {
			return nil, fmt.Errorf("has the malformed media type %.80q", p.MediaType)
		}
		header.Set("Content-Type", p.MediaType)
	}
	if p.id != "" {
		header.Set("Content-Id", p.id)
	}
	return header, nil
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// boundaryType adds to a multipart type the boundary that its bytes start with,
// for a tool that is given a whole body.
func boundaryType(mediaType string, body []byte) (string, error) {
	essence, params, err := mime.ParseMediaType(mediaType)
	if err != nil || !strings.HasPrefix(essence, "multipart/") {
		return mediaType, nil //nolint:nilerr // it is sent as the document has it
	}
	for line := range bytes.Lines(body) {
		if boundary, found := bytes.CutPrefix(bytes.TrimSpace(line), []byte("--")); found && len(boundary) > 0 {
			params["boundary"] = string(boundary)
			return mime.FormatMediaType(strings.Replace(essence, "*", "mixed", 1), params), nil
		}
	}
	return "", errors.New("must be a whole multipart body, with a line --BOUNDARY before each part")
}
