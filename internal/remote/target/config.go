// Package target turns a name in config.yaml, or a URL, into a server to talk
// to and the credential to present there.
package target

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/remote/credential"
)

// A Config is the content of config.yaml.
type Config struct {
	home string

	Version  int                `yaml:"version"`
	Profiles map[string]profile `yaml:"profiles"`
	Targets  map[string]entry   `yaml:"targets"`
}

type profile struct {
	TokenEndpoint  string           `yaml:"token_endpoint"`
	Grant          credential.Grant `yaml:"grant"`
	ClientID       string           `yaml:"client_id"`
	OrganizationID string           `yaml:"organization_id"`
	Auth           credential.Auth  `yaml:"auth"`
}

type kind string

const (
	kindServer    kind = "server"
	kindManaged   kind = "managed"
	kindDirect    kind = "direct"
	kindCatalogue kind = "catalogue"
)

type entry struct {
	Kind         kind             `yaml:"kind"`
	Endpoint     string           `yaml:"endpoint"`
	Contract     string           `yaml:"contract"`
	DefaultGraph string           `yaml:"default_graph"`
	Unscoped     bool             `yaml:"unscoped"`
	Auth         *credential.Auth `yaml:"auth"`
	Profile      string           `yaml:"profile"`
	Resource     string           `yaml:"resource"`
	// Other holds the fields of the kinds that name storage and not a server.
	Other map[string]yaml.Node `yaml:",inline"`
}

// Home returns the configuration directory: LOCKSTEP_HOME, else ~/.lockstep.
func Home() (string, error) {
	if home := os.Getenv("LOCKSTEP_HOME"); home != "" {
		return home, nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("set LOCKSTEP_HOME: %w", err)
	}
	return filepath.Join(user, ".lockstep"), nil
}

// Load reads config.yaml in [Home]. An unknown field, a duplicate key or a
// reference to nothing refuses the whole file; an entry's values are checked
// when it is used.
func Load() (*Config, error) {
	home, err := Home()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(home, "config.yaml")
	c := &Config{home: home}
	if err := textfile.ReadYAMLVersion1(path, c, &c.Version); err != nil {
		return nil, err
	}
	for _, name := range sortedKeys(c.Targets) {
		if err := c.checkShape(c.Targets[name]); err != nil {
			return nil, fmt.Errorf("%s: target %q: %w", path, name, err)
		}
	}
	return c, nil
}

func (c *Config) checkShape(e entry) error {
	if _, ok := c.Profiles[e.Profile]; !ok && e.Profile != "" {
		return fmt.Errorf("there is no profile %q%s", e.Profile, suggest.Hint(e.Profile, sortedKeys(c.Profiles)))
	}
	switch {
	case e.Kind == kindDirect || e.Kind == kindCatalogue:
		return nil
	case len(e.Other) > 0:
		name := sortedKeys(e.Other)[0]
		return fmt.Errorf("line %d: unknown field %q", e.Other[name].Line, name)
	case e.Kind == kindServer && (e.Profile != "" || e.Resource != ""):
		return errors.New("profile and resource belong to a managed target")
	case e.Kind == kindManaged && e.Auth != nil:
		return errors.New("a managed target has no auth: its profile has")
	case e.Kind != kindServer && e.Kind != kindManaged:
		return fmt.Errorf("kind is %q; it must be server or managed", e.Kind)
	}
	return nil
}

func (c *Config) slot(owner credential.Owner, name string) credential.Slot {
	return credential.Slot{Home: c.home, Owner: owner, Name: name}
}

// Stores returns the slot of each profile and target that uses a stored token,
// with the endpoint that the token goes to.
func (c *Config) Stores() (sites []credential.Site) {
	for _, name := range sortedKeys(c.Profiles) {
		if p := c.Profiles[name]; p.Auth.Stored() {
			slot := c.slot(credential.OwnerProfile, name)
			sites = append(sites, credential.Site{Endpoint: p.TokenEndpoint, Slot: slot})
		}
	}
	for _, name := range sortedKeys(c.Targets) {
		if e := c.Targets[name]; e.Kind == kindServer && e.Auth != nil && e.Auth.Stored() {
			if root, err := parseRoot(e.Endpoint); err == nil {
				e.Endpoint = root.String()
			}
			sites = append(sites, credential.Site{Endpoint: e.Endpoint, Slot: c.slot(credential.OwnerTarget, name)})
		}
	}
	return sites
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
