package slack_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/test/slacktest"
)

// These payloads are composed. The fake treats a reply to a deleted root as slack-go's issue 1571 reports.

func (w *world) deletedQuestion() chat.Address {
	root := w.Slip(slacktest.Message{User: slacktest.Ana, Channel: slacktest.General})
	w.Delete(root)
	return addressOf(root)
}

func (w *world) wantNothingLeft(t *testing.T, err error) {
	t.Helper()
	if err == nil || surface.Classify(err).Fault != surface.Refused {
		t.Errorf("got %v, want a refusal", err)
	}
	if left := w.installed.TopPosts(slacktest.General); len(left) > 0 {
		t.Errorf("the channel shows %q", left)
	}
}

var answer = chat.View{Label: "[AI]", Note: "Working", Body: "It is 4."}

func TestHOME2AReplyToADeletedQuestionIsRemovedAndNotTriedAgain(t *testing.T) {
	w := newWorld(t)
	to := w.deletedQuestion()
	for range 2 {
		_, err := w.app.Post(t.Context(), to, "key", answer)
		w.wantNothingLeft(t, err)
	}
	if posts := len(w.Calls("chat.postMessage")); posts != 1 {
		t.Errorf("%d posts were made", posts)
	}
}

func TestHOME2AStrayIsRemovedAfterAFault(t *testing.T) {
	for method, fault := range map[string]slacktest.Fault{"chat.postMessage": {Lost: true}, "chat.delete": {Status: 429}} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			to := w.deletedQuestion()
			guard := surface.PostGuard{Surface: w.app, To: to, Since: time.Now()}
			post := func() (chat.MessageID, error) { return w.app.Post(t.Context(), to, "key", answer) }
			w.FailOnce(method, fault)
			_, _, err := guard.Post(t.Context(), "key", post)
			if err == nil || !surface.Classify(err).Temporary() || len(w.installed.TopPosts(slacktest.General)) != 1 {
				t.Fatalf("%s: got %v, want a stray and a fault that passes", method, err)
			}
			_, _, err = guard.Post(t.Context(), "key", post)
			w.wantNothingLeft(t, err)
		})
	}
}

func TestHOME2AStreamForADeletedQuestionIsRefused(t *testing.T) {
	w := newWorld(t)
	asked := chat.Inbound{Address: w.deletedQuestion(), Sender: chat.Person{ID: slacktest.Ana}}
	_, err := w.app.Start(t.Context(), asked, "key", answer)
	w.wantNothingLeft(t, err)
}

func TestHOME2AFileForADeletedQuestionIsNotShared(t *testing.T) {
	w := newWorld(t)
	ref, _ := w.app.Stage(t.Context(), "a.txt", 1, strings.NewReader("x"))
	w.wantNothingLeft(t, w.app.Share(t.Context(), w.deletedQuestion(), ref, answer))
	if calls := w.Calls("files.completeUploadExternal"); len(calls) > 0 {
		t.Error("the file was shared")
	}
}

func TestHOME2AFileIsRemovedIfItsQuestionIsDeletedMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		root := w.Slip(slacktest.Message{User: slacktest.Ana, Channel: slacktest.General})
		ref, _ := w.app.Stage(t.Context(), "a.txt", 1, strings.NewReader("x"))
		w.installed.Slow("conversations.replies", 2*time.Second)
		time.AfterFunc(time.Second, func() { w.Delete(root) })
		w.wantNothingLeft(t, w.app.Share(t.Context(), addressOf(root), ref, answer))
		if calls := w.Calls("chat.delete"); len(calls) != 1 {
			t.Errorf("%d posts were deleted", len(calls))
		}
	})
}
