package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

const pads = `
x-mcp: {groups: {admin: {enabled: false}}}
paths:
  /pads/{pad}:
    parameters: [{name: pad, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getPad
      x-policy: {action: read}
      parameters: [{name: X-View, in: header, schema: {type: string}}]
      responses: &ok {"200": {description: Done.}}
    post:
      operationId: touchPad
      parameters: [{name: Idempotency-Key, in: header, schema: {type: string}}]
      responses: *ok
  /pads/{pad}/secrets:
    get:
      operationId: getSecrets
      tags: [admin]
      parameters: [{name: pad, in: path, required: true, schema: {type: string}}]
      responses: *ok
  /deletePad:
    get: {operationId: deletePad, responses: *ok}
`

func TestUpstreamGetsOnlyWhatIsDeclared(t *testing.T) {
	var seen string
	cfg := forward.Config{URL: "/api/v1/"}
	f := forwardTo(t, pads, api.Options{}, cfg, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen = fmt.Sprint(r.RequestURI, " ", r.Header, " ", len(body))
		w.Header().Set("Set-Cookie", "session=1")
		w.Header().Set("Etag", `"7"`)
	})
	w := f.route("GET", "/pads/a%2Fb", "undeclared", "X-View", "wide",
		"X-Other", "1", "Cookie", "a=1", "X-Forwarded-For", "1", "X-HTTP-Method-Override", "DELETE")
	expect(t, "request", seen, "/api/v1/pads/a%2Fb "+
		"map[Accept:[application/json, */*;q=0.8] Accept-Encoding:[gzip] User-Agent:[lockstep] X-View:[wide]] 0")
	expect(t, "cookie", w.Header().Get("Set-Cookie"), "")
	expect(t, "other header", w.Header().Get("Etag"), `"7"`)

	seen = ""
	for _, pad := range []string{"a/secrets", `a\secrets`, "a/secrets/", "a//secrets"} {
		expect(t, pad+" by tool", f.call("get_pad", mustJSON(map[string]string{"pad": pad})).verdict(), badRequest)
		expect(t, pad+" by route", routeVerdict(f.route("GET", "/pads/"+url.PathEscape(pad), "")), badRequest)
	}
	expect(t, "disabled route", routeVerdict(f.route("GET", "/pads/a/secrets", "")), "404 not_found fix none")
	expect(t, "undeclared query", routeVerdict(f.route("GET", "/pads/a?sudo=1", "")), badRequest)
	expect(t, "sent", seen, "")
}

func TestDocumentOfAnUpstream(t *testing.T) {
	f := forwardTo(t, pads, api.Options{}, forward.Config{}, nil)
	r := request(t.Context(), "GET", "/openapi.json", "")
	document := f.send(r).Body.String()
	expectIn(t, "enabled operation", document, `"getPad"`)
	for _, hidden := range []string{"getSecrets", "/secrets", "x-policy"} {
		expect(t, hidden, strings.Contains(document, hidden), false)
	}
	asAdmin := f.route("GET", "/openapi.json", "", "Lockstep-If-Actor", "admin")
	expect(t, "as another actor", routeVerdict(asAdmin), "412 actor_mismatch fix none")
	r.Header.Del("Authorization")
	expect(t, "without a token", routeVerdict(f.send(r)), "401 unauthorized fix none")
}

// The upstream reads a request on a connection that has been used before, and
// hangs up: the one case in which net/http would send it again.
func TestWritesAreNeverSentTwice(t *testing.T) {
	var requests atomic.Int32
	f := forwardTo(t, pads, api.Options{}, forward.Config{}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/pads/warm" {
			return
		}
		if r.Method == http.MethodPost && r.Header.Get("Idempotency-Key") != "k" || len(r.TransferEncoding) > 0 {
			t.Errorf("the request has the headers %v %v", r.Header, r.TransferEncoding)
		}
		requests.Add(1)
		panic(http.ErrAbortHandler)
	})
	sendsOnAUsedConnection := func(name string, times int32, send func()) {
		t.Helper()
		f.call("get_pad", `{"pad":"warm"}`)
		requests.Store(0)
		send()
		expect(t, name+" requests", requests.Load(), times)
	}
	const unknown = " outcome_unknown reconcile unknown"
	sendsOnAUsedConnection("idempotency key", 1, func() {
		expect(t, "idempotency key", f.call("touch_pad", `{"pad":"a","Idempotency-Key":"k"}`).verdict(), "0"+unknown)
	})
	sendsOnAUsedConnection("writing GET", 1, func() {
		expect(t, "writing GET", f.call("delete_pad", "{}").verdict(), "0"+unknown)
	})
	sendsOnAUsedConnection("route", 1, func() {
		expect(t, "route", routeVerdict(f.route("GET", "/deletePad", "")), "502"+unknown)
	})
	sendsOnAUsedConnection("read", 2, func() {
		expect(t, "read", f.call("get_pad", `{"pad":"a"}`).verdict(), unavailable)
	})
}

func TestUnreachableUpstreamHasNoEffects(t *testing.T) {
	f := forwardTo(t, pads, api.Options{}, forward.Config{}, nil)
	expect(t, "write", f.call("touch_pad", `{"pad":"a"}`).verdict(), unavailable)
}

func neverAnswer(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestUpstreamTimeoutFreesTheSlot(t *testing.T) {
	f := forwardTo(t, pads, api.Options{MaxConcurrent: 1}, forward.Config{Timeout: 100 * time.Millisecond}, neverAnswer)
	expect(t, "write", f.call("touch_pad", `{"pad":"a"}`).verdict(), "0 outcome_unknown reconcile unknown")
	expect(t, "read", f.call("get_pad", `{"pad":"a"}`).verdict(), "0 deadline_exceeded retry none")
}

func TestFailedWritesOfAnUpstream(t *testing.T) {
	var status int
	f := forwardTo(t, pads, api.Options{}, forward.Config{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/pads/b")
		http.Error(w, "no", status)
	})
	for s, effects := range map[int]string{
		301: "unknown", 303: "unknown", 307: "", 404: "", 500: "unknown", 503: "unknown",
	} {
		status = s
		read, write := f.call("get_pad", `{"pad":"a"}`), f.call("touch_pad", `{"pad":"a"}`)
		expect(t, "read", read.text, fmt.Sprintf(`{"status":%d,"error":"no\n","headers":{"Location":"/pads/b"}}`, s))
		expect(t, fmt.Sprint("effects of ", s), write.refusal.Effects, effects)
	}
}

func TestUpstreamCredentialIsRedacted(t *testing.T) {
	t.Setenv("UPSTREAM", "token s3cret/key+1")
	cfg := sending(t, "Authorization=env:UPSTREAM", "X-Version=text:application")
	f := forwardTo(t, pads, api.Options{}, cfg, func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimPrefix(r.Header.Get("Authorization"), "token ")
		w.Header().Set("Location", "/login?key="+url.QueryEscape(key))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		escaped := strings.ReplaceAll(key, "/", `\/`)
		fmt.Fprintf(w, `{"bad":%q,"php":"%s","for":%q}`, key, escaped, r.Header.Get("X-Version"))
	})
	const body = `{"bad":"[redacted]","php":"[redacted]","for":"application"}`
	expect(t, "tool", f.call("get_pad", `{"pad":"a"}`).text,
		`{"status":401,"error":`+body+`,"headers":{"Location":"/login?key=[redacted]"}}`)
	expect(t, "route", f.route("GET", "/pads/a", "").Body.String(), body)
}

func TestResultsByContentType(t *testing.T) {
	var contentType, body, link string
	f := forwardTo(t, pads, api.Options{}, forward.Config{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil // or net/http would guess one
		if contentType != "" {
			w.Header().Set("Content-Type", contentType)
		}
		if link != "" {
			w.Header().Set("Link", link)
		}
		_, _ = io.WriteString(w, body)
	})
	blob := func(mediaType, base64 string) string {
		const format = `[{"type":"resource","resource":{"uri":"lockstep://result","mimeType":%q,"blob":%q}}]`
		return fmt.Sprintf(format, mediaType, base64)
	}
	for _, tt := range []struct{ contentType, body, link, structured, content string }{
		{
			"application/json", "{\n \"n\": 9007199254740993, \"x\": 1.50\n}\n", "",
			`{"n":9007199254740993,"x":1.50}`, "",
		},
		{"application/problem+json", "\ufeff7", "", `{"result":7}`, ""},
		{"application/json", "null", "<b>", `{"result":null,"_headers":{"Link":"<b>"}}`, ""},
		{"application/json", `{"_headers":1}`, "", `{"result":{"_headers":1}}`, ""},
		{"application/json", `{"a":{"_headers":1}}`, "<b>", `{"a":{"_headers":1},"_headers":{"Link":"<b>"}}`, ""},
		{"application/json; charset=iso-8859-1", "{\"a\":\"\xe9\"}", "", `{"a":"é"}`, ""},
		{"application/json", "", "<b>", `{"_headers":{"Link":"<b>"}}`, ""},
		{"", `{"a":1}`, "", `{"a":1}`, ""},
		{"text/csv; charset=windows-1252", "caf\xe9", "", "", `[{"type":"text","text":"café"}]`},
		{
			"application/atom+xml", "<a/>", "<b>", "",
			`[{"type":"text","text":"<a/>"} {"type":"text","text":"{\"_headers\":{\"Link\":\"<b>\"}}"}]`,
		},
		{"text/plain; charset=utf-8", "\xff", "", "", blob("text/plain", "/w==")},
		{"application/pdf", "%PDF", "", "", blob("application/pdf", "JVBERg==")},
	} {
		contentType, body, link = tt.contentType, tt.body, tt.link
		a := f.call("get_pad", `{"pad":"a"}`)
		expect(t, tt.body, string(a.StructuredContent), tt.structured)
		if tt.content == "" {
			expect(t, "text copy", a.text, tt.structured)
		} else {
			expect(t, tt.body, fmt.Sprintf("%s", a.Content), tt.content)
		}
	}
	contentType, body = "application/json", `{"cut":[1,`
	read := f.call("get_pad", `{"pad":"a"}`)
	expect(t, "broken JSON, read", read.verdict(), badGateway)
	expectIn(t, "broken JSON is kept", read.text, `"body":"{\"cut\":[1,"`)
	expect(t, "broken JSON, write", f.call("touch_pad", `{"pad":"a"}`).verdict(), unknownAfter200)
}

func TestUndecodedBytesAreNoResult(t *testing.T) {
	f := forwardTo(t, pads, api.Options{}, forward.Config{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Content-Encoding", "br")
		_, _ = io.WriteString(w, "x\x9c\x03\x00")
	})
	expect(t, "read", f.call("get_pad", `{"pad":"a"}`).verdict(), badGateway)
}

func TestResponsesThatMissThePublishedSchema(t *testing.T) {
	var contentType, body string
	result := compiled(t, `
paths:
  /count:
    post:
      operationId: count
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object, required: [n], properties: {n: {type: integer}}}}}
`, compile.Options{Forwarding: true, OutputSchemas: true})
	upstream := startUpstream(t, forward.Config{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	})
	f := forwardWith(t, result, api.Options{}, upstream)
	for _, tt := range [][3]string{
		{"application/json", `{"n":null}`, `{"n":null}`},
		{"application/json", `{"n":"many"}`, `{"unchecked_result":{"n":"many"}}`},
		{"text/plain", "done", `{"unchecked_result":"done"}`},
	} {
		contentType, body = tt[0], tt[1]
		expect(t, body, string(f.call("count", "{}").StructuredContent), tt[2])
	}
}

func TestUpstreamActsOnTheValuesThatPolicySaw(t *testing.T) {
	const branches = `
x-policy: {attributes: [branch, target]}
paths:
  /branches/{branch}:
    post:
      operationId: merge
      parameters:
        - {name: branch, in: path, required: true, schema: {type: string}}
        - {name: X-Target, in: header, schema: {type: string}}
        - {name: X-Labels, in: header, schema: {type: array, items: {type: string}}}
      x-policy: {action: write, context: {branch: $request.path.branch, target: $request.header.X-Target}}
      responses: {"200": {description: Done.}}
`
	opts := withPolicy(t, `
permit (principal, action, resource) unless { context.branch == "main" || context.target == "main" };`)
	f := forwardTo(t, branches, opts, forward.Config{}, func(http.ResponseWriter, *http.Request) {})
	for arguments, want := range map[string]string{
		`{"branch":"a/b","X-Target":"c d","X-Labels":["e f","g"]}`: "ok",
		`{"branch":"a","X-Target":"main"}`:                         "403 forbidden fix none",
		`{"branch":"a","X-Target":" main"}`:                        badRequest,
		`{"branch":"a","X-Target":"main\t"}`:                       badRequest,
		`{"branch":"a","X-Labels":["e"," g"]}`:                     badRequest,
		`{"branch":"main/"}`:                                       badRequest,
		`{"branch":"/main"}`:                                       badRequest,
	} {
		expect(t, arguments, f.call("merge", arguments).verdict(), want)
	}
	expect(t, "route", routeVerdict(f.route("POST", "/branches/main%2F", "")), badRequest)
}
