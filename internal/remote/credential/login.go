package credential

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/redact"
)

// secretPlaceholder is the value of the login's field that takes the secret.
const secretPlaceholder = "$secret"

// A Login signs in with a POST, for the cookies that its answer sets.
type Login struct {
	URL string `yaml:"url"`
	// One of Form and JSON holds the fields of the body.
	Form map[string]string `yaml:"form"`
	JSON map[string]any    `yaml:"json"`
}

// Open checks l and returns a source whose tokens are Cookie headers. A relative
// file name in secret starts from dir.
func (l Login) Open(secret Auth, dir string, via *transport.Transport) (*Source, error) {
	if _, _, placed := l.body(""); !placed || (l.Form == nil) == (l.JSON == nil) {
		return nil, errors.New("login must have one of form and json, with a field whose value is " + secretPlaceholder)
	}
	password, err := secret.Open(Site{Endpoint: l.URL, Dir: dir})
	if err != nil {
		return nil, err
	}
	return &Source{fetch: func(ctx context.Context) (Token, error) { return l.signIn(ctx, password, via) }}, nil
}

// body also reports whether any field took the secret.
func (l Login) body(secret string) (contentType string, body []byte, placed bool) {
	if l.JSON != nil {
		template, _ := json.Marshal(l.JSON) // one that fails has no placeholder
		field := []byte(`:"` + secretPlaceholder + `"`)
		filled := bytes.ReplaceAll(template, field, jsonval.AppendString([]byte(":"), secret))
		return "application/json", filled, bytes.Contains(template, field)
	}
	form := url.Values{}
	for name, value := range l.Form {
		if value == secretPlaceholder {
			value, placed = secret, true
		}
		form.Set(name, value)
	}
	return "application/x-www-form-urlencoded", []byte(form.Encode()), placed
}

func (l Login) signIn(ctx context.Context, password *Source, via *transport.Transport) (Token, error) {
	secret, err := password.Token(ctx)
	if err != nil {
		return Token{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	contentType, body, _ := l.body(secret.Value)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, l.URL, bytes.NewReader(body))
	if err != nil {
		return Token{}, err
	}
	req.Header.Set("Content-Type", contentType)
	resp, err := cmp.Or(via, transport.Shared).Send(req, transport.Write)
	if err != nil {
		reason := redact.New([]string{secret.Value}).Text(err.Error())
		failure := fault.New(fault.ServiceUnavailable, "login: %s", reason)
		if handshake, failed := errors.AsType[*transport.TLSError](err); failed {
			failure.Cause = handshake // it holds no secret, and says what to fix
		}
		return Token{}, failure
	}
	defer resp.Body.Close()
	session := Token{Secret: secret.Value}.withCookies(resp.Cookies(), true)
	if resp.StatusCode >= http.StatusBadRequest || session.Value == "" {
		password.Refused(secret.Value)
		return Token{}, fmt.Errorf("the login got status %d and %d cookies", resp.StatusCode, len(resp.Cookies()))
	}
	return session, nil
}

// withCookies returns a session as a response's cookies change it. Unless add is
// set, it takes only those that it already has.
func (t Token) withCookies(changes []*http.Cookie, add bool) Token {
	pairs := slices.DeleteFunc(strings.Split(t.Value, "; "), func(pair string) bool { return pair == "" })
	for _, cookie := range changes {
		before := len(pairs)
		pairs = slices.DeleteFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, cookie.Name+"=") })
		expiry := cookie.Expires
		if cookie.MaxAge != 0 {
			expiry = time.Now().Add(time.Duration(cookie.MaxAge) * time.Second)
		}
		if (add || len(pairs) < before) && cookie.Value != "" && !passed(expiry) {
			pair, _, _ := strings.Cut(cookie.Raw, ";")
			pairs, t = append(pairs, strings.TrimSpace(pair)), t.until(expiry)
		}
	}
	t.Value = strings.Join(pairs, "; ")
	return t
}

// Rotate applies the cookies of a response to the session that its request
// carried, and returns the result.
func (s *Source) Rotate(sent Token, cookies []*http.Cookie) Token {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := sent.withCookies(cookies, false)
	if s.current.Value == sent.Value {
		s.current = next
	}
	return next
}
