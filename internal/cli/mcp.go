package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/core/files"
	"github.com/lockstep/lockstep/internal/remote/bridge"
)

func mcpCommand() *cobra.Command {
	var source sourceFlags
	var opts bridge.Options
	var dir string
	cmd := &cobra.Command{
		Use:   "mcp (--target NAME | --url URL) [--graph G] [--write] [--as ACTOR]",
		Short: "Connect an agent on stdin and stdout to a server's /mcp",
		Long: `Relay each JSON-RPC message on stdin to a running server, and write each answer
as one line on stdout. A message is never sent twice. Without --write, only the
tools that the server marks read-only are listed or called.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			// An unset shell variable must not quietly lift a restriction.
			for _, name := range []string{"target", "url", "graph", "as", "files"} {
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
					return program.Usagef("--%s is empty", name)
				}
			}
			if opts.MaxResultBytes <= 0 {
				return program.Usagef("--max-result-bytes must be more than zero")
			}
			if err := source.resolve(nil); err != nil {
				return err
			}
			opts.Target, opts.Bound = source.server, cmp.Or(opts.Bound, source.server.DefaultGraph)
			if opts.Bound == "" && !opts.Target.Unscoped {
				return fmt.Errorf("target %q needs --graph or a default_graph; "+
					"for an API with nothing to bind, it says `unscoped: true`", source.Name)
			}
			if dir != "" {
				if opts.Files, err = files.OpenDir(dir); err != nil {
					return program.Usagef("--files: %w", err)
				}
				defer opts.Files.Close()
			}
			opts.Diagnostics = cmd.ErrOrStderr()
			in := cmd.InOrStdin()
			if in == os.Stdin {
				in = program.Stdin()
			}
			return bridge.Run(cmd.Context(), in, cmd.OutOrStdout(), opts)
		},
	}
	source.registerServer(cmd)
	flags := cmd.Flags()
	flags.StringVar(&source.Actor, "as", "", "have the server refuse a token that is not of this `actor`")
	flags.StringVar(&opts.Bound, "graph", "",
		"bind the agent to this `value` of the server's scope argument (default: the target's default_graph)")
	flags.BoolVar(&opts.Write, "write", false, "also list and relay the tools that may write")
	timeLimitVar(cmd, &opts.Wait, "wait", bridge.DefaultWait,
		"the `time` to wait for an answer; keep it above the server's --call-wait")
	flags.Int64Var(&opts.MaxResultBytes, "max-result-bytes", bridge.DefaultMaxResultBytes,
		"the largest answer to relay; keep it above the server's limit")
	flags.StringVar(&dir, "files", "", "a `directory` for the agent's uploads and downloads")
	return cmd
}
