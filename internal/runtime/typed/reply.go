package typed

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// A Reply is the head of a response. Each method sends it with one kind of body,
// and writes nothing if the head or an encoded body turns out to be wrong.
type Reply struct {
	Status int
	// Class is set when the handler chose Status: "4XX" and the like, "default",
	// or "error" for the default of an operation that declares its successes.
	Class       string
	ContentType string
	// Headers is nil or a struct whose fields have header tags.
	Headers any
}

// maxPooled keeps one large response from pinning its buffer.
const maxPooled = 1 << 20

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// jsonType is shared by responses. Its capacity is its length, so adding to the
// header copies it.
var jsonType = []string{"application/json"}

// JSON sends v as [Marshal] encodes it.
func (r Reply) JSON(w http.ResponseWriter, v any) error {
	buf := buffers.Get().(*bytes.Buffer)
	defer func() {
		if buf.Cap() <= maxPooled {
			buf.Reset()
			buffers.Put(buf)
		}
	}()
	if err := json.MarshalWrite(buf, v, encodingOf(v)); err != nil {
		return fmt.Errorf("encoding the response: %w", err)
	}
	err := r.send(w, buf.Bytes())
	if checker, ok := w.(call.JSONWriter); ok {
		checker.TrustJSON()
	}
	return err
}

// Text sends text.
func (r Reply) Text(w http.ResponseWriter, text string) error { return r.send(w, []byte(text)) }

// Form sends the object v URL-encoded, an array as repeated keys and an object
// within it as JSON text.
func (r Reply) Form(w http.ResponseWriter, v any) error {
	value, err := valueOf(v)
	if err != nil {
		return fmt.Errorf("encoding the response: %w", err)
	}
	members, ok := value.(map[string]any)
	if !ok {
		return fmt.Errorf("%T cannot be sent as a form: it is not an object", v)
	}
	form := url.Values{}
	for name, member := range members {
		items, isArray := member.([]any)
		if !isArray {
			items = []any{member}
		}
		for _, item := range items {
			if item != nil {
				form.Add(name, jsonval.Text(item))
			}
		}
	}
	return r.Text(w, form.Encode())
}

// Empty sends no body.
func (r Reply) Empty(w http.ResponseWriter) error { return r.start(w, 0) }

// Multipart sends the parts that write makes.
func (r Reply) Multipart(w http.ResponseWriter, write func(*multipart.Writer) error) error {
	parts := multipart.NewWriter(w)
	r.ContentType = mime.FormatMediaType(wire.Essence(r.ContentType), map[string]string{"boundary": parts.Boundary()})
	if err := r.start(w, 0); err != nil {
		return err
	}
	if write != nil {
		if err := write(parts); err != nil {
			return err
		}
	}
	return parts.Close()
}

// Stream copies body, and closes it if it can be closed. Length is zero when
// unknown. Events and JSON lines are flushed as they are read.
func (r Reply) Stream(w http.ResponseWriter, body io.Reader, length int64) error {
	if closer, ok := body.(io.Closer); ok {
		defer closer.Close()
	}
	if err := r.start(w, length); err != nil || body == nil {
		return err
	}
	var out io.Writer = w
	if wire.IsStream(r.ContentType) {
		out = flushing{w}
		_, _ = out.Write(nil) // the head goes out before the first event
	}
	_, err := io.Copy(out, body)
	return err
}

type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	_ = http.NewResponseController(f.w).Flush() // a tool's answer is buffered whole
	return n, err
}

func (r Reply) send(w http.ResponseWriter, body []byte) error {
	var length int64
	if len(body) > wire.MaxUnstatedLength {
		length = int64(len(body))
	}
	if err := r.start(w, length); err != nil {
		return err
	}
	_, _ = w.Write(body) // a caller that has gone cannot be told
	return nil
}

func (r Reply) start(w http.ResponseWriter, length int64) error {
	if r.Class != "" && !inClass(r.Status, r.Class) {
		return fmt.Errorf("StatusCode %d does not belong to the response %q", r.Status, r.Class)
	}
	header := w.Header()
	if r.Headers != nil {
		if err := setHeaders(header, r.Headers); err != nil {
			return err
		}
	}
	switch r.ContentType {
	case "":
	case jsonType[0]:
		header["Content-Type"] = jsonType
	default:
		header.Set("Content-Type", r.ContentType)
	}
	if length > 0 {
		header.Set("Content-Length", strconv.FormatInt(length, 10))
	}
	w.WriteHeader(r.Status)
	return nil
}

// inClass keeps an error's body from going out under a success status, where a
// tool's output schema promises something else.
func inClass(status int, class string) bool {
	switch class {
	case "default":
		return status >= 200 && status <= 599
	case "error":
		return status >= 300 && status <= 599
	}
	return status/100 == int(class[0]-'0')
}
