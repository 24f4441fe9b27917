// Package upstreamauth gives each actor of a forwarding server its own
// credential for the upstream.
package upstreamauth

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/go-jose/go-jose/v4"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/redact"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/credential"
	"github.com/lockstep/lockstep/internal/runtime/forward"
)

// anyActor stands for the actors that are not listed.
const anyActor = "*"

// keptTokens is how many tokens of each credential stay secret.
const keptTokens = 4

// Credentials holds what each actor presents to the upstream.
type Credentials struct {
	schemes schemes
	actors  map[string]*identity
	// known has all the listed credentials, since an upstream can show one actor's to another.
	known credential.Known
	// keys verify the assertions, and publicKeys is their text.
	keys       jose.JSONWebKeySet
	publicKeys []byte
}

// An identity is the credentials of one entry of the file.
type identity struct {
	held []*held
	// chosen maps each operation that was called to the schemes of held.
	chosen sync.Map
}

// A held is one credential. It has a source, or else one for each caller.
type held struct {
	placement
	source  *credential.Source
	own     *perCaller
	csrf    map[string]string
	renewOn []int
}

// PublicKeys implements [forward.Credentials].
func (c *Credentials) PublicKeys() []byte { return c.publicKeys }

// Apply implements [forward.Credentials].
func (c *Credentials) Apply(ctx context.Context, req *call.Request, out *http.Request) (forward.Presented, error) {
	actor := req.Caller.Actor
	id := cmp.Or(c.actors[actor], c.actors[anyActor])
	switch {
	case actor == "":
		return nil, fault.New(fault.Forbidden, "upstream credentials belong to actors, and this server has none")
	case id == nil:
		return nil, fault.New(fault.Forbidden, "the actor %q has no credential for the upstream", actor)
	}
	p := &presented{known: &c.known}
	for i, scheme := range c.schemesFor(id, req.Operation) {
		h := id.held[i]
		if scheme.Type == "" && !h.cookies {
			continue
		}
		token, err := p.obtain(ctx, h, req.Caller)
		if err != nil {
			return nil, unavailable(actor, err)
		}
		if token != "" {
			h.place(out, scheme, token)
		}
		for header, name := range h.csrf {
			if cookie, err := out.Cookie(name); err == nil {
				out.Header.Set(header, wire.Unescape(cookie.Value))
			}
		}
	}
	return p, nil
}

func (c *Credentials) schemesFor(id *identity, op *surface.Operation) []securityScheme {
	if chosen, ok := id.chosen.Load(op); ok {
		return chosen.([]securityScheme)
	}
	chosen, _ := c.schemes.choose(id.held, op) // Load has checked it
	id.chosen.Store(op, chosen)
	return chosen
}

func unavailable(actor string, err error) *fault.Error {
	if refusal := fault.From(err); refusal.Code == fault.Forbidden {
		return refusal
	}
	// The cause names the operator's files, and is no fault of the caller's token.
	failure := fault.New(fault.ServiceUnavailable, "the upstream credential of the actor %q is not available", actor)
	failure.Cause = err
	return failure
}

// presented is the tokens of one request.
type presented struct {
	known *credential.Known
	sent  []sentToken
	// own holds the tokens that are the caller's alone.
	own redact.Set
}

type sentToken struct {
	held   *held
	source *credential.Source
	token  credential.Token
}

func (p *presented) obtain(ctx context.Context, h *held, caller call.Caller) (string, error) {
	source, known := h.source, p.known
	if source == nil {
		identity, err := h.own.identify(caller)
		if err != nil {
			return "", err
		}
		own := h.own.find(identity)
		source, known = own.source, &own.known
	}
	token, err := source.Token(ctx)
	if err != nil {
		return "", err
	}
	known.Note(source, token, h.secrets)
	if known != p.known {
		p.own = p.own.With(known.Secrets())
	}
	p.sent = append(p.sent, sentToken{h, source, token})
	return token.Value, nil
}

// Answered has later calls ask the provider again after a refusal.
func (p *presented) Answered(resp *http.Response) {
	for _, s := range p.sent {
		if slices.Contains(s.held.renewOn, resp.StatusCode) {
			s.source.Refused(s.token.Value)
		}
		if s.held.cookies && resp.Header["Set-Cookie"] != nil {
			p.known.Note(s.source, s.source.Rotate(s.token, resp.Cookies()), s.held.secrets)
		}
	}
}

func (p *presented) Secrets() redact.Set { return p.own.With(p.known.Secrets()) }
