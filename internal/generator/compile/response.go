package compile

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// An Outcome is a response with its source and its schemas.
type Outcome struct {
	surface.Response
	Node    *node
	Content []Content

	op *Operation
	// body is the schema of the JSON body, and nil when there is none.
	body *model.Schema
	// empty is true with no content, and opaque when some is not one JSON value.
	empty, opaque bool
	// declared is the response's x-mcp, read into filter or built.
	declared *node
	filter   *Filter
	built    *Made
}

var statusKey = regexp.MustCompile(`^([1-5](\d\d|XX)|default)$`)

// unreportedHeaders never reach a tool's result.
var unreportedHeaders = []string{"set-cookie", "set-cookie2", "content-type", "lockstep-http-api"}

func (c *compiler) responses(op *Operation) {
	declared := op.Source.Node.Get("responses").Members()
	op.Responses = slices.Grow(op.Responses, len(declared))
	for _, m := range declared {
		status := strings.ReplaceAll(strings.ToLower(m.Key), "xx", "XX")
		if !statusKey.MatchString(status) {
			if m.Key == "x-mcp" {
				c.problems.Errorf(m.Value.KeyPos(), "move it into the response of one status",
					"x-mcp has no meaning beside the statuses")
			} else if !strings.HasPrefix(m.Key, "x-") {
				c.problems.Warnf(m.Value.KeyPos(), "use a status such as 200, a class such as 4XX, or default",
					"response %q is ignored", m.Key)
			}
			continue
		}
		if slices.ContainsFunc(op.Outcomes, func(o *Outcome) bool { return o.Status == status }) {
			continue // 2xx beside 2XX
		}
		o := &Outcome{Response: surface.Response{Status: status}, op: op, Node: m.Value.Resolved()}
		for _, header := range o.Node.Get("headers").Members() {
			if !slices.Contains(unreportedHeaders, strings.ToLower(header.Key)) {
				o.Headers = append(o.Headers, header.Key)
			}
		}
		c.responseBody(o)
		o.declared, _ = c.ownPart(cmp.Or(m.Value.Get("x-mcp"), o.Node.Get("x-mcp")), "keep", "omit", "build")
		c.declaredResult(o)
		op.Outcomes, op.Responses = append(op.Outcomes, o), append(op.Responses, o.Response)
	}
}

func (c *compiler) responseBody(o *Outcome) {
	for _, m := range o.Node.Get("content").Members() {
		c.misplaced(m.Value, "a media type", "move it to the response", "x-mcp")
		o.Content = append(o.Content, Content{m.Key, c.model.Of(m.Value.Get("schema")), m.Value})
	}
	o.empty = o.Content == nil || o.op.Method == http.MethodHead || Bodiless(o.Status)
	if o.empty {
		return
	}
	streams := false
	for _, m := range o.Content {
		s := m.Schema
		// A handler's file of JSON lines has an end.
		sequence := wire.IsJSONSequence(m.Type) && (c.opts.Forwarding || !s.IsFile())
		streams = streams || sequence || wire.IsEventStream(m.Type)
		switch json := mediaKind(m.Type, s) == surface.MediaJSON; {
		case !json:
			o.opaque = true
			c.otherBody(o, m.Type, s)
		case o.body == nil:
			o.body = s
		case o.body != s && !o.body.Node().Equal(s.Node()):
			// The handler picks the media type, so the body may fit either.
			o.body = c.model.Either(o.body, s)
		}
		c.otherBody(o, "", c.model.Of(m.Node.Get("itemSchema")))
		o.opaque = o.opaque || s.IsFile() || sequence && !c.opts.Forwarding
	}
	o.op.Stream = o.op.Stream || streams && (o.Status[0] == '2' || o.Status == "default")
	if o.body != nil {
		o.Schema, o.WriteOnly = c.validation.Text(o.body, model.Response), c.holdsWriteOnly(o.body)
		typedMap := len(o.body.Properties) == 0 && o.body.Additional().Constrains()
		o.Wrap = typedMap || o.body.Declares(wire.MemberHeaders)
	}
}

// otherBody records a schema by which writeOnly properties are found in a body
// that is not one JSON value.
func (c *compiler) otherBody(o *Outcome, mediaType string, s *model.Schema) {
	if s.IsAny() || s.Types&(model.Object|model.Array) == 0 {
		return
	}
	if c.holdsWriteOnly(s) {
		body := surface.OtherBody{Schema: c.validation.Text(s, model.Response)}
		if s.IsXML(mediaType) {
			body.XML = s.XMLLayout()
			body.XML.Schema = body.Schema
		}
		o.Others = append(o.Others, body)
	}
	// A server-sent event has its JSON as the text of "data".
	for _, event := range append([]*model.Schema{s}, s.Branches()...) {
		if data := event.Property("data").Inner("contentSchema"); c.holdsWriteOnly(data) {
			o.Others = append(o.Others, surface.OtherBody{Schema: c.validation.Text(data, model.Response)})
		}
	}
}

// holdsWriteOnly spares most documents the search.
func (c *compiler) holdsWriteOnly(s *model.Schema) bool {
	return c.doc.HasWriteOnly && s.HoldsWriteOnly()
}

// wraps reports whether a tool's result has the JSON body as its member "result".
func (o *Outcome) wraps() bool { return o.body != nil && (o.Wrap || o.body.Types&model.Object == 0) }

// mayBeEmpty reports whether the handler picks the status, and so may pick 204.
func (o *Outcome) mayBeEmpty() bool {
	return o.built == nil && (o.Status == "default" || o.Status == "2XX")
}

// Bodiless reports whether HTTP sends no body with a status, whatever is declared.
func Bodiless(status string) bool { return status == "204" || status == "205" || status == "304" }

// successes returns the outcomes that a tool reports as success. The default
// response counts when the document declares no other.
func (op *Operation) successes() []*Outcome {
	var found, fallback []*Outcome
	for _, o := range op.Outcomes {
		if o.Status[0] == '2' || o.declared != nil {
			found = append(found, o)
		} else if o.Status == "default" {
			fallback = append(fallback, o)
		}
	}
	if found == nil {
		return fallback
	}
	return found
}
