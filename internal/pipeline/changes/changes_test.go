package changes_test

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/internal/app/cli/clone"
	"parley/internal/domain/diff"
	"parley/internal/gateway/git"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/changes"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/unconfined"
	"parley/test/gittest"
)

const (
	token   = "token-0123456789abcdef"
	keyFile = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END KEY-----"
	helpers = `set -e; add() { echo "$1" > "$1"; git add "$1"; git commit -qm "$1"; }; `
)

// tree is a working tree in a sandbox, and a repository with the branches main and develop.
type tree struct {
	*testing.T
	box          sandbox.Box
	work, remote string
}

func newTree(t *testing.T) *tree {
	t.Parallel()
	box, err := unconfined.Sandbox{}.Open(t.Context(), sandbox.Spec{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	w := &tree{T: t, box: box, work: box.Inside().Work, remote: t.TempDir()}
	w.in(w.remote, "git init -q --bare -b main")
	w.in(t.TempDir(), `git init -q -b main; git remote add origin `+w.remote+`; seq 30 > list; git add .; add first
		git push -q origin main; add earlier; git push -q origin HEAD:develop`)
	return w
}

// checkedOut begins on develop, as Parley's own checkout does.
func checkedOut(t *testing.T) *tree {
	w := newTree(t)
	w.checkOut(".")
	return w
}

func (w *tree) checkOut(dir string) {
	args := git.Repo{URL: w.remote, Dir: dir, Branch: "develop"}.WholeCheckout("parley/c1", "")
	p, err := w.box.Start(w.Context(), sandbox.Command{Program: "/bin/bash", Inside: true, Args: args})
	w.must(err)
	w.must(p.Wait())
}

func (w *tree) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *tree) in(dir, script string) string {
	w.Helper()
	who := []string{"GIT_AUTHOR_NAME=A", "GIT_COMMITTER_NAME=A", "EMAIL=a@example.com"}
	said, err := gittest.Shell(w.T, dir, helpers+script, who...)
	if err != nil {
		w.Fatalf("%s: %v: %s", script, err, said)
	}
	return said
}

func (w *tree) colleague(script string) {
	w.Helper()
	w.in(w.TempDir(), "git clone -q -b develop "+w.remote+" .; "+script+"; git push -q")
}

func (w *tree) turn(script string) changes.Found {
	w.Helper()
	w.in(w.work, script)
	found, err := changes.Compare(w.Context(), w.box, "parley/c1", secret.NewMasker(token, keyFile))
	w.must(err)
	return found
}

func listed(set diff.Set) string {
	var files []string
	for _, f := range set.Files {
		files = append(files, fmt.Sprintf("%s +%d -%d", f.Path, f.Added, f.Removed))
	}
	return strings.Join(files, ", ")
}

func (w *tree) want(found changes.Found, whole, turn string) {
	w.Helper()
	if listed(found.Whole) != whole || listed(found.Turn) != turn {
		w.Errorf("the whole is %q and the turn %q; want %q and %q", listed(found.Whole), listed(found.Turn), whole, turn)
	}
}

func TestDIFF1TheChangesAreAgainstWhereTheConversationBegan(t *testing.T) {
	w := checkedOut(t)
	w.want(w.turn("true"), "", "")
	const all = "committed +1 -0, list +1 -1, staged +1 -0, untracked +1 -0"
	w.want(w.turn(`add committed; echo s > staged; git add staged; echo u > untracked; sed -i s/^9$/nine/ list
		echo ignored >> .git/info/exclude; echo i > ignored`), all, all)
	before := w.in(w.work, "git status --porcelain; find .git -type f | sort | xargs cksum")
	w.want(w.turn("true"), all, "")
	if after := w.in(w.work, "git status --porcelain; find .git -type f | sort | xargs cksum"); after != before {
		t.Errorf("the look changed the repository from\n%s\nto\n%s", before, after)
	}
	w.want(w.turn("git add .; git commit -qm all; git push -q origin HEAD"), all, "")
	w.want(w.turn("git rm -q staged untracked committed"), "list +1 -1", "committed +0 -1, staged +0 -1, untracked +0 -1")
}

func TestDIFF1AColleaguesCommitsThatAreBroughtInDoNotShow(t *testing.T) {
	for _, bring := range []string{"merge -q origin/develop", "rebase -q origin/develop", "merge -q origin/side"} {
		t.Run(bring, func(t *testing.T) {
			w := checkedOut(t)
			w.turn("sed -i s/^3$/mine/ list; git commit -qam mine")
			w.colleague("sed -i s/^25$/theirs/ list; git add .; add theirs; git push -q origin HEAD:side")
			w.want(w.turn("git fetch -q; git "+bring+"; add more"), "list +1 -1, more +1 -0", "more +1 -0")
		})
	}
}

func TestDIFF1WorkThatHasBeenMergedStillShows(t *testing.T) {
	for name, merge := range map[string]string{
		"fast-forward": "git merge -q origin/parley/c1; add theirs",
		"merge":        "add theirs; git merge -q --no-edit origin/parley/c1",
		"squash":       "add theirs; git merge -q --squash origin/parley/c1; git commit -qm squashed",
		"rebase":       "add theirs; git cherry-pick ..origin/parley/c1",
	} {
		const work, mine = "sed -i s/^3$/mine/ list; git add .; add mine; git push -q origin HEAD", "list +1 -1, mine +1 -0"
		merge += "; sed -i s/^25$/theirs/ list; git commit -qam later"
		t.Run(name, func(t *testing.T) {
			w := checkedOut(t)
			w.turn(work)
			w.colleague(merge)
			w.want(w.turn("git fetch -q"), mine, "")
			w.want(w.turn("git reset -q --hard origin/develop"), mine, "")
			w.want(w.turn("add more"), mine+", more +1 -0", "more +1 -0")
		})
		t.Run(name+" within the turn", func(t *testing.T) {
			w := checkedOut(t)
			w.in(w.work, work)
			w.colleague(merge)
			w.want(w.turn("git fetch -q; git reset -q --hard origin/develop"), mine, mine)
		})
	}
}

func TestDIFF1ACheckoutThatHasNoRecordOfItsStartGoesByItsRemote(t *testing.T) {
	w := checkedOut(t)
	w.want(w.turn("rm .git/parley-start; add mine"), "mine +1 -0", "mine +1 -0")
}

func TestDIFF1AConflictInMidMergeShows(t *testing.T) {
	w := checkedOut(t)
	w.colleague("sed -i s/^3$/theirs/ list; git commit -qam theirs")
	found := w.turn("sed -i s/^3$/mine/ list; git commit -qam mine; git fetch -q; ! git merge -q origin/develop")
	w.want(found, "list +5 -1", "list +5 -1")
}

func TestDIFF1EachRepositoryAndTheFilesOutsideThemAreCompared(t *testing.T) {
	w := newTree(t)
	w.want(w.turn("echo 1 > note; mkdir node_modules; touch node_modules/x"), "note +1 -0", "note +1 -0")
	w.checkOut("apps/web")
	w.checkOut("lib")
	found := w.turn(`(cd apps/web; add page); echo more >> lib/list; git init -q 'new %'; echo 1 > 'new %/file'`)
	const turn = "apps/web/page +1 -0, lib/list +1 -0, new %/file +1 -0"
	w.want(found, "note +1 -0, "+turn, turn)
}

// oddWork leaves every kind of change that a patch of text can hold.
const oddWork = `git mv list 'a list'; echo 31 >> 'a list'; chmod +x first; rm earlier; ln -s first earlier
	ln -s /etc/passwd link; : > empty; printf 'no break' > ' x'
	for name in 'quo"te' $'new\nline' $'ta\tb' 'back\slash' 'naïve' $'\xff' -dash '*' ':(top)'; do
		printf 'diff --git a/x b/x\r\n--- \xe9\nparley whole x\n' > "./$name"
	done`

// digest covers each file's name, content and link, and whether it can be run.
const digest = `find . -name .git -prune -o \( -type f -o -type l \) -printf '%p %y %l\n' -o -true | LC_ALL=C sort
	find . -name .git -prune -o -type f -perm -100 -print
	find . -name .git -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 cksum`

func TestDIFF2ThePatchMakesTheSameTreeWhateverItsNamesAndModes(t *testing.T) {
	w := checkedOut(t)
	set, err := changes.Decode(changes.Encode(w.turn(oddWork).Whole))
	w.must(err)
	patch, copied := filepath.Join(t.TempDir(), "patch"), t.TempDir()
	w.must(os.WriteFile(patch, []byte(set.Patch()), 0o600))
	w.in(copied, "git clone -q -b develop "+w.remote+" .; git apply "+patch)
	if got, want := w.in(copied, digest), w.in(w.work, digest); got != want {
		t.Errorf("the patch made\n%s\nwant\n%s", got, want)
	}
	for _, want := range []string{
		`"a list" "list" renamed []`, `"first" "" modified [executable]`, `"link" "" added [symbolic link]`,
		`"new\nline" "" added []`, `"\xff" "" added []`, `"naïve" "" added []`,
	} {
		is := func(f diff.File) bool { return fmt.Sprintf("%q %q %s %v", f.Path, f.From, f.Status, f.Notes()) == want }
		if !slices.ContainsFunc(set.Files, is) {
			t.Errorf("no file is %s in %+v", want, set.Files)
		}
	}
}

func TestDIFF2BinaryAndLargeFilesAreNamedAndNotKept(t *testing.T) {
	w := checkedOut(t)
	set := w.turn(`printf '\0\1' > binary; head -c 3000000 /dev/urandom | base64 > huge; seq 150000 > long
		head -c 900000 /dev/zero | tr '\0' x > wide; echo fine > zlast`).Whole
	var got []string
	for _, f := range set.Files {
		got = append(got, fmt.Sprint(f.Path, " ", f.Binary, f.LeftOut, f.Added, len(f.Hunks)))
	}
	const want = "binary true false 0 0, huge true false 0 0, long false true 150000 0, wide false true 1 0, " +
		"zlast false false 1 20"
	if strings.Join(got, ", ") != want || !set.Incomplete() {
		t.Errorf("got %q", got)
	}
	w.in(w.box.Inside().Home, `test -z "$(find . -size +1000k)"`)
}

func TestDIFF2SecretsAreMasked(t *testing.T) {
	w := checkedOut(t)
	long := strings.Repeat("x", 66) + token
	w.turn(fmt.Sprintf("(echo %s; seq 9) > source; git add .; git commit -qm s; git push -q origin HEAD:develop", long))
	found := w.turn(fmt.Sprintf("echo 10 >> source; echo '%s' > %s.pem; echo ghp_%s > other", keyFile, token,
		strings.Repeat("a", 36)))
	patch := found.Turn.Patch()
	for _, leak := range []string{token[:8], "MIIEv", "ghp_"} {
		if strings.Contains(patch, leak) || !strings.Contains(patch, "+"+secret.Mark) {
			t.Errorf("%s is in\n%s", leak, patch)
		}
	}
	if !found.Turn.Incomplete() {
		t.Error("the patch passes for one that makes the same files")
	}
}

func (w *tree) export() *bytes.Buffer {
	export, err := changes.Pack(w.Context(), w.box)
	w.must(err)
	var archive bytes.Buffer
	w.must(export.Write(w.Context(), &archive))
	return &archive
}

func TestDIFF9ACheckoutHasEachRepositorysCommitsAndUncommittedWork(t *testing.T) {
	w := newTree(t)
	w.checkOut("app")
	w.in(w.work, `echo 1 > note; git clone -q --depth 1 -b develop file://`+w.remote+` shallow
		git init -q new; touch new/x
		cd app; add mine; printf '\0' > binary; printf '#!/bin/sh\n' > .git/hooks/post-checkout; `+oddWork)
	const state = digest + `; test ! -e .git; cd app; git log --format=%H; git branch --show-current; git remote -v
		git -C ../shallow log --format=%H`
	dir := filepath.Join(t.TempDir(), "mine")
	want := w.in(w.work, state)
	_, err := clone.Unpack(t.Context(), w.export(), dir)
	w.must(err)
	if got := w.in(dir, state); got != want {
		t.Errorf("the checkout has\n%s\nwant\n%s", got, want)
	}
	w.in(dir, "cd app; test ! -e .git/hooks/post-checkout; git fsck; git add .; git commit -qm all; git push -q")
	w.in(w.remote, "git cat-file -e parley/c1:binary")
}

func TestDIFF9AnArchiveThatIsCutOrLeadsOutsideLeavesNothing(t *testing.T) {
	w := checkedOut(t)
	outside := t.TempDir()
	w.in(w.work, "ln -s "+outside+" link")
	whole := w.export().Bytes()
	const end = 3 * 512
	then := func(c diff.Clone) []byte {
		archive := bytes.NewBuffer(slices.Clone(whole[:len(whole)-end]))
		more := tar.NewWriter(archive)
		about, _ := json.Marshal(c)
		w.must(more.WriteHeader(&tar.Header{Name: "1.json", Size: int64(len(about))}))
		_, err := more.Write(about)
		w.must(err)
		w.must(more.WriteHeader(&tar.Header{Name: "1.pack"}))
		return archive.Bytes()
	}
	id := strings.Repeat("1", 40)
	for _, c := range []struct {
		archive []byte
		want    string
	}{
		{whole[:len(whole)-end], "cut short"},
		{then(diff.Clone{Dir: "../x", Tree: id}), "no folder in the working tree"},
		{then(diff.Clone{Dir: "link/x", Tree: id}), "in the way"},
		{then(diff.Clone{Dir: ".git/hooks/x", Tree: id}), "in the way"},
		{then(diff.Clone{Dir: ".", Tree: id}), "not empty"},
		{then(diff.Clone{Dir: "x", Tree: "--index-output=y"}), "malformed"},
		{then(diff.Clone{Dir: "x", Tree: id, Origin: "ext::true"}), "no plain address"},
	} {
		parent := t.TempDir()
		_, err := clone.Unpack(t.Context(), bytes.NewReader(c.archive), filepath.Join(parent, "mine"))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		w.in(parent, `test -z "$(find . `+outside+` -mindepth 1)"`)
	}
}

func TestDIFF9LooseFilesDoNotMakeARepositoryWithTheAgentsSettings(t *testing.T) {
	w := newTree(t)
	w.in(w.work, `for dir in . inner; do
		git init -q --bare $dir; touch $dir/objects/x $dir/refs/x; git config -f $dir/config agent.chose this
	done; echo mine > _HEAD`)
	dir := filepath.Join(t.TempDir(), "mine")
	_, err := clone.Unpack(t.Context(), w.export(), dir)
	w.must(err)
	if got := w.in(dir, "git config agent.chose || git -C inner config agent.chose || true"); got != "" {
		t.Errorf("git took the agent's settings: %q", got)
	}
	w.in(dir, "grep -q mine _HEAD; grep -q ref: __HEAD; grep -q ref: inner/_HEAD")
}
