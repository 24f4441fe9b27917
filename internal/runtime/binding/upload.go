package binding

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
)

// smallUpload is the size up to which bytes and files are held in memory.
const smallUpload = 64 << 10

// An upload is a request's body as it arrives. Its errors are faults.
type upload struct {
	source      io.Reader
	read, limit int64
	// failure is atomic because an upstream is sent the body by another goroutine.
	failure atomic.Pointer[fault.Error]
}

func (u *upload) Read(p []byte) (int, error) {
	if failure := u.failure.Load(); failure != nil {
		return 0, failure
	}
	n, err := u.source.Read(p)
	u.read += int64(n)
	switch {
	case u.read > u.limit:
		u.failure.Store(tooLarge(u.limit, u.read))
	case err == nil || err == io.EOF: // only a bare EOF is the end
		return n, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		u.failure.Store(fault.New(fault.RequestTimeout, "the request body did not arrive in time"))
	default:
		u.failure.Store(fault.New(fault.BadRequest, "the request body could not be read whole"))
	}
	return 0, u.failure.Load()
}

func tooLarge(limit, actual int64) *fault.Error {
	return fault.TooLarge("request_body_bytes", limit, actual)
}

// ReadBody returns a request's whole body, which may have limit bytes.
func ReadBody(r *http.Request, limit int64) ([]byte, *fault.Error) {
	if r.ContentLength > limit {
		return nil, tooLarge(limit, r.ContentLength)
	}
	// Memory is committed as bytes arrive, not on the word of a header. The
	// buffers of io.ReadAll and bytes.Buffer start at several times a usual message.
	body := make([]byte, 0, min(max(r.ContentLength, 0), smallUpload)+1)
	u := upload{source: r.Body, limit: limit}
	if r.Body == nil {
		u.source = http.NoBody
	}
	for {
		if len(body) == cap(body) {
			body = slices.Grow(body, max(len(body), bytes.MinRead))
		}
		n, err := u.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if err != nil {
			return body, u.failure.Load()
		}
	}
}

// Streams reports whether the body of r will be passed on as it arrives, or have
// its files kept on disk, and so is not held in memory.
func (op *Operation) Streams(r *http.Request) bool {
	contentType := r.Header.Get("Content-Type")
	if r.ContentLength <= smallUpload && (r.ContentLength >= 0 || contentType == "") {
		return false
	}
	p, err := op.plan()
	if err != nil {
		return false
	}
	switch m := p.mediaFor(contentType); {
	case m == nil:
		return false
	case m.Kind == surface.MediaText:
		return op.leavesUnread(p, m)
	case m.Kind == surface.MediaMultipart:
		return op.first.sharing == nil && op.first.reserved == nil // or its fields may choose the operation
	default:
		return m.Kind == surface.MediaBinary
	}
}

// leavesUnread reports whether a body of text is only for the next server to read.
func (op *Operation) leavesUnread(p *plan, m *media) bool {
	unchecked := len(m.Schema) == 0 || string(m.Schema) == `{"type":"string"}`
	return unchecked && m.guarded == nil && !op.binder.Typed && p.judged == nil
}

// startUpload leaves the body unread.
func (in *Input) startUpload(m *media, r *http.Request, limit int64) {
	in.setBody(m, nil)
	in.upload = &upload{source: r.Body, limit: limit}
	in.body.Stream, in.body.Length = in.upload, r.ContentLength
	in.body.ContentType = tidyMediaType(r.Header.Get("Content-Type"))
}

// Admitted is called once policy has allowed the request. It reads and checks a
// multipart body that was waiting for that.
func (in *Input) Admitted() error {
	if in.upload == nil || in.media.Kind != surface.MediaMultipart || in.spool != nil {
		return nil
	}
	in.body.Stream, in.spool = nil, new(spool)
	if err := in.decodeMultipart(in.body.ContentType, in.upload); err != nil {
		return in.Blame(worded(err))
	}
	return in.refuseAll(in.checkBody())
}

// Buffer is for a step before the handler that must know all of the input. It
// gives a multipart body its Value, and any other of up to limit bytes its Bytes.
func (in *Input) Buffer(limit int) error {
	if in.upload == nil || in.media.Kind == surface.MediaMultipart || in.body.Stream == nil {
		return in.Admitted()
	}
	start, err := io.ReadAll(io.LimitReader(in.body.Stream, int64(limit)+1))
	if len(start) > limit {
		in.body.Stream = io.MultiReader(bytes.NewReader(start), in.body.Stream)
	} else {
		in.body.Bytes, in.body.Stream = start, nil
	}
	return err
}

// UploadFailure returns what has gone wrong in reading a streamed body, or nil.
func (in *Input) UploadFailure() *fault.Error {
	if in.upload == nil {
		return nil
	}
	return in.upload.failure.Load()
}

// Blame returns the failure of an upload in place of the error that it caused.
func (in *Input) Blame(err error) error {
	if failure := in.UploadFailure(); err != nil && failure != nil {
		return failure
	}
	return err
}

// Uploading reports whether the body was left to stream, so that the input needs closing.
func (in *Input) Uploading() bool { return in.upload != nil }

// Close lets go of an upload's files, once the handler has returned.
func (in *Input) Close() {
	if in.spool != nil {
		in.spool.close()
	}
}
