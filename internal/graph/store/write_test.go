package store

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

func TestOneOfRacingWritersWins(t *testing.T) {
	g := openHuts(t)
	head := g.put(Main, hut("alp", 0)).ID
	errs := make([]error, 16)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { _, errs[i] = g.tryPut(WriteOptions{IfHead: head}, hut("alp", int64(i+1))) })
	}
	wg.Wait()
	refused := 0
	for _, err := range errs {
		if err != nil {
			refused++
			const detail = `"precondition_failure":{"expected":%q,"actual":%q}`
			wantRefusal(t, err, 412, fmt.Sprintf(detail, head, g.head(Main).Commit.ID))
		}
	}
	wantEqual(t, "refused", refused, 15)
	wantEqual(t, "parent of the head", g.head(Main).Commit.Parent, head)
}

func TestExpectedHeadBindsAWriteThatChangesNothing(t *testing.T) {
	g := openHuts(t)
	stale := g.head(Main).Commit.ID
	g.put(Main, hut("alp", 1))
	wantRefusal(t, failure(g.tryPut(WriteOptions{IfHead: stale}, hut("alp", 1))), 412)
}

func TestStatementsThatUndoEachOtherWriteNoCommit(t *testing.T) {
	g := openHuts(t)
	g.put(Main, hut("alp", 1))
	w := must(g.tryPut(WriteOptions{}, hut("alp", 999), hut("alp", 1)))
	wantEqual(t, "result", w, Written{Branch: Main, AffectedNodes: 1})
}

func TestPanicInAWriteLeavesTheGraphUsable(t *testing.T) {
	g := openHuts(t)
	func() {
		defer func() { wantEqual(t, "panic", recover(), "boom") }()
		_, _ = g.Write(t.Context(), WriteOptions{}, func(tx *Tx) error {
			_ = tx.Put(g.hut, hut("alp", 1))
			panic("boom")
		})
	}()
	g.put(Main, hut("bog", 1))
	wantEqual(t, "huts", strings.Count(g.exported(Main), "\n"), 1)
}

func TestForkingWrite(t *testing.T) {
	g := openHuts(t)
	g.put(Main, hut("alp", 1))
	denied := errors.New("denied")
	deny := func() error { return denied }

	wantRefusal(t, failure(g.tryPut(WriteOptions{Branch: "new"}, hut("bog", 1))), 404)
	wantRefusal(t, failure(g.tryPut(WriteOptions{Branch: "new", From: "nowhere"}, hut("bog", 1))), 404)
	wantRefusal(t, failure(g.tryPut(WriteOptions{Branch: "new", From: Main}, hut("bog", 999))), 400, "@range 0..200")
	_, err := g.tryPut(WriteOptions{Branch: "new", From: Main, OnFork: deny}, hut("bog", 1))
	wantEqual(t, "error", err, denied)
	wantEqual(t, "branches after failures", len(must(g.Branches(t.Context()))), 1)

	w := must(g.tryPut(WriteOptions{Branch: "new", From: Main}, hut("alp", 1)))
	wantEqual(t, "fork without a change", w, Written{Branch: "new", AffectedNodes: 1, BranchCreated: true})
	w = must(g.tryPut(WriteOptions{Branch: "new", From: "nowhere", OnFork: deny}, hut("bog", 1)))
	wantEqual(t, "forked again", w.BranchCreated, false)
	wantEqual(t, "huts on main", g.head(Main).Count(g.hut), 1)
	wantEqual(t, "huts on the fork", g.head("new").Count(g.hut), 2)
}

func TestLowerCardBindsNewAndTouchedSources(t *testing.T) {
	g := openAt(t, newDatabase(t), strings.Replace(hutSchema, "0..3", "2..*", 1))
	remove := func(slug string) error {
		return failure(g.Write(t.Context(), WriteOptions{}, func(tx *Tx) error { return tx.Delete(g.hut, slug) }))
	}
	wantRefusal(t, failure(g.tryPut(WriteOptions{}, hut("alp", 1))), 400, "needs at least 2", `"alp"`)
	for _, slug := range []string{"bog", "col"} {
		g.put(Main, hut(slug, 1), trail("", slug, slug), trail("", slug, slug))
	}
	wantRefusal(t, failure(g.tryPut(WriteOptions{}, hut("alp", 1), trail("1", "alp", "bog"))), 400, "needs at least 2")
	g.put(Main, hut("alp", 1), trail("1", "alp", "bog"), trail("2", "alp", "col"))
	wantRefusal(t, remove("bog"), 400, "needs at least 2")
	wantEqual(t, "error of deleting the source", remove("alp"), nil)
}

func TestUniqueEndpoints(t *testing.T) {
	g := openAt(t, newDatabase(t), strings.Replace(hutSchema, "km: I64", "km: I64 @unique(src, dst)", 1))
	g.put(Main, hut("alp", 1), hut("bog", 1), trail("", "alp", "bog"), trail("", "bog", "alp"), trail("", "alp", "alp"))
	wantRefusal(t, failure(g.tryPut(WriteOptions{}, trail("", "alp", "bog"))), 400, "@unique(src, dst)")
}

func TestValueRules(t *testing.T) {
	g := openAt(t, newDatabase(t), `node Hut {
		f: F32?  n: U64?  s: String?
		@range(f, ..0.123456789)  @range(n, 0.5..18446744073709551614)  @check(s, "b+")
	}`)
	for _, c := range []struct {
		property, text string
		want           int
	}{
		{"f", "0.123456789", 200}, {"f", "0.1234569", 400}, {"f", "-1e30", 200},
		{"n", "0", 400}, {"n", "1", 200}, {"n", "18446744073709551614", 200}, {"n", "18446744073709551615", 400},
		{"s", "abc", 200}, {"s", "ac", 400},
	} {
		p, e := g.hut.Property(c.property), Entity{Values: make([]value.Value, 3)}
		e.Values[p.Index] = must(value.FromText(p.Type, c.text))
		wantEqual(t, c.property+" = "+c.text, statusOf(failure(g.tryPut(WriteOptions{}, e))), c.want)
	}
}

func TestNamesThatSQLWouldConfuse(t *testing.T) {
	g := openAt(t, newDatabase(t), `
		node Hut { row: String @key  rOW: String  id: String }
		node HUT { select: I32 }
		edge Hut: Hut -> HUT`)
	g.put(Main, Entity{Values: []value.Value{"'); --", "007", "1e3"}})
	wantEqual(t, "export", g.exported(Main), `{"type":"Hut","data":{"row":"'); --","rOW":"007","id":"1e3"}}`+"\n")
}

func TestBranchNames(t *testing.T) {
	g := openHuts(t)
	g.branchOff("team/plan", Main)
	for name, want := range map[string]int{
		"main": 400, "": 400, " a": 400, "a\u00a0": 400, "a\tb": 400, "\xff": 400, strings.Repeat("x", 201): 400,
		"team/plan": 409, "team": 409, "team/plan/b": 409, "main/x": 409,
		"team/other": 200, "team/plans": 200, "tea": 200, "te%m": 200, "Main": 200, "é a": 200,
		strings.Repeat("x", 200): 200,
	} {
		_, err := g.CreateBranch(t.Context(), name, "", "")
		wantEqual(t, fmt.Sprintf("status of creating %q", name), statusOf(err), want)
	}
	wantRefusal(t, g.DeleteBranch(t.Context(), Main), 400)
	wantRefusal(t, g.DeleteBranch(t.Context(), "nowhere"), 404)
}

func TestHeldCommitRefusals(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	g.branchOff("plan", Main)
	proposal := must(g.tryPut(WriteOptions{Branch: "plan", Hold: Unpublished}, hut("alp", 1))).Commit
	snapshot := must(g.tryPut(WriteOptions{Branch: "plan", Hold: Unattached}, hut("alp", 2))).Commit

	wantRefusal(t, failure(g.CreateBranch(ctx, "b", "", proposal.ID)), 409, "branch_start_refusal")
	wantRefusal(t, failure(g.Publish(ctx, snapshot.ID)), 409, "unattached_cannot_publish")
	wantRefusal(t, failure(g.tryPut(WriteOptions{Hold: Unattached, On: proposal.ID}, hut("bog", 1))), 400)
	wantRefusal(t, failure(g.tryPut(WriteOptions{Hold: Unattached, On: snapshot.ID, Branch: Main}, hut("bog", 1))), 400)

	// A recreated branch has the same name and head, but is not the target.
	wantEqual(t, "error", g.DeleteBranch(ctx, "plan"), nil)
	wantRefusal(t, failure(g.Publish(ctx, proposal.ID)), 412, `{"expected":"`+proposal.Parent+`"}`)
	g.branchOff("plan", Main)
	wantRefusal(t, failure(g.Publish(ctx, proposal.ID)), 412)
	wantRefusal(t, failure(g.tryPut(WriteOptions{Hold: Unattached, On: snapshot.ID}, hut("bog", 1))), 404)
	wantEqual(t, "target of an expired commit", must(g.BranchOf(ctx, proposal.ID)), "plan")
}

func nodeCell(typeName, id, property string) gen.Selector {
	return gen.Selector{Entity: gen.EntityKindNode, Type: typeName, Id: id, Property: property}
}

func TestBlobs(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	cell, opts := nodeCell("Hut", "alp", "map"), WriteOptions{}
	put := func(content string, ifMatch ...string) error {
		return failure(g.SetBlob(ctx, opts, cell, []byte(content), ifMatch))
	}
	wantRefusal(t, put("hi"), 404)
	g.put(Main, hut("alp", 1))
	wantRefusal(t, failure(g.head(Main).Blob(ctx, cell)), 404)
	wantRefusal(t, failure(g.head(Main).Blob(ctx, nodeCell("Hut", "alp", "beds"))), 400, "not a Blob")
	wantRefusal(t, put("hi", "*"), 412, `"blob_precondition_failure":{}`)
	wantEqual(t, "commit of clearing a null", must(g.SetBlob(ctx, opts, cell, nil, nil)).Commit, nil)

	const hi = `"8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4"`
	wantEqual(t, "error", put("hi"), nil)
	before := g.head(Main)
	wantRefusal(t, put("ho", `"other"`), 412, `"current_etag":`+jsonOf(hi))
	wantEqual(t, "error", put("", `"other"`, hi), nil)
	wantEqual(t, "empty content", string(must(g.Content(ctx, must(g.head(Main).Blob(ctx, cell))))), "")
	wantEqual(t, "earlier content", string(must(g.Content(ctx, must(before.Blob(ctx, cell))))), "hi")

	external := hut("alp", 1)
	external.Values[3] = value.Blob{URI: "s3://maps/private/a"}.Value()
	wantRefusal(t, failure(g.tryPut(opts, external)), 400, "sources")
	external.Values[3] = value.Blob{URI: "s3://maps/public/a"}.Value()
	g.put(Main, external)
	wantEqual(t, "cell", must(g.head(Main).Blob(ctx, cell)), value.Blob{URI: "s3://maps/public/a"})
	wantRefusal(t, put("hi", ""), 412)
	wantEqual(t, "error", put("hi", "*"), nil)
}

func TestSourcesAllow(t *testing.T) {
	sources := Sources{"https://maps.example", "s3://bucket/public/", "file:///srv/data"}
	for uri, want := range map[string]bool{
		"https://maps.example/a?v=1": true, "s3://bucket/public/a/b": true, "file:///srv/data/a..b": true,
		"https://maps.example.test/a": false, "https://maps.example@other.example/": false,
		"http://maps.example/a": false, "https://maps.example:8443/a": false, "https://maps.example/a\r\nX: y": false,
		"s3://bucket/publicity": false, "s3://bucket/public/../private": false,
		"s3://bucket/public/%2e%2e/private": false,
		`file:///srv/data/..\secret`:        false, "/srv/data/a": false, "": false,
	} {
		wantEqual(t, fmt.Sprintf("Allow(%q)", uri), sources.Allow(uri), want)
	}
}

func TestAConflictLeavesOutAnIDThatHasNoRoom(t *testing.T) {
	g, long := openAt(t, newFile(t), hutSchema), strings.Repeat("x", 5000)
	g.branchOff("b", Main)
	g.put(Main, hut(long, 1))
	g.put("b", hut(long, 2))
	_, _, err := g.Merge(t.Context(), MergeOptions{Source: "b", ConflictBytes: 4000})
	wantRefusal(t, err, 409, `"entity_id":""`, long[:200])
}

func TestAWritePastItsBudgetIsUndone(t *testing.T) {
	g := openHuts(t)
	head := g.put(Main, hut("alp", 1)).ID
	_, err := g.Write(t.Context(), WriteOptions{}, func(tx *Tx) error {
		must(0, tx.Put(g.hut, hut("bog", 1)))
		tx.charged = baseBudget
		return tx.Put(g.hut, withMap("col", strings.Repeat("x", 2*budgetPerEntity)))
	})
	limit, _ := errors.AsType[*model.LimitError](err)
	wantEqual(t, "resource", limit.Resource, "written_bytes")
	wantEqual(t, "limit", limit.Limit, baseBudget+budgetPerEntity)
	wantEqual(t, "head", g.head(Main).Commit.ID, head)
}
