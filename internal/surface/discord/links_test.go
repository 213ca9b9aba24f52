package discord_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	dt "parley/test/discordtest"
	"parley/test/surfacetest"
)

// The servers in this file are composed from Discord's documentation of permissions, not recorded.

const otherGuild = "1400000000000000099"

var staffOnly = []dt.Overwrite{{ID: dt.Guild, Deny: dt.ViewChannel}, {ID: dt.Staff, Allow: dt.ViewChannel}}

func texts(posts []chat.Inbound) string {
	var all []string
	for _, m := range posts {
		all = append(all, strings.Join(strings.Fields(m.Text), " "))
	}
	return strings.Join(all, " | ")
}

func linkTo(m dt.Message) string {
	return "https://discord.com/channels/" + dt.Guild + "/" + m.Channel + "/" + m.ID
}

// readLink follows a link that someone has pasted in the general channel.
func (w *world) readLink(t *testing.T, by, link string) (surface.Linked, error) {
	t.Helper()
	reader := w.app.(surface.LinkReader)
	if !reader.IsLink(link) {
		t.Errorf("%s is not taken for a link", link)
	}
	m := chat.Inbound{Sender: chat.Person{ID: chat.PersonID(by)}}
	m.Thread = chat.Thread{Channel: dt.Channel, ID: "1400000000000000100"}
	return reader.ReadLink(t.Context(), m, link)
}

func TestDISCORD6ALinkIsReadByDiscordsRulesOfPermission(t *testing.T) {
	const open, private, refused = "open", "private", "refused"
	staff := dt.Member{Roles: []string{dt.Staff}}
	deny := func(id string, p uint64) dt.Overwrite { return dt.Overwrite{ID: id, Deny: p} }
	allow := func(id string) dt.Overwrite { return dt.Overwrite{ID: id, Allow: dt.ViewChannel} }
	with := func(o ...dt.Overwrite) dt.Place { return dt.Place{Overwrites: o} }
	cases := map[string]struct {
		channel  dt.Place
		by       string
		member   dt.Member
		staffMay uint64
		want     string
	}{
		"an open channel":        {by: dt.Ana, want: open},
		"a stranger":             {by: dt.Eve, want: refused},
		"someone not yet let in": {by: dt.Ana, member: dt.Member{Pending: true}, want: refused},
		"without the role":       {channel: with(staffOnly...), by: dt.Ana, want: refused},
		"with the role":          {channel: with(staffOnly...), by: dt.Ana, member: staff, want: private},
		"the owner":              {channel: with(staffOnly...), by: dt.Owner, want: private},
		"an administrator": {
			channel: with(deny(dt.Ana, dt.ViewChannel), deny(dt.Guild, dt.ViewChannel)),
			by:      dt.Ana, member: staff, staffMay: dt.Administrator, want: private,
		},
		"a role that is shut out":  {channel: with(deny(dt.Staff, dt.ViewChannel)), by: dt.Ana, member: staff, want: refused},
		"another role is shut out": {channel: with(deny(dt.Staff, dt.ViewChannel)), by: dt.Ana, want: private},
		"one role's allow beats another's deny": {
			channel: with(allow(dt.Staff), deny(otherGuild, dt.ViewChannel)),
			by:      dt.Ana, member: dt.Member{Roles: []string{dt.Staff, otherGuild}}, want: private,
		},
		"a person's deny beats a role's allow": {
			channel: with(deny(dt.Ana, dt.ViewChannel), allow(dt.Staff)), by: dt.Ana, member: staff, want: refused,
		},
		"a person's allow":       {channel: with(allow(dt.Ana), deny(dt.Guild, dt.ViewChannel)), by: dt.Ana, want: private},
		"no history":             {channel: with(deny(dt.Guild, dt.ReadHistory)), by: dt.Ana, want: refused},
		"hidden from the bot":    {channel: with(deny(dt.Role, dt.ViewChannel)), by: dt.Ana, want: refused},
		"another server":         {channel: dt.Place{Guild: otherGuild}, by: dt.Ana, want: refused},
		"a channel for adults":   {channel: dt.Place{Adult: true}, by: dt.Ana, want: private},
		"a voice channel's chat": {channel: dt.Place{Type: 2}, by: dt.Ana, want: open},
		"a closed voice channel": {
			channel: dt.Place{Type: 2, Overwrites: []dt.Overwrite{deny(dt.Guild, dt.Connect)}}, by: dt.Ana, want: refused,
		},
	}
	for name, c := range cases {
		surfacetest.Bubble(t, func(t *testing.T) {
			w := newWorld(t)
			w.Options.Guilds = append(w.Options.Guilds, otherGuild)
			w.app = w.Options.Open(w.Env())
			w.SetMember(c.by, c.member)
			w.SetStaff(c.staffMay)
			_, absent := w.readLink(t, c.by, linkTo(dt.Message{Channel: "1400000000000000404", ID: "1"}))

			channel := w.AddChannel(c.channel)
			places := []string{channel}
			if c.channel.Type == 0 {
				places = append(places, w.AddChannel(dt.Place{Type: 11, Parent: channel, Guild: c.channel.Guild}))
			}
			for _, in := range places {
				linked, err := w.readLink(t, c.by, linkTo(w.Say(dt.Ben, in, "the plan")))
				got := open
				switch {
				case err != nil && err.Error() == absent.Error() && surface.Classify(err).Fault == surface.Refused:
					got = refused
				case linked.Place.Private:
					got = private
				}
				if got != c.want || (texts(linked.Posts) == "the plan") == (got == refused) {
					t.Errorf("%s: got %+v, %v, want it %s", name, linked, err, c.want)
				}
			}
		})
	}
}

func TestDISCORD6APrivateThreadIsReadOnlyFromInsideAndNoOtherDMAtAll(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		thread := w.AddChannel(dt.Place{Type: 12, Parent: dt.Channel, Invited: []string{dt.Ana}})
		link := linkTo(w.Say(dt.Ana, thread, "the plan"))
		w.SetStaff(dt.ManageThreads)
		moderator := dt.Member{Roles: []string{dt.Staff}}
		timedOut := dt.Member{Roles: moderator.Roles, TimedOutUntil: "2100-01-01T00:00:00Z"}
		for _, c := range []struct {
			by      string
			member  dt.Member
			mayRead bool
		}{{dt.Ana, dt.Member{}, true}, {dt.Ben, dt.Member{}, false}, {dt.Ben, moderator, true}, {dt.Ben, timedOut, false}} {
			w.SetMember(c.by, c.member)
			_, err := w.readLink(t, c.by, link)
			if err == nil || strings.Contains(err.Error(), "private thread") != c.mayRead {
				t.Errorf("in the channel, %+v gets %v", c, err)
			}
			inside := chat.Inbound{Sender: chat.Person{ID: chat.PersonID(c.by)}}
			inside.Thread = chat.Thread{Channel: dt.Channel, ID: thread}
			linked, err := w.app.(surface.LinkReader).ReadLink(t.Context(), inside, link)
			if (err == nil) != c.mayRead || linked.Place.Private != c.mayRead {
				t.Errorf("inside, %+v gets %+v, %v", c, linked, err)
			}
		}
		if linked, err := w.readLink(t, dt.Ana, linkTo(w.Say(dt.Ben, dt.DM(dt.Ben), "a secret"))); err == nil {
			t.Errorf("someone's DM gives %+v", linked)
		}
	})
}

func TestDISCORD6ALinkGivesItsThreadWhileTheSenderCanReadIt(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		root := w.Say(dt.Ben, dt.Channel, "root")
		reply := w.Say(dt.Ben, root.ID, "reply")
		post := w.PostInForum(dt.Ben, "Crash", "at start")
		whole := "https://discord.com/channels/" + dt.Guild + "/"
		for link, want := range map[string]string{
			linkTo(root):    root.ID + " in #general: root | reply",
			linkTo(reply):   reply.ID + " in #general: root | reply",
			whole + root.ID: root.ID + " in #general: root | reply",
			whole + post.ID: post.ID + " in #help: at start Title: Crash Tags: bug",
		} {
			linked, err := w.readLink(t, dt.Ana, link)
			if got := fmt.Sprintf("%s in %s: %s", linked.Named, linked.Place.Name, texts(linked.Posts)); got != want {
				t.Errorf("%s gives %q, %v, want %q", link, got, err, want)
			}
		}
		if _, err := w.readLink(t, dt.Ana, whole+dt.Channel); !strings.Contains(fmt.Sprint(err), "whole channel") {
			t.Errorf("a channel's link gives %v", err)
		}
		w.Change(dt.Channel, func(p *dt.Place) { p.Overwrites = staffOnly })
		if linked, err := w.readLink(t, dt.Ana, linkTo(reply)); err == nil {
			t.Errorf("a channel that has just been closed gives %+v", linked)
		}
	})
}

func TestDISCORD7RecentGivesAChannelsOrAForumsNewestPosts(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		say := func(text string) {
			w.Say(dt.Ben, w.Say(dt.Ana, dt.Channel, text).ID, "in a thread")
			w.Show(dt.Message{Channel: dt.Channel, By: dt.Ben, Type: 7})
			post := w.PostInForum(dt.Ana, "T", text)
			w.Change(post.ID, func(p *dt.Place) { p.Archived = text == "b" })
			time.Sleep(time.Second)
		}
		// The fake's ids hold a time only after Discord's epoch.
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)))
		say("a")
		say("b")
		say("c")
		before := time.Now()
		say("d")
		recent := func(channel string) (string, error) {
			around := chat.Address{Thread: chat.Thread{Channel: channel, ID: "1"}}
			posts, err := w.app.(surface.ChannelReader).Recent(t.Context(), around, before, 2)
			return strings.ReplaceAll(texts(posts), " Title: T Tags: bug", ""), err
		}
		for _, channel := range []string{dt.Channel, dt.Forum} {
			if got, err := recent(channel); got != "b | c" {
				t.Errorf("%s gives %q, %v", channel, got, err)
			}
		}
		closed := w.AddChannel(dt.Place{Overwrites: []dt.Overwrite{{ID: dt.Staff, Deny: dt.ReadHistory}}})
		if got, err := recent(closed); !strings.Contains(fmt.Sprint(err), "Read Message History") {
			t.Errorf("a channel whose history some may not read gives %q, %v", got, err)
		}
	})
}

func TestDISCORD6ALinkDoesNotShowAChannelsHistoryToThoseWhoMayNotReadIt(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		channel := w.AddChannel(dt.Place{Overwrites: []dt.Overwrite{{ID: dt.Ben, Deny: dt.ReadHistory}}})
		m := chat.Inbound{Sender: chat.Person{ID: dt.Ana}}
		m.Thread = chat.Thread{Channel: channel, ID: "1400000000000000100"}
		linked, err := w.app.(surface.LinkReader).ReadLink(t.Context(), m, linkTo(w.Say(dt.Ana, channel, "the plan")))
		if !strings.Contains(fmt.Sprint(err), "Read Message History") {
			t.Errorf("got %+v, %v", linked, err)
		}
	})
}
