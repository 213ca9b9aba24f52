package host

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"parley/internal/app/cli"
	"parley/internal/app/config"
	"parley/internal/app/server"
	"parley/internal/runtime/pinned"
)

func runtimesCommand(s *cli.Settings) *cobra.Command {
	var dir, registry string
	install := &cobra.Command{
		Use:   "install [NAME]...",
		Short: "Download the versions that Parley is tested with: those named, or claude and codex",
		Args:  cobra.OnlyValidArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			if dir == "" {
				data, err := config.DataDir(s.File, os.Getenv)
				if err != nil {
					return err
				}
				dir = server.RuntimesDir(data)
			}
			var downloads errgroup.Group
			for _, p := range server.Programs {
				wanted := slices.Contains(names, p.Name) || len(names) == 0 && !p.Optional
				if !wanted {
					continue
				}
				downloads.Go(func() error {
					path, err := p.Install(cmd.Context(), dir, registry)
					if err != nil {
						return err
					}
					fmt.Fprintf(cmd.OutOrStdout(), "%s %s is at %s\n", p.Name, p.Version, path)
					return nil
				})
			}
			return downloads.Wait()
		},
	}
	for _, p := range server.Programs {
		install.ValidArgs = append(install.ValidArgs, p.Name)
	}
	install.Flags().StringVar(&dir, "dir", "", "install into this `FOLDER` (default: runtimes in the data folder)")
	install.Flags().StringVar(&registry, "registry", pinned.Registry, "the npm registry's `URL`")
	runtimes := &cobra.Command{Use: "runtimes", Short: "Manage the agent programs"}
	runtimes.AddCommand(install)
	return runtimes
}
