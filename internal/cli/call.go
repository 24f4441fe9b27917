package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/remote/client"
)

func callCommand() *cobra.Command {
	var source sourceFlags
	var whole bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "call TOOL [JSON] (--target NAME | --url URL | -- COMMAND...)",
		Short: "Call one tool of any MCP server",
		Long: `Call one tool of any MCP server, and print its answer.

JSON is the object of arguments, or - to read that from standard input.
A refusal goes to standard error, and the exit status is 1.`,
		Example: `  lockstep call search '{"query":"income"}' --url http://127.0.0.1:8080
  lockstep call search '{"query":"income"}' -- ./catalog --stdio`,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, command := splitCommand(cmd, args)
			if len(args) < 1 || len(args) > 2 {
				return program.Usagef("give a tool's name, and at most one JSON object of arguments")
			}
			if err := source.resolve(map[string]bool{"-- COMMAND": len(command) > 0}); err != nil {
				return err
			}
			arguments, err := readArguments(args[1:], cmd.InOrStdin())
			if err != nil {
				return program.Usage(err)
			}
			c, err := source.connect(cmd.Context(), command)
			if err != nil {
				return err
			}
			defer c.Close()
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			result, err := c.Call(ctx, args[0], arguments)
			if refusal, ok := errors.AsType[*client.RefusalError](err); ok && whole {
				return errors.Join(printJSON(cmd, refusal.Result.Raw), program.ErrReported)
			}
			switch {
			case errors.Is(err, context.DeadlineExceeded):
				return fmt.Errorf("no answer within the --call-timeout of %v: %w", timeout, err)
			case err != nil:
				return err
			case whole:
				return printJSON(cmd, result.Raw)
			}
			return printResult(cmd, result)
		},
	}
	source.register(cmd)
	cmd.Flags().BoolVar(&whole, "json", false, "print the whole tools/call result, even of a refusal")
	timeLimitVar(cmd, &timeout, "call-timeout", defaultCallTimeout, "the `time` to wait for the answer")
	return cmd
}

func readArguments(args []string, stdin io.Reader) (jsontext.Value, error) {
	if len(args) == 0 {
		return nil, nil
	}
	text := jsontext.Value(args[0])
	if args[0] == "-" {
		var err error
		if text, err = io.ReadAll(textfile.Decode(stdin)); err != nil {
			return nil, err
		}
	}
	if err := text.Format(); err != nil {
		return nil, fmt.Errorf("the arguments are not JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	if text.Kind() != '{' {
		return nil, errors.New(`the arguments must be a JSON object, such as {"name":"value"}`)
	}
	return text, nil
}

// printResult prints the structured answer, else the text. An answer with
// anything more is printed whole, so that no part of it is lost.
func printResult(cmd *cobra.Command, r *client.Result) error {
	for _, c := range r.Content {
		if c.Type != "text" {
			return printJSON(cmd, r.Raw)
		}
	}
	if r.Structured != nil {
		return printJSON(cmd, r.Structured)
	}
	return say(cmd, "%s", strings.TrimSuffix(r.Text(), "\n"))
}

func printJSON(cmd *cobra.Command, v jsontext.Value) error {
	if err := v.Indent(jsontext.WithIndent("  ")); err != nil {
		return err
	}
	return say(cmd, "%s", v)
}
