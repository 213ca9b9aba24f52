package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

type eventsRequest struct {
	ID    chat.ConversationID `path:"id"`
	After int64               `header:"Last-Event-ID" minimum:"0"`
	// From is for clients that cannot set a header.
	From int64 `query:"after" minimum:"0" doc:"Used when there is no Last-Event-ID."`
}

func (s *Server) events(ctx context.Context, in *eventsRequest) (*huma.StreamResponse, error) {
	stream, err := s.ops.Events(ctx, caller(ctx), in.ID, cmp.Or(in.After, in.From))
	if err != nil {
		return nil, s.problem(err)
	}
	return &huma.StreamResponse{Body: func(call huma.Context) {
		defer stream.Close()
		_, w := humago.Unwrap(call)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Accel-Buffering", "no")
		// A reader that is no longer allowed hears why when it connects again.
		err := s.relay(ctx, w, stream)
		if _, refused := errors.AsType[*ops.Refusal](err); err != nil && !refused {
			s.log.Error("an event stream failed", "conversation", in.ID, "err", err)
		}
	}}, nil
}

// relay copies a stream until its reader leaves or the server closes.
func (s *Server) relay(ctx context.Context, w http.ResponseWriter, stream *ops.Stream) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()

	// A failed write shows in the flush, and means only that the reader has left.
	for http.NewResponseController(w).Flush() == nil {
		beat, stop := context.WithTimeout(ctx, resource.Heartbeat)
		events, err := stream.Next(beat)
		stop()
		if err != nil || len(events) == 0 && ctx.Err() != nil {
			return err
		}
		if err := write(w, events); err != nil {
			return err
		}
	}
	return nil
}

func write(w http.ResponseWriter, events []event.Event) error {
	if len(events) == 0 {
		renewDeadline(w)
		fmt.Fprint(w, ":\n\n")
	}
	for _, e := range events {
		data, err := json.Marshal(e)
		if err != nil {
			return err
		}
		renewDeadline(w)
		fmt.Fprintf(w, "id: %d\nevent: %s\ndata: %s\n\n", e.Seq, e.Body.Kind(), data)
	}
	return nil
}

func renewDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(resource.WriteTimeout)) // not every writer has one
}
