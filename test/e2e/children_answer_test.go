package e2e

import (
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/test/scripted"
)

func TestCLIENT7CHILD3RunPrintsTheChildrensSummary(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{script: func(c *scripted.Call) {
		switch asked := c.New(scripted.User); {
		case strings.Contains(asked, "Your children have ended"):
			c.Say("The summary.")
		case strings.Contains(asked, "Split this up"):
			c.Tool("start_children", `{"tasks":[{"name":"a","task":"Count."}]}`)
		default:
			c.Say("Started, or counted.")
		}
	}})
	var notes strings.Builder
	run := r.server.Command("run", "echo", "Split this up")
	run.Stderr = &notes
	answer, err := run.Output()
	if err != nil || string(answer) != "The summary.\n" {
		t.Errorf("it prints %q, and ends with %v", answer, err)
	}
	r.wantText(notes.String(), "Waiting for the children.")
}
