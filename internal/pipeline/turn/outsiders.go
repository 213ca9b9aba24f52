package turn

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// These name no repository, since the outsiders read them too.
const (
	sayRepositoryLeftOut = "People from outside can read this thread, " +
		"so the agent works without the repositories that are not known to be public."
	sayPostsLeftOut = "People from outside can write in this thread, " +
		"so the agent is not shown the posts of those whom it does not answer."
)

var endOpenedUp = failed("People from outside can read this thread, and its working tree may hold a private " +
	"repository from before they could. So this turn did not run. Start a new thread.")

// served keeps the posts of those whom the agent is known to serve. It also keeps a root that was posted for the
// agent, and an issue's or a pull request's description, which is what the agent was asked about.
func (t *turn) served(ctx, reading context.Context, history []chat.Inbound) ([]chat.Inbound, error) {
	self, err := t.Store.GetApp(ctx, t.row.App)
	if err != nil {
		return nil, err
	}
	var kept []chat.Inbound
	for _, m := range history {
		subject := m.Root && (t.spec.OnForge() || m.Sender.ID == self.Person)
		if subject || t.serves(reading, m) {
			kept = append(kept, m)
		}
	}
	if len(kept) == len(history) || t.spec.OnForge() {
		return kept, nil
	}
	return kept, t.tellOnce(ctx, "posts left out", sayPostsLeftOut)
}

// serves counts someone who cannot be looked up as not served.
func (t *turn) serves(ctx context.Context, m chat.Inbound) bool {
	if directory, ok := t.surface.(surface.Directory); ok {
		m.Sender, _ = directory.Person(ctx, m.Address, m.Sender)
	}
	admitted, _ := t.Accounts.Admits(ctx, t.Store.Queries, t.agent.Allow, m.Sender, t.row.Surface)
	return admitted
}

// tellOnce adds a notice to the answer, unless the thread has had one on that topic.
func (t *turn) tellOnce(ctx context.Context, topic, text string) error {
	_, err := t.audience.NoticeOnce(ctx, topic, text)
	return err
}
