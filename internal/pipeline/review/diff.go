package review

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"parley/internal/domain/forge"
)

// diff has the hunks of some of a pull request's files, by path.
type diff map[string][]hunk

// hunk has the lines that one hunk shows of a file, as it was and as it is.
type hunk struct{ old, new span }

// span is count lines, from first on.
type span struct{ first, count int }

func (s span) has(l forge.Lines) bool { return s.first <= l.First && l.Last < s.first+s.count }

// has reports whether one hunk shows all of some lines, which is what a forge asks of a comment.
func (d diff) has(l forge.Lines) bool {
	return l.First > 0 && slices.ContainsFunc(d[l.Path], func(h hunk) bool {
		if l.Old {
			return h.old.has(l)
		}
		return h.new.has(l)
	})
}

// readDiff finds the hunks of the files that have comments. It holds one page of files at a time.
func readDiff(ctx context.Context, host Forge, pull forge.Item, comments []forge.NewComment) (diff, error) {
	wanted := map[string]bool{}
	for _, c := range comments {
		wanted[c.Lines.Path] = true
	}
	found := diff{}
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

var hunkHeader = regexp.MustCompile(`^@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@`)

// hunksOf counts each hunk's lines and does not trust its header, since a forge may have cut the patch.
func hunksOf(patch string) (hunks []hunk) {
	for line := range strings.Lines(patch) {
		if header := hunkHeader.FindStringSubmatch(line); header != nil {
			oldFirst, _ := strconv.Atoi(header[1]) // the pattern takes only digits
			newFirst, _ := strconv.Atoi(header[2])
			hunks = append(hunks, hunk{old: span{first: oldFirst}, new: span{first: newFirst}})
			continue
		}
		if len(hunks) == 0 {
			continue
		}
		last := &hunks[len(hunks)-1]
		if line[0] == ' ' || line[0] == '-' {
			last.old.count++
		}
		if line[0] == ' ' || line[0] == '+' {
			last.new.count++
		}
	}
	return hunks
}
