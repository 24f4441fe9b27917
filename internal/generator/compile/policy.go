package compile

import (
	"regexp"
	"slices"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

var (
	// cedarName is what Cedar takes as a type or, after a dot, an attribute.
	cedarName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	cedarWords = []string{"true", "false", "if", "then", "else", "in", "is", "like", "has", "__cedar"}
	actionName = regexp.MustCompile(`^[\w.:/-]+$`)
	// ownTypes are the entity types that every policy has.
	ownTypes = []string{surface.ResourceAPI, surface.ResourceServer, "Action", "Actor", "Group"}
)

// vocabulary reads the document's x-policy.
func (c *compiler) vocabulary() {
	policy := &c.surface.Policy
	policy.Actions = []string{surface.ActionRead, surface.ActionWrite}
	n := c.mapping(c.doc.Root.Get("x-policy"), "the x-policy of the document", "actions", "attributes", "resources")
	for _, item := range c.list(n, "actions") {
		c.action(item)
	}
	for _, item := range c.list(n, "attributes") {
		if c.identifier(item.Text(), item, "an attribute", "operation") {
			policy.Attributes = appendNew(policy.Attributes, item.Text())
		}
	}
	for _, m := range c.mapping(n.Get("resources"), "resources").Members() {
		c.identifier(m.Key, m.Value, "a resource type", ownTypes...)
		resource := surface.ResourceType{Name: m.Key}
		if !model.IsNull(m.Value) {
			declared := c.mapping(m.Value, "a resource type", "listedBy")
			resource.ListedBy = c.text(declared, "listedBy")
		}
		policy.Resources = append(policy.Resources, resource)
	}
}

// checkListings runs once the operations have added their actions.
func (c *compiler) checkListings() {
	for _, r := range c.surface.Policy.Resources {
		if r.ListedBy != "" {
			at := c.doc.Root.Get("x-policy").Get("resources").Get(r.Name).Get("listedBy").Pos()
			c.among(c.surface.Policy.Actions, r.ListedBy, at, "list it under actions", "there is no action")
		}
	}
}

func (c *compiler) identifier(name string, at *node, what string, reserved ...string) bool {
	switch {
	case !cedarName.MatchString(name):
		c.problems.Errorf(at.KeyPos(), "use letters, digits and _", "%q cannot be the name of %s", name, what)
	case slices.Contains(reserved, name) || slices.Contains(cedarWords, name):
		c.problems.Errorf(at.KeyPos(), "choose another name",
			"%q is reserved, and cannot be the name of %s", name, what)
	default:
		return true
	}
	return false
}

// action adds the action that n names to the vocabulary.
func (c *compiler) action(n *node) string {
	if !actionName.MatchString(n.Text()) || n.Text() == noAction {
		c.problems.Errorf(n.Pos(), "use letters, digits and _ . : / -, and not the word none",
			"%s cannot be the name of an action", n.JSON())
	}
	c.surface.Policy.Actions = appendNew(c.surface.Policy.Actions, n.Text())
	return n.Text()
}

// noAction, as the action of a rule, says that none is checked.
const noAction = "none"

// rule reads the x-policy of an operation.
func (c *compiler) rule(op *Operation) {
	op.Rule = surface.Rule{Resource: surface.ResourceAPI, Action: surface.ActionWrite}
	if op.ReadOnly {
		op.Rule.Action = surface.ActionRead
	}
	n := op.Source.Node.Get("x-policy")
	switch {
	case n == nil:
		return
	case n.Text() == "public":
		op.Rule.Public, op.Rule.Action = true, ""
		return
	case len(n.Members()) == 0:
		c.problems.Errorf(n.Pos(), "name an action, or write x-policy: public",
			"x-policy must be the word public or a mapping with something in it, not %s", n.JSON())
		return
	}
	n = c.mapping(n, "x-policy", "action", "resource", "context", "credential", "masked", "then")
	op.Rule.Credential = c.credential(n)
	op.Rule.Masked = c.flag(n, "masked", false)
	op.Rule.ThenHandler = c.oneOf(n, "then", "handler") != ""
	if op.Rule.ThenHandler && c.opts.Forwarding {
		c.problems.Errorf(n.Get("then").Pos(),
			"generate handlers for this document, or replace its x-policy with an overlay",
			"then: handler needs a handler, and forwarding has none")
	}
	switch action := c.text(n, "action"); {
	case action == noAction, action == "" && op.Rule.ThenHandler:
		op.Rule.Action = ""
	case action != "":
		op.Rule.Action = c.action(n.Get("action"))
	}
	c.resource(op, n.Get("resource"))
	for _, m := range c.mapping(n.Get("context"), "context").Members() {
		c.attribute(op, m.Key, m.Value)
	}
}

// statesAction reports whether an operation's x-policy leaves no room for the
// default action.
func statesAction(op *Operation) bool {
	n := op.Source.Node.Get("x-policy")
	return n.Text() == "public" || n.Get("action") != nil || n.Get("then") != nil
}

// attribute reads one member of a rule's context.
func (c *compiler) attribute(op *Operation, name string, n *node) {
	c.among(c.surface.Policy.Attributes, name, n.KeyPos(),
		"list it under attributes in the document's x-policy", "there is no attribute")
	expr, v := c.expression(n, op, nil)
	if v.schema == nil {
		return
	}
	expr.Default = v.schema.Default().JSON()
	if v.schema.Types&^(model.Array|model.Object) == 0 {
		c.problems.Errorf(n.Pos(), "point at a string, a number or a boolean",
			"attribute %q is text, and %q is not", name, n.Text())
	}
	opaque := func(m surface.Media) bool {
		isPatchList := m.Choice && wire.PatchKind(m.Type) == "json-patch"
		return m.Kind == surface.MediaText || m.Kind == surface.MediaBinary || isPatchList
	}
	if expr.Source == surface.FromRequestBody && slices.ContainsFunc(op.Body.Media, opaque) {
		c.problems.Errorf(n.Pos(), "remove that media type, or use a parameter",
			"policy cannot read %q in a body sent as text, bytes or a JSON Patch", n.Text())
	}
	if op.Rule.Context == nil {
		op.Rule.Context = map[string]surface.Expr{}
	}
	op.Rule.Context[name] = expr
}

func (c *compiler) resource(op *Operation, n *node) {
	switch {
	case n == nil:
		return
	case n.Kind() == document.String && n.Text() == "server":
		op.Rule.Resource = surface.ResourceServer
		return
	case len(n.Members()) != 1:
		c.problems.Errorf(n.Pos(), "write server, or {TYPE: $request.path.NAME}", "%s is not a resource", n.JSON())
		return
	}
	m := n.Members()[0]
	c.among(c.doc.Root.Get("x-policy").Get("resources").Keys(), m.Key, m.Value.KeyPos(),
		"list it under resources in the document's x-policy", "there is no resource type")
	expr, v := c.expression(m.Value, op, nil)
	if v.schema != nil && (expr.Source != surface.FromParam || op.Params[expr.Param].In != surface.InPath) {
		c.problems.Errorf(m.Value.Pos(), "write $request.path.NAME", "the id of a resource must be a path parameter")
	}
	op.Rule.Resource, op.Rule.ResourceParam = m.Key, expr.Param
}
