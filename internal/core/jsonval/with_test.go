package jsonval

import "testing"

func TestWith(t *testing.T) {
	for _, tt := range []struct{ object, value, want string }{
		{``, `1`, `{"a":1}`},
		{`null`, `1`, `{"a":1}`},
		{`{"b": 1.0}`, `1`, `{"b":1.0,"a":1}`},
		{`{"\u0061":0,"b":2,"a":3}`, `1`, `{"a":1,"b":2}`},
		{`{"a":0,"b":2,"a":3}`, ``, `{"b":2}`},
	} {
		var value []byte
		if tt.value != "" {
			value = []byte(tt.value)
		}
		if got := With([]byte(tt.object), "a", value); string(got) != tt.want {
			t.Errorf("%s with %q is %s, want %s", tt.object, tt.value, got, tt.want)
		}
	}
}
