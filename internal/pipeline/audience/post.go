package audience

import (
	"context"
	"io"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/forge"
	"parley/internal/pipeline/pulls"
	"parley/internal/store"
	"parley/internal/surface"
)

// locateFor bounds the wait for a surface that is down.
const locateFor = 20 * time.Second

// Destination is a channel, a thread or a DM that has been looked up.
type Destination struct {
	app     chat.AppID
	message chat.Inbound
}

// Locate finds a target on the thread's own surface, or else on another of the agent's.
func (a *Audience) Locate(ctx context.Context, target surface.Target) (Destination, error) {
	c := a.turn.Conversation
	return a.locateOn(ctx, a.outlets.Apps.Get().Locators(c.Agent, c.App), target)
}

func (a *Audience) locateOn(ctx context.Context, apps []surface.App, target surface.Target) (Destination, error) {
	ctx, cancel := context.WithTimeout(ctx, locateFor)
	defer cancel()
	app, message, err := a.outlets.Accounts.Locate(ctx, a.outlets.Store.Queries, apps, target)
	return Destination{app: app.ID, message: message}, err
}

// Send posts Markdown somewhere other than the turn's thread.
func (a *Audience) Send(ctx context.Context, pass Pass, to Destination, markdown string) error {
	if err := a.check(pass); err != nil {
		return err
	}
	return a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return a.outlets.Outbox.Message(ctx, tx.Tx, to.app, to.message, markdown)
	})
}

// Line is plain text for the turn's thread, apart from the answer.
type Line struct {
	Text        string
	Buttons     []chat.Button
	SpeakerOnly bool
}

// Post puts a line in the turn's thread at once.
func (a *Audience) Post(ctx context.Context, pass Pass, line Line) error {
	if err := a.check(pass); err != nil {
		return err
	}
	post := a.outlets.Outbox.Notice
	if line.SpeakerOnly {
		post = a.outlets.Outbox.PrivateNotice
	}
	return a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return post(ctx, tx.Tx, a.turn.Conversation.App, a.turn.Message, line.Text, line.Buttons...)
	})
}

// OpenPullRequest opens one on a forge, under the installation's AI label, and ties it to the conversation.
func (a *Audience) OpenPullRequest(
	ctx context.Context, pass Pass, host surface.Forge, repository string, pull forge.NewPullRequest,
) (forge.PullRequest, error) {
	if err := a.check(pass); err != nil {
		return forge.PullRequest{}, err
	}
	pull.Text.Label = a.outlets.Outbox.Line("").Label
	if a.Private() {
		// A follow-up is for the whole thread to see.
		return host.OpenPullRequest(ctx, repository, pull)
	}
	by := pulls.Opener{Conversation: a.turn.Conversation, Claim: a.turn.Claim, Turn: a.turn.ID, Message: a.turn.Message}
	return a.outlets.Pulls.Open(ctx, by, host, repository, pull)
}

// Attach adds a file to the answer, so it goes wherever the answer goes and needs no pass.
func (a *Audience) Attach(ctx context.Context, name string, content io.Reader) error {
	// The turn cannot become private while the file is being read.
	a.mu.Lock()
	defer a.mu.Unlock()
	var reader chat.Identity
	if a.Held() {
		reader = a.speaker()
	}
	file, err := a.outlets.Files.KeepSent(ctx, a.turn.Conversation.ID, reader, name, content)
	if err != nil {
		return err
	}
	return a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if _, err := a.Record(ctx, tx, event.Attached{ID: file.ID, Name: file.Name, Size: file.Size}); err != nil {
			return err
		}
		if reader != "" {
			tx.After(func() { a.heldFiles = append(a.heldFiles, file.ID) })
			return nil
		}
		return a.outlets.Outbox.File(ctx, tx.Tx, a.turn.Conversation.App, a.turn.Message, file.ID)
	})
}
