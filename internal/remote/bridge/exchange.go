package bridge

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/files"
	"github.com/lockstep/lockstep/internal/core/jsonval"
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

// exchange sends m in one POST and returns the server's result, or a [failure].
// There is no result for a message without an id.
func (b *bridge) exchange(ctx context.Context, m *message) (result []byte, err error) {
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
	risk := transport.ReadOnce
	if m.mayWrite {
		risk = transport.Write
	} else if m.method == methodCallTool {
		// The server may have been replaced since it listed the tool.
		req.Header[surface.HeaderIfReadOnly] = []string{"true"}
	}
	limit := b.MaxResultBytes
	if m.method == methodListTools {
		limit = max(limit, maxListBytes)
	}

	resp, err := b.Target.Send(req, token, risk)
	if err == nil {
		defer resp.Body.Close()
		switch contentType := wire.Essence(resp.Header.Get("Content-Type")); {
		case resp.StatusCode == http.StatusNotFound && req.Header[wire.HeaderSession] != nil && m.id != nil:
			return nil, b.renew(session)
		case resp.StatusCode/100 != 2:
			return nil, b.refusal(resp, m)
		case m.id == nil:
			return nil, nil
		case contentType == wire.MediaEventStream:
			if m.method == methodListen {
				wait.Stop()
			}
			result, err = b.readStream(ctx, resp.Body, limit)
		case contentType == files.Multipart:
			wait.Stop()
			result, err = m.download.receive(resp, limit)
		default:
			result, err = readAnswer(resp.Body, resp.ContentLength, limit)
		}
	}
	switch {
	case err == nil && m.method == methodInitialize:
		b.settle(m, resp.Header, result)
		return result, nil
	case err == nil || isFailure(err):
		return result, err
	case transport.Unsent(err):
		return nil, own(codeFailed, fault.New(fault.ServiceUnavailable, "cannot reach %s: %v", b.Target.Root, err))
	case errors.Is(context.Cause(ctx), errWaitPassed):
		return nil, m.lost(fault.DeadlineExceeded, "no answer came within %s", b.Wait)
	case errors.Is(err, errTooLarge):
		return nil, m.lost(fault.ResultTooLarge,
			"the answer is over the bridge's limit of %d bytes (--max-result-bytes)", limit)
	}
	return nil, m.lost(fault.ServiceUnavailable, "the answer was lost: %v", err)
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

func readAnswer(r io.Reader, length, limit int64) ([]byte, error) {
	body, err := readBody(r, length, limit)
	if err != nil {
		return nil, err
	}
	return parseAnswer(body)
}

// parseAnswer returns the result of a JSON-RPC response, or its error as a [failure].
func parseAnswer(body []byte) (result []byte, err error) {
	if !isObject(body) || jsonval.String(body, "jsonrpc") != "2.0" {
		return nil, errNoAnswer
	}
	err = errNoAnswer
	for name, value := range jsonval.Members(body) {
		if string(name) == "error" && kind(value) == '{' {
			return nil, &failure{text: value, relayed: true}
		} else if string(name) == "result" {
			result, err = value, nil
		}
	}
	return result, err
}

// readStream relays the server's own messages in an event stream, up to the answer.
func (b *bridge) readStream(ctx context.Context, stream io.Reader, limit int64) ([]byte, error) {
	var events sse.Splitter
	piece := make([]byte, 32<<10)
	for {
		n, err := stream.Read(piece)
		for lines := range events.Add(piece[:n]) {
			event := sse.Parse(lines).Data
			if result, err := parseAnswer(event); !errors.Is(err, errNoAnswer) {
				return result, err
			}
			method := jsonval.String(event, "method")
			if method == methodToolsChanged {
				b.known.Store(nil)
			}
			if method != "" && isObject(event) {
				b.write(ctx, b.Target.Known.Secrets().InData().JSON(event))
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
