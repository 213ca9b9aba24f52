package forgeread

import (
	"context"
	"fmt"
	"strings"

	"parley/internal/domain/forge"
	"parley/internal/pipeline/review"
)

const (
	sayNoFiles = "It changes no such file."
	sayNumbers = "The number before a line of a diff is its number in the file: after the change, or for a removed " +
		"line before it."
)

// Files lists the changed files at a path or below it.
func (r Reader) Files(ctx context.Context, path, from string) (Piece, error) {
	return piece(ctx, from, sayNoFiles, r.filesAt(path, r.fileLine))
}

// Diff gives the changes to the files at a path or below it.
func (r Reader) Diff(ctx context.Context, path, from string) (Piece, error) {
	p, err := piece(ctx, from, sayNoFiles, r.filesAt(path, r.fileDiff))
	if p.Text != "" && from == "" {
		p.Notes = append([]string{sayNumbers}, p.Notes...)
	}
	return p, err
}

func (r Reader) filesAt(path string, write func(forge.File) string) list {
	path = strings.Trim(strings.TrimPrefix(path, "./"), "/")
	return of(r.Item, r.Forge.Files).written(func(_ context.Context, f forge.File) string {
		if path == "" || path == "." || path == f.OldPath || strings.HasPrefix(f.Path+"/", path+"/") {
			return write(f)
		}
		return ""
	})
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
