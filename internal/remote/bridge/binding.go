package bridge

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// A binding holds calls and resources to one value of the argument that a server
// has published.
type binding struct {
	surface.Scope
	value string
	// exact matches the URIs of each template, and captures the argument. Each
	// has a greedy and a lazy form, which differ where a URI splits in two ways.
	exact []*regexp.Regexp
	// loose matches whatever a forgiving server might take for such a URI.
	loose []*regexp.Regexp
}

func newBinding(published surface.Scope, value string) *binding {
	s := &binding{Scope: published, value: value}
	for _, template := range s.Templates {
		pattern := func(argument, other string) string {
			return wire.TemplatePattern(template, func(name string) string {
				if name == s.Argument {
					return argument
				}
				return other
			})
		}
		s.exact = append(s.exact,
			regexp.MustCompile("^"+pattern("([^/]*)", "[^/]*")+"$"),
			regexp.MustCompile("^"+pattern("([^/]*?)", "[^/]*?")+"$"))
		s.loose = append(s.loose, regexp.MustCompile("(?is)"+pattern(".*", ".*")))
	}
	return s
}

// takes is false for a nil binding.
func (s *binding) takes(tool string) bool { return s != nil && slices.Contains(s.Tools, tool) }

func (s *binding) other() error {
	return refuse("this bridge is bound to %s %q, and admits no other", s.Argument, s.value)
}

// is reports whether v, a string or a number, is the bound value.
func (s *binding) is(v jsontext.Value) bool {
	return text(v) == s.value || v.Kind() == '0' && string(v) == s.value
}

// optionalIn returns the definition of a tool with the argument no longer required.
func (s *binding) optionalIn(tool object) object {
	schema := asObject(tool.get("inputSchema"))
	if schema.get("required") == nil {
		return tool
	}
	required := filterArray(schema.get("required"), func(name []byte) bool { return text(name) != s.Argument })
	if string(required) == "[]" {
		required = nil
	}
	return tool.with("inputSchema", schema.with("required", required).encode())
}

// bind checks the {name, arguments} of a call, and fills in the scope's argument.
func (s *binding) bind(call object) (object, error) {
	given := call.get("arguments")
	if !absent(given) && given.Kind() != '{' {
		return nil, refuse("arguments must be an object")
	}
	arguments := asObject(given)
	if err := arguments.unambiguous(s.Argument); err != nil {
		return nil, err
	}
	// Any tool is checked, since it may have gained the argument after it was listed.
	switch value := arguments.get(s.Argument); {
	case !absent(value) && !s.is(value):
		return nil, s.other()
	case absent(value) && s.takes(text(call.get("name"))):
		return call.with("arguments", arguments.with(s.Argument, quote(s.value)).encode()), nil
	}
	return call, nil
}

func (s *binding) lists(call object) bool {
	return s.ListedBy != "" && text(call.get("name")) == s.ListedBy
}

// bindDirect binds the params of a tools/call.
func (s *binding) bindDirect(params object) (object, rewrite, error) {
	bound, err := s.bind(params)
	if !s.lists(params) {
		return bound, nil, err
	}
	return bound, s.narrowResult(false), err
}

// bindIndirect binds the params of a call to a tool that calls another.
func (s *binding) bindIndirect(params object) (object, rewrite, error) {
	call := asObject(params.get("arguments"))
	if call == nil {
		return nil, nil, refuse("arguments must be an object")
	}
	if err := call.unambiguous("name", "arguments", "fields", "select"); err != nil {
		return nil, nil, err
	}
	call, err := s.bind(call)
	var narrow rewrite
	if s.lists(call) {
		if !absent(call.get("select")) {
			return nil, nil, refuse("select would show more of %s than the entry of %q", s.ListedBy, s.value)
		}
		// Entries are told apart by their key, so it is fetched even if not wanted.
		fields := call.get("fields")
		borrowed := s.dropsKey(fields)
		if borrowed {
			key := quote(s.List + "." + s.Key)
			call = call.with("fields", slices.Concat(fields[:len(fields)-1], []byte(","), key, []byte("]")))
		}
		narrow = s.narrowResult(borrowed)
	}
	return params.with("arguments", call.encode()), narrow, err
}

// dropsKey reports whether fields keeps parts of the listed entries, but not their key.
func (s *binding) dropsKey(fields jsontext.Value) bool {
	// The paths of a wrapped array may start inside its wrapper.
	wrapped, within := s.List == "result", false
	for field := range jsonval.Elements(fields) {
		path := text(field)
		if path == s.List || path == s.List+"."+s.Key || wrapped && path == s.Key {
			return false
		}
		within = within || wrapped || strings.HasPrefix(path, s.List+".")
	}
	return within
}

func (s *binding) narrowResult(dropKey bool) rewrite {
	return rewriteData(func(listing object) (object, error) { return s.narrow(listing, dropKey) })
}

// narrow returns a listing with the entry of the bound value alone.
func (s *binding) narrow(listing object, dropKey bool) (object, error) {
	if s.List == "" || s.Key == "" {
		return nil, refuse("the listing is withheld: the server does not publish where its values are")
	}
	if listing.get(wire.MemberUnchecked) != nil {
		return nil, refuse("the listing is withheld: it does not have the shape that the server publishes")
	}
	if absent(listing.get(s.List)) {
		return listing, nil
	}
	return listing.with(s.List, mapArray(listing.get(s.List), func(element jsontext.Value) jsontext.Value {
		switch entry := asObject(element); {
		case !s.is(entry.get(s.Key)):
			return nil
		case dropKey:
			return entry.with(s.Key, nil).encode()
		}
		return element
	})), nil
}

// bindResource refuses a URI that names another value, and narrows a listing.
func (s *binding) bindResource(uri string) (rewrite, error) {
	if slices.Contains(s.ListingURIs, uri) {
		return s.narrowContents, nil
	}
	matched := false
	for _, pattern := range s.exact {
		match := pattern.FindStringSubmatch(uri)
		if match == nil {
			continue
		}
		matched = true
		for _, escaped := range match[1:] {
			if value, err := url.PathUnescape(escaped); err != nil || value != s.value {
				return nil, s.other()
			}
		}
	}
	unescaped, _ := url.PathUnescape(uri)
	resembles := func(pattern *regexp.Regexp) bool { return pattern.MatchString(uri) || pattern.MatchString(unescaped) }
	if !matched && slices.ContainsFunc(s.loose, resembles) {
		return nil, s.other()
	}
	return nil, nil
}

func (s *binding) narrowContents(result object) (object, error) {
	var refused error
	contents := mapArray(result.get("contents"), func(element jsontext.Value) jsontext.Value {
		content := asObject(element)
		whole := jsonval.Unquote(content.get("text"))
		if !isObject(whole) {
			refused = refuse("the listing is withheld: it is not a JSON object for the bridge to narrow")
			return nil
		}
		listing, err := s.narrow(asObject(whole), false)
		refused = cmp.Or(err, refused)
		return content.with("text", quote(string(listing.encode()))).encode()
	})
	return result.with("contents", contents), refused
}
