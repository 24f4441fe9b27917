package auth

import (
	"context"
	"errors"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const shortestSignedLifetime = time.Minute

// signedTrust is the content of the trust file of signed tokens.
type signedTrust struct {
	Version     int               `json:"version"`
	Issuer      string            `json:"issuer"`
	Audience    string            `json:"audience"`
	Keys        []jose.JSONWebKey `json:"keys"`
	GroupsClaim string            `json:"groups_claim,omitzero"`
	keys        keySet
}

func (t *signedTrust) validate() (err error) {
	switch {
	case t.Version != 1:
		return errVersion
	case t.Issuer == "":
		return errors.New("issuer is required")
	case t.Audience == "":
		return errors.New("audience is required")
	}
	t.keys, err = newKeySet(t.Keys)
	return err
}

func (t *signedTrust) issuer() *issuer {
	return &issuer{
		Audience: t.Audience, GroupsClaim: t.GroupsClaim, ScopeCheck: checkIfPresent,
		minLifetime: shortestSignedLifetime, maxLifetime: longestLifetime,
		roster: func(context.Context, bool) (roster, error) { return roster{keys: t.keys}, nil },
	}
}
