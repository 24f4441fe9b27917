package graph_test

import (
	"strings"
	"testing"
)

func TestAStoredQueryThatDoesNotCompileFailsAlone(t *testing.T) {
	t.Parallel()
	const broken = "query peaks() {\n match { $p: Peak } return { $p } }"
	c := loaded(t, func(cfg *setup) {
		cfg.graphs[0].Queries = append(cfg.graphs[0].Queries, tempFile(t, "peaks.gq", broken))
	}).as("admin")
	const why = `peaks.gq: line 2, column 14: unknown node type "Peak"; the nearest is "Hut"`
	if log := c.log.take(); !strings.Contains(log, "peaks.gq: line 2") {
		t.Errorf("the log lacks a warning: %s", log)
	}
	c.post("/queries/ends", nil).is(200, `{"row_count":1}`)
	c.post("/queries/peaks", nil).refused(409, "conflict", why)
	c.get("/queries").is(200, `{"unavailable":[{"name":"peaks","error":%q}]}`, why)
}
