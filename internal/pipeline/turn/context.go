package turn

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

// contextFor is how long a turn waits for its thread to be read before it goes on without.
const contextFor = 8 * time.Second

// addContext adds the thread's messages that the agent has not seen, or says that they are out of reach.
func (t *turn) addContext(ctx context.Context, p *prompt.Builder, cold bool) error {
	first, last := t.inputs[0].Message.V, t.last()
	if t.surface == nil || first.Root && len(t.inputs) == 1 || t.row.OneShot {
		return nil
	}
	// A fresh memory has seen nothing of the thread, and is to see nothing from before !new.
	since := t.row.FreshAt
	if t.remembers {
		since = t.row.ReadAt
	}
	unseen, err := t.Store.HasUnseen(ctx, store.Lane(t.row.App, last.Thread), since)
	if err != nil {
		return err
	}
	// Reading costs a call before the first words. A warm conversation that is sent a plain reply has
	// been hearing its thread, so the inbox knows whether there is anything to read.
	if !unseen && !cold && len(first.Mentions) == 0 && !t.limits().InOrder {
		return nil
	}
	historian, ok := t.surface.(surface.HistoryReader)
	if !ok {
		if unseen || since.IsZero() && !first.Root && !first.Direct {
			p.NoContext()
		}
		return nil
	}

	unfinished, err := t.Store.UnfinishedPosts(ctx, t.row.App)
	if err != nil {
		return err
	}
	reading, cancel := context.WithTimeout(ctx, contextFor)
	defer cancel()
	history, err := surface.Retry(reading, func() ([]chat.Inbound, error) {
		return historian.History(reading, last.Address, since.Time)
	})
	if err != nil {
		t.log.Warn("cannot read the thread", "err", err)
		p.NoContext()
		return nil
	}
	if history, err = t.unseen(ctx, history, since); err != nil {
		return err
	}
	if t.audience.Thread() == audience.World {
		if history, err = t.served(ctx, reading, history); err != nil {
			return err
		}
	}
	t.name(reading, history)
	for i, m := range history {
		if m.Sender.ID == t.asked.Speaker && !m.Sender.Bot {
			t.contextFiles, history[i].Files = append(t.contextFiles, m.Files...), nil
		}
	}
	t.contextFiles = t.contextFiles[max(len(t.contextFiles)-maxImages, 0):]
	p.Context(history)
	// Another agent's answer that is still being written is read again next time.
	t.read = store.At(last.SentAt)
	if n := len(history); n > 0 && history[n-1].SentAt.After(last.SentAt) {
		t.read = store.At(history[n-1].SentAt)
	}
	if i := slices.IndexFunc(history, func(m chat.Inbound) bool { return slices.Contains(unfinished, m.ID) }); i >= 0 {
		t.read = store.At(history[i].SentAt.Add(-time.Microsecond))
	}
	return nil
}

// unseen keeps the posts that came before the turn's last message and that the agent has no other way to know.
func (t *turn) unseen(ctx context.Context, history []chat.Inbound, since store.Time) ([]chat.Inbound, error) {
	given, err := t.Store.InputsSince(ctx, t.row.ID, since)
	if err != nil {
		return nil, err
	}
	self, err := t.Store.GetApp(ctx, t.row.App)
	if err != nil {
		return nil, err
	}
	withheld, err := t.Store.ListWithheld(ctx, t.row.Channel)
	if err != nil {
		return nil, err
	}
	given = append(given, withheld...)
	return slices.DeleteFunc(history, func(m chat.Inbound) bool {
		_, isCommand := command.Parse(m)
		// The agent remembers its answers, but not a root that was posted for it.
		own := m.Sender.ID == self.Person && !m.Root
		// One that answers after others is shown what they said.
		later := m.SentAt.After(t.asked.AskedAt) && t.inputs[len(t.inputs)-1].Rank < 2
		return own || isCommand || later || slices.Contains(given, m.ID)
	}), nil
}

// name fills in names where that is quick, and masks secrets.
func (t *turn) name(ctx context.Context, history []chat.Inbound) {
	for i := range history[max(len(history)-prompt.MaxContext, 0):] {
		m := &history[len(history)-1-i]
		if directory, ok := t.surface.(surface.Directory); ok && m.Sender.Name == "" {
			if p, err := directory.Person(ctx, m.Address, m.Sender); err == nil {
				m.Sender.Name = p.Name
			}
		}
		m.Text = t.Masker.MaskInput(surface.NameMentions(ctx, t.surface, *m))
	}
}
