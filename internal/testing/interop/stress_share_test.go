//go:build stress

package interop

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// stressUpstream serves the notes API in front of a loopback upstream. There the
// note "hung" is never answered, and "large" has 20 MB.
func stressUpstream(t *testing.T) (lockstep *process, hung *atomic.Int64) {
	hung, release := new(atomic.Int64), make(chan struct{})
	large := []byte(`{"id":"` + strings.Repeat("x", 20<<20) + `"}`)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch path.Base(r.URL.Path) {
		case "hung":
			hung.Add(1)
			<-release
		case "large":
			_, _ = w.Write(large) // its reader may leave
			return
		}
		fmt.Fprint(w, `{"id":"a"}`)
	}))
	lockstep = startServe(t, []string{stressTokens, "UPSTREAM_KEY=a-long-enough-secret"},
		"--spec", "testdata/notes.yaml", "--upstream", upstream.URL, "--policy", "testdata/anything.cedar",
		"--upstream-header", "X-Key=env:UPSTREAM_KEY", "--log-level", "warn")
	t.Cleanup(upstream.Close)
	t.Cleanup(func() { close(release) })
	return lockstep, hung
}

func TestStressHungCalls(t *testing.T) {
	for name, tt := range map[string]struct {
		tool           string
		sent, admitted int
	}{
		"slow reads":          {"get_note", 64, 16},
		"hung writes":         {"create_note", 64, 16},
		"hung reads by route": {"", 1500, 256},
	} {
		t.Run(name, func(t *testing.T) {
			lockstep, hung := stressUpstream(t)
			url := lockstep.url(t)
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			read := func(actor, tool, id string) *http.Request {
				if tool == "" {
					return newRequest(ctx, actor, http.MethodGet, url+"/notes/"+id, "")
				}
				return toolRequest(ctx, actor, url, tool, `{"id":"`+id+`"}`)
			}
			underLoad(t, lockstep, 600, func() *http.Request { return read("polite", tt.tool, "a") }, func() {
				var refused atomic.Int64
				go together(tt.sent, func(int) reply {
					r := ask(read("greedy", tt.tool, "hung"))
					if strings.Contains(r.body, "too_many_requests") {
						refused.Add(1)
					}
					return r
				})
				lockstep.await(t, "every call", func() bool { return int(hung.Load()+refused.Load()) == tt.sent })
			})
			if got := int(hung.Load()); got > tt.admitted {
				t.Errorf("%d calls reached the upstream, want at most %d", got, tt.admitted)
			}
		})
	}
}

func TestStressLargeAnswers(t *testing.T) {
	lockstep, _ := stressUpstream(t)
	url := lockstep.url(t)
	polite := func() *http.Request { return toolRequest(t.Context(), "polite", url, "get_note", `{"id":"a"}`) }
	t.Run("unread, by route", func(t *testing.T) {
		underLoad(t, lockstep, 600, polite, func() {
			together(32, func(int) reply {
				r := newRequest(t.Context(), "greedy", http.MethodGet, url+"/notes/large", "")
				resp, err := http.DefaultClient.Do(r)
				if err != nil || resp.StatusCode != http.StatusOK {
					t.Errorf("got %v, %v", resp, err)
				}
				return reply{} // the body is closed when the test ends
			})
			time.Sleep(time.Second) // for the server to read as far ahead as it will
		})
	})
	t.Run("by tool", func(t *testing.T) {
		underLoad(t, lockstep, 600, polite, func() {
			for range 4 {
				for _, r := range together(32, func(int) reply {
					return ask(toolRequest(t.Context(), "greedy", url, "get_note", `{"id":"large"}`))
				}) {
					if !strings.Contains(r.body, "result_too_large") && !strings.Contains(r.body, "too_many_requests") {
						t.Errorf("got %v", r)
					}
				}
			}
		})
	})
}
