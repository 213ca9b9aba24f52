package e2e

import (
	"fmt"
	"strings"
	"testing"

	"parley/test/scripted"
)

func TestLONG4LONG5ASubagentsWorkIsInTheTranscriptAndSurvivesTheStepLimit(t *testing.T) {
	script := func(c *scripted.Call) {
		news := c.New(scripted.User, scripted.System, scripted.Tool)
		switch {
		case strings.Contains(news, "\ncontinue\n"):
			c.Say(fmt.Sprint("Found so far: ", strings.Count(news, "marigold")))
		case strings.Contains(news, "@echo search\n"):
			c.Delegate("Look around.")
		default:
			c.Shell("echo mari''gold")
		}
	}
	onBothRuntimes(t, setUp{agent: "max_steps: 3", script: script}, func(r *rig) {
		root := r.ask("search")
		r.wantText(r.thread(root), "limit of 3 model calls")
		r.wantText(r.parley("transcript", r.newest()), "Agent", "subagent 1", "echo mari''gold")
		r.wantSame(r.followUp(root, "continue"), "Found so far: 2")
		if calls := len(r.model.Requests()); calls != 4 {
			r.Errorf("the model had %d calls, want 4", calls)
		}
	})
}
