package bridge

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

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
func (s *binding) is(v []byte) bool {
	return jsonval.String(v) == s.value || kind(v) == '0' && string(v) == s.value
}

// optionalIn returns the definition of a tool with the argument no longer required.
func (s *binding) optionalIn(tool []byte) []byte {
	if jsonval.Get(tool, "inputSchema", "required") == nil {
		return tool
	}
	schema := editArray(jsonval.Get(tool, "inputSchema"), "required", func(name []byte) []byte {
		if jsonval.String(name) == s.Argument {
			return nil
		}
		return name
	})
	if string(jsonval.Get(schema, "required")) == "[]" {
		schema = jsonval.With(schema, "required", nil)
	}
	return jsonval.With(tool, "inputSchema", schema)
}

// bind checks the {name, arguments} of a call, and fills in the scope's argument.
func (s *binding) bind(call []byte) ([]byte, error) {
	arguments := jsonval.Get(call, "arguments")
	// Any tool is checked, since it may have gained the argument after it was listed.
	switch value := jsonval.Get(arguments, s.Argument); {
	case kind(call) != '{' || !absent(arguments) && kind(arguments) != '{':
		return nil, refuse("arguments must be an object")
	case !absent(value) && !s.is(value):
		return nil, s.other()
	case absent(value) && s.takes(jsonval.String(call, "name")):
		call = jsonval.With(call, "arguments", jsonval.With(arguments, s.Argument, quote(s.value)))
	}
	return call, unambiguous(arguments, s.Argument)
}

func (s *binding) lists(call []byte) bool {
	return s.ListedBy != "" && jsonval.String(call, "name") == s.ListedBy
}

// bindDirect binds a tools/call.
func (s *binding) bindDirect(m *message) error {
	if s.lists(m.params) {
		m.rewrite = s.narrowResult(false)
	}
	params, err := s.bind(m.params)
	m.setParams(params)
	return err
}

// bindIndirect binds a call to a tool that calls another.
func (s *binding) bindIndirect(m *message) error {
	given := jsonval.Get(m.params, "arguments")
	call, err := s.bind(given)
	if s.lists(call) {
		if !absent(jsonval.Get(call, "select")) {
			return refuse("select would show more of %s than the entry of %q", s.ListedBy, s.value)
		}
		// Entries are told apart by their key, so it is fetched even if not wanted.
		fields := jsonval.Get(call, "fields")
		borrowed := s.dropsKey(fields)
		if borrowed {
			fields = fmt.Appendf(nil, "%s,%s]", fields[:len(fields)-1], quote(s.List+"."+s.Key))
			call = jsonval.With(call, "fields", fields)
		}
		m.rewrite = s.narrowResult(borrowed)
	}
	m.setParams(jsonval.With(m.params, "arguments", call))
	return cmp.Or(unambiguous(given, "name", "arguments", "fields", "select"), err)
}

// dropsKey reports whether fields keeps parts of the listed entries, but not their key.
func (s *binding) dropsKey(fields []byte) bool {
	// The paths of a wrapped array may start inside its wrapper.
	wrapped, within := s.List == "result", false
	for field := range jsonval.Elements(fields) {
		path := jsonval.String(field)
		if path == s.List || path == s.List+"."+s.Key || wrapped && path == s.Key {
			return false
		}
		within = within || wrapped || strings.HasPrefix(path, s.List+".")
	}
	return within
}

func (s *binding) narrowResult(dropKey bool) rewrite {
	return rewriteData(func(listing []byte) ([]byte, error) { return s.narrow(listing, dropKey) })
}

// narrow returns a listing with the entry of the bound value alone.
func (s *binding) narrow(listing []byte, dropKey bool) ([]byte, error) {
	switch {
	case s.List == "" || s.Key == "":
		return nil, refuse("the listing is withheld: the server does not publish where its values are")
	case !isObject(listing) || jsonval.Get(listing, wire.MemberUnchecked) != nil:
		return nil, refuse("the listing is withheld: it does not have the shape that the server publishes")
	case absent(jsonval.Get(listing, s.List)):
		return listing, nil
	}
	return editArray(listing, s.List, func(entry []byte) []byte {
		switch {
		case !s.is(jsonval.Get(entry, s.Key)):
			return nil
		case dropKey:
			return jsonval.With(entry, s.Key, nil)
		}
		return entry
	}), nil
}

// bindResource refuses a URI that names another value, and narrows a listing.
func (s *binding) bindResource(m *message) error {
	if uri := jsonval.String(m.params, "uri"); slices.Contains(s.ListingURIs, uri) {
		m.rewrite = s.narrowContents
	} else if s.namesOther(uri) {
		return s.other()
	}
	return unambiguous(m.params, "uri")
}

func (s *binding) namesOther(uri string) bool {
	matched := false
	for _, pattern := range s.exact {
		match := pattern.FindStringSubmatch(uri)
		if match == nil {
			continue
		}
		matched = true
		for _, escaped := range match[1:] {
			if value, err := url.PathUnescape(escaped); err != nil || value != s.value {
				return true
			}
		}
	}
	unescaped, _ := url.PathUnescape(uri)
	resembles := func(pattern *regexp.Regexp) bool { return pattern.MatchString(uri) || pattern.MatchString(unescaped) }
	return !matched && slices.ContainsFunc(s.loose, resembles)
}

func (s *binding) narrowContents(result []byte) (_ []byte, refused error) {
	result = editArray(result, "contents", func(content []byte) []byte {
		listing, err := s.narrow([]byte(jsonval.String(content, "text")), false)
		refused = cmp.Or(err, refused)
		return jsonval.With(content, "text", quote(string(listing)))
	})
	return result, refused
}
