package surface

import (
	"context"
	"time"

	"parley/internal/domain/chat"
)

// LandingTime is how long a post that got no response is given to show up in its thread.
const LandingTime = time.Second

// PostGuard keeps a post from being made twice. When an earlier try may have landed, the guard looks for it in the
// thread before it posts again. One goroutine uses a guard, for every try of its posts.
type PostGuard struct {
	Surface Surface
	To      chat.Address
	// Since is the earliest time at which a try can have been made.
	Since time.Time
	// MayHaveLanded is true while the next post may be in the thread already. The guard sets it after a try that got
	// no response, and its owner sets it for tries that the guard has not seen, such as those of an earlier process.
	MayHaveLanded bool

	// landedBy is when the last try that got no response will have shown up, if it ever does.
	landedBy time.Time
}

// Post makes one try. It calls post, which must tag its message with key, unless it has found that message.
func (g *PostGuard) Post(
	ctx context.Context, key string, post func() (chat.MessageID, error),
) (id chat.MessageID, found bool, err error) {
	id, err = g.find(ctx, key)
	if err != nil {
		return "", false, err
	}
	if id != "" {
		return id, true, nil
	}
	id, err = post()
	if err != nil {
		g.Failed(err)
	}
	return id, false, err
}

// Failed records a try that has failed. Only an outage leaves open whether the post landed.
func (g *PostGuard) Failed(err error) {
	if Classify(err).Fault == Outage && NotSent(err) == nil {
		g.MayHaveLanded = true
		g.landedBy = time.Now().Add(LandingTime)
	}
}

// find returns the message that an earlier try posted, or "" if the post is to be made.
func (g *PostGuard) find(ctx context.Context, key string) (chat.MessageID, error) {
	finder, ok := g.Surface.(Finder)
	if !ok || !g.MayHaveLanded {
		return "", nil
	}
	if wait := time.Until(g.landedBy); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return "", &Error{Fault: Outage, Err: ctx.Err()}
		}
	}
	id, err := finder.Find(For(ctx, Reading, g.To.Thread), g.To, key, g.Since)
	if id != "" {
		// MayHaveLanded stays true, since whoever posted this message may have posted the next one too.
		return id, nil
	}
	if err == nil {
		g.MayHaveLanded = false
		return "", nil
	}
	if e := Classify(err); e.Temporary() {
		// A limit on reading is no limit on posting, so the caller must not take it for one.
		return "", &Error{Fault: Outage, RetryAfter: e.RetryAfter, Err: err}
	}
	// Where the thread cannot be read at all, a repeated post is better than a lost one.
	return "", nil
}
