// Package stdio frames JSON-RPC messages on a pair of streams, one to a line,
// for the server and for the bridge.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

const bufferBytes = 64 << 10

// Read calls receive with each line that is not blank, trimmed, until in ends.
// Receive owns the line. One of more than limit bytes is cut a little past the
// limit, so it is still too long and its start can be read.
func Read(in io.Reader, limit int, receive func(line []byte)) error {
	reader := bufio.NewReaderSize(in, bufferBytes)
	var line []byte
	for {
		piece, err := reader.ReadSlice('\n')
		if len(line) <= limit {
			line = append(line, piece...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) <= limit {
			line = bytes.Trim(bytes.TrimPrefix(line, []byte("\ufeff")), " \t\r\n")
		}
		if len(line) > 0 {
			receive(line)
		}
		line = nil
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// A Writer writes whole lines. It is safe for concurrent use.
type Writer struct {
	mu  sync.Mutex
	out *bufio.Writer
}

// NewWriter returns a writer of lines to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(out, bufferBytes)} }

// WriteLine writes the pieces as one line, unless ctx has ended.
func (w *Writer) WriteLine(ctx context.Context, pieces ...[]byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil
	default:
	}
	for _, piece := range pieces {
		_, _ = w.out.Write(piece) // Flush reports the first error
	}
	_ = w.out.WriteByte('\n')
	return w.out.Flush()
}

// Requests runs the requests that an agent can cancel by id. The zero value has none.
type Requests struct {
	// Workers run the requests, and may be nil.
	Workers *Workers

	// cancels maps the *context.CancelFunc of each running request to its idKey.
	cancels sync.Map
}

// idKey is equal for two spellings of a string id, and never rounds a number.
func idKey(id []byte) string {
	if text := jsonval.Unquote(id); text != nil {
		return `"` + string(text)
	}
	return string(id)
}

// Go runs serve in a goroutine, under a context that [Requests.Cancel] can end.
func (r *Requests) Go(ctx context.Context, id []byte, serve func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	r.cancels.Store(&cancel, idKey(id))
	r.Workers.Go(func() {
		defer cancel()
		defer r.cancels.Delete(&cancel)
		serve(ctx)
	})
}

// Cancel ends the context of the requests that have the id, which is JSON text.
func (r *Requests) Cancel(id []byte) {
	wanted := idKey(id)
	for cancel, key := range r.cancels.Range {
		if len(id) > 0 && key == wanted {
			(*cancel.(*context.CancelFunc))()
		}
	}
}
