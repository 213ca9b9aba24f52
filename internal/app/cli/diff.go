package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"parley/internal/app/client"
	"parley/internal/app/terminal"
	"parley/internal/domain/chat"
)

// maxPatch is well over what a server sends.
const maxPatch = 256 << 20

const sayIncomplete = "The patch leaves out what is binary, too large or secret. `parley checkout` has it."

func diffCommand(s *Settings) *cobra.Command {
	var turn string
	cmd := &cobra.Command{
		Use:   "diff ID",
		Short: "Print what a conversation has changed, as a patch",
		Args:  cobra.ExactArgs(1),
		RunE: s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
			body, incomplete, err := c.Diff(cmd.Context(), chat.ConversationID(args[0]), chat.TurnID(turn))
			if err != nil {
				return err
			}
			defer body.Close()
			read, err := io.ReadAll(io.LimitReader(body, maxPatch))
			if err != nil {
				return fmt.Errorf("the patch is cut short: %w", err)
			}
			patch := string(read)
			if term.IsTerminal(int(os.Stdout.Fd())) {
				patch = terminal.Printable(patch)
			}
			if _, err := io.WriteString(cmd.OutOrStdout(), patch); err != nil {
				return err
			}
			if incomplete {
				fmt.Fprintln(cmd.ErrOrStderr(), sayIncomplete)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&turn, "turn", "", "only this `TURN`: its id, or \"last\" for the last that changed something")
	return cmd
}
