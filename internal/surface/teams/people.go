package teams

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// member looks a person up in a channel or a chat. It fails for someone who is not in there.
func (a *App) member(ctx context.Context, in chat.Address, id string) (surface.Reply, error) {
	r := a.routeTo(in)
	// Members belong to the channel, not to a thread in it.
	channel, _, _ := strings.Cut(r.conversation, ";")
	path := "/conversations/" + url.PathEscape(channel) + "/members/" + url.PathEscape(id)
	return a.connector(ctx, r, "look up a member", http.MethodGet, path, nil)
}

// Person implements surface.Directory.
func (a *App) Person(ctx context.Context, in chat.Address, who chat.Person) (chat.Person, error) {
	if who.ID == a.self() {
		return chat.Person{ID: who.ID, Name: cmp.Or(who.Name, "you"), Bot: true}, nil
	}
	if strings.HasPrefix(string(who.ID), botPrefix) {
		return chat.Person{ID: who.ID, Name: cmp.Or(who.Name, "bot"), Bot: true}, nil
	}
	return a.people.Get(who.ID, 5*time.Minute, func() (chat.Person, error) {
		r, err := a.member(ctx, in, a.bestID(who.ID))
		inTenant := strings.EqualFold(r.Get("tenantId").Str, a.Tenant)
		external := strings.Contains(r.Get("userPrincipalName").Str, "#EXT#")
		guest := external || cmp.Or(r.Get("userRole").Str, "user") != "user"
		return chat.Person{ID: who.ID, Name: cmp.Or(r.Get("name").Str, who.Name), Member: inTenant && !guest}, err
	})
}

const handleLasts = 24 * time.Hour

// bestID is handleOf without a look-up. It gives the object id of someone who has not been heard from.
func (a *App) bestID(who chat.PersonID) string {
	handle, _ := a.handles.Peek(who)
	return cmp.Or(handle, string(who))
}

// handleOf gives the id that a person's deliveries have as from.id. Stored messages have only the object id, by which
// Teams opens no DM with someone who knows the bot only from a channel.
func (a *App) handleOf(ctx context.Context, in chat.Address, who chat.PersonID) (string, error) {
	return a.handles.Get(who, handleLasts, func() (string, error) {
		r, err := a.member(ctx, in, string(who))
		if err != nil {
			return "", err
		}
		return cmp.Or(r.Get("id").Str, string(who)), nil
	})
}
