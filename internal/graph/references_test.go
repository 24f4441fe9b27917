package graph_test

import (
	"strings"
	"testing"
)

// The other examples of the references need no server, and run in package gq.
func TestReferenceStatementsRunThroughTheQueryTool(t *testing.T) {
	c := loaded(t).as("admin")
	c.branch("plan/huts")
	c.resize("plan/huts", "alp", 50)
	_, rest, _ := strings.Cut(readFile(t, "../../docs/agent/changes.md"), "```gq statements")
	statements, _, _ := strings.Cut(rest, "```")
	rows := []string{
		`[{"name":"main"},{"name":"plan/huts"}]`,
		`[{"id":"alp","op":"update"}]`,
		`[{}]`,
		`[{"outcome":"fast_forward"}]`,
	}
	lines := strings.Split(strings.TrimSpace(statements), "\n")
	if len(lines) != len(rows) {
		t.Fatalf("found the statements %q, want %d", lines, len(rows))
	}
	for i, line := range lines {
		c.tool("query", args{"query": line}).is(200, `{"rows":%s}`, rows[i])
	}
}
