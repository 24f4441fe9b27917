package jsonpath

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	oracle "github.com/theory/jsonpath"
)

func run(text, value string) (matches []string, err error) {
	path, err := Parse(text)
	if err != nil {
		return nil, err
	}
	err = path.Select([]byte(value), func(match []byte) int {
		matches = append(matches, string(match))
		return 0
	})
	return matches, err
}

func TestMatchesInOrderWithEveryDigit(t *testing.T) {
	const value = `{"z":[9007199254740993,9007199254740992,1.10,1e400],"a'\"":{"s":"a\rb","t":"é\u0062"},"n":1.1}`
	for path, want := range map[string]string{
		`$.z[?@ == 9007199254740993]`:              `9007199254740993`,
		`$.z[?@ > 9007199254740992]`:               `9007199254740993 1e400`,
		`$.z[?@ == $.n]`:                           `1.10`,
		`$.z[?@ == 1.100000000000000000001]`:       ``,
		`$.z[?@.no <= $.none && @ < 2]`:            `1.10`,
		`$.z[::-2]`:                                `1e400 9007199254740992`,
		`$.z[-5,-1,0,4]`:                           `1e400 9007199254740993`,
		`$['a\'"'][?match(@, 'a.b') || @ == "éb"]`: `"é\u0062"`,
		`$..[?length(@) == 2]`:                     `{"s":"a\rb","t":"é\u0062"} "é\u0062"`,
		`$..[?search(@, '(')]`:                     ``,
	} {
		if got, err := run(path, value); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, %v; want %s", path, got, err, want)
		}
	}
}

func TestMalformedPaths(t *testing.T) {
	for _, path := range []string{
		``, `items`, `$.`, `$ `, `$..`, `$.a-b`,
		`$[01]`, `$[-0]`, `$[1`, `$[]`, `$[9007199254740992]`, `$['\q']`, `$...a`,
		`$[?1]`, `$[?@.* == 1]`, `$[?@.a = 1]`, `$[?length(@)]`, `$[?count(1) == 1]`, `$[?!@.a == 1]`, `$[?f(@)]`,
		`$[?match(@, 'a') == true]`, `$[?(@.a) == 1]`, `$[?(@.a]`, `$[?length`, "$" + strings.Repeat(".a", MaxLength),
	} {
		if _, err := Parse(path); err == nil {
			t.Errorf("%q was taken", path)
		}
	}
}

func TestAgreesWithALibrary(t *testing.T) {
	const value = `{"a":[1,2.5,{"a":"x","b":[3,1]},[3,1],"xy",null,true],"b":{"a":1,"b":{"a":[3,1],"b":"x"}}}`
	var decoded any
	_ = json.Unmarshal([]byte(value), &decoded)
	random := rand.New(rand.NewPCG(1, 2))
	grammar := map[byte][]string{
		'P': {"", "S", "SP", "SP"},
		'S': {".a", ".b", ".*", "..a", "..*", "[C]", "[C]", "[ C , C ]", "..[C]"},
		'C': {"'a'", `"b"`, "*", "I", "I:I", ":I", "I:", "::I", "I:I:I", "?F", "?F", "? F"},
		'I': {"0", "1", "2", "-1", "-2", "9", "-9"},
		// The library denies that nothing is <= nothing, and panics on searching it.
		'F': {"@P", "!@S", "VOV", "V O V", "V<=I", "V >= I", "!(F)", "F && F", "F||F", "match(@,'x.')", "search(@,@)"},
		'V': {"@", "@", "@.a", "@.b", "@[I]", "$.a[I]", "I", "'x'", "null", "length(V)", "count(@P)", "value(@P)"},
		'O': {"==", "!=", "<", ">"},
	}
	var expand func(rule string) string
	expand = func(rule string) (text string) {
		for _, symbol := range []byte(rule) {
			if choices := grammar[symbol]; choices != nil {
				text += expand(choices[random.IntN(len(choices))])
			} else {
				text += string(symbol)
			}
		}
		return text
	}
	matched := 0
	for range 3000 {
		text := expand("$SP")
		var want []string
		for _, match := range oracle.MustParse(text).Select(decoded) {
			encoded, _ := json.Marshal(match)
			want = append(want, string(encoded))
		}
		got, err := run(text, value)
		// The library visits the members of an object in no fixed order.
		slices.Sort(got)
		slices.Sort(want)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
		matched += min(len(got), 1)
	}
	if matched < 500 {
		t.Errorf("only %d paths matched anything", matched)
	}
}

var costly = []string{
	"$" + strings.Repeat("..*", 20),
	"$" + strings.Repeat("[*,*,*,*,*,*,*,*]", 20),
	"$..[?@..[?@..[?@..[?@..[?@..[?@.no]]]]]]",
	"$..[?search(@, '" + strings.Repeat("(x?){1000}", 10) + "y')]",
	"$..*..[?" + strings.Repeat("@ != $ && @ == @ && ", 90) + "@]",
}

func nested(items int) []byte {
	item := strings.Repeat(`{"a":[0,1,`, 15) + `"` + strings.Repeat("x", 100) + `"` + strings.Repeat(`]}`, 15)
	return []byte("[" + strings.Repeat(item+",", items) + "0]")
}

func TestCostlyPathsAreStopped(t *testing.T) {
	for _, text := range costly {
		path, err := Parse(text)
		if err == nil {
			err = path.Select(nested(20), func([]byte) int { return 0 })
		}
		if !errors.Is(err, ErrTooCostly) {
			t.Errorf("%.60s: got %v", text, err)
		}
	}
}

// BenchmarkLargestAnswer runs an ordinary path and the costly ones over 32 MiB.
func BenchmarkLargestAnswer(b *testing.B) {
	value := nested(118_000)
	for _, text := range append([]string{"$[?@.a[1] == 1]"}, costly...) {
		path, _ := Parse(text)
		b.Run(text[:15], func(b *testing.B) {
			for b.Loop() {
				_ = path.Select(value, func([]byte) int { return 0 })
			}
		})
	}
}
