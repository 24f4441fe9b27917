package engine

import (
	"math"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/graph/gq/text"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// keptCommits is how many states of one property's index are remembered.
const keptCommits = 8

// An indexCache holds text indexes in memory. The first search of a property reads
// it whole. A search at another commit reads only the entities that differ.
type indexCache struct {
	mu       sync.Mutex
	searched map[*model.Property]*searched
	// recent has the last used first.
	recent []cachedIndex
}

// A searched is a property that has been searched.
type searched struct {
	t *model.EntityType
	p *model.Property
	// turn is full while its index is being made.
	turn chan struct{}
	// tooLarge, which goes with the turn, is the number of entities at which that did not fit.
	tooLarge int64
}

type cachedIndex struct {
	*searched
	text.Index
	at *store.Snapshot
}

func (c cachedIndex) isOf(at *store.Snapshot) bool {
	return c.at != nil && c.at.Commit.ID == at.Commit.ID
}

// index returns one that can answer a query.
func (r *run) index(t *model.EntityType, p *model.Property, q *text.Query) text.Index {
	index := r.indexes.nearest(t, p, r.snapshot)
	if !index.isOf(r.snapshot) {
		index = r.shared(index.searched)
	}
	if index.isOf(r.snapshot) {
		return index.Index
	}
	// One pass for this query's terms alone takes little memory.
	segment := text.NewSegment(p.Analyzer, q)
	r.fill(segment, index.searched, nil, math.MaxInt)
	return text.Index{}.With(segment)
}

// shared makes the snapshot's index from a remembered one, or else afresh. If that
// does not fit, it returns one of another commit or of none.
func (r *run) shared(s *searched) cachedIndex {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-r.ctx.Done():
		model.Abort(r.ctx.Err())
	}
	at := r.snapshot
	near := r.indexes.nearest(s.t, s.p, at) // whoever had the turn may have made it
	if near.isOf(at) || s.tooLarge > 0 && at.Count(s.t) > s.tooLarge/2 {
		return near
	}
	var index text.Index
	var ids []string
	unchanged := false
	if near.at != nil {
		// The remembered commit may have been reclaimed. Any other fault shows again below.
		changed, few, err := at.ChangedIDs(r.ctx, near.at, s.t, near.Slack())
		if unchanged = err == nil && len(changed) == 0; unchanged {
			index = near.Index
		} else if err == nil && few {
			index, ids = near.Without(changed)
		}
	}
	if !unchanged {
		segment := text.NewSegment(s.p.Analyzer, nil)
		if !r.fill(segment, s, ids, r.Limits.IndexBytes) {
			s.tooLarge = at.Count(s.t)
			return near
		}
		index = index.With(segment)
	}
	return r.indexes.remember(cachedIndex{s, index, at}, r.Limits.IndexBytes)
}

// fill adds the values of the entities that have some sorted ids, or with none, of all.
// It reports whether the segment stays within a budget.
func (r *run) fill(segment *text.Segment, s *searched, ids []string, budget int) bool {
	add := func(entities store.Batch) bool {
		slices.SortFunc(entities, func(a, b []value.Value) int { return value.Compare(a[0], b[0]) })
		for _, entity := range entities {
			if content, hasValue := entity[1].(string); hasValue {
				segment.Add(entity[0].(string), content)
			}
		}
		return segment.Bytes() <= budget
	}
	fields := []*model.Property{model.ID, s.p}
	if ids == nil {
		r.batches(store.Selection{Type: s.t, Fields: fields, Order: []store.Sort{{Property: model.ID}}})(add)
	}
	for some := range slices.Chunk(ids, 128) {
		batches := r.batches(store.Selection{Type: s.t, Fields: fields, By: fields[:1], Keys: asKeys(some)})
		if !add(slices.Concat(slices.Collect(batches)...)) {
			break
		}
	}
	return segment.Bytes() <= budget
}

func asKeys(ids []string) (keys [][]value.Value) {
	for _, id := range ids {
		keys = append(keys, []value.Value{id})
	}
	return keys
}

// nearest returns a property's remembered index of the same commit, else of the same branch, else any or none.
func (c *indexCache) nearest(t *model.EntityType, p *model.Property, at *store.Snapshot) cachedIndex {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.searched[p] == nil {
		c.searched[p] = &searched{t: t, p: p, turn: make(chan struct{}, 1)}
	}
	for _, suits := range []func(cachedIndex) bool{
		func(index cachedIndex) bool { return index.p == p && index.isOf(at) },
		func(index cachedIndex) bool { return index.p == p && index.at.Commit.Branch == at.Commit.Branch },
		func(index cachedIndex) bool { return index.p == p },
	} {
		if i := slices.IndexFunc(c.recent, suits); i >= 0 {
			near := c.recent[i]
			c.recent = slices.Insert(slices.Delete(c.recent, i, i+1), 0, near)
			return near
		}
	}
	return cachedIndex{searched: c.searched[p]}
}

// remember adds and returns an index, and forgets the least used ones to stay within a budget.
func (c *indexCache) remember(latest cachedIndex, budget int) cachedIndex {
	c.mu.Lock()
	defer c.mu.Unlock()
	counted, commits, bytes := map[*text.Segment]bool{}, map[*searched]int{}, 0
	c.recent = slices.DeleteFunc(slices.Insert(c.recent, 0, latest), func(index cachedIndex) bool {
		if commits[index.searched]++; commits[index.searched] > keptCommits {
			return true
		}
		bytes += index.Bytes(counted)
		return bytes > budget && index.at != latest.at
	})
	return latest
}
