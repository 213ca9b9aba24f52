package surface

import (
	"cmp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

// Escape makes plain text stay text in Markdown.
func Escape(text string) string { return markdown.Escape(text) }

// Quiet keeps Markdown from notifying anyone, loading an image or hiding text. Code is left as it is.
func Quiet(text string) string { return markdown.Quiet(text) }

// Title keeps the title of an issue or a pull request from notifying anyone.
func Title(text string) string { return markdown.QuietTitle(text) }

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
func Literal(text string) string { return markdown.Literal(text) }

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
