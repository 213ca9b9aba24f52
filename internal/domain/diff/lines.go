package diff

import (
	"regexp"
	"strconv"
	"strings"
)

// Kind is a line's first character in a patch.
type Kind byte

// NoBreak follows a file's last line if that has no line break.
const (
	Same     Kind = ' '
	Inserted Kind = '+'
	Removed  Kind = '-'
	Heading  Kind = '@'
	NoBreak  Kind = '\\'
)

// Line is one line of a file's hunks.
type Line struct {
	Kind Kind
	// Old and New are its numbers before and after the change, or 0 where it has none.
	Old, New int
	Text     string
}

var heading = regexp.MustCompile(`^@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@`)

// Lines numbers the hunks' lines.
func (f File) Lines() (lines []Line) {
	var before, after int
	for text := range strings.Lines(f.Hunks) {
		line := Line{Kind: Kind(text[0]), Text: strings.TrimRight(text[1:], "\r\n")}
		switch line.Kind {
		case Heading:
			line.Text = "@" + line.Text
			if starts := heading.FindStringSubmatch(text); starts != nil {
				before, _ = strconv.Atoi(starts[1])
				after, _ = strconv.Atoi(starts[2])
			}
		case Removed:
			line.Old = before
			before++
		case Inserted:
			line.New = after
			after++
		case Same:
			line.Old, line.New = before, after
			before++
			after++
		}
		lines = append(lines, line)
	}
	return lines
}
