package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/test/pgtest"
	"parley/test/sandboxtest"
)

const waiting = "Waiting for the current turn to finish."

// sandboxed counts the processes that have any of this server's folders mounted.
func (r *rig) sandboxed() (n int) {
	tables, _ := filepath.Glob("/proc/[0-9]*/mountinfo")
	for _, path := range tables {
		if mounts, _ := os.ReadFile(path); strings.Contains(string(mounts), filepath.Base(filepath.Dir(r.server.Dir))) {
			n++
		}
	}
	return n
}

func killedMidTurn(r *rig) {
	sleep := sandboxtest.NewSleep()
	root := r.ask(fmt.Sprintf("{{say Starting on marigold.}} {{run setsid %s & wait}}", sleep))
	r.until("the tool runs", func() bool {
		return sleep.Running() && strings.Contains(fmt.Sprint(r.app.Posts(root)), "marigold.")
	})
	asked := r.reply(ben, root, "{{recall marigold}}")
	r.until("the message waits", func() bool { return len(r.app.Posts(root)) == 2 && r.app.Status(root) != "" })
	if r.sandboxed() == 0 {
		r.Fatal("the agent's processes cannot be seen from here")
	}

	r.server.Kill()
	r.until("no agent process is left", func() bool { return r.sandboxed() == 0 && !sleep.Running() })
	r.start()
	r.want(asked, "Starting on marigold.\nThe server went down during this turn, so it was cut short. "+
		`Reply "continue" to keep it going.`, waiting, remembered)
	if calls := len(r.model.Requests()); calls != 2 {
		r.Errorf("the model had %d calls, want one for each message", calls)
	}
}

func TestTURN14KilledMidTurnWithAMessageWaiting(t *testing.T) {
	onBothRuntimes(t, setUp{}, killedMidTurn)
}

func TestTURN14TheSameOnPostgreSQL(t *testing.T) {
	t.Parallel()
	killedMidTurn(newRig(t, claude.Name, setUp{top: fmt.Sprintf("database: %q", pgtest.URL(t))}))
}

func TestTURN13AStopSaysSoAndKeepsTheTree(t *testing.T) {
	onBothRuntimes(t, setUp{top: "drain: 0s"}, func(r *rig) {
		sleep := sandboxtest.NewSleep()
		root := r.ask(fmt.Sprintf("{{run echo saved > file; %s}}", sleep))
		r.until("the tool runs", sleep.Running)
		r.must(r.server.Stop())
		const stopping = `The server is stopping, so this turn was cut short. Reply "continue" to keep it going.`
		if posts := r.app.Posts(root); r.sandboxed() > 0 || len(posts) != 1 || posts[0].Plain() != stopping {
			r.Errorf("%d processes are left, and the thread shows %q", r.sandboxed(), posts)
		}
		r.start()
		r.want(r.reply(ana, root, "{{run cat file}}"), stopping, "Output: saved")
	})
}

func TestTURN5TURN6InterruptAndStop(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		root := r.ask("{{say Half a thought}} {{hang}}")
		r.until("the words show", func() bool {
			return slices.ContainsFunc(r.app.Posts(root), func(m message) bool { return m.Body() == "Half a thought" })
		})
		sleep := sandboxtest.NewSleep()
		second := r.reply(ana, root, fmt.Sprintf("{{run true; %s}}", sleep))
		r.until("the tool runs", sleep.Running)
		r.reply(ben, root, "!stop")
		r.want(second, "Half a thought\nInterrupted by a newer message.", "Stopped.")
		r.until("the tool has ended", func() bool { return !sleep.Running() })
		r.want(r.reply(ana, root, "{{recall Half a thought}}"), "Half a thought\nInterrupted by a newer message.", "Stopped.",
			remembered)
	})
}

func TestTURN10AFailedTurnSaysSoAndTheNextWorks(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		root := r.ask("{{fail 401}}")
		refused := r.settled(root)[0]
		if !strings.HasPrefix(refused, "This turn failed because the ") ||
			!strings.HasSuffix(refused, " login was refused; the owner must replace its key.") {
			r.Errorf("got %q", refused)
		}
		const quit = "This turn failed because the agent quit unexpectedly."
		r.want(r.reply(ana, root, "{{run kill -9 -1}}"), refused, quit)
		r.want(r.reply(ana, root, "{{say Better.}}"), refused, quit, "Better.")
	})
}
