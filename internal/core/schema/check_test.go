package schema

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// compile compiles a schema that may refer to the definitions, and to itself.
func compile(t testing.TB, text string) *Shape {
	t.Helper()
	all := maps.Clone(definitions)
	all["Self"] = []byte(text)
	s, err := NewSet(all).Compile([]byte(self))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const (
	self    = `{"$ref":"urn:schema:Self"}`
	tooSlow = "v has text that takes too long to match against "
)

func decode(t testing.TB, text string) any {
	t.Helper()
	v, err := jsonval.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// outcome returns the accepted value's JSON, or the problems.
func outcome(t *testing.T, c *Checker, schema, value string) string {
	t.Helper()
	v := decode(t, value)
	before := string(jsonval.Append(nil, v))
	v, changed, problems := c.Accept(compile(t, schema), v)
	if after := string(jsonval.Append(nil, v)); problems == nil {
		if after != before && !changed {
			t.Errorf("%s was changed without saying so", value)
		}
		return after
	}
	var texts []string
	for _, p := range problems {
		texts = append(texts, p.Name("v")+" "+p.Message)
	}
	return strings.Join(texts, "; ")
}

func list(n int, item func(int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func repeat(n int, item string) string { return list(n, func(int) string { return item }) }

func TestProblemsNameTheirPlace(t *testing.T) {
	for _, tt := range []struct{ schema, value, want string }{
		{`{"additionalProperties":{"items":{"properties":{"n":{"type":"integer"}}}}}`, `{"0":[],"":[{"n":"x"}]}`,
			`v.[0].n must be of type integer, not string`},
		{`{"required":["it's","a\\b"]}`, `{}`, `v.a\b is required; v.it's is required`},
		{`{"enum":[]}`, `null`, `v is not allowed`},
		{`{"enum":["a","a",1]}`, `"b"`, `v must be one of "a", 1`},
		{`{"minLength":3}`, `"éé"`, `v must have at least 3 characters but has 2`},
		{`{"maximum":9007199254740992}`, `9007199254740993`,
			`v must be <= 9007199254740992 but found 9007199254740993`},
		{`{"uniqueItems":true}`, `[{"a":1},2,{"a":1.0}]`, `v must not repeat an item, as it does at 0 and 2`},
		{`{"propertyNames":{"maxLength":1}}`, `{"ab":1}`,
			`v.ab has a name that must have at most 1 character but has 2`},
		{`{"oneOf":[{"const":1},{"const":"a"},{"const":2}]}`, `3`, `v must be one of 1, "a", 2`},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `3`, `v must be of type string or null, not number`},
		{`{"oneOf":[{"minimum":1},{"maximum":5}]}`, `3`, `v fits more than one of its alternatives`},
		{`{"anyOf":[{"required":["a","b"]},{"required":["a","c"]}]}`, `{"c":1}`, `v.a is required`},
		{`{"if":{"required":["a"]},"then":{"required":["b"]}}`, `{"a":1}`, `v.b is required`},
		{`{"type":"integer"}`, `1e400`, `v must have at most 128 digits`},
		{`{"items":{"type":"null"}}`, repeat(9, `"x"`), strings.ReplaceAll(
			`v[0]!; v[1]!; v[2]!; v[3]!; v[4]!`, "!", " must be of type null, not string")},
	} {
		if got := outcome(t, new(Checker), tt.schema, tt.value); got != tt.want {
			t.Errorf("%s on %s: got %s, want %s", tt.schema, tt.value, got, tt.want)
		}
	}
}

func TestPatternsMeanWhatECMASays(t *testing.T) {
	for _, tt := range []struct {
		pattern, text string
		want          bool
	}{
		{`^\s$`, "\u00a0", true}, {`^\s$`, "\v", true}, {`^\s$`, "\ufeff", true}, {`^\s$`, "\u200b", false},
		{`^\S+$`, "a\u00a0b", false}, {`^[^\s]+$`, "a\u3000", false}, {`^[\S]+$`, "é😀", true},
		{`^[\s\S]+$`, "a\n\u00a0", true}, {`^[\s-x]+$`, "-x\u2003", true}, {`^[\s-x]$`, "a", false},
		{`^\\s$`, `\s`, true}, {`^[\\s]+$`, `s\`, true}, {`^(?=.)\s$`, "\u00a0", true},
		{`^a.b$`, "a\rb", false}, {`^a.b$`, "a😀b", true}, {`^[.]\.$`, "..", true}, {`(?s)^a.b$`, "a\nb", true},
	} {
		p, err := compilePattern(tt.pattern)
		if err != nil || new(budget).matches(p, tt.text) != tt.want {
			t.Errorf("%s on %q: want %t; %v", tt.pattern, tt.text, tt.want, err)
		}
	}
}

func TestFormatsCanBeLeftToAnUpstream(t *testing.T) {
	const schema, zoneless = `{"format":"date-time"}`, `"2026-01-02T03:04:05"`
	if got := outcome(t, new(Checker), schema, zoneless); got != "v is not a valid date-time" {
		t.Error(got)
	}
	if got := outcome(t, &Checker{SkipFormats: true}, schema, zoneless); got != zoneless {
		t.Error(got)
	}
}

func TestNumbersThatAFloatWouldChange(t *testing.T) {
	for number, fits := range map[string]bool{
		"0.1": true, "0.10000000000000001": true, "0.30000000000000004": true, "9007199254740992": true,
		"1e308": true, "5e-324": true, "1.5000000000000000000000": true, "1e22": true, "-0": true,
		"9007199254740993.0": false, "9007199254740993": false, "1e-400": false, "1e400": false, "3e-324": false,
		"12345678901234567.89": false, "0.100000000000000005": false, "0.10000000000000002": true,
	} {
		for schema, plain := range map[string]bool{
			`{"type":"number"}`: true, `{"anyOf":[{"type":"null"},{"type":"number"}]}`: true,
			`{"oneOf":[{"type":"number","minimum":-1},{"type":"number","maximum":-2}]}`: true,
			`{"type":"number","allOf":[{"format":"decimal"}]}`:                          false,
			`{"type":"number","x-go-type":true}`:                                        false, `{}`: false,
		} {
			schema, value := `{"additionalProperties":{"items":`+schema+`}}`, `{"a":[`+number+`]}`
			if got := outcome(t, &Checker{Typed: true}, schema, value); (got == value) != (fits || !plain) {
				t.Errorf("%s: %s", schema, got)
			}
			if got := outcome(t, new(Checker), schema, value); got != value {
				t.Errorf("%s, untyped: %s", schema, got)
			}
		}
	}
}

func TestDoublesRoundBeforeTheyAreJudged(t *testing.T) {
	for value, want := range map[string]string{
		`9007199254740993`: `9.007199254740992e+15`,
		`0.25`:             `0.25`,
		`1e-400`:           `v must be > 0 but found 0e+00`,
		`1e400`:            `v must be a number that a 64-bit float can hold without rounding`,
	} {
		const schema = `{"type":"number","format":"double","exclusiveMinimum":0}`
		if got := outcome(t, &Checker{Typed: true}, schema, value); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}

func TestMembersThatAHandlerWouldNotSee(t *testing.T) {
	const (
		city   = `{"properties":{"city":{}}}`
		tagged = `{"oneOf": [
			{"properties": {"k": {"const": 1}, "a": {"readOnly": true}}},
			{"properties": {"k": {"const": 2}, "a": {}, "b": {}}}]}`
		eitherID = `{"anyOf":[{"properties":{"id":{"readOnly":true}}},{"properties":{"id":{"type":"integer"}}}]}`
		unknown  = ` is unknown; the nearest is `
		fixed    = ` is read-only: leave it out`
	)
	for _, tt := range []struct{ schema, value, route, tool string }{
		{`{"properties":{"to":` + city + `}}`, `{"to":{"ctiy":1}}`, ``, `v.to.ctiy` + unknown + `"city"`},
		{`{"additionalProperties":{"items":` + city + `}}`, `{"a":[{"x":1}]}`, ``, `v.a[0].x` + unknown + `"city"`},
		{`{"allOf":[` + city + `,{"properties":{"zip":{}},"required":["r"]}]}`, `{"city":1,"r":1,"zip":1}`, ``, ``},
		{`{"properties":{"city":{}},"additionalProperties":true}`, `{"x":1}`, ``, ``},
		{`{"properties":{"to":` + city + `},"x-go-type":true}`, `{"to":{"y":1},"x":1}`, ``, ``},
		{`{"anyOf":[{"type":"object"},` + city + `]}`, `{"x":1}`, ``, ``},
		{tagged, `{"b":1,"k":1}`, ``, `v.b` + unknown + `"a"`},
		{tagged, `{"a":1,"k":2}`, ``, ``},
		{tagged, `{"a":1,"k":1}`, `{"k":1}`, `v.a` + fixed},
		{`{"properties":{"id":{"readOnly":true},"in":{"items":` + self + `}}}`, `{"in":[{"id":1,"in":[]},{"id":2}]}`,
			`{"in":[{"in":[]},{}]}`, `v.in[0].id` + fixed},
		{`{"patternProperties":{"^x":{"properties":{"id":{"readOnly":true}}}}}`, `{"x":{"id":1},"y":{"id":1}}`,
			`{"x":{},"y":{"id":1}}`, `v.x.id` + fixed},
		{eitherID, `{"id":1}`, ``, ``},
		{eitherID, `{"id":"1"}`, `{}`, `v.id` + fixed},
		{`{"anyOf":[{"properties":{"id":{"readOnly":true}}},` + city + `]}`, `{"id":1}`, `{}`, `v.id` + fixed},
	} {
		same := string(jsonval.Append(nil, decode(t, tt.value)))
		for lossless, want := range map[bool]string{false: tt.route, true: tt.tool} {
			got := outcome(t, &Checker{Typed: true, Lossless: lossless}, tt.schema, tt.value)
			if got != want && (want != "" || got != same) {
				t.Errorf("%s on %s, lossless %t: got %s, want %s", tt.schema, tt.value, lossless, got, want)
			}
		}
	}
}

func TestWorkGrowsWithTheInput(t *testing.T) {
	consts := list(250, func(i int) string { return fmt.Sprintf(`{"const":%d}`, i) })
	variants := list(20, func(i int) string {
		return fmt.Sprintf(`{"required":["type"],"properties":{"type":{"enum":["t%d"]}}}`, i)
	})
	overlapping := func(keyword, first, second string) string {
		const recurs = `"properties":{"of":` + self + `}`
		return fmt.Sprintf(`{%q:[{%s,%s},{%s,%s}]}`, keyword, recurs, first, recurs, second)
	}
	nested := func(leaf string) string { return strings.Repeat(`{"of":`, 60) + leaf + strings.Repeat(`}`, 60) }
	for _, tt := range []struct {
		name, schema, value string
		valid               bool
	}{
		{"consts", `{"items":{"oneOf":` + consts + `}}`, repeat(30000, "7"), true},
		{"either", `{"items":{"anyOf":[{"type":"number"},{"type":"integer"}]}}`, repeat(200000, "7"), true},
		{"no const", `{"items":{"oneOf":` + consts + `}}`, repeat(30000, "-7"), false},
		{"enum", `{"items":{"enum":` + list(1000, strconv.Itoa) + `}}`, repeat(5000, "999"), true},
		{"untagged", `{"items":{"oneOf":` + variants + `}}`, repeat(30000, "{}"), false},
		{"recursive anyOf", overlapping("anyOf", `"type":"object"`, `"type":"object"`), nested(`1`), false},
		{"recursive oneOf", overlapping("oneOf", `"type":"object"`, `"not":{}`), nested(`{}`), true},
		{"recursive allOf", overlapping("allOf", `"type":"object"`, `"type":"object"`), nested(`{}`), true},
		{"recursive array", `{"type":"array","anyOf":[{"items":` + self + `},{"items":` + self + `}]}`,
			strings.Repeat("[", 54) + "1" + strings.Repeat("]", 54), false},
	} {
		c := Checker{Mend: true}
		_, _, problems := c.Accept(compile(t, tt.schema), decode(t, tt.value))
		if (problems == nil) != tt.valid || c.exhausted != nil || c.spent > 100_000+5*len(tt.value) {
			t.Errorf("%s: %d steps, %.200s", tt.name, c.spent, fmt.Sprint(problems))
		}
	}
}

func TestOneBudgetForARequest(t *testing.T) {
	ranges := list(400, func(i int) string { return fmt.Sprintf(`{"minimum":%d,"maximum":%d}`, i, i) })
	schema, c := `{"items":{"oneOf":`+ranges+`}}`, new(Checker)
	if got := outcome(t, c, schema, repeat(60, "7")); got != repeat(60, "7") {
		t.Errorf("the first value: %.200s", got)
	}
	if got := outcome(t, c, schema, repeat(60, "7")); got != "v takes too much work to check against its alternatives" {
		t.Errorf("the second value: %.200s", got)
	}
	for pattern, value := range map[string]string{
		`^(?=a)(?:(a+)+$|a)`: repeat(2000, `"`+strings.Repeat("a", 18)+`!"`),
		`(a|b|ab){1000}c|x$`: repeat(100, `"`+strings.Repeat("ab", 5000)+`x"`),
	} {
		got := outcome(t, new(Checker), `{"items":{"pattern":`+quoted(pattern)+`}}`, value)
		if got != tooSlow+pattern {
			t.Errorf("%s: %.200s", pattern, got)
		}
	}
}

func TestEndlessSchemasRefuse(t *testing.T) {
	s, err := NewSet(map[string]surface.Schema{
		"A": []byte(`{"properties":{"x":{"$ref":"urn:schema:B"}},"dependentSchemas":{"x":{"$ref":"urn:schema:B"}}}`),
		"B": []byte(`{"anyOf":[{"$ref":"urn:schema:A"},{}]}`),
	}).Compile([]byte(`{"$ref":"urn:schema:A"}`))
	if err != nil {
		t.Fatal(err)
	}
	if problems := s.Validate(decode(t, `{"x":1}`)); len(problems) != 1 || problems[0].Message != "is not allowed" {
		t.Errorf("got %v", problems)
	}
}

func TestPlainKeywordsDoNotAllocate(t *testing.T) {
	s := compile(t, `{"type":"object","additionalProperties":false,"required":["n"],"properties":{
		"n":{"type":"number","minimum":0.5,"multipleOf":0.01},"s":{"enum":["a","b"],"maxLength":3},
		"pay":{"oneOf":[{"properties":{"k":{"const":"x"}}},{"type":"object","properties":{"k":{"const":"y"}}}]},
		"in":{"maxItems":3,"items":`+self+`}}}`)
	v := decode(t, `{"n":24.5,"s":"a","in":[{"n":1,"pay":{"k":"y"}},{"n":2e1,"pay":null}]}`)
	c := &Checker{Typed: true, Lossless: true}
	allocations := testing.AllocsPerRun(10, func() {
		if _, _, problems := c.Accept(s, v); problems != nil {
			t.Fatal(problems)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestStrip(t *testing.T) {
	const (
		secret = `{"properties":{"key":{"writeOnly":true}}}`
		tagged = `{"oneOf":[{"properties":{"k":{"const":1},"key":{"writeOnly":true},"pin":{"writeOnly":true}}},
			{"properties":{"k":{"const":2},"key":{}}}]}`
	)
	for _, tt := range []struct{ schema, text, want, removed string }{
		{secret, ` {"z": 1.50, "k\u0065y": [1], "a": {"key": 2}, "key": 3}`, `{"z":1.50,"a":{"key": 2}}`, `v.key`},
		{secret, `{"z": 1}`, `{"z": 1}`, ``},
		{`{"additionalProperties":{"items":` + secret + `}}`, `{"a":[{"key":1},3,{"key":2}],"b":0}`,
			`{"a":[{},3,{}],"b":0}`, `v.a[0].key`},
		{`{"prefixItems":[{},` + secret + `]}`, `[{"key":1},{"key":2}]`, `[{"key":1},{}]`, `v[1].key`},
		{`{"anyOf":[{"type":"null"},{"allOf":[{"properties":{"key":{},"in":` + self + `}},` + secret + `]}]}`,
			`{"in":{"in":null,"key":1}}`, `{"in":{"in":null}}`, `v.in.key`},
		{tagged, `{"key":1,"k":1}`, `{"k":1}`, `v.key`},
		{tagged, `{"key":1,"pin":1,"k":2}`, `{"key":1,"k":2}`, `v.pin`},
		{tagged, `{"key":1,"k":3}`, `{"k":3}`, `v.key`},
		{tagged, `{"key":1,"k":2,"k":1}`, `{"k":2,"k":1}`, `v.key`},
		{`{"properties":{"pay":{"x-reveal":"hr"},"n":{"x-reveal":"all"}}}`, `{"pay":1,"n":2}`, `{"n":2}`, `v.pay`},
	} {
		hide := func(m Mark) bool { return m.WriteOnly || m.Reveal == "hr" }
		kept, removed, err := compile(t, tt.schema).Strip([]byte(tt.text), hide, nil)
		var names []string
		for _, r := range removed {
			names = append(names, Problem{Path: r.Path}.Name("v"))
		}
		if string(kept) != tt.want || strings.Join(names, " ") != tt.removed || err != nil {
			t.Errorf("%s on %s: got %s, %v, %v", tt.schema, tt.text, kept, names, err)
		}
	}
	deep := strings.Repeat(`{"in":`, 300) + "{}" + strings.Repeat("}", 300)
	for _, text := range []string{`{"key":"cut`, ``, deep} {
		s := compile(t, `{"properties":{"key":{"writeOnly":true},"in":`+self+`}}`)
		if kept, _, err := s.Strip([]byte(text), func(Mark) bool { return true }, nil); err == nil {
			t.Errorf("%.20s gave %.20s", text, kept)
		}
	}
}
