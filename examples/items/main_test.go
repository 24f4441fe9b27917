package main

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/items/gen"
)

// A sink is a response writer that allocates nothing of its own.
type sink struct {
	header http.Header
	bytes.Buffer
}

func (s *sink) Header() http.Header { return s.header }
func (*sink) WriteHeader(int)       {}

// caller returns a function that makes one tool call, with authentication,
// validation, policy, limits and the log all on.
func caller(tb testing.TB, tool, arguments string) func() {
	policy := filepath.Join(tb.TempDir(), "all.cedar")
	if err := os.WriteFile(policy, []byte("permit (principal, action, resource);"), 0o600); err != nil {
		tb.Fatal(err)
	}
	srv, err := api.NewServer(gen.NewService(newShop()), api.Options{
		Tokens: map[string]string{"agent": "secret"},
		Policy: api.PolicyFiles{Policy: policy},
		Logger: slog.New(slog.NewTextHandler(io.Discard, nil)),
	})
	if err != nil {
		tb.Fatal(err)
	}
	const format = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`
	message := fmt.Appendf(nil, format, tool, arguments)
	body := bytes.NewReader(message)
	r, _ := http.NewRequest(http.MethodPost, "http://localhost/mcp", body)
	r.Header.Set("Authorization", "Bearer secret")
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	w := &sink{header: http.Header{}}
	return func() {
		body.Reset(message)
		w.Reset()
		if srv.ServeHTTP(w, r); !bytes.HasSuffix(w.Bytes(), []byte("}}}")) {
			tb.Fatalf("not a success: %.300s", w.Bytes())
		}
	}
}

type call struct {
	tool, arguments string
	// allocations is the most that one call may make.
	allocations float64
}

func calls(tb testing.TB) []call {
	item, err := os.ReadFile("testdata/newitem.json")
	if err != nil {
		tb.Fatal(err)
	}
	return []call{{"get_item", `{"id":7}`, 55}, {"create_item", string(item), 160}, {"list_items", `{"limit":250}`, 60}}
}

func TestAllocations(t *testing.T) {
	// Under the race detector a pool drops a quarter of what it is given.
	slack := 1.0
	race := debug.BuildSetting{Key: "-race", Value: "true"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, race) {
		slack = 1.6
	}
	for _, c := range calls(t) {
		if got := testing.AllocsPerRun(300, caller(t, c.tool, c.arguments)); got > c.allocations*slack {
			t.Errorf("%s makes %.0f allocations, want at most %.0f", c.tool, got, c.allocations*slack)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	for _, c := range calls(b) {
		b.Run(c.tool, func(b *testing.B) {
			call := caller(b, c.tool, c.arguments)
			b.ReportAllocs()
			for b.Loop() {
				call()
			}
		})
	}
}
