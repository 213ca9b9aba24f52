package scenario

import (
	"context"
	"io/fs"

	"parley/internal/gateway/git"
)

// stillSources stands in for the repositories' hosts. Each repository has one commit, with no files.
type stillSources struct{}

func (stillSources) Tip(context.Context, git.Repo) (git.Tip, error) {
	return git.Tip{Branch: "main", Commit: "1111111111111111111111111111111111111111"}, nil
}

func (s stillSources) KnownTip(ctx context.Context, r git.Repo) (git.Tip, error) {
	return s.Tip(ctx, r)
}

func (stillSources) ReadFile(context.Context, git.Repo, string, string, int64) ([]byte, error) {
	return nil, fs.ErrNotExist
}

func (stillSources) Changed(context.Context, git.Repo, string, string) ([]git.Change, error) {
	return nil, nil
}

func (stillSources) Descends(context.Context, git.Repo, string, string) bool { return true }
