package e2e

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/test/gittest"
	"parley/test/scripted"
)

// countedSetup leaves a line for each run, with the commit's subject and a number that tells the runs apart.
const countedSetup = `setup: 'echo "$(git log -1 --format=%s) $SRANDOM" >> ~/setups'`

const baseBuilt = "a base is built"

func repoOn(host *gittest.Host) string {
	return fmt.Sprintf("repos: [{url: %q, token: %s}]\n    ", host.URL, gittest.Token)
}

// pushChange has a person run a script in a clone, and push what it has changed to the default branch.
func pushChange(host *gittest.Host, subject, script string) {
	host.Run(fmt.Sprintf("cd ../seed; %s; git add -A; git commit -qm %s; git push -qf ../app.git trunk", script, subject))
}

func (r *rig) builds() int { return strings.Count(r.server.Log(), baseBuilt) }

func (r *rig) untilBuilt(builds int) {
	r.Helper()
	r.until(fmt.Sprintf("%d bases are built", builds), func() bool { return r.builds() >= builds })
}

// inNewThread runs a command in a new thread, and returns the answer.
func (r *rig) inNewThread(command string) string {
	r.Helper()
	return strings.Join(r.settled(r.ask("{{run "+command+"}}")), "\n")
}

func (r *rig) wantSame(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got %q, want %q", got, want)
	}
}

// storedBytes is the size of a conversation's snapshots.
func (r *rig) storedBytes(conversation string) (bytes int64) {
	objects, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/snapshots", conversation, "*"))
	for _, object := range objects {
		if info, err := os.Stat(object); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

func TestBUILD1ThreadsShareOneBuildAndNeverSeeEachOthersChanges(t *testing.T) {
	t.Parallel()
	for _, sandbox := range []string{"bubblewrap", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			host := gittest.New(t)
			pushChange(host, "large", "head -c 3000000 /dev/urandom > large")
			setup := `setup: 'sleep 1; echo "$(git log -1 --format=%s) $SRANDOM" >> ~/setups'`
			r := newRig(t, claude.Name, setUp{top: "sandbox: " + sandbox, agent: repoOn(host) + "warm_for: 0s\n    " + setup})
			r.slack.Unlimited()
			first, second := r.ask("{{run cat ~/setups; echo one > mine; rm blob}}"), r.ask("{{run cat ~/setups}}")
			ran := r.settled(first)[0]
			r.wantText(ran, "Output: large ")
			r.want(second, ran)
			r.wantSame(r.followUp(second, "{{run ls | xargs; git status --short}}"), "Output: AGENTS.md CLAUDE.md blob large")

			// Git would copy the base's pack if it could touch it, as it does when it writes an object that it has.
			third := r.ask("{{run git branch --show-current; git mv blob other; git commit -qm a; git revert -n HEAD; " +
				"git commit -qm b; git fsck --no-dangling}}")
			r.wantSame(r.settled(third)[0], "Output: parley/"+r.newest())
			r.sleep()
			if stored := r.storedBytes(r.newest()); stored == 0 || stored > 1<<20 {
				t.Errorf("the thread stores %d bytes", stored)
			}
			r.wantSame(r.followUp(first, "{{run git status --short | xargs}}"), "Output: D blob ?? mine")
			if r.builds() != 1 {
				t.Errorf("there were %d builds", r.builds())
			}
		})
	}
}

func TestBUILD2AThreadStartsAtTheTipAndSetsUpAgainOnlyForAManifest(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	r := newRig(t, claude.Name, setUp{agent: repoOn(host) + countedSetup})
	r.slack.Unlimited()
	r.untilBuilt(1)
	const state = "git log -1 --format=%s; git log -1 --format=%s trunk; git status --short; " +
		"cut -d' ' -f1 ~/setups | xargs"

	pushChange(host, "code", "echo code > main.c; rm blob")
	r.wantSame(r.inNewThread(state), "Output: code\ncode\nfirst")
	commitOn(host, "dev", "aside", "heads/dev")
	r.wantSame(r.inNewThread("git log -1 --format=%s origin/dev"), "Output: aside")
	pushChange(host, "lock", "mkdir web; echo {} > web/package-lock.json")
	r.wantSame(r.inNewThread(state), "Output: lock\nlock\nfirst lock")
	if r.builds() != 1 {
		t.Errorf("there were %d builds within 30 minutes", r.builds())
	}

	// A commit that is taken off the branch must not reach new threads through the base.
	purged := host.Run("git rev-parse v1")
	host.Run("git update-ref refs/heads/trunk $(git commit-tree -m anew trunk^{tree}); git branch -qD dev; git tag -d v1")
	r.wantSame(r.inNewThread(state+"; git cat-file -e "+purged+" || echo gone"), "Output: anew\nanew\nanew\ngone")
}

// age makes every build look an hour old to a server that is stopped.
func (r *rig) age() {
	db, err := sql.Open("sqlite", filepath.Join(r.server.Dir, "data/parley.db"))
	r.must(err)
	defer db.Close()
	_, err = db.Exec("UPDATE environments SET ended_at = ended_at - 3600000000")
	r.must(err)
}

func TestBUILD3BuildsFollowTheBranchAndTheConfigurationAndAFailureKeepsTheLastGoodBase(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	setup := `setup: 'test ! -e brok?n || { echo cannot go on; false; }; git log -1 --format=%s >> ~/setups'`
	r := newRig(t, claude.Name, setUp{agent: repoOn(host) + setup})
	r.slack.Unlimited()
	r.untilBuilt(1)
	later := func() {
		r.must(r.server.Stop())
		r.age()
		r.start()
	}

	pushChange(host, "second", "touch two")
	later()
	r.untilBuilt(2)
	r.wantSame(r.inNewThread("cat ~/setups"), "Output: second")

	r.edit(">> ~/setups", ">> ~/setups; echo edited >> ~/setups", "is reloaded")
	r.wantSame(r.inNewThread("xargs < ~/setups"), "Output: second edited")

	pushChange(host, "third", "touch broken")
	later()
	r.until("the build has failed", func() bool { return strings.Contains(r.server.Log(), "a build failed") })
	r.wantSame(r.inNewThread("git log -1 --format=%s; xargs < ~/setups"), "Output: third\nsecond edited")
	if r.builds() != 3 {
		t.Errorf("there were %d builds", r.builds())
	}
}

func TestBUILD3ADamagedBaseIsBuiltAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{agent: repoOn(gittest.New(t)) + countedSetup})
	r.untilBuilt(1)
	r.must(r.server.Stop())
	stored, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/snapshots/base-*"))
	r.must(os.RemoveAll(stored[0]))
	r.must(os.RemoveAll(filepath.Join(r.server.Dir, "data/bases")))
	r.start()
	r.wantText(r.inNewThread("cat ~/setups"), "Output: first ")
	if r.builds() != 2 {
		t.Errorf("there were %d builds", r.builds())
	}
}

func TestBUILD2AScriptThatCannotRunTwiceStillInstallsWhatIsLocked(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	pushChange(host, "one", "echo 'mkdir -p ~/.cache/venv; cp uv.lock ~/.cache/venv' > install.sh; echo v1 > uv.lock")
	r := newRig(t, claude.Name, setUp{agent: repoOn(host) + "setup: 'mkdir ~/db; bash ./install.sh'"})
	r.untilBuilt(1)
	pushChange(host, "two", "echo v2 > uv.lock")
	r.wantSame(r.inNewThread("cat ~/.cache/venv/uv.lock"), "Output: v2")
	pushChange(host, "three", "echo 'echo more >> ~/.cache/venv/uv.lock' >> install.sh")
	r.wantSame(r.inNewThread("xargs < ~/.cache/venv/uv.lock"), "Output: v2 more")
}

func TestBUILD2APurgedCommitStaysAwayWhenTheRebuildFails(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	pushChange(host, "leak", "echo dummy > key")
	r := newRig(t, claude.Name, setUp{agent: repoOn(host) + "setup: cp key ~/kept"})
	r.untilBuilt(1)
	purged := host.Run("git rev-parse trunk; git update-ref refs/heads/trunk v1")
	got := r.inNewThread("git cat-file -e " + purged + " || test -e ~/kept || echo gone")
	r.wantText(got, "Output: gone", "setup script failed")
}

func TestBUILD3MendingASetupThatHangsFreesTheThreadsThatWait(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{agent: repoOn(gittest.New(t)) + "setup: sleep 600"})
	root := r.ask("{{run cat ~/state}}")
	r.until("a turn waits", func() bool { return strings.Contains(r.parley("threads", "--json"), "running") })
	r.edit("sleep 600", "echo mended > ~/state", "is reloaded")
	r.want(root, "Output: mended")
}

func TestBUILD4NobodyWaitsForABuildWhoseNodeHasDied(t *testing.T) {
	t.Parallel()
	host, hangs := gittest.New(t), t.TempDir()
	hang := filepath.Join(hangs, "hang")
	if err := os.WriteFile(hang, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	const script = "if [ -e %s ]; then touch ~/hanging; sleep 600; fi; echo built > ~/state"
	setup := fmt.Sprintf("mounts: [%q]\n    setup: '"+script+"'", hangs, hang)
	first := newRig(t, claude.Name, setUp{top: shares(t), agent: repoOn(host) + setup, prepare: func(r *rig) {
		r.must(os.Chmod(hangs, 0o755))
	}})
	first.until("the build hangs", func() bool {
		found, _ := filepath.Glob(filepath.Join(first.server.Dir, "data/bases/*/*/home/hanging"))
		return len(found) > 0
	})
	second := first.another()
	second.must(second.server.Start())
	second.must(os.Remove(hang))
	asked := make(chan string, 1)
	go func() { asked <- second.parley("run", "echo", "{{run cat ~/state}}") }()
	second.until("a turn waits", func() bool { return strings.Contains(second.parley("threads", "--json"), "running") })
	first.server.Kill()
	second.wantText(<-asked, "Output: built")
	if second.builds() != 1 {
		t.Errorf("the second node built %d bases", second.builds())
	}
}

func TestBUILD5WithoutPrebuildEachThreadSetsUpForItself(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{agent: repoOn(gittest.New(t)) + "prebuild: false\n    " + countedSetup})
	one, other := r.inNewThread("cat ~/setups"), r.inNewThread("cat ~/setups")
	r.wantText(one, "Output: first ")
	r.wantText(other, "Output: first ")
	if one == other || r.builds() > 0 {
		t.Errorf("the threads have %q and %q, after %d builds", one, other, r.builds())
	}
}

func TestBUILD6WhatSetupCannotShareIsMadeInEachThread(t *testing.T) {
	t.Parallel()
	const secret = "dummy-secret-0123456789"
	for name, s := range map[string]setUp{
		"a secret": {agent: "secrets: {KEY: " + secret + "}\n    setup: 'echo $KEY > made'"},
		"a path":   {agent: "env: {KEY: work}\n    setup: 'echo $PWD > made'", top: "sandbox: landlock"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.agent = repoOn(gittest.New(t)) + s.agent
			r := newRig(t, claude.Name, s)
			r.wantSame(r.inNewThread("grep -cxF -e $KEY -e $PWD made"), "Output: 1")
			checkouts, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/bases/*/work/blob"))
			made, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/bases/*/work/made"))
			if len(checkouts) != 1 || len(made) > 0 {
				t.Errorf("the bases have %v and %v", checkouts, made)
			}
		})
	}
}

func TestBUILD7ASpareServesAnAgentWithRepositoriesAndServers(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{"claude", "codex"} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			host := gittest.New(t)
			_, bankURL := serveBank(t)
			r := newRig(t, runtime, setUp{
				top:   fmt.Sprintf("mcp: {bank: {url: %q, %s}}", bankURL, shared),
				agent: repoOn(host) + "spare_for: 1h\n    mcp: [bank]\n    " + countedSetup,
			})
			r.slack.Unlimited()
			r.inNewThread("echo first")
			spare := r.awaitSpare(1)
			pushChange(host, "code", "touch main.c")
			r.wantSame(r.inNewThread("git log -1 --format=%s; git branch --show-current"), "Output: code\nparley/"+r.newest())
			if moved, _ := os.Readlink(spare); filepath.Base(moved) != r.newest() {
				t.Errorf("the spare went to %q", moved)
			}
			r.wantText(lastRequest(r.model).Body, "Project note gamma.", "bank")
			if strings.Contains(lastRequest(r.model).Body, "parley/base") {
				t.Error("the agent was told of the base's branch")
			}

			// An agent that has started would keep the old instructions.
			r.awaitSpare(2)
			pushChange(host, "notes", "echo Project note delta. | tee CLAUDE.md > AGENTS.md")
			r.inNewThread("true")
			r.wantText(lastRequest(r.model).Body, "Project note delta.")
		})
	}
}

func lastRequest(model *scripted.Server) scripted.Request {
	all := model.Requests()
	return all[len(all)-1]
}

// awaitSpare returns a spare's folder, once so many have been ready.
func (r *rig) awaitSpare(count int) string {
	r.Helper()
	r.until("a spare is ready", func() bool { return strings.Count(r.server.Log(), "a spare is ready") >= count })
	found, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/spares/*"))
	return found[0]
}

func TestBUILD8ARepositoryThatCannotBeFetchedIsNamedAndTriedAgain(t *testing.T) {
	t.Parallel()
	up, down := gittest.New(t), gittest.New(t)
	down.Run("mv ../app.git ../away.git")
	repos := fmt.Sprintf("repos: [{url: %q, token: %s, dir: a}, {url: %q, token: %[2]s, dir: b}]", up.URL, gittest.Token,
		down.URL)
	r := newRig(t, claude.Name, setUp{agent: repos + "\n    setup: ls | xargs >> ~/setups"})
	root := r.ask("{{run ls}}")
	r.wantText(strings.Join(r.settled(root), "\n"), "Output: a", "\napp could not be fetched")
	r.wantText(r.lastPrompt(), down.URL, "could not be fetched")

	r.must(os.Rename(filepath.Join(down.Dir, "../away.git"), down.Dir))
	got := r.followUp(root, "{{run git -C b branch --show-current; ls -A | xargs; cat ~/setups}}")
	r.wantSame(got, "Output: parley/"+r.newest()+"\na b\na\na b")
	r.followUp(root, "{{run rm -rf b; echo done}}")
	r.wantSame(r.followUp(root, "{{run ls; wc -l < ~/setups}}"), "Output: a\n2")
}

func TestBUILD8ASingleRepositoryArrivesLateBesideTheAgentsFiles(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	host.Run("mv ../app.git ../away.git")
	r := newRig(t, claude.Name, setUp{agent: repoOn(host)})
	root := r.ask("{{run echo mine > notes}}")
	r.settled(root)
	if strings.Contains(r.lastPrompt(), "was checked out") {
		t.Errorf("the agent read %q", r.lastPrompt())
	}
	r.must(os.Rename(filepath.Join(host.Dir, "../away.git"), host.Dir))
	r.wantSame(r.followUp(root, "{{run git status --short; git log --format=%s}}"), "Output: ?? notes\nfirst")
}
