package gq

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
)

func TestAMutationHasABudget(t *testing.T) {
	t.Parallel()
	g := people(t, 200)
	limits := &g.compiler.engine.Limits
	limits.Examined, limits.Matched = 1000, 100
	head := g.head().Commit.ID
	for statement, resource := range map[string]string{
		`update P set { age: 1 } where name >= "p" `:    "matched_rows",
		`update P set { age: 1 } where age = -1 `:       "examined_rows",
		`delete P where bio contains "no such valley" `: "examined_rows",
	} {
		_, err := g.write(strings.Repeat(statement, 100), ``)
		if got := refusal[model.LimitError](t, err).Resource; got != resource || g.head().Commit.ID != head {
			t.Errorf("%s\ngot %v, want %s and no commit", statement, err, resource)
		}
	}
	g.affect(strings.Repeat(`update P set { age: 1 } where age >= 0 `, 2), ``, 200, 0)
	g.affect(strings.Repeat(`update P set { age: 2 } where name = "p0000001" and age > 0 `, 100), ``, 1, 0)
}

// The first statement breaks a constraint, so a limit is named only if none has run.
func TestAMutationThatMustPassItsBudgetDoesNotStart(t *testing.T) {
	t.Parallel()
	var data strings.Builder
	for k := range 200 {
		fmt.Fprintf(&data, `{"type":"N","data":{"k":%d,"plain":%d,"indexed":%d}}`+"\n", k, k, k)
	}
	const schema = `node N { k: I32 @key  plain: I32  indexed: I32 @index  tier: I32?  @range(plain, 0..500) }`
	g := newGraph(t, schema, data.String())
	limits := &g.compiler.engine.Limits
	limits.Examined, limits.Matched = 5000, 100
	for _, tt := range []struct {
		statement string
		times     int
		resource  string
	}{
		{`update N set { plain: 1 } where plain >= 0 `, 1500, "examined_rows"},
		{`update N set { plain: 1 } where k != -1 `, 1500, "examined_rows"},
		{`update N set { plain: 1 } where tier is null `, 1500, "examined_rows"},
		{`update N set { plain: 1 } where true `, 1500, "examined_rows"},
		{`update N set { plain: 1 } where plain >= 0 `, 3, "matched_rows"},
		{`update N set { indexed: 1 } where indexed >= 0 `, 1500, "matched_rows"},
	} {
		_, err := g.write(`update N set { plain: 501 } where k = 0 `+strings.Repeat(tt.statement, tt.times), ``)
		if got := refusal[model.LimitError](t, err).Resource; got != tt.resource {
			t.Errorf("%d times %s\ngot %v, want %s", tt.times, tt.statement, err, tt.resource)
		}
	}
	// Each of these would match much on its own, but the earlier ones leave it little.
	var tiers, deletes strings.Builder
	for least := 180; least >= 0; least -= 20 {
		fmt.Fprintf(&tiers, `update N set { tier: %d } where tier is null and plain >= %d `, least, least)
	}
	g.affect(tiers.String(), ``, 200, 0)
	g.affect(strings.Repeat(`update N set { tier: -1 } where tier >= 0 or plain < 0 `, 10), ``, 200, 0)
	for below := 5; below <= 200; below += 5 {
		fmt.Fprintf(&deletes, `delete N where plain < %d `, below)
	}
	g.affect(deletes.String(), ``, 200, 0)
}

func TestAReadInIndexOrderEndsAtItsLimit(t *testing.T) {
	var data strings.Builder
	for _, k := range strings.Fields("3 1 4 15 9 2 6 5 35 8 97 93 23 84 62 64 33 83 27 95") {
		data.WriteString(`{"type":"N","data":{"k":` + k + `,"digits":` + string(rune('0'+len(k))) + "}}\n")
	}
	g := newGraph(t, `node N { k: I32 @key  digits: I32 @index }`, data.String())
	g.expect(`match { $n: N } return { $n.k } order { $n.digits desc, $n.k } limit 2`, ``, `15 23`)
	g.mayExamine(5)
	g.expect(`match { $n: N } return { $n.k } order { $n.k desc } limit 2`, ``, `97 95`)
}
