package inbox

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/command"
	"parley/internal/store"
	"parley/internal/surface"
)

// decideBot is decide for a bot's message. A refusal posts nothing, since the bot might answer it.
func (r *routing) decideBot(ctx context.Context, facts route.Facts) (route.Reason, effect, error) {
	r.claims = false
	if reason := route.Address(r.m, facts); reason != route.NamedBot {
		return reason, nil, nil
	}
	_, isCommand := command.Parse(r.m)
	switch {
	case isCommand, r.m.Leaked:
		return route.BotCommand, nil, nil
	case r.agent.Disabled:
		return route.Disabled, nil, nil
	case r.isStale():
		return route.BotTooOld, nil, nil
	}
	if isPerson, err := r.sentAsPerson(ctx); isPerson || err != nil {
		return route.BotAsPerson, nil, err
	}
	if vanished, err := r.complete(ctx); vanished || err != nil {
		return route.Vanished, nil, err
	}
	r.claims = route.Claims(r.m, facts)
	then, err := r.submit(ctx, route.NamedBot)
	return route.NamedBot, then, err
}

// sentAsPerson looks the bot up, and reports whether its id is a person's, which would lend it that person's rights.
func (r *routing) sentAsPerson(ctx context.Context) (bool, error) {
	directory, ok := r.app.Surface.(surface.Directory)
	if !ok {
		return false, nil
	}
	found, err := surface.Retry(ctx, func() (chat.Person, error) { return directory.Person(ctx, r.m.Address, r.m.Sender) })
	switch {
	case err == nil:
		// A post may give its sender any name.
		r.m.Sender.Name = cmp.Or(found.Name, r.m.Sender.Name)
		return !found.Bot, nil
	case ctx.Err() == nil && surface.Classify(err).Final():
		// A workflow or a webhook is not in the directory.
		return false, nil
	default:
		return false, fmt.Errorf("look up bot: %w", err)
	}
}

// limitBot is NamedBot if the limits leave room for the message. It counts in the transaction that records the reason,
// under a lock, since a bot's threads are routed side by side.
func (r *routing) limitBot(ctx context.Context, tx *store.Tx) (route.Reason, error) {
	if err := tx.LockApp(ctx, r.row.App); err != nil {
		return "", err
	}
	lastHour, err := tx.CountBotAsks(ctx, r.row.App, r.m.Sender.ID, store.At(r.row.ReceivedAt.Add(-time.Hour)))
	if err != nil {
		return "", err
	}
	inARow, err := tx.CountBotsInARow(ctx, r.conversation.ID)
	return r.agent.Bots.Limit(int(lastHour), int(inARow)), err
}
