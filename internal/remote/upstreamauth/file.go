package upstreamauth

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/remote/credential"
	"github.com/lockstep/lockstep/internal/remote/target"
)

// The providers that only this file has. The rest are those of [credential.Auth].
const (
	clientCredentials = string(credential.ClientCredentials)
	tokenExchange     = string(credential.TokenExchange)
	assertion         = "assertion"
	session           = "session"
)

type file struct {
	Version int `yaml:"version"`
	// Scheme and Prefix hold for each actor that states no scheme of its own.
	Scheme string           `yaml:"scheme"`
	Prefix *string          `yaml:"prefix"`
	Actors map[string]actor `yaml:"actors"`
}

type actor struct {
	Entry entry `yaml:",inline"`
	// Also holds the rest, for an API that takes several credentials at once.
	Also []entry `yaml:"also"`
}

type entry struct {
	Auth credential.Auth `yaml:",inline"`
	// Target names the entry of config.yaml whose stored token is meant.
	Target string `yaml:"target"`

	// Its Secret is also the password of a session, and its Audience that of an assertion.
	credential.Exchange `yaml:",inline"`

	Key string `yaml:"key"`
	// OtherKeys are published too, so that Key can be replaced without a gap.
	OtherKeys []string `yaml:"other_keys"`
	Issuer    string   `yaml:"issuer"`
	// Claims names the caller's claims that an assertion repeats.
	Claims []string `yaml:"claims"`

	Login credential.Login `yaml:"login"`
	// CSRF maps a header to the session's cookie whose value it repeats.
	CSRF map[string]string `yaml:"csrf"`

	// RenewOn lists the statuses, besides 401, by which the upstream refuses it.
	RenewOn  []int   `yaml:"renew_on"`
	Scheme   string  `yaml:"scheme"`
	Prefix   *string `yaml:"prefix"`
	Username string  `yaml:"username"`
}

// An Upstream is where the credentials go.
type Upstream struct {
	URL     string
	Surface *surface.Surface
	// FixedHeaders names the headers that every request has anyway.
	FixedHeaders []string
	// Transport, if set, also carries the logins and token requests to its host.
	Transport *transport.Transport
	// Watch, if set, is told of each other file that Load reads.
	Watch func(path string)
	// Warn is as in [credential.Site].
	Warn func(error)
}

// A loader makes the credentials of one file.
type loader struct {
	*Credentials
	upstream Upstream
	dir      string
}

// Load reads the file at path. It opens no connection and runs no program.
func Load(path string, upstream Upstream) (*Credentials, error) {
	var f file
	if err := textfile.ReadYAMLVersion1(path, &f, &f.Version); err != nil {
		return nil, err
	}
	if len(f.Actors) == 0 {
		return nil, fmt.Errorf("%s: no actors are listed, so every call would be refused", path)
	}
	upstream.URL = strings.TrimRight(upstream.URL, "/")
	c := &Credentials{actors: map[string]*identity{}, known: credential.Known{Kept: keptTokens}}
	c.schemes = schemes{upstream.Surface.Security, upstream.FixedHeaders}
	l := loader{c, upstream, filepath.Dir(path)}
	// Operations with the same security stand for one another.
	bySecurity := map[string]*surface.Operation{}
	for _, op := range slices.Backward(upstream.Surface.Operations) {
		bySecurity[fmt.Sprint(op.Security)] = op
	}
	for _, name := range slices.Sorted(maps.Keys(f.Actors)) {
		a := f.Actors[name]
		if a.Entry.Scheme == "" {
			a.Entry.Scheme, a.Entry.Prefix = f.Scheme, cmp.Or(a.Entry.Prefix, f.Prefix)
		}
		id, err := l.identity(append([]entry{a.Entry}, a.Also...))
		if err == nil && a.Entry.Auth.Provider != "anonymous" {
			err = l.checkSecurity(id, bySecurity)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: actor %q: %w", path, name, err)
		}
		c.actors[name] = id
	}
	return c, nil
}

func (l loader) identity(entries []entry) (*identity, error) {
	id := &identity{}
	for i, e := range entries {
		provider := e.Auth.Provider
		h := &held{csrf: e.CSRF, renewOn: append(e.RenewOn, http.StatusUnauthorized), placement: placement{
			prefix: e.Prefix, username: e.Username,
			oauth: e.TokenEndpoint != "" || provider == assertion, cookies: provider == session,
		}}
		if err := cmp.Or(e.checkFields(), l.schemes.pin(&h.placement, e.Scheme, i > 0 && !h.cookies)); err != nil {
			return nil, err
		}
		if err := l.open(h, e); err != nil {
			return nil, err
		}
		if h.source != nil {
			l.known.Note(h.source, h.source.Current(), h.secrets)
		}
		id.held = append(id.held, h)
	}
	return id, nil
}

func (l loader) checkSecurity(id *identity, operations map[string]*surface.Operation) error {
	for _, key := range slices.Sorted(maps.Keys(operations)) {
		op := operations[key]
		if _, ok := l.schemes.choose(id.held, op); ok {
			continue
		}
		var alternatives []string
		for _, alternative := range op.Security {
			alternatives = append(alternatives, strings.Join(slices.Sorted(maps.Keys(alternative)), " and "))
		}
		return fmt.Errorf("%s %s needs %s; give the rest under `also`, or correct its security with an overlay",
			op.Method, op.Path, strings.Join(alternatives, ", or "))
	}
	return nil
}

// checkFields refuses a field that e's provider would ignore.
func (e entry) checkFields() error {
	oauth := []string{clientCredentials, tokenExchange}
	for _, field := range []struct {
		names     string
		set       bool
		providers []string
	}{
		{"source", e.Auth.Source != nil, []string{"token"}},
		{"command or timeout", e.Auth.Command != nil || e.Auth.Timeout != "", []string{"exec"}},
		{"token_endpoint or client_id", e.TokenEndpoint != "" || e.ClientID != "", oauth},
		{"scopes or resource", e.Scopes != nil || e.Resource != "", oauth},
		{"secret", e.Secret.Provider != "", append(oauth, session)},
		{"audience", e.Audience != "", append(oauth, assertion)},
		{"subject_token_type", e.SubjectType != "", []string{tokenExchange}},
		{"key or other_keys", e.Key != "" || e.OtherKeys != nil, []string{assertion}},
		{"issuer or claims", e.Issuer != "" || e.Claims != nil, []string{assertion}},
		{"login or csrf", e.Login.URL != "" || e.CSRF != nil, []string{session}},
	} {
		if field.set && !slices.Contains(field.providers, e.Auth.Provider) {
			return fmt.Errorf("%s is only for the provider %s", field.names, strings.Join(field.providers, " or "))
		}
	}
	switch provider := e.Auth.Provider; {
	case e.Auth.Stored() != (e.Target != ""):
		return errors.New("`source: {store: {}}` and `target: NAME`, whose stored token is meant, go together")
	case e.Secret.Provider == "" && (provider == clientCredentials || provider == session):
		return fmt.Errorf("the provider %s takes its secret as `secret: {provider: ...}`", provider)
	case e.Secret.Stored() || e.Secret.Provider == "anonymous":
		return errors.New("a secret comes from env, file or exec")
	case e.Secret.Provider != "" && provider == tokenExchange && e.ClientID == "":
		return errors.New("a client's secret needs its client_id")
	}
	return nil
}

// open gives h its source, or its way to find one for each caller.
func (l loader) open(h *held, e entry) (err error) {
	switch e.Auth.Provider {
	case clientCredentials, tokenExchange:
		e.Grant = credential.Grant(e.Auth.Provider)
		if l.onUpstreamHost(e.TokenEndpoint) {
			e.Transport = l.upstream.Transport
		}
		x, err := e.Open(l.dir, credential.Slot{})
		if e.Grant == credential.TokenExchange {
			h.own = &perCaller{identify: tokenOf, open: x.For}
		} else {
			h.source = x.For("")
		}
		return err
	case assertion:
		h.own, err = l.asserting(e)
	case session:
		h.source, err = l.openSession(e)
	case "anonymous", "token", "exec":
		site := credential.Site{Endpoint: l.upstream.URL, Dir: l.dir, Warn: l.upstream.Warn}
		if e.Target != "" {
			site.Slot = credential.Slot{Owner: credential.OwnerTarget, Name: e.Target}
			if site.Slot.Home, err = target.Home(); err != nil {
				return err
			}
		}
		h.source, err = e.Auth.Open(site)
	default:
		err = fmt.Errorf("provider is %q; it must be anonymous, token, exec, %s, %s, %s or %s",
			e.Auth.Provider, clientCredentials, tokenExchange, assertion, session)
	}
	return err
}

func (l loader) openSession(e entry) (*credential.Source, error) {
	if strings.HasPrefix(e.Login.URL, "/") {
		e.Login.URL = l.upstream.URL + e.Login.URL
	} else if !l.onUpstreamHost(e.Login.URL) {
		return nil, errors.New("login.url must be a path to add to the upstream's URL, or a URL on the upstream's host")
	}
	return e.Login.Open(e.Secret, l.dir, l.upstream.Transport)
}

func (l loader) onUpstreamHost(address string) bool {
	a, errA := url.Parse(address)
	b, errB := url.Parse(l.upstream.URL)
	return errA == nil && errB == nil && a.Scheme == b.Scheme && a.Host == b.Host
}
