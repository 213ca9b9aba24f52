package tool

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/chatread"
	"parley/internal/pipeline/turnspec"
	"parley/internal/surface"
)

const (
	// channelPage is how many posts one call asks for, within readChannelFor.
	channelPage    = 50
	readChannelFor = time.Minute
)

var readChannel = define(definition{
	Name:        "read_channel",
	Description: "Read the newest posts of this thread's channel.",
	Schema:      `{"type":"object","properties":{"before":{"type":"string","description":"RFC 3339 time."}}}`,
	Usual:       policy.Allow,
	// The surface learns only a time.
	StaysInside: true,
	Offered:     inReadableChannel,
	Examine:     askIfLedByForge,
}, runReadChannel)

// inReadableChannel leaves out a run for a fork's pull request, whose author could have the channel put in a review.
func inReadableChannel(spec turnspec.Spec, _ *turnspec.Guard) bool {
	_, canRead := spec.Surface.(surface.ChannelReader)
	return canRead && !spec.Message().Direct && !spec.Message().Work.Fork
}

// askIfLedByForge has a call ask in a turn that a forge's event began. Such a turn comments there unasked, to people
// who may not be in the channel.
func askIfLedByForge(_ context.Context, e Env, request *approval.Call) error {
	if m := e.Spec.Message(); m.IsPullNews() || m.Work.URL != "" {
		request.Usual = policy.Ask
	}
	return nil
}

type readChannelArguments struct {
	Before string `json:"before"`
}

func (a readChannelArguments) time() (time.Time, error) {
	if a.Before == "" {
		// The surface's clock may be ahead.
		return time.Now().Add(time.Minute), nil
	}
	before, err := time.Parse(time.RFC3339Nano, a.Before)
	if err != nil || before.Unix() <= 0 {
		return before, errors.New("give before as a time such as 2026-05-04T09:30:00Z, or leave it out")
	}
	return before, nil
}

func runReadChannel(ctx context.Context, c call, a readChannelArguments) (string, error) {
	before, err := a.time()
	if err != nil {
		return "", err
	}
	m := c.Spec.Message()
	if !inReadableChannel(c.Spec, c.Guard) {
		return "", errors.New("this thread has no channel that can be read")
	}
	reading, cancel := context.WithTimeout(ctx, readChannelFor)
	defer cancel()
	var posts []chat.Inbound
	err = surface.TryBriefly(reading, func() (err error) {
		posts, err = c.Spec.Surface.(surface.ChannelReader).Recent(reading, m.Address, before, channelPage)
		return err
	})
	if err != nil {
		c.Log.Warn("cannot read the channel", "err", err)
		return "", fmt.Errorf("the channel could not be read: %s", surface.Explain(err))
	}
	var oldest time.Time
	if len(posts) > 0 {
		oldest = posts[0].SentAt
	}
	reader := chatread.Reader{Spec: c.Spec, Store: c.Store.Queries, Accounts: c.Accounts, Masker: c.TurnMasker()}
	screened, err := reader.Screen(ctx, reading, m.Thread.Channel, posts, c.Spec.Audience.Thread() == audience.World)
	if err != nil {
		return "", c.Approvals.Conceal("the channel could not be read", err)
	}
	return prompt.ChannelPage(screened, oldest), nil
}
