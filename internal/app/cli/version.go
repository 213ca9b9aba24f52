package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by `make dist`. Any other build goes by its commit.
var version string

func versionCommand(server Server) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print this build's version, and those of its pinned runtimes", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			build, _ := debug.ReadBuildInfo()
			name := cmp.Or(version, build.Main.Version)
			fmt.Fprintf(cmd.OutOrStdout(), "parley %s (%s, %s)\n", name, build.GoVersion, runtime.GOARCH)
			for _, program := range server.Runtimes() {
				fmt.Fprintln(cmd.OutOrStdout(), program)
			}
		},
	}
}
