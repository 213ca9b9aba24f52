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
	op := operation("notes", "GET /v1/notes", "List the notes that you can read", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *notesRequest) (resource.Notes, error) {
		return s.ops.Notes.List(ctx, by, in.Words, in.After)
	})

	op = operation("add-note", "POST /v1/notes", "Save a note for your DMs, or for a repository", resource.Write)
	op.DefaultStatus = http.StatusCreated
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *addNoteRequest) (resource.Note, error) {
		return s.ops.Notes.Add(ctx, by, in.Body)
	})

	op = operation("change-note", "POST /v1/notes/{id}", "Change a note's text", resource.Write)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *changeNoteRequest) (resource.Note, error) {
		return s.ops.Notes.Change(ctx, by, in.ID, in.Body.Text)
	})

	op = operation("remove-note", "DELETE /v1/notes/{id}", "Remove a note", resource.Write)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *noteRequest) (resource.Note, error) {
		return s.ops.Notes.Remove(ctx, by, in.ID)
	})
}
