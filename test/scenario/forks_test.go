package scenario

import (
	"testing"
	"time"

	"parley/internal/people/account"
	"parley/internal/surface/room"
)

func TestROOM2AForkForgetsWhatItsOriginalHadForgotten(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.channel("work", "roster", "echo")
		for _, text := range []string{"{say dropped}", "!new", "{say kept}"} {
			ana.say(at, text)
		}
		from := ana.last(at)
		for _, text := range []string{"!new", "{say later}", "{say last}"} {
			ana.say(at, text)
		}
		w.pass(time.Minute)
		fork, began := ana.do(at+"/posts/"+string(from.ID)+"/fork", "bare", "true"), time.Now()
		for _, fork := range []string{ana.do(fork + "/posts/" + string(ana.posts(fork, room.MainLine)[5].ID) + "/fork"),
			fork} {
			ana.say(fork, "{say hi}")
			w.wantPrompt("kept", "!dropped", "!later")
		}
		if time.Since(began) > 8*time.Second {
			w.Error("the second fork waited for a snapshot that was not coming")
		}
	})
}

func TestROOM2AForksSubThreadsAreSettledAndAnswered(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.channel("work", "roster", "echo")
		ana.say(at, "{say one}")
		ana.do(at, "thread", string(ana.last(at).ID), "text", `{say part} {use ask question=Which? choices=["a","b"]}`)
		ana.say(at, "{say two}")
		fork := ana.do(at + "/posts/" + string(ana.last(at).ID) + "/fork")
		posts := ana.posts(fork, room.MainLine)
		page := ana.get(fork + "/threads/" + string(posts[1].ID))
		w.wantText(page, "Which?")
		w.wantAbsent(page, "data-stop", "/press")
		ana.do(fork, "thread", string(posts[0].ID), "text", "{say sub}")
		w.same(ana.answers(fork, string(posts[0].ID)), "echo: sub")
	})
}
