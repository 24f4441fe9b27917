package api

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/base/reload"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/auth"
	"github.com/lockstep/lockstep/internal/runtime/dialect"
	"github.com/lockstep/lockstep/internal/runtime/policy"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

// files is everything that a server makes from files. Each part keeps its last
// good value, so that a mistake in one holds up no change to another.
type files struct {
	apis        []*apiFiles
	tokens      reload.Value[map[string]string]
	trust       reload.Value[*auth.Authenticator]
	policy      reload.Value[governed]
	certificate reload.Value[*tls.Certificate]
}

type apiFiles struct {
	name string
	reload.Value[*server.Mount]
}

// governed is a policy with the APIs that it was checked against. They change
// together: a new document is not served under a policy that its author has
// tried, and failed, to replace.
type governed struct {
	engine *policy.Engine
	mounts []*server.Mount
	// failed names the APIs that could not be read.
	failed []string
}

// load reads every file for the first time.
func (s *Server) load(svc Service) error {
	sources, err := server.Sources(server.Service(svc))
	if err != nil {
		return err
	}
	f := &s.files
	for _, source := range sources {
		api := &apiFiles{name: source.Name}
		api.Load = func(watch func(string)) (*server.Mount, error) { return s.opts.loadAPI(source, watch) }
		f.apis = append(f.apis, api)
		if err := api.Read(); err != nil && source.Name == "" {
			return err
		} else if err != nil {
			s.opts.Logger.Error("API not loaded; the others are served", "api", source.Name, "error", err.Error())
		}
	}
	if mounts, _ := f.mounts(); mounts == nil {
		return errors.New("none of the APIs could be loaded")
	}
	f.tokens.Load, f.trust.Load = s.loadTokens, s.loadTrust
	f.policy.Load, f.certificate.Load = s.loadPolicy, s.loadCertificate
	for _, read := range []func() error{f.tokens.Read, f.trust.Read, f.policy.Read, f.certificate.Read} {
		if err := read(); err != nil {
			return err
		}
	}
	s.warnOfCredentials()
	return nil
}

func (f *files) mounts() (loaded []*server.Mount, failed []string) {
	for _, api := range f.apis {
		if api.Current == nil {
			failed = append(failed, api.name)
		} else {
			loaded = append(loaded, api.Current)
		}
	}
	return loaded, failed
}

func (s *Server) contents() server.Contents {
	current := s.files.policy.Current
	return server.Contents{
		Mounts: current.mounts, Unavailable: current.failed, Policy: current.engine, Credentials: s.credentials(),
	}
}

func (o *Options) loadAPI(source server.Source, watch func(path string)) (*server.Mount, error) {
	api, err := source.Load(watch)
	if err != nil {
		return nil, err
	}
	if api.Stale != nil {
		o.Logger.Error(notReloaded, "what", strings.TrimSpace(source.Name+" API"), "error", api.Stale.Error())
	}
	if o.SchemaDialect == "portable" {
		api.Surface = dialect.PortableNames(api.Surface)
	}
	api.IgnoreUnknownQuery = o.IgnoreUnknownQuery
	if api.Groups == nil {
		api.Groups = o.Groups
	}
	enabled, err := surface.EnabledGroups(api.Surface.Groups, api.Groups)
	if err != nil {
		return nil, program.Usage(err)
	}
	return server.NewMount(source.Name, api, enabled)
}

func (s *Server) loadPolicy(watch func(path string)) (governed, error) {
	return s.policyUnder(s.files.trust.Current, watch)
}

func (s *Server) policyUnder(trust *auth.Authenticator, watch func(path string)) (g governed, err error) {
	o := &s.opts
	watched := func(files PolicyFiles) policy.Files {
		watch(files.Policy)
		watch(files.Data)
		return policy.Files(files)
	}
	cfg := policy.Config{
		APIs: map[string]*surface.Surface{}, Root: watched(o.Policy), Resources: map[string]map[string]policy.Files{},
		Unauthenticated: s.credentials().Authenticate == nil, LocalWrite: o.Stdio && o.Write, Logger: o.Logger,
	}
	cfg.Claims, cfg.Groups = trust.Gives()
	cfg.TokensOnly, cfg.StaticTokens = trust != nil && o.Authenticator == nil, s.files.tokens.Current
	for kind, byID := range o.Resources {
		cfg.Resources[kind] = map[string]policy.Files{}
		for id, files := range byID {
			cfg.Resources[kind][id] = watched(files)
		}
	}
	g.mounts, g.failed = s.files.mounts()
	for _, m := range g.mounts {
		cfg.APIs[cmp.Or(m.Name, surface.RootID)] = m.Surface
	}
	for _, name := range g.failed {
		cfg.APIs[name] = nil
	}
	if err := server.CheckNames(g.mounts); err != nil {
		return g, err
	}
	if cfg.Unauthenticated {
		if err := o.checkUnauthenticated(g.mounts); err != nil {
			return g, err
		}
	}
	g.engine, err = policy.New(cfg)
	return g, err
}

func (s *Server) loadCertificate(watch func(path string)) (*tls.Certificate, error) {
	if s.opts.TLSCert == "" {
		return nil, nil
	}
	watch(s.opts.TLSCert)
	watch(s.opts.TLSKey)
	certificate, err := textfile.ReadKeyPair(s.opts.TLSCert, s.opts.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("the certificate %w", err)
	}
	s.certificate.Store(&certificate)
	return &certificate, nil
}
