package image

import (
	"errors"
	"os"
	"runtime"
	"slices"
)

// glibcLoader starts the agents' programs, which are built for glibc.
var glibcLoader = map[string]string{"amd64": "/lib64/ld-linux-x86-64.so.2", "arm64": "/lib/ld-linux-aarch64.so.1"}

// checkUsable says what an image's root lacks for running agents.
func checkUsable(r Request) error {
	root, err := os.OpenRoot(r.root())
	if err != nil {
		return err
	}
	defer root.Close()
	t := tree{Root: root}
	switch {
	case !t.hasProgram(glibcLoader[runtime.GOARCH]):
		return errors.New("it has no glibc for " + runtime.GOARCH + ", which the agents' programs need, and which " +
			"Alpine lacks; use an image that is based on Debian or Ubuntu")
	case !t.hasProgram("/bin/bash"):
		return errors.New("it has no /bin/bash; add bash to `packages`, or use an image that has it")
	case r.NeedsGit && !slices.ContainsFunc([]string{"/usr/bin/git", "/usr/local/bin/git", "/bin/git"}, t.hasProgram):
		return errors.New("it has no git, which repositories need; add git to `packages`, or use an image that has it")
	default:
		return nil
	}
}
