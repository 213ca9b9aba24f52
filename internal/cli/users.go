package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"parley/internal/account"
	"parley/internal/api"
	"parley/internal/chat"
	"parley/internal/ops"
	"parley/internal/surface/slack"
)

func usersCommand(s *settings) *cobra.Command {
	var asJSON bool
	// listing makes a command that ends by printing the accounts.
	listing := func(do func(*cobra.Command, *api.Client, []string) (ops.Users, error)) func(*cobra.Command, []string) error {
		return s.client(func(cmd *cobra.Command, c *api.Client, args []string) error {
			all, err := do(cmd, c, args)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), all)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "NAME\tROLE\tIDENTITIES")
			for _, a := range all.Users {
				fmt.Fprintf(table, "%s\t%s\t%s\n", a.Name, a.Role, cell(strings.Trim(fmt.Sprint(a.Identities), "[]")))
			}
			return table.Flush()
		})
	}
	users := &cobra.Command{
		Use: "users", Short: "List and manage accounts", Args: cobra.NoArgs,
		RunE: listing(func(cmd *cobra.Command, c *api.Client, _ []string) (ops.Users, error) { return c.Users(cmd.Context()) }),
	}
	users.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")

	var role, member string
	var local bool
	set := &cobra.Command{
		Use: "set NAME", Short: "Make an account, change its role, or link a chat identity to it", Args: cobra.ExactArgs(1),
		RunE: listing(func(cmd *cobra.Command, c *api.Client, args []string) (ops.Users, error) {
			u := api.User{Role: account.Role(role)}
			if member != "" {
				u.Identities = []chat.Identity{chat.PersonID(member).On(slack.Name)}
			}
			if local {
				u.Identities = append(u.Identities, chat.Local.ID.On(chat.API))
			}
			return c.SetUser(cmd.Context(), args[0], u)
		}),
	}
	set.Flags().StringVar(&role, "role", "", fmt.Sprint("a `ROLE` of ", account.Roles))
	set.Flags().StringVar(&member, "slack", "", "a Slack member `ID`")

	set.Flags().BoolVar(&local, "local", false, "let the command line use this account's logins")

	users.AddCommand(set, &cobra.Command{
		Use: "remove NAME", Short: "Erase an account", Args: cobra.ExactArgs(1),
		RunE: listing(func(cmd *cobra.Command, c *api.Client, args []string) (ops.Users, error) {
			return c.RemoveUser(cmd.Context(), args[0])
		}),
	}, &cobra.Command{
		Use: "invite NAME", Short: "Print a link that signs an account in once", Args: cobra.ExactArgs(1),
		RunE: s.client(func(cmd *cobra.Command, c *api.Client, args []string) error {
			invitation, err := c.Invite(cmd.Context(), args[0])
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), invitation.Link)
			}
			return err
		}),
	})
	return users
}
