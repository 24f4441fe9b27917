package binding

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// A Tool binds the arguments of one tool.
type Tool struct {
	*surface.Tool
	routes []toolRoute
	// selectors names the arguments whose presence picks a route.
	selectors []string
}

type toolRoute struct {
	*surface.Route
	operation *Operation
	// flattened is true when the body is an object made of arguments.
	flattened bool
}

// Tool returns the binding of one of the surface's tools.
func (b *Binder) Tool(t *surface.Tool) *Tool {
	tool := &Tool{Tool: t}
	for i := range t.Routes {
		r := toolRoute{Route: &t.Routes[i], operation: b.operations[t.Routes[i].Operation]}
		r.flattened = r.operation.Body != nil &&
			r.nameOf(surface.Target{Slot: surface.SlotBody}, "") == "" &&
			!slices.ContainsFunc(r.Fixed, func(f surface.Fixed) bool { return f.Target.Slot == surface.SlotBody })
		tool.routes = append(tool.routes, r)
		tool.selectors = slices.Concat(tool.selectors, r.When.Present, r.When.Absent)
	}
	return tool
}

// nameOf returns the argument that fills a target, else the fallback. The
// route may be nil.
func (r *toolRoute) nameOf(target surface.Target, fallback string) string {
	if r != nil {
		for _, a := range r.Arguments {
			if a.Target == target {
				return a.Name
			}
		}
	}
	return fallback
}

func (r *toolRoute) argument(name string) *surface.Argument {
	for i := range r.Arguments {
		if r.Arguments[i].Name == name {
			return &r.Arguments[i]
		}
	}
	return nil
}

// DecodeArguments reads the arguments of a tool call. None and null are empty.
func DecodeArguments(arguments []byte) ([]jsonval.Member, error) {
	if len(arguments) == 0 || string(arguments) == "null" {
		return nil, nil
	}
	members, err := jsonval.DecodeMembers(arguments)
	if err != nil {
		return nil, fault.New(fault.BadRequest, "invalid arguments: %v", err)
	}
	return members, nil
}

// FromArguments picks the route of a tool call and makes its request.
func (t *Tool) FromArguments(caller call.Caller, arguments []byte) (*Input, error) {
	members, err := DecodeArguments(arguments)
	if err != nil {
		return nil, err
	}
	r, err := t.choose(caller, members)
	if err != nil {
		return nil, err
	}
	in := newInput(r.operation)
	if in.unreadable != nil {
		return nil, in.unreadable
	}
	in.tool, in.Caller = r, caller
	f := filler{Input: in, size: len(arguments)}
	if f.sent, err = r.chooseMedia(in.plan, members); err != nil {
		return nil, err
	}
	for _, m := range members {
		a := r.argument(m.Name)
		if a == nil {
			if err := t.refuseStray(r, f.sent, m); err != nil {
				return nil, err
			}
		} else if err := f.fill(a.Target, m); err != nil {
			return nil, refuse(m.Name, err.Error())
		}
	}
	for _, fixed := range r.Fixed {
		v, err := jsonval.Decode(fixed.Value)
		if err == nil {
			err = f.fill(fixed.Target, jsonval.Member{Value: v, Raw: fixed.Value})
		}
		if err != nil {
			return nil, fmt.Errorf("fixed value of tool %s: %w", t.Name, err)
		}
	}
	return in, f.finish()
}

var errNull = errors.New("must not be null: give a value, or leave it out")

func (t *Tool) choose(caller call.Caller, members []jsonval.Member) (*toolRoute, error) {
	for _, m := range members {
		if m.Value == nil && slices.Contains(t.selectors, m.Name) {
			return nil, refuse(m.Name, errNull.Error())
		}
	}
	given := func(name string) bool {
		return slices.ContainsFunc(members, func(m jsonval.Member) bool { return m.Name == name })
	}
	missing := func(name string) bool { return !given(name) }
	var choices []string
	for i := range t.routes {
		when := t.routes[i].When
		if !when.Credential.Admits(caller.Identity) {
			continue
		}
		if !slices.ContainsFunc(when.Absent, given) && !slices.ContainsFunc(when.Present, missing) {
			return &t.routes[i], nil
		}
		choices = append(choices, condition(when))
	}
	if choices == nil {
		return nil, fault.New(fault.Forbidden, "%s does not take this kind of credential", t.Name)
	}
	return nil, fault.New(fault.BadRequest, "%s must be called %s", t.Name, strings.Join(choices, ", or "))
}

func condition(when surface.When) string {
	var parts []string
	for _, name := range when.Present {
		parts = append(parts, fmt.Sprintf("with %q", name))
	}
	for _, name := range when.Absent {
		parts = append(parts, fmt.Sprintf("without %q", name))
	}
	return strings.Join(parts, " and ")
}

// circumstance ends a sentence with what made a call take this route, if the
// arguments did. The route may be nil.
func (r *toolRoute) circumstance() string {
	if r == nil || len(r.When.Present)+len(r.When.Absent) == 0 {
		return ""
	}
	return " in a call " + condition(r.When)
}

// chooseMedia returns the media type in which a call sends its body.
func (r *toolRoute) chooseMedia(p *plan, members []jsonval.Member) (*media, error) {
	if len(p.media) == 0 {
		return nil, nil
	}
	target := surface.Target{Slot: surface.SlotContentType}
	name := r.nameOf(target, "")
	var chosen any
	if i := slices.IndexFunc(r.Fixed, func(f surface.Fixed) bool { return f.Target == target }); i >= 0 {
		chosen, _ = jsonval.Decode(r.Fixed[i].Value) // the compiler has checked it
	} else if name == "" {
		return &p.media[0], nil
	} else if i := slices.IndexFunc(members, func(m jsonval.Member) bool { return m.Name == name }); i >= 0 {
		chosen = members[i].Value
	}
	var choices []string
	for i, m := range p.media {
		if m.Choice && chosen == m.Type {
			return &p.media[i], nil
		} else if m.Choice {
			choices = append(choices, m.Type)
		}
	}
	return nil, refuse(name, "must say how the body is applied, as one of "+strings.Join(choices, ", "))
}

// A filler puts arguments in their places.
type filler struct {
	*Input
	// sent is the media type of the body, if the operation takes one.
	sent *media
	// object is the flattened body, and text its JSON: the caller's own bytes,
	// so that a valid body is never encoded again.
	object map[string]any
	text   []byte
	size   int
}

func (f *filler) fill(target surface.Target, m jsonval.Member) error {
	body := f.sent
	switch target.Slot {
	case surface.SlotParam:
		if m.Value == nil && f.plan.params[target.Param].condition {
			return errNull
		}
		if f.plan.params[target.Param].keepsReserved {
			m.Value = unescapeWithin(m.Value)
		}
		f.Params[target.Param] = m.Value
		return nil
	case surface.SlotContentType:
		return nil
	case surface.SlotBody:
		return f.fillBody(body, m)
	case surface.SlotMember:
		if m.Value == nil && !body.schema.Member(target.Member).Allows(schema.Null) {
			return nil
		}
		if f.object == nil {
			f.object = map[string]any{}
		}
		f.object[target.Member] = m.Value
		if body.Kind == surface.MediaJSON {
			if f.text == nil {
				f.text = append(make([]byte, 0, f.size+2), '{')
			}
			f.text = append(jsonval.AppendName(f.text, target.Member), m.Raw...)
		}
		return nil
	}
	return f.describeFiles(target, m.Value)
}

// describeFiles sets the name or the media type of a member's files: one for all,
// or a list with one for each. The last part stands for any further files.
func (f *filler) describeFiles(target surface.Target, value any) error {
	values, _ := value.([]any)
	if len(values) == 0 {
		values = []any{value}
	}
	if f.parts == nil {
		f.parts = map[string][]part{}
	}
	given := f.parts[target.Member]
	parts := make([]part, max(len(given), len(values)))
	for i := range parts {
		if given != nil {
			parts[i] = given[min(i, len(given)-1)]
		}
		v := values[min(i, len(values)-1)]
		switch text, ok := v.(string); {
		case !ok && v != nil:
			return errNotString
		case target.Slot == surface.SlotFilename:
			parts[i].Name = text
		default:
			parts[i].MediaType = text
		}
	}
	f.parts[target.Member] = parts
	return nil
}

var errNotString = errors.New("must be of type string")

func (f *filler) fillBody(body *media, m jsonval.Member) (err error) {
	if m.Value == nil && (body.Kind != surface.MediaJSON || !body.schema.Declares(schema.Null)) {
		return nil
	}
	f.setBody(body, m.Value)
	switch body.Kind {
	case surface.MediaJSON:
		f.body.Bytes = m.Raw
	case surface.MediaText:
		if _, ok := m.Value.(string); !ok && body.Choice {
			f.body.Value = string(m.Raw) // a patch in YAML, of which JSON is a part
		} else if !ok {
			return errNotString
		}
	case surface.MediaBinary:
		f.body.Value = nil
		f.body.Bytes, err = fromBase64(m.Value)
	}
	return err
}

func (f *filler) finish() error {
	for i, p := range f.Operation.Params {
		if f.Params[i] == nil && p.Required && len(p.Default) > 0 {
			f.Params[i], _ = jsonval.Decode(p.Default) // one past the bounds counts as none
		}
	}
	if f.tool.flattened && (f.object != nil || f.Operation.Body.Required) {
		if f.object == nil {
			f.object = map[string]any{}
		}
		f.setBody(f.sent, f.object)
		if f.text != nil {
			f.body.Bytes = append(f.text, '}')
		}
	}
	if f.Body != nil && f.media.Kind == surface.MediaMultipart {
		return f.decodeFiles()
	}
	return nil
}

// decodeFiles replaces the base64 of each file of a multipart body by its bytes.
func (f *filler) decodeFiles() (err error) {
	if items, ok := f.body.Value.([]any); ok && f.media.isList() {
		for i := range items {
			if !f.media.at(i).File {
				continue
			}
			if items[i], err = decodeFile(items[i]); err != nil {
				return refuse(fmt.Sprintf("%s[%d]", f.Whole(), i), err.Error())
			}
		}
	}
	object, _ := f.body.Value.(map[string]any)
	for _, declared := range f.media.Fields {
		if v := object[declared.Name]; declared.File && v != nil {
			if object[declared.Name], err = decodeFile(v); err != nil {
				return refuse(f.Member(declared.Name), err.Error())
			}
		}
	}
	return nil
}

// decodeFile takes one file, or an array of them.
func decodeFile(v any) (_ any, err error) {
	items, isArray := v.([]any)
	if !isArray {
		content, err := fromBase64(v)
		return string(content), err
	}
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = decodeFile(items[i])
	}
	return items, err
}

func fromBase64(v any) ([]byte, error) {
	text, ok := v.(string)
	content, err := DecodeBase64(text)
	if !ok || err != nil {
		return nil, errors.New("must be a string of base64")
	}
	return content, nil
}

// DecodeBase64 reads the standard or the URL-safe alphabet, padded or not.
func DecodeBase64(text string) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.DecodeString(strings.TrimRight(text, "=\r\n"))
}
