package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/config"
	"parley/internal/app/server"
	"parley/internal/app/terminal"
)

func doctorCommand(s *settings) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the configuration, tokens, scopes, sandbox and runtimes", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return doctor(cmd, s.file, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func doctor(cmd *cobra.Command, file string, asJSON bool) error {
	findings := []server.Finding{{Check: "configuration", OK: true, Say: "there is no file, so the defaults hold"}}
	if cfg, err := config.Load(file, os.Getenv); err != nil {
		findings[0].OK, findings[0].Say = false, err.Error()
	} else if findings = append(findings, server.Doctor(cmd.Context(), cfg)...); len(cfg.Files) > 0 {
		findings[0].Say = cfg.Files[0] + " is valid"
	}
	var err error
	if asJSON {
		err = printJSON(cmd.OutOrStdout(), findings)
	} else {
		for _, f := range findings {
			say := strings.ReplaceAll(terminal.Printable(f.Say), "\n", "\n"+strings.Repeat(" ", 21))
			fmt.Fprintf(cmd.OutOrStdout(), "%-5s %-14s %s\n", map[bool]string{true: "ok", false: "FAIL"}[f.OK], f.Check, say)
		}
	}
	if slices.ContainsFunc(findings, func(f server.Finding) bool { return !f.OK }) {
		return errors.New("some checks failed; mend those, and run `parley doctor` again")
	}
	return err
}
