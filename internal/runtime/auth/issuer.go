package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/core/call"
)

// A scopeCheck says which tokens are held to the scopes that operations demand.
type scopeCheck string

const (
	checkAlways    scopeCheck = "always"
	checkIfPresent scopeCheck = "if_present"
	checkNever     scopeCheck = "never"
)

// An issuer is one source of identity credentials: what its tokens must say, and
// how that is read. The tags are those of an OIDC trust file.
type issuer struct {
	Audience    string     `json:"audience"`
	GroupsClaim string     `json:"groups_claim"`
	ScopeCheck  scopeCheck `json:"scope_check"`
	ScopePrefix string     `json:"scope_prefix"`
	// Organization, unless empty, is the value of OrganizationClaim.
	Organization      string `json:"organization"`
	OrganizationClaim string `json:"organization_claim"`

	soleAudience bool
	// clientAsAudience lets client_id stand in for a missing aud.
	clientAsAudience         bool
	minLifetime, maxLifetime time.Duration
	// oauth is true for OAuth access tokens, which name a client and may be delegated.
	oauth bool
	// roster returns the keys and admissions in force. With newer, the keys at
	// hand have failed a token, which is a reason to look for others.
	roster func(ctx context.Context, newer bool) (roster, error)
}

// A roster is what an issuer's tokens are judged by. It never changes.
type roster struct {
	keys keySet
	// principals maps the admitted subjects to ids. Nil admits every subject
	// under its own name.
	principals map[string]string
	// expires is zero for a roster that lasts.
	expires time.Time
}

func (i *issuer) check(c *claims) error {
	audience := c.Audience
	if audience == nil && i.clientAsAudience {
		audience = names{c.text("client_id")}
	}
	switch {
	case !slices.Contains(audience, i.Audience):
		detail := fmt.Sprintf("want %q, got %q", i.Audience, audience)
		return explained{errors.New("the token is for another audience"), detail}
	case i.soleAudience && len(audience) > 1:
		return errors.New("the token has more than one audience")
	case c.Subject == "":
		return errors.New("the token has no sub claim")
	case c.IssuedAt == nil || c.Expires == nil:
		return errors.New("the token needs both iat and exp claims")
	case i.oauth && c.all["act"] != nil:
		return errors.New("delegated tokens, with an act claim, are not accepted")
	case i.oauth && c.text("token_use") == "id":
		return errors.New("the token is an ID token; send the access token")
	case i.Organization != "" && c.text(cmp.Or(i.OrganizationClaim, "org_id")) != i.Organization:
		return errors.New("the token is for another organization")
	}
	least, most := i.minLifetime.Seconds(), i.maxLifetime.Seconds()
	if life := *c.Expires - *c.IssuedAt; life < least || life > most {
		return fmt.Errorf("the token's lifetime is not between %.0f and %.0f seconds", least, most)
	}
	return nil
}

// caller returns all that the claims say of a caller. Its actor depends on admission.
func (i *issuer) caller(c *claims) (call.Caller, error) {
	groups, err := c.groups(i.GroupsClaim)
	caller := call.Caller{Identity: true, Scopes: i.scopes(c), Groups: groups, Claims: c.all}
	if i.oauth {
		// Okta names the client in cid, and Entra's version 1 tokens in appid.
		caller.ClientID = cmp.Or(c.text("client_id"), c.text("azp"), c.text("cid"), c.text("appid"))
	}
	return caller, err
}

// scopes is nil for a token that is not held to scopes.
func (i *issuer) scopes(c *claims) []string {
	if i.ScopeCheck == checkNever || i.ScopeCheck == checkIfPresent && c.Scope == nil && c.Scp == nil {
		return nil
	}
	scopes := []string{}
	for scope := range strings.FieldsSeq(strings.Join(slices.Concat(c.Scope, c.Scp), " ")) {
		scopes = append(scopes, strings.TrimPrefix(scope, i.ScopePrefix))
	}
	return slices.Clip(scopes)
}
