package ops

import (
	"context"
	"os"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// File opens what an agent attached to an answer.
func (s *Service) File(
	ctx context.Context, by Caller, conversation chat.ConversationID, id string,
) (content *os.File, name string, err error) {
	if _, err := s.Access.readable(ctx, by, conversation); err != nil {
		return nil, "", err
	}
	own, err := s.Access.identities(ctx, by)
	if err != nil {
		return nil, "", err
	}
	f, err := s.Store.GetFile(ctx, store.Text(id))
	if err != nil && !store.NotFound(err) {
		return nil, "", err
	}
	attachedHere := err == nil && f.ConversationID == conversation && f.Person == ""
	readable := f.Reader == "" || slices.Contains(own, f.Reader)
	if !attachedHere || !readable {
		return nil, "", refuse(NotFound, "that conversation has no such file; files are kept for 7 days")
	}
	content, err = s.Files.Open(ctx, f)
	return content, f.Name, err
}
