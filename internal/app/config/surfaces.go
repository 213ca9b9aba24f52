package config

import (
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/roster"
	"parley/internal/surface/discord"
	"parley/internal/surface/gitea"
	"parley/internal/surface/github"
	"parley/internal/surface/linear"
	"parley/internal/surface/sentry"
	"parley/internal/surface/slack"
	"parley/internal/surface/teams"
)

func surfaceOf(app agent.App) Surface {
	return Surfaces[slices.IndexFunc(Surfaces, func(s Surface) bool { return s.Name == app.On })]
}

// Surface is what the configuration knows of a surface.
type Surface struct {
	Name chat.Surface
	read func(value, *agent.App)
	// tokens is how many of an app's Secrets, from the first, no other app has.
	// Agents may share the rest, such as a webhook's.
	tokens int
	// forge is set where a thread brings a repository with it.
	forge bool
	// events has its kinds of trigger.
	events map[string]eventKind
	// Guide says how to make an app, with URL for its webhook's address.
	// Keys are what `parley init` then asks for.
	Guide string
	Keys  []Key
}

// People is the form of its people's ids. It is zero if it has none.
func (s Surface) People() roster.IDForm {
	for _, form := range roster.IDForms {
		if form.On == s.Name {
			return form
		}
	}
	return roster.IDForm{}
}

// IsForge reports whether the surface hosts repositories.
func (s Surface) IsForge() bool { return s.forge }

// eventKind is what a trigger can ask of a kind of event.
type eventKind struct {
	// actions are those that a trigger reacts to by default. keys lists the optional keys that a trigger can have.
	actions []string
	keys    string
}

// forgeEvents are the same on every forge.
var forgeEvents = map[string]eventKind{
	"pull_request":   {[]string{"opened"}, "action repository branch label path author comment review"},
	chat.FailedCheck: failedCheckEvent,
	"issue":          {[]string{"opened"}, "action repository label author comment"},
	"push":           {nil, "repository branch path author"},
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
	{
		Name:   slack.Name,
		read:   readSlack,
		tokens: 2,
	},
	{
		Name:   github.Name,
		read:   readGitHub,
		tokens: 1,
		forge:  true,
		events: forgeEvents,
		Guide:  "The app needs the webhook URL with a secret of your choice, and must be installed.",
		Keys: []Key{
			{Name: "app_id", Ask: "Its App ID"},
			{Name: "private_key", Ask: "The path of its private key", File: true},
			{Name: "webhook_secret", Ask: "The webhook secret", Secret: true},
		},
	},
	giteaSurface(gitea.Name),
	giteaSurface(gitea.Forgejo),
	{
		Name:   linear.Name,
		read:   readLinear,
		tokens: 1,
		events: map[string]eventKind{"linear_issue": {[]string{"create"}, "action repository label author comment"}},
		Guide: "Make an application under Settings, API, with client credentials on and the webhook URL, " +
			"for agent session events and issues.",
		Keys: []Key{
			{Name: "client_id", Ask: "Its client id"},
			{Name: "client_secret", Ask: "Its client secret", Secret: true},
			{Name: "webhook_secret", Ask: "The webhook's signing secret", Secret: true},
		},
	},
	{
		Name:   teams.Name,
		read:   readTeams,
		tokens: 1,
		Guide: "Make a single-tenant bot in the Teams Developer Portal, with the endpoint URL, " +
			"and a client secret. The app's package is written for you afterwards.",
		Keys: []Key{
			{Name: "app_id", Ask: "The bot's id"},
			{Name: "tenant", Ask: "The tenant's id"},
			{Name: "client_secret", Ask: "A client secret", Secret: true},
		},
	},
	{
		Name:   discord.Name,
		read:   readDiscord,
		tokens: 1,
		Guide: "Make an application at https://discord.com/developers/applications, " +
			"and switch on Message Content Intent on its Bot page. Invite it with\n" +
			"https://discord.com/oauth2/authorize?scope=bot+applications.commands&permissions=309237763072&client_id=" +
			" and its id.",
		Keys: []Key{{Name: "token", Ask: "The bot's token", Secret: true}, {Name: "guilds", Ask: "Your server's id"}},
	},
	{
		Name: sentry.Name,
		read: readSentry,
		events: map[string]eventKind{
			"sentry": {[]string{"triggered", "created", "unresolved"}, "action repository label"},
		},
	},
	webhookSurface,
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
