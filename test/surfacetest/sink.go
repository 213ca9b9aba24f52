package surfacetest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// Sink records what a surface receives.
type Sink struct {
	mu       sync.Mutex
	self     surface.Identity
	received []chat.Inbound
	// Refusals is how many messages fail to be stored before one is.
	Refusals    int
	Occurrences []chat.Occurrence
	changes     []forge.Change
	catchUps    int
	on          bool
	moves       sync.Map
	// settle waits for the deliveries that are on their way.
	settle func()
}

// Listen runs s until the test ends. It is for use under synctest.
func Listen(t *testing.T, s surface.Surface) *Sink {
	sink := start(t, s, synctest.Wait)
	synctest.Wait()
	return sink
}

// ListenReal is Listen in real time. Take then waits for nothing.
func ListenReal(t *testing.T, s surface.Surface) *Sink {
	sink := start(t, s, func() {})
	deadline := time.Now().Add(time.Minute)
	for sink.CatchUps() == 0 {
		if time.Now().After(deadline) {
			t.Fatal("the surface does not listen")
		}
		time.Sleep(5 * time.Millisecond)
	}
	return sink
}

func start(t *testing.T, s surface.Surface, settle func()) *Sink {
	sink := &Sink{settle: settle}
	done := make(chan error)
	go func() { done <- s.Run(t.Context(), sink) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Errorf("the surface gave up: %v", err)
		}
	})
	return sink
}

func (s *Sink) refuseOne() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Refusals = 1
}

// Happenings lists Occurrences while more may come.
func (s *Sink) Happenings() []chat.Occurrence {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.Occurrences)
}

// Received lists the messages that Take would, and leaves them.
func (s *Sink) Received() []chat.Inbound {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

// Identify implements surface.Sink.
func (s *Sink) Identify(_ context.Context, self surface.Identity) error {
	s.self = self
	return nil
}

// Receive implements surface.Sink.
func (s *Sink) Receive(_ context.Context, m ...chat.Inbound) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Refusals > 0 {
		s.Refusals--
		return errors.New("the disk is full")
	}
	s.received = append(s.received, m...)
	return nil
}

// Changed implements surface.Sink.
func (s *Sink) Changed(_ context.Context, c forge.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes = append(s.changes, c)
	return nil
}

// Changes lists what Changed was given.
func (s *Sink) Changes() []forge.Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.changes)
}

// Happened implements surface.Sink.
func (s *Sink) Happened(_ context.Context, o chat.Occurrence) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.Kind != "" {
		s.Occurrences = append(s.Occurrences, o)
	}
	return nil
}

// Listening implements surface.Sink.
func (s *Sink) Listening(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if on && !s.on {
		s.catchUps++
	}
	s.on = on
}

// CatchUps counts the times that listening began, each of which starts a catch-up.
func (s *Sink) CatchUps() int {
	s.settle()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catchUps
}

// Take returns what has come since it was last called.
func (s *Sink) Take() (all []chat.Inbound) {
	s.settle()
	s.mu.Lock()
	defer s.mu.Unlock()
	all, s.received = s.received, nil
	return all
}

// Say implements surface.Sink.
func (*Sink) Say(text string) chat.View { return chat.View{Label: "[label]", Remark: text} }

// Slash implements surface.Sink, by repeating the command under a button.
func (s *Sink) Slash(_ context.Context, m chat.Inbound) chat.View {
	v := s.Say(m.Text)
	v.Buttons = []chat.Button{{Ref: "ref", Label: "Open"}}
	return v
}

// Click implements surface.Sink, with a form that has one field.
func (*Sink) Click(_ context.Context, c chat.Click) chat.Response {
	fields := []chat.Field{{Name: "word", Label: "Word"}}
	form := chat.Form{Ref: c.Ref, Title: "A form", Intro: string(c.By), Submit: "Send", Fields: fields}
	return chat.Response{Form: &form}
}

// Fill implements surface.Sink, by repeating the submission unless the field is empty.
func (*Sink) Fill(_ context.Context, s chat.Submission) chat.Response {
	if len(s.Values["word"]) == 0 {
		return chat.Response{Problems: map[string]string{"word": "empty"}}
	}
	return chat.Response{Say: string(s.By) + " " + s.Ref + " " + s.Values["word"][0]}
}

// Home implements surface.Sink, with a page that names its person.
func (*Sink) Home(_ context.Context, of chat.PersonID) (chat.Home, error) {
	return chat.Home{Intro: "The home of " + string(of), Logins: "None.", LoginHelp: "Add one."}, nil
}

// AskAbout implements surface.Sink, by repeating the message.
func (*Sink) AskAbout(_ context.Context, by chat.PersonID, about chat.Inbound) chat.Response {
	return chat.Response{Say: string(by) + " about " + about.Text}
}

// Moved implements surface.Sink.
func (s *Sink) Moved(_ context.Context, from, to string) error {
	s.moves.Store(from, to)
	return nil
}

// ChannelNow implements surface.Sink.
func (s *Sink) ChannelNow(_ context.Context, channel string) (string, error) {
	if now, moved := s.moves.Load(channel); moved {
		return now.(string), nil
	}
	return channel, nil
}
