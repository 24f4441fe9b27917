package telemetry

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

var getNote = &surface.Operation{ID: "getNote", Method: "GET", Path: "/notes/{id}"}

// A collector keeps what it is sent, by path.
type collector struct {
	*httptest.Server
	mu          sync.Mutex
	connections int
	bodies      map[string]string
}

func newCollector(t *testing.T) *collector {
	c := &collector{bodies: map[string]string{}}
	c.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bodies[r.URL.Path] += string(body)
	}))
	c.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if state == http.StateNew {
			c.connections++
		}
	}
	c.Start()
	t.Cleanup(c.Close)
	return c
}

func open(t *testing.T, cfg server.TelemetryConfig) (*Telemetry, *bytes.Buffer) {
	t.Helper()
	log := &bytes.Buffer{}
	cfg.Service, cfg.Logger = "notes-service", slog.New(slog.NewTextHandler(log, nil))
	tel, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return tel, log
}

func shutdown(t *testing.T, tel *Telemetry) {
	t.Helper()
	if err := tel.Shutdown(t.Context()); err != nil {
		t.Error(err)
	}
}

// observe takes a call through tel, and has it end as handle says.
func observe(tel *Telemetry, transport string, header http.Header, handle func(*server.Exchange) error) {
	x := &server.Exchange{
		Mount: &server.Mount{}, Operation: getNote, Transport: transport, Request: &http.Request{Header: header},
		Onward: http.Header{},
	}
	_ = tel.Observe(context.Background(), x, func(_ context.Context, x *server.Exchange) error { return handle(x) })
}

func refuse(code fault.Code) func(*server.Exchange) error {
	return func(*server.Exchange) error { return fault.New(code, "no") }
}

func TestNoConnectionUntilACallHasEnded(t *testing.T) {
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "1")
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
	c := newCollector(t)
	tel, _ := open(t, server.TelemetryConfig{OTLPEndpoint: c.URL})
	observe(tel, "http", nil, func(*server.Exchange) error {
		time.Sleep(50 * time.Millisecond)
		shutdown(t, tel)
		return nil
	})
	c.Close()
	if c.connections != 0 {
		t.Errorf("%d connections, want none", c.connections)
	}
}

func TestOTLP(t *testing.T) {
	c := newCollector(t)
	tel, _ := open(t, server.TelemetryConfig{OTLPEndpoint: c.URL + "/otlp/"})
	const parent = "00-74726163652d69642d69732d74657874-00f067aa0ba902b7-01"
	var upstream http.Header
	header := http.Header{"Traceparent": {parent}, "Authorization": {"Bearer secret"}, "Baggage": {"k=secret"}}
	observe(tel, "mcp", header, func(x *server.Exchange) error {
		upstream = x.Onward
		return fault.New(fault.Forbidden, "no")
	})
	if got := upstream.Get("Traceparent"); !strings.HasPrefix(got, parent[:36]) || got == parent || len(upstream) != 1 {
		t.Errorf("upstream headers = %v, want only a child of %s", upstream, parent)
	}
	shutdown(t, tel)
	c.Close()

	// Protocol buffers keep strings as they are.
	for path, wants := range map[string][]string{
		"/otlp/v1/traces":  {"notes-service", "getNote", "mcp", "/notes/{id}", "forbidden", "trace-id-is-text"},
		"/otlp/v1/metrics": {"notes-service", "getNote", "mcp", "lockstep.call.duration", "forbidden"},
	} {
		for _, want := range wants {
			if !strings.Contains(c.bodies[path], want) {
				t.Errorf("%s did not get %q", path, want)
			}
		}
		if strings.Contains(c.bodies[path], "secret") {
			t.Errorf("%s got a request's header", path)
		}
	}
}

func TestCollectorThatIsDownIsOnlyLogged(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer down.Close()
	tel, log := open(t, server.TelemetryConfig{OTLPEndpoint: down.URL})
	observe(tel, "http", nil, refuse(fault.NotFound))
	shutdown(t, tel)
	if n := strings.Count(log.String(), "telemetry not exported"); n != 2 {
		t.Errorf("log = %s, want a line for each signal", log)
	}
}

func TestPrometheus(t *testing.T) {
	tel, log := open(t, server.TelemetryConfig{MetricsListen: "127.0.0.1:0"})
	defer shutdown(t, tel)
	for range 3 {
		observe(tel, "http", nil, refuse(fault.NotFound))
	}
	observe(tel, "mcp", nil, refuse(fault.DeadlineExceeded))
	var page []byte
	observe(tel, "mcp", nil, func(*server.Exchange) error {
		resp, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(log.String()))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		page, err = io.ReadAll(resp.Body)
		return err
	})
	for _, want := range []string{
		`lockstep_call_duration_seconds_count{error_type="not_found",http_response_status_code="404",` +
			`lockstep_operation="getNote",lockstep_transport="http"} 3`,
		`lockstep_call_duration_seconds_count{error_type="deadline_exceeded",http_response_status_code="504",` +
			`lockstep_operation="getNote",lockstep_transport="mcp"} 1`,
		`lockstep_call_active{lockstep_operation="getNote",lockstep_transport="http"} 0`,
		`lockstep_call_active{lockstep_operation="getNote",lockstep_transport="mcp"} 1`,
		"go_goroutines ",
	} {
		if !bytes.Contains(page, []byte(want)) {
			t.Errorf("no %s in\n%s", want, page)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for want, cfg := range map[string]server.TelemetryConfig{
		"OTLP endpoint": {OTLPEndpoint: "localhost:4318"}, "metrics: ": {MetricsListen: "no port"},
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
