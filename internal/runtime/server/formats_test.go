package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
)

const accounts = `
paths:
  /account:
    get:
      operationId: get
      responses:
        "200":
          description: An account.
          content:
            application/xml: &account {schema: {$ref: "#/components/schemas/Account"}}
            application/x-www-form-urlencoded: *account
            application/yaml: *account
            application/x-ndjson: {schema: {type: array, items: {$ref: "#/components/schemas/Account"}}}
    post:
      operationId: put
      requestBody:
        content:
          application/xml: *account
          application/yaml: *account
          application/x-www-form-urlencoded: *account
          multipart/form-data: *account
    put:
      operationId: put_xml
      requestBody: {content: {application/xml: *account}}
  /events:
    get:
      operationId: events
      responses:
        "200":
          description: Accounts.
          content:
            text/event-stream:
              itemSchema: {properties: {data: {type: string, contentSchema: {$ref: "#/components/schemas/Account"}}}}
components:
  schemas:
    Account:
      type: object
      properties:
        name: {type: string}
        owner: {type: string, readOnly: true}
        pin: {type: string, writeOnly: true, xml: {attribute: true}}
        secret: {type: string, writeOnly: true, xml: {name: key}}
        subs: {type: array, xml: {wrapped: true}, items: {$ref: "#/components/schemas/Account"}}
`

func TestWriteOnlyPropertiesStayBehindInEveryFormat(t *testing.T) {
	var mediaType, body string
	modes := inBothModes(t, accounts, api.Options{}, func(w http.ResponseWriter, _ []byte) {
		w.Header().Set("Content-Type", mediaType)
		for i := range len(body) {
			_, _ = io.WriteString(w, body[i:i+1])
			_ = http.NewResponseController(w).Flush()
		}
	})
	for _, c := range []struct{ tool, mediaType, body, want string }{
		{
			"get", "application/xml",
			`<a x=" pin='1'" n:pin='S3'><key>S3<b/></key><subs><a pin="S3"/><a><key/><name>&lt;</name></a></subs></a>`,
			`<a x=" pin='1'"><subs><a/><a><name>&lt;</name></a></subs></a>`,
		},
		{
			"get", "application/x-www-form-urlencoded",
			`name=a+b&secret=S3&subs%5B0%5D%5Bpin%5D=S3&subs={"pin":"S3"}`, `name=a+b&subs=%7B%7D`,
		},
		{
			"get", "application/x-ndjson",
			"{\"name\":\"}\\\"\",\n\"pin\":\"S3\"}\n{\"subs\":[{\"secret\":\"S3\"}]}\n{\"pin\":\"S3",
			"{\"name\":\"}\\\"\"}\n{\"subs\":[{}]}\n",
		},
		{
			"events", "text/event-stream",
			": hi\n\nid: 1\ndata: {\"name\":\"a\",\ndata: \"pin\":\"S3\"}\n\n" +
				"data: [DONE]\r\n\r\ndata: {\"pin\":\"S3\"}",
			": hi\n\nid: 1\ndata: {\"name\":\"a\"}\n\ndata: [DONE]\r\n\r\ndata: {}\n\n",
		},
		{"events", "text/event-stream", "data: a\n\ndata: {\"pin\":\"S3", "data: a\n\n"},
		{"events", "text/event-stream", "data: a\n\ndata: {}\ndata: {\"pin\":\"S3\"}", "data: a\n\n"},
		{"get", "application/xml", "<a><key>S3", ""},
		{"get", "application/yaml", "pin: S3", ""},
		{"get", "text/csv", "name,pin\na,S3", ""},
		{"get", "multipart/mixed; boundary=b", "--b\r\n\r\n{\"pin\":\"S3\"}\r\n--b--", ""},
		{"get", "application/cbor", "\xa1\x63pin\x62S3", ""},
		{"get", "text/plain", `{"pin":"S3"}{"pin":"S3"}`, ""},
		{"get", "text/plain", "<a><key>S3</key></a>", "<a></a>"},
		{"get", "application/x-www-form-urlencoded", "name=a&subs[0].pin=S3", "name=a"},
		{"get", "text/html", "<td>S3", ""},
		{"get", "text/plain", "Accepted", "Accepted"},
		{"get", "image/svg+xml", "<svg/>", "<svg/>"},
		{"get", "text/xml", `<a xmlns:pin="u" pin:key="1"/>`, `<a xmlns:pin="u" pin:key="1"/>`},
		{"get", "text/xml", `<a key="S3"><pin>S3</pin></a>`, "<a></a>"},
	} {
		mediaType, body = c.mediaType, c.body
		for mode, f := range modes {
			w := f.route("GET", map[string]string{"get": "/account", "events": "/events"}[c.tool], "")
			byTool := f.call(c.tool, "{}")
			if c.want == "" {
				expect(t, mode+" "+body, routeVerdict(w), badGateway)
			} else {
				expect(t, mode+" "+body, w.Body.String(), c.want)
				expect(t, mode+" "+body, byTool.verdict(), "ok")
			}
			if strings.Contains(byTool.text, "S3") {
				t.Errorf("%s: the tool answers %s", mode, byTool.text)
			}
		}
	}
}

func TestReadOnlyPropertiesReachNoHandlerInAnyFormat(t *testing.T) {
	var got string
	modes := inBothModes(t, accounts, api.Options{}, func(_ http.ResponseWriter, b []byte) { got = string(b) })
	part := func(name, value string) string {
		return "--b\r\nContent-Disposition: form-data; name=" + name + "\r\n\r\n" + value + "\r\n"
	}
	for mediaType, body := range map[string]string{
		"application/xml": "<a><owner>mine</owner><subs><a><owner>mine</owner><name>kept</name></a></subs></a>",

		"application/x-www-form-urlencoded": `owner=mine&subs={"owner":"mine","name":"kept"}`,
		"multipart/form-data; boundary=b": part("owner", "mine") +
			part("subs", `{"owner":"mine","name":"kept"}`) + "--b--\r\n",
	} {
		for mode, f := range modes {
			got = ""
			expect(t, mediaType, routeVerdict(f.route("POST", "/account", body, "Content-Type", mediaType)), "ok")
			if strings.Contains(got, "mine") || !strings.Contains(got, "kept") {
				t.Errorf("%s, %s: the handler got %q", mode, mediaType, got)
			}
		}
	}
	for mode, f := range modes {
		expect(t, mode, f.call("put", `{"owner":"mine"}`).verdict(), badRequest)
		expect(t, mode, f.call("put_xml", `{"body":"<a><owner>mine</owner></a>"}`).verdict(), badRequest)
		expect(t, mode, f.call("put_xml", `{"body":"<a><name>kept</name></a>"}`).verdict(), "ok")
		yaml := f.route("POST", "/account", "owner: mine", "Content-Type", "application/yaml")
		expect(t, mode, routeVerdict(yaml), "415 unsupported_media_type fix none")
	}
	end := strings.Repeat(" ", 100_000) + "</n:a>" // what is this long would otherwise stream
	for body, want := range map[string]string{
		`<n:a xmlns:n="u" owner="mine" x='1'><n:owner/>` + end: `<n:a xmlns:n="u" x='1'>` + end,
		`<!DOCTYPE a [<!ATTLIST a owner CDATA "mine">]><a/>`:   "",
		`<!DOCTYPE a [<!ENTITY e "<owner/>">]><a>&e;</a>`:      "",
	} {
		got = ""
		modes["forwarded"].route("PUT", "/account", body, "Content-Type", "application/xml")
		expect(t, "forwarded XML", got, want)
	}
}

func TestAShortCredentialStaysOutOfASuccess(t *testing.T) {
	upstream := sending(t, "Authorization=text:Bearer root")
	f := forwardTo(t, accounts, api.Options{}, upstream, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"id":"root","name":"beetroot"}`)
	})
	const want = `{"id":"[redacted]","name":"beetroot"}`
	expect(t, "by route", f.route("GET", "/account", "").Body.String(), want)
	expect(t, "by tool", f.call("get", "{}").text, want)
}

func TestARemovedOperationThatDiffersInItsBodyStaysReserved(t *testing.T) {
	const document = `paths:
  /labels:
    post:
      operationId: label
      requestBody: {content: {application/json: {schema: {properties: {op: {type: string}}}}}}
  /labels#purge:
    post:
      tags: [gone]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Purge"}}}}
  /files:
    put:
      operationId: rename
      requestBody: {content: {application/json: {schema: {properties: {name: {type: string}}}}}}
  /files#share:
    put:
      tags: [gone]
      requestBody: {content: {application/json: {schema: {properties: {name: {type: string}, link: {}}}}}}
components:
  schemas:
    Purge: {allOf: [{required: [op]}, {properties: {op: {enum: [purge]}}}]}
`
	const lines = `
		label {"op":"add"}          => /labels application/json {"op":"add"}
		label {"op":"purge"}        =>
		POST /labels {"op":"purge"} =>
		PUT /files {"name":"a","x":1} => /files application/json {"name":"a","x":1}
		PUT /files {"link":"open"}  =>`
	newGateway(t, document, `{target: "$.paths[?@.*.tags]", remove: true}`, "", api.Options{}).expect(lines + `
		PUT /files {"Link":"open"}  =>`)
	newGateway(t, document, "", "", api.Options{Groups: []string{"default"}}).expect(lines)
}
