package upstreamauth

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/core/redact"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/remote/credential"
)

type securityScheme = surface.SecurityScheme

// A placement is what the file says about where a credential goes.
type placement struct {
	// pinned is zero if each operation's own security decides.
	pinned   securityScheme
	prefix   *string
	username string
	// oauth is true for an access token, which is a bearer token wherever it goes.
	oauth bool
	// cookies is true for a session, which is a whole Cookie header.
	cookies bool
}

// A kind is a way to carry a credential. Of several that an operation accepts
// the lowest is used, as proxies and logs are least likely to keep it.
type kind int

const (
	kindBearer        kind = iota
	kindAuthorization      // an API key in the header Authorization
	kindHeader
	kindBasic
	kindOtherHTTP
	kindCookie
	kindQuery
	kindUnsupported
)

func kindOf(s securityScheme) kind {
	switch {
	case s.Type == "oauth2", s.Type == "openIdConnect", s.Scheme == "bearer":
		return kindBearer
	case s.Scheme == "basic":
		return kindBasic
	case s.Type == "http" && s.Scheme != "digest":
		return kindOtherHTTP
	case s.In == surface.InHeader && strings.EqualFold(s.Name, "Authorization"):
		return kindAuthorization
	case s.In == surface.InHeader:
		return kindHeader
	case s.In == surface.InCookie:
		return kindCookie
	case s.In == surface.InQuery:
		return kindQuery
	}
	return kindUnsupported
}

var bearer = securityScheme{Type: "http", Scheme: "bearer"}

// schemes holds a document's security schemes.
type schemes struct {
	byName map[string]securityScheme
	// fixedHeaders names the headers that every request has anyway.
	fixedHeaders []string
}

func (s *schemes) names() []string { return slices.Sorted(maps.Keys(s.byName)) }

// pin gives p the scheme that its entry names, and refuses what cannot work. A further
// credential of an actor must name one, or it would take the place of the first.
func (s *schemes) pin(p *placement, name string, further bool) error {
	p.pinned = s.byName[name]
	switch {
	case p.prefix != nil && !httpguts.ValidHeaderFieldValue(*p.prefix):
		return errors.New("prefix holds a control character")
	case strings.Contains(p.username, ":"):
		return errors.New("a username cannot hold a colon")
	case name == "" && further:
		return errors.New("each credential under `also` must name its scheme")
	case name == "" && p.username != "":
		p.pinned = securityScheme{Type: "http", Scheme: "basic"}
	case name == "":
	case p.pinned == securityScheme{}:
		return fmt.Errorf("the document has no security scheme %q%s", name, suggest.Hint(name, s.names()))
	case kindOf(p.pinned) == kindUnsupported:
		return fmt.Errorf("the security scheme %q is not one that a token can satisfy", name)
	case p.username != "" && kindOf(p.pinned) != kindBasic:
		return fmt.Errorf("username is for HTTP basic authentication, which the security scheme %q is not", name)
	}
	return nil
}

// fixed reports whether a fixed header satisfies scheme.
func (s *schemes) fixed(scheme securityScheme) bool {
	header := "Authorization"
	switch kindOf(scheme) {
	case kindHeader:
		header = scheme.Name
	case kindCookie:
		header = "Cookie"
	case kindQuery:
		return false
	}
	return slices.ContainsFunc(s.fixedHeaders, func(name string) bool { return strings.EqualFold(name, header) })
}

// needs returns the schemes of an alternative that take a credential. One that
// the document forgot to declare is taken for a bearer token.
func (s *schemes) needs(alternative map[string][]string) []securityScheme {
	var needed []securityScheme
	for _, name := range slices.Sorted(maps.Keys(alternative)) {
		if scheme := cmp.Or(s.byName[name], bearer); scheme.Type != "mutualTLS" {
			needed = append(needed, scheme)
		}
	}
	return needed
}

// among reports whether what satisfies one of others satisfies scheme.
func among(scheme securityScheme, others []securityScheme) bool {
	return slices.ContainsFunc(others, func(other securityScheme) bool {
		return other == scheme || kindOf(other) == kindBearer && kindOf(scheme) == kindBearer
	})
}

func (s *schemes) satisfied(needed, held []securityScheme) bool {
	missing := func(scheme securityScheme) bool { return !among(scheme, held) && !s.fixed(scheme) }
	return !slices.ContainsFunc(needed, missing)
}

// choose returns the scheme of each of an actor's credentials, so that they
// satisfy one whole alternative of op's security; ok is false if they cannot.
// The zero scheme means that a credential is not sent.
func (s *schemes) choose(all []*held, op *surface.Operation) (chosen []securityScheme, ok bool) {
	for _, h := range all {
		chosen = append(chosen, h.pinned)
	}
	var alternatives [][]securityScheme
	optional := false
	for _, alternative := range op.Security {
		if needed := s.needs(alternative); needed != nil {
			alternatives = append(alternatives, needed)
		} else {
			optional = true
		}
	}
	whole := func(needed []securityScheme) bool { return s.satisfied(needed, chosen) }
	switch {
	case all[0].cookies:
		return chosen, true
	case chosen[0] != securityScheme{}:
		// A scheme that op does not mention is the operator's correction of the document.
		mentioned := among(chosen[0], slices.Concat(alternatives...))
		return chosen, optional || !mentioned || slices.ContainsFunc(alternatives, whole)
	case alternatives == nil:
		for _, name := range s.names() {
			alternatives = append(alternatives, []securityScheme{s.byName[name]})
		}
		chosen[0] = cmp.Or(s.completing(alternatives, chosen), bearer)
		return chosen, true
	}
	chosen[0] = s.completing(alternatives, chosen)
	return chosen, optional || slices.ContainsFunc(alternatives, whole)
}

// completing returns the best scheme that makes an alternative whole along with
// those held, or the zero scheme.
func (s *schemes) completing(alternatives [][]securityScheme, held []securityScheme) securityScheme {
	var best securityScheme
	least := kindUnsupported
	for _, needed := range alternatives {
		for _, scheme := range needed {
			k := kindOf(scheme)
			if k < least && !among(scheme, held) && s.satisfied(needed, append(slices.Clip(held), scheme)) {
				best, least = scheme, k
			}
		}
	}
	return best
}

func (p placement) basic(token string) string {
	if p.username != "" {
		token = p.username + ":" + token
	}
	return base64.StdEncoding.EncodeToString([]byte(token))
}

const shortestSessionID = 12

// secrets returns the forms in which token could come back.
func (p placement) secrets(token credential.Token) []string {
	secrets := redact.Parts(token.Value)
	if p.cookies && strings.Contains(token.Value, ";") {
		// A login also sets preferences, such as a language.
		secrets = slices.DeleteFunc(secrets, func(value string) bool { return len(value) < shortestSessionID })
	}
	secrets = append(secrets, token.Value, token.Secret)
	if p.username != "" || strings.Contains(token.Value, ":") {
		secrets = append(secrets, p.basic(token.Value))
	}
	return secrets
}

// place puts token into req.
func (p placement) place(req *http.Request, scheme securityScheme, token string) {
	if p.cookies {
		req.Header.Set("Cookie", strings.Join(append([]string{token}, req.Header["Cookie"]...), "; "))
		return
	}
	k, prefix := kindOf(scheme), ""
	switch {
	case k == kindBasic:
		prefix, token = "Basic ", p.basic(token)
	case p.prefix != nil:
		prefix = *p.prefix
	case k == kindBearer, k == kindAuthorization && p.oauth:
		prefix = "Bearer "
	case k == kindOtherHTTP:
		prefix = scheme.Scheme + " "
	}
	switch value := prefix + token; k {
	case kindHeader:
		req.Header.Set(scheme.Name, value)
	case kindCookie:
		req.AddCookie(&http.Cookie{Name: scheme.Name, Value: value})
	case kindQuery:
		pair := url.QueryEscape(scheme.Name) + "=" + url.QueryEscape(value)
		req.URL.RawQuery = strings.TrimPrefix(req.URL.RawQuery+"&"+pair, "&")
	default:
		req.Header.Set("Authorization", value)
	}
}
