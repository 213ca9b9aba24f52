package git

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"parley/test/gittest"
)

const (
	putHelper     = `put() { mkdir -p "${1%/*}"; echo "$2" > "$1"; git add -A; git commit -qm "$2"; }; `
	workflowToken = "for-workflows"
)

// guarded is a checkout with an app's token. The host counts the pushes that come with workflowToken.
type guarded struct {
	*rig
	lent, pushes *atomic.Int32
}

func newGuarded(t *testing.T, appToken bool) guarded {
	t.Parallel()
	host := gittest.New(t)
	g := guarded{lent: &atomic.Int32{}, pushes: &atomic.Int32{}}
	host.Grants = func(password string, _ bool) bool {
		if password == workflowToken {
			g.pushes.Add(1)
		}
		return password == workflowToken && g.lent.Load() > 0
	}
	g.rig = checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: host.URL, Token: gittest.Token, AppToken: appToken})
	g.regrant(func(grant *Grant) {
		grant.Permit = func(_ context.Context, _ Repo, p Push) error {
			if w := p.Workflows; len(w.Files) > 0 && !g.approve.Load() {
				return fmt.Errorf("changes %v by host: %v; %s", w.Files, w.ByHost, w.Diff)
			}
			return nil
		}
		grant.ForWorkflows = func(_ context.Context, r Repo) (Repo, func(), error) {
			g.lent.Add(1)
			r.Token = workflowToken
			return r, func() { g.lent.Add(-1) }, nil
		}
	})
	return g
}

func TestCOMMIT4AChangeToAWorkflowIsPutToPermit(t *testing.T) {
	g := newGuarded(t, true)
	g.ana("trunk", putHelper+"put .github/workflows/ci.yml base; git push -q")
	const refs = "dev=first trunk=base v1=first"
	for change, want := range map[string]string{
		"put .github/workflows/ci.yml mine":                         "-base +mine",
		"put '.gitea/workflows/a: é.yml' a":                         "[.gitea/workflows/a: é.yml]",
		"put .forgejo/workflows/deep/a.yml a":                       "[.forgejo/workflows/deep/a.yml]",
		"git mv .github old; git commit -qm moved":                  "[.github/workflows/ci.yml]",
		"put .github/workflows/b.yml b; git revert --no-edit HEAD":  "[.github/workflows/b.yml]",
		"git checkout -q --orphan o; put .github/workflows/c.yml c": "[.github/workflows/c.yml]",
		"git reset -q --hard v1; add x; git merge -q --no-commit origin/trunk; put .github/workflows/ci.yml hidden": "" +
			"[.github/workflows/ci.yml]",
		"for i in {1..20}; do touch .github/workflows/$i; done; put .github/workflows/x x": "over 20 workflow files",
	} {
		g.want(putHelper+"git fetch -q; git checkout -q -B parley/c1 origin/trunk; "+change+
			"; git push origin HEAD:refs/heads/parley/c1", want, refs)
	}
	g.want(putHelper+"git checkout -q -B parley/c1 origin/trunk; put .github/workflows.md a; "+
		"put d/.github/workflows/x other; git push origin HEAD", "", "dev=first parley/c1=other trunk=base v1=first")
	if g.pushes.Load() != 0 {
		t.Error("a push that was not approved had the token")
	}
	g.approve.Store(true)
	g.want(putHelper+"put .github/workflows/ci.yml yes; git push origin HEAD", "",
		"dev=first parley/c1=yes trunk=base v1=first")
	if g.pushes.Load() == 0 || g.lent.Load() != 0 {
		t.Errorf("the token had %d calls, and %d are not revoked", g.pushes.Load(), g.lent.Load())
	}
}

func TestCOMMIT5OtherPeoplesWorkflowsAreNoChange(t *testing.T) {
	g := newGuarded(t, true)
	g.approve.Store(true)
	g.want(putHelper+"put .github/workflows/own.yml a; put .github/workflows/own.yml b; add one; git push", "",
		"dev=first parley/c1=one trunk=first v1=first")
	g.approve.Store(false)
	approved := g.pushes.Load()
	for i, join := range []string{"rebase", "merge --squash", "reset --hard", "merge --no-ff --no-commit"} {
		g.ana("trunk", fmt.Sprint(putHelper, "put .github/workflows/", i, ".yml theirs; git push -q"))
		g.want(fmt.Sprint("git fetch -q; git ", join, " origin/trunk; add mine", i, "; git push -f"), "",
			fmt.Sprint("dev=first parley/c1=mine", i, " trunk=theirs v1=first"))
	}
	if g.pushes.Load() != approved {
		t.Error("a push that changes no workflow had the token")
	}
}

// refuseOnce has the host refuse the next push in GitHub's words.
func (g guarded) refuseOnce() {
	g.host.Run(strings.ReplaceAll(`cat > hooks/proc-receive <<'END'
#!/bin/bash
line() { printf '%04x%s' $((${#1} + 4)) "$1"; }
skip() { while read -rN4 size && [ $size != 0000 ]; do head -c $((0x$size - 4)) >/dev/null; done; }
skip; line version=1; printf 0000; skip
line 'ng refs/heads/parley/c1 refusing to allow a GitHub App to create or update workflow ~ci.yml~ without ~workflows~ '
printf 0000
git config --unset receive.procReceiveRefs
END
chmod +x hooks/proc-receive; git config receive.procReceiveRefs refs/heads`, "~", "`"))
}

func TestCOMMIT5GitHubsOwnRefusalIsPutToPermit(t *testing.T) {
	g := newGuarded(t, true)
	g.refuseOnce()
	g.want("add one; git push", "changes [ci.yml] by host: true", untouched)
	g.refuseOnce()
	g.approve.Store(true)
	g.want("git push", "", "dev=first parley/c1=one trunk=first v1=first")
	if g.pushes.Load() == 0 {
		t.Error("the second try lacked the token")
	}
}

func TestCOMMIT4COMMIT5ARepositoryWithItsOwnTokenIsCheckedToo(t *testing.T) {
	g := newGuarded(t, false)
	for _, file := range []string{"./.gitlab-ci.yml", "./bitbucket-pipelines.yml", ".github/workflows/ci.yml"} {
		g.want(putHelper+"git reset -q --hard origin/trunk; put "+file+" mine; git push",
			"changes ["+strings.TrimPrefix(file, "./")+"] by host: false", untouched)
	}
	g.approve.Store(true)
	g.refuseOnce()
	g.want("git push", "GitHub counts ci.yml as changed", untouched)
	g.want("git push", "", "dev=first parley/c1=mine trunk=first v1=first")
}
