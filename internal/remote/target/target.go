package target

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/credential"
)

const (
	discoveryTimeout = 5 * time.Second
	keptTokens       = 256
)

// A Target is a server and the credential for it. It is an [http.RoundTripper]
// that authenticates requests to that server, and refuses to reach any other.
type Target struct {
	// Root is the service root, without a trailing slash, and MCP its /mcp URL.
	Root, MCP string
	// DefaultGraph is the value that a bridge binds unless told another.
	DefaultGraph string
	// Unscoped is true if a bridge may run with no binding.
	Unscoped   bool
	Credential *credential.Source

	// Known has the tokens that have been sent.
	Known credential.Known

	root            *url.URL
	contract, actor string
}

func newTarget(root *url.URL, actor string) *Target {
	t := &Target{Root: root.String(), MCP: root.String() + wire.PathMCP, root: root, actor: actor}
	t.Known.Kept = keptTokens
	return t
}

// Client returns a client that goes through t and follows no redirect.
func (t *Target) Client() *http.Client { return transport.Client(t) }

// RoundTrip is [Target.Prepare] and then [Target.Send], on a copy of req.
func (t *Target) RoundTrip(req *http.Request) (*http.Response, error) {
	var token credential.Token
	var err error
	if req.URL.Scheme != t.root.Scheme || req.URL.Host != t.root.Host {
		err = fmt.Errorf("the credential for %s does not go to %s://%s", t.Root, req.URL.Scheme, req.URL.Host)
	} else {
		token, err = t.Prepare(req.Context())
	}
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	return t.Send(req.Clone(req.Context()), token, transport.KindOf(req.Context()))
}

// Prepare does all that precedes one request: it obtains a token that has not
// expired and, if the target names a contract, checks that the server speaks
// it. Unless ctx has ended, an error is a [*fault.Error].
func (t *Target) Prepare(ctx context.Context) (credential.Token, error) {
	token, err := t.Credential.Token(ctx)
	if err != nil || t.contract == "" {
		return token, err
	}
	if err := t.discover(ctx); err != nil {
		return credential.Token{}, err
	}
	return t.Credential.Token(ctx) // the first may have run out meanwhile
}

// Send adds token and the asserted actor to req, a request to t, and sends it.
// A 401 is reported to the credential's source.
func (t *Target) Send(req *http.Request, token credential.Token, kind transport.Kind) (*http.Response, error) {
	t.Known.Note(t.Credential, token, func(token credential.Token) []string { return []string{token.Value} })
	if token.Value != "" {
		req.Header.Set("Authorization", "Bearer "+token.Value)
	}
	if t.actor != "" {
		req.Header.Set(surface.HeaderIfActor, t.actor)
	}
	resp, err := transport.Shared.Send(req, kind)
	if err != nil {
		// net/http quotes a malformed answer, which may reflect the token.
		if text := t.Known.Secrets().Text(err.Error()); text != err.Error() && !transport.Unsent(err) {
			err = errors.New(text)
		}
		return nil, err
	}
	if resp.StatusCode == http.StatusUnauthorized {
		t.Credential.Refused(token.Value)
	}
	return resp, nil
}

func (t *Target) discover(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, t.Root+wire.PathHealth, nil)
	if err != nil {
		return err
	}
	secrets := t.Known.Secrets()
	resp, err := transport.Shared.Send(req, transport.Read)
	if err != nil {
		return fault.New(fault.ServiceUnavailable, "cannot reach %s: %s", t.Root, secrets.Text(err.Error()))
	}
	resp.Body.Close()
	switch spoken := resp.Header.Values(surface.HeaderContract); {
	case len(spoken) == 0:
		return fault.New(fault.ContractMismatch, "%s names no HTTP contract (status %d), and the target needs %q",
			t.Root, resp.StatusCode, t.contract)
	case len(spoken) > 1 || spoken[0] != t.contract:
		return fault.New(fault.ContractMismatch, "%s speaks the HTTP contract %.64s, and the target needs %q",
			t.Root, secrets.Text(fmt.Sprintf("%q", spoken)), t.contract)
	}
	return nil
}
