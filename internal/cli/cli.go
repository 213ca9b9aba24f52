// Package cli is the command line. Each verb has a file.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"parley/internal/api"
	"parley/internal/config"
)

// Main runs the command in os.Args, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	root := &cobra.Command{
		Use: "parley", Short: "Parley puts coding agents where a team already talks.", SilenceErrors: true, SilenceUsage: true,
	}
	var begun bool
	root.PersistentPreRun = func(*cobra.Command, []string) { begun = true }
	var s settings
	root.PersistentFlags().StringVar(&s.file, "config", "", "the configuration `FILE` (default: $PARLEY_CONFIG, else ~/.config/parley/parley.yaml if it exists)")
	root.AddCommand(serveCommand(&s), runCommand(&s), stopCommand(&s), threadsCommand(&s), whyCommand(&s), runtimesCommand(&s),
		initCommand(&s), doctorCommand(&s), usersCommand(&s))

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
	fmt.Fprintln(os.Stderr, "parley:", printable(err.Error()))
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
		dir, err := config.DataDir(s.file, os.Getenv)
		if err != nil {
			return err
		}
		return run(cmd, api.NewClient(dir), args)
	}
}

func printJSON[T any](w io.Writer, v T) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(v)
}

// printable keeps people's and models' text from acting as commands to a terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, s)
}
