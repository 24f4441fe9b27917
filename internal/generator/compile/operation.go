package compile

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/diag"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// An Operation is a route with its source and its schemas.
type Operation struct {
	*surface.Operation
	Source *document.Operation
	// Parameters is parallel to Params, Bodies to Body.Media, and Outcomes to Responses.
	Parameters []Parameter
	Bodies     []Content
	Outcomes   []*Outcome

	// name is that of its tool, unless an entry gives another.
	name string
	// rawQuery is true when a parameter takes the whole query in another syntax.
	rawQuery bool
	// otherHost is the host of an operation that is Unmapped.
	otherHost string
	// body is the schema of the body that a tool sends.
	body    *model.Schema
	entries []*entry
}

// A Content is one media type of a body.
type Content struct {
	Type   string
	Schema *model.Schema
	Node   *node
}

func (op *Operation) idNode() *node { return cmp.Or(op.Source.Node.Get("operationId"), op.Source.Node) }

func (op *Operation) wantsName() bool {
	return slices.ContainsFunc(op.entries, func(e *entry) bool { return e.node.Get("tool") == nil })
}

func (c *compiler) operations() []*Operation {
	ops := make([]*Operation, len(c.doc.Operations))
	routes := routeTable{}
	for i, source := range c.doc.Operations {
		op := &Operation{Source: source, Operation: &surface.Operation{
			Method: source.Method, Path: source.Path, Spanning: source.Spanning, Group: groupOf(source.Tags),
		}}
		if op.Path == wire.PathMCP {
			c.problems.Errorf(source.Item.KeyPos(), "rename the path, or remove it with an overlay",
				"path %s is where the tools are served", op.Path)
		}
		c.misplaced(source.Item, "a path item", "move it to each operation", "x-policy", "x-max-body-bytes")
		c.misspelt(source.Node)
		if source.Security != nil {
			for _, alternative := range *source.Security {
				op.Security = append(op.Security, alternative)
			}
		}
		c.server(op)
		c.parameters(op)
		c.requestBody(op)
		c.responses(op)
		c.bodyLimit(op)
		c.entries(op)
		c.classify(op)
		c.rule(op)
		c.excuse(op, routes.add(op))
		ops[i], c.surface.Operations = op, append(c.surface.Operations, op.Operation)
	}
	if len(ops) == 0 {
		c.problems.Warnf(c.doc.Root.Pos(), "add some under paths", "the document has no operations")
	}
	c.nameOperations(ops)
	routes.link()
	return ops
}

// excuse takes the tools from an operation that cannot have one, and says so.
// Duplicated is an earlier operation that takes the same requests, if any.
func (c *compiler) excuse(op, duplicated *Operation) {
	var fix string
	switch successes := op.successes(); {
	case duplicated != nil:
		op.NoTool = "it duplicates the route " + duplicated.route()
		fix = "the other, at " + duplicated.Source.Node.Pos().String() + ", takes every request; merge the two"
	case len(op.entries) == 0:
		op.NoTool = "it is marked x-mcp: false"
		return
	case op.Unmapped:
		op.NoTool = "it is on another host, " + op.otherHost
		fix = "to send it there, with the upstream's credentials, give --server-map " + op.otherHost + "=URL"
	case op.Method == http.MethodConnect || len(successes) == 0 && op.Source.Node.Get("responses").Get("101") != nil:
		op.NoTool = "it turns the connection into a tunnel"
	case op.rawQuery:
		op.NoTool = "its query string is not a form"
		fix = "describe it as application/x-www-form-urlencoded, or as query parameters"
	default:
		return
	}
	declared := len(op.entries) > 0 && op.entries[0].node != nil && !op.Unmapped
	c.problems = append(c.problems, diag.Diagnostic{
		Pos: op.Source.Node.Pos(), Problem: op.route() + " has no tool: " + op.NoTool,
		Fix: cmp.Or(fix, "it keeps its route; mark it x-mcp: false to say that this is meant"), Warning: !declared,
	})
	op.entries = nil
}

var safeMethods = []string{http.MethodGet, http.MethodHead, http.MethodOptions, "QUERY"}

// classify decides whether the operation, and each entry, only reads.
func (c *compiler) classify(op *Operation) {
	safe, verb := slices.Contains(safeMethods, op.Method), ""
	if safe && op.Method != "QUERY" { // which nobody picks for a write
		verb = EffectOf(op.Source).Writes
	}
	op.ReadOnly = safe && verb == ""
	guessed := len(op.entries) == 0
	for _, e := range op.entries {
		e.readOnly = c.flag(e.node, "readOnly", op.ReadOnly)
		guessed = guessed || e.node.Get("readOnly") == nil
	}
	if verb != "" && guessed {
		c.problems.Warnf(op.Source.Node.Pos(), "state readOnly: true or false in its x-mcp",
			"%s is taken to be a write, because of the verb %q", op.route(), verb)
	}
	if len(op.entries) == 0 {
		return
	}
	first := op.entries[0]
	op.ReadOnly = first.readOnly
	if i := slices.IndexFunc(op.entries, func(e *entry) bool { return e.readOnly != first.readOnly }); i >= 0 {
		op.ReadOnly = false
		if !statesAction(op) {
			c.problems.Errorf(op.entries[i].at().Pos(), "add an x-policy that names its action",
				"this entry and the one at %s disagree on readOnly, so the operation has no default action",
				first.at().Pos())
		}
	}
}

func (c *compiler) bodyLimit(op *Operation) {
	if n := op.Source.Node.Get("x-max-body-bytes"); n != nil {
		limit, err := strconv.ParseInt(n.Text(), 10, 64)
		if err != nil || limit < 1 {
			c.problems.Errorf(n.Pos(), "", "x-max-body-bytes must be a whole number from 1 up")
		}
		op.MaxBodyBytes = limit
	}
}
