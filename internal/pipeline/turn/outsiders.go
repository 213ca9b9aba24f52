package turn

import (
	"context"

	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turnspec"
)

// widened ends a turn whose message is older than its thread's outsiders.
var widened = ending.Failed("People from outside can now read this thread, or Parley cannot tell. " +
	"This was asked before that, so it did not run.")

// tellOfLeftOut tells a thread once what it goes without because of its outsiders. The notices name no repository,
// secret or host, since the outsiders read them too.
func tellOfLeftOut(ctx context.Context, spec turnspec.Spec) error {
	const without = "People from outside can read this thread, so the agent works without "
	if spec.RepoLeftOut {
		const say = without + "the repositories that are not known to be public."
		if _, err := spec.Audience.NoticeOnce(ctx, "repository left out", say); err != nil {
			return err
		}
	}
	if spec.SecretsLeftOut {
		const say = without + "its secrets and credentials. The owner can change that with `secrets_with_outsiders`."
		if _, err := spec.Audience.NoticeOnce(ctx, "secrets left out", say); err != nil {
			return err
		}
	}
	return nil
}
