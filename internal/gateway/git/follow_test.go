package git

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"parley/test/gittest"
)

// memoryStore keeps histories as the database does, as JSON.
type memoryStore struct{ all sync.Map }

func (s *memoryStore) Load(_ context.Context, repository string) (h *History, err error) {
	if stored, ok := s.all.Load(repository); ok {
		err = json.Unmarshal(stored.([]byte), &h)
	}
	return h, err
}

func (s *memoryStore) Save(_ context.Context, repository string, h *History) error {
	encoded, err := json.Marshal(h)
	s.all.Store(repository, encoded)
	return err
}

// helpers are for scripts of the agent's and of Ana's.
const helpers = `add() { echo "$1" > "$1"; git add "$1"; git commit -qm "$1"; }; `

// pushedTwo is a conversation that has pushed the commits one and two to its branch.
func pushedTwo(t *testing.T) *rig {
	t.Parallel()
	host := gittest.New(t)
	r := checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: host.URL, Token: gittest.Token, Dir: "."})
	r.agent("add one; add two; git push -q")
	return r
}

// agent runs a script in the checkout, which must succeed.
func (r *rig) agent(script string) string {
	r.Helper()
	out, err := gittest.Shell(r.TB, r.dir, helpers+script, r.env...)
	if err != nil {
		r.Fatalf("%s: %v: %s", script, err, out)
	}
	return out
}

// ana runs a script in a person's fresh clone, on a branch.
func (r *rig) ana(branch, script string) string {
	r.Helper()
	const who = "export GIT_AUTHOR_NAME=Ana GIT_COMMITTER_NAME=Ana; "
	return r.host.Run(fmt.Sprintf("%s%sgit clone -q -b %s . %s; cd %[4]s; %s", helpers, who, branch, r.TempDir(), script))
}

func (r *rig) shell(ctx context.Context, args ...string) (string, error) {
	gittest.BeginScript()
	cmd := exec.CommandContext(ctx, "bash", args...)
	cmd.Dir, cmd.Env = r.dir, r.environment()
	out, err := cmd.Output()
	return string(out), err
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// nextTurn does what a turn does first, and lists what the agent is told.
func (r *rig) nextTurn() string {
	r.Helper()
	return r.turnAfter(r.tracker.Turn)
}

// turnAfter is nextTurn when the turns after the given one have been undone.
func (r *rig) turnAfter(lasting int64) string {
	r.Helper()
	r.revoke()
	r.tracker.Turn++
	r.grant()
	r.must(r.tracker.Adopt(r.Context(), r.repo, r.shell))
	stale, err := r.tracker.Stale(r.Context(), r.repo)
	r.must(err)
	if stale {
		r.must(r.tracker.Update(r.Context(), r.repo))
	}
	moves, err := r.tracker.Follow(r.Context(), r.repo, r.shell, lasting)
	r.must(err)
	var told []string
	for _, m := range moves {
		told = append(told, m.Branch+" "+string(m.Outcome))
	}
	return strings.Join(told, ", ")
}

func (r *rig) same(got, want string) {
	r.Helper()
	if got != want {
		r.Fatalf("got %q, want %q", got, want)
	}
}

func (r *rig) log() string { return r.agent("git log --format=%s | xargs") }

// moves are the ways in which a person can move a branch that has the commits one and two.
var moves = map[string]struct{ script, log string }{
	"fast-forward": {"add fix; git push -q", "fix two one first"},
	"rebase": {
		"git checkout -q trunk; add news; git push -q; git checkout -q -; git rebase -q trunk; add fix; git push -qf",
		"fix two one news first",
	},
	"amend":  {"echo fix >> two; git commit -qa --amend --no-edit; git push -qf", "two one first"},
	"squash": {"git reset -q --soft HEAD~2; git commit -qm both; git push -qf", "both first"},
	"rewind": {"git reset -q --hard HEAD~; git push -qf", "one first"},
	"empty":  {"git reset -q --hard HEAD~2; git push -qf", "first"},
	"delete": {"git checkout -q trunk; add merged; git push -q origin trunk :parley/c1", "merged first"},
}

func TestLIFE8TheTreeFollowsHoweverPeopleMoveItsBranch(t *testing.T) {
	for name, move := range moves {
		t.Run(name, func(t *testing.T) {
			r := pushedTwo(t)
			r.same(r.nextTurn(), "")
			before := r.agent("git rev-parse HEAD")
			after := r.ana("parley/c1", move.script+"; git rev-parse HEAD")
			// Another node has none of the old commits in its mirror.
			r.tracker.Mirrors.Dir = t.TempDir()

			r.same(r.nextTurn(), "parley/c1 moved")
			r.same(r.agent("git rev-parse HEAD; git status --porcelain; git branch --show-current"), after+"\nparley/c1")
			r.same(r.log(), move.log)
			r.agent(`test -n "$(git for-each-ref --contains ` + before + `)"`)
			r.same(r.nextTurn(), "")
			r.agent("add three; git push -q origin HEAD:parley/c1-next")
			if name != "delete" {
				r.agent("git push -q; git commit -q --amend -m reworded; git push -qf")
			}
		})
	}
}

func TestLIFE8UnpushedCommitsStayWhenPeopleMoveTheBranch(t *testing.T) {
	for name, move := range moves {
		t.Run(name, func(t *testing.T) {
			r := pushedTwo(t)
			r.agent("add three")
			r.ana("parley/c1", move.script)
			r.same(r.nextTurn(), "parley/c1 unpushed")
			r.same(r.log(), "three two one first")

			r.agent("git reset -q --hard HEAD~")
			r.same(r.nextTurn(), "parley/c1 moved")
			r.same(r.log(), move.log)
		})
	}
}

func TestLIFE8UncommittedWorkStaysWhenPeopleMoveTheBranch(t *testing.T) {
	for name, c := range map[string]struct{ work, outcome, check string }{
		"an edit elsewhere":  {"echo mine > one; git add one; echo more >> one", "carried", "git show :one; cat one"},
		"an edit in the way": {"echo mine > two", "uncommitted", "cat two"},
		"a new file":         {"echo mine > fix", "uncommitted", "cat fix"},
		"an ignored file":    {"echo fix > .git/info/exclude; echo mine > fix", "uncommitted", "cat fix"},
		"a merge": {
			"git checkout -qb side trunk; add side; git checkout -q -; git merge -q --no-commit side", "uncommitted",
			"cat .git/MERGE_HEAD side",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := pushedTwo(t)
			r.agent(c.work)
			before := r.agent(c.check)
			r.ana("parley/c1", "git reset -q --hard HEAD~; add fix; git push -qf")
			r.same(r.nextTurn(), "parley/c1 "+c.outcome)
			r.same(r.agent(c.check), before)
		})
	}
}

func TestLIFE8EachLocalBranchFollowsItsOwnRemoteBranch(t *testing.T) {
	r := pushedTwo(t)
	r.agent("git branch backup; git branch parley/c1-b; git push -q origin parley/c1-b HEAD:parley/c1-c")
	r.ana("parley/c1-b", "add b; git push -q")
	r.ana("parley/c1-c", "add c; git push -q")
	r.same(r.nextTurn(), "parley/c1-b moved, parley/c1-c elsewhere")
	r.same(r.agent("git for-each-ref --format='%(subject)' refs/heads/backup refs/heads/parley | xargs"), "two two b")

	r.agent("git checkout -qb topic; add three; git push -q origin HEAD:parley/c1-d")
	r.ana("parley/c1-d", "git commit -q --amend -m reworded; git push -qf")
	r.same(r.nextTurn(), "parley/c1-d moved")
	r.same(r.log(), "reworded two one first")
}

func TestLIFE8AMoveThatTheAgentFetchedMidTurnIsStillFollowed(t *testing.T) {
	r := pushedTwo(t)
	r.ana("parley/c1", moves["squash"].script)
	r.agent("git fetch -q")
	r.same(r.nextTurn(), "parley/c1 moved")
	r.same(r.log(), "both first")
}

func TestLIFE8AMoveIsFollowedAgainAfterAnUndo(t *testing.T) {
	r := pushedTwo(t)
	r.ana("parley/c1", moves["rewind"].script)
	snapshot := t.TempDir()
	r.agent("cp -a . " + snapshot)
	r.same(r.nextTurn(), "parley/c1 moved")
	r.dir = snapshot
	r.same(r.turnAfter(0), "parley/c1 moved")
	r.same(r.log(), "one first")
}

func TestLIFE8ACheckoutWithNoHistoryFollowsAndIsGuarded(t *testing.T) {
	for name, move := range moves {
		t.Run(name, func(t *testing.T) {
			r := pushedTwo(t)
			before := r.agent("git rev-parse HEAD")
			r.ana("parley/c1", move.script)
			if name != "delete" {
				r.agent("git fetch -q")
			}
			r.tracker.Store.(*memoryStore).all.Clear()
			r.tracker.Mirrors.Dir = t.TempDir()
			r.same(r.nextTurn(), "parley/c1 moved")
			r.same(r.log(), move.log)
			r.want("git push -f origin "+before+":refs/heads/parley/c1", "nobody approved it: It", r.host.Refs())
		})
	}
}

func TestLIFE8OnlyABranchToFollowMakesAWarmTurnAskTheHost(t *testing.T) {
	host := gittest.New(t)
	r := checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: host.URL, Token: gittest.Token, Dir: "."})
	asks := func() string {
		warm, err := r.tracker.WorthAsking(t.Context(), r.repo, false)
		r.must(err)
		resumed, err := r.tracker.WorthAsking(t.Context(), r.repo, true)
		r.must(err)
		return fmt.Sprint(warm, resumed)
	}
	r.same(asks(), "false true")
	r.ana("trunk", "add begun; git push -q origin HEAD:parley/c1")
	r.same(r.nextTurn(), "parley/c1 moved")
	r.same(asks(), "true true")
}

// onPull is a conversation that is checked out at a pull request's first commit, while its head has a second.
func onPull(t *testing.T, host *gittest.Host, mirrors *Mirrors) *rig {
	r := newRig(t, host, mirrors, Repo{URL: host.URL, Token: gittest.Token, Dir: ".", Head: "refs/pull/1/head"})
	commit := r.ana("trunk", "add proposed; git rev-parse HEAD; add later; git push -q origin HEAD:refs/pull/1/head")
	out, err := r.shell(t.Context(), r.repo.Checkout("parley/c1", commit)...)
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	r.same(r.log(), "proposed first")
	return r
}

func TestLIFE10APinnedTreeMovesToEachMentionsCommit(t *testing.T) {
	r := onPull(t, gittest.New(t), &Mirrors{Dir: t.TempDir()})
	pin := func(script string) string {
		commit := r.ana("trunk", "git pull -q origin refs/pull/1/head; "+script+
			"; git push -qf origin HEAD:refs/pull/1/head; git rev-parse HEAD")
		outcome, err := r.tracker.Pin(t.Context(), r.repo, r.shell, commit)
		r.must(err)
		return fmt.Sprint(outcome, " ", r.repo.Has(t.Context(), r.shell, commit), " ", r.log())
	}
	r.same(pin("true"), "moved true later proposed first")
	r.same(pin("git reset -q --hard HEAD~"), "moved true proposed first")
	r.same(pin("git commit -q --amend -m reworded"), "moved true reworded first")
	r.agent("add mine")
	r.same(pin("true"), "current true mine reworded first")
	r.same(pin("add more"), "unpushed false mine reworded first")
}
