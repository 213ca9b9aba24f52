package slack

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// maxLookUps bounds the names that are looked up for a message, and the previews for a message or a history.
const maxLookUps = 10

// reference is a channel, a user group or a person.
var reference = regexp.MustCompile(`<(#|!subteam\^|@)([\w-]{1,64})>`)

// NameReferences implements surface.Namer. It also names the people in quotes, who are not among the mentions.
func (a *App) NameReferences(ctx context.Context, m chat.Inbound) string {
	names := map[string]string{}
	var text strings.Builder
	for line := range strings.Lines(m.Text) {
		text.WriteString(reference.ReplaceAllStringFunc(line, func(ref string) string {
			found := reference.FindStringSubmatch(ref)
			if found[1] == "@" && !strings.HasPrefix(line, ">") {
				return ref
			}
			if names[ref] == "" && len(names) < maxLookUps {
				names[ref] = cmp.Or(a.nameOf(ctx, m, found[1], found[2]), ref)
			}
			return cmp.Or(names[ref], ref)
		}))
	}
	return text.String()
}

// nameOf is empty for what cannot be looked up, or must not be named in the thread of m.
func (a *App) nameOf(ctx context.Context, m chat.Inbound, mark, id string) string {
	var name string
	switch mark {
	case "#":
		place, _ := a.visiblePlace(ctx, m, id)
		return place.Name
	case groupMark:
		name = a.groupHandles(ctx)[id]
	default:
		person, _ := a.Person(ctx, m.Address, chat.Person{ID: chat.PersonID(id)}) // a failure leaves the id
		name = person.Name
	}
	if name == "" {
		return ""
	}
	return "@" + name
}

// visiblePlace describes a channel that the thread of m is known to be able to see: its own, one that is open to the
// workspace, or in a DM any that the person is in.
func (a *App) visiblePlace(ctx context.Context, m chat.Inbound, channel string) (_ chat.Place, visible bool) {
	self, err := a.identity(ctx)
	if err != nil || !slackID.MatchString(channel) {
		return chat.Place{}, false
	}
	if m.Direct && !m.Sender.Bot {
		there, err := a.placeReadBy(ctx, self, m, channel)
		return there, err == nil
	}
	there, err := a.Place(ctx, chat.Thread{Channel: channel})
	if err != nil || channel != m.Thread.Channel && (there.Private || !a.isInside(ctx, self, m, channel)) {
		return chat.Place{}, false
	}
	return there, true
}

// isInside reports whether a message and its thread are known to be within a public channel's workspace.
func (a *App) isInside(ctx context.Context, self identity, m chat.Inbound, channel string) bool {
	here, err := a.Place(ctx, m.Thread)
	if err != nil || here.Outsiders || m.Public {
		return false
	}
	if !m.Sender.Bot {
		sender, err := a.Person(ctx, m.Address, m.Sender)
		if err != nil || !sender.Member {
			return false
		}
	}
	same, err := a.inWorkspaceOf(ctx, self, m.Thread.Channel, channel)
	return same && err == nil
}

// groupHandles has none where the app lacks the usergroups:read scope.
func (a *App) groupHandles(ctx context.Context) map[string]string {
	handles, _ := a.groups.Get(struct{}{}, knownFor, func() (map[string]string, error) {
		handles, err := a.listGroups(ctx)
		if err != nil && surface.Classify(err).Temporary() {
			return nil, err
		}
		return handles, nil
	})
	return handles
}

func (a *App) listGroups(ctx context.Context) (map[string]string, error) {
	teams, err := a.workspaces(ctx, once)
	if err != nil {
		return nil, err
	}
	handles := map[string]string{}
	for _, team := range teams {
		groups, err := a.api.GetUserGroupsContext(ctx, slackapi.GetUserGroupsOptionTeamID(team))
		if err != nil {
			return nil, fault("usergroups.list", err)
		}
		for _, g := range groups {
			handles[g.ID] = cmp.Or(g.Handle, g.Name)
		}
	}
	return handles, nil
}
