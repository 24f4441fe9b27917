package typed

import (
	"context"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	oapi "github.com/oapi-codegen/nullable"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/binding"
)

// The schemas say less than the Go types, so that the types have to refuse.
var shop = &surface.Surface{Contract: "2", Operations: []*surface.Operation{{
	ID: "put", Method: "PUT", Path: "/items/{id}",
	Params: []surface.Param{
		{
			Name: "id", In: surface.InPath, Style: surface.StyleSimple, Required: true,
			Schema: surface.Schema(`{"type":"integer"}`),
		},
		{Name: "at", In: surface.InQuery, Style: surface.StyleForm, Explode: true},
		{
			Name: "X-Sizes", In: surface.InHeader, Style: surface.StyleSimple,
			Schema: surface.Schema(`{"type":"array","items":{"type":"integer"}}`),
		},
	},
	Body: &surface.Body{Media: []surface.Media{
		{Type: "application/json", Kind: surface.MediaJSON},
		{Type: "application/x-www-form-urlencoded", Kind: surface.MediaForm},
		{Type: "multipart/form-data", Kind: surface.MediaMultipart},
		{Type: "image/*", Kind: surface.MediaBinary},
	}},
}, {ID: "first", Method: "PUT", Path: "/items/first"}}}

type item struct {
	Name   string               `json:"name"`
	Price  *float64             `json:"price,omitempty"`
	Stock  oapi.Nullable[[]int] `json:"stock,omitempty"`
	Extra  any                  `json:"extra,omitempty"`
	Opened *open                `json:"opened,omitempty"`
}

// open is written as a generated struct with additional properties is.
type open struct {
	AdditionalProperties map[string]int8 `json:",embed"` //nolint:staticcheck // it knows only encoding/json's options
}

func (m *open) UnmarshalJSON(text []byte) error {
	type fields open
	return Unmarshal(text, (*fields)(m))
}

type putParams struct {
	At    *time.Time `json:"at,omitempty" param:"1"`
	Sizes *[]uint16  `json:"sizes,omitempty" param:"2"`
}

type putRequest struct {
	ID          int32             `json:"id" param:"0"`
	Params      putParams         `json:"params" param:"*"`
	JSONBody    *item             `json:"json,omitempty" body:"0"`
	FormBody    *item             `json:"form,omitempty" body:"1"`
	Parts       *multipart.Reader `json:"-" body:"2"`
	Body        io.Reader         `json:"-" body:"3"`
	ContentType string            `json:"-" body:"type"`
}

func bind(t testing.TB, target, contentType, body string) *call.Request {
	r := httptest.NewRequest(http.MethodPut, target, strings.NewReader(body))
	r.Header.Set("Content-Type", contentType)
	if sizes := r.URL.Query().Get("sizes"); sizes != "" {
		r.Header.Set("X-Sizes", sizes)
		r.URL.RawQuery = ""
	}
	id := strings.TrimPrefix(r.URL.Path, "/items/")
	in := binding.New(shop, false).Operation("put").FromHTTP(r, []string{id}, 1<<20)
	if err := in.Check(); err != nil {
		t.Fatal(err)
	}
	return &in.Request
}

func receive(t testing.TB, req *call.Request) (got putRequest, err error) {
	err = handlerOf(func(_ context.Context, in putRequest) (any, error) {
		got = in
		return true, nil
	}, func(any, http.ResponseWriter) error { return nil })(t.Context(), nil, req)
	return got, err
}

const jsonMedia = "application/json"

func TestRequestObjectIsFilled(t *testing.T) {
	for _, tt := range []struct{ target, contentType, body, want string }{
		{"/items/7", "", "", `{"id":7,"params":{}}`},
		{"/items/-7?at=2031-01-02T03:04:05%2B01:00", "", "", `{"id":-7,"params":{"at":"2031-01-02T03:04:05+01:00"}}`},
		{"/items/7?sizes=1,2", "", "", `{"id":7,"params":{"sizes":[1,2]}}`},
		{"/items/7", jsonMedia, `{"name":"a","stock":null,"extra":[9007199254740993,1.10]}`,
			`{"id":7,"params":{},"json":{"name":"a","stock":null,"extra":[9007199254740993,1.10]}}`},
		{"/items/7", jsonMedia, `{"name":"null","price":null,"extra":{"a":null}}`,
			`{"id":7,"params":{},"json":{"name":"null","extra":{"a":null}}}`},
		{"/items/7", jsonMedia, `{"NAME":"a","price":9007199254740992}`,
			`{"id":7,"params":{},"json":{"name":"","price":9007199254740992}}`},
		{"/items/7", "application/x-www-form-urlencoded", "name=a+b", `{"id":7,"params":{},"form":{"name":"a b"}}`},
	} {
		got, err := receive(t, bind(t, tt.target, tt.contentType, tt.body))
		if text, _ := Marshal(got); err != nil || string(text) != tt.want {
			t.Errorf("%s %s gave %s, %v; want %s", tt.target, tt.body, text, err, tt.want)
		}
	}
}

func TestStreamedBodies(t *testing.T) {
	got, err := receive(t, bind(t, "/items/7", "image/png", "pixels"))
	if err != nil {
		t.Fatal(err)
	}
	if content, _ := io.ReadAll(got.Body); string(content) != "pixels" || got.ContentType != "image/png" {
		t.Errorf("the body is %q of type %q", content, got.ContentType)
	}
	const parts = "--b\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nfragile\r\n--b--\r\n"
	got, err = receive(t, bind(t, "/items/7", "multipart/form-data; boundary=b", parts))
	if err != nil {
		t.Fatal(err)
	}
	if form, err := got.Parts.ReadForm(1 << 10); err != nil || strings.Join(form.Value["note"], "") != "fragile" {
		t.Errorf("the parts are %v, %v", form, err)
	}
}

func TestValueThatGoCannotHoldIsRefused(t *testing.T) {
	for _, tt := range []struct{ target, body, want string }{
		{"/items/2147483648", "", `"id" must be an integer from -2147483648 to 2147483647`},
		{"/items/7?at=tomorrow", "", `"at" must be a date-time such as 2006-01-02T15:04:05Z`},
		{"/items/7?sizes=1,-2", "", `"X-Sizes[1]" must be an integer from 0 to 65535`},
		{"/items/7", `{"price":1e399}`, `"price" must be a number that a 64-bit float can hold`},
		{"/items/7", `{"stock":[1,99999999999999999999]}`,
			`"stock[1]" must be an integer from -9223372036854775808 to 9223372036854775807`},
		{"/items/7", `{"opened":{"a":128}}`, `"opened.a" must be an integer from -128 to 127`},
		{"/items/7", `null`, `"body" must be an object`},
		{"/items/7", `{"name":null,"price":null,"extra":null}`, `"name" must be a string`},
		{"/items/7", `{"opened":{"a":null}}`, `"opened.a" must be an integer from -128 to 127`},
		{"/items/7", `[1]`, `"body" must be an object`},
	} {
		_, err := receive(t, bind(t, tt.target, jsonMedia, tt.body))
		if e, ok := errors.AsType[*fault.Error](err); !ok || e.Status != http.StatusBadRequest || e.Message != tt.want {
			t.Errorf("%s %s gave %v, want the 400 %s", tt.target, tt.body, err, tt.want)
		}
	}
}

func TestNilResponseIsAnInternalError(t *testing.T) {
	handler := handlerOf(func(context.Context, struct{}) (io.Reader, error) { return nil, nil }, nil)
	if err := handler(t.Context(), nil, &call.Request{}); !errors.Is(err, errNoResponse) {
		t.Errorf("got %v, want %v", err, errNoResponse)
	}
}

func BenchmarkHandler(b *testing.B) {
	type plain struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}
	type request struct {
		ID   int64  `param:"0"`
		Body *plain `body:"0"`
	}
	handler := handlerOf(func(_ context.Context, in request) (*plain, error) { return in.Body, nil },
		func(out *plain, w http.ResponseWriter) error {
			return Reply{Status: 200, ContentType: jsonMedia}.JSON(w, out)
		})
	req, w := bind(b, "/items/7", jsonMedia, `{"name":"rope","tags":["long","dry"]}`), httptest.NewRecorder()
	b.ReportAllocs()
	for b.Loop() {
		w.Body.Reset()
		if err := handler(b.Context(), w, req); err != nil {
			b.Fatal(err)
		}
	}
}

func handlerOf[Req, Resp any](
	serve func(context.Context, Req) (Resp, error), write func(Resp, http.ResponseWriter) error,
) call.Handler {
	return Method{
		Request: reflect.TypeFor[Req](),
		Serve:   func(ctx context.Context, request any) (any, error) { return serve(ctx, *request.(*Req)) },
		Write:   func(response any, w http.ResponseWriter) error { return write(response.(Resp), w) },
	}.Handler()
}
