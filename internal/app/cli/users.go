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
	cmd := &cobra.Command{Use: "users", Short: "List and manage accounts", Args: cobra.NoArgs}
	cmd.AddCommand(setUserCommand(s), removeUserCommand(s), inviteCommand(s))
	return listing(s, cmd, func(cmd *cobra.Command, c *api.Client, _ []string) (ops.Users, error) {
		return c.Users(cmd.Context())
	}, showUsers)
}

func setUserCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Make an account, change its role, or link a chat identity to it",
		Args:  cobra.ExactArgs(1),
	}
	role := cmd.Flags().String("role", "", fmt.Sprint("a `ROLE` of ", account.Roles))
	members := map[chat.Surface]*string{}
	for _, on := range config.Surfaces {
		if on.Person != "" {
			members[on.Name] = cmd.Flags().String(string(on.Name), "", "a member's `ID` there")
		}
	}
	members[account.Email] = cmd.Flags().String("email", "", "their `ADDRESS`, for single sign-on")
	unlink := cmd.Flags().StringArray("unlink", nil, "take an `IDENTITY` from it, as the list of users spells it")
	was := cmd.Flags().String("was", "", "refuse unless it has this `ROLE`; with none, unless it is new")
	local := cmd.Flags().Bool("local", false, "let the command line use this account's logins")

	return listing(s, cmd, func(cmd *cobra.Command, c *api.Client, args []string) (ops.Users, error) {
		u := api.User{Role: account.Role(*role), Was: account.Role(*was)}
		for _, id := range *unlink {
			u.Unlink = append(u.Unlink, chat.Identity(id))
		}
		for _, on := range config.Surfaces {
			if id := members[on.Name]; id != nil && *id != "" && !on.IsPerson(chat.PersonID(*id)) {
				return ops.Users{}, fmt.Errorf("--%s: %q is not a member id; %s", on.Name, *id, on.Find)
			}
		}
		for on, id := range members {
			if *id != "" {
				u.Link = append(u.Link, chat.PersonID(*id).On(on))
			}
		}
		if *local {
			u.Link = append(u.Link, chat.Local.ID.On(chat.API))
		}
		return c.SetUser(cmd.Context(), args[0], u)
	}, showUsers)
}

func removeUserCommand(s *settings) *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Erase an account", Args: cobra.ExactArgs(1)}
	return listing(s, cmd, func(cmd *cobra.Command, c *api.Client, args []string) (ops.Users, error) {
		return c.RemoveUser(cmd.Context(), args[0])
	}, showUsers)
}

func inviteCommand(s *settings) *cobra.Command {
	return &cobra.Command{
		Use: "invite NAME", Short: "Print a link that signs an account in once", Args: cobra.ExactArgs(1),
		RunE: s.client(func(cmd *cobra.Command, c *api.Client, args []string) error {
			invitation, err := c.Invite(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), invitation.Link)
			return nil
		}),
	}
}

func showUsers(w io.Writer, all ops.Users) {
	table(w, "NAME ROLE IDENTITIES", all.Users, func(a account.Account) []string {
		return []string{a.Name, string(a.Role), strings.Trim(fmt.Sprint(a.Identities), "[]")}
	})
}
