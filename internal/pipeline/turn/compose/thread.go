package compose

import (
	"context"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/audience"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// readFor is how long a turn waits for its thread to be read before it goes on without.
	readFor = 8 * time.Second
	// maxContextFiles is how many of the speaker's files a turn takes from those posts, and how many of other people's.
	maxContextFiles = 4

	sayEarlierNotRead = "The agent cannot read the earlier messages here: "
	sayPostsLeftOut   = "People from outside can write in this thread, " +
		"so the agent is not shown the posts of those whom it does not answer."
)

// threadContext gives the thread's posts that the agent has not seen, or says that they are out of reach.
func threadContext(ctx context.Context, t Turn, d *Draft) error {
	spec, first := t.Spec, t.Spec.Inputs[0].Message.V
	if spec.Conversation.IsChild() {
		// The thread is its parent's, and the task has what the child needs of it.
		return nil
	}
	if t.hasDiscussion() {
		return discussion(ctx, t, d)
	}
	// A root that an edit has made a question may have replies.
	beginsThread := first.Root && first.PostedAt.IsZero()
	if spec.Surface == nil || beginsThread && len(spec.Inputs) == 1 || spec.Conversation.OneShot {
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
	// Reading costs a call before the first words. Where a warm conversation hears its thread, the inbox knows whether
	// there is anything to read.
	if !hasUnseen && !t.Cold && !spec.Surface.Limits().InOrder {
		if hears, err := hearsThread(ctx, t); hears || err != nil {
			return err
		}
	}
	lacksPosts := hasUnseen || since.IsZero() && !first.Root && !first.Direct
	if reader, ok := spec.Surface.(surface.HistoryReader); ok {
		return readThread(ctx, t, d, reader, since, hasUnseen || lacksPosts && !t.Remembers)
	}
	if lacksPosts {
		d.text.NoContext()
	}
	return nil
}

// hearsThread reports whether the app is sent the posts that do not mention it. A plain reply shows that, and so does
// the echo of the app's own post, unless a catch-up fetched it.
func hearsThread(ctx context.Context, t Turn) (bool, error) {
	if len(t.Spec.Inputs[0].Message.V.Mentions) == 0 {
		return true, nil
	}
	self, err := t.Store.GetApp(ctx, t.Spec.Conversation.App)
	if err != nil {
		return false, err
	}
	echo, err := t.Store.LastPostOfBot(ctx, store.Lane(self.ID, t.Spec.Message().Thread), self.Person)
	if store.NotFound(err) {
		return false, nil
	}
	return !echo.V.Late, err
}

// readThread tells the thread of a refusal only if the agent is known to lack some of its posts.
func readThread(
	ctx context.Context, t Turn, d *Draft, reader surface.HistoryReader, since store.Time, lacksPosts bool,
) error {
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
		if !lacksPosts || surface.Classify(err).Fault != surface.Refused {
			return nil
		}
		_, err = t.Spec.Audience.NoticeOnce(ctx, "thread not read", sayEarlierNotRead+surface.Explain(err)+".")
		return err
	}
	if posts, err = keepUnseen(ctx, t, posts, since, self.Person); err != nil {
		return err
	}
	hasOutsiders := t.Spec.Audience.Thread() == audience.World
	screened, err := t.chat().Screen(ctx, reading, t.Memory.Channel, posts, hasOutsiders)
	if err != nil {
		return err
	}
	if screened.Outsiders > 0 {
		if _, err := t.Spec.Audience.NoticeOnce(ctx, "posts left out", sayPostsLeftOut); err != nil {
			return err
		}
	}
	d.contextFiles, d.othersFiles = newestFiles(screened.List, t.Spec.Message().Author().ID)
	d.text.Context(screened, slices.Concat(d.contextFiles, d.othersFiles))
	d.readUpTo = readUpTo(screened.List, t.Spec.Message(), unfinished)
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
	// An agent that answers after others is shown what they said.
	answersAfterOthers := t.Spec.Inputs[len(t.Spec.Inputs)-1].Rank >= 2
	return slices.DeleteFunc(posts, func(m chat.Inbound) bool {
		// The agent remembers its answers, but not a root that was posted for it, nor what a fork copied of a sub-thread.
		copied := !m.Main && strings.HasSuffix(string(m.ID), store.ForkSuffix(t.Memory.Channel))
		ownAnswer := m.Sender.ID == self && !m.Root && !copied
		later := m.SentAt.After(t.Spec.Message().SentAt) && !answersAfterOthers
		return ownAnswer || later || slices.Contains(given, m.ID)
	}), nil
}

// newestFiles picks the files that a turn gets from posts that were not addressed to it.
func newestFiles(posts []chat.Inbound, speaker chat.PersonID) (own, others []chat.File) {
	for _, m := range posts {
		if m.Sender.ID == speaker && !m.Sender.Bot {
			own = append(own, m.Files...)
		} else {
			others = append(others, m.Files...)
		}
	}
	return own[max(len(own)-maxContextFiles, 0):], others[max(len(others)-maxContextFiles, 0):]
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
