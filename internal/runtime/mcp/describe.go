package mcp

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// maxDescribed bounds the JSON that describe_tool answers.
const maxDescribed = 4000

// An abridgement says how much of a schema to show.
type abridgement struct {
	// depth is how many levels of objects are open. Of the others, the members are named.
	depth int
	// text bounds each description in bytes, and list each list of names or values.
	text, list int
	// onlyRequired names the optional members of the open objects too.
	onlyRequired bool
	// budget is the most that the answer may come to.
	budget int
}

// abridgements are tried in order. Nested objects are opened unasked only where
// that is cheap, since most calls use few of them.
var abridgements = []abridgement{
	{depth: jsonval.MaxDepth, text: maxDescribed, list: maxDescribed, budget: maxDescribed},
	{depth: 3, text: 160, list: 300, budget: maxDescribed / 2},
	{depth: 2, text: 160, list: 300, budget: maxDescribed / 2},
	{depth: 1, text: 160, list: 300, budget: maxDescribed},
	{depth: 1, text: 60, list: 100, budget: maxDescribed},
	{depth: 1, list: 60, budget: maxDescribed},
	{depth: 1, list: 2000, onlyRequired: true, budget: maxDescribed},
	{list: 2000, budget: maxDescribed},
	{list: 60, budget: maxDescribed},
}

// describe returns a tool's definition or, given a path, one part of its schemas.
func describe(t *surface.Tool, path string) *result.Result {
	definition := t.AppendListed(nil)
	if path == "" && len(definition) <= maxDescribed {
		return &result.Result{Structured: definition}
	}
	member, schema := "inputSchema", jsonval.Get(definition, "inputSchema")
	if path != "" {
		var err *fault.Error
		if schema, err = openPath(definition, path); err != nil {
			return result.Refusal(err)
		}
		member = "schema"
	}
	encode := func(schema []byte, description int, abridged bool) []byte {
		answer := jsonval.AppendString([]byte(`{"name":`), t.Name)
		if path == "" {
			answer = jsonval.AppendString(append(answer, `,"description":`...), cut(t.Description, description))
		}
		answer = append(jsonval.AppendName(answer, member), schema...)
		answer = append(append(answer, `,"annotations":`...), jsonval.Get(definition, "annotations")...)
		var notes []string
		if abridged {
			deeper := strings.TrimPrefix(path+".NAME", ".")
			notes = append(notes, fmt.Sprintf("Abridged; path %q opens a member.", deeper))
		}
		if path == "" && len(t.Output) > 0 {
			notes = append(notes, `Path "$" opens the result.`)
		}
		if notes != nil {
			answer = jsonval.AppendString(append(answer, `,"more":`...), strings.Join(notes, " "))
		}
		return append(answer, '}')
	}
	for i, a := range abridgements {
		if answer := encode(a.schema(schema, a.depth), a.ownText(), i > 0); len(answer) <= a.budget {
			return &result.Result{Structured: answer}
		}
	}
	return &result.Result{Structured: encode([]byte("{}"), 200, true)}
}

// ownText bounds the description of what was asked about.
func (a abridgement) ownText() int { return 400 + 10*a.text }

// openPath returns the schema at a dotted path, which passes through arrays and unions.
func openPath(definition []byte, path string) ([]byte, *fault.Error) {
	schema, rest := jsonval.Get(definition, "inputSchema"), strings.NewReplacer("[*]", "", "[]", "").Replace(path)
	if inResult, ok := strings.CutPrefix(rest, "$"); ok && (inResult == "" || inResult[0] == '.') {
		schema, rest = jsonval.Get(definition, "outputSchema"), strings.TrimPrefix(inResult, ".")
		if schema == nil {
			return nil, fault.New(fault.BadRequest, "the tool has no output schema")
		}
	}
	for rest != "" {
		members := map[string][][]byte{}
		names := collectMembers(members, nil, schema)
		// A name may itself hold dots.
		i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(rest+".", name+".") })
		if i < 0 {
			name, _, _ := strings.Cut(rest, ".")
			return nil, fault.New(fault.BadRequest, `"path" has no member %.80q%s`, name, suggest.Hint(name, names))
		}
		found := members[names[i]]
		schema, rest = found[0], strings.TrimPrefix(rest[len(names[i]):], ".")
		if len(found) > 1 {
			schema = fmt.Appendf(nil, `{"anyOf":[%s]}`, bytes.Join(found, []byte(",")))
		}
	}
	return schema, nil
}

// collectMembers gathers the schemas of the members that a value may have, and adds their names to names.
func collectMembers(members map[string][][]byte, names []string, schema []byte) []string {
	for keyword, value := range jsonval.Members(schema) {
		switch string(keyword) {
		case "properties":
			for key, member := range jsonval.Members(value) {
				name := string(key)
				if members[name] == nil {
					names = append(names, name)
				}
				if !slices.ContainsFunc(members[name], func(seen []byte) bool { return bytes.Equal(seen, member) }) {
					members[name] = append(members[name], member)
				}
			}
		case "items", "additionalProperties":
			names = collectMembers(members, names, value)
		case "anyOf", "oneOf", "allOf", "prefixItems":
			for branch := range jsonval.Elements(value) {
				names = collectMembers(members, names, branch)
			}
		}
	}
	return names
}

// schema abridges a schema that has depth levels left to open.
func (a abridgement) schema(schema []byte, depth int) []byte {
	required := jsonval.Get(schema, "required")
	var named, values []string
	abridged := jsonval.EditMembers(schema, func(keyword string, value []byte) []byte {
		switch keyword {
		case "description":
			return a.description(string(jsonval.Unquote(value)), depth)
		case "properties":
			value = jsonval.EditMembers(value, func(name string, member []byte) []byte {
				if depth > 0 && (!a.onlyRequired || bytes.Contains(required, jsonval.AppendString(nil, name))) {
					return a.schema(member, depth-1)
				}
				named = append(named, name)
				return nil
			})
			if depth == 0 {
				return nil
			}
		case "items", "additionalProperties":
			return a.schema(value, depth)
		case "anyOf", "oneOf", "allOf", "prefixItems":
			var branches [][]byte
			for branch := range jsonval.Elements(value) {
				branches = append(branches, a.schema(branch, depth))
			}
			return fmt.Appendf(nil, "[%s]", bytes.Join(slices.CompactFunc(branches, bytes.Equal), []byte(",")))
		case "type", "required":
		default:
			if len(value) <= a.list {
				break
			}
			for element := range jsonval.Elements(value) {
				if keyword == "enum" {
					values = append(values, string(bytes.Trim(element, `"`)))
				}
			}
			return nil
		}
		return value
	})
	return a.addList(a.addList(abridged, "members", named), "values", values)
}

// description returns the JSON of a description, or nil. Below the top, it is the first sentence.
func (a abridgement) description(text string, depth int) []byte {
	limit := a.ownText()
	if depth < a.depth && len(text) > a.text {
		text, _, _ = strings.Cut(strings.ReplaceAll(text, ".\n", ". "), ". ")
		limit = a.text
	}
	if limit == 0 {
		return nil
	}
	return jsonval.AppendString(nil, cut(text, limit))
}

func (a abridgement) addList(object []byte, keyword string, words []string) []byte {
	if words == nil {
		return object
	}
	return jsonval.AddMember(object, keyword, jsonval.AppendString(nil, cut(strings.Join(words, " "), a.list)))
}

// cut shortens text to about limit bytes, at a space if there is one, and shows that it did.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if space := strings.LastIndexByte(text[:limit], ' '); space > limit/2 {
		limit = space
	}
	return strings.ToValidUTF8(text[:limit], "") + " …"
}
