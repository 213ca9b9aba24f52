package compose

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/prompt"
	"parley/internal/surface"
)

const (
	// maxLinks is how many links are read for a prompt, side by side and within readLinksFor.
	maxLinks     = 3
	readLinksFor = 10 * time.Second
)

// These are the same whatever kept a link from being read, so that they say nothing of what it leads to.
const (
	sayThreadNotRead = "A link to a message was not read for the agent. " +
		"Parley reads one only if it can, and knows that everyone here can too."
	sayItemNotRead = "A link to an issue or a pull request was not read for the agent, whose tools may still reach it. " +
		"Parley reads one only if it can, and knows that everyone here can too."
)

// ItemReader reads the issues and pull requests that links lead to.
type ItemReader interface {
	// IsItemLink makes no call.
	IsItemLink(link string) bool
	// ReadItemLink gives the zero Link, or an error for the log, unless the thread may have the item.
	ReadItemLink(ctx context.Context, link string) (prompt.Link, error)
}

// pasted is a link in a message, to a thread or else to an item on a forge.
type pasted struct {
	link   string
	in     chat.Inbound
	isItem bool
}

// links gives what the speaker's links to threads, issues and pull requests lead to.
func links(ctx context.Context, t Turn, d *Draft) error {
	unheard, err := d.unheardMessages(ctx)
	if err != nil {
		return err
	}
	return addLinks(ctx, t, &d.text, unheard)
}

func addLinks(ctx context.Context, t Turn, p *prompt.Builder, messages []chat.Inbound) error {
	all := pastedIn(t, messages)
	first := all[:min(len(all), maxLinks)]
	found, err := readLinks(ctx, t, first)
	if err != nil {
		return err
	}
	for i, l := range first {
		p.Link(l.link, found[i])
		if found[i].WasRead() {
			continue
		}
		notice := sayThreadNotRead
		if l.isItem {
			notice = sayItemNotRead
		}
		if err := tellOnce(ctx, t, l.in, notice); err != nil {
			return err
		}
	}
	if len(all) <= maxLinks {
		return nil
	}
	p.LinksPassedOver(len(all) - maxLinks)
	return tellOnce(ctx, t, all[maxLinks].in, fmt.Sprintf("Only the first %d links were looked at.", maxLinks))
}

// pastedIn finds the links without any call. It passes over what Parley wrote, which has no speaker to vouch for it.
func pastedIn(t Turn, messages []chat.Inbound) (all []pasted) {
	listed := map[string]bool{}
	for _, m := range messages {
		if m.Author().ID == chat.Platform.ID {
			continue
		}
		for _, link := range markdown.Links(m.Text) {
			isItem := t.Items.IsItemLink(link)
			if !listed[link] && (isItem || t.IsThreadLink(link)) {
				listed[link] = true
				all = append(all, pasted{link: link, in: m, isItem: isItem})
			}
		}
	}
	return all
}

// readLinks has a place for each link. It fails only if the turn is over, or Parley is at fault.
func readLinks(ctx context.Context, t Turn, all []pasted) ([]prompt.Link, error) {
	reading, cancel := context.WithTimeout(ctx, readLinksFor)
	defer cancel()
	found := make([]prompt.Link, len(all))
	var group errgroup.Group
	for i, l := range all {
		group.Go(func() error { return panics.Run(func() { found[i] = readLink(reading, t, l) }) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(found, func(l prompt.Link) bool { return !l.WasRead() }) {
		// A link that the turn's end has cut short is left to the next turn.
		return found, ctx.Err()
	}
	return found, nil
}

func readLink(ctx context.Context, t Turn, l pasted) (found prompt.Link) {
	var err error
	if l.isItem {
		found, err = t.Items.ReadItemLink(ctx, l.link)
	} else {
		found, err = readThreadLink(ctx, t, l)
	}
	if err != nil {
		t.Log.Info("a pasted link was not read", "message", l.in.ID, "err", err)
		return prompt.Link{}
	}
	return found
}

func readThreadLink(ctx context.Context, t Turn, l pasted) (prompt.Link, error) {
	reader, ok := t.Spec.Surface.(surface.LinkReader)
	if !ok || !reader.IsLink(l.link) {
		// Another surface cannot say what this one's people may read.
		return prompt.Link{}, nil
	}
	linked, err := surface.Retry(ctx, func() (surface.Linked, error) { return reader.ReadLink(ctx, l.in, l.link) })
	if err != nil {
		return prompt.Link{}, err
	}
	origin := audience.Origin{Channel: linked.Address.Thread, OpenToTeam: !linked.Place.Private, SpeakerReads: true}
	if !t.Spec.Audience.MayLearn(origin) {
		return prompt.Link{}, nil
	}
	hasOutsiders := linked.Place.Outsiders || t.Spec.Audience.Thread() == audience.World
	posts, err := t.chat().Screen(ctx, ctx, linked.Address.Thread.Channel, linked.Posts, hasOutsiders)
	if err != nil {
		return prompt.Link{}, err
	}
	return prompt.LinkedThread(l.link, posts, linked.Named), nil
}
