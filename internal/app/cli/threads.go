package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
)

func threadsCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "threads [WORD...]", Short: "List conversations, the last active first", Args: cobra.ArbitraryArgs,
	}
	days := cmd.Flags().Int("days", 7, "list those active in the last `N` days")
	limit := cmd.Flags().Int("limit", 50, "list at most `N`")
	after := cmd.Flags().String("after", "", "go on after this `ID`")
	var filter resource.Filter
	view := cmd.Flags().String("view", "", "list only those that are in a `VIEW`: needs_me, asking, running or failed")
	cmd.Flags().StringVar(&filter.Agent, "agent", "", "list only those with this `AGENT`")
	cmd.Flags().StringVar(&filter.Surface, "surface", "", "list only those on this `SURFACE`")
	cmd.Flags().StringVar(&filter.Repo, "repo", "", "list only those with a repository whose name has this `TEXT`")
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, words []string) (resource.Page, error) {
		filter.Query = strings.Join(words, " ")
		filter.View = resource.View(*view)
		return c.Threads(cmd.Context(), filter, *days, *limit, *after)
	}, func(w io.Writer, page resource.Page) {
		const header = "ID SURFACE PLACE AGENT TURN STATE SPEAKER UPDATED WAITS_FOR TITLE"
		table(w, header, page.Threads, func(t resource.Thread) []string {
			return []string{
				string(t.ID), string(t.Surface), t.Place, t.Agent, t.Turn, t.State, t.Speaker, when(t.Updated),
				t.WaitsFor, t.Title,
			}
		})
		if page.Next != "" {
			cmd.PrintErrf("There are more. Add `--after %s`.\n", page.Next)
		}
	})
}
