package compile

import (
	"net/http"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// contentTypeName is the argument by which a caller chooses a kind of patch.
const contentTypeName = "content_type"

// patchEffects says what each kind of patch does with its body.
var patchEffects = map[string]string{
	"merge-patch":           "objects are merged, null removes a member, and a list replaces the whole list",
	"strategic-merge-patch": "objects are merged, and so are the items of lists that have a key",
	"json-patch":            `the body is a list of operations, each {"op", "path", "value"}`,
	"apply-patch":           "the body is the whole object as you want it",
}

// markChoices finds the media types of a body that mean different things, so
// that a tool must not pick one for its caller.
func (op *Operation) markChoices() {
	var kinds []string
	var choices []int
	for i, m := range op.Body.Media {
		kind := wire.PatchKind(m.Type)
		sendable := m.Kind == surface.MediaJSON || m.Kind == surface.MediaText && kind != ""
		if sendable && !strings.Contains(m.Type, "*") && !slices.Contains(kinds, kind) {
			kinds, choices = append(kinds, kind), append(choices, i)
		}
	}
	// Plain JSON beside one patch of the same schema is another name for it.
	written := func(choice int) *node { return op.Bodies[choices[choice]].Node.Get("schema") }
	synonyms := len(choices) == 2 && slices.Contains(kinds, "") && written(0).Equal(written(1))
	for _, i := range choices {
		op.Body.Media[i].Choice = len(choices) > 1 && !synonyms
	}
}

func isChoice(m surface.Media) bool { return m.Choice }

// choiceSlots returns the arguments for a body of several kinds of patch. It is
// flattened only if all kinds have the same members.
func (c *compiler) choiceSlots(op *Operation) []*argument {
	body := op.BodyNode()
	var types []*node
	var effects []string
	var schemas []*model.Schema
	allJSON := true
	for i, m := range op.Body.Media {
		if !m.Choice {
			continue
		}
		allJSON = allJSON && m.Kind == surface.MediaJSON
		types = append(types, body.NewString(m.Type))
		if kind := wire.PatchKind(m.Type); patchEffects[kind] != "" {
			effects = append(effects, kind+": "+patchEffects[kind]+".")
		}
		s := op.Bodies[i].Schema
		if !slices.ContainsFunc(schemas, func(known *model.Schema) bool { return known.Node().Equal(s.Node()) }) {
			schemas = append(schemas, s)
		}
	}
	slots := c.bodySlots(op)
	if len(schemas) > 1 || !allJSON {
		whole := c.wholeBody(op)
		whole.schema = op.body
		for _, s := range schemas[1:] {
			whole.schema = c.model.Either(whole.schema, s)
		}
		slots = []*argument{whole}
	}
	return append(slots, &argument{
		target: surface.Target{Slot: surface.SlotContentType}, wire: contentTypeName, place: "header", at: body,
		needed: true, required: true, form: form{noNull: true},
		schema:      c.model.Make(body, "string", document.Member{Key: "enum", Value: body.NewArray(types...)}),
		description: "How the body is applied. " + strings.Join(effects, " "),
	})
}

// sentAs tells callers the media type of a JSON body, where it matters and is not
// theirs to choose.
func (e *entry) sentAs() string {
	if e.op.Body == nil || slices.ContainsFunc(e.arguments, isContentType) {
		return ""
	}
	m := e.op.Body.Media[0]
	for _, fixed := range e.fixed {
		if fixed.Target.Slot == surface.SlotContentType {
			m.Type = strings.Trim(string(fixed.Value), `"`)
		}
	}
	isPatch := func(m surface.Media) bool { return wire.PatchKind(m.Type) != "" }
	couldBePatch := e.op.Method == http.MethodPatch && slices.ContainsFunc(e.op.Body.Media, isPatch)
	if m.Kind != surface.MediaJSON || !isPatch(m) && !couldBePatch {
		return ""
	}
	if effect := patchEffects[wire.PatchKind(m.Type)]; effect != "" {
		return "The body is sent as " + m.Type + ": " + effect + "."
	}
	return "The body is sent as " + m.Type + "."
}

func isContentType(a *argument) bool { return a.target.Slot == surface.SlotContentType }
