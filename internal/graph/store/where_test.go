package store

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A value may be far more common than the planner thinks. Its entities would then be read again for each key.
func TestPostgresFindsAnEntityByItsKeyAndNotByAFilter(t *testing.T) {
	g := openAt(t, newPostgres(t), `node Hut { slug: String @key  beds: I64 @index }`)
	must(g.Write(t.Context(), WriteOptions{}, func(tx *Tx) error {
		huts := make([]Entity, 2000)
		for i := range huts {
			huts[i].Values = []value.Value{strings.Repeat("a", 40) + jsonOf(i), int64(i)}
		}
		return tx.Put(g.hut, huts...)
	}))
	must(0, g.withReader(t.Context(), func(c *conn) { c.exec("ANALYZE " + table(g.hut)) }))
	beds := []Where{is(g.hut.Property("beds"), "=", int64(0))}
	exists := Where{Op: "exists", Property: model.ID, Of: g.hut, Other: model.ID, Parts: beds}
	byBeds := regexp.MustCompile(`Index Cond: .*\(` + column(g.hut, beds[0].Property) + ` = `)
	id, keys := []*model.Property{model.ID}, [][]value.Value{{"a"}, {"b"}}
	for name, sel := range map[string]Selection{
		"exists": {Type: g.hut, Where: []Where{exists}},
		"dense":  {Type: g.hut, Where: beds, Dense: true, By: id, Keys: keys},
	} {
		var p params
		sql := selector{Selection: sel, dialect: postgresDialect, view: g.head(Main).view}.from(&p, sel.Keys)
		plan := must(borrow(t.Context(), g.withReader, func(c *conn) string {
			return strings.Join(collect(c, firstText, "EXPLAIN SELECT 1 FROM "+sql, p...), "\n")
		}))
		if byBeds.MatchString(plan) {
			t.Errorf("%s finds rows by their beds:\n%s", name, plan)
		}
	}
}
