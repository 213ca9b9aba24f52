package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/lib/duration"
)

func tokenCommand(s *Settings) *cobra.Command {
	token := &cobra.Command{Use: "token", Short: "Manage API tokens"}
	token.AddCommand(createTokenCommand(s), listTokensCommand(s), revokeTokenCommand(s))
	return token
}

func listTokensCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List tokens", Args: cobra.NoArgs}
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, _ []string) (resource.Tokens, error) {
		return c.Tokens(cmd.Context())
	}, showTokens)
}

func revokeTokenCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{Use: "revoke TOKEN_ID", Short: "Revoke a token, and list the rest", Args: cobra.ExactArgs(1)}
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, args []string) (resource.Tokens, error) {
		return c.RevokeToken(cmd.Context(), args[0])
	}, showTokens)
}

func createTokenCommand(s *Settings) *cobra.Command {
	var g resource.Grant
	cmd := &cobra.Command{Use: "create", Short: "Print a new token, which is shown only this once", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&g.Name, "name", "", "a `NAME` for it, which is shown as the sender (default \"api\")")
	cmd.Flags().StringVar(&g.User, "user", "", "act as this `ACCOUNT`, with its role and its logins")
	cmd.Flags().StringSliceVar(&g.Agents, "agent", nil, "reach only this `AGENT`; it can be repeated")
	usualScopes := []string{string(resource.Read), string(resource.Write)}
	scopes := cmd.Flags().StringSlice("scope", usualScopes, fmt.Sprint("the `SCOPES` that it has, of ", resource.Scopes))
	lasts := cmd.Flags().String("expires", "never", "expire after this `TIME`, such as 90d")
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, _ []string) (resource.Token, error) {
		if *lasts != "never" {
			d, err := duration.Parse(*lasts)
			if err != nil {
				return resource.Token{}, fmt.Errorf("%q is not a length of time; write it like 12h or 90d", *lasts)
			}
			g.Expires = time.Now().Add(d)
		}
		for _, scope := range *scopes {
			g.Scopes = append(g.Scopes, resource.Scope(strings.TrimSpace(scope)))
		}
		return c.CreateToken(cmd.Context(), g)
	}, func(w io.Writer, t resource.Token) { fmt.Fprintln(w, t.Secret) })
}

func showTokens(w io.Writer, all resource.Tokens) {
	table(w, "ID NAME USER SCOPES AGENTS CREATED EXPIRES", all.Tokens, func(t resource.Token) []string {
		scopes := strings.Trim(fmt.Sprint(t.Scopes), "[]")
		return []string{t.ID, t.Name, t.User, scopes, strings.Join(t.Agents, " "), when(t.Created), when(t.Expires)}
	})
}
