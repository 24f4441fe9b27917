package graph_test

import (
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/graph"
)

func TestAWriteThatASchemaChangeOvertakesIsRun(t *testing.T) {
	t.Parallel()
	var def graph.Definition
	c := loaded(t, func(s *setup) { def = s.graphs[0] }).as("admin")
	operator, err := def.Open(t.Context(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer operator.Close()

	csv := c.source("beds.csv", "slug,beds\nbog,9\n")
	writes := []string{
		`query q() { update Hut set { beds: 1 } where slug = "bog" }`,
		`query q() { update Hut set { beds: 2 } where slug = "bog" }`,
		fmt.Sprintf(`load csv %q into node:Hut mode merge header`, csv),
	}
	source := readFile(t, hutsSchema)
	for round := range 15 {
		var writing sync.WaitGroup
		for _, write := range writes {
			writing.Go(func() {
				if r := c.post("/mutate", args{"query": write}); r.status != 200 {
					t.Errorf("%s: %d %s", write, r.status, r.body)
				}
			})
		}
		source += fmt.Sprintf("node Extra%d { k: I32 @key }\n", round)
		if _, commit, err := operator.ApplySchema(t.Context(), source, false); err != nil || commit == nil {
			t.Errorf("the change gives %v, %v", commit, err)
		}
		writing.Wait()
	}
}
