// Package toollist reads what a server says of its tools, for the bridge and the clients alike.
package toollist

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// A Tool is one tool as its server describes it.
type Tool struct {
	Name, Title, Description string
	// ReadOnly is true only if the server says so.
	ReadOnly bool
	// InputSchema and OutputSchema are JSON Schema text. The second may be nil.
	InputSchema, OutputSchema jsontext.Value
	// Size is the length in bytes of the tool's compact JSON definition.
	Size int
}

// A List is a tools/list result, with all its pages joined.
type List struct {
	Tools []Tool

	definitions [][]byte
	others      []byte // an object of the members beside "tools"
	index       map[string]int
}

// maxPages ends a list that a server pages without end.
const maxPages = 1000

// Read joins the pages that ask gives. A cursor is JSON text, and nil for the
// first page. With an error, ask says whether the server objected to the request.
func Read(ask func(cursor []byte) (page []byte, objected bool, err error)) (*List, error) {
	l, seen := Of(nil), map[string]bool{}
	var cursor []byte
	for range maxPages {
		page, objected, err := ask(cursor)
		if tools := jsonval.Get(page, "tools"); tools != nil && tools[0] != '[' && string(tools) != "null" {
			return l, errors.New("the result's tools are not an array")
		}
		before := len(l.Tools)
		l.add(page)
		// The protocol takes an empty cursor for a cursor. A server that meant it
		// as the end refuses it, or starts again.
		wasEmpty := string(cursor) == `""`
		cursor = jsonval.Get(page, "nextCursor")
		switch {
		case wasEmpty && len(l.Tools) == before && (err == nil || objected):
			return l, nil
		case err != nil || jsonval.Unquote(cursor) == nil:
			return l, err
		case seen[string(cursor)] && len(l.Tools) == before:
			return l, errors.New("the server's pages go round in a circle")
		}
		seen[string(cursor)] = true
	}
	return l, fmt.Errorf("the server's list is over %d pages", maxPages)
}

// Of returns the list of one tools/list result, which is valid JSON.
func Of(page []byte) *List {
	l := &List{index: map[string]int{}}
	l.add(page)
	return l
}

// add leaves out a tool that l already has, which then is a read only if both say so.
func (l *List) add(page []byte) {
	for name, value := range jsonval.Members(page) {
		if !slices.Contains([]string{"tools", "nextCursor", "resultType", "cacheScope", "ttlMs"}, string(name)) {
			l.others = jsonval.With(l.others, string(name), value)
		}
	}
	for definition := range jsonval.Elements(jsonval.Get(page, "tools")) {
		definition = jsonval.Squeeze(bytes.Clone(definition))
		name, annotations := jsonval.String(definition, "name"), jsonval.Get(definition, "annotations")
		readOnly := string(jsonval.Get(annotations, "readOnlyHint")) == "true"
		if i, repeated := l.index[name]; repeated {
			l.Tools[i].ReadOnly = l.Tools[i].ReadOnly && readOnly
			continue
		}
		l.index[name] = len(l.Tools)
		l.definitions = append(l.definitions, definition)
		l.Tools = append(l.Tools, Tool{
			Name: name, Title: cmp.Or(jsonval.String(definition, "title"), jsonval.String(annotations, "title")),
			Description: jsonval.String(definition, "description"), ReadOnly: readOnly, Size: len(definition),
			InputSchema: jsonval.Get(definition, "inputSchema"), OutputSchema: jsonval.Get(definition, "outputSchema"),
		})
	}
}

// Tool returns the tool of that name.
func (l *List) Tool(name string) (Tool, bool) {
	i, ok := l.index[name]
	if !ok {
		return Tool{}, false
	}
	return l.Tools[i], true
}

// Meta returns a member of the list's _meta, or nil.
func (l *List) Meta(name string) []byte { return jsonval.Get(l.others, "_meta", name) }

// Searched reports whether the tools are those of search mode, which stand in for the rest.
func (l *List) Searched() bool { return jsonval.String(l.Meta(surface.MetaToolMode)) == "search" }

// JSON returns the list as one compact result. It has every member that the
// server sent, but for those about paging and caching.
func (l *List) JSON() []byte {
	tools := fmt.Appendf(nil, "[%s]", bytes.Join(l.definitions, []byte(",")))
	return jsonval.Squeeze(jsonval.With(l.others, "tools", tools))
}
