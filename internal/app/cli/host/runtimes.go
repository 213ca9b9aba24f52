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
		Short: "Download the versions that Parley is tested with: those named, or claude, codex and xterm",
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
			for _, p := range wantedReleases(names) {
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
	install.ValidArgs = append(install.ValidArgs, server.XtermName)
	install.Flags().StringVar(&dir, "dir", "", "install into this `FOLDER` (default: runtimes in the data folder)")
	install.Flags().StringVar(&registry, "registry", pinned.Registry, "the npm registry's `URL`")
	runtimes := &cobra.Command{Use: "runtimes", Short: "Manage the agent programs"}
	runtimes.AddCommand(install)
	return runtimes
}

func wantedReleases(names []string) (wanted []pinned.Release) {
	for _, p := range server.Programs {
		if slices.Contains(names, p.Name) || len(names) == 0 && !p.Optional {
			wanted = append(wanted, p.Release)
		}
	}
	if slices.Contains(names, server.XtermName) || len(names) == 0 {
		wanted = append(wanted, server.Xterm...)
	}
	return wanted
}
