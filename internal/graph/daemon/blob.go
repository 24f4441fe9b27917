package daemon

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/gen"
)

func blobCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "blob", Short: "Read or write the bytes of a Blob in a served graph"}
	isEdge := cmd.PersistentFlags().Bool("edge", false, "TYPE is an edge type")
	entity := func() gen.EntityKind {
		if *isEdge {
			return gen.EntityKindEdge
		}
		return gen.EntityKindNode
	}

	get := &cobra.Command{Use: "get TYPE ID PROPERTY --graph ID", Short: "Read a Blob", Args: cobra.ExactArgs(3)}
	snapshot := get.Flags().String("snapshot", "", "read at this `commit`, in place of a branch")
	cmd.AddCommand(downloadCommand(get, func(c client, args []string) (*http.Response, error) {
		return c.GetBlob(get.Context(), c.graph, &gen.GetBlobParams{
			Entity: entity(), Type: args[0], Id: args[1], Property: args[2],
			Branch: c.branch, Snapshot: given(get, "snapshot", snapshot),
		})
	}))

	put := &cobra.Command{
		Use:   "put TYPE ID PROPERTY FILE --graph ID",
		Short: "Set a Blob to the bytes of a file, or with - of standard input",
		Args:  cobra.ExactArgs(4),
	}
	etag := put.Flags().String("if-match", "", "write only if the Blob has this `ETag`, with its quotes")
	cmd.AddCommand(clientCommand(put, func(c client, args []string) (*http.Response, error) {
		file, size, err := openInput(args[3])
		if err != nil {
			return nil, err
		}
		return c.PutBlobWithBody(put.Context(), c.graph, &gen.PutBlobParams{
			Entity: entity(), Type: args[0], Id: args[1], Property: args[2],
			Branch: c.branch, IfMatch: given(put, "if-match", etag),
		}, "application/octet-stream", file, upload(size))
	}))
	return cmd
}
