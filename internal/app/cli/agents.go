package cli

import (
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
)

func agentsCommand(s *Settings) *cobra.Command {
	return listing(s, &cobra.Command{Use: "agents", Short: "List agents", Args: cobra.NoArgs},
		func(cmd *cobra.Command, c *client.Client, _ []string) (resource.Agents, error) {
			return c.Agents(cmd.Context())
		},
		func(w io.Writer, all resource.Agents) {
			table(w, "AGENT RUNTIME MODEL ENABLED", all.Agents, func(a resource.Agent) []string {
				return []string{a.Handle, a.Runtime, a.Model, strconv.FormatBool(a.Enabled)}
			})
		})
}
