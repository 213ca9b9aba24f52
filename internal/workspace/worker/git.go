package worker

import (
	"context"
	"path"
	"slices"
	"strings"

	"parley/internal/gateway/git"
	"parley/internal/workspace/sandbox"
)

// wrapperFolder is in the Turn place, which is read-only inside and is in no snapshot or base.
const wrapperFolder = ".bin"

// installGitWrapper has the sandbox's git ask the gateway whose each commit is.
func (w *Worker) installGitWrapper(ctx context.Context) error {
	w.wrapsGit = true
	return w.Box.WriteProgram(ctx, sandbox.Turn, wrapperFolder+"/git", []byte(git.Wrapper))
}

// searchWrapperFirst keeps the wrapper ahead of any git that a recipe's PATH brings.
func (w *Worker) searchWrapperFirst() {
	if !w.wrapsGit {
		return
	}
	first := path.Join(w.Box.Inside().Turn, wrapperFolder)
	others := slices.DeleteFunc(strings.Split(w.Box.Getenv("PATH"), ":"), func(dir string) bool { return dir == first })
	w.Box.Setenv("PATH=" + first + ":" + strings.Join(others, ":"))
}
