package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/people/account"
)

// readableBy is all that a caller gets of the newest conversation in the list, by every way to read.
func (w *world) readableBy(by ops.Caller, askID, word string) string {
	w.Helper()
	service, id := w.node.Ops, w.newest().ID
	transcript, err := service.Transcript(w.Context(), by, id, 0, 50)
	w.must(err)
	stream, err := service.Events(w.Context(), by, id, 0)
	w.must(err)
	defer stream.Close()
	events, err := stream.Next(w.Context())
	w.must(err)
	hits, err := service.Search(w.Context(), by, ops.SearchQuery{Words: word})
	w.must(err)
	read := fmt.Sprintf("%+v %+v %+v", transcript, events, hits)
	// These two refuse some callers, which shows them nothing.
	if approval, err := service.Approval(w.Context(), by, askID); err == nil {
		read += fmt.Sprintf("%+v", *approval.Outcome)
	}
	audit, _ := service.Audit(w.Context(), by, resource.AuditFilter{}, "", 100)
	return read + fmt.Sprintf("%+v", audit)
}

func TestASK13OnlyTheSpeakerReadsWhatTheyAnsweredPrivately(t *testing.T) {
	const answer = "hunter2"
	ways := map[string]func(w *world, question message, id string){
		"on the form": func(w *world, question message, _ string) {
			w.click(ana, question, "Answer")
			w.echo.Fill(ana, w.Form(ana), answer)
		},
		"by command": func(w *world, _ message, id string) {
			w.say(ana, w.echo.DM(ana), "!answer "+id+" "+answer)
		},
		"before a crash": func(w *world, question message, _ string) {
			w.click(ana, question, "Answer")
			w.echo.Fill(ana, w.Form(ana), answer)
			w.crash()
			w.start()
		},
	}
	for name, reply := range ways {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				speaker, admin := ops.SignedIn(w.users[0]), w.visitor("ada", account.Admin)
				root := w.ask("{consult ask question=Password?} {wait 10s} {say Done.}")
				waiting, err := w.node.Ops.Approvals(w.Context(), speaker)
				w.must(err)
				id := waiting.Approvals[0].ID
				reply(w, w.echo.DMs(ana)[0], id)
				w.pass(time.Minute)

				// What follows the private events is still read, by the thread and by everyone else.
				w.reply(ben, root, "{say Later.}")
				w.pass(time.Minute)
				w.wantText(w.everShown(root), "Later.")
				for _, other := range []ops.Caller{admin.by, ops.Local} {
					read := w.readableBy(other, id, answer)
					w.wantText(read, "Later.")
					w.wantAbsent(read, answer)
				}
				w.wantAbsent(admin.get("/threads/"+string(w.newest().ID))+w.everShown(root), answer)
				if own := w.readableBy(speaker, id, answer); !strings.Contains(own, answer) {
					w.Errorf("the speaker reads only %s", own)
				}
			}, operator("slack:"+ana), func(w *world) { w.settings.HoldAlways = true })
		})
	}
}
