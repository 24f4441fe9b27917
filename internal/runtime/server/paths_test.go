package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

// A gateway forwards a document, and keeps what its upstream is sent.
type gateway struct {
	*fixture
	seen chan string
}

// newGateway takes the actions of an overlay, and the upstream's base path.
func newGateway(t *testing.T, yaml, actions, base string, opts api.Options) gateway {
	t.Helper()
	path := writeFile(t, "openapi.yaml", "openapi: 3.1.0\ninfo: {title: Test, version: '1'}\n"+yaml)
	overlay := writeFile(t, "overlay.yaml", "overlay: 1.0.0\nactions: ["+actions+"]")
	result, err := compile.File(path, document.Options{Overlays: []string{overlay}},
		compile.Options{Forwarding: true, Upstream: "http://127.0.0.1" + base})
	if err != nil {
		t.Fatal(err)
	}
	g := gateway{seen: make(chan string, 1)}
	upstream := startUpstream(t, forward.Config{URL: base}, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		g.seen <- strings.TrimSpace(r.RequestURI + " " + r.Header.Get("Content-Type") + " " + string(body))
	})
	g.fixture = forwardWith(t, result, opts, upstream)
	return g
}

// expect takes lines of a tool call or a request, => and what the upstream must
// be sent. With nothing after the arrow it must be sent nothing.
func (g gateway) expect(lines string) {
	g.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		ask, want, _ := strings.Cut(line, "=>")
		name, rest, _ := strings.Cut(strings.TrimSpace(ask), " ")
		var answer, got string
		if target, body, _ := strings.Cut(rest, " "); target[0] == '/' {
			answer = g.route(name, target, body).Body.String()
		} else {
			answer = g.call(name, rest).text
		}
		select {
		case got = <-g.seen:
		default:
		}
		if got != strings.TrimSpace(want) {
			g.t.Errorf("%s: the upstream got %q, and the caller %s", strings.TrimSpace(line), got, answer)
		}
	}
}

const roles = `paths:
  /role/{name}: {post: {operationId: write}, get: {operationId: read}}
  /role/{name}/secret-id: {post: {operationId: mint, tags: [secrets]}}
  /role/admin: {get: {operationId: admin, tags: [secrets]}}
  /jobs: {post: {operationId: job, parameters: [{name: action, in: query}]}}
  /jobs?action=purge: {post: {operationId: purge, tags: [secrets]}}
`

const rolesOutOfReach = `
	write {"name":"app"}            => /role/app
	write {"name":"team/app"}       => /role/team%2Fapp
	write {"name":"app/secret-id"}  =>
	write {"name":"app/secret-id/"} =>
	POST /role/app%2Fsecret-id      =>
	POST /role/app/secret-id        =>
	read {"name":"admin"}           =>
	GET /role/admin                 =>
	job {"action":"run"}            => /jobs?action=run
	job {"action":"purge"}          =>
	POST /jobs?action=purge         =>`

func TestARemovedPathStaysReserved(t *testing.T) {
	const methods = `{target: "$.paths.*[?@.tags]", remove: true}`
	const paths = `{target: "$.paths[?@.*.tags]", remove: true}`
	for _, actions := range []string{methods, paths} {
		g := newGateway(t, roles, actions, "", api.Options{})
		expect(t, "its route", g.route("GET", "/role/admin", "").Code, http.StatusNotFound)
		g.expect(rolesOutOfReach + `
			read {"name":"ADMIN"}          =>
			read {"name":"app/secret-id"}  =>`)
	}
	newGateway(t, roles, "", "", api.Options{Groups: []string{"default"}}).expect(rolesOutOfReach)
}

func TestAPathThatAnOverlayRenamesIsNotReserved(t *testing.T) {
	newGateway(t, "paths: {'/kv/{path}': {get: {operationId: read}}}", `
  {target: "$.paths['/kv/{path}']", remove: true},
  {target: $.paths, update: {'/kv/{+path}': {get: {operationId: read}}}}`, "", api.Options{}).expect(`
		read {"path":"a"}   => /kv/a
		read {"path":"a/b"} => /kv/a/b`)
}

func TestEveryMarkOfAValueThatSpans(t *testing.T) {
	for _, variable := range strings.Fields("+p p+ p* *p p=** p... p:path p=a/**") {
		spansAs(t, variable, "")
	}
	for _, keys := range []string{
		"allowReserved: true", "schema: {format: path}", "x-ms-skip-url-encoding: true", "x-multi-segment: true",
	} {
		spansAs(t, "p", keys)
	}
}

func spansAs(t *testing.T, variable, keys string) {
	t.Helper()
	yaml := "paths: {'/f/{" + variable + "}': {get: {operationId: f, parameters: [{name: p, in: path, " + keys + "}]}}}"
	newGateway(t, yaml, "", "", api.Options{}).expect(`
		f {"p":"a/b c/d?#%"} => /f/a/b%20c/d%3F%23%25
		f {"p":"a/b/"}       => /f/a/b/
		GET /f/a/b%20c/      => /f/a/b%20c/
		f {"p":"a/../b"}     =>
		GET /f/a/%2E%2E/b    =>
		f {"p":"a//b"}       =>`)
}

func TestAValueThatSpansReachesNoOtherOperation(t *testing.T) {
	newGateway(t, `paths:
  /kv/{+path}: {get: {operationId: read}, delete: {operationId: drop}}
  /kv/{+path}/: {get: {operationId: list}}
  /kv/{+path}/tune: {get: {operationId: tuning}}
  /kv/{id}/keys: {get: {operationId: keys}}
  /{+scope}/providers/locks: {get: {operationId: locks}}
  /v1/{name=shelves/*}: {get: {operationId: shelf}}
  /v1/{name=shelves/*/books/*}: {get: {operationId: book}}
`, `{target: "$.paths['/kv/{id}/keys']", remove: true}`, "", api.Options{}).expect(`
		read {"path":"a/b"}                 => /kv/a/b
		list {"path":"a/b"}                 => /kv/a/b/
		list {"path":"a/b/"}                => /kv/a/b/
		list {"path":""}                    => /kv/
		list {"path":"/"}                   => /kv/
		GET /kv/                            => /kv/
		tuning {"path":"a/b"}               => /kv/a/b/tune
		locks {"scope":"/subscriptions/1"}  => /subscriptions/1/providers/locks
		book {"name":"shelves/1/books/2"}   => /v1/shelves/1/books/2
		shelf {"name":"shelves/1/books/2"}  =>
		read {"path":"a/b/"}                =>
		read {"path":"a/tune"}              =>
		list {"path":"a/tune"}              =>
		GET /kv/a%2Ftune                    =>
		read {"path":"a/keys"}              =>
		tuning {"path":""}                  =>
		drop {"path":"/"}                   =>
		DELETE /kv/                         =>`)
}

func TestAnOperationsOwnServer(t *testing.T) {
	newGateway(t, `servers: [{url: "https://api.example/v1"}]
paths:
  /a: {get: {operationId: same, servers: [{url: "https://api.example/v1/"}]}}
  /b: {get: {operationId: below, servers: [{url: /v1/bulk}]}}
  /c: {servers: [{url: "https://api.example/{v}", variables: {v: {default: v2}}}], get: {operationId: beside}}
  /d: {get: {operationId: root, servers: [{url: "https://up.example"}, {url: "https://api.example"}]}}
  /e: {get: {operationId: elsewhere, servers: [{url: "https://up.example/v1"}]}}
`, "", "/gate/v1", api.Options{}).expect(`
		same {}      => /gate/v1/a
		below {}     => /gate/v1/bulk/b
		beside {}    => /gate/v2/c
		GET /c       => /gate/v2/c
		root {}      => /gate/d
		GET /e       =>`)
}

func TestOperationsThatDifferInTheirBodies(t *testing.T) {
	put := func(id, schema string) string {
		return "{put: {operationId: " + id + ", requestBody: {required: true, content: {application/json: {schema: " +
			schema + "}}}}}\n"
	}
	newGateway(t, "paths:\n"+
		"  /labels: "+put("edit", "{type: object, properties: {op: {type: string}}}")+
		"  /labels#purge: "+put("purge", "{type: object, required: [op], properties: {op: {enum: [purge]}}}")+
		"  /labels#share: "+put("share", "{type: object, properties: {link: {type: string}}}"),
		"", "", api.Options{}).expect(`
		edit {"op":"add"}    => /labels application/json {"op":"add"}
		purge {"op":"purge"} => /labels application/json {"op":"purge"}
		share {"link":"x"}   => /labels application/json {"link":"x"}
		edit {"op":"purge"}  =>`)
}

func TestTheCallerChoosesTheKindOfPatch(t *testing.T) {
	g := newGateway(t, `paths:
  /pod:
    patch:
      x-mcp: [{tool: patch}, {tool: merge, set: {content_type: application/merge-patch+json}}]
      requestBody:
        required: true
        content:
          application/json-patch+json: &any {schema: {type: object}}
          application/merge-patch+json: *any
          application/strategic-merge-patch+json: *any
          application/apply-patch+yaml: *any
          application/apply-patch+cbor: *any
`, "", "", api.Options{})
	for kind, body := range map[string]string{
		"json-patch+json": `[{"op":"remove","path":"/a"}]`, "merge-patch+json": `{"a":null}`,
		"strategic-merge-patch+json": `{"a":1}`, "apply-patch+yaml": `{"a":1}`,
	} {
		g.expect(fmt.Sprintf(`patch {"body":%s,"content_type":"application/%s"} => /pod application/%[2]s %[1]s`,
			body, kind))
	}
	g.expect(`
		merge {"body":{"a":1}} => /pod application/merge-patch+json {"a":1}
		patch {"body":{"a":1}} =>
		patch {"body":{"a":1},"content_type":"text/plain"} =>
		patch {"body":{"a":1},"content_type":"application/json-patch+json"} =>`)
}

func TestARouteFindsTheOperationThatItsBodyFits(t *testing.T) {
	const yaml = `paths:
  /labels:
    put:
      operationId: edit
      requestBody: {content: {application/json: {schema: {properties: {op: {type: string}, n: {type: integer}}}}}}
  /labels#purge:
    put:
      operationId: purge
      x-policy: {action: purge}
      requestBody:
        required: true
        content: {application/json: {schema: {required: [op], properties: {op: {const: purge}}}}}
  /labels#share:
    put:
      operationId: share
      requestBody: {content: {application/json: {schema: {properties: {link: {type: string}}}}}}
`
	opts := withPolicy(t, `permit (principal, action == Lockstep::Action::"write", resource);`)
	var got string
	f := serve(t, yaml, opts, func(_ context.Context, _ http.ResponseWriter, req *call.Request) error {
		got = req.Operation.ID + " " + string(req.Body.Bytes)
		return nil
	})
	for body, want := range map[string]string{
		`{"op":"add"}`: "edit", `{}`: "edit", `{"link":"x"}`: "share", `{"op":"purge"}`: "403", `{"op":`: "400",
	} {
		got = ""
		status := f.route(http.MethodPut, "/labels", body).Code
		if got != want+" "+body && (got != "" || strconv.Itoa(status) != want) {
			t.Errorf("%s: status %d and %q, want %s", body, status, got, want)
		}
	}
}

func TestPolicyJudgesASpanningValueAsTheUpstreamWill(t *testing.T) {
	opts := withPolicy(t, `permit (principal, action, resource) unless { context.path == "a/b" };`)
	newGateway(t, `x-policy: {attributes: [path]}
paths: {"/kv/{+path}": {get: {operationId: read, x-policy: {context: {path: $request.path.path}}}}}`,
		"", "", opts).expect(`
		read {"path":"a/c"}  => /kv/a/c
		read {"path":"a/b"}  =>
		read {"path":"/a/b"} =>
		read {"path":"a/b/"} =>
		GET /kv/a%5Cb        =>
		GET /kv/a/b/         =>`)
}
