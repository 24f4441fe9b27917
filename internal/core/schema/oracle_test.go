package schema

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
)

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...any) any { return choices[d.IntN(len(choices))] }

func (d dice) word(words string) string {
	list := strings.Fields(words)
	return list[d.IntN(len(list))]
}

func (d dice) number() any {
	const numbers = "0 -0.0 1 1.0 10e-1 2 2.5 0.25 -1 -2.50 1e2 0.07 9007199254740993 9007199254740992.5 1e-30"
	return jsonval.Number(d.word(numbers))
}

func (d dice) name() string { return d.word("via via till of x1") }

func (d dice) value(depth int) any {
	switch kind := d.IntN(5); {
	case depth == 0 || kind < 2:
		return d.pick(nil, true, "", "a", "bé", "cash", "wire", "2026-02-30", "2026-02-03", d.number(), d.number())
	case kind == 2:
		array := []any{}
		for range d.IntN(4) {
			array = append(array, d.value(depth-1))
		}
		return array
	}
	object := map[string]any{}
	for range d.IntN(4) {
		object[d.name()] = d.value(depth - 1)
	}
	return object
}

func (d dice) schema(depth int) any {
	s := map[string]any{}
	sub := func() any { return d.pick(d.IntN(2) == 0, d.schema(depth-1), d.schema(depth-1), d.schema(depth-1)) }
	for range 1 + d.IntN(3) {
		switch d.IntN(10 + 12*min(depth, 1)) {
		case 0:
			s["type"] = d.pick("object", "object", "string", "integer", "number", "null", []any{"array", "null"})
		case 1:
			s["enum"] = []any{"a", d.value(1), d.value(0)}
		case 2:
			s["$ref"] = surface.RefPrefix + d.word("Cash Wire Kit Expr")
		case 3:
			s["properties"] = map[string]any{"via": map[string]any{"const": d.pick("a", "cash", nil, d.number())}}
		case 4:
			s["required"] = []any{d.name()}
		case 5:
			s[d.word("minimum maximum exclusiveMinimum exclusiveMaximum")] = d.number()
		case 6:
			limit := d.word("minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains")
			s[limit] = jsonval.Number(d.word("0 1 2"))
		case 7:
			s["multipleOf"] = jsonval.Number(d.word("1 2 0.5 0.01 25 3 0.12345678901234567890123"))
			s["uniqueItems"] = true
		case 8:
			s["pattern"], s["format"] = d.word("^a ^[a-z]{1,60}$ . ^2"), d.word("date other")
		case 9:
			s["dependentRequired"] = map[string]any{d.name(): []any{d.name()}}
		case 10, 11:
			s[d.word("properties properties dependentSchemas")] = map[string]any{d.name(): sub(), d.name(): sub()}
		case 12:
			s["patternProperties"] = map[string]any{d.word("^x i ^of$"): sub()}
		case 13, 14:
			s[d.word("not items contains propertyNames additionalProperties additionalProperties")] = sub()
		case 15:
			s[d.word("unevaluatedProperties unevaluatedItems")] = d.pick(false, sub())
		case 16:
			s["if"], s[d.word("then else")], s["then"] = sub(), sub(), sub()
		default:
			s[d.word("oneOf oneOf anyOf allOf prefixItems")] = []any{sub(), sub(), sub()}[:2+d.IntN(2)]
		}
	}
	return s
}

// oracle compiles a schema for the validator alone.
func oracle(t *testing.T, text []byte) *jsonschema.Schema {
	t.Helper()
	c := jsonschema.NewCompiler()
	c.Draft, c.AssertFormat = jsonschema.Draft2020, true
	c.LoadURL = func(url string) (io.ReadCloser, error) {
		if definition, ok := definitions[strings.TrimPrefix(url, surface.RefPrefix)]; ok {
			return io.NopCloser(bytes.NewReader(definition)), nil
		}
		return io.NopCloser(bytes.NewReader(text)), nil
	}
	s, err := c.Compile("urn:whole")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheWalkAgreesWithTheValidator(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(1, 2))}
	set, verdicts := NewSet(definitions), map[bool]int{}
	for range 300 {
		text := jsonval.Append(nil, d.schema(2))
		s, err := set.Compile(text)
		if err != nil {
			t.Fatal(err)
		}
		whole := oracle(t, text)
		for range 60 {
			v := d.value(2)
			want := whole.Validate(v) == nil
			verdicts[want]++
			fits, problems := new(Checker).fits(s, v), s.Validate(v)
			_, _, refusals := new(Checker).Accept(s, v)
			if fits != want || (problems == nil) != want || (refusals == nil) != want {
				t.Fatalf("%s on %s: the validator says %t, the walk %t, %v and %v",
					text, jsonval.Append(nil, v), want, fits, problems, refusals)
			}
		}
	}
	if min(verdicts[true], verdicts[false]) < 4000 {
		t.Errorf("the verdicts are lopsided: %v", verdicts)
	}
}
