package server

import (
	"context"
	"errors"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/base/logging"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/binding"
	"github.com/lockstep/lockstep/internal/runtime/mcp"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

type tool struct {
	*binding.Tool
	mount *Mount
	// listed is the tool under the name that callers know.
	listed *surface.Tool
	// first stands for the operation of a call whose arguments choose none.
	first *binding.Operation
	// output is the published schema that an upstream is held to, or nil.
	output func() (*schema.Shape, error)
}

func (m *Mount) newTool(t, listed *surface.Tool) *tool {
	bound := &tool{Tool: m.binder.Tool(t), mount: m, listed: listed, first: m.binder.Operation(t.Routes[0].Operation)}
	if m.Upstream != nil && len(t.Output) > 0 {
		bound.output = sync.OnceValues(func() (*schema.Shape, error) { return m.binder.Schemas.Compile(t.Output) })
	}
	return bound
}

// Invoke runs one of the listing's tools within this process, through the same
// chain as any call. The limits of MCP do not apply, and the result keeps the
// fields that the document omits there.
func (s *Server) Invoke(ctx context.Context, caller call.Caller, t *surface.Tool, arguments []byte) *result.Result {
	if !t.ReadOnly {
		ctx = context.WithoutCancel(ctx)
	}
	origin := mcp.Origin{Caller: caller, Transport: inProcess}
	return s.catalog.Load().runTool(ctx, &mcp.Call{Origin: origin, Tool: t, Arguments: arguments})
}

const inProcess = "process"

// runTool takes a call through the chain.
func (c *catalog) runTool(ctx context.Context, tc *mcp.Call) (r *result.Result) {
	defer func() {
		if recover() != nil {
			c.cfg.Logger.Error("panic", "tool", tc.Tool.Name, "stack", string(debug.Stack()))
			r = result.Refusal(unconfirmed(tc.Tool))
		}
	}()
	t := c.tools[tc.Tool.Name]
	x := &Exchange{
		Mount: t.mount, Tool: t.listed, Transport: tc.Transport, Caller: tc.Caller, Request: tc.Request,
		catalog: c, route: t.first, Message: tc,
	}
	reading := result.Call{
		Tool: tc.Tool, Forwarded: t.mount.foreign(), Whole: tc.Transport == inProcess, Shape: tc.Shape,
	}
	defer x.releaseBytes()
	x.Refused = x.bindArguments(t, &reading)
	x.Operation = x.route.Operation

	if !reading.Whole {
		reading.Limit = c.cfg.MaxResultBytes
	}
	rec := reading.NewRecorder(tc.Progress)
	x.out = rec
	if tc.Divert != nil {
		x.out = tc.Divert(rec)
	}
	err := c.chain(ctx, x)
	if err != nil && !rec.Overflowed() && !x.refusalWritten && x.withheld == nil {
		if events := reading.Partial(rec, ctx.Err()); events != nil {
			return events
		}
	}
	switch write := !tc.Tool.ReadOnly; {
	case x.withheld != nil:
	case write && x.stillHandling():
		return result.Lost(x.status, "its handler is still running")
	case err == nil || rec.Overflowed():
		r = reading.Result(rec)
		if tc.Tasks && r.Status == http.StatusAccepted && !r.IsError && tc.Shape == nil {
			r.Job = x.jobAt(ctx, rec.Header().Get("Location"))
		}
		return r
	case write && x.status != 0 && !x.refusalWritten:
		return result.Lost(x.status, "its body broke off")
	case write && x.handled && errors.Is(err, errPanicked):
		err = unconfirmed(tc.Tool)
	}
	rec.Release()
	if r := x.approvalResult(); r != nil {
		return r
	}
	return c.encodeRefusal(fault.From(err))
}

var errNoTool = fault.New(fault.NotFound, "no such tool")

// observeUnknown records a call of a tool that is not offered, which may be a write that is switched off.
func (c *catalog) observeUnknown(ctx context.Context, from mcp.Origin, name string) (hint string) {
	tc := &mcp.Call{Origin: from, Tool: &surface.Tool{Name: logging.Clip(name)}}
	_ = c.observe(ctx, &Exchange{ // MCP has its own words for it
		Tool: tc.Tool, Transport: tc.Transport, Caller: tc.Caller, Request: tc.Request, Message: tc, Refused: errNoTool,
	})
	for _, m := range c.Mounts {
		if c.tools[name] == nil && slices.ContainsFunc(m.tools, func(t *tool) bool { return t.listed.Name == name }) {
			return "; it writes, and the server was started without " + c.cfg.Setting("Write", "write")
		}
	}
	return ""
}

// bindArguments reads a call's arguments, which choose its operation.
func (x *Exchange) bindArguments(t *tool, reading *result.Call) *fault.Error {
	if !x.Tool.ReadOnly && x.RequestHeader()[surface.HeaderIfReadOnly] != nil {
		return fault.New(fault.PreconditionFailed, "%s may write, and the call has %s; list the tools again",
			x.Tool.Name, surface.HeaderIfReadOnly)
	}
	if refusal := x.Hold(decodedSize(x.Message.Arguments)); refusal != nil {
		return refusal
	}
	in, err := t.FromArguments(x.Caller, x.Message.Arguments)
	if err == nil && t.output != nil {
		reading.Output, err = t.output()
	}
	if err == nil {
		x.Input, x.route, reading.Request = in, in.Route, &in.Request
		return nil
	}
	refusal := fault.From(err)
	if refusal.Cause != nil {
		x.catalog.cfg.Logger.Error("tool failed", "tool", x.Tool.Name, "error", refusal.Cause)
	}
	return refusal
}

// unconfirmed returns the refusal for a call that panicked.
func unconfirmed(t *surface.Tool) *fault.Error {
	if t.ReadOnly {
		return errInternal
	}
	refusal := fault.New(fault.OutcomeUnknown, "the write failed part way; read the target before sending it again")
	refusal.Status = http.StatusInternalServerError
	return refusal
}

// encodeRefusal gives a tool the body that the route would send.
func (s *Server) encodeRefusal(err *fault.Error) *result.Result {
	if s.cfg.ErrorEncoder == nil || err.Status == 0 || err.Code == fault.OutcomeUnknown {
		return result.Refusal(err)
	}
	rec := result.NewRecorder(s.cfg.MaxResultBytes)
	defer rec.Release()
	s.writeError(rec, err)
	encoded := result.Written(rec, err.Action == fault.Reconcile)
	encoded.Challenge = result.Refusal(err).Challenge
	return encoded
}
