package compat_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/generator/compat"
)

// In these, @ stands for a further schema. Objects that declare members declare the
// same, since one more optional member is compatible only by convention.
var (
	plainKeywords = []string{
		"type: object", "type: array", "type: string", "type: integer", "type: number", `type: [string, "null"]`,
		"required: [a]", "required: [b]", "maxProperties: 1", "minItems: 1",
		"type: string, enum: [a]", "type: string, enum: [x, a]", "type: integer, enum: [1, 2]",
		"minimum: 2", "maximum: 1", "multipleOf: 2", "pattern: a",
	}
	nestingKeywords = []string{
		"type: object, properties: {a: @, b: @}", "type: object, additionalProperties: @",
		"type: array, items: @", "type: array, contains: @", "type: array, prefixItems: [@], items: @",
		"allOf: [@, @]", "anyOf: [@, @]", "oneOf: [@, @]", "not: @", "if: @, then: @", "if: @, else: @",
	}
)

// randomSchema returns one that refers to the shared one, unless leaf is empty.
func randomSchema(r *rand.Rand, depth int, leaf string) string {
	if depth == 0 || r.IntN(4) == 0 {
		if leaf != "" && r.IntN(2) == 0 {
			return leaf
		}
		return "{" + plainKeywords[r.IntN(len(plainKeywords))] + "}"
	}
	text := nestingKeywords[r.IntN(len(nestingKeywords))]
	for strings.Contains(text, "@") {
		text = strings.Replace(text, "@", randomSchema(r, depth-1, leaf), 1)
	}
	return "{" + text + "}"
}

func TestNoChangeThatRefusesARequestIsCalledSafe(t *testing.T) {
	const document = `openapi: 3.1.0
paths: {/a: {post: {requestBody: {content: {application/json: {schema: {properties: {v: %s}}}}}}}}
components: {schemas: {Shared: %s}}`
	values := strings.Fields(`"a" "x" 1 2 1.5 null [] [1] [2] ["a",null] [[1],2] {} {"a":"x"} {"a":1,"b":2} {"b":null}
		{"a":{}} {"a":[1]}`)
	rounds, refusals := uint64(300), 0
	if os.Getenv("LOCKSTEP_LONG_TESTS") != "" {
		rounds *= 50
	}
	for seed := range rounds {
		r := rand.New(rand.NewPCG(seed, 1))
		outer := randomSchema(r, 2, `{$ref: "#/components/schemas/Shared"}`)
		from, to := randomSchema(r, r.IntN(2), ""), randomSchema(r, r.IntN(2), "")
		before, after := version(t, fmt.Sprintf(document, outer, from)), version(t, fmt.Sprintf(document, outer, to))
		took, takes, changes := bodyOf(t, before), bodyOf(t, after), compat.Compare(before, after)
		for _, value := range values {
			v, _ := jsonval.Decode([]byte(`{"v":` + value + `}`))
			if took.Validate(v) != nil || takes.Validate(v) == nil {
				continue
			}
			if refusals++; len(changes) == 0 || !changes[0].Breaking {
				t.Errorf("in %s, %s refuses %s and %s did not, but got %v", outer, to, value, from, changes)
				break
			}
		}
	}
	if refusals < 100 {
		t.Errorf("only %d values were newly refused", refusals)
	}
}

func bodyOf(t *testing.T, v compat.Version) *schema.Shape {
	t.Helper()
	shape, err := schema.NewSet(v.Surface.Schemas).Compile(v.Surface.Operations[0].Body.Media[0].Schema)
	if err != nil {
		t.Fatal(err)
	}
	return shape
}
