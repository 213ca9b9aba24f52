package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/domain/chat"
)

func stopCommand(s *Settings) *cobra.Command {
	return &cobra.Command{
		Use: "stop ID", Short: "End a conversation's running turn", Args: cobra.ExactArgs(1),
		RunE: s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
			result, err := c.Stop(cmd.Context(), chat.ConversationID(args[0]))
			if err != nil {
				return err
			}
			if result.Stopped {
				fmt.Fprintln(cmd.OutOrStdout(), "Stopped.")
			} else {
				fmt.Fprintln(cmd.OutOrStdout(), "Nothing is running there.")
			}
			return nil
		}),
	}
}
