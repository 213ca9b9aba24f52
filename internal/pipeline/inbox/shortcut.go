package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/people/login"
	"parley/internal/pipeline/command"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// shortcutRef begins the Ref of a shortcut's form, which counts for shortcutFor.
	shortcutRef   = "shortcut "
	shortcutFor   = time.Hour
	questionField = "question"
	// maxQuoted is how much of the message the form and the thread show.
	maxQuoted = 200

	sayShortcutIntro = "Your question and the answer go to the thread of this message, where others can read them."
	sayShortcutSpent = "That form has been sent already, or is over an hour old. Choose the shortcut again."
	sayKeyInMessage  = "That message looks as if it holds a key, so Parley passes none of it on."
	sayKeyInQuestion = "That looks as if it holds a key, so Parley has not used or stored it."
)

// shortcut is the use of a shortcut. Its form holds only the token of this record.
type shortcut struct {
	App chat.AppID
	// Question lacks its text, its sender and its time.
	Question chat.Inbound
	// Quote tells the thread which of its replies the question is about. It is empty for the root.
	Quote string
}

// AskAbout implements surface.PersonalSink.
func (l *listener) AskAbout(ctx context.Context, by chat.PersonID, about chat.Inbound) chat.Response {
	response, err := l.askAbout(ctx, by, about)
	if err != nil {
		l.inbox.Log.Error("a shortcut failed", "app", l.app.ID, "err", err)
		return chat.Response{Say: sayTryAgain}
	}
	return response
}

func (l *listener) askAbout(ctx context.Context, by chat.PersonID, about chat.Inbound) (chat.Response, error) {
	in := l.inbox
	r := l.routingOf(chat.Inbound{Address: about.Address, Direct: about.Direct}, by)
	if say, err := r.turnsAway(ctx); say != "" || err != nil {
		return chat.Response{Say: say}, err
	}
	if err := in.RemoveKeys(ctx, &about); err != nil {
		return chat.Response{}, err
	}
	withheld, err := in.Store.ListWithheld(ctx, about.Thread.Channel)
	if about.Leaked || slices.Contains(withheld, about.ID) || err != nil {
		return chat.Response{Say: sayKeyInMessage}, err
	}

	question := r.m
	question.Files = about.Files
	question.Omitted = about.Omitted
	question.About = chat.Clip("The question is about this message of the thread:\n\n"+about.Text, maxAbout)
	opened := shortcut{App: l.app.ID, Question: question}
	if !about.Root {
		opened.Quote = chat.Clip(strings.Join(strings.Fields(about.Text), " "), maxQuoted)
	}
	record, err := json.Marshal(opened)
	if err != nil {
		return chat.Response{}, err
	}
	form := chat.Form{
		Title: "Ask " + r.agent.Handle, Submit: "Ask", Intro: sayShortcutIntro + "\n\n" + chat.Clip(about.Text, maxQuoted),
		Fields: []chat.Field{{Name: questionField, Label: "Your question", Kind: chat.Paragraph}},
	}
	err = in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		token, err := tx.Issue(ctx, store.Shortcut, string(by.On(l.app.On)), string(record), shortcutFor)
		form.Ref = shortcutRef + token
		return err
	})
	return chat.Response{Form: &form}, err
}

// turnsAway says why the sender would get no turn, so that nothing of theirs is shown in the thread. Routing checks the
// same again.
func (r *routing) turnsAway(ctx context.Context) (say string, _ error) {
	refused, _, err := r.checkSender(ctx, command.Call{})
	if refused != "" || err != nil {
		return refusal(r.agent), err
	}
	if say := r.agent.Unavailable(); say != "" || !r.agent.PerPerson {
		return say, nil
	}
	_, err = r.inbox.Logins.PayerFor(ctx, r.store.Queries, r.agent, r.m)
	if missing, ok := errors.AsType[*login.NoPayerError](err); ok {
		return fmt.Sprintf("%s\nSend !connect to %s in a DM.", missing.Say, r.agent.Handle), nil
	}
	return "", err
}

// fillShortcut takes the form that AskAbout opened. After a failure the form stays open, with its question.
func (l *listener) fillShortcut(ctx context.Context, s chat.Submission) chat.Response {
	response, err := l.putQuestion(ctx, s)
	switch {
	case store.NotFound(err):
		return chat.Response{Say: sayShortcutSpent}
	case err != nil:
		l.inbox.Log.Error("cannot take a shortcut's question", "app", l.app.ID, "err", err)
		return questionProblem(sayTryAgain)
	}
	return response
}

func questionProblem(say string) chat.Response {
	return chat.Response{Problems: map[string]string{questionField: say}}
}

// putQuestion stores a question as if its sender had written it in the thread, with a mention.
func (l *listener) putQuestion(ctx context.Context, s chat.Submission) (chat.Response, error) {
	in := l.inbox
	token := strings.TrimPrefix(s.Ref, shortcutRef)
	ticket, err := in.Store.Ticket(ctx, store.Shortcut, token)
	if err != nil {
		return chat.Response{}, err
	}
	var opened shortcut
	if err := json.Unmarshal([]byte(ticket.Detail), &opened); err != nil {
		return chat.Response{}, err
	}
	if chat.Identity(ticket.Holder) != s.By || opened.App != l.app.ID {
		return chat.Response{Say: "That form was opened by someone else. Choose the shortcut for your own."}, nil
	}
	_, by := s.By.Split()
	r := l.routingOf(opened.Question, by)
	if say, err := r.turnsAway(ctx); say != "" || err != nil {
		return chat.Response{Say: say}, err
	}
	self, err := in.Store.GetApp(ctx, l.app.ID)
	if err != nil {
		return chat.Response{}, err
	}

	words := strings.TrimSpace(strings.Join(s.Values[questionField], "\n"))
	m := r.m
	m.ID = chat.MessageID("shortcut/" + surface.Digest(token))
	m.SentAt = time.Now()
	m.Text = self.Person.Mention() + " " + words
	m.Mentions = []chat.PersonID{self.Person}
	m.Leading = true
	if err := in.RemoveKeys(ctx, &m); err != nil {
		return chat.Response{}, err
	}
	_, isCommand := command.Parse(m)
	switch {
	case m.Leaked:
		return questionProblem(sayKeyInQuestion), nil
	case words == "":
		return questionProblem("Write a question."), nil
	case isCommand:
		return questionProblem("That is a command. Send it in the thread, with a mention."), nil
	}

	shown := fmt.Sprintf("%s asks %s: %s", m.Sender.Shown(), r.agent.Handle, in.Masker.MaskInput(words))
	if opened.Quote != "" {
		shown += "\nAbout: " + opened.Quote
	}
	err = in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, err := tx.UseTicket(ctx, store.Shortcut, token); err != nil {
			return err
		}
		if err := in.Outbox.Preface(ctx, tx, l.app.ID, m, shown); err != nil {
			return err
		}
		return in.Add(ctx, tx, l.app, m)
	})
	return chat.Response{Say: r.agent.Handle + " will answer in the thread of that message."}, err
}
