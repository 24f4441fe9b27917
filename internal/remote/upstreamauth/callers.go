package upstreamauth

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-jose/go-jose/v4"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/remote/credential"
)

// A perCaller returns all that a caller's credential depends on, and a way to make its source.
type perCaller func(call.Caller) (identity []byte, open func() *credential.Source, err error)

func exchanging(x *credential.Exchanger) perCaller {
	return func(caller call.Caller) ([]byte, func() *credential.Source, error) {
		if caller.Token == "" {
			return nil, nil, fault.New(fault.Forbidden,
				"the actor %q has no signed or OIDC token to exchange for the upstream's", caller.Actor)
		}
		return []byte(caller.Token), func() *credential.Source { return x.For(caller.Token) }, nil
	}
}

// ownClaims are those that an assertion does not take from the caller.
var ownClaims = []string{"iss", "sub", "aud", "iat", "nbf", "exp", "jti", "client_id"}

func (l loader) asserting(e entry) (perCaller, error) {
	if e.Key == "" {
		return nil, errors.New("the provider assertion needs `key: FILE`; make one with " +
			"`openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out FILE`")
	}
	for _, name := range e.Claims {
		if slices.Contains(ownClaims, name) {
			return nil, fmt.Errorf("claims: lockstep sets %q itself", name)
		}
	}
	var key *credential.Key
	for _, path := range append(e.OtherKeys, e.Key) {
		path = textfile.Resolve(l.dir, path)
		if l.upstream.Watch != nil {
			l.upstream.Watch(path)
		}
		var err error
		if key, err = credential.ReadKey(path); err != nil {
			return nil, err
		}
		l.keys[key.Public.KeyID] = key.Public
	}
	issuer, audience := cmp.Or(e.Issuer, "lockstep"), cmp.Or(e.Audience, l.upstream.URL)
	return func(caller call.Caller) ([]byte, func() *credential.Source, error) {
		claims := map[string]any{"iss": issuer, "aud": audience, "sub": caller.Actor}
		if caller.ClientID != "" {
			claims["client_id"] = caller.ClientID
		}
		for _, name := range e.Claims {
			if value, ok := caller.Claims[name]; ok {
				claims[name] = json.RawMessage(jsonval.Append(nil, value))
			}
		}
		text, err := json.Marshal(claims)
		return text, func() *credential.Source { return key.For(claims) }, err
	}, nil
}

func (l loader) publishKeys() (err error) {
	var set jose.JSONWebKeySet
	for _, id := range slices.Sorted(maps.Keys(l.keys)) {
		set.Keys = append(set.Keys, l.keys[id])
	}
	if set.Keys != nil {
		l.publicKeys, err = json.Marshal(set)
	}
	return err
}
