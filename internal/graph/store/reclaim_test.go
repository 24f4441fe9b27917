package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

func (g testGraph) rowCount(table string) int64 {
	return must(borrow(g.tb.Context(), g.withReader, func(c *conn) int64 {
		return one(c, firstInteger, "SELECT count(*) FROM "+table)
	}))
}

// rowCounts says how many rows each table has, but for the graph's own.
func (g testGraph) rowCounts() (counts string) {
	names := []string{table(g.hut), table(g.trail)}
	for _, t := range historyTables {
		names = append(names, t.name)
	}
	for _, name := range names {
		counts += fmt.Sprintln(name, g.rowCount(name))
	}
	return counts
}

func (g testGraph) reclaimTomorrow() {
	must(0, g.reclaim(g.tb.Context(), time.Now().Add(keepDeleted+time.Minute)))
}

func withMap(slug, content string) Entity {
	e := hut(slug, 1)
	e.Values[3] = []byte(content)
	return e
}

func TestReclaimLeavesNoTrace(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	g.grow(0, 700)
	g.put(Main, withMap("alp", "shared"))
	g.branchOff("a", Main)
	g.put("a", hut("5", 1))
	g.branchOff("kept", "a")
	before, export := g.rowCounts(), g.exported("kept")

	// These go on in the segment that kept stands on, and in others above it.
	all := g.selected(g.head(Main), Selection{Type: g.hut})
	must(g.Write(ctx, WriteOptions{Branch: "a"}, func(tx *Tx) error {
		return tx.Update(g.hut, map[*model.Property]value.Value{g.hut.Property("beds"): int64(9)}, all...)
	}))
	g.branchOff("b", Main)
	g.put("b", withMap("bog", "shared"), withMap("col", "own"), trail("t", "bog", "col"))
	g.mergeInto("b", "a")
	must(g.tryPut(WriteOptions{Branch: "a", Hold: Unpublished}, hut("dam", 1)))
	must(g.tryPut(WriteOptions{Branch: "b", Hold: Unattached}, hut("dam", 1)))
	last := must(g.tryPut(WriteOptions{Hold: Unpublished}, withMap("elm", "proposed"))).Commit
	head := g.head("a")
	must(0, errors.Join(g.Drop(ctx, last.ID), g.DeleteBranch(ctx, "b"), g.DeleteBranch(ctx, "a"), g.Reclaim(ctx)))
	wantEqual(t, "huts of a branch in the trash", must(g.At(ctx, head.Commit.ID)).Count(g.hut), 703)

	g.reclaimTomorrow()
	g.branchOff("a", Main)
	wantEqual(t, "rows", g.rowCounts(), before)
	wantEqual(t, "what is kept", g.exported("kept"), export)
	wantRefusal(t, failure(g.At(ctx, head.Commit.ID)), 404)
	everything := Selection{Type: g.hut, Fields: g.hut.Key}
	wantRefusal(t, head.Select(ctx, everything, func(Batch) error { return errors.New("rows came") }), 404)

	wantEqual(t, "the next version", g.put("kept", hut("6", 1)).Version, last.Version+1)
	wantEqual(t, "huts after a write in the swept segment", strings.Count(g.exported("kept"), `"type":"Hut"`), 701)
}

func TestTheTrashTakesOnlyWhatMainDoesNotKeep(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	g.branchOff("unused", Main)
	for _, branch := range []string{"merged", "holding", "ahead"} {
		g.branchOff(branch, Main)
		g.put(branch, hut(branch, 1))
		g.mergeInto(branch, Main)
	}
	kept := []string{
		g.head("merged").Commit.ID,
		must(g.tryPut(WriteOptions{Branch: "holding", Hold: Unpublished}, hut("alp", 1))).Commit.ID,
		g.put("ahead", hut("bog", 1)).ID,
	}
	for _, branch := range []string{"unused", "merged", "holding", "ahead"} {
		must(0, g.DeleteBranch(ctx, branch))
	}
	must(0, g.Reclaim(ctx))
	wantEqual(t, "branches in the trash", g.rowCount("trash"), 2)
	statuses := func() (all []int) {
		for _, id := range kept {
			all = append(all, statusOf(failure(g.At(ctx, id))))
		}
		return all
	}
	wantEqual(t, "today", fmt.Sprint(statuses()), "[200 200 200]")
	g.reclaimTomorrow()
	wantEqual(t, "tomorrow", fmt.Sprint(statuses()), "[200 404 404]")
}

func TestTrashIsBoundedAndTheFileShrinks(t *testing.T) {
	path, ctx := newFile(t), t.Context()
	g := openAt(t, path, hutSchema)
	g.pragma("synchronous = OFF")
	var heads []string
	for i, size := range []int{trashBytes / 3, trashBytes / 3, trashBytes / 3, trashBytes} {
		opts := WriteOptions{Branch: "scratch", From: Main}
		heads = append(heads, must(g.tryPut(opts, withMap("alp", strings.Repeat(fmt.Sprint(i), size)))).Commit.ID)
		must(0, g.DeleteBranch(ctx, "scratch"))
	}
	must(0, g.Reclaim(ctx))
	for i, want := range []int{404, 200, 200, 404} {
		wantEqual(t, fmt.Sprint("status of branch ", i), statusOf(failure(g.At(ctx, heads[i]))), want)
	}
	g.reclaimTomorrow()
	if size := must(os.Stat(string(path))).Size(); size > 1<<20 {
		t.Errorf("an empty graph takes %d bytes", size)
	}
}

func TestBackupLeavesOutWhatWasDropped(t *testing.T) {
	path, backup, ctx := newFile(t), newFile(t), t.Context()
	g := openAt(t, path, hutSchema)
	g.put(Main, withMap("kept-text", "kept-blob"))
	must(0, g.Drop(ctx, must(g.tryPut(WriteOptions{Hold: Unpublished}, withMap("gone-text", "gone-blob"))).Commit.ID))
	must(g.tryPut(WriteOptions{Branch: "b", From: Main}, withMap("gone-branch", "gone-too")))
	must(0, g.DeleteBranch(ctx, "b"))

	must(0, Backup(ctx, path, backup))
	file := must(os.ReadFile(string(backup)))
	wantEqual(t, "the backup has what is gone", bytes.Contains(file, []byte("gone-")), false)
	wantEqual(t, "the backup has what is kept", bytes.Contains(file, []byte("kept-blob")), true)
	wantEqual(t, "export", openAt(t, backup, hutSchema).exported(Main), g.exported(Main))
}
