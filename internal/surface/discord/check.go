package discord

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// messageContentFlags has one flag for a bot that has been reviewed, and another for a bot that needs no review.
const messageContentFlags = 1<<18 | 1<<19

// Check implements surface.Checker.
func (a *App) Check(ctx context.Context, watch []string) (string, error) {
	app, err := a.call(ctx, http.MethodGet, "/applications/@me", nil)
	if err != nil {
		return "", fmt.Errorf("%w; check token", err)
	}
	var problems []error
	found := shortfalls{}
	for _, guild := range a.Guilds {
		problems = append(problems, a.checkPermissions(ctx, guild, watch, found))
	}
	if app.Get("flags").Int()&messageContentFlags == 0 {
		err := errors.New("the bot cannot read messages; switch on Message Content Intent on its Bot page")
		problems = append(problems, err)
	}
	for _, channel := range watch {
		if _, err := a.findChannel(ctx, channel); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", channel, err))
		}
	}
	problems = append(problems, a.checkCommand(ctx, app.Get("id").Str))

	notes := []string{chat.Clip(app.Get("name").Str, 80)}
	for _, s := range slices.SortedFunc(maps.Keys(found), shortfall.compare) {
		if s.outcome == cannotAnswer {
			problems = append(problems, errors.New(s.describe(found[s])))
		} else {
			notes = append(notes, s.describe(found[s]))
		}
	}
	return strings.Join(notes, "; "), errors.Join(problems...)
}

// shortfall is what the bot lacks in a channel, and what comes of that.
type shortfall struct {
	lacks   permissions
	outcome string
}

// shortfalls has the names of the channels with each shortfall.
type shortfalls map[shortfall][]string

const (
	cannotAnswer = ", so it cannot answer there"
	onlyReplies  = ", so it answers there with plain replies"
)

// permissionNames has what the invitation asks for, as Discord's settings call it.
var permissionNames = map[permissions]string{
	viewChannel: "View Channel", sendMessages: "Send Messages", embedLinks: "Embed Links", attachFiles: "Attach Files",
	readHistory: "Read Message History", createThreads: "Create Public Threads", sendInThreads: "Send Messages in Threads",
}

func (s shortfall) compare(other shortfall) int {
	return strings.Compare(s.describe(nil), other.describe(nil))
}

func (s shortfall) describe(channels []string) string {
	var names []string
	for _, p := range slices.Sorted(maps.Keys(permissionNames)) {
		if s.lacks.has(p) {
			names = append(names, permissionNames[p])
		}
	}
	where := chat.Clip(strings.Join(channels, ", "), 200)
	return fmt.Sprintf("in %s the bot lacks %s%s", where, strings.Join(names, ", "), s.outcome)
}

// checkPermissions looks at the watched channels, and at those in which the bot may write.
func (a *App) checkPermissions(ctx context.Context, guild string, watch []string, found shortfalls) error {
	channels, err := a.channelsOf(ctx, guild)
	if err != nil {
		return err
	}
	roles, err := a.object(ctx, rolesPath(guild))
	if err != nil {
		return err
	}
	self, err := a.self(ctx)
	if err != nil {
		return err
	}
	bot, err := a.object(ctx, memberPath(guild, self))
	if err != nil {
		return err
	}
	for _, channel := range channels {
		may := rules{guild: guild, roles: roles, channel: channel}.permissionsOf(memberOf(bot))
		watched := slices.ContainsFunc(watch, func(name string) bool { return isCalled(channel, name) })
		s := shortfallIn(channel, may)
		if s.lacks != 0 && (watched || may.has(viewChannel|sendMessages)) {
			found[s] = append(found[s], "#"+channel.Get("name").Str)
		}
	}
	return nil
}

func shortfallIn(channel gjson.Result, may permissions) shortfall {
	forThreads := viewChannel | sendInThreads
	forReplies := viewChannel | sendMessages | readHistory
	wanted := forThreads | readHistory | embedLinks | attachFiles
	if !isForum(channel) {
		forThreads |= createThreads
		wanted |= createThreads | sendMessages
	}
	s := shortfall{lacks: wanted &^ may}
	switch {
	case may.has(forThreads):
	case may.has(forReplies) && !isForum(channel):
		s.outcome = onlyReplies
	default:
		s.outcome = cannotAnswer
	}
	return s
}
