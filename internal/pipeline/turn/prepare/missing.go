package prepare

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"parley/internal/domain/event"
	"parley/internal/gateway/git"
	"parley/internal/workspace/sandbox"
)

// absence is why a tree lacks a repository that it should have. It is kept in a file in the home folder, so that !undo
// takes it back with the tree. A checkout that the agent has removed has none, and stays away.
type absence string

const (
	notMissing absence = ""
	// unfetched means that each turn tries again.
	unfetched absence = "unfetched"
	// blocked means that other files have taken its place.
	blocked absence = "blocked"
)

func absenceFile(repo git.Repo) string {
	return fmt.Sprintf(".parley/missing/%.8x", sha256.Sum256([]byte(repo.URL)))
}

func (p *Preparer) absenceOf(ctx context.Context, repo git.Repo) absence {
	why, _ := p.Workspace.Worker().Box.ReadFile(ctx, sandbox.Home, absenceFile(repo), 100)
	return absence(why)
}

func (p *Preparer) markMissing(ctx context.Context, repo git.Repo, why absence) error {
	p.mu.Lock()
	p.missing = append(p.missing, repo.URL)
	p.mu.Unlock()
	return p.Workspace.Worker().Box.WriteFile(ctx, sandbox.Home, absenceFile(repo), []byte(why))
}

func (p *Preparer) markPresent(ctx context.Context, repo git.Repo) error {
	_, err := p.unseen(ctx, event.ToolStarted{}, []string{"-c", `rm -f -- "$HOME/$0"`, absenceFile(repo)})
	return err
}

// Present leaves out of a list the repositories that this turn has found missing.
func (p *Preparer) Present(repos []git.Repo) []git.Repo {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(repos, func(repo git.Repo) bool { return slices.Contains(p.missing, repo.URL) })
}
