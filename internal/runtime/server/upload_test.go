package server_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

const uploads = `
paths:
  /files:
    put:
      operationId: putFile
      x-max-body-bytes: 20000000
      requestBody:
        content:
          application/octet-stream: {}
          multipart/form-data:
            schema:
              required: [title]
              properties: {file: {type: array, items: {type: string, format: binary}}, title: {type: string}}
      responses: {"204": {description: Done.}}
`

// A counted is a request body that tells how much of it has been read.
type counted struct {
	io.Reader
	read atomic.Int64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.read.Add(int64(n))
	return n, err
}

// digests sums up a body, or each of its parts, without holding it.
func digests(contentType string, body io.Reader) (summary string, err error) {
	_, params, _ := mime.ParseMediaType(contentType)
	if params["boundary"] == "" {
		sum := sha256.New()
		_, err := io.Copy(sum, body)
		return fmt.Sprintf("%.6x", sum.Sum(nil)), err
	}
	for parts := multipart.NewReader(body, params["boundary"]); ; {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return summary, nil
		} else if err != nil {
			return summary, err
		}
		sum, _ := digests("", part) // the next part has the error too
		summary += fmt.Sprintf("%s %s %s;", part.FormName(), part.FileName(), sum)
	}
}

// uploadServers serves uploads in each mode. Their handlers report what they got.
func uploadServers(t *testing.T, opts api.Options, got *atomic.Value) map[string]*fixture {
	own := func(w http.ResponseWriter, r *http.Request) {
		summary, err := digests(r.Header.Get("Content-Type"), r.Body)
		if err == nil {
			got.Store(summary)
		}
	}
	return map[string]*fixture{
		"generated": serve(t, uploads, opts, func(_ context.Context, _ http.ResponseWriter, req *call.Request) error {
			body, _ := req.Body.Open()
			summary, err := digests(req.Body.ContentType, body)
			if err != nil {
				return errors.New("a handler's own words")
			}
			got.Store(summary)
			return nil
		}),
		"wrapped":   wrap(t, uploads, opts, own),
		"forwarded": forwardTo(t, uploads, opts, forward.Config{}, own),
	}
}

func upload(t *testing.T, f *fixture, contentType string, content []byte, length int) (verdict string, read int64) {
	body := &counted{Reader: bytes.NewReader(content)}
	r := request(t.Context(), "PUT", "/files", "", "Content-Type", contentType)
	r.Body, r.ContentLength = io.NopCloser(body), int64(length)
	return routeVerdict(f.send(r)), body.read.Load()
}

func filesForm(title string, files ...[]byte) []byte {
	const part = "--b\r\nContent-Disposition: form-data; name="
	var form []byte
	for i, content := range files {
		form = fmt.Appendf(form, part+"file; filename=f%d\r\n\r\n%s\r\n", i, content)
	}
	return fmt.Appendf(form, part+"%s\r\n\r\nT\r\n--b--\r\n", title)
}

const (
	bytesType = "application/octet-stream"
	formType  = "multipart/form-data; boundary=b"
)

func TestUploadsAreNotHeldInMemory(t *testing.T) {
	var got atomic.Value
	large := bytes.Repeat([]byte("\xff0123456"), 1<<20)
	bodies := map[string][]byte{bytesType: large, formType: filesForm("title", large, []byte("small"), large[:70000])}
	for mode, f := range uploadServers(t, api.Options{}, &got) {
		for contentType, content := range bodies {
			want, _ := digests(contentType, bytes.NewReader(content))
			for _, length := range []int{len(content), -1} {
				var before, after runtime.MemStats
				got.Store("")
				runtime.ReadMemStats(&before)
				verdict, _ := upload(t, f, contentType, content, length)
				runtime.ReadMemStats(&after)
				what := fmt.Sprint(mode, " ", contentType, " ", length)
				expect(t, what, verdict+" "+got.Load().(string), "ok "+want)
				if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(len(large))/2 {
					t.Errorf("%s took %d bytes", what, allocated)
				}
			}
		}
		got.Store("")
		verdict, _ := upload(t, f, formType, filesForm("other", large), -1)
		expect(t, mode+" without a title", verdict+got.Load().(string), badRequest)
	}
}

func TestUploadsWaitForPolicy(t *testing.T) {
	opts := withPolicy(t, "forbid (principal, action, resource);")
	content := filesForm("title", make([]byte, 1<<20))
	for mode, f := range uploadServers(t, opts, new(atomic.Value)) {
		for _, contentType := range []string{bytesType, formType} {
			verdict, read := upload(t, f, contentType, content, len(content))
			expect(t, mode+" "+contentType, fmt.Sprint(verdict, " ", read), "403 forbidden fix none 0")
		}
	}
}

func TestUploadsOfUnknownLengthKeepToTheLimit(t *testing.T) {
	var got atomic.Value
	content := filesForm("title", make([]byte, 20000000))
	for mode, f := range uploadServers(t, api.Options{}, &got) {
		for _, contentType := range []string{bytesType, formType} {
			verdict, _ := upload(t, f, contentType, content, -1)
			expect(t, mode+" "+contentType, verdict, tooLarge)
		}
		expect(t, mode, got.Load(), nil)
	}
}

func TestMiddlewareMayReadAnUpload(t *testing.T) {
	var got atomic.Value
	content := []byte(strings.Repeat("0123456789", 10000))
	opts := api.Options{Middleware: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			start, _ := io.ReadAll(io.LimitReader(r.Body, 4))
			expect(t, "middleware", string(start), "0123")
			next.ServeHTTP(w, r)
		})
	}}
	want, _ := digests("", bytes.NewReader(content))
	for mode, f := range uploadServers(t, opts, &got) {
		got.Store("")
		verdict, _ := upload(t, f, bytesType, content, len(content))
		expect(t, mode, verdict+" "+got.Load().(string), "ok "+want)
	}
}

func TestUploadsAreNotApprovedUnseen(t *testing.T) {
	opts := withPolicy(t, `@approval("self") permit (principal, action, resource);`)
	f := uploadServers(t, opts, new(atomic.Value))["generated"]
	large := make([]byte, 2<<20)
	for _, tt := range []struct{ contentType, content, want string }{
		{bytesType, "few bytes", `"body":"few bytes"`},
		{formType, string(filesForm("title", large)), fmt.Sprintf(`"sha256:%x"`, sha256.Sum256(large))},
		{formType, string(filesForm("title", nil)), `"name":"f0"`},
	} {
		verdict, _ := upload(t, f, tt.contentType, []byte(tt.content), -1)
		expectIn(t, tt.contentType, verdict, "403 approval_required")
		expectIn(t, tt.contentType, f.route("GET", "/_lockstep/approvals", "").Body.String(), tt.want)
	}
	verdict, _ := upload(t, f, bytesType, large, -1)
	expect(t, "large", verdict, tooLarge)
}

func TestAToolKeepsToItsRoutesLimit(t *testing.T) {
	f := serve(t, strings.Replace(uploads, "20000000", "300", 1), api.Options{}, answerEmpty)
	expect(t, "small", f.call("put_file", `{"title":"T"}`).verdict(), "ok")
	refused := f.call("put_file", `{"title":"T","file":["`+strings.Repeat("AAAA", 100)+`"]}`)
	expect(t, "large", refused.message(), "request_body_bytes is over the limit of 300")
}
