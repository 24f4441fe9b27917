package gq

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// This file is a naive evaluator of reads. It shares no code with the real one,
// and tries every assignment of every variable.

// A cell is nil, a float64, a string, or a []any of those.
type cell = any

type entity struct {
	id, from, to string
	cells        map[string]cell
}

// A world holds the entities of each type.
type world map[string][]*entity

type assignment map[string]*entity

type variable struct{ name, typ string }

// A term is an expression or a clause: its text, and what that means.
type term[T any] struct {
	text string
	eval func(assignment) T
}

// solutions extends an assignment in every way that satisfies the clauses.
func (m world) solutions(a assignment, free []variable, clauses []term[bool]) []assignment {
	if len(free) == 0 {
		if slices.ContainsFunc(clauses, func(c term[bool]) bool { return !c.eval(a) }) {
			return nil
		}
		return []assignment{maps.Clone(a)}
	}
	var all []assignment
	for _, e := range m[free[0].typ] {
		a[free[0].name] = e
		all = append(all, m.solutions(a, free[1:], clauses)...)
	}
	delete(a, free[0].name)
	return all
}

func joins(e *entity, from, to string, undirected bool) bool {
	return e.from == from && e.to == to || undirected && e.from == to && e.to == from
}

func (m world) leads(edge, from, to string, undirected bool) bool {
	return slices.ContainsFunc(m[edge], func(e *entity) bool { return joins(e, from, to, undirected) })
}

// distance returns the fewest edges from one P to another, or 0 for no path.
func (m world) distance(edge, from, to string, undirected bool) int {
	reached := []string{from}
	for d := 1; d <= len(m["P"]) && (d == 1 || from != to); d++ {
		var next []string
		for _, n := range m["P"] {
			if slices.ContainsFunc(reached, func(r string) bool { return m.leads(edge, r, n.id, undirected) }) {
				next = append(next, n.id)
			}
		}
		if reached = next; slices.Contains(reached, to) {
			return d
		}
	}
	return 0
}

func compareCells(a, b cell) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	if s, ok := a.(string); ok {
		return cmp.Compare(s, b.(string))
	}
	return cmp.Compare(a.(float64), b.(float64))
}

func holds(a cell, op string, b cell) bool {
	if a == nil || b == nil {
		return false
	}
	switch list, isList := a.([]any); {
	case isList:
		return slices.Contains(list, b)
	case op == "contains":
		return strings.Contains(a.(string), b.(string))
	case op == "starts_with":
		return strings.HasPrefix(a.(string), b.(string))
	}
	c := compareCells(a, b)
	return map[string]bool{"=": c == 0, "!=": c != 0, "<": c < 0, "<=": c <= 0, ">": c > 0, ">=": c >= 0}[op]
}

func aggregate(name string, cells []cell) cell {
	cells = slices.DeleteFunc(cells, func(c cell) bool { return c == nil })
	switch {
	case name == "count":
		return float64(len(cells))
	case len(cells) == 0:
		return nil
	case name == "min":
		return slices.MinFunc(cells, compareCells)
	case name == "max":
		return slices.MaxFunc(cells, compareCells)
	}
	sum := 0.0
	for _, c := range cells {
		sum += c.(float64)
	}
	if name == "avg" {
		return sum / float64(len(cells))
	}
	return sum
}

func words(c cell) []string {
	s, _ := c.(string)
	return strings.Fields(strings.ToLower(s))
}

func (m world) bm25(document cell, query string) cell {
	if document == nil {
		return nil
	}
	score := 0.0
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words(query)))) {
		var documents, length, holding, f float64
		for _, p := range m["P"] {
			if s := p.cells["s"]; s != nil {
				documents, length = documents+1, length+float64(len(words(s)))
				if slices.Contains(words(s), word) {
					holding++
				}
			}
		}
		for _, w := range words(document) {
			if w == word {
				f++
			}
		}
		if f > 0 {
			rarity := math.Log(1 + (documents-holding+0.5)/(holding+0.5))
			relativeLength := float64(len(words(document))) * documents / length
			score += rarity * f * 2.2 / (f + 1.2*(0.25+0.75*relativeLength))
		}
	}
	return rounded(score)
}

// rounded drops the digits in which two ways of computing a score may differ.
func rounded(c cell) cell {
	if f, ok := c.(float64); ok {
		return math.Round(f*1e9) / 1e9
	}
	return c
}

// A sortable is a row with the keys that place it.
type sortable struct{ row, keys []cell }

// arrange sorts rows by their keys, of which some descend, and cuts them.
func arrange(rows []sortable, descending map[int]bool, limit int) [][]cell {
	slices.SortFunc(rows, func(a, b sortable) int {
		for i := range a.keys {
			if c := compareCells(a.keys[i], b.keys[i]); c != 0 && descending[i] {
				return -c
			} else if c != 0 {
				return c
			}
		}
		return 0
	})
	var result [][]cell
	for _, r := range rows[:min(limit, len(rows))] {
		result = append(result, r.row)
	}
	return result
}
