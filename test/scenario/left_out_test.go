package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/surface/slack"
	"parley/test/slacktest"
)

// replyWithPoll has the inbox take a reply as an adapter would give it. The message is composed.
func (w *world) replyWithPoll(in message, text string) {
	posted := w.Slip(message{User: ana, Channel: in.Channel, ThreadTS: in.TS, Text: text})
	thread := chat.Thread{Surface: slack.Name, Workspace: slacktest.Team, Channel: in.Channel, ID: in.TS}
	w.must(w.node.Ops.Inbox.Sink(w.apps["echo"]).Receive(w.Context(), chat.Inbound{
		Address: chat.Address{Thread: thread}, ID: chat.MessageID(posted.TS), Kind: chat.Post,
		Sender: chat.Person{ID: ana}, SentAt: time.Now(), Text: text,
		Omitted: []chat.Omission{{What: "a poll", Why: "bots are not shown polls"}},
	}))
	w.pass(1500 * time.Millisecond)
}

const pollLeftOut = "a poll (bots are not shown polls)."

func TestSEE1AnOmissionIsToldToTheAgentAndOnceToTheThread(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say hi}")
		w.pass(10 * time.Second)
		w.reply(ana, root, "!restart")

		// The first turn is interrupted while the agent starts.
		w.replyWithPoll(root, "{say one}")
		w.reply(ana, root, "{say two}")
		w.pass(10 * time.Second)
		w.wantPrompt("{say two}", "message than you get: "+pollLeftOut)
		w.reply(ana, root, "{say three}")
		w.wantPrompt("!a poll")
		if shown := fmt.Sprint(screen(w.echo, root)); strings.Count(shown, "The agent did not get "+pollLeftOut) != 1 {
			w.Errorf("the thread shows %s", shown)
		}
	}, func(w *world) { w.agent.startsIn = 3 * time.Second })
}

func TestSEE1AnOmissionIsToldForAMessageThatSteers(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{tool 10s}{say a}")
		w.replyWithPoll(root, "{say b}")
		w.wantPrompt("{say b}", pollLeftOut)
		w.pass(time.Minute)
		w.want(root, "Worked for 10s · shell|ab|The agent did not get "+pollLeftOut)
	}, onMessage(route.Steer))
}

func TestSEE1WhatParleyCutsOrLeavesOutIsSaid(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(ben, general, strings.Repeat("long ", 4000))
		w.reply(slacktest.Outsider, root, "their reply")
		w.reply(ana, root, w.echo.Mention()+" {say hi}")
		w.wantPrompt("1 post(s) by those whom you do not answer", "(This post is cut at 16 KiB.)")
	}, sharedGeneral)
}

func TestSEE2ASurfacesReasonForRefusingAFileReachesTheAgentAndTheThread(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say hi}")
		w.Inject(func(c slacktest.Call) slacktest.Fault {
			if c.Method == "files.info" {
				return slacktest.Fault{Code: "missing_scope"}
			}
			return slacktest.Fault{}
		})
		w.send(ana, root, "{say done}",
			slacktest.File{ID: w.Upload(slacktest.File{Name: "connect.txt"}).ID},
			slacktest.File{Name: "outside.doc", URL: "https://elsewhere.invalid/doc"})
		w.wantPrompt("not openable: ", "lacks the files:read scope", "not openable: outside.doc", "outside Slack")
		w.wantText(w.last(root).String(), "lacks the files:read scope", "outside.doc was skipped: ", "outside Slack")
	})
}

func (w *world) postFiles(user string, in message, names ...string) {
	var uploads []slacktest.File
	for _, name := range names {
		uploads = append(uploads, slacktest.File{Name: name, Content: []byte("\x89PNG\r\n\x1a\n" + name)})
	}
	w.send(user, in, "Look.", uploads...)
}

func (w *world) wantPlaced(names ...string) {
	w.Helper()
	w.same(fmt.Sprint(slices.Sorted(maps.Keys(w.placed()))), fmt.Sprint(names))
}

func TestSEE3AColleaguesNewestFilesReachTheAgentAndStay(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(ben, general, "It broke.")
		w.postFiles(ben, root, "b1", "b2", "b3")
		w.postFiles(slacktest.Cy, root, "c1", "c2")
		own := slacktest.File{Name: "own", Content: []byte("\x89PNG\r\n\x1a\n")}
		w.send(ana, root, w.echo.Mention()+" {say hi} {wait 10s}", own)
		w.wantPlaced("b2", "b3", "c1", "c2", "own")
		w.wantPrompt("(attached, and not fetched for you: b1)", "(attached: b2)", "sent now: ", "sent by others",
			"1 of those pictures are not shown")
		w.agent.with(func() { w.same(fmt.Sprint(w.agent.pictures), "[own c2 c1 b3]") })
		w.pass(time.Minute)

		w.reply(ben, root, w.echo.Mention()+" {wait 5s}")
		w.wantPlaced("b2", "b3", "c1", "c2")
		w.pass(time.Minute)
		w.reply(ana, root, w.echo.Mention()+" !new")
		w.reply(ana, root, w.echo.Mention()+" {wait 5s}")
		w.wantPlaced()
	})
}

func TestSEE3AnOutsidersFileStaysOut(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(ben, general, "It broke.")
		w.postFiles(ben, root, "ours")
		w.postFiles(slacktest.Outsider, root, "theirs")
		w.reply(ana, root, w.echo.Mention()+" {wait 5s}")
		w.wantPlaced("ours")
		w.wantPrompt("!theirs")
	}, sharedGeneral)
}

func TestSEE1SEE4SEE7APostThatHeldAKeyStaysWithheldHoweverItIsRead(t *testing.T) {
	scenario(t, func(w *world) {
		const key = "Zq7hush0Marker9Xw4Lk2Pv8Rt5Yb3Nc6Md1"
		w.say(ben, general, w.echo.Mention()+" !connect")
		leaked := w.say(ben, general, key)
		w.wantText(w.told(ben).String(), "holds a key")
		const told = "1 post(s) that seemed to hold a key"

		w.reply(ana, leaked, w.echo.Mention()+" {say hi}")
		w.wantPrompt(told, "!"+key)
		w.paste(ana, slacktest.Help, leaked.Link())
		w.wantPrompt(told, "!"+key)
		page := w.result(w.ask("{say hi}"), "read_channel")
		w.wantText(page, told)
		w.wantAbsent(page, key)
	})
}
