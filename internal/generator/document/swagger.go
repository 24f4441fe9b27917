package document

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/wire"
)

// A converter turns Swagger 2.0 into OpenAPI 3.0. Unlike openapi2conv it keeps
// positions, exact numbers and collectionFormat. It builds a new tree and leaves
// the old one whole, since references are resolved in the file as written.
type converter struct {
	*loader
	swagger *Node
	// converted holds what each parameter became, so shared ones stay shared.
	converted map[*Node]*Node
}

func (l *loader) newConverter() *converter { return &converter{l, l.main.root, map[*Node]*Node{}} }

func (c *converter) document() *Node {
	swagger := c.swagger
	root := swagger.NewObject(Member{"openapi", swagger.NewString("3.0.3")}, Member{"servers", c.servers()})
	replaced := strings.Fields(`swagger openapi servers host basePath schemes consumes produces
		paths components definitions parameters responses securityDefinitions`)
	root.members = append(root.members, without(swagger, replaced...).members...)
	if paths := swagger.Get("paths"); paths != nil {
		root.set("paths", mapMembers(paths, c.pathItem))
	}
	root.set("components", swagger.NewObject(
		Member{"schemas", swagger.Get("definitions")},
		Member{"securitySchemes", mapMembers(swagger.Get("securityDefinitions"), securityScheme)}))
	return root
}

// without returns a copy of an object that lacks the given keys.
func without(n *Node, keys ...string) *Node {
	unwanted := func(m Member) bool { return slices.Contains(keys, m.Key) }
	made := n.NewObject(slices.DeleteFunc(slices.Clone(n.members), unwanted)...)
	made.broken = n.broken
	return made
}

// only returns a copy of an object that has no keys but the given ones.
func only(n *Node, keys ...string) *Node {
	unwanted := func(m Member) bool { return !slices.Contains(keys, m.Key) }
	return n.NewObject(slices.DeleteFunc(slices.Clone(n.members), unwanted)...)
}

// mapMembers converts each object within n. What has the wrong type stays, for
// the linker to report.
func mapMembers(n *Node, convert func(*Node) *Node) *Node {
	if n.Kind() != Object {
		return n
	}
	members := slices.Clone(n.members)
	for i, m := range members {
		if m.Value.kind == Object {
			members[i].Value = convert(m.Value)
		}
	}
	return n.NewObject(members...)
}

func (c *converter) servers() *Node {
	url := c.swagger.Get("basePath").Text()
	if host := c.swagger.Get("host").Text(); host != "" {
		schemes := texts(c.swagger.Get("schemes"))
		if len(schemes) == 0 || slices.Contains(schemes, "https") {
			schemes = []string{"https"}
		}
		url = schemes[0] + "://" + host + url
	}
	if url == "" {
		return nil
	}
	return c.swagger.NewArray(c.swagger.NewObject(Member{"url", c.swagger.NewString(url)}))
}

// texts reads a list of strings, or just one.
func texts(list *Node) (all []string) {
	if list.Kind() == String {
		return []string{list.text}
	}
	for _, item := range list.Items() {
		all = append(all, item.text)
	}
	return all
}

// follow returns what n stands for, or nil once that is reported as missing.
func (c *converter) follow(n *Node) *Node {
	for length := 0; n.Get("$ref") != nil; length++ {
		if length == maxChain {
			ref := n.Get("$ref")
			c.brokenReference(ref, "define it in place", "reference %q leads only back to itself", ref.text)
			n = nil
		} else {
			n = c.resolve(n.Get("$ref"))
		}
	}
	if n == nil {
		c.markBroken(c.holder)
	}
	return n
}

func (c *converter) pathItem(item *Node) *Node {
	out := without(item, "parameters")
	for i, m := range out.members {
		if grammar[asPathItem][m.Key] == one(asOperation) && m.Value.kind == Object {
			out.members[i].Value = c.operation(m.Value, item.Get("parameters"))
		}
	}
	return out
}

func (c *converter) operation(op, shared *Node) *Node {
	out := without(op, "consumes", "produces", "schemes")
	c.holder = out
	var all, params, form []*Node
	for _, p := range slices.Concat(shared.Items(), op.Get("parameters").Items()) {
		if p := c.follow(p); p != nil {
			overridden := func(q *Node) bool {
				return q.Get("in").Equal(p.Get("in")) && q.Get("name").Equal(p.Get("name"))
			}
			all = append(slices.DeleteFunc(all, overridden), p)
		}
	}
	consumes := texts(cmp.Or(op.Get("consumes"), c.swagger.Get("consumes")))
	for _, p := range all {
		switch p.Get("in").Text() {
		case "body":
			body := without(p, "name", "in", "schema")
			body.set("content", content(p, consumes, p.Get("schema")))
			out.set("requestBody", body)
		case "formData":
			form = append(form, p)
		default:
			params = append(params, c.parameter(p))
		}
	}
	if written := op.Get("parameters"); written == nil || written.kind == Array {
		out.remove("parameters")
		if params != nil {
			out.set("parameters", op.NewArray(params...))
		}
	}
	if body := out.Get("requestBody"); form != nil && body != nil {
		c.problems.Warnf(form[0].Pos(), "use one or the other",
			"formData is ignored beside the body parameter at %s", body.Pos())
	} else if form != nil {
		out.set("requestBody", formBody(form, consumes))
	}
	if responses := op.Get("responses"); responses != nil {
		produces := texts(cmp.Or(op.Get("produces"), c.swagger.Get("produces")))
		out.set("responses", mapMembers(responses, func(r *Node) *Node { return c.response(r, produces) }))
	}
	return out
}

func content(at *Node, mediaTypes []string, schema *Node) *Node {
	if len(mediaTypes) == 0 {
		mediaTypes = []string{"application/json"}
		if schema.Get("type").Text() == "file" {
			mediaTypes = []string{"application/octet-stream"}
		}
	}
	out := at.NewObject()
	for _, name := range mediaTypes {
		out.set(name, at.NewObject(Member{"schema", schema}))
	}
	return out
}

var inlineKeywords = []string{
	"type", "format", "items", "default", "enum", "pattern", "multipleOf", "uniqueItems", "x-nullable",
	"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems",
}

// inlineSchema gathers the keywords that Swagger writes on a parameter itself.
func inlineSchema(p *Node) *Node {
	if schema := p.Get("schema"); schema.Kind() == Object && p.Get("type") == nil {
		return without(schema)
	}
	schema := only(p, inlineKeywords...)
	if items := p.Get("items"); items.Kind() == Object {
		schema.set("items", without(items, "collectionFormat"))
	}
	return schema
}

// style returns the members that stand for an array's collectionFormat.
func style(p *Node) []Member {
	if p.Get("type").Text() != "array" {
		return nil
	}
	format := p.Get("collectionFormat").Text()
	name := map[string]string{"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}[format]
	if in := p.Get("in").Text(); in != "query" && in != "formData" {
		return []Member{{"style", p.NewString(cmp.Or(name, "simple"))}}
	}
	return []Member{{"style", p.NewString(cmp.Or(name, "form"))}, {"explode", p.newBool(format == "multi")}}
}

func (c *converter) parameter(p *Node) *Node {
	if p.kind != Object {
		return p
	}
	if c.converted[p] == nil {
		out := without(p, append([]string{"collectionFormat"}, inlineKeywords...)...)
		for _, m := range append(style(p), Member{"schema", inlineSchema(p)}) {
			out.set(m.Key, m.Value)
		}
		c.converted[p] = out
	}
	return c.converted[p]
}

func formBody(fields []*Node, consumes []string) *Node {
	at := fields[0]
	properties, encoding, required, files := at.NewObject(), at.NewObject(), at.NewArray(), false
	for _, p := range fields {
		name, schema := p.Get("name").Text(), inlineSchema(p)
		if description := p.Get("description"); description != nil {
			schema.set("description", description)
		}
		properties.set(name, schema)
		if flag := p.Get("required"); flag != nil && toBool(flag) && flag.True() {
			required.add(p.NewString(name))
		}
		if p.Get("type").Text() == "file" || p.Get("items").Get("type").Text() == "file" {
			files = true
		} else if members := style(p); members != nil {
			encoding.set(name, p.NewObject(members...))
		}
	}
	const multipart, urlencoded = "multipart/form-data", "application/x-www-form-urlencoded"
	consumes = slices.DeleteFunc(consumes, func(name string) bool {
		return !strings.HasPrefix(name, multipart) && (files || !strings.HasPrefix(name, urlencoded))
	})
	if len(consumes) == 0 {
		consumes = []string{urlencoded}
		if files {
			consumes = []string{multipart}
		}
	}
	schema := at.NewObject(
		Member{"type", at.NewString("object")}, Member{"properties", properties}, Member{"required", required})
	media := content(at, consumes, schema)
	for _, m := range media.members {
		if len(encoding.members) > 0 {
			m.Value.set("encoding", encoding)
		}
	}
	return at.NewObject(Member{"required", at.newBool(len(required.Items()) > 0)}, Member{"content", media})
}

func (c *converter) response(written *Node, produces []string) *Node {
	r := c.follow(written)
	if r.Kind() != Object {
		return r
	}
	out := without(r, "schema", "examples")
	if declared := written.Get("x-mcp"); declared != nil {
		out.set("x-mcp", declared)
	}
	if schema := r.Get("schema"); schema != nil {
		out.set("content", content(r, produces, schema))
	} else if slices.Equal(produces, []string{wire.MediaEventStream}) {
		out.set("content", content(r, produces, nil))
	}
	if headers := r.Get("headers"); headers != nil {
		out.set("headers", mapMembers(headers, c.parameter))
	}
	return out
}

func securityScheme(s *Node) *Node {
	out := without(s, "flow", "authorizationUrl", "tokenUrl", "scopes")
	switch s.Get("type").Text() {
	case "basic":
		out.set("type", s.NewString("http"))
		out.set("scheme", s.NewString("basic"))
	case "oauth2":
		name := s.Get("flow").Text()
		renamed := map[string]string{"application": "clientCredentials", "accessCode": "authorizationCode"}
		flow := only(s, "authorizationUrl", "tokenUrl", "scopes")
		flow.ensure("scopes")
		out.set("flows", s.NewObject(Member{cmp.Or(renamed[name], name), flow}))
	}
	return out
}
