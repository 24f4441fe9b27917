package bridge

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// An object is one level of a JSON object. Its values are the bytes that were
// read, so whatever the bridge does not change passes through untouched.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

// asObject returns the members of a valid value; none unless it is an object.
func asObject(v []byte) object {
	var o object
	for name, value := range jsonval.Members(v) {
		o = append(o, member{string(name), value})
	}
	return o
}

func isObject(data jsontext.Value) bool { return data.Kind() == '{' && jsonval.Valid(data) }

// mapArray returns the array of what change makes of each element of v. An
// element that it makes nil is left out.
func mapArray(v jsontext.Value, change func(jsontext.Value) jsontext.Value) jsontext.Value {
	out := jsontext.Value{'['}
	for element := range jsonval.Elements(v) {
		if changed := change(element); changed != nil {
			out = append(append(out, changed...), ',')
		}
	}
	return append(bytes.TrimSuffix(out, []byte{','}), ']')
}

// filterArray returns the array of the elements of v that keep accepts.
func filterArray(v jsontext.Value, keep func([]byte) bool) jsontext.Value {
	dropped := func(element []byte) bool { return !keep(element) }
	kept := slices.DeleteFunc(slices.Collect(jsonval.Elements(v)), dropped)
	return fmt.Appendf(nil, "[%s]", bytes.Join(kept, []byte(",")))
}

// get returns the value of a member, or nil.
func (o object) get(name string) jsontext.Value {
	for _, m := range o {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

// unambiguous refuses o if one of names is repeated, or spelt in another
// case: a server might then act on a member that the bridge has not checked.
func (o object) unambiguous(names ...string) error {
	for _, name := range names {
		seen := false
		for _, m := range o {
			if !strings.EqualFold(m.name, name) {
				continue
			}
			if seen || m.name != name {
				return refuse("the member %q is repeated, or spelt in another case", name)
			}
			seen = true
		}
	}
	return nil
}

// with returns o with a member set, or removed if value is nil.
func (o object) with(name string, value jsontext.Value) object {
	i := slices.IndexFunc(o, func(m member) bool { return m.name == name })
	o = slices.Clone(o)
	switch {
	case value == nil:
		return slices.DeleteFunc(o, func(m member) bool { return m.name == name })
	case i < 0:
		return append(o, member{name, value})
	}
	o[i].value = value
	return o
}

func (o object) encode() jsontext.Value {
	size := len("{}")
	for _, m := range o {
		size += len(m.name) + len(`"":,`) + len(m.value)
	}
	out := append(make(jsontext.Value, 0, size), '{')
	for _, m := range o {
		out = append(jsonval.AppendName(out, m.name), m.value...)
	}
	return append(out, '}')
}

// text returns the string that v is, or "" if it is none.
func text(v []byte) string { return string(jsonval.Unquote(v)) }

func quote(s string) jsontext.Value { return jsonval.AppendString(nil, s) }

func isTrue(v jsontext.Value) bool { return v.Kind() == 't' }

func absent(v jsontext.Value) bool { return v == nil || v.Kind() == 'n' }
