package console

import (
	"net/url"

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
	page, err := v.Ops.Notes.List(v.ctx, v.by, v.value("q"), v.value("after"))
	return v.show(frame{Title: "Notes"}, notesPage(page, v.value("q"), v.by.Can(resource.Write)), err)
}

func addNote(v *visit) error {
	_, err := v.Ops.Notes.Add(v.ctx, v.by, resource.NewNote{Text: v.value("text"), Repository: v.value("repository")})
	return v.then("/notes", err)
}

func changeNote(v *visit) error {
	_, err := v.Ops.Notes.Change(v.ctx, v.by, v.path("note"), v.value("text"))
	return v.then("/notes", err)
}

func removeNote(v *visit) error {
	_, err := v.Ops.Notes.Remove(v.ctx, v.by, v.path("note"))
	return v.then("/notes", err)
}
