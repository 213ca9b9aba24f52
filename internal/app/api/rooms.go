package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
)

type (
	postsRequest struct {
		Room   string    `path:"room"`
		Thread string    `query:"thread" doc:"The post whose sub-thread to read, in place of the main line."`
		Before time.Time `query:"before" doc:"The earlier of the page after."`
	}
	postRequest struct {
		Room string `path:"room"`
		Key  string `header:"Idempotency-Key" maxLength:"255"`
		Body resource.NewPost
	}
	roomFileRequest struct {
		Room string `path:"room"`
		Post string `path:"post"`
		File string `path:"file"`
	}
)

func (s *Server) roomRoutes(api huma.API) {
	op := operation("rooms", "GET /v1/rooms", "List the rooms that the caller can read", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (resource.Rooms, error) {
		return s.ops.Rooms.ListRooms(ctx, by)
	})

	op = operation("posts", "GET /v1/rooms/{room}/posts", "Read a room's newest 50 posts, or earlier ones", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *postsRequest) (resource.Posts, error) {
		return s.ops.Rooms.ReadRoom(ctx, by, in.Room, in.Thread, in.Before)
	})

	op = operation("post", "POST /v1/rooms/{room}/posts", "Post in a room, as the token's user",
		resource.Write, resource.Read)
	op.DefaultStatus = http.StatusCreated
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *postRequest) (resource.Post, error) {
		return s.ops.Rooms.PostInRoom(ctx, by, in.Room, in.Key, in.Body)
	})

	op = operation("room-file", "GET /v1/rooms/{room}/posts/{post}/files/{file}", "Download a file of a post",
		resource.Read)
	op.Responses = success("application/octet-stream", "The file.", nil)
	huma.Register(api, op, func(ctx context.Context, in *roomFileRequest) (*huma.StreamResponse, error) {
		return s.download(s.ops.Rooms.RoomFile(ctx, caller(ctx), in.Room, in.Post, in.File))
	})
}
