package agree

import (
	"context"

	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/client"
	"github.com/lockstep/lockstep/internal/remote/toollist"
)

// OverMCP returns the side for an MCP server. If that is in search mode, calls
// go through its stand-in tools, and known says which of them are reads.
func OverMCP(name string, c *client.Client, known *toollist.List) Side {
	if c.List().Searched() {
		return Side{name, searched{c, known}}
	}
	return Side{name, c}
}

type searched struct {
	*client.Client
	known *toollist.List
}

func (s searched) Call(ctx context.Context, tool string, arguments any) (*client.Result, error) {
	// The server refuses a write here, so a tool that is not known is safe.
	standIn := wire.ToolCallRead
	if t, ok := s.known.Tool(tool); ok && !t.ReadOnly {
		standIn = wire.ToolCallWrite
	}
	return s.Client.Call(ctx, standIn, map[string]any{"name": tool, "arguments": arguments})
}
