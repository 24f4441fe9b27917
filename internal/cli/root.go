// Package cli defines the commands of the lockstep program, one to a file.
package cli

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/internal/base/program"
)

// Main runs the lockstep program and returns its exit status.
func Main() int {
	// net/http logs the stray bytes of a response, which may hold a token or a result.
	log.SetOutput(io.Discard)
	root := &cobra.Command{
		Use:     "lockstep",
		Short:   "HTTP handlers and MCP tools from one OpenAPI document",
		Version: program.Version(),
	}
	root.PersistentPreRunE = refuseRepeats
	root.AddCommand(
		initCommand(),
		generateCommand(),
		mcpCommand(),
		credentialsCommand(),
		toolsCommand(),
		callCommand(),
		agreeCommand(),
		diffCommand(),
		suggestCommand(),
		serveCommand(),
		tokenCommand(),
		approvalsCommand(),
	)
	return program.Run(root)
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	var names []string
	for _, command := range commands {
		cmd.AddCommand(command)
		names = append(names, command.Name())
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		return program.Usagef("%s needs one of the commands %s", name, strings.Join(names, ", "))
	}
	return cmd
}

// timeLimitVar adds a flag for a duration that must be more than zero.
func timeLimitVar(cmd *cobra.Command, value *time.Duration, name string, byDefault time.Duration, usage string) {
	*value = byDefault
	cmd.Flags().AddGoFlag(&flag.Flag{Name: name, Usage: usage, Value: program.Positive(value, time.ParseDuration)})
}

// say prints one line of a command's output.
func say(cmd *cobra.Command, format string, args ...any) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
	return err
}

// refuseRepeats fails if a flag that takes one value is given twice, since only
// the last would count.
func refuseRepeats(cmd *cobra.Command, _ []string) error {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(cmd.Flags())
	given := map[string]bool{}
	return flags.ParseAll(os.Args[1:], func(f *pflag.Flag, _ string) error {
		_, isSlice := f.Value.(pflag.SliceValue)
		if given[f.Name] && !isSlice && f.Value.Type() != "list" && f.Value.Type() != "bool" {
			return program.Usagef("--%s is given more than once, and takes one value", f.Name)
		}
		given[f.Name] = true
		return nil
	})
}
