package document

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// jsonTypes maps the type names that documents use to those of JSON Schema.
var jsonTypes = map[string]string{
	"null": "null", "boolean": "boolean", "integer": "integer", "number": "number", "string": "string",
	"array": "array", "object": "object",
	"bool": "boolean", "int": "integer", "long": "integer", "float": "number", "double": "number", "file": "string",
}

// besideReference lists what is heeded next to a "$ref" before OpenAPI 3.1. By
// the letter nothing is, so stale constraints are common there; these are the
// keywords that authors do rely on, and that refuse no value.
var besideReference = strings.Fields("$ref title description default deprecated nullable readOnly writeOnly example")

// reshapeSchema rewrites the forms of older drafts before the grammar sees them.
func (l *loader) reshapeSchema(n *Node) {
	if n.Target() != nil && len(n.members) > 1 && strings.HasPrefix(l.root.Get("openapi").text, "3.0") {
		n.members = slices.DeleteFunc(slices.Clone(n.members), func(m Member) bool {
			return !slices.Contains(besideReference, m.Key) && !strings.HasPrefix(m.Key, "x-")
		})
	}
	for _, m := range n.members {
		switch v := m.Value; m.Key {
		case "x-nullable":
			if v.True() && n.Get("nullable") == nil {
				n.set("nullable", v)
			}
		case "items":
			if v.kind == Array && len(v.Items()) == 1 {
				n.set("items", v.Items()[0])
			} else if v.kind == Array {
				n.remove("items")
				n.set("prefixItems", v)
			}
		case "examples":
			if v.kind != Array {
				n.remove(m.Key)
			}
		case "required":
			if v.kind == Bool {
				n.remove(m.Key)
				if v.True() {
					l.problems.Warnf(v.KeyPos(), "list the name under required in the enclosing object",
						"required: true is ignored in a schema")
				}
			}
		case "type":
			l.repairType(n, v)
		}
	}
}

func (l *loader) repairType(schema, written *Node) {
	names := written.Items()
	if written.kind != Array {
		names = []*Node{written}
	}
	for _, n := range names {
		name := jsonTypes[strings.ToLower(n.text)]
		if name == "" || written.kind == Null {
			l.problems.Warnf(n.Pos(), "use string, number, integer, boolean, array or object",
				"type %s is unknown, so any value is taken", n.JSON())
			schema.remove("type")
			return
		}
		if strings.EqualFold(n.text, "file") {
			schema.set("format", n.NewString("binary"))
		}
		n.kind, n.text = String, name
	}
	if written.kind == Array && !uniqueNames(written) {
		schema.remove("type")
	}
}

// repairSchema settles the keywords that would stop a validator from compiling
// the schema, or make it refuse every value.
func (l *loader) repairSchema(n *Node) {
	// Kubernetes has no other way to say this in Swagger, or in a custom resource.
	if n.Get("format").Text() == "int-or-string" || n.Get("x-kubernetes-int-or-string").True() {
		types := n.NewArray(n.NewString("integer"), n.NewString("string"))
		if slices.ContainsFunc(n.Get("type").Items(), func(name *Node) bool { return name.text == "null" }) {
			types.add(n.NewString("null"))
		}
		n.set("type", types)
	}
	typeName := n.Get("type").Text()
	for _, m := range n.members {
		keep := true
		switch v := m.Value; m.Key {
		case "allOf", "anyOf", "oneOf", "prefixItems":
			keep = len(v.Items()) > 0
		case "required":
			keep = uniqueNames(v)
		case "dependentRequired":
			for _, names := range v.members {
				l.member(v, names.Key, listOf(asText))
				if !uniqueNames(names.Value) {
					v.remove(names.Key)
				}
			}
		case "exclusiveMinimum", "exclusiveMaximum":
			keep = toBool(v) || l.scalar(v, asNumber, m.Key)
		case "multipleOf":
			mantissa, _, _ := strings.Cut(strings.ToLower(v.text), "e")
			keep = v.text[0] != '-' && strings.Trim(mantissa, "0.") != "" || l.misfit(v, m.Key, asNumber, "above 0")
		case "discriminator":
			keep = v.Get("propertyName").Text() != ""
		case "default", "const":
			retype(v, typeName)
			keep = l.bounded(v)
		case "enum":
			keep = l.repairEnum(n, v, typeName)
		case "x-policy":
			l.doc.SchemaPolicies = append(l.doc.SchemaPolicies, v)
		case "writeOnly":
			l.doc.HasWriteOnly = l.doc.HasWriteOnly || v.True()
		default:
			l.checkStrayReveal(m)
		}
		if !keep {
			n.remove(m.Key)
		}
	}
}

// checkStrayReveal refuses a member of a schema that was meant to make a property secret, and would not.
func (l *loader) checkStrayReveal(m Member) {
	const fix = "write x-policy: {reveal: ACTION} in the property's own schema"
	stray, action := m.Value, m.Value.Get("reveal")
	switch key := strings.ToLower(m.Key); {
	case key == "reveal" || key == "x-reveal":
		action = stray
	case key == "properties":
		stray = stray.Get("x-policy")
		action = stray.Get("reveal")
	case !strings.HasPrefix(key, "x"):
		return
	}
	if action.Kind() == String {
		l.problems.Errorf(stray.KeyPos(), fix, "this hides nothing")
	}
}

func uniqueNames(list *Node) bool {
	seen := make(map[string]bool, len(list.Items()))
	list.removeItems(func(n *Node) bool {
		repeated := seen[n.text]
		seen[n.text] = true
		return repeated
	})
	return len(list.Items()) > 0
}

func (l *loader) repairEnum(schema, enum *Node, typeName string) (keep bool) {
	if len(enum.Items()) == 0 {
		l.problems.Warnf(enum.KeyPos(), "list the values, or remove the enum", "enum is empty, so no value is valid")
		return true
	}
	if typeName == "array" && !slices.ContainsFunc(enum.Items(), func(v *Node) bool { return v.kind == Array }) {
		l.problems.Warnf(enum.KeyPos(), "move enum under items", "the enum of an array is taken to list its items")
		if items := schema.ensure("items"); items.Get("enum") == nil && items.Target() == nil {
			items.set("enum", enum)
			l.repairSchema(items)
		}
		return false
	}
	fits := false
	for _, v := range enum.Items() {
		fits = retype(v, typeName) || fits
	}
	if !fits {
		l.problems.Warnf(enum.KeyPos(), "correct the type or the values",
			"enum is ignored: none of its values has type %s", typeName)
	}
	return fits && l.bounded(enum)
}

// retype reads a scalar as the schema's type, as YAML authors expect of
// `type: string` with `enum: [1, 2]`. It reports whether v then has that type.
func retype(v *Node, typeName string) bool {
	switch typeName {
	case "string":
		return toText(v) || v.kind == Null
	case "integer", "number":
		return toNumber(v) || v.kind == Null
	case "boolean":
		return toBool(v) || v.kind == Null
	}
	return true
}

// bounded reports whether every number within v is in range.
func (l *loader) bounded(v *Node) bool {
	return !v.has(func(n *Node) bool {
		huge := n.kind == Number && !inRange(n.text)
		if huge {
			l.problems.Warnf(n.Pos(), "use a number between -1e308 and 1e308",
				"a number is out of range, so its keyword is ignored")
		}
		return huge
	})
}

// scalar gives n the type that r asks for, where its text has one reading.
func (l *loader) scalar(n *Node, r role, key string) bool {
	switch r {
	case asText:
		return toText(n) || l.misfit(n, key, r, String.String())
	case asFlag:
		return toBool(n) || l.misfit(n, key, r, "true or false")
	case asNumber:
		return toNumber(n) || l.misfit(n, key, r, "a number between -1e308 and 1e308")
	}
	if f, _ := strconv.ParseFloat(n.text, 64); toNumber(n) && f >= 0 && f == math.Trunc(f) {
		n.text = fmt.Sprint(int64(min(f, math.MaxInt32)))
		return true
	}
	return l.misfit(n, key, r, "a whole number from 0 up")
}

// toText reads a number or a boolean as the text that was written.
func toText(n *Node) bool {
	if n.kind == Bool || n.kind == Number {
		n.kind, n.text = String, cmp.Or(n.src.spellings[n.at], n.text)
	}
	return n.kind == String
}

func toBool(n *Node) bool {
	if n.kind == String {
		switch strings.ToLower(n.text) {
		case "true", "yes", "on":
			n.kind, n.text = Bool, "true"
		case "false", "no", "off":
			n.kind, n.text = Bool, "false"
		}
	}
	return n.kind == Bool
}

func toNumber(n *Node) bool {
	if n.kind == String && jsonNumber.MatchString(n.text) && inRange(n.text) {
		n.kind = Number
	}
	return n.kind == Number && inRange(n.text)
}

// inRange refuses the numbers whose exact value takes a validator minutes to
// work out.
func inRange(number string) bool {
	const maxDigits = 400
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		if exponent, err := strconv.Atoi(number[i+1:]); err != nil || exponent < -maxDigits || exponent > maxDigits {
			return false
		}
	}
	_, err := strconv.ParseFloat(number, 64)
	return err == nil && len(number) <= maxDigits
}
