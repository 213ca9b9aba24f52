package e2e

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"parley/internal/runtime/acp"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/runtimetest"
	"parley/test/scripted"
	"parley/test/slacktest"
)

// fussyModel says "Fine." unless its present rule answers first. It follows no orders, since remedies repeat prompts.
type fussyModel struct {
	rule atomic.Pointer[func(*scripted.Call) bool]
}

func (m *fussyModel) answer(c *scripted.Call) {
	if rule := m.rule.Load(); rule == nil || !(*rule)(c) {
		c.Say("Fine.")
	}
}

// when sets the rule.
func (m *fussyModel) when(applies func(*scripted.Call) bool, answer func(*scripted.Call)) {
	rule := func(c *scripted.Call) bool {
		if !applies(c) {
			return false
		}
		answer(c)
		return true
	}
	m.rule.Store(&rule)
}

func refuse(p scripted.Problem) func(*scripted.Call) { return func(c *scripted.Call) { c.Refuse(p) } }

func unknown400(c *scripted.Call) { c.Fail(400) }

func holds(text string) func(*scripted.Call) bool {
	return func(c *scripted.Call) bool { return strings.Contains(c.Body, text) }
}

func firstCall() func(*scripted.Call) bool {
	var called atomic.Bool
	return func(*scripted.Call) bool { return !called.Swap(true) }
}

// faultRig is one conversation with a fussy model.
type faultRig struct {
	*rig
	*fussyModel
	root message
}

func onRuntimes(t *testing.T, test func(r *faultRig, runtime string), runtimes ...string) {
	t.Parallel()
	for _, runtime := range runtimes {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			m := &fussyModel{}
			m.when(firstCall(), func(c *scripted.Call) {
				c.Think("Hm.")
				c.Say("The word is marigold.")
			})
			r := &faultRig{rig: newRig(t, runtime, setUp{script: m.answer}), fussyModel: m}
			r.slack.Unlimited()
			r.root = r.ask("Pick a word.")
			r.want(r.root, "The word is marigold.")
			test(r, runtime)
		})
	}
}

// say sends a reply, and checks all that the thread gets for it.
func (r *faultRig) say(text, want string, files ...slacktest.File) {
	r.Helper()
	before := len(r.app.Posts(r.root))
	m := r.slack.Post(message{User: ana, Channel: r.root.Channel, ThreadTS: r.root.TS, Text: text, Files: files})
	if got := strings.Join(r.settled(m)[before:], "\n"); got != want {
		r.Fatalf("%q got\n%q, want\n%q", text, got, want)
	}
}

func (r *faultRig) lastRequest() scripted.Request {
	all := r.model.Requests()
	return all[len(all)-1]
}

// wantMemory checks that the model's last call had its own first answer, and not a transcript of it.
func (r *faultRig) wantMemory() {
	r.Helper()
	if !strings.Contains(r.lastRequest().From(scripted.Assistant), "marigold") {
		r.Fatal("the agent has lost its memory")
	}
}

func (r *faultRig) wantOnce(text string) {
	r.Helper()
	if n := strings.Count(r.lastRequest().From(scripted.User), text); n != 1 {
		r.Errorf("the model was given %q %d times", text, n)
	}
}

const fromTranscript = ", so the agent carries on from this conversation's transcript."

func TestFAULT4AHistoryThatIsRefusedGetsTheGentlestRemedyThatWorks(t *testing.T) {
	onRuntimes(t, func(r *faultRig, runtime string) {
		r.when(holds(`"sealed`), refuse(scripted.ForeignReasoning))
		r.say("Second.", "Fine.\nThe provider refused the history, so the agent's earlier reasoning was left out.")
		r.wantMemory()
		r.wantOnce("Second.")

		photo := r.slack.Upload(slacktest.File{Name: "a.png", Type: "image/png", Content: runtimetest.Picture()})
		hasImages := func(c *scripted.Call) bool { return c.Images > 0 }
		r.say("A good picture.", "Fine.", photo)
		r.when(hasImages, refuse(scripted.BadImage))
		earlier := "earlier pictures and documents were left out."
		own := "this message's pictures were not shown to the model."
		if runtime == claude.Name {
			earlier, own = "the agent went on without it.", "the agent went on without it."
		}
		const unreadable = "Fine.\nThe provider could not read a picture or a document, so "
		r.say("Third.", unreadable+earlier)
		r.say("A bad picture.", unreadable+own, photo)
		r.wantMemory()

		r.when(firstCall(), refuse(scripted.ContextFull))
		r.say("Fourth.", "Fine.\nThe model's context was full, so the agent's memory was compacted.")
		r.wantOnce("Fourth.")

		// This history cannot even be compacted.
		r.when(func(c *scripted.Call) bool { return !holds("You have no memory")(c) }, refuse(scripted.ContextFull))
		r.say("Fifth.", "Fine.\nThe model's context was full"+fromTranscript)
		r.wantOnce("marigold")
		r.say("Sixth.", "Fine.")
		r.wantOnce("Fifth.")
	}, claude.Name, codex.Name)
}

func TestFAULT5ATurnThatLosesItsMemoryMidwayIsToldWhatItHasDone(t *testing.T) {
	onRuntimes(t, func(r *faultRig, _ string) {
		var work sync.Once
		hasResult := func(c *scripted.Call) bool { return strings.Contains(c.From(scripted.Tool), "step 42") }
		r.when(func(c *scripted.Call) bool { return !holds("You had begun")(c) }, func(c *scripted.Call) {
			work.Do(func() { c.Shell("echo step $((6*7))") })
			if hasResult(c) {
				unknown400(c)
			}
		})
		r.say("Do the work.", "Fine.\nThe provider refused the request"+fromTranscript)
		for _, text := range []string{"marigold", "Do the work.", "echo step", "step 42", "do not repeat what is done"} {
			r.wantOnce(text)
		}
	}, claude.Name, codex.Name)
}

func TestFAULT2FAULT6AFaultThatIsNotTheHistorysLeavesTheMemory(t *testing.T) {
	onRuntimes(t, func(r *faultRig, runtime string) {
		provider := map[string]string{claude.Name: "anthropic", codex.Name: "openai"}[runtime]
		const failed = "This turn failed because "

		// FAULT-2: nor is a subagent's failure the turn's.
		var delegate sync.Once
		r.when(holds(""), func(c *scripted.Call) {
			answer := func() { c.Say("Fine.") }
			delegate.Do(func() { answer = func() { c.Delegate("Task zeta.") } })
			if strings.Contains(c.New(scripted.User), "Task zeta.") {
				answer = func() { c.Refuse(scripted.ContextFull) }
			}
			answer()
		})
		r.say("Delegate.", "Fine.")

		r.when(holds("venom"), unknown400)
		r.say("Some venom.", failed+provider+" refused the request as invalid, even without the history. "+
			"The owner can check the agent's model and options. The server's log has the details.")
		r.say("Second.", "Fine.\nThe provider refused the request, so the agent was not told what it had missed.")
		r.wantMemory()

		r.when(func(c *scripted.Call) bool { return strings.Count(c.Body, "lorem") > 1000 }, refuse(scripted.ContextFull))
		r.say(strings.Repeat("lorem ", 2000), failed+"the model's context at "+provider+" is full, even with most of "+
			"the history left out. Send a shorter message, attach long text as a file, or pick a larger model with !model.")
		r.say("Third.", "Fine.")
		r.wantMemory()

		r.when(holds(""), refuse(scripted.UnknownModel))
		r.say("Fourth.", failed+provider+" has no such model for this login. Pick another with !model, "+
			"or ask the owner to check the model's name and the provider's address.")
		r.when(holds("nightshade"), refuse(scripted.Flagged))
		r.say("Some nightshade.", failed+"the model at "+provider+", or its safeguards, declined to answer. "+
			"Put the request in other words, or pick another model with !model.")
		r.say("Fifth.", "Fine.")
		r.wantMemory()
		r.wantOnce("Fifth.")
	}, claude.Name, codex.Name)
}

func TestFAULT7FAULT8ARefusedOrCutAnswerIsNoAnswer(t *testing.T) {
	onRuntimes(t, func(r *faultRig, runtime string) {
		r.when(holds(""), func(c *scripted.Call) {
			c.Say("Half")
			c.RunOut()
		})
		r.wantText(r.followUp(r.root, "Say a lot."), "Half", "The answer ends here, at the limit of its length.")

		var work sync.Once
		r.when(func(c *scripted.Call) bool { return !holds("You have no memory")(c) }, func(c *scripted.Call) {
			work.Do(func() { c.Shell("echo step $((6*7))") })
			switch {
			case !holds("step 42")(c):
			case runtime == codex.Name:
				// Codex would pause before each of five more attempts at a filtered answer.
				c.Refuse(scripted.Flagged)
			default:
				c.Say("Unsafe words.")
				c.Decline("cyber")
			}
		})
		told := r.followUp(r.root, "Look around.")
		if !strings.HasPrefix(told, "This turn failed because the model at ") {
			r.Errorf("got %q", told)
		}
		r.say("Something else.", "Fine.\nThe provider's safeguards refused the history"+fromTranscript)
		r.wantOnce("marigold")
		if strings.Contains(r.lastRequest().Body, "step 42") {
			r.Error("the transcript has what was refused")
		}
	}, claude.Name, codex.Name, acp.OpenCodeRelease.Name)
}
