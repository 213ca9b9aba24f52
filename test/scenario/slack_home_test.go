package scenario

import (
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/test/slacktest"
)

// The events and shortcuts here are composed, from the types of slack-go and Bolt.

func (w *world) home(user string) string {
	w.echo.OpenTab(user, "home")
	w.pass(time.Second)
	return w.echo.Home(user).String()
}

func (w *world) wantNone(got string, pieces ...string) {
	w.Helper()
	for _, piece := range pieces {
		if strings.Contains(got, piece) {
			w.Errorf("%q is in %q", piece, got)
		}
	}
}

func TestHOME2ADeletedQuestionLeavesNothingInTheChannel(t *testing.T) {
	scenario(t, func(w *world) {
		// The event is lost, so only Slack's response can tell.
		w.echo.Slow("users.info", time.Second)
		root := w.Say(ana, general, w.echo.Mention()+" {say One.}{tool 20s}{say Two.}")
		w.pass(100 * time.Millisecond)
		w.echo.Mute()
		w.Delete(root)
		w.pass(2 * time.Minute)
		if left, posts := w.echo.TopPosts(general), len(w.Calls("chat.postMessage")); len(left) > 0 || posts != 1 {
			w.Errorf("after %d posts the channel shows %q", posts, left)
		}
	})
}

func TestHOME3ARefusedButtonIsAnsweredInItsThread(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask(`{use ask question=Which? choices=["Red","Blue"]}`)
		w.click(ben, w.card(m), "Red")
		if got := w.told(ben); got.ThreadTS != m.TS || !strings.Contains(got.Plain(), "That question is for") {
			w.Errorf("ben was told %q in the thread %q", got, got.ThreadTS)
		}
	})
}

func TestHOME4HomeListsOnlyAPersonsOwnThreads(t *testing.T) {
	scenario(t, func(w *world) {
		w.echo.OpenTab(ana, "messages")
		w.pass(time.Second)
		if got := w.echo.Home(ana); got != "" {
			w.Errorf("a visit to Messages published %q", got)
		}
		w.wantText(w.home(ana), "You have no recent threads.")

		done := w.ask("first " + slacktest.Escape("<!channel>"))
		w.reply(ben, done, "joining in")
		w.say(ben, w.echo.DM(ben), "for nobody else")
		w.say(ana, general, w.scout.Mention()+" another agent's")
		w.say(ana, slacktest.Private, w.echo.Mention()+" slow {wait 1h}")
		w.say(ana, w.echo.DM(ana), "{use ask question=Why?}")

		link := "https://slack.com/archives/" + general + "/p" + strings.Replace(done.TS, ".", "", 1)
		home := w.home(ana)
		w.wantText(home, "Why?}", "Waiting for a reply · DM\nslow", "Working · #private\nfirst <!channel> "+
			link+"\nAnswered · #general")
		w.wantNone(home, "joining in", "nobody else", "another agent")
		home = w.home(ben)
		w.wantText(home, "first <!channel> "+link, "for nobody else")
		w.wantNone(home, "joining in", "slow", "Why?")

		w.SetMembers(slacktest.Private, ben)
		w.pass(5 * time.Minute)
		home = w.home(ana)
		w.wantText(home, "#general")
		w.wantNone(home, "slow", "private ·", "#private")

		home = w.home(slacktest.Guest)
		w.wantText(home, "not set up to answer you")
		w.wantNone(home, "Your threads", "!connect")
	})
}

func TestHOME4ADeletedMessageIsNoTitle(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("regretted")
		w.reply(ana, root, "kept")
		w.remove(root)
		w.remove(w.ask("all there was"))
		home := w.home(ana)
		w.wantText(home, "kept")
		w.wantNone(home, "regretted", "all there was", "no text")
	})
}

func TestHOME4HomeNamesLoginsAndNoSecret(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("hello")
		w.connect(ana)
		w.wantText(w.home(ana), "Your logins\nfake (", "working", "!connect", "!disconnect NAME")
		w.wantNone(string(w.echo.Home(ana)), keyOf(ana))
		w.wantText(w.home(ben), "Your logins\nYou have none.")
	}, paidPerPerson)
}

func paidPerPerson(w *world) { w.settings.PerPerson = true }

func (w *world) shortcut(user string, on message) slacktest.Form {
	w.echo.Shortcut(user, on)
	w.pass(time.Second)
	return w.Form(user)
}

func (w *world) askAbout(user string, f slacktest.Form, question string) string {
	defer w.pass(3 * time.Second)
	return w.echo.Fill(user, f, question)
}

func TestHOME5AShortcutIsAnsweredOnceInTheThreadOfItsMessage(t *testing.T) {
	scenario(t, func(w *world) {
		alert := w.say(ben, general, "The disk is full")
		form := w.shortcut(ana, alert)
		w.wantText(form.Intro(), "where others can read", "The disk is full")
		w.wantText(w.askAbout(ben, form, "mine"), "opened by someone else")
		w.wantText(w.askAbout(ana, form, " "), "Write a question")
		w.wantText(w.askAbout(ana, form, "!new"), "That is a command")
		w.want(alert)

		// A form outlasts its server.
		w.restart()
		w.wantText(w.askAbout(ana, form, "why, <!here>? {say Logs.}"), "echo will answer")
		w.wantText(w.askAbout(ana, form, "why, <!here>? {say Logs.}"), "sent already")
		w.restart()
		w.want(alert, "ana asks echo: why, <!here>? {say Logs.}", "Logs.")
		w.wantPrompts(1)
		w.wantPrompt("ana", "why, <!here>?")
		w.wantPrompt("about this message", "The disk is full")

		reply := w.reply(ben, alert, "It is /var")
		w.askAbout(ben, w.shortcut(ben, reply), "sure? {say Yes.}")
		w.want(alert, "ana asks echo: why, <!here>? {say Logs.}", "Logs.",
			"ben asks echo: sure? {say Yes.}|About: It is /var", "Yes.")
		if got := w.scout.Posts(alert); len(got) > 0 {
			w.Errorf("scout said %q", got)
		}
	})
}

func TestHOME5AShortcutThatCanGetNoAnswerSaysWhyInPrivate(t *testing.T) {
	scenario(t, func(w *world) {
		alert := w.say(ben, general, "The disk is full")
		elsewhere := w.Slip(message{User: ben, Channel: "C0ELSEWHERE", Text: "hello"})
		key := w.say(ben, general, "!connect fake sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123456789")
		for _, c := range []struct {
			user, want string
			on         message
		}{
			{user: slacktest.Guest, on: alert, want: "not set up to answer you"},
			{user: ana, on: elsewhere, want: "Invite it to the channel"},
			{user: ana, on: key, want: "holds a key"},
		} {
			if form := w.shortcut(c.user, c.on); form.Asks() || !strings.Contains(form.Intro(), c.want) {
				w.Errorf("got %s, want %q", form, c.want)
			}
		}
		if form := w.shortcut(slacktest.Outsider, alert); form != "" {
			w.Errorf("another workspace's shortcut opened %s", form)
		}
		w.FailOnce("views.open", slacktest.Fault{Code: "expired_trigger_id"})
		w.shortcut(ana, elsewhere)
		w.wantText(w.told(ana).Plain(), "Invite it to the channel")

		// What holds when the form is sent counts.
		form := w.shortcut(ana, alert)
		w.settings.PerPerson = true
		w.reload()
		w.wantText(w.askAbout(ana, form, "why?"), "!connect")
		w.settings.Allow.Members = false
		w.reload()
		w.wantText(w.askAbout(ana, form, "why?"), "not set up to answer you")
		w.want(alert)
		w.wantPrompts(0)
	})
}

func TestHOME5AShortcutKeepsToTheBudget(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{call}")
		before := len(w.model.Requests())
		alert := w.say(ben, general, "The disk is full")
		w.askAbout(ana, w.shortcut(ana, alert), "{call}")
		w.wantText(w.last(alert).Plain(), "budget")
		if calls := len(w.model.Requests()) - before; calls > 0 {
			w.Errorf("the model was called %d times", calls)
		}
	}, priced, func(w *world) { w.settings.Budget.Day = 1 })
}

const group = "G0TEAM"

func inGroup(w *world) {
	w.AddGroup(group)
	w.watch = map[string][]string{"echo": {group}}
}

func TestHOME6AThreadGoesOnUnderItsChannelsNewID(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(ana, group, `{write notes} {wait 10s} {use ask question=Which? choices=["Red","Blue"]}`)
		root.Channel = w.MoveGroup(group)
		w.pass(15 * time.Second)
		w.click(ana, w.card(root), "Blue")
		w.wantText(w.said(root), ": Blue")

		// The catch-up finds the first message again, under the new id.
		w.restart()
		w.reply(ana, root, "{list}")
		w.pass(5 * time.Second)
		w.wantText(w.last(root).Body(), "notes")
		w.wantPrompts(2)

		// The configuration still has the old id.
		w.want(w.say(ana, root.Channel, "{say Watched.}"), "Watched.")
	}, inGroup)
}

func TestHOME6AMoveWhileParleyIsDownIsFoundByTheCatchUp(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(ana, group, "{write notes}")
		w.stop()
		root.Channel = w.MoveGroup(group)
		w.Reply(ana, root, "{list}")
		w.pass(10 * time.Minute)
		w.start()
		w.pass(5 * time.Second)
		w.wantText(w.last(root).Body(), "notes")
		w.wantPrompts(2)
	}, inGroup)
}

func TestHOME7AnOrganisationWideAppHasOneConversationInAThread(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write notes}")
		for _, user := range []string{ben, ana, ben} {
			w.reply(user, root, "{list}")
			w.wantText(w.last(root).Body(), "notes")
		}
		w.stop()
		var missed []message
		for _, channel := range []string{general, slacktest.Help} {
			missed = append(missed, w.Slip(message{User: ben, Channel: channel, Text: w.echo.Mention() + " {say Late.}"}))
		}
		w.start()
		w.pass(5 * time.Second)
		for _, m := range missed {
			w.want(m, "Late.")
		}
		w.wantPrompts(6)
		w.wantText(w.home(ben), "#help", "#general")
		if !w.shortcut(ben, root).Asks() {
			w.Error("the shortcut opened no form")
		}
		known, err := w.node.Ops.Store.RecentThreads(w.Context(), chat.AppID("echo"), 10)
		if err != nil || len(known) != 3 {
			w.Errorf("the conversations are %+v (%v)", known, err)
		}
	}, func(w *world) { w.echo.OrgWide = true })
}
