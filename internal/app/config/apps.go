package config

import (
	"cmp"
	"strings"

	"parley/internal/agent"
	"parley/internal/surface/discord"
	"parley/internal/surface/github"
	"parley/internal/surface/linear"
	"parley/internal/surface/sentry"
	"parley/internal/surface/slack"
	"parley/internal/surface/teams"
)

func readSlack(v value, app *agent.App) {
	s := slack.Options{APIURL: slack.APIURL}
	botToken := secret(`^(xoxb-|xoxe[.-])[!-~]+$`,
		"a bot token begins with xoxb-; copy it from the app's OAuth & Permissions page")
	appToken := secret(`^xapp-[!-~]+$`, "an app token begins with xapp-; make one on the app's Basic Information page")
	signingSecret := secret(`^[!-~]+$`, "copy it from the app's Basic Information page")
	v.fields(keys{
		"bot_token":      into(&s.BotToken, botToken),
		"app_token":      into(&s.AppToken, appToken),
		"signing_secret": into(&s.SigningSecret, signingSecret),
		"api_url":        into(&s.APIURL, value.link),
		"watch":          into(&app.Watch, listOf(value.channel)),
		"command":        into(&s.Command, value.slash),
		"stop_button":    into(&s.StopButton, value.flag),
	})
	s.APIURL = strings.TrimSuffix(s.APIURL, "/") + "/"
	app.Setup = s
	if err := slack.RefuseRotating(s.BotToken); err != nil {
		v.member("bot_token").fail("%v", err)
	}
	if v.member("bot_token").empty() {
		v.fail("it has no bot_token; copy it from the app's OAuth & Permissions page")
	}
	if v.member("app_token").empty() && v.member("signing_secret").empty() {
		v.fail("it cannot receive; add app_token for Socket Mode, or signing_secret for the Events API")
	}
}

func (v value) slash() string {
	return matching(`^/[\w-]{1,31}$`, "is not a slash command; write it like /echo")(v)
}

func readGitHub(v value, app *agent.App) {
	o := github.Options{URL: "https://github.com"}
	appID := matching(`^[\w.]+$`, "is not an app's id; copy it from the app's General page")
	account := matching(github.AccountPattern, "is not an account; give a user's or an organisation's login or id")
	v.fields(keys{
		"app_id":         into(&o.AppID, appID),
		"private_key":    into(&o.PrivateKey, value.githubKey),
		"webhook_secret": into(&o.WebhookSecret, secret(`^.+$`, "give the secret that the app's webhook has")),
		"accounts":       into(&o.Accounts, listOf(account)),
		"url":            into(&o.URL, value.link),
		"api_url":        into(&o.APIURL, value.link),
	})
	v.need("app_id", "private_key", "webhook_secret")
	if o.URL == "https://github.com" {
		o.APIURL = cmp.Or(o.APIURL, "https://api.github.com")
	} else {
		o.APIURL = cmp.Or(o.APIURL, o.URL+"/api/v3")
	}
	app.Setup = o
}

func (v value) githubKey() string {
	before := len(v.problems)
	key := secret(``, "")(v)
	if len(v.problems) == before && !github.ValidKey(key) {
		v.fail("that is not an app's private key; write {file: PATH} with the .pem file from the app's General page")
	}
	return key
}

func readLinear(v value, app *agent.App) {
	o := linear.Options{APIURL: "https://api.linear.app", UploadsURL: "https://uploads.linear.app"}
	v.fields(keys{
		"client_id":      into(&o.ClientID, value.text),
		"client_secret":  into(&o.ClientSecret, word),
		"webhook_secret": into(&o.WebhookSecret, word),
		"api_url":        into(&o.APIURL, value.link),
	})
	v.need("client_id", "client_secret", "webhook_secret")
	app.Setup = o
}

func readTeams(v value, app *agent.App) {
	o := teams.Options{
		ServiceURL:  "https://smba.trafficmanager.net/teams",
		LoginURL:    "https://login.microsoftonline.com",
		MetadataURL: "https://login.botframework.com/v1/.well-known/openidconfiguration",
		Issuer:      "https://api.botframework.com",
	}
	id := func(v value) string {
		const fix = "is not an id; copy it from the app's registration in Entra"
		return strings.ToLower(matching("(?i)"+uuidPattern, fix)(v))
	}
	v.fields(keys{
		"app_id":        into(&o.AppID, id),
		"tenant":        into(&o.Tenant, id),
		"client_secret": into(&o.ClientSecret, word),
		"watch":         into(&app.Watch, listOf(matching(`^19:\S+$`, `is not a channel's id, which begins with "19:"`))),
		"service_url":   into(&o.ServiceURL, value.link),
		"login_url":     into(&o.LoginURL, value.link),
		"metadata_url":  into(&o.MetadataURL, value.link),
		"issuer":        into(&o.Issuer, value.link),
		"graph_url":     into(&o.GraphURL, value.link),
	})
	o.GraphURL = cmp.Or(o.GraphURL, teams.GraphOf(o.LoginURL))
	v.need("app_id", "tenant", "client_secret")
	app.Setup = o
}

func readDiscord(v value, app *agent.App) {
	o := discord.Options{APIURL: "https://discord.com/api/v10"}
	guild := matching(discord.Snowflake, `is not a server's id; use "Copy Server ID" in Discord's developer mode`)
	v.fields(keys{
		"token":   into(&o.Token, word),
		"guilds":  into(&o.Guilds, listOf(guild)),
		"watch":   into(&app.Watch, listOf(value.channel)),
		"command": func(v value) { o.Command = strings.ToLower(strings.TrimPrefix(v.slash(), "/")) },
		"api_url": into(&o.APIURL, value.link),
	})
	v.need("token", "guilds")
	app.Setup = o
}

func readSentry(v value, app *agent.App) {
	o := sentry.Options{APIURL: "https://sentry.io"}
	v.fields(keys{
		"client_secret": into(&o.ClientSecret, word),
		"token":         into(&o.Token, word),
		"organization":  into(&o.Organization, matching(`^[\w-]+$`, "is not an organisation; give its slug")),
		"api_url":       into(&o.APIURL, value.link),
	})
	v.need("client_secret")
	if o.Token != "" {
		v.need("organization")
	}
	app.Setup = o
}
