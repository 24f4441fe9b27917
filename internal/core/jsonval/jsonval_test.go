package jsonval

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDecodeKeepsDigitsAndText(t *testing.T) {
	const text = `{"a":[9223372036854775807,1.50,1e3,-0],"b":"<é\n>","c":null,"d":true}`
	v, err := Decode([]byte(" " + text + "\r\n"))
	if got := string(Append(nil, v)); err != nil || got != text {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestDecodeRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":1,"a":2}`:              `duplicate key "a"`,
		`{"x":[{"a":1,"\u0061":2}]}`: `duplicate key "a"`,
		`{"a":1e9999999}`:            "exponent is beyond 400",
		`{"a":1e-401}`:               "exponent is beyond 400",
		`{"a":1} x`:                  "text follows",
		`{"a":`:                      "unexpected EOF",
		"{\"a\":\"\xff\"}":           "invalid UTF-8",
		`{"a":"\ud8"}`:               "invalid escape",
		`{"a":01}`:                   "invalid number 01 at byte 5",
		`{"a":[1,]}`:                 "invalid character ']' at byte 8",

		`{"a":` + strings.Repeat("9", MaxNumberLength+1) + `}`:                        "longer than 128",
		`{"a":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + `}`: "deeper than 64",
	} {
		_, err := Decode([]byte(text))
		_, membersErr := DecodeMembers([]byte(text))
		for _, err := range []error{err, membersErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40s: got %v, want %q", text, err, want)
			}
		}
	}
	if _, err := Decode([]byte(strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth))); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func TestParseNumber(t *testing.T) {
	for text, want := range map[string]bool{
		"7": true, "-7": true, "7.0": true, "1e2": true, "0": true,
		"007": false, "+7": false, " 7": false, "7 ": false, "": false, "-": false, "1e999": false, "NaN": false,
	} {
		if _, got := ParseNumber(text); got != want {
			t.Errorf("ParseNumber(%q) = %t", text, got)
		}
	}
}

// What is accepted must read as the standard library reads it.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"a" : [1,"\u00e9",{"b":null}] , "c":-1.5e3}`))
	f.Add([]byte(`{"a":1,}`))
	f.Add([]byte(`["cut \ud83d","\ud83dx\ude00","\ud83d\ude00\ud83d\u0041",true,false,-0.0E+1,"é\/"]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := Decode(data)
		members, membersErr := DecodeMembers(data)
		if _, isObject := got.(map[string]any); (err == nil && isObject) != (membersErr == nil) {
			t.Fatalf("Decode: %v; DecodeMembers: %v", err, membersErr)
		}
		if err != nil {
			syntax := strings.HasPrefix(err.Error(), "invalid") || strings.Contains(err.Error(), "at byte")
			if syntax && json.Valid(data) && utf8.Valid(data) {
				t.Fatalf("refused valid JSON: %v", err)
			}
			return
		}
		var want any
		d := json.NewDecoder(bytes.NewReader(data))
		d.UseNumber()
		if err := d.Decode(&want); err != nil || !json.Valid(data) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, want %#v, %v", got, want, err)
		}
		for _, m := range members {
			if v, err := Decode(m.Raw); err != nil || !reflect.DeepEqual(v, m.Value) {
				t.Fatalf("member %q has the text %q", m.Name, m.Raw)
			}
		}
	})
}
