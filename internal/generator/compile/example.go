package compile

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// maxExample bounds the bytes of a tool's example.
const maxExample = 400

// example returns one set of arguments made of the document's examples, or "".
// It has only values that the server takes, and the required ones first.
func (e *entry) example() string {
	var body *node
	if e.op.Body != nil {
		media := e.op.BodyNode().Get("content").Get(e.op.Body.Media[0].Type)
		body = cmp.Or(exampleIn(media), schemaExample(e.op.body))
	}
	// The schema says all that there is to say of a number, a flag or an enum.
	tells := func(a *argument) bool {
		return e.exampleOf(a, body).Kind() >= document.String && len(a.schema.Values) == 0
	}
	if !slices.ContainsFunc(e.arguments, tells) {
		return ""
	}
	text, complete, telling := []byte("{"), true, false
	for _, required := range []bool{true, false} {
		for _, a := range e.arguments {
			if a.required != required {
				continue
			}
			value := e.exampleOf(a, body)
			longer := append(jsonval.AppendName(slices.Clip(text), a.name), value.JSON()...)
			if value == nil || len(longer) >= maxExample || !a.schema.Admits(value) {
				complete = complete && !required
				continue
			}
			text, telling = longer, telling || tells(a)
		}
	}
	switch {
	case !telling:
		return ""
	case complete:
		return "Example: " + string(text) + "}"
	}
	return "Example, in part: " + string(text) + "}"
}

// exampleOf returns an argument's value in the example of the body, or its own.
// Beside an example of the body, optional parameters are left out.
func (e *entry) exampleOf(a *argument, body *node) *node {
	switch slot := a.target.Slot; {
	case a.form.files:
		return nil
	case slot == surface.SlotContentType:
		return a.at.NewString(e.op.Body.Media[0].Type)
	case slot == surface.SlotBody:
		return body
	case slot == surface.SlotMember && body != nil:
		return body.Get(a.wire)
	case slot == surface.SlotMember:
		return schemaExample(a.schema)
	case slot == surface.SlotParam && (a.required || body == nil):
		return cmp.Or(exampleIn(a.at), schemaExample(a.schema))
	}
	return nil
}

// exampleIn returns the first example of a parameter or a media type.
func exampleIn(n *node) *node {
	for _, m := range n.Get("examples").Members() {
		if example := m.Value.Resolved(); example.Get("externalValue") == nil {
			return cmp.Or(example.Get("dataValue"), example.Get("value"))
		}
	}
	return cmp.Or(n.Get("example"), n.Get("x-example"))
}

func schemaExample(s *model.Schema) *node {
	if examples := s.Get("examples").Items(); len(examples) > 0 {
		return examples[0]
	}
	return s.Get("example")
}
