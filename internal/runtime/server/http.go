package server

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/files"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/auth"
	"github.com/lockstep/lockstep/internal/runtime/limits"
)

var (
	errNoRoute     = fault.New(fault.NotFound, "no such route")
	errUnavailable = fault.New(fault.ServiceUnavailable, "this API could not be loaded; see the server's log")
)

// ServeHTTP serves the routes, /mcp and the built-in paths.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.cfg.RequestIDs {
		r = withRequestID(w, r)
	}
	if err := s.catalog.Load().dispatch(w, r); err != nil {
		closeUnread(w, r)
		s.writeError(w, err)
	}
}

// closeUnread keeps net/http from reading a body before it sends a refusal.
func closeUnread(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	}
}

func (s *Server) writeError(w http.ResponseWriter, err *fault.Error) {
	if s.cfg.ErrorEncoder == nil {
		err.Write(w)
		return
	}
	shown := *err
	shown.Status, shown.Cause = err.HTTPStatus(), nil
	maps.Copy(w.Header(), err.Header)
	s.cfg.ErrorEncoder(w, &shown)
}

// dispatch answers a request, or returns the refusal of one that reached no operation.
func (c *catalog) dispatch(w http.ResponseWriter, r *http.Request) *fault.Error {
	if strings.HasPrefix(r.URL.Path, auth.MetadataPrefix) {
		if !slices.Contains(c.MetadataPaths, r.URL.Path) {
			return errNoRoute
		}
		return serveJSON(w, r, c.Metadata)
	}
	path, inside := strings.CutPrefix(r.URL.EscapedPath(), c.cfg.BasePath)
	m, within := c.mountAt(path)
	if m != nil && m.contract != nil && path != wire.PathMCP {
		w.Header()[surface.HeaderContract] = m.contract
		addSecondNames(w.Header(), m.Surface.HeaderPrefix)
	}
	r, conflict := c.withOwnHeaders(r, m)
	if conflict != nil {
		return conflict
	}
	switch {
	case c.writes.Closed():
		return limits.ErrStopping
	case path == pathKeys && c.publicKeys() != nil:
		return serveJSON(w, r, c.publicKeys())
	case !inside, path == wire.PathMCP && c.Authenticate == nil:
		return errNoRoute
	case path == wire.PathMCP:
		return c.serveMCP(w, r)
	case isApprovalsPath(path) && c.Authenticate != nil:
		return c.serveApprovals(w, r, path)
	case c.Authenticate == nil:
		// With no token to steal, a web page could otherwise reach any route.
		if err := c.checkBrowser(r); err != nil {
			return err
		}
	}
	switch {
	case path == wire.PathHealth && (m == nil || !m.ownPaths[r.Method+path]):
		health := jsonval.AppendString([]byte(`{"status":"ok","version":`), c.mcp.Surface.Version)
		return serveJSON(w, r, append(health, '}'))
	case m == nil && c.isUnavailable(path):
		return c.refuseUnrouted(r, errUnavailable)
	case m == nil:
		return c.refuseUnrouted(r, errNoRoute)
	case within == wire.PathDocument && !m.ownPaths[r.Method+within]:
		return c.serveDocument(w, r, m)
	}
	return c.serveRoute(w, r, m, within)
}

func (c *catalog) serveMCP(w http.ResponseWriter, r *http.Request) *fault.Error {
	caller, err := c.Authenticate(r)
	if err == nil {
		err = c.checkBrowser(r)
	}
	if err == nil {
		err = checkActor(r, caller)
	}
	if err != nil {
		return c.observe(r.Context(), &Exchange{Transport: "mcp", Caller: caller, Request: r, Refused: err})
	}
	if r.Header[files.Header] != nil {
		return c.serveWithFiles(w, r, caller)
	}
	return c.mcp.ServeHTTP(w, r, caller)
}

func (c *catalog) serveDocument(w http.ResponseWriter, r *http.Request, m *Mount) *fault.Error {
	// An upstream's document is not ours to publish.
	if m.Upstream != nil {
		caller, err := c.authenticate(r)
		if err == nil {
			err = checkActor(r, caller)
		}
		if err != nil {
			return err
		}
	}
	return serveJSON(w, r, m.document())
}

func serveJSON(w http.ResponseWriter, r *http.Request, body []byte) *fault.Error {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return notAllowed(r, []string{http.MethodGet, http.MethodHead})
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // a caller that has gone cannot be told
	return nil
}

func notAllowed(r *http.Request, methods []string) *fault.Error {
	allow := strings.Join(slices.Compact(slices.Sorted(slices.Values(methods))), ", ")
	refusal := fault.New(fault.MethodNotAllowed, "this path takes %s, not %.20s", allow, r.Method)
	return refusal.WithHeader("Allow", allow)
}
