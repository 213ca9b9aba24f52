package git

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"parley/test/gittest"
)

// linking lets a person's script record submodules without cloning them. `link PATH URL REPOSITORY` records the tip of
// a repository's folder.
const linking = `link() {
	git config -f .gitmodules "submodule.$1.path" "$1"; git config -f .gitmodules "submodule.$1.url" "$2"
	git update-index --add --cacheinfo "160000,$(git -C "$3" rev-parse HEAD),$1"; git add .gitmodules
}; `

// sibling makes or changes another repository on the host, and returns its folder.
func (r *rig) sibling(name, script string) string {
	dir := strings.TrimSuffix(r.host.Dir, "app.git") + name + ".git"
	r.host.Run(helpers + linking + "[ -e " + dir + " ] || git init -q --bare -b trunk " + dir +
		"; cd " + r.TempDir() + "; git clone -q " + dir + " .; " + script + "; git push -q origin HEAD:trunk")
	return dir
}

func TestGIT3_TheCheckoutFillsInTheSubmodulesThatItMayReach(t *testing.T) {
	t.Parallel()
	host, public := gittest.New(t), gittest.New(t)
	public.Grants = func(string, bool) bool { return true }
	var refused atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refused.Store(r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	r := newPatternRig(t, host)
	r.env = append(r.env, "https_proxy="+proxy.URL)

	inner := r.sibling("lib-inner", "add inner")
	outer := r.sibling("lib-outer", "link deep ../lib-inner.git "+inner+"; add outer")
	secret := r.sibling("lib-secret", "add secret")
	r.ana("trunk", linking+`
		link secret ../lib-secret.git `+secret+`
		link far git@example.invalid:acme/far.git `+inner+`
		link local `+secret+` `+secret+`
		link 'third party/outer' ../lib-outer `+outer+`
		link scp git@127.0.0.1:lib-inner.git `+inner+`
		link port ssh://me@127.0.0.1:2222/lib-inner.git `+inner+`
		link public `+public.URL+` `+public.Dir+`
		link lost ../lib-inner.git `+secret+`
		link unwanted ../lib-inner.git `+inner+`; git config -f .gitmodules submodule.unwanted.update none
		git add .gitmodules; git commit -qm links; git push -q`)

	said := r.mustCheckOut()
	r.same(r.agent("echo */inner */*/outer */*/*/inner public/blob */secret; git status --porcelain"),
		"port/inner scp/inner third party/outer/outer third party/outer/deep/inner public/blob */secret")
	r.has(said, "The submodule secret is not filled in: remote: A public thread cannot use that repository.")
	r.has(said, "The submodule lost is not filled in")
	r.has(said, "The submodule far is not filled in")
	r.has(said, "The submodule local is not filled in")
	if strings.Count(said, "\n") != 4 || refused.Load() != "example.invalid:443" {
		t.Errorf("the proxy was asked for %v, and the checkout said %s", refused.Load(), said)
	}
}

func TestGIT3_AnHTTPSSubmoduleIsReachedOverSSH(t *testing.T) {
	// This stands in for ssh, and runs the remote command here.
	t.Setenv("GIT_SSH_COMMAND", `f() { for last; do :; done; [ "$1" = -G ] || env -u GIT_DIR sh -c "$last"; }; f`)
	host := gittest.New(t)
	r := newRig(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: "ssh://git@example.invalid:2222" + host.Dir})
	r.ana("trunk", linking+"link old https://example.invalid:3000"+host.Dir+" .; git commit -qm link; git push -q")
	r.same(r.mustCheckOut(), "")
	r.agent("test -f old/blob")
}

func TestGIT4_SubmodulesFollowTheCheckoutAndLoseNoWork(t *testing.T) {
	t.Parallel()
	r := newPatternRig(t, gittest.New(t))
	lib := r.sibling("lib", "add old")
	links := func(paths string) string {
		return linking + "for path in " + paths + "; do link $path ../lib " + lib + "; done; git commit -qm links"
	}
	r.ana("trunk", links("plain worked gone")+"; git push -q")
	r.mustCheckOut()
	base := r.askTip()

	r.sibling("lib", "add new")
	r.ana("trunk", "git rm -q gone; "+links("plain worked added")+"; git push -q")
	r.agent("git branch -m " + BaseBranch)
	r.same(r.catchUp(base, r.askTip()), "")
	r.same(r.agent("echo */new */old; git status --porcelain"),
		"added/new plain/new worked/new added/old plain/old worked/old")

	r.agent("git push -q; cd worked; add mine")
	r.sibling("lib", "add newest")
	r.ana("parley/c1", links("plain worked")+"; git push -q")
	r.same(r.nextTurn(), "parley/c1 carried")
	r.same(r.agent("echo */newest */mine"), "plain/newest worked/mine")
}

func (r *rig) askTip() Tip {
	r.Helper()
	tip, err := r.tracker.Mirrors.Tip(r.Context(), r.repo)
	r.must(err)
	return tip
}

// catchUp brings a checkout that is on BaseBranch from one tip to another.
func (r *rig) catchUp(base, now Tip) string {
	r.Helper()
	c := CatchUp{Repo: r.repo, Base: base, Now: now, Commit: now.Commit, Branch: "parley/c1"}
	said, err := r.shell(r.Context(), c.Args()...)
	if err != nil {
		r.Fatalf("%v: %s", err, said)
	}
	return said
}
