package daemon

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/graph/store"
)

func backupCommand() *cobra.Command {
	const short = "Copy the graphs' databases into a directory, even while they are served"
	return graphsCommand("backup DIRECTORY", short, 1, copyFiles)
}

func restoreCommand() *cobra.Command {
	const short = "Put back the graphs' databases from a backup, with the server stopped"
	return graphsCommand("restore DIRECTORY", short, 1, copyFiles)
}

func copyFiles(cmd *cobra.Command, cfg config, args []string) error {
	if cfg.data == "" {
		return errors.New("the graphs are in PostgreSQL: use pg_dump and pg_restore, or graphd copy")
	}
	copyFile, from, to := store.Backup, cfg.data, args[0]
	if cmd.Name() == "restore" {
		lock, err := store.Lock(cfg.data)
		if err != nil {
			return err
		}
		defer lock.Close()
		copyFile, from, to = store.Restore, to, from
	} else if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	return forEachGraph(cfg, func(def graph.Definition) error {
		err := copyFile(cmd.Context(), databaseFile(from, def.ID), databaseFile(to, def.ID))
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %s\n", databaseFile(to, def.ID))
		}
		return err
	})
}
