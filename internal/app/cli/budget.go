package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/money"
)

func budgetCommand(s *Settings) *cobra.Command {
	return listing(s, &cobra.Command{
		Use:   "budget ID [AMOUNT|default]",
		Short: "Show or change a conversation's budget, in US dollars",
		Args:  cobra.RangeArgs(1, 2),
	}, func(cmd *cobra.Command, c *client.Client, args []string) (resource.Budget, error) {
		id := chat.ConversationID(args[0])
		if len(args) == 1 {
			conversation, err := c.Conversation(cmd.Context(), id)
			return conversation.Budget, err
		}
		dollars, _ := money.ParseDollars(args[1])
		if money.Dollars(dollars) == 0 && args[1] != "default" {
			return resource.Budget{}, fmt.Errorf(
				"%q is not an amount above 0; write it like 50, with no $ for the shell to eat", args[1])
		}
		return c.SetBudget(cmd.Context(), id, dollars)
	}, func(w io.Writer, b resource.Budget) {
		fmt.Fprintln(w, "Spent:", money.Dollars(b.Spent).Of(money.Dollars(b.Cap)))
	})
}
