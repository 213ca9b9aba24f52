package turn

import (
	"context"
)

// These name no repository, since the outsiders read them too.
const (
	sayRepositoryLeftOut = "People from outside can read this thread, " +
		"so the agent works without the repositories that are not known to be public."
)

var endOpenedUp = failed("People from outside can read this thread, and its working tree may hold a private " +
	"repository from before they could. So this turn did not run. Start a new thread.")

// tellOnce adds a notice to the answer, unless the thread has had one on that topic.
func (t *turn) tellOnce(ctx context.Context, topic, text string) error {
	_, err := t.audience.NoticeOnce(ctx, topic, text)
	return err
}
