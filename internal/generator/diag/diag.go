// Package diag reports a document's problems as a compiler does: all at once,
// each with its position and a remedy.
package diag

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"
	"unicode"
)

// A Position is a place in a file. Line and Column count from 1, Column in
// characters; both are zero for the file as a whole.
type Position = token.Position

// A Diagnostic is a problem that the document's author can fix.
type Diagnostic struct {
	Pos          Position
	Problem, Fix string
	// Warning is true when the document is usable as it is.
	Warning bool
	// Kind is shared by the warnings that a summary may fold together. One
	// without a Kind is always shown.
	Kind string
}

func (d Diagnostic) Error() string {
	text := d.Pos.String() + ": "
	if d.Warning {
		text += "warning: "
	}
	text = Printable(text + d.Problem)
	if d.Fix != "" {
		text += "\n\t" + Printable(d.Fix)
	}
	return text
}

// Printable keeps a document's text from forging lines or driving a terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

// A List is a set of diagnostics. As an error it prints every one.
type List []Diagnostic

// Errorf adds an error.
func (l *List) Errorf(pos Position, fix, format string, args ...any) {
	*l = append(*l, Diagnostic{Pos: pos, Problem: fmt.Sprintf(format, args...), Fix: fix})
}

// Warnf adds a warning. Those with one format are of one kind.
func (l *List) Warnf(pos Position, fix, format string, args ...any) {
	*l = append(*l, Diagnostic{Pos: pos, Problem: fmt.Sprintf(format, args...), Fix: fix, Warning: true, Kind: format})
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.Error()
	}
	return strings.Join(lines, "\n")
}

// Err returns the errors as a List in the order of their positions, or nil
// when there is none.
func (l List) Err() error {
	if errs := l.sorted(false); len(errs) > 0 {
		return errs
	}
	return nil
}

// Warnings returns the warnings in the order of their positions.
func (l List) Warnings() List { return l.sorted(true) }

func (l List) sorted(warnings bool) List {
	out := slices.DeleteFunc(slices.Clone(l), func(d Diagnostic) bool { return d.Warning != warnings })
	slices.SortFunc(out, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Pos.Filename, b.Pos.Filename), cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Column, b.Pos.Column), cmp.Compare(a.Problem, b.Problem))
	})
	return slices.Compact(out)
}

// shownPerKind is how many diagnostics of one kind a summary spells out.
const shownPerKind = 2

// Summary returns the first few diagnostics of each kind and a count of the
// rest, ending in a newline, or "" for an empty list.
func (l List) Summary() string {
	total, seen := map[string]int{}, map[string]int{}
	for _, d := range l {
		total[d.Kind]++
	}
	var b strings.Builder
	for _, d := range l {
		seen[d.Kind]++
		if d.Kind != "" && seen[d.Kind] > shownPerKind {
			continue
		}
		fmt.Fprintln(&b, d.Error())
		if more := total[d.Kind] - shownPerKind; d.Kind != "" && seen[d.Kind] == shownPerKind && more > 0 {
			fmt.Fprintf(&b, "\t(and %d more like this)\n", more)
		}
	}
	return b.String()
}
