package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/go-json-experiment/json"
)

const signatureSize = 16

// A bookmark is what a token or a cursor remembers. It names commits by id, as
// versions are used again after a backup is restored.
type bookmark struct {
	From string `json:"a,omitzero"`
	To   string `json:"b,omitzero"`
	// OlderBases go with From where two branches have several merge bases.
	OlderBases []string `json:"o,omitzero"`
	// Schema is a version that has the types and properties to compare, and Names one
	// that has their names. They keep the order of types the same from page to page.
	Schema int64 `json:"u,omitzero"`
	Names  int64 `json:"w,omitzero"`
	// Branches are those that a diff's sides were authorised on.
	Branches []string `json:"s,omitzero"`
	// Branch is the key of a feed's branch, and Left the commits its poll may still cover.
	// In a listing of held commits, Left is the next version.
	Branch int64    `json:"k,omitzero"`
	Left   int64    `json:"n,omitzero"`
	Next   position `json:"p,omitzero"`
}

// A purpose is a route and the arguments that a token is good for.
type purpose []string

func (g *Graph) sign(p purpose, payload []byte) []byte {
	mac := hmac.New(sha256.New, []byte(g.secret))
	for _, part := range append(purpose{g.opts.Name, string(payload)}, p...) {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return mac.Sum(nil)[:signatureSize]
}

func (g *Graph) seal(p purpose, b bookmark) string {
	payload, _ := json.Marshal(b) // it has only numbers, and texts that are UTF-8
	return base64.RawURLEncoding.EncodeToString(append(g.sign(p, payload), payload...))
}

// unseal reads a token; argument is its name in the request.
func (g *Graph) unseal(p purpose, argument, token string) (b bookmark) {
	raw, err := base64.RawURLEncoding.DecodeString(token)
	// Decoding forgives line breaks and stray bits, so several texts give one raw.
	exact := err == nil && base64.RawURLEncoding.EncodeToString(raw) == token
	if !exact || len(raw) < signatureSize || !hmac.Equal(raw[:signatureSize], g.sign(p, raw[signatureSize:])) {
		refuse("%s is not from this request: send it unchanged, to the same graph and route, "+
			"with the same branch and filters", argument)
	}
	fail(json.Unmarshal(raw[signatureSize:], &b))
	return b
}
