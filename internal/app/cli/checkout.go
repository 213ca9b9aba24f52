package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"parley/internal/app/cli/clone"
	"parley/internal/app/client"
	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
)

func checkoutCommand(s *Settings) *cobra.Command {
	return &cobra.Command{
		Use:   "checkout ID DIR",
		Short: "Make a local clone with a conversation's commits and uncommitted work",
		Long: "Make a local clone of each of a conversation's repositories, as its last turn left them.\n" +
			"Push to the conversation's branch to hand the work back: its next turn begins with your commits.",
		Args: cobra.ExactArgs(2),
		RunE: s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
			id, dir := chat.ConversationID(args[0]), args[1]
			if err := clone.Check(dir); err != nil {
				return err
			}
			archive, err := c.Checkout(cmd.Context(), id)
			if err != nil {
				return err
			}
			defer archive.Close()
			made, err := clone.Unpack(cmd.Context(), archive, dir)
			for _, one := range made {
				fmt.Fprintln(cmd.OutOrStdout(), oneLine(filepath.Join(dir, one.Dir)+": "+describeClone(one)))
			}
			return err
		}),
	}
}

func describeClone(c diff.Clone) string {
	switch {
	case c.Plain:
		return "the files outside any repository"
	case c.Branch == "":
		return fmt.Sprintf("at %.12s, on no branch", c.Head)
	case c.Origin == "":
		return "on " + c.Branch + ", with no remote"
	}
	return "on " + c.Branch + "; `git push` goes to " + c.Origin
}
