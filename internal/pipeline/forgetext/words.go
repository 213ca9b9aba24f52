package forgetext

import (
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/markdown"
	"parley/internal/lib/secret"
)

const (
	maxName    = 100
	maxSummary = 1000
	maxWhere   = 500
	maxHunk    = 1000
)

// Name puts a name that came from a forge, such as a check's, on one short line.
func Name(name string, masker *secret.Masker) string {
	return chat.Clip(strings.Join(strings.Fields(masker.MaskInput(Plain(name))), " "), maxName)
}

// Quoted marks each line of a text, so that none can pass for the heading of a check or of somebody's comment.
func Quoted(text string) string {
	return markdown.Quote(strings.TrimSpace(text))
}

// Check describes a check on one line, and then gives what the check says of itself.
func Check(c forge.Check, masker *secret.Masker) string {
	text := fmt.Sprintf("Check %q (id %s): %s", Name(c.Name, masker), c.ID, c.State)
	if c.Link != "" {
		text += " " + chat.Clip(masker.MaskInput(Plain(c.Link)), 300)
	}
	if summary := Quoted(masker.MaskInput(Plain(c.Summary))); summary != "" {
		text += "\n" + chat.Clip(summary, maxSummary)
	}
	return text
}

// Comment describes a comment or a review on one line, and then gives at most limit bytes of its body. The first
// comment of a review thread comes with the end of its hunk.
func Comment(c forge.Comment, limit int, masker *secret.Masker) string {
	author := Name(c.Author.Shown(), masker)
	var text string
	switch {
	case c.Verdict != "":
		text = fmt.Sprintf("Review %s by %s (%s)", c.ID, author, c.Verdict)
	case c.Thread == "":
		text = fmt.Sprintf("Comment %s by %s", c.ID, author)
	default:
		where := chat.Clip(chat.Visible(masker.MaskInput(c.Where())), maxWhere)
		text = fmt.Sprintf("Comment %s by %s in the thread %s, on %s", c.ID, author, c.Thread, where)
	}
	if c.Hunk != "" && c.Thread == c.ID {
		text += "\n```diff\n" + chat.ClipStart(masker.MaskInput(c.Hunk), maxHunk) + "\n```"
	}
	if body := Quoted(masker.MaskInput(c.Body)); body != "" {
		text += "\n" + chat.Clip(body, limit)
	}
	return text
}
