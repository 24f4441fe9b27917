package server

import (
	"context"

	"github.com/lockstep/lockstep/internal/runtime/limits"
	"github.com/lockstep/lockstep/internal/runtime/mcp"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// execute runs a tool call for MCP, and waits for it as long as the limits allow.
// A read ends with the wait, and a write runs on.
func (c *catalog) execute(ctx context.Context, tc *mcp.Call) *result.Result {
	if err := ctx.Err(); err != nil {
		return result.Refusal(limits.Interrupted(err))
	}
	t := c.tools[tc.Tool.Name]
	// Other people's code may stream where the document does not say so. A task would rather have the end.
	if t.first.Stream || t.mount.foreign() && !tc.Tasks {
		tc.Progress = new(result.Progress)
	}
	ctx = t.mount.isolate(ctx)
	if tc.Tasks || !tc.AnswerAfter(c.cfg.CallWait) {
		return c.handOver(ctx, tc)
	}
	defer tc.Ended()
	if !tc.Tool.ReadOnly {
		return c.runTool(context.WithoutCancel(ctx), tc)
	}
	waiting := limits.WithTimeout(ctx, c.cfg.CallWait)
	defer waiting.Cancel()
	return c.runTool(waiting, tc)
}

// handOver runs a call on another goroutine. For a client that takes tasks, even
// a read outlasts the wait and keeps its slot, for as long as it could by its route.
func (c *catalog) handOver(ctx context.Context, tc *mcp.Call) *result.Result {
	waiting, stop := context.WithTimeout(ctx, c.cfg.CallWait)
	defer stop()
	working, cancel := context.WithoutCancel(ctx), func() {}
	if tc.Tool.ReadOnly && tc.Tasks {
		working, cancel = context.WithTimeout(working, max(c.cfg.RouteTimeout, c.cfg.CallWait))
	} else if tc.Tool.ReadOnly {
		working = waiting
	}
	done := make(chan *result.Result, 1)
	go func() {
		defer cancel()
		growStack(0)
		done <- c.runTool(working, tc)
	}()
	select {
	case r := <-done:
		return r
	case <-waiting.Done():
	}
	if events := tc.Progress.SoFar(); events != nil {
		cancel()
		return events
	}
	r := tc.GaveUp(waiting.Err())
	if tc.Tasks {
		r.Later = &result.Later{Done: done, Cancel: cancel, Stored: func() {}}
		// A server that is stopping waits for the answer of a write to be stored.
		if !tc.Tool.ReadOnly && c.writes.Begin() {
			r.Later.Stored = c.writes.End
		}
	}
	return r
}

// growStack makes a new goroutine's stack large in one step, while there is nothing
// on it to copy. Growing it on the way down takes a fifth of a small call's time.
//
//go:noinline
func growStack(i int) byte {
	if i == 0 {
		return 0 // the frame is reserved on entry, and need not be cleared
	}
	var frame [20 << 10]byte
	frame[i/2] = 1
	return frame[i]
}
