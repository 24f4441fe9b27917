package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// PlanSchema says what [Graph.ApplySchema] would do or refuse, and writes nothing.
func (g *Graph) PlanSchema(ctx context.Context, source string) (Plan, error) {
	return borrow(ctx, g.reading, func(c *conn) Plan {
		plan, _ := g.planSchema(c, source)
		return plan
	})
}

// ApplySchema gives the graph a new schema in one commit on main, and rewrites no
// row. The commit is nil, and nothing is written, when the plan has no steps, has
// refusals, or loses data without leave.
func (g *Graph) ApplySchema(ctx context.Context, source string, allowDataLoss bool) (plan Plan, _ *Commit, _ error) {
	commit, err := borrow(ctx, g.writing, func(c *conn) *Commit {
		var next *model.Schema
		plan, next = g.planSchema(c, source)
		if len(plan.Steps) == 0 || len(plan.Refusals) > 0 || plan.LosesData && !allowDataLoss {
			return nil
		}
		main := knownBranch(c, Main)
		tx := g.begin(c, main, main.head, "", Published)
		alter(c, tx.schema, next)
		saveSchema(c, tx.next.Commit.Version, next)
		// No entity changes, so what is held for main does not go stale.
		c.exec("UPDATE commits SET anchor = ? WHERE target = ? AND anchor = ? AND anchor > 0",
			tx.next.Commit.Version, main.key, main.Head.Version)
		return tx.finish()
	})
	return plan, commit, err
}

// planSchema also holds to the new rules every state that could still be written
// to or published.
func (g *Graph) planSchema(c *conn, source string) (Plan, *model.Schema) {
	next, err := model.Parse(source)
	fail(err)
	h := g.latestSchemas(c)
	plan := h.plan(next)
	if len(plan.Refusals) > 0 {
		return plan, next
	}
	const open = "SELECT " + snapshotColumns + ` FROM commits c WHERE version IN (
		SELECT head FROM branches UNION
		SELECT h.version FROM branches b JOIN commits h ON h.target = b.key AND h.anchor = b.head AND h.anchor > 0)
		ORDER BY version`
	for _, s := range collect(c, readSnapshot, open) {
		broken := s.brokenRule(c, h.current(), next)
		if broken == "" {
			continue
		}
		place := fmt.Sprintf("in %s commit %s", s.Commit.Kind, s.Commit.ID)
		if name := one(c, firstText, "SELECT min(name) FROM branches WHERE head = ?", s.Commit.Version); name != "" {
			place = fmt.Sprintf("on branch %q", name)
		}
		plan.Refusals = append(plan.Refusals, place+", "+broken)
	}
	return plan, next
}

// brokenRule describes the first rule that s breaks among those that next adds to
// old, or is empty. s keeps the rules of old.
func (s *Snapshot) brokenRule(c *conn, old, next *model.Schema) string {
	for _, t := range next.Types {
		was := typeNumbered(old, t.Number)
		if was == nil || s.Count(t) == 0 {
			continue
		}
		var args params
		entities := " FROM " + table(t) + " r WHERE " + s.view.visible(t, "r", &args)
		for _, p := range t.Properties {
			if before := propertyNumbered(was, p.Number); p.Type.Nullable || before != nil && !before.Type.Nullable {
				continue
			}
			for row := range c.rows("SELECT id"+entities+" AND "+column(t, p)+" IS NULL LIMIT 1", args...) {
				return fmt.Sprintf("%s %.200q has no %s, which the schema requires", t.Name, text(row[0]), p.Name)
			}
		}
		for _, added := range extraConstraints(t, was) {
			if added.kind != "@unique" {
				continue
			}
			list := columns(t, "", added.tuple)
			sql := "SELECT min(id), max(id)" + entities + " AND " + strings.ReplaceAll(list, ",", " IS NOT NULL AND") +
				" IS NOT NULL GROUP BY " + list + " HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
			for row := range c.rows(sql, args...) {
				return fmt.Sprintf("%s %.200q and %.200q break %s", t.Name, text(row[0]), text(row[1]), added)
			}
		}
	}
	return ""
}
