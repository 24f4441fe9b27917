package compile

import (
	"slices"

	"github.com/lockstep/lockstep/internal/generator/model"
)

// A Signature is the arguments and the result of a tool. Unlike its published
// schemas it is never loosened.
type Signature struct {
	Input, Output Value
	// Headers names the members of the result's _headers.
	Headers []string
}

// A Value is a schema of the model, as a tool takes or gives it.
type Value struct {
	*model.Schema
	// Filter drops members of a result.
	Filter *Filter
	// NoNull is true where null never travels.
	NoNull bool
	// Made is set for a value that the tool itself puts together.
	Made *Made
}

// Made holds the members of an object, or else the forms of a choice.
type Made struct {
	Members []Member
	Choices []Value
}

// A Member is a property of an object, or an argument of a tool.
type Member struct {
	Name string
	// Wire is where an argument goes in the request, such as "query.limit".
	Wire     string
	Required bool
	// WithBody is true for an argument that an optional body requires.
	WithBody bool
	Value    Value
	// uses holds an argument as each route sees it.
	uses []*argument
}

// Signatures returns those of all tools, by name.
func (r *Result) Signatures() map[string]Signature {
	c := r.compiler
	signatures := make(map[string]Signature, len(r.tools))
	for name, t := range r.tools {
		input := c.madeObject(c.toolArguments(t)...)
		signatures[name] = Signature{input, c.outputValue(t), c.reportedHeaders(t.successes())}
	}
	return signatures
}

// Members returns those of an object that travel in a direction.
func (v Value) Members(d model.Direction) (members []Member) {
	if v.Made != nil {
		return v.Made.Members
	}
	for _, name := range v.Schema.Members() {
		if filter, kept := v.Filter.member(name); kept && !v.Hides(name, d) {
			inner := Value{Schema: v.Property(name), Filter: filter}
			members = append(members, Member{Name: name, Required: v.Requires(name), Value: inner})
		}
	}
	return members
}

func (c *compiler) madeObject(members ...Member) Value {
	return Value{Schema: c.model.Make(c.doc.Root, "object"), Made: &Made{Members: members}}
}

func (c *compiler) wrapped(v Value) Value {
	return c.madeObject(Member{Name: "result", Required: true, Value: v})
}

func (c *compiler) madeChoice(forms []Value) Value {
	if forms = slices.Compact(forms); len(forms) == 1 {
		return forms[0]
	}
	return Value{Schema: c.model.Of(nil), NoNull: true, Made: &Made{Choices: forms}}
}

func (c *compiler) outputValue(t *tool) Value {
	var forms []Value
	for _, o := range t.successes() {
		forms = append(forms, c.result(o))
	}
	if forms == nil {
		return c.madeObject()
	}
	return c.madeChoice(forms)
}

// result returns what a tool makes of one success.
func (c *compiler) result(o *Outcome) Value {
	body := Value{Schema: o.body, Filter: o.filter}
	switch {
	case o.built != nil:
		return c.madeObject(o.built.Members...)
	case o.body == nil && o.opaque:
		return Value{Schema: c.bytesSchema(o.Node)}
	case o.body == nil:
		return c.madeObject()
	case o.wraps():
		return c.wrapped(body)
	}
	return body
}
