package store

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A waiting write holds one of the server's slots, which other graphs need. So any
// number may wait while the queue moves, and only a few once it has stalled: when
// one write has run for slowWrite, or one has waited for longWait.
const (
	slowWrite = 100 * time.Millisecond
	longWait  = 2 * time.Second
	// A stalled queue has this much room. A tool call takes up more of it than a
	// request by route, as a server has that many times fewer slots for tools.
	roomPerCaller = 64
	roomInAll     = 96
	roomOfTool    = 16
)

// A Caller is who a write is for.
type Caller struct {
	Name   string
	ByTool bool
}

// A queue gives writers their turns, one at a time. Its zero value is ready.
type queue struct {
	mu sync.Mutex
	// holder has the turn, or is nil.
	holder  *waiter
	waiting []*waiter
}

type waiter struct {
	caller Caller
	// since is when it came, and then when it got the turn.
	since time.Time
	// answer gets nil with the turn, or a refusal.
	answer chan error
}

// enter waits for the turn, which the caller then has until it calls leave.
func (q *queue) enter(ctx context.Context, caller Caller) error {
	w := &waiter{caller, time.Now(), make(chan error, 1)}
	q.mu.Lock()
	if q.holder == nil {
		q.holder = w
		q.mu.Unlock()
		return nil
	}
	q.waiting = append(q.waiting, w)
	q.mu.Unlock()

	for check := time.Tick(slowWrite / 4); ; {
		q.shed()
		select {
		case err := <-w.answer:
			return err
		case <-ctx.Done():
			q.withdraw(w)
			return ctx.Err()
		case <-check:
		}
	}
}

// shed refuses the writers for which a stalled queue has no room.
func (q *queue) shed() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 || time.Since(q.holder.since) < slowWrite && time.Since(q.waiting[0].since) < longWait {
		return
	}
	kept, byCaller := 0, map[string]int{}
	q.waiting = slices.DeleteFunc(q.waiting, func(w *waiter) bool {
		room := 1
		if w.caller.ByTool {
			room = roomOfTool
		}
		if kept+room <= roomInAll && byCaller[w.caller.Name]+room <= roomPerCaller {
			kept += room
			byCaller[w.caller.Name] += room
			return false
		}
		w.answer <- errorf(Busy, "the graph is busy with slow writes, and too many are waiting; send this one again")
		return true
	})
}

func (q *queue) withdraw(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.holder == w {
		q.pass()
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(other *waiter) bool { return other == w })
}

func (q *queue) leave() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pass()
}

// pass gives the turn to the first writer of another caller, or else to the first.
func (q *queue) pass() {
	if len(q.waiting) == 0 {
		q.holder = nil
		return
	}
	last := q.holder.caller.Name
	i := max(0, slices.IndexFunc(q.waiting, func(w *waiter) bool { return w.caller.Name != last }))
	q.holder = q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	q.holder.since = time.Now()
	q.holder.answer <- nil
}
