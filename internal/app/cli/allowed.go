package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

func allowedCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "allowed ID", Short: "List what is allowed for a conversation's thread", Args: cobra.ExactArgs(1),
	}
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, args []string) (resource.Allowed, error) {
		return c.Allowed(cmd.Context(), chat.ConversationID(args[0]))
	}, showAllowed)
}

func showAllowed(w io.Writer, all resource.Allowed) {
	table(w, "ASK_ID BY SINCE USES WHAT", all.Approvals, func(a resource.RememberedApproval) []string {
		if a.Lapsed != "" {
			a.What += " (not in force, since " + a.Lapsed + ")"
		}
		return []string{a.ID, a.By, when(a.At), fmt.Sprint(a.Uses), a.What}
	})
	for _, offer := range all.Refused {
		fmt.Fprintln(w, oneLine(offer.Cover.Host+" was refused. To allow it: parley approvals allow "+offer.ID))
	}
}

func revokeAllowedCommand(s *Settings) *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID ASK_ID", Short: "Revoke what was allowed for a conversation's thread", Args: cobra.ExactArgs(2),
		RunE: s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
			if err := c.Disallow(cmd.Context(), chat.ConversationID(args[0]), args[1]); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "Revoked.")
			return nil
		}),
	}
}
