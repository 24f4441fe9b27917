package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

// callOver posts a tool call to a listening server, and returns the reply.
func callOver(t *testing.T, front *httptest.Server, tool, arguments string) string {
	r := message(t.Context(), callMessage(tool, arguments))
	r.URL.Scheme, r.URL.Host, r.RequestURI = "http", front.Listener.Addr().String(), ""
	resp, err := front.Client().Do(r)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	return fmt.Sprint(string(reply), err)
}

func TestUndeclaredStreamGivesItsEventsWhenTheWaitEnds(t *testing.T) {
	ended := make(chan struct{})
	defer close(ended)
	upstream := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		if strings.HasSuffix(r.URL.Path, "busy") {
			fmt.Fprintln(w, `{"step":1}`)
		}
		w.(http.Flusher).Flush()
		<-ended
	}
	opts := api.Options{CallWait: time.Second}
	front := httptest.NewServer(forwardTo(t, namespaces, opts, forward.Config{}, upstream))
	t.Cleanup(front.Close)
	var calls sync.WaitGroup
	for name, events := range map[string]string{"busy": `{"step":1}`, "quiet": ""} {
		for _, tool := range []string{"get_namespace", "delete_namespace"} {
			calls.Go(func() {
				reply := callOver(t, front, tool, `{"name":"`+name+`"}`)
				expectIn(t, tool, reply, `"structuredContent":{"events":[`+events+`],"stopped":"wait"}`)
			})
		}
	}
	calls.Wait()
}

func TestAnEarlyAnswerIsNotLabelledAsCompressed(t *testing.T) {
	ended := make(chan struct{})
	defer close(ended)
	hang := func(context.Context, http.ResponseWriter, *call.Request) error {
		<-ended
		return nil
	}
	f := serve(t, namespaces, api.Options{CallWait: time.Millisecond}, hang)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip") // as middleware does that means to compress
		f.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	expectIn(t, "reply", callOver(t, front, "delete_namespace", `{"name":"a"}`), "outcome_unknown")
}

func TestARefusalIsNotCachedOrSavedAsTheAnswer(t *testing.T) {
	f := serve(t, namespaces, api.Options{}, func(_ context.Context, w http.ResponseWriter, _ *call.Request) error {
		w.Header().Set("Cache-Control", "public, max-age=3600")
		w.Header().Set("ETag", `"1"`)
		w.Header().Set("Content-Disposition", `attachment; filename="a.pdf"`)
		return api.Reply{Status: http.StatusOK}.Stream(w, iotest.ErrReader(io.ErrUnexpectedEOF), 9)
	})
	w := f.route("GET", "/namespaces/a", "")
	expect(t, "status", w.Code, http.StatusInternalServerError)
	expect(t, "header", fmt.Sprint(w.Header()), "map[Cache-Control:[no-store] Content-Type:[application/json]]")
}
