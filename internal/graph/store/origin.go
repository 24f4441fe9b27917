package store

import (
	"slices"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// An origin is the state that a comparison starts from. It is one commit, or the
// merge of several merge bases, which is never written and is worked out entity by
// entity, as git's recursive strategy does.
type origin struct {
	// commits is oldest first.
	commits []*Snapshot
	// older is the merge of all but the newest, and shared is what those have in common
	// with the newest. Each is made when it is first needed.
	older, shared *origin
}

func originOf(commits ...*Snapshot) *origin { return &origin{commits: commits} }

func (o *origin) newest() *Snapshot { return o.commits[len(o.commits)-1] }

// An entityState is an entity as a commit has it. The zero value is its absence.
type entityState struct {
	entity *Entity
	commit *Snapshot
	// rival is set where merge bases changed the entity differently. Such a state
	// equals no other.
	rival *entityState
}

func (s entityState) is(e *Entity) bool             { return s.rival == nil && same(s.entity, e) }
func (s entityState) equals(other entityState) bool { return other.rival == nil && s.is(other.entity) }

// states returns those of the ids that o has, and whether they fit in a batch.
func (o *origin) states(c *conn, t *model.EntityType, ids []string) (map[string]entityState, bool) {
	newest, rest := o.newest(), o.commits[:len(o.commits)-1]
	rows, fits := newest.lookup(c, t, ids)
	found := make(map[string]entityState, len(rows))
	for id, r := range rows {
		found[id] = entityState{entity: &r.Entity, commit: newest}
	}
	if len(rest) == 0 || !fits {
		return found, fits
	}
	if o.older == nil {
		o.older = originOf(rest...)
	}
	older, fits := o.older.states(c, t, ids)
	differing := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return found[id].equals(older[id]) })
	if len(differing) == 0 || !fits {
		return found, fits
	}
	if o.shared == nil {
		o.shared = originOf(mergeBases(c, rest, newest)...)
	}
	shared, fits := o.shared.states(c, t, differing)
	for _, id := range differing {
		found[id] = combine(shared[id], older[id], found[id])
	}
	return found, fits
}

// combine merges two states that differ, given the one that both came from.
func combine(from, a, b entityState) entityState {
	switch {
	case from.equals(a):
		return b
	case from.equals(b):
		return a
	case a.entity == nil || b.entity == nil:
		return from // neither the deletion nor the change is agreed
	}
	b.rival = &a
	return b
}
