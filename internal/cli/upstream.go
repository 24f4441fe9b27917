package cli

import (
	"cmp"
	"flag"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/remote/upstreamauth"
	"github.com/lockstep/lockstep/internal/runtime/forward"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

// A forwardedAPI is a document and the service that answers it.
type forwardedAPI struct {
	spec          specFlags
	url, authFile string
	// headers holds texts for [forward.ParseHeader].
	headers       []string
	tls           forward.TLSFiles
	timeout       time.Duration
	outputSchemas bool
	lenient       bool

	// served is the last document that compiled, and sources its files.
	served  server.API
	sources []string
}

// register adds the flags that only a forwarding server has.
func (f *forwardedAPI) register(fs *flag.FlagSet) error {
	own := flag.NewFlagSet("", flag.ContinueOnError)
	own.StringVar(&f.url, "upstream", "", "`URL` of the service, base path included")
	// A header's value may hold commas, so its variable has one to a line.
	own.Var(program.List(&f.headers, "\n"), "upstream-header",
		"header to set, as `NAME=SOURCE` with a source of env:NAME, file:PATH or text:VALUE; repeatable")
	own.StringVar(&f.authFile, "upstream-auth", "", "YAML `file` that gives each actor its own upstream credential")
	own.StringVar(&f.tls.CA, "upstream-ca", "", "PEM `file` of the authorities to trust for the upstream")
	own.StringVar(&f.tls.Cert, "upstream-cert", "", "PEM `file` of a client certificate for the upstream")
	own.StringVar(&f.tls.Key, "upstream-key", "", "PEM `file` of that certificate's key")
	own.DurationVar(&f.timeout, "upstream-timeout", forward.DefaultTimeout,
		"how long an exchange with the upstream may take")
	own.BoolVar(&f.outputSchemas, "output-schemas", false,
		"publish loose output schemas, and check each response against them")
	own.BoolVar(&f.lenient, "lenient", false,
		"send on a body that breaks its schema; parameters and what policy reads stay strict")
	return program.AddWithVariables(fs, own)
}

// check refuses the flags of a server's only API.
func (f *forwardedAPI) check() error {
	_, urlErr := transport.ParseBase(f.url)
	switch {
	case f.url == "":
		return program.Usagef("--upstream URL is required")
	case urlErr != nil:
		return program.Usagef("--upstream %w", urlErr)
	case f.spec.path == "":
		return errNoSpec
	case f.timeout <= 0:
		return program.Usagef("--upstream-timeout must be more than zero")
	}
	return nil
}

// longestToolName is the most that every host takes.
const longestToolName = 64

// toolNameRoom returns what the prefix of an API's name leaves of a tool's.
func (f *forwardedAPI) toolNameRoom(api string) int {
	return cmp.Or(f.spec.maxToolName, longestToolName) - len(api+"_")
}

func (f *forwardedAPI) source(cmd *cobra.Command, name string) server.Source {
	load := func(watch func(path string)) (*server.API, error) { return f.load(cmd, name, watch) }
	return server.Source{Name: name, Load: load}
}

// load reads every file afresh, and names each to watch.
func (f *forwardedAPI) load(cmd *cobra.Command, name string, watch func(path string)) (*server.API, error) {
	files := []string{f.spec.path, f.authFile, f.tls.CA, f.tls.Cert, f.tls.Key}
	for _, path := range append(files, f.spec.overlays...) {
		watch(path)
	}
	cfg := forward.Config{URL: f.url, Timeout: f.timeout}
	opts := compile.Options{Forwarding: true, OutputSchemas: f.outputSchemas, Upstream: f.url}
	if name != "" {
		opts.MaxToolName, opts.ToolPrefix = f.toolNameRoom(name), name+"_"
	}
	for _, text := range f.headers {
		header, err := forward.ParseHeader(text)
		watch(header.File)
		if err != nil {
			return nil, program.Usage(err)
		}
		cfg.Headers, opts.FixedHeaders = append(cfg.Headers, header), append(opts.FixedHeaders, header.Name)
	}
	var err error
	if cfg.Transport, err = f.tls.Transport(); err != nil {
		return nil, err
	}
	// A credential must be replaceable while the document is broken.
	stale := f.compile(cmd, opts)
	for _, path := range f.sources {
		watch(path)
	}
	if f.served.Surface == nil {
		return nil, stale
	}
	api := f.served
	api.Groups, api.Lenient, api.Stale = f.spec.groups, f.lenient, stale
	if f.authFile != "" {
		cfg.Credentials, err = upstreamauth.Load(f.authFile, upstreamauth.Upstream{
			URL: f.url, Surface: api.Surface, FixedHeaders: opts.FixedHeaders, Transport: cfg.Transport,
			Watch: watch,
			Warn:  func(err error) { cmd.PrintErrf("lockstep: %v; the last token stays in use\n", err) },
		})
		if err != nil {
			return nil, err
		}
	}
	api.Upstream, err = forward.New(cfg)
	return &api, err
}

func (f *forwardedAPI) compile(cmd *cobra.Command, opts compile.Options) error {
	compiled, err := f.spec.compileFile(cmd.Context(), f.spec.path, opts)
	if err != nil {
		return err
	}
	f.spec.warn(cmd, compiled.Warnings)
	f.served.Surface, f.served.Document = compiled.Surface, compiled.Document.Shelve()
	f.sources = compiled.Document.Sources
	return nil
}
