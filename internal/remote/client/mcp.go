package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/remote/toollist"
)

// lastWithInitialize is the newest protocol version that begins with initialize.
const lastWithInitialize = "2025-11-25"

// maxMessageBytes bounds one answer. Some servers list tens of megabytes.
const maxMessageBytes = 256 << 20

// A session is the path to an MCP server.
type session struct{ *mcp.ClientSession }

// connectMCP shakes hands over a transport from open, and lists the tools. It
// tries initialize first, since some older servers exit or stay silent on any
// other first message, and starts afresh if the server answers that with an error.
func connectMCP(ctx context.Context, open func(*tap) mcp.Transport) (*Client, error) {
	sdk := mcp.NewClient(&mcp.Implementation{Name: "lockstep", Version: program.Version()},
		&mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	cs, err := sdk.Connect(ctx, &tap{open: open}, &mcp.ClientSessionOptions{ProtocolVersion: lastWithInitialize})
	if answered(err) {
		if newer, again := sdk.Connect(ctx, &tap{open: open}, nil); again == nil {
			cs, err = newer, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the handshake failed: %w", plain(err))
	}
	s := session{cs}
	c := &Client{name: "the server", call: s.call, close: s.Close}
	hello := cs.InitializeResult()
	if info := hello.ServerInfo; info != nil {
		c.name, c.version = cmp.Or(info.Name, c.name), info.Version
	}
	c.list, err = s.listTools(ctx)
	if err != nil && (!answered(err) || hello.Capabilities != nil && hello.Capabilities.Tools != nil) {
		_ = s.Close()
		return nil, fmt.Errorf("listing the tools: %w", plain(err))
	}
	return c, nil
}

// answered reports whether err is the server's own objection to a message.
func answered(err error) bool {
	if e, ok := errors.AsType[*httpError](err); ok {
		return e.status == http.StatusBadRequest
	}
	_, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && !errors.Is(err, mcp.ErrConnectionClosed)
}

// plain strips the SDK's layers from a failure of HTTP.
func plain(err error) error {
	if e, ok := errors.AsType[*httpError](err); ok {
		return e
	}
	return err
}

func (s session) listTools(ctx context.Context) (*toollist.List, error) {
	return toollist.Read(func(cursor []byte) ([]byte, bool, error) {
		params := &mcp.ListToolsParams{Cursor: jsonval.String(cursor)}
		if cursor != nil && params.Cursor == "" {
			params.Cursor = emptyCursor + rand.Text()
		}
		page, err := capture(ctx, func(ctx context.Context) error {
			_, err := s.ListTools(ctx, params)
			return err
		})
		return page, answered(err), err
	})
}

func (s session) call(ctx context.Context, tool string, arguments jsontext.Value) (*Result, error) {
	result, err := capture(ctx, func(ctx context.Context) error {
		_, err := s.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		return err
	})
	if err != nil {
		return nil, plain(err)
	}
	return fromWire(result)
}
