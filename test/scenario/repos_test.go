package scenario

import (
	"strings"
	"testing"

	"parley/internal/gateway/git"
)

func withPattern(w *world) {
	w.settings.RepoPatterns = []git.Repo{{URL: "https://git.example/acme/*"}}
}

func withHandbook(w *world) {
	w.settings.Repos = []git.Repo{{URL: "https://git.example/docs/handbook.git", Dir: "handbook"}}
}

func TestREPO2EachTurnNamesItsRepositoriesAndTheInstructionsDoNot(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{say One.}")
		first := w.agent.instructions
		w.reply(ana, m, "{say Two.}")
		w.wantPrompt("the branch parley/", "- https://git.example/docs/handbook.git in handbook", "git.example/acme/*")
		w.ask("{say Three.}")
		if w.agent.starts != 2 || w.agent.instructions != first || strings.Contains(first, "git.example") {
			w.Errorf("two threads' instructions are\n%s\nand\n%s", first, w.agent.instructions)
		}
	}, withPattern, withHandbook)
}

func TestREPO2AThreadWithOutsidersIsNotToldThePatterns(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{say One.}")
		w.wantPrompt("{say One.}", "!git.example")
	}, withPattern, sharedGeneral)
}
