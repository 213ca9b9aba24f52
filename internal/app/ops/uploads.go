package ops

import (
	"context"
	"errors"
	"io"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/pipeline/files"
	"parley/internal/store"
)

// Upload keeps a file that the caller is about to send to a conversation or a room.
func (s *Service) Upload(ctx context.Context, by Caller, name string, content io.Reader) (resource.Attachment, error) {
	if err := by.may(resource.Write); err != nil {
		return resource.Attachment{}, err
	}
	if name == "" {
		return resource.Attachment{}, refuse(Invalid, "give the file's name, as in ?name=report.pdf")
	}
	f, err := s.Files.Upload(ctx, by.Person.ID.On(chat.API), name, content)
	if refusal, ok := errors.AsType[files.Refusal](err); ok {
		return resource.Attachment{}, refuse(Invalid, "%s was not taken: %s", f.Name, refusal)
	}
	return resource.Attachment{ID: f.ID, Name: f.Name, Size: f.Size}, err
}

// findUploads finds the uploads that the caller wants to send to a conversation, or to a room's topic.
func findUploads(
	ctx context.Context, q *store.Queries, by Caller, to chat.ConversationID, ids []string,
) (all []store.File, _ error) {
	if len(ids) > MaxFiles {
		return nil, refuse(Invalid, "it has %d files, and the limit is %d", len(ids), MaxFiles)
	}
	for _, id := range ids {
		f, err := files.FindUpload(ctx, q, by.Person.ID.On(chat.API), id, to)
		if errors.Is(err, files.ErrNoUpload) {
			return nil, refuse(Invalid, "there is no upload %.40q to send: %s", id, err)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, f)
	}
	return all, nil
}

// keepUploads gives uploads to a conversation, and returns them as a message has them.
func keepUploads(
	ctx context.Context, tx *store.Tx, by Caller, c chat.ConversationID, ids []string,
) (sent []chat.File, _ error) {
	found, err := findUploads(ctx, tx.Queries, by, c, ids)
	if err != nil {
		return nil, err
	}
	for _, f := range found {
		if err := files.KeepUpload(ctx, tx, f.ID, c); err != nil {
			return nil, err
		}
		sent = append(sent, chat.File{Ref: f.ID, Name: f.Name, Size: f.Size})
	}
	return sent, nil
}
