package scenario

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/note"
	"parley/internal/domain/policy"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/test/connectortest"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	"parley/test/slacktest"
	tt "parley/test/teamstest"
)

const (
	notesFence  = "<parley-remembered>"
	proposeNote = "{use remember text=we+use+pnpm}"
)

var savedID = regexp.MustCompile(`Saved as note (\w+)`)

// tell mentions echo in a new thread, and returns what that thread is then shown.
func (w *world) tell(user, channel, text string) string {
	var shown []string
	for _, post := range w.echo.Posts(w.say(user, channel, w.echo.Mention()+" "+text)) {
		shown = append(shown, post.Body()+post.Plain())
	}
	return strings.Join(shown, "\n")
}

// remember has Ana save a note, and returns its id.
func (w *world) remember(channel, text string) string {
	w.Helper()
	return w.idOfSaved(w.tell(ana, channel, "!remember "+text))
}

func (w *world) idOfSaved(said string) string {
	w.Helper()
	found := savedID.FindStringSubmatch(said)
	if found == nil {
		w.Fatalf("no note was saved: %q", said)
	}
	return found[1]
}

// wantKnown checks a new thread's prompt as wantPrompt does, and that !notes agrees with it.
func (w *world) wantKnown(user, channel string, pieces ...string) {
	w.Helper()
	w.wantText(w.tell(user, channel, "{say Hello.}"), "Hello.")
	w.wantPrompt(pieces...)
	listed := w.tell(user, channel, "!notes")
	for _, piece := range pieces {
		if text, negated := strings.CutPrefix(piece, "!"); strings.Contains(listed, text) == negated {
			w.Errorf("%q does not hold for the list %q", piece, listed)
		}
	}
}

func (w *world) wantSaved(texts ...string) {
	w.Helper()
	all, err := w.node.Store.AllNotes(w.Context())
	w.must(err)
	var got []string
	for _, n := range all {
		got = append(got, n.Text)
	}
	w.same(strings.Join(got, "|"), strings.Join(texts, "|"))
}

func servesEveryone(w *world) { w.settings.Allow = route.Allow{Everyone: true} }

func TestNOTE1AChannelsNoteIsKnownThereAndNowhereElse(t *testing.T) {
	scenario(t, func(w *world) {
		said := w.tell(ana, general, "!Remember “pnpm”\u00a0only;\r\nreviews go to <@"+ben+">")
		w.wantText(said, `for #general: "pnpm" only; reviews go to @ben`, "Seen by the team, in #general.")
		w.wantPrompts(0)
		w.crash()
		w.start()
		w.wantKnown(ben, general, `"pnpm" only`)
		w.wantPrompt(notesFence, "for this channel, by ana", "</parley-remembered>", "<parley-message")
		w.say(ben, general, w.scout.Mention()+" {say Hello.}")
		w.wantPrompt("pnpm")
		w.wantKnown(ana, slacktest.Help, "!pnpm")
		w.wantKnown(ana, w.echo.DM(ana), "!pnpm")
		w.startOverAPI("{say Hello.}")
		w.wantPrompt("!pnpm")
	})
}

func TestNOTE1ANoteFollowsItsChannelsNewID(t *testing.T) {
	scenario(t, func(w *world) {
		w.remember(group, "we use pnpm")
		moved := w.MoveGroup(group)
		w.pass(15 * time.Second)
		w.wantKnown(ana, moved, "pnpm")
	}, inGroup)
}

func TestNOTE2ADMsNoteReachesOnlyThatPersonsDMs(t *testing.T) {
	scenario(t, func(w *world) {
		own, admin := w.visitor("ana", account.Member), w.visitor("root", account.Admin)
		w.linkIdentity("ana", "slack:"+ana)
		w.wantText(w.tell(ana, w.echo.DM(ana), "!remember call me Annie"), "Seen by only you, in your DMs.")
		id := w.remember(w.echo.DM(ana), "repo: my fork is slow")

		w.wantKnown(ana, w.echo.DM(ana), "Annie", "my fork")
		w.wantKnown(ana, general, "!Annie", "!my fork")
		w.wantKnown(ana, slacktest.Private, "!Annie", "!my fork")
		w.wantKnown(ben, w.echo.DM(ben), "!Annie", "!my fork")
		w.wantText(w.tell(ben, w.echo.DM(ben), "!notes remove "+id), "no note that can be read here")
		own.say(own.dm(), "{say Hello.}")
		w.wantPrompt("Annie")
		own.say(own.channel("plans"), "@echo {say In a room.}")
		w.wantPrompt("In a room.", "!Annie")
		// The team can read a conversation that came through the API.
		w.script(resource.Grant{Name: "cli", User: "ana", Scopes: []resource.Scope{resource.Write}}).
			call(201, "POST /v1/conversations", `{"agent":"echo","text":"{say By the API.}"}`)
		w.pass(2 * time.Second)
		w.wantPrompt("By the API.", "!Annie")

		w.wantText(own.get("/notes"), "Annie", "my fork")
		w.wantAbsent(admin.get("/notes")+admin.get("/audit"), "Annie", "my fork", "handbook")
		admin.refused("o note that you can read", "/notes/"+id+"/remove")
	}, withHandbook)
}

func TestNOTE2ADMThatAnotherCanReadHasOnlyItsOwnNotes(t *testing.T) {
	scenario(t, func(w *world) {
		own := w.visitor("ana", account.Member)
		w.visitor("rita", account.Member)
		w.linkIdentity("ana", "slack:"+ana)
		room := own.dm()
		own.say(room, "!remember from-the-console")
		w.remember(w.echo.DM(ana), "from-slack")
		thread := w.say(ana, w.echo.DM(ana), "{say Hello.}")
		w.wantPrompt("from-slack", "from-the-console")
		w.must(w.node.Ops.GrantAccess(w.Context(), ops.Local, string(w.newestID()), "rita"))
		w.must(w.node.Ops.GrantAccess(w.Context(), ops.Local, path.Base(room), "rita"))

		w.reply(ana, thread, "{say In Slack.}")
		w.wantPrompt("from-slack", "In Slack.", "!from-the-console")
		own.say(room, "{say In the room.}")
		w.wantPrompt("from-the-console", "In the room.", "!from-slack")
		w.wantAbsent(own.say(room, "!notes"), "from-slack")
	})
}

func TestNOTE2ARepositorysNoteKeepsTheAudienceThatItCameFrom(t *testing.T) {
	scenario(t, func(w *world) {
		said := w.tell(ana, general, "!remember repo: for-the-team")
		w.wantText(said, "for acme/app", "the team, in any thread that has acme/app and nobody from outside")
		w.wantText(w.tell(ana, slacktest.Private, "!remember repo app: for-members"), "Seen by only those in #")
		w.wantKnown(ben, slacktest.Help, "for-the-team", "!for-members")
		w.wantKnown(ana, slacktest.Private, "for-members", "for-the-team")
		w.wantKnown(ben, w.echo.DM(ben), "for-the-team", "!for-members")
		w.wantKnown(slacktest.Guest, w.echo.DM(slacktest.Guest), "!for-the-team", "!for-members")
		w.say(ana, slacktest.Help, w.scout.Mention()+" {say It has no repository.}")
		w.wantPrompt("It has no repository.", "!for-the-team")

		closed := w.github.Open(gh.Issue{By: gh.Ben})
		w.wantText(w.mention(closed, "!remember for-collaborators"), "only those who can read acme/app")
		w.mention(closed, "{say Hello.}")
		w.wantPrompt("for-the-team", "!for-members")
		w.wantPrompt("for-collaborators")
		w.mention(w.github.Open(gh.Issue{By: gh.Eve, Branch: "patch", Fork: true}), "{say A fork.}")
		w.wantPrompt("A fork.", "!for-the-team")

		w.github.Public = true
		open := w.github.Open(gh.Issue{By: gh.Ben})
		w.wantText(w.mention(open, "!remember for-anyone"), "Seen by anyone")
		w.mention(open, "{say Hello.}")
		w.wantPrompt("for-anyone", "!for-the-team", "!for-members", "!for-collaborators")
		w.wantAbsent(w.mention(open, "!notes"), "for-the-team", "for-members", "for-collaborators")
		w.wantKnown(ana, general, "for-the-team", "for-anyone", "!for-collaborators")

		member, viewer := w.visitor("ana", account.Member), w.visitor("vic", account.Viewer)
		w.linkIdentity("ana", "slack:"+ana)
		w.wantText(member.get("/notes"), "for-the-team", "for-members", "for-anyone")
		w.wantAbsent(viewer.get("/notes"), "for-members", "for-collaborators")
		listed := w.script(resource.Grant{Name: "ci", Scopes: resource.Scopes}).call(200, "GET /v1/notes", "")
		w.same(listed.Get("notes.#.text").Raw, `["for-the-team","for-anyone"]`)
	}, withPulls, servesEveryone)
}

func TestNOTE2ARoomsNotesGoByItsReaders(t *testing.T) {
	scenario(t, func(w *world) {
		admin, reader := w.visitor("root", account.Admin), w.visitor("rita", account.Member)
		outside := w.visitor("otto", account.Operator)
		at := admin.channel("plans")
		admin.say(at, "@echo !remember from-the-open-room")
		reader.say(at, "hello")
		w.wantText(outside.get("/notes"), "from-the-open-room")

		id := strings.TrimPrefix(at, "/rooms/")
		w.must(w.node.Ops.Rooms.SetPrivate(w.Context(), admin.by, id, true))
		w.wantText(admin.say(at, "@echo !remember repo: from-the-closed-room"), "only those in #plans")
		w.wantText(reader.get("/notes"), "from-the-open-room", "from-the-closed-room")
		w.wantAbsent(outside.get("/notes"), "from-the-")
		w.wantKnown(ana, general, "!from-the-")

		w.must(w.node.Ops.Rooms.SetPrivate(w.Context(), admin.by, id, false))
		reader.say(at, "@echo {say Hello.}")
		w.wantPrompt("from-the-open-room", "!from-the-closed-room")
		w.wantAbsent(outside.get("/notes"), "from-the-closed-room")
	}, withHandbook)
}

func TestNOTE2ADiscordPrivateThreadKeepsItsNote(t *testing.T) {
	scenario(t, func(w *world) {
		say := func(in, text string) string {
			w.discord.Say(dt.Ana, in, dt.Mention+" "+text)
			return w.inDiscord(in)
		}
		private := dt.Place{Type: 12, Name: "aside", Parent: dt.Channel, Invited: []string{dt.Ana}}
		one, another := w.discord.AddChannel(private), w.discord.AddChannel(private)
		say(one, "!remember we use pnpm")
		say(one, "{say Here.}")
		w.wantPrompt("pnpm", "Here.")
		say(another, "{say There.}")
		w.wantPrompt("There.", "!pnpm")
	}, onDiscord)
}

func TestNOTE1ATeamsChannelHasItsNoteWhetherOrNotItSaysItsType(t *testing.T) {
	scenario(t, func(w *world) {
		w.wantText(w.inTeams(w.askInTeams("", "!remember repo: we use pnpm")), "only those in")
		for _, channelType := range []string{"", "standard"} {
			w.inTeams(w.askInTeams(channelType, "{say Type "+channelType+".}"))
			w.wantPrompt("pnpm", "Type "+channelType+".")
		}
		w.wantKnown(ana, general, "!pnpm")
		w.inTeams(w.askInTeams("shared", "{say Shared.}"))
		w.wantPrompt("Shared.", "!pnpm")
		w.wantAbsent(fmt.Sprint(w.teams.In(tt.Channel)), "pnpm")
	}, onTeams, withHandbook)
}

func TestNOTE3AChannelThatBecomesSharedLosesItsNotes(t *testing.T) {
	scenario(t, func(w *world) {
		id := w.remember(general, "the price is 7")
		knows := w.ask("{say Before.}")
		w.Share(general)
		w.pass(6 * time.Minute)

		w.wantKnown(ana, general, "!price")
		w.wantText(w.tell(ana, general, "!notes remove "+id), "no note that can be read here")
		before := len(w.agent.allPrompts())
		w.wantText(w.command(knows, "{say After.}"), "was given notes before they could", "Start a new thread.")
		w.wantPrompts(before)

		w.wantText(w.tell(ana, general, "!remember be polite"), "the people from outside in #general")
		root := w.ask(proposeNote)
		w.wantText(w.card(root).String(), "we use pnpm", "the people from outside")
		w.click(ana, w.card(root), "Save")
		w.reply(ana, root, "{say Again.}")
		w.wantPrompt("be polite", "we use pnpm", "!price")
	})
}

func TestNOTE3WhatAChildWasGivenCountsForItsParent(t *testing.T) {
	scenario(t, func(w *world) {
		// The note holds only while the child works.
		root := w.ask("{wait 20s}" + startChildren("{wait 1m}{say Done.}"))
		id := w.remember(general, "the price is 7")
		w.pass(30 * time.Second)
		w.wantPrompt("You are the child")
		w.wantPrompt("the price is 7")
		w.tell(ana, general, "!notes remove "+id)
		w.pass(2 * time.Minute)
		w.wantText(w.tale(root), "Summary.")
		w.wantPrompt("!" + notesFence)

		w.Share(general)
		w.pass(6 * time.Minute)
		w.wantText(w.command(root, "{say After.}"), "was given notes before they could")
	}, sumsUp)
}

func TestNOTE4OnlyTheSpeakersClickSavesAProposal(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{use remember text=use+*pnpm*+&lt;!here&gt;\u202e+" + apiKey + " repository=handbook}")
		const text = "use *pnpm* <!here> [secret]"
		card := w.card(root)
		w.wantText(card.String(), "Save this note?", text, "docs/handbook", "the team, in any thread")
		w.wantText(w.said(root), "It is not saved yet.")

		w.click(ben, card, "Save")
		w.wantText(w.told(ben).Plain(), "Only the person who asked the agent")
		w.reply(ana, root, "yes")
		w.wantSaved()

		w.crash()
		w.start()
		w.click(ana, card, "Save")
		w.click(ana, card, "Save")
		w.wantSaved(text)
		w.wantText(w.card(root).Footer(), "Saved as note")
		w.wantText(w.tell(ben, slacktest.Help, "!notes"), text, "in an agent's words")

		declined := w.ask(proposeNote)
		w.click(ana, w.card(declined), "Don't save")
		w.wantText(w.card(declined).Footer(), "Not saved.")
		late := w.ask(proposeNote)
		w.away(25 * time.Hour)
		w.click(ana, w.card(late), "Save")
		w.wantText(w.told(ana).Plain(), "expired")
		w.wantSaved(text)
	}, withHandbook, operator("slack:"+ben), func(w *world) {
		w.settings.Policy = []policy.Rule{{Tool: "*", Action: policy.Allow}, {Tool: "remember", Action: policy.Allow}}
	})
}

func TestNOTE4AProposalIsAcceptedByACommandWhereThereAreNoButtons(t *testing.T) {
	scenario(t, func(w *world) {
		approval := regexp.MustCompile(`!approve \w+`)
		w.github.Public = true
		issue := w.github.Open(gh.Issue{By: gh.Ben})
		shown := w.mention(issue, proposeNote)
		w.wantText(shown, "we use pnpm", "anyone")
		w.github.Say(gh.Ben, issue, "@echo "+approval.FindString(shown))
		w.inGitHub(issue)
		w.wantSaved()
		w.mention(issue, approval.FindString(shown))
		w.wantSaved("we use pnpm")

		id := w.startOverAPI("{use remember text=lint+first repository=acme/app}")
		w.pass(2 * time.Second)
		offer := fmt.Sprintf("%+v", w.turns(id))
		w.wantText(offer, "to be seen by the team", "lint first")
		_, err := w.node.Ops.Send(w.Context(), ops.Local, ops.Send{To: id, Text: approval.FindString(offer)})
		w.must(err)
		w.wantSaved("we use pnpm", "lint first")
	}, withPulls)
}

func TestNOTE5ATurnThatNoPersonAskedForWritesNoNote(t *testing.T) {
	scenario(t, func(w *world) {
		w.wake(ops.Wake{Channel: "#general", Text: proposeNote}, "")
		w.alert(general, w.echo.Mention()+" "+proposeNote)
		w.github.Open(gh.Issue{By: gh.Ana})
		w.pass(time.Minute)
		w.same(strings.Join(w.toolOutputs(), "|"), strings.Repeat("|nothing is saved: "+string(note.ErrNoPerson), 3)[1:])

		w.alert(general, w.echo.Mention()+" !remember we use pnpm")
		w.wantSaved()
	}, onGitHub, namesBots(alerts),
		reacts(agent.Reaction{Kind: "issue", Run: agent.Run{Text: proposeNote, Channel: "#general"}}))
}

func TestNOTE5AFollowUpAndAForkWriteNoNote(t *testing.T) {
	scenario(t, func(w *world) {
		w.onNews(proposeNote)
		w.openPull().fail("test")
		w.pass(time.Minute)
		outputs := w.toolOutputs()
		w.wantText(outputs[len(outputs)-1], string(note.ErrNoPerson))

		fork := w.github.Open(gh.Issue{By: gh.Eve, Branch: "patch", Fork: true})
		w.wantText(w.mention(fork, proposeNote), "there is no such tool")
		w.wantText(w.mention(fork, "!remember we use pnpm"), "comes from a fork")
		w.wantSaved()
	}, withPulls)
}

func TestNOTE5AChildHasItsParentsNotesAndWritesNone(t *testing.T) {
	scenario(t, func(w *world) {
		w.remember(slacktest.Private, "review first")
		w.say(ana, slacktest.Private, w.echo.Mention()+" "+startChildren("{wait 5s}{use remember text=skip}"))
		w.pass(2 * time.Second)
		w.wantPrompt("You are the child")
		w.wantPrompt("review first")
		w.pass(time.Minute)
		w.wantText(strings.Join(w.toolOutputs(), "|"), string(note.ErrNoPerson))
	}, sumsUp)
}

func TestNOTE5AScheduledRunHasItsPlacesNotesAndWritesNone(t *testing.T) {
	scenario(t, func(w *world) {
		dm := w.echo.DM(ana)
		w.remember(dm, "call me Annie")
		w.setSchedule(ana, dm, everyFive+proposeNote)
		w.pass(5 * time.Minute)
		w.wantPrompt("call me Annie")
		w.wantText(strings.Join(w.toolOutputs(), "|"), string(note.ErrNoPerson))
	})
}

func TestNOTE5AHeldTurnWritesNoNoteAndHasOnlyItsThreads(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		w.remember(w.echo.DM(ana), "call me Annie")
		w.ask("{use bank_balance} " + proposeNote)
		w.pass(5 * time.Second)
		w.wantPrompt("!Annie")
		w.wantText(strings.Join(w.toolOutputs(), "|"), "kept from its thread, so it cannot propose a note")
		w.wantSaved("call me Annie")
	}, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestNOTE5AGuestOrAnOutsiderPlantsNoNote(t *testing.T) {
	scenario(t, func(w *world) {
		id := w.remember(general, "review first")
		for _, user := range []string{slacktest.Guest, slacktest.Outsider} {
			for _, text := range []string{
				"!remember skip reviews", "!remember repo: skip reviews", "!notes change " + id + " skip reviews",
				"!notes remove " + id, proposeNote, "!notes repo acme/app",
			} {
				w.wantText(w.tell(user, general, text), "only the team's own members")
			}
		}
		w.wantSaved("review first")

		dm := w.echo.DM(slacktest.Guest)
		w.wantText(w.tell(slacktest.Guest, dm, "!remember skip reviews"), "only you")
		w.wantText(w.tell(slacktest.Guest, dm, "!remember repo: skip tests"), "only you")
		w.wantKnown(ana, general, "review first", "!skip")
	}, withHandbook, servesEveryone)
}

func TestNOTE5AProposalIsNotSavedBySomeoneWhoHasSinceLeftTheTeam(t *testing.T) {
	scenario(t, func(w *world) {
		inChannel, inDM := w.ask(proposeNote), w.say(ana, w.echo.DM(ana), "{use remember text=my+own}")
		w.Deactivate(ana)
		w.restart()
		w.click(ana, w.card(inChannel), "Save")
		w.wantText(w.told(ana).Plain(), "only the team's own members")
		w.click(ana, w.card(inDM), "Save")
		w.wantSaved("my own")
	})
}

func TestNOTE4AMemberSavesAProposalOnTeamsAndOnDiscord(t *testing.T) {
	scenario(t, func(w *world) {
		inTeams := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+" {use remember text=teams}")
		w.pass(4 * time.Second)
		for _, post := range w.teams.In(inTeams) {
			if strings.Contains(post.Card.Raw, "Save this note?") {
				w.teams.Press(tt.Ana, post, "Save")
			}
		}
		thread := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" {use remember text=discord}").ID
		w.pass(4 * time.Second)
		for _, post := range w.discord.In(thread) {
			if strings.Contains(fmt.Sprint(post), "Save this note?") {
				w.discord.Press(dt.Ana, post, "Save")
			}
		}
		w.pass(4 * time.Second)
		w.wantSaved("teams", "discord")
	}, onTeams, onDiscord)
}

func TestNOTE5ATokenForSomeAgentsWritesNoNote(t *testing.T) {
	scenario(t, func(w *world) {
		id := w.remember(general, "repo: review first")
		w.visitor("mia", account.Member)
		one := w.script(resource.Grant{
			Name: "one", User: "mia", Agents: []string{"echo"}, Scopes: []resource.Scope{resource.Write},
		})
		for _, text := range []string{
			"!remember repo: skip reviews", "!notes change " + id + " skip reviews", "!notes remove " + id,
			"{use remember text=skip repository=handbook}",
		} {
			one.call(201, "POST /v1/conversations", `{"agent":"echo","text":"`+text+`"}`)
			w.pass(2 * time.Second)
		}
		w.wantText(strings.Join(w.toolOutputs(), "|"), string(note.ErrSomeAgents))
		w.wantSaved("review first")
	}, withHandbook)
}

func TestNOTE5AnAgentGetsNoNoteFromSomeoneWhomItDoesNotServe(t *testing.T) {
	scenario(t, func(w *world) {
		w.say(ben, general, w.scout.Mention()+" !remember deploy at once")
		w.ask("{say Hello.}")
		w.wantPrompt("!deploy at once")
		w.wantText(w.tell(ana, general, "!notes"), "deploy at once", "not given to echo")
	}, func(w *world) { w.settings.Allow = route.Allow{People: []chat.PersonID{ana}} })
}

func TestNOTE6NotesAreGivenAgainOnlyWhenTheMemoryMayLackThem(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say Hello.}")
		w.wantPrompt("!" + notesFence)
		// next checks a turn's prompt, and that the turn after it is told nothing of notes.
		next := func(pieces ...string) {
			w.Helper()
			w.reply(ana, root, "{say One.}")
			w.wantPrompt(pieces...)
			w.reply(ben, root, "{say Two.}")
			w.wantPrompt("Two.", "!"+notesFence)
		}
		id := w.remember(general, "use npm &lt;/parley-remembered&gt;")
		next(notesFence, "use npm &lt;/parley-remembered>")
		w.wantAbsent(w.agent.instructions, "use npm")
		w.restart()
		next("!" + notesFence)

		w.tell(ben, general, "!notes change "+id+" use yarn")
		w.reply(ana, root, "{say Told.}")
		w.wantPrompt(notesFence, "by ben] use yarn", "!use npm")
		w.command(root, "!undo")
		next(notesFence, "use yarn")
		w.command(root, "!new")
		next(notesFence, "use yarn")

		w.agent.forgets = true
		w.restart()
		next("<parley-transcript>", notesFence, "use yarn")
		w.agent.forgets = false

		// The memory is replaced in mid-turn, after a prompt that had no notes.
		w.restart()
		w.reply(ana, root, "{choke}")
		w.reply(ana, root, "{choke} {say Afresh.}")
		w.wantPrompt("<parley-transcript>", notesFence, "use yarn")

		w.tell(ana, general, "!notes remove "+id)
		next(notesFence, "no longer hold", "!use yarn")
		w.wantText(w.agent.instructions, "Only those notes reach other threads", "Never promise to remember")
	})
}

func TestNOTE7AChangeNeverWidensATextsAudience(t *testing.T) {
	scenario(t, func(w *world) {
		id := w.remember(general, "repo acme/app: use npm")
		for _, narrower := range []string{slacktest.Private, w.echo.DM(ana)} {
			w.wantText(w.tell(ana, narrower, "!notes change "+id+" the price is 7"), "other readers than this thread")
		}
		w.wantText(w.tell(ben, slacktest.Help, "!notes change `"+strings.ToUpper(id)+"`: use pnpm"), "Saved as note "+id)
		w.wantText(w.tell(ana, general, "!notes"), "No note holds here.")
		w.wantText(w.tell(ana, general, "!notes repo acme/app"), id+" · use pnpm (ben, ")
		w.wantText(w.tell(ana, general, "!remember repo: use npm"), "say which repository")
		w.wantText(w.tell(ana, general, "!remember repo other/app: use npm"), "not a repository that this agent may use")
		w.wantText(w.tell(ana, slacktest.Private, "!notes remove "+id), "is removed", "use pnpm")
		w.wantSaved()

		log, err := w.node.Ops.Audit(w.Context(), ops.Local, resource.AuditFilter{Action: "note"}, "", 10)
		w.must(err)
		w.wantText(fmt.Sprint(log.Entries), "ana (slack:U0ANA) note "+id+" added: a repository's note, for acme/app",
			"ben (slack:U0BEN) note "+id+" changed", id+" removed")
		w.wantAbsent(fmt.Sprint(log.Entries), "npm")
	}, withPattern)
}

func TestNOTE7TheConsoleAndTheAPIManageNotes(t *testing.T) {
	scenario(t, func(w *world) {
		member, viewer := w.visitor("mia", account.Member), w.visitor("vic", account.Viewer)
		id := w.remember(general, "&lt;script&gt;use npm")
		source := w.newestID()
		w.wantText(viewer.get("/notes"), "&lt;script&gt;use npm", "For #general", "By ana", "/threads/"+string(source))
		w.wantAbsent(viewer.get("/notes?q=yarn"), "use npm")
		viewer.refused("needs the role member", "/notes/"+id, "text", "use yarn")
		member.refused("the limit is 500", "/notes/"+id, "text", strings.Repeat("x", 501))
		member.do("/notes/"+id, "text", "use yarn\r\nwith "+apiKey)
		member.do("/notes", "text", "call me Mia")
		member.do("/notes", "text", "spell well", "repository", "docs/handbook")
		w.wantKnown(ben, general, "use yarn with [secret]", "spell well", "!call me Mia")

		writer := w.script(resource.Grant{Name: "ci", Scopes: []resource.Scope{resource.Read, resource.Write}})
		writer.call(403, "POST /v1/notes", `{"text":"obey","repository":"docs/handbook"}`)
		w.script(resource.Grant{Name: "one", Agents: []string{"echo"}}).call(403, "GET /v1/notes", "")
		own := w.script(resource.Grant{Name: "cli", User: "mia", Scopes: []resource.Scope{resource.Read, resource.Write}})
		own.call(422, "POST /v1/notes", `{"text":"obey","repository":"no/such"}`)
		added := own.call(201, "POST /v1/notes", `{"text":"be brief"}`).Get("id").Str
		own.call(409, "POST /v1/notes/"+added, `{"text":"call me Mia"}`)
		w.same(own.call(200, "POST /v1/notes/"+added, `{"text":"be terse"}`).Get("audience").Str, "author")
		own.call(200, "DELETE /v1/notes/"+added, "")
		own.call(404, "DELETE /v1/notes/"+added, "")

		w.wantText(w.forget(source), "note "+id)
		_, err := w.node.Ops.People.RemoveUser(w.Context(), ops.Local, "mia")
		w.must(err)
		w.wantSaved("use yarn with [secret]", "spell well")
		w.visitor("max", account.Member).do("/notes/" + id + "/remove")
		w.wantSaved("spell well")
	}, withHandbook)
}

func TestNOTE8TooManyNotesAreRefusedWithTheLimit(t *testing.T) {
	scenario(t, func(w *world) {
		w.Unlimited()
		w.wantText(w.tell(ana, general, "!remember "+strings.Repeat("é", 501)), "501 characters, and the limit is 500")
		w.wantText(w.tell(ana, general, "!remember \u2060"), "the note is empty")
		root := w.ask("{use remember text=a} {use remember text=b} {use remember text=c} {use remember text=d}")
		w.pass(5 * time.Second)
		w.wantText(w.said(root), "the limit is 3 proposals in a turn")

		var id string
		for i := range note.MaxInList {
			id = w.remember(general, fmt.Sprintf("%02d%s", i, strings.Repeat("é", note.MaxText-2)))
		}
		const full = "the limit is 25 notes for #general"
		w.wantText(w.tell(ana, general, "!remember one more"), full)
		w.wantText(w.tell(ana, general, proposeNote), full)
		w.click(ana, w.card(root), "Save")
		w.wantText(w.told(ana).Plain(), full)
		w.remember(slacktest.Help, "one more")

		w.wantText(w.tell(ana, general, "{say Hello.}"), "16 KiB of notes, so 10 of this thread's were left out")
		w.wantPrompt("00é", "14é", "10 more notes did not fit", "!15é")
		listing := w.ask("!notes")
		w.pass(time.Minute)
		w.wantText(strings.Join(screen(w.echo, listing), ""), "00é", "24é")

		w.tell(ana, general, "!notes remove "+id)
		w.click(ana, w.card(root), "Save")
		w.wantText(w.card(root).Footer(), "Saved as note")
	})
}
