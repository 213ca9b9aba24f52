// Package cli is the command line, with the commands that call a server. Each verb has a file. It builds on every
// system, and package host adds the server's own commands on Linux.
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

	"parley/internal/app/client"
	"parley/internal/app/terminal"
)

// Main runs the command in os.Args, and returns its exit status.
func Main(server Server) int {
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
	s := Settings{server: server}
	root.PersistentFlags().StringVar(&s.File, "config", "",
		"the configuration `FILE` (default: $PARLEY_CONFIG, else ~/.config/parley/parley.yaml if it exists)")
	root.AddCommand(
		versionCommand(server), loginCommand(), logoutCommand(),
		runCommand(&s), connectCommand(&s), stopCommand(&s), approvalsCommand(&s),
		threadsCommand(&s), transcriptCommand(&s), whyCommand(&s), budgetCommand(&s), forgetCommand(&s),
		agentsCommand(&s), usersCommand(&s), tokenCommand(&s), usageCommand(&s), auditCommand(&s),
		diffCommand(&s), checkoutCommand(&s),
		shellCommand(&s),
		environmentsCommand(&s),
	)
	root.AddCommand(server.Commands(&s)...)
	s.complete(root)

	cmd, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return 0
	case !begun:
		fmt.Fprintf(os.Stderr, "parley: %s\nTry `%s --help`.\n", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return 2
	case errors.Is(err, client.ErrNoServer):
		err = fmt.Errorf("%w; start one with `%s`, or sign in to one with `parley login URL`", err, s.Command("serve"))
	}
	fmt.Fprintln(os.Stderr, "parley:", terminal.Printable(err.Error()))
	return 1
}

// Settings are what every command has.
type Settings struct {
	// File is the value of --config.
	File   string
	server Server
}

// Command spells out another command for the same server.
func (s *Settings) Command(args string) string {
	if s.File != "" {
		return "parley --config " + s.File + " " + args
	}
	return "parley " + args
}

// client makes a command that talks to the server.
func (s *Settings) client(
	run func(*cobra.Command, *client.Client, []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := s.dial()
		if err != nil {
			return err
		}
		return run(cmd, c, args)
	}
}
