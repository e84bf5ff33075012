package main

import (
	"github.com/spf13/cobra"

	"podline/internal/store"
)

func newBackupCommand() *cobra.Command {
	var database string
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database, even while it records",
		Long: "Backup writes a consistent, compact copy of the database to a new file. To restore it, stop\n" +
			"Podline, remove the database with its -wal and -shm files, and put the copy in its place.",
		Example: "  podline backup --db podline.db podline-monday.db",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return store.Backup(cmd.Context(), database, args[0])
		},
	}
	cmd.Flags().StringVar(&database, "db", "podline.db", "database `file`")
	return cmd
}
