package api

import (
	"context"
	"io"
	"mime"
	"net/http"
	"os"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

type fileRequest struct {
	ID   chat.ConversationID `path:"id"`
	File string              `path:"file"`
}

func (s *Server) file(ctx context.Context, in *fileRequest) (*huma.StreamResponse, error) {
	content, name, err := s.ops.File(ctx, caller(ctx), in.ID, in.File)
	return s.download(content, name, err)
}

// download sends a file, unless err says that it could not be had.
func (s *Server) download(content *os.File, name string, err error) (*huma.StreamResponse, error) {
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

// uploadFor is how long a file may take to arrive.
const uploadFor = 10 * time.Minute

type uploadRequest struct {
	Name    string `query:"name" maxLength:"1000" doc:"The file's name. It is needed."`
	content io.Reader
}

// Resolve takes the body as a stream, so that it is not held in memory.
func (in *uploadRequest) Resolve(call huma.Context) []error {
	r, w := humago.Unwrap(call)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadFor)) // not every writer has one
	in.content = r.Body
	return nil
}

func (s *Server) uploadRoute(api huma.API) {
	op := operation("upload", "POST /v1/files", "Upload a file, to send with a message or a post", resource.Write)
	op.DefaultStatus = http.StatusCreated
	op.RequestBody = &huma.RequestBody{
		Description: "The file, of up to 25 MiB.",
		Content:     map[string]*huma.MediaType{"application/octet-stream": {}},
	}
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *uploadRequest) (resource.Attachment, error) {
		return s.ops.Upload(ctx, by, in.Name, in.content)
	})
}
