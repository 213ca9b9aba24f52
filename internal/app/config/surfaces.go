package config

import (
	"cmp"
	"slices"
	"strings"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/lib/textfile"
	"parley/internal/surface/discord"
	"parley/internal/surface/github"
	"parley/internal/surface/linear"
	"parley/internal/surface/sentry"
	"parley/internal/surface/slack"
	"parley/internal/surface/teams"
)

func surfaceOf(app agent.App) Surface {
	return Surfaces[slices.IndexFunc(Surfaces, func(s Surface) bool { return s.Name == app.On })]
}

// Surface is what the configuration knows of one.
type Surface struct {
	Name chat.Surface
	read func(value, *agent.App)
	// tokens is how many of an app's Secrets, from the first, no other app has. Agents may share the rest, such as a webhook's.
	tokens int
	// forge is set where a thread brings a repository with it.
	forge bool
	// Person matches the ids of its people, and Find says where to find one. Both are empty if it has none.
	Person, Find string
	// events has its kinds of trigger.
	events map[string]eventKind
	// Guide says how to make an app, with URL for its webhook's address, and Keys what `parley init` then asks for.
	Guide string
	Keys  []Key
}

// eventKind is what a trigger can ask of one.
type eventKind struct {
	// actions are those that it reacts to by default, and keys those of its optional keys that mean something.
	actions []string
	keys    string
}

// Key is a setting that every app on a surface needs.
type Key struct {
	Name, Ask string
	// Secret is not shown as it is typed, and File is given as a path.
	Secret, File bool
}

const uuidPattern = teams.ObjectID

// Surfaces lists them all.
var Surfaces = []Surface{
	{Name: slack.Name, read: readSlack, tokens: 2, Person: `^[UW][A-Z0-9]{2,}$`, Find: `use "Copy member ID" in the person's Slack profile`},
	{
		Name: github.Name, read: readGitHub, tokens: 1, forge: true, Person: `^\d{1,12}$`, Find: "it is the number that https://api.github.com/users/LOGIN gives as id",
		events: map[string]eventKind{
			"pull_request": {[]string{"opened"}, "action repository branch label path author comment"},
			"issue":        {[]string{"opened"}, "action repository label author comment"},
			"push":         {nil, "repository branch path author"},
		},
		Guide: "Make an app at https://github.com/settings/apps/new, with the webhook URL and a secret of your choice. Let it write contents, issues and\n" +
			"pull requests, and subscribe it to issue comments, issues, pull requests, reviews, review comments and pushes. Then install it.",
		Keys: []Key{{Name: "app_id", Ask: "Its App ID"}, {Name: "private_key", Ask: "The path of its private key", File: true}, {Name: "webhook_secret", Ask: "The webhook secret", Secret: true}},
	},
	{
		Name: linear.Name, read: readLinear, tokens: 1, Person: uuidPattern, Find: `use "Copy model UUID" in Linear's command menu`,
		events: map[string]eventKind{"linear_issue": {[]string{"create"}, "action repository label author comment"}},
		Guide:  "Make an application under Settings, API, with client credentials on and the webhook URL, for agent session events and issues.",
		Keys:   []Key{{Name: "client_id", Ask: "Its client id"}, {Name: "client_secret", Ask: "Its client secret", Secret: true}, {Name: "webhook_secret", Ask: "The webhook's signing secret", Secret: true}},
	},
	{
		Name: teams.Name, read: readTeams, tokens: 1, Person: uuidPattern, Find: "it is the person's object id in Entra",
		Guide: "Make a single-tenant bot in the Teams Developer Portal, with the endpoint URL, and add it to an app that you install.",
		Keys:  []Key{{Name: "app_id", Ask: "The bot's id"}, {Name: "tenant", Ask: "The tenant's id"}, {Name: "client_secret", Ask: "A client secret", Secret: true}},
	},
	{
		Name: discord.Name, read: readDiscord, tokens: 1, Person: discord.Snowflake, Find: `use "Copy User ID" in Discord's developer mode`,
		Guide: "Make an application at https://discord.com/developers/applications, and switch on Message Content Intent on its Bot page. Invite it with\n" +
			"https://discord.com/oauth2/authorize?scope=bot+applications.commands&permissions=309237763072&client_id= and its id.",
		Keys: []Key{{Name: "token", Ask: "The bot's token", Secret: true}, {Name: "guilds", Ask: "Your server's id"}},
	},
	{Name: sentry.Name, read: readSentry, events: map[string]eventKind{"sentry": {[]string{"triggered", "created", "unresolved"}, "action repository label"}}},
}

var word = secret(`^[!-~]+$`, "it is one word of plain characters; paste it again")

// need reports the keys that a mapping lacks.
func (v value) need(names ...string) {
	for _, name := range names {
		if v.member(name).empty() {
			v.fail("it has no %s; add it", name)
		}
	}
}

func readSlack(v value, app *agent.App) {
	s := slack.Options{APIURL: slack.APIURL}
	v.fields(keys{
		"bot_token":      into(&s.BotToken, secret(`^(xoxe\.)?xoxb-[!-~]+$`, "a bot token begins with xoxb-; copy it from the app's OAuth & Permissions page")),
		"app_token":      into(&s.AppToken, secret(`^xapp-[!-~]+$`, "an app token begins with xapp-; make one on the app's Basic Information page")),
		"signing_secret": into(&s.SigningSecret, secret(`^[!-~]+$`, "copy it from the app's Basic Information page")),
		"api_url":        into(&s.APIURL, value.link),
		"watch":          into(&app.Watch, listOf(value.channel)),
		"command":        into(&s.Command, value.slash),
		"stop_button":    into(&s.StopButton, value.flag),
	})
	s.APIURL = strings.TrimSuffix(s.APIURL, "/") + "/"
	if app.Setup = s; v.member("bot_token").empty() {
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
	account := matching(github.AccountPattern, "is not an account; give a user's or an organisation's login or id")
	v.fields(keys{
		"app_id": into(&o.AppID, matching(`^[\w.]+$`, "is not an app's id; copy it from the app's General page")),
		"private_key": func(v value) {
			before := len(v.problems)
			if o.PrivateKey = secret(``, "")(v); len(v.problems) == before && !github.ValidKey(o.PrivateKey) {
				v.fail("that is not an app's private key; write {file: PATH} with the .pem file from the app's General page")
			}
		},
		"webhook_secret": into(&o.WebhookSecret, secret(`^.+$`, "give the secret that the app's webhook has")),
		"accounts":       into(&o.Accounts, listOf(account)),
		"url":            into(&o.URL, value.link),
		"api_url":        into(&o.APIURL, value.link),
	})
	v.need("app_id", "private_key", "webhook_secret")
	o.APIURL = cmp.Or(o.APIURL, map[bool]string{true: "https://api.github.com", false: o.URL + "/api/v3"}[o.URL == "https://github.com"])
	app.Setup = o
}

func readLinear(v value, app *agent.App) {
	o := linear.Options{APIURL: "https://api.linear.app", UploadsURL: "https://uploads.linear.app"}
	v.fields(keys{
		"client_id": into(&o.ClientID, value.text), "client_secret": into(&o.ClientSecret, word), "webhook_secret": into(&o.WebhookSecret, word),
		"api_url": into(&o.APIURL, value.link),
	})
	v.need("client_id", "client_secret", "webhook_secret")
	app.Setup = o
}

func readTeams(v value, app *agent.App) {
	o := teams.Options{
		ServiceURL: "https://smba.trafficmanager.net/teams", LoginURL: "https://login.microsoftonline.com",
		MetadataURL: "https://login.botframework.com/v1/.well-known/openidconfiguration", Issuer: "https://api.botframework.com",
	}
	id := func(v value) string {
		return strings.ToLower(matching("(?i)"+uuidPattern, "is not an id; copy it from the app's registration in Entra")(v))
	}
	v.fields(keys{
		"app_id": into(&o.AppID, id), "tenant": into(&o.Tenant, id), "client_secret": into(&o.ClientSecret, word),
		"watch":       into(&app.Watch, listOf(matching(`^19:\S+$`, `is not a channel's id, which begins with "19:"`))),
		"service_url": into(&o.ServiceURL, value.link), "login_url": into(&o.LoginURL, value.link), "metadata_url": into(&o.MetadataURL, value.link), "issuer": into(&o.Issuer, value.link),
	})
	v.need("app_id", "tenant", "client_secret")
	app.Setup = o
}

func readDiscord(v value, app *agent.App) {
	o := discord.Options{APIURL: "https://discord.com/api/v10"}
	v.fields(keys{
		"token":   into(&o.Token, word),
		"guilds":  into(&o.Guilds, listOf(matching(discord.Snowflake, `is not a server's id; use "Copy Server ID" in Discord's developer mode`))),
		"watch":   into(&app.Watch, listOf(value.channel)),
		"command": func(v value) { o.Command = strings.ToLower(strings.TrimPrefix(v.slash(), "/")) },
		"api_url": into(&o.APIURL, value.link),
	})
	v.need("token", "guilds")
	app.Setup = o
}

func readSentry(v value, app *agent.App) {
	var o sentry.Options
	v.fields(keys{"client_secret": into(&o.ClientSecret, word)})
	v.need("client_secret")
	app.Setup = o
}

// ReadApp reads one app's settings by themselves. Its paths must be absolute.
func ReadApp(s Surface, text string, getenv func(string) string) (agent.App, error) {
	app := agent.App{On: s.Name}
	documents, err := textfile.YAML(text)
	if err != nil {
		return app, err
	}
	v := value{reader: &reader{file: string(s.Name), getenv: getenv}, node: documents[0].Content[0]}
	s.read(v, &app)
	return app, v.err()
}
