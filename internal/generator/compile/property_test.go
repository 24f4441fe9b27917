package compile_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/generator/model"
)

// rounds is how many documents each property is tried on.
func rounds() uint64 {
	if os.Getenv("LOCKSTEP_LONG_TESTS") != "" {
		return 3000
	}
	return 150
}

func anyOf(r *rand.Rand, texts ...string) string { return texts[r.IntN(len(texts))] }

func randomSchema(r *rand.Rand, depth int) string {
	sub := func() string { return randomSchema(r, depth+1) }
	keywords := []func() string{
		func() string { return fmt.Sprintf(`$ref: "#/components/schemas/s%d"`, r.IntN(4)) },
		func() string {
			return "type: " + anyOf(r, "object", "array", "string", "integer", `"null"`, `[string, "null"]`)
		},
		func() string { return "nullable: true" },
		func() string { return anyOf(r, "readOnly", "writeOnly") + ": true" },
		func() string { return "required: [a]" },
		func() string { return "enum: " + anyOf(r, "[a, 1, null]", "[null]", "[[], {}]") },
		func() string { return "default: " + anyOf(r, "a", "1", "[1]", "{a: 1}") },
		func() string { return "minimum: 1, exclusiveMinimum: true" },
		func() string { return "format: binary" },
		func() string { return "discriminator: {propertyName: a, mapping: {x: s1}}" },
		func() string { return "properties: {a: " + sub() + ", b: " + sub() + "}" },
		func() string { return "allOf: [" + sub() + ", " + sub() + "]" },
		func() string { return "oneOf: [" + sub() + ", " + sub() + "]" },
		func() string { return "anyOf: [" + sub() + `, {type: "null"}]` },
		func() string { return "items: " + sub() },
		func() string { return "not: " + sub() },
		func() string { return "additionalProperties: " + sub() },
	}
	if depth > 0 && r.IntN(3) == 0 {
		return "{" + keywords[0]() + "}"
	}
	if depth > 1 {
		keywords = keywords[:10]
	}
	var chosen []string
	for _, i := range r.Perm(len(keywords))[:r.IntN(4)] {
		chosen = append(chosen, keywords[i]())
	}
	return "{" + strings.Join(chosen, ", ") + "}"
}

func randomComponents(r *rand.Rand) string {
	text := "components:\n  schemas:\n"
	for i := range 4 {
		text += fmt.Sprintf("    s%d: %s\n", i, randomSchema(r, 0))
	}
	return text
}

// compiles fails if a document is neither refused nor made into a sound surface.
func compiles(t *testing.T, path, text string, opts compile.Options) bool {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if problem := recover(); problem != nil {
			t.Logf("the document is\n%s", text)
			panic(problem)
		} else if t.Failed() {
			t.Fatalf("the document is\n%s", text)
		}
	}()
	result, err := compile.File(path, document.Options{}, opts)
	if err == nil {
		checkSurface(t, result.Surface)
		result.Signatures()
	}
	return err == nil
}

func TestRandomSchemasCompile(t *testing.T) {
	path, accepted := save(t, "a.yaml", ""), uint64(0)
	for seed := range rounds() {
		r := rand.New(rand.NewPCG(seed, 1))
		mediaType := anyOf(r, "application/json", "multipart/form-data", "application/merge-patch+json", "text/xml")
		operation := fmt.Sprintf("{parameters: [{name: p, in: query, schema: %s}], %s, responses: {200: %s}}",
			randomSchema(r, 1), body(mediaType, randomSchema(r, 1)), answer(randomSchema(r, 1)))
		text := preamble + post(operation) + randomComponents(r)
		if compiles(t, path, text, compile.Options{Forwarding: seed%2 == 0, OutputSchemas: true}) {
			accepted++
		}
	}
	// Only references that lead back to themselves are refused.
	if accepted < rounds()*3/4 {
		t.Errorf("%d of %d documents compiled", accepted, rounds())
	}
}

// The model judges defaults and examples a level at a time, and the server a whole value.
func TestTheModelAndTheServerAgreeOnValues(t *testing.T) {
	const values = `x-values: [a, x, 1, 2, null, [], [1], [a, null], {}, {a: x}, {a: 1, b: 2}, {a: s1, c: a}, {b: null},
  {a: {a: x}}, {a: [1], b: {}}, [{a: a}], {c: {a: 1}}]
`
	verdicts := map[bool]int{}
	for seed := range rounds() {
		r := rand.New(rand.NewPCG(seed, 3))
		text := values + post("{"+jsonBody(randomSchema(r, 0))+"}") + randomComponents(r)
		result, err := try(t, text)
		if err != nil {
			continue
		}
		op := result.Operations[0]
		s, server := op.Bodies[0].Schema, validator(t, result.Surface, op.Body.Media[0].Schema)
		for _, v := range result.Document.Root.Get("x-values").Items() {
			admitted := s.Admits(v)
			verdicts[admitted]++
			// The model also asks for a type that is only implied.
			implies := !s.Has("type") && s.Types != model.Any
			if admitted != server(v.JSON()) && (admitted || !implies) {
				t.Fatalf("the model admits %s: %t, in\n%s", v.JSON(), admitted, text)
			}
		}
	}
	if min(verdicts[true], verdicts[false]) < int(rounds()) {
		t.Errorf("the verdicts are lopsided: %v", verdicts)
	}
}

// mutate returns the JSON of n with about one value in odds replaced or gone.
func mutate(r *rand.Rand, n *document.Node, odds int) string {
	if r.IntN(odds) == 0 {
		return anyOf(r, `null`, `true`, `-1`, `""`, `"x"`, `[]`, `{}`, `[{}]`, `[null]`,
			`{"$ref":"#/paths"}`, `{"x":{}}`, `"$request.body#/"`)
	}
	var parts []string
	for _, item := range n.Items() {
		parts = append(parts, mutate(r, item, odds))
	}
	for _, m := range n.Members() {
		if r.IntN(odds) != 0 {
			parts = append(parts, string(jsonval.AppendString(nil, m.Key))+":"+mutate(r, m.Value, odds))
		}
	}
	switch n.Kind() {
	case document.Array:
		return "[" + strings.Join(parts, ",") + "]"
	case document.Object:
		return "{" + strings.Join(parts, ",") + "}"
	}
	return string(n.JSON())
}

func TestDamagedDocumentsAreRefusedOrSound(t *testing.T) {
	var originals []*document.Node
	for _, name := range []string{"entries", "policy", "results", "swagger", "warnings"} {
		archive, err := txtar.ParseFile(filepath.Join("testdata", "diagnostics", name+".txtar"))
		if err != nil {
			t.Fatal(err)
		}
		root, err := document.ReadData(save(t, "a.yaml", string(archive.Files[0].Data)))
		if err != nil {
			t.Fatal(err)
		}
		originals = append(originals, root)
	}
	path := save(t, "a.json", "")
	for seed := range rounds() {
		r := rand.New(rand.NewPCG(seed, 2))
		compiles(t, path, mutate(r, originals[r.IntN(len(originals))], 20), compile.Options{})
	}
}

// BenchmarkScale shows that the cost of an operation does not grow with their number.
func BenchmarkScale(b *testing.B) {
	const (
		content = `{"content": {"application/json": {"schema": {"$ref": "#/components/schemas/s%[1]d"}}}}`
		item    = `"/t%[1]d/{id}": {"put": {"operationId": "putThing%[1]d", "tags": ["g%[1]d"],
			"parameters": [{"name": "id", "in": "path", "schema": {"type": "string"}}],
			"requestBody": ` + content + `, "responses": {"200": ` + content + `}}}`
		thing = `"s%d": {"type": "object",
			"properties": {"name": {"type": "string"}, "next": {"$ref": "#/components/schemas/s%d"}}}`
		whole = `{"openapi": "3.1.0", "paths": {%s}, "components": {"schemas": {%s}}}`
	)
	for _, size := range []int{100, 1000, 10_000} {
		var paths, schemas []string
		for i := range size {
			paths, schemas = append(paths, fmt.Sprintf(item, i)), append(schemas, fmt.Sprintf(thing, i, (i+1)%size))
		}
		path := save(b, "a.json", fmt.Sprintf(whole, strings.Join(paths, ","), strings.Join(schemas, ",")))
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := compile.File(path, document.Options{}, compile.Options{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/operation")
		})
	}
}
