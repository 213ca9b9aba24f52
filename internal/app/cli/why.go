package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/app/terminal"
)

func whyCommand(s *Settings) *cobra.Command {
	return listing(s, &cobra.Command{
		Use:   "why MESSAGE",
		Short: "Say why a message, given by its link or id, was answered or left alone",
		Args:  cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, c *client.Client, args []string) (resource.Explanations, error) {
		return c.Why(cmd.Context(), args[0])
	}, func(w io.Writer, all resource.Explanations) {
		for _, e := range all.Explanations {
			fmt.Fprintln(w, terminal.Printable(e.Say))
		}
	})
}
