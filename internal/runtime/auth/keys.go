package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"errors"
	"fmt"
	"slices"

	"github.com/go-jose/go-jose/v4"
)

// MinRSABits is the size of the smallest RSA key that is used.
const MinRSABits = 2048

var (
	rsaAlgorithms = []jose.SignatureAlgorithm{jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512}
	algorithms    = append([]jose.SignatureAlgorithm{jose.ES256, jose.ES384, jose.ES512, jose.EdDSA}, rsaAlgorithms...)
	curveUses     = map[string]jose.SignatureAlgorithm{"P-256": jose.ES256, "P-384": jose.ES384, "P-521": jose.ES512}
)

// A key verifies signatures.
type key struct {
	id         string
	algorithms []jose.SignatureAlgorithm
	public     crypto.PublicKey
}

func newKey(jwk jose.JSONWebKey) (*key, error) {
	k := &key{id: jwk.KeyID, public: jwk.Key}
	switch public := jwk.Key.(type) {
	case *rsa.PublicKey:
		if public.N.BitLen() < MinRSABits {
			return nil, fmt.Errorf("an RSA key needs at least %d bits", MinRSABits)
		}
		k.algorithms = rsaAlgorithms
	case *ecdsa.PublicKey:
		k.algorithms = []jose.SignatureAlgorithm{curveUses[public.Params().Name]}
	case ed25519.PublicKey:
		k.algorithms = []jose.SignatureAlgorithm{jose.EdDSA}
	default:
		return nil, errors.New("it is not a public RSA, EC or Ed25519 key")
	}
	if jwk.Use != "" && jwk.Use != "sig" {
		return nil, errors.New(`its use is not "sig"`)
	}
	if stated := jose.SignatureAlgorithm(jwk.Algorithm); stated != "" {
		if !slices.Contains(k.algorithms, stated) {
			return nil, fmt.Errorf("its alg is not one of %s", k.algorithms)
		}
		k.algorithms = []jose.SignatureAlgorithm{stated}
	}
	return k, nil
}

// AlgorithmOf returns the usual algorithm of a public key, if it is one that can be used.
func AlgorithmOf(public jose.JSONWebKey) (jose.SignatureAlgorithm, error) {
	k, err := newKey(public)
	if err != nil {
		return "", err
	}
	return k.algorithms[0], nil
}

func (k *key) verifies(jws *jose.JSONWebSignature) bool {
	if !slices.Contains(k.algorithms, jose.SignatureAlgorithm(jws.Signatures[0].Header.Algorithm)) {
		return false
	}
	_, err := jws.Verify(k.public)
	return err == nil
}

// A keySet is the keys of one issuer.
type keySet []*key

// newKeySet takes the keys of a file, all of which must be usable.
func newKeySet(jwks []jose.JSONWebKey) (keySet, error) {
	if len(jwks) == 0 {
		return nil, errors.New("keys is empty")
	}
	var keys keySet
	for i, jwk := range jwks {
		k, err := newKey(jwk)
		switch {
		case err != nil:
			return nil, fmt.Errorf("keys[%d]: %w", i, err)
		case k.id == "" && len(jwks) > 1:
			return nil, fmt.Errorf("keys[%d]: kid is required when there are several keys", i)
		case keys.find(k.id) != nil:
			return nil, fmt.Errorf("keys[%d]: kid %q is repeated", i, k.id)
		}
		keys = append(keys, k)
	}
	return keys, nil
}

// find returns the key that a token names, or nil. A lone key needs no name,
// in the set or in the token.
func (s keySet) find(kid string) *key {
	if len(s) == 1 && (kid == "" || s[0].id == "") {
		return s[0]
	}
	for _, k := range s {
		if k.id == kid && kid != "" {
			return k
		}
	}
	return nil
}
