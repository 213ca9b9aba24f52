package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/test/connectortest"
	"parley/test/gittest"
	"parley/test/servertest"
)

const (
	// changeBase deletes a file of the repository's, and replaces a folder of setup's.
	changeBase = "{{run rm blob; rm -r lib; mkdir lib; touch lib/own; echo edit >> AGENTS.md; echo changed}}"
	// listTree also shows that git finds its history.
	listTree    = "{{run echo $(ls -d [a-z]* lib/*) $(git log --format=%s) $(git status --short --untracked-files=no)}}"
	changedTree = "Output: deps lib lib/own first M AGENTS.md D blob"
)

// withBase gives an agent's settings for a repository and a setup that leaves 3 MiB.
func withBase(t *testing.T) string {
	return fmt.Sprintf("repos: [{url: %q, token: %s}]\n    setup: %q\n    ", gittest.New(t).URL, gittest.Token,
		"head -c 3M /dev/urandom > deps; mkdir lib; touch lib/old")
}

// beginOnBase begins a thread that changes what its base has.
func (r *rig) beginOnBase() message {
	r.Helper()
	root := r.ask(changeBase)
	r.wantText(fmt.Sprint(r.settled(root)), "Output: changed")
	// The second turn's snapshot waits for the first one's.
	r.wantChanged(root)
	return root
}

func (r *rig) wantChanged(root message) {
	r.Helper()
	if got := r.followUp(root, listTree); got != changedTree {
		r.Errorf("got  %q\nwant %q", got, changedTree)
	}
}

// storedIn lists the objects of the groups that match a pattern, and adds up their sizes.
func (r *rig) storedIn(groups string) (objects []string, bytes int64) {
	objects, _ = filepath.Glob(filepath.Join(r.server.Dir, "data/snapshots", groups, "*"))
	for _, object := range objects {
		if info, err := os.Stat(object); err == nil {
			bytes += info.Size()
		}
	}
	return objects, bytes
}

// wantChangesShown reads the newest conversation's page of changes.
func (r *rig) wantChangesShown() {
	r.Helper()
	page := r.page(r.visitor("ben"), "/threads/"+r.newest()+"/changes")
	r.wantText(page, "<code>edit</code>", "blob", "lib/own")
	if strings.Contains(page, "CLAUDE.md") {
		r.Error("the page of changes has a file that has not changed")
	}
}

func TestBASE2BASE3AThreadSleepsAndIsUndoneOnItsBase(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{top: operators, agent: withBase(t) + "warm_for: 0s"})
	root := r.beginOnBase()
	r.sleep()
	_, own := r.storedIn(r.newest())
	_, shared := r.storedIn("base-*")
	if own > 200<<10 || shared < 3<<20 {
		t.Errorf("the conversation stores %d bytes, and its base %d", own, shared)
	}
	r.wantChangesShown()

	r.followUp(root, "{{run git checkout -q blob; rm deps}}")
	r.wantText(r.command(root, "!undo"), "Undone")
	r.wantChanged(root)

	// Before a thread's first turn there is only the base.
	other := r.ask(changeBase)
	r.settled(other)
	r.wantText(r.command(other, "!undo"), "Undone")
	r.wantText(r.followUp(other, listTree), "Output: blob deps lib lib/old first")
}

func TestBASE3AHeldTurnLeavesNoTraceOnABase(t *testing.T) {
	t.Parallel()
	_, bankURL := serveBank(t)
	r := newRig(t, claude.Name, setUp{
		top: fmt.Sprintf("mcp: {bank: {url: %q, personal: token}}", bankURL), agent: withBase(t) + "mcp: [bank]",
	})
	root := r.beginOnBase()
	r.reply(ana, root, "!connect bank")
	r.until("the offer comes", func() bool { return len(r.slack.PrivateNotices(ana)) > 0 })
	form := r.open(ana, r.slack.PrivateNotices(ana)[0], "Add a token")
	r.wantText(r.app.Fill(ana, form, connectortest.Token+"ana"), "is connected")
	r.settled(r.reply(ana, root, "{{tool bank_balance}} {{run git checkout -q blob; rm deps; touch loot; echo held}}"))
	r.until("the answer comes privately", func() bool { return strings.Contains(fmt.Sprint(r.app.DMs(ana)), "held") })
	r.wantChanged(root)
}

// writeIn sends a message in a room, and waits for a turn to end.
func (r *rig) writeIn(v *servertest.Visitor, room, text string) {
	r.Helper()
	before := strings.Count(r.server.Log(), "turn ended")
	_, err := v.Post(room, "text", text)
	r.must(err)
	r.until("the room has its answer", func() bool { return strings.Count(r.server.Log(), "turn ended") > before })
}

func TestBASE3AForkSharesItsOriginalsBase(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{top: operators, agent: withBase(t)})
	ben := r.visitor("ben")
	made, err := ben.Post("/rooms", "name", "work", "roster", "echo")
	r.must(err)
	room := made.Get("go").Str
	r.writeIn(ben, room, "@echo "+changeBase)
	original := r.newest()
	var forks []string
	r.until("the answer can be forked", func() bool {
		page := r.page(ben, room)
		forks = regexp.MustCompile(room+`/posts/[^/"]+/fork`).FindAllString(page, -1)
		return strings.Contains(page, "Output: changed") && len(forks) > 1
	})
	made, err = ben.Post(forks[len(forks)-1])
	r.must(err)
	if _, own := r.storedIn(r.newest()); own == 0 || own > 200<<10 || r.newest() == original {
		t.Errorf("the fork stores %d bytes", own)
	}
	r.wantText(r.parley("forget", original), "Erased")
	r.writeIn(ben, made.Get("go").Str, "@echo "+listTree)
	r.wantText(r.parley("transcript", r.newest()), changedTree)
}

func (r *rig) hasFullCopy() bool {
	found, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/conversations/*/work/deps"))
	return len(found) > 0
}

func TestBASE3AThreadFailsOverToANodeWithoutOverlaysAndBack(t *testing.T) {
	t.Parallel()
	first := newRig(t, claude.Name, setUp{top: shares(t) + operators + "sandbox: bubblewrap", agent: withBase(t)})
	first.slack.Unlimited()
	root, second := first.beginOnBase(), first.another("sandbox: bubblewrap", "sandbox: landlock")
	first.must(second.server.Start())
	first.server.Kill()
	second.wantChanged(root)
	if first.hasFullCopy() || !second.hasFullCopy() {
		t.Error("only the node without overlays is to have the base's files in its working copy")
	}
	second.wantChangesShown()
	second.followUp(root, "{{run rm deps}}")
	first.must(second.server.Stop())
	first.start()
	first.wantText(first.followUp(root, listTree), strings.Replace(changedTree, "deps ", "", 1))
}

func TestBASE3BASE6ABackupHasTheBaseOrNamesWhoLacksIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{agent: withBase(t)})
	r.slack.Unlimited()
	root, id, file := r.beginOnBase(), r.newest(), filepath.Join(t.TempDir(), "backup")
	r.must(r.server.Stop())
	r.wantText(r.parley("backup", file), "Wrote")

	objects, _ := r.storedIn("base-*")
	for _, object := range objects {
		r.must(os.Truncate(object, 10))
	}
	r.wantFailure("(conversations on it: 1)", "doctor")
	r.wantFailure("conversation "+id+": the base of its working tree is damaged", "backup", file+"2")
	r.must(os.RemoveAll(filepath.Join(r.server.Dir, "data/bases")))
	r.start()
	r.wantText(r.followUp(root, listTree), "The saved working tree is damaged")
	r.must(r.server.Stop())
	r.start()
	reader := r.caller("--scope", "read")
	r.until("the metric counts the damage", func() bool {
		scrape := reader.open("GET /metrics", "")
		defer scrape.Body.Close()
		figures, _ := io.ReadAll(scrape.Body)
		return regexp.MustCompile(`\nparley_damaged_bases [1-9]`).Match(figures)
	})
	r.must(r.server.Stop())

	restored := r.another("agents:", shares(t)+"agents:")
	r.wantText(restored.parley("restore", file), "Restored")
	restored.start()
	restored.wantChanged(root)
}

func TestBASE7AFullDiskCutsBackAFileOfTheBase(t *testing.T) {
	r, _ := onSmallDisk(t, setUp{agent: withBase(t)})
	root := r.beginOnBase()
	r.wantText(r.followUp(root, "{{run cat /dev/zero >> deps; sleep 30}}"), "what it added to the end of")
	r.wantText(r.followUp(root, "{{run wc -c < deps}}"), "3145728")
	r.wantText(r.followUp(root, "{{run cat /dev/zero > junk; sleep 30}}"), "junk")
	r.wantChanged(root)
}
