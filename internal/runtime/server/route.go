package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/binding"
	"github.com/lockstep/lockstep/internal/runtime/limits"
)

// serveRoute takes a request through the chain. Path is the part within the API.
func (c *catalog) serveRoute(w http.ResponseWriter, r *http.Request, m *Mount, path string) *fault.Error {
	op, values, found := m.binder.Router.Match(r.Method, path)
	if !found {
		return c.refuseUnrouted(r, m.whyUnrouted(r, path))
	}
	x := &Exchange{Mount: m, Transport: "http", Request: r, catalog: c, route: op.Select(r), pathValues: values, out: w}
	defer x.releaseBytes()
	x.Caller, x.Refused = c.authenticate(r)
	unread := x.chooseByBody()
	if m.handlers[x.route.Index] == nil {
		x.Refused = cmp.Or(x.Refused, errNoRoute)
		return c.observe(r.Context(), x)
	}
	x.Operation = x.route.Operation
	if x.Operation.Rule.Public {
		x.Refused = unread // a credential, if it is good, still tells the handler who is calling
	} else if x.Refused == nil {
		x.Refused = cmp.Or(m.checkContract(r), checkActor(r, x.Caller), unread)
	}

	ctx, cancel := x.routeContext()
	defer cancel()
	switch err := c.chain(ctx, x); {
	case err == nil || x.refusalWritten && x.withheld == nil:
	case x.begun:
		// Half an answer must not pass for a whole one.
		panic(http.ErrAbortHandler)
	default:
		x.refuse(fault.From(err))
	}
	return nil
}

// chooseByBody settles which of the operations that share a route is meant. The
// chain depends on that, so the body is read here, under the chain's own bounds.
func (x *Exchange) chooseByBody() *fault.Error {
	mayRun := func(op *binding.Operation) bool { return x.Refused == nil || op.Rule.Public }
	if !slices.ContainsFunc(x.route.Sharing(), mayRun) {
		return nil
	}
	slots, refusal := x.takeSlot()
	if refusal != nil {
		return refusal
	}
	defer slots.Add(x.Account(), -1)
	body := &meteredBody{ReadCloser: x.Request.Body, x: x}
	x.Request = x.Request.WithContext(x.Request.Context())
	x.Request.Body = body
	x.route = x.route.BestFit(x.Request, x.pathValues, int64(x.catalog.cfg.MaxBodyBytes))
	body.x, x.holding = nil, 0 // binding counts the body afresh
	return body.refusal
}

// routeContext returns the context of a request by its route. A read ends with
// its caller. A write runs to completion, unless its answer turns out to have no end.
func (x *Exchange) routeContext() (context.Context, context.CancelFunc) {
	ctx := x.Mount.isolate(x.Request.Context())
	switch {
	case x.Operation.Stream:
		ctx, x.endStream = context.WithCancel(context.WithoutCancel(ctx))
		if x.Operation.ReadOnly {
			x.openStream()
		}
		return ctx, x.endStream
	case x.Operation.ReadOnly:
		timeout := limits.WithTimeout(ctx, x.catalog.cfg.RouteTimeout)
		return timeout, timeout.Cancel
	}
	return context.WithoutCancel(ctx), func() {}
}

// aboutTheAnswer holds the headers under which a refusal would be cached, saved or misread.
var aboutTheAnswer = []string{
	"Content-Length", "Content-Encoding", "Content-Range", "Content-Disposition", "Etag", "Last-Modified", "Expires",
}

// refuse writes a refusal in place of whatever head the handler had prepared.
func (x *Exchange) refuse(err *fault.Error) {
	header := x.out.Header()
	for name := range header {
		if slices.Contains(aboutTheAnswer, name) || x.withheld != nil && !isOwnHeader(name) {
			delete(header, name)
		}
	}
	if x.status != 0 {
		header.Set("Cache-Control", "no-store") // the handler's was for its own answer
	}
	if x.Input == nil {
		closeUnread(x.out, x.Request)
	}
	x.beginAnswer(err.HTTPStatus())
	x.catalog.writeError(x.out, err)
}

// isOwnHeader reports whether the server, and not a handler, sets a header of the response.
func isOwnHeader(name string) bool {
	return name == surface.HeaderContract || name == HeaderRequestID || strings.HasPrefix(name, "Access-Control-")
}

// whyUnrouted returns the refusal of a request that the router did not match.
func (m *Mount) whyUnrouted(r *http.Request, path string) *fault.Error {
	var methods []string
	for _, op := range m.binder.Router.Routes(path) {
		if m.handlers[op.Index] != nil {
			methods = append(methods, op.Method)
		}
	}
	if methods == nil || slices.Contains(methods, r.Method) { // the latter is a reserved path
		return errNoRoute
	}
	return notAllowed(r, methods)
}

// refuseUnrouted answers a request that has no enabled operation. Only callers
// with a credential learn which paths exist.
func (c *catalog) refuseUnrouted(r *http.Request, why *fault.Error) *fault.Error {
	caller, err := c.authenticate(r)
	return c.observe(r.Context(), &Exchange{Transport: "http", Caller: caller, Request: r, Refused: cmp.Or(err, why)})
}
