package slack

import (
	"context"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Share implements surface.Uploader. Slack completes an upload only once, so a refusal may mean that it has.
func (a *App) Share(ctx context.Context, to chat.Address, ref string, v chat.View) error {
	shareErr := a.completeUpload(ctx, to.Thread, ref, v)
	if shareErr != nil && surface.Classify(shareErr).Temporary() {
		return shareErr
	}
	shared, err := a.findShare(ctx, to.Thread, ref)
	if shared || err != nil && surface.Classify(err).Temporary() && shareErr != nil {
		return err
	}
	return shareErr
}

func (a *App) completeUpload(ctx context.Context, to chat.Thread, ref string, v chat.View) error {
	if err := a.checkRoot(ctx, to); err != nil {
		return err
	}
	// The comment leaves out the file's name, which Slack could take for a host and unfurl.
	_, err := a.api.CompleteUploadExternalContext(ctx, slackapi.CompleteUploadExternalParameters{
		Files:           []slackapi.FileSummary{{ID: ref}},
		Channel:         to.Channel,
		ThreadTimestamp: to.ID,
		InitialComment:  escaper.Replace(v.Label),
	})
	return fault("files.completeUploadExternal", err)
}
