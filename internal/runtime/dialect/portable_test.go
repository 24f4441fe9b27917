package dialect_test

import (
	"testing"

	"github.com/lockstep/lockstep/internal/runtime/dialect"
)

func TestPortable(t *testing.T) {
	for _, c := range []struct{ standard, input, output string }{
		{
			standard: `{"type":["string","null"],"enum":["a",null]}`,
			input:    `{"type":"string","description":"Type: string or null.","enum":["a"]}`,
			output:   `{"description":"Type: string or null. Values: \"a\"."}`,
		},
		{
			standard: `{"type":"integer","enum":[1,9007199254740993],"exclusiveMinimum":0,"description":"Size."}`,
			input:    `{"type":"integer","description":"Size.\nexclusiveMinimum: 0. Values: 1, 9007199254740993."}`,
		},
		{
			standard: `{"type":"string","format":"date","pattern":"^\\d"}`,
			input:    `{"type":"string","description":"Format: date. Pattern: ^\\d"}`,
		},
		{
			standard: `{"type":"array","prefixItems":[{}]}`,
			input:    `{"type":"array","items":{}}`,
		},
		{
			standard: `{"type":"object","required":["x"],"additionalProperties":{"type":"integer"}}`,
			input:    `{"type":"object","description":"Each further member is integer."}`,
		},
		{
			standard: `{"anyOf":[{"type":"null"},{"type":"string"},{"type":"integer"}]}`,
			input:    `{"type":"string","description":"One of: null; string; integer."}`,
			output:   `{"description":"One of: null; string; integer."}`,
		},
		{
			standard: `{"type":"object","anyOf":[
				{"type":"object","properties":{"k":{"type":"string","enum":["a"]},"x":{}},"required":["k","x"]},
				{"type":"object","properties":{"k":{"type":"string","enum":["b"]},"y":{}},"required":["k"]}]}`,
			input: `{"type":"object","description":"One of: {k: \"a\", x}; {k: \"b\", y?}.",` +
				`"properties":{"k":{"type":"string","enum":["a","b"]},"x":{},"y":{}},"required":["k"]}`,
			output: `{"type":"object","description":"One of: {k: \"a\", x}; {k: \"b\", y?}."}`,
		},
	} {
		within := func(property string) string {
			return `{"type":"object","properties":{"z":` + property + `,"a":{}},"required":["z"]}`
		}
		if c.output == "" {
			c.output = c.input
		}
		for input, want := range map[bool]string{true: c.input, false: c.output} {
			if got := dialect.Portable([]byte(within(c.standard)), input); string(got) != within(want) {
				t.Errorf("input %t:\n got %s\nwant %s", input, got, within(want))
			}
		}
	}
	const noArguments = `{"type":"object","properties":{},"additionalProperties":false}`
	if got := dialect.Portable([]byte(noArguments), true); string(got) != `{"type":"object","properties":{}}` {
		t.Errorf("a tool without arguments has %s", got)
	}
	if got := dialect.Portable(nil, false); got != nil {
		t.Errorf("no schema became %s", got)
	}
}
