package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/archive"
	"parley/internal/app/cli"
	"parley/internal/app/config"
	"parley/internal/app/server"
	"parley/internal/lib/secret"
)

// archiveCommand runs on the configuration itself, with no server's help.
func archiveCommand(
	s *cli.Settings, cmd *cobra.Command, do func(context.Context, *config.Config, []string) (string, error),
) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Load(s.File, os.Getenv)
		if err != nil {
			return err
		}
		say, err := do(cmd.Context(), cfg, args)
		if err != nil {
			return errors.New(secret.NewMasker(cfg.Secrets()...).Mask(err.Error()))
		}
		fmt.Fprintln(cmd.OutOrStdout(), say)
		return nil
	}
	return cmd
}

// withGaps turns the report of finished work into an error if its result is incomplete.
func withGaps(say string, r archive.Report, err error) (string, error) {
	if err != nil || len(r.Gaps) == 0 {
		return say, err
	}
	var gaps strings.Builder
	for _, gap := range r.Gaps {
		fmt.Fprintf(&gaps, "\n  %s", gap)
	}
	return "", fmt.Errorf("these are incomplete:%s\nAll the rest is whole. %s", gaps.String(), say)
}

const sayKey = "the key that seals people's logins, which is `secret_key` or else secret.key in the data folder"

func backupCommand(s *cli.Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database, the snapshots and the attachments to a file, also while the server runs",
		Args:  cobra.ExactArgs(1),
	}
	return archiveCommand(s, cmd, func(ctx context.Context, cfg *config.Config, args []string) (string, error) {
		r, err := server.Backup(ctx, cfg, args[0])
		say := fmt.Sprintf("Wrote %s, with the database and %d objects. ", args[0], r.Objects)
		say += "It leaves out the configuration and " + sayKey + ". Keep those apart."
		return withGaps(say, r, err)
	})
}

func restoreCommand(s *cli.Settings) *cobra.Command {
	cmd := &cobra.Command{Use: "restore FILE", Short: "Fill a new installation from a backup", Args: cobra.ExactArgs(1)}
	takeOver := cmd.Flags().Bool("take-over", false, "use a snapshot store whose installation is gone for good")
	return archiveCommand(s, cmd, func(ctx context.Context, cfg *config.Config, args []string) (string, error) {
		r, err := server.Restore(ctx, cfg, args[0], *takeOver)
		say := fmt.Sprintf("Restored %d rows and %d objects. ", r.Rows, r.Objects)
		say += "A backup lacks " + sayKey + ". Put it back before the first start."
		if r.Unanswered > 0 {
			say += fmt.Sprintf("\n%d message(s) had no answer yet when it was taken, and get none now.", r.Unanswered)
		}
		return withGaps(say, r, err)
	})
}

func migrateCommand(s *cli.Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move from SQLite to the configured PostgreSQL and snapshot store",
		Args:  cobra.NoArgs,
	}
	return archiveCommand(s, cmd, func(ctx context.Context, cfg *config.Config, _ []string) (string, error) {
		r, err := server.Migrate(ctx, cfg)
		say := fmt.Sprintf("Copied %d rows and %d objects. The old database stays in the data folder for 30 days, as %s.",
			r.Rows, r.Objects, archive.Migrated)
		return withGaps(say, r, err)
	})
}
