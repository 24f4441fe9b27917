package upstreamauth

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/go-jose/go-jose/v4"

	"github.com/lockstep/lockstep/internal/base/recent"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/remote/credential"
)

// A perCaller gives each caller a credential of its own.
type perCaller struct {
	// identify returns all that a caller's credential depends on, which open makes it from.
	identify func(call.Caller) (string, error)
	open     func(identity string) *credential.Source
	callers  recent.Map[[sha256.Size]byte, *ownCredential]
}

// An ownCredential is one caller's. No other caller's answers are searched for it.
type ownCredential struct {
	source *credential.Source
	known  credential.Known
}

func (p *perCaller) find(identity string) *ownCredential {
	key := sha256.Sum256([]byte(identity))
	if own, ok := p.callers.Get(key); ok {
		return own
	}
	return p.callers.Add(key, &ownCredential{p.open(identity), credential.Known{Kept: keptTokens}})
}

func tokenOf(caller call.Caller) (string, error) {
	if caller.Token == "" {
		return "", fault.New(fault.Forbidden,
			"the actor %q has no signed or OIDC token to exchange for the upstream's", caller.Actor)
	}
	return caller.Token, nil
}

// ownClaims are those that an assertion does not take from the caller.
var ownClaims = []string{"iss", "sub", "aud", "iat", "nbf", "exp", "jti", "client_id"}

func (l loader) asserting(e entry) (_ *perCaller, err error) {
	if e.Key == "" {
		return nil, errors.New("the provider assertion needs `key: FILE`; make one with " +
			"`openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out FILE`")
	}
	for _, name := range e.Claims {
		if slices.Contains(ownClaims, name) {
			return nil, fmt.Errorf("claims: lockstep sets %q itself", name)
		}
	}
	var key jose.JSONWebKey
	for _, path := range append(e.OtherKeys, e.Key) {
		path = textfile.Resolve(l.dir, path)
		if l.upstream.Watch != nil {
			l.upstream.Watch(path)
		}
		if key, err = credential.ReadKey(path); err != nil {
			return nil, err
		}
		if l.keys.Key(key.KeyID) == nil {
			l.keys.Keys = append(l.keys.Keys, key.Public())
		}
	}
	if l.publicKeys, err = json.Marshal(l.keys); err != nil {
		return nil, err
	}
	issuer, audience := cmp.Or(e.Issuer, "lockstep"), cmp.Or(e.Audience, l.upstream.URL)
	claimsOf := func(caller call.Caller) (string, error) {
		claims := map[string]any{"iss": issuer, "aud": audience, "sub": caller.Actor}
		if caller.ClientID != "" {
			claims["client_id"] = caller.ClientID
		}
		for _, name := range e.Claims {
			if value, ok := caller.Claims[name]; ok {
				claims[name] = value
			}
		}
		return string(jsonval.Append(nil, claims)), nil
	}
	open := func(claims string) *credential.Source { return credential.Asserting(key, []byte(claims)) }
	return &perCaller{identify: claimsOf, open: open}, nil
}
