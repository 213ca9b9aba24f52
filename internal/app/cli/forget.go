package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/cli/interview"
	"parley/internal/app/client"
	"parley/internal/domain/chat"
)

func forgetCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget ID",
		Short: "Erase a conversation for good: its transcript, working tree, snapshots and attachments",
		Args:  cobra.ExactArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask first, as it does at a terminal")
	cmd.RunE = s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
		if !*yes && isTerminal(os.Stdin) {
			answer, err := interview.AtTerminal(cmd).Ask(interview.Question{
				Text: "Erase " + oneLine(args[0]) + " for good?", Usual: "no", Check: interview.AnyAnswer,
			})
			if err != nil || !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
				return errors.New("nothing was erased")
			}
		}
		gone, err := c.Forget(cmd.Context(), chat.ConversationID(args[0]))
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), "Erased. What was posted to a surface or pushed to a repository stays there.")
		if len(gone.Copies) > 0 {
			fmt.Fprintln(cmd.OutOrStdout(), "These may hold a copy, and were not erased:")
		}
		for _, where := range gone.Copies {
			fmt.Fprintln(cmd.OutOrStdout(), "  "+oneLine(where))
		}
		return nil
	})
	return cmd
}
