package store

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A Where is a condition on an entity, in the logic of SQL. Its values have their
// property's own type, and none is null.
type Where struct {
	// Property may also be [model.ID], [model.Src] or [model.Dst].
	Property *model.Property
	// Op is one of = != < <= > >=, "contains", "in" with a list as Value, "is null" or
	// "is not null". Or it is "and", "or" or "not", which take only Parts. Or it is "exists":
	// an entity of the type Of has the value of Property in Other, and meets all of Parts.
	Op    string
	Value value.Value
	// Other, unless it is nil, is compared in place of Value.
	Other *model.Property
	Parts []Where
	Of    *model.EntityType
}

var comparisons = []string{"=", "!=", "<", "<=", ">", ">="}

// Served reports whether an index of a type can find the entities that meet w.
func (w Where) Served(t *model.EntityType) bool {
	return w.Op != "!=" && w.Other == nil && slices.Contains(comparisons, w.Op) && t.LeadsIndex(w.Property)
}

// A clause writes conditions for the entities of one view.
type clause struct {
	*dialect
	view view
	*params
}

// and returns what adds conditions to a WHERE clause about the table r. With indexed,
// the planner may find the rows by those that are [Where.Served].
func (c clause) and(t *model.EntityType, indexed bool, all ...Where) (sql string) {
	for _, w := range all {
		switch {
		case !indexed:
			sql += c.andThen(t, "r", w)
		case w.Served(t):
			sql += " AND " + c.compare(t, w.Property, "r.", w.Op, func() string { return c.bind(w.Value) })
		default:
			sql += " AND " + c.condition(t, "r", w)
		}
	}
	return sql
}

// andThen adds a condition on rows that are found by a key, in a form that no index serves.
// PostgreSQL might otherwise go through all that meet the condition for each key.
func (c clause) andThen(t *model.EntityType, alias string, w Where) string {
	return " AND (" + c.condition(t, alias, w) + ") IS TRUE"
}

func (c clause) condition(t *model.EntityType, alias string, w Where) string {
	of := func(p *model.Property) string { return c.unindexed + alias + "." + column(t, p) }
	switch {
	case w.Op == "not":
		return "NOT (" + c.condition(t, alias, w.Parts[0]) + ")"
	case w.Op == "and" || w.Op == "or":
		parts := make([]string, len(w.Parts))
		for i, part := range w.Parts {
			parts[i] = c.condition(t, alias, part)
		}
		return "(" + strings.Join(parts, " "+w.Op+" ") + ")"
	case w.Op == "exists":
		inner := alias + "r"
		sql := table(w.Of) + " " + inner + " WHERE " + c.view.visible(w.Of, inner, c.params) +
			" AND " + inner + "." + column(w.Of, w.Other) + " = " + of(w.Property)
		for _, part := range w.Parts {
			sql += c.andThen(w.Of, inner, part)
		}
		// Written as EXISTS, this could become a join.
		return "(SELECT 1 FROM " + sql + " LIMIT 1) IS NOT NULL"
	case w.Op == "contains":
		return c.position + "(" + of(w.Property) + ", " + c.bind(w.Value) + ") > 0"
	case w.Op == "in":
		return of(w.Property) + " IN (" + bindAll(c.params, "?", value.Items(w.Value)) + ")"
	case w.Other != nil:
		return of(w.Property) + " " + w.Op + " " + of(w.Other)
	case w.Value != nil:
		return of(w.Property) + " " + w.Op + " " + c.bind(w.Value)
	}
	return of(w.Property) + " " + w.Op
}
