package result

import (
	"fmt"
	"strings"
	"testing"
)

func TestShapes(t *testing.T) {
	const body = `[{"id":9007199254740993,"labels":{"app.io/name":"db","env":"prod"},"tags":["a","b"]},` +
		`{"id":2,"labels":{"app.io/name":"web"},"tags":["a"]},{"id":3,"labels":{"app.io/name":"web"},"tags":[]}]`
	const all = "$.result[*]"
	ids := []string{"id"}
	for _, tt := range []struct {
		shape Shape
		want  string
	}{
		{Shape{Select: "$.result[?@.labels.env=='prod'].id"}, `{"matches":1,"items":[9007199254740993]}`},
		{Shape{Select: all, Offset: 1, Limit: new(1), Fields: ids}, `{"matches":3,"items":[{"id":2}]}`},
		{Shape{Select: all, Offset: 9}, `{"matches":3,"items":[]}`},
		{Shape{Select: "$.none", Fields: ids, CountBy: "id"}, `{"matches":0,"items":[],"counts":{}}`},
		{Shape{Select: all, Limit: new(0), CountBy: "labels.app.io/name"}, `...[],"counts":{"web":2,"db":1}}`},
		{Shape{Select: all, Limit: new(0), CountBy: "tags"}, `..."counts":{"a":2,"b":1}}`},
		{Shape{Select: all, Limit: new(0), CountBy: "id"}, `..."9007199254740993":1}}`},
		{Shape{Select: all, Offset: 2, Fields: []string{"labels.env"}}, `{"matches":3,"items":[{"labels":{}}]}`},
		{Shape{Select: all, Fields: []string{"idd"}}, `...matches nothing in the result; the nearest is \"id\"`},
		{Shape{Select: all, CountBy: "labels.envv"}, `...the nearest is \"labels.env\"`},
	} {
		c := newCall(true)
		c.Shape = &tt.shape
		expect(t, c.answered(200, jsonType, body), tt.want)
	}

	c := newCall(true)
	c.Shape = &Shape{Select: all}
	expect(t, c.answered(200, jsonType, "["+strings.Repeat("0,", 60)+"0]"),
		`{"matches":61,"items":[`+strings.Repeat("0,", 49)+"0]}")
	expect(t, c.answered(200, jsonType, "[1]", "Link", "next"), `{"matches":1,"items":[1],"_headers":{"Link":"next"}}`)
	expect(t, c.answered(200, "text/plain", "a"), "...need a JSON result")
	c.Shape = &Shape{Fields: ids}
	expect(t, c.answered(200, jsonType, `[{"id":1,"x":2}]`, "Link", "n"),
		`{"result":[{"id":1}],"_headers":{"Link":"n"}}`)
	expect(t, c.answered(200, jsonType, strings.Repeat("[", 999)+strings.Repeat("]", 999)), "...nests deeper")
	c.Shape = &Shape{Select: "$.events[*].a"}
	expect(t, c.answered(200, "application/jsonl", `{"a":1}`), `{"matches":1,"items":[1],"stopped":"end"}`)
}

func TestSizeIsThatOfTheEncodedResult(t *testing.T) {
	for i, r := range []*Result{
		{Structured: []byte(`{"a":"\"é\n<"}`)},
		{Text: []byte("\x00\x7f\v\b\f\n\r\t\"\\\u2028"), Headers: []byte(`{"a":1}`), IsError: true},
		{Blob: []byte("\x89PNG\r\n\x1a\n" + strings.Repeat("x", 1000)), MediaType: "image/png"},
		{Blob: []byte{1}, MediaType: "application/zip"},
		{},
	} {
		if got, want := r.Size(), len(r.AppendMembers(nil))+len("{}"); got != want || r.Fits(want-1) || !r.Fits(want) {
			t.Errorf("result %d: the size is %d, not %d", i, want, got)
		}
	}
}

func TestTooLargeSaysWhatWouldFit(t *testing.T) {
	c := newCall(true)
	c.Limit = 2000
	refuse := func(body string, header ...string) *Result {
		r := c.Result(record(c.NewRecorder(nil), 200, jsonType, body, header...))
		if r.IsError {
			return r
		}
		return r.TooLarge(r.Size(), c.Limit, func(s *Shape) any { return s })
	}
	rows := "[" + strings.Repeat(`{"id":1,"labels":{"app":"a"}},`, 1999) + `{"id":2}]`
	body := `{"kind":"List","data":{"my-rows":` + rows + `}}`
	r := refuse(body)
	size := (&Result{Structured: []byte(body)}).Size()
	expect(t, r, fmt.Sprintf("...the result is %d bytes, over the limit of 2000 (it holds %d bytes", size, len(body)))
	expect(t, r, fmt.Sprintf(`..."outline":[{"path":"$.data[\"my-rows\"]","bytes":%d,"length":2000,`+
		`"members":["id","labels.app"]}]`, len(rows)))
	expect(t, r, `..."retry":{"select":"$.data[\"my-rows\"][*]","limit":3}`)
	expect(t, refuse(`{"id":7,"log":"`+strings.Repeat("x", 3000)+`"}`), `..."retry":{"fields":["id"]}`)

	c.Shape = &Shape{Select: "$.result[?@.id==1]", Limit: new(1000)}
	expect(t, refuse(rows), `..."retry":{"select":"$.result[?@.id==1]","limit":3}`)
	expect(t, refuse(`{"result":[{"id":1,"x":"`+strings.Repeat("x", 5_000_000)+`"}]}`), "...the page is 5000016 bytes")
	huge := strings.Repeat(" ", MaxAnswerBytes+1)
	expect(t, refuse(huge, "Content-Length", "99000000"), "...the answer is 99000000 bytes, over the limit of 2000")
	expect(t, refuse(huge), "...the answer is at least 33554433 bytes, over the limit of 2000")
}
