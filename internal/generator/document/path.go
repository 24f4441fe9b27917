package document

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/lockstep/lockstep/internal/core/wire"
)

var (
	// keyVariable matches a {name} in the key of a path, with any marks. Unlike
	// one in a template, it may hold slashes: {name=shelves/*}.
	keyVariable = regexp.MustCompile(`\{[^{}]+\}`)
	// queryTemplate matches the {?a,b} of RFC 6570, which lists query parameters.
	queryTemplate = regexp.MustCompile(`\{[?&][^{}]*\}`)
	// spanMark matches the ways in which routers and RFC 6570 write a variable of
	// several segments, such as +name, name*, name... and name=**.
	spanMark = regexp.MustCompile(`^[+*]|^[^:=]+([+*]|\.\.\.|:path|:\.[*+])$|^[^:]+=.*(/|\*\*)`)
)

// bareName returns a variable without the marks of routers: {+path}, {id:[0-9]+}.
func bareName(variable string) string {
	name := variable[:strings.IndexAny(variable+":", ":=")]
	return cmp.Or(strings.TrimSuffix(strings.Trim(name, "+*"), "..."), variable)
}

// spansKey says of a path parameter that its values may, or may not, hold
// several segments.
const spansKey = "x-multi-segment"

// spans reports whether a variable, with its parameter, takes several segments.
func spans(variable string, parameter *Node) bool {
	if stated := parameter.Get(spansKey); stated != nil {
		return stated.True()
	}
	marked := bareName(variable) != variable && spanMark.MatchString(variable)
	schema := cmp.Or(parameter.Get("schema").Resolved(), parameter)
	return marked || schema.Get("format").Text() == "path" ||
		parameter.Get("allowReserved").True() || parameter.Get("x-ms-skip-url-encoding").True()
}

// readPath sets op.Path, and makes the parameters agree with the path's key.
func (l *loader) readPath(op *Operation) bool {
	key, _, _ := strings.Cut(queryTemplate.ReplaceAllString(op.Key, ""), "#")
	path, query, _ := strings.Cut(strings.TrimSpace(key), "?")
	if !strings.HasPrefix(path, "/") {
		l.problems.Warnf(op.Item.KeyPos(), "start it with /", "path %q is read as %q", op.Key, "/"+path)
		path = "/" + path
	}
	var used []*Parameter
	op.Path = keyVariable.ReplaceAllStringFunc(path, func(variable string) string {
		p := l.pathParameter(op, variable[1:len(variable)-1])
		used = append(used, p)
		return "{" + p.Name + "}"
	})
	if strings.ContainsAny(wire.BlankTemplate(op.Path, ""), "{}") {
		l.problems.Errorf(op.Item.KeyPos(), "write each parameter as {name}",
			"path %q has a brace that encloses no name", op.Key)
		return false
	}
	for pair := range strings.SplitSeq(query, "&") {
		l.readQueryPair(op, pair)
	}
	op.Params = slices.DeleteFunc(op.Params, func(p *Parameter) bool {
		unused := p.In == openapi3.ParameterInPath && !slices.Contains(used, p)
		if unused && !strings.Contains(query, "{"+p.Name+"}") {
			l.problems.Warnf(p.Node.Pos(), "remove it, or add it to the path",
				"path parameter %q is ignored: %q does not have it", p.Name, op.Key)
		}
		return unused
	})
	return true
}

// pathParameter returns the parameter of a variable in op's key.
func (l *loader) pathParameter(op *Operation, variable string) *Parameter {
	const in = openapi3.ParameterInPath
	p := cmp.Or(op.parameter(in, variable), op.parameter(in, bareName(variable)))
	if p == nil {
		l.problems.Warnf(op.Node.Pos(), "declare it under parameters",
			"path parameter %q is not declared, and is taken to be a string", variable)
		p = l.declare(op, in, bareName(variable), nil)
	}
	if spans(variable, p.Node) && cmp.Or(p.Style, "simple") == "simple" {
		op.Spanning = append(op.Spanning, p.Name)
	}
	_, glob, _ := strings.Cut(variable, "=")
	if schema := p.Node.Get("schema").Resolved(); strings.Contains(glob, "/") && schema != nil {
		// The parameter may be shared, and the form of the value is this path's.
		pattern := strings.NewReplacer(`\*\*`, `.*`, `\*`, `[^/]+`).Replace(regexp.QuoteMeta(glob))
		own := *p
		own.Node = without(p.Node)
		own.Node.set("schema", without(schema))
		if schema.Get("pattern") == nil {
			own.Node.Get("schema").set("pattern", schema.NewString("^"+pattern+"$"))
		}
		op.Params[slices.Index(op.Params, p)] = &own
		return &own
	}
	return p
}

// readQueryPair declares the parameter behind `name=value` or `name={variable}`
// in the key of a path.
func (l *loader) readQueryPair(op *Operation, pair string) {
	name, value, _ := strings.Cut(pair, "=")
	name = wire.Unescape(strings.Trim(name, "{}"))
	if unescaped, err := url.QueryUnescape(value); err == nil {
		value = unescaped
	}
	isFixed := name != "" && !strings.Contains(pair, "{")
	if isFixed {
		op.Query = append(op.Query, [2]string{name, value})
	}
	if name == "" || op.parameter(openapi3.ParameterInQuery, name) != nil {
		return
	}
	if at := op.Node; isFixed {
		fixed := at.NewString(value)
		schema := at.NewObject(
			Member{"type", at.NewString("string")}, Member{"enum", at.NewArray(fixed)}, Member{"default", fixed})
		l.declare(op, openapi3.ParameterInQuery, name, schema).Fixed = true
	} else if p := op.parameter(openapi3.ParameterInPath, strings.Trim(value, "{}")); p != nil {
		l.declare(op, openapi3.ParameterInQuery, name, p.Node.Get("schema")).Description = p.Description
	} else {
		l.declare(op, openapi3.ParameterInQuery, name, nil)
	}
}

func (op *Operation) parameter(in, name string) *Parameter {
	for _, p := range op.Params {
		if p.In == in && p.Name == name {
			return p
		}
	}
	return nil
}

// declare adds a required parameter to the operation, in the document as well.
func (l *loader) declare(op *Operation, in, name string, schema *Node) *Parameter {
	at := op.Node
	n := at.NewObject(Member{"name", at.NewString(name)}, Member{"in", at.NewString(in)},
		Member{"required", at.newBool(true)}, Member{"schema", schema})
	at.set("parameters", at.NewArray(append(slices.Clone(at.Get("parameters").Items()), n)...))
	p := l.parameter(n)
	op.Params = append(op.Params, p)
	return p
}

// KeyPattern returns the operation's key without the names of its variables.
// Keys that differ even so were written for different requests.
func (op *Operation) KeyPattern() string {
	return keyVariable.ReplaceAllStringFunc(op.Key, func(variable string) string {
		_, glob, _ := strings.Cut(variable, "=")
		return "{" + glob
	})
}
