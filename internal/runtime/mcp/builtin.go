package mcp

import (
	"context"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/binding"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

const (
	defaultMatches = 10

	nameProperty      = `"name": {"type": "string", "description": "The tool's name."}`
	argumentsProperty = `"arguments": {"type": "object", "description": "The tool's own arguments."}`
)

// The built-in tools, which reach all the others.
var (
	searchTools = &surface.Tool{
		Name: wire.ToolSearch, Title: "Search the tools", ReadOnly: true, Idempotent: true,
		Description: "Finds the tools for a task, best first, and the look-ups that provide their ids. " +
			"Run one with call_read_tool or call_write_tool; describe_tool gives its other arguments.",
		Input: objectSchema("query", `
			"query": {"type": "string", "maxLength": 1000,
				"description": "The task in plain words, such as \"close an issue\"."},
			"limit": {"type": "integer", "minimum": 1, "maximum": 100, "default": `+strconv.Itoa(defaultMatches)+`}`),
		Output: surface.Schema(`{"type": "object", "required": ["tools"], "properties": {"tools": {
			"type": "array", "items": {"type": "object", "required": ["name", "summary", "read_only"], "properties": {
				"name": {"type": "string"}, "summary": {"type": "string"}, "read_only": {"type": "boolean"},
				"required": {"type": "object"}, "provides": {"type": "string"}}}}}}`),
	}
	describeTool = &surface.Tool{
		Name: wire.ToolDescribe, Title: "Describe a tool", ReadOnly: true, Idempotent: true,
		Description: "Gives a tool's description, schemas and annotations, abridged to 4 KB.",
		Input: objectSchema("name", nameProperty+`,
			"path": {"type": "string", "maxLength": 500,
				"description": "Opens one argument, such as spec.template, or with $ the result."}`),
	}
	callReadTool = &surface.Tool{
		Name: wire.ToolCallRead, Title: "Call a read-only tool", ReadOnly: true, Idempotent: true, OpenWorld: true,
		Description: "Runs a read-only tool, and can filter, page, count and trim a large result. " +
			"With select it answers {matches, items}. A result that is an array is at $.result.",
		Input: objectSchema("name", nameProperty+`,`+argumentsProperty+`,
			"select": {"type": "string",
				"description": "An RFC 9535 JSONPath over the result, such as $.items[?@.state=='open']."},
			"offset": {"type": "integer", "minimum": 0, "maximum": 1000000000, "description": "Matches to skip."},
			"limit": {"type": "integer", "minimum": 0, "maximum": 1000000000,
				"description": "Matches to return: 50 by default, 0 only to count."},
			"count_by": {"type": "string", "maxLength": 500,
				"description": "A dotted path within each match. Adds counts of its values over all matches."},
			"fields": {"type": "array", "maxItems": 200, "items": {"type": "string"},
				"description": "Dotted paths to keep, of each match or of the result. They pass through arrays."}`),
	}
	callWriteTool = &surface.Tool{
		Name: wire.ToolCallWrite, Title: "Call a tool that writes", Destructive: true, OpenWorld: true,
		Description: "Runs a tool that may change something. " +
			"After outcome_unknown, read the target before calling again.",
		Input: objectSchema("name", nameProperty+`,`+argumentsProperty),
	}

	builtinSchemas = schema.NewSet(nil)
)

func objectSchema(required, properties string) surface.Schema {
	return surface.Schema(`{"type": "object", "required": ["` + required + `"], "additionalProperties": false,
		"properties": {` + properties + `}}`)
}

func isBuiltin(t *surface.Tool) bool {
	return t == searchTools || t == describeTool || t == callReadTool || t == callWriteTool
}

// builtinArguments holds those of every built-in tool.
type builtinArguments struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Query     string         `json:"query,omitzero"`
	Path      string         `json:"path,omitzero"`
	result.Shape
}

// unwrap answers a call of a built-in tool, or returns nil and makes c the call
// that it stands for.
func (h *Handler) unwrap(ctx context.Context, c *Call) *result.Result {
	a, err := readBuiltinArguments(c)
	if err != nil {
		return result.Refusal(fault.From(err))
	}
	if c.Tool == searchTools {
		return h.search(h.viewOf(c.Caller), a)
	}
	tool := h.tools[a.Name]
	switch {
	case tool == nil, c.Tool == describeTool && !h.viewOf(c.Caller).shows(tool):
		return result.Refusal(fault.New(fault.NotFound, "%s", h.unknown(ctx, c, a.Name, h.Listing.Tools)))
	case c.Tool == describeTool:
		return describe(h.Listing.published(tool), a.Path)
	case c.Tool == callReadTool && !tool.ReadOnly:
		advice := "; call it by its own name"
		if h.Listing.Search {
			advice = ", which only " + wire.ToolCallWrite + " runs"
		}
		return result.Refusal(fault.New(fault.BadRequest, "%s is a write%s", a.Name, advice))
	}
	if err := a.Check(); err != nil {
		return result.Refusal(err)
	}
	c.Tool, c.Arguments = tool, a.Arguments
	if a.Select != "" || len(a.Fields) > 0 {
		c.Shape = &a.Shape
	}
	return nil
}

func readBuiltinArguments(c *Call) (*builtinArguments, error) {
	members, err := binding.DecodeArguments(c.Arguments)
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	for _, m := range members {
		values[m.Name] = m.Value
	}
	input, err := builtinSchemas.Compile(c.Tool.Input)
	if err != nil {
		return nil, err
	}
	if _, _, problems := (&schema.Checker{Mend: true}).Accept(input, values); problems != nil {
		return nil, fault.New(fault.BadRequest, "%q %s", problems[0].Name(""), problems[0].Message)
	}
	// Accept has mended the values. The inner arguments go on as they were sent.
	a := new(builtinArguments)
	if values["arguments"] != nil {
		a.Arguments = jsonval.Get(c.Arguments, "arguments")
	}
	delete(values, "arguments")
	return a, json.Unmarshal(jsonval.Append(nil, values), a)
}

// fit returns r, or the refusal that stands for it if it is past the limit.
func (h *Handler) fit(c *Call, r *result.Result) *result.Result {
	if r.Fits(h.MaxResultBytes) {
		return r
	}
	size := r.Size()
	if h.listed[wire.ToolCallRead] != callReadTool || c.Tool == nil {
		return r.TooLarge(size, h.MaxResultBytes, nil)
	}
	return r.TooLarge(size, h.MaxResultBytes, func(smaller *result.Shape) any {
		arguments := builtinArguments{Name: c.Tool.Name, Arguments: c.Arguments, Shape: *smaller}
		return map[string]any{"name": wire.ToolCallRead, "arguments": arguments}
	})
}
