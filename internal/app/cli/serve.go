package cli

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"parley/internal/app/config"
	"parley/internal/app/server"
)

func serveCommand(s *settings) *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Run the server", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The heap is a few megabytes, so collecting it sooner costs little and halves its slack.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(50)
			}
			load := func() (*config.Config, error) { return config.Load(s.file, os.Getenv) }
			return server.Run(cmd.Context(), load, cmd.ErrOrStderr())
		},
	}
}
