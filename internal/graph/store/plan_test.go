package store

import (
	"fmt"
	"strings"
	"testing"
)

const planSchema = `
interface Named { name: String? }
node Hut implements Named { slug: String @key  beds: I32?  grade: enum(a, b)  note: String? @index  @range(beds, 0..9) }
node Peak { height: I32 }
edge Trail: Hut -> Hut @card(0..3) { km: F64? }`

func planText(plan Plan) string {
	lines := plan.Steps
	for _, r := range plan.Refusals {
		lines = append(lines, "refused: "+r)
	}
	return strings.Join(lines, "\n")
}

func TestPlans(t *testing.T) {
	g := openAt(t, newDatabase(t), planSchema)
	for _, tt := range []struct{ old, new, want string }{
		{"node Peak", "// high\nnode Peak", ""},
		{"node Peak", `node Peak @description("high")`,
			"change descriptions, other notes or the order of declarations"},
		{"node Peak", "node Lake { n: I32 } node Peak", "add node Lake"},
		{"height: I32", "height: I32 at: Date? @unique", "add property Peak.at: Date?"},
		{"node Peak", `node Top @rename_from("Peak")`, "rename node Peak to Top"},
		{"slug: String", `code: String @rename_from("slug")`, "rename property Hut.slug to code"},
		{"note: String? @index", `old: String? @index @rename_from("note") note: I32?`,
			"rename property Hut.note to old\nadd property Hut.note: I32?"},
		{"enum(a, b)", "enum(c, b, a)", "add c to the enum of Hut.grade"},
		{"0..3", "0..*", "widen the @card of edge Trail"},
		{"km: F64?", "km: F64? @index", "add @index(km) to edge Trail"},
		{"@index", "@index(fulltext)", "change the analyzer of Hut.note\nremove @index(note) from node Hut"},
		{"km: F64?", "km: F64", "require Trail.km"},
		{"height: I32", "height: I32 @unique", "add @unique(height) to node Peak"},
		{"note: String? @index", "", "drop property Hut.note (loses data)"},
		{"node Peak", "node Top", "add node Top\ndrop node Peak (loses data)"},

		{"height: I32", "height: I32 n: I32", "refused: new property Peak.n is required"},
		{"beds: I32?", "beds: I64?", "refused: Hut.beds changes its type from I32? to I64?"},
		{"height: I32", "height: I32?", "refused: Peak.height changes its type"},
		{"enum(a, b)", "enum(a)", "refused: Hut.grade changes its type"},
		{"enum(a, b)", "String", "refused: Hut.grade changes its type"},
		{"height: I32", "height: I32 @key", "refused: node Peak changes its key"},
		{"-> Hut", "-> Peak", "refused: edge Trail changes its endpoints"},
		{"node Peak", "node Peak implements Named", "refused: node Peak changes its interfaces"},
		{"0..3", "0..2", "refused: edge Trail narrows its @card"},
		{"0..3", "1..*", "refused: edge Trail narrows its @card"},
		{"node Peak", "edge Up: Hut -> Peak @card(1..1) node Peak", "refused: new edge Up has a @card minimum"},
		{"0..9", "0..10", "refused: @range(beds, 0..9) cannot be removed from node Hut"},
		{"km: F64?", "km: F64? @unique", "refused: @unique(km) cannot be added to edge Trail"},
		{"node Peak", `node Top @rename_from("Paek")`, "refused: node Top is renamed from node Paek"},
		{"height: I32", "height: I32 @uniqe", "refused: line 4: "},
	} {
		got := planText(must(g.PlanSchema(t.Context(), strings.Replace(planSchema, tt.old, tt.new, 1))))
		if got != tt.want && (!strings.HasPrefix(tt.want, "refused") || !strings.Contains(got, tt.want)) {
			t.Errorf("%s => %s:\n got %s\nwant %s", tt.old, tt.new, got, tt.want)
		}
	}
}

// apply changes the schema, and returns the graph with its new types.
func (g testGraph) apply(source string) testGraph {
	g.tb.Helper()
	plan, commit, err := g.ApplySchema(g.tb.Context(), source, true)
	if commit == nil {
		g.tb.Fatalf("not applied: %v\n%s", err, planText(plan))
	}
	schema := must(g.CurrentSchema(g.tb.Context()))
	g.hut, g.trail = typeNumbered(schema, g.hut.Number), typeNumbered(schema, g.trail.Number)
	return g
}

func TestNewRulesBindEveryOpenState(t *testing.T) {
	g, ctx := openHuts(t), t.Context()
	lacking := hut("alp", 1)
	lacking.Values[1] = nil
	old := g.put(Main, lacking)
	g.branchOff("plan", Main)
	g.put(Main, hut("alp", 1))
	proposal := must(g.tryPut(WriteOptions{Hold: Unpublished}, hut("bog", 1))).Commit
	strict := strings.Replace(hutSchema, "beds: I64?", "beds: I64 @unique", 1)

	plan, commit, err := g.ApplySchema(ctx, strict, false)
	wantEqual(t, "commit", must(commit, err), nil)
	wantEqual(t, "refusals", strings.Join(plan.Refusals, "\n"),
		`on branch "plan", Hut "alp" has no beds, which the schema requires`+"\n"+
			"in unpublished commit "+proposal.ID+`, Hut "alp" and "bog" break @unique(beds)`)

	must(0, g.Drop(ctx, proposal.ID))
	g.put("plan", hut("alp", 1), hut("col", 2))
	before := g
	g = g.apply(strict)
	wantRefusal(t, failure(before.tryPut(WriteOptions{}, hut("dam", 2))), 503, "schema changed")
	wantRefusal(t, failure(g.CreateBranch(ctx, "back", "", old.ID)), 409, "older than the schema", "has no beds")
	g.put(Main, hut("dam", 2))
	_, _, err = g.Merge(ctx, MergeOptions{Source: "plan"})
	wantRefusal(t, err, 409, "unique_violation")
}

func TestDroppingNeedsLeave(t *testing.T) {
	g := openHuts(t)
	plan, commit, err := g.ApplySchema(t.Context(), strings.Replace(hutSchema, "map: Blob?", "", 1), false)
	wantEqual(t, "commit", must(commit, err), nil)
	wantEqual(t, "loses data", plan.LosesData, true)
	wantEqual(t, "schema", must(g.CurrentSchema(t.Context())).Source, hutSchema)
}

func TestCursorsAndPagesOutliveARename(t *testing.T) {
	db, ctx := newDatabase(t), t.Context()
	g := openAt(t, db, hutSchema+" node Inn { n: I32? }")
	huts := Filter{Types: []string{"Hut"}}
	cursor := must(g.Poll(ctx, Poll{Filter: huts})).Cursor
	g.put(Main, hut("alp", 1), withMap("bog", "hi"), trail("t", "alp", "bog"))
	token := must(g.Poll(ctx, Poll{Start: "beginning", Page: Page{Limit: new(1)}})).NextPageToken

	// Another process applies it. The new name sorts after Inn.
	renamed := strings.NewReplacer("node Hut", `node Lodge @rename_from("Hut")`, "Hut -> Hut", "Lodge -> Lodge",
		"map: Blob?", `plan: Blob? @rename_from("map")`).Replace(hutSchema) + " node Inn { n: I32? }"
	openAt(t, db, hutSchema).apply(renamed)
	wantEqual(t, "plan with the notes left in", planText(must(g.PlanSchema(ctx, renamed+" node X { }"))), "add node X")

	ids := func(poll Poll) (seen string) {
		for _, block := range must(g.Poll(ctx, poll)).Blocks {
			for _, d := range block.Changes {
				seen += d.Type.Name + ":" + d.Id + " "
			}
		}
		return seen
	}
	wantEqual(t, "the rest of a poll", ids(Poll{Page: Page{Token: token}}), "Hut:bog Trail:t ")
	for _, filter := range []Filter{huts, {Types: []string{"Lodge"}}} {
		wantEqual(t, "from a cursor", ids(Poll{Cursor: cursor, Filter: filter}), "Lodge:alp Lodge:bog ")
	}
	blob := must(g.head(Main).Blob(ctx, nodeCell("Lodge", "bog", "plan")))
	wantEqual(t, "blob", string(must(g.Content(ctx, blob))), "hi")
}

func TestAddingAndRenamingReadNoRows(t *testing.T) {
	t.Parallel()
	changed := strings.NewReplacer("km: I64", `miles: I64 @rename_from("km")`, "map: Blob?", "map: Blob? at: Date?").
		Replace(hutSchema) + " node Inn { n: I32 @key } edge Near: Hut -> Inn"
	var pages []int
	for _, size := range []int{10, 5000} {
		g := openAt(t, newFile(t), hutSchema)
		g.grow(0, size)
		pages = append(pages, g.pagesTouched(func() { g.apply(changed) }))
	}
	if pages[1] > pages[0]*5/4 {
		t.Errorf("pages touched with 10 and 5,000 huts: %s", fmt.Sprint(pages))
	}
}
