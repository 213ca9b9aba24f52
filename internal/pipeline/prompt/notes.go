package prompt

import (
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/note"
)

// maxNoteLabel bounds a name on a note's line.
const maxNoteLabel = 80

// Remembered adds the notes that hold in a thread, as far as they fit note.MaxInPrompt, and counts the rest.
func (p *Builder) Remembered(all []note.Note) (leftOut int) {
	if len(all) == 0 {
		p.b.WriteString(fence("remembered", "", "There are no notes here now. Any that you were given no longer hold."))
		return 0
	}
	var list strings.Builder
	for _, n := range all {
		line := inert(noteLine(n))
		if list.Len()+len(line) > note.MaxInPrompt {
			leftOut++
			continue
		}
		list.WriteString(line)
	}
	p.b.WriteString(fence("remembered", "", list.String()))
	if leftOut > 0 {
		p.note(fmt.Sprintf("%d more notes did not fit.", leftOut))
	}
	return leftOut
}

func noteLine(n note.Note) string {
	about := "this channel"
	switch n.Kind {
	case note.Personal:
		about = "this person"
	case note.Repository:
		about = n.Name
	case note.Channel:
	}
	label := func(name string) string { return chat.Clip(chat.Visible(name), maxNoteLabel) }
	return fmt.Sprintf("- [%s, for %s, by %s] %s\n", n.ID, label(about), label(n.Author.Shown()), n.Text)
}
