package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/gen"
)

// This file is the plain model that the store is compared with: every commit is
// a whole copy of the graph, and every question is answered by brute force.

// A thing is a hut or a trail. A code of zero is null.
type thing struct {
	from, to     string
	amount, code int64
	// disputed stands for the conflict markers that git leaves when it merges merge bases.
	disputed bool
}

// A name sorts in diff order, huts before trails.
type name struct {
	kind int
	id   string
}

const (
	aHut = iota
	aTrail
)

type state map[name]thing

func namesIn(states ...state) []name {
	var names []name
	for _, s := range states {
		names = slices.AppendSeq(names, maps.Keys(s))
	}
	slices.SortFunc(names, func(a, b name) int { return cmp.Or(a.kind-b.kind, cmp.Compare(a.id, b.id)) })
	return slices.Compact(names)
}

func (s state) agrees(other state, n name) bool {
	a, inA := s[n]
	b, inB := other[n]
	return a == b && inA == inB && !a.disputed
}

func (s state) remove(n name) (edges int) {
	delete(s, n)
	for other, t := range s {
		if n.kind == aHut && other.kind == aTrail && (t.from == n.id || t.to == n.id) {
			delete(s, other)
			edges++
		}
	}
	return edges
}

type breach struct {
	name
	kind string
}

// breaches lists the rules that s breaks, blaming a clash on what differs from before.
func (s state) breaches(before state) []breach {
	var found []breach
	degree := map[string]int{}
	for n, t := range s {
		if n.kind == aTrail {
			_, hasFrom := s[name{aHut, t.from}]
			_, hasTo := s[name{aHut, t.to}]
			if !hasFrom || !hasTo {
				found = append(found, breach{n, "orphan_edge"})
			}
			if degree[t.from]++; degree[t.from] == 4 && hasFrom {
				found = append(found, breach{name{aTrail, t.from}, "cardinality_violation"})
			}
			continue
		}
		if t.amount > 200 {
			found = append(found, breach{n, "value_constraint_violation"})
		}
		for other, o := range s {
			if other != n && t.code != 0 && o.code == t.code && !s.agrees(before, n) {
				found = append(found, breach{n, "unique_violation"})
				break
			}
		}
	}
	return found
}

// threeWay returns the merged state, and the conflicts in diff order.
func threeWay(base, source, target state) (state, []breach) {
	result := maps.Clone(target)
	var conflicts []breach
	for _, n := range namesIn(base, source, target) {
		_, inBase := base[n]
		theirs, inSource := source[n]
		_, inTarget := target[n]
		switch {
		case source.agrees(base, n) || source.agrees(target, n):
		case target.agrees(base, n) && inSource:
			result[n] = theirs
		case target.agrees(base, n):
			delete(result, n)
		case !inBase:
			conflicts = append(conflicts, breach{n, "divergent_insert"})
		case inSource && inTarget:
			conflicts = append(conflicts, breach{n, "divergent_update"})
		default:
			conflicts = append(conflicts, breach{n, "delete_vs_update"})
		}
	}
	conflicts = append(conflicts, result.breaches(target)...)
	slices.SortFunc(conflicts, func(a, b breach) int {
		return cmp.Or(a.name.kind-b.name.kind, cmp.Compare(a.id, b.id), cmp.Compare(a.kind, b.kind))
	})
	return result, conflicts
}

// image is the JSON of an entity in a delta, or null.
func (s state) image(n name) string {
	t, ok := s[n]
	switch {
	case !ok:
		return "null"
	case n.kind == aTrail:
		const edge = `{"properties":{"km":%d},"endpoints":{"from":%s,"to":%s}}`
		return fmt.Sprintf(edge, t.amount, jsonOf(t.from), jsonOf(t.to))
	}
	code := "null"
	if t.code != 0 {
		code = fmt.Sprint(t.code)
	}
	return fmt.Sprintf(`{"properties":{"slug":%s,"beds":%d,"code":%s,"map":null}}`, jsonOf(n.id), t.amount, code)
}

func modelDiff(before, after state, f Filter) []string {
	var lines []string
	for _, n := range namesIn(before, after) {
		op := gen.OpUpdate
		if _, ok := before[n]; !ok {
			op = "insert"
		} else if _, ok := after[n]; !ok {
			op = "delete"
		}
		kind, typeName := []gen.EntityKind{"node", "edge"}[n.kind], []string{"Hut", "Trail"}[n.kind]
		selected := (f.Ops == nil || slices.Contains(f.Ops, op)) &&
			(f.Kinds == nil || slices.Contains(f.Kinds, kind)) &&
			(f.Types == nil || slices.Contains(f.Types, typeName))
		if selected && !before.agrees(after, n) {
			images := before.image(n) + " " + after.image(n)
			lines = append(lines, fmt.Sprintf("%s:%s %q %s %s", kind, typeName, n.id, op, images))
		}
	}
	return lines
}

type modelCommit struct {
	Commit
	state          state
	parent, merged *modelCommit
	// A held commit lives while target's head is anchor.
	target  *modelBranch
	anchor  *modelCommit
	dropped bool
}

type modelBranch struct {
	name string
	// head is nil once the branch is deleted.
	head *modelCommit
}

func (c *modelCommit) live() bool {
	return !c.dropped && (c.Kind != Unattached || !c.stale())
}

func (c *modelCommit) stale() bool { return c.Kind != Published && c.target.head != c.anchor }

// listed returns the commit as the store describes it now.
func (c *modelCommit) listed() Commit {
	commit := c.Commit
	commit.Stale = c.stale()
	return commit
}

func (c *modelCommit) ancestors(into map[*modelCommit]bool) map[*modelCommit]bool {
	if c != nil && !into[c] {
		into[c] = true
		c.parent.ancestors(into)
		c.merged.ancestors(into)
	}
	return into
}

// modelBases returns the best common ancestors, oldest first.
func modelBases(a, b *modelCommit) (bases []*modelCommit) {
	ofA, ofB := a.ancestors(map[*modelCommit]bool{}), b.ancestors(map[*modelCommit]bool{})
	worse := map[*modelCommit]bool{}
	for c := range ofA {
		if ofB[c] {
			bases = append(bases, c)
			c.merged.ancestors(c.parent.ancestors(worse))
		}
	}
	slices.SortFunc(bases, func(a, b *modelCommit) int { return int(a.Version - b.Version) })
	return slices.DeleteFunc(bases, func(c *modelCommit) bool { return worse[c] })
}

// modelBase returns the only base, or a commit that merges them all as git would.
func modelBase(a, b *modelCommit) *modelCommit {
	bases := modelBases(a, b)
	virtual := bases[0]
	for _, next := range bases[1:] {
		base := modelBase(virtual, next).state
		merged, conflicts := threeWay(base, next.state, virtual.state)
		for _, c := range conflicts {
			switch c.kind {
			case deleteVsUpdate:
				merged[c.name] = base[c.name]
			case divergentInsert, divergentUpdate:
				merged[c.name] = thing{disputed: true}
			}
		}
		virtual = &modelCommit{Commit: next.Commit, state: merged, parent: virtual, merged: next}
	}
	return virtual
}

func (c *modelCommit) firstParents() (chain []*modelCommit) {
	for ; c != nil; c = c.parent {
		chain = append(chain, c)
	}
	return chain
}
