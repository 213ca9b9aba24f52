package slack

import (
	"context"
	"fmt"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// reader is a person in a channel.
type reader struct {
	person  chat.PersonID
	channel string
}

// showHome publishes a person's Home tab, which they have just opened.
func (a *App) showHome(ctx context.Context, r *receiver, of chat.PersonID) {
	blocks, err := a.drawHome(ctx, r, of)
	if err != nil {
		a.Log.Warn("cannot make a Home tab", "err", err)
		// The last page would otherwise pass for the present one.
		blocks = asPlain("This page cannot be shown just now. Open it again in a moment.")
	}
	err = surface.TryBriefly(ctx, func() error { return fault("views.publish", a.publishHome(ctx, of, blocks)) })
	if err != nil {
		a.Log.Warn("cannot publish a Home tab", "err", err)
	}
}

func (a *App) publishHome(ctx context.Context, of chat.PersonID, blocks []slackapi.Block) error {
	view := slackapi.HomeTabViewRequest{Type: slackapi.VTHomeTab, Blocks: slackapi.Blocks{BlockSet: blocks}}
	_, err := a.api.PublishViewContext(ctx, slackapi.PublishViewContextRequest{UserID: string(of), View: view})
	return err
}

func (a *App) drawHome(ctx context.Context, r *receiver, of chat.PersonID) ([]slackapi.Block, error) {
	home, err := r.sink.Home(ctx, of)
	if err != nil {
		return nil, err
	}
	blocks := asPlain(home.Intro)
	if home.Logins == "" {
		return blocks, nil
	}
	threads, err := a.drawThreads(ctx, r.self, of, home.Threads)
	if err != nil {
		return nil, err
	}
	if len(threads) == 0 {
		threads = asPlain("You have no recent threads.")
	}
	blocks = append(blocks, slackapi.NewHeaderBlock(plain("Your threads")))
	blocks = append(blocks, threads...)
	blocks = append(blocks, slackapi.NewHeaderBlock(plain("Your logins")))
	blocks = append(blocks, asPlain(home.Logins)...)
	return append(blocks, small(home.LoginHelp)), nil
}

func (a *App) drawThreads(
	ctx context.Context, self identity, of chat.PersonID, all []chat.OwnThread,
) (blocks []slackapi.Block, _ error) {
	for i, t := range all {
		place, err := a.placeName(ctx, self, of, t)
		if err != nil {
			return nil, err
		}
		if place == "" {
			continue
		}
		open := drawButton(i, chat.Button{Label: "Open", URL: a.Link(t.Thread, place)})
		// Slack shows the time in the reader's own zone.
		at := fmt.Sprintf("<!date^%d^{date_short_pretty} {time}|%s>", t.ActiveAt.Unix(), t.ActiveAt.UTC().Format(time.RFC822))
		when := slackapi.NewTextBlockObject(slackapi.MarkdownType, at, false, true)
		blocks = append(blocks,
			slackapi.NewSectionBlock(plain(t.Title), nil, slackapi.NewAccessory(open)),
			slackapi.NewContextBlock("", plain(t.State+" · "+place), when))
	}
	return blocks, nil
}

// placeName names a thread's channel, or is "" if the person can no longer read it.
func (a *App) placeName(ctx context.Context, self identity, of chat.PersonID, t chat.OwnThread) (string, error) {
	if t.Direct {
		return "DM", nil
	}
	// The cache keeps someone who opens the tab often from using up the calls that answers need.
	return a.readable.Get(reader{person: of, channel: t.Thread.Channel}, knownFor, func() (string, error) {
		from := chat.Inbound{Address: chat.Address{Thread: t.Thread}, Sender: chat.Person{ID: of}}
		place, err := a.placeReadBy(ctx, self, from, t.Thread.Channel)
		switch {
		case err != nil:
			return "", unlessRefused(err)
		case place.Name == "":
			return "Group DM", nil
		}
		return place.Name, nil
	})
}
