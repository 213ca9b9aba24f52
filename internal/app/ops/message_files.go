package ops

import (
	"context"
	"os"
	"slices"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// MessageFiles has the files that came with each of a turn's messages, as far as Parley still keeps them.
type MessageFiles map[chat.MessageID][]store.File

// addMessageFiles gives a sheet's turns the files that people sent.
func (r logReader) addMessageFiles(ctx context.Context, sheet Sheet) error {
	kept, err := r.store.FilesOf(ctx, r.id)
	if err != nil {
		return err
	}
	kept = slices.DeleteFunc(kept, func(f store.File) bool { return f.Ref == "" || !f.ExpiresAt.After(time.Now()) })
	if len(kept) == 0 {
		return nil
	}
	for _, item := range sheet.Items {
		if item.Turn == nil {
			continue
		}
		if item.Turn.MessageFiles, err = r.messageFiles(ctx, item.Turn.Turn, kept); err != nil {
			return err
		}
	}
	return nil
}

// messageFiles lists the copies that are kept, which an edit or a deletion can end.
func (r logReader) messageFiles(ctx context.Context, turn resource.Turn, kept []store.File) (MessageFiles, error) {
	inputs, err := r.store.TurnInputs(ctx, turn.ID)
	if err != nil {
		return nil, err
	}
	found := MessageFiles{}
	for _, in := range inputs {
		m := in.Message.V
		inLog := slices.ContainsFunc(turn.Messages, func(logged event.Message) bool { return logged.ID == m.ID })
		if !inLog || !r.maySeeFilesOf(m) {
			continue
		}
		for _, sent := range m.Files {
			isCopy := func(f store.File) bool { return f.Person == m.Author().ID && f.Ref == store.Text(sent.Ref) }
			if i := slices.IndexFunc(kept, isCopy); i >= 0 {
				found[m.ID] = append(found[m.ID], kept[i])
			}
		}
	}
	return found, nil
}

// maySeeFilesOf keeps an upload to its sender. On any other surface the thread's readers have seen the file.
func (r logReader) maySeeFilesOf(m chat.Inbound) bool {
	return m.Thread.Surface != chat.API || slices.Contains(r.own, m.Sender.ID.On(chat.API))
}

// MessageFile opens one of a turn's MessageFiles.
func (s *Service) MessageFile(
	ctx context.Context, by Caller, conversation chat.ConversationID, turn chat.TurnID, id string,
) (content *os.File, name string, err error) {
	r, err := s.logReader(ctx, by, conversation)
	if err != nil {
		return nil, "", err
	}
	drawn, err := r.turn(ctx, chat.TurnID(store.Text(string(turn))))
	if err != nil {
		return nil, "", err
	}
	f, found := drawn.messageFile(id)
	if !found {
		return nil, "", refuse(NotFound, "that turn has no such file; a person's last 8 files are kept for a day")
	}
	content, err = s.Files.Open(ctx, f)
	return content, f.Name, err
}

// messageFile finds nothing in a nil turn.
func (t *DrawnTurn) messageFile(id string) (store.File, bool) {
	if t == nil {
		return store.File{}, false
	}
	for _, files := range t.MessageFiles {
		if i := slices.IndexFunc(files, func(f store.File) bool { return f.ID == id }); i >= 0 {
			return files[i], true
		}
	}
	return store.File{}, false
}
