package config

import (
	"net/url"
	"strings"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/surface/gitea"
)

// giteaSurface describes Gitea or Forgejo, which differ here only in their names.
func giteaSurface(name chat.Surface) Surface {
	return Surface{
		Name:   name,
		read:   readGitea,
		tokens: 1,
		forge:  true,
		events: forgeEvents,
		Guide: "Make an account for the bot, and let it write to your repositories. Signed in as the bot, " +
			"make a token under Settings, Applications,\nwith " + gitea.Scopes + ". " +
			"Give your organisation or repository a webhook for all events, with the address URL\n" +
			"and a secret of your choice. If that address is private, app.ini must allow it: [webhook] ALLOWED_HOST_LIST.",
		Keys: []Key{
			{Name: "url", Ask: "The server's address"},
			{Name: "token", Ask: "The bot's token", Secret: true},
			{Name: "webhook_secret", Ask: "The webhook's secret", Secret: true},
			{Name: "accounts", Ask: "The organisation or user whose repositories it serves"},
		},
	}
}

func readGitea(v value, app *agent.App) {
	o := gitea.Options{On: app.On, CheckingTakes: gitea.CheckingTakes}
	account := matching(gitea.AccountPattern, "is not an account; give a user's or an organisation's login or id")
	v.fields(keys{
		"url":            into(&o.URL, value.serverRoot),
		"token":          into(&o.Token, word),
		"webhook_secret": into(&o.WebhookSecret, secret(`^.+$`, "give the secret that the webhook has")),
		"accounts":       into(&o.Accounts, listOf(account)),
	})
	v.need("url", "token", "webhook_secret")
	if len(o.Accounts) == 0 {
		v.fail("it has no accounts; list the organisations and users whose repositories it serves")
	}
	app.Setup = o
}

// serverRoot reads a server's address, also one that was copied with its API's path.
func (v value) serverRoot() string {
	root, err := url.Parse(strings.TrimSuffix(v.link(), "/api/v1"))
	if err != nil {
		return ""
	}
	if root.User != nil || root.RawQuery != "" || root.Fragment != "" {
		v.fail("give only the server's address, such as https://git.example.com")
	}
	root.Host = strings.ToLower(root.Host)
	return root.String()
}
