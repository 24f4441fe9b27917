package server_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/document"
	"github.com/lockstep/lockstep/internal/runtime/forward"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

const styled = `
openapi: 3.2.0
info: {title: Test, version: "1"}
x-policy: {attributes: [account]}
paths:
  /find:
    get:
      operationId: find
      parameters:
        - {name: q, in: query, allowReserved: true, schema: {type: string}}
        - {name: all, in: query, allowEmptyValue: true, schema: {type: boolean}}
        - {name: after, in: query, schema: {type: string, format: date}}
        - {name: note, in: query, schema: {type: string}}
        - name: range
          in: query
          style: deepObject
          schema: {properties: {low: {type: integer}, high: {type: integer}}}
        - {name: id, in: cookie, style: cookie, schema: {type: array, items: {type: string}}}
        - name: prefs
          in: cookie
          style: cookie
          schema: {type: object, properties: {hello: {type: string}, n: {type: integer}}}
      responses: &ok {"204": {description: Done.}}
    post:
      operationId: save
      parameters: [{name: after, in: query, schema: {type: integer}}]
      responses: *ok
  /form:
    post:
      operationId: form
      requestBody:
        content:
          multipart/form-data:
            schema:
              properties:
                spread: {type: object, properties: {x: {type: integer}}}
                deep: {type: object, properties: {y: {type: integer}}}
                joined: {type: array, items: {type: integer}}
                each: {type: array, items: {type: object}}
                page: {type: string}
                image: {type: string, format: binary}
            encoding:
              spread: {style: form, explode: true}
              deep: {style: deepObject}
              joined: {style: pipeDelimited, explode: false}
              each: {contentType: application/ld+json}
              page: {contentType: "text/html, text/markdown"}
              image: {contentType: image/*}
      responses: *ok
  /related:
    post:
      operationId: related
      requestBody:
        content:
          multipart/related:
            schema:
              required: [metadata]
              properties: {metadata: {type: object}, content: {type: string, format: binary}}
      responses: *ok
  /mixed:
    post:
      operationId: mixed
      requestBody:
        content:
          multipart/mixed:
            schema: {type: array, prefixItems: [{type: object, required: [n]}], items: {type: string, format: binary}}
            prefixEncoding: [{}]
            itemEncoding: {contentType: application/pdf}
      responses: *ok
    put:
      operationId: batch
      requestBody: {content: {multipart/mixed: {}}}
      responses: *ok
  /files/{path}:
    put:
      operationId: move
      parameters: [{name: path, in: path, required: true, schema: {type: string}}]
      requestBody:
        content: {application/json: {schema: {properties: {path: {type: string}, id: {readOnly: true}}}}}
      responses: *ok
  /pay:
    post:
      operationId: pay
      x-policy: {context: {account: "$request.body#/to/account"}}
      parameters: [{name: n, in: query, schema: {type: integer}}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: {type: integer}
              required: [sum]
              properties:
                sum: {type: integer}
                to: {type: object, required: [account], properties: {account: {type: string}, bank: {type: string}}}
      responses: *ok
`

// sent spells what an upstream got: its query, its cookies, and its body or the parts of that.
func sent(r *http.Request) string {
	text := r.URL.RawQuery + r.Header.Get("Cookie")
	essence, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if params["boundary"] == "" {
		body, _ := io.ReadAll(r.Body)
		return text + string(body)
	}
	text += strings.TrimSpace(essence + " " + params["type"])
	for parts := multipart.NewReader(r.Body, params["boundary"]); ; {
		part, err := parts.NextPart()
		if err != nil {
			return text
		}
		content, _ := io.ReadAll(part)
		text += fmt.Sprintf("; %s(%s)%s", part.FormName(), part.Header.Get("Content-Type"), content)
	}
}

// styledServer returns a server whose upstream keeps the last request, and its body, in last.
func styledServer(t *testing.T, lenient bool, last *http.Request, body *string) *fixture {
	path := writeFile(t, "openapi.yaml", styled)
	result, err := compile.File(path, document.Options{}, compile.Options{Forwarding: true})
	if err != nil {
		t.Fatal(err)
	}
	upstream := startUpstream(t, forward.Config{}, func(_ http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		*last, *body = *r, string(content)
		last.Body = io.NopCloser(strings.NewReader(*body))
	})
	return start(t, api.Service(server.NewService(server.Source{Load: func(func(string)) (*server.API, error) {
		return &server.API{Surface: result.Surface, Upstream: upstream, Lenient: lenient}, nil
	}})), api.Options{})
}

func TestStylesGoOutAndComeBackIn(t *testing.T) {
	var last http.Request
	var body string
	f := styledServer(t, false, &last, &body)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, tt := range []struct{ tool, arguments, want string }{
		{"find", `{"q":"a/b:c,d=e&f#g+h;i x%2By 100%"}`, "q=a/b:c,d=e%26f%23g%2Bh%3Bi%20x%2By%20100%25"},
		{"find", `{"all":"","after":"","note":"","range":{"low":"","high":2}}`, "all=&note=&range%5Bhigh%5D=2"},
		{"find", `{"id":["a","b"],"prefs":{"hello":"you%2C there!","n":4}}`, "id=a; id=b; hello=you%2C there!; n=4"},
		{"form", `{"image":"` + encode("GIF89a") + `","page":"p","each":[{"a":1},{}],` +
			`"joined":[1,2],"deep":{"y":2},"spread":{"x":1}}`,
			`multipart/form-data; x()1; deep[y]()2; joined()1|2; each(application/ld+json){"a":1}; ` +
				`each(application/ld+json){}; page(text/html)p; image(image/gif)GIF89a`},
		{"related", `{"content":"_-8","metadata":{"a":1}}`,
			`multipart/related application/json; metadata(application/json){"a":1}; ` +
				"content(application/octet-stream)\xff\xef"},
		{"mixed", `{"body":[{"n":1},"` + encode("%PDF") + `","` + encode("2") + `"]}`,
			`multipart/mixed; (application/json){"n":1}; (application/pdf)%PDF; (application/pdf)2`},
		{"batch", `{"body":"` + encode("--own\r\n\r\nGET /a\r\n--own--\r\n") + `"}`, "multipart/mixed; ()GET /a"},
	} {
		expect(t, tt.arguments, f.call(tt.tool, tt.arguments).message(), "")
		expect(t, tt.arguments, sent(&last), tt.want)
		header := []string{"Cookie", last.Header.Get("Cookie"), "Content-Type", last.Header.Get("Content-Type")}
		w := f.route(last.Method, last.RequestURI, body, header...)
		expect(t, tt.arguments+" by route", w.Body.String()+sent(&last), tt.want)
	}
	for _, tt := range []struct{ target, contentType, body, want string }{
		{"/form", "multipart/form-data",
			"Content-Disposition: form-data; name=page\r\nContent-Type: text/markdown\r\n\r\np",
			"multipart/form-data; page(text/markdown)p"},
		{"/form", "multipart/form-data", "Content-Disposition: form-data; name=each\r\n\r\n[{},{}]",
			"multipart/form-data; each(application/ld+json){}; each(application/ld+json){}"},
		{"/related", "multipart/related", "\r\n{}\r\n--b\r\nContent-Type: image/png\r\n\r\npixels",
			"multipart/related application/json; metadata(application/json){}; content(image/png)pixels"},
	} {
		parts := "--b\r\n" + tt.body + "\r\n--b--\r\n"
		w := f.route("POST", tt.target, parts, "Content-Type", tt.contentType+"; boundary=b")
		expect(t, tt.body, w.Body.String()+sent(&last), tt.want)
	}
}

func TestRefusalsSayHowToFixTheCall(t *testing.T) {
	f := styledServer(t, false, new(http.Request), new(string))
	for _, tt := range []struct{ tool, arguments, want string }{
		{"save", `{"after":""}`, `"after" must be of type integer, not string`},
		{"find", `{"id":["a; admin=1"]}`, `"id" has a character that a cookie cannot hold; percent-encode it`},
		{"find", `{"prefs":{"session":"1"}}`, `"prefs" has the key "session", which is not declared`},
		{"mixed", `{"body":[{}]}`, `"body[0].n" is required`},
		{"pay", `{"sum":1}`, `"sum" is not an argument: it belongs under "body", as in {"body": {"sum": ...}}`},
		{"move", `{"body":{"path":"a"}}`, `"body" is not an argument: give its members as arguments of their own`},
		{"move", `{"id":1}`, `"id" is read-only: leave it out`},
		{"move", `{"path":"a"}`, `"path_path" is required ` +
			`("path_path" goes in the URL's path, /files/{path}, and "path" goes in the request's body)`},
	} {
		expect(t, tt.arguments, f.call(tt.tool, tt.arguments).message(), tt.want)
	}
}

func TestLenientLeavesBodiesToTheUpstream(t *testing.T) {
	var body string
	f := styledServer(t, true, new(http.Request), &body)
	for text, want := range map[string]string{
		`{"sum":"ten","x":[]}`:                                     "ok",
		`{"to":{"account":"a","bank":1}}`:                          "ok",
		`{"a":"","b":"","c":"","d":"","e":"","to":{"account":[]}}`: badRequest,
		`{"to":{}}`:                            badRequest,
		`{"to":"a"}`:                           badRequest,
		`{"to":{"account":"a","Account":"b"}}`: badRequest,
		`{"TO":{"account":"b"}}`:               badRequest,
		`[{"to":{"account":"b"}}]`:             badRequest,
		`{"to":`:                               badRequest,
	} {
		body = ""
		expect(t, text, routeVerdict(f.route("POST", "/pay", text)), want)
		expect(t, text+" sent", body == text, want == "ok")
		if text != `{"to":` {
			expect(t, text+" by tool", f.call("pay", `{"body":`+text+`}`).verdict(), want)
		}
	}
	expect(t, "parameter", routeVerdict(f.route("POST", "/pay?n=x", "{}")), badRequest)
	expect(t, "readOnly", routeVerdict(f.route("PUT", "/files/a", `{"id":1}`))+body, `ok{"id":1}`)
}
