package cli

import (
	"os"

	"github.com/spf13/cobra"

	"parley/internal/config"
	"parley/internal/server"
)

func serveCommand(s *settings) *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Run the server", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(s.file, os.Getenv)
			if err != nil {
				return err
			}
			return server.Run(cmd.Context(), cfg, cmd.ErrOrStderr())
		},
	}
}
