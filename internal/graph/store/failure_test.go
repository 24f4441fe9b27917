package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A watchedSession asks before each statement whether it is to fail.
type watchedSession struct {
	session
	before func() error
}

func (s watchedSession) query(
	ctx context.Context, sql string, args []value.Value, each func([]value.Value) bool,
) error {
	if err := s.before(); err != nil {
		return err
	}
	return s.session.query(ctx, sql, args, each)
}

// watch holds for a test that has one read at a time.
func (g testGraph) watch(before func() error) {
	g.head(Main)
	for _, c := range []*conn{g.writer, g.idle[0]} {
		c.session = watchedSession{c.session, before}
	}
}

// Each operation has its first statement fail, then its second, and so on until it succeeds.
func TestAnyStatementThatFailsIsReportedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	g, ctx := openHuts(t), t.Context()
	g.pragma("synchronous = OFF")
	g.put(Main, withMap("alp", "bytes"), hut("bog", 1), trail("t", "alp", "bog"))
	for _, name := range []string{"a", "b"} {
		must(g.tryPut(WriteOptions{Branch: name, From: Main}, hut(name, 1)))
	}
	g.branchOff("crossed", "a")
	g.mergeInto("b", "crossed")
	g.mergeInto("a", "b") // which now has two merge bases with crossed
	g.put("b", hut("a", 2))
	proposal, head := g.rewrite(Main, "bog", Unpublished), g.head("b")

	errInjected, countdown := errors.New("injected"), 0
	g.watch(func() error {
		if countdown--; countdown == 0 {
			return errInjected
		}
		return nil
	})
	ignore := func(Batch) error { return nil }
	for i, op := range []func() error{
		func() error { return failure(g.tryPut(WriteOptions{Branch: "c", From: "b"}, withMap("col", "more"))) },
		func() error {
			remove := func(tx *Tx) error { return tx.Delete(g.hut, "alp") }
			return failure(g.Write(ctx, WriteOptions{Branch: "c"}, remove))
		},
		func() error { return failure(g.BranchDiff(ctx, "b", "crossed", Filter{}, Page{})) },
		func() error {
			return failure(g.Diff(ctx, "c", proposal.ID, Filter{}, Page{}, func(string) error { return nil }))
		},
		func() error { return failure(g.Poll(ctx, Poll{Branch: "b", Start: "beginning"})) },
		func() error { return failure(g.Commits(ctx, "b", "", Page{})) },
		func() error {
			return head.Select(ctx, Selection{Type: g.hut, Fields: g.hut.Key, Order: []Sort{{model.ID, true}}}, ignore)
		},
		func() error {
			export, err := g.Baseline(ctx, "b", Filter{})
			if err != nil {
				return err
			}
			return export(io.Discard)
		},
		func() error { _, _, err := g.Merge(ctx, MergeOptions{Source: "b", Target: "crossed"}); return err },
		func() error {
			_, _, err := g.ApplySchema(ctx, hutSchema+" node Peak { name: String }", false)
			return err
		},
		func() error { return failure(g.Publish(ctx, proposal.ID)) },
		func() error { return failure(g.CreateBranch(ctx, "d", "", head.Commit.ID)) },
		func() error { return g.DeleteBranch(ctx, "c") },
	} {
		before := g.rowCounts()
		for n := 1; ; n++ {
			countdown = n
			err := op()
			if countdown > 0 {
				countdown = 0
				wantEqual(t, fmt.Sprint("error of operation ", i), cmp.Or(err, g.Err()), nil)
				break
			}
			wantEqual(t, fmt.Sprintf("error of operation %d at statement %d", i, n), err, errInjected)
			wantEqual(t, "rows", g.rowCounts(), before)
		}
	}
}

func TestACopyThatFailsAnywhereLeavesNoGraph(t *testing.T) {
	t.Parallel()
	g, to := openHuts(t), newDatabase(t)
	g.put(Main, withMap("alp", "bytes"))
	countdown := 0
	g.watch(func() error {
		if countdown--; countdown == 0 {
			return errDisk
		}
		return nil
	})
	for n := 1; countdown <= 0; n += 2 {
		countdown = n
		_, err := g.CopyTo(t.Context(), to, func(int64) {})
		wantEqual(t, "the copy failed", errors.Is(err, errDisk), countdown <= 0)
		wantEqual(t, "the copy exists", must(to.Exists(t.Context())), countdown > 0)
	}
}

func TestCloseWaitsForAWriteAndRefusesTheNext(t *testing.T) {
	g, closed := openHuts(t), make(chan error)
	must(g.Write(t.Context(), WriteOptions{}, func(tx *Tx) error {
		go func() { closed <- g.Close() }()
		for failure(g.Head(t.Context(), Main)) == nil {
		}
		return tx.Put(g.hut, hut("alp", 1))
	}))
	wantEqual(t, "error of closing", <-closed, nil)
	wantRefusal(t, failure(g.tryPut(WriteOptions{}, hut("bog", 1))), 503, "it is closed")
}
