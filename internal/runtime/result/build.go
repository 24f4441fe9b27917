package result

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/binding"
)

// build returns the JSON that a template makes of an exchange.
func (c *Call) build(t *surface.Template, rec *Recorder, b body) []byte {
	switch {
	case len(t.Literal) > 0:
		return compact(t.Literal.Clone())
	case t.From != nil:
		return c.evaluate(t.From, rec, b)
	}
	object := []byte("{}")
	for i := range t.Members {
		member := &t.Members[i]
		if value := c.build(member, rec, b); member.From == nil || string(value) != "null" {
			object = jsonval.AddMember(object, member.Name, value)
		}
	}
	return object
}

func readsBody(t *surface.Template) bool {
	return t.From != nil && t.From.Source == surface.FromResponseBody ||
		slices.ContainsFunc(t.Members, func(member surface.Template) bool { return readsBody(&member) })
}

// evaluate returns null for an expression that has no value.
func (c *Call) evaluate(e *surface.Expr, rec *Recorder, b body) []byte {
	var v any
	switch e.Source {
	case surface.FromStatus:
		return number(rec.status)
	case surface.FromResponseHeader:
		v = headerValue(rec.header.Values(e.Name), e.Type)
	case surface.FromResponseBody:
		if found := jsonval.Find(b.bytes, e.Name); len(found) > 0 {
			return slices.Clone(found)
		}
	default:
		v, _ = binding.Value(c.Request, e)
	}
	return jsonval.Append(nil, v)
}

func headerValue(lines []string, jsonType string) any {
	text := strings.Join(lines, ", ")
	switch {
	case len(lines) == 0:
	case jsonType == "integer" || jsonType == "number":
		if n, ok := jsonval.ParseNumber(text); ok {
			return n
		}
	case jsonType == "boolean":
		if b, err := strconv.ParseBool(text); err == nil {
			return b
		}
	default:
		return text
	}
	return nil
}
