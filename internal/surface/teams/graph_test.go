package teams_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/teams"
	tt "parley/test/teamstest"
)

func texts(posts []chat.Inbound) string {
	var all []string
	for _, m := range posts {
		all = append(all, m.Text)
	}
	return strings.Join(all, " ")
}

// write adds a message of Ben's that is not delivered.
func (r rig) write(conversation, text string) tt.Message {
	time.Sleep(time.Second)
	return r.Archive(tt.Message{Conversation: conversation, By: tt.Ben, HTML: text})
}

// asked is a mention that has been delivered.
func (r rig) asked(by, conversation string) chat.Inbound {
	time.Sleep(time.Second)
	r.Say(by, conversation, tt.Mention+" hi")
	return r.sink.Take()[0]
}

// restarted is the same app in a new process.
func (r rig) restarted() *teams.App { return r.Options.Open(r.Env()).(*teams.App) }

func TestTEAMS4AThreadAndItsChannelAreRead(t *testing.T) {
	listening(t, func(r rig) {
		old := r.write(tt.Standard, "old")
		root := r.write(tt.Standard, "root")
		r.write(tt.Standard, "newer")
		r.write(old.Conversation, "revived")
		r.Archive(tt.Message{Conversation: root.Conversation, By: tt.Ben, Deleted: true})
		for i := range 60 {
			r.write(root.Conversation, fmt.Sprint(i))
		}
		m := r.asked(tt.Ana, root.Conversation)

		posts, err := r.restarted().History(r.Context(), m.Address, time.Time{})
		must(t, err)
		same(t, len(posts), 62)
		same(t, texts(posts[:3]), "root 0 1")
		same(t, posts[61].Address, m.Address)
		posts, err = r.app.History(r.Context(), m.Address, posts[59].SentAt)
		must(t, err)
		same(t, texts(posts), "59 "+self+" hi")

		posts, err = r.app.Recent(r.Context(), m.Address, time.Now(), 2)
		must(t, err)
		same(t, texts(posts), "root newer")
		posts, err = r.app.Recent(r.Context(), m.Address, posts[0].SentAt, 2)
		must(t, err)
		same(t, texts(posts), "old")

		r.NextHost = "https://other.invalid"
		_, err = r.app.History(r.Context(), m.Address, time.Time{})
		contains(t, surface.Explain(err), "another host")
	})
}

func TestTEAMS4AGroupChatIsReadAndADMIsNot(t *testing.T) {
	listening(t, func(r rig) {
		r.write(tt.Chat, "one")
		r.write(tt.Chat, "two")
		m := r.asked(tt.Ana, tt.Chat)
		posts, err := r.app.History(r.Context(), m.Address, time.Time{})
		must(t, err)
		same(t, texts(posts), "one two "+self+" hi")
		posts, err = r.app.Recent(r.Context(), m.Address, m.SentAt, 1)
		must(t, err)
		same(t, texts(posts), "two")

		_, err = r.app.Recent(r.Context(), r.asked(tt.Ana, tt.DM(tt.Ana)).Address, time.Now(), 1)
		contains(t, surface.Explain(err), "DM")
	})
}

func TestTEAMS5ALinkIsReadOnlyForSomeoneWhoCanReadIt(t *testing.T) {
	listening(t, func(r rig) {
		root := r.write(tt.Standard, "root")
		reply := r.write(root.Conversation, "reply")
		secret := r.write(tt.Private, "secret")
		r.write(tt.Chat, "before")
		chatted := r.write(tt.Chat, "chatted")
		ana := r.asked(tt.Ana, tt.Channel)

		linked, err := r.app.ReadLink(r.Context(), ana, reply.Link())
		must(t, err)
		same(t, texts(linked.Posts)+" "+string(linked.Named), "root reply "+reply.ID)
		same(t, linked.Address.Thread, threadOf(root).Thread)
		same(t, linked.Place, chat.Place{Name: "Help"})
		linked, err = r.app.ReadLink(r.Context(), ana, chatted.Link())
		must(t, err)
		same(t, fmt.Sprint(texts(linked.Posts), " ", linked.Place.Private), "before chatted true")
		linked, err = r.app.ReadLink(r.Context(), r.asked(tt.Ana, tt.Private), secret.Link())
		must(t, err)
		same(t, fmt.Sprint(texts(linked.Posts), " ", linked.Place.Private), "secret true")

		outsider := ana
		outsider.Sender.ID = tt.Outsider
		missing := reply
		missing.ID = "1"
		refusal := func(m chat.Inbound, to tt.Message) string {
			linked, err := r.app.ReadLink(r.Context(), m, to.Link())
			if err == nil {
				t.Fatalf("%s was read", to.Link())
			}
			same(t, linked, surface.Linked{})
			return surface.Explain(err)
		}
		why := refusal(ana, missing)
		same(t, refusal(r.asked(tt.Ben, tt.Channel), secret), why)
		same(t, refusal(outsider, reply), why)
		same(t, refusal(r.asked(tt.Gus, tt.Channel), chatted), why)
		r.Consent.Store(false)
		same(t, refusal(ana, reply), why)
	})
}

func TestTEAMS5AChannelIsOpenOutsideItsTeamOnlyIfThatIsPublicAndNoGuestReadsAlong(t *testing.T) {
	listening(t, func(r rig) {
		link := r.write(tt.Channel, "root").Link()
		isOpenTo := func(conversation string) bool {
			linked, err := r.app.ReadLink(r.Context(), r.asked(tt.Ana, conversation), link)
			must(t, err)
			return !linked.Place.Private
		}
		same(t, isOpenTo(tt.Private), true)
		same(t, isOpenTo(tt.Chat), false)
		r.PublicTeam.Store(true)
		same(t, isOpenTo(tt.Chat), true)
		r.GuestInChat.Store(true)
		same(t, isOpenTo(tt.Chat), false)
	})
}

func TestTEAMS4WhatAChatHidesFromANewMemberIsNotRead(t *testing.T) {
	listening(t, func(r rig) {
		hidden := r.write(tt.Chat, "hidden")
		shown := r.write(tt.Chat, "shown")
		r.AddToChat(time.Now().Add(-time.Second / 2))
		r.AddToChat(time.Time{})
		m := r.asked(tt.Ana, tt.Chat)

		posts, err := r.app.History(r.Context(), m.Address, time.Time{})
		must(t, err)
		same(t, texts(posts), "shown "+self+" hi")
		posts, err = r.app.Recent(r.Context(), m.Address, posts[0].SentAt, 50)
		must(t, err)
		same(t, texts(posts), "")
		linked, err := r.app.ReadLink(r.Context(), m, shown.Link())
		must(t, err)
		same(t, texts(linked.Posts), "shown")
		_, err = r.app.ReadLink(r.Context(), m, hidden.Link())
		same(t, err != nil, true)
	})
}

func TestTEAMS5OnlyTeamsOwnLinksAreLinks(t *testing.T) {
	const path = "/l/message/19%3Aa-B_c%40thread.tacv2/17"
	for link, want := range map[string]bool{
		"https://teams.microsoft.com" + path + "?parentMessageId=16":   true,
		"https://teams.cloud.microsoft" + path:                         true,
		"https://teams.microsoft.com.invalid" + path:                   false,
		"https://teams.microsoft.com" + path + "?parentMessageId=../1": false,
		"https://teams.microsoft.com/l/message/19:a%2F..@thread.v2/1":  false,
		"https://teams.microsoft.com/l/channel/19:a@thread.tacv2/Help": false,
	} {
		if new(teams.App).IsLink(link) != want {
			t.Errorf("%s is a link: %t", link, !want)
		}
	}
}

func (r rig) catchUp(since time.Time, known ...chat.Inbound) (got []chat.Inbound, _ error) {
	app := r.restarted()
	var threads []chat.Thread
	for _, m := range known {
		app.Recall(m.Address)
		threads = append(threads, m.Thread)
	}
	err := app.CatchUp(r.Context(), since, threads, func(m chat.Inbound) error {
		got = append(got, m)
		return nil
	})
	return got, err
}

func TestTEAMS6ACatchUpReadsTheKnownTeamsAndChats(t *testing.T) {
	listening(t, func(r rig) {
		for range 120 {
			r.write(tt.Standard, "long ago")
		}
		known := []chat.Inbound{r.asked(tt.Ana, tt.Standard), r.asked(tt.Ana, tt.Chat), r.asked(tt.Ana, tt.DM(tt.Ana))}
		since := time.Now()
		for i := range 7 {
			r.write(conversation(known[0].Thread), fmt.Sprint(i))
		}
		r.write(tt.Channel, "elsewhere")
		r.write(tt.Private, "secret")
		r.write(tt.Chat, "chatted")
		r.Archive(tt.Message{Conversation: tt.Channel, By: tt.Robot, HTML: "beep"})
		r.GraphThrottles.Store(true)
		before := r.GraphCalls.Load()

		got, err := r.catchUp(since, known...)
		must(t, err)
		same(t, texts(got), "elsewhere 0 1 2 3 4 5 6 chatted")
		same(t, []chat.Address{got[1].Address, got[8].Address}, []chat.Address{known[0].Address, known[1].Address})
		// One was throttled, each of three places has a page, and one thread has more replies than come with it.
		same(t, r.GraphCalls.Load()-before, 5)

		r.GraphDown.Store(true)
		_, err = r.catchUp(since, known...)
		same(t, err != nil && surface.Classify(err).Temporary(), true)
	})
}

func TestTEAMS7APostIsFoundAfterAnEditAndWhereItBeginsAThread(t *testing.T) {
	listening(t, func(r rig) {
		view := chat.View{Label: "[label]", Body: "text"}
		for _, to := range []chat.Address{
			r.asked(tt.Ana, tt.Standard).Address, r.asked(tt.Ana, tt.Chat).Address, {Thread: chat.Thread{Channel: tt.Channel}},
		} {
			id, err := r.app.Post(r.Context(), to, "key", view)
			must(t, err)
			must(t, r.app.Edit(r.Context(), to, id, view))
			found, err := r.restarted().Find(r.Context(), to, "key", time.Now())
			must(t, err)
			same(t, found, id)
		}
	})
}

func TestTEAMS8WithoutTheConsentGraphIsRarelyAskedAndTheConsentIsNamed(t *testing.T) {
	listening(t, func(r rig) {
		r.Consent.Store(false)
		inChannel, inChat := r.asked(tt.Ana, tt.Standard), r.asked(tt.Ana, tt.Chat)
		_, err := r.app.History(r.Context(), inChannel.Address, time.Time{})
		contains(t, surface.Explain(err), "ChannelMessage.Read.Group")
		_, err = r.app.Find(r.Context(), inChat.Address, "key", time.Now())
		contains(t, surface.Explain(err), "ChatMessage.Read.Chat")
		same(t, r.GraphCalls.Load(), 2)
		got, err := r.catchUp(time.Time{}, inChannel, inChat)
		must(t, err)
		same(t, got, nil)

		say, err := r.app.Check(r.Context(), nil)
		must(t, err)
		contains(t, say, "ChannelMessage.Read.Group", "ChatMessage.Read.Chat", "Files.Read.All")
		_, err = r.app.Check(r.Context(), []string{tt.Channel})
		contains(t, fmt.Sprint(err), tt.Channel+" is watched, but the app lacks the consent ChannelMessage.Read.Group")

		r.Consent.Store(true)
		time.Sleep(6 * time.Minute)
		say, err = r.app.Check(r.Context(), []string{tt.Channel})
		must(t, err)
		contains(t, say, tt.Channel+" can be read")
	})
}

// A post's copy can be stored before its delivery, which then adds nothing.
func TestLIFE10APostsCopyInGraphKeepsThatItsChannelIsShared(t *testing.T) {
	listening(t, func(r rig) {
		root := r.write(tt.Standard, "root")
		activity := string(r.Activity(tt.Ana, root.Conversation, []byte(`"type":"message"`)))
		r.Send([]byte(strings.Replace(activity, `"channelData":{`, `"channelData":{"channel":{"type":"shared"},`, 1)))
		posts, err := r.app.History(r.Context(), threadOf(root), time.Time{})
		must(t, err)
		same(t, posts[0].Place.Outsiders, true)
	})
}
