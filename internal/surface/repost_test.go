package surface

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/chat"
)

// slowThread is a thread in which a post shows up just before LandingTime has passed.
type slowThread struct {
	Surface
	// postFaults and findFaults are what the next calls fail with. A post that fails with an outage still lands.
	postFaults, findFaults []Fault
	posts, finds           int
	visibleAt              time.Time
}

func nextFault(faults *[]Fault) error {
	if len(*faults) == 0 {
		return nil
	}
	fault := (*faults)[0]
	*faults = (*faults)[1:]
	return &Error{Fault: fault, Err: errors.New(fault.String())}
}

func (s *slowThread) post() (chat.MessageID, error) {
	err := nextFault(&s.postFaults)
	if err == nil || Classify(err).Fault == Outage {
		s.posts++
		s.visibleAt = time.Now().Add(LandingTime - time.Millisecond)
	}
	if err != nil {
		return "", err
	}
	return "posted", nil
}

func (s *slowThread) Find(context.Context, chat.Address, string, time.Time) (chat.MessageID, error) {
	s.finds++
	if err := nextFault(&s.findFaults); err != nil {
		return "", err
	}
	if s.posts == 0 || time.Now().Before(s.visibleAt) {
		return "", nil
	}
	return "found", nil
}

func TestTURN3APostIsLookedForBeforeItIsRepeated(t *testing.T) {
	for name, c := range map[string]struct {
		thread       slowThread
		want         chat.MessageID
		posts, finds int
	}{
		"a first try":     {want: "posted", posts: 1},
		"a throttled try": {thread: slowThread{postFaults: []Fault{Throttled}}, want: "posted", posts: 1},
		"a lost response": {thread: slowThread{postFaults: []Fault{Outage}}, want: "found", posts: 1, finds: 1},
		"a thread that cannot be read for now": {
			thread: slowThread{postFaults: []Fault{Outage}, findFaults: []Fault{Throttled, Outage}},
			want:   "found", posts: 1, finds: 3,
		},
		"a thread that cannot be read at all": {
			thread: slowThread{postFaults: []Fault{Outage}, findFaults: []Fault{Refused}},
			want:   "posted", posts: 2, finds: 1,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			guard := PostGuard{Surface: &c.thread}
			id, err := Retry(t.Context(), func() (chat.MessageID, error) {
				id, _, err := guard.Post(t.Context(), "key", c.thread.post)
				return id, err
			})
			if err != nil || id != c.want || c.thread.posts != c.posts || c.thread.finds != c.finds {
				t.Errorf("%s: got %q and %v, after %d posts and %d look-ups", name, id, err, c.thread.posts, c.thread.finds)
			}
		})
	}
}
