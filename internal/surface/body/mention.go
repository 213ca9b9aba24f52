package body

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

// App is who people mention: the name that they write after "@", and the id that Parley knows it by.
type App struct {
	Login string
	ID    chat.PersonID
}

// Read sets a message's Text, Mentions and Leading from its body. A mention in a quote is left to ReadQuotes.
func (a App) Read(m *chat.Inbound, raw string) {
	m.Text = strings.TrimSpace(Shown(raw))
	m.Mentions = nil
	m.Leading = false
	if !a.MentionedIn(raw) {
		return
	}
	m.Mentions = []chat.PersonID{a.ID}
	m.Text = markdown.Replace(m.Text, markdown.Find(m.Text, surface.AtName, false), func(mention string) string {
		if strings.EqualFold(strings.TrimSuffix(mention[1:], "[bot]"), a.Login) {
			return a.ID.Mention()
		}
		return mention
	})
	m.Leading = strings.HasPrefix(strings.TrimLeft(m.Text, " \n*_~"), a.ID.Mention())
}

// MentionedIn reports whether the forge would link a mention of the app outside of quotes.
func (a App) MentionedIn(raw string) bool { return a.find(raw).outside }

// ReadQuotes follows Read, for a new post. A mention in a quote counts, unless the quote repeats another post: a reply
// that quotes a request does not make it again. The thread is read only if the app is mentioned in quotes alone.
func (a App) ReadQuotes(ctx context.Context, m *chat.Inbound, raw string, thread surface.HistoryReader) error {
	if len(m.Mentions) > 0 {
		return nil
	}
	quoted := a.find(raw).quoted
	if len(quoted) == 0 || strings.Contains(raw, fromElsewhere) {
		return nil
	}
	posts, err := thread.History(ctx, m.Address, time.Time{})
	if err != nil {
		return err
	}
	for _, post := range posts {
		text := strings.ReplaceAll(post.Text, a.ID.Mention(), "@"+a.Login)
		if post.ID == m.ID || !strings.Contains(text, "@") {
			continue
		}
		said := letters(textOf(page(text)))
		quoted = slices.DeleteFunc(quoted, func(passage string) bool { return strings.Contains(said, passage) })
	}
	if len(quoted) > 0 {
		m.Mentions = []chat.PersonID{a.ID}
	}
	return nil
}

// fromElsewhere follows the quote when a new issue is made from a comment.
const fromElsewhere = "_Originally posted by "

// letters keeps what stays the same when a forge turns a page's text back into a quote.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '@' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// mentions is where a body mentions the app.
type mentions struct {
	// pattern is the one of html-pipeline's mention filter, for one name.
	pattern *regexp.Regexp
	outside bool
	// quoted has the letters of each quoted line that has a mention.
	quoted []string
}

// maxQuoted bounds the passages that are compared with a whole thread.
const maxQuoted = 20

func (a App) find(raw string) mentions {
	if a.Login == "" || !strings.ContainsAny(raw, "@&") {
		return mentions{}
	}
	name := `(?:^|\W)@(?i:` + regexp.QuoteMeta(a.Login) + `)`
	found := mentions{pattern: regexp.MustCompile(name + `(?:\.+\W|\.*$|[^\w./-])`)}
	found.walk(page(raw), false)
	return found
}

func (f *mentions) walk(n *html.Node, inQuote bool) {
	switch n.DataAtom {
	case atom.Pre, atom.Code, atom.A:
		return
	case atom.Blockquote:
		inQuote = inQuote || !alert.MatchString(openingText(n))
	}
	if n.Type == html.TextNode {
		f.add(n.Data, inQuote)
	}
	for child := range n.ChildNodes() {
		f.walk(child, inQuote)
	}
}

func (f *mentions) add(text string, inQuote bool) {
	for line := range strings.Lines(text) {
		switch {
		case !f.pattern.MatchString(line):
		case !inQuote:
			f.outside = true
		case len(f.quoted) < maxQuoted:
			f.quoted = append(f.quoted, letters(line))
		}
	}
}

// alert matches the first line of a quote that is drawn as a box, and so holds its author's own words.
var alert = regexp.MustCompile(`(?i)^\[!(?:note|tip|important|warning|caution)\]\n`)

func openingText(n *html.Node) string {
	for child := range n.Descendants() {
		if child.Type == html.TextNode && strings.TrimSpace(child.Data) != "" {
			return child.Data
		}
	}
	return ""
}
