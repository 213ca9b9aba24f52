package ops

import (
	"context"
	"errors"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/people/login"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/inbox"
	"parley/internal/surface"
)

// wakeFor bounds the wait for a surface that is down.
const wakeFor = 20 * time.Second

// Wake starts an agent on a surface, or speaks to it in a thread there.
type Wake struct {
	Agent   string `json:"agent"`
	Text    string `json:"text"`
	User    string `json:"user,omitempty" doc:"An account's name or a member id, for a DM."`
	Channel string `json:"channel,omitempty" doc:"A name or an id, for a new thread."`
	Thread  string `json:"thread,omitempty" doc:"A message's link, or CHANNEL/TS."`
}

// Woken says where a wake went.
type Woken struct {
	ID     chat.ConversationID `json:"id"`
	Thread string              `json:"thread" doc:"Pass it as thread to wake the same conversation."`
}

// Wake stores a wake. key, if set, makes a repeat add nothing.
func (s *Service) Wake(ctx context.Context, w Wake, key string) (Woken, error) {
	a, err := agentNamed(s.Agents.Get(), Local, w.Agent)
	if err != nil {
		return Woken{}, err
	}
	if err := checkText(w.Text); err != nil {
		return Woken{}, err
	}
	if _, isCommand := command.Parse(chat.Inbound{Text: w.Text}); isCommand {
		return Woken{}, refuse(Invalid, `a wake's text cannot begin with "!"`)
	}
	target := surface.Target{Person: w.User, Channel: w.Channel, Thread: w.Thread}
	if !target.Single() {
		return Woken{}, refuse(Invalid, "give exactly one of user, channel and thread")
	}
	return s.wake(ctx, a, target, inbox.Wake{ID: messageID(string(a.ID), key), Text: w.Text})
}

func (s *Service) wake(ctx context.Context, a agent.Agent, target surface.Target, wake inbox.Wake) (Woken, error) {
	if say := a.Unavailable(); say != "" {
		return Woken{}, refuse(Conflict, "%s", say)
	}
	_, err := s.Logins.PayerFor(ctx, s.Store.Queries, a, chat.Inbound{Sender: chat.Platform})
	if missing, ok := errors.AsType[*login.NoPayerError](err); ok {
		return Woken{}, refuse(Conflict, "a wake runs on the shared login, and %s", missing.Say)
	}
	ctx, cancel := context.WithTimeout(ctx, wakeFor)
	defer cancel()
	// A repeat waits for the first, which may not have stored its message yet.
	woken, err, _ := s.waking.Do(string(wake.ID), func() (any, error) {
		app, to, err := s.Accounts.Locate(ctx, s.Store.Queries, s.Apps.Get().Locators(a.ID, ""), target)
		wake.App = app
		if err != nil {
			return nil, err
		}
		wake.To, wake.Direct = to.Address, to.Direct
		c, err := s.Inbox.Wake(ctx, wake)
		return Woken{ID: c.ID, Thread: c.Channel + "/" + c.Thread}, err
	})
	if failed, ok := errors.AsType[*surface.Error](err); ok {
		if failed.Final() {
			return Woken{}, refuse(Invalid, "%v", err)
		}
		return Woken{}, refuse(Unavailable, "%s cannot be reached: %v", wake.App.On, err)
	}
	if err != nil {
		return Woken{}, err
	}
	return woken.(Woken), nil
}
