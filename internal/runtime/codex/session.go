package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
	"parley/internal/runtime/history"
	"parley/internal/runtime/stdio"
)

// session follows one thread.
type session struct {
	rpc
	thread, model string
	// file holds the thread, and mark is the id of the turn that the last prompt or compaction began.
	file  history.File
	mark  string
	setUp *setUp
	// total is what the thread had used after its last call.
	total tokens
	// unremembered is the memory, until a turn has put the thread on disk.
	unremembered string
	turn         *turn
	// lasting is that of the last prompt, and compacted is true from a compaction until that is given again.
	lasting   string
	compacted bool
}

var _ runtime.Steerer = (*session)(nil)

func (s *session) Prompt(ctx context.Context, p runtime.Prompt) error {
	input, err := s.input(ctx, s.keepLasting(p))
	if err != nil {
		return err
	}
	s.Lock()
	defer s.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	s.turn = newTurn(s.Emit, s.thread)
	s.mark = ""
	stdio.Request(&s.rpc, "turn/start", turnParams{Thread: s.thread, Input: input}, s.failIfRefused)
	return nil
}

func (s *session) Steer(ctx context.Context, p runtime.Prompt) error {
	input, err := s.input(ctx, p)
	if err != nil {
		return err
	}
	id, err := s.active(ctx)
	if err != nil {
		return err
	}
	if s.steerLater(input) {
		return nil
	}
	// Were the wait given up, the agent might have the message with nobody knowing.
	ctx = context.WithoutCancel(ctx)
	_, err = stdio.Call(ctx, &s.rpc, "turn/steer", turnParams{Thread: s.thread, Expected: id, Input: input})
	if _, refused := errors.AsType[*stdio.RPCError](err); refused {
		return fmt.Errorf("%w: %w", runtime.ErrIdle, err)
	}
	return err
}

// steerLater gives a message to a turn that outlasts the program's. It reports false for any other.
func (s *session) steerLater(message []input) bool {
	s.Lock()
	defer s.Unlock()
	t := s.turn
	if t == nil || !t.resting && t.questions == 0 && !t.subagentsWorking() {
		return false
	}
	s.sendLater(laterSteer, message)
	return true
}

func (s *session) Interrupt(ctx context.Context) error {
	_, err := s.active(ctx)
	if errors.Is(err, runtime.ErrIdle) {
		return nil
	}
	if err != nil {
		return err
	}
	s.Lock()
	defer s.Unlock()
	t := s.turn
	if t == nil {
		return nil
	}
	t.stopping = true
	t.cutTools = t.cutTools || len(t.open) > 0
	// The request is refused only when the program's turn has ended.
	stdio.Request(&s.rpc, "turn/interrupt", turnParams{Thread: s.thread, Turn: t.id}, func(reply) {})
	s.settle()
	return nil
}

// active waits until the program counts the turn as running, which it does a moment after it is asked to start one.
func (s *session) active(ctx context.Context) (id string, err error) {
	s.Lock()
	t := s.turn
	s.Unlock()
	if t == nil {
		return "", runtime.ErrIdle
	}
	select {
	case <-t.began:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	s.Lock()
	defer s.Unlock()
	if t.id == "" {
		return "", runtime.ErrIdle
	}
	return t.id, nil
}

// input keeps "$name" from loading a skill, by an invisible joiner. Other dollar signs, as in code, stay as they are.
func (s *session) input(ctx context.Context, p runtime.Prompt) ([]input, error) {
	var all []input
	for _, image := range p.Images {
		all = append(all, input{Type: "localImage", Path: image.Path})
	}
	if !strings.Contains(p.Text, "$") {
		return append(all, input{Type: "text", Text: p.Text}), nil
	}
	listed, err := stdio.Call(context.WithoutCancel(ctx), &s.rpc, "skills/list", skillsParams{Reload: true})
	pairs := []string{"[$", "[\u2060$\u2060"}
	for _, folder := range listed.Data {
		for _, skill := range folder.Skills {
			pairs = append(pairs, "$"+skill.Name, "$\u2060"+skill.Name)
		}
	}
	return append(all, input{Type: "text", Text: strings.NewReplacer(pairs...).Replace(p.Text)}), err
}

// Line implements stdio.Handler.
func (s *session) Line(line []byte) {
	in := stdio.Read[notification](&s.rpc, line)
	n := in.Params
	t := s.turn
	switch {
	case in.Method == "":
	case in.ID != nil:
		s.serve(in)
	case in.Method == "thread/tokenUsage/updated" && n.ThreadID == s.thread:
		s.count(n)
	case in.Method == "account/rateLimits/updated" && t != nil:
		s.Emit(allowed(n.RateLimits.Primary, n.RateLimits.Secondary))
	case t == nil || n.ThreadID == "":
	case n.ThreadID != s.thread:
		s.followSubagent(in.Method, n)
	case in.Method == "turn/started" && (t.id == "" || t.resting):
		t.id, t.resting = n.Turn.ID, false
		s.mark = cmp.Or(s.mark, t.id)
		t.begin()
	case in.Method == "turn/completed":
		s.completed(n)
	case n.TurnID != t.id:
		t.followEarlier(in.Method, n)
	case in.Method == "item/completed" && len(n.Item.Questions) > 0:
		s.askLater(n.Item.Questions)
	default:
		s.followCompaction(in.Method, n.Item)
		if in.Method == "item/completed" && s.unremembered != "" {
			s.Emit(runtime.Remembered{Memory: s.unremembered})
			s.unremembered = ""
		}
		t.follow(in.Method, n)
	}
}

// count reports a call when the total has grown. A resume replays the old total, and a steer repeats the last.
func (s *session) count(n notification) {
	u := n.TokenUsage
	if s.turn != nil && n.TurnID == s.turn.id && u.Total != s.total {
		s.turn.calls++
		s.turn.passages = 0
		s.Emit(runtime.ModelCall{Model: s.model, Tokens: u.Last.counted()})
		s.Emit(runtime.ContextSize(u.ModelContextWindow))
	}
	s.total = u.Total
}

func (s *session) completed(n notification) {
	switch n.Turn.Status {
	case "completed":
		s.turn.resting = true
		s.settle()
	case "interrupted":
		// The turn's commands would run on. Those in a process group of their own still do.
		done := runtime.Done{Interrupted: true, Leftovers: s.turn.cutTools}
		finish := func(reply) { s.finish(done) }
		stdio.Request(&s.rpc, "thread/backgroundTerminals/clean", turnParams{Thread: s.thread}, finish)
	default:
		s.finish(runtime.Done{Failure: n.Turn.Error.sorted()})
	}
}

// Ended implements stdio.Handler.
func (s *session) Ended(err error) {
	s.finish(runtime.Done{Failure: &runtime.Failure{Cause: fault.Exited, Err: err}})
}

func (s *session) finish(done runtime.Done) {
	if s.turn != nil {
		done.Leftovers = done.Leftovers || s.turn.unread > 0 || s.turn.subagentsWorking()
		s.turn.begin()
		s.turn = nil
		s.Emit(done)
	}
}
