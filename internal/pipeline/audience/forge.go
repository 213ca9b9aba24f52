package audience

import (
	"context"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/pipeline/pulls"
	"parley/internal/pipeline/review"
	"parley/internal/store"
	"parley/internal/surface"
)

// LinkFor gives the thread's link for a description in a repository. It is empty unless the thread is open to those who
// can read that repository.
func (a *Audience) LinkFor(ctx context.Context, host surface.Forge, repository string) string {
	linker, ok := a.turn.Surface.(surface.Linker)
	if !ok || a.Private() || !a.openToReadersOf(ctx, host, repository) {
		return ""
	}
	link := linker.Link(a.turn.Message.Thread, a.turn.Conversation.Place)
	// Without public_url, a room's link is only a path.
	if !strings.HasPrefix(link, "http") {
		return ""
	}
	return link
}

func (a *Audience) openToReadersOf(ctx context.Context, host surface.Forge, repository string) bool {
	thread := pulls.Readers{On: a.turn.Surface, Repository: a.turn.Message.Work.URL, WholeTeam: a.Thread() == Team}
	open, _ := thread.Include(ctx, host, repository) // in doubt there is no link
	return open
}

// Comment posts Markdown on an issue, a pull request or one of its review threads. Unlike Send, it returns only once
// the comment stands, so whoever looks at the pull request after the turn finds the answer.
func (a *Audience) Comment(
	ctx context.Context, pass Pass, host surface.ForgeApp, to chat.Address, markdown string,
) (id chat.MessageID, err error) {
	if err := a.check(pass); err != nil {
		return "", err
	}
	if !host.Surface.Fits(markdown) {
		return "", surface.Refusal("the text is too long for one comment")
	}
	key, view := store.NewID(), a.labelled(chat.View{Body: markdown})
	guard := surface.PostGuard{Surface: host.Surface, To: to, Since: time.Now()}
	err = surface.TryBriefly(ctx, func() (err error) {
		id, _, err = guard.Post(ctx, key, func() (chat.MessageID, error) { return host.Surface.Post(ctx, to, key, view) })
		return err
	})
	return id, err
}

// Resolve marks a review thread as resolved.
func (a *Audience) Resolve(
	ctx context.Context, pass Pass, host surface.Forge, pull forge.Item, thread chat.MessageID,
) error {
	if err := a.check(pass); err != nil {
		return err
	}
	return surface.TryBriefly(ctx, func() error { return host.Resolve(ctx, pull, thread) })
}

// Review posts a review once, however many tries that takes.
func (a *Audience) Review(
	ctx context.Context, pass Pass, host surface.Forge, pull forge.Item, r forge.NewReview,
) (posted review.Posted, err error) {
	if err := a.check(pass); err != nil {
		return posted, err
	}
	r.Key = store.NewID()
	r.Text = a.labelled(r.Text)
	err = surface.TryBriefly(ctx, func() (err error) {
		posted, err = review.Post(ctx, host, pull, r)
		return err
	})
	return posted, err
}

// UpdatePullRequest changes a pull request.
func (a *Audience) UpdatePullRequest(
	ctx context.Context, pass Pass, host surface.Forge, pull forge.Item, u forge.Update,
) error {
	if err := a.check(pass); err != nil {
		return err
	}
	if u.Text != nil {
		u.Text = new(a.labelled(*u.Text))
	}
	return surface.TryBriefly(ctx, func() error { return host.UpdatePullRequest(ctx, pull, u) })
}

// Merge makes one try, since a second would be refused if the first had landed.
func (a *Audience) Merge(ctx context.Context, pass Pass, host surface.Forge, pull forge.Item, m forge.Merge) error {
	if err := a.check(pass); err != nil {
		return err
	}
	return host.Merge(ctx, pull, m)
}

// labelled puts a text under the installation's AI label.
func (a *Audience) labelled(v chat.View) chat.View {
	v.Label = a.outlets.Outbox.Line("").Label
	return v
}
