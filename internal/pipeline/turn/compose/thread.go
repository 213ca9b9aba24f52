package compose

import (
	"context"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/prompt"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// readFor is how long a turn waits for its thread to be read before it goes on without.
	readFor = 8 * time.Second

	sayPostsLeftOut = "People from outside can write in this thread, " +
		"so the agent is not shown the posts of those whom it does not answer."
)

// threadContext gives the thread's posts that the agent has not seen, or says that they are out of reach.
func threadContext(ctx context.Context, t Turn, d *Draft) error {
	spec, first := t.Spec, t.Spec.Inputs[0].Message.V
	if t.hasDiscussion() {
		return discussion(ctx, t, d)
	}
	if spec.Surface == nil || first.Root && len(spec.Inputs) == 1 || spec.Conversation.OneShot {
		return nil
	}
	// A fresh memory has seen nothing of the thread, and is to see nothing from before !new.
	since := t.Memory.FreshAt
	if t.Remembers {
		since = t.Memory.ReadAt
	}
	hasUnseen, err := t.Store.HasUnseen(ctx, store.Lane(spec.Conversation.App, spec.Message().Thread), since)
	if err != nil {
		return err
	}
	// Reading costs a call before the first words. A warm conversation that is sent a plain reply has
	// been hearing its thread, so the inbox knows whether there is anything to read.
	if !hasUnseen && !t.Cold && len(first.Mentions) == 0 && !spec.Surface.Limits().InOrder {
		return nil
	}
	if reader, ok := spec.Surface.(surface.HistoryReader); ok {
		return readThread(ctx, t, d, reader, since)
	}
	if hasUnseen || since.IsZero() && !first.Root && !first.Direct {
		d.text.NoContext()
	}
	return nil
}

func readThread(ctx context.Context, t Turn, d *Draft, reader surface.HistoryReader, since store.Time) error {
	unfinished, err := t.Store.UnfinishedPosts(ctx, t.Spec.Conversation.App)
	if err != nil {
		return err
	}
	self, err := t.Store.GetApp(ctx, t.Spec.Conversation.App)
	if err != nil {
		return err
	}
	reading, cancel := context.WithTimeout(ctx, readFor)
	defer cancel()
	posts, err := surface.Retry(reading, func() ([]chat.Inbound, error) {
		return reader.History(reading, t.Spec.Message().Address, since.Time)
	})
	if err != nil {
		t.Log.Warn("cannot read the thread", "err", err)
		d.text.NoContext()
		return nil
	}
	if posts, err = keepUnseen(ctx, t, posts, since, self.Person); err != nil {
		return err
	}
	if t.Spec.Audience.Thread() == audience.World {
		served := keepServed(reading, t, posts, self.Person)
		if len(served) < len(posts) {
			if _, err := t.Spec.Audience.NoticeOnce(ctx, "posts left out", sayPostsLeftOut); err != nil {
				return err
			}
		}
		posts = served
	}
	addNames(reading, t, posts)
	d.contextFiles = takeSpeakersFiles(posts, t.Spec.Message().Author().ID)
	d.text.Context(posts)
	d.readUpTo = readUpTo(posts, t.Spec.Message(), unfinished)
	return nil
}

// keepUnseen keeps the posts that came before the turn's last message and that the agent has no other way to know.
func keepUnseen(
	ctx context.Context, t Turn, posts []chat.Inbound, since store.Time, self chat.PersonID,
) ([]chat.Inbound, error) {
	given, err := t.Store.InputsSince(ctx, t.Memory.ID, since)
	if err != nil {
		return nil, err
	}
	withheld, err := t.Store.ListWithheld(ctx, t.Memory.Channel)
	if err != nil {
		return nil, err
	}
	// An agent that answers after others is shown what they said.
	answersAfterOthers := t.Spec.Inputs[len(t.Spec.Inputs)-1].Rank >= 2
	return slices.DeleteFunc(posts, func(m chat.Inbound) bool {
		_, isCommand := command.Parse(m)
		// The agent remembers its answers, but not a root that was posted for it.
		ownAnswer := m.Sender.ID == self && !m.Root
		later := m.SentAt.After(t.Spec.Message().SentAt) && !answersAfterOthers
		return ownAnswer || isCommand || later || slices.Contains(given, m.ID) || slices.Contains(withheld, m.ID)
	}), nil
}

// keepServed keeps the posts of those whom the agent is known to serve. It also keeps a root that was posted for the
// agent.
func keepServed(ctx context.Context, t Turn, posts []chat.Inbound, self chat.PersonID) (kept []chat.Inbound) {
	for _, m := range posts {
		if m.Root && m.Sender.ID == self || serves(ctx, t, m) {
			kept = append(kept, m)
		}
	}
	return kept
}

func serves(ctx context.Context, t Turn, m chat.Inbound) bool {
	app := surface.App{On: t.Spec.Conversation.Surface, Surface: t.Spec.Surface}
	return t.Accounts.AdmitsAuthor(ctx, t.Store.Queries, t.Spec.Agent.Allow, app, m.Address, m.Sender)
}

// addNames fills in names, newest post first for as long as ctx lasts, and masks secrets.
func addNames(ctx context.Context, t Turn, posts []chat.Inbound) {
	shown := posts[max(len(posts)-prompt.MaxContext, 0):]
	for i := range slices.Backward(shown) {
		m := &shown[i]
		if directory, ok := t.Spec.Surface.(surface.Directory); ok && m.Sender.Name == "" {
			if person, err := directory.Person(ctx, m.Address, m.Sender); err == nil {
				m.Sender.Name = person.Name
			}
		}
		m.Text = t.Masker.MaskInput(surface.NameMentions(ctx, t.Spec.Surface, *m))
	}
}

// takeSpeakersFiles removes the speaker's own files from the posts, and returns the newest of them.
func takeSpeakersFiles(posts []chat.Inbound, speaker chat.PersonID) (files []chat.File) {
	for i, m := range posts {
		if m.Sender.ID == speaker && !m.Sender.Bot {
			files = append(files, m.Files...)
			posts[i].Files = nil
		}
	}
	return files[max(len(files)-maxImages, 0):]
}

// readUpTo stops short of another agent's answer that is still being written, so that it is read again next time.
func readUpTo(posts []chat.Inbound, asked chat.Inbound, unfinished []chat.MessageID) store.Time {
	if i := slices.IndexFunc(posts, func(m chat.Inbound) bool { return slices.Contains(unfinished, m.ID) }); i >= 0 {
		return store.At(posts[i].SentAt.Add(-time.Microsecond))
	}
	if n := len(posts); n > 0 && posts[n-1].SentAt.After(asked.SentAt) {
		return store.At(posts[n-1].SentAt)
	}
	return store.At(asked.SentAt)
}
