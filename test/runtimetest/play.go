package runtimetest

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/test/sandboxtest"
	"parley/test/scripted"
)

// Play is a session whose model answers each call by a cue. Unlike orders in a prompt, cues reach the calls that
// a program makes by itself. A call that has no cue, and a cue that has no call, fail the test.
type Play struct {
	*rig
	mu   sync.Mutex
	cues []cue
}

type cue struct {
	news   string
	answer func(*scripted.Call)
}

// NewPlay starts a session.
func NewPlay(t *testing.T, program runtime.Runtime, provider model.Provider) *Play {
	p := &Play{}
	p.rig = newScriptedRig(t, program, provider, p.answer)
	t.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, c := range p.cues {
			t.Errorf("no model call brought %q", c.news)
		}
	})
	p.start()
	return p
}

// On answers one call that brings news with that text.
func (p *Play) On(news string, answer func(*scripted.Call)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cues = append(p.cues, cue{news, answer})
}

// Forget drops the cues that no call has taken.
func (p *Play) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cues = nil
}

// Say is On with words for an answer.
func (p *Play) Say(news, words string) { p.On(news, func(c *scripted.Call) { c.Say(words) }) }

func (p *Play) answer(c *scripted.Call) {
	news := c.New(scripted.User, scripted.Tool, scripted.System)
	if answer := p.takeCue(news); answer != nil {
		answer(c)
		return
	}
	p.Errorf("a model call that nothing asked for brought %q", news[max(len(news)-1000, 0):])
}

func (p *Play) takeCue(news string) func(*scripted.Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.cues, func(c cue) bool { return strings.Contains(news, c.news) })
	if i < 0 {
		return nil
	}
	answer := p.cues[i].answer
	p.cues = slices.Delete(p.cues, i, i+1)
	return answer
}

// Scene is one turn of a play.
type Scene struct {
	play *Play
	answer
	// Events are those so far. Questions among them are left for the test to answer.
	Events []runtime.Event
}

// Begin starts a turn.
func (p *Play) Begin(prompt string) *Scene {
	p.prompt(prompt)
	return &Scene{play: p}
}

// Until reads events until enough reports true. The turn must not end before that.
func (s *Scene) Until(what string, enough func() bool) {
	s.play.Helper()
	deadline := time.After(sandboxtest.Patience)
	for !enough() {
		if s.done != nil {
			s.play.Fatalf("the turn ended as %+v (%+v) before %s, after %q", *s.done, s.done.Failure, what, s.text())
		}
		select {
		case e := <-s.play.session.Events():
			s.Events = append(s.Events, e)
			if _, asks := e.(runtime.QuestionRequest); !asks {
				s.play.fold(&s.answer, e)
			}
		case <-time.After(20 * time.Millisecond):
		case <-deadline:
			s.play.Fatalf("waited in vain until %s, after %q", what, s.text())
		}
	}
}

// UntilSaid reads events until the agent's words end with these.
func (s *Scene) UntilSaid(words string) {
	s.play.Helper()
	s.Until("it said "+words, func() bool { return strings.HasSuffix(s.text(), words) })
}

// Answers reads the rest of the turn, which must finish with just these passages.
func (s *Scene) Answers(passages ...string) {
	s.play.Helper()
	s.Until("it was done", func() bool { return s.done != nil })
	if *s.done != (runtime.Done{}) || !slices.Equal(s.passages, passages) {
		s.play.Fatalf("the turn ended as %+v (%+v) with %q, want %q", *s.done, s.done.Failure, s.passages, passages)
	}
}

// Interrupt ends the turn, and starts the program again if the turn left something running.
func (s *Scene) Interrupt() {
	s.play.Helper()
	s.play.interrupt(&s.answer)
	if s.done.Leftovers {
		s.play.session.Close()
		s.play.start()
	}
}

// Steer gives the turn a message.
func (s *Scene) Steer(text string) {
	s.play.Helper()
	if err := s.play.steer(text); err != nil {
		s.play.Fatal(err)
	}
}

// Call returns the tool call whose detail has that text, and its result if it has one.
func (s *Scene) Call(detail string) (runtime.ToolStarted, *runtime.ToolEnded) {
	s.play.Helper()
	for _, tool := range s.tools.Tools {
		if strings.Contains(tool.Detail, detail) {
			return runtime.ToolStarted(tool.ToolStarted), (*runtime.ToolEnded)(tool.Result)
		}
	}
	s.play.Fatalf("no call of %q is among %+v", detail, s.tools.Tools)
	return runtime.ToolStarted{}, nil
}

// Plant writes an empty file in the working tree.
func (p *Play) Plant(name string) { p.plant(name, "") }

// AwaitFile is a command that ends once the file is there.
func AwaitFile(name string) string { return "until [ -e " + name + " ]; do sleep 0.05; done" }
