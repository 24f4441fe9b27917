package corpus

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/binding"
	"github.com/lockstep/lockstep/internal/testing/corpus/rig"
)

// A trial is one tool call, and the values that its handler must receive.
type trial struct {
	op        *surface.Operation
	arguments object
	params    map[int]any
	// body is nil for none.
	body *any
}

// trial makes arguments for one route: all that it can if full, else the fewest.
func (m *maker) trial(route surface.Route, op *surface.Operation, full bool) (*trial, error) {
	t := &trial{op: op, arguments: object{}, params: map[int]any{}}
	members, whole := map[string]string{}, ""
	for _, a := range route.Arguments {
		switch a.Target.Slot {
		case surface.SlotParam:
			p := op.Params[a.Target.Param]
			needed := p.Required || slices.Contains(route.When.Present, a.Name)
			if !needed && (!full || slices.Contains(route.When.Absent, a.Name)) {
				continue
			}
			v, err := m.valid(p.Schema, full, func(v any) bool { return travels(v, p.Style, 0) })
			if err != nil && needed { // what is nested is then sent as JSON
				v, err = m.valid(p.Schema, true, func(v any) bool { return travels(v, surface.StyleDeep, 0) })
			}
			if err == nil {
				t.arguments[a.Name], t.params[a.Target.Param] = v, v
			} else if needed {
				return nil, fmt.Errorf("%s: %w", a.Name, err)
			}
		case surface.SlotMember:
			members[a.Target.Member] = a.Name
		case surface.SlotBody:
			whole = a.Name
		case surface.SlotContentType:
			t.arguments[a.Name] = op.Body.Media[0].Type
		}
	}
	fixed := object{}
	for _, f := range route.Fixed {
		v, _ := jsonval.Decode(f.Value)
		switch f.Target.Slot {
		case surface.SlotParam:
			t.params[f.Target.Param] = v
		case surface.SlotMember:
			fixed[f.Target.Member] = v
		case surface.SlotBody:
			t.body = &v
		}
	}
	selected := slices.ContainsFunc(route.When.Present, func(name string) bool { return t.arguments[name] == nil })
	if op.Body == nil || t.body != nil || !op.Body.Required && !full && !selected && len(fixed) == 0 {
		return t, nil
	}
	media := op.Body.Media[0]
	if media.XML != nil {
		media.Schema = media.XML.Schema
	}
	body, err := m.valid(media.Schema, full || selected, func(v any) bool {
		o, ok := v.(object)
		if media.Kind == surface.MediaForm || media.Kind == surface.MediaMultipart {
			if !ok {
				return false
			}
			for name, member := range o {
				style := surface.StyleJSON
				if i := slices.IndexFunc(media.Fields, func(f surface.Field) bool { return f.Name == name }); i >= 0 {
					style = media.Fields[i].Style
				}
				if !travels(member, style, 0) {
					delete(o, name)
				}
			}
		}
		if whole != "" {
			return v != nil
		}
		for name := range o {
			if members[name] == "" || slices.Contains(route.When.Absent, members[name]) {
				delete(o, name)
			}
		}
		for name, value := range fixed {
			if ok {
				o[name] = value
			}
		}
		for name, argument := range members {
			if slices.Contains(route.When.Present, argument) && o[name] == nil {
				return false
			}
		}
		return ok
	})
	if err != nil {
		return nil, fmt.Errorf("the body: %w", err)
	}
	if media.XML != nil {
		text, err := binding.EncodeXML(media.XML, body)
		if err != nil {
			return nil, errors.Join(errNoValue, err)
		}
		body = string(text)
	}
	sent := asArgument(body, media)
	if whole != "" {
		t.arguments[whole], t.body = sent, &body
		return t, nil
	}
	for name, v := range sent.(object) {
		if members[name] != "" {
			t.arguments[members[name]] = v
		}
	}
	if op.Body.Required || len(sent.(object)) > 0 {
		t.body = &body
	}
	return t, nil
}

// travels reports whether a style has a spelling for v: none has one for null or
// for what is empty, and few for nesting.
func travels(v any, style surface.Style, depth int) bool {
	var inner []any
	switch v := v.(type) {
	case []any:
		inner = v
	case object:
		for _, member := range v {
			inner = append(inner, member)
		}
	default:
		return v != nil && v != ""
	}
	return style == surface.StyleJSON || len(inner) > 0 && (depth == 0 || style == surface.StyleDeep) &&
		!slices.ContainsFunc(inner, func(v any) bool { return !travels(v, style, depth+1) })
}

// asArgument returns a body with its bytes in base64.
func asArgument(body any, media surface.Media) any {
	encode := func(v any) any { return base64.StdEncoding.EncodeToString([]byte(jsonval.Text(v))) }
	if media.Kind == surface.MediaBinary {
		return encode(body)
	}
	body, _ = jsonval.Decode(jsonval.Append(nil, body))
	for _, f := range media.Fields {
		v, given := body.(object)[f.Name]
		if !f.File || !given {
			continue
		}
		for i, file := range list(v) {
			list(v)[i] = encode(file)
		}
		if list(v) == nil {
			body.(object)[f.Name] = encode(v)
		}
	}
	return body
}

// differences lists the ways in which a handler did not get what was sent.
func (t *trial) differences(got rig.Record) (found []string) {
	differ := func(what string, got []byte, want any) {
		found = append(found, fmt.Sprintf("%s is %s, want %s", what, got, jsonval.Append(nil, want)))
	}
	if got.Operation != t.op.ID {
		differ("the operation", []byte(got.Operation), t.op.ID)
		return found
	}
	for i, p := range t.op.Params {
		text, received := got.Params[strconv.Itoa(i)]
		want, sent := t.params[i]
		defaulted := !sent && (!received || SameJSON(text, p.Default))
		if !defaulted && !SameJSON(text, jsonval.Append(nil, want)) {
			differ("parameter "+p.Name, text, want)
		}
	}
	if t.body == nil {
		if len(got.Model)+len(got.Parts)+len(got.Bytes) > 0 {
			found = append(found, "there is a body, want none")
		}
		return found
	}
	switch want := *t.body; {
	case t.op.Body.Media[0].Kind == surface.MediaMultipart:
		form, _ := jsonval.Decode(got.Beside) // a body of undescribed parts has none
		fields, _ := form.(object)
		for name, member := range want.(object) {
			if field, typed := fields[name]; typed {
				if text := jsonval.Append(nil, field); !SameJSON(text, jsonval.Append(nil, member)) {
					differ("field "+name, text, member)
				}
				continue
			}
			parts, items := got.Parts[name], list(member)
			if len(items) != len(parts) {
				items = []any{member}
			}
			if !slices.EqualFunc(parts, items, isPart) {
				differ("part "+name, bytes.Join(parts, []byte(" and ")), member)
			}
		}
	case got.Model != nil:
		if !SameJSON(got.Model, jsonval.Append(nil, want)) {
			differ("the body", got.Model, want)
		}
	case !isPart(got.Bytes, want):
		differ("the body", got.Bytes, want)
	}
	return found
}

// isPart reports whether text spells v: as it stands, as JSON, or as a list.
func isPart(text []byte, v any) bool {
	if string(text) == jsonval.Text(v) || SameJSON(text, jsonval.Append(nil, v)) {
		return true
	}
	pieces := bytes.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '|' || r == ' ' || r == '\t' })
	return list(v) != nil && slices.EqualFunc(pieces, list(v), isPart)
}
