package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
)

type (
	notesRequest struct {
		Words string `query:"q" maxLength:"500" doc:"A part of a note's text, of its id, or of what it belongs to."`
		After string `query:"after"`
	}
	addNoteRequest struct {
		Body resource.NewNote
	}
	noteRequest struct {
		ID string `path:"id"`
	}
	changeNoteRequest struct {
		ID   string `path:"id"`
		Body resource.NoteText
	}
)

func (s *Server) noteRoutes(api huma.API) {
	op := operation("notes", "GET /v1/notes", "List the notes that you can read", ops.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *notesRequest) (ops.Notes, error) {
		return s.ops.Notes(ctx, by, in.Words, in.After)
	})

	op = operation("add-note", "POST /v1/notes", "Save a note for your DMs, or for a repository", ops.Write)
	op.DefaultStatus = http.StatusCreated
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *addNoteRequest) (ops.Note, error) {
		return s.ops.AddNote(ctx, by, in.Body)
	})

	op = operation("change-note", "POST /v1/notes/{id}", "Change a note's text", ops.Write)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *changeNoteRequest) (ops.Note, error) {
		return s.ops.ChangeNote(ctx, by, in.ID, in.Body.Text)
	})

	op = operation("remove-note", "DELETE /v1/notes/{id}", "Remove a note", ops.Write)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *noteRequest) (ops.Note, error) {
		return s.ops.RemoveNote(ctx, by, in.ID)
	})
}
