//go:build stress

package interop

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func (g stressedGraphd) query(body string) reply {
	return ask(g.route(g.t.Context(), http.MethodPost, "busy/query", fmt.Sprintf(`{"query":"query q() { %s }"}`, body)))
}

func TestStressGraphLongSources(t *testing.T) {
	g := startStressedGraphd(t)
	long := "match { $d: Doc } return { " + strings.Repeat("1 ", 199_000) + "}"
	underLoad(t, g.process, graphMemoryMB, g.politeWrites("busy"), func() {
		replies := together(32, func(int) reply { return g.query(long) })
		if !slices.ContainsFunc(replies, func(r reply) bool { return r.status == http.StatusBadRequest }) {
			t.Error("no source was checked")
		}
	})
}

func TestStressGraphGroupsOfManyTotals(t *testing.T) {
	g := startStressedGraphd(t)
	g.mustLoad("", docLines(0, 50_000, 0, ""))
	var sums strings.Builder
	for i := range 150 {
		fmt.Fprintf(&sums, "sum(%d.5) ", i)
	}
	underLoad(t, g.process, graphMemoryMB, g.politeWrites("busy"), func() {
		r := g.query("match { $d: Doc } return { $d.k " + sums.String() + "} limit 1")
		if !strings.Contains(r.body, "sort_bytes") {
			t.Errorf("got %v, want a refusal for its memory", r)
		}
	})
}
