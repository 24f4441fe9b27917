package engine

import (
	"iter"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A leg is one edge type, followed from one of its ends to the other.
type leg struct {
	edge      *model.EntityType
	near, far *model.Property
}

// legsOf returns the ways in which an Expand leaves its start.
func legsOf(step *plan.Step) (legs []leg) {
	w := step.Walk
	for _, t := range w.Edges {
		forward := (t.From == w.From.Type) == (step.Var == w.From)
		if forward || w.Undirected {
			legs = append(legs, leg{t, model.Src, model.Dst})
		}
		if !forward || w.Undirected {
			legs = append(legs, leg{t, model.Dst, model.Src})
		}
	}
	return legs
}

// expand returns the sink that follows a walk from each row.
func (m *match) expand(step *plan.Step, rest []plan.Step, last sink) sink {
	next := m.pipeline(rest, last)
	switch w := step.Walk; {
	case w.Max > 1 && w.From.Type == w.To.Type:
		out := m.output(next)
		return func(rows []row) { m.travel(step, rows, out) }
	case w.Min > 1: // no path goes on from a node of another type
		return func([]row) {}
	}
	return m.hop(step, onlyFilters(rest), next)
}

// hop gives a row for each edge if the walk binds it, and else for each neighbour.
func (m *match) hop(step *plan.Step, leaf bool, next sink) sink {
	w, far, legs := step.Walk, step.Far(), legsOf(step)
	repeats := w.Var == nil && !step.Any && (len(legs) != 1 || !plan.OnePerPair(legs[0].edge))
	var seen map[[2]string]struct{}
	var joins []*join
	for _, leg := range legs {
		// A row looks for edges by their near end, and by the far one too if it has that.
		by := plan.Access{Equal: []plan.Test{plan.Is(leg.near, step.Var)}, Indexed: 1}
		if step.Closes {
			if by.Equal = append(by.Equal, plan.Is(leg.far, far)); plan.OnePerPair(leg.edge) {
				by.Indexed = 2
			}
		}
		j := m.newJoin(leg.edge, w.Var, by, nil, next)
		j.Leaf, j.Any = leaf, step.Any && by.Indexed == len(by.Equal)
		joins = append(joins, j)
		if !repeats && !w.Undirected && !far.Needed() {
			continue
		}
		nearColumn, farColumn := j.column(leg.near), j.column(leg.far)
		j.skip = func(edge []value.Value) bool {
			pair := [2]string{edge[nearColumn].(string), edge[farColumn].(string)}
			if !repeats {
				return w.Undirected && leg.near == model.Dst && pair[0] == pair[1] // the other leg had this loop
			}
			before := len(seen)
			seen[pair] = struct{}{}
			return len(seen) == before
		}
		if !step.Closes {
			j.complete = func(to row, edge []value.Value) { to[far.Slot] = edge[farColumn : farColumn+1] }
		}
	}
	return func(rows []row) {
		if clear(seen); repeats && seen == nil {
			const likelyNeighbours = 3
			seen = make(map[[2]string]struct{}, likelyNeighbours*len(rows))
		}
		for _, j := range joins {
			j.take(rows)
		}
	}
}

// A terrain is the edges that the walks of one batch have met.
type terrain struct {
	*match
	legs []leg
	// neighbours has an entry for each node whose edges are read.
	neighbours map[string][]string
}

// travel gives a row for each node whose shortest distance is within the walk's bounds.
func (m *match) travel(step *plan.Step, rows []row, out *output) {
	w, byStart := step.Walk, rowsBy(step.Var, rows)
	t, starts := terrain{m, legsOf(step), map[string][]string{}}, slices.Sorted(maps.Keys(byStart))
	// Setting out from all starts at once reads their surroundings in a few large statements.
	if len(starts) > 1 {
		const nodesPerStart = 32
		left := nodesPerStart * len(starts)
		for range t.explore(starts, w.Max) {
			if left--; left == 0 {
				break
			}
		}
	}
	for _, start := range starts {
		t.reach(step, start, byStart[start], out)
	}
	out.flush()
}

// reach sets out from the start that some rows share, until none of them waits for a node.
func (t terrain) reach(step *plan.Step, start string, waiting []row, out *output) {
	var byEnd map[string][]row
	if step.Closes {
		byEnd, waiting = rowsBy(step.Far(), waiting), nil
	}
	for id, distance := range t.explore([]string{start}, step.Walk.Max) {
		if distance >= step.Walk.Min {
			for _, in := range byEnd[id] {
				out.add(in)
			}
			for i, in := range waiting {
				out.add(in)[step.Far().Slot] = []value.Value{id}
				t.examine(int64(min(i, 1))) // the first is counted with its edge
			}
		}
		delete(byEnd, id)
		if waiting = t.unsettled(waiting); len(waiting)+len(byEnd) == 0 {
			return
		}
	}
}

func rowsBy(v *check.Var, rows []row) map[string][]row {
	byID := map[string][]row{}
	for _, in := range rows {
		byID[in.id(v)] = append(byID[in.id(v)], in)
	}
	return byID
}

// explore searches breadth first, and yields each node once, with its shortest
// distance. Only a self-loop leads back to a start.
func (t terrain) explore(starts []string, most int64) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		seen, frontier := map[string]bool{}, starts
		for distance := int64(1); distance <= most && len(frontier) > 0; distance++ {
			t.read(frontier)
			var reached []string
			for _, from := range frontier {
				t.examine(int64(len(t.neighbours[from])))
				for _, id := range t.neighbours[from] {
					if seen[id] {
						continue
					}
					if t.done || !yield(id, distance) {
						return
					}
					seen[id], reached = true, append(reached, id)
				}
				seen[from] = true
			}
			frontier = reached
		}
	}
}

// read makes sure that the neighbours of some distinct nodes are known.
func (t terrain) read(nodes []string) {
	var keys [][]value.Value
	for _, id := range nodes {
		if _, known := t.neighbours[id]; !known {
			t.neighbours[id] = nil
			keys = append(keys, []value.Value{id})
		}
	}
	for _, leg := range t.legs {
		ends := []*model.Property{leg.near, leg.far}
		for edges := range t.batches(store.Selection{Type: leg.edge, Fields: ends, By: ends[:1], Keys: keys}) {
			for _, edge := range edges {
				near := edge[0].(string)
				t.neighbours[near] = append(t.neighbours[near], edge[1].(string))
			}
		}
	}
	model.Abort(t.ctx.Err())
}
