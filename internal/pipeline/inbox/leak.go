package inbox

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/command"
	"parley/internal/store"
)

const sayLeaked = "That message looks as if it holds a key, " +
	"so Parley has not used it, stored it or passed it on. " +
	"Others may have seen it: delete the message, and replace the key with its provider. " +
	"Then send !connect, and use the button."

// maxAbout is how much of what a message refers to is kept.
const maxAbout = 32 << 10

// RemoveKeys takes keys out of a message before it is stored. A message that was meant for !connect loses all its text.
func (in *Inbox) RemoveKeys(ctx context.Context, m *chat.Inbound) (err error) {
	if call, ok := command.Parse(*m); ok {
		m.Leaked = call.HasSecret()
	}
	if !m.Leaked && secret.MayBeKey(m.Text) {
		m.Leaked, err = in.Store.IsConnecting(ctx, string(m.Sender.ID.On(m.Thread.Surface)), store.Now())
	}
	m.About = in.CleanAbout(m.About)
	m.Text = in.Masker.MaskInput(m.Text)
	if m.Leaked {
		m.Text, m.Files = "", nil
	}
	return err
}

// CleanAbout makes what a message or an event refers to fit to store.
func (in *Inbox) CleanAbout(about string) string {
	return in.Masker.MaskInput(chat.Clip(about, maxAbout))
}

// leaked has one agent tell the sender, whoever the message was for.
func (r *routing) leaked(ctx context.Context) (effect, error) {
	picked, err := r.propose(ctx, r.agent.ID)
	if err != nil || picked != r.agent.ID {
		return nil, err
	}
	return func(ctx context.Context, tx *store.Tx) error {
		return r.inbox.Outbox.TurnAway(ctx, tx, r.app.ID, r.m, sayLeaked)
	}, nil
}
