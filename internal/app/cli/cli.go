// Package cli is the command line. Each verb has a file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"parley/internal/app/api"
	"parley/internal/app/config"
	"parley/internal/app/terminal"
)

// Main runs the command in os.Args, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	root := &cobra.Command{
		Use:           "parley",
		Short:         "Parley puts coding agents where a team already talks.",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	var begun bool
	root.PersistentPreRun = func(*cobra.Command, []string) { begun = true }
	var s settings
	root.PersistentFlags().StringVar(&s.file, "config", "",
		"the configuration `FILE` (default: $PARLEY_CONFIG, else ~/.config/parley/parley.yaml if it exists)")
	root.AddCommand(
		initCommand(&s), doctorCommand(&s), runtimesCommand(&s), serveCommand(&s), versionCommand(),
		runCommand(&s), connectCommand(&s), stopCommand(&s), approvalsCommand(&s),
		threadsCommand(&s), transcriptCommand(&s), whyCommand(&s), budgetCommand(&s), forgetCommand(&s),
		agentsCommand(&s), usersCommand(&s), tokenCommand(&s), usageCommand(&s), auditCommand(&s),
		environmentsCommand(&s), backupCommand(&s), restoreCommand(&s), migrateCommand(&s), teamsPackageCommand(&s),
	)
	s.complete(root)

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !begun:
		fmt.Fprintf(os.Stderr, "parley: %s\nTry `%s --help`.\n", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return 2
	case errors.Is(err, api.ErrNoServer):
		err = fmt.Errorf("%w; start one with `%s`", err, s.command("serve"))
	}
	fmt.Fprintln(os.Stderr, "parley:", terminal.Printable(err.Error()))
	return 1
}

// settings are the flags that every command takes.
type settings struct{ file string }

// command spells out another command for the same server.
func (s *settings) command(args string) string {
	if s.file != "" {
		return "parley --config " + s.file + " " + args
	}
	return "parley " + args
}

// client makes a command that talks to the server.
func (s *settings) client(run func(*cobra.Command, *api.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := s.dial()
		if err != nil {
			return err
		}
		return run(cmd, c, args)
	}
}

// dial prefers the server at PARLEY_URL to this machine's server, unless --config is given.
func (s *settings) dial() (*api.Client, error) {
	address := strings.TrimSpace(os.Getenv("PARLEY_URL"))
	token := strings.TrimSpace(os.Getenv("PARLEY_TOKEN"))
	switch {
	case s.file != "" || address == "" && token == "":
		dir, err := config.DataDir(s.file, os.Getenv)
		return api.NewClient(dir), err
	case address == "" || token == "":
		return nil, errors.New("set both PARLEY_URL and PARLEY_TOKEN, or neither; " +
			"`parley token create` on the server's machine makes a token")
	}
	return api.NewRemote(address, token)
}
