package check

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// An Op is what an expression does. A comparison's Op is its operator.
type Op string

// The operations. Those of functions are spelt as in a query.
const (
	Constant  Op = "constant"
	Parameter Op = "parameter"
	Now       Op = "now"
	Property  Op = "property"
	Node      Op = "node" // a bare variable, which compares by its id

	Or      Op = "or"
	And     Op = "and"
	Not     Op = "not"
	IsNull  Op = "is null"
	NotNull Op = "is not null"

	Equal      Op = "="
	Unequal    Op = "!="
	Less       Op = "<"
	AtMost     Op = "<="
	Greater    Op = ">"
	AtLeast    Op = ">="
	In         Op = "in"       // which becomes Has
	Has        Op = "has"      // the first argument is a list that holds the second
	Contains   Op = "contains" // the first argument is a String that holds the second
	StartsWith Op = "starts_with"
	Search     Op = "search"
	Fuzzy      Op = "fuzzy" // the third argument is the distance

	Nearest Op = "nearest"
	BM25    Op = "bm25"
	RRF     Op = "rrf"    // the third argument is k
	Ranked  Op = "ranked" // whether the call that is its argument can rank the row
	Place   Op = "place"  // the row's rank in the arm of rrf that is its argument

	Exists Op = "exists"
	Absent Op = "absent" // not { ... }
	Count  Op = "count"
	Sum    Op = "sum"
	Avg    Op = "avg"
	Min    Op = "min"
	Max    Op = "max"
)

// operator reports whether op is written between or beside its operands.
func (op Op) operator() bool {
	switch op {
	case Or, And, Not, IsNull, NotNull, Equal, Unequal, Less, AtMost, Greater, AtLeast, In, Has, Contains, StartsWith:
		return true
	}
	return false
}

func (op Op) aggregate() bool { return op == Count || op == Sum || op == Avg || op == Min || op == Max }

// An Expr is a typed expression or condition.
type Expr struct {
	Op Op
	// Type has no Scalar for a node, for null and for the empty list.
	Type model.Type
	model.Position
	// Text spells the expression. Equal texts of one Op mean the same.
	Text string

	// Args is nil for a Count of rows.
	Args  []*Expr
	Var   *Var            // of a Property or a Node
	Prop  *model.Property // of a Property; model.ID for a Node
	Param int             // the place of a Parameter in [syntax.Declaration.Params]
	Value value.Value     // of a Constant
	// Block holds the solutions that Exists, Absent or an aggregate is about. An
	// aggregate without one is about the rows of a group.
	Block *Block
	// Distinct makes a Count count each value once.
	Distinct bool
	// Slot is the place of a Property in [Var.Fields], of a block's result in a
	// row, or of a group's aggregate in [Read.Aggregates].
	Slot int
}

// Inputs are the values of one request.
type Inputs struct {
	// Params are in the order of [syntax.Declaration.Params].
	Params []value.Value
	Now    value.Value
}

// Fixed reports whether e has one value for the whole request.
func (e *Expr) Fixed() bool { return e.Op == Constant || e.Op == Parameter || e.Op == Now }

// Eval returns the value of an expression that is [Expr.Fixed].
func (e *Expr) Eval(in Inputs) value.Value {
	switch e.Op {
	case Parameter:
		return in.Params[e.Param]
	case Now:
		return in.Now
	}
	return e.Value
}

// As is Eval in another type. It fails, after a label, for a value that does not fit, such as a number out of range.
func (e *Expr) As(t model.Type, in Inputs, label string) value.Value {
	v, err := value.Convert(e.Eval(in), e.Type, t)
	if err != nil {
		e.Fail("%s: %v", label, err)
	}
	return v
}

// Ranks reports whether e is a call of nearest, bm25 or rrf.
func (e *Expr) Ranks() bool { return e.Op == Nearest || e.Op == BM25 || e.Op == RRF }

// Aggregates reports whether e is an aggregate over the rows of a group.
func (e *Expr) Aggregates() bool { return e.Block == nil && e.Op.aggregate() }

// Parts returns e and the expressions within it, but not what lies inside a block.
func (e *Expr) Parts() []*Expr {
	parts := []*Expr{e}
	for i := 0; e.Block == nil && i < len(e.Args); i++ {
		parts = append(parts, e.Args[i].Parts()...)
	}
	return parts
}

// Holds reports whether one of e's parts passes a test.
func (e *Expr) Holds(test func(*Expr) bool) bool { return slices.ContainsFunc(e.Parts(), test) }

// Vars returns the variables that must be bound for e to have a value.
func (e *Expr) Vars() []*Var {
	var vars []*Var
	for _, part := range e.Parts() {
		if part.Var != nil {
			vars = append(vars, part.Var)
		} else if part.Block != nil {
			vars = append(vars, part.Block.Outer...)
		}
	}
	return vars
}

func (e *Expr) null() bool { return e.Op == Constant && e.Value == nil }

// is reports whether e is one value of that scalar, or null.
func (e *Expr) is(s model.Scalar) bool { return e.null() || !e.Type.List && e.Type.Scalar == s }

// describe returns a clause that gives e's type.
func (e *Expr) describe() string {
	t, text := e.Type, fmt.Sprintf("%.80s", e.Text)
	t.Nullable = false
	switch {
	case e.Op == Node:
		return text + " is " + e.Var.describe()
	case e.null():
		return "null was given"
	case t.Scalar == "":
		return text + " is a list"
	}
	return text + " is " + t.String()
}

// need refuses e, for its type, unless it keeps a rule.
func (e *Expr) need(kept bool, rule string) {
	if !kept {
		e.Fail("%s, but %s", rule, e.describe())
	}
}

// typed returns the expression for what is written, without its arguments.
func typed(w *syntax.Expr, op Op, result model.Scalar) *Expr {
	return &Expr{Op: op, Type: model.Type{Scalar: result}, Position: w.Pos(), Text: w.String()}
}

// read has the variable's rows carry the property that e names, and returns e.
func (e *Expr) read() *Expr {
	v, p := e.Var, e.Prop
	if v.Type != nil && v.Type.IsID(p) {
		p = model.ID
	}
	if e.Slot = slices.Index(v.Fields, p); e.Slot < 0 {
		e.Slot, v.Fields, v.Uses = len(v.Fields), append(v.Fields, p), append(v.Uses, 0)
	}
	v.Uses[e.Slot]++
	return e
}
