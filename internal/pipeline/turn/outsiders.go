package turn

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/store"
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

// onForge reports whether the thread is an issue or a pull request, and not a chat's.
func (t *turn) onForge() bool {
	_, ok := t.surface.(surface.Forge)
	return ok
}

// publicRepos keeps the repositories that a thread with outsiders may have, and tells it if one is left out.
func (t *turn) publicRepos(ctx context.Context, all []git.Repo) ([]git.Repo, error) {
	public := slices.DeleteFunc(slices.Clone(all), func(r git.Repo) bool {
		// A trigger's run in a chat may be about a repository that the chat's outsiders cannot read.
		own := t.onForge() && r.Is(t.subject().URL)
		return !own && !t.isPublic(ctx, r)
	})
	if len(public) == len(all) {
		return public, nil
	}
	earlier, err := t.Store.Said(ctx, t.row.ID)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(earlier, func(m store.Inbound) bool { return !m.V.Public }) {
		return nil, endOpenedUp
	}
	return public, t.tellOnce(ctx, "repository left out", sayRepositoryLeftOut)
}

// served keeps the posts of those whom the agent is known to serve. It also keeps a root that was posted for the
// agent, and an issue's or a pull request's description, which is what the agent was asked about.
func (t *turn) served(ctx, reading context.Context, history []chat.Inbound) ([]chat.Inbound, error) {
	self, err := t.Store.GetApp(ctx, t.row.App)
	if err != nil {
		return nil, err
	}
	var kept []chat.Inbound
	for _, m := range history {
		subject := m.Root && (t.onForge() || m.Sender.ID == self.Person)
		if subject || t.serves(reading, m) {
			kept = append(kept, m)
		}
	}
	if len(kept) == len(history) || t.onForge() {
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
