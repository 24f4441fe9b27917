package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"
)

// memoryBytes is how much of a load's text waits in memory.
const memoryBytes = 1 << 20

// A Progress is told how many bytes of a load have been read to be written, often.
type Progress func(read, total int64)

// received is a load's text, all of which has arrived.
type received struct {
	text       io.Reader
	read, size int64
	progress   Progress
	// rest is nil when the text is all in memory.
	rest *os.File
}

// receive reads data to its end before the write begins, so that a slow sender
// holds up no other writer. What does not fit in memory goes to a temporary file.
func receive(data io.Reader) (*received, error) {
	start, err := io.ReadAll(io.LimitReader(data, memoryBytes))
	r := &received{text: bytes.NewReader(start), size: int64(len(start))}
	if err != nil || len(start) < memoryBytes {
		return r, err
	}
	if r.rest, err = os.CreateTemp("", "graphd-load-"); err != nil {
		return nil, fmt.Errorf("a large load needs a temporary directory, which TMPDIR names: %w", err)
	}
	_ = os.Remove(r.rest.Name()) // so that a crash leaves nothing; where an open file must stay, Close removes it
	size, err := io.Copy(r.rest, data)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.text = io.MultiReader(r.text, io.NewSectionReader(r.rest, 0, size))
	r.size += size
	return r, nil
}

func (r *received) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	r.read += int64(n)
	if r.progress != nil {
		r.progress(r.read, r.size)
	}
	return n, err
}

func (r *received) Close() error {
	if r.rest == nil {
		return nil
	}
	defer os.Remove(r.rest.Name())
	return r.rest.Close()
}

func checkUTF8(line int, text []byte) {
	if !utf8.Valid(text) {
		lineStart(line).Fail("the text is not UTF-8; save it in that encoding")
	}
}
