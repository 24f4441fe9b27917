package engine

import (
	"context"
	"errors"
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

// An indexKey names a property that is searched.
type indexKey struct {
	t *model.EntityType
	p *model.Property
}

// An indexCache holds text indexes in memory. The first search of a property reads
// it whole. A search at another commit reads only the entities that differ.
type indexCache struct {
	mu sync.Mutex
	// recent has the last used first.
	recent []cachedIndex
	// building has an element for each property whose index is being made.
	building map[indexKey]chan struct{}
	// tooLarge holds the number of entities at which a property's index did not fit.
	tooLarge map[indexKey]int64
}

type cachedIndex struct {
	indexKey
	text.Index
	at *store.Snapshot
}

// A textSource gives the text indexes of one snapshot.
type textSource struct {
	*indexCache
	at *store.Snapshot
}

var errTooLarge = errors.New("the index does not fit")

// index returns an index that can answer a query.
func (s textSource) index(ctx context.Context, key indexKey, q *text.Query, budget int) (text.Index, error) {
	index, err := s.shared(ctx, key, budget)
	if errors.Is(err, errTooLarge) {
		// One pass for this query's terms alone takes little memory.
		segment := text.NewSegment(key.p.Analyzer, q)
		err = s.fill(ctx, segment, key, nil, math.MaxInt)
		index = text.Index{}.With(segment)
	}
	return index, err
}

func (s textSource) shared(ctx context.Context, key indexKey, budget int) (text.Index, error) {
	near, turn := s.nearest(key)
	if near.at != nil && near.at.Commit.ID == s.at.Commit.ID {
		return near.Index, nil
	}
	if turn == nil {
		return text.Index{}, errTooLarge
	}
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return text.Index{}, ctx.Err()
	}
	// Whoever had the turn may have made it.
	if near, _ = s.nearest(key); near.at != nil && near.at.Commit.ID == s.at.Commit.ID {
		return near.Index, nil
	}
	index, err := s.build(ctx, key, near, budget)
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(err, errTooLarge) {
		s.tooLarge[key] = s.at.Count(key.t)
	} else if err == nil {
		s.remember(cachedIndex{key, index, s.at}, budget)
	}
	return index, err
}

// nearest returns the remembered index of the same commit, else of the same branch,
// else any or none. It also returns the turn to build one, unless that is hopeless.
func (s textSource) nearest(key indexKey) (near cachedIndex, turn chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, suits := range []func(store.Commit) bool{
		func(c store.Commit) bool { return c.ID == s.at.Commit.ID },
		func(c store.Commit) bool { return c.Branch == s.at.Commit.Branch },
		func(store.Commit) bool { return true },
	} {
		i := slices.IndexFunc(s.recent, func(c cachedIndex) bool { return c.indexKey == key && suits(c.at.Commit) })
		if i >= 0 {
			near = s.recent[i]
			s.recent = slices.Insert(slices.Delete(s.recent, i, i+1), 0, near)
			break
		}
	}
	if s.building == nil {
		s.building, s.tooLarge = map[indexKey]chan struct{}{}, map[indexKey]int64{}
	}
	if failedAt, failed := s.tooLarge[key]; failed && s.at.Count(key.t) > failedAt/2 {
		return near, nil
	}
	if s.building[key] == nil {
		s.building[key] = make(chan struct{}, 1)
	}
	return near, s.building[key]
}

// build makes the snapshot's index from a remembered one, or else afresh.
func (s textSource) build(ctx context.Context, key indexKey, near cachedIndex, budget int) (text.Index, error) {
	var base text.Index
	var ids []string
	if near.at != nil {
		// The remembered commit may have been reclaimed. Any other fault shows again below.
		changed, few, err := s.at.ChangedIDs(ctx, near.at, key.t, near.Slack())
		if err == nil && len(changed) == 0 {
			return near.Index, nil
		}
		if err == nil && few {
			base, ids = near.Without(changed)
		}
	}
	segment := text.NewSegment(key.p.Analyzer, nil)
	err := s.fill(ctx, segment, key, ids, budget)
	return base.With(segment), err
}

// fill adds the values of the entities that have some sorted ids, or with none, of all.
func (s textSource) fill(ctx context.Context, segment *text.Segment, key indexKey, ids []string, budget int) error {
	add := func(entities store.Batch) error {
		slices.SortFunc(entities, func(a, b []value.Value) int { return value.Compare(a[0], b[0]) })
		for _, entity := range entities {
			if content, hasValue := entity[1].(string); hasValue {
				segment.Add(entity[0].(string), content)
			}
		}
		if segment.Bytes() > budget {
			return errTooLarge
		}
		return nil
	}
	sel := store.Selection{Type: key.t, Fields: []*model.Property{model.ID, key.p}}
	if ids == nil {
		sel.Order = []store.Sort{{Property: model.ID}}
		return s.at.Select(ctx, sel, add)
	}
	for some := range slices.Chunk(ids, 128) {
		sel.By, sel.Keys = sel.Fields[:1], nil
		for _, id := range some {
			sel.Keys = append(sel.Keys, []value.Value{id})
		}
		var all store.Batch
		err := s.at.Select(ctx, sel, func(entities store.Batch) error {
			all = append(all, entities...)
			return nil
		})
		if err == nil {
			err = add(all)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// remember adds an index, and forgets the least used ones to stay within a budget.
func (c *indexCache) remember(latest cachedIndex, budget int) {
	counted, commits, bytes := map[*text.Segment]bool{}, map[indexKey]int{}, 0
	c.recent = slices.DeleteFunc(slices.Insert(c.recent, 0, latest), func(index cachedIndex) bool {
		if commits[index.indexKey]++; commits[index.indexKey] > keptCommits {
			return true
		}
		for _, segment := range index.Segments() {
			if !counted[segment] {
				counted[segment] = true
				bytes += segment.Bytes()
			}
		}
		return bytes > budget && index.at != latest.at
	})
}
