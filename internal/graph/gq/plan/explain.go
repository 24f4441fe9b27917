package plan

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
)

// A Line describes one step of a read.
type Line struct {
	Kind   Kind
	Detail string
}

// Explain describes a read, in the order that it runs.
func Explain(r *check.Read) []Line {
	lines := describe(Steps(r.Match))
	var aggregates, keys, columns []string
	seen := map[string]bool{}
	for _, e := range r.Outputs() {
		switch {
		case seen[e.Text]:
		case e.Ranks():
			lines = append(lines, Line{Rank, e.Text})
		case e.Aggregates():
			aggregates = append(aggregates, e.Text)
		}
		seen[e.Text] = true
	}
	if r.Grouped {
		lines = append(lines, Line{Aggregate, strings.Join(aggregates, ", ") + listed(" by ", r.Group)})
	}
	for _, k := range r.Order {
		if k.Descending {
			keys = append(keys, k.Expr.Text+" desc")
		} else {
			keys = append(keys, k.Expr.Text+" asc")
		}
	}
	if keys != nil {
		lines = append(lines, Line{Sort, strings.Join(keys, ", ")})
	}
	if r.Limit != check.NoLimit {
		lines = append(lines, Line{Limit, fmt.Sprint(r.Limit)})
	}
	for _, c := range r.Columns {
		columns = append(columns, c.Name)
	}
	return append(lines, Line{Project, strings.Join(columns, ", ")})
}

func describe(steps []Step) []Line {
	var lines []Line
	for _, s := range steps {
		switch s.Kind {
		case Scan:
			detail := s.Var.Name + ": " + s.Var.Type.Name
			if s.cost > byIndex {
				lines = append(lines, Line{Scan, detail})
			} else if s.cost == byIndex {
				lines = append(lines, Line{Scan, detail + " by index"})
			} else {
				lines = append(lines, Line{Scan, detail + " by key"})
			}
		case Expand:
			lines = append(lines, Line{Expand, spell(s.Walk) + " from " + s.Var.Name})
		case AntiJoin:
			var inner []string
			for _, line := range describe(s.Inner) {
				inner = append(inner, string(line.Kind)+" "+line.Detail)
			}
			lines = append(lines, Line{AntiJoin, "not { " + strings.Join(inner, "; ") + " }"})
		}
		for _, f := range s.Filters {
			lines = append(lines, Line{Filter, f.Text})
		}
	}
	return lines
}

func spell(w *check.Walk) string {
	edge := w.Edge.Name
	if w.Undirected {
		edge = "<" + edge + ">"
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
