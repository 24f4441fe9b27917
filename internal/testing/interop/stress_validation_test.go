//go:build stress

package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func listOf(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func TestStressValidation(t *testing.T) {
	numbered := func(n int, format string) string {
		return listOf(n, func(i int) string { return fmt.Sprintf(format, i) })
	}
	repeated := func(n int, item string) string { return listOf(n, func(int) string { return item }) }
	const (
		self     = `{"$ref":"#/components/schemas/Value"}`
		rule     = `{"type":"object","required":["type"],"properties":{"type":{"enum":["rule%d"]}}}`
		document = `{"openapi":"3.1.0","info":{"title":"Load","version":"1"},"components":{"schemas":{"Value":%s}},
			"paths":{"/values":{
				"get":{"operationId":"get","responses":{"204":{"description":"Done."}}},
				"post":{"operationId":"post","x-mcp":{"readOnly":true},"responses":{"204":{"description":"Done."}},
					"requestBody":{"content":{"application/json":{"schema":` + self + `}}}}}}}`
	)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	}))
	defer upstream.Close()
	arrayOf := func(items string) string { return `{"type":"array","items":` + items + `}` }
	consts, enum := arrayOf(`{"oneOf":`+numbered(250, `{"const":%d}`)+`}`), arrayOf(`{"enum":`+numbered(1000, "%d")+`}`)
	for _, tt := range []struct{ name, schema, body, refusal string }{
		{"consts", consts, repeated(30000, "7"), ""},
		{"no const", consts, repeated(30000, "[]"), "must be of type integer, not array"},
		{"empty rules", arrayOf(`{"oneOf":` + numbered(21, rule) + `}`), repeated(200000, "{}"), "is required"},
		{"recursive anyOf", `{"anyOf":[` + arrayOf(self) + `,{"type":"array","minItems":1,"items":` + self + `}]}`,
			strings.Repeat("[", 54) + "1" + strings.Repeat("]", 54), "must be of type array"},
		{"enum", enum, repeated(5000, "999"), ""},
		{"not in the enum", enum, repeated(5000, "1000"), "must be one of"},
		{"slow pattern", arrayOf(`{"type":"string","pattern":"^(?=a)(?:(a+)+$|a)"}`),
			repeated(2000, `"`+strings.Repeat("a", 18)+`!"`), "takes too long to match"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			spec := save(t, "openapi.json", fmt.Sprintf(document, tt.schema))
			p := startServe(t, []string{stressTokens},
				"--spec", spec, "--upstream", upstream.URL, "--max-request-bytes", "1000000")
			url := p.url(t)
			polite := func() *http.Request { return toolRequest(t.Context(), "polite", url, "get", "{}") }
			underLoad(t, p, 120, polite, func() {
				for _, r := range []*http.Request{
					newRequest(t.Context(), "greedy", http.MethodPost, url+"/values", tt.body),
					toolRequest(t.Context(), "greedy", url, "post", `{"body":`+tt.body+`}`),
				} {
					if got := ask(r); got.succeeded() != (tt.refusal == "") || !strings.Contains(got.body, tt.refusal) {
						t.Errorf("%s gave %.300v, want the refusal %q", r.URL.Path, got.body, tt.refusal)
					}
				}
			})
		})
	}
}
