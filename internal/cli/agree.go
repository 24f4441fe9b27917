package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/remote/agree"
	"github.com/lockstep/lockstep/internal/remote/client"
)

func agreeCommand() *cobra.Command {
	var (
		spec    servedFlags
		source  sourceFlags
		write   bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "agree CALLS.yaml --spec FILE (--url URL | --target NAME)",
		Short: "Check that a server's routes and tools give the same answers",
		Long: `Run a file of calls over a server's HTTP routes and over its /mcp, compare the
answers, and check them against the document's schemas. The exit status is 1 on
any difference.

  calls:
    - name: first page      # optional, as are all but tool
      tool: list_items
      arguments: {limit: 2}
      compare: [items.id]   # dotted paths, which pass through arrays; default: everything
      empty: [next]         # paths that must match nothing
      unordered: true       # the order of arrays does not count
    - {tool: get_item, arguments: {id: gone}, status: 404}   # an expected refusal`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := source.resolve(nil); err != nil {
				return err
			}
			api, err := spec.load(cmd, false)
			// The server may have switched on any group, unless --groups says which.
			if err == nil && spec.groups != nil {
				api.Tools, err = spec.offered(api)
			}
			if err != nil {
				return err
			}
			calls, err := agree.Load(args[0])
			if err != nil {
				return reported(cmd, err)
			}
			tools, err := source.connect(cmd.Context(), nil)
			if err != nil {
				return err
			}
			defer tools.Close()
			routes, err := client.Routes(cmd.Context(), source.server.MCP, api, true, source.options())
			if err != nil {
				return err
			}
			return runCalls(cmd, calls, timeout, agree.Check{
				Sides:   [2]agree.Side{{Name: "http", Client: routes}, agree.OverMCP("mcp", tools, routes.List())},
				Write:   write,
				Schemas: schema.NewSet(api.Schemas),
			})
		},
	}
	spec.register(cmd)
	source.register(cmd)
	cmd.Flags().BoolVar(&write, "write", false, "run the calls that write, once over each path")
	timeLimitVar(cmd, &timeout, "call-timeout", defaultCallTimeout, "the `time` to wait for the two answers to a call")
	return cmd
}

func runCalls(cmd *cobra.Command, calls []agree.Call, timeout time.Duration, check agree.Check) error {
	count := map[agree.Verdict]int{}
	for _, call := range calls {
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		out := check.Run(ctx, call)
		cancel()
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		count[out.Verdict]++
		if out.Matched > 0 {
			call.Name += fmt.Sprintf(" (%d matched)", out.Matched)
		}
		out.Report(cmd.OutOrStdout(), call.Name)
	}
	ran := len(calls) - count[agree.Skipped]
	summary := fmt.Sprintf("%d of %d calls identical through both", count[agree.Agree], ran)
	if ran < len(calls) {
		summary += fmt.Sprintf("; %d skipped", count[agree.Skipped])
	}
	switch err := say(cmd, "\n%s", summary); {
	case err != nil:
		return err
	case ran == 0:
		return errors.New("nothing was compared")
	case count[agree.Differ] > 0:
		return program.ErrReported
	}
	return nil
}
