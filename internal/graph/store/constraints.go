package store

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// The kinds of violation, named as a merge reports them.
const (
	divergentInsert      = "divergent_insert"
	divergentUpdate      = "divergent_update"
	deleteVsUpdate       = "delete_vs_update"
	orphanEdge           = "orphan_edge"
	uniqueViolation      = "unique_violation"
	cardinalityViolation = "cardinality_violation"
	valueViolation       = "value_constraint_violation"
)

// A Violation is a rule that one entity breaks. It is the cause of a refused
// write, and an item of a refused merge. For @card it names the edge type and
// the source node's id.
type Violation struct {
	Kind       string     `json:"kind"`
	EntityKind model.Kind `json:"entity_kind"`
	Type       string     `json:"type_name"`
	ID         string     `json:"entity_id"`
	Message    string     `json:"message"`
}

func violation(kind string, t *model.EntityType, id, format string, args ...any) *Violation {
	message := fmt.Sprintf("%s %.200q: ", t.Name, id) + fmt.Sprintf(format, args...)
	return &Violation{kind, t.Kind, t.Name, id, message}
}

func (v *Violation) Error() string { return v.Message }

func (v *Violation) refusal() *Error { return &Error{Code: Invalid, Message: v.Message, Cause: v} }

// leave and enter note a state of an entity that the write ends or begins.
func (p *pending) leave(e *Entity) {
	delete(p.broken, e.ID)
	if p.t.Card != nil {
		p.sources[e.From] = true
	}
}

func (tx *Tx) enter(p *pending, e *Entity) {
	if v := checkValues(p.t, e); v != nil {
		p.broken[e.ID] = v
	}
	if p.t.Card != nil {
		p.sources[e.From] = true
	}
	for edge, end := range edgesAt(tx.schema, p.t) {
		if end == model.Src && edge.Card != nil && edge.Card.Min > 0 {
			tx.table(edge).sources[e.ID] = true
		}
	}
}

func checkValues(t *model.EntityType, e *Entity) *Violation {
	for _, r := range t.Ranges {
		p, v := r.Property, e.field(r.Property)
		if v == nil {
			continue
		}
		low := r.Min != "" && value.Compare(v, bound(p, r.Min)) < 0
		high := r.Max != "" && value.Compare(v, bound(p, r.Max)) > 0
		if low || high {
			return violation(valueViolation, t, e.ID,
				"%s is %s, outside @range %s..%s", p.Name, value.Text(p.Type, v), r.Min, r.Max)
		}
	}
	for _, c := range t.Checks {
		if s, ok := e.field(c.Property).(string); ok && !c.Pattern.MatchString(s) {
			return violation(valueViolation, t, e.ID, "%s does not match @check %q", c.Property.Name, c.Pattern)
		}
	}
	return nil
}

// bound rounds a limit as the property's values are, so that the limit itself passes.
func bound(p *model.Property, text string) value.Value {
	if !p.Type.Integer() {
		if v, err := value.FromText(p.Type, text); err == nil {
			return v
		}
	}
	return value.Number(text)
}

// check reports every violation in the final state. It looks only at what the write
// touched. report must not use the database.
func (tx *Tx) check(report func(*Violation)) {
	for _, p := range tx.tables {
		if p == nil {
			continue
		}
		for _, id := range slices.Sorted(maps.Keys(p.broken)) {
			report(p.broken[id])
		}
		if p.edits > 0 {
			tx.checkEndpoints(p, report)
			tx.checkUnique(p, report)
		}
		tx.checkCard(p, report)
	}
}

// newRows selects from the rows that the write added and kept, under the alias r.
func (tx *Tx) newRows(p *pending, args *params) string {
	return " FROM " + table(p.t) + " r WHERE r.row > " + args.bind(p.lastRow) + " AND r.died = " + tx.c.alive
}

// find is null unless the final state has an entity of t with that id.
func (tx *Tx) find(t *model.EntityType, id string, args *params) string {
	visible := tx.next.view.visible(t, "n", args)
	return "(SELECT 1 FROM " + table(t) + " n WHERE n.id = " + id + " AND " + visible + " LIMIT 1)"
}

// edgesAt yields each edge type with each end of it at which nodes of t stand.
func edgesAt(schema *model.Schema, t *model.EntityType) iter.Seq2[*model.EntityType, *model.Property] {
	return func(yield func(*model.EntityType, *model.Property) bool) {
		for _, edge := range schema.Types {
			if edge.From == t && !yield(edge, model.Src) || edge.To == t && !yield(edge, model.Dst) {
				return
			}
		}
	}
}

func endpoint(edge *model.EntityType, end *model.Property) (name string, node *model.EntityType) {
	if end == model.Src {
		return "from", edge.From
	}
	return "to", edge.To
}

// checkEndpoints looks at new edges, and at those of the nodes that were removed.
func (tx *Tx) checkEndpoints(p *pending, report func(*Violation)) {
	orphan := func(edge *model.EntityType, id string, end *model.Property, nodeID value.Value) {
		name, node := endpoint(edge, end)
		report(violation(orphanEdge, edge, id, "%s names %s %.200q, which would not exist", name, node.Name, nodeID))
	}
	for edge, end := range edgesAt(tx.schema, p.t) {
		tx.eachEdgeAt(edge, end, p.uprooted, func(rows []*row) {
			for _, r := range rows {
				orphan(edge, r.ID, end, r.field(end))
			}
		})
	}
	if p.t.Kind != model.Edge {
		return
	}
	for _, end := range []*model.Property{model.Src, model.Dst} {
		var args params
		_, node := endpoint(p.t, end)
		sql := "SELECT r.id, r." + end.Name + tx.newRows(p, &args) + " AND " + tx.find(node, "r."+end.Name, &args) +
			" IS NULL ORDER BY r.row"
		for r := range tx.c.rows(sql, args...) {
			orphan(p.t, text(r[0]), end, r[1])
		}
	}
}

func (tx *Tx) checkUnique(p *pending, report func(*Violation)) {
	t := p.t
	for _, tuple := range t.Unique {
		var args params
		other := "SELECT o.id FROM " + table(t) + " o WHERE o.row != r.row AND " + tx.next.view.visible(t, "o", &args)
		for _, field := range tuple {
			other += " AND " + tx.c.compare(t, field, "o.", "=", func() string { return "r." + column(t, field) })
		}
		sql := "SELECT id, other FROM (SELECT r.row, r.id, (" + other + " LIMIT 1) AS other" + tx.newRows(p, &args) +
			") found WHERE other IS NOT NULL ORDER BY row"
		for r := range tx.c.rows(sql, args...) {
			report(violation(uniqueViolation, t, text(r[0]),
				"@unique(%s) is the same as that of %.200q", strings.Join(model.Names(tuple), ", "), text(r[1])))
		}
	}
}

func (tx *Tx) checkCard(p *pending, report func(*Violation)) {
	card := cardOf(p.t)
	if card.Min == 0 && card.Max < 0 {
		return
	}
	// Counting stops once the answer is clear, so a node of high degree costs no more.
	enough := strconv.FormatInt(max(card.Min, min(card.Max, math.MaxInt64-1)+1), 10)
	for sources := range inBatches(slices.Sorted(maps.Keys(p.sources)), 1) {
		var args params
		edges := "SELECT 1 FROM " + table(p.t) + " e WHERE e.src = k.column1 AND " +
			tx.next.view.visible(p.t, "e", &args) + " LIMIT " + enough
		sql := "SELECT k.column1, (SELECT count(*) FROM (" + edges + ") edges) FROM (VALUES " +
			bindAll(&args, "(?)", sources) + ") k WHERE " + tx.find(p.t.From, "k.column1", &args) + " IS NOT NULL"
		for r := range tx.c.rows(sql, args...) {
			limit := fmt.Sprintf("allows at most %d", card.Max)
			if n := integer(r[1]); n < card.Min {
				limit = fmt.Sprintf("needs at least %d", card.Min)
			} else if card.Max < 0 || n <= card.Max {
				continue
			}
			source := text(r[0])
			report(&Violation{cardinalityViolation, model.Edge, p.t.Name, source,
				fmt.Sprintf("@card of %s %s edges from %s %.200q", p.t.Name, limit, p.t.From.Name, source)})
		}
	}
}

// Concerns reports whether e, an entity of the violation's type, has a part in it.
func (v *Violation) Concerns(e Entity) bool {
	if v.Kind == cardinalityViolation {
		return e.From == v.ID
	}
	return e.ID == v.ID
}
