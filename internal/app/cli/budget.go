package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"parley/internal/app/api"
	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/people/usage"
)

func budgetCommand(s *settings) *cobra.Command {
	return listing(s, &cobra.Command{
		Use:   "budget ID [AMOUNT|default]",
		Short: "Show or change a conversation's budget, in US dollars",
		Args:  cobra.RangeArgs(1, 2),
	}, func(cmd *cobra.Command, c *api.Client, args []string) (ops.Budget, error) {
		id := chat.ConversationID(args[0])
		if len(args) == 1 {
			conversation, err := c.Conversation(cmd.Context(), id)
			return conversation.Budget, err
		}
		dollars, _ := usage.ParseDollars(args[1])
		if usage.Dollars(dollars) == 0 && args[1] != "default" {
			return ops.Budget{}, fmt.Errorf(
				"%q is not an amount above 0; write it like 50, with no $ for the shell to eat", args[1])
		}
		return c.SetBudget(cmd.Context(), id, dollars)
	}, func(w io.Writer, b ops.Budget) {
		fmt.Fprintln(w, usage.Budget{Name: "Spent", Spent: usage.Dollars(b.Spent), Cap: usage.Dollars(b.Cap)})
	})
}
