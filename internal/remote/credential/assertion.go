package credential

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/runtime/auth"
)

const (
	assertionLife = time.Minute
	// clockSkew is by how much an upstream's clock may be behind.
	clockSkew = 5 * time.Second
)

// ReadKey reads the first private key of a PEM file. Its id is its thumbprint,
// so replicas agree on it.
func ReadKey(path string) (key jose.JSONWebKey, _ error) {
	text, err := textfile.Read(path, maxTokenBytes)
	if err != nil {
		return key, err
	}
	key = jose.JSONWebKey{Key: parsePrivateKey(text), Use: "sig"}
	algorithm, unusable := auth.AlgorithmOf(key.Public())
	thumbprint, err := key.Thumbprint(crypto.SHA256)
	if unusable != nil || err != nil {
		return key, fmt.Errorf("%s must hold an unencrypted PEM private key: ECDSA, Ed25519, or RSA of %d bits or more",
			path, auth.MinRSABits)
	}
	key.Algorithm, key.KeyID = string(algorithm), base64.RawURLEncoding.EncodeToString(thumbprint)
	return key, nil
}

// parsePrivateKey returns the first key in text, or nil.
func parsePrivateKey(text []byte) crypto.PrivateKey {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if key, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
			return key
		}
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key
		}
		if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			return key
		}
	}
	return nil
}

// Asserting returns a source of JWTs that hold claims, a JSON object, and last a minute.
func Asserting(key jose.JSONWebKey, claims []byte) *Source {
	return &Source{fetch: func(context.Context) (Token, error) {
		now := time.Now().Truncate(time.Second)
		expiry := now.Add(assertionLife)
		unique := jsonval.With(claims, "jti", jsonval.AppendString(nil, rand.Text()))
		signed, err := auth.SignJWT(key, unique, now.Add(-clockSkew), expiry)
		return Token{Value: signed}.until(expiry), err
	}}
}
