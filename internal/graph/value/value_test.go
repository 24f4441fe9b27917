package value

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/graph/model"
)

func schemaOf(t *testing.T, body string) *model.EntityType {
	t.Helper()
	s, err := model.Parse("node N {" + body + "}")
	if err != nil {
		t.Fatal(err)
	}
	return s.Types[0]
}

func TestJSONForms(t *testing.T) {
	// An empty want is a refusal.
	for _, c := range []struct{ typ, in, want string }{
		{"I32", "2147483647", "2147483647"},
		{"I32", "2147483648", ""},
		{"I32", `"-7"`, "-7"},
		{"I32", "7.0", "7"},
		{"I32", "1e3", "1000"},
		{"I32", "7.5", ""},
		{"I32", `"0x10"`, ""},
		{"I32", "null", ""},
		{"I32?", "null", "null"},
		{"I32", "true", ""},
		{"I64", "-9223372036854775808", "-9223372036854775808"},
		{"I64", "9223372036854775808", ""},
		{"I64", "1e999999999", ""},
		{"U32", "-1", ""},
		{"U32", "4294967296", ""},
		{"U64", "-1", ""},
		{"U64", "18446744073709551615", "18446744073709551615"},
		{"U64", "18446744073709551616", ""},
		{"F32", "0.1", "0.1"},
		{"F32", "16777217", "16777216"},
		{"F32", "1e39", ""},
		{"F64", "5", "5"},
		{"F64", "-0.0", "0"},
		{"F64", "1e309", ""},
		{"F64", `"1.5"`, ""},
		{"Bool", "false", "false"},
		{"Bool", `"true"`, ""},
		{"Bool", "1", ""},
		{"String", `"a\u0000\"é"`, `"a\u0000\"é"`},
		{"String", "1", ""},
		{"enum(a, b)", `"b"`, `"b"`},
		{"enum(a, b)", `"B"`, ""},
		{"Date", `"2031-05-09"`, `"2031-05-09"`},
		{"Date", "-1", `"1969-12-31"`},
		{"Date", `"1969-12-31T23:00:00Z"`, ""},
		{"Date", `"2031-05-09T23:00:00-02:00"`, ""},
		{"Date", `"2031-02-30"`, ""},
		{"Date", "2932897", ""},
		{"Date", `"0000-01-01"`, `"0000-01-01"`},
		{"Date", `"20310509"`, ""},
		{"Date", `"2031"`, ""},
		{"DateTime", `"2031-05-09t10:00:00.123000+02:00"`, `"2031-05-09T08:00:00.123Z"`},
		{"DateTime", "1500", `"1970-01-01T00:00:01.500Z"`},
		{"DateTime", `"2016-12-31 23:59:59Z"`, `"2016-12-31T23:59:59.000Z"`},
		{"DateTime", `"2031-05-09T08:00:00"`, ""},
		{"DateTime", `"20310509"`, ""},
		{"[String]", `["a", ""]`, `["a",""]`},
		{"[String]", "[]", "[]"},
		{"[String]", "[null]", ""},
		{"[String]", `"a"`, ""},
		{"[U64]", `[1, "18446744073709551615"]`, "[1,18446744073709551615]"},
		{"[Date]", "[0]", `["1970-01-01"]`},
		{"[Bool]", "[true]", "[true]"},
		{"Vector(2)", "[0.1, 2]", "[0.1,2]"},
		{"Vector(2)", "[1]", ""},
		{"Vector(1)", "[1e39]", ""},
		{"Vector(1)", `["1"]`, ""},
		{"Blob", `"base64:aGk="`, `"base64:aGk="`},
		{"Blob", `"base64:"`, `"base64:"`},
		{"Blob", `"base64:!"`, ""},
		{"Blob", `"s3://a"`, `{"uri":"s3://a"}`},
	} {
		typ, got := schemaOf(t, "p: "+c.typ).Properties[0].Type, ""
		v, err := FromJSON(typ, jsontext.Value(c.in))
		if err == nil {
			got = string(AppendJSON(nil, typ, v))
		}
		if got != c.want {
			t.Errorf("%s from %s: got %q (%v), want %q", c.typ, c.in, got, err, c.want)
		}
	}
}

func TestFloatTextIsDecimal(t *testing.T) {
	for _, text := range []string{"NaN", "inf", "-Infinity", "0x1p2", "1_0", "1,5"} {
		if v, err := FromText(model.Type{Scalar: model.F64}, text); err == nil {
			t.Errorf("%s was read as %v", text, v)
		}
	}
}

func TestCompareIsExactAcrossNumberForms(t *testing.T) {
	ascending := []Value{
		nil, -1.5, int64(0), 9007199254740992.0, int64(9007199254740993), Uint(1 << 63), Uint(1<<64 - 1), 1e20,
	}
	for i, a := range ascending {
		for j, b := range ascending {
			if got, want := Compare(a, b), min(max(i-j, -1), 1); got != want {
				t.Errorf("Compare(%v, %v) = %d, want %d", a, b, got, want)
			}
		}
	}
}

func TestKey(t *testing.T) {
	values := []Value{`a"b`, int64(1)}
	for body, want := range map[string]string{
		"s: String @key d: Date":       `a"b`,
		"s: String d: Date @key":       "1970-01-02",
		"s: String b: Bool @key(b, s)": `["true","a\"b"]`,
	} {
		if got := Key(schemaOf(t, body), "", "", values); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestStoredBlobShowsItsSummary(t *testing.T) {
	got := string(AppendJSON(nil, model.Type{Scalar: model.Blob}, Managed([]byte("hi")).Value()))
	if !strings.HasPrefix(got, `{"size":2,"etag":"\"8f4343`) || !strings.HasSuffix(got, `7aa4\""}`) {
		t.Errorf("got %s", got)
	}
}
