package slack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
)

var scopes = []string{
	"app_mentions:read", "chat:write", "users:read", "im:write", "files:read", "files:write",
	"channels:history", "groups:history", "im:history", "mpim:history",
	"channels:read", "groups:read", "im:read", "mpim:read",
}

// optionalScopes are those that an app works without.
var optionalScopes = []string{"commands", "usergroups:read"}

// Scopes lists the manifest's.
func Scopes() []string { return slices.Concat(optionalScopes, scopes) }

const manifest = `display_information: {name: %[1]q}
features:
  bot_user: {display_name: %[1]q, always_online: true}
  app_home: {home_tab_enabled: true, messages_tab_enabled: true, messages_tab_read_only_enabled: false}
  slash_commands: [{command: %[2]q, description: Commands for this agent, usage_hint: help}]
  shortcuts:
    - {name: Ask the agent, type: message, callback_id: ` + askShortcut + `, description: Ask about this message}
oauth_config:
  scopes:
    bot: ["%[3]s"]
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  interactivity: {is_enabled: true}
  event_subscriptions:
    bot_events: [app_mention, message.channels, message.groups, message.im, message.mpim, ` +
	`app_home_opened, channel_id_changed, app_uninstalled, tokens_revoked]
`

// CreateLink opens Slack's page for a new app, filled in for an agent.
func CreateLink(handle, command string) string {
	yaml := fmt.Sprintf(manifest, handle, command, strings.Join(Scopes(), `", "`))
	return "https://api.slack.com/apps?new_app=1&manifest_yaml=" + strings.ReplaceAll(url.QueryEscape(yaml), "+", "%20")
}

// Check tries the tokens and scopes, and that the app is in the channels that it watches. It describes the app.
// It opens no socket, which would take events from a running server.
func (a *App) Check(ctx context.Context, watch []string) (string, error) {
	if err := RefuseRotating(a.BotToken); err != nil {
		return "", err
	}
	who, err := a.api.AuthTestContext(ctx)
	if err != nil {
		return "", fmt.Errorf("%w; check bot_token", fault("auth.test", err))
	}
	// The checks are independent, so the owner hears of every problem at once.
	var problems []error
	problems = append(problems, a.checkScopes(who.Header.Get("X-OAuth-Scopes")))
	if a.AppToken != "" {
		problems = append(problems, a.checkAppToken(ctx, who.BotID))
	}
	for _, channel := range watch {
		_, err := a.channelNamed(ctx, channel)
		problems = append(problems, err)
	}
	about := fmt.Sprintf("@%s in %s", chat.Clip(who.User, 80), chat.Clip(who.Team, 80))
	if lacks := a.lacks(ctx, who); len(lacks) > 0 {
		about += "; it works, but lacks " + strings.Join(lacks, " and ") + ". Give it the manifest in docs/slack.md, " +
			"which also has the message shortcut and the event channel_id_changed, and install it again"
	}
	return about, errors.Join(problems...)
}

// RefuseRotating fails for a token of an app that has token rotation on. Each refresh token works once, so a crash or a
// restored backup could lose the only one that does.
func RefuseRotating(token string) error {
	if strings.HasPrefix(token, "xoxe.") || strings.HasPrefix(token, "xoxe-") {
		return errors.New("the app has token rotation on, so this token stops working within 12 hours; " +
			"Slack cannot switch rotation off, so create a new app with token_rotation_enabled: false, and use its tokens")
	}
	return nil
}

// lacks names what an app can do without. A bot's token cannot read the app's events or shortcuts.
func (a *App) lacks(ctx context.Context, who *slackapi.AuthTestResponse) (all []string) {
	// Nobody sees the bot's own Home tab.
	if code(a.publishHome(ctx, chat.PersonID(who.UserID), asPlain("Checked."))) == "not_enabled" {
		all = append(all, "the Home tab")
	}
	granted := grantedScopes(who.Header.Get("X-OAuth-Scopes"))
	for _, scope := range optionalScopes {
		if len(granted) > 0 && !slices.Contains(granted, scope) {
			all = append(all, "the scope "+scope)
		}
	}
	return all
}

func grantedScopes(header string) []string {
	return strings.FieldsFunc(header, func(r rune) bool { return r == ',' || r == ' ' })
}

// checkScopes takes the header in which Slack lists the token's scopes. An empty header says nothing.
func (a *App) checkScopes(header string) error {
	needed := slices.Clone(scopes)
	if a.Command != "" {
		needed = append(needed, "commands")
	}
	if a.StopButton {
		needed = append(needed, "assistant:write")
	}
	granted := grantedScopes(header)
	missing := slices.DeleteFunc(needed, func(s string) bool { return slices.Contains(granted, s) })
	if len(granted) == 0 || len(missing) == 0 {
		return nil
	}
	list := strings.Join(missing, ", ")
	return fmt.Errorf("the app lacks the scopes %s; add them under OAuth & Permissions, and install it again", list)
}

func (a *App) checkAppToken(ctx context.Context, botID string) error {
	if _, _, err := a.api.StartSocketModeContext(ctx); err != nil {
		return fmt.Errorf("%w; check app_token and its connections:write scope", fault("apps.connections.open", err))
	}
	id := appOfToken.FindStringSubmatch(a.AppToken)
	if id == nil {
		return nil
	}
	return a.sameApp(ctx, botID, id[1])
}

// appOfToken finds the app's id, which an app-level token spells out.
var appOfToken = regexp.MustCompile(`^xapp-\d+-(A[A-Z0-9]+)-`)
