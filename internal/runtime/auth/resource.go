package auth

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/fault"
)

// MetadataPrefix starts the paths of OAuth protected-resource metadata.
const MetadataPrefix = "/.well-known/oauth-protected-resource"

// Metadata returns the OAuth protected-resource metadata (RFC 9728) and the
// unescaped paths that serve it, or nil without OIDC.
func (a *Authenticator) Metadata() (paths []string, body []byte) {
	t := a.oidc
	if t == nil {
		return nil, nil
	}
	scopes := t.ScopesSupported
	if scopes == nil && t.ScopeCheck != checkNever {
		scopes = prefixed(t.ScopePrefix, slices.Compact(slices.Sorted(slices.Values(t.demanded))))
	}
	body, _ = json.Marshal(struct { // all of it was read as JSON
		Resource string   `json:"resource"`
		Servers  []string `json:"authorization_servers"`
		Scopes   []string `json:"scopes_supported,omitempty"`
		Methods  []string `json:"bearer_methods_supported"`
	}{t.Resource, []string{t.Issuer}, scopes, []string{"header"}})
	return slices.Compact([]string{MetadataPrefix, wellKnown(t.resource, MetadataPrefix).Path}), body
}

// Resource returns the OIDC resource identifier, or nil without OIDC. Like the
// Host and Origin that clients send, it leaves out a default port.
func (a *Authenticator) Resource() *url.URL {
	if a.oidc == nil {
		return nil
	}
	id := *a.oidc.resource
	id.Host = strings.TrimSuffix(id.Host, map[string]string{"https": ":443", "http": ":80"}[id.Scheme])
	return &id
}

func prefixed(prefix string, scopes []string) (names []string) {
	for _, scope := range scopes {
		names = append(names, prefix+scope)
	}
	return names
}

// wellKnown puts prefix between an identifier's host and its path.
func wellKnown(id *url.URL, prefix string) *url.URL {
	u := &url.URL{Scheme: id.Scheme, Host: id.Host, Path: prefix}
	if id.Path != "/" {
		u.Path, u.RawPath = prefix+id.Path, prefix+id.EscapedPath()
	}
	return u
}

// pointer is the parameter of a challenge that leads to the metadata.
func (t *oidcTrust) pointer() string {
	return `resource_metadata="` + wellKnown(t.resource, MetadataPrefix).String() + `"`
}

// challenge is bare without OIDC, as there is then no sign-in to point to.
func (a *Authenticator) challenge(tokenPresented bool) string {
	switch {
	case a.oidc == nil:
		return "Bearer"
	case tokenPresented:
		return "Bearer " + a.oidc.pointer() + `, error="invalid_token"`
	}
	return "Bearer " + a.oidc.pointer()
}

// InsufficientScope returns the refusal of a token that lacks some of the scopes.
// Its challenge has a client sign in again and ask for them. The Authenticator
// may be nil.
func (a *Authenticator) InsufficientScope(scopes []string) *fault.Error {
	pointer := ""
	if a != nil && a.oidc != nil {
		scopes, pointer = prefixed(a.oidc.ScopePrefix, scopes), ", "+a.oidc.pointer()
	}
	wanted := strconv.QuoteToASCII(strings.Join(scopes, " "))
	return fault.New(fault.Forbidden, "the token lacks a scope: this operation needs %s", wanted).
		WithHeader("WWW-Authenticate", `Bearer error="insufficient_scope", scope=`+wanted+pointer)
}
