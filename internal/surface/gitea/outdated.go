package gitea

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"parley/internal/domain/forge"
)

// markOutdated marks the comments whose line has changed, which the API does not say. As on the server's pages, a line
// has changed when another stands at its number. A hunk ends in its comment's line, or in one end of its range.
func (a *App) markOutdated(ctx context.Context, t thread, posts []post) error {
	byPath := map[string][]*post{}
	for i, p := range posts {
		if p.Hunk != "" && p.Lines.Last > 0 && !p.Lines.Old {
			byPath[p.Lines.Path] = append(byPath[p.Lines.Path], &posts[i])
		}
	}
	if len(byPath) == 0 {
		return nil
	}
	pull, err := a.pull(ctx, t.repo, t.issue.Index)
	if err != nil {
		return err
	}
	for path, onFile := range byPath {
		lines := map[int]string{}
		for _, p := range onFile {
			lines[p.Lines.First] = ""
			lines[p.Lines.Last] = ""
		}
		count, err := a.readLines(ctx, t.repo, pull.Head.Sha, path, lines)
		if err != nil {
			return err
		}
		for _, p := range onFile {
			stands := endsIn(p.Comment, lines[p.Lines.Last]) || endsIn(p.Comment, lines[p.Lines.First])
			p.Outdated = p.Lines.Last > count || !stands
		}
	}
	return nil
}

// readLines fills in the lines of a file whose numbers are in wanted, and counts all its lines.
func (a *App) readLines(ctx context.Context, r repo, commit, path string, wanted map[int]string) (int, error) {
	file := url.URL{Path: r.path("/raw/%s", path), RawQuery: "ref=" + url.QueryEscape(commit)}
	resp, err := a.download(ctx, file.String())
	if statusOf(err) == http.StatusNotFound {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	reader := bufio.NewReaderSize(io.LimitReader(resp.Body, maxCompared), maxLine)
	for count := 0; ; count++ {
		line, err := nextLine(reader)
		if errors.Is(err, io.EOF) {
			return count, nil
		}
		if err != nil {
			return count, err
		}
		if _, ok := wanted[count+1]; ok {
			wanted[count+1] = line.text
		}
	}
}

// maxCompared is how much of a file is read to find its lines.
const maxCompared = 8 << 20

// endsIn reports whether a comment's hunk ends in a line. A hunk that was cut within that line cannot tell.
func endsIn(c forge.Comment, line string) bool {
	hunk, _, _ := strings.Cut(strings.TrimSuffix(c.Hunk, "\n"), "\n\\ No newline")
	start := strings.LastIndexByte(hunk, '\n')
	if start < 0 {
		return true
	}
	marked := hunk[start+1:]
	return marked != "" && strings.TrimRight(marked[1:], "\r") == strings.TrimRight(line, "\r")
}
