package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/domain/forge"
	"parley/test/gittest"
)

// regrant changes the rig's grant.
func (r *rig) regrant(change func(*Grant)) {
	g := *r.gateway.grant
	change(&g)
	r.revoke()
	r.revoke = r.gateway.Grant(g)
}

// wantLast runs a script, and checks its output followed by the last commit's author, committer and message.
func (r *rig) wantLast(script, want string) {
	r.Helper()
	out, err := gittest.Shell(r.TB, r.dir, helpers+script+"\ngit log -1 --format='%ae %ce %B'", r.env...)
	if got := strings.Join(strings.Fields(out), " "); got != want || err != nil {
		r.Errorf("%s gives\n%q, %v; want\n%q", script, got, err, want)
	}
}

func TestCOMMIT1COMMIT2COMMIT3GitAsksWhoseEachCommitIs(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	r := checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: host.URL, Token: gittest.Token})
	bin := t.TempDir()
	r.must(os.WriteFile(filepath.Join(bin, "source"), []byte(Wrapper), 0o600))
	// A copy by another process cannot be busy.
	r.want("install "+bin+"/source "+bin+"/git", "", untouched)
	r.env = append(r.env, "PATH="+bin+":/usr/bin:/bin")
	var asked atomic.Int32
	speaks := func(who forge.Author, err error) {
		r.regrant(func(g *Grant) {
			g.Authors = func(context.Context, string) (Authors, error) {
				asked.Add(1)
				if err != nil {
					return Authors{}, err
				}
				return Authors{Committer: forge.Author{Name: "echo[bot]", Email: "app@x"}, CoAuthor: who}, nil
			}
		})
	}
	const app, ana, ben = "app@x app@x ", " Co-authored-by: Ana <ana@x>", " Co-authored-by: $(Ben) name x <ben@x>"

	speaks(forge.Author{Name: "Ana", Email: "ana@x"}, nil)
	r.want("git status; git log; git --version; git diff; git init -q other; git -C other commit --allow-empty -m a; "+
		"rm -rf other", "", untouched)
	if asked.Load() != 0 {
		t.Error("the forge was asked for no commit of its own")
	}
	r.wantLast("add one", app+"one"+ana)
	r.wantLast("git commit -q --amend --no-edit", app+"one"+ana)
	r.wantLast("git commit -qs --amend -m 'fix: two'", app+"fix: two Signed-off-by: echo[bot] <app@x>"+ana)
	r.wantLast("mkdir d; echo x | git -C d -c a.b=c commit -qn --allow-empty -F -", app+"x"+ana)
	r.wantLast("! GIT_EDITOR=true git commit -q --allow-empty 2>/dev/null", app+"x"+ana)

	speaks(forge.Author{Name: "$(Ben)\nname <x>", Email: "ben@x"}, nil)
	r.wantLast("git commit -q --allow-empty --amend --no-edit", app+"x"+ana+ben)
	speaks(forge.Author{Name: "Ana", Email: "ana@x"}, nil)
	r.wantLast("git commit -q --allow-empty --amend --no-edit", app+"x"+ana+ben)

	// The hooks are where husky puts them.
	r.wantLast(`mkdir hooks; printf '#!/bin/sh\necho hooked $(git config core.hooksPath)' > hooks/pre-commit
		chmod +x hooks/*; git config core.hooksPath hooks; add three; git config --unset core.hooksPath`,
		"hooked hooks "+app+"three"+ana)
	r.wantLast("git checkout -q -b side trunk; add four; git merge -q -m merged parley/c1", app+"merged")

	// This git has no --trailer.
	r.wantLast(`mkdir ../old; printf '#!/bin/sh\ncase $* in version) echo git version 2.31.1;; *--trailer*) exit 129;;
		*) exec /usr/bin/git "$@";; esac' > ../old/git; chmod +x ../old/git; PATH=`+bin+`:$PWD/../old:/usr/bin add old`,
		app+"old")

	speaks(forge.Author{}, nil)
	r.wantLast("add five", app+"five")
	speaks(forge.Author{}, errors.New("the forge is down"))
	const usual = "echo@parley.invalid echo@parley.invalid "
	r.wantLast("add six 2>&1 | grep -o reset-author", "reset-author "+usual+"six")
	r.revoke()
	r.wantLast("add seven", usual+"seven")
}

func TestCOMMIT2NoNameLeavesItsLine(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("a@ <>\n\r\x00\u2028\u0085é")))
	rapid.Check(t, func(t *rapid.T) {
		name, email, _ := forCommit(forge.Author{Name: text.Draw(t, "name"), Email: text.Draw(t, "email")})
		if strings.Trim(name, "a@é ") != "" || strings.Trim(email, "a@é") != "" {
			t.Fatalf("got %q and %q", name, email)
		}
	})
}
