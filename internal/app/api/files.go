package api

import (
	"context"
	"io"
	"mime"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/domain/chat"
)

type fileRequest struct {
	ID   chat.ConversationID `path:"id"`
	File string              `path:"file"`
}

func (s *Server) file(ctx context.Context, in *fileRequest) (*huma.StreamResponse, error) {
	content, name, err := s.ops.File(ctx, caller(ctx), in.ID, in.File)
	if err != nil {
		return nil, s.problem(err)
	}
	return &huma.StreamResponse{Body: func(call huma.Context) {
		defer content.Close()
		call.SetHeader("Content-Type", "application/octet-stream")
		call.SetHeader("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
		_, _ = io.Copy(call.BodyWriter(), content) // it fails when the reader has left
	}}, nil
}
