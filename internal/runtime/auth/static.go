package auth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/core/call"
)

const (
	envToken      = "LOCKSTEP_BEARER_TOKEN"
	envTokensJSON = "LOCKSTEP_BEARER_TOKENS_JSON"
	envTokensFile = "LOCKSTEP_BEARER_TOKENS_FILE"

	maxTokensFileBytes = 16 << 20
)

// StaticTokens returns the actors and tokens that the LOCKSTEP_BEARER_TOKEN*
// variables give, or the file that they name. Neither is set when none of them is.
func StaticTokens(lookupEnv func(string) (string, bool)) (tokens map[string]string, file string, err error) {
	var name, value string
	for _, candidate := range []string{envToken, envTokensJSON, envTokensFile} {
		v, ok := lookupEnv(candidate)
		if !ok {
			continue
		}
		if name != "" {
			return nil, "", fmt.Errorf("%s and %s are both set; keep one", name, candidate)
		}
		name, value = candidate, v
	}
	switch {
	case name == "":
		return nil, "", nil
	case strings.TrimSpace(value) == "":
		return nil, "", fmt.Errorf("%s is empty", name)
	case name == envToken:
		return map[string]string{"default": value}, "", nil
	case name == envTokensJSON:
		if tokens, err = parseTokens(name, []byte(value)); err == nil && len(tokens) == 0 {
			return nil, "", fmt.Errorf("%s: there are no tokens", name)
		}
		return tokens, "", err
	}
	return nil, value, nil
}

// ReadTokens reads a file of static tokens. It may have none, once the last is revoked.
func ReadTokens(path string) (map[string]string, error) {
	text, err := textfile.Read(path, maxTokensFileBytes)
	if err != nil {
		return nil, fmt.Errorf("static tokens: %w", err)
	}
	return parseTokens(path, text)
}

// parseTokens keeps the decoder's messages to itself: they quote the input.
func parseTokens(source string, text []byte) (map[string]string, error) {
	var tokens map[string]string
	err := json.Unmarshal(text, &tokens)
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, fmt.Errorf("%s: an actor is named twice", source)
	case err != nil || tokens == nil:
		return nil, fmt.Errorf(`%s: want a JSON object of the form {"actor": "token"}`, source)
	}
	return tokens, nil
}

// SetTokens replaces the static tokens. After an error the old ones stay.
func (a *Authenticator) SetTokens(tokens map[string]string) error {
	actors := make(map[digest]string, len(tokens))
	for _, actor := range slices.Sorted(maps.Keys(tokens)) {
		// HTTP drops the space around a header's value, so it is no part of a token.
		token := strings.TrimSpace(tokens[actor])
		sum := sha256.Sum256([]byte(token))
		switch {
		case actor == "":
			return errors.New("a static token has an empty actor")
		case actor == call.LocalActor:
			return fmt.Errorf("actor %q is reserved for a server on stdio", actor)
		case strings.HasPrefix(actor, PrincipalPrefix):
			return fmt.Errorf("actor %q: %s is reserved for signed and OIDC tokens", actor, PrincipalPrefix)
		case token == "":
			return fmt.Errorf("the token of actor %q is empty", actor)
		case strings.ContainsFunc(token, unicode.IsControl):
			return fmt.Errorf("the token of actor %q has a control character", actor)
		case actors[sum] != "":
			return fmt.Errorf("actors %q and %q have the same token", actors[sum], actor)
		}
		actors[sum] = actor
	}
	a.static.Store(&actors)
	return nil
}
