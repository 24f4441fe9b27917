package credential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/redact"
)

const (
	exchangeTimeout = 10 * time.Second
	// unstatedLife is how long a caller's exchanged token is used if the token
	// endpoint does not say.
	unstatedLife = 5 * time.Minute
)

// A Grant is how a credential is presented to a token endpoint.
type Grant string

// The grants.
const (
	TokenExchange     Grant = "token_exchange"     // as the subject token of RFC 8693
	ClientCredentials Grant = "client_credentials" // as the client's secret
)

// An Exchange trades one credential for access tokens at an OAuth token endpoint.
type Exchange struct {
	TokenEndpoint string `yaml:"token_endpoint"`
	Grant         Grant  `yaml:"-"`
	ClientID      string `yaml:"client_id"`
	// Audience, Resource (RFC 8707) and Scopes are sent if they are set.
	Audience string   `yaml:"audience"`
	Resource string   `yaml:"resource"`
	Scopes   []string `yaml:"scopes"`
	// SubjectType is the URN of the tokens that are traded; empty means access tokens.
	SubjectType string `yaml:"subject_token_type"`
	// Secret gives the credential, which goes to TokenEndpoint and nowhere else.
	// It may be unset where only callers' tokens are traded.
	Secret Auth `yaml:"secret"`
	// Transport is nil for the shared one.
	Transport *transport.Transport `yaml:"-"`
}

// An Exchanger is an [Exchange] in use.
type Exchanger struct {
	Exchange
	credential *Source
	// secretInForm is set once the endpoint has taken the secret only that way.
	secretInForm atomic.Bool
}

// Open checks e. Dir and slot are those of its Secret's [Site].
func (e Exchange) Open(dir string, slot Slot) (*Exchanger, error) {
	switch _, err := ParseURL(e.TokenEndpoint); {
	case err != nil:
		return nil, fmt.Errorf("token_endpoint %w", err)
	case e.Grant != TokenExchange && e.Grant != ClientCredentials:
		return nil, fmt.Errorf("grant is %q; it must be %s or %s", e.Grant, TokenExchange, ClientCredentials)
	case e.Grant == ClientCredentials && e.ClientID == "":
		return nil, fmt.Errorf("the grant %s needs a client_id", ClientCredentials)
	}
	e.Secret.Provider = cmp.Or(e.Secret.Provider, "anonymous")
	credential, err := e.Secret.Open(Site{Endpoint: e.TokenEndpoint, Dir: dir, Slot: slot})
	return &Exchanger{Exchange: e, credential: credential}, err
}

// For returns a source of the tokens that a caller's is traded for, which name the
// same user. If the token endpoint refuses the caller's, the source's error is a 403.
// With no caller's token, the exchange's own credential is traded.
func (x *Exchanger) For(callerToken string) *Source {
	return &Source{fetch: func(ctx context.Context) (Token, error) { return x.fetch(ctx, callerToken) }}
}

func (x *Exchanger) fetch(ctx context.Context, callerToken string) (Token, error) {
	own, err := x.credential.Token(ctx)
	if err != nil {
		return Token{}, err
	}
	subject, secret := callerToken, own.Value
	if subject == "" && x.Grant == TokenExchange {
		subject, secret = own.Value, ""
	}
	answer, err := x.obtain(ctx, subject, secret)
	if err != nil {
		return Token{}, x.explain(err, own.Value, callerToken)
	}
	value, err := clean(answer.AccessToken)
	if err != nil {
		return Token{}, fault.New(fault.Unauthorized, "the token endpoint's answer: %v", err)
	}
	if answer.Expiry.IsZero() && callerToken != "" {
		answer.Expiry = time.Now().Add(unstatedLife)
	}
	// Whoever holds the credential is asked for again once it has run out.
	return Token{Value: value, Secret: own.Value, renew: own.expires}.until(answer.Expiry), nil
}

var blameSubject = []string{"invalid_request", "invalid_grant", "invalid_token", "access_denied"}

func blamesClient(e *oauth2.RetrieveError) bool {
	return e.ErrorCode == "invalid_client" || e.Response.StatusCode == http.StatusUnauthorized
}

// obtain sends the client's secret in a header, and then in the form if that is
// refused. The library's own way asks twice after any failure, and would report
// a caller's bad token as a bad secret.
func (x *Exchanger) obtain(ctx context.Context, subject, secret string) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	ctx = context.WithValue(ctx, oauth2.HTTPClient, transport.Client(cmp.Or(x.Transport, transport.Shared)))
	config := clientcredentials.Config{
		TokenURL: x.TokenEndpoint, ClientID: x.ClientID, ClientSecret: secret, Scopes: x.Scopes,
		EndpointParams: x.form(subject), AuthStyle: oauth2.AuthStyleInHeader,
	}
	if secret == "" || x.secretInForm.Load() {
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	answer, err := config.Token(ctx)
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	if refused && config.AuthStyle == oauth2.AuthStyleInHeader && (subject == "" || blamesClient(refusal)) {
		config.AuthStyle = oauth2.AuthStyleInParams
		answer, err = config.Token(ctx)
		x.secretInForm.Store(err == nil)
	}
	return answer, err
}

func (e Exchange) form(subject string) url.Values {
	form := url.Values{"resource": {e.Resource}, "audience": {e.Audience}}
	maps.DeleteFunc(form, func(_ string, values []string) bool { return values[0] == "" })
	if subject != "" {
		form.Set("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange")
		form.Set("subject_token", subject)
		form.Set("subject_token_type", cmp.Or(e.SubjectType, "urn:ietf:params:oauth:token-type:access_token"))
	}
	return form
}

// explain words a failed exchange by its status and OAuth code alone, as the rest
// of an answer may quote a credential. It also has one that was refused read again.
func (x *Exchanger) explain(err error, own, callerToken string) error {
	secrets := redact.New([]string{own, callerToken})
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fault.New(fault.ServiceUnavailable, "no token from the token endpoint: %s", secrets.Text(err.Error()))
	}
	status, code := refusal.Response.StatusCode, secrets.Text(refusal.ErrorCode)
	failure := fault.New(fault.Unauthorized,
		"the token endpoint refused the credential (status %d, error %.64q)", status, code)
	switch {
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return fault.New(fault.ServiceUnavailable, "the token endpoint answered %d", status)
	case callerToken == "" || blamesClient(refusal):
		x.credential.Refused(own)
		failure.Message += "; " + x.credential.Advice
	case slices.Contains(blameSubject, code):
		denial := fault.New(fault.Forbidden, "the issuer would not exchange the caller's token (%s)", code)
		denial.Cause = failure
		return denial
	}
	return failure
}
