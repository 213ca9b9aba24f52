package forgeread

import (
	"context"
	"fmt"
	"strings"

	"parley/internal/domain/forge"
	"parley/internal/pipeline/review"
)

const (
	sayNoFiles    = "It changes no such file."
	sayMostListed = "The forge lists 3,000 files at most, so there may be more. Use git."
	sayNumbers    = "The number before a line of a diff is its number in the file: after the change, or for a removed " +
		"line before it."
)

// maxListed is how many of a pull request's files GitHub lists. It gives no sign that there are more.
const maxListed = 3000

// Files lists the changed files at a path or below it.
func (r Reader) Files(ctx context.Context, path, from string) (Piece, error) {
	return r.filesAt(ctx, path, from, r.fileLine)
}

// Diff gives the changes to the files at a path or below it.
func (r Reader) Diff(ctx context.Context, path, from string) (Piece, error) {
	p, err := r.filesAt(ctx, path, from, r.fileDiff)
	if p.Text != "" && from == "" {
		p.Notes = append([]string{sayNumbers}, p.Notes...)
	}
	return p, err
}

func (r Reader) filesAt(ctx context.Context, path, from string, write func(forge.File) string) (Piece, error) {
	endsAtLimit := false
	files := pages[forge.File](func(ctx context.Context, number int) (forge.Page[forge.File], error) {
		page, err := r.Forge.Files(ctx, r.Item, number)
		endsAtLimit = !page.More && number*len(page.Items) == maxListed
		return page, err
	})
	path = strings.Trim(strings.TrimPrefix(path, "./"), "/")
	p, err := piece(ctx, from, sayNoFiles, files.written(func(_ context.Context, f forge.File) string {
		if path == "" || path == "." || path == f.OldPath || strings.HasPrefix(f.Path+"/", path+"/") {
			return write(f)
		}
		return ""
	}))
	if endsAtLimit {
		p.Notes = append(p.Notes, sayMostListed)
	}
	return p, err
}

func (r Reader) fileLine(f forge.File) string {
	status := r.line(f.Status)
	if f.OldPath != "" {
		status += " from " + r.line(f.OldPath)
	}
	return fmt.Sprintf("%s (%s, +%d -%d)\n", r.line(f.Path), status, f.Added, f.Removed)
}

func (r Reader) fileDiff(f forge.File) string {
	patch := r.Masker.MaskInput(review.Numbered(f.Patch))
	if patch == "" {
		patch = "[The forge shows no lines: the file is binary, too large or only moved. Use git.]"
	}
	return "File " + r.fileLine(f) + strings.TrimSuffix(patch, "\n") + "\n\n"
}
