// Package forward answers operations by passing them on to an upstream service.
//
// The upstream's request is rebuilt from the declared, validated values, so
// nothing else that a caller sent reaches it. Redirects are not followed, and a
// write is never sent twice.
package forward

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/redact"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/binding"
	"github.com/lockstep/lockstep/internal/runtime/limits"
)

// DefaultTimeout ends a hung exchange unless Config says otherwise.
const DefaultTimeout = 5 * time.Minute

// A Config describes an upstream.
type Config struct {
	// URL replaces the document's servers, base path included.
	URL string
	// Headers are set on every request.
	Headers []Header
	// Credentials, if set, gives each actor its own.
	Credentials Credentials
	// Timeout bounds an exchange, until it becomes a declared event stream on a route.
	Timeout time.Duration
	// Transport is nil unless the upstream needs one from [TLSFiles.Transport].
	Transport *transport.Transport
}

// Credentials gives each actor its own credential for the upstream.
type Credentials interface {
	// Apply adds the credential of req's caller to r. An error is the caller's answer.
	Apply(ctx context.Context, req *call.Request, r *http.Request) (Presented, error)
	// PublicKeys returns the JWK Set that verifies what Apply signs, or nil.
	PublicKeys() []byte
}

// Presented is what [Credentials] put in one request.
type Presented interface {
	// Answered takes note of the upstream's response, which may refuse or renew it.
	Answered(resp *http.Response)
	// Secrets returns what the caller must not see.
	Secrets() redact.Set
}

// An Upstream is a service that calls are passed on to.
type Upstream struct {
	cfg     Config
	base    *url.URL
	header  http.Header
	secrets redact.Set
}

// New returns an upstream. It opens no connection.
func New(cfg Config) (*Upstream, error) {
	base, err := transport.ParseBase(cfg.URL)
	if err != nil {
		return nil, fmt.Errorf("the upstream %w", err)
	}
	cfg.Timeout = cmp.Or(cfg.Timeout, DefaultTimeout)
	cfg.Transport = cmp.Or(cfg.Transport, transport.Shared)
	header := http.Header{}
	var secrets []string
	for _, h := range cfg.Headers {
		header.Add(h.Name, h.value)
		secrets = append(secrets, h.secrets()...)
	}
	return &Upstream{cfg: cfg, base: base, header: header, secrets: redact.New(secrets)}, nil
}

// Base returns the URL that the document's paths are under. It must not be changed.
func (u *Upstream) Base() *url.URL { return u.base }

// PublicKeys returns the JWK Set that verifies the assertions sent upstream, or nil.
func (u *Upstream) PublicKeys() []byte {
	if u.cfg.Credentials == nil {
		return nil
	}
	return u.cfg.Credentials.PublicKeys()
}

// HoldsCredential reports whether requests carry a secret of the server's.
// One too short to redact counts too.
func (u *Upstream) HoldsCredential() bool {
	return u.cfg.Credentials != nil || u.cfg.Transport.HasCertificate() ||
		slices.ContainsFunc(u.cfg.Headers, func(h Header) bool { return h.secret })
}

var (
	defaultAccept = []string{"application/json, */*;q=0.8"}
	userAgent     = []string{"lockstep"}
)

// Handler returns the handler of every operation.
func (u *Upstream) Handler(b *binding.Binder, inject func(*http.Request)) call.Handler {
	return func(caller context.Context, w http.ResponseWriter, req *call.Request) error {
		ctx, x := caller, exchange{Upstream: u, caller: caller, call: req, secrets: u.secrets}
		if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline) > u.cfg.Timeout {
			var cancel context.CancelCauseFunc
			ctx, cancel = context.WithCancelCause(ctx)
			defer cancel(nil)
			x.timeout = time.AfterFunc(u.cfg.Timeout, func() { cancel(context.DeadlineExceeded) })
			defer x.timeout.Stop()
		}
		r, err := b.NewRequest(ctx, u.base, req)
		if err != nil {
			return err
		}
		u.addHeaders(r, req)
		inject(r)
		if u.cfg.Credentials != nil {
			x.presented, err = u.cfg.Credentials.Apply(ctx, req, r)
			if handshake, failed := errors.AsType[*transport.TLSError](err); failed { // of a login
				return tlsFailure(handshake)
			}
			if err != nil {
				return err
			}
		}
		if err := x.run(w, r); err != nil {
			return x.explain(ctx, err)
		}
		return nil
	}
}

// An exchange is one call's request to the upstream, and its answer.
type exchange struct {
	*Upstream
	caller context.Context
	call   *call.Request
	// timeout is nil if the caller's own deadline is sooner.
	timeout   *time.Timer
	presented Presented
	secrets   redact.Set
}

func (x *exchange) run(w http.ResponseWriter, r *http.Request) error {
	kind := transport.Write
	if x.call.Operation.ReadOnly {
		kind = transport.Read
	}
	resp, err := x.cfg.Transport.Send(r, kind)
	if x.presented != nil {
		if err == nil {
			x.presented.Answered(resp)
		}
		x.secrets = x.secrets.With(x.presented.Secrets())
	}
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	declared := x.call.Operation.Stream
	if declared && x.call.ByRoute && x.timeout != nil && binding.IsEventStream(resp.StatusCode, resp.Header) {
		x.timeout.Stop()
	}
	open := resp.ContentLength < 0 && resp.StatusCode < http.StatusMultipleChoices
	return x.relay(w, resp, open && (declared || wire.IsStream(resp.Header.Get("Content-Type"))))
}

func (u *Upstream) addHeaders(r *http.Request, req *call.Request) {
	if r.Header["Accept"] == nil {
		r.Header["Accept"] = defaultAccept
		if req.Accept != "" && req.Accept != "*/*" {
			r.Header["Accept"] = []string{req.Accept}
		}
	}
	if r.Header["User-Agent"] == nil {
		r.Header["User-Agent"] = userAgent
	}
	cookies := r.Header["Cookie"]
	maps.Copy(r.Header, u.header)
	if fixed := u.header["Cookie"]; fixed != nil && cookies != nil {
		r.Header["Cookie"] = []string{strings.Join(fixed, "; ") + "; " + cookies[0]}
	}
	delete(r.Header, "Accept-Encoding") // the transport decodes only what it asked for itself
	if host := u.header["Host"]; host != nil {
		r.Host = host[0]
	}
	if req.Body != nil && req.Body.Stream == nil {
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(req.Body.Bytes)), nil }
	}
}

// explain words a failed exchange, whose context was ctx.
func (x *exchange) explain(ctx context.Context, err error) *fault.Error {
	var failure *fault.Error
	handshake, isTLS := errors.AsType[*transport.TLSError](err)
	switch {
	case !x.call.Operation.ReadOnly && !transport.Unsent(err):
		failure = fault.New(fault.OutcomeUnknown,
			"the write was sent, but the upstream's answer did not arrive; read the target before sending it again")
	case x.caller.Err() != nil:
		failure = limits.Interrupted(x.caller.Err())
	case ctx.Err() != nil:
		failure = fault.New(fault.DeadlineExceeded, "the upstream did not answer in time")
	case isTLS:
		failure = tlsFailure(handshake)
	case errors.Is(err, errUnsearchable):
		failure = fault.New(fault.BadGateway, "%v", errUnsearchable)
		failure.Action = fault.Fix
	default:
		failure = fault.New(fault.ServiceUnavailable, "the upstream could not be reached, or broke off")
	}
	if !errors.Is(x.caller.Err(), context.Canceled) && !errors.Is(err, errCallerGone) {
		failure.Cause = errors.New(x.secrets.Text(err.Error()))
	}
	return failure
}
