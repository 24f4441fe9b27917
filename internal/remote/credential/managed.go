package credential

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/fault"
)

// OpenManaged checks e and returns a source of JWTs for e.Resource, all issued
// to one subject of one organization. If the credential is the stored token of
// slot, the JWTs are cached beside it for other processes.
func (e Exchange) OpenManaged(organization string, slot Slot) (*Source, error) {
	x, err := e.Open(slot.Home, slot)
	if err != nil {
		return nil, err
	}
	m := &managed{exchanger: x, slot: slot, organization: organization}
	if generation := x.credential.generation; generation != "" {
		key := sha256.Sum256(fmt.Appendf(nil, "%q %q", generation, e.Resource))
		m.cache = filepath.Join(slot.cacheDir(), fmt.Sprintf("%x.json", key[:16]))
	}
	return &Source{fetch: m.fetch, evict: m.evict, Advice: "a new token is obtained for the next request"}, nil
}

type managed struct {
	exchanger *Exchanger
	slot      Slot
	// cache is the file of the token for this generation and resource, if it has
	// one. Any failure there costs only another exchange, so none is reported.
	cache string

	// subject is that of the first token that passed.
	organization, subject string
	// changed is set for good once a token names another identity.
	changed error
}

func (m *managed) fetch(ctx context.Context) (Token, error) {
	if cached := m.readCache(); cached.usable() && m.changed == nil {
		if t, err := m.admit(cached); err == nil {
			return t, nil
		}
	}
	if m.changed != nil {
		return Token{}, m.changed
	}
	t, err := m.exchanger.fetch(ctx, "")
	if err == nil {
		t, err = m.admit(t)
	}
	if err == nil && m.cache != "" {
		m.writeCache(t)
	}
	return t, err
}

// admit checks the claims of t, and pins the first identity that passes. The
// signature is for the resource to verify.
func (m *managed) admit(t Token) (Token, error) {
	var claims struct {
		jwt.Claims
		Organization string `json:"org_id"`
	}
	parsed, err := jwt.ParseSigned(t.Value, anyAlgorithm)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil || claims.Subject == "" {
		return Token{}, fault.New(fault.Unauthorized, "the token endpoint's answer is not a JWT with a subject")
	}
	switch {
	case m.subject != "" && (claims.Subject != m.subject || claims.Organization != m.organization):
		m.changed = fault.New(fault.Unauthorized,
			"the profile's organization or principal has changed; restart to act as the new identity")
		return Token{}, m.changed
	case !claims.Audience.Contains(m.exchanger.Resource):
		return Token{}, fault.New(fault.Unauthorized, "the exchanged token's audience is not %s", m.exchanger.Resource)
	case claims.Organization != m.organization:
		return Token{}, fault.New(fault.Unauthorized, "the token is not of the organization %s", m.organization)
	}
	m.subject = claims.Subject
	if claims.Expiry != nil && !claims.Expiry.Time().Equal(t.expires) {
		t = t.until(claims.Expiry.Time())
	}
	return t, nil
}

var anyAlgorithm = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.HS256, jose.HS384, jose.HS512, jose.EdDSA, "none",
}

type cachedToken struct {
	Version   int       `json:"version"`
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	RenewAt   time.Time `json:"renew_at,omitzero"`
}

func (m *managed) readCache() Token {
	var cached cachedToken
	data, err := os.ReadFile(m.cache)
	if err != nil || json.Unmarshal(data, &cached) != nil || cached.Version != storeVersion {
		return Token{}
	}
	return Token{Value: cached.Token, expires: cached.ExpiresAt, renew: cached.RenewAt}
}

func (m *managed) writeCache(t Token) {
	// A credential that was removed or replaced must leave nothing behind.
	if stored, err := m.slot.Read(); err != nil || stored.Generation != m.exchanger.credential.generation {
		return
	}
	if data, err := json.Marshal(cachedToken{storeVersion, t.Value, t.expires, t.renew}); err == nil {
		_ = writePrivate(m.cache, data)
	}
}

// evict leaves alone a newer token that another process has cached.
func (m *managed) evict(value string) {
	if m.readCache().Value == value {
		_ = os.Remove(m.cache)
	}
}
