package bridge

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// The bridge works on JSON as text, so whatever it does not change passes through untouched.

func quote(s string) []byte { return jsonval.AppendString(nil, s) }

func kind(v []byte) jsontext.Kind { return jsontext.Value(v).Kind() }

func isTrue(v []byte, path ...string) bool { return kind(jsonval.Get(v, path...)) == 't' }

func absent(v []byte) bool { return v == nil || kind(v) == 'n' }

func isObject(unchecked []byte) bool { return kind(unchecked) == '{' && jsonval.Valid(unchecked) }

// editArray returns an object in which each element of the named array is what
// change makes of it. One that it makes nil is left out.
func editArray(object []byte, name string, change func([]byte) []byte) []byte {
	array := []byte("[")
	for element := range jsonval.Elements(jsonval.Get(object, name)) {
		if changed := change(element); changed != nil {
			array = append(append(array, changed...), ',')
		}
	}
	return jsonval.With(object, name, append(bytes.TrimSuffix(array, []byte(",")), ']'))
}

// unambiguous refuses an object if one of names is repeated, or spelt in another
// case: a server might then act on a member that the bridge has not checked.
func unambiguous(object []byte, names ...string) error {
	seen := map[string]bool{}
	for member := range jsonval.Members(object) {
		for _, name := range names {
			if !bytes.EqualFold(member, []byte(name)) {
				continue
			}
			if seen[name] || string(member) != name {
				return refuse("the member %q is repeated, or spelt in another case", name)
			}
			seen[name] = true
		}
	}
	return nil
}
