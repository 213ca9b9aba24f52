package connector

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/lib/async"
	"parley/internal/lib/panics"
)

// Question is what a server asks people during a call. The protocol calls that elicitation.
type Question struct {
	Text string
	// Fields is the JSON Schema of the answer. A question that has a URL, to be visited, has no fields.
	Fields json.RawMessage
	URL    string
}

// Answer is what became of a Question.
type Answer struct {
	Action Action
	// Values has a value for each field that was filled in.
	Values map[string]json.RawMessage
}

// Action is the protocol's word for what a person did.
type Action string

// Cancel means that nobody chose.
const (
	Accept  Action = "accept"
	Decline Action = "decline"
	Cancel  Action = "cancel"
)

// Asker puts a question to people. The server is told its error.
type Asker func(context.Context, Question) (Answer, error)

const (
	// maxQuestions bounds a spell's questions, since each gives the calls their time again.
	maxQuestions = 50
	// maxFields bounds a question's schema.
	maxFields = 128 << 10
)

// calls are a link's calls under way, which all belong to one turn. A server does not say which of them a question
// is for, so the question stops the clocks of all, and lasts until the last has ended.
type calls struct {
	mu      sync.Mutex
	clocks  map[*time.Timer]time.Duration
	current *spell
}

// spell is a time in which calls are under way without a break.
type spell struct {
	ctx context.Context
	end func()
	ask Asker
	// asked counts all its questions, and open those that are waiting.
	asked, open int
	questions   sync.WaitGroup
}

// begin returns a context that ends with the cause context.DeadlineExceeded after timeout.
func (c *calls) begin(ctx context.Context, timeout time.Duration, ask Asker) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		c.clocks = map[*time.Timer]time.Duration{}
		c.current = &spell{ask: ask}
		c.current.ctx, c.current.end = context.WithCancel(context.Background())
	}
	clock := time.AfterFunc(timeout, func() { cancel(context.DeadlineExceeded) })
	c.clocks[clock] = timeout
	if c.current.open > 0 {
		clock.Stop()
	}
	return ctx, func() {
		cancel(nil)
		if over := c.forget(clock); over != nil {
			over.end()
			over.questions.Wait()
		}
	}
}

// forget returns the spell, if that was its last call.
func (c *calls) forget(clock *time.Timer) (over *spell) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clock.Stop()
	delete(c.clocks, clock)
	if len(c.clocks) == 0 {
		over, c.current = c.current, nil
	}
	return over
}

// pause stops the clocks for a question. It returns nil if the server has asked too often, or if no call is under way,
// and so no turn whose people could be asked.
func (c *calls) pause() *spell {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil || c.current.asked == maxQuestions {
		return nil
	}
	c.current.asked++
	c.current.open++
	c.current.questions.Add(1)
	for clock := range c.clocks {
		clock.Stop()
	}
	return c.current
}

// resume gives each call its whole time again, after the last question.
func (c *calls) resume(s *spell) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.open--
	s.questions.Done()
	if s.open > 0 || s != c.current {
		return
	}
	for clock, timeout := range c.clocks {
		clock.Reset(timeout)
	}
}

func (c *calls) elicit(ctx context.Context, req *mcp.ElicitRequest) (_ *mcp.ElicitResult, err error) {
	defer panics.Recover(&err)
	fields, _ := json.Marshal(req.Params.RequestedSchema) // it was read from JSON
	if len(fields) > maxFields {
		return nil, errors.New("the question's schema is over 128 KiB")
	}
	s := c.pause()
	if s == nil {
		return &mcp.ElicitResult{Action: string(Cancel)}, nil
	}
	defer c.resume(s)
	ctx, cancel := async.Within(ctx, s.ctx)
	defer cancel()
	answer, err := s.ask(ctx, Question{Text: req.Params.Message, Fields: inOrder(fields), URL: req.Params.URL})
	if err != nil {
		return nil, err
	}
	result := &mcp.ElicitResult{Action: string(answer.Action)}
	if answer.Action != Accept || req.Params.URL != "" {
		return result, nil
	}
	values, _ := json.Marshal(answer.Values) // they are JSON
	if err := json.Unmarshal(values, &result.Content); err != nil {
		return nil, err
	}
	if result.Content == nil {
		result.Content = map[string]any{}
	}
	return result, nil
}
