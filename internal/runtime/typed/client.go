package typed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/binding"
)

// Routes makes the requests of a generated client, with the code that forwards
// a tool call, so that the two cannot spell a request differently.
type Routes struct {
	// Surface is the generated surface's JSON. It is read on first use.
	Surface []byte

	once     sync.Once
	binder   *binding.Binder
	contract string
	err      error
}

// A RouteCall is the arguments of one method of a generated client.
type RouteCall struct {
	Operation string
	// Path holds the path parameters by name.
	Path map[string]any
	// Params points to a struct with param tags, or is nil.
	Params any
	// Body is an io.Reader of type ContentType, a pointer to the model of
	// Operation.Body.Media[Media], or nil.
	Body        any
	Media       int
	ContentType string
}

// NewRequest returns the request for c to the API at the URL server.
func (r *Routes) NewRequest(ctx context.Context, server string, c RouteCall) (*http.Request, error) {
	r.once.Do(func() {
		s := new(surface.Surface)
		if r.err = json.Unmarshal(r.Surface, s); r.err == nil {
			r.binder, r.contract = binding.New(s, false), s.Contract
		}
	})
	if r.err != nil {
		return nil, r.err
	}
	base, err := url.Parse(server)
	if err != nil {
		return nil, err
	}
	in, err := c.request(r.binder.Operation(c.Operation))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Operation, err)
	}
	if in.Operation.ReadOnly {
		ctx = transport.WithKind(ctx, transport.Read)
	}
	req, err := r.binder.NewRequest(ctx, base, in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Operation, err)
	}
	if r.contract != "" {
		req.Header.Set(surface.HeaderContract, r.contract)
	}
	if stream, ok := c.Body.(io.Reader); ok {
		// net/http knows the length of the readers that have one.
		sized, err := http.NewRequest(http.MethodPost, "", stream)
		if err != nil {
			return nil, err
		}
		req.Body, req.GetBody, req.ContentLength = sized.Body, sized.GetBody, sized.ContentLength
		req.Header.Set("Content-Type", c.ContentType)
	}
	return req, nil
}

func (c RouteCall) request(op *binding.Operation) (_ *call.Request, err error) {
	params := make([]any, len(op.Params))
	for i, p := range op.Params {
		if p.In == surface.InPath {
			params[i] = c.Path[p.Name]
		}
	}
	if fields := reflect.Indirect(reflect.ValueOf(c.Params)); fields.IsValid() {
		for _, f := range paramFields(fields.Type()) {
			if field := fields.FieldByIndex(f.index); op.Params[f.param].Required || !field.IsZero() {
				params[f.param] = field.Interface()
			}
		}
	}
	for i := range params {
		if params[i], err = valueOf(params[i]); err != nil {
			return nil, fmt.Errorf("%q: %w", op.Params[i].Name, err)
		}
	}
	var body *call.Body
	if _, stream := c.Body.(io.Reader); c.Body != nil && !stream {
		body = &call.Body{ContentType: c.ContentType}
		switch op.Body.Media[c.Media].Kind {
		case surface.MediaJSON:
			body.Bytes, err = Marshal(c.Body)
		case surface.MediaMultipart:
			body.Files = filesOf(reflect.ValueOf(c.Body).Elem())
			fallthrough
		default:
			body.Value, err = valueOf(c.Body)
		}
		if err != nil {
			return nil, fmt.Errorf("the body: %w", err)
		}
	}
	return op.FromValues(params, c.Media, body)
}

// Receive reads and closes resp, and fills the response type that out points to.
// That starts with Body and HTTPResponse, and the statuses tag of its first field
// lists those that the document declares. The other fields have a status tag, and
// a media tag if they hold a body and not headers.
func Receive(resp *http.Response, out any) error {
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	v := reflect.ValueOf(out).Elem()
	v.FieldByName("Body").SetBytes(body)
	v.FieldByName("HTTPResponse").Set(reflect.ValueOf(resp))
	if err != nil {
		return err
	}

	code := strconv.Itoa(resp.StatusCode)
	status, declared := "default", strings.Split(v.Type().Field(0).Tag.Get("statuses"), ",")
	for _, candidate := range []string{code[:1] + "XX", code} {
		if slices.Contains(declared, candidate) {
			status = candidate
		}
	}
	essence := wire.Essence(resp.Header.Get("Content-Type"))
	var target reflect.Value
	exact := false
	for f, field := range v.Fields() {
		switch media, isBody := f.Tag.Lookup("media"); {
		case f.Tag.Get("status") != status:
		case !isBody:
			field.Set(reflect.New(f.Type.Elem()))
			err = readHeaders(resp.Header, field.Elem()) // the body is still worth having
		case !exact && wire.Essence(media) == essence:
			target, exact = field, true
		case !target.IsValid() && wire.IsJSON(essence) && wire.IsJSON(media):
			target = field
		}
	}
	if !target.IsValid() || len(body) == 0 {
		return err
	}
	decode := Unmarshal
	if strings.HasSuffix(essence, "xml") {
		decode = decodeXML
	}
	if unread := decode(body, target.Addr().Interface()); unread != nil {
		target.SetZero()
		err = errors.Join(err, fmt.Errorf("reading the body of a %s response: %w", code, unread))
	}
	return err
}
