package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/gen"
)

func TestReadersSeeWholeCommitsWhileOthersWrite(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	g.pragma("synchronous = OFF")
	g.put(Main, hut("alp", 0), hut("bog", 0))
	var readers sync.WaitGroup
	var done atomic.Bool
	for range 4 {
		readers.Go(func() {
			for last := false; !last; {
				last = done.Load()
				export := g.exported(Main)
				_, after, _ := strings.Cut(export, `"alp","beds":`)
				beds, _, _ := strings.Cut(after, ",")
				if strings.Count(export, "\n") != 2 || !strings.Contains(export, `"bog","beds":`+beds+",") {
					t.Errorf("a reader saw\n%s", export)
					return
				}
			}
		})
	}
	for i := range int64(30) {
		proposal := must(g.tryPut(WriteOptions{Hold: Unpublished}, hut("alp", i+1), hut("bog", i+1))).Commit
		must(g.Publish(ctx, proposal.ID))
	}
	done.Store(true)
	readers.Wait()
}

func TestTokensPinTheirRequest(t *testing.T) {
	path, ctx := newDatabase(t), t.Context()
	g := openAt(t, path, hutSchema)
	g.branchOff("plan", Main)
	g.put("plan", hut("alp", 1), hut("bog", 1))
	var asked []string
	diff := func(g testGraph, from, to string, f Filter, token string) (gen.Diff, error) {
		return g.Diff(ctx, from, to, f, Page{Limit: new(1), Token: token}, func(branch string) error {
			asked = append(asked, branch)
			return nil
		})
	}
	filter := Filter{Ops: []gen.Op{"insert", "delete"}}
	token := must(diff(g, Main, "plan", filter, "")).NextPageToken

	g.put("plan", hut("bog", 2), hut("col", 1))
	wantEqual(t, "error", errors.Join(g.DeleteBranch(ctx, "plan"), g.Close()), nil)
	wantRefusal(t, failure(g.Head(ctx, Main)), 503)
	g = openAt(t, path, hutSchema)
	second := must(diff(g, Main, "plan", Filter{Ops: []gen.Op{"delete", "insert", "insert"}}, token))
	wantEqual(t, "second page", fmt.Sprint(deltaLines(second.Changes), second.NextPageToken),
		`[node:Hut "bog" insert null {"properties":{"slug":"bog","beds":1,"code":null,"map":null}}]`)
	wantEqual(t, "branches authorised", fmt.Sprint(asked), "[main plan main plan]")

	wantRefusal(t, failure(diff(g, "plan", Main, filter, token)), 400)
	wantRefusal(t, failure(diff(g, Main, "plan", Filter{}, token)), 400)
	wantRefusal(t, failure(diff(openHuts(t), Main, "plan", filter, token)), 400)
	wantRefusal(t, failure(g.BranchDiff(ctx, Main, "plan", filter, Page{Token: token})), 400)
	wantRefusal(t, failure(g.Poll(ctx, Poll{Cursor: token, Filter: filter})), 400)
	for i := range token {
		altered := token[:i] + string("AB"[strings.Count(token[i:i+1], "A")]) + token[i+1:]
		wantRefusal(t, failure(diff(g, Main, "plan", filter, altered)), 400)
	}
}

func TestBadListArguments(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	for _, poll := range []Poll{
		{Page: Page{Limit: new(0)}}, {Page: Page{Limit: new(8193)}},
		{Start: "later"}, {Start: "after:"}, {Start: "now", Cursor: "x"},
		{Filter: Filter{Types: []string{"hut"}}},
	} {
		wantRefusal(t, failure(g.Poll(ctx, poll)), 400)
	}
	wantRefusal(t, failure(g.Commits(ctx, "", "", Page{Limit: new(1001)})), 400)
	wantRefusal(t, failure(g.Commits(ctx, "", "unpublished", Page{Limit: new(1)})), 400)
	_, err := g.head(Main).Changes(ctx, Filter{}, Page{})
	wantRefusal(t, err, 409, `"change_diff_refusal":{"reason":"parentless_commit"}`)
}

func TestPollFixesItsHeadAndCoversAtMost128Commits(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	g.pragma("synchronous = OFF")
	now := must(g.Poll(ctx, Poll{}))
	for i := range 130 {
		g.put(Main, hut("alp", int64(i)))
	}
	first := must(g.Poll(ctx, Poll{Cursor: now.Cursor, Page: Page{Limit: new(100)}}))
	second := must(g.Poll(ctx, Poll{Page: Page{Token: first.NextPageToken}}))
	third := must(g.Poll(ctx, Poll{Cursor: second.Cursor, Page: Page{Limit: new(1)}}))
	g.put(Main, hut("bog", 1))
	fourth := must(g.Poll(ctx, Poll{Page: Page{Token: third.NextPageToken}}))
	var got []string
	for _, feed := range []gen.Feed{now, first, second, third, fourth, must(g.Poll(ctx, Poll{Cursor: second.Cursor}))} {
		got = append(got, fmt.Sprintf("%d %s", len(feed.Blocks), jsonOf(feed.CaughtUp)))
	}
	wantEqual(t, "blocks and caught_up", strings.Join(got, ", "), "0 true, 100 null, 28 false, 1 null, 1 true, 3 true")
}

func TestCursorBelongsToItsBranch(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	g.branchOff("plan", Main)
	elsewhere := g.put(Main, hut("alp", 1))
	cursor := must(g.Poll(ctx, Poll{Branch: "plan"})).Cursor
	wantRefusal(t, failure(g.Poll(ctx, Poll{Cursor: cursor})), 400)
	wantRefusal(t, failure(g.Poll(ctx, Poll{Branch: "plan", Start: "after:" + elsewhere.ID})), 400)
	wantEqual(t, "error", g.DeleteBranch(ctx, "plan"), nil)
	wantRefusal(t, failure(g.Poll(ctx, Poll{Branch: "plan", Cursor: cursor})), 400, "deleted")
	g.branchOff("plan", Main)
	wantRefusal(t, failure(g.Poll(ctx, Poll{Branch: "plan", Cursor: cursor})), 400, "deleted")
}

func TestBaselineIsOneCommitAndResumesTheFeed(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	commit := g.put(Main, hut("alp", 1), trail("t", "alp", "alp"))
	filter := Filter{Kinds: []gen.EntityKind{"node"}, Ops: []gen.Op{"update"}}
	baseline := must(g.Baseline(ctx, "", filter))
	g.put(Main, hut("alp", 2), hut("bog", 1))

	var out strings.Builder
	wantEqual(t, "error", baseline(&out), nil)
	before, cursor, _ := strings.Cut(strings.TrimSuffix(out.String(), "\"}}\n"), `"resume_cursor":"`)
	wantEqual(t, "baseline", before, `{"type":"Hut","data":{"id":"alp","slug":"alp","beds":1,"code":null,"map":null}}
{"baseline":{"snapshot_commit_id":"`+commit.ID+`",`)
	blocks := must(g.Poll(ctx, Poll{Cursor: cursor, Filter: filter})).Blocks
	wantEqual(t, "blocks, changes", [2]int{len(blocks), len(blocks[0].Changes)}, [2]int{1, 1})
}

func TestLargeChangesCrossBatches(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	g.branchOff("plan", Main)
	var want []string
	for commit := range 3 {
		var huts []Entity
		for i := commit; i < batchSize+300; i += commit + 1 {
			huts, want = append(huts, hut(fmt.Sprint(i), int64(commit))), append(want, fmt.Sprint(i))
		}
		must(g.Write(ctx, WriteOptions{Branch: "plan"}, func(tx *Tx) error { return tx.Load(g.hut, huts, true) }))
	}
	var got []string
	for _, d := range must(g.BranchDiff(ctx, "plan", Main, Filter{}, Page{Limit: new(maxChanges)})).Changes {
		got = append(got, d.Id)
	}
	wantEqual(t, "ids", fmt.Sprint(got), fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(want)))))
	g.mergeInto("plan", Main)
	wantEqual(t, "lines", strings.Count(g.exported(Main), "\n"), len(got))
	wantEqual(t, "main after the merge", g.exported(Main), g.exported("plan"))
}

// FuzzCursor checks that no text but what the graph issued reads anything.
func FuzzCursor(f *testing.F) {
	g := openHuts(f)
	g.put(Main, hut("alp", 1), hut("bog", 1))
	cursor := must(g.Poll(f.Context(), Poll{})).Cursor
	token := must(g.Poll(f.Context(), Poll{Start: "beginning", Page: Page{Limit: new(1)}})).NextPageToken
	for _, seed := range []string{cursor, token, cursor[:21], cursor + "A", cursor + "\n", "e30", "="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" {
			t.Skip("an empty token is none")
		}
		ctx, page := t.Context(), Page{Token: text}
		wantEqual(t, "accepted as a cursor", failure(g.Poll(ctx, Poll{Cursor: text})) == nil, text == cursor)
		wantEqual(t, "accepted as a feed's token", failure(g.Poll(ctx, Poll{Page: page})) == nil, text == token)
		wantRefusal(t, failure(g.Commits(ctx, "", "", page)), 400)
		wantRefusal(t, failure(g.BranchDiff(ctx, Main, Main, Filter{}, page)), 400)
	})
}

func TestTheFeedAdvancesOverIDsOfAnyLength(t *testing.T) {
	g, ctx := openAt(t, newFile(t), hutSchema), t.Context()
	shared := strings.Repeat("é", 2000)
	huge := shared + strings.Repeat("x", 2<<20)
	ids := []string{"a", shared[:2048], shared + "a", shared + "b", huge, "😀"}
	entities := []Entity{trail("t", "a", huge)}
	for _, id := range ids {
		entities = append(entities, hut(id, 1))
	}
	g.put(Main, entities...)
	var got []string
	poll := Poll{Start: "beginning", Page: Page{Limit: new(1), Bytes: 64 << 10}}
	for range len(ids) + 1 {
		feed := must(g.Poll(ctx, poll))
		wantEqual(t, "the page and its token fit", len(jsonOf(feed)) < poll.Page.Bytes, true)
		change := feed.Blocks[0].Changes[0]
		for _, left := range change.After.LeftOut {
			change.Id += " without " + left.Property
		}
		got, poll.Start, poll.Page.Token = append(got, change.Id), "", feed.NextPageToken
	}
	ids[4] = " without @id without slug"
	wantEqual(t, "changes", strings.Join(got, "\n"), strings.Join(append(ids, "t without @dst"), "\n"))
	wantEqual(t, "the last token", poll.Page.Token, "")
}
