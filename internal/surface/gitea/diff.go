package gitea

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

const (
	// maxPatch is the size past which a file's patch is too large to show, and maxLine the most that is kept of a line.
	maxPatch = 128 << 10
	maxLine  = maxPatch
)

// Files implements surface.Forge.
func (a *App) Files(ctx context.Context, pull forge.Item, page int) (none forge.Page[forge.File], _ error) {
	r, err := a.repoAt(ctx, pull.Repository)
	if err != nil {
		return none, surface.RefuseGone(err)
	}
	files := newPager[forge.File](a, page)
	err = a.eachFile(ctx, r, pull.Number, files.take)
	return files.Page, surface.RefuseGone(err)
}

// Paths implements surface.Completer.
func (a *App) Paths(ctx context.Context, o chat.Occurrence) (paths []string, _ error) {
	if o.Post.Work.Base == "" {
		return o.Paths, nil
	}
	at := viaOf(o.Post.Address)
	r, err := a.repoByID(ctx, at.Repo)
	if err != nil {
		return nil, err
	}
	err = a.eachFile(ctx, r, at.Number, func(f forge.File) bool {
		paths = append(paths, f.Path)
		return len(paths) < maxItems
	})
	return paths, err
}

// eachFile reads a pull request's diff as it arrives. The server's list of files has no patches.
func (a *App) eachFile(ctx context.Context, r repo, number int64, take func(forge.File) bool) error {
	resp, err := a.download(ctx, r.path("/pulls/%d.diff", number))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return readDiff(resp.Body, take)
}

// readDiff passes on each file in the output of git diff, until take returns false. The libraries for this hold a
// file's hunks whole, however large they are.
func readDiff(patch io.Reader, take func(forge.File) bool) error {
	reader := bufio.NewReaderSize(patch, maxLine)
	var file *fileDiff
	for {
		line, err := nextLine(reader)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		names, begins := strings.CutPrefix(line.text, "diff --git ")
		if file != nil && (begins || ended) && !take(file.done()) {
			return nil
		}
		switch {
		case ended:
			return nil
		case begins:
			file = &fileDiff{File: forge.File{Path: secondName(names), Status: "modified"}}
		case file != nil:
			file.add(line)
		}
	}
}

// line is a line without its end. Only the start is kept of one that is cut.
type line struct {
	text string
	cut  bool
}

func nextLine(reader *bufio.Reader) (line, error) {
	start, err := reader.ReadSlice('\n')
	read := line{text: strings.TrimSuffix(string(start), "\n")}
	for errors.Is(err, bufio.ErrBufferFull) {
		read.cut = true
		_, err = reader.ReadSlice('\n')
	}
	if err == io.EOF && len(start) > 0 {
		return read, nil
	}
	return read, err
}

// fileDiff is one file's part of a diff, while it is read.
type fileDiff struct {
	forge.File
	inHunks, tooLarge bool
	patch             strings.Builder
}

func (f *fileDiff) add(l line) {
	f.inHunks = f.inHunks || strings.HasPrefix(l.text, "@@ ")
	if !f.inHunks {
		f.addHeader(l.text)
		return
	}
	if strings.HasPrefix(l.text, "+") {
		f.Added++
	} else if strings.HasPrefix(l.text, "-") {
		f.Removed++
	}
	f.tooLarge = f.tooLarge || l.cut || f.patch.Len()+len(l.text) > maxPatch
	if !f.tooLarge {
		f.patch.WriteString(l.text + "\n")
	}
}

func (f *fileDiff) addHeader(text string) {
	if strings.HasPrefix(text, "new file mode ") {
		f.Status = "added"
	} else if strings.HasPrefix(text, "deleted file mode ") {
		f.Status = "removed"
	} else if name, ok := strings.CutPrefix(text, "rename from "); ok {
		f.Status = "renamed"
		f.OldPath = diff.Unquote(name)
	} else if name, ok := strings.CutPrefix(text, "rename to "); ok {
		f.Path = diff.Unquote(name)
	} else if name, ok := strings.CutPrefix(text, "copy to "); ok {
		f.Status = "copied"
		f.Path = diff.Unquote(name)
	}
}

func (f *fileDiff) done() forge.File {
	if !f.tooLarge {
		f.Patch = strings.TrimSuffix(f.patch.String(), "\n")
	}
	return f.File
}

// secondName reads "a/NAME b/NAME". A name may hold " b/" itself, but the two are equally long unless the file was
// moved, and then a later header has the name.
func secondName(names string) string {
	second := strings.TrimPrefix(names[len(names)/2:], " ")
	return strings.TrimPrefix(diff.Unquote(second), "b/")
}
