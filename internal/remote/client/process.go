package client

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/remote/toollist"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

// InProcess returns a client that calls a server directly, as the local actor.
// Closing it calls stop.
func InProcess(s *server.Server, stop func() error) (*Client, error) {
	listing := *s.Listing()
	listing.Search, listing.CallRead = false, false // nothing here needs to fit a model's context
	tools := map[string]*surface.Tool{}
	for _, t := range listing.Tools {
		tools[t.Name] = t
	}
	invoke := func(ctx context.Context, tool string, arguments jsontext.Value) (*Result, error) {
		r := s.Invoke(ctx, call.Caller{Actor: call.LocalActor}, tools[tool], arguments)
		if r.IsError && r.Status == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return fromResult(r)
	}
	return &Client{s.Surface().Name, s.Surface().Version, toollist.Of(listing.JSON()), invoke, stop}, nil
}
