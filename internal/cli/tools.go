package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/remote/toollist"
	"github.com/lockstep/lockstep/internal/runtime/dialect"
	"github.com/lockstep/lockstep/internal/runtime/mcp"
)

func toolsCommand() *cobra.Command {
	var source sourceFlags
	var spec listingFlags
	var whole bool
	cmd := &cobra.Command{
		Use:   "tools (--spec FILE | --target NAME | --url URL | -- COMMAND...)",
		Short: "List the tools of a document or of any MCP server",
		Example: `  lockstep tools --spec openapi.yaml
  lockstep tools --url http://127.0.0.1:8080 --json
  lockstep tools -- ./catalog --stdio`,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, command := splitCommand(cmd, args)
			if len(args) > 0 {
				return program.Usagef("unexpected argument %q; a server's command goes after --", args[0])
			}
			others := map[string]bool{"--spec FILE": spec.path != "", "-- COMMAND": len(command) > 0}
			if err := source.resolve(others); err != nil {
				return err
			}
			list, err := toolsOf(cmd, &spec, &source, command)
			if err != nil {
				return err
			}
			if !whole {
				return printTools(cmd.OutOrStdout(), list.Tools)
			}
			return say(cmd, "%s", list.JSON())
		},
	}
	source.register(cmd)
	spec.register(cmd)
	cmd.Flags().BoolVar(&whole, "json", false, "print the whole tools/list result")
	return cmd
}

// listingFlags are those of serve's flags that change its list of tools.
type listingFlags struct {
	servedFlags
	mode, dialect string
	outputSchemas bool
}

func (f *listingFlags) register(cmd *cobra.Command) {
	f.servedFlags.register(cmd)
	cmd.Flags().StringVar(&f.mode, "tool-mode", "all", "`mode` of the document's list: all, or search")
	cmd.Flags().StringVar(&f.dialect, "schema-dialect", "standard",
		"`dialect` of the document's schemas: standard, or portable")
	cmd.Flags().BoolVar(&f.outputSchemas, "output-schemas", false,
		"add the loose output schemas that serve would publish")
}

func (f *listingFlags) list(cmd *cobra.Command) (*toollist.List, error) {
	switch {
	case f.mode != "all" && f.mode != "search":
		return nil, program.Usagef("--tool-mode must be all or search, not %q", f.mode)
	case f.dialect != "standard" && f.dialect != "portable":
		return nil, program.Usagef("--schema-dialect must be standard or portable, not %q", f.dialect)
	}
	api, err := f.load(cmd, f.outputSchemas)
	if err != nil {
		return nil, err
	}
	if f.dialect == "portable" {
		api = dialect.PortableNames(api)
	}
	listing := mcp.Listing{
		Scope: api.Scope, CallRead: api.CallRead, Search: f.mode == "search", Portable: f.dialect == "portable",
	}
	listing.Tools, err = f.offered(api)
	return toollist.Of(listing.JSON()), err
}

func toolsOf(cmd *cobra.Command, spec *listingFlags, source *sourceFlags, command []string) (*toollist.List, error) {
	if spec.path != "" {
		return spec.list(cmd)
	}
	const documentFlags = "overlay groups upstream-header tool-mode schema-dialect output-schemas " +
		"ref-root ref-map server-map max-tool-name"
	for name := range strings.FieldsSeq(documentFlags) {
		if cmd.Flags().Changed(name) {
			return nil, program.Usagef("--%s goes with --spec; a running server has settings of its own", name)
		}
	}
	c, err := source.connect(cmd.Context(), command)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.List(), nil
}

func printTools(w io.Writer, tools []toollist.Tool) error {
	const nameWidth, summaryWidth = 128, 72
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tACCESS\tBYTES\tSUMMARY")
	var reads, size int
	for _, t := range tools {
		access := "write"
		if t.ReadOnly {
			access = "read"
			reads++
		}
		size += t.Size
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", tableCell(t.Name, nameWidth), access, t.Size,
			tableCell(cmp.Or(t.Title, t.Description), summaryWidth))
	}
	noun := "tools"
	if len(tools) == 1 {
		noun = "tool"
	}
	fmt.Fprintf(table, "\n%d %s (%d read, %d write), %d bytes in total\n", len(tools), noun, reads, len(tools)-reads,
		size)
	return table.Flush()
}

// tableCell returns the start of a server's text, without the characters that
// would break the table or command the terminal.
func tableCell(text string, width int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	words := strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' })
	cell := []rune(strings.Join(words, " "))
	if len(cell) > width {
		return string(cell[:width-1]) + "…"
	}
	return string(cell)
}
