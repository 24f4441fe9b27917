package schema

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
)

var definitions = map[string]surface.Schema{
	"Cash": []byte(`{"type": "object", "required": ["via", "till"],
		"properties": {"via": {"const": "cash"}, "till": {"type": "integer"}}}`),
	"Wire": []byte(`{"type": "object", "required": ["via", "iban"],
		"properties": {"via": {"const": "wire"}, "iban": {"type": "string"}}}`),
	"Kit": []byte(`{"type": "object",
		"properties": {"n": {"type": "integer"}, "holds": {"type": "array", "items": {"$ref": "urn:schema:Kit"}}}}`),
	"Expr": []byte(`{"oneOf":[
		{"type":"object","required":["op"],"properties":{"op":{"const":"and"},"of":{"$ref":"urn:schema:Expr"}}},
		{"type":"object","required":["op"],"properties":{"op":{"const":"or"},"of":{"$ref":"urn:schema:Expr"}}}]}`),
}

const (
	integer = `{"type":"integer"}`
	kit     = `{"$ref":"urn:schema:Kit"}`
	payment = `{"oneOf":[{"$ref":"urn:schema:Cash"},{"$ref":"urn:schema:Wire"}]}`
	order   = `{"type": "object", "additionalProperties": false, "required": ["unit"], "properties": {
		"unit": {"type": "string", "default": "kg"},
		"note": {"type": "string"},
		"gone": {"type": ["string", "null"]},
		"a/b c": {"type": "boolean"}}}`
)

func TestWhatMendingDoesNotChange(t *testing.T) {
	const wireWithTill = `{"iban":"x","till":"2","via":"wire"}`
	for _, tt := range []struct{ name, schema, value, want string }{
		{"whole float", integer, `7.0`, `7`},
		{"exponent", integer, `9.007199254740993e15`, `9007199254740993`},
		{"fraction", integer, `7.5`, `v must be of type integer, not number`},
		{"number keeps digits", `{"type":"number"}`, `7.0`, `7.0`},
		{"padded digits", integer, `"007"`, `v must be of type integer, not string`},
		{"string stays", `{"type":["integer","string"]}`, `"7"`, `"7"`},
		{"listed numbers", `{"enum":[1,2,null]}`, `3`, `v must be one of 1, 2, null`},
		{"int32", `{"type":"integer","format":"int32"}`, `2147483648`, `v is not a valid int32`},
		{"unknown", order, `{"nite":"x","unit":"g"}`, `v.nite is unknown; the nearest is "note"`},
		{"odd name", order, `{"a/b c":1,"unit":"g"}`, `v.a/b c must be of type boolean, not number`},
		{"case", kit, `{"holds":[{"N":"x"}]}`, `v.holds[0].N differs from "n" only by case`},
		{"folded case", kit, `{"holdſ":1}`, `v.holdſ differs from "holds" only by case`},
		{"meant variant", payment, `{"via":"wire"}`, `v.iban is required`},
		{"unknown variant", payment, `{"via":"card"}`, `v must have as "via" one of "cash", "wire"`},
		{"valid variant untouched", payment, wireWithTill, wireWithTill},
		{"keywords beside a reference", `{"$ref":"urn:schema:Kit","required":["n"]}`, `{}`, `v.n is required`},
	} {
		for _, mend := range []bool{false, true} {
			if got := outcome(t, &Checker{Mend: mend}, tt.schema, tt.value); got != tt.want {
				t.Errorf("%s, mended %t: got %s, want %s", tt.name, mend, got, tt.want)
			}
		}
	}
}

func TestWhatIsMended(t *testing.T) {
	const notInteger = " must be of type integer, not string"
	for _, tt := range []struct{ schema, value, strict, mended string }{
		{integer, `"7"`, "v" + notInteger, `7`},
		{payment, `{"till":"2","via":"cash"}`, "v.till" + notInteger, `{"till":2,"via":"cash"}`},
		{
			schema: kit,
			value:  `{"holds":[{"holds":[{"n":"3"}],"n":1.0}]}`,
			strict: "v.holds[0].holds[0].n" + notInteger,
			mended: `{"holds":[{"holds":[{"n":3}],"n":1}]}`,
		},
		{
			schema: order,
			value:  `{"gone":null,"note":null}`,
			strict: `v.unit is required; v.note must be of type string, not null`,
			mended: `{"gone":null,"unit":"kg"}`,
		},
	} {
		for mend, want := range map[bool]string{false: tt.strict, true: tt.mended} {
			if got := outcome(t, &Checker{Mend: mend}, tt.schema, tt.value); got != want {
				t.Errorf("%s, mended %t: got %s, want %s", tt.value, mend, got, want)
			}
		}
	}
}

// spelt returns a pattern as the JSON string that a schema has.
func quoted(pattern string) string { return string(jsonval.AppendString(nil, pattern)) }

func TestPatternsThatGoRefuses(t *testing.T) {
	matching := func(pattern string) string { return `{"pattern":` + quoted(pattern) + `}` }
	const notAdmin, slow = `^(?!admin)[a-z]+$`, `^(?=a)(a+)+$`
	members := `{
		"properties": {"pattern": {"type": "string"}},
		"patternProperties": {` + quoted(`^(?!_)x`) + `: {"type": "integer"}},
		"additionalProperties": false}`
	for _, tt := range []struct{ schema, value, want string }{
		{matching(notAdmin), `"reader"`, `"reader"`},
		{matching(notAdmin), `"admins"`, `v does not match pattern '` + notAdmin + `'`},
		{matching(notAdmin), `"reader\n"`, `v does not match pattern '` + notAdmin + `'`},
		{matching(`^\u0041{1,2000}$`), `"AAA"`, `"AAA"`},
		{matching(`^(?=.)\p{L}+$`), `"Größe"`, `"Größe"`},
		{matching(slow), `"` + strings.Repeat("a", 60) + `!"`, tooSlow + slow},
		{members, `{"pattern":"(?!","x1":1}`, `{"pattern":"(?!","x1":1}`},
		{members, `{"x1":"a"}`, `v.x1 must be of type integer, not string`},
		{members, `{"y":1}`, `v.y is unknown; the nearest is "pattern"`},
	} {
		if got := outcome(t, new(Checker), tt.schema, tt.value); got != tt.want {
			t.Errorf("%s on %s: got %s, want %s", tt.schema, tt.value, got, tt.want)
		}
	}
}

func TestReferencesReachNoFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "s.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	set := NewSet(definitions)
	_, err := set.Compile([]byte(`{"$ref":"file://` + filepath.ToSlash(file) + `"}`))
	if err == nil || !strings.Contains(err.Error(), "no definition") {
		t.Errorf("got %v", err)
	}
	if _, err := set.Compile([]byte(kit)); err != nil {
		t.Errorf("after a failure: %v", err)
	}
}
