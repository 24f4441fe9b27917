package store

import (
	"cmp"
	"math"
	"slices"
)

// A commit's ancestors through both parents are, in each segment, the commits up
// to some version. Its lineage gives that version for a few segments. The reach
// table gives it for the rest: a merge adds a row for each segment in which it
// gains ancestors. No question here walks the commits.

// reach returns the newest of a segment's commits among the ancestors of l's
// first commit, that one included, or zero.
func (l lineage) reach(c *conn, segment int64) (newest int64) {
	const sql = "SELECT upto FROM reach WHERE segment = ? AND other = ? AND version <= ? ORDER BY version DESC LIMIT 1"
	for _, r := range l {
		if r.upto <= newest {
			break
		}
		if r.segment == segment {
			return r.upto
		}
		newest = max(newest, one(c, firstInteger, sql, r.segment, segment, r.upto))
	}
	return newest
}

// since returns, by segment, l's ancestors back to the first of its own runs that
// other reaches. What it leaves out is an ancestor of both. It gives up, with nil,
// when merges have brought more than budget of them.
func (l lineage) since(c *conn, other lineage, budget int64) map[int64]int64 {
	const gained = "SELECT other, upto FROM reach WHERE segment = ? AND version > ? AND version <= ? ORDER BY version"
	newest := map[int64]int64{}
	for _, r := range l {
		known := other.reach(c, r.segment)
		gains := collect(c, readRun, gained+limitClause, r.segment, known, r.upto, budget)
		budget -= int64(len(gains))
		if budget == 0 {
			return nil
		}
		for _, gain := range append(gains, r) {
			newest[gain.segment] = max(newest[gain.segment], gain.upto)
		}
		if known > 0 {
			break
		}
	}
	return newest
}

// recordReach notes the ancestors that a published merge gains over its first parent.
func recordReach(c *conn, merge, parent *Snapshot) {
	from, into := lineageOf(c, commitAt(c, merge.merged)), lineageOf(c, parent)
	for segment, upto := range from.since(c, into, math.MaxInt64) {
		if upto > into.reach(c, segment) {
			c.exec("INSERT INTO reach VALUES (?, ?, ?, ?)", merge.run().segment, segment, merge.Commit.Version, upto)
		}
	}
}

// mergeBases returns the common ancestors of two histories that are no ancestor of
// another, oldest first. There is at least one. One of the histories may have several heads.
func mergeBases(c *conn, heads []*Snapshot, other *Snapshot) (bases []*Snapshot) {
	common := map[int64]int64{rootSegment: 1} // every history has the first commit
	others := lineageOf(c, other)
	for _, head := range heads {
		own := lineageOf(c, head)
		if own.has(other.run()) {
			return []*Snapshot{other} // as it has not moved since the fork
		}
		findCommon(c, own, others, common)
	}
	var candidates []run
	for segment, upto := range common {
		candidates = append(candidates, run{segment, upto})
	}
	slices.SortFunc(candidates, func(a, b run) int { return cmp.Compare(b.upto, a.upto) })
	for len(candidates) > 0 {
		base := commitAt(c, candidates[0].upto)
		bases = slices.Insert(bases, 0, base)
		l := lineageOf(c, base)
		candidates = slices.DeleteFunc(candidates[1:], func(r run) bool { return l.reach(c, r.segment) >= r.upto })
	}
	return bases
}

// findCommon notes, by segment, common ancestors of two commits. Every other common
// ancestor is an ancestor of one of these.
func findCommon(c *conn, side, other lineage, common map[int64]int64) {
	// Searching either side to the end settles it, and one side is often far the
	// shorter, so they take turns with a growing budget.
	runs := side.since(c, other, 2)
	for budget := int64(4); runs == nil; budget = min(2*budget, math.MaxInt32) {
		side, other = other, side
		runs = side.since(c, other, budget)
	}
	for segment, upto := range runs {
		if known := other.reach(c, segment); known > 0 {
			common[segment] = max(common[segment], min(upto, known))
		}
	}
}
