package cli

import (
	"io"

	"github.com/spf13/cobra"

	"parley/internal/app/api"
	"parley/internal/app/ops"
)

func auditCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "Read the audit log, newest first", Args: cobra.NoArgs}
	limit := cmd.Flags().Int("limit", 50, "list at most `N`")
	after := cmd.Flags().String("after", "", "go on after this `ENTRY`")
	return listing(s, cmd, func(cmd *cobra.Command, c *api.Client, _ []string) (ops.Audit, error) {
		return c.Audit(cmd.Context(), *after, *limit)
	}, func(w io.Writer, page ops.Audit) {
		table(w, "WHEN WHO WHAT SUBJECT DETAIL", page.Entries, func(e ops.Entry) []string {
			return []string{when(e.At), e.Actor, string(e.Action), e.Subject, e.Detail}
		})
		if page.Next != "" {
			cmd.PrintErrf("There are more. Add `--after %s`.\n", page.Next)
		}
	})
}
