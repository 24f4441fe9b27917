// Package textfile reads the small text files that configure a program.
package textfile

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file's text as UTF-8, honouring a byte-order mark. A file of
// more than limit bytes is an error. Errors name the file.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, fmt.Errorf("%s: the file is over the limit of %d bytes", path, limit)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Decode returns a stream's text as UTF-8, honouring a byte-order mark.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Resolve returns the path that a file in dir names. An empty one stays empty.
func Resolve(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// MaxPEMBytes bounds a file of certificates or keys.
const MaxPEMBytes = 4 << 20

// ReadKeyPair reads a certificate chain and its key, which may be in one file.
func ReadKeyPair(certPath, keyPath string) (tls.Certificate, error) {
	chain, chainErr := Read(certPath, MaxPEMBytes)
	key, keyErr := Read(keyPath, MaxPEMBytes)
	pair, err := tls.X509KeyPair(chain, key)
	if err = cmp.Or(chainErr, keyErr, err); err != nil {
		return pair, fmt.Errorf("%s, with the key in %s: %w", certPath, keyPath, err)
	}
	return pair, nil
}
