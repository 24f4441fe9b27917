package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/redact"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/credential"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// maxRefusalBytes bounds how much of a refusal's body is read.
const maxRefusalBytes = 64 << 10

// MCP connects to a server's /mcp. The address is that URL or the service root.
// If nothing is there, the address is taken for the endpoint just as it stands.
func MCP(ctx context.Context, address string, opts Options) (*Client, error) {
	root, remote, err := opts.remote(address)
	if err != nil {
		return nil, err
	}
	connect := func(ctx context.Context, endpoint string) (*Client, error) {
		return connectMCP(ctx, func(t *tap) mcp.Transport {
			return &mcp.StreamableClientTransport{
				Endpoint:             endpoint,
				HTTPClient:           transport.Client(mcpTransport{remote, t}),
				DisableStandaloneSSE: true,
				MaxEventSize:         maxMessageBytes,
			}
		})
	}
	return opts.handshake(ctx, func(ctx context.Context) (*Client, error) {
		usual := root.String() + wire.PathMCP
		c, err := connect(ctx, usual)
		if address != usual && slices.Contains(notHere, StatusOf(err)) {
			if c, err := connect(ctx, address); err == nil {
				return c, nil
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", usual, err)
		}
		return c, nil
	})
}

var notHere = []int{
	http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

// remote returns the service root of an address, and a transport that adds the token.
func (o Options) remote(address string) (*url.URL, http.RoundTripper, error) {
	parse := transport.ParseBase
	if o.Token != "" {
		parse = credential.ParseURL
	}
	root, err := parse(strings.TrimRight(address, "/"))
	if err != nil {
		return nil, nil, fmt.Errorf("the server's address %w", err)
	}
	if o.Transport == nil {
		o.Transport = transport.Shared
	}
	return credential.ServiceRoot(*root), bearerTransport{o.Transport, o.Token}, nil
}

type bearerTransport struct {
	next  http.RoundTripper
	token string
}

func (t bearerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.token != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+t.token)
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, &httpError{error: err}
	}
	return resp, nil
}

// An mcpTransport states the protocol version, and keeps the body of a refusal,
// which the SDK reduces to the name of its status.
type mcpTransport struct {
	next http.RoundTripper
	tap  *tap
}

func (t mcpTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if version, _ := t.tap.version.Load().(string); version != "" {
		req = req.Clone(req.Context())
		req.Header.Set(wire.HeaderVersion, version)
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil || req.Method != http.MethodPost || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	refusal := readRefusal(resp)
	if _, err := jsonrpc.DecodeMessage(refusal.body); err != nil {
		return nil, refusal
	}
	resp.Body = io.NopCloser(bytes.NewReader(refusal.body))
	return resp, nil
}

// An httpError is a refusal by HTTP, before any tool or route was reached; or,
// with no status, the reason why HTTP brought no answer.
type httpError struct {
	error
	status int
	header http.Header
	body   []byte
}

func (e *httpError) Unwrap() error { return e.error }

func readRefusal(resp *http.Response) *httpError {
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusalBytes)) // the status alone says enough
	body = bytes.TrimSpace(redact.New([]string{tokenSent(resp)}).Body(body))
	// The message stays on one line, and cannot command a terminal.
	words := bytes.FieldsFunc(body, func(r rune) bool { return r == ' ' || !unicode.IsGraphic(r) })
	message := strings.TrimSuffix(fmt.Sprintf("HTTP %d: %.500s", resp.StatusCode, bytes.Join(words, []byte(" "))), ": ")
	return &httpError{errors.New(message), resp.StatusCode, resp.Header, body}
}

// tokenSent returns the bearer token that a response answers, whoever added it.
func tokenSent(resp *http.Response) string {
	if resp.Request == nil {
		return ""
	}
	return strings.TrimPrefix(resp.Request.Header.Get("Authorization"), "Bearer ")
}

// StatusOf returns the HTTP status with which a server refused to connect, or zero.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*httpError](err); ok {
		return e.status
	}
	return 0
}

// result words the refusal as a tool would.
func (e *httpError) result(write bool) *result.Result {
	rec := result.NewRecorder(len(e.body))
	defer rec.Release()
	maps.Copy(rec.Header(), e.header)
	rec.WriteHeader(e.status)
	_, _ = rec.Write(e.body) // it is within the limit
	return result.Written(rec, write && fault.MayHaveRun(e.status, e.body))
}
