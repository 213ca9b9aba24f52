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
	// notifying matches what would notify someone: a name, a team, or the address of a profile.
	notifying = regexp.MustCompile(`(?i)(@|&#0*64;|&#x0*40;|&commat;|/profiles/)`)
)

// wordJoiner is invisible, and keeps a surface from recognising the mark that it is put in.
const wordJoiner = "\u2060"

// Escape makes plain text stay text in Markdown.
func Escape(text string) string { return marks.ReplaceAllString(text, `\$0`) }

// Quiet keeps Markdown from notifying anyone, loading an image or hiding text in HTML. Code is left as it is.
func Quiet(text string) string {
	text = markdown.Replace(text, markdown.Find(text, linkStart, true), func(start string) string {
		return strings.Join(strings.Split(start, ""), wordJoiner)
	})
	return markdown.Replace(text, markdown.Find(text, notifying, true), func(mark string) string {
		if path, ok := strings.CutSuffix(mark, "/"); ok {
			return path + wordJoiner + "/"
		}
		return mark + wordJoiner
	})
}

// Comment draws a view as one piece of quiet Markdown, for a surface that has nothing else.
func Comment(v chat.View) string {
	parts := []string{strings.TrimSpace(v.Label + " " + Literal(v.Note)), markdown.Closed(Quiet(v.Body))}
	if v.Asks {
		parts = append(parts, Literal(v.Remark), factList(v.Facts))
	} else {
		parts = append(parts, factList(v.Facts), Literal(v.Remark))
	}
	for _, b := range v.Buttons {
		if b.URL != "" {
			parts = append(parts, Literal(b.Label+": "+b.URL))
		}
	}
	parts = append(parts, Literal(v.Footer))
	parts = slices.DeleteFunc(parts, func(s string) bool { return s == "" })
	return strings.Join(parts, "\n\n")
}

// Literal is plain text as quiet Markdown, with its line breaks kept.
func Literal(text string) string { return Quiet(strings.ReplaceAll(Escape(text), "\n", "  \n")) }

// factList has one list item for each row.
func factList(rows [][]chat.Fact) string {
	var items []string
	for _, row := range rows {
		var cells []string
		for _, f := range row {
			name := cmp.Or(strings.TrimSpace(f.Name), "?")
			cells = append(cells, "**"+Literal(name)+"**: "+Literal(f.Value))
			if f.Warning != "" {
				cells = append(cells, "⚠ "+Literal(f.Warning))
			}
		}
		items = append(items, "- "+strings.Join(cells, " · "))
	}
	return strings.Join(items, "\n")
}
