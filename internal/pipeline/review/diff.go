package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/diff"
	"parley/internal/domain/forge"
)

// shownLines has the hunks of some of a pull request's files, by path.
type shownLines map[string][]hunk

// hunk has the lines that one hunk shows of a file, as it was and as it is.
type hunk struct{ old, new span }

// span is count lines, from first on.
type span struct{ first, count int }

// add takes the next line's number, which is 0 for a line of the other side.
func (s *span) add(number int) {
	if number > 0 {
		s.first = cmp.Or(s.first, number)
		s.count++
	}
}

func (s *span) has(l forge.Lines) bool { return s.first <= l.First && l.Last < s.first+s.count }

// has reports whether one hunk shows all of some lines, which is what a forge asks of a comment.
func (d shownLines) has(l forge.Lines) bool {
	return l.First > 0 && slices.ContainsFunc(d[l.Path], func(h hunk) bool {
		if l.Old {
			return h.old.has(l)
		}
		return h.new.has(l)
	})
}

// readDiff finds the hunks of the files that have comments. It holds one page of files at a time.
func readDiff(ctx context.Context, host Forge, pull forge.Item, comments []forge.NewComment) (shownLines, error) {
	wanted := map[string]bool{}
	for _, c := range comments {
		wanted[c.Lines.Path] = true
	}
	found := shownLines{}
	for page := 1; len(found) < len(wanted); page++ {
		files, err := host.Files(ctx, pull, page)
		if err != nil {
			return nil, err
		}
		for _, f := range files.Items {
			if wanted[f.Path] {
				found[f.Path] = hunksOf(f.Patch)
			}
		}
		if !files.More {
			break
		}
	}
	return found, nil
}

// hunksOf counts each hunk's lines and does not trust its heading, since a forge may have cut the patch.
func hunksOf(patch string) (hunks []hunk) {
	for _, line := range (diff.File{Hunks: patch}).Lines() {
		if line.Kind == diff.Heading {
			hunks = append(hunks, hunk{})
		} else if len(hunks) > 0 {
			last := &hunks[len(hunks)-1]
			last.old.add(line.Old)
			last.new.add(line.New)
		}
	}
	return hunks
}

// Numbered puts before each line of a patch the number by which a comment names it: the new one, or for a removed line
// the old one.
func Numbered(patch string) string {
	var out strings.Builder
	texts := slices.Collect(strings.Lines(patch))
	for i, line := range (diff.File{Hunks: patch}).Lines() {
		if number := cmp.Or(line.New, line.Old); number > 0 {
			fmt.Fprint(&out, number, " ")
		}
		out.WriteString(texts[i])
	}
	return out.String()
}
