package forge

import (
	"fmt"
	"strings"

	"parley/internal/domain/chat"
)

// String names the lines, as in "main.go, lines 10 to 30".
func (l Lines) String() string {
	var lines string
	switch {
	case l.Last == 0:
		return l.Path + ", the whole file"
	case l.First == 0 || l.First == l.Last:
		lines = fmt.Sprint("line ", l.Last)
	default:
		lines = fmt.Sprintf("lines %d to %d", l.First, l.Last)
	}
	if l.Old {
		lines += " of the file before the change"
	}
	return l.Path + ", " + lines
}

// Where names a comment's lines, and says if they are outdated or its thread is resolved.
func (c Comment) Where() string {
	where := c.Lines.String()
	if c.Outdated && c.Lines.Last == 0 {
		where += " (outdated)"
	} else if c.Outdated {
		where += " (outdated: those are the original lines, which have changed since)"
	}
	if c.Resolved {
		where += " (resolved)"
	}
	return where
}

// maxHunk is how much of a comment's hunk is given. The comment is on the hunk's last lines.
const maxHunk = 4000

// hunkContext is how many lines are given above a comment's own.
const hunkContext = 7

func (c Comment) shownHunk() string {
	lines := strings.Split(c.Hunk, "\n")
	// Removed lines may stand between the lines of a range.
	keep := 2*max(c.Lines.Last-c.Lines.First, 0) + 1 + hunkContext
	return chat.ClipStart(strings.Join(lines[max(len(lines)-keep, 0):], "\n"), maxHunk)
}

// About says what a comment on lines or a review refers to. It is empty for a comment on a timeline.
func (c Comment) About() string {
	switch {
	case c.Lines.Path != "" && c.Hunk == "":
		return "It is a review comment on " + c.Where() + "."
	case c.Lines.Path != "":
		return "It is a review comment on " + c.Where() + ":\n" + c.shownHunk()
	case c.Verdict == Approved:
		return "It is a review that approves the pull request."
	case c.Verdict == ChangesRequested:
		return "It is a review that asks for changes."
	}
	return ""
}
