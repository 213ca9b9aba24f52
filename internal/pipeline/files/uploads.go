package files

import (
	"context"
	"io"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// uploaded stands for the person in the row of an upload, which so is neither an agent's file nor one that a turn had.
const uploaded chat.PersonID = "an upload"

// ErrNoUpload refuses an id that is not of an upload which its sender can still use.
const ErrNoUpload Refusal = "an upload can be sent for an hour, to one conversation or room, by whoever made it"

// Upload keeps a file for an hour, until its owner sends it.
func (fm *Manager) Upload(
	ctx context.Context, owner chat.Identity, name string, content io.Reader,
) (store.File, error) {
	return fm.keep(ctx, store.File{Person: uploaded, Reader: owner}, time.Hour, copyFrom(name, content))
}

// FindUpload finds an upload that its owner may send to a conversation, or to a room's topic.
func FindUpload(
	ctx context.Context, q *store.Queries, owner chat.Identity, id string, to chat.ConversationID,
) (store.File, error) {
	f, err := q.GetFile(ctx, store.Text(id))
	if err != nil && !store.NotFound(err) {
		return store.File{}, err
	}
	own := err == nil && f.Person == uploaded && f.Reader == owner
	free := f.ConversationID == "" || f.ConversationID == to
	if !own || !free || f.ExpiresAt.Before(time.Now()) {
		return store.File{}, ErrNoUpload
	}
	return f, nil
}

// KeepUpload makes an upload a conversation's, so that it outlasts its message's wait and is erased with the rest.
func KeepUpload(ctx context.Context, tx *store.Tx, id string, c chat.ConversationID) error {
	return tx.MoveFile(ctx, id, c, store.At(time.Now().Add(keepFor)))
}

// uploads fetches the files that were sent to a conversation through the API.
type uploads struct {
	files        *Manager
	conversation chat.ConversationID
}

// Fetch implements surface.Fetcher.
func (u uploads) Fetch(ctx context.Context, sent chat.File, to io.Writer) (string, error) {
	f, err := u.files.Store.GetFile(ctx, store.Text(sent.Ref))
	if err != nil && !store.NotFound(err) {
		return "", err
	}
	if f.Person != uploaded || f.ConversationID != u.conversation {
		return "", &surface.Error{Fault: surface.Gone, Err: Refusal("it has expired, or cannot be fetched from here")}
	}
	content, err := u.files.Open(ctx, f)
	if err != nil {
		return "", err
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return f.Name, err
}
