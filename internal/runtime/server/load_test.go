package server_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
)

func liveHeap() uint64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// Every other call is a write, and a tenth of the calls are hung up on.
func TestManyCallers(t *testing.T) {
	const callers, calls = 256, 50_000
	var running, most, interrupted atomic.Int32
	started, finished := make([]atomic.Int32, calls), make([]atomic.Int32, calls)
	opts := api.Options{Logger: slog.New(slog.DiscardHandler)}
	f := serve(t, notes, opts, func(ctx context.Context, w http.ResponseWriter, req *call.Request) error {
		now := running.Add(1)
		defer running.Add(-1)
		for seen := most.Load(); now > seen && !most.CompareAndSwap(seen, now); {
			seen = most.Load()
		}
		n := -1
		if req.Body != nil {
			v, _ := jsonval.At(req.Body.Value, "/n")
			n, _ = strconv.Atoi(jsonval.Text(v))
			started[n].Add(1)
		}
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			interrupted.Add(1)
			return ctx.Err()
		}
		if n >= 0 {
			finished[n].Add(1)
		}
		return writeJSON(w, "{}")
	})
	f.call("add_note", `{"n":0}`)
	started[0].Store(0)
	finished[0].Store(0)
	goroutines, heap := runtime.NumGoroutine(), liveHeap()

	web := httptest.NewServer(f)
	var next, served, refused atomic.Int32
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			c := caller{address: web.Listener.Addr().String()}
			defer c.hangUp()
			for n := int(next.Add(1)) - 1; n < calls && !t.Failed(); n = int(next.Add(1)) - 1 {
				body, write := callMessage("list_notes", "{}"), n%2 == 1
				if write {
					body = callMessage("add_note", fmt.Sprintf(`{"n":%d}`, n))
				}
				leave := n%20 < 2
				switch reply, err := c.send(body, leave); {
				case err != nil:
					t.Errorf("call %d: %v", n, err)
				case leave:
				case bytes.Contains(reply, []byte("too_many_requests")) && started[n].Load() == 0:
					refused.Add(1)
				case bytes.HasSuffix(reply, []byte(`"structuredContent":{}}}`)) && (!write || finished[n].Load() == 1):
					served.Add(1)
				default:
					t.Errorf("call %d: %s", n, reply)
				}
			}
		})
	}
	wg.Wait()
	web.Close()
	if err := f.Shutdown(t.Context()); err != nil {
		t.Error(err)
	}

	t.Logf("%d served, %d refused, %d reads interrupted", served.Load(), refused.Load(), interrupted.Load())
	expect(t, "answered", served.Load()+refused.Load(), calls*9/10)
	expect(t, "most at once", most.Load(), 16)
	abandonedWrites := 0
	for n := range calls {
		if s, f := started[n].Load(), finished[n].Load(); s > 1 || s != f {
			t.Fatalf("write %d started %d times and finished %d times", n, s, f)
		} else if n%20 < 2 {
			abandonedWrites += int(f)
		}
	}
	if abandonedWrites == 0 {
		t.Error("no abandoned write ran, so nothing was shown about them")
	}
	for try := 0; runtime.NumGoroutine() > goroutines; try++ {
		if try == 1000 {
			t.Fatalf("%d goroutines, from %d", runtime.NumGoroutine(), goroutines)
		}
		time.Sleep(10 * time.Millisecond)
	}
	// The runtime keeps the records of goroutines that have ended; a leak of
	// even 40 bytes a call would be more.
	if after := liveHeap(); after > heap+2<<20 {
		t.Errorf("the heap grew from %d to %d bytes", heap, after)
	}
	runtime.KeepAlive([]any{f, started, finished})
}

// A caller has a connection of its own.
type caller struct {
	address string
	conn    net.Conn
	reader  *bufio.Reader
}

func (c *caller) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

func (c *caller) send(body string, leave bool) (_ []byte, err error) {
	if c.conn == nil {
		if c.conn, err = net.Dial("tcp", c.address); err != nil {
			return nil, err
		}
		c.reader = bufio.NewReader(c.conn)
	}
	_, err = fmt.Fprintf(c.conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
		"Content-Type: application/json\r\nAccept: */*\r\nContent-Length: %d\r\n\r\n%s", token, len(body), body)
	if err != nil || leave {
		time.Sleep(200 * time.Microsecond)
		c.hangUp()
		return nil, err
	}
	resp, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}
