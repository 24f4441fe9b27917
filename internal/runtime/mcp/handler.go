// Package mcp speaks the Model Context Protocol, statelessly, over HTTP and
// over stdio.
//
// It answers requests for tools and resources itself, from the text of the
// message. The official SDK answers the rest, such as the handshake, and words
// the errors about versions and headers.
package mcp

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/result"
	"github.com/lockstep/lockstep/internal/runtime/search"
	"github.com/lockstep/lockstep/internal/runtime/state"
)

// A Config is what a Handler serves.
type Config struct {
	// Surface gives the server's name, instructions and resources.
	Surface *surface.Surface
	Listing Listing
	// Execute runs one of Listing.Tools.
	Execute func(context.Context, *Call) *result.Result
	// Unknown, if set, is told of a call of any other tool, and may give a hint.
	Unknown func(ctx context.Context, from Origin, tool string) (hint string)
	// Permitted returns the test of which of Listing.Tools a caller is shown, in
	// lists, searches and descriptions, with their resources. Where it or its
	// result is nil, all are. A call of any other still reaches Execute.
	Permitted func(call.Caller) func(*surface.Tool) bool

	// NewRequestID, if set, names each message, given the request that carried it or nil.
	NewRequestID func(*http.Request) string
	// Hold, if set, is told the size of each reply that is being written over HTTP.
	Hold func(caller call.Caller, size int) (release func())

	// State keeps tasks.
	State state.Store

	MaxRequestBytes, MaxResultBytes, MaxBatch int

	Logger *slog.Logger
}

// A Call asks for one execution.
type Call struct {
	Origin
	Tool *surface.Tool
	// ForResource is true when the result is to be the content of a resource.
	ForResource bool
	// Arguments is JSON that nothing has checked, and may be empty.
	Arguments []byte
	// Shape, if set, is the part of the result that is wanted.
	Shape *result.Shape
	// Progress, if set, gives the events that a stream has sent while the call runs.
	Progress *result.Progress
	// Divert, if set, takes a download out of the response before it is recorded.
	Divert func(http.ResponseWriter) http.ResponseWriter

	// exchange is set if the call's result is the whole reply to it.
	exchange *exchange
}

// A Handler answers MCP messages. It is safe for concurrent use.
type Handler struct {
	Config
	// tools holds every tool that may run, and listed those called by name.
	tools, listed map[string]*surface.Tool
	// modernMeta is the _meta member of a modern result.
	modernMeta []byte
	exchanges  sync.Pool

	// What follows is made on first use, so that a server starts at once.
	list      func() *encodedList
	index     func() *search.Index
	resources func() []resource
	sdk       func() *sdkServer
}

// NewHandler returns a handler for cfg.
func NewHandler(cfg Config) *Handler {
	h := &Handler{Config: cfg, tools: byName(cfg.Listing.Tools), listed: byName(cfg.Listing.listed())}
	h.modernMeta = metaMember(map[string]any{sdk.MetaKeyServerInfo: h.implementation()})
	h.exchanges.New = func() any { return &exchange{handler: h} }
	h.list = sync.OnceValue(h.encodeList)
	h.index = sync.OnceValue(func() *search.Index { return search.New(cfg.Listing.Tools, cfg.Surface) })
	h.resources = sync.OnceValue(h.offeredResources)
	h.sdk = sync.OnceValue(h.newSDK)
	return h
}

func byName(tools []*surface.Tool) map[string]*surface.Tool {
	named := make(map[string]*surface.Tool, len(tools))
	for _, t := range tools {
		named[t.Name] = t
	}
	return named
}

func (h *Handler) callTool(ctx context.Context, x *exchange) {
	name := jsonval.Unquote(x.name)
	c := &Call{Origin: x.Origin, Tool: h.listed[string(name)], Arguments: x.arguments, exchange: x}
	if c.Tool == nil {
		x.fail(jsonrpc.CodeInvalidParams, h.unknown(ctx, c, string(name), h.Listing.listed()), nil)
		return
	}
	var r *result.Result
	if isBuiltin(c.Tool) {
		r = h.unwrap(ctx, c)
	}
	if r == nil {
		r = h.Execute(ctx, c)
	}
	defer r.Release()
	if (r.Later != nil || r.Job != nil) && h.startTask(ctx, x, c, r) {
		return
	}
	if !x.replied {
		h.appendResult(x, c, r)
	}
}

// unknown words the refusal of a name that is not among some tools.
func (h *Handler) unknown(ctx context.Context, c *Call, name string, among []*surface.Tool) string {
	hint := h.viewOf(c.Caller).hint(name, among)
	if h.Unknown != nil && c.Tool != describeTool {
		hint = cmp.Or(h.Unknown(ctx, c.Origin, name), hint)
	}
	if c.Tool == nil && h.tools[name] != nil {
		hint = "; call it through " + wire.ToolCallRead + " or " + wire.ToolCallWrite
	}
	return fmt.Sprintf("unknown tool %.80q%s", name, hint)
}

// appendResult completes the reply to a call.
func (h *Handler) appendResult(x *exchange, c *Call, r *result.Result) {
	if !h.interrupt(x, r) {
		x.reply = h.fit(c, r).AppendMembers(x.reply)
		h.complete(x)
	}
}
