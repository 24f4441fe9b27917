// Package client calls a server's tools in the same way whichever path leads to
// it: in process, over its HTTP routes, over /mcp, or through a child's stdio.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/remote/toollist"
)

// DefaultHandshakeTimeout is the zero value of [Options.HandshakeTimeout].
const DefaultHandshakeTimeout = 15 * time.Second

// ErrHandshakeTimeout is in the chain of the error for a server that was too
// slow to say what it offers.
var ErrHandshakeTimeout = errors.New("the server did not finish its handshake")

// Options says how to reach a server in another process.
type Options struct {
	// Token is sent as a bearer token, and only over HTTPS or to loopback.
	Token string
	// Transport makes HTTP requests; nil means one that never sends a request twice.
	// Redirects are never followed.
	Transport http.RoundTripper
	// Env holds NAME=VALUE pairs that are added to a child's environment.
	Env []string
	// Stderr receives a child's standard error. Errors quote its end anyway.
	Stderr io.Writer
	// HandshakeTimeout bounds connecting and discovery; zero means 15 seconds.
	HandshakeTimeout time.Duration
}

// A Client holds the tools that one server offered when it connected. It is
// safe for concurrent use.
type Client struct {
	name, version string
	list          *toollist.List
	// call and close are those of the path to the server.
	call  func(ctx context.Context, tool string, arguments jsontext.Value) (*Result, error)
	close func() error
}

// Server returns the name and version that the server gave.
func (c *Client) Server() (name, version string) { return c.name, c.version }

// Tools returns what the server offers, in its order.
func (c *Client) Tools() []toollist.Tool { return slices.Clone(c.list.Tools) }

// List returns the server's whole tools/list result.
func (c *Client) List() *toollist.List { return c.list }

// Behind returns the client that one of package api's wraps.
func Behind(public io.Closer) *Client { return public.(interface{ self() *Client }).self() }

func (c *Client) self() *Client { return c }

// Close ends the connection, and a child process with it.
func (c *Client) Close() error { return c.close() }

// Call runs a tool. Arguments is nil, or what encoding/json makes an object of.
// The error is a [*NotOfferedError] if nothing was sent because the server has no such tool,
// and a [*RefusalError] if the server said no.
func (c *Client) Call(ctx context.Context, tool string, arguments any) (*Result, error) {
	offered, ok := c.list.Tool(tool)
	if !ok {
		e := &NotOfferedError{Server: c.name, Tool: tool}
		for _, t := range c.list.Tools {
			e.Offered = append(e.Offered, t.Name)
		}
		slices.Sort(e.Offered)
		return nil, e
	}
	object, err := json.Marshal(arguments)
	if err != nil {
		return nil, fmt.Errorf("the arguments of %s: %w", tool, err)
	}
	switch jsontext.Value(object).Kind() {
	case 'n':
		object = []byte("{}")
	case '{':
	default:
		return nil, fmt.Errorf("the arguments of %s are not a JSON object", tool)
	}
	if offered.ReadOnly {
		ctx = transport.WithKind(ctx, transport.ReadOnce)
	}
	r, err := c.call(ctx, tool, object)
	if refused, ok := errors.AsType[*httpError](err); ok && refused.status != 0 {
		r, err = fromResult(refused.result(!offered.ReadOnly))
	}
	switch {
	case err == nil && r.refused:
		return nil, newRefusal(tool, r)
	case err == nil:
		return r, nil
	case offered.ReadOnly || answered(err):
		return nil, fmt.Errorf("%s: %w", tool, err)
	}
	return nil, fmt.Errorf("%s may or may not have taken effect: %w", tool, err)
}

// A NotOfferedError says that a server does not have a tool.
type NotOfferedError struct {
	Server, Tool string
	// Offered names the tools that it does have, sorted.
	Offered []string
}

func (e *NotOfferedError) Error() string {
	const easilyRead = 20
	head := fmt.Sprintf("%s does not offer %q", e.Server, e.Tool)
	switch n := len(e.Offered); {
	case n == 0:
		return head + "; it offers no tools"
	case n > easilyRead:
		head += suggest.Hint(e.Tool, e.Offered)
	}
	return head + "; it offers: " + strings.Join(e.Offered, ", ")
}

// handshake runs connect under the time limit, and names a timeout as that.
func (o Options) handshake(ctx context.Context, connect func(context.Context) (*Client, error)) (*Client, error) {
	limit := o.HandshakeTimeout
	if limit <= 0 {
		limit = DefaultHandshakeTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w within %v", ErrHandshakeTimeout, limit))
	defer cancel()
	c, err := connect(ctx)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return c, err
}
