package cli

import (
	"io"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

func threadsCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{Use: "threads", Short: "List conversations, newest first", Args: cobra.NoArgs}
	days := cmd.Flags().Int("days", 7, "list those started in the last `N` days")
	limit := cmd.Flags().Int("limit", 50, "list at most `N`")
	after := cmd.Flags().String("after", "", "go on after this `ID`")
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, _ []string) (resource.Page, error) {
		return c.Threads(cmd.Context(), *days, *limit, chat.ConversationID(*after))
	}, func(w io.Writer, page resource.Page) {
		table(w, "ID SURFACE PLACE AGENT TURN STATE SPEAKER UPDATED", page.Threads, func(t resource.Thread) []string {
			return []string{string(t.ID), string(t.Surface), t.Place, t.Agent, t.Turn, t.State, t.Speaker, when(t.Updated)}
		})
		if page.Next != "" {
			cmd.PrintErrf("There are more. Add `--after %s`.\n", page.Next)
		}
	})
}
