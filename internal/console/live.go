package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"parley/internal/chat"
	"parley/internal/room"
)

const (
	// heartbeat is under the idle limit of common proxies.
	heartbeat = 15 * time.Second
	// calm is the shortest time between two updates of a page.
	calm = 40 * time.Millisecond
	// patience is how long a browser may take to read one. It then has to connect again.
	patience = 20 * time.Second
)

// feed gives the parts of a page that have changed, and a mark from which another stream could go on.
type feed func() (parts []templ.Component, mark int64, err error)

// resumeAt is where a stream is to begin.
func (v *visit) resumeAt() int64 {
	mark, _ := strconv.ParseInt(cmp.Or(v.r.Header.Get("Last-Event-ID"), v.value("since")), 10, 64)
	return mark
}

// stream keeps a page current. It reads from the database whenever it is rung, so a slow browser holds up nothing.
// Who is signed in, and what they may read, is checked each time.
func (v *visit) stream(topic chat.ConversationID, next feed) error {
	changed, stop := v.Ops.Store.Watch(topic)
	defer stop()
	listed, stopListing := v.Ops.Store.Watch(room.Listing)
	defer stopListing()
	parts, mark, err := next()
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	fmt.Fprint(v.w, "retry: 1000\n")
	conn := http.NewResponseController(v.w)
	for shown, relist := "", true; err == nil; {
		var fragments []string
		for _, part := range parts {
			fragments = append(fragments, v.html(part))
		}
		if relist {
			side, err := v.sidebar(v.value("at"))
			if now := v.html(sideLists(side)); err == nil && now != shown {
				fragments, shown = append(fragments, now), now
			}
		}
		data, _ := json.Marshal(fragments)
		_ = conn.SetWriteDeadline(time.Now().Add(patience)) // not every writer has one
		if fmt.Fprintf(v.w, "id: %d\ndata: %s\n\n", mark, data); conn.Flush() != nil {
			return nil
		}
		time.Sleep(calm)
		select {
		case <-changed:
			relist = false
		case <-listed:
			relist = true
		case <-time.After(heartbeat):
			relist = true
		case <-v.ctx.Done():
			return nil
		case <-v.Closing.Done():
			return nil
		}
		if err = v.identify(); err == nil {
			parts, mark, err = next()
		}
	}
	// The browser hears why when it connects again.
	return nil
}

func liveSidebar(v *visit) error {
	return v.stream("", func() ([]templ.Component, int64, error) {
		if v.who.Name == "" {
			return nil, 0, errSignedOut
		}
		return nil, 0, nil
	})
}

func liveRoom(v *visit) error {
	since, seen := v.resumeAt(), int64(-1)
	return v.stream(room.Topic(v.path("room")), func() (parts []templ.Component, _ int64, _ error) {
		r, err := v.room()
		if err != nil {
			return nil, 0, err
		}
		if v.value("open") == fmt.Sprint(r.Closed != "") {
			// The page loads again, with or without its composer.
			parts = append(parts, templ.Raw(`<i id="stale"></i>`))
		}
		posts, err := v.Ops.Revised(v.ctx, v.by, r.Room, since)
		for _, p := range posts {
			if since = max(since, p.Revision); p.Thread == r.Thread || string(p.ID) == r.Thread {
				parts = append(parts, postView(r, p))
			}
		}
		if err == nil && r.Posted != seen {
			seen, err = r.Posted, v.Ops.Seen(v.ctx, v.by, r.Room, r.Thread)
		}
		return parts, since, err
	})
}

func liveConversation(v *visit) error {
	since := v.resumeAt()
	return v.stream(v.conversationID(), func() (parts []templ.Component, _ int64, _ error) {
		c, err := v.conversation(since)
		if n := len(c.Turns); n > 0 {
			// The last turn may grow.
			since = c.Turns[n-1].Seq - 1
		}
		for _, t := range c.Turns {
			parts = append(parts, turnView(c.ID, c.Agent, t))
		}
		return append(parts, conversationState(v.by, c), conversationFacts(c)), since, err
	})
}
