package review

import (
	"context"
	"fmt"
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

// readHeader gives the hunk that a line begins, with no lines yet.
func readHeader(line string) (hunk, bool) {
	header := hunkHeader.FindStringSubmatch(line)
	if header == nil {
		return hunk{}, false
	}
	oldFirst, _ := strconv.Atoi(header[1]) // the pattern takes only digits
	newFirst, _ := strconv.Atoi(header[2])
	return hunk{old: span{first: oldFirst}, new: span{first: newFirst}}, true
}

// hunksOf counts each hunk's lines and does not trust its header, since a forge may have cut the patch.
func hunksOf(patch string) (hunks []hunk) {
	for line := range strings.Lines(patch) {
		if header, ok := readHeader(line); ok {
			hunks = append(hunks, header)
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

// Numbered puts before each line of a patch the number by which a comment names it: the new one, or for a removed line
// the old one.
func Numbered(patch string) string {
	var out strings.Builder
	var oldLine, newLine int
	for line := range strings.Lines(patch) {
		header, isHeader := readHeader(line)
		switch {
		case isHeader:
			oldLine, newLine = header.old.first, header.new.first
		case line[0] == '-':
			fmt.Fprint(&out, oldLine, " ")
			oldLine++
		case line[0] == '+':
			fmt.Fprint(&out, newLine, " ")
			newLine++
		case line[0] == ' ':
			fmt.Fprint(&out, newLine, " ")
			oldLine++
			newLine++
		}
		out.WriteString(line)
	}
	return out.String()
}
