package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/domain/recipe"
	"parley/internal/gateway/git"
	"parley/internal/store"
	gh "parley/test/githubtest"
	"parley/test/slacktest"
)

func TestFILE2AFileThatCannotBePlacedIsNotOpenable(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say hi}")
		w.must(os.RemoveAll(filepath.Join(w.folder(), "turn")))
		w.send(ana, root, "{say read}", slacktest.File{Name: "log.txt", Content: []byte("a")})
		w.wantPrompt("not openable: log.txt", "!sent now")
		w.wantText(w.last(root).String(), "read\nlog.txt was skipped")
	})
}

func TestFILE3AnotherAgentInTheThreadKeepsItsOwnFiles(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say hi}")
		w.send(ana, root, "", slacktest.File{Name: "photo", Content: []byte("a")})
		w.reply(ana, root, w.scout.Mention()+" !new")
		w.reply(ana, root, w.scout.Mention()+" {say hi}")
		w.wantPrompt("!photo")
		w.reply(ana, root, "{say hi}")
		w.wantPrompt("sent earlier: ", "/photo")
	})
}

func TestFILE4NothingOutsideTheWorkingTreeIsAttached(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write report}{use attach path=report}")
		outside := filepath.Join(w.folder(), "outside")
		w.must(os.WriteFile(outside, []byte("a"), 0o600))
		w.must(os.Symlink(outside, filepath.Join(w.folder(), "work", "link")))
		for _, path := range []string{outside, "../outside", "link"} {
			w.wantText(w.answer(ana, root, "{use attach path="+path+"}"), "no such file in the working tree")
		}
		if shared := w.Calls("files.completeUploadExternal"); len(shared) != 1 || shared[0].Args.Get("thread_ts") != root.TS {
			w.Errorf("got %+v", shared)
		}
	})
}

// steps names what each turn of the newest conversation ran.
func (w *world) steps() string {
	var all [][]string
	for i, turn := range w.turns(w.newest().ID) {
		all = append(all, nil)
		for _, tool := range turn.Tools {
			all[i] = append(all[i], strings.TrimSpace(tool.Name+" "+tool.Detail))
		}
	}
	return fmt.Sprint(all)
}

func TestLIFE8SetupRunsOnceAfterTheCheckout(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		w.restart()
		w.reply(ana, root, "{list}")
		w.same(w.steps(), "[[checkout app setup] []]")
	}, func(w *world) {
		w.settings.Repos = []git.Repo{{URL: "https://git.example/app", Dir: "app"}}
		w.settings.Recipe.Setup = []recipe.Script{{Dir: ".", Text: "make"}}
	})
}

func TestLIFE10AForkGetsNoSetupAndThePublicNoPrivateRepository(t *testing.T) {
	scenario(t, func(w *world) {
		steps := func(i gh.Issue) string {
			i.By, i.Body = gh.Ana, "@echo {say hi}"
			w.inGitHub(w.github.Open(i))
			// No list has a private repository's conversation.
			threads, _ := w.node.Store.RecentThreads(w.Context(), "github/echo", 1)
			c, err := w.node.Store.FindConversation(w.Context(), store.FindConversationParams{
				Surface: threads[0].Surface, Workspace: threads[0].Workspace, Channel: threads[0].Channel,
				Thread: threads[0].Thread, Agent: "echo",
			})
			w.must(err)
			turns, _ := w.node.Store.LastTurns(w.Context(), c.ID, 1)
			sum, err := w.node.Store.Summary(w.Context(), c.ID, turns[0].ID, 1)
			w.must(err)
			var names []string
			for _, tool := range sum.Tools {
				names = append(names, tool.Name, tool.Detail)
			}
			return strings.TrimSpace(strings.Join(names, " "))
		}
		w.same(steps(gh.Issue{Branch: "fix"}), "checkout app checkout secret setup")
		w.same(steps(gh.Issue{Branch: "patch", Fork: true}), "checkout app")
		w.github.Public = true
		w.same(steps(gh.Issue{Branch: "open"}), "checkout app setup")
	}, onGitHub, func(w *world) {
		w.settings.Recipe.Setup = []recipe.Script{{Dir: ".", Text: "make"}}
		w.settings.Repos = []git.Repo{{URL: w.github.Options.URL + "/" + gh.Repository + ".git", Dir: "app"},
			{URL: "https://git.example/secret", Dir: "secret"}}
	})
}
