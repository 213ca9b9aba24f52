package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/sandboxtest"
	"parley/test/scripted"
)

// writeTodos has each program's own call that sets a to-do list.
var writeTodos = map[string]struct{ name, arguments string }{
	claude.Name: {"TodoWrite", `{"todos":[{"content":"Paint","status":"in_progress","activeForm":"Painting"}]}`},
	codex.Name:  {"exec", `await tools.update_plan({plan: [{step: "Paint", status: "in_progress"}]})`},
}

// One task is cut three times, and each Continue finds the agent knowing its request and what it has done.
func TestSHOW12SHOW13SHOW16ATaskIsContinuedAfterAKillAStopAndTheStepLimit(t *testing.T) {
	t.Parallel()
	onEach := func(t *testing.T, runtime string) {
		t.Parallel()
		killed, stopped := sandboxtest.NewSleep(), sandboxtest.NewSleep()
		// The model is given no count, so it can tell where it is only from what the program remembers.
		script := func(c *scripted.Call) {
			results, heard := c.From(scripted.Tool), c.From(scripted.User)
			switch presses := strings.Count(heard, `<parley-message from="ben"`); {
			case !strings.Contains(heard, "paint the marigold"):
				c.Say("I do not know my task.")
			case !strings.Contains(results, "first-coat"):
				c.Say("Let me begin.")
				c.BuiltIn(writeTodos[runtime].name, writeTodos[runtime].arguments)
				c.Shell("echo first''-coat | tee coats")
			case presses == 0:
				c.Say("Letting it dry.")
				c.Shell(string(killed))
			case presses == 1:
				c.Shell(fmt.Sprintf("echo second''-coat >> coats; %s", stopped))
			case presses == 2:
				c.Remark("Checking the coats.")
				c.Shell("cat coats")
			case strings.Contains(results, "second-coat"):
				c.Say("Painted twice.")
			}
		}
		r := newRig(t, runtime, setUp{top: "drain: 0s", agent: "max_steps: 2", script: script})
		root := r.ask("paint the marigold")
		// press waits for the nth answer to offer its button, and presses that.
		press := func(n int) {
			r.until("Continue is offered", func() bool {
				posts := r.app.Posts(root)
				return len(posts) == n && slices.Contains(posts[n-1].Buttons(), "Continue")
			})
			r.app.Click(ben, r.app.Posts(root)[n-1], "Continue")
		}

		r.until("the first wait runs", func() bool {
			return killed.Running() && strings.Contains(fmt.Sprint(r.app.Posts(root)), "Letting it dry.\n▸ Paint")
		})
		r.server.Kill()
		r.start()
		press(1)
		r.until("the second wait runs", stopped.Running)
		r.must(r.server.Stop())
		r.start()
		press(2)
		press(3)
		r.until("the task is done", func() bool {
			posts := r.app.Posts(root)
			return len(posts) == 4 && posts[3].Footer() != ""
		})
		const continued = " Continued by ben."
		r.want(root,
			"Letting it dry.\nThe server went down during this turn, so it was cut short."+continued,
			"The server is stopping, so this turn was cut short."+continued,
			"Checking the coats.\nThis turn reached its limit of 2 model calls."+continued,
			"Painted twice.")
		r.wantText(r.parley("transcript", r.newest()), "· Let me begin.\n· shell: ")
		begun := func(call scripted.Request) bool { return !strings.Contains(call.From(scripted.Tool), "first-coat") }
		if slices.ContainsFunc(r.model.Requests()[1:], begun) {
			r.Error("the program lost the result of its first call")
		}
	}
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) { onEach(t, runtime) })
	}
}
