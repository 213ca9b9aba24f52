package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/gittest"
)

// withNotes makes a repository whose instructions are a link to another file, and which has a skill.
func withNotes(host *gittest.Host, name string) {
	host.Run(fmt.Sprintf(`git init -q -b trunk ../%[1]s; cd ../%[1]s; mkdir -p docs {.claude,.agents}/skills/ship-%[1]s
		echo Notes of %[1]s. > docs/notes.md; ln -s docs/notes.md AGENTS.md
		for dir in .*/skills/*
		do printf -- '---\nname: ship-%[1]s\ndescription: Ships.\n---\nShip %[1]s.' > $dir/SKILL.md; done
		git add -A; git commit -qm notes; git clone -q --bare . ../acme/%[1]s.git`, name))
}

func TestSETUP2SETUP3SETUP7EachRepositoryBringsItsSetUpHoweverItComes(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			host := gittest.New(t)
			for _, name := range []string{"one", "two", "three", "four"} {
				withNotes(host, name)
			}
			const repos = "spare_for: 1h\n    repos: [{url: %[1]s/one.git, token: %[2]s}, " +
				"{url: %[1]s/two.git, token: %[2]s}, {url: '%[1]s/*.git', token: %[2]s}]"
			site := strings.TrimSuffix(host.URL, "app.git") + "acme"
			r := newRig(t, runtime, setUp{agent: fmt.Sprintf(repos, site, gittest.Token)})
			r.slack.Unlimited()
			wantSetUp := func(names ...string) {
				t.Helper()
				for _, name := range names {
					r.wantText(lastRequest(r.model).Body, "Notes of "+name+".", "ship-"+name)
				}
			}
			r.settled(r.ask("{{say first}}"))
			wantSetUp("one", "two")

			spare := r.awaitSpare(1)
			host.Run("cd ../one; echo Newer notes. >> docs/notes.md; git commit -qam new; git push -q ../acme/one.git trunk")
			root := r.ask(`{{tool checkout {"repository":"three"} }}`)
			r.settled(root)
			if moved, _ := os.Readlink(spare); filepath.Base(moved) != r.newest() {
				t.Errorf("the spare went to %q", moved)
			}
			wantSetUp("one", "two", "three")
			calls := r.model.Requests()
			r.wantText(calls[len(calls)-2].Body, "Newer notes.")

			r.command(root, "!repo four")
			r.followUp(root, "/ship-four {{say shipped}}")
			wantSetUp("one", "two", "three", "four")
			r.wantText(lastRequest(r.model).Body, "Ship four.")
		})
	}
}
