package binding

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// A form is the declared contents of a list of keys and values: a query, a form
// body, the parts of a multipart body, or the cookies of one parameter.
type form struct {
	fields []field
	// reserved says which undeclared keys mean something else to a server.
	reserved func(key string) bool
	// ofWrite is true where "none of these" must not turn into "no filter" or "no change".
	ofWrite bool
}

var errNoTrace = errors.New("is or holds an empty list or object, which the request cannot show; leave it out")

// A memberError is a problem with one field.
type memberError struct {
	name string
	error
}

func (fs *form) names() (names []string) {
	for _, f := range fs.fields {
		names = append(names, f.name)
	}
	return names
}

func (fs *form) index(name string) int {
	return slices.IndexFunc(fs.fields, func(f field) bool { return f.name == name })
}

// shadows reports whether a server could take key for one of the fields.
func (fs *form) shadows(key string) bool {
	root, _, _ := strings.Cut(key, "[")
	return slices.ContainsFunc(fs.fields, func(f field) bool {
		return strings.EqualFold(f.name, key) || strings.EqualFold(f.name, root)
	})
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", ".", "")

// resembles reports whether key was surely meant for one of the fields, as dryRun is for dry_run.
func (fs *form) resembles(key string) bool {
	return fs.shadows(key) || slices.ContainsFunc(fs.fields, func(f field) bool {
		return strings.EqualFold(withoutSeparators.Replace(f.name), withoutSeparators.Replace(key))
	})
}

// spreads reports whether each member of the field is a key of its own.
func (f *field) spreads() bool {
	return f.explode && !f.whole() && f.style != surface.StyleDeep &&
		f.shape.Declares(schema.Object) && !f.shape.Declares(schema.Array)
}

// queryEscape writes a space as %20, which unlike "+" means the same to every server.
func queryEscape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// reservedUnescaper restores the reserved characters that cannot end a value.
var reservedUnescaper = strings.NewReplacer(
	"%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$", "%27", "'",
	"%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%3D", "=",
)

func (f *field) escape(text string) string {
	if f.keepsReserved {
		return reservedUnescaper.Replace(queryEscape(text))
	}
	return queryEscape(text)
}

var percentEscapes = regexp.MustCompile(`(%[0-9A-Fa-f]{2})+`)

// unescapeWithin decodes the escapes in a tool's argument that allows reserved
// characters. They are the caller's own encoding, and policy must see through it.
func unescapeWithin(v any) any {
	switch v := v.(type) {
	case string:
		if text := percentEscapes.ReplaceAllStringFunc(v, wire.Unescape); utf8.ValidString(text) {
			return text
		}
	case []any:
		for i, item := range v {
			v[i] = unescapeWithin(item)
		}
	case map[string]any:
		for name, member := range v {
			v[name] = unescapeWithin(member)
		}
	}
	return v
}

// A pair is a key, and a value that is escaped already.
type pair struct{ key, text string }

// appendField appends one field to a query or a form body.
func (fs *form) appendField(dst []byte, f *field, v any) ([]byte, error) {
	pairs, err := fs.pairs(f, v, f.escape)
	for _, p := range pairs {
		if len(dst) > 0 {
			dst = append(dst, '&')
		}
		dst = append(append(append(dst, queryEscape(p.key)...), '='), p.text...)
	}
	return dst, err
}

// pairs returns what one field is written as.
func (fs *form) pairs(f *field, v any, escape func(string) string) (pairs []pair, err error) {
	lost := false
	add := func(key string, v any) {
		lost = lost || len(itemsOf(v)) == 0
		for _, item := range itemsOf(v) {
			pairs = append(pairs, pair{key, escape(jsonval.Text(item))})
		}
	}
	object, isObject := v.(map[string]any)
	switch {
	case f.style == surface.StyleDeep:
		err = eachLeaf(f.name, v, add)
	case !f.explode || f.whole():
		text, err := f.join(v, escape)
		return []pair{{f.name, text}}, err
	case !isObject:
		add(f.name, v)
	default:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			switch declared := f.shape.Has(key); {
			// Each key becomes a parameter of its own, so the document must expect it.
			case !declared && (!f.shape.Declares(schema.Object) || !f.shape.Open()):
				return nil, fmt.Errorf("has the key %.80q, which is not declared", key)
			case key != f.name && fs.shadows(key) || !declared && fs.reserved(key):
				return nil, fmt.Errorf("has the key %.80q, which is the name of another parameter", key)
			case object[key] != nil:
				add(key, object[key])
			}
		}
	}
	if err == nil && fs.ofWrite && (lost || pairs == nil) {
		err = errNoTrace
	}
	return pairs, err
}

// itemsOf returns the items of an array, and any other value as the only one.
func itemsOf(v any) []any {
	if items, ok := v.([]any); ok {
		return items
	}
	return []any{v}
}

// eachLeaf yields the scalars within a deep object, with keys such as a[b][0], and
// an empty array for whatever has none.
func eachLeaf(key string, v any, yield func(key string, leaf any)) (err error) {
	switch v := v.(type) {
	case map[string]any:
		if len(v) == 0 {
			yield(key, []any{})
		}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if name == "" || strings.ContainsAny(name, "[]") {
				return fmt.Errorf("has the key %.80q, which cannot stand in brackets", name)
			}
			err = cmp.Or(err, eachLeaf(key+"["+name+"]", v[name], yield))
		}
	case []any:
		if len(v) == 0 {
			yield(key, v)
		}
		for i, item := range v {
			err = cmp.Or(err, eachLeaf(key+"["+strconv.Itoa(i)+"]", item, yield))
		}
	default:
		yield(key, v)
	}
	return err
}

// parsePairs reads a query string or a form body.
func parsePairs(encoded string) (url.Values, error) {
	// A semicolon is data; url.ParseQuery would drop the pair that has one.
	pairs, err := url.ParseQuery(strings.ReplaceAll(encoded, ";", "%3B"))
	if err != nil {
		return nil, fmt.Errorf("is malformed: %w", err)
	}
	for key, texts := range pairs {
		if !utf8.ValidString(key) || slices.ContainsFunc(texts, func(t string) bool { return !utf8.ValidString(t) }) {
			return nil, errNotUTF8
		}
	}
	return pairs, nil
}

// read returns the value of each field, nil where it is absent, and leaves in
// pairs the keys that belong to none. An error is a memberError.
func (fs *form) read(pairs url.Values) ([]any, error) {
	values := make([]any, len(fs.fields))
	trees := map[int]*tree{}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		i, isMember := fs.owner(key)
		if i < 0 {
			continue
		}
		f, texts := &fs.fields[i], pairs[key]
		var err error
		switch {
		case isMember:
			object, _ := values[i].(map[string]any)
			if object == nil {
				object = map[string]any{}
				values[i] = object
			}
			object[key], err = fromTexts(f.shape.Member(key), texts)
		case f.allowsEmpty && len(texts) == 1 && texts[0] == "":
			values[i] = ""
		case f.style == surface.StyleDeep:
			trees[i] = cmp.Or(trees[i], &tree{})
			err = trees[i].add(key[len(f.name):], texts)
		case f.explode && !f.whole():
			values[i], err = fromTexts(f.shape, texts)
		case len(texts) > 1:
			err = errRepeated
		default:
			values[i], err = f.split(texts[0])
		}
		if err != nil {
			return nil, memberError{f.name, err}
		}
		delete(pairs, key)
	}
	for i, t := range trees {
		var err error
		if values[i], err = t.value(fs.fields[i].shape); err != nil {
			return nil, memberError{fs.fields[i].name, err}
		}
	}
	return values, nil
}

// owner returns the index of the field that a key belongs to, or -1, and whether
// the key names a member of that field, which is then a spread object.
func (fs *form) owner(key string) (i int, isMember bool) {
	if i = fs.index(key); i >= 0 {
		f := &fs.fields[i]
		return i, f.spreads() && (f.shape.Has(key) || f.shape.Open() && !f.shape.Declares(scalars))
	}
	isDeep := func(f field) bool { return f.style == surface.StyleDeep && strings.HasPrefix(key, f.name+"[") }
	if i = slices.IndexFunc(fs.fields, isDeep); i >= 0 {
		return i, false
	}
	i = slices.IndexFunc(fs.fields, func(f field) bool { return f.spreads() && f.shape.Has(key) })
	if i < 0 && !fs.shadows(key) && !fs.reserved(key) {
		i = slices.IndexFunc(fs.fields, func(f field) bool { return f.spreads() && f.shape.Open() })
	}
	return i, true
}

// fromTexts reads the values of one key, which may repeat only for an array.
func fromTexts(shape *schema.Shape, texts []string) (any, error) {
	scalar := shape.Declares(scalars) || !shape.Declares(schema.Array)
	if len(texts) == 1 && scalar {
		return shape.FromText(texts[0]), nil
	}
	if !shape.Allows(schema.Array) {
		return nil, errRepeated
	}
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = shape.Item(i).FromText(text)
	}
	return items, nil
}

// A tree gathers the keys of a deep object: a[b][0]=x.
type tree struct {
	texts    []string
	children map[string]*tree
}

var errBrackets = errors.New("has keys whose brackets do not describe one value")

func (t *tree) add(path string, texts []string) error {
	for depth := 0; path != "" && path != "[]"; depth++ {
		name, rest, closed := strings.Cut(path[1:], "]")
		if path[0] != '[' || !closed || name == "" || strings.Contains(name, "[") || depth == jsonval.MaxDepth {
			return errBrackets
		}
		if t.children == nil {
			t.children = map[string]*tree{}
		}
		t.children[name] = cmp.Or(t.children[name], &tree{})
		t, path = t.children[name], rest
	}
	t.texts = append(t.texts, texts...)
	return nil
}

func (t *tree) value(shape *schema.Shape) (_ any, err error) {
	switch {
	case t.children == nil:
		return fromTexts(shape, t.texts)
	case t.texts != nil:
		return nil, errBrackets
	case shape.Declares(schema.Array) && t.children["0"] != nil:
		items := make([]any, len(t.children))
		for i := range items {
			child := t.children[strconv.Itoa(i)]
			if child == nil {
				return nil, errBrackets
			}
			if items[i], err = child.value(shape.Item(i)); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	object := make(map[string]any, len(t.children))
	for name, child := range t.children {
		if object[name], err = child.value(shape.Member(name)); err != nil {
			return nil, err
		}
	}
	return object, nil
}
