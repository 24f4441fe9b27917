package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

// A kind is the type of an expression, in a message's words. Empty means unknown.
type kind string

const (
	aString  kind = "a string"
	aBoolean kind = "a boolean"
	aNumber  kind = "a number"
	aSet     kind = "a set"
	// aClaim can be anything but an entity.
	aClaim kind = "a claim"

	anActor   kind = "an actor"
	aGroup    kind = "a group"
	anAction  kind = "an action"
	aResource kind = "a resource"
)

func (k kind) isEntity() bool { return k == anActor || k == aGroup || k == anAction || k == aResource }

func (k kind) canEqual(other kind) bool {
	return k == other || k == "" || other == "" || k == aClaim && !other.isEntity() || other == aClaim && !k.isEntity()
}

func (c *checker) kindOf(node ast.IsNode) kind {
	switch n := node.(type) {
	case ast.NodeTypeSet:
		return aSet
	case ast.NodeValue:
		switch v := n.Value.(type) {
		case types.String:
			return aString
		case types.Boolean:
			return aBoolean
		case types.Long:
			return aNumber
		case types.Set:
			return aSet
		case types.EntityUID:
			return c.vocabulary.kinds[string(v.Type)]
		}
	}
	name := spell(node)
	if strings.HasPrefix(name, "principal.claims.") {
		return aClaim
	}
	return c.vocabulary.variables[name]
}

// checkExpression reports what is valid Cedar but cannot mean what was intended.
func (c *checker) checkExpression(node ast.IsNode) (descend bool) {
	switch n := node.(type) {
	case ast.NodeTypeAccess:
		restricts := c.restricts
		c.restricts = false // reading what is not there fails, which denies
		c.checkAttribute(n.StrOpNode)
		c.restricts = restricts
	case ast.NodeTypeHas:
		c.checkAttribute(n.StrOpNode)
	case ast.NodeTypeEquals:
		c.checkEqual(n.Left, n.Right)
	case ast.NodeTypeNotEquals:
		c.checkEqual(n.Left, n.Right)
	case ast.NodeTypeIn:
		c.checkIn(n.Left, n.Right)
	case ast.NodeTypeIs:
		c.checkEqual(n.Left, ast.NodeValue{Value: types.NewEntityUID(n.EntityType, "")})
	case ast.NodeTypeContains:
		c.checkContains(n.Left, n.Right)
	case ast.NodeTypeContainsAll:
		c.want(aSet, n.Left, n.Right)
	case ast.NodeTypeContainsAny:
		c.want(aSet, n.Left, n.Right)
	case ast.NodeTypeLike:
		c.want(aString, n.Arg)
		matches := func(id string) bool { return n.Value.Match(types.String(id)) }
		if ids := c.vocabulary.operations; spell(n.Arg) == "context.operation" && !slices.ContainsFunc(ids, matches) {
			c.warn("like", "no operation has an id like %s", n.Value.MarshalCedar())
		}
	case ast.NodeTypeLessThan:
		c.want(aNumber, n.Left, n.Right)
	case ast.NodeTypeLessThanOrEqual:
		c.want(aNumber, n.Left, n.Right)
	case ast.NodeTypeGreaterThan:
		c.want(aNumber, n.Left, n.Right)
	case ast.NodeTypeGreaterThanOrEqual:
		c.want(aNumber, n.Left, n.Right)
	}
	return true
}

func (c *checker) checkAttribute(n ast.StrOpNode) {
	owner, name := spell(n.Arg), string(n.Value)
	switch k := c.kindOf(n.Arg); {
	case owner == "context":
		var keys []string
		for _, f := range c.vocabulary.fields {
			keys = append(keys, string(f.key))
		}
		c.checkName(name, name, keys, "the context has no %q")
	case owner == "principal" && name != idKey && name != claimsKey:
		c.never(name, "the principal has no %q, only id and claims; a token's claim is principal.claims.%[1]s", name)
	case owner == "resource" && name != idKey:
		c.never(name, "the resource has no %q, only id; declare it as an attribute, and read context.%[1]s", name)
	case owner == "action" || k == aString || k == aBoolean:
		c.warn(name, "%s is %s, and has no %q", describe(n.Arg), k, name)
	}
}

func (c *checker) checkEqual(left, right ast.IsNode) {
	if spell(left) == "" || spell(right) == "context.operation" {
		left, right = right, left
	}
	l, r := c.kindOf(left), c.kindOf(right)
	if !l.canEqual(r) {
		advice := ""
		switch {
		case r == aGroup && l == anActor:
			advice = "; test membership with in"
		case l == anActor || r == anActor:
			advice = "; the actor's name is principal.id"
		case l == aResource || r == aResource:
			advice = "; the resource's name is resource.id"
		}
		c.never(spell(left), "%s is %s, and is never equal to %s%s", describe(left), l, r, advice)
	}
	literal, _ := right.(ast.NodeValue)
	if uid, ok := literal.Value.(types.EntityUID); ok && l == anActor && r == "" && c.restricts {
		c.never(string(uid.Type), "the principal is a %s, and is never a %s", actorType, uid.Type)
	}
	id, isText := literal.Value.(types.String)
	if known := c.vocabulary.operations; isText && spell(left) == "context.operation" && known != nil {
		c.checkName(`"`+string(id)+`"`, string(id), known, "no operation has the id %q")
	}
}

func (c *checker) checkIn(left, right ast.IsNode) {
	l, r := c.kindOf(left), c.kindOf(right)
	switch {
	case l != "" && !l.isEntity() || r != "" && r != aSet && !r.isEntity():
		c.warn(cmp.Or(spell(left), spell(right)), "in is for entities; to look for a value in a set, use contains")
	case r != aSet && !l.canEqual(r) && (l != anActor || r != aGroup):
		c.never(spell(left), "%s is %s, and is never in %s", describe(left), l, r)
	}
}

func (c *checker) checkContains(set, element ast.IsNode) {
	c.want(aSet, set)
	if c.kindOf(set) == aClaim {
		c.checkEqual(set, element)
	}
	if literal, ok := set.(ast.NodeTypeSet); ok {
		for _, member := range literal.Elements {
			c.checkEqual(element, member)
		}
	}
}

func (c *checker) want(wanted kind, operands ...ast.IsNode) {
	for _, node := range operands {
		if k := c.kindOf(node); !k.canEqual(wanted) {
			c.warn(spell(node), "%s is %s where %s is needed, so the policy fails", describe(node), k, wanted)
		}
	}
}

func describe(node ast.IsNode) string { return cmp.Or(spell(node), "the value") }
