package forward

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/lockstep/lockstep/internal/core/redact"
	"github.com/lockstep/lockstep/internal/core/wire"
)

var (
	errCallerGone   = errors.New("the answer could not be passed on")
	errUnsearchable = errors.New(
		"the upstream's answer is withheld: it is encoded in a way that cannot be searched for the credential")
)

const pieceBytes = 64 << 10

var pieces = sync.Pool{New: func() any { return new([pieceBytes]byte) }}

// relay passes a response on, less the secrets. One of unknown length goes on
// piece by piece, as it arrives, and the head of a stream, which may stay quiet, goes at once.
func (x *exchange) relay(w http.ResponseWriter, resp *http.Response, stream bool) error {
	if resp.StatusCode < http.StatusOK {
		return fmt.Errorf("the upstream switched protocols with status %d", resp.StatusCode)
	}
	buffer := pieces.Get().(*[pieceBytes]byte)
	defer pieces.Put(buffer)
	var n int
	var last bool
	var err error
	if !stream {
		n, last, err = readFirst(resp, buffer[:])
	}
	if err != nil {
		return err
	}
	secrets := inCharset(x.secrets, wire.Charset(resp.Header.Get("Content-Type")))
	if !secrets.Empty() && compressed(resp, buffer[:n]) {
		return withhold(w, resp, secrets)
	}

	// The length of a large download is sent before it has all been searched.
	body := redact.Stream{Secrets: secrets, KeepLength: x.call.ByRoute && resp.ContentLength > pieceBytes}
	piece := body.Next(buffer[:n], last)
	if !secrets.Empty() && !body.KeepLength && (!last || len(piece) != n) {
		delete(resp.Header, "Content-Length")
	}
	writeHead(w, resp, secrets)
	for {
		if len(piece) > 0 {
			if _, err := w.Write(piece); err != nil {
				return errCallerGone
			}
		}
		if last || err != nil {
			return err
		}
		if resp.ContentLength < 0 {
			_ = http.NewResponseController(w).Flush() // not every writer can
		}
		first := n == 0
		n, last, err = readPiece(resp.Body, buffer[:])
		if first && !secrets.Empty() && compressed(resp, buffer[:n]) {
			return errUnsearchable
		}
		piece = body.Next(buffer[:n], last)
	}
}

// readFirst reads all of a body that is known to fit, and otherwise one piece.
func readFirst(resp *http.Response, buffer []byte) (n int, last bool, err error) {
	if resp.ContentLength <= 0 || resp.ContentLength > int64(len(buffer)) || resp.Body == http.NoBody {
		return readPiece(resp.Body, buffer)
	}
	n, err = io.ReadFull(resp.Body, buffer[:resp.ContentLength])
	return n, true, err
}

func readPiece(body io.Reader, buffer []byte) (n int, last bool, err error) {
	n, err = body.Read(buffer)
	if err == io.EOF { // a wrapped EOF is a body that was cut short
		return n, true, nil
	}
	return n, false, err
}

// inCharset returns the secrets as they are to be sought in text of the named charset.
func inCharset(secrets redact.Set, name string) redact.Set {
	if name == "" || strings.HasPrefix(name, "utf-") {
		return secrets // a set has these already
	}
	charset, err := htmlindex.Get(name)
	if err != nil {
		charset, _ = ianaindex.IANA.Encoding(name)
	}
	if charset == nil {
		return secrets
	}
	return secrets.InCharset(charset)
}

// compressed reports whether a body that starts with first is still packed:
// under a coding that the transport does not know, as UTF-7, or as gzip that is
// labelled as text.
func compressed(resp *http.Response, first []byte) bool {
	contentType := resp.Header.Get("Content-Type")
	isUTF7 := strings.Contains(strings.ToLower(contentType), "utf-7")
	if (resp.Header["Content-Encoding"] != nil || isUTF7) && resp.Body != http.NoBody {
		return true
	}
	if !bytes.HasPrefix(first, []byte("\x1f\x8b\x08")) {
		return false
	}
	return resp.StatusCode >= http.StatusMultipleChoices || wire.IsJSON(contentType) || wire.IsText(contentType)
}

// withhold answers for a body that cannot be searched. A refusal keeps its status.
func withhold(w http.ResponseWriter, resp *http.Response, secrets redact.Set) error {
	if resp.StatusCode < http.StatusMultipleChoices {
		return errUnsearchable
	}
	delete(resp.Header, "Content-Encoding")
	delete(resp.Header, "Content-Length")
	resp.Header.Set("Content-Type", "text/plain")
	writeHead(w, resp, secrets)
	_, _ = io.WriteString(w, errUnsearchable.Error()) // a caller that has gone cannot be told
	return nil
}

func writeHead(w http.ResponseWriter, resp *http.Response, secrets redact.Set) {
	header := w.Header()
	for name, values := range resp.Header {
		if !passes(name, resp.Header) || header[name] != nil || secrets.InName(name) {
			continue
		}
		if name != "Content-Length" {
			for i := range values {
				values[i] = secrets.Text(values[i])
			}
		}
		header[name] = values
	}
	if header["Content-Type"] == nil {
		header["Content-Type"] = nil // net/http would guess one
	}
	w.WriteHeader(resp.StatusCode)
}

// passes reports whether a response header is about the answer, as opposed to
// the upstream's connection, its session or its own origin.
func passes(name string, header http.Header) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Te", "Trailer",
		"Transfer-Encoding", "Upgrade", "Set-Cookie", "Set-Cookie2", "Alt-Svc", "Strict-Transport-Security":
		return false
	}
	for _, line := range header["Connection"] {
		for listed := range strings.SplitSeq(line, ",") {
			if strings.EqualFold(strings.TrimSpace(listed), name) {
				return false
			}
		}
	}
	return !strings.HasPrefix(name, "Access-Control-")
}
