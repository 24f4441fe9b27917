package server_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

func TestMain(m *testing.M) {
	// Defaults that the command line overrides.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// everything has a parameter of each place and style, and a body of each kind.
const everything = `
paths:
  /shelves/{shelf}/{ids}/{at}:
    parameters:
      - {name: shelf, in: path, required: true, schema: {type: string, maxLength: 12}}
      - name: ids
        in: path
        required: true
        style: matrix
        explode: true
        schema: {type: array, items: {type: integer}}
      - {name: at, in: path, required: true, style: label, schema: {type: integer, format: int64}}
      - {name: q, in: query, schema: {type: string}}
      - {name: price, in: query, schema: {type: number, minimum: -1000}}
      - {name: open, in: query, schema: {type: boolean}}
      - {name: tags, in: query, schema: {type: array, items: {type: string}}}
      - {name: sizes, in: query, explode: false, schema: {type: array, items: {type: integer}}}
      - {name: stops, in: query, style: pipeDelimited, schema: {type: array, items: {type: string}}}
      - {name: span, in: query, schema: {type: object, properties: {low: {type: integer}, high: {type: integer}}}}
      - name: where
        in: query
        style: deepObject
        explode: true
        schema: {type: object, properties: {name: {type: string}, in: {type: array, items: {type: integer}}}}
      - {name: filter, in: query, content: {application/json: {schema: {type: object}}}}
      - {name: X-Trace, in: header, schema: {type: string}}
      - {name: region, in: cookie, schema: {type: string}}
    post:
      operationId: json
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Box"}}}}
      responses: &ok {"200": {description: The input., content: {application/json: {schema: {type: object}}}}}
    put:
      operationId: form
      requestBody:
        required: true
        content: {application/x-www-form-urlencoded: {schema: {$ref: "#/components/schemas/Flat"}}}
      responses: *ok
    patch:
      operationId: multipart
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema: {allOf: [{$ref: "#/components/schemas/Flat"}, {properties: {file: {type: string, format: binary}}}]}
      responses: *ok
components:
  schemas:
    Flat:
      type: object
      required: [label]
      properties: {label: {type: string, maxLength: 12}, counts: {type: array, items: {type: integer}}}
    Box:
      allOf:
        - $ref: "#/components/schemas/Flat"
        - properties: {note: {type: [string, "null"]}, holds: {type: array, items: {$ref: "#/components/schemas/Box"}}}
`

// echo answers with what the handler was given.
func echo(_ context.Context, w http.ResponseWriter, req *call.Request) error {
	input := map[string]any{"operation": req.Operation.ID, "params": req.Params}
	if req.Body != nil {
		content, err := readBody(req.Body.ContentType, req.Body.Bytes)
		if err != nil {
			return err
		}
		input["value"], input["bytes"] = req.Body.Value, content
	}
	return writeJSON(w, string(jsonval.Append(nil, input)))
}

// echoUpstream answers with what went over the wire.
func echoUpstream(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	content, err := readBody(r.Header.Get("Content-Type"), body)
	seen := []any{r.Method, r.RequestURI, r.Header.Get("X-Trace"), r.Header.Get("Cookie"), content, fmt.Sprint(err)}
	_ = writeJSON(w, string(jsonval.Append(nil, seen)))
}

// readBody returns a body without what may differ: key order and the boundary.
func readBody(contentType string, body []byte) (any, error) {
	essence, params, err := mime.ParseMediaType(contentType)
	switch {
	case essence == "application/json":
		return jsonval.Decode(body)
	case params["boundary"] != "":
		body = bytes.ReplaceAll(body, []byte(params["boundary"]), nil)
	}
	return base64.StdEncoding.EncodeToString(body), err
}

// A drawnCall is one call, written as arguments and, by the rules of OpenAPI and with
// none of the runtime's code, as a request.
type drawnCall struct {
	*rapid.T
	arguments map[string]any
	query     url.Values
}

var (
	awkward  = rapid.RuneFrom([]rune(`ab /?#%&=+;.,|"\<é😀`))
	text     = rapid.OneOf(rapid.StringOfN(awkward, 0, 13, -1), rapid.StringN(0, 8, -1))
	prices   = rapid.SampledFrom([]json.Number{"1.50", "-2e3", "7", "0.1000000000000000055"})
	sizes    = rapid.SliceOfN(rapid.Int64(), 0, 3)
	stops    = rapid.SliceOfN(rapid.StringMatching(`[a-z, &]{1,4}`), 1, 3)
	spans    = rapid.MapOfN(rapid.SampledFrom([]string{"low", "high"}), rapid.Int(), 1, 2)
	integers = rapid.SliceOfN(rapid.Int64(), 1, 3)
)

// maybe draws an optional argument.
func maybe[T any](c *drawnCall, name string, g *rapid.Generator[T], send func(T)) {
	if rapid.Bool().Draw(c.T, "has "+name) {
		v := g.Draw(c.T, name)
		c.arguments[name] = v
		send(v)
	}
}

func texts(numbers []int64) []string { return strings.Fields(strings.Trim(fmt.Sprint(numbers), "[]")) }

func box(depth int) *rapid.Generator[map[string]any] {
	return rapid.Custom(func(t *rapid.T) map[string]any {
		c := &drawnCall{T: t, arguments: map[string]any{"label": text.Draw(t, "label")}}
		maybe(c, "counts", integers, func([]int64) {})
		maybe(c, "note", rapid.Ptr(text, true), func(*string) {})
		if depth > 0 {
			maybe(c, "holds", rapid.SliceOfN(box(depth-1), 0, 2), func([]map[string]any) {})
		}
		return c.arguments
	})
}

func drawCall(t *rapid.T) (tool, arguments string, r *http.Request) {
	shelf, ids, at := text.Draw(t, "shelf"), integers.Draw(t, "ids"), rapid.Int64().Draw(t, "at")
	c := &drawnCall{t, map[string]any{"shelf": shelf, "ids": ids, "at": at}, url.Values{}}
	var headers []string
	maybe(c, "q", text, func(v string) { c.query.Set("q", v) })
	maybe(c, "price", prices, func(v json.Number) { c.query.Set("price", string(v)) })
	maybe(c, "open", rapid.Bool(), func(v bool) { c.query.Set("open", fmt.Sprint(v)) })
	maybe(c, "tags", rapid.SliceOfN(text, 1, 3), func(v []string) { c.query["tags"] = v })
	maybe(c, "sizes", sizes, func(v []int64) { c.query.Set("sizes", strings.Join(texts(v), ",")) })
	maybe(c, "stops", stops, func(v []string) { c.query.Set("stops", strings.Join(v, "|")) })
	maybe(c, "span", spans, func(v map[string]int) {
		for name, n := range v {
			c.query.Set(name, fmt.Sprint(n))
		}
	})
	maybe(c, "where", rapid.Custom(func(t *rapid.T) map[string]any {
		return map[string]any{"name": text.Draw(t, "name"), "in": integers.Draw(t, "in")}
	}), func(v map[string]any) {
		c.query.Set("where[name]", v["name"].(string))
		for i, n := range texts(v["in"].([]int64)) {
			c.query.Set(fmt.Sprintf("where[in][%d]", i), n)
		}
	})
	maybe(c, "filter", rapid.MapOf(text, text), func(v map[string]string) { c.query.Set("filter", mustJSON(v)) })
	maybe(c, "X-Trace", rapid.StringMatching(`[!-~]{0,8}`), func(v string) { headers = append(headers, "X-Trace", v) })
	maybe(c, "region", text, func(v string) {
		headers = append(headers, "Cookie", "other=1; region="+url.PathEscape(v))
	})

	tool = rapid.SampledFrom([]string{"json", "form", "multipart"}).Draw(t, "tool")
	method, body, contentType := c.drawBody(tool)
	path := fmt.Sprintf("/shelves/%s/;ids=%s/.%d", url.PathEscape(shelf), strings.Join(texts(ids), ";ids="), at)
	headers = append(headers, "Content-Type", contentType)
	r = request(context.Background(), method, path+"?"+c.query.Encode(), body, headers...)
	return tool, mustJSON(c.arguments), r
}

func (c *drawnCall) drawBody(tool string) (method, body, contentType string) {
	if tool == "json" {
		members := box(2).Draw(c.T, "body")
		for name, v := range members {
			c.arguments[name] = v
		}
		return http.MethodPost, mustJSON(members), "application/json"
	}
	form := url.Values{"label": {text.Draw(c.T, "label")}}
	c.arguments["label"] = form.Get("label")
	maybe(c, "counts", integers, func(v []int64) { form["counts"] = texts(v) })
	if tool == "form" {
		return http.MethodPut, form.Encode(), "application/x-www-form-urlencoded"
	}
	var parts strings.Builder
	w := multipart.NewWriter(&parts)
	for name, values := range form {
		for _, v := range values {
			_ = w.WriteField(name, v) // a builder takes everything
		}
	}
	maybe(c, "file", rapid.SliceOfN(rapid.Byte(), 1, 20), func(content []byte) {
		c.arguments["file_filename"] = `a "b".bin`
		part, _ := w.CreateFormFile("file", `a "b".bin`)
		_, _ = part.Write(content)
	})
	_ = w.Close()
	return http.MethodPatch, parts.String(), w.FormDataContentType()
}

func mustJSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func TestToolAndRouteAgree(t *testing.T) {
	for mode, f := range map[string]*fixture{
		"handlers":  serve(t, everything, api.Options{}, echo),
		"forwarded": forwardTo(t, everything, api.Options{}, forward.Config{}, echoUpstream),
	} {
		t.Run(mode, func(t *testing.T) {
			outcomes := map[int]int{}
			rapid.Check(t, func(t *rapid.T) {
				tool, arguments, r := drawCall(t)
				a, w := f.call(tool, arguments), f.send(r)
				outcomes[w.Code]++
				if got, want := toolOutcome(a), routeOutcome(w); got != want {
					t.Fatalf("%s %s\n%s\n tool: %s\nroute: %s", tool, arguments, r.URL, got, want)
				}
			})
			if outcomes[200] < 100 || outcomes[400] < 10 || len(outcomes) != 2 {
				t.Errorf("the calls had the statuses %v, want many of 200 and some of 400", outcomes)
			}
		})
	}
}

func toolOutcome(a answer) string {
	if a.IsError {
		return fmt.Sprint(a.refusal.Status, " ", string(a.refusal.Error))
	}
	return "200 " + strings.TrimSuffix(strings.TrimPrefix(string(a.StructuredContent), `{"result":`), "}")
}

func routeOutcome(w *httptest.ResponseRecorder) string {
	if w.Code != http.StatusOK {
		return fmt.Sprint(w.Code, " ", w.Body)
	}
	return "200 " + strings.TrimSuffix(w.Body.String(), "}")
}

// Whatever the arguments, a call is a result or a 400, and what a handler is
// given can be written as a request that gives a handler the same again.
func FuzzArguments(f *testing.F) {
	for _, arguments := range []string{
		`{"shelf":"a/b","ids":[1,"2"],"at":7.0,"label":"x","span":{"low":1},"where":{"in":[1]},"tags":[]}`,
		`{"shelf":"..","ids":[],"at":1,"label":null,"file":"AA==","file_filename":"a\r\nb",` +
			`"stops":["a|b"],"span":{"q":1}}`,
		`{"shelf":"s","ids":[1],"at":1,"label":"","X-Trace":" a","region":"a;b","filter":{"a":[null]},"counts":[]}`,
	} {
		for tool := range 3 {
			f.Add(uint8(tool), arguments)
		}
	}
	var replay *http.Request
	capture := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			replay = r
			next.ServeHTTP(w, r)
		})
	}
	byTool := serve(f, everything, api.Options{Middleware: capture}, echo)
	byRoute := serve(f, everything, api.Options{}, echo)
	f.Fuzz(func(t *testing.T, tool uint8, arguments string) {
		if _, err := jsonval.DecodeMembers([]byte(arguments)); err != nil || len(arguments) > 60_000 {
			return
		}
		byTool.t = t
		byTool.log.buf.Reset()
		byRoute.log.buf.Reset()
		a := byTool.call([]string{"json", "form", "multipart"}[tool%3], arguments)
		if a.IsError {
			expect(t, "refusal", a.verdict(), badRequest)
			return
		}
		replay.Header.Set("Authorization", "Bearer "+token)
		var got, want struct{ Params json.RawMessage }
		w := byRoute.send(replay.WithContext(t.Context()))
		err := errors.Join(json.Unmarshal(w.Body.Bytes(), &got), json.Unmarshal(a.StructuredContent, &want))
		if err != nil || w.Code != http.StatusOK {
			t.Fatalf("the route answers %d %s", w.Code, w.Body)
		}
		// The other parameters may hold members without a declared type.
		for _, name := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 13} {
			expect(t, "parameter", param(got.Params, name), param(want.Params, name))
		}
	})
}

func param(params []byte, i int) string {
	v, _ := jsonval.Decode(params)
	v, _ = jsonval.At(v, fmt.Sprint("/", i))
	return string(jsonval.Append(nil, v))
}

// Whatever a request holds, it is served or refused, and nothing panics.
func FuzzRequest(f *testing.F) {
	f.Add(uint8(0), "a/;ids=1/.2", "where[in][]=1&span=&sizes=1,2&low=1", `{"label":"x"}`)
	f.Add(uint8(1), "%2e%2e/;ids/.", "where[a][b=1&filter={&q=1&q=2", "label=a&counts=1&counts[0]=2")
	f.Add(uint8(2), "a/;ids=1/.2", "", "--b\r\nContent-Disposition: form-data; name=\"label\"\r\n\r\nx\r\n--b--\r\n")
	fix := serve(f, everything, api.Options{}, echo)
	methods := []string{"POST", "PUT", "PATCH"}
	types := []string{"application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"}
	f.Fuzz(func(t *testing.T, kind uint8, path, query, body string) {
		r := request(t.Context(), methods[kind%3], "/", body, "Content-Type", types[kind%3])
		var err error
		if r.URL, err = url.ParseRequestURI("/shelves/" + path + "?" + query); err != nil {
			return
		}
		fix.log.buf.Reset()
		if w := fix.send(r); w.Code >= http.StatusInternalServerError || !json.Valid(w.Body.Bytes()) {
			t.Errorf("%d %s\n%s", w.Code, w.Body, fix.log)
		}
	})
}
