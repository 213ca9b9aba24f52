package host

import (
	"os"

	"github.com/spf13/cobra"

	"parley/internal/app/cli"
	"parley/internal/app/config"
	"parley/internal/app/server"
)

func serveCommand(s *cli.Settings) *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Run the server", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			load := func() (*config.Config, error) { return config.Load(s.File, os.Getenv) }
			return server.Run(cmd.Context(), load, cmd.ErrOrStderr())
		},
	}
}
