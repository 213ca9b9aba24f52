package cli

import (
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"parley/internal/app/api"
	"parley/internal/app/ops"
)

func agentsCommand(s *settings) *cobra.Command {
	return listing(s, &cobra.Command{Use: "agents", Short: "List agents", Args: cobra.NoArgs},
		func(cmd *cobra.Command, c *api.Client, _ []string) (ops.Agents, error) {
			return c.Agents(cmd.Context())
		},
		func(w io.Writer, all ops.Agents) {
			table(w, "AGENT RUNTIME MODEL ENABLED", all.Agents, func(a ops.Agent) []string {
				return []string{a.Handle, a.Runtime, a.Model, strconv.FormatBool(a.Enabled)}
			})
		})
}
