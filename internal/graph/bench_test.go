package graph_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
)

// BenchmarkTools measures each tool from the bytes of a request to /mcp to those
// of its answer, with a token and a policy, and without a network or a log. The
// graph has three trails for each hut.
func BenchmarkTools(b *testing.B) {
	for _, huts := range []int{100, 50_000} {
		b.Run(fmt.Sprintf("huts=%d", huts), func(b *testing.B) { benchmarkTools(b, huts) })
	}
}

func benchmarkTools(b *testing.B, huts int) {
	s := start(b, func(cfg *setup) {
		cfg.options.CheckResponses, cfg.options.Logger = false, slog.New(slog.DiscardHandler)
	})
	c := s.as("admin")
	var data strings.Builder
	for i := range huts {
		const hut = `{"slug":"h%d","grade":"basic","notes":"Hut %[1]d","pos":[%[1]d,0],"map":"base64:aGk="}`
		fmt.Fprintf(&data, `{"type":"Hut","data":`+hut+"}\n", i)
		for _, step := range []int{1, 7, 31} {
			fmt.Fprintf(&data, `{"edge":"Trail","from":"h%d","to":"h%d","data":{"km":%d}}`+"\n", i, (i+step)%huts, step)
		}
	}
	c.send(http.MethodPost, "/graphs/huts/load/ndjson?mode=append", "application/x-ndjson", data.String()).is(200, `{}`)
	base := c.head("main")
	c.branch("plan")
	var tip string
	for i := range 10 {
		tip = c.resize("plan", fmt.Sprint("h", i), 1)
	}

	// Each write differs from the one before, so that it makes a commit.
	turn := 0
	next := func() int { turn++; return turn }
	fixed := func(in args) func() args { return func() args { return in } }
	fresh := func() string {
		name := "b" + strconv.Itoa(next())
		c.branch(name)
		return name
	}
	proposal := func() args {
		return args{"commit_id": c.post("/mutate", args{"params": args{"t": strconv.Itoa(next())},
			"query": `query q($t: String) as commit { update Hut set { notes: $t } where slug = "h50" }`}).commit()}
	}
	for _, bb := range []struct {
		name string
		// in is not timed.
		in func() args
	}{
		{"health", fixed(nil)},
		{"graphs", fixed(nil)},
		{"schema", fixed(nil)},
		{"queries", fixed(nil)},
		{"access", fixed(args{"branch": "plan", "target_branch": "main"})},
		{"snapshot", fixed(nil)},
		{"query/stored-lookup", fixed(args{"name": "beds", "params": args{"s": "h42"}})},
		{"query/lookup", fixed(args{
			"query":  `query q($s: String) { match { $h: Hut { slug: $s } } return { $h } }`,
			"params": args{"s": "h42"},
		})},
		{"query/two-hops", fixed(args{
			"query": `query q($s: String) {
				match { $a: Hut { slug: $s } $a trail $b $b trail $c } return { $c.slug } }`,
			"params": args{"s": "h42"},
		})},
		{"query/100-rows", fixed(args{"query": `query q() { match { $h: Hut } return { $h } limit 100 }`})},
		{"query/stored-walk", fixed(args{"name": "far", "params": args{"s": "h42"}})},
		{"branches_list", fixed(args{"detailed": true})},
		{"branches_diff", fixed(args{"source": "plan"})},
		{"branches_merge_base", fixed(args{"source": "plan"})},
		{"commits_list", fixed(args{"branch": "plan"})},
		{"commits_get", fixed(args{"commit_id": tip})},
		{"commits_changes/1", fixed(args{"commit_id": tip})},
		{"commits_changes/100-of-all", fixed(args{"commit_id": base, "limit": 100})},
		{"diff", fixed(args{"from": base, "to": tip})},
		{"changes_poll", fixed(args{"branch": "plan", "start": "after:" + base})},
		{"blobs_stat", fixed(alpCell(args{"id": "h42"}))},
		{"mutate", func() args { return args{"name": "resize", "params": args{"s": "h42", "n": next() % 200}} }},
		{"load", func() args {
			return args{"mode": "append", "data": strings.Replace(newHut, "elm", "n"+strconv.Itoa(next()), 1)}
		}},
		{"blobs_clear", func() args {
			c.put(strings.Replace(alpMap, "alp", "h42", 1), "x").is(200, `{}`)
			return alpCell(args{"id": "h42"})
		}},
		{"commits_publish", proposal},
		{"commits_drop", proposal},
		{"branches_delete", func() args { return args{"name": fresh()} }},
		{"branches_merge", func() args {
			name := fresh()
			c.resize(name, "h43", turn%200)
			return args{"source": name}
		}},
		{"branches_create", func() args { return args{"name": "b" + strconv.Itoa(next())} }},
	} {
		tool, _, _ := strings.Cut(bb.name, "/")
		_, writes := writeTools[tool]
		message := func() string {
			return rpcMessage("tools/call", c.toolCall(tool, bb.in()))
		}
		b.Run(bb.name, func(b *testing.B) {
			b.ReportAllocs()
			body := message()
			for b.Loop() {
				// The URL is constant.
				req, _ := http.NewRequest(http.MethodPost, "http://localhost/mcp", strings.NewReader(body))
				req.Header = http.Header{
					"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"},
					"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"},
				}
				w := httptest.NewRecorder()
				s.handler.ServeHTTP(w, req)
				if !strings.Contains(w.Body.String(), `"structuredContent"`) {
					b.Fatalf("%d %s", w.Code, w.Body)
				}
				if writes {
					b.StopTimer()
					body = message()
					b.StartTimer()
				}
			}
		})
	}
}
