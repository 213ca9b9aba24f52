package ops

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
)

// Send is a message.
type Send struct {
	// To is empty for the message that begins a conversation.
	To   chat.ConversationID
	Text string
	// Agent, if it is set beside To, must be that conversation's.
	Agent string
	// Key, if set, makes a repeat of this request add nothing.
	Key string
	// Repos are added to the conversation. Each is a name or an address, and may end in "#BRANCH".
	Repos []string
	// Uploads are the ids of the files that go with it.
	Uploads []string
	// Model, if set, is the conversation's from its next turn on.
	Model string

	// scheduled, about, work and omitted are set only on a trigger's message.
	scheduled bool
	about     string
	omitted   []chat.Omission
	work      chat.Work
	// continues is the turn whose Continue button the message is a press of, if it is one.
	continues chat.TurnID
}

// Start begins a conversation with a message.
func (s *Service) Start(ctx context.Context, by Caller, send Send) (resource.Receipt, error) {
	if err := by.may(resource.Write); err != nil {
		return resource.Receipt{}, err
	}
	a, err := agentNamed(s.Agents.Get(), by, send.Agent)
	if err != nil {
		return resource.Receipt{}, err
	}
	if err := checkText(send.Text); err != nil {
		return resource.Receipt{}, err
	}
	return s.begin(ctx, by, send, store.AddConversationParams{Agent: a.ID})
}

func (s *Service) begin(
	ctx context.Context, by Caller, send Send, c store.AddConversationParams,
) (r resource.Receipt, err error) {
	c.ID = store.NewConversationID()
	if send.Key != "" {
		c.ID = store.ConversationIDFor(string(by.Person.ID) + " " + send.Key)
	}
	c.Surface = chat.API
	c.Thread = string(c.ID)
	c.Now = store.Now()
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.AddConversation(ctx, c); err != nil {
			return err
		}
		stored, err := tx.GetConversation(ctx, c.ID)
		if err != nil {
			return err
		}
		if stored.Agent != c.Agent {
			return refuse(Conflict, "that idempotency key was used for another agent")
		}
		r, err = s.add(ctx, tx, by, stored, send)
		return err
	})
	return r, err
}

// Send adds a message to a conversation that Start began.
func (s *Service) Send(ctx context.Context, by Caller, send Send) (r resource.Receipt, err error) {
	c, err := s.Access.conversation(ctx, by, resource.Write, send.To)
	if err != nil {
		return r, err
	}
	if err := refuseChild(c); err != nil {
		return r, err
	}
	if c.Surface != chat.API {
		say := fmt.Sprintf("conversation %s lives on %s, so reply in its thread there", c.ID, c.Surface)
		if link := s.link(c); link != "" {
			say += ": " + link
		}
		return r, refuse(Conflict, "%s", say)
	}
	if err := s.Access.checkReader(ctx, by, c); err != nil {
		return r, err
	}
	if a, _ := s.Agents.Get().Named(send.Agent); send.Agent != "" && a.ID != c.Agent {
		return r, refuse(Conflict, "conversation %s is with %s, not %s", c.ID, s.Agents.Get().Handle(c.Agent), send.Agent)
	}
	if err := checkText(send.Text); err != nil {
		return r, err
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		r, err = s.add(ctx, tx, by, c, send)
		return err
	})
	return r, err
}

// add stores a message or runs a command, unless its key has been seen.
func (s *Service) add(
	ctx context.Context, tx *store.Tx, by Caller, c store.Conversation, send Send,
) (r resource.Receipt, err error) {
	r = resource.Receipt{ID: c.ID, Message: messageID(string(c.ID), send.Key)}
	if send.continues != "" {
		r.Message = followup.ContinueID(send.continues)
		if err := s.checkContinues(ctx, tx, c, send.continues); err != nil {
			return r, err
		}
	}
	earlier, err := tx.GetInput(ctx, c.ID, r.Message)
	if err == nil && !earlier.Message.V.Leaked && earlier.Message.V.Text != s.Masker.MaskInput(send.Text) {
		return r, refuse(Conflict, "that idempotency key was used for another text")
	}
	if err == nil && earlier.Message.V.ReposDigest != reposDigest(send.Repos) {
		return r, refuse(Conflict, "that idempotency key was used with other repositories")
	}
	if err == nil && !sameExtras(earlier.Message.V, send) {
		return r, refuse(Conflict, "that idempotency key was used with other files or another model")
	}
	if !store.NotFound(err) {
		return r, err
	}
	if r.After, err = tx.LastSeq(ctx, c.ID); err != nil {
		return r, err
	}
	a := s.Agents.Get()[c.Agent]
	m := message(by.Person, c.ID, r.Message, send.Text)
	m.About, m.Work = send.about, send.work
	m.Omitted, m.Scheduled = send.omitted, send.scheduled
	m.ReposDigest = reposDigest(send.Repos)
	m.ForSomeAgents = len(by.agents) > 0
	m.Root = send.To == ""
	if m.SentAt, err = tx.NextMoment(ctx, c.ID); err != nil {
		return r, err
	}
	// A plan pays only where nobody else has had a say.
	speakers, err := tx.Speakers(ctx, c.ID)
	if err != nil {
		return r, err
	}
	m.Direct = !slices.ContainsFunc(speakers, func(p store.Person) bool { return p.V.ID != by.Person.ID })
	admitted, err := s.Accounts.Admits(ctx, tx.Queries, a.Allow, by.Person, chat.API)
	if err != nil {
		return r, err
	}
	if !admitted {
		return r, refuse(Forbidden, "the agent's `allow` does not include %s", by.Person.Name)
	}
	noFollowUp, err := followup.Refused(ctx, tx.Queries, c, a, true)
	if err != nil {
		return r, err
	}
	if err := addRepos(ctx, tx, a, c.ID, send.Repos); err != nil {
		return r, err
	}
	if m.Files, err = keepUploads(ctx, tx, by, c.ID, send.Uploads); err != nil {
		return r, err
	}
	if err := setModel(ctx, tx, c.ID, send.Model); err != nil {
		return r, err
	}
	m.AskedModel = send.Model
	call, isCommand := command.Parse(m)
	switch {
	case isCommand:
		req := command.Request{Call: call, Agent: a, Message: m, Conversation: c, Role: by.acting()}
		return r, s.command(ctx, tx, req)
	case a.Unavailable() != "":
		return r, refuse(Conflict, "%s", a.Unavailable())
	case !m.Root && noFollowUp:
		return r, refuse(Conflict, "conversation %s takes no follow-up; start a new one", c.ID)
	}
	return r, s.submit(ctx, tx, store.AnswerRequest{}, m)
}

// sameExtras reports whether a request names the files and the model of the message that it repeats.
func sameExtras(earlier chat.Inbound, send Send) bool {
	sameFile := func(f chat.File, id string) bool { return f.Ref == id }
	return earlier.AskedModel == send.Model && slices.EqualFunc(earlier.Files, send.Uploads, sameFile)
}

func setModel(ctx context.Context, tx *store.Tx, c chat.ConversationID, name string) error {
	switch {
	case name == "":
		return nil
	case !command.IsModelName(name):
		return refuse(Invalid, "a model's name is one word of up to 100 characters, such as opus")
	case name == "default":
		name = ""
	}
	return tx.SetModel(ctx, c, name)
}

// messageID is the same for the same key in one scope, and new with no key.
func messageID(scope, key string) chat.MessageID {
	if key == "" {
		return chat.MessageID(store.NewID())
	}
	return chat.MessageID(fmt.Sprintf("%.16x", sha256.Sum256([]byte(scope+" "+key))))
}

func (s *Service) command(ctx context.Context, tx *store.Tx, req command.Request) error {
	req.Message.Leaked = req.HasSecret()
	if req.Message.Leaked {
		req.Message.Text = ""
	}
	req.Begin = func(context.Context, *store.Tx) (store.Conversation, error) { return req.Conversation, nil }
	result, err := s.Commands.Run(ctx, tx, req)
	if err != nil {
		return err
	}
	if result.Request == nil {
		result.Request = store.ResultRequest{Text: result.Say, Private: result.Private}
	}
	return s.Inbox.Submit(ctx, tx, store.NewInput{
		Conversation: req.Conversation.ID, Request: result.Request, Message: req.Message, Reason: route.Command,
	})
}

func (s *Service) submit(ctx context.Context, tx *store.Tx, request store.Request, m chat.Inbound) error {
	return s.Inbox.Submit(ctx, tx, store.NewInput{
		Conversation: chat.ConversationID(m.Thread.ID), Request: request, Message: m, Reason: route.Direct,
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
	case len(text) > resource.MaxText:
		return refuse(Invalid, "the text has %d bytes, and the limit is %d", len(text), resource.MaxText)
	case strings.TrimSpace(text) == "":
		return refuse(Invalid, "the text is empty")
	}
	return nil
}
