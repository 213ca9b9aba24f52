package prompt

import (
	"fmt"
	"strings"

	"parley/internal/domain/chat"
)

// Subject says which issue or pull request a message is about. hasBase is true if the working tree has the present tip
// of a pull request's base.
func (p *Builder) Subject(w chat.Work, hasBase bool) {
	var text string
	switch {
	case w.Base == "":
		text = fmt.Sprintf("This is about the issue #%d of %s. A pull request there whose description says "+
			`"Fixes #%[1]d" closes it when merged.`, w.Number, w.URL)
	case hasBase:
		text = fmt.Sprintf("This is about the pull request #%d of %s, into the branch %s. "+
			"Its changes are those of origin/%[3]s...HEAD.", w.Number, w.URL, w.Base)
	default:
		text = fmt.Sprintf("This is about the pull request #%d of %s, into the branch %s. "+
			"Fetch that branch before you compare with it, unless it has been deleted.", w.Number, w.URL, w.Base)
	}
	p.note(text)
	if w.Title != "" {
		p.b.WriteString(fence("about", "", "Its title: "+w.Title))
	}
}

// Renamed says that the thread's repository has had other addresses, if it has.
func (p *Builder) Renamed(url string, former []string) {
	if len(former) > 0 {
		p.note(url + " was renamed or transferred. It was " + strings.Join(former, ", and ") + ". Use only its new address.")
	}
}
