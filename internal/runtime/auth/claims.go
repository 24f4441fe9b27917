package auth

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

const (
	// clockSkew is how far ahead of ours an issuer's clock may run.
	clockSkew = 30 * time.Second
	// longestLifetime bounds every identity credential.
	longestLifetime = 24 * time.Hour
)

// claims are the members of a JWT's payload. Times are Unix seconds.
type claims struct {
	Issuer    string   `json:"iss"`
	Subject   string   `json:"sub"`
	Audience  names    `json:"aud"`
	IssuedAt  *float64 `json:"iat"`
	Expires   *float64 `json:"exp"`
	NotBefore float64  `json:"nbf"`
	Scope     names    `json:"scope"`
	Scp       names    `json:"scp"`
	// all has every member.
	all map[string]any
}

func parseClaims(payload []byte) (*claims, error) {
	var c claims
	all, err := jsonval.Decode(payload)
	if err != nil || json.Unmarshal(payload, &c) != nil {
		return nil, errors.New("the token's claims are malformed")
	}
	c.all, _ = all.(map[string]any)
	return &c, nil
}

// names is a JSON array of strings, or one string on its own.
type names []string

func (n *names) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() == '"' {
		*n = make(names, 1)
		return json.Unmarshal(text, &(*n)[0])
	}
	return json.Unmarshal(text, (*[]string)(n))
}

// text returns a claim if it is a string.
func (c *claims) text(name string) string {
	s, _ := c.all[name].(string)
	return s
}

// claimAt follows a dotted path. A name may have dots of its own, as a URL does.
func claimAt(v any, path string) any {
	members, _ := v.(map[string]any)
	if found := members[path]; found != nil {
		return found
	}
	for name, member := range members {
		if rest, ok := strings.CutPrefix(path, name+"."); ok {
			if found := claimAt(member, rest); found != nil {
				return found
			}
		}
	}
	return nil
}

// groups refuses a token whose groups cannot be read: without them its holder
// would slip past a forbid.
func (c *claims) groups(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	var groups names
	// An issuer leaves out a list that is too long, and says here where it is.
	if claimAt(c.all["_claim_names"], path) != nil {
		return nil, fmt.Errorf("the token refers elsewhere for its %s claim; have the issuer send a shorter list", path)
	}
	if json.Unmarshal(jsonval.Append(nil, claimAt(c.all, path)), &groups) != nil {
		return nil, fmt.Errorf("the token's %s claim is not a list of names", path)
	}
	return groups, nil
}

// checkTime refuses a token outside its life.
func (c *claims) checkTime(now time.Time) error {
	from := *c.IssuedAt - clockSkew.Seconds()
	// Many issuers copy iat into nbf, which then shares its allowance.
	if c.NotBefore > *c.IssuedAt {
		from = c.NotBefore
	}
	switch t := float64(now.UnixMilli()) / 1000; {
	case t < from:
		return errors.New("the token is not valid yet")
	case t >= *c.Expires:
		return errors.New("the token has expired")
	}
	return nil
}
