package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/client"
	"github.com/lockstep/lockstep/internal/program"
)

func toolsCommand() *cobra.Command {
	var source sourceFlags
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
			if err := source.exactlyOne("--spec FILE, --target NAME, --url URL and -- COMMAND", len(command) > 0); err != nil {
				return err
			}
			c, err := source.connect(cmd, command)
			if err != nil {
				return err
			}
			defer c.Close()
			list := c.List()
			if !whole {
				return printTools(cmd.OutOrStdout(), list.Tools)
			}
			text, err := list.JSON()
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", text)
			}
			return err
		},
	}
	source.register(cmd)
	cmd.Flags().BoolVar(&whole, "json", false, "print the whole tools/list result")
	return cmd
}

func printTools(w io.Writer, tools []client.Tool) error {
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
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", tableCell(t.Name, nameWidth), access, t.Size, tableCell(cmp.Or(t.Title, t.Description), summaryWidth))
	}
	noun := "tools"
	if len(tools) == 1 {
		noun = "tool"
	}
	fmt.Fprintf(table, "\n%d %s (%d read, %d write), %d bytes in total\n", len(tools), noun, reads, len(tools)-reads, size)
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
