package store

import (
	"context"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// A comparison finds where two states differ.
type comparison struct {
	before *origin
	after  *Snapshot
	// The changes of these commits name every entity that may differ.
	versions []int64
}

func compare(c *conn, before *origin, after *Snapshot) comparison {
	var versions []int64
	// Where all the bases agree with after, so does their merge.
	for _, base := range before.commits {
		versions = append(versions, between(c, base, after)...)
	}
	slices.Sort(versions)
	return comparison{before, after, slices.Compact(versions)}
}

// ownChanges compares s with its first parent.
func (s *Snapshot) ownChanges(parent *Snapshot) comparison {
	return comparison{originOf(parent), s, []int64{s.Commit.Version}}
}

// A difference is the two states of one entity.
type difference struct {
	id            string
	before, after entityState
}

// shown returns the earlier state, or a rival of it that differs from the later.
func (d difference) shown() entityState {
	if d.before.rival != nil && same(d.before.entity, d.after.entity) {
		return *d.before.rival
	}
	return d.before
}

// changedIDs returns, in order, the first ids from one on that some commits changed.
// An id comes once for each commit.
func changedIDs(c *conn, versions []int64, t *model.EntityType, from string, limit int) []string {
	if len(versions) == 1 { // as for every write and every block of the feed, which then need no sort
		const sql = "SELECT id FROM changes WHERE version = ? AND type = ? AND id >= ? ORDER BY id" + limitClause
		return collect(c, firstText, sql, versions[0], int64(t.Number), from, int64(limit))
	}
	list, err := json.Marshal(versions)
	fail(err)
	return collect(c, firstText, c.changedIDs, string(list), int64(t.Number), from, int64(limit))
}

// ChangedIDs returns the distinct ids of all entities of a type in which two
// commits differ, and perhaps others. It gives up, with false, past a limit.
func (s *Snapshot) ChangedIDs(
	ctx context.Context, other *Snapshot, t *model.EntityType, limit int,
) ([]string, bool, error) {
	ids, err := borrow(ctx, s.graph.reading, func(c *conn) []string {
		s.checkKept(c)
		other.checkKept(c)
		return changedIDs(c, between(c, other, s), t, "", limit+1)
	})
	complete := len(ids) <= limit
	return slices.Compact(ids), complete, err
}

// differences yields those in a type from an id on, in order, a batch at a time. The
// first batch looks at about want entities.
func (m comparison) differences(c *conn, t *model.EntityType, from string, want int) iter.Seq[[]difference] {
	among := func(ids []string) ([]difference, bool) { return m.among(c, t, ids) }
	return func(yield func([]difference) bool) {
		more := m.after.Count(t) > 0 || len(m.before.commits) > 1 || m.before.newest().Count(t) > 0
		// Each batch seeks once in every commit, so many commits get larger batches.
		for size := max(want, len(m.versions)); more; size = max(size, min(2*size, batchSize)) {
			ids := changedIDs(c, m.versions, t, from, size)
			if more = len(ids) == size; more {
				from = successor(ids[size-1])
			}
			for _, found := range inFittingBatches(slices.Compact(ids), among) {
				if len(found) > 0 && !yield(found) {
					return
				}
			}
		}
	}
}

// lookup is [view.lookup], which need not ask about an empty type.
func (s *Snapshot) lookup(c *conn, t *model.EntityType, ids []string) (map[string]*row, bool) {
	if s.Count(t) == 0 {
		return nil, true
	}
	return s.view.lookup(c, t, ids)
}

func (m comparison) among(c *conn, t *model.EntityType, ids []string) (found []difference, fits bool) {
	before, fits := m.before.states(c, t, ids)
	if !fits {
		return nil, false
	}
	after, fits := m.after.lookup(c, t, ids)
	for _, id := range ids {
		if e := after[id].entity(); !before[id].is(e) {
			found = append(found, difference{id, before[id], entityState{entity: e, commit: m.after}})
		}
	}
	return found, fits
}
