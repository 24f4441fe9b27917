package compile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/compile"
)

// refs expands ~Name to a reference to that component.
func refs(text string) string {
	for _, name := range []string{"Pet", "Cat", "Dog", "Base", "S"} {
		text = strings.ReplaceAll(text, "~"+name, `{$ref: "#/components/schemas/`+name+`"}`)
	}
	return text
}

// validator returns the server's test of a schema.
func validator(t *testing.T, s *surface.Surface, text surface.Schema) func(jsontext.Value) bool {
	t.Helper()
	compiled, err := schema.NewSet(s.Schemas).Compile(text)
	if err != nil {
		t.Fatal(err)
	}
	return func(value jsontext.Value) bool {
		v, err := jsonval.Decode(value)
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(v) == nil
	}
}

func valid(t *testing.T, s *surface.Surface, text surface.Schema, value jsontext.Value) bool {
	t.Helper()
	return validator(t, s, text)(value)
}

// taking compiles an operation with a JSON body, given the members of components/schemas.
func taking(t *testing.T, schema, components string) *surface.Surface {
	t.Helper()
	return build(t, refs(post("{"+jsonBody(schema)+"}")+"components: {schemas: {"+components+"}}"), compile.Options{})
}

// TestValidation also checks that the published schema admits each good value.
func TestValidation(t *testing.T) {
	const pets = `Cat: {allOf: [~Pet, {properties: {lives: {type: integer}}}]},
		Dog: {allOf: [~Pet, {properties: {bark: {type: string}}}]}`
	for _, c := range []struct{ name, schemas, good, bad string }{
		{"nullable enum", `S: {type: string, enum: [a], nullable: true}`, `[a, null]`, `[b]`},
		{"nullable false", `S: {type: string, nullable: false}`, `[a]`, `[null]`},
		{"nullable ref", `S: {allOf: [~Base], nullable: true}, Base: {type: integer}`, `[1, null]`, `[a]`},
		{"nullable part", `S: {allOf: [~Base, {nullable: true}]}, Base: {type: integer}`, `[1, null]`, `[a]`},
		{
			"nullable oneOf",
			`S: {oneOf: [{type: string, nullable: true}, {type: integer, nullable: true}]}`,
			`[a, 1, null]`, `[true]`,
		},
		{
			"exclusive flag",
			`S: {type: number, minimum: 1, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: false}`,
			`[1.5, 2]`, `[1, 3]`,
		},
		{"large enum", `S: {type: integer, enum: [9007199254740993]}`, `[9007199254740993]`, `[9007199254740992]`},
		{"int-or-string", `S: {type: string, format: int-or-string}`, `[8080, http]`, `[1.5, null]`},
		{"lookahead", `S: {type: string, pattern: "^(?!a)"}`, `[b]`, `[a]`},
		{
			"broken pattern",
			`S: {patternProperties: {"(": {}}, additionalProperties: false, type: object}`,
			`[{"(": 1}]`, `[1]`,
		},
		{
			"identifiers",
			`S: {$id: "urn:s", $schema: "http://json-schema.org/draft-04/schema#", $anchor: "1", type: string}`,
			`[a]`, `[1]`,
		},
		{
			"readOnly by ref",
			`S: {required: [id, n], properties: {id: ~Base, n: {}}}, Base: {readOnly: true}`,
			`[{n: 1}]`, `[{}]`,
		},
		{
			"readOnly above",
			`S: {allOf: [~Base, {properties: {id: {readOnly: true}}}]}, Base: {required: [id, n]}`,
			`[{n: 1}]`, `[{}]`,
		},
		{
			"readOnly below",
			`S: {allOf: [~Base, {required: [id, n]}]}, Base: {properties: {id: {readOnly: true}}}`,
			`[{n: 1}]`, `[{}]`,
		},
		{"exclusive oneOf", `S: {oneOf: [{required: [a]}, {required: [b]}]}`, `[{a: 1}]`, `[{a: 1, b: 1}, {}]`},
		{"allOf loop", `S: {allOf: [~Base], type: integer}, Base: {allOf: [~S], minimum: 1}`, `[1]`, `[0]`},
		{
			"null branch loop",
			`S: {oneOf: [{type: string}, ~Base]}, Base: {type: "null", allOf: [~S]}`,
			`[a, null]`, `[1]`,
		},
		{
			"null branch loop in a union",
			`S: {oneOf: [{type: string}, {type: boolean}, ~Base]}, Base: {type: "null", allOf: [~S]}`,
			`[a, true, null]`, `[1]`,
		},
		{"anyOf loop", `S: {anyOf: [~Base, {type: integer}]}, Base: {anyOf: [~S, {type: string}]}`, `[1, a]`, `[true]`},
		{
			"discriminator",
			`S: {oneOf: [~Cat, ~Dog], discriminator: {propertyName: kind, mapping: {cat: Cat}}},
			Pet: {properties: {kind: {type: string}}}, ` + pets,
			`[{kind: cat, lives: 9}, {kind: Dog}]`, `[{kind: cat, lives: many}, {kind: fish}, {}]`,
		},
		{
			"discriminator with own values",
			`S: {oneOf: [~Cat, ~Dog], discriminator: {propertyName: kind}},
			Cat: {properties: {kind: {enum: [c]}}}, Dog: {properties: {kind: {const: d}}}`,
			`[{kind: c}, {kind: d}]`, `[{kind: Cat}]`,
		},
		{
			"default mapping",
			`S: {oneOf: [~Cat, ~Base], discriminator: {propertyName: kind, defaultMapping: Base}}, ` +
				`Base: {required: [name]}, Pet: {properties: {kind: {type: string}}}, ` + pets,
			`[{kind: Cat}, {kind: fish, name: a}, {name: a}]`, `[{kind: fish}, {}, {kind: Cat, name: a, lives: many}]`,
		},
		{
			"default mapping of a parent",
			`S: ~Pet, Pet: {properties: {kind: {}}, discriminator: {propertyName: kind, defaultMapping: Dog}}, ` + pets,
			`[{kind: Cat, bark: 1}, {bark: a}, {kind: fish}]`, `[{bark: 1}, {kind: fish, bark: 1}]`,
		},
		{
			"parent that lists its subtypes",
			`S: ~Pet, Pet: {required: [name], oneOf: [~Cat, ~Dog], discriminator: {propertyName: kind}}, ` + pets,
			`[{kind: Cat, name: a, lives: 9}]`, `[{kind: Cat, lives: 9}, {kind: Dog, name: a, bark: 1}]`,
		},
		{
			"parent that does not",
			`S: ~Pet, Pet: {properties: {kind: {type: string}}, discriminator: {propertyName: kind}}, ` + pets,
			`[{kind: Cat, lives: 9}, {kind: Pet}, {kind: fish, lives: many}]`, `[{kind: Cat, lives: many}, {kind: 1}]`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := taking(t, "{type: array, items: ~S}", c.schemas)
			for list, want := range map[string]bool{c.good: true, c.bad: false} {
				var values []jsontext.Value
				if err := json.Unmarshal(fromYAML(t, list), &values); err != nil {
					t.Fatal(err)
				}
				for _, v := range values {
					if valid(t, s, s.Operations[0].Body.Media[0].Schema, fmt.Appendf(nil, "[%s]", v)) != want {
						t.Errorf("valid(%s) = %t under %s", v, !want, s.Schemas)
					}
					if want && !valid(t, s, s.Tools[0].Input, fmt.Appendf(nil, `{"body":[%s]}`, v)) {
						t.Errorf("%s is refused by the published %s", v, s.Tools[0].Input)
					}
				}
			}
		})
	}
}

func TestEachDirectionHasItsOwnSchema(t *testing.T) {
	s := build(t, refs(post("{"+jsonBody("~S")+", responses: {200: "+answer("~S")+"}}")+`components:
  schemas:
    S:
      description: D
      example: {}
      required: [id, pin]
      properties: {id: {readOnly: true}, pin: {writeOnly: true, default: 1}}
`), compile.Options{})
	same(t, "schemas", s.Schemas, `{S: {required: [pin], properties: {id: {readOnly: true}, pin: {default: 1}}},
  S.response: {required: [id], properties: {id: {}, pin: {writeOnly: true}}}}`)
}

func TestPublishedInput(t *testing.T) {
	for _, c := range []struct{ written, want string }{
		{
			`{type: string, nullable: true, enum: [a], description: D, example: a, x-mcp-header: H}`,
			`{type: [string, "null"], enum: [a, null], description: D}`,
		},
		{
			`{anyOf: [{type: integer, minimum: 0, exclusiveMinimum: true}, {type: "null"}]}`,
			`{type: [integer, "null"], exclusiveMinimum: 0}`,
		},
		{`{type: array}`, `{type: array, items: {}}`},
		{
			`{allOf: [{maximum: 9, minLength: 1}, {maximum: 5, minLength: 2}, {maximum: 7}]}`,
			`{maximum: 5, minLength: 2}`,
		},
		{`{enum: [1, 2, 1, 2.0]}`, `{type: integer, enum: [1, 2]}`},
		{`{type: string, enum: []}`, `{type: string, description: No value is allowed.}`},
		{`{type: integer, default: 0, minimum: 1}`, `{type: integer, minimum: 1}`},
		{`{type: string, pattern: '^(?:[a-z\d-]{1,9}|\.)$'}`, `{type: string, pattern: '^(?:[a-z\d-]{1,9}|\.)$'}`},
		{`{type: string, pattern: 'a\_', format: slug}`, `{type: string, description: 'Format: slug. Must match a\_'}`},
		{`{type: string, pattern: '\p{L}'}`, `{type: string, description: 'Must match \p{L}'}`},
		{`{type: string, pattern: '[\w-.]'}`, `{type: string, description: 'Must match [\w-.]'}`},
		{`{type: string, pattern: '(?i)a{'}`, `{type: string, description: 'Must match (?i)a{'}`},
		{
			`{required: [a, b, c], properties: {a: {default: 1}, b: {readOnly: true}, c: true}}`,
			`{type: object, required: [c], properties: {a: {default: 1}, c: {}}}`,
		},
		{`~S`, `{type: object, properties: {next: {type: object}}}`},
	} {
		s := taking(t, "{properties: {p: "+c.written+"}}", "S: {properties: {next: ~S}}")
		same(t, c.written, s.Tools[0].Input, `{type: object, additionalProperties: false, properties: {p: `+c.want+`}}`)
	}
	s := build(t, post(`{
  parameters: [{name: v, in: query, required: true, schema: {type: string, default: a, nullable: true}}],
  requestBody: `+answer(`{required: [n], properties: {n: {type: string}}}`)+`}`), compile.Options{})
	same(t, "what is not required", s.Tools[0].Input, `{type: object, additionalProperties: false, properties: {
  v: {type: string, default: a}, n: {type: string, description: Required if any other part of the body is given.}}}`)
}

func TestPublishedOutput(t *testing.T) {
	const item = `{type: object, required: [id, at, pin], additionalProperties: false, properties: {
  id: {type: integer, minimum: 1},
  at: {type: string, readOnly: true},
  pin: {writeOnly: true},
  state: {type: string, enum: [a], nullable: true}}}`
	const id = `id: {type: integer, description: "minimum: 1."}`
	const members = `properties: {` + id + `, at: {type: string},
  state: {type: [string, "null"], description: 'Values: "a".'}}`
	const list, table = `{type: array, items: {type: string}}`, `{type: object, additionalProperties: {type: integer}}`
	wrapped := func(result string) string { return `required: [result], properties: {result: ` + result + `}` }
	// Each output schema is an object with the wanted keywords.
	for _, c := range []struct{ responses, want string }{
		{`200: ` + answer(item) + `, 404: {content: {text/plain: {}}}`, `required: [id], ` + members},
		{`default: ` + answer(item), members},
		{`200: ` + answer(item) + `, 204: {}`, members},
		{`200: ` + answer(`{required: [a], properties: {a: {anyOf: [{readOnly: true}]}}}`), `properties: {a: {}}`},
		{`200: ` + answer(list), wrapped(list)},
		{`200: ` + answer(table), wrapped(table)},
		{
			`200: ` + answer(`{oneOf: [`+item+`, {type: string}]}`),
			`description: "One of: {id, at, pin, state}; string.", properties: {}`,
		},
		{
			`204: {headers: {ETag: {}, Set-Cookie: {}}}`,
			`properties: {_headers: {type: object, properties: {ETag: {type: string}}}}`,
		},
		{
			`200: {x-mcp: {keep: [id]}, content: {application/json: {schema: {type: array, items: ` + item + `}}}}`,
			`description: The result omits every field but id., ` +
				wrapped(`{type: array, items: {type: object, required: [id], properties: {`+id+`}}}`),
		},
		{
			`302: {headers: {Size: {schema: {type: integer}}},
			  x-mcp: {build: {kind: far, status: $statusCode, file: {size: $response.header.size}}}}`,
			`required: [kind, status, file], properties: {
			  kind: {type: string, description: 'Values: "far".'},
			  status: {type: integer},
			  file: {type: object, properties: {size: {type: integer}}}}`,
		},
	} {
		tool := build(t, post("{responses: {"+c.responses+"}}"), compile.Options{}).Tools[0]
		same(t, c.responses, tool.Output, "{type: object, "+c.want+"}")
		if strings.Contains(c.responses, "keep") != strings.Contains(tool.Description, "omits every field but id") {
			t.Errorf("%s has the description %q", c.responses, tool.Description)
		}
	}
}

func TestWhenThereIsAnOutputSchema(t *testing.T) {
	output := func(response string, opts compile.Options) surface.Schema {
		return build(t, post("{responses: {200: "+response+"}}"), opts).Tools[0].Output
	}
	same(t, "not all JSON", output(`{content: {application/json: {}, text/csv: {}}}`, compile.Options{}), `null`)
	item := answer(`{required: [id], properties: {id: {type: integer}}}`)
	same(t, "forwarding", output(item, compile.Options{Forwarding: true}), `null`)
	same(t, "--output-schemas", output(item, compile.Options{Forwarding: true, OutputSchemas: true}), `
  type: object
  properties:
    id: {type: [integer, "null"]}
    _headers: {type: object, properties: {Link: {type: string}, X-Total-Count: {type: string}}}
    unchecked_result: {description: "The whole answer, when it does not fit this schema."}`)
}

// ladder returns a document whose schema s0 refers to s1, and so on to s<n>.
// In step, @ stands for the reference to the next.
func ladder(n int, step string) string {
	const top = `{$ref: "#/components/schemas/s0"}`
	var b strings.Builder
	b.WriteString(post("{" + jsonBody(top) + ", responses: {200: " + answer(top) + "}}"))
	b.WriteString("components:\n  schemas:\n")
	for i := range n {
		next := fmt.Sprintf(`{$ref: "#/components/schemas/s%d"}`, i+1)
		fmt.Fprintf(&b, "    s%d: %s\n", i, strings.ReplaceAll(step, "@", next))
	}
	fmt.Fprintf(&b, "    s%d: {type: object}\n", n)
	return b.String()
}

func TestExpansionIsBounded(t *testing.T) {
	s := build(t, ladder(60, `{type: object, required: [a], properties: {a: @, b: @, c: @}}`), compile.Options{})
	in, out := s.Tools[0].Input, s.Tools[0].Output
	if len(in) < 8_000 || len(in) > 32_000 || len(out) < 2_000 || len(out) > 8_000 {
		t.Errorf("the schemas have %d and %d bytes", len(in), len(out))
	}
	deep := strings.Repeat(`{"a":`, 50) + "{}" + strings.Repeat("}", 50)
	if valid(t, s, s.Operations[0].Body.Media[0].Schema, []byte(deep)) {
		t.Error("what is loosened when published is not enforced")
	}
	build(t, ladder(60, `{allOf: [@, @]}`), compile.Options{})
	for text, problem := range map[string]string{
		ladder(600, `{allOf: [@]}`):                 "more than the limit of 500 others",
		ladder(600, `{anyOf: [@, {type: string}]}`): "deeper than the limit of 64",
		ladder(60, `{anyOf: [@, @]}`):               "more than the limit of 100000 alternatives",
	} {
		_, err := try(t, text)
		if !strings.Contains(fmt.Sprint(err), problem) || strings.Count(err.Error(), "\n") != 1 {
			t.Errorf("got %.300v, want %q once", err, problem)
		}
	}
}
