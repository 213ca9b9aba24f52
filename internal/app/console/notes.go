package console

import (
	"net/url"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/note"
)

func notePath(id string) string { return "/notes/" + url.PathEscape(id) }

// noteSources say how a note got its text.
var noteSources = map[note.Source]string{
	note.Command:  "with a command",
	note.Proposal: "in an agent's words",
	note.API:      "in the console or the API",
}

func listNotes(v *visit) error {
	page, err := v.Ops.Notes(v.ctx, v.by, v.value("q"), v.value("after"))
	return v.show(frame{Title: "Notes"}, notesPage(page, v.value("q"), v.by.Can(ops.Write)), err)
}

func addNote(v *visit) error {
	_, err := v.Ops.AddNote(v.ctx, v.by, resource.NewNote{Text: v.value("text"), Repository: v.value("repository")})
	return v.then("/notes", err)
}

func changeNote(v *visit) error {
	_, err := v.Ops.ChangeNote(v.ctx, v.by, v.path("note"), v.value("text"))
	return v.then("/notes", err)
}

func removeNote(v *visit) error {
	_, err := v.Ops.RemoveNote(v.ctx, v.by, v.path("note"))
	return v.then("/notes", err)
}
