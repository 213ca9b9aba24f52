package surface

import (
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

// AtName matches "@name" as a whole word, and so not in an address or a path.
var AtName = regexp.MustCompile(`(?:^|[^\pL\pN@/\\<.-])(@[\pL\pN](?:[\pL\pN._-]*[\pL\pN])?(?:/[\w-]+|\[bot\])?)`)

// wrapped matches a message that is one code span, or a code block with a mention and a command.
var wrapped = regexp.MustCompile("^(?:`([^`\n]*@[^`\n]*)`|```\\s*(<?@\\S+ +![^`]+)```)$")

// MentionResolver says whom a mention names, and whether the mention is of a group.
type MentionResolver func(mention string) (named []chat.PersonID, group bool)

// ReadText sets a message's Text, Mentions and Leading from Markdown in which pattern finds the mentions.
// A mention of a group, or of nobody, stays as it is written.
func ReadText(m *chat.Inbound, text string, pattern *regexp.Regexp, resolve MentionResolver) {
	text = strings.TrimSpace(text)
	if found := wrapped.FindStringSubmatch(text); found != nil {
		text = strings.TrimSpace(found[1] + found[2])
	}
	spans := markdown.Find(text, pattern, false)
	m.Mentions = nil
	m.Text = markdown.Replace(text, spans, func(mention string) string {
		named, group := resolve(mention)
		for _, id := range named {
			if !slices.Contains(m.Mentions, id) {
				m.Mentions = append(m.Mentions, id)
			}
		}
		if len(named) == 0 || group {
			return mention
		}
		return named[0].Mention()
	})
	m.Leading = len(m.Mentions) > 0 && strings.HasPrefix(strings.TrimLeft(m.Text, " \n*_~"), m.Mentions[0].Mention())
}

// Plain is a view as plain text, top to bottom, for a history and for searching.
func Plain(v chat.View) string {
	lines := []string{v.Body, v.Remark}
	for _, f := range slices.Concat(v.Facts...) {
		lines = append(lines, f.Name+": "+f.Value)
	}
	return strings.Join(slices.DeleteFunc(lines, func(s string) bool { return s == "" }), "\n")
}
