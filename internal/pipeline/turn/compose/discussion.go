package compose

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/prompt"
	"parley/internal/surface"
)

// readDiscussionFor is longer than readFor, since nobody watches for an answer's first words on a forge.
const readDiscussionFor = time.Minute

var errUnreadable = errors.New("the thread cannot be read")

// hasDiscussion reports whether the thread is an issue or a pull request that can be read.
func (t Turn) hasDiscussion() bool {
	_, canRead := t.Spec.Surface.(surface.HistoryReader)
	return canRead && t.Spec.OnForge() && t.Spec.Message().Thread.ID != ""
}

// discussion gives every post of an issue or a pull request that the agent has not seen as it now stands.
func discussion(ctx context.Context, t Turn, d *Draft) error {
	before := loadSeen(ctx, t)
	found, err := readNews(ctx, t, before, readDiscussionFor)
	if errors.Is(err, errUnreadable) {
		d.seen = before
		d.text.NoContext()
		return nil
	}
	if err != nil {
		return err
	}
	d.text.Discussion(found.Discussion)
	d.threadFiles = found.files
	d.seen = found.seen
	d.readUpTo = saveSeen(ctx, t, before, found.seen)
	return nil
}

// news is what an agent lacks of an issue or a pull request.
type news struct {
	prompt.Discussion
	files threadFiles
	// seen is what the agent has once it has been told.
	seen digests
}

func readNews(ctx context.Context, t Turn, read digests, within time.Duration) (news, error) {
	reading, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	posts, err := surface.Retry(reading, func() ([]chat.Inbound, error) {
		return t.Spec.Surface.(surface.HistoryReader).History(reading, t.Spec.Message().Address, time.Time{})
	})
	if err != nil {
		t.Log.Warn("cannot read the thread", "err", err)
		return news{}, errUnreadable
	}
	k, err := knownPosts(ctx, t, read)
	if err != nil {
		return news{}, err
	}
	withheld, err := t.Store.ListWithheld(ctx, t.Memory.Channel)
	if err != nil {
		return news{}, err
	}
	app, err := t.Store.GetApp(ctx, t.Spec.Conversation.App)
	if err != nil {
		return news{}, err
	}

	n := news{seen: digests{}}
	n.IsPull = t.Spec.Message().Work.Base != ""
	for _, m := range posts {
		_, isCommand := command.Parse(m)
		if isCommand && len(m.Mentions) > 0 || slices.Contains(withheld, m.ID) {
			continue
		}
		// The description is what the agent was asked about, whoever wrote it.
		trusted := m.Root || m.Sender.ID == app.Person || t.Spec.Audience.Thread() != audience.World
		if !trusted && !t.chat().Serves(reading, m) {
			n.Outsiders++
			continue
		}
		n.add(reading, t, k, m)
	}
	return n, nil
}

func (n *news) add(ctx context.Context, t Turn, k known, m chat.Inbound) {
	m.Text = surface.NameMentions(ctx, t.Spec.Surface, m)
	// A post's text in a history begins with what the post refers to.
	words := strings.TrimSpace(strings.TrimPrefix(m.Text, strings.TrimSpace(m.About)))
	digest := digestOf(t.Masker.MaskInput(words), m.Files)
	has := k.standingOf(m.ID, digest)
	if has == comesOtherwise {
		return
	}
	n.seen[m.ID] = digest
	beforeNew := !m.Root && m.SentAt.Before(t.Memory.FreshAt.Truncate(time.Second))
	switch {
	case beforeNew && has == unseen:
		n.LeftOut++
	case beforeNew && has == seen:
	case has == seen:
		n.files.seen.add(m)
	default:
		n.Posts = append(n.Posts, prompt.Post{Inbound: t.chat().Masked(m), Edited: has == edited})
		n.files.unseen.add(m)
	}
}

// threadFiles are the attachments of an issue or a pull request. Everyone there can see them, so every turn gets them,
// whoever sent them.
type threadFiles struct{ unseen, seen rankedFiles }

// rankedFiles has first what a turn can least do without: the description's files, and then the newest.
type rankedFiles struct{ description, others []chat.File }

// add takes the posts oldest first.
func (f *rankedFiles) add(m chat.Inbound) {
	if m.Root {
		f.description = m.Files
		return
	}
	f.others = slices.Insert(f.others, 0, m.Files...)
}

// maxThreadFiles is more than a turn takes, so that the cut is reported.
const maxThreadFiles = 21

func (f *rankedFiles) list() []chat.File {
	all := slices.Concat(f.description, f.others)
	return all[:min(len(all), maxThreadFiles)]
}
