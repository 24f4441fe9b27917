package server

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
)

// HTTPRequest writes the validated input as its route's request, in one way for
// a route and a tool. It has the caller's own headers, but for those that could
// make it say more than validation and policy have seen.
func (x *Exchange) HTTPRequest(ctx context.Context) (*http.Request, error) {
	base := &url.URL{Path: x.catalog.cfg.BasePath + x.Mount.prefix()}
	r, err := x.Mount.binder.NewRequest(ctx, base, &x.Input.Request)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(r.URL.RawPath, "%2F") {
		r.URL.RawPath = "" // chi and echo hand over escaped values when there is one
	}
	r.Host = "localhost"
	r.Pattern = x.Operation.Method + " " + x.Operation.Path
	if from := x.Request; from != nil {
		r.Host, r.RemoteAddr, r.TLS = from.Host, from.RemoteAddr, from.TLS
		for name, values := range from.Header {
			if r.Header[name] == nil && x.passesOn(name) {
				r.Header[name] = slices.Clone(values)
			}
		}
		for _, cookie := range from.Cookies() {
			if !x.declares(surface.InCookie, cookie.Name) {
				r.AddCookie(cookie)
			}
		}
		x.copyQueryCredentials(r.URL)
	}
	maps.Copy(r.Header, x.Onward)
	r.RequestURI = r.URL.RequestURI()
	return r, nil
}

// passesOn reports whether a header of the caller's goes into the route's request.
func (x *Exchange) passesOn(name string) bool {
	switch name {
	case "Content-Type", "Content-Length", "Content-Encoding", "Cookie", "Expect", "Connection", "Upgrade":
		return false // the request is written afresh
	case "X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url":
		return false // a framework would route it to another operation
	case "Accept", "Accept-Encoding", "Range":
		return x.Tool == nil // a tool's answer is whole, and not compressed
	}
	aboutMessage := x.Tool != nil && (strings.HasPrefix(name, "Mcp-") || strings.HasPrefix(name, "If-"))
	return !aboutMessage && !x.declares(surface.InHeader, name)
}

func (x *Exchange) declares(in surface.Location, name string) bool {
	return slices.ContainsFunc(x.Operation.Params, func(p surface.Param) bool {
		return p.In == in && strings.EqualFold(p.Name, name)
	})
}

// copyQueryCredentials adds the keys that the document's security schemes put in the query.
func (x *Exchange) copyQueryCredentials(to *url.URL) {
	if x.Request.URL.RawQuery == "" {
		return
	}
	given, keys := x.Request.URL.Query(), url.Values{}
	for _, scheme := range x.Mount.Surface.Security {
		if scheme.In == surface.InQuery && !x.declares(surface.InQuery, scheme.Name) {
			keys[scheme.Name] = given[scheme.Name]
		}
	}
	to.RawQuery = strings.Trim(to.RawQuery+"&"+keys.Encode(), "&")
}
