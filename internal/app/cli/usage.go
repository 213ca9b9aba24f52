package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/domain/money"
)

func usageCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{Use: "usage", Short: "List spend by day, agent and person", Args: cobra.NoArgs}
	days := cmd.Flags().Int("days", 7, "cover `N` days, of which today is the first")
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, _ []string) (resource.Spending, error) {
		return c.Spending(cmd.Context(), *days)
	}, func(w io.Writer, all resource.Spending) {
		table(w, "DAY AGENT PERSON CALLS TOKENS COST", all.Spend, func(s resource.Spend) []string {
			cost := money.Dollars(s.Cost).String()
			return []string{s.Day, s.Agent, s.Who(), fmt.Sprint(s.Calls), fmt.Sprint(s.Tokens), cost}
		})
		fmt.Fprintln(w, "In all:", money.Dollars(all.Cost))
	})
}
