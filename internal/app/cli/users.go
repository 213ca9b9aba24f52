package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/roster"
)

func usersCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{Use: "users", Short: "List and manage accounts", Args: cobra.NoArgs}
	cmd.AddCommand(setUserCommand(s), removeUserCommand(s), inviteCommand(s))
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, _ []string) (resource.Users, error) {
		return c.Users(cmd.Context())
	}, showUsers)
}

func setUserCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Make an account, change its role, or link a chat identity to it",
		Args:  cobra.ExactArgs(1),
	}
	role := cmd.Flags().String("role", "", fmt.Sprint("a `ROLE` of ", roster.Roles))
	members := map[chat.Surface]*string{}
	for _, form := range roster.IDForms {
		members[form.On] = cmd.Flags().String(string(form.On), "", "a member's `ID` there")
	}
	members[roster.Email] = cmd.Flags().String("email", "", "their `ADDRESS`, for single sign-on")
	unlink := cmd.Flags().StringArray("unlink", nil, "take an `IDENTITY` from it, as the list of users spells it")
	was := cmd.Flags().String("was", "", "refuse unless it has this `ROLE`; with none, unless it is new")
	local := cmd.Flags().Bool("local", false, "let the command line use this account's logins")

	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, args []string) (resource.Users, error) {
		u := resource.User{Role: roster.Role(*role), Was: roster.Role(*was)}
		for _, id := range *unlink {
			u.Unlink = append(u.Unlink, chat.Identity(id))
		}
		for _, form := range roster.IDForms {
			if id := *members[form.On]; id != "" && !form.Fits(chat.PersonID(id)) {
				return resource.Users{}, fmt.Errorf("--%s: %q is not a member id; %s", form.On, id, form.Find)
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

func removeUserCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Erase an account", Args: cobra.ExactArgs(1)}
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, args []string) (resource.Users, error) {
		return c.RemoveUser(cmd.Context(), args[0])
	}, showUsers)
}

func inviteCommand(s *Settings) *cobra.Command {
	return &cobra.Command{
		Use: "invite NAME", Short: "Print a link that signs an account in once", Args: cobra.ExactArgs(1),
		RunE: s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
			invitation, err := c.Invite(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), invitation.Link)
			return nil
		}),
	}
}

func showUsers(w io.Writer, all resource.Users) {
	table(w, "NAME ROLE IDENTITIES", all.Users, func(a roster.Account) []string {
		return []string{a.Name, string(a.Role), strings.Trim(fmt.Sprint(a.Identities), "[]")}
	})
}
