package result

import (
	"errors"
	"net/http"
	"strconv"
	"sync"

	"github.com/lockstep/lockstep/internal/core/wire"
)

// A Recorder is an http.ResponseWriter that keeps the response in memory.
type Recorder struct {
	header http.Header
	limit  int
	// streamLimit, unless it is zero, is the limit for a response labelled as a stream.
	streamLimit int

	// progress, if set, may read it until it is released.
	progress *Progress

	// mu guards what [Call.Partial] reads while a handler runs.
	mu          sync.Mutex
	status      int
	contentType string
	body        []byte
	ended       bool

	// dropped counts the bytes that came past the limit.
	dropped int
	// trusted is true when the body is known to be compact, valid JSON.
	trusted bool
}

// maxPooled keeps one large answer from pinning its memory.
const maxPooled = 4 << 20

var recorders = sync.Pool{New: func() any { return &Recorder{header: http.Header{}} }}

// NewRecorder returns a recorder that takes up to limit bytes of body.
func NewRecorder(limit int) *Recorder {
	r := recorders.Get().(*Recorder)
	r.limit = limit
	return r
}

// Release ends the use of r and of its body.
func (r *Recorder) Release() {
	if r != nil && cap(r.body) <= maxPooled {
		r.progress.show(Call{}, nil)
		clear(r.header)
		*r = Recorder{header: r.header, body: r.body[:0]}
		recorders.Put(r)
	}
}

// Header implements http.ResponseWriter.
func (r *Recorder) Header() http.Header { return r.header }

// WriteHeader implements http.ResponseWriter.
func (r *Recorder) WriteHeader(status int) {
	if r.status != 0 || status < http.StatusOK {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
	if values := r.header["Content-Type"]; len(values) > 0 {
		r.contentType = values[0]
	}
	if r.streamLimit > 0 && wire.IsStream(r.contentType) {
		r.limit = r.streamLimit
	}
}

var errOverflow = errors.New("the answer is over the result limit")

// Write fails past the limit, so that whatever produces the body stops.
func (r *Recorder) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.mu.Lock()
	defer r.mu.Unlock()
	n := min(len(p), r.limit-len(r.body))
	if size := r.Growth(n); size > 0 {
		r.body = append(make([]byte, 0, size), r.body...)
	}
	r.body, r.trusted = append(r.body, p[:n]...), false
	r.dropped += len(p) - n
	if r.dropped > 0 {
		return n, errOverflow
	}
	return n, nil
}

// Growth returns the size of the buffer that a write of n bytes would allocate,
// or zero. The small steps of append would leave five times a large body as garbage.
func (r *Recorder) Growth(n int) int {
	const added = 256 // by a result, in place
	needed := min(len(r.body)+n, r.limit)
	if needed <= cap(r.body) {
		return 0
	}
	size := max(needed, 2*len(r.body))
	if r.statedLength() >= needed {
		size = r.statedLength()
	}
	return max(needed, min(size, r.limit, max(MaxAnswerBytes, 2*needed))) + added
}

func (r *Recorder) statedLength() int {
	length, _ := strconv.Atoi(r.header.Get("Content-Length"))
	return length
}

// Flush implements http.Flusher.
func (*Recorder) Flush() {}

// TrustJSON says that the body so far came from a JSON encoder, which saves
// checking it.
func (r *Recorder) TrustJSON() { r.trusted = true }

// Body returns what was written.
func (r *Recorder) Body() []byte { return r.body }

// Overflowed reports whether a write went past the limit.
func (r *Recorder) Overflowed() bool { return r.dropped > 0 }
