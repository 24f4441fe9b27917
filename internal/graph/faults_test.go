package graph_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/store/storetest"
)

// restarted stops s, and starts a server on the databases of an earlier setup.
func restarted(s *server, earlier *setup, change func(*setup)) *server {
	s.stop()
	return start(s.tb, func(cfg *setup) {
		for i := range cfg.graphs {
			cfg.graphs[i].Database = earlier.graphs[i].Database
		}
		change(cfg)
	})
}

func TestABlockedGraphLeavesTheOthersServing(t *testing.T) {
	for _, tt := range []struct {
		name   string
		spoil  func(*testing.T, *graph.Definition)
		logged string
		// lost is true when undoing the change cannot bring the data back.
		lost bool
	}{
		{name: "damaged database", lost: true, logged: "huts.db", spoil: func(t *testing.T, def *graph.Definition) {
			writeFile(t, def.Database.String(), strings.Repeat("not a database ", 1000))
		}},
		{name: "lost database", lost: true, logged: "start afresh", spoil: func(t *testing.T, def *graph.Definition) {
			if err := os.Remove(def.Database.String()); err != nil {
				t.Fatal(err)
			}
		}},
		{name: "bad new schema", logged: "bad.pg:2:", spoil: func(t *testing.T, def *graph.Definition) {
			def.Database, def.Schema = storetest.Database(t), tempFile(t, "bad.pg", "node Hut {\n slug: Strin }")
		}},
		{name: "mistyped constraint", logged: "@unique", spoil: func(t *testing.T, def *graph.Definition) {
			def.Database, def.Schema = storetest.Database(t), tempFile(t, "bad.pg", "node Hut { slug: String @uniqe }")
		}},
		{name: "missing file", logged: "nope.gq", spoil: func(_ *testing.T, def *graph.Definition) {
			def.Queries = append(def.Queries, "nope.gq")
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			var first *setup
			s := loaded(t, func(cfg *setup) {
				first = cfg
				cfg.graphs[0].Database = store.File(filepath.Join(t.TempDir(), "huts.db"))
			})
			head := s.as("admin").head("main")
			s = restarted(s, first, func(cfg *setup) { tt.spoil(t, &cfg.graphs[0]) })
			if log := s.log.take(); !strings.Contains(log, tt.logged) {
				t.Errorf("the log lacks %q: %s", tt.logged, log)
			}
			c := s.as("admin")
			for _, r := range []reply{
				c.get("/schema"), c.get("/access"), c.get("/queries"), c.get("/commits"), c.get(alpMap),
				c.ask(readSlugs), c.tell("branch create b"), c.post("/queries/ends", nil), c.post("/export", nil),
				c.post("/load", args{"mode": "merge", "data": newHut}), c.tool("branches_create", args{"name": "b"}),
				c.post("/branches/merge", args{"source": "b", "dry_run": true}),
			} {
				r.is(503, `{"code":"graph_unavailable","disposition":{"action":"retry","effects":"none"}}`)
			}
			s.as("stranger").get("/schema").refused(404, "not_found", "")
			c.send(http.MethodGet, "/graphs", "", "").
				is(200, `{"graphs":[{"graph_id":"huts","state":"blocked"},{"graph_id":"open","state":"ready"}]}`)
			c.on("open").ask(readSlugs).is(200, `{"rows":[]}`)
			s.log.take()
			if !tt.lost && restarted(s, first, func(*setup) {}).as("admin").head("main") != head {
				t.Error("the graph did not come back as it was")
			}
		})
	}
}

func TestAGraphKeepsItsSchemaWhateverBecomesOfTheFile(t *testing.T) {
	t.Parallel()
	source := readFile(t, "testdata/huts.pg")
	for text, warning := range map[string]string{
		source + "node Peak { name: String }":        "graphd schema apply",
		source + "node Peak { name: Strin }":         "has a problem",
		source + "node Peak { name: String @uniqe }": "@unique",
	} {
		var first *setup
		s := loaded(t, func(cfg *setup) { first = cfg })
		s = restarted(s, first, func(cfg *setup) {
			cfg.graphs[0].Schema = tempFile(t, "huts.pg", text)
		})
		if log := s.log.take(); !strings.Contains(log, warning) || !strings.Contains(log, "level=WARN") {
			t.Errorf("the log lacks the warning %q: %s", warning, log)
		}
		s.as("admin").get("/schema").is(200, encode(args{"schema_source": source}))
		s.as("admin").resize("main", "alp", 1)
	}
}

func TestTokensOutliveARestart(t *testing.T) {
	t.Parallel()
	var first *setup
	s := loaded(t, func(cfg *setup) { first = cfg })
	token := s.as("admin").get("/changes?start=beginning&limit=7").text("next_page_token")
	s = restarted(s, first, func(*setup) {})
	s.as("admin").get("/changes?page_token="+token).is(200, `{"blocks":[{"changes":[{}]}]}`)
}

func TestASchemaMayGainComments(t *testing.T) {
	t.Parallel()
	var first *setup
	s := loaded(t, func(cfg *setup) { first = cfg })
	commented := "// Huts and trails.\n" + readFile(t, "testdata/huts.pg")
	s = restarted(s, first, func(cfg *setup) {
		cfg.graphs[0].Schema = tempFile(t, "huts.pg", commented)
	})
	s.as("admin").get("/schema").is(200, encode(args{"schema_source": commented}))
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	t.Parallel()
	c := loaded(t, func(cfg *setup) {
		resave := func(path string) string {
			text := strings.TrimSpace(readFile(t, path))
			return tempFile(t, filepath.Base(path), "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
		}
		def := &cfg.graphs[0]
		def.Schema, def.Queries = resave(def.Schema), []string{resave(def.Queries[0])}
	}).as("admin")
	c.post("/queries/ends", nil).is(200, column("h.slug", "dam"))
}

// The route of stored queries may write, and a write would run on.
func TestAReadStopsWhenItsCallerLeaves(t *testing.T) {
	t.Parallel()
	s := loaded(t, func(cfg *setup) {
		cfg.graphs[0].Queries = []string{tempFile(t, "all.gq", `query all() {
			match {
				$a: Hut $b: Hut $c: Hut $d: Hut $e: Hut $f: Hut $g: Hut $h: Hut $i: Hut $j: Hut $k: Hut $l: Hut
				$a != $b // so that its size cannot be foreseen
			}
			return { count($a) } }`)}
	})
	ctx, leave := context.WithCancel(t.Context())
	leave()
	req := httptest.NewRequestWithContext(ctx, http.MethodPost, s.url+"/graphs/huts/queries/all", nil)
	req.Header = http.Header{"Authorization": {"Bearer admin-token"}, "Lockstep-Http-Api": {"1"}}
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, req)
	reply{tb: t, body: w.Body.String()}.is(0, `{"code":"cancelled","disposition":{"effects":"none"}}`)
}
