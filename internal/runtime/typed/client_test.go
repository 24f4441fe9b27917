package typed

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestNewRequest(t *testing.T) {
	text, err := json.Marshal(shop)
	if err != nil {
		t.Fatal(err)
	}
	routes := &Routes{Surface: text}
	id := func(v any) map[string]any { return map[string]any{"id": v} }
	for want, c := range map[string]RouteCall{
		"/v1/items/a%2Fb [] 0 ": {Path: id("a/b"), Params: (*putParams)(nil), Body: io.Reader(nil)},
		"/v1/items/7 [1,2] 0 ":  {Path: id(7), Params: &putParams{Sizes: &[]uint16{1, 2}}},

		`/v1/items/7 [] 11 application/json{"name":""}`: {Path: id(7), ContentType: jsonMedia, Body: &item{}},

		"/v1/items/7 [] 6 application/x-www-form-urlencodedname=a": {Path: id(7), Media: 1, Body: &item{Name: "a"}},

		"/v1/items/7 [] 6 image/pngpixels": {Path: id(7), ContentType: "image/png", Body: strings.NewReader("pixels")},

		`put: "id" must not have the path step ".."`:                            {Path: id("..")},
		`put: "id" must not be empty`:                                           {Path: id("")},
		`put: the value of "id" makes a path that belongs to another operation`: {Path: id("first")},
	} {
		c.Operation = "put"
		req, err := routes.NewRequest(t.Context(), "https://shop.example.com/v1/", c)
		got := fmt.Sprint(err)
		if err == nil {
			body, _ := io.ReadAll(req.Body)
			got = fmt.Sprintf("%s %s %d %s%s",
				req.URL.RequestURI(), req.Header["X-Sizes"], req.ContentLength, req.Header.Get("Content-Type"), body)
			if contract := req.Header.Get("Lockstep-Http-Api"); contract != "2" {
				t.Errorf("the contract header is %q", contract)
			}
		}
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestReceivePicksTheClosestStatus(t *testing.T) {
	type response struct {
		Body         []byte         `json:"-" statuses:"200,404,4XX,default"`
		HTTPResponse *http.Response `json:"-"`
		JSON200      *int           `json:",omitempty" status:"200" media:"application/json"`
		Other200     *int           `json:",omitempty" status:"200" media:"application/other+json"`
		JSON4XX      *int           `json:",omitempty" status:"4XX" media:"application/json"`
		JSONDefault  *int           `json:",omitempty" status:"default" media:"application/json"`
	}
	for _, tt := range []struct {
		status            int
		contentType, want string
	}{
		{200, "application/json; charset=utf-8", `{"JSON200":1}`},
		{200, "application/other+json", `{"Other200":1}`},
		{200, "text/html", `{}`},
		{404, jsonMedia, `{}`},
		{409, "application/problem+json", `{"JSON4XX":1}`},
		{http.StatusBadGateway, jsonMedia, `{"JSONDefault":1}`},
	} {
		w := httptest.NewRecorder()
		_ = Reply{Status: tt.status, ContentType: tt.contentType}.Text(w, "1")
		var out response
		err := Receive(w.Result(), &out)
		got, _ := Marshal(out)
		if err != nil || string(got) != tt.want || string(out.Body) != "1" || out.HTTPResponse.StatusCode != tt.status {
			t.Errorf("%d %s gave %s, %v; want %s", tt.status, tt.contentType, got, err, tt.want)
		}
	}
}
