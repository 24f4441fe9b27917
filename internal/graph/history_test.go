package graph_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/gen"
)

func (c client) add(branch, slug, notes string) {
	c.tb.Helper()
	hut := args{"slug": slug, "grade": "basic", "notes": notes, "pos": []int{0, 0}}
	data := encode(args{"type": "Hut", "data": hut})
	c.post("/load", args{"mode": "merge", "branch": branch, "data": data}).is(200, `{}`)
}

func TestAMergeOverTwoBasesKeepsADeletion(t *testing.T) {
	t.Parallel()
	c := start(t).as("admin")
	for _, name := range []string{"one", "two", "staging"} {
		c.branch(name)
	}
	for _, name := range []string{"one", "two"} {
		c.add(name, name, "")
		c.post("/branches/merge", args{"source": name, "target": "staging"}).is(200, `{}`)
		c.post("/branches/merge", args{"source": name}).is(200, `{}`)
	}
	c.post("/mutate", args{"branch": "staging", "query": `query q() { delete Hut where slug = "one" }`}).commit()

	c.tool("branches_diff", args{"source": "staging"}).is(200, `{"changes":[{"id":"one","op":"delete"}]}`)
	c.post("/branches/merge", args{"source": "staging"}).is(200, `{"outcome":"merged"}`)
	c.ask(readSlugs).is(200, column("h.slug", "two"))
}

func TestAStaleProposalStaysUntilItIsDropped(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	stale, published := c.propose("main", "alp"), c.propose("main", "bog")
	c.post("/commits/"+published+"/publish", nil).is(200, `{"stale":"<absent>"}`)

	c.tool("commits_list", args{"listing": "unpublished"}).
		is(200, `{"commits":[{"graph_commit_id":%q,"stale":true}]}`, stale)
	c.get("/commits/"+stale+"/changes?kind=node").is(200, `{"changes":[{"id":"alp","op":"delete"}]}`)
	c.post("/query", args{"query": readSlugs, "snapshot": stale}).is(200, column("h.slug", "bog", "col", "dam"))
	c.post("/commits/"+stale+"/publish", nil).refused(412, "precondition_failed", "no longer at")

	c.delete("/commits/"+stale).has(204, "")
	c.get("/commits?listing=unpublished").lists()
	c.get("/commits/"+stale).refused(404, "not_found", "")
}

func TestTakingFromABranchNeedsRead(t *testing.T) {
	t.Parallel()
	s := loaded(t, func(cfg *setup) {
		files := cfg.options.Resources["Graph"]["huts"]
		files.Policy = tempFile(t, "p.cedar", `permit (principal, action, resource);
			forbid (principal == Lockstep::Actor::"agent", action == Lockstep::Action::"read", resource)
			when { context.branch == "secret" };`)
		cfg.options.Resources["Graph"]["huts"] = files
	})
	admin, agent := s.as("admin"), s.as("agent")
	admin.branch("secret")
	commit := admin.resize("secret", "alp", 1)
	for _, r := range []reply{
		agent.post("/branches", args{"name": "mine", "from": "secret"}),
		agent.tool("branches_merge", args{"source": "secret"}),
		agent.post("/branches/merge", args{"source": "secret", "as_commit": true}),
		agent.post("/mutate", args{"query": "branch create mine from secret"}),
		agent.post("/mutate", args{"query": "branch merge secret"}),
		agent.post("/load", args{"mode": "merge", "data": "", "branch": "mine", "from": "secret"}),
	} {
		r.refused(403, "forbidden", "read")
	}
	unknown := agent.post("/branches", args{"name": "mine", "from_commit": unknownID})
	agent.post("/branches", args{"name": "mine", "from_commit": commit}).has(404, unknown.body)
	report := agent.get("/access?branch=secret&target_branch=mine")
	if strings.Contains(string(report.at("actions")), "merge") {
		t.Errorf("access offers a merge: %s", report.body)
	}
	agent.branch("mine")
}

// allChanges pages through the feed by its tool.
func (c client) allChanges(limit int) (changes []gen.Delta) {
	for poll := (args{"start": "beginning", "limit": limit}); ; {
		var feed gen.Feed
		if err := json.Unmarshal([]byte(c.tool("changes_poll", poll).is(200, `{}`).body), &feed); err != nil {
			c.tb.Fatal(err)
		}
		for _, block := range feed.Blocks {
			changes = append(changes, block.Changes...)
		}
		if feed.NextPageToken == "" {
			return changes
		}
		poll = args{"page_token": feed.NextPageToken, "limit": limit}
	}
}

func TestAToolCanReadAnIDThatAPageLeftOut(t *testing.T) {
	t.Parallel()
	if os.Getenv("GRAPH_TEST_POSTGRES") != "" {
		t.Skip("PostgreSQL cannot index such ids")
	}
	c := start(t).as("admin")
	id := strings.Repeat("\x01", 16<<10) // which JSON makes six times as long
	c.add("main", id, "")
	edge := encode(args{"edge": "Trail", "from": id, "to": id, "data": args{"id": id, "km": 1}})
	c.post("/load", args{"mode": "append", "data": edge}).is(200, `{}`)

	changes := c.allChanges(1)
	if len(changes) != 2 || changes[0].Id != id || changes[1].Id != "" {
		t.Fatalf("got %d changes, want the hut with its id and the trail without", len(changes))
	}
	left := changes[1].After.LeftOut[0]
	c.tool("query", args{"query": left.Query, "snapshot": left.Snapshot}).is(200, column("x.@id", id))
}

func TestAToolsPagesFitAndNameWhatTheyLeaveOut(t *testing.T) {
	t.Parallel()
	c := start(t).as("admin")
	quotes, long := strings.Repeat(`"`, 50_000), strings.Repeat("b", 270_000)
	for i := range 6 {
		c.add("main", fmt.Sprint("quoted", i), quotes)
	}
	c.add("main", "long", strings.Repeat("a", 270_000))
	c.add("main", "long", long)
	c.add("main", strings.Repeat("k", 64<<10), "a long id")
	c.add("main", strings.Repeat("k", 64<<10), "changed")

	changes := c.allChanges(3)
	if len(changes) != 10 || changes[5].After.LeftOut != nil || changes[7].After.LeftOut == nil {
		t.Fatalf("got %d changes, want 10 of which only the long ones leave something out", len(changes))
	}
	left := changes[7].After.LeftOut[0]
	c.tool("query", args{"query": left.Query, "snapshot": left.Snapshot}).is(200, column("x.notes", long))
	c.get("/commits/"+left.Snapshot+"/changes").is(200, `{"changes":[{"after":{"properties":{"notes":%q}}}]}`, long)
}

func TestAToolIsToldTheFirstOfManyConflicts(t *testing.T) {
	t.Parallel()
	c := start(t).as("admin")
	c.branch("other")
	const n = 6000
	for _, branch := range []string{"main", "other"} {
		var data strings.Builder
		for i := range n {
			fmt.Fprintf(&data, `{"type":"Hut","data":{"slug":"%04d","grade":"basic","notes":%q,"pos":[0,0]}}`+"\n",
				i, branch)
		}
		c.post("/load", args{"mode": "append", "branch": branch, "data": data.String()}).is(200, `{}`)
	}
	r := c.tool("branches_merge", args{"source": "other"}).refused(409, "conflict", "conflict 1 of 6000")
	listed := strings.Count(string(r.at("merge_conflicts")), "divergent_insert")
	r.is(409, `{"merge_conflicts_left_out":%d}`, n-listed)
	if listed == 0 || r.text("merge_conflicts", 0, "entity_id") != "0000" {
		t.Errorf("the first conflict is not listed first: %.300s", r.body)
	}
}
