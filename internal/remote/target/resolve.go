package target

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/remote/credential"
)

// tokenVariable holds the token of a server that is named by URL.
const tokenVariable = "LOCKSTEP_TOKEN"

// A Selection is what a command line says about a server.
type Selection struct {
	// Name is an entry of config.yaml. If it is empty, URL is the service root
	// or its /mcp URL, and no configuration is read.
	Name, URL string
	// Actor, if set, is the actor that the credential must be of.
	Actor string
}

// Resolve returns the selected server. It opens no connection and runs no program.
func Resolve(s Selection) (*Target, error) {
	if !httpguts.ValidHeaderFieldValue(s.Actor) {
		return nil, program.Usagef("--as holds a control character")
	}
	if s.Name == "" {
		return fromURL(s)
	}
	c, err := Load()
	if err != nil {
		return nil, err
	}
	e, ok := c.Targets[s.Name]
	switch {
	case !ok:
		return nil, fmt.Errorf("there is no target %q%s", s.Name, suggest.Hint(s.Name, sortedKeys(c.Targets)))
	case e.Kind != kindServer && e.Kind != kindManaged:
		return nil, fmt.Errorf("target_kind_unsupported: target %q is of kind %s, which has no endpoint",
			s.Name, e.Kind)
	}
	t, err := c.open(e, s)
	if err != nil {
		return nil, fmt.Errorf("target %q: %w", s.Name, err)
	}
	return t, nil
}

func fromURL(s Selection) (*Target, error) {
	root, err := parseRoot(s.URL)
	if err != nil {
		return nil, program.Usagef("--url %w", err)
	}
	t := newTarget(credential.ServiceRoot(*root), s.Actor)
	t.Unscoped = true
	if os.Getenv(tokenVariable) == "" {
		t.Credential = &credential.Source{Advice: "no token was sent: set " + tokenVariable + " and restart"}
		return t, nil
	}
	if t.Credential, err = credential.FromEnv(tokenVariable); err != nil {
		return nil, program.Usage(err)
	}
	return t, nil
}

func (c *Config) open(e entry, s Selection) (*Target, error) {
	root, err := parseRoot(e.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("endpoint %w", err)
	}
	t := newTarget(root, s.Actor)
	t.contract, t.DefaultGraph, t.Unscoped = e.Contract, e.DefaultGraph, e.Unscoped
	switch {
	case e.Unscoped && e.DefaultGraph != "":
		err = errors.New("default_graph and unscoped exclude each other")
	case e.Kind == kindManaged && s.Actor != "":
		err = errors.New("--as is refused for a managed target, whose profile decides the actor")
	case e.Kind == kindManaged:
		t.Credential, err = c.openManaged(e)
	case e.Auth == nil:
		err = errors.New("auth is missing; to send no credential, say {provider: anonymous}")
	default:
		slot := c.slot(credential.OwnerTarget, s.Name)
		t.Credential, err = e.Auth.Open(credential.Site{Endpoint: t.Root, Dir: c.home, Slot: slot})
	}
	return t, err
}

func (c *Config) openManaged(e entry) (*credential.Source, error) {
	if e.Profile == "" || e.Resource == "" {
		return nil, errors.New("a managed target needs a profile and a resource")
	}
	p, slot := c.Profiles[e.Profile], c.slot(credential.OwnerProfile, e.Profile)
	if p.OrganizationID == "" || p.Auth.Provider == "" || p.Auth.Provider == "anonymous" {
		return nil, fmt.Errorf("%s needs an organization_id, and an auth that is not anonymous", slot)
	}
	exchange := credential.Exchange{
		TokenEndpoint: p.TokenEndpoint, Grant: p.Grant, ClientID: p.ClientID, Resource: e.Resource, Secret: p.Auth,
	}
	source, err := exchange.OpenManaged(p.OrganizationID, slot)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", slot, err)
	}
	return source, nil
}

func parseRoot(text string) (*url.URL, error) {
	return credential.ParseURL(strings.TrimRight(text, "/"))
}
