package auth

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// defaultParty is the issuer and the audience of a trust file that is told neither.
const defaultParty = "lockstep"

// A Signer makes signed tokens. It is the content of a key file.
type Signer struct {
	Version  int             `json:"version"`
	Issuer   string          `json:"issuer"`
	Audience string          `json:"audience"`
	Key      jose.JSONWebKey `json:"key"`
}

// GenerateKey writes a new private key to keyPath, which must not exist, and
// adds its public half to the trust file at trustPath, which it makes if need
// be. An empty issuer or audience means that of the trust file. It returns the
// key's id.
func GenerateKey(keyPath, trustPath, issuer, audience string) (kid string, err error) {
	trust := &signedTrust{}
	if err := readFile(trustPath, trust); errors.Is(err, fs.ErrNotExist) {
		trust = &signedTrust{Version: 1, Issuer: cmp.Or(issuer, defaultParty), Audience: cmp.Or(audience, defaultParty)}
	} else if err != nil {
		return "", err
	}
	if cmp.Or(issuer, trust.Issuer) != trust.Issuer || cmp.Or(audience, trust.Audience) != trust.Audience {
		return "", fmt.Errorf("%s is for issuer %q and audience %q; name another trust file",
			trustPath, trust.Issuer, trust.Audience)
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	kid = strings.ToLower(rand.Text()[:12])
	jwk := jose.JSONWebKey{Key: private, KeyID: kid, Algorithm: string(jose.ES256), Use: "sig"}
	if err := createFile(keyPath, &Signer{1, trust.Issuer, trust.Audience, jwk}, 0o600); err != nil {
		return "", err
	}

	// The rename keeps the keys already trusted safe from a failed write.
	trust.Keys = append(trust.Keys, jwk.Public())
	next := trustPath + "." + jwk.KeyID
	if err = createFile(next, trust, 0o644); err == nil {
		err = os.Rename(next, trustPath)
	}
	if err != nil {
		_, _ = os.Remove(next), os.Remove(keyPath) // nothing trusts the key, so nothing is lost
		return "", err
	}
	return jwk.KeyID, nil
}

func createFile(path string, doc document, mode fs.FileMode) error {
	text, err := json.Marshal(doc, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(append(text, '\n'))
	return errors.Join(err, f.Close())
}

// ReadSigner reads a key file that [GenerateKey] wrote.
func ReadSigner(path string) (*Signer, error) {
	var s Signer
	return &s, readFile(path, &s)
}

func (s *Signer) validate() error {
	if s.Version != 1 {
		return errVersion
	}
	if _, ok := s.Key.Key.(*ecdsa.PrivateKey); !ok {
		return errors.New("key is not a private EC key")
	}
	return nil
}

// Sign returns a token for the actor principal:<subject>, valid from now, with
// further claims. Their values are JSON data.
func (s *Signer) Sign(subject string, lifetime time.Duration, further map[string]any) (string, error) {
	if lifetime < shortestSignedLifetime || lifetime > longestLifetime {
		return "", program.Usagef("a token's lifetime must be between 1m and 24h, not %s", lifetime)
	}
	claims := map[string]any{"iss": s.Issuer, "sub": subject, "aud": s.Audience}
	for name, value := range further {
		if claims[name] != nil || name == "iat" || name == "exp" {
			return "", program.Usagef("the claim %s comes from the key, the subject or the lifetime", name)
		}
		claims[name] = value
	}
	now := time.Now().Truncate(time.Second)
	return SignJWT(s.Key, jsonval.Append(nil, claims), now, now.Add(lifetime))
}

// SignJWT adds the times to claims, a JSON object, and signs it. A key that states no algorithm is for ES256.
func SignJWT(private jose.JSONWebKey, claims []byte, issued, expires time.Time) (string, error) {
	claims = jsonval.With(claims, "iat", strconv.AppendInt(nil, issued.Unix(), 10))
	claims = jsonval.With(claims, "exp", strconv.AppendInt(nil, expires.Unix(), 10))
	key := jose.SigningKey{Algorithm: cmp.Or(jose.SignatureAlgorithm(private.Algorithm), jose.ES256), Key: private}
	signer, err := jose.NewSigner(key, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	jws, err := signer.Sign(claims)
	if err != nil {
		return "", err
	}
	return jws.CompactSerialize()
}
