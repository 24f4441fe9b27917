package emit_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestTypesFollowTheMergedSchema gives the declarations that the component S gets.
func TestTypesFollowTheMergedSchema(t *testing.T) {
	const color = `{$ref: "#/components/schemas/Color"}`
	const decimal = `{type: number, format: decimal, minimum: 9}`
	for _, c := range []struct{ schema, want string }{
		{`{allOf: [{type: array, items: {type: string}}, {prefixItems: [{minLength: 1}]}]}`, "type S []string"},
		{`{allOf: [` + color + `, {enum: [red]}]}`, `const ( SRed S = "red" )`},
		{`{oneOf: [` + decimal + `, {type: number, maximum: 1}]}`, "type S0 = json.Number"},
		{decimal, "type S = json.Number"},
		{`{type: string, enum: [a, b, a]}`, `const ( SA S = "a" SB S = "b" )`},
		{`{properties: {a: {anyOf: [{type: string}, {const: null}]}}}`, "A nullable.Nullable[string]"},
		{`{properties: {a: {oneOf: [` + color + `]}}}`, "A *Color"},
	} {
		file := filepath.Join(t.TempDir(), "openapi.yaml")
		text := "openapi: 3.1.0\npaths: {}\ncomponents: {schemas: {Color: {enum: [red, green]}, S: " + c.schema + "}}"
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got := strings.Join(strings.Fields(string(generate(t, file)[0].Content)), " ")
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: no %q in %s", c.schema, c.want, got)
		}
	}
}
