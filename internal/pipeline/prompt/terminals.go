package prompt

import "strings"

// Terminals names the people who have a terminal in the sandbox, and those who have had one since the last turn.
func (p *Builder) Terminals(present, gone []string) {
	var note strings.Builder
	if len(present) > 0 {
		note.WriteString("These people have a terminal open in your sandbox: " + strings.Join(present, ", ") + ". ")
	}
	if len(gone) > 0 {
		note.WriteString("These people have used a terminal in your sandbox: " + strings.Join(gone, ", ") + ". ")
	}
	if note.Len() > 0 {
		p.note(note.String() + "The working tree may have changes that are not yours. " +
			"Read a file again before you edit it, and keep their work.")
	}
}
