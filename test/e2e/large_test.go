package e2e

import (
	"fmt"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/test/gittest"
)

func TestGIT7_ALargeRepositoryWorksInTheSandboxBeforeItsHistoryHasCome(t *testing.T) {
	t.Parallel()
	host, library := gittest.New(t), gittest.New(t)
	bucket := host.AddBucket()
	host.Run(fmt.Sprintf(`git clone -q . %s; cd %[1]s
		echo '*.bin filter=lfs -text' > .gitattributes; printf '%s' > logo.bin
		git config -f .gitmodules submodule.lib.path lib; git config -f .gitmodules submodule.lib.url %s
		git add .; git update-index --add --cacheinfo 160000,%s,lib; git commit -qm second; git push -q`,
		t.TempDir(), bucket.Put("a logo "), library.URL, library.Run("git rev-parse HEAD")))
	release := host.HoldHistory()
	pattern := strings.TrimSuffix(library.URL, "app.git") + "*"
	repos := fmt.Sprintf("repos: [{url: %q, token: %s, dir: app}, {url: %q, token: %[2]s}]",
		host.URL, gittest.Token, pattern)
	r := newRig(t, claude.Name, setUp{top: operators, agent: repos})
	r.slack.Unlimited()

	root := r.ask("{{run cd app; echo $(cat logo.bin lib/AGENTS.md; git log --format=%s; git status --porcelain)}}")
	r.wantText(strings.Join(r.settled(root), "\n"), "Output: a logo Project note gamma. second")
	r.wantText(r.lastPrompt(), "has only its newest commit so far")

	r.followUp(root, "{{run touch logo.bin; echo mine > note}}")
	changes := r.page(r.visitor("ben"), "/threads/"+r.newest()+"/changes")
	_, changes, _ = strings.Cut(changes, "</h1>") // the title is the first message, which names the other files
	if !strings.Contains(changes, "app/note") || strings.Contains(changes, "logo") || strings.Contains(changes, "AGENTS") {
		t.Errorf("the page of changes is %s", changes)
	}

	release()
	const once = "{{run while [ -e .git/parley-tip-only ]; do sleep 0.1; done; git log --format=%s | xargs}}"
	r.wantText(r.followUp(root, once), "Output: second first")
	const push = "{{run printf drawn > new.bin; git add .; git commit -qm new; git push -q && echo pushed}}"
	r.wantText(r.followUp(root, push), "pushed")
	if strings.Contains(r.lastPrompt(), "only its newest commit") || !bucket.Uploads()["drawn"] {
		t.Errorf("the bucket has %v, and the agent read %q", bucket.Uploads(), r.lastPrompt())
	}
}

func TestGIT7_ASetupThatNeedsTheHistoryGetsIt(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	pushChange(host, "second", "touch two")
	release := host.HoldHistory()
	r := newRig(t, claude.Name, setUp{agent: repoOn(host) + "setup: git describe --tags --abbrev=0 > ~/version"})
	r.until("setup has failed", func() bool { return strings.Contains(r.server.Log(), "without its history") })
	release()
	r.untilBuilt(1)
	r.wantSame(r.inNewThread("cat ~/version"), "Output: v1")
}
