package document

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"golang.org/x/net/http/httpguts"

	"github.com/lockstep/lockstep/internal/base/suggest"
)

// An Operation is one method of one path.
type Operation struct {
	// Operation holds the id, tags and security; the last is the document's
	// where the operation has none of its own. Node has everything else.
	*openapi3.Operation
	Node *Node
	// Item is the path item, and Key its key in "paths".
	Item *Node
	Key  string
	// Method is upper case.
	Method string
	// Path is Key without query or fragment.
	Path string
	// Query holds each name and value that Key fixes.
	Query [][2]string
	// Spanning names the path parameters whose values may hold several segments.
	Spanning []string
	// Params includes those of the path item. Each {name} in Path has one.
	Params []*Parameter
}

// A Parameter is a parameter of an operation, with references resolved.
type Parameter struct {
	// Parameter holds the name, place, style and whether it is required.
	*openapi3.Parameter
	// Node has everything else.
	Node        *Node
	Description string
	// Fixed is true for a query parameter whose value the path's key gives.
	// That value is the default of its schema.
	Fixed bool
}

// decode reads some members of n with kin-openapi.
func (l *loader) decode(n *Node, into json.Unmarshaler, keys ...string) {
	if err := into.UnmarshalJSON(only(n, keys...).JSON()); err != nil {
		l.problems.Errorf(n.Pos(), "", "%v", err)
	}
}

func (l *loader) operations() []*Operation {
	var global openapi3.Operation
	l.decode(l.root, &global, "security")
	var ops []*Operation
	for _, item := range l.pathItems() {
		l.checkKeys(item.Value)
		for _, m := range methodsOf(item.Value) {
			if !httpguts.ValidHeaderFieldName(m.Key) {
				l.problems.Errorf(m.Value.KeyPos(), "use letters, such as COPY", "%q is not an HTTP method", m.Key)
			} else if op := l.operation(item, m); op != nil {
				op.Security, ops = cmp.Or(op.Security, global.Security), append(ops, op)
			}
		}
	}
	return ops
}

// operation reads one method of a path item, or returns nil if the path is unusable.
func (l *loader) operation(item, method Member) *Operation {
	op := &Operation{Node: method.Value, Item: item.Value, Key: item.Key, Method: strings.ToUpper(method.Key)}
	op.Operation = new(openapi3.Operation)
	l.decode(op.Node, op.Operation, "operationId", "tags", "security", "deprecated")
	for _, written := range slices.Concat(op.Item.Get("parameters").Items(), op.Node.Get("parameters").Items()) {
		l.addParameter(op, written)
	}
	l.repairJSONPatch(op.Node.Get("requestBody").Resolved().Get("content"))
	if !l.readPath(op) {
		return nil
	}
	return op
}

func methodsOf(item *Node) (methods []Member) {
	for _, m := range item.members {
		switch grammar[asPathItem][m.Key] {
		case one(asOperation):
			methods = append(methods, m)
		case mapOf(asOperation):
			methods = append(methods, m.Value.members...)
		}
	}
	return methods
}

// checkKeys warns of what in a path item may have been meant for a method.
func (l *loader) checkKeys(item *Node) {
	for _, m := range item.members {
		lower := strings.ToLower(m.Key)
		if _, known := grammar[asPathItem][m.Key]; !known && !strings.HasPrefix(lower, "x-") {
			hint := suggest.Hint(lower, strings.Fields("get put post delete options head patch trace query parameters"))
			l.problems.Warnf(m.Value.KeyPos(), "write other methods under additionalOperations"+hint,
				"%q is ignored: it is not a key of a path item", m.Key)
		}
	}
}

// addParameter adds one, in place of any that it overrides.
func (l *loader) addParameter(op *Operation, written *Node) {
	n := written.Resolved()
	if _, read := l.parameters[n]; !read {
		l.parameters[n] = l.parameter(n)
	}
	p := l.parameters[n]
	if p == nil {
		return
	}
	if description := written.Get("description").Text(); description != "" && written != n {
		p = &Parameter{Parameter: p.Parameter, Node: n, Description: description}
	}
	if i := slices.IndexFunc(op.Params, p.sameAs); i >= 0 {
		op.Params[i] = p
	} else {
		op.Params = append(op.Params, p)
	}
}

func (p *Parameter) sameAs(q *Parameter) bool {
	return p.In == q.In && (p.Name == q.Name || p.In == openapi3.ParameterInHeader && strings.EqualFold(p.Name, q.Name))
}

// InQueryString is the place of OpenAPI 3.2's parameter for a whole query.
const InQueryString = "querystring"

func (l *loader) parameter(n *Node) *Parameter {
	p := &Parameter{Parameter: new(openapi3.Parameter), Node: n, Description: n.Get("description").Text()}
	form := n.Get("content").Get("application/x-www-form-urlencoded").Get("schema")
	if form != nil && n.Get("in").Text() == InQueryString {
		// A form that is the whole query is what an exploded object has always been.
		n.remove("content")
		n.set("in", n.NewString(openapi3.ParameterInQuery))
		n.set("schema", form)
	}
	l.decode(n, p.Parameter, "name", "in", "style", "explode", "required", "deprecated")
	switch p.In {
	case openapi3.ParameterInPath:
		p.Required = true
		n.set("required", n.newBool(true))
	case openapi3.ParameterInQuery, openapi3.ParameterInHeader, openapi3.ParameterInCookie:
	case InQueryString:
		return p
	default:
		l.problems.Errorf(cmp.Or(n.Get("in"), n).Pos(),
			"use path, query, header or cookie; a body or form field belongs in requestBody",
			"parameter %q cannot be in %q", p.Name, p.In)
		return nil
	}
	if p.Name == "" {
		l.problems.Warnf(n.Pos(), "give it a name", "a parameter without a name is ignored")
		return nil
	}
	if n.Get("schema") == nil && len(n.Get("content").Members()) == 0 {
		// Swagger's way of writing it is common in OpenAPI 3 too.
		schema := inlineSchema(n)
		if schema.Get("type") == nil {
			schema.set("type", n.NewString("string"))
		}
		n.set("schema", schema)
		l.check(schema, asSchema, "schema")
	}
	return p
}

func (l *loader) securitySchemes() map[string]*openapi3.SecurityScheme {
	schemes := map[string]*openapi3.SecurityScheme{}
	for _, m := range l.root.Get("components").Get("securitySchemes").Members() {
		scheme := new(openapi3.SecurityScheme)
		l.decode(m.Value.Resolved(), scheme, "type", "name", "in", "scheme", "flows", "openIdConnectUrl")
		scheme.Scheme = strings.ToLower(scheme.Scheme)
		// Out of its document a scheme is checked as OpenAPI 3.0, which has no mutualTLS.
		if err := scheme.Validate(context.Background()); err != nil && scheme.Type != "mutualTLS" {
			l.problems.Warnf(m.Value.Pos(), "correct it if upstream credentials are to be placed by it",
				"security scheme %q: %v", m.Key, err)
		}
		schemes[m.Key] = scheme
	}
	return schemes
}
