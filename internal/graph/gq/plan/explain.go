package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
)

// A Line describes a step of a read's match, or what is done with the solutions.
type Line struct {
	Kind   Kind
	Detail string
}

// Explain describes a read, in the order that it runs.
func Explain(r *Read) []Line {
	lines := describe(r.Steps)
	var keys, columns []string
	for _, e := range r.Calls {
		isArm := r.Arms[e] != nil && !slices.Contains(r.Outputs(), e)
		if e.Ranks() && !isArm {
			lines = append(lines, Line{"Rank", e.Text})
		}
	}
	if r.Aggregates != nil {
		lines = append(lines, Line{"Aggregate", listed("", r.Aggregates) + listed(" by ", r.Group)})
	}
	if r.Distinct {
		lines = append(lines, Line{"Distinct", listed("", r.Outputs()[:len(r.Columns)])})
	}
	for _, k := range r.Order {
		if k.Descending {
			keys = append(keys, k.Expr.Text+" desc")
		} else {
			keys = append(keys, k.Expr.Text+" asc")
		}
	}
	if keys != nil {
		lines = append(lines, Line{"Sort", strings.Join(keys, ", ")})
	}
	if r.Limit != check.NoLimit {
		lines = append(lines, Line{"Limit", fmt.Sprint(r.Limit)})
	}
	for _, c := range r.Columns {
		columns = append(columns, c.Name)
	}
	return append(lines, Line{"Project", strings.Join(columns, ", ")})
}

func describe(steps []Step) []Line {
	var lines []Line
	for _, s := range steps {
		switch {
		case s.Kind == Scan:
			lines = append(lines, Line{Scan, s.Var.Name + ": " + s.Var.Type.Name + s.means()})
		case s.Kind == Expand:
			lines = append(lines, Line{Expand, spell(s.Walk) + " from " + s.Var.Name})
		case s.Kind == Subquery:
			var inner []string
			for _, line := range describe(s.Inner) {
				inner = append(inner, string(line.Kind)+" "+line.Detail)
			}
			kind, name := Subquery, string(s.Expr.Op)
			if s.Expr.Op == check.Absent {
				kind, name = "AntiJoin", "not"
			}
			lines = append(lines, Line{kind, name + " { " + strings.Join(inner, "; ") + " }"})
		case s.Kind == Filter && s.Expr.Op != check.Absent && s.Expr.Op != check.Ranked:
			lines = append(lines, Line{Filter, s.Expr.Text})
		}
	}
	return lines
}

// means says how a scan finds its entities, or nothing if it goes through them all.
func (s *Step) means() string {
	switch {
	case s.Text != nil && s.Text.Op == check.Ranked:
		return " by " + s.Text.Args[0].Text
	case s.Text != nil:
		return " by " + s.Text.Text
	case s.Unique:
		return " by key"
	case s.Indexed > 0:
		return " by index"
	}
	return ""
}

func spell(w *check.Walk) string {
	var names []string
	for _, t := range w.Edges {
		names = append(names, t.Name)
	}
	edge := strings.Join(names, " | ")
	if w.Undirected {
		edge = "<" + edge + ">"
	} else if len(names) != 1 {
		edge = "(" + edge + ")"
	}
	if w.Var != nil {
		edge = w.Var.Name + ":" + edge
	}
	if w.Max > 1 {
		edge += fmt.Sprintf("{%d,%d}", w.Min, w.Max)
	}
	return w.From.Name + " " + edge + " " + w.To.Name
}

func listed(prefix string, exprs []*check.Expr) string {
	var text string
	for _, e := range exprs {
		text, prefix = text+prefix+e.Text, ", "
	}
	return text
}
