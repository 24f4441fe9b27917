package emit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oapi-codegen/oapi-codegen/v2/pkg/codegen"
	"golang.org/x/net/http/httpguts"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
)

// A response is what the templates see of one status.
type response struct {
	Status, Class string
	// Headers names the type of the headers, if there are any.
	Headers string
	Replies []*reply

	source  *document.Node
	headers []field
}

func (g *generator) typeResponses(op *operation) {
	interim := func(o *compile.Outcome) bool { return o.Status < "2" }
	answers := func(o *compile.Outcome) bool { return o.Status < "4" || o.Status == "default" }
	outcomes := slices.DeleteFunc(slices.Clone(op.source.Outcomes), interim)
	succeeds := slices.ContainsFunc(outcomes, func(o *compile.Outcome) bool { return o.Status[0] == '2' })
	if !slices.ContainsFunc(outcomes, answers) {
		// Otherwise the handler could only fail.
		outcomes = append(outcomes, &compile.Outcome{Response: surface.Response{Status: "200"}})
	}
	for _, o := range outcomes {
		r := &response{Status: o.Status, source: o.Node}
		if o.Status == "default" && succeeds {
			r.Class = "error"
		} else if _, err := strconv.Atoi(o.Status); err != nil {
			r.Class = o.Status
		}
		if !compile.Bodiless(o.Status) {
			g.typeContent(r, o.Content, op.Name+o.Status)
		}
		g.typeHeaders(r, op.Name+o.Status)
		if r.Replies == nil {
			r.Replies = []*reply{{media: &media{}}}
		}
		op.Responses = append(op.Responses, r)
	}
	slices.SortStableFunc(op.Responses, func(a, b *response) int { return strings.Compare(a.Status, b.Status) })
}

func (g *generator) typeContent(r *response, content []compile.Content, prefix string) {
	taken := newNamespace()
	for _, c := range content {
		s := c.Schema
		m := g.newMedia(c.Type, compile.ResponseKind(c.Type, s), taken)
		r.Replies = append(r.Replies, &reply{media: m})
		if m.isDecoded() {
			u := g.bodyType(r.source, prefix+m.nameTag+"ResponseBody", m, s)
			m.Model, m.methodless = g.spelling(u), u.isMethodless()
		} else if s.IsXML(c.Type) && !s.Held().IsUnion() {
			m.modelTag = taken.claim("XML")
			m.Model = g.spelling(g.sharedUse(r.source, prefix+m.modelTag+"ResponseBody", s))
		}
	}
}

func (g *generator) typeHeaders(r *response, prefix string) {
	names := newNamespace()
	for _, h := range r.source.Get("headers").Members() {
		implied := strings.EqualFold(h.Key, "Content-Type") && r.Replies != nil
		if implied || !httpguts.ValidHeaderFieldName(h.Key) {
			continue
		}
		header := h.Value.Resolved()
		u := g.sharedUse(header, prefix+"ResponseHeaders"+exported(h.Key), g.model.OfValue(header))
		if u.isAny() {
			u.inline = openapi3.NewStringSchema()
		}
		required := header.Get("required").True() || g.config.codegen.Compatibility.HeadersImplicitlyRequired
		goType := codegen.ResponseHeaderDefinition{Schema: g.goSchema(u), Required: required}.GoTypeDef()
		tags := []string{"header", h.Key}
		if slices.ContainsFunc(header.Get("content").Keys(), wire.IsJSON) {
			tags = append(tags, "style", "json")
		} else if header.Get("explode").True() {
			tags = append(tags, "style", "explode")
		}
		r.headers = append(r.headers, field{names.claim(exported(h.Key)), goType, tag(tags...)})
	}
}

// A reply is one response object.
type reply struct {
	*media
	// Body is the Go type of the body, and Pointer an expression for its address.
	Name, Body, Pointer string
}

// A declaration is one type of the server's file: a struct of Fields, or Definition.
type declaration struct {
	Name, Definition string
	Fields           []field
}

// declare adds a type to an operation's, and returns its name. Operations that
// refer to one of components/responses share its types, which the first declares.
func (g *generator) declare(op *operation, d declaration, shared *document.Node) string {
	key := sharedType{shared, d.Name}
	if name := g.sharedTypes[key]; name != "" {
		return name
	}
	names := []string{d.Name}
	if strings.HasSuffix(d.Name, "Response") {
		names = append(names, d.Name+"Object")
	}
	d.Name = g.names.claim(names...)
	if shared != nil {
		g.sharedTypes[key] = d.Name
	}
	op.Types = append(op.Types, d)
	return d.Name
}

type sharedType struct {
	response *document.Node
	name     string
}

// nameResponses declares the response objects, and the client's type for all of them.
func (g *generator) nameResponses(op *operation) {
	var statuses []string
	received := newNamespace("Body", "HTTPResponse", "Status", "StatusCode", "ContentType")
	receive := func(name, goType string, tags ...string) {
		op.ReceivedFields = append(op.ReceivedFields, field{received.claim(name), "*" + goType, tag(tags...)})
	}
	seen := map[*document.Node]bool{}
	for _, r := range op.Responses {
		suffix := codegen.UppercaseFirstCharacter(r.Status)
		statuses = append(statuses, r.Status)
		// As in oapi-codegen, only the first of an operation's uses of a component shares its types.
		var shared *document.Node
		owner := op.Name + r.Status
		if name := g.shared[r.source]; name != "" && !seen[r.source] {
			shared, owner, seen[r.source] = r.source, name, true
		}
		if r.headers != nil {
			r.Headers = g.declare(op, declaration{Name: owner + "ResponseHeaders", Fields: r.headers}, shared)
			receive("Headers"+suffix, r.Headers, "status", r.Status)
		}
		for _, re := range r.Replies {
			if re.Kind == surface.MediaJSON || re.Model != "" && !re.isDecoded() {
				receive(re.modelTag+suffix, re.Model, "status", r.Status, "media", re.ContentType)
			}
			own := re.define(r)
			if shared != nil && r.Class == "" {
				own.Name = owner + re.nameTag + "Response"
				own = re.buildOn(g.declare(op, own, shared), own.Fields == nil)
			}
			own.Name = op.Name + r.Status + re.nameTag + "Response"
			re.Name = g.declare(op, own, nil)
		}
	}
	op.ReceivedFields = slices.Insert(op.ReceivedFields, 0,
		field{"Body", "[]byte", tag("statuses", strings.Join(statuses, ","))},
		field{"HTTPResponse", "*http.Response", ""})
	suffix := g.options.OutputOptions.ResponseTypeSuffix
	op.Received = g.names.claim(op.Name+suffix, op.Name+"HTTP"+suffix)
}

// define returns the type of a response object: the body itself where that is all
// there is to say, and otherwise a struct.
func (re *reply) define(r *response) declaration {
	switch {
	case re.Kind == surface.MediaBinary:
		re.Body = "io.Reader"
	case re.Kind == surface.MediaMultipart:
		re.Body = "func(writer *multipart.Writer) error"
	case re.nullable:
		re.Body = "*" + re.Model
	default:
		re.Body = re.Model
	}
	if r.Headers == "" && r.Class == "" && re.Kind != surface.MediaBinary && !re.nullable && !re.methodless {
		re.Pointer = "(*" + re.Body + ")(&r)"
		return declaration{Definition: re.Body}
	}
	re.Pointer = "&r.Body"
	var own declaration
	add := func(present bool, name, goType string) {
		if present {
			own.Fields = append(own.Fields, field{Name: name, Type: goType})
		}
	}
	add(re.Body != "", "Body", re.Body)
	add(r.Headers != "", "Headers", r.Headers)
	add(r.Class != "", "StatusCode", "int")
	add(re.Wildcard, "ContentType", "string")
	add(re.Kind == surface.MediaBinary, "ContentLength", "int64")
	return own
}

// buildOn returns the type of a response object that stands for a shared one, in
// the form that oapi-codegen gives it. Bare says that the shared one is the body.
func (re *reply) buildOn(shared string, bare bool) declaration {
	switch {
	case re.Kind == "":
		return declaration{Definition: "= " + shared}
	case bare && (re.Kind == surface.MediaText || re.Kind == surface.MediaMultipart):
		return declaration{Definition: shared}
	case bare:
		re.Pointer = "(*" + re.Body + ")(&r." + shared + ")"
	}
	return declaration{Definition: "struct{ " + shared + " }"}
}

// Value is an expression for the body itself.
func (re *reply) Value() string {
	if re.Pointer == "&r.Body" {
		return "r.Body"
	}
	if re.Kind == surface.MediaText {
		return "string(r)"
	}
	return "r"
}
