package teams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parley/internal/domain/chat"
)

// Check implements surface.Checker. Teams lists no teams for a bot, so only a watched channel's consent can be tried.
func (a *App) Check(ctx context.Context, watch []string) (string, error) {
	// The checks are independent, so the owner hears of both failures at once.
	_, signInErr := a.credentials.Bearer(ctx, a.env)
	_, keysErr := a.keySet(ctx, 0)
	if err := errors.Join(signInErr, keysErr); err != nil {
		return "", err
	}
	say := "the bot signs in, and Teams' keys can be fetched\n" +
		"earlier messages, links and catching up need the consents " + readChannels + " and " + readChats +
		", which the package from `parley teams-package` asks for\n" +
		"files outside DMs also need Graph's permission " + readFiles
	if a.GraphURL == "" {
		return say + "\n" + errNoGraph.Error(), nil
	}
	var refused []error
	for _, channel := range watch {
		_, err := a.Recent(ctx, chat.Address{Thread: chat.Thread{Channel: channel}}, time.Now(), 1)
		switch {
		case err == nil:
			say += "\n" + channel + " can be read"
		case errors.Is(err, errNoChannelConsent):
			refused = append(refused, fmt.Errorf("%s is watched, but %w", channel, err))
		default:
			say += fmt.Sprintf("\nthe consent in %s could not be tried: %v", channel, err)
		}
	}
	return say, errors.Join(refused...)
}
