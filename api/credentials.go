package api

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/auth"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

// loadTokens puts the static tokens in force. It returns nil for a server that takes none.
func (s *Server) loadTokens(watch func(path string)) (tokens map[string]string, err error) {
	o := &s.opts
	// Whoever started a server on stdio is its only caller.
	if o.Stdio || o.TokensFile == "" && len(o.Tokens) == 0 {
		return nil, nil
	}
	if o.TokensFile == "" {
		return o.Tokens, nil
	}
	watch(o.TokensFile)
	if tokens, err = auth.ReadTokens(o.TokensFile); err != nil {
		return nil, err
	}
	maps.Copy(tokens, o.Tokens)
	if a := s.files.trust.Current; a != nil {
		return tokens, a.SetTokens(tokens)
	}
	if len(tokens) == 0 {
		return nil, fmt.Errorf("%s: there are no tokens", o.TokensFile)
	}
	return tokens, nil
}

// loadTrust returns nil for a server that has no source of credentials.
func (s *Server) loadTrust(watch func(path string)) (*auth.Authenticator, error) {
	o, previous := &s.opts, s.files.trust.Current
	mounts, _ := s.files.mounts()
	cfg := auth.Config{
		Tokens: s.files.tokens.Current, Scopes: server.Scopes(mounts), Previous: previous, Logger: o.Logger,
	}
	if o.Authenticator != nil && (!o.Stdio || o.inProcess) {
		cfg.Custom = func(r *http.Request) (call.Caller, error) {
			caller, err := o.Authenticator(r)
			return caller.internal(), err
		}
	}
	if !o.Stdio {
		cfg.DataTokenTrust, cfg.OIDCTrust = o.DataTokenTrust, o.OIDCTrust
		watch(o.DataTokenTrust)
		watch(o.OIDCTrust)
	}
	a, err := auth.New(cfg)
	if err != nil || previous == nil {
		return a, err
	}
	// The policy in force may restrict a group, which tokens would no longer be in.
	_, hadGroups := previous.Gives()
	if _, hasGroups := a.Gives(); hadGroups && !hasGroups {
		if _, err := s.policyUnder(a, watch); err != nil {
			return nil, fmt.Errorf("without groups_claim: %w", err)
		}
	}
	return a, nil
}

func (s *Server) credentials() server.Credentials {
	o, a := &s.opts, s.files.trust.Current
	c := server.Credentials{
		AllowedHosts: slices.Clip(o.AllowedHosts), AllowedOrigins: slices.Clip(o.AllowedOrigins),
		InsufficientScope: a.InsufficientScope,
	}
	if a == nil {
		if o.Stdio {
			c.Authenticate = func(*http.Request) (call.Caller, *fault.Error) { return call.Caller{}, errUnauthorized }
		}
		return c
	}
	c.Authenticate = a.Authenticate
	c.MetadataPaths, c.Metadata = a.Metadata()
	if resource := a.Resource(); resource != nil {
		c.AllowedHosts = append(c.AllowedHosts, resource.Host)
		c.AllowedOrigins = append(c.AllowedOrigins, resource.Scheme+"://"+resource.Host)
	}
	return c
}

var errUnauthorized = fault.New(fault.Unauthorized, "a valid credential is needed").
	WithHeader("WWW-Authenticate", "Bearer")

// warnOfCredentials warns of settings that do less than they seem to.
func (s *Server) warnOfCredentials() {
	o := &s.opts
	if o.Unauthenticated && s.files.trust.Current != nil {
		o.Logger.Warn(o.setting("Unauthenticated", "unauthenticated") + " has no effect: credentials are configured")
	}
	unscoped := s.files.tokens.Current != nil || o.DataTokenTrust != "" && !o.Stdio
	if unscoped && server.Scopes(s.files.policy.Current.mounts) != nil {
		o.Logger.Warn("the document's OAuth scopes are unenforced for static tokens, and signed ones with no scopes")
	}
}

// checkUnauthenticated refuses a server without credentials that would be open by mistake.
func (o *Options) checkUnauthenticated(mounts []*server.Mount) error {
	hasPolicy := o.Policy != PolicyFiles{}
	for _, resources := range o.Resources {
		for _, files := range resources {
			hasPolicy = hasPolicy || files != PolicyFiles{}
		}
	}
	holdsSecret := slices.ContainsFunc(mounts, func(m *server.Mount) bool {
		return m.Upstream != nil && m.Upstream.HoldsCredential()
	})
	sources := "set Options.Tokens, DataTokenTrust, OIDCTrust or Authenticator"
	if o.flagged {
		sources = "set LOCKSTEP_BEARER_TOKEN, --data-token-trust or --oidc-identity-trust"
	}
	open := o.setting("Unauthenticated", "unauthenticated")
	host, _, _ := net.SplitHostPort(o.Listen)
	switch {
	case hasPolicy:
		return fmt.Errorf("a policy needs credentials: %s", sources)
	case !o.Unauthenticated:
		return fmt.Errorf("no credentials: %s; or use %s, or %s", sources, o.setting("Stdio", "stdio"), open)
	case holdsSecret && !wire.IsLoopback(host):
		return fmt.Errorf("%s with an upstream credential must listen on loopback", open)
	}
	return nil
}
