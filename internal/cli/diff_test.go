package cli

import (
	"os"
	"testing"
)

func TestDiff(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, paths := range map[string]string{
		"one": "/a: {get: {}}",
		"two": "/a: {get: {}}, /b: {get: {}}",
		"bad": "/a: {get: {x-mcp: 1}}",
	} {
		document := `openapi: 3.1.0
paths: {` + paths + `}
x-mcp: {resources: [{uri: 'a:{b}', files: 'elsewhere/{b}'}]}`
		if err := os.WriteFile(name, []byte(document), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args   string
		status int
		output string
	}{
		{"one one", 0, "no changes\n"},
		{"one two", 0, "ok       get_b: tool added\n0 breaking, 1 compatible\n"},
		{"two one", 1, "BREAKING get_b: tool removed\nBREAKING HTTP GET /b: route removed\n2 breaking, 0 compatible\n"},
		{"two one --json", 1, `"subject": "get_b"`},
		{"bad absent", 1, "bad:2:27: x-mcp must be false, an entry or a list of entries, not 1\n" +
			"absent: there is no such file\n"},
		{"one two --groups none", 2, `unknown group "none"`},
		{"one", 2, "accepts 2 arg(s)"},
	} {
		expectRun(t, diffCommand(), c.args, "", c.status, c.output)
	}
}
