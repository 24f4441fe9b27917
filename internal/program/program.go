// Package program runs a command line with the conventions that all of
// lockstep's programs share: results on stdout, diagnostics on stderr, and exit
// status 0 for success, 1 for a refusal or difference, 2 for wrong usage.
package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by the linker in release builds.
var version string

// Version returns the release, else the version of the main module.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// ErrReported ends a command with status 1 when it has already said why.
var ErrReported = errors.New("reported")

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usage marks err as wrong usage.
func Usage(err error) error { return usageError{err} }

// Usagef returns an error of wrong usage.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Run executes root and returns the exit status. The command's context ends at
// the first interrupt or SIGTERM; a second one ends the process.
func Run(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	// Whatever fails before a command's own code starts is wrong usage.
	started := false
	markStart(root, &started)
	root.SilenceErrors, root.SilenceUsage = true, true
	cmd, err := root.ExecuteContextC(ctx)
	switch _, usage := errors.AsType[usageError](err); {
	case err == nil:
		return 0
	case errors.Is(err, ErrReported):
		return 1
	case usage || !started:
		root.PrintErrf("%s: %v\nRun '%s --help' for usage.\n", root.Name(), err, cmd.CommandPath())
		return 2
	}
	root.PrintErrf("%s: %v\n", root.Name(), err)
	return 1
}

func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		markStart(child, started)
	}
}
