package teams

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// roster reads a path below a channel or a chat. Members belong to the channel, not to a thread in it.
func (a *App) roster(ctx context.Context, in chat.Address, path string) (surface.Reply, error) {
	r := a.routeTo(in)
	channel, _, _ := strings.Cut(r.conversation, ";")
	return a.connector(ctx, r, "look up a member", http.MethodGet, "/conversations/"+url.PathEscape(channel)+path, nil)
}

// member looks a person up in a channel or a chat. It fails for someone who is not in there.
func (a *App) member(ctx context.Context, in chat.Address, id string) (surface.Reply, error) {
	return a.roster(ctx, in, "/members/"+url.PathEscape(id))
}

func (a *App) isGuest(member gjson.Result) bool {
	inTenant := strings.EqualFold(member.Get("tenantId").Str, a.Tenant)
	external := strings.Contains(member.Get("userPrincipalName").Str, "#EXT#")
	return !inTenant || external || cmp.Or(member.Get("userRole").Str, "user") != "user"
}

// maxRosterPages bounds a look for guests. Teams lists at most 500 members on a page.
const maxRosterPages = 10

// hasOnlyStaff reports whether a channel or a chat is known to have no guest.
func (a *App) hasOnlyStaff(ctx context.Context, in chat.Address) bool {
	query := url.Values{"pageSize": {"500"}}
	for range maxRosterPages {
		page, err := a.roster(ctx, in, "/pagedmembers?"+query.Encode())
		if err != nil || slices.ContainsFunc(page.Get("members").Array(), a.isGuest) {
			return false
		}
		next := page.Get("continuationToken").Str
		if next == "" {
			return true
		}
		query.Set("continuationToken", next)
	}
	return false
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
		return chat.Person{ID: who.ID, Name: cmp.Or(r.Get("name").Str, who.Name), Member: !a.isGuest(r.Result)}, err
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

// CanRead implements surface.ReaderDirectory.
func (a *App) CanRead(ctx context.Context, m chat.Inbound) (bool, error) {
	_, err := a.member(ctx, m.Address, a.bestID(m.Sender.ID))
	if err != nil && surface.Classify(err).Fault == surface.Gone {
		return false, nil
	}
	return err == nil, err
}
