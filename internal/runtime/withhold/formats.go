package withhold

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// A format is a way to write properties.
type format int

const (
	unreadable format = iota // such as YAML, CSV, multipart or HTML
	plain                    // has no properties, unless it is mislabelled
	jsonFormat
	eventStream
	jsonSequence
	form
	xmlFormat
)

var plainTypes = regexp.MustCompile(`^(|text/plain|(image|audio|video|font)/.*|application/(octet-stream|pdf))$`)

func formatOf(mediaType string, bodies []described) format {
	switch essence := wire.Essence(mediaType); {
	case wire.IsEventStream(mediaType):
		return eventStream
	case wire.IsJSONSequence(mediaType):
		return jsonSequence
	case wire.IsJSON(essence):
		return jsonFormat
	case essence == "application/x-www-form-urlencoded":
		return form
	case strings.HasSuffix(essence, "xml") && slices.ContainsFunc(bodies, isXML):
		return xmlFormat
	case plainTypes.MatchString(essence):
		return plain
	}
	return unreadable
}

func isXML(d described) bool { return d.xml != nil }

const (
	byteOrderMark = "\ufeff"
	blanks        = byteOrderMark + " \t\r\n"
)

// mayBeMislabelled judges a plain body by its start.
func (a *answer) mayBeMislabelled(start []byte) bool {
	start = bytes.TrimLeft(start, blanks)
	return len(start) == 0 || start[0] == '{' || start[0] == '[' || a.startsAsXML(start) ||
		a.Header().Get("Content-Encoding") != ""
}

func (a *answer) startsAsXML(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(text, blanks), []byte("<")) && slices.ContainsFunc(a.bodies, isXML)
}

// stripWriteOnly is [answer.strip] for an answer that holds no secrets.
func (a *answer) stripWriteOnly(text []byte) (_ []byte, err error) {
	var shapes []*schema.Shape
	for _, body := range a.bodies {
		shapes = append(shapes, body.Shape)
	}
	switch {
	case a.format == jsonFormat, a.format != jsonSequence && jsonval.Valid(text): // JSON is often mislabelled
		return stripJSON(shapes, text)
	case a.format == form:
		return stripForm(shapes, string(text))
	case a.format == xmlFormat, a.format == plain && a.startsAsXML(text):
		for _, body := range a.bodies {
			if body.xml != nil && err == nil {
				text, _, err = XML(body.xml, body.Shape, text, (*schema.Shape).IsWriteOnly)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("it %w", err)
		}
		return text, nil
	case a.format == plain && !startsObject.Match(text):
		return text, nil
	case a.format == plain, a.format == unreadable:
		return nil, fmt.Errorf("they cannot be taken out of %.60q; ask for JSON", a.Header().Get("Content-Type"))
	}
	stream := a.newEvents()
	text, err = stream.add(text)
	return append(text, stream.last()...), err
}

func stripJSON(shapes []*schema.Shape, text []byte) (_ []byte, err error) {
	for _, shape := range shapes {
		if text, _, err = shape.Strip(text, func(m schema.Mark) bool { return m.WriteOnly }, nil); err != nil {
			return nil, err
		}
	}
	return text, nil
}

// stripForm takes keys such as a[b][0] and a.b, and values that are JSON text.
func stripForm(shapes []*schema.Shape, text string) ([]byte, error) {
	pairs := strings.Split(text, "&")
	for _, shape := range shapes {
		var kept []string
		for _, pair := range pairs {
			key, value, _ := strings.Cut(pair, "=")
			field, hidden := fieldAt(shape, unescape(key))
			if hidden {
				continue
			}
			value = unescape(value)
			stripped, err := stripJSON([]*schema.Shape{field, field.Item(0)}, []byte(value))
			if err == nil && string(stripped) != value {
				pair = key + "=" + url.QueryEscape(string(stripped))
			} else if err != nil && !errors.Is(err, schema.ErrNotJSON) {
				return nil, err
			}
			kept = append(kept, pair)
		}
		pairs = kept
	}
	return []byte(strings.Join(pairs, "&")), nil
}

func unescape(text string) string { return wire.Unescape(strings.ReplaceAll(text, "+", " ")) }

func fieldAt(shape *schema.Shape, key string) (field *schema.Shape, hidden bool) {
	steps := []string{key}
	if !shape.Has(key) {
		steps = strings.Split(strings.ReplaceAll(key, "]", ""), "[")
	}
	for _, step := range steps {
		names := []string{step}
		if !shape.Has(step) {
			names = strings.Split(step, ".")
		}
		for _, name := range names {
			if _, err := strconv.Atoi(name); (err == nil || name == "") && shape.Declares(schema.Array) {
				shape = shape.Item(0)
			} else if shape = shape.Member(name); shape.IsWriteOnly() {
				return nil, true
			}
		}
	}
	return shape, false
}
