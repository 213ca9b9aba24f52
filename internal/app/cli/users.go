package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/api"
	"parley/internal/app/config"
	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
)

func usersCommand(s *settings) *cobra.Command {
	users := listing(s, &cobra.Command{Use: "users", Short: "List and manage accounts", Args: cobra.NoArgs},
		func(cmd *cobra.Command, c *api.Client, _ []string) (ops.Users, error) { return c.Users(cmd.Context()) }, showUsers)

	var role, was string
	var unlink []string
	members := map[chat.Surface]*string{}
	var local bool
	set := listing(s, &cobra.Command{
		Use: "set NAME", Short: "Make an account, change its role, or link a chat identity to it", Args: cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, c *api.Client, args []string) (ops.Users, error) {
		u := api.User{Role: account.Role(role), Was: account.Role(was)}
		for _, id := range unlink {
			u.Unlink = append(u.Unlink, chat.Identity(id))
		}
		for on, id := range members {
			if *id != "" {
				u.Identities = append(u.Identities, chat.PersonID(*id).On(on))
			}
		}
		if local {
			u.Identities = append(u.Identities, chat.Local.ID.On(chat.API))
		}
		return c.SetUser(cmd.Context(), args[0], u)
	}, showUsers)
	set.Flags().StringVar(&role, "role", "", fmt.Sprint("a `ROLE` of ", account.Roles))
	for _, s := range config.Surfaces {
		if s.Person != "" {
			members[s.Name] = set.Flags().String(string(s.Name), "", "a member's `ID` there")
		}
	}

	members[account.Email] = set.Flags().String("email", "", "their `ADDRESS`, for single sign-on")
	set.Flags().StringArrayVar(&unlink, "unlink", nil, "take an `IDENTITY` from it, as the list of users spells it")
	set.Flags().StringVar(&was, "was", "", "refuse unless it has this `ROLE`; with none, unless it is new")
	set.Flags().BoolVar(&local, "local", false, "let the command line use this account's logins")

	users.AddCommand(set, listing(s, &cobra.Command{
		Use: "remove NAME", Short: "Erase an account", Args: cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, c *api.Client, args []string) (ops.Users, error) {
		return c.RemoveUser(cmd.Context(), args[0])
	}, showUsers), &cobra.Command{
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

func showUsers(w io.Writer, all ops.Users) {
	table(w, "NAME ROLE IDENTITIES", all.Users, func(a account.Account) []string {
		return []string{a.Name, string(a.Role), strings.Trim(fmt.Sprint(a.Identities), "[]")}
	})
}
