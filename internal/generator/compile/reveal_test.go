package compile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/generator/compile"
)

func answering(schema string) string {
	return `
paths:
  /a: {get: {responses: {"200": {description: A, content: {application/json: {schema: ` + schema + `}}}}}}
components:
  schemas:
    Key: {type: string, x-policy: {reveal: see_keys}}
    Plain: {type: object, properties: {name: {type: string}}}
    Pet: {type: object, required: [kind], properties: {kind: {type: string}}, discriminator: {propertyName: kind}}
    Dog:
      allOf:
        - $ref: "#/components/schemas/Pet"
        - properties: {chip: {type: string, x-policy: {reveal: see_chips}}}
    Secret:
      type: object
      required: [name, data]
      properties:
        name: {type: string}
        data: {$ref: "#/components/schemas/Plain", x-policy: {reveal: see_data}}
        next: {$ref: "#/components/schemas/Secret"}
`
}

func TestEachOperationKnowsItsSecrets(t *testing.T) {
	for schema, want := range map[string]string{
		`{$ref: "#/components/schemas/Plain"}`:                                              "[]",
		`{$ref: "#/components/schemas/Secret"}`:                                             "[{data see_data}]",
		`{additionalProperties: {items: {$ref: "#/components/schemas/Secret"}}}`:            "[{data see_data}]",
		`{$ref: "#/components/schemas/Pet"}`:                                                "[{chip see_chips}]",
		`{properties: {k: {anyOf: [{$ref: "#/components/schemas/Key"}, {type: integer}]}}}`: "[{k see_keys}]",
	} {
		s := build(t, answering(schema), compile.Options{})
		if got := fmt.Sprint(s.Operations[0].Rule.Secrets); got != want {
			t.Errorf("%s has the secrets %s, want %s", schema, got, want)
		}
		actions := slices.Sorted(slices.Values(s.Policy.Actions))
		same(t, "actions", actions, "[read, see_chips, see_data, see_keys, write]")
	}
	s := build(t, answering(`{$ref: "#/components/schemas/Secret"}`), compile.Options{})
	output := string(s.Tools[0].Output)
	if strings.Contains(output, `"name","data"]`) || !strings.Contains(output, `["name"]`) {
		t.Errorf("the output schema should require only name: %s", output)
	}
}

func TestARevealThatCannotWorkIsAnError(t *testing.T) {
	for schema, want := range map[string]string{
		`{$ref: "#/components/schemas/Key"}`:                                "only a property of a body",
		`{properties: {keys: {items: {$ref: "#/components/schemas/Key"}}}}`: "only a property of a body",
		`{properties: {a: {x-policy: {reveals: x}}}}`:                       "has no reveal",
		`{properties: {a: {x-policy: {reveal: x, action: y}}}}`:             `"action"`,
		`{properties: {a: {x-policy: {reveal: false}}}}`:                    "names an action, not false",
		`{properties: {a: {x-policy: {reveal: }}}}`:                         "names an action, not null",
		`{properties: {a: {x-polciy: {reveal: x}}}}`:                        "hides nothing",
		`{properties: {a: {X_Policy: {reveal: x}}}}`:                        "hides nothing",
		`{properties: {a: {x-reveal: x}}}`:                                  "hides nothing",
		`{properties: {a: {reveal: x}}}`:                                    "hides nothing",
		`{properties: {a: {}, x-policy: {reveal: x}}}`:                      "hides nothing",
		`{properties: {a: {x-policy: {reveal: 2}}}}`:                        "names an action, not 2",
		`{properties: {a: {x-policy: {reveal: "a b"}}}}`:                    "cannot be the name of an action",
	} {
		_, err := try(t, answering(schema))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %s", schema, err, want)
		}
	}
}

func TestARevealBesideTheSchemaIsAnError(t *testing.T) {
	for response, where := range map[string]string{
		`x-policy: {reveal: x}`: "a response",
		`headers: {Key: {schema: {type: string}, x-policy: {reveal: x}}}`:  "a header",
		`content: {application/json: {schema: {}, x-policy: {reveal: x}}}`: "a media type",
	} {
		paths := "\npaths: {/a: {get: {responses: {'200': {description: A, " + response + "}}}}}"
		_, err := try(t, paths)
		if err == nil || !strings.Contains(err.Error(), "x-policy has no meaning on "+where) {
			t.Errorf("%s: error = %v", response, err)
		}
	}
}

func TestAResponseSaysWhetherItHoldsAWriteOnlyProperty(t *testing.T) {
	const schemas = `components:
  schemas:
    Pet: {properties: {kind: {}, friend: ~Pet}, discriminator: {propertyName: kind}}
    Dog: {allOf: [~Pet, {properties: {chip: {writeOnly: true}}}]}
    Base: {properties: {writeOnly: {}, next: ~Base}}`
	for schema, want := range map[string]bool{
		"~Base":                               false,
		"~Pet":                                true,
		"{prefixItems: [~Base], items: ~Dog}": true,
		"{patternProperties: {a: ~Dog}}":      true,
		"{if: true, then: {items: ~Dog}}":     true,
		"{not: ~Dog}":                         false,
	} {
		// The first response leaves its findings to the second.
		responses := post("{responses: {200: " + answer("~Base") + ", 201: " + answer(schema) + "}}")
		op := build(t, refs(responses+schemas), compile.Options{}).Operations[0]
		if got := op.Responses[1].WriteOnly; got != want {
			t.Errorf("%s: got %t", schema, got)
		}
	}
}

func TestWriteOnlyHoldsWhereverAMemberIsDescribed(t *testing.T) {
	const secret = "{type: string, writeOnly: true}"
	for _, written := range []string{
		"additionalProperties: " + secret,
		"unevaluatedProperties: " + secret,
		"patternProperties: {^k: " + secret + "}",
		"required: [key], properties: {key: {type: array, items: " + secret + "}}",
		"required: [key], properties: {key: {oneOf: [" + secret + ", {type: integer}]}}",
	} {
		response := answer("{properties: {all: {" + written + "}}}")
		s := build(t, post("{responses: {200: "+response+"}}"), compile.Options{})
		shape, err := schema.NewSet(s.Schemas).Compile(s.Operations[0].Responses[0].Schema)
		if err != nil {
			t.Fatal(err)
		}
		kept, _, _ := shape.Strip([]byte(`{"all":{"key":"x"}}`), func(m schema.Mark) bool { return m.WriteOnly }, nil)
		if string(kept) != `{"all":{}}` || !valid(t, s, s.Tools[0].Output, kept) {
			t.Errorf("%s leaves %s, under the output schema %s", written, kept, s.Tools[0].Output)
		}
	}
}
