package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/a-h/templ"
	"golang.org/x/time/rate"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface/room"
)

const (
	// heartbeat is under the idle limit of common proxies.
	heartbeat = 15 * time.Second
	// minGap is the time between two updates of a page that keeps changing. After a pause, quickUpdates do not wait for
	// it, so that an answer is not held back by the update that showed its question.
	minGap       = 40 * time.Millisecond
	quickUpdates = 4
	// maxGap is the longest that an update waits because the update before was slow to draw.
	maxGap = 3 * time.Second
	// writeTimeout is how long a browser may take to read an update. The browser then has to connect again.
	writeTimeout = 20 * time.Second
)

// update is the parts of a page that have changed.
type update struct {
	parts []templ.Component
	// mark is where another stream could go on.
	mark int64
	// more is set when the next update is ready already.
	more bool
	// poll is how soon to look again, where a change is expected of which nothing notifies. Zero is the heartbeat.
	poll time.Duration
}

// feed gives a page's next update.
type feed func() (update, error)

// drawing lets the streams of one topic draw one at a time, so that a long turn is in memory once and not for each.
var (
	drawing     [64]sync.Mutex
	drawingSeed = maphash.MakeSeed()
)

// drawnUpdate is all that a stream holds while its browser reads.
type drawnUpdate struct {
	fragments []string
	mark      int64
	more      bool
	poll      time.Duration
}

func (v *visit) draw(topic chat.ConversationID, next feed) (drawnUpdate, error) {
	lock := &drawing[maphash.Comparable(drawingSeed, topic)%uint64(len(drawing))]
	lock.Lock()
	defer lock.Unlock()
	u, err := next()
	if err != nil {
		return drawnUpdate{}, err
	}
	drawn := drawnUpdate{mark: u.mark, more: u.more, poll: u.poll}
	for _, part := range u.parts {
		drawn.fragments = append(drawn.fragments, v.html(part))
	}
	return drawn, nil
}

// push sends an update, and reports whether the browser took it in time.
func (v *visit) push(u drawnUpdate) bool {
	conn := http.NewResponseController(v.w)
	_ = conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // not every writer has one
	fmt.Fprintf(v.w, "id: %d\ndata: ", u.mark)
	data := json.NewEncoder(v.w)
	data.SetEscapeHTML(false)
	_ = data.Encode(u.fragments) // a failed write shows in the flush
	fmt.Fprint(v.w, "\n")
	return conn.Flush() == nil
}

// resumeAt is where a stream is to begin.
func (v *visit) resumeAt() int64 {
	mark, _ := strconv.ParseInt(cmp.Or(v.r.Header.Get("Last-Event-ID"), v.value("since")), 10, 64)
	return mark
}

// stream keeps a page current. It reads from the database whenever it is notified, so a slow browser holds up
// nothing. Who is signed in, and what they may read, is checked each time.
func (v *visit) stream(topic chat.ConversationID, next feed) error {
	changed, stop := v.Store.Watch(topic)
	defer stop()
	listed, stopListing := v.Store.Watch(room.Listing)
	defer stopListing()
	asked, stopAsks := v.Store.Watch(store.Asks)
	defer stopAsks()
	began := time.Now()
	u, err := v.draw(topic, next)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	fmt.Fprint(v.w, "retry: 1000\n")

	var shownLists string
	relist := true
	pace := rate.NewLimiter(rate.Every(minGap), quickUpdates)
	for {
		// A page that is slow to draw is drawn less often, which leaves the processor to others.
		gap := min(3*time.Since(began), maxGap)
		if relist {
			side, err := v.sidebar(v.value("at"))
			if lists := v.html(sideLists(side)); err == nil && lists != shownLists {
				u.fragments = append(u.fragments, lists)
				shownLists = lists
			}
		}
		if !v.push(u) {
			return nil
		}
		relist = false
		if !u.more {
			time.Sleep(max(gap, pace.Reserve().Delay()))
			select {
			case <-changed:
			case <-asked:
				relist = true
			case <-listed:
				relist = true
			case <-time.After(cmp.Or(u.poll, heartbeat)):
				relist = true
			case <-v.ctx.Done():
				return nil
			case <-v.Closing.Done():
				return nil
			}
		}
		began = time.Now()
		var ok bool
		if u, ok = v.redraw(topic, next); !ok {
			return nil
		}
	}
}

// redraw draws a stream's next update for whoever is signed in by now. A failure only ends the stream: the browser
// hears the cause when it connects again.
func (v *visit) redraw(topic chat.ConversationID, next feed) (_ drawnUpdate, ok bool) {
	if v.identify() != nil {
		return drawnUpdate{}, false
	}
	u, err := v.draw(topic, next)
	return u, err == nil
}

func liveSidebar(v *visit) error {
	return v.stream("", func() (update, error) {
		if v.who.Name == "" {
			return update{}, errSignedOut
		}
		return update{}, nil
	})
}

// reload has the page load again.
var reload = templ.Raw(`<i id="stale"></i>`)

func liveRoom(v *visit) error {
	since := v.resumeAt()
	return v.stream(room.Topic(v.path("room")), func() (u update, _ error) {
		r, err := v.room()
		if err != nil {
			return u, err
		}
		if err := v.loadRoot(&r); err != nil {
			return u, err
		}
		if v.value("open") == fmt.Sprint(r.Closed != "") {
			// The composer has to come or go.
			u.parts = append(u.parts, reload)
		}
		posts, err := v.Ops.Rooms.Revised(v.ctx, v.by, r.Room, since)
		if err != nil {
			return u, err
		}
		if len(posts) == ops.MaxRevised {
			return update{parts: []templ.Component{reload}, mark: since}, nil
		}
		for _, p := range posts {
			since = max(since, p.Revision)
			if p.Thread == r.Thread || string(p.ID) == r.Thread {
				u.parts = append(u.parts, postView(r, p))
			}
		}
		u.mark = since
		if err := v.loadUnreadThreads(&r); err != nil {
			return u, err
		}
		u.parts = append(u.parts, unreadThreads(r))
		_, err = v.Ops.Rooms.Seen(v.ctx, v.by, r.Room, r.Root)
		return u, err
	})
}

// sentParts has what a stream last sent of each part that is drawn afresh for every update.
type sentParts map[string]string

// add puts a part in an update, unless the browser has it already.
func (s sentParts) add(v *visit, u *update, name string, part templ.Component) {
	if html := v.html(part); html != s[name] {
		s[name] = html
		u.parts = append(u.parts, templ.Raw(html))
	}
}
