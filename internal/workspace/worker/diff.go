package worker

import (
	"context"
	"io"
	"net/http"

	"parley/internal/gateway/git"
	"parley/internal/workspace/sandbox"
)

// MaxDiff is how much of a diff is read.
const MaxDiff = 256 << 10

// diffScript compares each repository with where its branch began, and a tree that has none with nothing.
const diffScript = `shopt -s nullglob
[ -e .git ] && repos=(.git) || repos=(*/.git)
[ ${#repos[@]} -gt 0 ] || { git init --quiet || exit; repos=(.git); }
# Without git-lfs, a large file cannot be compared with its pointer.
command -v git-lfs >/dev/null || paths=(':(exclude,attr:filter=lfs)')
for repo in "${repos[@]}"; do (
	cd "./${repo%.git}" && git add --all --intent-to-add 2>/dev/null
	base=$(git merge-base HEAD origin/HEAD 2>/dev/null || git hash-object -t tree /dev/null)
	git -c core.quotePath=false diff --no-renames --no-color --no-ext-diff --no-textconv \
		--src-prefix="a/${repo%.git}" --dst-prefix="b/${repo%.git}" "$base" -- "${paths[@]}"
) done`

// Diff runs git on a copy of a working tree, in a sandbox that reaches nothing. The copy is changed.
// lower is the base's folder if the copy is an upper layer.
func (l *Launcher) Diff(ctx context.Context, dir, lower string) (string, error) {
	spec := sandbox.Spec{Dir: dir, Base: lower, Gateway: http.NotFoundHandler(), Limits: sandbox.DefaultLimits}
	box, err := l.Sandbox.Open(ctx, spec)
	if err != nil {
		return "", err
	}
	defer box.Close()
	command := sandbox.Command{Program: "/bin/bash", Args: []string{"-c", diffScript}, Env: git.OfflineEnvironment()}
	p, err := box.Start(ctx, command)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	diff, err := io.ReadAll(io.LimitReader(p.Stdout(), MaxDiff))
	if err != nil || len(diff) == MaxDiff {
		return string(diff), err
	}
	return string(diff), p.Wait()
}
