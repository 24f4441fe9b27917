package server

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/binding"
)

// A Service is what a server is made of: one API without a name, or several with names.
type Service struct{ sources []Source }

// A Source reads an API, at start and again whenever one of its files changes.
type Source struct {
	// Name prefixes the API's routes and tools. It is empty for a server's only API.
	Name string
	// Load passes watch the path of each file that it depends on, also when it fails.
	Load func(watch func(path string)) (*API, error)
}

// An API is a surface together with what answers it: Handlers, Wrapped or Upstream.
type API struct {
	Surface *surface.Surface
	// Document returns the JSON to publish.
	Document func() []byte
	// Stale says why an earlier document is served, if one is.
	Stale error
	// Groups, if not nil, stands in for the server's own setting.
	Groups []string
	// Handlers is keyed by operation id.
	Handlers map[string]call.Handler
	// Wrapped is a handler that does its own routing and decoding.
	Wrapped  http.Handler
	Upstream Upstream
	// Lenient and IgnoreUnknownQuery are as in [binding.Options].
	Lenient, IgnoreUnknownQuery bool
}

// foreign reports whether requests go to code that was not generated from the surface.
func (a *API) foreign() bool { return a.Wrapped != nil || a.Upstream != nil }

// An Upstream is another service that answers every operation.
type Upstream interface {
	// Handler returns the handler of all operations. Inject adds the request's
	// id and trace context to a request's header.
	Handler(b *binding.Binder, inject func(*http.Request)) call.Handler
	// HoldsCredential reports whether its requests carry a secret.
	HoldsCredential() bool
	// Base returns the URL that the document's paths are under.
	Base() *url.URL
	// PublicKeys returns the JWK Set that verifies what it is sent, or nil.
	PublicKeys() []byte
}

// NewService returns the service of the given APIs.
func NewService(sources ...Source) Service { return Service{sources} }

// Generated returns the service that generated code declares. The surface of
// api is read from surfaceJSON when a server starts.
func Generated(surfaceJSON []byte, api API) Service {
	return NewService(Source{Load: func(func(string)) (*API, error) {
		loaded := api
		// The generator wrote it, so the check for duplicates can be saved.
		if err := json.Unmarshal(surfaceJSON, &loaded.Surface, jsontext.AllowDuplicateNames(true)); err != nil {
			return nil, fmt.Errorf("the generated surface is damaged; run go generate: %w", err)
		}
		if api.Wrapped != nil {
			for _, t := range loaded.Surface.Tools {
				t.Output = nil // it promises what the generated types guarantee
			}
		}
		return &loaded, nil
	}})
}

// Forwarded returns the service that passes calls on to an upstream.
func Forwarded(s *surface.Surface, document []byte, upstream Upstream) Service {
	return NewService(Source{Load: func(func(string)) (*API, error) {
		return &API{Surface: s, Document: func() []byte { return document }, Upstream: upstream}, nil
	}})
}

// Sources returns the APIs of a service.
func Sources(svc Service) ([]Source, error) {
	if len(svc.sources) == 0 {
		return nil, errors.New("the service is empty; make one with the generated NewService")
	}
	return svc.sources, nil
}

// Load returns the surface of a service's first API.
func Load(svc Service) (*surface.Surface, error) {
	sources, err := Sources(svc)
	if err != nil {
		return nil, err
	}
	api, err := sources[0].Load(func(string) {})
	if err != nil {
		return nil, err
	}
	return api.Surface, nil
}
