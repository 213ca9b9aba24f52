package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"parley/internal/app/api"
	"parley/internal/app/ops"
	"parley/internal/people/usage"
)

func usageCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{Use: "usage", Short: "List spend by day, agent and person", Args: cobra.NoArgs}
	days := cmd.Flags().Int("days", 7, "cover `N` days, of which today is the first")
	return listing(s, cmd, func(cmd *cobra.Command, c *api.Client, _ []string) (ops.Spending, error) {
		return c.Spending(cmd.Context(), *days)
	}, func(w io.Writer, all ops.Spending) {
		table(w, "DAY AGENT PERSON CALLS TOKENS COST", all.Spend, func(s ops.Spend) []string {
			person := cmp.Or(s.User, string(s.Person))
			cost := usage.Dollars(s.Cost).String()
			return []string{s.Day, s.Agent, person, fmt.Sprint(s.Calls), fmt.Sprint(s.Tokens), cost}
		})
		fmt.Fprintln(w, "In all:", usage.Dollars(all.Cost))
	})
}
