package git

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"parley/test/gittest"
)

const untouched = "dev=first trunk=first v1=first"

// rig is a sandbox's git, without the sandbox.
type rig struct {
	testing.TB
	host    *gittest.Host
	dir     string
	env     []string
	revoke  func()
	approve atomic.Bool
	removed atomic.Bool
	repo    Repo
	tracker Tracker
	// address is the repository's address as the sandbox has it.
	address string
	gateway *Server
	// current, if set, gives the other repositories.
	current func(url string) (Repo, error)
	// refreshed goes into the next grant.
	refreshed []Refresh
}

func newRig(t testing.TB, host *gittest.Host, mirrors *Mirrors, repo Repo) *rig {
	r := &rig{TB: t, host: host, dir: t.TempDir(), repo: repo}
	r.gateway = New("placeholder", []Repo{repo}, mirrors)
	server := httptest.NewServer(gittest.AfterScripts(http.StripPrefix("/git", r.gateway)))
	t.Cleanup(server.Close)
	r.env = Environment([]Repo{repo}, server.URL+"/git", "placeholder", "echo")
	r.address = server.URL + "/git/0/repo"
	r.tracker = Tracker{Mirrors: mirrors, Store: &memoryStore{}, Locks: &Locks{}, OwnBranch: "parley/c1", Turn: 1}
	if repo.Head != "" {
		r.tracker.PullURL, r.tracker.PullBranch = repo.URL, "fix"
	}
	r.grant()
	return r
}

// grant lets the tracker's turn fetch and push.
func (r *rig) grant() {
	r.revoke = r.gateway.Grant(Grant{
		Tracker:   r.tracker,
		Refreshed: r.refreshed,
		Current: func(_ context.Context, url string) (Repo, error) {
			if r.current != nil && url != r.repo.URL {
				return r.current(url)
			}
			if r.removed.Load() {
				return Repo{}, ErrRepoRemoved
			}
			return r.repo, nil
		},
		Failed: func(err error) {
			if strings.Contains(err.Error(), gittest.Token) {
				r.Errorf("AUTH-3: the token is in %v", err)
			}
		},
		Permit: func(_ context.Context, _ Repo, p Push) error {
			free := p.Own || p.Ref == "refs/heads/fix" && !p.Deletes()
			if free && !p.Loss.Any() || r.approve.Load() {
				return nil
			}
			if p.Loss.Any() {
				return errors.New("nobody approved it: " + p.Loss.String())
			}
			return errors.New("nobody\napproved it")
		},
	})
}

func (r *rig) checkout(repo Repo) (string, error) {
	repo.Dir = "."
	cmd := exec.Command("bash", repo.Checkout("parley/c1", "")...)
	cmd.Dir, cmd.Env = r.dir, r.environment()
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// environment has none of this machine's git settings.
func (r *rig) environment() []string {
	return append([]string{"PATH=/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1"}, r.env...)
}

func checkedOut(t testing.TB, host *gittest.Host, mirrors *Mirrors, repo Repo) *rig {
	r := newRig(t, host, mirrors, repo)
	if out, err := r.checkout(repo); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return r
}

// want runs a script, which must fail with the given words unless they are empty, and checks the host's refs.
func (r *rig) want(script, refusal, refs string) {
	r.Helper()
	out, err := gittest.Shell(r.TB, r.dir, helpers+script, r.env...)
	if (err != nil) != (refusal != "") || !strings.Contains(out, refusal) {
		r.Errorf("%s: %v: %s; want %q", script, err, out, refusal)
	}
	if got := r.host.Refs(); got != refs {
		r.Fatalf("after %s the host has %s, want %s", script, got, refs)
	}
}

func TestLIFE8AnyURLTakesAPushButNotToItsDefaultBranch(t *testing.T) {
	// This stands in for ssh, and runs the remote command here.
	t.Setenv("GIT_SSH_COMMAND", `f() {
		for last; do :; done
		[ "$1" = -G ] || env -u GIT_DIR -u GIT_OBJECT_DIRECTORY -u GIT_ALTERNATE_OBJECT_DIRECTORIES sh -c "$last"
	}; f`)
	host := gittest.New(t)
	for name, repo := range map[string]Repo{
		"bare": {URL: strings.TrimSuffix(host.URL, ".git"), Token: gittest.Token, Branch: "dev"},
		"file": {URL: "file://" + host.Dir},
		"ssh":  {URL: "git@example.invalid:" + host.Dir},
	} {
		r := checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, repo)
		r.approve.Store(true)
		push := "git commit -q --allow-empty -m " + name + "; git push -f origin HEAD HEAD:trunk"
		r.want(push, "never pushes to the default branch", "dev=first parley/c1="+name+" trunk=first v1=first")
	}
}

func TestLIFE8ThePushRulesHold(t *testing.T) {
	host := gittest.New(t)
	r := checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: host.URL, Token: gittest.Token})
	const own = "dev=first parley/c1=two trunk=first v1=first"
	// Git sends a push that is over its buffer in chunks, after a probe.
	const chunked = "head -c 100K /dev/urandom > big; git add .; git commit -qm one; git -c http.postBuffer=64K push"
	r.want(chunked, "", "dev=first parley/c1=one trunk=first v1=first")
	r.want("git commit -q --amend -m two; git push -f", "", own)
	const others = "HEAD:dev HEAD:new HEAD:parley/c12 HEAD:refs/tags/parley/c1-x HEAD:refs/notes/x :parley/c1 :v1"
	r.want("git push origin "+others, "(nobody approved it)", own)
	const both = "dev=first parley/c1=two parley/c1-b=two trunk=first v1=first"
	r.want("git push origin HEAD:parley/c1-b HEAD:trunk", "default branch", both)
	r.approve.Store(true)
	const approved = "dev=two parley/c1=two trunk=first"
	r.want("git push origin HEAD:dev :parley/c1-b :v1 :trunk", "never pushes to the default branch", approved)

	host.Run(`printf '#!/bin/sh\nexit 1' > hooks/pre-receive; chmod +x hooks/pre-receive`)
	r.want("git commit -q --allow-empty -m three; git push", "pre-receive hook declined", approved)
}

func TestLIFE8ANewConversationClonesFromTheMirrorAndIsUpToDate(t *testing.T) {
	host, mirrors := gittest.New(t), &Mirrors{Dir: t.TempDir()}
	repo := Repo{URL: host.URL, Token: gittest.Token}
	first := checkedOut(t, host, mirrors, repo)
	first.want("echo unpushed > f; git add f; git commit -qm refused; git push origin HEAD:dev", "approved", untouched)
	refused, _ := gittest.Shell(t, first.dir, "git rev-parse HEAD")
	host.Run("git update-ref HEAD $(git commit-tree -p HEAD -m second HEAD^{tree})")
	before := host.Served.Load()

	second := checkedOut(t, host, mirrors, repo)
	const refs = "dev=first trunk=second v1=first"
	second.want(`test "$(git log -1 --format=%s) $(git branch --show-current)" = "second parley/c1"
		! grep -r -e placeholder -e `+gittest.Token+" .git", "", refs)
	if sent := host.Served.Load() - before; before < 200_000 || sent > 10_000 {
		t.Errorf("the host sent %d bytes for the first and %d for the second", before, sent)
	}
	second.want("git fetch origin "+refused, "not our ref", refs)
	first.want("git pull -q --rebase origin trunk; git log --format=%s | grep -qx second", "", refs)
}

func TestLIFE3TheGatewayServesOnlyItsTurnAndItsRepository(t *testing.T) {
	host, mirrors := gittest.New(t), &Mirrors{Dir: t.TempDir()}
	r := checkedOut(t, host, mirrors, Repo{URL: host.URL, Token: gittest.Token})
	r.want("GIT_CONFIG_VALUE_0='Parley-Token: old' git fetch", "not this sandbox's token", untouched)
	// It goes to the host itself, and so with no token.
	r.want("git ls-remote "+strings.TrimSuffix(host.URL, ".git")+"-other.git", "could not read Username", untouched)
	r.removed.Store(true)
	r.want("git fetch", "no longer has that repository", untouched)
	r.revoke()
	r.want("git fetch", "No turn is running", untouched)

	stranger := Repo{URL: host.URL, Token: "wrong"}
	out, err := newRig(t, host, mirrors, stranger).checkout(stranger)
	if err == nil || !strings.Contains(out, "cannot read that repository") {
		t.Errorf("an agent without access got the mirror: %v: %s", err, out)
	}
	if Check(t.Context(), stranger) == nil || Check(t.Context(), Repo{URL: host.URL, Token: gittest.Token}) != nil {
		t.Error("the check does not tell a good token from a wrong one")
	}
}

func TestLIFE8TheFirstBranchOfAnEmptyRepositoryAsks(t *testing.T) {
	host := gittest.New(t)
	host.Run("git for-each-ref --format='delete %(refname)' | git update-ref --stdin")
	r := checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: host.URL, Token: gittest.Token})
	r.want("git commit -q --allow-empty -m one; git push", "nobody approved it", "")
}

func TestLIFE8AShallowOrDetachedRepositoryIsCheckedOutAndOneWithNoHeadIsRefused(t *testing.T) {
	host := gittest.New(t)
	host.Run(`git update-ref HEAD $(git commit-tree -p HEAD -m second HEAD^{tree})
		git clone -q --depth 1 file://$PWD ../shallow
		git clone -q . ../detached; git -C ../detached checkout -q v1; git symbolic-ref HEAD refs/heads/gone`)
	for name, subject := range map[string]string{"shallow": "second", "detached": "first"} {
		r := checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: "file://" + filepath.Join(host.Dir, "..", name)})
		r.want("test -f blob; test $(git log -1 --format=%s) = "+subject, "", "dev=first trunk=second v1=first")
	}
	headless := Repo{URL: host.URL, Token: gittest.Token}
	out, err := newRig(t, host, &Mirrors{Dir: t.TempDir()}, headless).checkout(headless)
	if err == nil || !strings.Contains(out, "no default branch") {
		t.Errorf("got %v: %s", err, out)
	}
}

func TestAnOversizedFetchOrPushIsRefused(t *testing.T) {
	w := httptest.NewRecorder()
	body := bytes.NewReader(make([]byte, maxNegotiation+1))
	long := request{ctx: t.Context(), w: w, r: httptest.NewRequest(http.MethodPost, "/", body)}
	if err := long.fetch(false); err != nil || w.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("a fetch got %d, %v", w.Code, err)
	}
	many := strings.Repeat(packet(none+" "+none+" refs/heads/x"), maxUpdates+1) + flush
	if _, err := readUpdates(strings.NewReader(many)); err == nil {
		t.Error("a push of too many refs was taken")
	}
}

func FuzzUpdates(f *testing.F) {
	id := strings.Repeat("a", 40)
	for _, ref := range []string{
		"refs/heads/parley/c1", "refs/heads/parley/c1-x:refs/heads/trunk", "refs/heads/parley/c1-/../../trunk",
		"refs/heads/*", "HEAD",
	} {
		f.Add([]byte(packet("shallow "+id) + packet(none+" "+id+" "+ref+"\x00 report-status") + flush + "PACK"))
	}
	f.Fuzz(func(t *testing.T, push []byte) {
		unread := bytes.NewReader(push)
		updates, err := readUpdates(unread)
		read := string(push[:len(push)-unread.Len()])
		if err == nil && !strings.HasSuffix(read, flush) {
			t.Errorf("it read %q, which is not up to the pack", read)
		}
		for _, u := range updates {
			if !strings.Contains(read, u.Old+" "+u.New+" "+u.Ref) {
				t.Errorf("%+v is not in the push", u)
			}
			if err := exec.Command("git", "check-ref-format", u.Ref).Run(); err != nil {
				t.Errorf("git does not take %q for one ref", u.Ref)
			}
		}
	})
}
