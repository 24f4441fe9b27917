package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/toollist"
	"github.com/lockstep/lockstep/internal/runtime/binding"
	"github.com/lockstep/lockstep/internal/runtime/mcp"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// routes is the path that turns each call into its route's request.
type routes struct {
	root      *url.URL
	transport http.RoundTripper
	api       *surface.Surface
	binder    *binding.Binder
	tools     map[string]*binding.Tool
	// caller holds the kind of credential, by which a tool may pick its route.
	caller call.Caller
}

// Routes connects to the HTTP routes of a server of api. It offers those of
// api's tools whose routes are in the document that the server publishes; or,
// to hold the server to api, all of them.
func Routes(ctx context.Context, address string, api *surface.Surface, all bool, opts Options) (*Client, error) {
	root, transport, err := opts.remote(address)
	if err != nil {
		return nil, err
	}
	p := &routes{root: root, transport: transport, api: api, binder: binding.New(api, false)}
	p.binder.Options = binding.Options{SkipFormats: true} // the server knows how strict it is
	return opts.handshake(ctx, func(ctx context.Context) (*Client, error) {
		tools, version, err := p.offered(ctx, all)
		if err != nil {
			return nil, fmt.Errorf("reading the server's %s: %w", wire.PathDocument, err)
		}
		p.tools = map[string]*binding.Tool{}
		for _, t := range tools {
			p.tools[t.Name] = p.binder.Tool(t)
		}
		listing := mcp.Listing{Tools: tools}
		return &Client{api.Name, version, toollist.Of(listing.JSON()), p.call, func() error { return nil }}, nil
	})
}

// offered also notes the kind of credential that the transport sends, which any answer shows.
func (p *routes) offered(ctx context.Context, all bool) (tools []*surface.Tool, version string, err error) {
	method := http.MethodGet
	if all {
		method = http.MethodHead
	}
	req, err := http.NewRequestWithContext(ctx, method, p.root.String()+wire.PathDocument, nil)
	if err != nil {
		return nil, "", err
	}
	resp, err := p.send(req)
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	// Signed and OIDC tokens are JWTs: three parts, of which the first encodes `{"`.
	token := tokenSent(resp)
	p.caller.Identity = strings.Count(token, ".") == 2 && strings.HasPrefix(token, "ey")
	switch {
	case all:
		return p.api.Tools, p.api.Version, nil
	case resp.StatusCode != http.StatusOK:
		return nil, "", readRefusal(resp)
	}
	document, err := io.ReadAll(io.LimitReader(resp.Body, maxMessageBytes))
	paths := jsonval.Get(document, "paths")
	if err != nil || paths == nil || !jsonval.Valid(document) {
		return nil, "", errors.New("it is not an OpenAPI document")
	}
	return p.toolsAmong(paths), jsonval.String(document, "info", "version"), nil
}

// toolsAmong returns the tools whose routes are all in a document's paths.
func (p *routes) toolsAmong(paths []byte) []*surface.Tool {
	served := map[string]bool{}
	for key, item := range jsonval.Members(paths) {
		path := string(key[:strings.IndexAny(string(key)+"?", "?#")])
		for _, operations := range [][]byte{item, jsonval.Get(item, "additionalOperations")} {
			for method := range jsonval.Members(operations) {
				served[strings.ToUpper(string(method))+path] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(p.api.Tools), func(t *surface.Tool) bool {
		return slices.ContainsFunc(t.Routes, func(r surface.Route) bool {
			op := p.binder.Operation(r.Operation)
			return !served[op.Method+op.Path]
		})
	})
}

func (p *routes) send(req *http.Request) (*http.Response, error) {
	if p.api.Contract != "" {
		req.Header.Set(surface.HeaderContract, p.api.Contract)
	}
	return p.transport.RoundTrip(req)
}

func (p *routes) call(ctx context.Context, name string, arguments jsontext.Value) (*Result, error) {
	tool := p.tools[name]
	in, err := tool.FromArguments(p.caller, arguments)
	if err == nil {
		err = in.Check()
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return fromResult(result.Refusal(refusal))
	} else if err != nil {
		return nil, err
	}
	req, err := p.binder.NewRequest(ctx, p.root, &in.Request)
	if err != nil {
		return nil, err
	}
	resp, err := p.send(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	rec := result.NewRecorder(maxMessageBytes)
	maps.Copy(rec.Header(), resp.Header)
	rec.WriteHeader(resp.StatusCode)
	if _, err := io.Copy(rec, resp.Body); err != nil && !rec.Overflowed() {
		return nil, fmt.Errorf("the answer, of status %d, broke off: %w", resp.StatusCode, err)
	}
	route := &Response{in.Operation, resp.StatusCode, resp.Header.Get("Content-Type"), slices.Clone(rec.Body())}
	reading := result.Call{Tool: tool.Tool, Request: &in.Request, Remote: true, Whole: true}
	r, err := fromResult(reading.Result(rec))
	if err == nil {
		r.Route = route
	}
	return r, err
}

// A Response is what a route sent, before it became a result.
type Response struct {
	Operation   *surface.Operation
	Status      int
	ContentType string
	Body        []byte
}
