package cli

import (
	"io"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
)

func auditCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "Read the audit log, newest first", Args: cobra.NoArgs}
	limit := cmd.Flags().Int("limit", 50, "list at most `N`")
	after := cmd.Flags().String("after", "", "go on after this `ENTRY`")
	var filter resource.AuditFilter
	cmd.Flags().StringVar(&filter.Action, "action", "", "list only this `ACTION`, such as grant or sign_in")
	cmd.Flags().StringVar(&filter.Actor, "who", "", "list only what was done by someone whose name has this `TEXT`")
	cmd.Flags().StringVar(&filter.Text, "about", "", "list only entries whose subject or detail has this `TEXT`")
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, _ []string) (resource.Audit, error) {
		return c.Audit(cmd.Context(), filter, *after, *limit)
	}, func(w io.Writer, page resource.Audit) {
		table(w, "WHEN WHO WHAT SUBJECT DETAIL", page.Entries, func(e resource.Entry) []string {
			return []string{when(e.At), e.Actor, e.Action, e.Subject, e.Detail}
		})
		if page.Next != "" {
			cmd.PrintErrf("There are more. Add `--after %s`.\n", page.Next)
		}
	})
}
