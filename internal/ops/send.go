package ops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/agent"
	"parley/internal/chat"
	"parley/internal/command"
	"parley/internal/route"
	"parley/internal/store"
)

// MaxText is the most bytes in one message.
const MaxText = 256 << 10

// Receipt says that a message is stored, and where to read on for its answer.
type Receipt struct {
	ID      chat.ConversationID `json:"id" doc:"The conversation."`
	Message chat.MessageID      `json:"message" doc:"The message, as its events name it."`
	After   int64               `json:"after" doc:"No event about the message has this number or a lower one."`
}

// Start begins a conversation with a message.
func (s *Service) Start(ctx context.Context, by chat.Person, agentName, text string) (Receipt, error) {
	a, err := s.agent(agentName)
	if err := cmp.Or(err, checkText(text)); err != nil {
		return Receipt{}, err
	}
	id := store.NewConversationID()
	m := message(by, id, chat.MessageID(store.NewID()), text)
	m.Root = true
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		err := tx.AddConversation(ctx, store.AddConversationParams{
			ID: id, Surface: chat.API, Thread: string(id), Agent: a.ID, Now: store.Now(),
		})
		if err != nil {
			return err
		}
		return s.post(ctx, tx, m)
	})
	return Receipt{ID: id, Message: m.ID}, err
}

// Send is a further message.
type Send struct {
	To   chat.ConversationID
	Text string
	// Agent, if set, must be the conversation's.
	Agent string
	// Key, if set, makes a repeat of this request add nothing.
	Key string
}

// Send adds a message to a conversation that Start began.
func (s *Service) Send(ctx context.Context, by chat.Person, send Send) (Receipt, error) {
	c, err := s.conversation(ctx, send.To)
	if err != nil {
		return Receipt{}, err
	}
	if c.Surface != chat.API {
		return Receipt{}, refuse(Conflict, "conversation %s lives on %s, so reply in its thread there", c.ID, c.Surface)
	}
	if a, _ := s.Agents.Named(send.Agent); send.Agent != "" && a.ID != c.Agent {
		return Receipt{}, refuse(Conflict, "conversation %s is with %s, not %s", c.ID, s.Agents.Handle(c.Agent), send.Agent)
	}
	if err := checkText(send.Text); err != nil {
		return Receipt{}, err
	}
	r := Receipt{ID: c.ID, Message: messageID(string(c.ID), send.Key)}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		earlier, err := tx.GetInput(ctx, c.ID, r.Message)
		if err == nil && !earlier.Message.V.Leaked && earlier.Message.V.Text != s.Inbox.Masker.MaskInput(send.Text) {
			return refuse(Conflict, "that idempotency key was used for another text")
		}
		if !store.NotFound(err) {
			return err
		}
		if r.After, err = tx.LastSeq(ctx, c.ID); err != nil {
			return err
		}
		return s.post(ctx, tx, message(by, c.ID, r.Message, send.Text))
	})
	return r, err
}

// messageID is the same for the same key in one scope, and new with no key.
func messageID(scope, key string) chat.MessageID {
	if key == "" {
		return chat.MessageID(store.NewID())
	}
	return chat.MessageID(fmt.Sprintf("%.16x", sha256.Sum256([]byte(scope+" "+key))))
}

// post stores a message, or runs it if it is a command.
func (s *Service) post(ctx context.Context, tx *store.Tx, m chat.Inbound) error {
	call, isCommand := command.Parse(m)
	if !isCommand {
		return s.submit(ctx, tx, store.InputMessage, m)
	}
	c, err := tx.GetConversation(ctx, chat.ConversationID(m.Thread.ID))
	if err != nil {
		return err
	}
	if m.Leaked = call.HoldsSecret(); m.Leaked {
		m.Text = ""
	}
	result, err := s.Inbox.Commands.Run(ctx, tx, command.Request{
		Call: call, Agent: s.Agents[c.Agent], Message: m, Conversation: c,
		Begin: func(context.Context, *store.Tx) (store.Conversation, error) { return c, nil },
	})
	if err != nil {
		return err
	}
	return s.Inbox.Submit(ctx, tx, store.AddInputParams{
		ConversationID: c.ID, Kind: cmp.Or(result.Input, store.InputReply), Detail: cmp.Or(result.Detail, result.Say), Message: store.AsJSON(m), Reason: route.Command,
	})
}

func (s *Service) agent(name string) (agent.Agent, error) {
	a, ok := s.Agents.Named(name)
	if !ok {
		return a, refuse(NotFound, "no agent is named %q; %s", name, s.agentList())
	}
	return a, nil
}

func (s *Service) submit(ctx context.Context, tx *store.Tx, kind store.InputKind, m chat.Inbound) error {
	return s.Inbox.Submit(ctx, tx, store.AddInputParams{
		ConversationID: chat.ConversationID(m.Thread.ID), Kind: kind, Message: store.AsJSON(m), Reason: route.Direct,
	})
}

// message comes from the API whichever surface the conversation is on, so nothing is posted in reply to it.
func message(by chat.Person, to chat.ConversationID, id chat.MessageID, text string) chat.Inbound {
	return chat.Inbound{
		Address: chat.Address{Thread: chat.Thread{Surface: chat.API, ID: string(to)}},
		ID:      id, Kind: chat.Post, Sender: by, SentAt: time.Now(), Text: text, Direct: true,
	}
}

func checkText(text string) error {
	switch {
	case len(text) > MaxText:
		return refuse(Invalid, "the text has %d bytes, and the limit is %d", len(text), MaxText)
	case strings.TrimSpace(text) == "":
		return refuse(Invalid, "the text is empty")
	}
	return nil
}

func (s *Service) agentList() string {
	var handles []string
	for _, a := range s.Agents {
		handles = append(handles, a.Handle)
	}
	if len(handles) == 0 {
		return "the server has none, so run `parley runtimes install` and start it again"
	}
	slices.Sort(handles)
	return "the server has " + strings.Join(handles, ", ")
}
