package binding

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
)

// A spool keeps the large files of one multipart body on disk. They cannot be
// passed on as they arrive, since a field that breaks the schema may follow them.
type spool struct {
	file *os.File
	size int64
	// held counts the bytes of the files that stayed in memory.
	held int64
}

// keep reads a file. A small one comes back as its value. A large one goes to the
// disk, from which file then opens, and has its digest for a value.
func (s *spool) keep(content io.Reader, file *call.File) (value string, err error) {
	start, err := io.ReadAll(io.LimitReader(content, smallUpload-s.held+1))
	if err != nil || s.held+int64(len(start)) <= smallUpload {
		s.held += int64(len(start))
		return string(start), err
	}
	digest := sha256.New()
	n, err := io.Copy(io.MultiWriter(s, digest), io.MultiReader(bytes.NewReader(start), content))
	offset := s.size - n
	file.Size, file.Open = n, func() io.Reader { return io.NewSectionReader(s.file, offset, n) }
	return fmt.Sprintf("sha256:%x", digest.Sum(nil)), err
}

func (s *spool) Write(p []byte) (n int, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "lockstep-upload-"); err != nil {
			return 0, fault.From(err)
		}
		_ = os.Remove(s.file.Name()) // so that a crash leaves nothing; Windows refuses until it is closed
	}
	n, err = s.file.Write(p)
	s.size += int64(n)
	if err != nil {
		return n, fault.From(err)
	}
	return n, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()           // nothing will read it again
		_ = os.Remove(s.file.Name()) // as a rule it is gone already
	}
}
