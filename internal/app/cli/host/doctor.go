package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/cli"
	"parley/internal/app/config"
	"parley/internal/app/server"
	"parley/internal/app/terminal"
)

func doctorCommand(s *cli.Settings) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the configuration, tokens, scopes, sandbox and runtimes", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return doctor(cmd, s.File, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func doctor(cmd *cobra.Command, file string, asJSON bool) error {
	findings := examine(cmd.Context(), file)
	if asJSON {
		if err := cli.PrintJSON(cmd.OutOrStdout(), findings); err != nil {
			return err
		}
	} else {
		printFindings(cmd.OutOrStdout(), findings)
	}
	if slices.ContainsFunc(findings, func(f server.Finding) bool { return !f.OK }) {
		return errors.New("some checks failed; mend those, and run `parley doctor` again")
	}
	return nil
}

// examine checks the configuration, and then everything that it names.
func examine(ctx context.Context, file string) []server.Finding {
	cfg, err := config.Load(file, os.Getenv)
	if err != nil {
		return []server.Finding{{Check: "configuration", Say: err.Error()}}
	}
	loaded := server.Finding{Check: "configuration", OK: true, Say: "there is no file, so the defaults hold"}
	if len(cfg.Files) > 0 {
		loaded.Say = cfg.Files[0] + " is valid"
	}
	return append([]server.Finding{loaded}, server.Doctor(ctx, cfg)...)
}

func printFindings(w io.Writer, findings []server.Finding) {
	for _, f := range findings {
		verdict := "FAIL"
		if f.OK {
			verdict = "ok"
		}
		say := strings.ReplaceAll(terminal.Printable(f.Say), "\n", "\n"+strings.Repeat(" ", 21))
		fmt.Fprintf(w, "%-5s %-14s %s\n", verdict, f.Check, say)
	}
}
