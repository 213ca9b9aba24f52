package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Tip is where work on a repository starts. Its JSON is stored.
type Tip struct {
	// Branch is empty if work starts from a tag, or from a HEAD that is on no branch.
	Branch string `json:"branch"`
	// Commit is empty for a repository that has none yet.
	Commit string `json:"commit"`
	// Refs changes whenever any branch or tag does.
	Refs string `json:"refs"`
}

// ErrNoStart means that a repository can be read, and lacks the branch that work starts from.
var ErrNoStart = errors.New("the branch to start from is not there")

// Tip asks a repository's host where work starts, and brings the mirror there.
func (m *Mirrors) Tip(ctx context.Context, r Repo) (Tip, error) {
	refreshed, _, err := m.refreshStart(ctx, r)
	if err != nil {
		return Tip{}, err
	}
	return refreshed.tip(ctx)
}

// KnownTip is Tip as of the mirror's last refresh. It fails if there has been none.
func (m *Mirrors) KnownTip(ctx context.Context, r Repo) (Tip, error) {
	known := m.of(r)
	m.markUsed(known)
	return known.tip(ctx)
}

func (m mirror) tip(ctx context.Context) (Tip, error) {
	m.Head = ""
	r := m.Repo
	all, err := m.refs(ctx)
	if err != nil || len(all) == 0 {
		return Tip{}, err
	}
	start := "HEAD"
	switch {
	case all[heads+r.Branch] != "":
		return Tip{Branch: r.Branch, Commit: all[heads+r.Branch], Refs: all.digest()}, nil
	case r.Branch != "":
		start = "refs/tags/" + r.Branch
	}
	listed, err := output(m.command(ctx, "rev-parse", start+"^{commit}", "--symbolic-full-name", start))
	if ctx.Err() != nil {
		return Tip{}, ctx.Err()
	}
	if err != nil && r.Branch == "" {
		return Tip{}, fmt.Errorf("%w: it has no default branch; set one with `branch`", ErrNoStart)
	}
	if err != nil {
		return Tip{}, fmt.Errorf("%w: it has no branch %s", ErrNoStart, r.Branch)
	}
	commit, name, _ := strings.Cut(strings.TrimSpace(listed), "\n")
	tip := Tip{Commit: commit, Refs: all.digest()}
	if branch, isBranch := strings.CutPrefix(name, heads); isBranch {
		tip.Branch = branch
	}
	return tip, nil
}

func (r refs) digest() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(r)) {
		fmt.Fprintln(sum, name, r[name])
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}

// ReadFile gives up to limit bytes of a file in a commit that the mirror has. Links within the commit are followed.
// It fails with fs.ErrNotExist unless the path leads to a file.
func (m *Mirrors) ReadFile(ctx context.Context, r Repo, commit, path string, limit int64) ([]byte, error) {
	mirror := m.forReading(r)
	found, err := mirror.feed(ctx, []string{commit + ":" + path}, "cat-file", "--batch-check", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(found)
	if len(fields) != 3 || fields[1] != "blob" {
		return nil, fs.ErrNotExist
	}
	return mirror.readStart(ctx, limit, "cat-file", "blob", fields[0])
}

// Change is a path that differs between two commits.
type Change struct {
	Path      string
	Submodule bool
}

// Changed compares two commits that the mirror has.
func (m *Mirrors) Changed(ctx context.Context, r Repo, from, to string) (all []Change, _ error) {
	args := []string{"diff-tree", "-r", "-z", "--raw", "--no-renames", "--end-of-options", from, to}
	listed, err := output(m.forReading(r).command(ctx, args...))
	if err != nil {
		return nil, err
	}
	// Each change is its two modes with its ids, and then its path.
	fields := strings.FieldsFunc(listed, func(char rune) bool { return char == 0 })
	for i := 0; i+1 < len(fields); i += 2 {
		modes := strings.Fields(strings.TrimPrefix(fields[i], ":"))
		all = append(all, Change{Path: fields[i+1], Submodule: slices.Contains(modes, "160000")})
	}
	return all, nil
}

// Descends reports whether from is in the history of to. It takes that for granted while the mirror has only tips.
func (m *Mirrors) Descends(ctx context.Context, r Repo, from, to string) bool {
	whole := m.of(r)
	if !whole.exists() {
		return true
	}
	return whole.command(ctx, "merge-base", "--is-ancestor", "--end-of-options", from, to).Run() == nil
}

// readStart runs git, and ends it once it has printed limit bytes.
func (m mirror) readStart(ctx context.Context, limit int64, args ...string) ([]byte, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := m.command(ctx, args...)
	printed, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	start, err := io.ReadAll(io.LimitReader(printed, limit))
	if err == nil && int64(len(start)) < limit {
		return start, cmd.Wait()
	}
	stop()
	_ = cmd.Wait() // git was told to end
	return start, err
}
