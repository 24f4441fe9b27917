package agree_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/remote/agree"
	"github.com/lockstep/lockstep/internal/remote/client"
	"github.com/lockstep/lockstep/internal/remote/toollist"
)

// canned answers every call with its JSON, and refuses if that has a status.
type canned struct {
	answer string
	calls  int
}

func (*canned) Tools() []toollist.Tool {
	return []toollist.Tool{{Name: "read", ReadOnly: true}, {Name: "write"}}
}

func (c *canned) Call(_ context.Context, tool string, _ any) (*client.Result, error) {
	c.calls++
	if strings.HasPrefix(c.answer, `{"status":404`) {
		result := &client.Result{Content: []client.Content{{Text: c.answer}}}
		return nil, &client.RefusalError{Tool: tool, Status: 404, Code: "not_found", Result: result}
	}
	return &client.Result{Structured: []byte(c.answer)}, nil
}

func TestRun(t *testing.T) {
	const (
		pair    = `{"at":1,"nodes":[{"id":"a","hops":1},{"id":"b","hops":2}]}`
		missing = `{"status":404,"error":{"error":"no such id","code":"not_found"}}`
	)
	both := []string{"nodes.id", "nodes.hops"}
	later := strings.Replace(pair, `"at":1`, `"at":2`, 1)
	const unmatched = ": matches nothing on either side; if that is right, list it under empty"
	tests := []struct {
		name, left, right string
		call              agree.Call
		want              []string
	}{
		{name: "key order is no difference", left: `{"a":1,"b":2}`, right: `{"b":2,"a":1}`},
		{name: "whole results by default", left: pair, right: later, want: []string{"at: L has 1, R has 2"}},
		{name: "only the parts named", left: pair, right: later, call: agree.Call{Compare: both}},
		{name: "null is not absent", left: `{"a":null}`, right: `{}`, want: []string{"a: only L has null"}},
		{
			name: "the last digit counts",
			left: `{"n":9007199254740993}`, right: `{"n":9007199254740992}`,
			want: []string{"n: L has 9007199254740993, R has 9007199254740992"},
		},
		{
			name: "a dropped element",
			left: pair, right: `{"nodes":[{"id":"b","hops":2}]}`,
			call: agree.Call{Compare: both},
			want: []string{`nodes: only L has {"hops":1,"id":"a"}`},
		},
		{
			name: "a repeated element",
			left: `{"a":[1]}`, right: `{"a":[1,1]}`,
			call: agree.Call{Unordered: true},
			want: []string{"a: only R has 1"},
		},
		{
			name: "order counts",
			left: `{"a":[1,2]}`, right: `{"a":[2,1]}`,
			want: []string{"a[0]: L has 1, R has 2", "a[1]: L has 2, R has 1"},
		},
		{
			name: "unless unordered",
			left: `{"a":[[1,2],[3]]}`, right: `{"a":[[3],[2,1]]}`,
			call: agree.Call{Unordered: true},
		},
		{
			name: "an element's parts stay together",
			left: pair, right: `{"nodes":[{"id":"a","hops":2},{"id":"b","hops":1}]}`,
			call: agree.Call{Compare: both, Unordered: true},
			want: []string{
				`nodes: only L has {"hops":1,"id":"a"}`,
				`nodes: only R has {"hops":1,"id":"b"}`,
				`nodes: only R has {"hops":2,"id":"a"}`,
				`nodes: only L has {"hops":2,"id":"b"}`,
			},
		},
		{
			name: "a name with a dot",
			left: `{"a.b":1}`, right: `{"a.b":2}`,
			call: agree.Call{Compare: []string{"a.b"}},
			want: []string{"a.b: L has 1, R has 2"},
		},
		{
			name: "a misspelt selector",
			left: pair, right: pair,
			call: agree.Call{Compare: []string{"nodes.id", "nodes.hop"}},
			want: []string{"nodes.hop" + unmatched},
		},
		{
			name: "an empty list is nothing",
			left: `{"nodes":[]}`, right: `{"nodes":[]}`,
			call: agree.Call{Compare: []string{"nodes"}},
			want: []string{"nodes" + unmatched},
		},
		{
			name: "nothing, as expected",
			left: `{"nodes":[]}`, right: `{"nodes":[]}`,
			call: agree.Call{Compare: both, Empty: both},
		},
		{
			name: "something, against expectation",
			left: pair, right: pair,
			call: agree.Call{Empty: []string{"nodes"}},
			want: []string{
				"nodes: the file expects nothing, and L has 2",
				"nodes: the file expects nothing, and R has 2",
			},
		},
		{
			name: "refused on both sides",
			left: missing, right: missing,
			want: []string{"L: read was refused: " + missing, "R: read was refused: " + missing},
		},
		{
			name: "an expected refusal",
			left: missing, right: strings.Replace(missing, "id", "argument", 1),
			call: agree.Call{Status: 404},
		},
		{
			name: "a refusal that does not come",
			left: missing, right: pair,
			call: agree.Call{Status: 404},
			want: []string{"R: read succeeded, and the file expects status 404"},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			check := agree.Check{Sides: [2]agree.Side{
				{Name: "L", Client: &canned{answer: tt.left}},
				{Name: "R", Client: &canned{answer: tt.right}},
			}}
			tt.call.Tool = "read"
			got := check.Run(t.Context(), tt.call)
			if !reflect.DeepEqual(got.Reasons, tt.want) || (got.Verdict == agree.Agree) != (tt.want == nil) {
				t.Errorf("%s %q, want %q", got.Verdict, got.Reasons, tt.want)
			}
		})
	}
}

func TestWritesNeedConsent(t *testing.T) {
	server := &canned{answer: "{}"}
	check := agree.Check{Sides: [2]agree.Side{{Client: server}, {Client: server}}}
	if got := check.Run(t.Context(), agree.Call{Tool: "write"}); got.Verdict != agree.Skipped || server.calls != 0 {
		t.Errorf("without consent: %s after %d calls", got.Verdict, server.calls)
	}
	check.Write = true
	if got := check.Run(t.Context(), agree.Call{Tool: "write"}); got.Verdict != agree.Agree || server.calls != 2 {
		t.Errorf("with consent: %s after %d calls", got.Verdict, server.calls)
	}
}

func load(t *testing.T, text string) ([]agree.Call, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "calls.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return agree.Load(path)
}

func TestLoad(t *testing.T) {
	const file = `calls:
- tool: get
  arguments: {id: 123456789012345678901, on: 2020-01-02}
  compare: a.b
  empty: [c]
  unordered: true
  status: 404`
	got, err := load(t, "\ufeff"+strings.ReplaceAll(file, "\n", "\r\n"))
	want := []agree.Call{{
		Name: "get", Tool: "get", Arguments: []byte(`{"id":123456789012345678901,"on":"2020-01-02"}`),
		Compare: []string{"a.b"}, Empty: []string{"c"}, Unordered: true, Status: 404,
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("calls = %+v, %v", got, err)
	}
	for text, want := range map[string]string{
		"":                                  "the file is empty",
		"calls: []":                         "the file has no calls",
		"calls:\n- {tool: a, compar: [x]}":  `calls.yaml:2:13: unknown key "compar"; the nearest is "compare"`,
		"calls:\n- {name: a}":               "the call names no tool",
		"calls:\n- {tool: a, compare: []}":  "compare takes selectors",
		"calls:\n- {tool: a, status: 200}":  "status must be that of a refusal",
		"calls:\n- {tool: a, arguments: 1}": "arguments must be",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", text, err, want)
		}
	}
}
