package value

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	base64Prefix   = "base64:"
	externalPrefix = "uri:"
)

// A Blob describes a stored cell that is not null: managed bytes, or else an
// external URI.
type Blob struct {
	// Digest is the hex SHA-256 of managed bytes, and empty for a URI.
	Digest string
	Size   int64
	URI    string
}

// Managed describes content.
func Managed(content []byte) Blob {
	return Blob{Digest: fmt.Sprintf("%x", sha256.Sum256(content)), Size: int64(len(content))}
}

// BlobOf describes a stored cell that is not null.
func BlobOf(v Value) Blob {
	cell, _ := v.(string)
	if uri, ok := strings.CutPrefix(cell, externalPrefix); ok {
		return Blob{URI: uri}
	}
	digest, digits, _ := strings.Cut(cell, ":")
	size, _ := strconv.ParseInt(digits, 10, 64) // written by Value
	return Blob{Digest: digest, Size: size}
}

// Value returns the stored form of b.
func (b Blob) Value() Value {
	if b.External() {
		return externalPrefix + b.URI
	}
	return b.Digest + ":" + strconv.FormatInt(b.Size, 10)
}

// External reports whether b is a URI.
func (b Blob) External() bool { return b.Digest == "" }

// ETag returns the quoted entity tag of managed bytes, or "" for a URI.
func (b Blob) ETag() string {
	if b.External() {
		return ""
	}
	return `"` + b.Digest + `"`
}

func parseBlob(text string) (Value, error) {
	encoded, managed := strings.CutPrefix(text, base64Prefix)
	if !managed {
		return Blob{URI: text}.Value(), nil
	}
	content, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil {
		return nil, errors.New("the text after base64: is not standard base64")
	}
	return content, nil
}

// appendBlob writes content as it is loaded, and a stored cell as its summary.
func appendBlob(dst []byte, v Value) []byte {
	if content, ok := v.([]byte); ok {
		dst = append(append(dst, '"'), base64Prefix...)
		return append(base64.StdEncoding.AppendEncode(dst, content), '"')
	}
	b := BlobOf(v)
	if b.External() {
		return append(AppendString(append(dst, `{"uri":`...), b.URI), '}')
	}
	return append(AppendString(fmt.Appendf(dst, `{"size":%d,"etag":`, b.Size), b.ETag()), '}')
}
