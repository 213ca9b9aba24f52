package slack

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Slack takes a reply whose root is deleted, and puts it at the top of the channel. Such a post is a stray.

// maxDeleted is how many deleted threads an app remembers.
const maxDeleted = 256

var errThreadDeleted = surface.Refusal("the message that began the thread is deleted")

// deletedThreads keeps a caller that tries again from showing one stray after another.
type deletedThreads struct {
	mu     sync.Mutex
	newest []chat.Thread
}

func (d *deletedThreads) add(t chat.Thread) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.newest = append(d.newest, t)
	d.newest = d.newest[max(len(d.newest)-maxDeleted, 0):]
}

func (d *deletedThreads) has(t chat.Thread) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Contains(d.newest, t)
}

// write makes a call that adds or finishes a message in a thread, and leaves no stray.
// The call is chat.postMessage unless an option names another. Only this function of the library returns the message.
func (a *App) write(ctx context.Context, in chat.Thread, options ...slackapi.MsgOption) (chat.MessageID, error) {
	if a.deleted.has(in) {
		return "", errThreadDeleted
	}
	_, ts, m, err := a.api.PostMessageWithResponseContext(ctx, in.Channel, options...)
	if err == nil && in.ID != "" && m.Timestamp != "" && m.ThreadTimestamp == "" {
		return "", a.removeStray(ctx, in, m.Timestamp)
	}
	return chat.MessageID(ts), err
}

// removeStray returns errThreadDeleted once the stray is gone. Any other error is an outage, after which the caller
// looks for its post, and so comes here again.
func (a *App) removeStray(ctx context.Context, meant chat.Thread, ts string) error {
	// The deletion also stops the turn, which must not stop this call.
	err := a.Delete(context.WithoutCancel(ctx), chat.Address{Thread: meant}, chat.MessageID(ts))
	if err != nil {
		e := surface.Classify(err)
		if e.Temporary() {
			return &surface.Error{Fault: surface.Outage, RetryAfter: e.RetryAfter, Err: e.Err}
		}
		a.Log.Warn("a reply to a deleted message stays at the top of its channel", "channel", meant.Channel, "err", err)
	}
	a.deleted.add(meant)
	return errThreadDeleted
}

// findStray is Find for a thread that is gone. It removes the post, if that has landed.
func (a *App) findStray(ctx context.Context, meant chat.Address, key string, since time.Time) error {
	top := meant
	top.Thread.ID = ""
	id, err := a.Find(ctx, top, key, since)
	if err != nil {
		return err
	}
	if id != "" {
		return a.removeStray(ctx, meant.Thread, string(id))
	}
	a.deleted.add(meant.Thread)
	return errThreadDeleted
}

func isThreadGone(err error) bool { return code(err) == "thread_not_found" }

// checkRoot comes before an upload is shared, since Slack may post that long after it has responded.
func (a *App) checkRoot(ctx context.Context, t chat.Thread) error {
	if t.ID == "" {
		return nil
	}
	_, err := a.replies(ctx, t, time.Now(), once)
	switch {
	case isThreadGone(err):
		return errThreadDeleted
	case err != nil && surface.Classify(err).Temporary():
		return err
	}
	return nil
}

// findShare reports whether a file has been shared, and removes it if it is a stray.
func (a *App) findShare(ctx context.Context, meant chat.Thread, file string) (shared bool, _ error) {
	var answer struct {
		slackapi.SlackResponse
		File struct {
			Shares slackapi.Share `json:"shares"`
		} `json:"file"`
	}
	if err := a.call(ctx, "files.info", url.Values{"file": {file}}, &answer); err != nil {
		return false, fault("files.info", err)
	}
	info := answer.File
	for _, share := range slices.Concat(info.Shares.Public[meant.Channel], info.Shares.Private[meant.Channel]) {
		if meant.ID != "" && share.ThreadTs == "" {
			return true, a.removeStray(ctx, meant, share.Ts)
		}
	}
	return len(info.Shares.Public)+len(info.Shares.Private) > 0, nil
}
