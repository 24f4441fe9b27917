package check

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
)

// NoLimit is the limit of a read that states none.
const NoLimit = math.MaxInt64

// A Read is a checked match with what it returns.
type Read struct {
	Match   *Block
	Columns []Column
	// Distinct removes repeated rows.
	Distinct bool
	// Aggregates holds those over groups, if any. Group is then the columns without one.
	Aggregates, Group []*Expr
	// Order holds the keys that were written, and Ties those that decide after them.
	Order, Ties []Key
	Limit       int64
	// Calls holds the search and ranking calls, each after those within it.
	Calls []*Expr
	// Slots is the length of a row.
	Slots int
}

// A Column is one item of a return.
type Column struct {
	Name string
	Expr *Expr
	// Shown holds the properties that a bare node gives beside its id.
	Shown []*Expr
}

// A Key is one key of an order.
type Key struct {
	Expr       *Expr
	Descending bool
}

// Outputs returns the expressions of the columns, then those of the keys.
func (r *Read) Outputs() []*Expr {
	var all []*Expr
	for _, c := range r.Columns {
		all = append(all, c.Expr)
	}
	for _, k := range r.Order {
		all = append(all, k.Expr)
	}
	return all
}

// Ranking returns the filter that drops the rows that the first key cannot rank,
// or nil if that key is no ranking call.
func (r *Read) Ranking() *Expr {
	if len(r.Order) > 0 && r.Order[0].Expr.Ranks() {
		return &Expr{Op: Ranked, Args: []*Expr{r.Order[0].Expr}}
	}
	return nil
}

// Arm returns the read that gives the best nodes of one arm of an rrf, in order.
func (r *Read) Arm(ranking *Expr) *Read {
	node := ranking.Args[0].Var.ID.read()
	return &Read{
		Match: r.Match, Columns: []Column{{Expr: node}}, Distinct: true, Limit: r.Limit, Slots: r.Slots,
		Order: []Key{{ranking, ranking.Op == BM25}}, Ties: []Key{{Expr: node}},
	}
}

func (c *checker) read(written *syntax.Read) *Read {
	s := c.block(nil, written.Match)
	r := &Read{Match: s.block, Columns: c.columns(s, written.Items), Distinct: written.Distinct, Limit: NoLimit}
	if written.Limit != nil {
		r.Limit = min(*written.Limit, NoLimit-1)
	}
	for i, k := range written.Order {
		e := c.key(s, r.Columns, k.Expr)
		switch at := k.Expr.Pos(); {
		case i == maxKeys:
			at.Fail("an order may have at most %d keys", maxKeys)
		case !e.Type.Comparable():
			at.Fail("lists and vectors have no order, and %s", e.describe())
		case r.Distinct && !slices.ContainsFunc(r.Columns, func(c Column) bool { return c.Expr.same(e) }):
			at.Fail("cannot order distinct rows by %s, which is not returned", e.Text)
		}
		highestIsBest := i == 0 && (e.Op == BM25 || e.Op == RRF)
		r.Order = append(r.Order, Key{e, k.Direction == "desc" || k.Direction == "" && highestIsBest})
	}
	r.group()
	for _, e := range c.calls {
		switch {
		case e.Ranks() && r.Aggregates != nil:
			e.Fail("%s cannot be combined with an aggregate", e.Op)
		case (e.Op == Nearest || e.Op == RRF) && r.Limit == NoLimit:
			e.Fail("%s requires a limit", e.Op)
		}
	}
	r.breakTies()
	r.Calls, r.Slots = c.calls, c.slots
	return r
}

func (e *Expr) same(other *Expr) bool { return e.Op == other.Op && e.Text == other.Text }

// group finds the aggregates and the group key, and refuses an output that has no
// one value for a group.
func (r *Read) group() {
	for _, output := range r.Outputs() {
		for _, e := range output.Parts() {
			if !e.Aggregates() {
				continue
			}
			if r.Distinct {
				e.Fail("return distinct takes no aggregate, as groups are distinct already")
			}
			if e.Slot = slices.IndexFunc(r.Aggregates, e.same); e.Slot < 0 {
				e.Slot, r.Aggregates = len(r.Aggregates), append(r.Aggregates, e)
			}
		}
	}
	if r.Aggregates == nil {
		return
	}
	for _, column := range r.Columns {
		if !column.Expr.Holds((*Expr).Aggregates) {
			r.Group = append(r.Group, column.Expr)
		}
	}
	for i, output := range r.Outputs() {
		switch e := r.undecided(output); {
		case e == nil:
		case i < len(r.Columns):
			e.Fail("%s stands beside an aggregate, so it must be returned on its own too", e.Text)
		default:
			e.Fail("cannot order groups by %s, which is neither returned nor an aggregate", e.Text)
		}
	}
}

// undecided returns a part of e that may differ between the rows of a group, or nil.
func (r *Read) undecided(e *Expr) *Expr {
	decides := func(key *Expr) bool { return key.same(e) || key.Op == Node && key.Var == e.Var }
	switch {
	case e.Aggregates() || e.Ranks() || slices.ContainsFunc(r.Group, decides):
		return nil
	case e.Var != nil || e.Block != nil:
		return e
	}
	for _, arg := range e.Args {
		if part := r.undecided(arg); part != nil {
			return part
		}
	}
	return nil
}

// breakTies adds the keys that give the rows one order, however they were found.
func (r *Read) breakTies() {
	var ties []*Expr
	switch {
	case r.Aggregates != nil:
		ties = r.Group
	case r.Distinct:
		ties = r.Outputs()[:len(r.Columns)]
	default:
		if len(r.Order) > 0 && r.Order[0].Expr.Op == RRF {
			for _, arm := range r.Order[0].Expr.Args[:2] {
				ties = append(ties, &Expr{Op: Place, Args: []*Expr{arm}})
			}
		}
		for _, v := range r.Match.Vars {
			ties = append(ties, v.identity()...)
		}
	}
	for _, e := range ties {
		r.Ties = append(r.Ties, Key{Expr: e})
	}
}

func (c *checker) columns(s *scope, items []syntax.Item) (columns []Column) {
	width := 0
	for _, item := range items {
		e := c.output(s, item.Expr)
		if !item.Aliased && (e.Op.operator() || e.Op == Exists || e.Op == Absent) {
			item.Name.Fail(`a test in return needs a name; add "as name"`)
		}
		if slices.ContainsFunc(columns, func(c Column) bool { return c.Name == item.Name.Text }) {
			item.Name.Fail(`column %s is returned twice; rename one with "as"`, item.Name)
		}
		column := Column{Name: item.Name.Text, Expr: e}
		if e.Op == Node {
			column.Shown = shown(e.Var)
		}
		if width += 1 + len(column.Shown); width > maxColumns {
			e.Fail("a row may have at most %d values", maxColumns)
		}
		columns = append(columns, column)
	}
	return columns
}

func shown(v *Var) []*Expr {
	var all []*Expr
	for _, p := range v.Type.Properties {
		if p.Type.Scalar != model.Blob && p.Type.Scalar != model.Vector {
			all = append(all, (&Expr{Op: Property, Type: p.Type, Var: v, Prop: p}).read())
		}
	}
	return all
}

func (c *checker) key(s *scope, columns []Column, k *syntax.Expr) *Expr {
	name := k.Tokens[0]
	// An alias may be called true, false or null.
	if len(k.Tokens) > 1 || name.Class != model.Word {
		return c.output(s, k)
	}
	var names []string
	for _, column := range columns {
		if column.Name == name.Text {
			return column.Expr
		}
		if column.Expr.Op == Property && "$"+column.Name == column.Expr.Text {
			column.Name = column.Expr.Text
		}
		names = append(names, column.Name)
	}
	if k.Op == syntax.Bare {
		name.Fail("no column has the alias %s%s", name, suggest.Hint(name.Text, names))
	}
	return c.output(s, k)
}
