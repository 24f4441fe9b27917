package graph_test

import (
	"net/http"
	"strings"
	"testing"
)

// An answer over 1 MiB is streamed, and must read like any other.
func TestALargeAnswerHasTheFormOfASmallOne(t *testing.T) {
	t.Parallel()
	const read = `query notes() { match { $h: Hut { slug: "elm" } } return { $h.notes as notes, [] as none } }`
	stored := tempFile(t, "notes.gq", read)
	c := start(t, func(cfg *setup) { cfg.graphs[0].Queries = []string{stored} }).as("admin")
	answers := func(notes string) (all string) {
		line := `{"type":"Hut","data":{"slug":"elm","grade":"basic","pos":[0,0],"notes":"` + notes + `"}}`
		commit := c.send(http.MethodPost, "/graphs/huts/load/ndjson?mode=merge", "application/x-ndjson", line).commit()
		for _, r := range []reply{c.post("/query", args{"query": read}), c.post("/queries/notes", nil)} {
			all += r.header.Get("Content-Type") + r.is(200, `{"row_count":1}`).body
		}
		return strings.ReplaceAll(strings.ReplaceAll(all, notes, "NOTES"), commit, "COMMIT")
	}
	if small, large := answers("<é>"), answers("<é>"+strings.Repeat("x", 1<<20)); small != large {
		t.Errorf("got %.1000s, want %s", large, small)
	}
	c.tool("query", args{"query": read}).refused(0, "result_too_large", "")
}
