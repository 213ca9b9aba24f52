package git

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"parley/test/gittest"
)

const next = "git update-ref HEAD $(git commit-tree -p HEAD -m next HEAD^{tree})"

// withSlowHistory is a conversation that has not checked out yet, on a host that holds back any fetch of a history
// until release. The host's trunk has the commits first, one and two, and the file blob only in the first.
func withSlowHistory(t *testing.T, branch string) (r *rig, release func()) {
	t.Parallel()
	host := gittest.New(t)
	release = host.HoldHistory()
	mirrors := &Mirrors{Dir: t.TempDir(), patience: time.Millisecond}
	fillLater(t, mirrors)
	r = newRig(t, host, mirrors, Repo{URL: host.URL, Token: gittest.Token, Dir: ".", Branch: branch})
	r.ana("trunk", "git rm -q blob; add one; add two; git push -q origin HEAD HEAD:develop")
	return r, release
}

// fillLater stands in for the job queue.
func fillLater(t *testing.T, m *Mirrors) {
	var jobs sync.WaitGroup
	t.Cleanup(jobs.Wait)
	m.Later = func(_ context.Context, url string) error {
		jobs.Go(func() {
			if err := m.Fill(t.Context(), url); err != nil && t.Context().Err() == nil {
				t.Error(err)
			}
		})
		return nil
	}
}

func TestGIT7_AFirstCheckoutWaitsOnlyForTheTipAndGetsItsHistoryLater(t *testing.T) {
	r, release := withSlowHistory(t, "develop")
	tip := r.grantRefreshed()
	content, err := r.tracker.Mirrors.ReadFile(t.Context(), r.repo, tip.Commit, "two", 10)
	r.must(err)
	r.same(string(content), "two\n")
	r.has(r.mustCheckOut(), "its history follows later")
	r.same(r.log(), "two")
	r.agent("add mine")
	// The page of changes begins here.
	r.same(r.agent("git merge-base HEAD origin/HEAD"), tip.Commit)
	if !r.repo.IsTipOnly(t.Context(), r.shell) || r.host.Served.Load() > 100_000 {
		t.Errorf("the checkout is not marked, or the host has sent all %d bytes", r.host.Served.Load())
	}

	// The turn ends first.
	done := make(chan error)
	go func() { done <- r.repo.CompleteHistory(t.Context(), r.shell) }()
	r.agent("add more")
	r.revoke()
	if <-done == nil {
		t.Error("the history came from nowhere")
	}
	r.refreshed = nil
	r.grant()
	release()
	r.host.Run("git update-ref refs/heads/develop $(git commit-tree -p develop -m next develop^{tree})")
	r.must(r.repo.CompleteHistory(t.Context(), r.shell))
	r.same(r.log(), "more mine two one first")
	r.same(r.agent("git fsck --no-dangling; git rev-parse --is-shallow-repository origin/develop"), "false\n"+tip.Commit)
	r.same(r.agent("git describe --tags --abbrev=0; git rev-parse --abbrev-ref origin/dev origin/HEAD"),
		"v1\norigin/dev\norigin/trunk")
	r.has(r.agent("git blame --porcelain AGENTS.md"), "summary first")
	if r.repo.IsTipOnly(t.Context(), r.shell) {
		t.Error("the checkout is still marked")
	}
}

func TestGIT8_APushFromATipIsJudgedOnTheWholeHistory(t *testing.T) {
	r, release := withSlowHistory(t, "")
	r.mustCheckOut()
	r.same(r.log(), "two")
	r.agent("add mine")
	r.ana("trunk", "git reset -q --hard HEAD~; git push -qf origin HEAD :develop")
	// The first fetch may have been told of the purged commit already.
	release()
	r.want("git push", "It brings back what someone removed", "dev=first trunk=one v1=first")
	r.want("git fetch -q; git rebase -q --onto origin/trunk HEAD~; git push", "",
		"dev=first parley/c1=mine trunk=one v1=first")
}

func TestGIT7_ABaseWithoutItsHistoryCatchesUp(t *testing.T) {
	r, release := withSlowHistory(t, "")
	base := r.grantRefreshed()
	r.mustCheckOut()
	r.ana("trunk", "add three; git push -q")
	now := r.grantRefreshed()
	changed, err := r.tracker.Mirrors.Changed(t.Context(), r.repo, base.Commit, now.Commit)
	r.must(err)
	r.same(changed[0].Path, "three")
	r.agent("git branch -m " + BaseBranch)
	r.catchUp(base, now)
	r.same(r.agent("cat three; git merge-base HEAD origin/HEAD"), "three\n"+now.Commit)

	release()
	r.repo.Head = "refs/pull/1/head"
	pull := r.ana("dev", "add proposed; git push -q origin HEAD:refs/pull/1/head; git rev-parse HEAD")
	r.agent("git branch -m " + BaseBranch)
	c := CatchUp{Repo: r.repo, Base: now, Now: r.grantRefreshed(), Commit: pull, Branch: "parley/c1"}
	said, err := r.shell(t.Context(), c.Args()...)
	if err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	r.same(r.agent("git log -1 --format=%s $(git merge-base HEAD origin/HEAD)"), "first")
}

func TestGIT7_OnlyALongHistoryIsLeftForLater(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	mirrors := &Mirrors{Dir: t.TempDir(), patience: time.Hour, longHistory: 150_000}
	fillLater(t, mirrors)
	repo := Repo{URL: host.URL, Token: gittest.Token, Dir: "."}
	host.Run(next)
	// All its weight is in the tip.
	small := checkedOut(t, host, mirrors, repo)
	small.same(small.log(), "next first")

	small.ana("trunk", "git rm -q blob; add one; git push -q")
	waiting := checkedOut(t, host, mirrors, repo)
	waiting.same(waiting.log(), "one")
	background := newRig(t, host, mirrors, repo)
	_, err := background.shell(t.Context(), repo.WholeCheckout(BaseBranch, "")...)
	background.must(err)
	background.same(background.log(), "one next first")
}

func TestGIT9_AFetchAsksTheHostNoMoreThanItMust(t *testing.T) {
	t.Parallel()
	host, mirrors := gittest.New(t), &Mirrors{Dir: t.TempDir()}
	r := checkedOut(t, host, mirrors, Repo{URL: host.URL, Token: gittest.Token, Dir: "."})
	requestsFor := func(script string) int64 {
		before := host.Requests.Load()
		r.agent(script)
		return host.Requests.Load() - before
	}
	if got := requestsFor("git fetch -q"); got != 1 {
		t.Errorf("with nothing new, a fetch makes %d requests", got)
	}
	host.Run(next)
	tip := r.grantRefreshed()
	if got := requestsFor("git fetch -q; test $(git rev-parse origin/trunk) = " + tip.Commit); got != 0 {
		t.Errorf("just after a refresh, a fetch makes %d requests", got)
	}
	// A push still looks for itself.
	r.ana("trunk", "add theirs; git push -q origin HEAD:parley/c1")
	r.want("add mine; git push -f", "It drops what someone else pushed", host.Refs())

	var fetches atomic.Int32
	host.Before(func(request *http.Request) {
		if body, _ := io.ReadAll(request.Body); bytes.Contains(body, []byte("command=fetch")) {
			fetches.Add(1)
		}
	})
	moved := host.Run(next + "; git rev-parse HEAD")
	var together sync.WaitGroup
	for range 5 {
		together.Go(func() {
			if tip, err := mirrors.Tip(t.Context(), r.repo); err != nil || tip.Commit != moved {
				t.Errorf("got %v, %v", tip, err)
			}
			if _, err := mirrors.Tip(t.Context(), Repo{URL: host.URL, Token: "wrong"}); err == nil {
				t.Error("a wrong token shared the refresh")
			}
		})
	}
	together.Wait()
	if fetches.Load() != 1 {
		t.Errorf("five callers made %d fetches", fetches.Load())
	}
}

func TestGIT9_OneRequestListsWhatGitDoes(t *testing.T) {
	t.Parallel()
	host, mirrors := gittest.New(t), &Mirrors{}
	repo := Repo{URL: host.URL, Token: gittest.Token, Head: "refs/pull/1/head"}
	for _, change := range []string{
		"git tag -am note v2; for n in 1/head 1/headless 2/head; do git update-ref refs/pull/$n HEAD; done",
		"git symbolic-ref refs/heads/alias refs/heads/dev; git symbolic-ref HEAD refs/heads/dev",
		"git update-ref --no-deref HEAD dev",
		"git symbolic-ref HEAD refs/heads/gone",
	} {
		host.Run(change)
		want, err := listWithGit(t.Context(), repo)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := mirrors.listInOneRequest(t.Context(), repo); err != nil || !got.equal(want) || got.head != want.head {
			t.Errorf("after %s: %v, %v; want %v", change, got, err, want)
		}
	}
	host.Before(func(r *http.Request) { r.Header.Del("Git-Protocol") })
	if got, err := mirrors.list(t.Context(), repo); err != nil || len(got.refs) != 6 {
		t.Errorf("a host with the first protocol gives %v, %v", got, err)
	}
}

func TestGIT9_ACutListingIsNeverTakenForAShorterOne(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(15, 9))
	for range 100 {
		var answer string
		count := random.IntN(5)
		for i := range count {
			answer += packet(noObject + " " + heads + strings.Repeat("0000", i+1+random.IntN(2)*10) + "\n")
		}
		answer += flush
		if got, err := readListing(Repo{}, answer); err != nil || len(got.refs) != count {
			t.Fatalf("%q gives %v, %v", answer, got, err)
		}
		for cut := range len(answer) {
			if _, err := readListing(Repo{}, answer[:cut]); err == nil {
				t.Fatalf("%q was taken", answer[:cut])
			}
		}
	}
}

func TestGIT8_ThePurgeOfACommitThatWasNeverFetchedIsSeen(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	host.Run(next)
	r := checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: host.URL, Token: gittest.Token, Dir: "."})
	// The checkout stands for a base's, which another conversation made.
	r.tracker.Store.(*memoryStore).all.Clear()
	r.must(r.tracker.Record(t.Context(), r.repo, r.askTip()))
	host.Run("git update-ref HEAD HEAD~")
	r.want("add mine; git push", "It brings back what someone removed", untouched)
}
