package auth

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
)

const maxTokenBytes = 16 << 10

var (
	// These two are for tokens that belong to no configured issuer.
	errUnknownToken  = errors.New("the bearer token is not valid")
	errUnknownIssuer = errors.New("the token's issuer is not trusted")

	errUnknownKey = errors.New("the token is signed by an unknown key")
	errSignature  = errors.New("the token's signature is not valid")

	errNotAdmitted = fault.New(fault.NotAdmitted,
		"this identity is not admitted; ask the server's operator to admit it")
)

// An identity is what a token says, all of which stays true or false for as
// long as the server runs. Whatever can change is left to [Authenticator.identify].
type identity struct {
	issuer *issuer
	kid    string
	claims *claims
	// caller lacks its actor and its token.
	caller call.Caller
	// verifiedBy is the key that verified the signature, if one has.
	verifiedBy atomic.Pointer[key]
}

// identify checks a JWT. Only the parsing and the signature are ever skipped:
// time, key and admission are judged afresh on each call.
func (a *Authenticator) identify(ctx context.Context, token string, sum digest) (call.Caller, error) {
	id, known := a.verified.Get(sum)
	var err error
	if !known {
		if id, err = a.parse(token); err != nil {
			return call.Caller{}, err
		}
	}
	// Claims come before keys, so that a token which could never pass causes
	// no request to the issuer.
	now := time.Now()
	if err := id.claims.checkTime(now); err != nil {
		return call.Caller{}, err
	}
	roster, err := id.verify(ctx, token, false)
	if errors.Is(err, errUnknownKey) {
		roster, err = id.verify(ctx, token, true)
	}
	if err != nil {
		return call.Caller{}, err
	}
	if !known {
		a.verified.Add(sum, id)
	}

	if !roster.expires.IsZero() && !now.Before(roster.expires) {
		return call.Caller{}, unavailable("the list of admitted identities has expired")
	}
	principal, admitted := id.claims.Subject, true
	if roster.principals != nil {
		principal, admitted = roster.principals[principal]
	}
	if !admitted {
		return call.Caller{}, explained{errNotAdmitted, fmt.Sprintf("sub %q", id.claims.Subject)}
	}
	caller := id.caller
	caller.Actor, caller.Token = PrincipalPrefix+principal, token
	return caller, nil
}

// verify returns the roster that holds the key which signed the token.
func (id *identity) verify(ctx context.Context, token string, newer bool) (roster, error) {
	r, err := id.issuer.roster(ctx, newer)
	if err != nil {
		return r, err
	}
	key := r.keys.find(id.kid)
	if key == nil {
		return r, explained{errUnknownKey, fmt.Sprintf("kid %q", id.kid)}
	}
	if key == id.verifiedBy.Load() {
		return r, nil
	}
	jws, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return r, err
	}
	if !key.verifies(jws) {
		problem := errSignature
		if id.kid == "" || key.id == "" {
			problem = errUnknownKey // nothing else shows that a key without a name was replaced
		}
		return r, explained{problem, fmt.Sprintf("alg %s, kid %q", jws.Signatures[0].Header.Algorithm, id.kid)}
	}
	id.verifiedBy.Store(key)
	return r, nil
}

// parse reads a token and holds its claims to its issuer's rules. It does not
// verify the signature.
func (a *Authenticator) parse(token string) (*identity, error) {
	if len(a.issuers) == 0 {
		return nil, explained{errUnknownToken, "it is not one of the static tokens"}
	}
	if len(token) > maxTokenBytes {
		return nil, explained{errUnknownToken, fmt.Sprintf("it is over the limit of %d bytes", maxTokenBytes)}
	}
	jws, err := jose.ParseSignedCompact(token, algorithms)
	if other, ok := errors.AsType[*jose.ErrUnexpectedSignatureAlgorithm](err); ok {
		return nil, explained{errUnknownToken, fmt.Sprintf("alg %q is not one of %s", other.Got, algorithms)}
	}
	if err != nil {
		return nil, explained{errUnknownToken, "it is neither a static token nor a signed JWT"}
	}
	c, err := parseClaims(jws.UnsafePayloadWithoutVerification())
	if err != nil {
		return nil, err
	}
	issuer := a.issuers[c.Issuer]
	if issuer == nil {
		return nil, explained{errUnknownIssuer, fmt.Sprintf("iss %q", c.Issuer)}
	}
	if err := issuer.check(c); err != nil {
		return nil, err
	}
	id := &identity{issuer: issuer, kid: jws.Signatures[0].Header.KeyID, claims: c}
	id.caller, err = issuer.caller(c)
	return id, err
}
