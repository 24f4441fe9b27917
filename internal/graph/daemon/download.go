package daemon

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/gen"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --graph ID",
		Short: "Write a served branch as NDJSON, which load reads back",
		Args:  cobra.NoArgs,
	}
	types := cmd.Flags().StringSlice("type", nil, typesUsage)
	return downloadCommand(cmd, func(c client, _ []string) (*http.Response, error) {
		return c.Export(cmd.Context(), c.graph, gen.ExportInput{Branch: c.branch, TypeNames: given(cmd, "type", types)})
	})
}

const typesUsage = "only the types with these `names`"

func baselineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "baseline --graph ID",
		Short: "Export a served branch, with a last line from whose cursor the change feed goes on",
		Args:  cobra.NoArgs,
	}
	types := cmd.Flags().StringSlice("type", nil, typesUsage)
	kinds := cmd.Flags().StringSlice("kind", nil, "only these `kinds`: node, edge")
	ops := cmd.Flags().StringSlice("op", nil, "bind the cursor to these `changes`: insert, update, delete")
	return downloadCommand(cmd, func(c client, _ []string) (*http.Response, error) {
		return c.GetBaseline(cmd.Context(), c.graph, gen.BaselineInput{
			Branch: c.branch, Type: given(cmd, "type", types),
			Kind: given(cmd, "kind", words[gen.EntityKind](*kinds)), Op: given(cmd, "op", words[gen.Op](*ops)),
		})
	})
}

func words[T ~string](texts []string) *[]T {
	converted := make([]T, len(texts))
	for i, text := range texts {
		converted[i] = T(text)
	}
	return &converted
}

// downloadCommand is clientCommand for an answer that may go to a file.
func downloadCommand(cmd *cobra.Command, send func(c client, args []string) (*http.Response, error)) *cobra.Command {
	cmd.Flags().StringP("output", "o", "", "write to this `file`, if all arrives, and not to standard output")
	return clientCommand(cmd, send)
}

// save writes an answer to a file, or for no path or "-" to standard output.
func save(cmd *cobra.Command, answer io.Reader, path string) error {
	copyTo := func(w io.Writer) error {
		if n, err := io.Copy(w, answer); err != nil {
			return fmt.Errorf("stopped after %d bytes: %w", n, err)
		}
		return nil
	}
	if path == "" || path == "-" {
		return copyTo(cmd.OutOrStdout())
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; leave --output out to write to a pipe or a device", path)
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err := errors.Join(copyTo(partial), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}
