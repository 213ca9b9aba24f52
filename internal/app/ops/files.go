package ops

import (
	"context"
	"os"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// File opens what an agent attached to an answer.
func (s *Service) File(ctx context.Context, by Caller, conversation chat.ConversationID, id string) (content *os.File, name string, err error) {
	if _, err := s.readable(ctx, by, conversation); err != nil {
		return nil, "", err
	}
	own, err := s.identities(ctx, by)
	if err != nil {
		return nil, "", err
	}
	f, err := s.Store.GetFile(ctx, store.Text(id))
	if store.NotFound(err) || err == nil && (f.ConversationID != conversation || f.Person != "" || f.Reader != "" && !slices.Contains(own, f.Reader)) {
		err = refuse(NotFound, "that conversation has no such file; files are kept for 7 days")
	}
	if err == nil {
		content, err = s.Files.Open(ctx, f)
	}
	return content, f.Name, err
}
