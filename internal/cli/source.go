package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/remote/client"
	"github.com/lockstep/lockstep/internal/remote/target"
)

// defaultCallTimeout outlasts the wait of any server that keeps its defaults.
const defaultCallTimeout = 5 * time.Minute

// sourceFlags name the running server that a command talks to.
type sourceFlags struct {
	target.Selection
	handshake time.Duration
	// server is the one that they name, once resolved.
	server *target.Target
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	f.registerServer(cmd)
	timeLimitVar(cmd, &f.handshake, "timeout", client.DefaultHandshakeTimeout,
		"the `time` that the server has to finish its handshake and list its tools")
}

func (f *sourceFlags) registerServer(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Name, "target", "",
		"a target of config.yaml in LOCKSTEP_HOME (default ~/.lockstep), by `name`")
	cmd.Flags().StringVar(&f.URL, "url", "",
		"the service root or its /mcp `URL`; the token is read from LOCKSTEP_TOKEN")
}

// splitCommand parts a command's own arguments from the program after "--".
func splitCommand(cmd *cobra.Command, args []string) (own, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// resolve fails unless one source is named. Others says, by its spelling, whether
// each source that the command has besides the flags was given.
func (f *sourceFlags) resolve(others map[string]bool) (err error) {
	sources := map[string]bool{"--target NAME": f.Name != "", "--url URL": f.URL != ""}
	maps.Copy(sources, others)
	choices := strings.Join(slices.Sorted(maps.Keys(sources)), " or ")
	maps.DeleteFunc(sources, func(_ string, given bool) bool { return !given })
	if len(sources) != 1 {
		return program.Usagef("give exactly one of %s", choices)
	}
	if f.Name != "" || f.URL != "" {
		f.server, err = target.Resolve(f.Selection)
	}
	return err
}

// connect starts command if there is one, and otherwise goes by the flags.
func (f *sourceFlags) connect(ctx context.Context, command []string) (*client.Client, error) {
	if len(command) > 0 {
		return client.Stdio(ctx, command, client.Options{HandshakeTimeout: f.handshake})
	}
	c, err := client.MCP(ctx, cmp.Or(f.URL, f.server.MCP), f.options())
	return c, f.advise(err, client.StatusOf(err))
}

func (f *sourceFlags) options() client.Options {
	return client.Options{Transport: f.server, HandshakeTimeout: f.handshake}
}

// advise adds, to the error of a refusal, where the token comes from.
func (f *sourceFlags) advise(err error, status int) error {
	if status == http.StatusUnauthorized && f.URL != "" {
		return fmt.Errorf("%w; with --url, the token is read from LOCKSTEP_TOKEN", err)
	}
	return err
}

// servedFlags describe a document as a server has it.
type servedFlags struct {
	specFlags
	headers []string
}

func (f *servedFlags) register(cmd *cobra.Command) {
	f.specFlags.register(cmd, "")
	f.registerGroups(cmd)
	f.registerServers(cmd)
	cmd.Flags().StringArrayVar(&f.headers, "upstream-header", nil,
		"the `NAME` of a header that serve sets, which is then no argument; repeatable")
}

// load compiles the document as serve does. One that leaves policy questions to
// its handlers can have only a generated server, and is compiled for that.
func (f *servedFlags) load(cmd *cobra.Command, outputSchemas bool) (*surface.Surface, error) {
	opts := compile.Options{Forwarding: true, OutputSchemas: outputSchemas}
	for _, header := range f.headers {
		name, _, _ := strings.Cut(header, "=")
		opts.FixedHeaders = append(opts.FixedHeaders, name)
	}
	compiled, err := f.compileFile(cmd.Context(), f.path, opts)
	if err == nil {
		f.warn(cmd, compiled.Warnings)
	} else if compiled, err = f.compile(cmd, compile.Options{}); err != nil {
		return nil, err
	}
	return compiled.Surface, nil
}

// offered returns the tools of the enabled groups.
func (f *servedFlags) offered(s *surface.Surface) ([]*surface.Tool, error) {
	enabled, err := f.enabled(s)
	return s.OfferedTools(enabled), err
}
