package server

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// HeaderRequestID carries a call's id to its caller and its upstream. The id is
// always the server's own, so that no caller can make its calls pass for another's.
const HeaderRequestID = "X-Request-Id"

type requestIDKey struct{}

// withRequestID gives a request an id, and tells its caller.
func withRequestID(w http.ResponseWriter, r *http.Request) *http.Request {
	id := rand.Text()
	w.Header().Set(HeaderRequestID, id)
	return r.WithContext(context.WithValue(r.Context(), requestIDKey{}, id))
}

// requestID returns the id of a request, or a new one for a call that came by none.
func requestID(r *http.Request) string {
	if r != nil {
		if id, ok := r.Context().Value(requestIDKey{}).(string); ok {
			return id
		}
	}
	return rand.Text()
}

// identify is the first observer of a server that records its calls.
func identify(ctx context.Context, x *Exchange, next Next) error {
	if x.Message != nil {
		x.ID = x.Message.RequestID
	}
	if x.ID == "" {
		x.ID = requestID(x.Request)
	}
	x.Onward = http.Header{HeaderRequestID: {x.ID}}
	return next(ctx, x)
}

// Path returns the path of a call's route, with its values and without its
// query. A value that a refused tool call lacks stays {name}.
func (x *Exchange) Path() string {
	if x.Tool == nil {
		return x.Request.URL.EscapedPath()
	}
	if x.Operation == nil {
		return ""
	}
	base := x.catalog.cfg.BasePath + x.Mount.prefix()
	return base + wire.FillTemplate(x.Operation.Path, func(name string) string {
		i := slices.IndexFunc(x.Operation.Params, func(p surface.Param) bool {
			return p.In == surface.InPath && p.Name == name
		})
		if i < 0 || x.Input == nil || x.Input.Params[i] == nil {
			return "{" + name + "}"
		}
		escaped := url.PathEscape(jsonval.Text(x.Input.Params[i]))
		if slices.Contains(x.Operation.Spanning, name) {
			return strings.ReplaceAll(escaped, "%2F", "/")
		}
		return escaped
	})
}
