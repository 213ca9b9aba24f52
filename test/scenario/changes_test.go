package scenario

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/pipeline/visit"
	"parley/internal/workspace/sandbox"
	"parley/test/connectortest"
)

// ran is a script that has ended.
type ran struct {
	idle
	said []byte
	err  error
}

func (r ran) Stdout() io.Reader { return bytes.NewReader(r.said) }
func (r ran) Wait() error       { return r.err }

// runInTree runs a real shell. It fails while the tree has a file named no-git, and takes its time if it has slow-git.
func runInTree(in sandbox.Folders, args []string) sandbox.Process {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(in.Work, name))
		return err == nil && len(args) > 2 && strings.Contains(in.Work, "conversations")
	}
	if has("no-git") {
		return ran{err: exec.ErrNotFound}
	}
	if has("slow-git") {
		time.Sleep(5 * time.Second)
	}
	cmd := exec.Command("bash", args...)
	cmd.Dir, cmd.Env = in.Work, []string{"HOME=" + in.Home, "PATH=" + os.Getenv("PATH")}
	said, err := cmd.Output()
	return ran{said: said, err: err}
}

func withGit(w *world) { w.agent.runsGit = true }

func withLinks(w *world) { w.publicURL = consoleURL }

// newestID is the conversation that was begun last.
func (w *world) newestID() chat.ConversationID {
	ids, err := w.node.Store.ConversationIDs(w.Context())
	w.must(err)
	var newest chat.ConversationID
	var at time.Time
	for _, id := range ids {
		c, err := w.node.Store.GetConversation(w.Context(), id)
		w.must(err)
		if c.CreatedAt.After(at) {
			newest, at = id, c.CreatedAt.Time
		}
	}
	return newest
}

func (w *world) changed(id chat.ConversationID, turn chat.TurnID) string {
	w.Helper()
	found, err := w.node.Ops.Changes(w.Context(), ops.Local, id, turn)
	w.must(err)
	var files []string
	for _, f := range found.Files {
		files = append(files, fmt.Sprintf("%s +%d -%d", f.Path, f.Added, f.Removed))
	}
	return strings.Join(files, ", ")
}

// drawn is all that Slack has of echo's newest message in a thread, its links included.
func (w *world) drawn(in message) string {
	w.Helper()
	return string(w.last(in).Blocks)
}

func TestDIFF3AnAnswerThatDidWorkGetsItsSummaryWithoutWaitingForIt(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{sh seq 3 | tee a slow-git} {say Done.}")
		w.want(m, "Worked for 1s · shell|Done.")
		w.wantStatus(m, "")
		w.pass(5 * time.Second)
		w.wantText(w.drawn(m), "Done.", "2 files, +6 −0", consoleURL+"/threads/"+string(w.newestID())+"/changes?turn=")

		w.reply(ana, m, "{sh rm slow-git; seq 2 4 | tee a} {say Again.}")
		w.wantText(w.drawn(m), "2 files, +1 −4")
		w.reply(ana, m, "{sh cat a} {say Only read.}")
		w.wantAbsent(w.drawn(m), "file")
		w.same(w.changed(w.newestID(), ""), "a +3 -0")
	}, withGit, withLinks)
}

func TestDIFF3AnAnswersFileDoesNotWaitForItsSummary(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{sh seq 3 | tee a slow-git} {use attach path=a} {say Done.}")
		if files := w.last(m).Files; len(files) != 1 || string(files[0].Content) != "1\n2\n3\n" {
			w.Errorf("the thread's last post has the files %+v", files)
		}
		w.wantAbsent(string(w.echo.Posts(m)[0].Blocks), "2 files")
		w.pass(5 * time.Second)
		posts := w.echo.Posts(m)
		w.same(fmt.Sprint(len(posts)), "2")
		w.wantText(string(posts[0].Blocks), "Done.", "2 files, +6 −0")
	}, withGit, withLinks)
}

func TestDIFF3DIFF4WithoutAPublicURLNothingIsLinked(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{sh seq 3 | tee a} {say Done.}")
		w.wantText(w.drawn(m), "1 file, +3 −0")
		w.reply(ana, m, "!status")
		w.reply(ana, m, "!diff")
		w.wantText(w.drawn(m), "+++ b/a")
		w.wantAbsent(w.everShown(m), "/threads/")
	}, withGit)
}

func TestDIFF3DIFF4OutsidersGetNoLinkAndNoDiff(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{sh seq 700 702 | tee hidden} {say Done.}")
		w.wantText(w.drawn(m), "1 file, +3 −0")
		w.wantAbsent(w.drawn(m)+w.command(m, "!status"), "/threads/")
		w.wantText(w.command(m, "!diff"), "not posted here")
		w.wantAbsent(w.drawn(m), "hidden", "+701", "/threads/")
	}, withGit, withLinks, sharedGeneral)
}

func TestDIFF4StatusAndDiffSayWhereTheWorkIs(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{say Hello.}")
		id := string(w.newestID())
		w.wantText(w.command(m, "!status"), "Conversation: "+id, "Branch: parley/"+id, consoleURL+"/threads/"+id)
		w.wantText(w.command(m, "!diff"), "Nothing has changed.")

		// The key is spelt in two parts, since a message's own text is masked.
		w.reply(ana, m, fmt.Sprintf("{sh printf %%s%%s %s %s | tee key; seq 9000 | tee long}", apiKey[:4], apiKey[4:]))
		w.reply(ana, m, "!diff")
		w.wantText(w.drawn(m), "2 files, +9001 −0", "+[secret]", "long +9000 −0", "parley diff "+id, id+"/changes")
	}, withGit, withLinks, withHandbook)
}

func TestDIFF5ChangesLastThroughSleepAndNewAndGoWithUndoAndErasing(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{sh seq 1 | tee one}")
		id := w.newestID()
		w.reply(ana, m, "!new")
		w.restart()
		w.reply(ana, m, "{sh seq 2 | tee two}")
		w.same(w.changed(id, ""), "one +1 -0, two +2 -0")
		w.same(w.changed(id, ops.LastTurn), "two +2 -0")

		w.reply(ana, m, "!undo")
		w.same(w.changed(id, ""), "one +1 -0")
		w.reply(ana, m, "{sh seq 3 | tee three}")
		w.same(w.changed(id, ops.LastTurn), "three +3 -0")

		// No snapshot is read for a conversation that sleeps.
		w.pass(time.Hour)
		w.must(os.RemoveAll(filepath.Join(w.dir, "snapshots", string(id))))
		w.same(w.changed(id, ""), "one +1 -0, three +3 -0")

		_, err := w.node.Ops.Forget(w.Context(), ops.Local, id)
		w.must(err)
		if row, err := w.node.Store.NewestChanges(w.Context(), id); err == nil {
			w.Errorf("erasing left %+v", row)
		}
	}, withGit)
}

func TestDIFF5AForkHasTheChangesUpToItsPostAndGoesItsOwnWay(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.channel("work", "roster", "echo")
		ana.say(at, "{sh seq 1 | tee one}")
		original, first := w.newestID(), ana.last(at)
		ana.say(at, "{sh seq 2 | tee two}")
		fork := ana.do(at + "/posts/" + string(first.ID) + "/fork")
		w.same(w.changed(w.newestID(), ""), "one +1 -0")

		ana.say(fork, "{sh seq 3 | tee three}")
		w.same(w.changed(w.newestID(), ""), "one +1 -0, three +3 -0")
		w.same(w.changed(w.newestID(), ops.LastTurn), "three +3 -0")
		w.same(w.changed(original, ""), "one +1 -0, two +2 -0")
		w.wantText(ana.get(fork), "/threads/"+string(w.newestID())+"/changes?turn=", "1 file, +3 −0")
	}, withGit)
}

func TestDIFF5ChangesThatATurnMissedComeFromItsSnapshot(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{sh touch no-git} {say Done.}")
		w.wantAbsent(w.drawn(m), "file")
		w.wantText(w.command(m, "!diff"), "still being worked out")
		w.pass(5 * time.Second)
		w.reply(ana, m, "!diff")
		w.wantText(w.drawn(m), "1 file", "no-git")

		w.reply(ana, m, "{sh rm no-git; seq 2 | tee lost} {tool 1h}")
		w.crash()
		w.start()
		w.pass(time.Minute)
		w.same(w.changed(w.newestID(), ""), "lost +2 -0")
	}, withGit)
}

func TestDIFF1DIFF5ATerminalsEditsAreInTheWholeAndInNoTurn(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{say Hello.}")
		id := w.newestID()
		edit := func(name string) {
			v, err := w.node.Ops.Visits.Enter(w.Context(), visit.Request{Conversation: id, Wake: true, Terminal: true})
			w.must(err)
			w.leaveFile(v, name)
			v.Close()
			w.pass(time.Second)
		}
		edit("before")
		w.same(w.changed(id, ""), "before +1 -0")
		w.reply(ana, m, "{sh seq 2 | tee own}")
		w.pass(time.Hour)
		edit("woken")
		w.same(w.changed(id, ""), "before +1 -0, own +2 -0, woken +1 -0")
		w.same(w.changed(id, ops.LastTurn), "own +2 -0")
	}, withGit)
}

func TestDIFF6AHeldTurnShowsNothingWhileItRunsAndAPrivateOneNever(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		m := w.ask("{sh seq 1 | tee shared}")
		id := w.newestID()
		w.reply(ana, m, "{sh seq 2 | tee personal} {use bank_balance} {wait 1m}")
		w.same(w.changed(id, ""), "shared +1 -0")
		w.pass(2 * time.Minute)
		w.same(w.changed(id, ""), "shared +1 -0")
		w.same(w.changed(id, ops.LastTurn), "shared +1 -0")

		w.reply(ben, m, "{sh seq 3 | tee later}")
		w.same(w.changed(id, ops.LastTurn), "later +3 -0")
	}, withGit, withBank(new(connectortest.Bank), connector.ByToken))
}

// No file here has a language, since the lexers' clock is a goroutine that would outlive the scenario.
func TestDIFF7ThePageShowsEachFileAsTextAndFetchesLongOnes(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.do("/threads", "agent", "echo", "text",
			`{sh mkdir -p a/b; printf 'func f()\n\74img src=x\76\n' | tee $'a/b/\74i\76\n'; seq 600 | tee long}`)
		w.pass(2 * time.Second)
		page := ana.get(at + "/changes")
		w.wantText(page, "<summary>a/b</summary>", `&#34;&lt;i&gt;\n&#34;`, "&lt;img src=x", "Show 601 lines")
		w.wantAbsent(page, "<img src=x", "<code>600</code>")
		w.wantText(ana.get(at+"/changes/file?path=long"), "<code>600</code>")
		w.wantText(ana.get(at+"/diff"), "2 files, +602 −0")
		if _, err := ana.Get(at + "/changes?turn=none"); err == nil || !strings.Contains(err.Error(), "has no turn") {
			w.Errorf("a turn that is not there gave %v", err)
		}
	}, withGit)
}

func TestDIFF8CommentsReachTheAgentAsOneMessageWhereItTakesMessages(t *testing.T) {
	const comments = `[{"path":"a","line":2,"code":"` + "```" + `2","text":"Why two?"},` +
		`{"path":"b","line":7,"removed":true,"code":"7","text":"Keep it. {say Kept.}"}]`
	scenario(t, func(w *world) {
		ana, viewer := w.visitor("ana", account.Member), w.visitor("vic", account.Viewer)
		at := ana.do("/threads", "agent", "echo", "text", "{sh seq 3 | tee a}")
		w.pass(2 * time.Second)
		w.wantAbsent(viewer.get(at+"/changes"), `id="review"`)
		viewer.refused("needs the role member", at+"/changes", "comments", comments)
		ana.refused("no comment to send", at+"/changes")
		ana.refused("malformed", at+"/changes", "comments", "{")
		ana.refused("needs a file", at+"/changes", "comments", `[{"text":"x"}]`)
		for range 2 {
			w.same(ana.do(at+"/changes", "comments", comments, "text", "!stop", "key", "once"), at)
			w.pass(2 * time.Second)
		}
		w.wantPrompts(2)
		w.wantPrompt("changes:\n\n!stop", "``````\na:2\n```2\n``````\nWhy two?",
			"b:7 (a line that was removed)\n7", "Keep it.")

		room := ana.channel("work", "roster", "echo", "roster", "scout")
		ana.say(room, "@echo {sh seq 3 | tee a}")
		went := ana.do("/threads/"+string(w.newestID())+"/changes", "comments", comments)
		w.pass(2 * time.Second)
		w.wantText(went, path.Base(room))
		w.wantPrompt("a:2", "Why two?")

		w.ask("{sh seq 3 | tee a}")
		elsewhere := "/threads/" + string(w.newestID()) + "/changes"
		w.wantText(ana.get(elsewhere), "To comment, go to")
		ana.refused("reply in its thread", elsewhere, "comments", comments)
	}, withGit)
}

func TestDIFF9ACheckoutIsForThoseWhoMaySpeakAndIsAudited(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{sh seq 3 | tee a}")
		var archive bytes.Buffer
		checkOut := func(v visitor) string {
			return fmt.Sprint(w.node.Ops.Checkout(w.Context(), v.by, w.newestID(), func() io.Writer { return &archive }))
		}
		admin := w.visitor("ada", account.Admin)
		w.wantText(checkOut(w.visitor("vic", account.Viewer)), "needs the role member")
		w.settings.Allow.Members = false
		w.reload()
		w.wantText(checkOut(w.visitor("ana", account.Member)), "does not include")
		w.same(archive.String(), "")

		w.settings.Allow.Members = true
		w.reload()
		w.same(checkOut(admin), "<nil>")
		w.wantText(archive.String(), `"plain":true`, "PACK")
		w.wantText(admin.get("/audit"), "checkout", string(w.newestID()))
	}, withGit)
}
