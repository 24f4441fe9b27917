package compile_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/generator/compile"
)

func TestDefaultsAreCheckedByTheValidator(t *testing.T) {
	for schema, good := range map[string]bool{
		`{type: string, format: date, default: today}`:                        false,
		`{type: string, format: date, default: "2024-02-29"}`:                 true,
		`{type: integer, multipleOf: 5, default: 3}`:                          false,
		`{type: integer, format: int32, default: 3000000000}`:                 false,
		`{type: string, pattern: "^(?!a)", default: a}`:                       false,
		`{oneOf: [{type: integer}, {type: number}], default: 1}`:              false,
		`{not: {const: 1}, default: 1}`:                                       false,
		`{allOf: [{default: 1}, {minimum: 2}]}`:                               false,
		`{type: array, items: {format: uuid}, default: [a]}`:                  false,
		`{type: array, uniqueItems: true, default: [1, 1]}`:                   false,
		`{type: array, items: {format: uuid}, default: []}`:                   true,
		`{properties: {a: {}}, additionalProperties: false, default: {b: 1}}`: false,
		`{properties: {a: {items: {minimum: 2}}}, default: {a: [2, 1]}}`:      false,
		`{properties: {a: {items: {minimum: 2}}}, default: {a: [2], b: 1}}`:   true,
		`{additionalProperties: {type: string}, default: {b: 1}}`:             false,
		`{contains: {required: [a]}, default: [{b: 1}]}`:                      false,
		`{required: [a], properties: {a: {readOnly: true}}, default: {}}`:     true,
	} {
		result, err := try(t, post(`{parameters: [{name: p, in: query, required: true, schema: `+schema+`}], `+
			jsonBody(`{properties: {m: `+schema+`}}`)+`}`))
		if err != nil {
			t.Fatal(err)
		}
		input, op := string(result.Surface.Tools[0].Input), result.Surface.Operations[0]
		kept := []bool{
			strings.Contains(input, `"default"`), !strings.Contains(input, `"required":["p"]`),
			op.Params[0].Default != nil, strings.Contains(string(op.Body.Media[0].Schema), `"default"`),
			!strings.Contains(result.Warnings.Error(), "its own schema refuses it"),
		}
		for i, got := range kept {
			if got != good {
				t.Errorf("%s: sign %d of a kept default is %t, in %s", schema, i, got, input)
			}
		}
	}
}

func TestTheDefaultThatIsPublishedIsFilledIn(t *testing.T) {
	const base = `components: {schemas: {Base: {required: [n], properties: {n: {default: 1}}}, S: {default: 2}}}`
	for _, written := range []string{
		`{allOf: [~Base, {properties: {n: {default: 2}}}]}`,
		`{allOf: [~Base, {properties: {n: ~S}}]}`,
		`{required: [n], properties: {n: {anyOf: [~S, {type: "null"}]}}}`,
	} {
		s := build(t, refs(post("{"+jsonBody(written)+"}")+base), compile.Options{})
		shape, err := schema.NewSet(s.Schemas).Compile(s.Operations[0].Body.Media[0].Schema)
		if err != nil {
			t.Fatal(err)
		}
		filled, _, _ := (&schema.Checker{Mend: true}).Accept(shape, map[string]any{})
		published := jsonval.Get(s.Tools[0].Input, "properties", "n", "default")
		if got := jsonval.Append(nil, filled); string(got) != `{"n":2}` || string(published) != "2" {
			t.Errorf("%s publishes the default %s, and makes %s", written, published, got)
		}
	}
}
