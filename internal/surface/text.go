package surface

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

var (
	marks     = regexp.MustCompile("[\\\\`*_~|<>\\[\\]#&]")
	linkStart = regexp.MustCompile(`(<?!\[|<[a-zA-Z!/?])`)
	// loud matches what would notify someone: a name, a team, or the address of a profile.
	loud = regexp.MustCompile(`(?i)(@|&#0*64;|&#x0*40;|&commat;|/profiles/)`)
)

// Escape makes plain text stay text in Markdown.
func Escape(text string) string { return marks.ReplaceAllString(text, `\$0`) }

// Quiet keeps Markdown from notifying anyone, loading an image or hiding text in HTML. Code is left as it is.
func Quiet(text string) string {
	text = markdown.Replace(text, markdown.Find(text, linkStart, true), func(start string) string {
		return strings.Join(strings.Split(start, ""), "\u2060")
	})
	return markdown.Replace(text, markdown.Find(text, loud, true), func(mark string) string {
		return strings.Replace(strings.Replace(mark, "s/", "s\u2060/", 1)+"\u2060", "/\u2060", "/", 1)
	})
}

// Comment draws a view as one piece of quiet Markdown, for a surface that has nothing else.
func Comment(v chat.View) string {
	line := func(text string) string { return Quiet(strings.ReplaceAll(Escape(text), "\n", "  \n")) }
	var facts []string
	for _, row := range v.Facts {
		var cells []string
		for _, f := range row {
			if cells = append(cells, "**"+line(cmp.Or(strings.TrimSpace(f.Name), "?"))+"**: "+line(f.Value)); f.Warning != "" {
				cells = append(cells, "⚠ "+line(f.Warning))
			}
		}
		facts = append(facts, "- "+strings.Join(cells, " · "))
	}
	parts := []string{strings.TrimSpace(v.Label + " " + line(v.Note)), markdown.Closed(Quiet(v.Body)), strings.Join(facts, "\n"), line(v.Remark)}
	if v.Asks {
		parts[2], parts[3] = parts[3], parts[2]
	}
	for _, b := range v.Buttons {
		if b.URL != "" {
			parts = append(parts, line(b.Label+": "+b.URL))
		}
	}
	return strings.Join(slices.DeleteFunc(append(parts, line(v.Footer)), func(s string) bool { return s == "" }), "\n\n")
}
