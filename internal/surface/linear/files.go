package linear

import (
	"context"
	"io"
	"regexp"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// maxFiles is more than a turn takes, so that the turn can say what it leaves out.
const maxFiles = 50

// address matches one anywhere, with its name if it is a link or an image. A video may be a bare address, or embedded.
var address = regexp.MustCompile(`(?:\[([^\[\]]*)\]\(<?)?(https?://[^\s()<>"\]\\]+)`)

// uploads lists the files that some Markdown shows, once each.
func (a *App) uploads(markdown string) (all []chat.File) {
	for _, found := range address.FindAllStringSubmatch(markdown, -1) {
		file := chat.File{Name: found[1], Ref: found[2]}
		listed := slices.ContainsFunc(all, func(f chat.File) bool { return f.Ref == file.Ref })
		if surface.SameOrigin(file.Ref, a.UploadsURL) && !listed && len(all) < maxFiles {
			all = append(all, file)
		}
	}
	return all
}

// Fetch implements surface.Fetcher.
func (a *App) Fetch(ctx context.Context, f chat.File, to io.Writer) (string, error) {
	if !surface.SameOrigin(f.Ref, a.UploadsURL) {
		return f.Name, surface.Refusal("it is kept outside Linear")
	}
	return f.Name, a.credentials.Download(ctx, a.env, f.Ref, to)
}
