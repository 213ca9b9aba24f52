package discord_test

import (
	"strings"
	"testing"

	"parley/internal/domain/chat"
	dt "parley/test/discordtest"
	"parley/test/surfacetest"
)

func TestSHOW7AnAddressInANoteCanBeCopiedAndUnfurlsNothing(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		w.Say(dt.Ana, dt.Voice, dt.Mention+" fetch it")
		_, err := w.app.Post(t.Context(), sink.Take()[0].Address, "key", chat.View{Note: "now: https://a.test/b"})
		if err != nil || !strings.HasPrefix(w.In(dt.Voice)[0].Content, `now: https\://a.test/b`) {
			t.Errorf("got %+v, %v", w.In(dt.Voice), err)
		}
	})
}
