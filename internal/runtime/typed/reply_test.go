package typed

import (
	"encoding/json"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	oapi "github.com/oapi-codegen/nullable"
)

func TestMarshal(t *testing.T) {
	type lists struct {
		List []int          `json:"list"`
		Map  map[string]int `json:"map"`
	}
	type optional struct {
		Text  *string            `json:"text,omitempty"`
		List  *[]int             `json:"list,omitempty"`
		Maybe oapi.Nullable[int] `json:"maybe,omitempty"`
	}
	var union Union
	if err := union.Set(lists{}); err != nil {
		t.Fatal(err)
	}
	const empty = `{"list":[],"map":{}}`
	for _, tt := range []struct {
		v    any
		want string
	}{
		{lists{}, empty},
		{union, empty},
		{oapi.NewNullableWithValue(lists{}), empty},
		{map[string]any{"b": []int(nil), "a": lists{}}, `{"a":` + empty + `,"b":[]}`},
		{
			[]oapi.Nullable[[]int]{nil, oapi.NewNullNullable[[]int](), oapi.NewNullableWithValue[[]int](nil)},
			`[null,null,[]]`,
		},
		{oapi.NewNullableWithValue[any](nil), `null`},
		{optional{Maybe: oapi.Nullable[int]{}}, `{}`},
		{optional{new(""), new([]int), oapi.NewNullNullable[int]()}, `{"text":"","list":[],"maybe":null}`},
		{[]any{json.Number("9007199254740993"), "<&>\xff"}, "[9007199254740993,\"<&>\ufffd\"]"},
	} {
		if got, err := Marshal(tt.v); err != nil || string(got) != tt.want {
			t.Errorf("Marshal(%#v) = %s, %v; want %s", tt.v, got, err, tt.want)
		}
	}
}

func TestUnionTag(t *testing.T) {
	type cat struct {
		Kind string `json:"kind"`
		ID   int64  `json:"id"`
	}
	for given, want := range map[string]string{"": "cat", "kitten": "kitten"} {
		var u Union
		var got cat
		if err := u.SetTagged(cat{given, math.MaxInt64}, "kind", "cat"); err != nil {
			t.Fatal(err)
		}
		if tag, _ := u.Tag("kind"); u.As(&got) != nil || tag != want || got != (cat{want, math.MaxInt64}) {
			t.Errorf("with kind %q the tag is %q and the value %v", given, tag, got)
		}
	}
}

type headers struct {
	Tag     string     `header:"etag"`
	Left    *int       `header:"X-Left"`
	Unset   *string    `header:"X-Unset"`
	When    *time.Time `header:"X-When"`
	Sizes   []int      `header:"X-Sizes"`
	Cookies []string   `header:"Set-Cookie"`
}

func TestHeadersRoundTrip(t *testing.T) {
	when := time.Date(2031, 1, 2, 3, 4, 5, 0, time.UTC)
	sent := headers{`"v1"`, new(0), nil, &when, []int{1, 2}, []string{"a=1, x", "b=2"}}
	w := httptest.NewRecorder()
	if err := (Reply{Status: 204, Headers: sent}).Empty(w); err != nil {
		t.Fatal(err)
	}
	want := http.Header{
		"Etag": {`"v1"`}, "X-Left": {"0"}, "X-When": {"2031-01-02T03:04:05Z"}, "X-Sizes": {"1,2"},
		"Set-Cookie": {"a=1, x", "b=2"},
	}
	if !reflect.DeepEqual(w.Header(), want) {
		t.Errorf("sent %v, want %v", w.Header(), want)
	}
	var got headers
	if err := readHeaders(w.Header(), reflect.ValueOf(&got).Elem()); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("read %+v, %v; want %+v", got, err, sent)
	}
}

func TestObjectsInHeaders(t *testing.T) {
	type object struct {
		A *int   `json:"a,omitempty"`
		B string `json:"b"`
	}
	type objects struct {
		Simple   *object         `header:"Simple"`
		Exploded map[string]bool `header:"Exploded" style:"explode"`
		JSON     *object         `header:"Json" style:"json"`
	}
	sent, got := objects{&object{new(1), "2"}, map[string]bool{"x": true, "y": false}, &object{B: "a,b"}}, objects{}
	header := http.Header{}
	want := http.Header{"Simple": {"a,1,b,2"}, "Exploded": {"x=true,y=false"}, "Json": {`{"b":"a,b"}`}}
	if err := setHeaders(header, sent); err != nil || !reflect.DeepEqual(header, want) {
		t.Errorf("sent %v, %v; want %v", header, err, want)
	}
	if err := readHeaders(header, reflect.ValueOf(&got).Elem()); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("read %+v, %v; want %+v", got, err, sent)
	}
}

func TestABadHeaderLeavesTheRestOfAResponse(t *testing.T) {
	var out struct {
		Body         []byte `statuses:"200"`
		HTTPResponse *http.Response
		Headers200   *headers `status:"200"`
		JSON200      *int     `status:"200" media:"application/json"`
	}
	w := httptest.NewRecorder()
	w.Header().Set("X-Left", "many")
	w.Header().Set("X-Sizes", "1")
	_ = Reply{Status: 200, ContentType: jsonMedia}.Text(w, "7")
	err := Receive(w.Result(), &out)
	if err == nil || out.JSON200 == nil || out.Headers200.Left != nil || len(out.Headers200.Sizes) != 1 {
		t.Errorf("got %+v with %+v, %v", out, out.Headers200, err)
	}
}

func TestBadReplyWritesNothing(t *testing.T) {
	for want, tt := range map[string]struct {
		Reply
		body any
	}{
		"NaN":                {Reply{Status: 200}, math.NaN()},
		"holds no value":     {Reply{Status: 200}, []Union{{}}},
		"control character":  {Reply{Status: 200, Headers: headers{Left: new(1), Tag: "a\r\nX-Other: 1"}}, 1},
		`0 does not belong`:  {Reply{Class: "default"}, 1},
		`the response "4XX"`: {Reply{Status: 500, Class: "4XX"}, 1},
		`200 does not`:       {Reply{Status: 200, Class: "error"}, 1},
	} {
		w := &httptest.ResponseRecorder{}
		err := tt.JSON(w, tt.body)
		if err == nil || !strings.Contains(err.Error(), want) || w.Code != 0 || len(w.Header()) > 0 {
			t.Errorf("got %v after status %d and %v; want %q and nothing written", err, w.Code, w.Header(), want)
		}
	}
}

func TestFormAndMultipartReplies(t *testing.T) {
	w := httptest.NewRecorder()
	err := Reply{Status: 200}.Form(w, map[string]any{"a": []int{1, 2}, "b": "x y"})
	if err != nil || w.Body.String() != "a=1&a=2&b=x+y" {
		t.Errorf("the form is %q, %v", w.Body, err)
	}
	w = httptest.NewRecorder()
	err = Reply{Status: 200, ContentType: "multipart/form-data"}.Multipart(w, func(parts *multipart.Writer) error {
		return parts.WriteField("a", "1")
	})
	if err != nil {
		t.Fatal(err)
	}
	_, params, _ := mime.ParseMediaType(w.Header().Get("Content-Type"))
	form, err := multipart.NewReader(w.Body, params["boundary"]).ReadForm(1 << 10)
	if err != nil || form.Value["a"][0] != "1" {
		t.Errorf("the parts are %v, %v", form, err)
	}
}

func TestEventsArriveBeforeTheStreamEnds(t *testing.T) {
	events, source := io.Pipe()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = Reply{Status: 200, ContentType: "text/event-stream"}.Stream(w, events, 0)
	}))
	defer server.Close()
	defer source.Close()
	resp, err := http.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	const event = "data: 1\n\n"
	_, _ = io.WriteString(source, event)
	got := make([]byte, len(event))
	if _, err := io.ReadFull(resp.Body, got); err != nil || string(got) != event {
		t.Errorf("read %q, %v", got, err)
	}
}
