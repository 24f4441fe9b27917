package api_test

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/api"
	_ "github.com/lockstep/lockstep/api/otel"
)

func TestLogHoldsNoTokenArgumentOrResult(t *testing.T) {
	oidc := admittingIssuer(t, libraryResource, time.Now())
	oidc.opts.Tokens, oidc.opts.CheckResponses = agentToken, true
	l := openLibrary(t, oidc.opts)
	tokens := []string{"agent-secret", "wrong-secret", oidc.token(nil), oidc.token(fields{"aud": "other"})}
	for _, token := range tokens {
		// A success, which the result repeats; a refusal; and a panic.
		for _, day := range []string{"private-day", "private-day-that-is-too-long", "panic-day"} {
			e := errand{route: "GET /hours?day=" + day, tool: "get_hours", arguments: `{"day":"` + day + `"}`}
			l.byRoute(e, token)
			l.byTool(e, token)
		}
		// These go to the SDK, whose own log would quote them.
		const private = `{"name":"get_hours","arguments":{"day":"private-day"}}`
		l.send(mcpRequest("tools/call", private), token, "Content-Type: application/json")
		l.send(mcpRequest("tools/call", `{"name":"private-day"}`), token)
		l.send(mcpRequest("tools/call", `{"private-day"`), token)
		l.send(mcpRequest("resources/read", `{"uri":"library://private-day"}`), token)
	}
	log := l.logged()
	if !strings.Contains(log, "policy decision") || !strings.Contains(log, "msg=panic") {
		t.Errorf("the log lacks the decisions or the panic:\n%s", log)
	}
	if leak := regexp.MustCompile(`.*(-secret|eyJ|private-day|panic-day).*`).FindString(log); leak != "" {
		t.Errorf("the log has %s", leak)
	}
}

func TestEachQuestionLogsOneDecision(t *testing.T) {
	oidc := admittingIssuer(t, libraryResource, time.Now())
	l := openLibrary(t, governed(t, oidc.opts, permitNarrow))
	l.byTool(restock("east", ""), oidc.token(fields{"client_id": "desk\nresult=allow"}))
	l.byRoute(readShelf("east"), oidc.token(fields{"azp": "web"}))
	l.byResource(auditShelf, oidc.token(nil))
	wantLinesAfter(t, `"policy decision" actor=principal:agent `, l.logged(),
		`client_id="desk\nresult=allow" action=change resource=Shelf/east `+
			`context.operation=restock context.section=rare result=deny`,
		`client_id=web action=read resource=Shelf/east context.operation=getShelf result=allow`,
		`action=audit resource=Shelf/east context.operation=auditShelf result=deny`)
	if n := strings.Count(l.logged(), "policy decision"); n != 3 {
		t.Errorf("%d decisions are logged, want 3", n)
	}
}

// wantLinesAfter checks what follows the mark, in each line that has it.
func wantLinesAfter(t *testing.T, mark, text string, want ...string) {
	t.Helper()
	var got []string
	for line := range strings.SplitSeq(text, "\n") {
		if _, rest, ok := strings.Cut(line, mark); ok {
			got = append(got, rest)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("after %s:\n%s\nwant:\n%s", mark, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestNoOutboundConnectionBeforeTheFirstAnswer(t *testing.T) {
	// With these, an exporter that was not held back would connect at once.
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "1")
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
	oidc, toIssuer := publishingIssuer(t)
	collector, toCollector := countingServer(t, func(http.ResponseWriter, *http.Request) {})
	oidc.opts.Tokens, oidc.opts.OTLPEndpoint, oidc.opts.MetricsListen = agentToken, collector, "127.0.0.1:0"
	l := openLibrary(t, oidc.opts)

	// Nothing signals that no connection came, so each pause gives one time to come.
	time.Sleep(100 * time.Millisecond)
	for _, r := range []*http.Request{
		mcpRequest("tools/list", "{}"), routeRequest("GET /healthz"), routeRequest("GET " + metadataPath),
	} {
		if w := l.send(r, "agent-secret"); w.Code != 200 {
			t.Errorf("%s = %d", r.URL, w.Code)
		}
	}
	time.Sleep(100 * time.Millisecond)
	if toIssuer.Load() != 0 || toCollector.Load() != 0 {
		t.Errorf("connections: %d to the issuer, %d to the collector; want none", toIssuer.Load(), toCollector.Load())
	}

	// Both are reached once they are needed, so the counters do count.
	l.byTool(readHours, oidc.token(nil))
	l.check(l.server.Shutdown(t.Context()))
	if toIssuer.Load() == 0 || toCollector.Load() == 0 {
		t.Errorf("connections: %d to the issuer, %d to the collector; want some", toIssuer.Load(), toCollector.Load())
	}
}

func TestMetricsByOperationAndTransport(t *testing.T) {
	l := openLibrary(t, api.Options{Tokens: agentToken, MetricsListen: "127.0.0.1:0"})
	l.everyWay(readHours, "agent-secret")
	l.everyWay(writeHours, "agent-secret")
	l.byTool(errand{tool: "get_hours", arguments: `{"unknown":1}`}, "agent-secret")
	resp, err := http.Get(regexp.MustCompile(`http://\S+/metrics`).FindString(l.logged()))
	l.check(err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	l.check(err)
	const status = "http_response_status_code="
	wantLinesAfter(t, "lockstep_call_duration_seconds_count", string(page),
		`{`+status+`"200",lockstep_operation="getHours",lockstep_transport="http"} 1`,
		`{`+status+`"200",lockstep_operation="getHours",lockstep_transport="mcp"} 2`,
		`{error_type="bad_request",`+status+`"400",lockstep_operation="getHours",lockstep_transport="mcp"} 1`,
		`{error_type="forbidden",`+status+`"403",lockstep_operation="setHours",lockstep_transport="http"} 1`,
		`{error_type="forbidden",`+status+`"403",lockstep_operation="setHours",lockstep_transport="mcp"} 1`)
	if w := l.send(routeRequest("GET /metrics"), "agent-secret"); w.Code != 404 {
		t.Errorf("the API's own listener answers /metrics with %d", w.Code)
	}
}
