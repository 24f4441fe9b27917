package api

import (
	"cmp"
	"context"
	"encoding/xml"
	"io"
	"mime/multipart"
	"net/http"
	"reflect"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/runtime/server"
	"github.com/lockstep/lockstep/internal/runtime/typed"
)

// SupportsGeneratedV1 is referred to by generated code, so that a runtime which
// cannot serve it fails to compile.
const SupportsGeneratedV1 = true

// A Handler answers one operation. Only generated code needs it.
type Handler call.Handler

// NewService is for generated code. Handlers is keyed by operation id.
func NewService(surface, document []byte, handlers map[string]Handler) Service {
	described := server.API{Document: func() []byte { return document }, Handlers: map[string]call.Handler{}}
	for id, handler := range handlers {
		described.Handlers[id] = call.Handler(handler)
	}
	return Service(server.Generated(surface, described))
}

// Wrap is for generated code: it returns the service that handler answers.
func Wrap(surface, document []byte, handler http.Handler) Service {
	described := server.API{Document: func() []byte { return document }, Wrapped: handler}
	return Service(server.Generated(surface, described))
}

// Bind is for generated code: it makes a Handler of one method of the interface.
func Bind[Req, Resp any](
	serve func(context.Context, Req) (Resp, error), write func(Resp, http.ResponseWriter) error,
) Handler {
	return BindWith(nil, "", serve, write)
}

// BindWith is for generated code: it is [Bind] with strict middleware around the
// method called name.
func BindWith[Req, Resp any](
	middlewares []func(server.StrictFunc, string) server.StrictFunc, name string,
	serve func(context.Context, Req) (Resp, error), write func(Resp, http.ResponseWriter) error,
) Handler {
	return Handler(server.Strict(middlewares, name, typed.Method{
		Request: reflect.TypeFor[Req](), Response: reflect.TypeFor[Resp](),
		Serve: func(ctx context.Context, request any) (any, error) { return serve(ctx, *request.(*Req)) },
		Write: func(response any, w http.ResponseWriter) error { return write(response.(Resp), w) },
	}))
}

// A Reply is for generated code: the head of a response, which each method
// sends with one kind of body.
type Reply struct {
	Status int
	// Class is the status that the document declares, when the method chose Status.
	Class       string
	ContentType string
	// Headers is nil or a struct whose fields have header tags.
	Headers any
}

// JSON sends v as [MarshalModel] encodes it.
func (r Reply) JSON(w http.ResponseWriter, v any) error { return typed.Reply(r).JSON(w, v) }

// Text sends text.
func (r Reply) Text(w http.ResponseWriter, text string) error { return typed.Reply(r).Text(w, text) }

// Form sends the object v URL-encoded.
func (r Reply) Form(w http.ResponseWriter, v any) error { return typed.Reply(r).Form(w, v) }

// Empty sends no body.
func (r Reply) Empty(w http.ResponseWriter) error { return typed.Reply(r).Empty(w) }

// Multipart sends the parts that write makes.
func (r Reply) Multipart(w http.ResponseWriter, write func(*multipart.Writer) error) error {
	return typed.Reply(r).Multipart(w, write)
}

// Stream copies body. Length is zero when unknown.
func (r Reply) Stream(w http.ResponseWriter, body io.Reader, length int64) error {
	return typed.Reply(r).Stream(w, body, length)
}

// A File is a file of a multipart body.
type File struct {
	// Name and ContentType are the sender's word, and nothing has checked them.
	Name, ContentType string
	// Size is the length of a file that was received. A client ignores it.
	Size int64
	// Content is good until the response has been written. A client reads it as
	// it sends the request, and leaves out a file that has none.
	Content io.Reader
}

// A Union is for generated code: it holds a oneOf or anyOf value as its JSON text.
type Union typed.Union

// As decodes the value into the variant that v points to.
func (u Union) As(v any) error { return typed.Union(u).As(v) }

// Set replaces the value.
func (u *Union) Set(v any) error { return (*typed.Union)(u).Set(v) }

// SetTagged replaces the value with v, whose property becomes tag unless it has a value.
func (u *Union) SetTagged(v any, property, tag string) error {
	return (*typed.Union)(u).SetTagged(v, property, tag)
}

// Tag returns the value of the discriminator property, or "".
func (u Union) Tag(property string) (string, error) { return typed.Union(u).Tag(property) }

// MarshalJSON refuses a union that holds nothing.
func (u Union) MarshalJSON() ([]byte, error) { return typed.Union(u).MarshalJSON() }

// UnmarshalJSON keeps a copy of text.
func (u *Union) UnmarshalJSON(text []byte) error { return (*typed.Union)(u).UnmarshalJSON(text) }

// MarshalModel encodes a generated model as a response would. Unlike
// encoding/json it writes nil slices and maps as [] and {}.
func MarshalModel(v any) ([]byte, error) { return typed.Marshal(v) }

// UnmarshalModel decodes a generated model as a request would be. A number
// inside an interface keeps its digits, as a json.Number.
func UnmarshalModel(data []byte, v any) error { return typed.Unmarshal(data, v) }

// MarshalXML is for generated code: it writes a model, with bytes as base64.
func MarshalXML(e *xml.Encoder, start xml.StartElement, model any) error {
	return typed.MarshalXML(e, start, model)
}

// UnmarshalXML is for generated code: it is the reverse of [MarshalXML].
func UnmarshalXML(d *xml.Decoder, start xml.StartElement, model any) error {
	return typed.UnmarshalXML(d, start, model)
}

// NewHTTPClient returns the client that a generated one starts with. It speaks
// HTTP/1.1 and, unlike [http.DefaultClient], never sends a request twice.
func NewHTTPClient() *http.Client { return &http.Client{Transport: transport.Shared} }

// Routes is for generated code: it makes the requests of a client.
type Routes typed.Routes

// A RouteCall is for generated code: the arguments of one method of a client.
type RouteCall typed.RouteCall

// NewRequest returns the request for c to the API at url.
func (r *Routes) NewRequest(ctx context.Context, url string, c RouteCall) (*http.Request, error) {
	return (*typed.Routes)(r).NewRequest(ctx, url, typed.RouteCall(c))
}

// Received is for generated code: it is how each response type of a client begins.
type Received struct {
	// Body is the bytes that the other fields were decoded from.
	Body []byte
	// HTTPResponse has been read and closed. A mock may leave it nil.
	HTTPResponse *http.Response
}

func (r Received) head() *http.Response { return cmp.Or(r.HTTPResponse, &http.Response{}) }

// Status returns the status line, such as "200 OK".
func (r Received) Status() string { return r.head().Status }

// StatusCode returns the status.
func (r Received) StatusCode() int { return r.head().StatusCode }

// ContentType returns the media type.
func (r Received) ContentType() string { return r.head().Header.Get("Content-Type") }

// Receive is for generated code: it decodes the outcome of a request as a T. Once
// there is a response it returns a T with its status and bytes, even beside an error.
func Receive[T any](resp *http.Response, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	out := new(T)
	return out, typed.Receive(resp, out)
}
