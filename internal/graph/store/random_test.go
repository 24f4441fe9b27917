package store

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

var modelSeeds = flag.Int("model-seeds", 4, "how many random histories to compare with the model")

func TestStoreAgreesWithModel(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := openHuts(t)
			g.pragma("synchronous = OFF")
			first := &modelCommit{Commit: g.head(Main).Commit, state: state{}}
			w := &world{
				testGraph: g, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), seen: seen, huts: []int{6, 12, 60}[seed%3],
				commits: []*modelCommit{first}, branches: []*modelBranch{{Main, first}},
			}
			steps := []func(){
				w.write, w.write, w.write, w.write, w.write, w.merge, w.merge, w.merge,
				w.fork, w.nest, w.deleteBranch, w.publish, w.publish, w.drop,
				w.crissCross, w.reclaim,
			}
			for range 250 {
				pick(w, steps)()
			}
			w.compareCommits()
			w.compareBranches()
		})
	}
	// A run that never met one of these has not tested it.
	for _, event := range []string{
		"divergent_insert", "divergent_update", "delete_vs_update",
		"orphan_edge", "unique_violation", "cardinality_violation",
		"merged", "fast_forward", "already_up_to_date", "several bases",
		"unchanged", "published", "expired", "dropped", "built on", "flattened", "reclaimed",
	} {
		if seen[event] == 0 {
			t.Errorf("no history had the event %q", event)
		}
	}
}

// A world is a store and a model that are given the same random requests.
type world struct {
	testGraph
	*rand.Rand
	huts     int
	commits  []*modelCommit
	branches []*modelBranch
	seen     map[string]int
}

func pick[T any](w *world, items []T) T { return items[w.IntN(len(items))] }

func (w *world) hutID() string {
	n := w.IntN(w.huts)
	if awkward := []string{"a", "a\x00", "A'", "é"}; n < len(awkward) {
		return awkward[n]
	}
	return fmt.Sprint("h", n)
}

// endpoint is nearly always a hut that exists.
func (w *world) endpoint(s state) string {
	huts := slices.DeleteFunc(namesIn(s), func(n name) bool { return n.kind != aHut })
	if len(huts) == 0 || w.IntN(20) == 0 {
		return w.hutID()
	}
	return huts[w.IntN(min(len(huts), 4))].id
}

// recentCommit favours those that may still be held.
func (w *world) recentCommit() *modelCommit { return pick(w, w.commits[max(0, len(w.commits)-4):]) }

// A change is a write as the store and as the model make it.
type change struct {
	state      state
	statements []func(*Tx) error
	affected   [2]map[string]bool
	cascaded   int
}

func (w *world) putHut(c *change) {
	n, t := name{aHut, w.hutID()}, thing{amount: w.Int64N(3)}
	e := hut(n.id, t.amount)
	if w.IntN(2) == 0 {
		t.code = 1 + w.Int64N(int64(w.huts))
		e.Values[2] = t.code
	}
	c.state[n], c.affected[aHut][n.id] = t, true
	c.statements = append(c.statements, func(tx *Tx) error { return tx.Put(w.hut, e) })
}

func (w *world) putTrail(c *change) {
	n := name{aTrail, fmt.Sprint("t", w.IntN(2*w.huts))}
	t := thing{from: w.endpoint(c.state), to: w.endpoint(c.state), amount: 1}
	c.state[n], c.affected[aTrail][n.id] = t, true
	c.statements = append(c.statements, func(tx *Tx) error { return tx.Put(w.trail, trail(n.id, t.from, t.to)) })
}

func (w *world) updateHuts(c *change) {
	from, to := pick(w, []int64{0, 1, 2, 201}), pick(w, []int64{0, 1, 2, 2, 201})
	for n, t := range c.state {
		if n.kind == aHut && t.amount == from {
			t.amount = to
			c.state[n], c.affected[aHut][n.id] = t, true
		}
	}
	beds := w.hut.Property("beds")
	c.statements = append(c.statements, func(tx *Tx) error {
		return tx.Update(w.hut, map[*model.Property]value.Value{beds: to}, idsWhere(tx, w.hut, is(beds, "=", from))...)
	})
}

func (w *world) deleteHut(c *change) {
	n := name{aHut, w.endpoint(c.state)}
	if _, ok := c.state[n]; ok {
		c.affected[aHut][n.id] = true
		c.cascaded += c.state.remove(n)
	}
	c.statements = append(c.statements, func(tx *Tx) error { return tx.Delete(w.hut, n.id) })
}

func (w *world) deleteTrails(c *change) {
	to := w.endpoint(c.state)
	for n, t := range c.state {
		if n.kind == aTrail && t.to == to {
			c.affected[aTrail][n.id] = true
			c.state.remove(n)
		}
	}
	c.statements = append(c.statements, func(tx *Tx) error {
		return tx.Delete(w.trail, idsWhere(tx, w.trail, is(model.Dst, "=", to))...)
	})
}

func (w *world) write() {
	b := pick(w, w.branches)
	hold := pick(w, []CommitKind{"", "", "", "", Unpublished, Unattached})
	opts, parent := WriteOptions{Branch: b.name, Hold: hold}, b.head
	if on := w.recentCommit(); on.Kind == Unattached && on.live() {
		b, parent, opts = on.target, on, WriteOptions{Hold: Unattached, On: on.ID}
		w.seen["built on"]++
	}
	w.writeAfter(b, parent, opts)
}

func (w *world) writeAfter(b *modelBranch, parent *modelCommit, opts WriteOptions) {
	c := &change{state: maps.Clone(parent.state), affected: [2]map[string]bool{{}, {}}}
	kinds := []func(*change){w.putHut, w.putHut, w.putHut, w.putTrail, w.putTrail, w.putTrail, w.updateHuts}
	if w.IntN(5) == 0 {
		kinds = []func(*change){w.deleteHut, w.deleteTrails}
	}
	for range 1 + w.IntN(3) {
		pick(w, kinds)(c)
	}
	got, err := w.Write(w.tb.Context(), opts, func(tx *Tx) (err error) {
		for _, statement := range c.statements {
			err = errors.Join(err, statement(tx))
		}
		return err
	})
	if len(c.state.breaches(parent.state)) > 0 {
		wantEqual(w.tb, "status of a write that breaks a rule", statusOf(err), 400)
		return
	}
	wantEqual(w.tb, "error of a write", err, nil)
	wantEqual(w.tb, "affected nodes", got.AffectedNodes, len(c.affected[aHut]))
	wantEqual(w.tb, "affected edges", got.AffectedEdges, len(c.affected[aTrail])+c.cascaded)
	wantEqual(w.tb, "no commit", got.Commit == nil, maps.Equal(c.state, parent.state))
	if got.Commit == nil {
		w.seen["unchanged"]++
		return
	}
	w.record(b, opts.Hold, &modelCommit{Commit: *got.Commit, state: c.state, parent: parent})
}

func (w *world) record(b *modelBranch, hold CommitKind, c *modelCommit) {
	want := Commit{
		ID: c.ID, CreatedAt: c.CreatedAt,
		Version: int64(len(w.commits) + 1), Branch: b.name, Parent: c.parent.ID, Kind: hold,
	}
	if c.merged != nil {
		want.MergedParent = c.merged.ID
	}
	if hold == Unattached {
		if want.Root = c.parent.Root; want.Root == "" {
			want.Root = c.ID
		}
	}
	if c.target, c.anchor = b, b.head; hold == "" {
		b.head, want.Kind = c, Published
	}
	wantEqual(w.tb, "commit", c.Commit, want)
	w.commits = append(w.commits, c)
	w.compareState(c)
}

func (w *world) merge() {
	w.mergeBranches(pick(w, w.branches), pick(w, w.branches))
}

// crissCross has two branches each merge what the other had, and then go on.
func (w *world) crissCross() {
	a, b := pick(w, w.branches), pick(w, w.branches)
	earlier := w.newBranch(a.head, a.name, "")
	w.mergeBranches(b, a)
	w.mergeBranches(earlier, b)
	for _, side := range []*modelBranch{a, b} {
		w.writeAfter(side, side.head, WriteOptions{Branch: side.name})
	}
	w.mergeBranches(a, b)
}

// reclaim lets a day pass, after which only what the model can reach is left.
func (w *world) reclaim() {
	must(0, w.Graph.reclaim(w.tb.Context(), time.Now().Add(keepDeleted+time.Minute)))
	reached := map[*modelCommit]bool{}
	for _, b := range w.branches {
		b.head.ancestors(reached)
	}
	for _, c := range w.commits {
		if c.Kind != Published && c.live() && c.target.head != nil {
			c.ancestors(reached)
		}
	}
	for _, c := range w.commits {
		if !c.dropped && !reached[c] {
			c.dropped = true
			w.seen["reclaimed"]++
		}
	}
	left := w.rowCount("commits")
	wantEqual(w.tb, "commits left", int(left), len(reached))
}

func (w *world) mergeBranches(source, target *modelBranch) {
	if len(modelBases(source.head, target.head)) > 1 {
		w.seen["several bases"]++
	}
	opts := MergeOptions{Source: source.name, Target: target.name, DryRun: w.IntN(8) == 0}
	opts.AsCommit = !opts.DryRun && w.IntN(5) == 0
	base := modelBase(source.head, target.head)
	wantEqual(w.tb, "merge base", must(w.MergeBase(w.tb.Context(), source.name, target.name)), gen.MergeBase{
		Source: source.name, SourceCommitId: source.head.ID,
		Target: target.name, TargetCommitId: target.head.ID, MergeBase: base.Commit,
	})
	outcome, commit, err := w.Merge(w.tb.Context(), opts)
	if source == target {
		wantEqual(w.tb, "status of a merge into itself", statusOf(err), 400)
		return
	}
	result, conflicts := threeWay(base.state, source.head.state, target.head.state)
	if len(conflicts) > 0 {
		wantEqual(w.tb, "status of a merge with conflicts", statusOf(err), 409)
		refusal, _ := errors.AsType[*Error](err)
		var got []breach
		for _, v := range refusal.Details["merge_conflicts"].([]*Violation) {
			got = append(got, breach{name{slices.Index([]string{"Hut", "Trail"}, v.Type), v.ID}, v.Kind})
			w.seen[v.Kind]++
		}
		wantEqual(w.tb, "conflicts", fmt.Sprint(got), fmt.Sprint(conflicts))
		return
	}
	wantEqual(w.tb, "error of a merge", err, nil)
	want := gen.MergeOutcomeMerged
	switch base {
	case source.head:
		want = gen.MergeOutcomeAlreadyUpToDate
	case target.head:
		want = gen.MergeOutcomeFastForward
	}
	wantEqual(w.tb, "outcome", outcome, want)
	wantEqual(w.tb, "no commit", commit == nil, opts.DryRun || want == gen.MergeOutcomeAlreadyUpToDate)
	if w.seen[string(outcome)]++; commit != nil {
		var hold CommitKind
		if opts.AsCommit {
			hold = Unpublished
		}
		w.record(target, hold, &modelCommit{Commit: *commit, state: result, parent: target.head, merged: source.head})
	}
}

func (w *world) newBranch(head *modelCommit, from, fromCommit string) *modelBranch {
	b := &modelBranch{fmt.Sprint("b", w.IntN(1<<30)), head}
	must(w.CreateBranch(w.tb.Context(), b.name, from, fromCommit))
	w.branches = append(w.branches, b)
	return b
}

func (w *world) fork() {
	if c := pick(w, w.commits); c.Kind == Published && c.live() && w.IntN(3) == 0 {
		w.newBranch(c, "", c.ID)
		return
	}
	from := pick(w, w.branches)
	w.newBranch(from.head, from.name, "")
}

// nest piles branches on each other, past the most layers that a view may have.
func (w *world) nest() {
	if w.IntN(4) > 0 {
		return
	}
	for b, i := pick(w, w.branches), 0; i < 8; i++ {
		layers := len(w.head(b.name).view)
		b = w.newBranch(b.head, b.name, "")
		w.writeAfter(b, b.head, WriteOptions{Branch: b.name})
		if len(w.head(b.name).view) < layers {
			w.seen["flattened"]++
		}
	}
}

func (w *world) deleteBranch() {
	for len(w.branches) > 4 {
		i := 1 + w.IntN(len(w.branches)-1)
		wantEqual(w.tb, "error of deleting a branch", w.DeleteBranch(w.tb.Context(), w.branches[i].name), nil)
		w.branches[i].head = nil
		w.branches = slices.Delete(w.branches, i, i+1)
	}
}

func (w *world) publish() {
	c, want := w.recentCommit(), 200
	switch {
	case c.dropped:
		want = 404
	case c.Kind == Unattached:
		want = 409
	case c.stale():
		want = 412
		w.seen["expired"]++
	case c.Kind == Unpublished:
		c.Kind, c.target.head = Published, c
		w.seen["published"]++
	}
	got, err := w.Publish(w.tb.Context(), c.ID)
	if wantEqual(w.tb, "status of publishing", statusOf(err), want); err == nil {
		wantEqual(w.tb, "published commit", got, c.Commit)
	}
}

func (w *world) drop() {
	c, want := w.recentCommit(), 200
	switch {
	case c.dropped:
		want = 404
	case c.Kind == Published:
		want = 409
	default:
		w.seen["dropped"]++
		for _, other := range w.commits {
			other.dropped = other.dropped || slices.Contains(other.firstParents(), c)
		}
	}
	wantEqual(w.tb, "status of dropping", statusOf(w.Drop(w.tb.Context(), c.ID)), want)
}

// compareState reads a snapshot as a query would.
func (w *world) compareState(c *modelCommit) {
	s, got := must(w.At(w.tb.Context(), c.ID)), state{}
	wantEqual(w.tb, "commit read back", s.Commit, c.listed())
	for kind, t := range w.Schema().Types {
		fields, rows := stored(t), int64(0)
		must(0, s.Select(w.tb.Context(), Selection{Type: t, Fields: fields}, func(batch Batch) error {
			for _, r := range batch {
				found := thing{amount: integer(r[1]), code: integer(r[2])}
				if kind == aTrail {
					found = thing{from: text(r[1]), to: text(r[2]), amount: integer(r[3])}
				}
				got[name{kind, text(r[0])}] = found
				rows++
			}
			return nil
		}))
		wantEqual(w.tb, "count", s.Count(t), rows)
	}
	wantEqual(w.tb, "rows", s.Count(w.hut)+s.Count(w.trail), int64(len(c.state)))
	wantEqual(w.tb, "state", fmt.Sprint(got), fmt.Sprint(c.state))
}

func (w *world) filter() Filter {
	return pick(w, []Filter{
		{}, {}, {},
		{Kinds: []gen.EntityKind{"edge"}},
		{Types: []string{"Hut"}, Ops: []gen.Op{"delete", "update"}},
		{Ops: []gen.Op{"insert"}},
	})
}

func deltaLines(deltas []gen.Delta) (lines []string) {
	for _, d := range deltas {
		lines = append(lines, fmt.Sprintf("%s %q %s %s %s", d.Type.Id, d.Id, d.Op, jsonOf(d.Before), jsonOf(d.After)))
	}
	return lines
}

func (w *world) wantLines(what string, got, want []string) {
	w.tb.Helper()
	wantEqual(w.tb, what, strings.Join(got, "\n"), strings.Join(want, "\n"))
}

// compareDiff pages through a diff with a random filter and random limits.
func (w *world) compareDiff(before, after *modelCommit, get func(Filter, Page) ([]gen.Delta, string)) {
	var got []string
	f := w.filter()
	for page := (Page{}); page.Limit == nil || page.Token != ""; {
		page.Limit = new(1 + w.IntN(w.huts))
		deltas, next := get(f, page)
		if next != "" && len(deltas) != *page.Limit || page.Token != "" && len(deltas) == 0 {
			w.tb.Fatalf("a page of limit %d has %d changes and the next token %q", *page.Limit, len(deltas), next)
		}
		got, page.Token = append(got, deltaLines(deltas)...), next
	}
	what := fmt.Sprintf("diff from %d to %d", before.Version, after.Version)
	w.wantLines(what, got, modelDiff(before.state, after.state, f))
}

func (w *world) compareCommits() {
	ctx := w.tb.Context()
	var live []*modelCommit
	for _, c := range w.commits {
		if c.live() {
			live = append(live, c)
		} else {
			wantEqual(w.tb, "status of a commit that is gone", statusOf(failure(w.At(ctx, c.ID))), 404)
		}
	}
	for _, c := range live {
		w.compareState(c)
		if c.parent != nil {
			w.compareDiff(c.parent, c, func(f Filter, page Page) ([]gen.Delta, string) {
				d := must(must(w.At(ctx, c.ID)).Changes(ctx, f, page))
				return d.Changes, d.NextPageToken
			})
		}
		other := pick(w, live)
		w.compareDiff(c, other, func(f Filter, page Page) ([]gen.Delta, string) {
			d := must(w.Diff(ctx, c.ID, other.ID, f, page, func(string) error { return nil }))
			return d.Changes, d.NextPageToken
		})
	}
}

func (w *world) compareBranches() {
	ctx := w.tb.Context()
	for _, b := range w.branches {
		other := pick(w, w.branches)
		base := modelBase(b.head, other.head)
		if slices.ContainsFunc(slices.Collect(maps.Values(base.state)), func(t thing) bool { return t.disputed }) {
			base, other = b.head, b // git would show conflict markers, which have no image
		}
		w.compareDiff(base, b.head, func(f Filter, page Page) ([]gen.Delta, string) {
			d := must(w.BranchDiff(ctx, b.name, other.name, f, page))
			return d.Changes, d.NextPageToken
		})
		w.compareListings(b)
		w.compareFeed(b)
	}
}

var listings = []gen.Listing{"history", "unpublished", "unattached"}

func (w *world) compareListings(b *modelBranch) {
	want := map[gen.Listing][]Commit{}
	for _, c := range b.head.firstParents() {
		want["history"] = append(want["history"], c.Commit)
	}
	for _, c := range slices.Backward(w.commits) {
		if c.Kind != Published && c.target == b && c.live() {
			want[gen.Listing(c.Kind)] = append(want[gen.Listing(c.Kind)], c.listed())
		}
	}
	for _, listing := range listings {
		got := must(w.Commits(w.tb.Context(), b.name, listing, Page{})).Commits
		wantEqual(w.tb, string(listing), jsonOf(got), jsonOf(want[listing]))
	}
	var paged []Commit
	for page := (Page{}); page.Limit == nil || page.Token != ""; {
		page.Limit = new(1 + w.IntN(9))
		list := must(w.Commits(w.tb.Context(), b.name, "", page))
		paged, page.Token = append(paged, list.Commits...), list.NextPageToken
	}
	wantEqual(w.tb, "paged history", jsonOf(paged), jsonOf(want["history"]))
}

func (w *world) compareFeed(b *modelBranch) {
	var got, want []string
	poll := Poll{Branch: b.name, Start: "beginning", Filter: w.filter()}
	for _, c := range slices.Backward(b.head.firstParents()) {
		if c.parent != nil {
			want = append(append(want, c.ID), modelDiff(c.parent.state, c.state, poll.Filter)...)
		}
	}
	for last, done := "", false; !done; {
		poll.Page.Limit = new(1 + w.IntN(9))
		feed := must(w.Poll(w.tb.Context(), poll))
		for _, block := range feed.Blocks {
			if block.Cause.GraphCommitId != last {
				last, got = block.Cause.GraphCommitId, append(got, block.Cause.GraphCommitId)
			}
			got = append(got, deltaLines(block.Changes)...)
		}
		poll.Start, poll.Cursor, poll.Page.Token = "", feed.Cursor, feed.NextPageToken
		done = feed.CaughtUp != nil && *feed.CaughtUp
	}
	w.wantLines("feed of "+b.name, got, want)
}
