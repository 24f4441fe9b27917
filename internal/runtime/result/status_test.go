package result

import (
	"context"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/surface"
)

const jsonType = "application/json"

func TestWhatWasMadeOrBegunSaysWhere(t *testing.T) {
	c := newCall(false, surface.Response{Status: "201", Headers: []string{"etag"}})
	header := []string{"Location", "/jobs/41", "Retry-After", "5", "ETag", "v1", "Server", "x"}
	expect(t, c.answered(202, "", "", header...), `{"_headers":{"Location":"/jobs/41","Retry-After":"5","ETag":"v1"}}`)
	expect(t, c.answered(201, jsonType, `{"id":41}`, header...),
		`{"id":41,"_headers":{"etag":"v1","Location":"/jobs/41","Retry-After":"5"}}`)
	expect(t, c.answered(200, jsonType, `{"id":41}`, header...), `{"id":41}`)
}

func TestADeclaredRedirectIsAnAnswer(t *testing.T) {
	declared := []surface.Response{{Status: "302"}, {Status: "304"}, {Status: "307"}, {Status: "default"}}
	read, write := newCall(true, declared...), newCall(false, declared...)
	for _, c := range []*Call{read, write} {
		expect(t, c.answered(302, "text/html", "Found", "Location", "/a"),
			`{"_status":302,"_headers":{"Location":"/a"}}`)
		expect(t, c.answered(304, "", ""), `{"_status":304}`)
		expect(t, c.answered(303, "", ""), `...{"status":303,"error":null`)
	}
	expect(t, read.answered(307, "", ""), `{"_status":307}`)
	expect(t, write.answered(307, "", ""), `{"status":307,"error":null}`)
	expect(t, newCall(true).answered(302, "", ""), `{"status":302,"error":null}`)
}

func TestAStreamThatEnds(t *testing.T) {
	for _, tt := range []struct{ contentType, body, events string }{
		{"text/event-stream", "data: first\n\ndata:1.0\n\n", `{"data":"first"},{"data":"1.0"}`},
		{
			"text/event-stream; charset=utf-8",
			"\ufeff: hello\r\nevent: add\r\nid: 7\r\ndata: {\"a\":\r\ndata: 1.10}\r\n\r\n" +
				"event: none\r\rdata: a\ndata: \xff",
			`{"event":"add","id":"7","data":{"a":1.10}},{"data":"a\n` + "\ufffd" + `"}`,
		},
		{"text/event-stream", "", ``},
		{"application/x-ndjson", "{\"a\": 1}\r\n", `{"a":1}`},
		{"application/json-seq", "\x1e1\n\x1e\"\\ud83d\"\n", "1,\"\ufffd\""},
		{jsonType, `{"type":"ADDED"}` + "\n" + `{"type":"DELETED"}`, `{"type":"ADDED"},{"type":"DELETED"}`},
	} {
		expect(t, newCall(true).answered(200, tt.contentType, tt.body), `{"events":[`+tt.events+`],"stopped":"end"}`)
	}
	expect(t, newCall(true).answered(200, jsonType, `{"a":1}{"a":2}{"a"`), `..."code":"bad_gateway"`)
	expect(t, newCall(true).answered(200, "application/x-ndjson", "{}\nnot JSON"), "{}\nnot JSON")
	omit := surface.Response{Status: "200", Result: &surface.Result{Omit: []string{"b"}}}
	expect(t, newCall(true, omit).answered(200, "application/jsonl", `{"a":1,"b":2}`), `...[{"a":1}]`)
}

func TestAStreamThatIsCutShort(t *testing.T) {
	c := newCall(true)
	c.Limit, c.Request.Operation.Stream = 1000, true
	partial := func(contentType, body string, cause error) *Result {
		return c.Partial(record(c.NewRecorder(nil), 200, contentType, body), cause)
	}
	waited := context.DeadlineExceeded
	expect(t, partial("text/event-stream", "data: a\n\ndata: b\n", waited),
		`{"events":[{"data":"a"}],"stopped":"wait"}`)
	expect(t, partial(jsonType, `{"a":1} {"a"`, waited), `{"events":[{"a":1}],"stopped":"wait"}`)
	expect(t, partial(jsonType, "", waited), `{"events":[],"stopped":"wait"}`)
	expect(t, partial("application/jsonl", "12\n34", nil), `{"events":[12],"stopped":"broken"}`)
	for _, r := range []*Result{
		partial(jsonType, `{"items":[1,`, waited), partial(jsonType, `{}`, nil), partial("text/plain", "a", waited),
		partial("text/event-stream", "data: a\n\n", context.Canceled),
	} {
		if r != nil {
			t.Errorf("a part passed for events: %s", r.Structured)
		}
	}

	rec := record(c.NewRecorder(nil), 200, "text/event-stream", strings.Repeat("data: \"\"\"\n\n", 1000))
	if !rec.Overflowed() {
		t.Error("an endless stream would be read past the limit")
	}
	r := c.Result(rec)
	expect(t, r, `...{"data":"\"\"\""}],"stopped":"size"}`)
	if size := r.Size(); size > c.Limit || size < c.Limit/2 {
		t.Errorf("the events come to %d bytes", size)
	}
}
