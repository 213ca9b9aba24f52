package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"parley/internal/api"
)

func whyCommand(s *settings) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "why MESSAGE", Short: "Say why a message, given by its link or id, was answered or left alone", Args: cobra.ExactArgs(1),
		RunE: s.client(func(cmd *cobra.Command, c *api.Client, args []string) error {
			all, err := c.Why(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), all)
			}
			for _, e := range all.Explanations {
				fmt.Fprintln(cmd.OutOrStdout(), printable(e.Say))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
