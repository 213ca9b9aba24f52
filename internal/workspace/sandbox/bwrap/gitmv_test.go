package bwrap_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
)

// repositoryBase has a repository whose folder src holds each kind of file.
func repositoryBase(t *testing.T) string {
	base := newBase(t)
	onHost(t, base, `mkdir -p work/app/{src/{deep,empty,locked},docs,'two words',-dash}; cd work/app
		echo base | tee src/{a,deep/b,locked/c,ignored} docs/d 'two words/e' ./-dash/f file
		echo ignored > .gitignore; chmod 750 src/a; ln src/a src/twin; ln -s a src/link; chmod 555 src/locked
		git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first
		find src -exec touch -hd 2020-02-02 {} +
		[ $UID != 0 ] || chown -R 65534:65534 .`)
	t.Cleanup(func() { must(t, sandbox.Erase(base)) })
	return base
}

func TestBOX9GitMvOfAFolderWorksOnABase(t *testing.T) {
	spec := sandbox.Spec{Dir: t.TempDir(), Base: repositoryBase(t)}
	t.Cleanup(func() { must(t, sandbox.Erase(spec.Dir)) })
	box := sandboxtest.Open(t, boxes(t), spec)
	// Without this, the test would pass on a kernel that renames such folders by itself.
	want(t, box, "cd app; LC_ALL=C /usr/bin/git mv docs other 2>&1 | grep -c cross-device", "1")

	const describe = `find . -printf '%p %y %m %T@ %l\n' -type f -printf '%n %s\n' | sort`
	before := sandboxtest.Shell(t, box, "echo mine > app/src/deep/b; cd app/src; "+describe)
	want(t, box, "cd app; git mv src lib && cd lib && "+describe, before)
	want(t, box, "git -c core.quotePath=no -C app mv -k -- 'two words/' -dash docs && echo app/docs/*/*",
		"app/docs/-dash/f app/docs/two words/e")
	want(t, box, "cd app/docs; git mv ../docs ../manual && echo moved", "moved")
	want(t, box, `bash -lc 'cd app; mkdir ../src/new; git init -q ..; git -C .. add src; git -C .. mv src lib'; cat lib/a`,
		"base")
	must(t, box.Close())

	box = sandboxtest.Open(t, boxes(t), spec)
	want(t, box, "cd app; echo $(ls -A) $(git status --short | cut -c1-2 | sort | uniq -c)",
		".git .gitignore file lib manual 7 R 1 RM")
}

func TestBOX9NothingIsCopiedThatGitCanMoveOrWillNot(t *testing.T) {
	spec := sandbox.Spec{Dir: t.TempDir(), Base: repositoryBase(t)}
	box := sandboxtest.Open(t, boxes(t), spec)
	sandboxtest.Shell(t, box, `cd app; git mv -vn src lib; git mv --dry-run src lib; git mv . lib; git mv src file
		git log --grep mv -- src docs; git mv file docs`)
	if got := onHost(t, spec.Dir, "cd work/app; echo $(find * -type f)"); got != "docs/file" {
		t.Errorf("the box's own files are %s", got)
	}
	want(t, box, "cd app; git mv nothing lib 2>/dev/null; echo $?; echo text | git stripspace", "128\ntext")

	var disk unix.Statfs_t
	must(t, unix.Statfs(spec.Dir, &disk))
	if disk.Type != unix.BTRFS_SUPER_MAGIC { // it counts one link to every folder
		want(t, box, `cd app; mkdir new; touch new/a; git add new; inode=$(stat -c %i new/a)
			git mv new newer; test $inode = $(stat -c %i newer/a) && echo same`, "same")
	}
}

func TestBOX9AFolderThatCannotBeCopiedStaysWhole(t *testing.T) {
	base := repositoryBase(t)
	must(t, os.WriteFile(base+"/work/app/src/deep/large", make([]byte, 1<<20), 0o644))
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Base: base})
	const describe = "find . -path ./.git -prune -o -printf '%p %y\n' | sort; git status --short"
	before := sandboxtest.Shell(t, box, "cd app; "+describe)
	// The limit on a file's size stands for a full disk.
	want(t, box, "cd app; (ulimit -f 100; git mv file src docs 2>/dev/null; echo $?); "+describe, "128\n"+before)
}
