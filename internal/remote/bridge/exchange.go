package bridge

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/files"
	"github.com/lockstep/lockstep/internal/core/sse"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

const (
	// maxListBytes bounds a tools/list answer, which no server setting does.
	maxListBytes    = 64 << 20
	maxRefusalBytes = 64 << 10
)

var (
	errWaitPassed = errors.New("the wait has passed")
	errTooLarge   = errors.New("the answer is too large")
	errNoAnswer   = errors.New("the response holds no JSON-RPC answer")
)

// exchange sends m in one POST and returns the server's JSON-RPC answer, as one
// line's worth of members. There is none for a message without an id.
func (b *bridge) exchange(ctx context.Context, m *message, mayWrite bool) (object, error) {
	token, err := b.Target.Prepare(ctx)
	if err != nil {
		return nil, failureOf(err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	wait := time.AfterFunc(b.Wait, func() { cancel(errWaitPassed) })
	defer wait.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, b.Target.MCP, bytes.NewReader(m.body))
	if err != nil {
		return nil, err
	}
	session := b.session.Load()
	req.Header = m.header(session)
	if b.Files != nil {
		b.attach(req, m)
	}
	if m.method == methodCallTool && !mayWrite {
		// The server may have been replaced since it listed the tool.
		req.Header[surface.HeaderIfReadOnly] = []string{"true"}
	}
	limit := b.MaxResultBytes
	if m.method == methodListTools {
		limit = max(limit, maxListBytes)
	}

	kind := transport.ReadOnce
	if mayWrite {
		kind = transport.Write
	}

	var answer object
	resp, err := b.Target.Send(req, token, kind)
	if err == nil {
		defer resp.Body.Close()
		contentType := wire.Essence(resp.Header.Get("Content-Type"))
		switch {
		case resp.StatusCode == http.StatusNotFound && req.Header[wire.HeaderSession] != nil && m.id != nil:
			return nil, b.renew(session)
		case resp.StatusCode/100 != 2:
			return b.readRefusal(resp, m, mayWrite)
		case m.id == nil:
			return nil, nil
		case contentType == wire.MediaEventStream:
			if m.method == methodListen {
				wait.Stop()
			}
			answer, err = b.readStream(ctx, resp.Body, limit)
		case contentType == files.Multipart:
			wait.Stop()
			answer, err = m.download.receive(resp, limit)
		default:
			answer, err = readAnswer(resp.Body, resp.ContentLength, limit)
		}
	}
	switch {
	case err == nil:
		if m.method == methodInitialize {
			b.settle(m, resp.Header, answer)
		}
		return answer, nil
	case transport.Unsent(err):
		return nil, own(codeFailed, fault.New(fault.ServiceUnavailable, "cannot reach %s: %v", b.Target.Root, err))
	case errors.Is(context.Cause(ctx), errWaitPassed):
		return nil, lost(mayWrite, fault.DeadlineExceeded, "no answer came within %s", b.Wait)
	case errors.Is(err, errTooLarge):
		return nil, lost(mayWrite, fault.ResultTooLarge,
			"the answer is over the bridge's limit of %d bytes (--max-result-bytes)", limit)
	}
	return nil, lost(mayWrite, fault.ServiceUnavailable, "the answer was lost: %v", err)
}

// readRefusal passes on a JSON-RPC error, which from protocol 2026-07-28 comes
// under 400 or 404, and wraps any other body.
func (b *bridge) readRefusal(resp *http.Response, m *message, mayWrite bool) (object, error) {
	body, _ := readBody(resp.Body, resp.ContentLength, maxRefusalBytes) // the status stands without it
	f := b.refusal(resp, body, mayWrite)
	// The wrapping stays where it adds a challenge or a warning.
	if m.id != nil && f.status != http.StatusUnauthorized && f.data.get("effects") == nil {
		if answer := parseLine(body); isAnswer(answer) && answer.get("result") == nil {
			return answer, nil
		}
	}
	return nil, f
}

// readBody returns the whole body or none, as a part may end inside a token.
// A length of -1 is unknown.
func readBody(r io.Reader, length, limit int64) ([]byte, error) {
	if length > limit {
		return nil, errTooLarge
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(length, 0), DefaultMaxResultBytes)+bytes.MinRead))
	switch n, err := body.ReadFrom(io.LimitReader(r, min(limit, math.MaxInt64-1)+1)); {
	case err != nil:
		return nil, err
	case n > limit:
		return nil, errTooLarge
	}
	return body.Bytes(), nil
}

func readAnswer(r io.Reader, length, limit int64) (object, error) {
	body, err := readBody(r, length, limit)
	if err != nil {
		return nil, err
	}
	answer := parseLine(body)
	if !isAnswer(answer) {
		return nil, errNoAnswer
	}
	return answer, nil
}

// readStream relays the server's own messages in an event stream, up to the answer.
func (b *bridge) readStream(ctx context.Context, stream io.Reader, limit int64) (object, error) {
	var events sse.Splitter
	piece := make([]byte, 32<<10)
	for {
		n, err := stream.Read(piece)
		for lines := range events.Add(piece[:n]) {
			event := parseLine(sse.Parse(lines).Data)
			switch method := text(event.get("method")); {
			case isAnswer(event):
				return event, nil
			case method != "":
				if method == methodToolsChanged {
					b.known.Store(nil)
				}
				b.write(ctx, event)
			}
		}
		switch {
		case int64(len(events.Pending)) > limit:
			return nil, errTooLarge
		case errors.Is(err, io.EOF):
			return nil, errNoAnswer
		case err != nil:
			return nil, err
		}
	}
}

// parseLine returns a message from the server so that it fits on one line, or
// nil if it is no JSON object.
func parseLine(data jsontext.Value) object {
	if !isObject(data) {
		return nil
	}
	data = bytes.TrimSpace(data)
	if bytes.IndexByte(data, '\n') >= 0 || bytes.IndexByte(data, '\r') >= 0 {
		data = data.Clone()
		_ = data.Compact() // it is valid
	}
	return asObject(data)
}

func isAnswer(o object) bool {
	return text(o.get("jsonrpc")) == "2.0" && (o.get("result") != nil || o.get("error").Kind() == '{')
}
