// Package auth turns a request's bearer token into a caller. It knows static
// tokens, tokens signed with an operator's own key, and OIDC access tokens.
//
// No token appears in an error or a log line.
package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/base/logging"
	"github.com/lockstep/lockstep/internal/base/recent"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
)

// PrincipalPrefix starts the actor of every identity credential, and no other.
const PrincipalPrefix = "principal:"

// A Config names the credential sources. Any of them may be combined.
type Config struct {
	// Tokens maps actors to static tokens. Unless it is nil it is a source, even when empty.
	Tokens map[string]string
	// DataTokenTrust and OIDCTrust are the paths of trust files.
	DataTokenTrust, OIDCTrust string
	// Custom is the program's own source. It is asked about a request that has
	// no static token, and no token of a trusted issuer.
	Custom func(*http.Request) (call.Caller, error)
	// Scopes lists the OAuth scopes that operations demand, for the metadata.
	Scopes []string
	// Previous is the Authenticator that this one replaces, if any. What it has
	// learnt of the same issuer is kept.
	Previous *Authenticator
	// Logger hears why tokens, admission files and issuers fail. Nil means slog's default.
	Logger *slog.Logger
}

// An Authenticator checks credentials. It is safe for concurrent use.
type Authenticator struct {
	// static maps the digest of each static token to its actor. The time that a
	// lookup takes can tell only of digests, which say nothing of a token.
	static   atomic.Pointer[map[digest]string]
	issuers  map[string]*issuer
	verified recent.Map[digest, *identity]
	custom   func(*http.Request) (call.Caller, error)
	logger   *slog.Logger
	// oidc is nil without that source.
	oidc *oidcTrust
}

type digest = [sha256.Size]byte

// New reads the trust files and makes no connection. It returns nil when the
// configuration has no source.
func New(cfg Config) (*Authenticator, error) {
	if cfg.Tokens == nil && cfg.DataTokenTrust == "" && cfg.OIDCTrust == "" && cfg.Custom == nil {
		return nil, nil
	}
	a := &Authenticator{issuers: map[string]*issuer{}, custom: cfg.Custom, logger: cmp.Or(cfg.Logger, slog.Default())}
	if err := a.SetTokens(cfg.Tokens); err != nil {
		return nil, err
	}
	if cfg.DataTokenTrust != "" {
		var trust signedTrust
		if err := readFile(cfg.DataTokenTrust, &trust); err != nil {
			return nil, fmt.Errorf("signed-token trust: %w", err)
		}
		a.issuers[trust.Issuer] = trust.issuer()
	}
	if cfg.OIDCTrust != "" {
		if err := a.addOIDC(cfg); err != nil {
			return nil, fmt.Errorf("OIDC trust: %w", err)
		}
	}
	return a, nil
}

// Gives reports whether any of its callers can have claims, and groups. The
// Authenticator may be nil.
func (a *Authenticator) Gives() (claims, groups bool) {
	if a == nil {
		return false, false
	}
	for _, issuer := range a.issuers {
		claims, groups = true, groups || issuer.GroupsClaim != ""
	}
	return claims || a.custom != nil, groups || a.custom != nil
}

// Authenticate returns who sent r, without reading its body. A 401 carries its
// challenge and a 503 its Retry-After.
func (a *Authenticator) Authenticate(r *http.Request) (call.Caller, *fault.Error) {
	caller, err := a.bearer(r)
	if err == nil {
		return caller, nil
	}
	presented := !errors.Is(err, errNoToken)
	foreign := !presented || errors.Is(err, errUnknownToken) || errors.Is(err, errUnknownIssuer)
	if a.custom != nil && (foreign || len(a.issuers) == 0) {
		if caller, err = a.askCustom(r); err == nil {
			return caller, nil
		}
	}
	if presented {
		a.logRefusal(r.Context(), err)
	}
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok {
		refusal = fault.New(fault.Unauthorized, "%s", err)
	}
	if refusal.Status == http.StatusUnauthorized && refusal.Header.Get("WWW-Authenticate") == "" {
		refusal = refusal.WithHeader("WWW-Authenticate", a.challenge(presented))
	}
	return call.Caller{}, refusal
}

var (
	errNoToken    = errors.New("a bearer token is required")
	errCredential = errors.New("a valid credential is needed")
)

func (a *Authenticator) bearer(r *http.Request) (call.Caller, error) {
	values := r.Header["Authorization"]
	if len(values) > 1 {
		return call.Caller{}, errors.New("the request has more than one Authorization header")
	}
	scheme, token, _ := strings.Cut(cmp.Or(values...), " ")
	token = strings.TrimLeft(token, " ")
	if token == "" || !strings.EqualFold(scheme, "Bearer") {
		return call.Caller{}, errNoToken
	}
	var scratch [1024]byte // keeps the copy of most tokens off the heap
	sum := sha256.Sum256(append(scratch[:0], token...))
	if actor, ok := (*a.static.Load())[sum]; ok {
		return call.Caller{Actor: actor}, nil
	}
	return a.identify(r.Context(), token, sum)
}

// askCustom drops the text of a plain error, which may quote the credential.
func (a *Authenticator) askCustom(r *http.Request) (call.Caller, error) {
	caller, err := a.custom(r)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return call.Caller{}, refusal
	}
	if err != nil || caller.Actor == "" || caller.Actor == call.LocalActor {
		return call.Caller{}, explained{errCredential, "the program's Authenticator refused it"}
	}
	return caller, nil
}

// An explained error has a detail for the operator, which the caller is not told.
type explained struct {
	error
	detail string
}

func (e explained) Unwrap() error { return e.error }

func (a *Authenticator) logRefusal(ctx context.Context, err error) {
	attrs := []slog.Attr{slog.String("reason", logging.Clip(err.Error()))}
	if e, ok := errors.AsType[explained](err); ok {
		attrs = append(attrs, slog.String("detail", logging.Clip(e.detail)))
	}
	a.logger.LogAttrs(ctx, slog.LevelInfo, "token refused", attrs...)
}

// unavailable is the 503 for a token that cannot be judged just now.
func unavailable(message string) *fault.Error {
	return fault.New(fault.ServiceUnavailable, "%s", message).WithHeader("Retry-After", "5")
}
