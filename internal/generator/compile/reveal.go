package compile

import (
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// reveals reads each x-policy in the schemas, and tells every operation which
// secret properties its answers can hold.
func (c *compiler) reveals(ops []*Operation) {
	for _, op := range ops {
		c.checkRevealsIn(op.Source.Node.Get("responses"))
	}
	if len(c.doc.SchemaPolicies) == 0 {
		return
	}
	for _, rule := range c.doc.SchemaPolicies {
		switch action := rule.Get("reveal"); {
		case action == nil:
			c.problems.Errorf(rule.KeyPos(), "write {reveal: ACTION}", "the x-policy of a schema has no reveal")
		case action.Kind() != document.String:
			c.problems.Errorf(action.Pos(), "write {reveal: ACTION}", "reveal names an action, not %s", action.JSON())
		default:
			c.action(c.mapping(rule, "the x-policy of a schema", "reveal").Get("reveal"))
		}
	}
	misplaced := map[*node]bool{}
	for _, op := range ops {
		c.model.WalkAnswers(func(s *model.Schema, property string) {
			for _, rule := range s.All("x-policy") {
				secret := surface.Secret{Property: property, Action: rule.Get("reveal").Text()}
				if property != "" {
					op.Rule.Secrets = appendNew(op.Rule.Secrets, secret)
				} else if !misplaced[rule] {
					misplaced[rule] = true
					c.problems.Errorf(rule.KeyPos(), "move it to the property that holds the value",
						"only a property of a body can be left out, and %s answers with this schema elsewhere",
						op.route())
				}
			}
		}, op.Source)
	}
}

// checkRevealsIn reports an x-policy that stands beside an answer's schema, where it would hide nothing.
func (c *compiler) checkRevealsIn(responses *node) {
	const fix = "move it to a property of the body's schema"
	for _, status := range responses.Members() {
		response := status.Value.Resolved()
		c.misplaced(response, "a response", fix, "x-policy")
		for _, header := range response.Get("headers").Members() {
			c.misplaced(header.Value.Resolved(), "a header", fix, "x-policy")
		}
		for _, media := range response.Get("content").Members() {
			c.misplaced(media.Value.Resolved(), "a media type", fix, "x-policy")
		}
	}
}
